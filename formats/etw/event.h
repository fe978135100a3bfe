/* event.h: one ETW event, whether it was cut out of a file's buffer or handed over by a running logger. */
#pragma once

#include "base/cursor.h"

/* Laid out as Windows's GUID. */
struct sea_etw_guid {
    uint32_t first;
    uint16_t second, third;
    uint8_t rest[8];
};
_Static_assert(sizeof(struct sea_etw_guid) == 16, "it is copied from and to Windows's");

/* The pid or tid of an event whose header has none, as ProcessTrace gives it too. */
#define SEA_ETW_NO_ID UINT32_MAX

/* The types of extended data that are read: EVENT_HEADER_EXT_TYPE_*. */
enum { SEA_ETW_RELATED_ACTIVITY = 1, SEA_ETW_STACK_32 = 5, SEA_ETW_STACK_64, SEA_ETW_SCHEMA = 11, SEA_ETW_TRAITS };

/* All bytes are borrowed, and none is trusted. */
struct sea_etw_event {
    int64_t ticks;                /* of the logger's clock, not converted */
    struct sea_etw_guid provider; /* for the kernel's events, the class: Thread, Process and so on */
    struct sea_etw_guid activity, related_activity;
    uint64_t keyword;
    uint32_t pid, tid;
    uint16_t cpu, id, task;
    uint8_t version, opcode, level;
    uint8_t pointer_bytes; /* in the payload: 4 or 8 */
    bool is_classic;       /* known by its opcode, and has no id */
    bool is_text;          /* EVENT_HEADER_FLAG_STRING_ONLY */
    struct sea_bytes payload;

    /* Set by sea_etw_extend(). */
    struct sea_bytes schema, traits, stack;
    uint8_t frame_bytes;
};

/* Gives the event one item of its extended data. Other types than those above are ignored. */
void sea_etw_extend(struct sea_etw_event *event, unsigned type, struct sea_bytes data);

struct sea_etw_clock {
    int64_t ticks_per_second; /* from 1 to SEA_ETW_MAX_FREQUENCY */
    int64_t zero_ticks;       /* the reading that becomes 0 ns */
};
#define SEA_ETW_MAX_FREQUENCY (INT64_C(1) << 34)

/* Rounded towards zero, and within SEA_MAX_TIME of it. */
int64_t sea_etw_ns(const struct sea_etw_clock *clock, int64_t ticks);

static inline struct sea_etw_guid sea_etw_guid(struct sea_cursor *in)
{
    struct sea_etw_guid guid = { 0 };
    struct sea_bytes bytes = sea_get_bytes(in, sizeof(guid));
    if (bytes.size)
        memcpy(&guid, bytes.at, sizeof(guid));
    return guid;
}

/* Characters of `unit` bytes up to a zero, which is passed, or up to the end. There must be something. */
static inline struct sea_bytes sea_etw_string(struct sea_cursor *in, size_t unit)
{
    size_t size = 0;
    while (size + unit <= sea_cursor_left(in) && (in->at[size] | in->at[size + unit - 1]))
        size += unit;
    struct sea_bytes text = sea_get_bytes(in, size);
    sea_get_bytes(in, size && !sea_cursor_left(in) ? 0 : unit);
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
