/* Printing numbers, counting them in histograms and drawing them. */
#include "tests/unit/suite.h"

#include "analysis/distribution.h"
#include "analysis/timeline/mark.h"
#include "analysis/values.h"

#include <inttypes.h>
#include <math.h>

static void check_printed(uint64_t bits)
{
    int64_t integer = (int64_t)bits;
    uint64_t magnitude = integer < 0 ? -bits : bits;
    char *ours = NULL, *expected = sea_asprintf("%" PRIu64 " %" PRId64 " %s%" PRIu64 ".%03" PRIu64, bits, integer,
                                                integer < 0 ? "-" : "", magnitude / 1000, magnitude % 1000);
    sea_json_value(&ours, &(struct sea_value){ SEA_UINT, .bits = bits });
    arrput(ours, ' ');
    sea_json_int(&ours, integer);
    arrput(ours, ' ');
    sea_json_time(&ours, integer);
    arrput(ours, '\0');
    if (strcmp(ours, expected) != 0)
        ck_abort_msg("%s is printed as %s", expected, ours);
    arrfree(ours);
    free(expected);
}

START_TEST(numbers_are_printed_as_printf_does)
{
    for (uint64_t half = 0; half < 10000; half++)
        check_printed(half * 10000 + (9999 - half));
    for (uint64_t power = 1, digits = 0; digits < 20; digits++, power *= 10)
        for (uint64_t near = power - 1; near <= power + 1; near++)
            check_printed(near), check_printed(-near);
    check_printed((uint64_t)INT64_MIN);
    for (int trial = 0; trial < 50000; trial++)
        check_printed(sea_random_bits(64));
}
END_TEST

START_TEST(full_buckets_keep_their_counts_as_a_histogram_widens_and_merges)
{
    enum { MIDDLE = 64 }; /* each value below twice this has a bucket of its own */
    struct sea_distribution parts[2] = { 0 };
    uint64_t counts[2 * MIDDLE] = { 0 }, below = 0;
    for (uint32_t reach = 1; reach < MIDDLE; reach++) {
        for (int i = 0; i < 2000; i++) {
            uint32_t value = MIDDLE - reach + sea_random_below(2 * reach);
            sea_distribution_add(&parts[!sea_random_below(3)], value);
            counts[value]++;
        }
    }
    sea_distribution_merge(&parts[0], &parts[1]);
    for (int value = 0; value < 2 * MIDDLE; below += counts[value++])
        ck_assert_uint_eq(sea_distribution_count_below(&parts[0], value), below);
    sea_distribution_release(&parts[0]);
    sea_distribution_release(&parts[1]);
}
END_TEST

START_TEST(a_sample_that_is_no_number_hides_no_extreme)
{
    const double samples[] = { -7, 9, NAN, 1 };
    struct sea_mark merged = { 0 };
    for (size_t i = 0; i < SEA_COUNT(samples); i++)
        sea_mark_merge(&merged, &(struct sea_mark){
                                    .count = 1, .shape = SEA_SHAPE_COUNTER, .low = samples[i], .high = samples[i] });
    ck_assert(merged.low == -7 && merged.high == 9);
}
END_TEST

SEA_TEST_MAIN(numbers_are_printed_as_printf_does, full_buckets_keep_their_counts_as_a_histogram_widens_and_merges,
              a_sample_that_is_no_number_hides_no_extreme)
