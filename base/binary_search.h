/* binary_search.h: binary search in an stb_ds array that is in the order of one of its int64_t fields. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

static inline size_t sea_count_until(const void *first_field, size_t count, size_t stride, int64_t limit)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (*(const int64_t *)((const char *)first_field + middle * stride) <= limit)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* How many items have the field at `limit` or below. */
#define SEA_COUNT_UNTIL(array, field, limit) \
    ((array) ? sea_count_until(&(array)->field, arrlenu(array), sizeof(*(array)), limit) : 0)
