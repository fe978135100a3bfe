/* control.h: the control protocol's messages, and how they are framed. */
#pragma once

#include "proto/control.pb-c.h"

enum { SEA_FRAME_HEADER_BYTES = 4, SEA_MAX_REQUEST_BYTES = 64 << 10, SEA_MAX_REPLY_BYTES = 64 << 20 };

static inline uint32_t sea_frame_size(const uint8_t header[SEA_FRAME_HEADER_BYTES])
{
    return header[0] | (uint32_t)header[1] << 8 | (uint32_t)header[2] << 16 | (uint32_t)header[3] << 24;
}

static inline size_t sea_framed_size(const ProtobufCMessage *message)
{
    return SEA_FRAME_HEADER_BYTES + protobuf_c_message_get_packed_size(message);
}

/* Writes sea_framed_size() bytes. */
static inline void sea_frame(const ProtobufCMessage *message, uint8_t *out)
{
    size_t size = protobuf_c_message_pack(message, out + SEA_FRAME_HEADER_BYTES);
    for (size_t i = 0; i < SEA_FRAME_HEADER_BYTES; i++)
        out[i] = (uint8_t)(size >> 8 * i);
}
