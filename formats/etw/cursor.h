/* cursor.h: reads untrusted bytes from the front. Past their end it gives zeros, and is broken for good. */
#pragma once

#include "formats/etw/event.h"

#include <string.h>

struct sea_etw_cursor {
    const uint8_t *at;
    size_t left;
    bool is_broken;
};

static inline struct sea_etw_cursor sea_etw_cursor(struct sea_etw_bytes bytes)
{
    return (struct sea_etw_cursor){ bytes.start, bytes.size };
}

/* Empty if there are not that many. */
static inline struct sea_etw_bytes sea_etw_take(struct sea_etw_cursor *in, size_t size)
{
    if (size > in->left) {
        in->is_broken = true;
        in->left = size = 0;
    }
    if (!size)
        return (struct sea_etw_bytes){ (const uint8_t *)"", 0 };
    in->at += size;
    in->left -= size;
    return (struct sea_etw_bytes){ in->at - size, size };
}

/* Little-endian, of up to 8 bytes that are known to be there. */
static inline uint64_t sea_etw_load(const uint8_t *at, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, at, size);
    return number;
}

static inline uint64_t sea_etw_number(struct sea_etw_cursor *in, size_t size)
{
    struct sea_etw_bytes bytes = sea_etw_take(in, size);
    return bytes.size == size ? sea_etw_load(bytes.start, size) : 0;
}

static inline uint8_t sea_etw_u8(struct sea_etw_cursor *in)
{
    return (uint8_t)sea_etw_number(in, 1);
}

static inline uint16_t sea_etw_u16(struct sea_etw_cursor *in)
{
    return (uint16_t)sea_etw_number(in, 2);
}

static inline uint32_t sea_etw_u32(struct sea_etw_cursor *in)
{
    return (uint32_t)sea_etw_number(in, 4);
}

static inline int64_t sea_etw_i64(struct sea_etw_cursor *in)
{
    return (int64_t)sea_etw_number(in, 8);
}

static inline struct sea_etw_guid sea_etw_guid(struct sea_etw_cursor *in)
{
    struct sea_etw_guid guid = { 0 };
    struct sea_etw_bytes bytes = sea_etw_take(in, sizeof(guid));
    if (bytes.size)
        memcpy(&guid, bytes.start, sizeof(guid));
    return guid;
}

/* Characters of `unit` bytes up to a zero, which is passed, or up to the end. There must be something. */
static inline struct sea_etw_bytes sea_etw_string(struct sea_etw_cursor *in, size_t unit)
{
    size_t size = 0;
    while (size + unit <= in->left && (in->at[size] | in->at[size + unit - 1]))
        size += unit;
    struct sea_etw_bytes text = sea_etw_take(in, size);
    sea_etw_take(in, size && !in->left ? 0 : unit);
    return text;
}

static inline bool sea_etw_is_same(const struct sea_etw_guid *a, const struct sea_etw_guid *b)
{
    return memcmp(a, b, sizeof(*a)) == 0;
}

static inline bool sea_etw_is_zero(const struct sea_etw_guid *guid)
{
    return sea_etw_is_same(guid, &(struct sea_etw_guid){ 0 });
}
