#include "tests/unit/suite.h"

#include "base/packed_map.h"

#include <stdio.h>
#include <string.h>

enum { KEYS = 3000, STEPS = 50000 };

static bool is_present[KEYS];

static bool keeps_some(void *context, void *value)
{
    (void)context;
    ck_assert(is_present[*(uint32_t *)value]);
    return is_present[*(uint32_t *)value] = sea_random_below(3) == 0;
}

START_TEST(it_has_what_was_added_and_kept)
{
    struct sea_packed_map map = { 0 };
    for (int step = 0; step < STEPS; step++) {
        if (step % 5000 == 0)
            sea_packed_map_filter(&map, keeps_some, NULL);
        char key[32];
        uint32_t number = sea_random_below(KEYS);
        size_t bytes = (size_t)snprintf(key, sizeof(key), "%*u", (int)(number % 23), number);
        uint32_t *value = sea_packed_map_find(&map, key, bytes);
        ck_assert_int_eq(value != NULL, is_present[number]);
        if (!value) {
            value = sea_packed_map_add(&map, key, bytes, sizeof(*value));
            *value += number;
            is_present[number] = true;
        }
        ck_assert(*value == number && memcmp(sea_packed_map_key(value), key, bytes) == 0);
    }
    sea_packed_map_clear(&map);
}
END_TEST

SEA_TEST_MAIN(it_has_what_was_added_and_kept)
