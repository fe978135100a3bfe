/* cursor.h: reads untrusted bytes from the front. A read past their end gives zeros and breaks the cursor for good,
 * so that a caller checks once, after its last read. Numbers are little-endian. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

struct sea_bytes {
    const uint8_t *at;
    size_t size;
};

struct sea_cursor {
    const uint8_t *at, *end;
    bool is_broken;
};

SEA_HOT struct sea_cursor sea_cursor_of(struct sea_bytes bytes)
{
    return (struct sea_cursor){ bytes.at, bytes.size ? bytes.at + bytes.size : bytes.at };
}

SEA_HOT size_t sea_cursor_left(const struct sea_cursor *in)
{
    return (size_t)(in->end - in->at);
}

/* The result is empty if fewer bytes are left. Its pointer is never NULL. */
SEA_HOT struct sea_bytes sea_get_bytes(struct sea_cursor *in, uint64_t size)
{
    if (size > sea_cursor_left(in)) {
        in->is_broken = true;
        in->at = in->end;
        size = 0;
    }
    if (!size)
        return (struct sea_bytes){ (const uint8_t *)"", 0 };
    in->at += size;
    return (struct sea_bytes){ in->at - size, size };
}

/* A number of up to 8 bytes that are known to be there. */
SEA_HOT uint64_t sea_number_at(const uint8_t *at, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, at, size);
    return number;
}

SEA_HOT uint64_t sea_get_number(struct sea_cursor *in, size_t size)
{
    struct sea_bytes bytes = sea_get_bytes(in, size);
    return bytes.size == size ? sea_number_at(bytes.at, size) : 0;
}

#define sea_get_u8(in) ((uint8_t)sea_get_number(in, 1))
#define sea_get_u16(in) ((uint16_t)sea_get_number(in, 2))
#define sea_get_u32(in) ((uint32_t)sea_get_number(in, 4))
#define sea_get_u64(in) sea_get_number(in, 8)
#define sea_get_i64(in) ((int64_t)sea_get_number(in, 8))

/* LEB128, as in protobuf. */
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

SEA_HOT int64_t sea_unzigzag(uint64_t value)
{
    return (int64_t)(value >> 1 ^ -(value & 1));
}
