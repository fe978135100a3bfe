#include "analysis/distribution.h"

#include "base/memory.h"
#include "storage/format/own_varint.h"

#include <math.h>

enum { SPARE_BUCKETS = 32 };

void sea_saturate(int64_t *sum)
{
    *sum = *sum < 0 ? INT64_MAX : INT64_MIN;
}

static uint64_t count_at(const struct sea_distribution *distribution, uint32_t index)
{
    const struct sea_durations *carries = &distribution->carries;
    uint32_t place = distribution->first_bucket + index - carries->first;
    return distribution->buckets[index] + (place < carries->size ? carries->counts[place] : 0);
}

static void carry(struct sea_distribution *distribution, uint32_t bucket, uint64_t count)
{
    struct sea_durations *carries = &distribution->carries;
    if (bucket - carries->first >= carries->size)
        sea_durations_widen(carries, bucket);
    carries->counts[bucket - carries->first] += count;
}

void sea_distribution_carry(struct sea_distribution *distribution, const uint8_t *bucket)
{
    carry(distribution, distribution->first_bucket + (uint32_t)(bucket - distribution->buckets), UINT8_MAX + 1);
}

/* Makes sure of the buckets from `least` to `most`. */
static void widen(struct sea_distribution *distribution, uint32_t least, uint32_t most)
{
    uint32_t old_first = distribution->first_bucket, old_count = distribution->bucket_count;
    if (least >= old_first && most < old_first + old_count)
        return;
    uint32_t first = least - SEA_MIN(least, SPARE_BUCKETS), end = most + SPARE_BUCKETS;
    if (old_count) {
        first = SEA_MIN(first, old_first);
        end = SEA_MAX(end, old_first + old_count);
    }
    uint8_t *wider = sea_zalloc(end - first);
    if (old_count)
        memcpy(wider + (old_first - first), distribution->buckets, old_count);
    free(distribution->buckets);
    distribution->buckets = wider;
    distribution->first_bucket = first;
    distribution->bucket_count = end - first;
}

static void count_in_bucket(struct sea_distribution *distribution, uint32_t bucket, uint64_t count)
{
    widen(distribution, bucket, bucket);
    uint32_t index = bucket - distribution->first_bucket;
    if (count <= (uint8_t)~distribution->buckets[index]) {
        distribution->buckets[index] += (uint8_t)count;
        return;
    }
    carry(distribution, bucket, distribution->buckets[index] + count);
    distribution->buckets[index] = 0;
}

/* Quick when they are sorted already. */
static void sort_values(const struct sea_distribution *distribution)
{
    int64_t *values = distribution->values;
    for (size_t sorted = 1; sorted < arrlenu(values); sorted++) {
        int64_t value = values[sorted];
        size_t index = sorted;
        for (; index && values[index - 1] > value; index--)
            values[index] = values[index - 1];
        values[index] = value;
    }
}

void sea_distribution_add_bucket(struct sea_distribution *distribution, uint32_t bucket, uint64_t count)
{
    if (arrlen(distribution->values))
        widen(distribution, sea_bucket_of(distribution->min), sea_bucket_of(distribution->max));
    SEA_EACH(value, distribution->values)
        count_in_bucket(distribution, sea_bucket_of(*value), 1);
    arrfree(distribution->values);
    count_in_bucket(distribution, SEA_MIN(bucket, SEA_BUCKET_COUNT - 1), count);
}

void sea_distribution_place(struct sea_distribution *distribution, int64_t value)
{
    if (!distribution->count)
        distribution->min = distribution->max = value;
    if (distribution->buckets || arrlenu(distribution->values) == SEA_EXACT_VALUES)
        sea_distribution_add_bucket(distribution, sea_bucket_of(value), 1);
    else
        arrput(distribution->values, value);
}

void sea_distribution_merge(struct sea_distribution *into, const struct sea_distribution *from)
{
    sort_values(from); /* the sum of the squares depends on their order */
    SEA_EACH(value, from->values)
        sea_distribution_add(into, *value);
    if (!from->buckets)
        return;
    for (uint32_t i = 0; i < from->bucket_count; i++)
        if (count_at(from, i))
            sea_distribution_add_bucket(into, from->first_bucket + i, count_at(from, i));
    into->min = into->count ? SEA_MIN(into->min, from->min) : from->min;
    into->max = SEA_MAX(into->max, from->max);
    into->count += from->count;
    into->squares += from->squares;
    sea_accumulate(&into->sum, from->sum);
}

void sea_distribution_pack(uint8_t **bytes, const struct sea_distribution *distribution)
{
    enum { NUMBERS = 10 };
    const struct sea_durations *carries = &distribution->carries;
    size_t count = arrlenu(distribution->values) + carries->size;
    size_t most_bytes = (NUMBERS + count) * SEA_MAX_VARINT + distribution->bucket_count;
    uint8_t *out = arraddnptr(*bytes, most_bytes);
    out = sea_put_varint(out, arrlenu(distribution->values) << 1 | (distribution->buckets != NULL));
    SEA_EACH(value, distribution->values)
        out = sea_put_varint(out, (uint64_t)*value);
    if (distribution->buckets) {
        const uint64_t numbers[] = { distribution->count,
                                     (uint64_t)distribution->sum,
                                     (uint64_t)distribution->min,
                                     (uint64_t)distribution->max,
                                     distribution->first_bucket,
                                     distribution->bucket_count,
                                     carries->first,
                                     carries->size };
        for (size_t i = 0; i < SEA_COUNT(numbers); i++)
            out = sea_put_varint(out, numbers[i]);
        for (uint32_t i = 0; i < carries->size; i++)
            out = sea_put_varint(out, carries->counts[i]);
        out = (uint8_t *)memcpy(out, distribution->buckets, distribution->bucket_count) + distribution->bucket_count;
    }
    if (distribution->count > 1) /* the sum depends on the order that the values came in */
        out = (uint8_t *)memcpy(out, &distribution->squares, sizeof(double)) + sizeof(double);
    stbds_header(*bytes)->length = (size_t)(out - *bytes);
}

const uint8_t *sea_distribution_unpack(const uint8_t *at, struct sea_distribution *distribution)
{
    uint64_t head = sea_take_own_varint(&at);
    for (uint64_t i = 0; i < head >> 1; i++)
        sea_distribution_add(distribution, (int64_t)sea_take_own_varint(&at));
    if (head & 1) {
        arrfree(distribution->values);
        distribution->count = sea_take_own_varint(&at);
        int64_t *numbers[] = { &distribution->sum, &distribution->min, &distribution->max };
        for (size_t i = 0; i < SEA_COUNT(numbers); i++)
            *numbers[i] = (int64_t)sea_take_own_varint(&at);
        struct sea_durations *carries = &distribution->carries;
        uint32_t *spans[] = { &distribution->first_bucket, &distribution->bucket_count, &carries->first,
                              &carries->size };
        for (size_t i = 0; i < SEA_COUNT(spans); i++)
            *spans[i] = (uint32_t)sea_take_own_varint(&at);
        carries->counts = carries->size ? sea_realloc(NULL, carries->size * sizeof(*carries->counts)) : NULL;
        for (uint32_t i = 0; i < carries->size; i++)
            carries->counts[i] = sea_take_own_varint(&at);
        distribution->buckets = memcpy(sea_realloc(NULL, distribution->bucket_count), at, distribution->bucket_count);
        at += distribution->bucket_count;
    }
    if (distribution->count <= 1)
        return at;
    memcpy(&distribution->squares, at, sizeof(double));
    return at + sizeof(double);
}

void sea_distribution_clear(struct sea_distribution *distribution)
{
    free(distribution->buckets);
    free(distribution->carries.counts);
    sea_array_clear(distribution->values);
    *distribution = (struct sea_distribution){ .values = distribution->values };
}

void sea_distribution_release(struct sea_distribution *distribution)
{
    free(distribution->buckets);
    free(distribution->carries.counts);
    arrfree(distribution->values);
    *distribution = (struct sea_distribution){ 0 };
}

static int64_t middle_of(const struct sea_distribution *distribution, uint32_t index)
{
    uint32_t bucket = SEA_MIN(distribution->first_bucket + index, SEA_BUCKET_COUNT - 1);
    int64_t middle = (int64_t)sea_bucket_middle(bucket);
    return SEA_MAX(SEA_MIN(middle, distribution->max), distribution->min);
}

int64_t sea_distribution_quantile(const struct sea_distribution *distribution, double fraction)
{
    /* 0.07 * 100 is a little more than 7. */
    double rank = ceil(fraction * (double)distribution->count * (1 - 1e-14));
    if (rank <= 1 || rank >= (double)distribution->count)
        return rank <= 1 ? distribution->min : distribution->max;
    sort_values(distribution);
    if (rank <= (double)arrlenu(distribution->values))
        return distribution->values[(size_t)rank - 1];
    uint64_t seen = 0;
    for (uint32_t i = 0; i < distribution->bucket_count; i++) {
        seen += count_at(distribution, i);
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
        count += count_at(distribution, i);
    return count;
}
