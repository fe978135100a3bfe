/* durations.h: the buckets of every histogram of durations, and the one that a session stores for a call path. */
#pragma once

#include "storage/format/chunk.h"

enum { SEA_BUCKET_BITS = 6, SEA_BUCKET_COUNT = (64 - SEA_BUCKET_BITS) << SEA_BUCKET_BITS };

/* Each power of two has 64 buckets, so the middle of one is within 1/128 of all that it holds. `value` is not negative.
 */
SEA_HOT uint32_t sea_bucket_of(int64_t value)
{
    uint32_t shift = (uint32_t)(63 - SEA_BUCKET_BITS - __builtin_clzll((uint64_t)value | 1U << SEA_BUCKET_BITS));
    return (shift << SEA_BUCKET_BITS) + (uint32_t)((uint64_t)value >> shift);
}

/* The least value in a bucket. */
static inline uint64_t sea_bucket_start(uint32_t bucket)
{
    uint32_t shift = bucket >> SEA_BUCKET_BITS ? (bucket >> SEA_BUCKET_BITS) - 1 : 0;
    return (uint64_t)(bucket - (shift << SEA_BUCKET_BITS)) << shift;
}

static inline uint64_t sea_bucket_middle(uint32_t bucket)
{
    return sea_bucket_start(bucket) + (sea_bucket_start(bucket + 1) - sea_bucket_start(bucket)) / 2;
}

/* Empty when zeroed. It spans the buckets from the shortest duration to the longest. */
struct sea_durations {
    uint64_t *counts;
    uint32_t first, size;
};

/* Returns by how many bytes it has grown. */
size_t sea_durations_widen(struct sea_durations *durations, uint32_t bucket);

SEA_HOT size_t sea_durations_add(struct sea_durations *durations, uint64_t ns)
{
    uint32_t bucket = sea_bucket_of((int64_t)ns);
    size_t growth = bucket - durations->first < durations->size ? 0 : sea_durations_widen(durations, bucket);
    durations->counts[bucket - durations->first]++;
    return growth;
}

/* The column call_path.durations: pairs of varints, a bucket's middle less the one before, and its count. The caller
 * frees the bytes. */
struct sea_bytes sea_durations_encode(const struct sea_durations *durations);
/* Takes the next pair off any bytes. `*ns` starts at 0. False at their end, or where they make no sense. */
bool sea_durations_next(struct sea_bytes *rest_untrusted, int64_t *ns, uint64_t *count);
