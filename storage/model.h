/* model.h: the one event model. Every source writes it and every export and query reads it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* An event's id is its track and its place there. It is never stored and never changes; 0 is no event. */
enum { SEA_ORDINAL_BITS = 40, SEA_MAX_TRACKS = 1 << 23 };

static inline int64_t sea_first_id_of(uint32_t track)
{
    return (int64_t)track << SEA_ORDINAL_BITS;
}

static inline uint32_t sea_track_of(int64_t id)
{
    return (uint32_t)(id >> SEA_ORDINAL_BITS);
}

/* Times stay within this of zero, so that a difference of two cannot overflow. */
#define SEA_MAX_TIME (INT64_C(1) << 60)

enum sea_value_type { SEA_NULL, SEA_INT, SEA_UINT, SEA_REAL, SEA_TEXT, SEA_STACK /* a stack's id */, SEA_BLOB };

struct sea_value {
    enum sea_value_type type;
    uint32_t bytes; /* of text or a blob, which is borrowed and need not end in a zero */
    union {
        int64_t integer;
        uint64_t bits;
        double real;
        const char *text;
    };
};

static inline struct sea_value sea_int(int64_t integer)
{
    return (struct sea_value){ SEA_INT, .integer = integer };
}

/* For references, where 0 means none. */
static inline struct sea_value sea_int_or_null(int64_t integer)
{
    return (struct sea_value){ integer ? SEA_INT : SEA_NULL, .integer = integer };
}

static inline struct sea_value sea_text(const char *text)
{
    return (struct sea_value){ text ? SEA_TEXT : SEA_NULL, text ? (uint32_t)strlen(text) : 0, .text = text };
}

enum sea_event_type { SEA_SLICE, SEA_INSTANT, SEA_COUNTER, SEA_HEAP, SEA_SCHED };
#define SEA_TYPE_BIT(type) (1U << (type))

/* Which ends of a slice were not seen. */
enum sea_incomplete { SEA_NO_BEGIN = 1, SEA_NO_END = 2 };

static inline const char *sea_incomplete_name(unsigned incomplete)
{
    static const char *const names[] = { NULL, "begin", "end", "both" };
    return names[incomplete & (SEA_NO_BEGIN | SEA_NO_END)];
}

struct sea_event {
    int64_t ts;
    union {
        int64_t dur;    /* a slice */
        uint64_t bits;  /* a counter's value */
        int64_t change; /* the heap's, in bytes */
    };
    int64_t parent_id;   /* of a slice; for the heap, the enclosing slice */
    uint32_t label;      /* name, domain and kind */
    uint32_t track;      /* where it is drawn, which for counters and async slices is not where it is stored */
    uint32_t depth;      /* for the heap: an index into the batch's heap details */
    uint32_t first_note; /* in the batch, counted from 1 */
    uint8_t type, incomplete, value_type;
};

struct sea_heap_detail {
    uint64_t address;
    uint32_t stack;
};

/* One end of a flow, with the moment at which to draw it. */
struct sea_anchor {
    int64_t id, ts;
    bool is_off_thread; /* not on the track that stores it, so a viewer cannot find it there by time */
};

enum sea_note_type { SEA_NOTE_ARG, SEA_NOTE_FLOW, SEA_NOTE_PARENT };

/* Something said of an event, at any time after it began. */
struct sea_note {
    enum sea_note_type type;
    uint32_t label; /* an argument's key, or a flow's kind */
    uint32_t next;  /* in the batch, counted from 1 */
    union {
        struct {
            uint32_t element; /* its place in an array, counted from 1; 0 for a plain value */
            struct sea_value value;
        };
        struct {
            struct sea_anchor from, to; /* the note is on `to` */
        };
        int64_t parent_id;
    };
};

/* Every event that a process emitted while a session wanted it is in exactly one of these. */
struct sea_ledger {
    uint64_t stored, dropped, filtered, folded, evicted;
};

#define SEA_STATE_RECORDING "recording"
#define SEA_STATE_COMPLETE "complete"
#define SEA_STATE_INTERRUPTED "interrupted"
#define SEA_STOPPED_ON_REQUEST "stopped"
