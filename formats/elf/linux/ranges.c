#include "formats/elf/linux/ranges.h"

#include "base/binary_search.h"
#include "base/memory.h"

#include <stdbool.h>

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

/* One stable pass of a radix sort, which for a table of symbols takes a fifth of the time of qsort(). */
static void sort_by_digit(const struct sea_address_range *from, struct sea_address_range *to, size_t count, int shift)
{
    size_t places[DIGITS + 1] = { 0 };
    for (size_t i = 0; i < count; i++)
        places[(from[i].start >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        places[digit] += places[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[places[(from[i].start >> shift) % DIGITS]++] = from[i];
}

static void sort_by_start(struct sea_address_range *ranges, size_t count)
{
    uint64_t differing = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        differing |= ranges[i].start ^ ranges->start;
        is_sorted &= ranges[i - 1].start <= ranges[i].start;
    }
    if (is_sorted)
        return;
    struct sea_address_range *spare = sea_realloc(NULL, count * sizeof(*spare));
    for (int shift = 0; shift < 64 && differing >> shift; shift += 2 * DIGIT_BITS) {
        sort_by_digit(ranges, spare, count, shift);
        sort_by_digit(spare, ranges, count, shift + DIGIT_BITS);
    }
    free(spare);
}

void sea_ranges_sort(struct sea_address_range *ranges)
{
    sort_by_start(ranges, arrlenu(ranges));
    for (size_t i = 1; i < arrlenu(ranges); i++) {
        if (ranges[i - 1].start == ranges[i].start && ranges[i - 1].rank > ranges[i].rank) {
            const struct sea_address_range higher = ranges[i - 1];
            ranges[i - 1] = ranges[i];
            ranges[i] = higher;
        }
    }
}

const struct sea_address_range *sea_ranges_find(const struct sea_address_range *ranges, uint64_t address)
{
    size_t low = SEA_COUNT_UNTIL(ranges, start, address);
    return low && address < ranges[low - 1].end ? &ranges[low - 1] : NULL;
}
