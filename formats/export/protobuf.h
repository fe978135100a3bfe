/* protobuf.h: fields of protobuf's wire format, appended to an stb_ds array. protobuf-c would need a tree of
 * structures and two passes for each of an export's millions of messages. */
#pragma once

#include "base/buffer.h"
#include "storage/format/chunk.h"

enum sea_protobuf_type { SEA_PROTOBUF_VARINT = 0, SEA_PROTOBUF_FIXED64 = 1, SEA_PROTOBUF_BYTES = 2 };

SEA_HOT uint8_t *sea_pb_head(uint8_t *out, uint32_t field, enum sea_protobuf_type type, uint64_t value)
{
    return sea_put_varint(sea_put_varint(out, field << 3 | type), value);
}

SEA_HOT void sea_pb_int(char **out, uint32_t field, int64_t value)
{
    sea_append_end(out,
                   sea_pb_head(sea_append_begin(out, 2 * SEA_MAX_VARINT), field, SEA_PROTOBUF_VARINT, (uint64_t)value));
}

/* Also for the bits of a double. */
static inline void sea_pb_fixed64(char **out, uint32_t field, uint64_t bits)
{
    uint8_t *at = sea_put_varint(sea_append_begin(out, 2 * SEA_MAX_VARINT), field << 3 | SEA_PROTOBUF_FIXED64);
    for (size_t i = 0; i < sizeof(bits); i++)
        *at++ = (uint8_t)(bits >> 8 * i);
    sea_append_end(out, at);
}

/* Begins a message. Returns its start, for sea_pb_close(). */
SEA_HOT size_t sea_pb_open(char **out, uint32_t field)
{
    sea_append_end(out, sea_pb_head(sea_append_begin(out, 2 * SEA_MAX_VARINT), field, SEA_PROTOBUF_BYTES, 0));
    return arrlenu(*out);
}

void sea_pb_close_long(char **out, size_t start); /* for the function below */

SEA_HOT void sea_pb_close(char **out, size_t start)
{
    size_t size = stbds_header(*out)->length - start;
    if (size < 0x80)
        (*out)[start - 1] = (char)size;
    else
        sea_pb_close_long(out, start);
}

/* Null is empty. Invalid UTF-8, which protobuf forbids, becomes U+FFFD. */
void sea_pb_string(char **out, uint32_t field, const char *text);
