/* Walks a layout over a payload: arrays, structs and their keys. */
#include "formats/etw/decoder_private.h"

#include <inttypes.h>
#include <stdio.h>

/* Structs may be empty, so without a budget nested arrays of them could take any time. */
enum { MAX_PATH_BYTES = 256, STEPS_PER_BYTE = 8 };

struct walk {
    struct sea_etw_decoder *decoder;
    struct sea_cursor *in;
    size_t pointer_bytes, steps_left;
    char path[MAX_PATH_BYTES]; /* of the struct at hand, as in "a[2].b." */
};

static bool takes_step(struct walk *walk)
{
    walk->in->is_broken |= !walk->steps_left--;
    return !walk->in->is_broken;
}

/* Returns the path's new length. */
static size_t extend_path(struct walk *walk, size_t length, const char *text)
{
    size_t more = strlen(text);
    if (more > MAX_PATH_BYTES - length) {
        walk->in->is_broken = true;
        return length;
    }
    memcpy(walk->path + length, text, more); /* NOLINT(bugprone-not-null-terminated-result): it goes by its length */
    return length + more;
}

static void read_slots(struct walk *walk, const struct sea_etw_slot *slots, size_t count, size_t path_bytes);

static void read_structs(struct walk *walk, const struct sea_etw_slot *slot, uint32_t count, size_t path_bytes)
{
    path_bytes = extend_path(walk, path_bytes, slot->key->text);
    for (uint32_t i = 0; i < count && takes_step(walk); i++) {
        char index[sizeof("[4294967295].")] = ".";
        if (slot->repeat != SEA_ONCE)
            snprintf(index, sizeof(index), "[%" PRIu32 "].", i);
        read_slots(walk, slot + 1, slot->descendants, extend_path(walk, path_bytes, index));
    }
}

static void read_values(struct walk *walk, const struct sea_etw_slot *slot, uint32_t count, size_t path_bytes)
{
    struct sea_etw_decoder *decoder = walk->decoder;
    struct sea_etw_field field = { slot->key };
    if (path_bytes)
        field.key = sea_etw_key(decoder, walk->path, extend_path(walk, path_bytes, slot->key->text));
    if (slot->repeat != SEA_ONCE && sea_etw_is_character(slot)) {
        field.value = sea_etw_read_characters(walk->in, slot, count, &decoder->text);
        arrput(decoder->fields, field);
        return;
    }
    for (uint32_t i = 1; i <= count && takes_step(walk); i++) {
        field.element = slot->repeat == SEA_ONCE ? 0 : i;
        field.value = sea_etw_read_value(walk->in, slot, walk->pointer_bytes, &decoder->text);
        if (field.key && field.value.type != SEA_NULL)
            arrput(decoder->fields, field);
    }
}

static void read_slots(struct walk *walk, const struct sea_etw_slot *slots, size_t count, size_t path_bytes)
{
    for (size_t i = 0; i < count && takes_step(walk); i += 1 + slots[i].descendants) {
        const struct sea_etw_slot *slot = &slots[i];
        if (slot->is_optional && !sea_cursor_left(walk->in))
            return;
        uint32_t elements = slot->repeat == SEA_ONCE          ? 1
                            : slot->repeat == SEA_FIXED_COUNT ? slot->count
                            : slot->repeat == SEA_COUNT_IN_DATA
                                ? sea_get_u16(walk->in)
                                : (uint32_t)(sea_cursor_left(walk->in) / walk->pointer_bytes);
        (slot->in == SEA_IN_STRUCT ? read_structs : read_values)(walk, slot, elements, path_bytes);
    }
}

bool sea_etw_read_fields(struct sea_etw_decoder *decoder, const struct sea_etw_slot *slots, struct sea_cursor *in,
                         size_t pointer_bytes)
{
    struct walk walk;
    walk.decoder = decoder;
    walk.in = in;
    walk.pointer_bytes = pointer_bytes;
    walk.steps_left = STEPS_PER_BYTE * (arrlenu(slots) + sea_cursor_left(in));
    sea_array_clear(decoder->fields);
    sea_array_clear(decoder->text);
    read_slots(&walk, slots, arrlenu(slots), 0);
    SEA_EACH(field, decoder->fields) /* the text has stopped moving */
        if (field->value.type == SEA_TEXT)
            field->value.text = decoder->text + field->value.bits;
    return !in->is_broken;
}

void sea_etw_add_slots(struct sea_etw_decoder *decoder, const struct sea_etw_row *rows, unsigned version,
                       struct sea_etw_type *type)
{
    for (const struct sea_etw_row *row = rows; row->in; row++) {
        if (version < row->since || (row->until && version > row->until))
            continue;
        struct sea_etw_name *key = row->key ? sea_etw_key(decoder, row->key, strlen(row->key)) : NULL;
        arrput(type->slots, ((struct sea_etw_slot){ key, row->in, .repeat = row->repeat, .count = row->count,
                                                    .is_optional = row->is_optional }));
    }
}

static struct sea_etw_field *field_of(const struct sea_etw_decoder *decoder, const char *key)
{
    SEA_EACH(field, decoder->fields)
        if (!field->element && *field->key->text == *key && strcmp(field->key->text, key) == 0)
            return field;
    return NULL;
}

struct sea_value sea_etw_find(const struct sea_etw_decoder *decoder, const char *key)
{
    const struct sea_etw_field *field = field_of(decoder, key);
    return field ? field->value : sea_text(NULL);
}

struct sea_value sea_etw_extract(struct sea_etw_decoder *decoder, const char *key)
{
    const struct sea_etw_field *field = field_of(decoder, key);
    if (!field)
        return sea_text(NULL);
    struct sea_value value = field->value;
    size_t index = (size_t)(field - decoder->fields);
    arrdel(decoder->fields, index);
    return value;
}
