/* durations.h: how long the calls of one path took, each to within 0.8%. */
#pragma once

#include "storage/chunk.h"

enum { SEA_DURATION_BITS = 6 }; /* 64 buckets for each power of two */

/* Empty when zeroed. It spans the buckets from the shortest duration to the longest. */
struct sea_durations {
    uint64_t *counts;
    uint32_t first, size;
};

/* Returns by how many bytes it has grown. */
size_t sea_durations_widen(struct sea_durations *durations, uint32_t bucket);

SEA_HOT size_t sea_durations_add(struct sea_durations *durations, uint64_t ns)
{
    unsigned shift = 63 - SEA_DURATION_BITS - (unsigned)__builtin_clzll(ns | 1 << SEA_DURATION_BITS);
    uint32_t bucket = (shift << SEA_DURATION_BITS) + (uint32_t)(ns >> shift);
    size_t growth = bucket - durations->first < durations->size ? 0 : sea_durations_widen(durations, bucket);
    durations->counts[bucket - durations->first]++;
    return growth;
}

/* The column call_path.durations: pairs of varints, a bucket's middle less the one before, and its count. The caller
 * frees the bytes. */
struct sea_bytes sea_durations_encode(const struct sea_durations *durations);
/* Takes the next pair off any bytes. `*ns` starts at 0. False at their end, or where they make no sense. */
bool sea_durations_next(struct sea_bytes *rest_untrusted, int64_t *ns, uint64_t *count);
