/* thrift.h: appending the fields of Thrift's compact protocol to an stb_ds array. Each field spells out its number,
 * which needs no state between fields. */
#pragma once

#include "base/buffer.h"
#include "storage/format/chunk.h"

enum sea_thrift_type {
    SEA_THRIFT_STOP = 0,
    SEA_THRIFT_TRUE = 1,
    SEA_THRIFT_I32 = 5,
    SEA_THRIFT_I64 = 6,
    SEA_THRIFT_BINARY = 8,
    SEA_THRIFT_LIST = 9,
    SEA_THRIFT_STRUCT = 12,
};

static inline void sea_thrift_varint(char **out, uint64_t value)
{
    sea_append_end(out, sea_put_varint(sea_append_begin(out, SEA_MAX_VARINT), value));
}

static inline void sea_thrift_field(char **out, int field, enum sea_thrift_type type)
{
    arrput(*out, (char)type);
    sea_thrift_varint(out, sea_zigzag(field));
}

static inline void sea_thrift_i32(char **out, int field, int32_t value)
{
    sea_thrift_field(out, field, SEA_THRIFT_I32);
    sea_thrift_varint(out, sea_zigzag(value));
}

static inline void sea_thrift_i64(char **out, int field, int64_t value)
{
    sea_thrift_field(out, field, SEA_THRIFT_I64);
    sea_thrift_varint(out, sea_zigzag(value));
}

/* A list's element, which has no field number. */
static inline void sea_thrift_bytes(char **out, const void *bytes, size_t size)
{
    sea_thrift_varint(out, size);
    sea_append(out, bytes, size);
}

static inline void sea_thrift_binary(char **out, int field, const void *bytes, size_t size)
{
    sea_thrift_field(out, field, SEA_THRIFT_BINARY);
    sea_thrift_bytes(out, bytes, size);
}

static inline void sea_thrift_text(char **out, int field, const char *text)
{
    sea_thrift_binary(out, field, text, strlen(text));
}

/* The elements follow. A struct among them is its fields and sea_thrift_end(). */
static inline void sea_thrift_list(char **out, int field, enum sea_thrift_type type, size_t count)
{
    enum { COUNT_FOLLOWS = 15 };
    sea_thrift_field(out, field, SEA_THRIFT_LIST);
    arrput(*out, (char)(SEA_MIN(count, (size_t)COUNT_FOLLOWS) << 4 | type));
    if (count >= COUNT_FOLLOWS)
        sea_thrift_varint(out, count);
}

static inline void sea_thrift_begin(char **out, int field)
{
    sea_thrift_field(out, field, SEA_THRIFT_STRUCT);
}

/* Ends so many nested structs. */
static inline void sea_thrift_end(char **out, int count)
{
    while (count--)
        arrput(*out, SEA_THRIFT_STOP);
}
