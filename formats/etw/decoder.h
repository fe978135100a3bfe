/* decoder.h: tells a sink what ETW events mean. Give it the events of all CPUs in time order. docs/reference/etw.md
 * says what becomes of each. Text is UTF-8 with a zero after it, and lasts as long as the call to the sink. */
#pragma once

#include "formats/etw/event.h"
#include "storage/format/model.h"

/* Of a process or a thread. Windows reuses ids at once, so after SEA_ETW_STARTS an id is another's. */
enum sea_etw_phase { SEA_ETW_STARTS, SEA_ETW_EXISTS, SEA_ETW_ENDS };

struct sea_etw_process {
    enum sea_etw_phase phase;
    uint32_t pid, parent_pid;
    const char *name, *cmdline; /* or NULL */
};

/* One that ends still runs until its last switch, whose state is SEA_DEAD. */
struct sea_etw_thread {
    enum sea_etw_phase phase;
    uint32_t pid, tid;
    const char *name; /* or NULL */
};

/* As in kernel/writer.h, with the priorities on its scale. The tid 0 is an idle CPU. */
struct sea_etw_switch {
    uint32_t previous_tid, next_tid;
    enum sea_state previous_state;
    int16_t previous_priority, next_priority;
    uint16_t cpu;
};

struct sea_etw_wake {
    uint32_t tid, waker_tid; /* the waker is 0 if it is not known */
    enum sea_cause cause;
    uint16_t cpu;
};

/* A domain and a name, or a field's key. It lasts as long as the decoder, so the sink may keep a label in it. */
struct sea_etw_name {
    const char *domain, *text;
    uint32_t label; /* the sink's own; 0 at first. A name is only ever used for one type of item, or as a key. */
};

struct sea_etw_field {
    struct sea_etw_name *key;
    uint32_t element; /* counted from 1 in an array; 0 for a plain value */
    struct sea_value value;
};

enum sea_etw_item_type {
    SEA_ETW_TRACEPOINT, /* a row of kernel_event, whose system is the domain */
    SEA_ETW_INSTANT,
    SEA_ETW_BEGIN, /* these two nest on their thread, and share a name; the decoder ends only the innermost */
    SEA_ETW_END,
    SEA_ETW_SPAN_BEGIN, /* these two meet by their key, on any thread, and share a name */
    SEA_ETW_SPAN_END,
    SEA_ETW_TASK, /* whole, and told once it is over, so those inside it came first */
    SEA_ETW_COUNTER,
};

struct sea_etw_item {
    enum sea_etw_item_type type;
    struct sea_etw_name *name;
    const char *kind; /* of its label: SEA_KERNEL_TRACK, a slice's kind, an instant's scope or "counter" */
    /* The tid is 0 for no thread. The pid may be SEA_ETW_NO_ID, as most of the kernel's events name none. */
    uint32_t pid, tid;
    uint16_t cpu;
    unsigned incomplete; /* of SEA_ETW_END: SEA_NO_BEGIN if nothing is open, SEA_NO_END if an outer slice ends it */
    union {
        uint64_t key;           /* of a span */
        int64_t end_ts;         /* of a task */
        struct sea_value value; /* of a counter */
    };
    const struct sea_etw_field *fields;
    size_t field_count;
};

/* Times are nanoseconds, by the decoder's clock. Each `cpu` is below SEA_MAX_CPUS. Every member is needed. */
struct sea_etw_sink {
    /* These two come before the tracepoint of the same event. */
    void (*process)(void *context, int64_t ts, const struct sea_etw_process *process);
    void (*thread)(void *context, int64_t ts, const struct sea_etw_thread *thread);
    void (*change)(void *context, int64_t ts, const struct sea_etw_switch *change);
    void (*wake)(void *context, int64_t ts, const struct sea_etw_wake *wake);
    void (*item)(void *context, int64_t ts, const struct sea_etw_item *item);
    /* A running logger says that events or buffers were lost before this, but not how many. */
    void (*lose)(void *context, int64_t ts, uint16_t cpu);
};

struct sea_etw_decoder;

/* Borrows the sink. */
struct sea_etw_decoder *sea_etw_decoder_new(struct sea_etw_clock clock, const struct sea_etw_sink *sink, void *context);
void sea_etw_decoder_free(struct sea_etw_decoder *decoder);

/* False if the payload does not fit the layout that it should have. The event is then kept as an unknown one is. */
bool sea_etw_decode(struct sea_etw_decoder *decoder, const struct sea_etw_event *event);
