#include "tests/unit/suite.h"

#include "base/units.h"

static uint64_t size_of(const char *text)
{
    uint64_t bytes;
    return sea_parse_size(text, &bytes, &(struct sea_error){ 0 }) == 0 ? bytes : UINT64_MAX;
}

static int64_t duration_of(const char *text)
{
    int64_t ns;
    return sea_parse_duration(text, &ns, &(struct sea_error){ 0 }) == 0 ? ns : -1;
}

START_TEST(sizes_are_read_as_people_write_them)
{
    ck_assert_uint_eq(size_of("4096"), 4096);
    ck_assert_uint_eq(size_of("64M"), 64 << 20);
    ck_assert_uint_eq(size_of("64 MiB"), 64 << 20);
    ck_assert_uint_eq(size_of("1.5gb"), 3U << 29);
    const char *wrong[] = { "", "M", "-1M", "64X", "nan", "99999999999T" };
    for (size_t i = 0; i < sizeof(wrong) / sizeof(*wrong); i++)
        ck_assert_msg(size_of(wrong[i]) == UINT64_MAX, "'%s' was accepted", wrong[i]);
}
END_TEST

START_TEST(durations_need_a_unit)
{
    ck_assert_int_eq(duration_of("250ms"), 250 * SEA_NS_PER_MS);
    ck_assert_int_eq(duration_of("1.5S"), 1500 * SEA_NS_PER_MS);
    ck_assert_int_eq(duration_of("1h30m"), 5400 * SEA_NS_PER_SECOND);
    ck_assert_int_eq(duration_of("0"), 0);
    const char *wrong[] = { "", "5", "s", "-1s", "5 parsecs", "99999999999h" };
    for (size_t i = 0; i < sizeof(wrong) / sizeof(*wrong); i++)
        ck_assert_msg(duration_of(wrong[i]) == -1, "'%s' was accepted", wrong[i]);
}
END_TEST

SEA_TEST_MAIN(sizes_are_read_as_people_write_them, durations_need_a_unit)
