/* ranges.h: address ranges in an stb_ds array, sorted once and then searched. */
#pragma once

#include <stdint.h>

struct sea_address_range {
    uint64_t start, end;
    uint64_t value;
    int rank; /* of ranges with one start, the highest is found */
};

void sea_ranges_sort(struct sea_address_range *ranges);
/* The range that starts last at or before `address`, if it holds that address; else NULL. */
const struct sea_address_range *sea_ranges_find(const struct sea_address_range *ranges, uint64_t address);
