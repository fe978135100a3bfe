/* Debug annotations, as arguments with keys such as a.b[0].c. */
#include "formats/import/perfetto/perfetto.h"

enum { NAME_IID = 1, BOOL, UINT, INT, REAL, STRING, POINTER, NESTED, JSON, NAME, ENTRY, ELEMENT };
enum { PROTO = 14, STRING_IID = 17 };
enum { NESTED_KEY = 2, NESTED_ENTRY, NESTED_ELEMENT, NESTED_INT, NESTED_REAL, NESTED_BOOL, NESTED_STRING };
enum { MAX_DEPTH = 256 };

/* The key is the first `length` bytes of the import's. */
struct place {
    size_t length;
    uint32_t element, depth;
};

static struct place extended(struct sea_perfetto_import *import, struct place place, const char *joint,
                             struct sea_bytes name)
{
    char *end = import->key + place.length;
    size_t room = sizeof(import->key) - place.length;
    char index[16] = "";
    if (place.element)
        snprintf(index, sizeof(index), "[%u]", place.element - 1);
    size_t added = (size_t)snprintf(end, room, "%s%s%.*s", index, place.length ? joint : "",
                                    (int)SEA_MIN(name.size, room), name.size ? (const char *)name.at : "");
    import->buffer->stats[SEA_STAT_CUT_VALUE] += added >= room && room > 1;
    return (struct place){ place.length + SEA_MIN(added, room - 1), 0, place.depth + 1 };
}

static struct sea_value bytes_value(enum sea_value_type type, struct sea_bytes bytes)
{
    return (struct sea_value){ type, (uint32_t)bytes.size, .text = (const char *)bytes.at };
}

/* SEA_NULL for a field that is no plain value. */
static struct sea_value value_of(struct sea_perfetto_import *import, const struct sea_field *field)
{
    switch (field->number) {
    case BOOL:
    case INT:
        return sea_int((int64_t)field->value);
    case UINT:
    case POINTER:
    case REAL:
        return (struct sea_value){ field->number == REAL ? SEA_REAL : SEA_UINT, .bits = field->value };
    case STRING:
    case JSON:
    case PROTO:
        return bytes_value(field->number == PROTO ? SEA_BLOB : SEA_TEXT, field->bytes);
    case STRING_IID:
        return bytes_value(SEA_TEXT, sea_interned_text(import, SEA_INTERNED_STRING, field->value));
    default:
        return sea_text(NULL);
    }
}

static void put(struct sea_perfetto_import *import, struct place place, struct sea_value value)
{
    import->key[place.length] = '\0';
    sea_buffer_arg(import->buffer, import->key, place.element, value);
}

static struct place element_of(struct sea_perfetto_import *import, struct place place, uint32_t element)
{
    place = extended(import, place, "", (struct sea_bytes){ 0 });
    place.element = element;
    return place;
}

/* The form that older Chrome writes. */
static void take_nested(struct sea_perfetto_import *import, struct place place, struct sea_bytes message)
{
    struct sea_field key = { sea_cursor_of(message) };
    uint32_t elements = 0;
    import->buffer->stats[SEA_STAT_CUT_VALUE] += place.depth > MAX_DEPTH;
    SEA_EACH_FIELD(field, place.depth > MAX_DEPTH ? (struct sea_bytes){ 0 } : message)
    {
        if (field.number == NESTED_ENTRY) {
            while (sea_next_field(&key) && key.number != NESTED_KEY)
                continue;
            take_nested(import, extended(import, place, ".", key.bytes), field.bytes);
        } else if (field.number == NESTED_ELEMENT) {
            take_nested(import, element_of(import, place, ++elements), field.bytes);
        } else if (field.number >= NESTED_INT && field.number <= NESTED_STRING) {
            field.number = field.number == NESTED_STRING ? STRING : field.number == NESTED_REAL ? REAL : INT;
            put(import, place, value_of(import, &field));
        }
    }
}

static struct place entry_of(struct sea_perfetto_import *import, struct place place, struct sea_bytes annotation)
{
    uint64_t iid = sea_field_value(annotation, NAME_IID);
    return extended(import, place, ".",
                    iid ? sea_interned_text(import, SEA_INTERNED_KEY, iid) : sea_field_bytes(annotation, NAME));
}

static void take(struct sea_perfetto_import *import, struct place place, struct sea_bytes annotation)
{
    uint32_t elements = 0;
    import->buffer->stats[SEA_STAT_CUT_VALUE] += place.depth > MAX_DEPTH;
    SEA_EACH_FIELD(field, place.depth > MAX_DEPTH ? (struct sea_bytes){ 0 } : annotation)
    {
        struct sea_value value = value_of(import, &field);
        if (value.type != SEA_NULL)
            put(import, place, value);
        else if (field.number == ENTRY)
            take(import, entry_of(import, place, field.bytes), field.bytes);
        else if (field.number == ELEMENT)
            take(import, element_of(import, place, ++elements), field.bytes);
        else if (field.number == NESTED)
            take_nested(import, place, field.bytes);
    }
}

void sea_perfetto_take_annotation(struct sea_perfetto_import *import, struct sea_bytes annotation)
{
    /* Most are an interned key and a plain value. */
    struct sea_field field = { sea_cursor_of(annotation) };
    struct sea_interned_entry *key = sea_next_field(&field) && field.number == NAME_IID
                                         ? sea_perfetto_interned(import, SEA_INTERNED_KEY, field.value)
                                         : NULL;
    struct sea_value value =
        key && sea_next_field(&field) && !sea_cursor_left(&field.rest) ? value_of(import, &field) : sea_text(NULL);
    if (value.type != SEA_NULL && key->id) {
        sea_buffer_labelled_arg(import->buffer, key->id, 0, value);
        return;
    }
    take(import, entry_of(import, (struct place){ 0 }, annotation), annotation);
    if (value.type != SEA_NULL)
        key->id = sea_writer_label(import->buffer->writer, import->key, NULL, NULL, 0);
}
