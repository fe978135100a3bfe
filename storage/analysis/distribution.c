#include "storage/analysis/distribution.h"

#include "base/memory.h"

#include <math.h>

enum { SPARE_BUCKETS = 16 };

static void count_in_bucket(struct sea_distribution *distribution, uint32_t bucket, uint64_t count)
{
    if (!distribution->buckets || bucket - distribution->first_bucket >= distribution->bucket_count) {
        uint32_t first = bucket - SEA_MIN(bucket, SPARE_BUCKETS), end = bucket + SPARE_BUCKETS;
        if (distribution->buckets) {
            first = SEA_MIN(first, distribution->first_bucket);
            end = SEA_MAX(end, distribution->first_bucket + distribution->bucket_count);
        }
        uint64_t *buckets = sea_zalloc((end - first) * sizeof(*buckets));
        if (distribution->buckets)
            memcpy(buckets + (distribution->first_bucket - first), distribution->buckets,
                   distribution->bucket_count * sizeof(*buckets));
        free(distribution->buckets);
        distribution->buckets = buckets;
        distribution->first_bucket = first;
        distribution->bucket_count = end - first;
    }
    distribution->buckets[bucket - distribution->first_bucket] += count;
}

void sea_distribution_add_bucket(struct sea_distribution *distribution, uint32_t bucket, uint64_t count)
{
    SEA_EACH(value, distribution->values)
        count_in_bucket(distribution, sea_bucket_of(*value), 1);
    arrfree(distribution->values);
    count_in_bucket(distribution, SEA_MIN(bucket, SEA_BUCKET_COUNT - 1), count);
}

void sea_distribution_place(struct sea_distribution *distribution, int64_t value)
{
    if (!distribution->count)
        distribution->min = distribution->max = value;
    size_t index = arrlenu(distribution->values);
    if (distribution->buckets || index == SEA_EXACT_VALUES) {
        sea_distribution_add_bucket(distribution, sea_bucket_of(value), 1);
        return;
    }
    arrput(distribution->values, value);
    for (; index && distribution->values[index - 1] > value; index--)
        distribution->values[index] = distribution->values[index - 1];
    distribution->values[index] = value;
}

void sea_distribution_merge(struct sea_distribution *into, const struct sea_distribution *from)
{
    SEA_EACH(value, from->values)
        sea_distribution_add(into, *value);
    if (!from->buckets)
        return;
    for (uint32_t i = 0; i < from->bucket_count; i++)
        if (from->buckets[i])
            sea_distribution_add_bucket(into, from->first_bucket + i, from->buckets[i]);
    into->min = into->count ? SEA_MIN(into->min, from->min) : from->min;
    into->max = SEA_MAX(into->max, from->max);
    into->count += from->count;
    into->squares += from->squares;
    sea_accumulate(&into->sum, from->sum);
}

void sea_distribution_release(struct sea_distribution *distribution)
{
    free(distribution->buckets);
    arrfree(distribution->values);
    *distribution = (struct sea_distribution){ 0 };
}

static int64_t middle_of(const struct sea_distribution *distribution, uint32_t index)
{
    uint32_t bucket = SEA_MIN(distribution->first_bucket + index, SEA_BUCKET_COUNT - 1);
    uint64_t start = sea_bucket_start(bucket);
    int64_t middle = (int64_t)(start + (sea_bucket_start(bucket + 1) - start) / 2);
    return SEA_MAX(SEA_MIN(middle, distribution->max), distribution->min);
}

int64_t sea_distribution_quantile(const struct sea_distribution *distribution, double fraction)
{
    /* 0.07 * 100 is a little more than 7. */
    double rank = ceil(fraction * (double)distribution->count * (1 - 1e-14));
    if (rank <= 1 || rank >= (double)distribution->count)
        return rank <= 1 ? distribution->min : distribution->max;
    if (rank <= (double)arrlenu(distribution->values))
        return distribution->values[(size_t)rank - 1];
    uint64_t seen = 0;
    for (uint32_t i = 0; i < distribution->bucket_count; i++) {
        seen += distribution->buckets[i];
        if ((double)seen >= rank)
            return middle_of(distribution, i);
    }
    return distribution->max;
}

double sea_distribution_mean(const struct sea_distribution *distribution)
{
    return distribution->count ? (double)distribution->sum / (double)distribution->count : 0;
}

double sea_distribution_deviation(const struct sea_distribution *distribution)
{
    if (distribution->count < 2 || distribution->min == distribution->max)
        return 0;
    double excess = distribution->squares - (double)distribution->sum * sea_distribution_mean(distribution);
    return excess > 0 ? sqrt(excess / (double)(distribution->count - 1)) : 0;
}

uint64_t sea_distribution_count_below(const struct sea_distribution *distribution, int64_t limit)
{
    uint64_t count = 0;
    SEA_EACH(value, distribution->values)
        count += *value < limit;
    for (uint32_t i = 0; i < distribution->bucket_count && middle_of(distribution, i) < limit; i++)
        count += distribution->buckets[i];
    return count;
}
