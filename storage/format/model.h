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

static inline int64_t sea_clamp_time(int64_t ts)
{
    return ts > SEA_MAX_TIME ? SEA_MAX_TIME : ts < -SEA_MAX_TIME ? -SEA_MAX_TIME : ts;
}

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

/* Each row has the enumerator, the name that the viewer gets, and the words for one and for several in a message.
 * Sessions store the numbers, so a new type goes last. A switch over the types has no default, so that the compiler
 * names each place that a new one needs. */
#define SEA_EVENT_TYPES(X) \
    X(SEA_SLICE, "slice", "slice", "slices") \
    X(SEA_INSTANT, "instant", "instant", "instants") \
    X(SEA_COUNTER, "counter", "counter sample", "counter samples") \
    X(SEA_HEAP, "heap", "heap operation", "heap operations") \
    /* A stretch in which a thread ran, and one in which it did not. */ \
    X(SEA_SCHED, "state", "kernel event", "kernel events") \
    X(SEA_OFF_CPU, "state", "kernel event", "kernel events") \
    /* A tracepoint's label has the system as its domain, and its fields are arguments. */ \
    X(SEA_KERNEL, "tracepoint", "kernel event", "kernel events") \
    /* A call stack that stands for some CPU time, and the one at which a thread was blocked for a stretch. */ \
    X(SEA_SAMPLE, "sample", "stack sample", "stack samples") \
    X(SEA_BLOCKED_SAMPLE, "blocked", "stack of a blocked thread", "stacks of blocked threads")

#define SEA_AS_EVENT_TYPE(type, ...) type,
#define SEA_AS_EVENT_TYPE_NAME(type, name, ...) name,
enum sea_event_type { SEA_EVENT_TYPES(SEA_AS_EVENT_TYPE) };

static const char *const sea_event_type_names[] = { SEA_EVENT_TYPES(SEA_AS_EVENT_TYPE_NAME) };
enum { SEA_EVENT_TYPE_COUNT = sizeof(sea_event_type_names) / sizeof(*sea_event_type_names) };

#define SEA_TYPE_BIT(type) (1U << (type))
#define SEA_THREAD_STATE_TYPES (SEA_TYPE_BIT(SEA_SCHED) | SEA_TYPE_BIT(SEA_OFF_CPU))
#define SEA_KERNEL_TYPES (SEA_THREAD_STATE_TYPES | SEA_TYPE_BIT(SEA_KERNEL))
#define SEA_SAMPLE_TYPES (SEA_TYPE_BIT(SEA_SAMPLE) | SEA_TYPE_BIT(SEA_BLOCKED_SAMPLE))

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
        int64_t dur;    /* a slice or a thread's state; 0 for an instant or a tracepoint */
        uint64_t bits;  /* a counter's value */
        int64_t change; /* the heap's, in bytes */
        int64_t weight; /* a sample's nanoseconds; those of a blocked one begin at `ts` */
    };
    int64_t parent_id; /* of a slice; for the heap, the enclosing slice */
    uint32_t label;    /* name, domain and kind */
    uint32_t track;    /* where it is drawn, which for counters and async slices is not where it is stored */
    union {
        uint32_t depth;  /* of a slice or an instant */
        uint32_t detail; /* of the heap's and the kernel's types: an index into the batch's array for that type */
        uint32_t stack;  /* of a sample; 0 if it has no frames */
    };
    uint32_t first_annotation; /* in the batch, counted from 1 */
    uint8_t type, incomplete, value_type;
};

static inline int64_t sea_event_end(const struct sea_event *event)
{
    const unsigned lasting = SEA_TYPE_BIT(SEA_SLICE) | SEA_THREAD_STATE_TYPES | SEA_TYPE_BIT(SEA_BLOCKED_SAMPLE);
    return event->ts + (SEA_TYPE_BIT(event->type) & lasting ? event->dur : 0);
}

/* The kind of the track that holds a thread's samples, and nothing else. */
#define SEA_SAMPLE_TRACK "sample"

/* The stacks of samples form a tree: each is one frame on top of its caller's stack, which has a smaller id. The ids
 * below this one are for the stacks of arguments and allocations. */
enum { SEA_FIRST_SAMPLE_STACK = 1000000000 };
/* A ring takes the ids below this one and those from it on in turn. No stack has a caller on the other side. */
#define SEA_MIDDLE_SAMPLE_STACK UINT32_C(2647483648)

struct sea_stack_node {
    uint32_t caller /* 0 for an outermost frame */, symbol;
};

/* The kind of the track that holds a thread's states and tracepoints. The one with no thread is for idle CPUs. */
#define SEA_KERNEL_TRACK "kernel"

enum sea_state {
    SEA_UNKNOWN_STATE,
    SEA_RUNNING,
    SEA_RUNNABLE,
    SEA_SLEEPING,
    SEA_UNINTERRUPTIBLE,
    SEA_STOPPED,
    SEA_DEAD,
};

static inline const char *sea_state_name(unsigned state)
{
    static const char *const names[8] = {
        NULL, "running", "runnable", "sleeping", "uninterruptible", "stopped", "dead"
    };
    return names[state & 7];
}

/* Why a thread became runnable. */
enum sea_cause { SEA_UNKNOWN_CAUSE, SEA_WOKEN, SEA_WOKEN_BY_INTERRUPT, SEA_FORKED, SEA_PREEMPTED };

static inline const char *sea_cause_name(unsigned cause)
{
    static const char *const names[8] = { NULL, "wakeup", "interrupt", "fork", "preemption" };
    return names[cause & 7];
}

enum { SEA_MAX_CPUS = 8192 };

struct sea_kernel_detail {
    /* A kernel track, or 0. Running: the thread that got the CPU next. Runnable: the waker, parent or preempter. */
    uint32_t peer;
    uint16_t cpu;     /* off the CPU: where the event that began the state happened */
    int16_t priority; /* while running, as the kernel counts it: 120 is normal and less is higher */
    uint8_t state, end_state /* of a running thread */, cause /* of a runnable one */;
    /* The CPU came straight from, or went straight to, another thread whose states are in the session. */
    bool takes_over, hands_over;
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

enum sea_annotation_type { SEA_ANNOTATION_ARG, SEA_ANNOTATION_FLOW, SEA_ANNOTATION_PARENT };

/* Something said of an event, at any time after it began. */
struct sea_annotation {
    enum sea_annotation_type type;
    uint32_t label; /* an argument's key, or a flow's kind */
    uint32_t next;  /* in the batch, counted from 1 */
    union {
        struct {
            uint32_t element; /* its place in an array, counted from 1; 0 for a plain value */
            struct sea_value value;
        };
        struct {
            struct sea_anchor from, to; /* the annotation is on `to` */
        };
        int64_t parent_id;
    };
};

/* Whether ITT spends an event on this argument. The later elements of an array share the first one's. */
static inline bool sea_arg_is_event(const struct sea_annotation *annotation)
{
    return annotation->element <= 1 && annotation->value.type != SEA_STACK;
}

/* Every event that a process emitted while a session wanted it is in exactly one of these. */
struct sea_ledger {
    uint64_t stored, dropped, filtered, folded, evicted;
};

#define SEA_STATE_RECORDING "recording"
#define SEA_STATE_COMPLETE "complete"
#define SEA_STATE_INTERRUPTED "interrupted"
#define SEA_STOPPED_ON_REQUEST "stopped"
