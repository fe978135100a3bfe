/* distribution.h: many durations in little space. Percentiles are exact up to SEA_EXACT_VALUES values, and within 1%
 * beyond. The count, the sum and the extremes are always exact. */
#pragma once

#include "storage/chunk.h"

enum { SEA_EXACT_VALUES = 256, SEA_BUCKET_BITS = 6, SEA_BUCKET_COUNT = (64 - SEA_BUCKET_BITS) << SEA_BUCKET_BITS };

/* Empty when zeroed. */
struct sea_distribution {
    uint64_t count;
    int64_t sum, min, max;
    double squares;
    uint32_t first_bucket, bucket_count;
    uint64_t *buckets;
    int64_t *values; /* an stb_ds array, until there are buckets */
};

/* Each power of two has 64 buckets, so the middle of one is within 1/128 of all that it holds. `value` is not negative.
 */
SEA_HOT uint32_t sea_bucket_of(int64_t value)
{
    uint32_t shift = (uint32_t)(63 - SEA_BUCKET_BITS - __builtin_clzll((uint64_t)value | 1U << SEA_BUCKET_BITS));
    return (shift << SEA_BUCKET_BITS) + (uint32_t)(value >> shift);
}

/* The least value in a bucket. */
static inline uint64_t sea_bucket_start(uint32_t bucket)
{
    uint32_t shift = bucket >> SEA_BUCKET_BITS ? (bucket >> SEA_BUCKET_BITS) - 1 : 0;
    return (uint64_t)(bucket - (shift << SEA_BUCKET_BITS)) << shift;
}

/* A sum that stays at the limit which it reaches. */
SEA_HOT void sea_accumulate(int64_t *sum, int64_t amount)
{
    if (__builtin_expect(__builtin_add_overflow(*sum, amount, sum), 0))
        *sum = amount < 0 ? INT64_MIN : INT64_MAX;
}

void sea_distribution_place(struct sea_distribution *distribution, int64_t value); /* for the function below */

/* `value` is not negative. */
SEA_HOT void sea_distribution_add(struct sea_distribution *distribution, int64_t value)
{
    uint32_t index = sea_bucket_of(value) - distribution->first_bucket;
    if (__builtin_expect(index < distribution->bucket_count, 1))
        distribution->buckets[index]++;
    else
        sea_distribution_place(distribution, value);
    distribution->count++;
    sea_accumulate(&distribution->sum, value);
    distribution->squares += (double)value * (double)value;
    distribution->min = value < distribution->min ? value : distribution->min;
    distribution->max = value > distribution->max ? value : distribution->max;
}

/* Changes the buckets alone: the caller sets the count, the sums and the extremes. */
void sea_distribution_add_bucket(struct sea_distribution *distribution, uint32_t bucket, uint64_t count);
void sea_distribution_merge(struct sea_distribution *into, const struct sea_distribution *from);
void sea_distribution_release(struct sea_distribution *distribution);

/* These give 0 for an empty one. */
/* The least value that `fraction` of the values, from 0 to 1, do not exceed. */
int64_t sea_distribution_quantile(const struct sea_distribution *distribution, double fraction);
double sea_distribution_mean(const struct sea_distribution *distribution);
double sea_distribution_deviation(const struct sea_distribution *distribution);
/* How many values are below `limit`, for drawing a histogram. A bucket counts as its middle. */
uint64_t sea_distribution_count_below(const struct sea_distribution *distribution, int64_t limit);
