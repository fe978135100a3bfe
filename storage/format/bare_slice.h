/* bare_slice.h: all that statistics need of a slice that nests on its own track. It takes half an event's bytes, and
 * two of a chunk's five columns. */
#pragma once

#include "storage/format/chunk.h"

enum {
    SEA_BARE_INCOMPLETE_SHIFT = 1,
    /* One core writes these slices and another reads them. Both prefetch so many ahead, which the array has room for.
     */
    SEA_BARE_AHEAD = 128,
};

struct sea_bare_slice {
    int64_t ts, end_ts;
    uint32_t word; /* its begin's, in which the op's upper two bits say which ends were not seen */
    uint32_t depth;
};
_Static_assert(SEA_OP_BEGIN >> SEA_BARE_INCOMPLETE_SHIFT == 0 &&
                   SEA_OP_BEGIN_UNSEEN >> SEA_BARE_INCOMPLETE_SHIFT == SEA_NO_BEGIN,
               "a begin's op says whether it was seen");

/* An stb_ds array, in the order of their begins. Each is at most one level deeper than the one before. A batch has
 * these or events, never both. */
const struct sea_bare_slice *sea_batch_bare(const struct sea_batch *batch);

SEA_HOT uint8_t sea_bare_incomplete(const struct sea_bare_slice *slice)
{
    return slice->word >> SEA_BARE_INCOMPLETE_SHIFT & (SEA_NO_BEGIN | SEA_NO_END);
}

/* It has no parent and no annotations. */
SEA_HOT struct sea_event sea_bare_event(const struct sea_bare_slice *slice, uint32_t track)
{
    return (struct sea_event){ .ts = slice->ts,
                               .dur = slice->end_ts > slice->ts ? slice->end_ts - slice->ts : 0,
                               .label = slice->word >> SEA_OP_BITS,
                               .track = track,
                               .depth = slice->depth,
                               .incomplete = sea_bare_incomplete(slice) };
}

static inline void sea_bare_set_end(struct sea_bare_slice *slice, int64_t end_ts, unsigned incomplete)
{
    slice->end_ts = end_ts;
    slice->word = slice->word >> SEA_OP_BITS << SEA_OP_BITS | incomplete << SEA_BARE_INCOMPLETE_SHIFT;
}
