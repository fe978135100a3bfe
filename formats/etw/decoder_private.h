/* decoder_private.h: what the decoder's files share. */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "formats/etw/decoder.h"
#include "formats/etw/event.h"

/* TraceLogging's in-types, and then those that only the kernel's layouts need. */
enum sea_etw_in {
    SEA_IN_NOTHING,
    SEA_IN_UTF16,
    SEA_IN_ANSI,
    SEA_IN_I8,
    SEA_IN_U8,
    SEA_IN_I16,
    SEA_IN_U16,
    SEA_IN_I32,
    SEA_IN_U32,
    SEA_IN_I64,
    SEA_IN_U64,
    SEA_IN_FLOAT,
    SEA_IN_DOUBLE,
    SEA_IN_BOOL32,
    SEA_IN_BINARY,
    SEA_IN_GUID,
    SEA_IN_POINTER,
    SEA_IN_FILETIME,
    SEA_IN_SYSTEMTIME,
    SEA_IN_SID,
    SEA_IN_HEX32,
    SEA_IN_HEX64,
    SEA_IN_COUNTED_UTF16,
    SEA_IN_COUNTED_ANSI,
    SEA_IN_STRUCT,
    SEA_IN_COUNTED_BINARY,
    SEA_IN_TOKEN_SID, /* a TOKEN_USER and its SID, or four zero bytes */
};

enum sea_etw_repeat { SEA_ONCE, SEA_FIXED_COUNT, SEA_COUNT_IN_DATA, SEA_TO_THE_END };

/* One field of a layout. A struct's members follow it. */
struct sea_etw_slot {
    struct sea_etw_name *key; /* NULL for bytes that mean nothing */
    uint8_t in, out, repeat;
    uint16_t count;
    uint32_t descendants;
    bool is_optional; /* the payload may end before it */
};

/* For a fixed layout: a field that is there from one version to another, or to the latest. A list ends with a row of
 * zeros. */
struct sea_etw_row {
    const char *key;
    uint8_t in, since, until;
    uint8_t repeat;
    uint16_t count;
    bool is_optional;
};

struct sea_etw_type;

/* The event at hand. Its fields are in the decoder. */
struct sea_etw_occurrence {
    const struct sea_etw_event *event;
    const struct sea_etw_type *type;
    int64_t ts;
    struct sea_etw_item item; /* filled in as a plain instant or tracepoint */
    bool hides_activity;
};

/* Tells the sink. False, with nothing told, if the fields make no sense. */
typedef bool sea_etw_teller(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it);

/* What all events with one provider, id, opcode, version and schema have in common. */
struct sea_etw_type {
    const char *provider; /* its GUID */
    const char *domain, *name;
    bool is_kernels;
    struct sea_etw_name *plain; /* as an instant or a tracepoint */
    const char *slice_name;     /* as a start or a stop */

    sea_etw_teller *tell; /* NULL if the layout is not known */
    struct sea_etw_slot *slots;
    bool is_malformed, may_be_wider /* than its header says */;
};

#define SEA_ETW_UNNAMED "(unnamed)"

#define SEA_ETW_KEYS(X) \
    X(PROVIDER, "provider") \
    X(ID, "id") \
    X(VERSION, "version") \
    X(OPCODE, "opcode") \
    X(TASK, "task") \
    X(LEVEL, "level") \
    X(KEYWORD, "keyword") \
    X(PAYLOAD, "payload") \
    X(SCHEMA, "schema") \
    X(DURATION, "Duration") \
    X(OWN_OPCODE, "etw.opcode") \
    X(OWN_LEVEL, "etw.level") \
    X(OWN_KEYWORD, "etw.keyword") \
    X(ACTIVITY, "etw.activity") \
    X(RELATED_ACTIVITY, "etw.related_activity") \
    X(STACK, "etw.stack") \
    X(REST, "etw.rest")
#define SEA_AS_ETW_KEY(id, text) SEA_KEY_##id,
enum sea_etw_key { SEA_ETW_KEYS(SEA_AS_ETW_KEY) SEA_KEY_COUNT };

struct sea_etw_decoder {
    struct sea_etw_clock clock;
    const struct sea_etw_sink *sink;
    void *context;
    struct sea_map types, names;
    struct sea_etw_name *keys[SEA_KEY_COUNT];
    char *map_key;

    struct sea_etw_field *fields; /* of the event at hand */
    char *text;                   /* that they point into */

    uint32_t running[SEA_MAX_CPUS];
    struct sea_map new_threads; /* started, and not yet ready to run */
    struct sea_map open_slices;
    uint64_t spans;
    uint64_t seapi_lag_ns;
    bool knows_seapi_lag;
};

enum { SEA_ETW_MAX_NAME_BYTES = 4096, SEA_ETW_GUID_TEXT_BYTES = 37, SEA_ETW_START = 1, SEA_ETW_STOP = 2 };

/* decoder.c. `kind` keeps the names of different types of items apart; a key has neither it nor a domain. */
struct sea_etw_name *sea_etw_name(struct sea_etw_decoder *decoder, const char *kind, const char *domain,
                                  const char *text, size_t bytes);
/* Gives the sink the item, with the fields, the activity and the stack. */
bool sea_etw_tell(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it);

static inline struct sea_etw_name *sea_etw_key(struct sea_etw_decoder *decoder, const char *text, size_t bytes)
{
    return sea_etw_name(decoder, NULL, NULL, text, bytes);
}

static inline struct sea_value sea_etw_unsigned(uint64_t bits)
{
    return (struct sea_value){ bits > INT64_MAX ? SEA_UINT : SEA_INT, .bits = bits };
}

static inline struct sea_value sea_etw_blob(struct sea_bytes bytes)
{
    return (struct sea_value){ SEA_BLOB, (uint32_t)bytes.size, .text = bytes.size ? (const char *)bytes.at : "" };
}

static inline void sea_etw_add(struct sea_etw_decoder *decoder, enum sea_etw_key key, struct sea_value value)
{
    arrput(decoder->fields, ((struct sea_etw_field){ decoder->keys[key], 0, value }));
}

static inline void sea_etw_add_unless_zero(struct sea_etw_decoder *decoder, enum sea_etw_key key, uint64_t number)
{
    if (number)
        sea_etw_add(decoder, key, sea_etw_unsigned(number));
}

/* fields.c. Replaces the decoder's fields with those of the payload. What is left over stays in the cursor. */
bool sea_etw_read_fields(struct sea_etw_decoder *decoder, const struct sea_etw_slot *slots, struct sea_cursor *in,
                         size_t pointer_bytes);
void sea_etw_add_slots(struct sea_etw_decoder *decoder, const struct sea_etw_row *rows, unsigned version,
                       struct sea_etw_type *type);
/* SEA_NULL if there is none. The second also removes it. */
struct sea_value sea_etw_find(const struct sea_etw_decoder *decoder, const char *key);
struct sea_value sea_etw_extract(struct sea_etw_decoder *decoder, const char *key);

/* values.c. Text is appended to `*text` with a zero, and the value has its offset there in place of a pointer. */
struct sea_value sea_etw_read_value(struct sea_cursor *in, const struct sea_etw_slot *slot, size_t pointer_bytes,
                                    char **text);
/* Whether an array of the slot is one string, and that string. */
bool sea_etw_is_character(const struct sea_etw_slot *slot);
struct sea_value sea_etw_read_characters(struct sea_cursor *in, const struct sea_etw_slot *slot, size_t count,
                                         char **text);
void sea_etw_print_guid(char text[SEA_ETW_GUID_TEXT_BYTES], const struct sea_etw_guid *guid);

/* Each fills in a new type if the event is of its sort, and says whether it is. */
bool sea_etw_learn_kernel(struct sea_etw_decoder *decoder, const struct sea_etw_event *event,
                          struct sea_etw_type *type);
bool sea_etw_learn_schema(struct sea_etw_decoder *decoder, const struct sea_etw_event *event,
                          struct sea_etw_type *type);
bool sea_etw_learn_seapi(struct sea_etw_decoder *decoder, const struct sea_etw_event *event, struct sea_etw_type *type);
/* For a type that has been learnt from its schema. NULL unless it is of Seatrace's own mirror. */
sea_etw_teller *sea_etw_mirror_teller(const struct sea_etw_type *type);

/* scheduler.c. False if the event is no whole CSwitch or ReadyThread. */
bool sea_etw_schedule(struct sea_etw_decoder *decoder, const struct sea_etw_event *event, int64_t ts);

/* slices.c. Tells a start or a stop, by the event's opcode. False, with nothing told, if it fits no slice. */
struct sea_etw_pair {
    const char *domain, *name; /* a stop with no name is for the innermost */
    const char *activity_kind; /* of the slice, if the event has an activity */
    bool is_within_process;    /* the activity's id is not unique beyond */
};
bool sea_etw_tell_pair(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it, const struct sea_etw_pair *pair);
void sea_etw_abandon_slices(struct sea_etw_decoder *decoder, int64_t ts, uint32_t tid);
void sea_etw_free_slices(struct sea_etw_decoder *decoder);
