/* binned.h: a smaller form of the ops and times of a kernel's track. A busy thread goes through the same few ops in the
 * same order, and each takes one of few times, the more so as most clocks move in steps. So each distinct op is stored
 * once, and each time as a byte that names its bin, which zstd's entropy coder then shortens, and its offset in the
 * bin. docs/internals/session-format.md describes the bytes. */
#pragma once

#include "storage/format/chunk.h"

enum {
    SEA_CHUNK_IS_BINNED = 1 << SEA_COLUMN_COUNT, /* in a chunk's first byte */
    SEA_LEAST_BINNED_BYTES = 2048,               /* of ops: fewer would not pay for the tables */
    SEA_MAX_BINS = 256,
    SEA_RANGES = 252,
};

/* A bin is one frequent time, or a range. There are four ranges for each power of two. */
SEA_HOT unsigned sea_range_of(uint64_t time)
{
    unsigned offset_bits = 61U - (unsigned)__builtin_clzll(time | 4);
    return 4 * offset_bits + (unsigned)(time >> offset_bits);
}

SEA_HOT unsigned sea_range_offset_bits(unsigned range)
{
    return range < 4 ? 0 : range / 4 - 1;
}

SEA_HOT uint64_t sea_range_start(unsigned range)
{
    return (uint64_t)(range - 4 * sea_range_offset_bits(range)) << sea_range_offset_bits(range);
}

/* Whether sea_chunk_pack() tries this form, for which the session needs SEA_FEATURE_BINS. */
static inline bool sea_may_be_binned(const struct sea_bytes columns[SEA_COLUMN_COUNT])
{
    const struct sea_bytes *ops = &columns[SEA_OPS];
    return ops->size >= SEA_LEAST_BINNED_BYTES && (*ops->at & ((1 << SEA_OP_BITS) - 1)) == SEA_OP_KERNEL;
}

/* Both are stb_ds arrays, which each call reuses. */
struct sea_binned {
    char *bytes;
    size_t *part_ends; /* each part has statistics of its own */
};

/* False if the columns hold anything but sound kernel ops, or more distinct ones than given. */
bool sea_bin_columns(struct sea_bytes ops, struct sea_bytes times, size_t most_ops, struct sea_binned *out);
