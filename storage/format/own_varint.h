/* own_varint.h: reading varints that this process has written, and so need no checks. */
#pragma once

#include "storage/format/chunk.h"

SEA_HOT uint64_t sea_take_own_varint(const uint8_t **at)
{
    uint64_t value = *(*at)++;
    if (__builtin_expect(value < 0x80, 1))
        return value;
    value &= 0x7f;
    for (unsigned shift = 7;; shift += 7) {
        uint64_t byte = *(*at)++;
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}
