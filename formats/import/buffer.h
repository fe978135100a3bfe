/* buffer.h: where a format puts its events, in any order and with names given at any time. Once the input is read they
 * are sorted, nested, paired and written to the session (buffer_flush.c). */
#pragma once

#include "base/sorter.h"
#include "formats/import/importer.h"
#include "storage/write/kernel_writer.h"

/* The process of threads whose process is not known. */
#define SEA_UNKNOWN_PID INT64_MIN

enum { SEA_SORT_BYTES = 32 << 20 };
enum { SEA_MAX_NAME_BYTES = 4096, SEA_MAX_ARGS_BYTES = 16 << 20, SEA_MAX_IMPORTED_FRAMES = 4096 };

/* What an input may have that cannot be stored as it is: the diagnostic, and the words of the warning. */
#define SEA_IMPORT_STATS(X) \
    X(UNSUPPORTED, "unsupported_event", "events of a type that a session has no place for were left out") \
    X(MALFORMED, "malformed_event", "events that are unreadable, or lack a usable time or value, were left out") \
    X(UNMATCHED_END, "unmatched_end", "ends had no begin, and are stored as incomplete slices") \
    X(END_BEFORE_BEGIN, "end_before_begin", "slices end before they begin, and are stored with no length") \
    X(NOT_NESTED, "not_nested", "slices overlap others of their thread, and are on a track of their own") \
    X(UNKNOWN_ID, "unknown_id", "flows, parents, arguments or samples name what is not there") \
    X(LONE_FLOW, "lone_flow", "ends of flows lie in no slice, and are stored as instants") \
    X(INVALID_VALUE, "invalid_value", "values are not valid JSON, and are stored as text") \
    X(OVERWRITTEN, "overwritten_event", "events whose names or times a ring had overwritten were left out") \
    X(UNDECODED, "undecoded_event", "events do not fit their layout, and are kept as bytes") \
    X(CUT_VALUE, "cut_value", "names, arguments or stacks were too long, and are cut")

#define SEA_AS_IMPORT_STAT(id, name, words) SEA_STAT_##id,
enum sea_import_stat { SEA_IMPORT_STATS(SEA_AS_IMPORT_STAT) SEA_IMPORT_STAT_COUNT };

struct sea_buffered_process {
    struct sea_process facts; /* owns its text */
    struct sea_owner owner;
    struct sea_ledger ledger;
    char *labels;   /* go after its name */
    bool is_joined; /* an earlier input has added it, or it is SEA_UNKNOWN_PID */
};

/* A slice stack, which is where slices nest: a thread, unless `kind` says otherwise. */
struct sea_buffered_stack {
    struct sea_buffered_process *process;
    const char *kind; /* a literal */
    char *name, *group_name;
    struct sea_owner owner;

    /* Slices that wait for their ends, while the input is read. */
    struct sea_opened *opened;
    int64_t first_ts, sampled_at;
    bool has_samples;

    /* While it is written. */
    struct sea_track *track, *sample_track;
    struct sea_anchor last_instant;
    int64_t *ends; /* of its open slices: twice the time, plus 1 if the end was not seen */
    struct sea_kernel_thread *kernel_thread;
    struct sea_annotation *awaiting; /* flows that lead to the next slice */
};

/* The track of a counter or of asynchronous slices. */
struct sea_buffered_track {
    struct sea_buffered_process *process;
    char *kind, *name;
    uint32_t id;
};

enum sea_item_type {
    SEA_ITEM_SLICE,
    SEA_ITEM_INSTANT,
    SEA_ITEM_COUNTER,
    SEA_ITEM_SPAN_BEGIN, /* a span's begin, arguments and end meet by their key */
    SEA_ITEM_SPAN_ARGS,
    SEA_ITEM_SPAN_END,
    SEA_ITEM_FLOW, /* one point of a chain with this key, on the slice around it */
    SEA_ITEM_LINK, /* from the event whose identity is the key (0: the slice around it) to the one with `identity` */
    SEA_ITEM_CALL, /* written by its own function; its slice stack, if any, gets no track */
};

enum sea_item_flag {
    /* SEA_NO_BEGIN and SEA_NO_END come first. */
    SEA_KEEPS_ORDER = 4,       /* `at.tie` is the format's own choice */
    SEA_FLOW_IN = 8,           /* the chain leads here */
    SEA_FLOW_OUT = 16,         /* and goes on from here; otherwise it may yet lead to others from where it was */
    SEA_FLOW_TO_NEXT = 32,     /* to the next slice, not the one around it */
    SEA_LINK_IS_PARENT = 64,   /* with a label, it is a flow too */
    SEA_LINK_HAS_TIMES = 128,  /* `at.ts` and `end_ts` are where to draw its end and its start */
    SEA_FLOW_MAY_START = 256,  /* with SEA_FLOW_IN: it is no fault if nothing has come before */
    SEA_FLOW_CLOSES = 512,     /* its key is free for another chain */
    SEA_ENDS_BY_NAME = 1024,   /* a span's end is only for a begin with its label */
    SEA_ENDS_INNERMOST = 2048, /* or for the innermost, whatever the labels */
    SEA_IS_END = 4096,         /* for sea_buffer_edge() */
};

struct sea_import_buffer;
struct sea_item;
typedef void sea_item_writer(struct sea_import_buffer *buffer, const struct sea_item *item, const void *data);

struct sea_item {
    struct sea_sort_key at; /* a format sets only the time */
    union {
        int64_t end_ts;
        uint64_t bits; /* a counter's value */
    };
    struct sea_buffered_stack *stack;
    union {
        struct sea_buffered_track *track;
        sea_item_writer *write;
    };
    union {
        uint64_t key;
        uint64_t least_depth; /* of a slice, even if those around it end where it begins */
    };
    uint64_t identity; /* what links know it by, or 0 */
    uint32_t label, data_bytes;
    uint16_t flags;
    uint8_t type, value_type;
};

struct sea_opened {
    struct sea_item item;
    char *args;
};

struct sea_import_buffer {
    struct sea_target *target;
    struct sea_writer *writer;
    struct sea_input_clock clock;
    int64_t start_ts, end_ts;
    int64_t base_ns; /* what sea_buffer_rebase() adds */
    double unit_ns;  /* of the samples whose weights are negative */
    uint64_t items, samples, stats[SEA_IMPORT_STAT_COUNT];
    bool has_base, joins_threads, is_damaged, is_aligned;
    struct sea_error damage; /* the latest */
    char *args;              /* for the next item */
    uint64_t damage_offset;

    struct sea_sorter *sorter, *edges;
    struct sea_map processes, stacks, tracks, symbols;
    struct sea_map bearers, spans, flows, ended_flows, frames;
    uint32_t *symbols_of_stack;
    double *intervals;
    struct sea_buffered_stack *last_stack;
    struct sea_thread_registry threads; /* this input's kernel writer, and the ids of an importer that looks them up */
};

int sea_buffer_import(struct sea_target *target, const struct sea_importer *format, struct sea_input *input,
                      struct sea_error *error);

/* For a format that also writes to the session itself: once its clock and the span of its times are known. */
void sea_buffer_align(struct sea_import_buffer *buffer, int64_t start_ts, int64_t end_ts);

/* Times since 1970 are too large for a session, which then counts from the first one's second. False for a time that
 * is still out of range. */
bool sea_buffer_rebase(struct sea_import_buffer *buffer, int64_t *ts);

/* Gives a slice stack its track, if it has none. Its owner must be in the session. False if there is no room. */
bool sea_buffer_open_track(struct sea_import_buffer *buffer, struct sea_buffered_stack *stack);

/* Each finds or adds. The numbers are the input's, which the session's pid and tid start as. */
struct sea_buffered_process *sea_buffer_process(struct sea_import_buffer *buffer, int64_t pid);
struct sea_buffered_stack *sea_buffer_stack(struct sea_import_buffer *buffer, int64_t pid, int64_t tid);
/* Tracks that are otherwise alike are told apart by `variant`. */
struct sea_buffered_track *sea_buffer_track(struct sea_import_buffer *buffer, struct sea_buffered_process *process,
                                            const char *kind, const char *name, uint64_t variant);
uint32_t sea_buffer_symbol(struct sea_import_buffer *buffer, const struct sea_symbol *symbol);
/* For a frame, whose texts may be empty or too long. Without a name, it is named after its module and offset. */
uint32_t sea_buffer_code(struct sea_import_buffer *buffer, struct sea_symbol symbol);
/* Replaces a name with a copy of the text. */
void sea_buffer_rename(char **name, const char *text);
/* For keys and identities. Chain them through `seed`. Never 0. */
uint64_t sea_buffer_hash(uint64_t seed, const void *bytes, size_t size);

/* Adds an argument to `buffer->args`, which the next item takes. `element` is as in an annotation. */
void sea_buffer_arg(struct sea_import_buffer *buffer, const char *key, uint32_t element, struct sea_value value);
void sea_buffer_labelled_arg(struct sea_import_buffer *buffer, uint32_t key, uint32_t element, struct sea_value value);
/* One that has been added for the next item, or else null. */
struct sea_value sea_buffer_find_arg(struct sea_import_buffer *buffer, const char *key);
/* Makes the next item a point of a chain of flows, as SEA_ITEM_FLOW does for the slice around it. */
void sea_buffer_flow_arg(struct sea_import_buffer *buffer, uint64_t key, uint32_t label, unsigned flags);
void sea_buffer_put(struct sea_import_buffer *buffer, struct sea_item *item);
/* One value of a counter of the slice stack's process. */
void sea_buffer_counter(struct sea_import_buffer *buffer, int64_t ts, struct sea_buffered_stack *stack, uint32_t label,
                        struct sea_buffered_track *track, struct sea_value value);
/* Has `write` called in its turn, with a copy of the data. */
void sea_buffer_call(struct sea_import_buffer *buffer, int64_t ts, sea_item_writer *write, const void *data,
                     size_t bytes);

/* A begin, or with SEA_IS_END an end. They may come in any order, and pair in that of time. */
void sea_buffer_edge(struct sea_import_buffer *buffer, struct sea_item *item);
/* Slices whose begins and ends come in order. An end needs a label only for the case that nothing is open. */
void sea_buffer_begin(struct sea_import_buffer *buffer, struct sea_item *item);
void sea_buffer_extend(struct sea_import_buffer *buffer,
                       struct sea_buffered_stack *stack); /* gives the innermost the arguments */
void sea_buffer_end(struct sea_import_buffer *buffer, struct sea_item *item);
/* The innermost, if any, is over by `ts`, and its end was not seen. */
void sea_buffer_give_up(struct sea_import_buffer *buffer, struct sea_buffered_stack *stack, int64_t ts);
/* The slices that are open will have no end. */
void sea_buffer_abandon(struct sea_import_buffer *buffer, struct sea_buffered_stack *stack);

/* `events` may be SEA_UNKNOWN_COUNT. */
struct sea_buffered_gap {
    struct sea_buffered_process *process; /* or NULL */
    int64_t end_ts;
    uint64_t events;
    int32_t tid;
    bool is_stall;
    char reason[32];
};
void sea_buffer_gap(struct sea_import_buffer *buffer, int64_t ts, const struct sea_buffered_gap *gap);

/* The kernel's events, as in kernel_writer.h. A null slice stack is an idle CPU. */
struct sea_buffered_switch {
    struct sea_buffered_stack *previous, *next;
    struct sea_kernel_switch change; /* but for its threads */
    uint16_t cpu;
};
struct sea_buffered_wake {
    struct sea_buffered_stack *woken, *waker;
    enum sea_cause cause;
    uint16_t cpu;
};
void sea_buffer_switch(struct sea_import_buffer *buffer, int64_t ts, const struct sea_buffered_switch *change);
void sea_buffer_wake(struct sea_import_buffer *buffer, int64_t ts, const struct sea_buffered_wake *wake);
/* Its fields are the buffered arguments. */
void sea_buffer_tracepoint(struct sea_import_buffer *buffer, int64_t ts, uint16_t cpu, struct sea_buffered_stack *stack,
                           const char *system, const char *name);
void sea_buffer_cpu_loss(struct sea_import_buffer *buffer, int64_t ts, int64_t end_ts, uint16_t cpu, uint64_t events);
/* To write the kernel's events at once, on an aligned import buffer. A slice stack's thread is followed from the `ts`
 * of the first call. */
struct sea_kernel_thread *sea_buffer_kernel_thread(struct sea_import_buffer *buffer, struct sea_buffered_stack *stack,
                                                   int64_t ts);

/* A sample's stack is made frame by frame. Ending it gives its id. */
void sea_buffer_push_frame(struct sea_import_buffer *buffer, uint32_t symbol);
uint32_t sea_buffer_end_frames(struct sea_import_buffer *buffer, bool is_outermost_first);
/* Or it is a node of a tree, which may be described after its samples. Finds or adds. */
struct sea_buffered_frame {
    uint64_t caller;
    uint32_t symbol /* 0 leaves the frame out */, stack;
    bool is_idle;
};
struct sea_buffered_frame *sea_buffer_frame(struct sea_import_buffer *buffer, uint64_t key);

struct sea_buffered_sample {
    struct sea_buffered_stack *thread;
    int64_t ts;
    int64_t weight; /* in nanoseconds, or if negative in a unit whose time has to be estimated */
    uint32_t stack;
    bool is_blocked;
    uint64_t frame; /* in place of the stack, the key of its innermost frame */
};
void sea_buffer_sample(struct sea_import_buffer *buffer, const struct sea_buffered_sample *sample);
void sea_buffer_lose_samples(struct sea_import_buffer *buffer, int64_t ts, uint64_t count);

/* The inverse of sea_incomplete_name(), or 0. */
static inline unsigned sea_incomplete_named(const char *name)
{
    unsigned ends = SEA_NO_BEGIN | SEA_NO_END;
    while (ends && strcmp(name, sea_incomplete_name(ends)) != 0)
        ends--;
    return ends;
}

/* The rest of a file is unreadable. */
void sea_buffer_damage(struct sea_import_buffer *buffer, const char *path, uint64_t offset, const char *cause);
/* Called after each block of input. */
int sea_buffer_step(struct sea_import_buffer *buffer, double share_read, struct sea_error *error);

/* For the import buffer's own files. */
#define SEA_FLOW_ARG ((enum sea_value_type)(SEA_BLOB + 1)) /* its bits are the key, and its element the flags */
struct sea_buffered_arg {
    struct sea_value value; /* its text follows, and then padding to 8 bytes */
    uint32_t label, element;
};
/* Reads the argument at `*offset` in the item's data and moves past it. False at the end. */
bool sea_item_next_arg(const struct sea_item *item, size_t *offset, struct sea_annotation *annotation);
struct sea_bearer {
    struct sea_anchor anchor;
    struct sea_waiting_link *waiting;
};
int sea_buffer_flush(struct sea_import_buffer *buffer, struct sea_error *error);
void sea_buffer_close_tracks(struct sea_import_buffer *buffer); /* in place of a flush, after a failure */
