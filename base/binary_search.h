/* binary_search.h: binary search in an array that is in the order of one of its fields. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

/* How many of the first `count` items have the field at `limit` or below. */
#define SEA_COUNT_FIRST_UNTIL(items, count, field, limit) \
    __extension__({ \
        size_t sea_low = 0; \
        for (size_t sea_high = (count); sea_low < sea_high;) { \
            size_t sea_middle = (sea_low + sea_high) / 2; \
            if ((items)[sea_middle].field <= (limit)) \
                sea_low = sea_middle + 1; \
            else \
                sea_high = sea_middle; \
        } \
        sea_low; \
    })

/* The same for all of an stb_ds array. */
#define SEA_COUNT_UNTIL(array, field, limit) SEA_COUNT_FIRST_UNTIL(array, arrlenu(array), field, limit)
