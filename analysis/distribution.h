/* distribution.h: many durations in little space. Percentiles are exact up to SEA_EXACT_VALUES values, and within 1%
 * beyond. The count, the sum and the extremes are always exact. */
#pragma once

#include "storage/format/durations.h"

enum { SEA_EXACT_VALUES = 256 };

/* Empty when zeroed. */
struct sea_distribution {
    uint64_t count;
    int64_t sum, min, max;
    double squares;
    uint32_t first_bucket, bucket_count;
    /* A bucket's count is the sum of these two. Bytes keep thousands of distributions in the cache; the second spans
     * only the buckets that have filled theirs. */
    uint8_t *buckets;
    struct sea_durations carries;
    int64_t *values; /* an stb_ds array, until there are buckets; sorted when a percentile is asked for */
};

/* After an overflow. Out of line, or the compiler would pay for it in each addition. */
__attribute__((cold)) void sea_saturate(int64_t *sum);

/* A sum that stays at the limit which it reaches. */
SEA_HOT void sea_accumulate(int64_t *sum, int64_t amount)
{
    if (__builtin_expect(__builtin_add_overflow(*sum, amount, sum), 0))
        sea_saturate(sum);
}

void sea_distribution_place(struct sea_distribution *distribution, int64_t value); /* for the function below */

/* `value` is not negative. */
SEA_HOT void sea_distribution_add(struct sea_distribution *distribution, int64_t value)
{
    uint32_t index = sea_bucket_of(value) - distribution->first_bucket;
    if (__builtin_expect(index < distribution->bucket_count && distribution->buckets[index] < UINT8_MAX, 1))
        distribution->buckets[index]++;
    else
        sea_distribution_place(distribution, value);
    distribution->count++;
    sea_accumulate(&distribution->sum, value);
    distribution->squares += (double)value * (double)value;
    distribution->min = value < distribution->min ? value : distribution->min;
    distribution->max = value > distribution->max ? value : distribution->max;
}

/* For one of `buckets` that the caller has counted past its limit, back to 0. */
void sea_distribution_carry(struct sea_distribution *distribution, const uint8_t *bucket);

/* For a value that will be added soon. */
SEA_HOT void sea_distribution_prefetch(const struct sea_distribution *distribution, int64_t value)
{
    uint32_t index = sea_bucket_of(value) - distribution->first_bucket;
    if (index < distribution->bucket_count)
        __builtin_prefetch(&distribution->buckets[index]);
}

/* Changes the buckets alone: the caller sets the count, the sums and the extremes. */
void sea_distribution_add_bucket(struct sea_distribution *distribution, uint32_t bucket, uint64_t count);
void sea_distribution_merge(struct sea_distribution *into, const struct sea_distribution *from);
/* Appends to an stb_ds array what the second reads back into an empty distribution. That returns where it stopped. */
void sea_distribution_pack(uint8_t **bytes, const struct sea_distribution *distribution);
const uint8_t *sea_distribution_unpack(const uint8_t *at, struct sea_distribution *distribution);
/* Empties it, but keeps the memory for its exact values. */
void sea_distribution_clear(struct sea_distribution *distribution);
void sea_distribution_release(struct sea_distribution *distribution);

/* Each gives 0 for an empty distribution. */
/* The least value that `fraction` of the values, from 0 to 1, do not exceed. */
int64_t sea_distribution_quantile(const struct sea_distribution *distribution, double fraction);
double sea_distribution_mean(const struct sea_distribution *distribution);
double sea_distribution_deviation(const struct sea_distribution *distribution);
/* How many values are below `limit`, for drawing a histogram. A bucket counts as its middle. */
uint64_t sea_distribution_count_below(const struct sea_distribution *distribution, int64_t limit);
