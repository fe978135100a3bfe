/* suite.h: a test program's main(), and seeded random numbers for property tests. */
#pragma once

#include <check.h>
#include <stdint.h>
#include <stdlib.h>

#define SEA_TEST_MAIN(...) \
    int main(void) \
    { \
        const TTest *tests[] = { __VA_ARGS__, NULL }; \
        return sea_run_tests(__FILE__, tests); \
    }

static inline int sea_run_tests(const char *name, const TTest **tests)
{
    Suite *suite = suite_create(name);
    TCase *all = tcase_create("all");
    tcase_set_timeout(all, 120);
    for (; *tests; tests++)
        tcase_add_test(all, *tests);
    suite_add_tcase(suite, all);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Each test is a process of its own, so each starts from the same seed. */
static inline uint64_t sea_random(void)
{
    static unsigned short state[3] = { 1, 2, 3 };
    uint64_t high = (uint32_t)jrand48(state);
    return high << 32 | (uint32_t)jrand48(state);
}

static inline uint32_t sea_random_below(uint32_t limit)
{
    return (uint32_t)(sea_random() % limit);
}

/* Every magnitude is as likely as any other. */
static inline uint64_t sea_random_bits(uint32_t most_bits)
{
    return sea_random() >> (63 - sea_random_below(most_bits));
}
