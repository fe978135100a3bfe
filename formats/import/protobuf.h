/* protobuf.h: reads protobuf's wire format in place. protobuf-c would allocate a tree for each of millions of messages,
 * from a schema of thousands of types. */
#pragma once

#include "formats/import/buffer.h"

enum sea_wire_type { SEA_WIRE_VARINT, SEA_WIRE_FIXED64, SEA_WIRE_BYTES, SEA_WIRE_FIXED32 = 5 };

/* A field, and the rest of its message. */
struct sea_field {
    struct sea_cursor rest;
    uint64_t number; /* 0 for none */
    uint64_t value;  /* a number, or the length of the bytes */
    struct sea_bytes bytes;
    enum sea_wire_type type;
};

/* Reads all but a field's bytes. False at the end, or with the cursor broken. */
SEA_HOT bool sea_next_field_head(struct sea_field *field)
{
    struct sea_cursor *in = &field->rest;
    if (in->at == in->end)
        return false;
    uint64_t tag = sea_get_varint(in);
    field->number = tag >> 3;
    field->type = (enum sea_wire_type)(tag & 7);
    if (field->type == SEA_WIRE_VARINT || field->type == SEA_WIRE_BYTES)
        field->value = sea_get_varint(in);
    else if (field->type == SEA_WIRE_FIXED64 || field->type == SEA_WIRE_FIXED32)
        field->value = field->type == SEA_WIRE_FIXED64 ? sea_get_u64(in) : sea_get_u32(in);
    else
        in->is_broken = true;
    in->is_broken |= !field->number;
    return !in->is_broken;
}

SEA_HOT bool sea_next_field(struct sea_field *field)
{
    if (!sea_next_field_head(field))
        return false;
    field->bytes = sea_get_bytes(&field->rest, field->type == SEA_WIRE_BYTES ? field->value : 0);
    return !field->rest.is_broken;
}

#define SEA_EACH_FIELD(field, message) \
    for (struct sea_field field = { sea_cursor_of(message) }; sea_next_field(&(field));)

/* The last with that number, or one that is all zeros. */
struct sea_field sea_find_field(struct sea_bytes message, unsigned number);
#define sea_field_value(message, number) (sea_find_field(message, number).value)
#define sea_field_bytes(message, number) (sea_find_field(message, number).bytes)
bool sea_is_message(struct sea_bytes message);

/* Appends one field of a repeated number to an stb_ds array, whether it is packed or not. */
void sea_append_numbers(uint64_t **numbers, const struct sea_field *field, enum sea_wire_type packed_type);
/* Replaces the array's contents with a repeated varint. */
void sea_read_numbers(uint64_t **numbers, struct sea_bytes message, unsigned number);

/* Copies a string to `room`, cut to fit, and returns that. */
typedef char sea_name_room[SEA_MAX_NAME_BYTES + 1];
char *sea_field_text(struct sea_bytes text, sea_name_room room);

/* The next field of an input that is one message. False at its end, or after damage that it reports. */
bool sea_read_field(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_field *field);
