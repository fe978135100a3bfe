/* reader.h: the daemon's side of a thread's ring. It copies first and checks the copy, as the owner may write at will.
 */
#pragma once

#include "proto/record.h"

/* One for each region. Zeroed at first. */
struct sea_block_pool {
    uint32_t returned;
};

/* Zeroed at first. All of it is our own; nothing is read back from the region. */
struct sea_ring_reader {
    uint32_t head, tail;
    uint32_t block, position;
    bool has_block;
};

enum { SEA_BATCH_SLACK = 16 }; /* words after a batch that may be read, so that a short copy has a fixed size */

/* Whole records, all well formed. */
struct sea_ring_batch {
    uint32_t count;                             /* of words */
    const uint64_t *upcoming;                   /* a block's worth of memory to prefetch, and never to read */
    uint64_t long_starts[SEA_BLOCK_WORDS / 64]; /* a bit for each word that starts a long record */
    uint64_t words[SEA_BLOCK_WORDS + SEA_BATCH_SLACK];
};

/* Takes note of all that the thread has written by now. False if the ring is malformed. */
bool sea_ring_reader_begin(struct sea_ring_reader *reader, const struct sea_region *region, uint32_t slot);

static inline uint32_t sea_ring_pending(const struct sea_ring_reader *reader)
{
    return reader->head - reader->tail;
}

/* Takes the next part of that, and frees its room. False if the ring is malformed; the batch is good up to there. */
bool sea_ring_read(struct sea_ring_reader *reader, const struct sea_region *region, uint32_t slot,
                   struct sea_block_pool *pool, struct sea_ring_batch *batch);
