/* record.h: the records in a ring. Each is whole 64-bit words, and lies within one block.
 *
 *   bits    63..34   33..12         11..2    1..0
 *   short   delta    name           domain   1 task begin, 2 task end
 *
 *   bits    63..34   33..26    25..19   18..8   7..2   1..0
 *   long    delta    variant   fields   words   kind   0
 *
 * delta is the ticks since the record before. A long record goes on with its label and then with the fields that it
 * names, in the order of their bits but with the data last. Unknown kinds are skipped by their size.
 *
 *   bits    59..56      55..46         45..34           33..0
 *   label   site kind   rest of name   rest of domain   as in a short record
 *
 * A name from SEA_MAX_NAMES on is "spelled": it has no definition, and each record that uses it has its text. Only such
 * a label has a site kind, or in its place a counter's type. */
#pragma once

#include "proto/region.h"

#include <stdbool.h>
#include <string.h>

#define SEA_INLINE static inline __attribute__((always_inline))

enum sea_tag { SEA_TAG_LONG, SEA_TAG_BEGIN, SEA_TAG_END, SEA_TAG_MASK };

enum {
    SEA_VARIANT_SHIFT = 26,
    SEA_DELTA_SHIFT = 34,
    SEA_SPELLED_SHIFT = 46,
    SEA_SITE_KIND_SHIFT = 56,
    SEA_LABEL_BITS = 60,
    SEA_MAX_DELTA = (1 << 30) - 1,
    SEA_MAX_NAMES = 1 << 22,
    SEA_MAX_TEXT_BYTES = 8192,
    SEA_LINK_WORDS = 2,
};

/* Kinds that are no event have no group. Rows are only appended. */
#define SEA_NO_GROUP SEA_GROUP_COUNT
#define SEA_RECORD_KINDS(X) \
    X(LINK, SEA_NO_GROUP)            /* label: the next block */ \
    X(TIME, SEA_NO_GROUP)            /* value: absolute ticks */ \
    X(SYNC, SEA_NO_GROUP)            /* value: absolute ticks; data: struct sea_context, cut at its depth */ \
    X(STALL, SEA_NO_GROUP)           /* the thread waited for room; value: until when, in ticks */ \
    X(TASK_BEGIN, SEA_GROUP_TASK)    /* id; other: the parent */ \
    X(TASK_END, SEA_GROUP_TASK)      /* label: that of the task that ends */ \
    X(SPAN_BEGIN, SEA_GROUP_TASK)    /* variant: sea_span_kind; id; other: parent; value: serial; data: text */ \
    X(SPAN_END, SEA_GROUP_TASK)      /* variant: sea_span_kind; id; value: the serial of its begin */ \
    X(FRAME, SEA_GROUP_FRAME)        /* at: its begin; value: its end; id */ \
    X(MARKER, SEA_GROUP_MARKER)      /* variant: sea_scope; id; other: the parent */ \
    X(COUNTER, SEA_GROUP_COUNTER)    /* the label's name: a counter definition, or spelled; value: its total */ \
    X(ARG, SEA_GROUP_METADATA)       /* variant: SEA_ARG_VARIANT; value, text data, or first index and array data */ \
    X(RELATION, SEA_GROUP_RELATION)  /* variant: the relation; id: the head, else the current task; other: the tail */ \
    X(ID_CREATE, SEA_GROUP_OBJECT)   /* id */ \
    X(ID_DESTROY, SEA_GROUP_OBJECT)  /* id */ \
    X(SYNC_OBJECT, SEA_GROUP_SYNC)   /* variant: sea_sync_step; value: the address */ \
    X(HEAP, SEA_GROUP_HEAP)          /* variant: sea_heap_step; id: address and size */ \
    X(ATTRIBUTE, SEA_GROUP_METADATA) /* variant: a type and sea_attribute_flags; value or data; with neither, unset */ \
    X(RESTATED, SEA_NO_GROUP)        /* the same for each attribute that is set, after a sync record */ \
    X(SNAPSHOT, SEA_GROUP_MARKER)    /* a marker that has all attributes */ \
    X(SHARE, SEA_GROUP_TASK)         /* id: for the current task */ \
    X(LIMIT, SEA_GROUP_TASK)       /* value: the depth within the current task and, in the upper half, its children */ \
    X(MISMATCH, SEA_GROUP_TASK)    /* label: the open region; data: the name that its end gave */ \
    X(MESSAGE, SEA_GROUP_RELATION) /* variant: sea_message_step; value: its id; id: d1 its size; data: int32_t ranks \
                                    */

#define SEA_AS_RECORD_KIND(id, group) SEA_RECORD_##id,
enum sea_record_kind { SEA_RECORD_KINDS(SEA_AS_RECORD_KIND) SEA_RECORD_KIND_COUNT };

enum sea_field {
    SEA_FIELD_AT = 1,    /* when it happened, in monotonic nanoseconds, if not at the call */
    SEA_FIELD_ID = 2,    /* three words */
    SEA_FIELD_OTHER = 4, /* three words */
    SEA_FIELD_VALUE = 8,
    SEA_FIELD_PLACE = 16, /* a track definition and, in the upper half, a stack definition; either may be 0 */
    SEA_FIELD_DATA = 32,  /* a word with the size in bytes, then the bytes */
    SEA_FIELD_NAME = 64,  /* the same for a spelled name, with a final zero; in a sync record, struct sea_open_name */
};

enum sea_span_kind {
    SEA_SPAN_OVERLAPPED,
    SEA_SPAN_REGION,
    SEA_SPAN_FRAME,
    SEA_SPAN_MODULE,
    SEA_SPAN_PAUSE,
    SEA_SPAN_EVENT,       /* keyed by thread and name; an instant if it never ends */
    SEA_SPAN_GLOBAL_MARK, /* the same, keyed by name alone */
    SEA_SPAN_KIND_COUNT,
};

/* What a marker or a piece of metadata is about. The first six are ITT's scopes. */
enum sea_scope {
    SEA_SCOPE_UNKNOWN,
    SEA_SCOPE_GLOBAL,
    SEA_SCOPE_PROCESS,
    SEA_SCOPE_THREAD,
    SEA_SCOPE_TASK,
    SEA_SCOPE_MARKER,
    SEA_SCOPE_GROUP,
    SEA_SCOPE_HISTOGRAM,
    SEA_SCOPE_COUNT,
};

enum sea_wire_type { SEA_WIRE_INT, SEA_WIRE_UINT, SEA_WIRE_REAL, SEA_WIRE_TEXT };
#define SEA_ARG_VARIANT(type, scope) ((uint32_t)(type) | (uint32_t)(scope) << 2)
enum { SEA_ARG_IS_BLOB = 32 }; /* added to the variant of text */

SEA_INLINE uint32_t sea_arg_scope(uint32_t variant)
{
    return (variant & ~(uint32_t)SEA_ARG_IS_BLOB) >> 2;
}

/* In place of the scope. */
enum sea_attribute_flags { SEA_ATTRIBUTE_IS_QUIET = 4 };
enum { SEA_MAX_ATTRIBUTES = 256, SEA_MAX_ATTRIBUTE_BYTES = 255 };

/* The last two are about the current task. */
enum sea_message_step {
    SEA_MESSAGE_SEND,
    SEA_MESSAGE_BROADCAST,
    SEA_MESSAGE_ENQUEUE,
    SEA_MESSAGE_DEQUEUE,
    SEA_MESSAGE_PROCESS,
    SEA_MESSAGE_END /* it has come by the end of the task, whose time the record has */
};

enum sea_sync_step { SEA_SYNC_PREPARE, SEA_SYNC_CANCEL, SEA_SYNC_ACQUIRED, SEA_SYNC_RELEASING };

/* A block leaves its address before it is reallocated, as another thread may be given that address meanwhile. */
enum sea_heap_step { SEA_HEAP_ALLOCATE, SEA_HEAP_FREE, SEA_HEAP_MOVING, SEA_HEAP_MOVED, SEA_HEAP_NOT_MOVED };

struct sea_id {
    uint64_t d1, d2, d3;
};

/* A long record, unpacked. Members that `fields` does not name are zero. */
struct sea_record {
    uint32_t kind, variant, fields;
    uint32_t track, stack;
    uint32_t data_bytes, name_bytes;
    uint64_t label, at, value;
    struct sea_id id, other;
    const void *data;
    const char *name;
};

/* For a domain below SEA_SHORT_DOMAINS and a name below SEA_MAX_NAMES. */
SEA_INLINE uint64_t sea_short_label(uint32_t domain, uint32_t name)
{
    return ((uint64_t)name * SEA_SHORT_DOMAINS + domain) * 4;
}

/* For a domain below SEA_MAX_NAMES. */
SEA_INLINE uint64_t sea_label(uint32_t domain, uint32_t name)
{
    return (uint64_t)(name / SEA_MAX_NAMES) << SEA_SPELLED_SHIFT |
           (uint64_t)(domain / SEA_SHORT_DOMAINS) << SEA_DELTA_SHIFT |
           sea_short_label(domain % SEA_SHORT_DOMAINS, name % SEA_MAX_NAMES);
}

SEA_INLINE uint32_t sea_short_domain(uint64_t word)
{
    return (uint32_t)(word >> 2) % SEA_SHORT_DOMAINS;
}

SEA_INLINE uint32_t sea_label_domain(uint64_t label)
{
    return (uint32_t)(label >> SEA_DELTA_SHIFT) * SEA_SHORT_DOMAINS % SEA_MAX_NAMES + sea_short_domain(label);
}

SEA_INLINE uint32_t sea_short_name(uint64_t word)
{
    return (uint32_t)(word >> 12) % SEA_MAX_NAMES;
}

SEA_INLINE uint32_t sea_label_name(uint64_t label)
{
    return (uint32_t)(label >> SEA_SPELLED_SHIFT) * SEA_MAX_NAMES + sea_short_name(label);
}

SEA_INLINE bool sea_is_spelled(uint64_t label)
{
    return label >> SEA_SPELLED_SHIFT;
}

SEA_INLINE uint32_t sea_label_site_kind(uint64_t label)
{
    return (uint32_t)(label >> SEA_SITE_KIND_SHIFT);
}

SEA_INLINE bool sea_label_is_short_in(uint64_t label, uint32_t domain)
{
    return (label & ~sea_short_label(0, SEA_MAX_NAMES - 1)) == (uint64_t)domain * 4;
}

SEA_INLINE bool sea_id_is_set(const struct sea_id *id)
{
    return (id->d1 | id->d2 | id->d3) != 0;
}

SEA_INLINE uint64_t sea_short_record(enum sea_tag tag, uint64_t label, uint64_t delta)
{
    return (delta << SEA_DELTA_SHIFT) + label + tag;
}

/* A long record's first word, without its variant and its delta. */
SEA_INLINE uint32_t sea_long_header(uint32_t kind, uint32_t fields, uint32_t words)
{
    return fields << 19 | words << 8 | kind << 2;
}

SEA_INLINE uint32_t sea_long_kind(uint64_t header)
{
    return (uint32_t)(header >> 2) & 0x3f;
}

SEA_INLINE uint32_t sea_long_words(uint64_t header)
{
    return (uint32_t)(header >> 8) & 0x7ff;
}

SEA_INLINE uint32_t sea_long_variant(uint64_t header)
{
    return (uint32_t)(header >> SEA_VARIANT_SHIFT) & 0xff;
}

SEA_INLINE uint32_t sea_record_words(const struct sea_record *record)
{
    uint32_t fields = record->fields;
    return 2U + (fields & SEA_FIELD_AT ? 1U : 0U) + (fields & SEA_FIELD_ID ? 3U : 0U) +
           (fields & SEA_FIELD_OTHER ? 3U : 0U) + (fields & SEA_FIELD_VALUE ? 1U : 0U) +
           (fields & SEA_FIELD_PLACE ? 1U : 0U) + (fields & SEA_FIELD_NAME ? 1U + (record->name_bytes + 7) / 8 : 0U) +
           (fields & SEA_FIELD_DATA ? 1U + (record->data_bytes + 7) / 8 : 0U);
}

SEA_INLINE uint64_t *sea_id_encode(uint64_t *out, const struct sea_id *id)
{
    out[0] = id->d1;
    out[1] = id->d2;
    out[2] = id->d3;
    return out + 3;
}

/* Writes sea_record_words() words and returns their end. Inlined, so that constant fields cost no branch. */
SEA_INLINE uint64_t *sea_record_encode(uint64_t *out, const struct sea_record *record, uint64_t delta)
{
    uint32_t words = sea_record_words(record);
    uint64_t *end = out + words;
    *out++ = delta << SEA_DELTA_SHIFT | (uint64_t)record->variant << SEA_VARIANT_SHIFT |
             sea_long_header(record->kind, record->fields, words);
    *out++ = record->label;
    if (record->fields & SEA_FIELD_AT)
        *out++ = record->at;
    if (record->fields & SEA_FIELD_ID)
        out = sea_id_encode(out, &record->id);
    if (record->fields & SEA_FIELD_OTHER)
        out = sea_id_encode(out, &record->other);
    if (record->fields & SEA_FIELD_VALUE)
        *out++ = record->value;
    if (record->fields & SEA_FIELD_PLACE)
        *out++ = (uint64_t)record->stack << 32 | record->track;
    if (record->fields & SEA_FIELD_NAME) {
        *out++ = record->name_bytes;
        out[(record->name_bytes - 1) / 8] = 0;
        memcpy(out, record->name, record->name_bytes - 1);
        out += (record->name_bytes + 7) / 8;
    }
    if (record->fields & SEA_FIELD_DATA) {
        end[-1] = 0;
        *out++ = record->data_bytes;
        memcpy(out, record->data, record->data_bytes);
    }
    return end;
}

SEA_INLINE const uint64_t *sea_id_decode(const uint64_t *in, struct sea_id *id)
{
    *id = (struct sea_id){ in[0], in[1], in[2] };
    return in + 3;
}

/* Unpacks the long record at `in`, which `record->data` then points into. Returns its words, or 0 if malformed. */
SEA_INLINE uint32_t sea_record_decode(const uint64_t *in, size_t available, struct sea_record *record)
{
    uint64_t header = *in;
    uint32_t words = sea_long_words(header);
    *record = (struct sea_record){
        .kind = sea_long_kind(header),
        .fields = (uint32_t)(header >> 19) & 0x7f,
        .variant = sea_long_variant(header),
    };
    uint32_t fixed_words = sea_record_words(record);
    if ((header & SEA_TAG_MASK) != SEA_TAG_LONG || words > available || words < fixed_words)
        return 0;
    record->label = in[1];
    in += 2;
    if (record->fields & SEA_FIELD_AT)
        record->at = *in++;
    if (record->fields & SEA_FIELD_ID)
        in = sea_id_decode(in, &record->id);
    if (record->fields & SEA_FIELD_OTHER)
        in = sea_id_decode(in, &record->other);
    if (record->fields & SEA_FIELD_VALUE)
        record->value = *in++;
    if (record->fields & SEA_FIELD_PLACE) {
        record->track = (uint32_t)*in;
        record->stack = (uint32_t)(*in++ >> 32);
    }
    if (record->fields & SEA_FIELD_NAME) {
        if (*in - 1 >= (uint64_t)(words - fixed_words) * 8 || *in - 1 > SEA_MAX_TEXT_BYTES ||
            ((const char *)(in + 1))[*in - 1])
            return 0;
        record->name_bytes = (uint32_t)*in++;
        record->name = (const char *)in;
        in += (record->name_bytes + 7) / 8;
        fixed_words += (record->name_bytes + 7) / 8;
    }
    if (record->fields & SEA_FIELD_DATA) {
        if (*in > (uint64_t)(words - fixed_words) * 8 || *in > SEA_MAX_TEXT_BYTES)
            return 0;
        record->data_bytes = (uint32_t)*in;
        record->data = in + 1;
    }
    return words;
}

/* The group that switches a record on and off, or SEA_NO_GROUP. */
SEA_INLINE uint32_t sea_record_group(uint32_t kind, uint32_t variant)
{
#define SEA_AS_RECORD_GROUP(id, group) group,
    static const uint8_t groups[] = { SEA_RECORD_KINDS(SEA_AS_RECORD_GROUP) };
    if (kind == SEA_RECORD_SPAN_BEGIN || kind == SEA_RECORD_SPAN_END) {
        if (variant == SEA_SPAN_FRAME)
            return SEA_GROUP_FRAME;
        if (variant >= SEA_SPAN_EVENT)
            return SEA_GROUP_MARKER;
    }
    return kind < SEA_RECORD_KIND_COUNT ? groups[kind] : SEA_NO_GROUP;
}
