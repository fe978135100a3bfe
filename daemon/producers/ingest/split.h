/* split.h: takes the numbers out of a run of records, so that each event is one word and the loops of slices.h can
 * write them all. Whether the next record is a task's, a counter's or an argument is hard to predict in real programs,
 * so nothing here branches on that. */
#pragma once

#include "daemon/producers/ingest/context/context.h"
#include "daemon/producers/ring/reader.h"

struct sea_split {
    const uint64_t *first, *end; /* the events */
    uint64_t trailing_ticks;     /* from the last of them to the last argument */
    /* An id is the count of the events before. A marker has an entry among the counters, with the key 0. */
    struct sea_numbers {
        size_t count;
        struct sea_number items[SEA_LONGEST_RUN / 2 + 2];
    } counters, args;
    uint64_t words[1 + SEA_LONGEST_RUN + SEA_BATCH_SLACK];
};

/* Whether a long record with this header has a shape that can be split. */
bool sea_split_takes(uint64_t header);

/* What a run can take beside begins and ends. An argument must come right after its task's begin, or first of all. */
enum sea_split_mode { SEA_SPLIT_NOTHING, SEA_SPLIT_OUTSIDE_TASK, SEA_SPLIT_IN_TASK };

/* Splits the records that start before `end`, up to the first long one that it cannot take. */
void sea_split(struct sea_split *split, struct sea_ingest_ctx *ctx, const struct sea_ring_batch *batch,
               const uint64_t *at, const uint64_t *end, enum sea_split_mode mode);
