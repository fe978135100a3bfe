/* chunk_cursor.h: taking numbers and values off a column, whatever bytes it has. */
#pragma once

#include "storage/format/chunk.h"

/* Reading past the end gives zeros and sets the flag, so callers check once. */
struct sea_cursor {
    const uint8_t *at, *end;
    bool is_broken;
};

SEA_HOT uint64_t sea_get_varint(struct sea_cursor *in)
{
    if (__builtin_expect(in->at < in->end && *in->at < 0x80, 1))
        return *in->at++;
    uint64_t value = 0;
    if (__builtin_expect(in->end - in->at >= (ptrdiff_t)sizeof(value), 1)) {
        /* Without a branch on the length, which cannot be predicted. */
        uint64_t bytes;
        memcpy(&bytes, in->at, sizeof(bytes));
        uint64_t last_bytes = ~bytes & 0x8080808080808080;
        if (__builtin_expect(last_bytes != 0, 1)) {
            in->at += __builtin_ctzll(last_bytes) / 8 + 1;
            bytes &= last_bytes ^ (last_bytes - 1);
            bytes = (bytes & 0x007f007f007f007f) | (bytes & 0x7f007f007f007f00) >> 1;
            bytes = (bytes & 0x00003fff00003fff) | (bytes & 0x3fff00003fff0000) >> 2;
            return (bytes & 0x000000000fffffff) | (bytes & 0x0fffffff00000000) >> 4;
        }
    }
    for (unsigned shift = 0; in->at < in->end && shift < 64; shift += 7) {
        uint8_t byte = *in->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    in->is_broken = true;
    return 0;
}

SEA_HOT const uint8_t *sea_get_bytes(struct sea_cursor *in, uint64_t size)
{
    if (size > (size_t)(in->end - in->at)) {
        in->is_broken = true;
        return NULL;
    }
    in->at += size;
    return in->at - size;
}

SEA_HOT int64_t sea_unzigzag(uint64_t value)
{
    return (int64_t)(value >> 1 ^ -(value & 1));
}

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
        uint64_t bytes = value.bits;
        value.bytes = (uint32_t)bytes;
        value.text = (const char *)sea_get_bytes(in, bytes);
    }
    return value;
}
