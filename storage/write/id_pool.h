/* id_pool.h: ids that a ring never runs out of. It takes them from the two halves of their range in turn, and skips
 * those that the file still has from the turn before. Other sessions go through the range once. */
#pragma once

#include "storage/write/write_queue.h"

#include <stdatomic.h>

struct sea_id_pool {
    uint32_t base, half; /* the ids are the 2 * half after `base` */
    uint32_t last, end;  /* the ids between these are left, but for `in_use` */
    uint32_t *in_use;    /* an stb_ds array, the smallest last */
    uint32_t rounds;     /* how often it has gone back to the first half */

    /* The write queue's thread has `found` while the state says that it is asked. */
    _Atomic int state;
    uint32_t *found;
};

/* The range is from `first` to `last`. */
void sea_id_pool_init(struct sea_id_pool *pool, uint32_t first, uint32_t last);
/* Before the first id, for a ring. */
void sea_id_pool_reuse(struct sea_id_pool *pool);
/* Once the write queue is closed. */
void sea_id_pool_release(struct sea_id_pool *pool);

/* 0 once there is none. */
uint32_t sea_id_pool_next(struct sea_id_pool *pool);
/* Whether only enough are left for the time that a session takes to stop. */
bool sea_id_pool_is_short(const struct sea_id_pool *pool);

/* For a ring, at a commit, with all rows queued. `in_use_sql` is a literal that selects the ids from ?1 to ?2, largest
 * first, of which there may be `most_in_use`. */
enum sea_pool_turn {
    SEA_POOL_STAYS,
    SEA_POOL_ASKS,  /* from now on, no old id without a row may get one */
    SEA_POOL_TURNS, /* the next id is of the other half */
};
enum sea_pool_turn sea_id_pool_turn(struct sea_id_pool *pool, struct sea_write_queue *queue, const char *in_use_sql,
                                    uint32_t most_in_use);
