#include "tests/unit/suite.h"

#include "base/memory.h"
#include "storage/format/durations.h"

enum { ROUNDS = 200, MOST_VALUES = 300 };

static int ascending(const void *first, const void *second)
{
    const uint64_t *a = first, *b = second;
    return (*a > *b) - (*a < *b);
}

START_TEST(every_duration_comes_back_within_the_stated_error)
{
    uint64_t values[MOST_VALUES];
    for (int round = 0; round < ROUNDS; round++) {
        struct sea_durations durations = { 0 };
        size_t count = sea_random_below(MOST_VALUES), bytes = 0, seen = 0;
        for (size_t i = 0; i < count; i++) {
            values[i] = sea_random_bits(62);
            bytes += sea_durations_add(&durations, values[i]);
        }
        ck_assert_uint_eq(bytes, durations.size * sizeof(uint64_t));
        qsort(values, count, sizeof(*values), ascending);

        struct sea_bytes encoded = sea_durations_encode(&durations), rest = encoded;
        int64_t ns = 0;
        for (uint64_t times; sea_durations_next(&rest, &ns, &times);) {
            for (; times; times--, seen++) {
                ck_assert_uint_lt(seen, count);
                ck_assert_uint_le((uint64_t)llabs(ns - (int64_t)values[seen]), values[seen] / 128);
            }
        }
        ck_assert_uint_eq(seen, count);
        free((void *)encoded.at);
        free(durations.counts);
    }
}
END_TEST

START_TEST(damaged_bytes_end_the_list)
{
    const uint8_t cut[] = { 5, 1, 0x80 }, huge[] = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x01, 1 };
    struct sea_bytes rest = { cut, sizeof(cut) };
    int64_t ns = 0;
    uint64_t count;
    ck_assert(sea_durations_next(&rest, &ns, &count) && ns == 5 && count == 1);
    ck_assert(!sea_durations_next(&rest, &ns, &count));
    ck_assert(!sea_durations_next(&(struct sea_bytes){ huge, sizeof(huge) }, &ns, &count));
}
END_TEST

SEA_TEST_MAIN(every_duration_comes_back_within_the_stated_error, damaged_bytes_end_the_list)
