#include "formats/import/protobuf.h"

enum { MAX_HEAD_BYTES = 20, MAX_FIELD_BYTES = 64 << 20 };

struct sea_field sea_find_field(struct sea_bytes message, unsigned number)
{
    struct sea_field found = { 0 };
    SEA_EACH_FIELD(field, message)
    if (field.number == number)
        found = field;
    return found;
}

bool sea_is_message(struct sea_bytes message)
{
    struct sea_field field = { sea_cursor_of(message) };
    while (sea_next_field(&field))
        continue;
    return !field.rest.is_broken;
}

void sea_append_numbers(uint64_t **numbers, const struct sea_field *field, enum sea_wire_type packed_type)
{
    if (field->type != SEA_WIRE_BYTES)
        arrput(*numbers, field->value);
    for (struct sea_cursor in = sea_cursor_of(field->bytes); sea_cursor_left(&in) && !in.is_broken;)
        arrput(*numbers, packed_type == SEA_WIRE_FIXED64 ? sea_get_u64(&in) : sea_get_varint(&in));
}

void sea_read_numbers(uint64_t **numbers, struct sea_bytes message, unsigned number)
{
    sea_array_clear(*numbers);
    SEA_EACH_FIELD(field, message)
    if (field.number == number)
        sea_append_numbers(numbers, &field, SEA_WIRE_VARINT);
}

char *sea_field_text(struct sea_bytes text, sea_name_room room)
{
    size_t length = SEA_MIN(text.size, SEA_MAX_NAME_BYTES);
    if (length)
        memcpy(room, text.at, length);
    room[length] = '\0';
    return room;
}

bool sea_read_field(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_field *field)
{
    struct sea_bytes held = sea_input_peek(input, MAX_HEAD_BYTES);
    if (!held.size && !input->damage)
        return false;
    *field = (struct sea_field){ sea_cursor_of(held) };
    const char *fault = "the file is cut short";
    if (!sea_next_field_head(field)) {
        fault = held.size < MAX_HEAD_BYTES ? fault : "no field of protobuf begins like this";
    } else if (field->type == SEA_WIRE_BYTES && field->value > MAX_FIELD_BYTES) {
        fault = "a message is longer than 64 MiB";
    } else {
        size_t head = (size_t)(field->rest.at - held.at), size = field->type == SEA_WIRE_BYTES ? field->value : 0;
        if (held.size < head + size)
            held = sea_input_peek(input, head + size);
        if (held.size >= head + size) {
            field->bytes = (struct sea_bytes){ held.at + head, size };
            sea_input_skip(input, head + size);
            return true;
        }
    }
    sea_buffer_damage(buffer, input->path, input->offset, input->damage ? input->damage : fault);
    return false;
}
