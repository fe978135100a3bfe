#include "formats/elf/linux/ranges.h"

#include "base/binary_search.h"
#include "base/memory.h"

static int compare(const void *first, const void *second)
{
    const struct sea_address_range *a = first, *b = second;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start) : a->rank - b->rank;
}

void sea_ranges_sort(struct sea_address_range *ranges)
{
    if (ranges)
        qsort(ranges, arrlenu(ranges), sizeof(*ranges), compare);
}

const struct sea_address_range *sea_ranges_find(const struct sea_address_range *ranges, uint64_t address)
{
    size_t low = SEA_COUNT_UNTIL(ranges, start, address);
    return low && address < ranges[low - 1].end ? &ranges[low - 1] : NULL;
}
