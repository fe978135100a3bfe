/* chunk_cursor.h: reads times, references and values from the untrusted bytes of a column. */
#pragma once

#include "storage/format/chunk.h"

SEA_HOT int64_t sea_wrapping_minus(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

SEA_HOT bool sea_is_time(int64_t ts)
{
    return ts >= -SEA_MAX_TIME && ts <= SEA_MAX_TIME;
}

SEA_HOT int64_t sea_get_reference(struct sea_cursor *in, int64_t from)
{
    uint64_t value = sea_get_varint(in);
    return value ? sea_wrapping_minus(from, sea_unzigzag(value - 1)) : 0;
}

SEA_HOT struct sea_value sea_get_value(struct sea_cursor *in)
{
    uint64_t type = sea_get_varint(in);
    in->is_broken |= type > SEA_BLOB;
    if (type == SEA_NULL || type > SEA_BLOB)
        return (struct sea_value){ SEA_NULL };
    struct sea_value value = { (enum sea_value_type)type, .bits = sea_get_varint(in) };
    if (type == SEA_INT) {
        value.integer = sea_unzigzag(value.bits);
    } else if (type == SEA_REAL) {
        value.bits = __builtin_bswap64(value.bits);
    } else if (type == SEA_TEXT || type == SEA_BLOB) {
        struct sea_bytes bytes = sea_get_bytes(in, value.bits);
        value.bytes = (uint32_t)bytes.size;
        value.text = (const char *)bytes.at;
    }
    return value;
}
