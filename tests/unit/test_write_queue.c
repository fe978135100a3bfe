/* A chunk's row, whichever thread packs it. */
#include "tests/unit/suite.h"

#include "base/memory.h"
#include "storage/format/schema.h"
#include "storage/write/write_queue.h"

#include <unistd.h>

enum { CHUNKS = 50, MOST_STEPS = 1000 };

static void put_twice(struct sea_write_queue *write_queue, int64_t number)
{
    static const char insert[] = "INSERT INTO chunk(first_id, labels, data) VALUES(?, ?, ?)";
    uint8_t ops[MOST_STEPS * SEA_MAX_VARINT], times[sizeof(ops)], *ops_end = ops, *times_end = times;
    for (uint32_t steps = 1 + sea_random_below(MOST_STEPS); steps; steps--) {
        /* The first chunk has only ends, and so no label. */
        ops_end = sea_put_varint(ops_end, number ? sea_random_bits(14) << SEA_OP_BITS | SEA_OP_BEGIN : SEA_OP_END);
        times_end = sea_put_varint(times_end, sea_random_bits(20));
    }
    const struct sea_bytes columns[SEA_COLUMN_COUNT] = {
        [SEA_OPS] = { ops, (size_t)(ops_end - ops) }, [SEA_TIMES] = { times, (size_t)(times_end - times) }
    };
    const struct sea_value key = sea_int(number);
    sea_write_queue_commit(write_queue);
    sea_write_queue_allow_lag(write_queue, SIZE_MAX);
    sea_write_queue_put_chunk(write_queue, insert, &key, 1,
                              columns); /* too small to be handed over, so it stays queued */
    sea_write_queue_allow_lag(write_queue, 0);
    sea_write_queue_put_chunk(write_queue, insert, &key, 1, columns);
}

START_TEST(a_chunk_that_the_caller_packs_is_stored_as_any_other)
{
    char folder[] = "/tmp/sea-queue-XXXXXX", *path = sea_asprintf("%s/twice.seadb", mkdtemp(folder));
    struct sea_error error;
    struct sea_write_queue *write_queue;
    ck_assert_int_eq(sea_write_queue_create(path, SEA_SMALL_PAGES, &write_queue, &error), 0);
    for (int64_t number = 0; number < CHUNKS; number++)
        put_twice(write_queue, number);
    sea_write_queue_commit(write_queue);
    ck_assert_int_eq(sea_write_queue_close(write_queue, &error), 0);

    sqlite3 *db;
    ck_assert_int_eq(sea_schema_open(path, SQLITE_OPEN_READONLY, &db, &error), 0);
    ck_assert_int_eq(sea_select_int(db, "SELECT count(*) FROM chunk a JOIN chunk b USING (first_id, labels, data)"
                                        " WHERE a.id < b.id"),
                     CHUNKS);
    sqlite3_close(db);
    unlink(path);
    rmdir(folder);
    free(path);
}
END_TEST

SEA_TEST_MAIN(a_chunk_that_the_caller_packs_is_stored_as_any_other)
