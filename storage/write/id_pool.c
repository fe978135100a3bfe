#include "storage/write/id_pool.h"

#include "base/memory.h"

enum { IDLE, ASKED, ANSWERED };
enum { ASK_AT_ONE_IN = 8, SHORT_AT_ONE_IN = 32 }; /* of a half that is left */

struct question {
    struct sea_id_pool *pool;
    const char *sql;
    uint32_t first, last, most;
};

void sea_id_pool_init(struct sea_id_pool *pool, uint32_t first, uint32_t last)
{
    *pool = (struct sea_id_pool){ first - 1, (last - first + 1) / 2, first - 1, last };
}

void sea_id_pool_reuse(struct sea_id_pool *pool)
{
    pool->end = pool->base + pool->half;
}

void sea_id_pool_release(struct sea_id_pool *pool)
{
    arrfree(pool->in_use);
    arrfree(pool->found);
}

static size_t left(const struct sea_id_pool *pool)
{
    return pool->end - pool->last - arrlenu(pool->in_use);
}

uint32_t sea_id_pool_next(struct sea_id_pool *pool)
{
    if (!left(pool))
        return 0;
    for (pool->last++; arrlen(pool->in_use) && arrlast(pool->in_use) == pool->last; pool->last++)
        (void)arrpop(pool->in_use);
    return pool->last;
}

bool sea_id_pool_is_short(const struct sea_id_pool *pool)
{
    return left(pool) < pool->half / SHORT_AT_ONE_IN;
}

/* If too many are in use, the next commit asks again. */
static int find_in_use(sqlite3 *db, void *argument)
{
    const struct question *question = argument;
    struct sea_id_pool *pool = question->pool;
    sqlite3_stmt *row;
    int rc = sqlite3_prepare_v2(db, question->sql, -1, &row, NULL);
    if (rc != SQLITE_OK)
        return rc;
    sqlite3_bind_int64(row, 1, question->first);
    sqlite3_bind_int64(row, 2, question->last);
    sea_array_clear(pool->found);
    while ((rc = sqlite3_step(row)) == SQLITE_ROW && arrlenu(pool->found) < question->most)
        arrput(pool->found, (uint32_t)sqlite3_column_int64(row, 0));
    pool->state = rc == SQLITE_DONE ? ANSWERED : IDLE;
    return sqlite3_finalize(row);
}

enum sea_pool_turn sea_id_pool_turn(struct sea_id_pool *pool, struct sea_write_queue *queue, const char *in_use_sql,
                                    uint32_t most_in_use)
{
    int state = pool->state;
    if (left(pool) >= pool->half / ASK_AT_ONE_IN || state == ASKED)
        return SEA_POOL_STAYS;
    uint32_t before = pool->end == pool->base + pool->half ? pool->end : pool->base;
    if (state == IDLE) {
        pool->state = ASKED;
        struct question question = { pool, in_use_sql, before + 1, before + pool->half,
                                     SEA_MIN(most_in_use, pool->half / 2) };
        sea_write_queue_call(queue, find_in_use, &question, sizeof(question));
        return SEA_POOL_ASKS;
    }
    arrfree(pool->in_use);
    pool->in_use = pool->found;
    pool->found = NULL;
    pool->last = before;
    pool->end = before + pool->half;
    pool->rounds += before == pool->base;
    pool->state = IDLE;
    return SEA_POOL_TURNS;
}
