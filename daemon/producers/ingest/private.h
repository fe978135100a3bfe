/* private.h: what the parts of an ingest share.
 *
 * Records are handled in two stages. What concerns one thread is done as its ring is read. What threads share (ids,
 * spans, locks, heap blocks, custom tracks) is deferred, and done in the order of time once all rings have caught up.
 */
#pragma once

#include "base/memory.h"
#include "daemon/producers/ingest/ingest.h"
#include "daemon/producers/ingest/slices.h"
#include "storage/write/track.h"

enum {
    SEA_MAX_DEPTH = 1 << 20,
    SEA_MAX_OPEN = 1 << 17, /* for each of spans, ids, relations and locks */
    SEA_CACHED_LABELS = 256,
};

/* The `kind` of a label. The first rows follow enum sea_span_kind, and the scopes enum sea_scope. */
#define SEA_KINDS(X) \
    X(OVERLAPPED, "overlapped") \
    X(REGION, "region") \
    X(FRAME, "frame") \
    X(MODULE, "module") \
    X(PAUSE, "pause") \
    X(EVENT, "event") \
    X(MARK, "mark") \
    X(KEY, NULL) \
    X(GLOBAL, "global") \
    X(PROCESS, "process") \
    X(THREAD, "thread") \
    X(TASK, "task") \
    X(MARKER, "marker") \
    X(GROUP, "group") \
    X(HISTOGRAM, "histogram") \
    X(OBJECT, "object") \
    X(SNAPSHOT, "snapshot") \
    X(WAIT, "wait") \
    X(ACQUIRE, "acquire") \
    X(RELEASE, "release") \
    X(COUNTER, "counter") \
    X(HEAP, "heap") \
    X(ATTRIBUTE, "attribute") \
    X(METADATA, "metadata") \
    X(RUN, "run") \
    X(SEND, "send")

#define SEA_AS_KIND(id, name) SEA_KIND_##id,
enum sea_kind { SEA_KINDS(SEA_AS_KIND) };

static inline enum sea_kind sea_kind_of_scope(uint32_t scope)
{
    return scope && scope < SEA_SCOPE_COUNT ? (enum sea_kind)(SEA_KIND_KEY + scope) : SEA_KIND_THREAD;
}

/* What a record's label means in this session. */
struct sea_label_entry {
    uint64_t key;
    uint32_t label;
    uint32_t track; /* of a counter */
    enum sea_value_type type;
};

/* Where tasks nest: a thread's track, or one that the program made. */
struct sea_slice_stack {
    struct sea_track *track;
    int64_t latest_begin; /* of the open tasks, or later; it lies ahead if the program gave such a time */
    int64_t last_marker;
    int64_t last_loose; /* the instant that stands for metadata with no owner, for the rest of its array */
    uint32_t loose_key;
    uint32_t too_deep; /* open tasks past the limit */
};

/* The start of something on a thread that may turn out to be a slice. */
struct sea_opening {
    int64_t ts, parent_id;
    uint64_t label, nesting_changes;
};

struct sea_traced_thread {
    struct sea_slice_stack slice_stack;
    struct sea_owner owner;
    uint32_t name;
    char os_name[SEA_TASK_NAME_BYTES], claimed_name[SEA_TASK_NAME_BYTES];
    bool has_exited, is_name_checked;
    uint64_t nesting_changes;
    uint32_t unnamed, unnamed_above; /* open tasks beyond a sync record's stack, and our depth below them */
    struct sea_map waits, events;
    struct sea_heap_thread *heap;
    struct sea_attribute *attributes; /* an stb_ds array, as is the next */
    struct sea_limit *limits;         /* of the open tasks that have one, outermost first */
    uint32_t hidden;                  /* open tasks that those skip */
};

/* One ring, which threads use one after another. */
struct sea_stream {
    struct sea_traced_thread *thread; /* NULL until the first sync record that concerns us */
    uint32_t serial, clock;
    uint64_t ticks, dropped;
    struct sea_segment segment;
    int64_t last_ts;
    const char *skip_reason;
    uint64_t skipped;
};

/* A long record, with what stage one has learnt of it. */
struct sea_call {
    struct sea_record record;
    int64_t made_at, ts; /* they differ if the program gave a time */
    struct sea_traced_thread *thread;
    struct sea_slice_stack *slice_stack;
    struct sea_anchor subject;
    uint32_t depth;
};

typedef void sea_handler(struct sea_ingest *ingest, struct sea_call *call);

struct sea_ingest {
    struct sea_sink *sink;
    struct sea_producer_state *producer;
    struct sea_writer *writer;
    struct sea_owner owner;
    uint32_t generation;
    int64_t start_ts, accounted_ts;
    int64_t blind_until; /* a span whose begin was not seen began before this; 0 if we have seen all */
    bool is_malformed;
    struct sea_stream *streams;

    struct sea_ledger ledger, accounted;
    uint64_t refused, tallies[SEA_TALLY_COUNT];
    struct sea_map diagnostics;
    uint32_t tracks;
    size_t text_bytes;

    sea_task_name *task_names; /* by name */
    bool *wanted_domains;
    uint32_t definitions_seen;
    struct sea_map label_entries, shared_tracks;
    struct sea_label_entry cached_labels[SEA_CACHED_LABELS];
    struct sea_slice_stack own_slice_stack; /* for what belongs to no thread */

    struct sea_deferred *deferred;
    uint64_t deferred_count;
    size_t deferred_bytes;
    int64_t held_back_at;
    bool is_settling;

    struct sea_map custom_tracks, spans, marks, ids, releases, blocks, heaps, symbols, methods, method_ranges;
    size_t open_spans, open_relations, open_intervals;
    struct sea_method *all_methods;
};

static inline const void *sea_ingest_defined(const struct sea_ingest *ingest, enum sea_definition_kind kind,
                                             uint32_t id)
{
    return sea_defined(&ingest->producer->definitions, kind, id);
}

/* A time that the process read from its own monotonic clock. */
static inline int64_t sea_ingest_time(const struct sea_ingest *ingest, uint64_t monotonic_ns)
{
    int64_t ts = (int64_t)SEA_MIN(monotonic_ns, 2 * (uint64_t)SEA_MAX_TIME) - ingest->producer->peer.clock_offset_ns;
    return sea_clamp_time(ts);
}

/* ledger.c. `what` is from proto/diagnostics.h. An event counts as stored unless it is ignored or refused. */
void sea_ingest_diagnose(struct sea_ingest *ingest, const char *what, uint64_t count);
void sea_ingest_ignore(struct sea_ingest *ingest, const char *what);
void sea_ingest_refuse(struct sea_ingest *ingest, const char *what);
void sea_ingest_lose(struct sea_ingest *ingest, const struct sea_owner *owner, int64_t ts, int64_t end_ts,
                     uint64_t events, const char *reason);
void sea_ledger_start(struct sea_ingest *ingest);
void sea_ledger_write(struct sea_ingest *ingest, int64_t ts);

/* names.c */
void sea_names_update(struct sea_ingest *ingest);
bool sea_ingest_wants(const struct sea_ingest *ingest, uint32_t group, uint32_t domain);
const struct sea_label_entry *sea_ingest_label_entry(struct sea_ingest *ingest, uint64_t label, enum sea_kind kind);
/* Also readies the hot loop for it. */
uint32_t sea_ingest_task_label(struct sea_ingest *ingest, uint64_t label);
uint32_t sea_ingest_add_track(struct sea_ingest *ingest, const struct sea_owner *owner, const char *kind,
                              const char *name, const char *group_name);
/* Where a domain's slices of one kind are drawn, if not on their threads. */
uint32_t sea_ingest_shared_track(struct sea_ingest *ingest, enum sea_kind kind, uint32_t domain);
struct sea_slice_stack *sea_ingest_own_slice_stack(struct sea_ingest *ingest);

static inline uint32_t sea_ingest_label(struct sea_ingest *ingest, uint64_t label, enum sea_kind kind)
{
    return sea_ingest_label_entry(ingest, label, kind)->label;
}

/* order.c. Within stage two, the handler runs at once. */
void sea_ingest_defer(struct sea_ingest *ingest, const struct sea_call *call, sea_handler *handler);

/* traced_thread.c */
int64_t sea_stream_time(struct sea_ingest *ingest, struct sea_stream *stream, uint64_t ticks);
void sea_stream_sync(struct sea_ingest *ingest, struct sea_stream *stream, const struct sea_record *record);
void sea_stream_conclude(struct sea_ingest *ingest, struct sea_stream *stream, const struct sea_context *context,
                         int64_t ts);
void sea_stream_check_name(struct sea_ingest *ingest, struct sea_stream *stream);
void sea_stream_end(struct sea_ingest *ingest, struct sea_stream *stream, int64_t ts);

/* tasks.c */
sea_handler sea_on_task_begin, sea_on_task_end, sea_on_marker, sea_on_counter, sea_on_custom_track, sea_on_mismatch;
void sea_slice_stack_cut(struct sea_slice_stack *slice_stack, uint32_t depth, int64_t ts);
void sea_custom_tracks_cut(struct sea_ingest *ingest, int64_t ts);
void sea_custom_tracks_close(struct sea_ingest *ingest, int64_t ts);

/* fast_path.c. Writes the batch's records from `at` on, up to SEA_LONGEST_RUN words, and returns the first that it
 * left. */
const uint64_t *sea_stream_fast_path(struct sea_ingest *ingest, struct sea_stream *stream,
                                     const struct sea_ring_batch *batch, const uint64_t *at);

/* stream.c */
void sea_ingest_dispatch(struct sea_ingest *ingest, struct sea_call *call);

/* args.c */
sea_handler sea_on_arg;
/* `variant` is an argument's or an attribute's. */
struct sea_value sea_wire_value(uint32_t variant, uint64_t bits, const void *data, uint32_t data_bytes);
void sea_ingest_put_values(struct sea_ingest *ingest, const struct sea_call *call, int64_t event_id);
/* Gives the values an instant of their own. Returns it, or 0 if they continue an array. */
int64_t sea_ingest_put_loose_values(struct sea_ingest *ingest, const struct sea_call *call, enum sea_kind scope);
void sea_ingest_add_arg(struct sea_ingest *ingest, int64_t event_id, const char *key, struct sea_value value);
void sea_ingest_add_flow(struct sea_ingest *ingest, struct sea_anchor from, struct sea_anchor to, const char *kind);

/* ids.c. The first gives the call's id and parent, if it has any, to its subject. */
void sea_ingest_identify(struct sea_ingest *ingest, struct sea_call *call);
sea_handler sea_on_relation, sea_on_id_create, sea_on_id_destroy, sea_on_arg_with_id, sea_on_share;
void sea_ids_close(struct sea_ingest *ingest, int64_t ts);

/* attributes.c */
sea_handler sea_on_attribute, sea_on_snapshot;
void sea_attributes_take(struct sea_ingest *ingest, struct sea_traced_thread *thread, const struct sea_record *record);
/* Gives the task that has just begun the attributes that it does not inherit from those around it. */
void sea_attributes_stamp(struct sea_traced_thread *thread, int64_t task_id);
/* The first of these records that may need a stamp. */
const uint64_t *sea_attributes_next_stamp(const struct sea_traced_thread *thread, const uint64_t *at,
                                          const uint64_t *end);
void sea_attributes_unset(struct sea_traced_thread *thread);
void sea_attributes_release(struct sea_traced_thread *thread);
void sea_ingest_add_fact(struct sea_ingest *ingest, const struct sea_definition *definition);

/* limits.c: what a region skips. */
sea_handler sea_on_limit;
/* Whether the call is skipped, and then counted. */
bool sea_limits_skip(struct sea_ingest *ingest, struct sea_call *call);
/* Before the thread's tasks beyond `depth` end. */
void sea_limits_cut(struct sea_ingest *ingest, struct sea_traced_thread *thread, uint32_t depth);

/* messages.c */
sea_handler sea_on_message;

/* spans.c */
sea_handler sea_on_span_begin, sea_on_span_end, sea_on_frame;
void sea_spans_close(struct sea_ingest *ingest, int64_t ts);

/* intervals.c: waits, events and marks. */
sea_handler sea_on_sync_object, sea_on_event_begin, sea_on_event_end;
void sea_intervals_cut(struct sea_ingest *ingest, struct sea_traced_thread *thread, int64_t ts);
void sea_intervals_close(struct sea_ingest *ingest);

/* heap.c */
sea_handler sea_on_heap;
void sea_heap_end_thread(struct sea_ingest *ingest, struct sea_traced_thread *thread);

/* code.c */
void sea_ingest_place_code(struct sea_ingest *ingest, uint32_t code);
/* Both give 0 for an unknown definition. */
uint32_t sea_ingest_symbol(struct sea_ingest *ingest, uint32_t code);
uint32_t sea_ingest_stack(struct sea_ingest *ingest, uint32_t stack);
/* Gives the event the argument "stack", if there is one. */
void sea_ingest_add_stack(struct sea_ingest *ingest, int64_t event_id, uint32_t stack);

/* jit.c. Definitions must come in their order, as an address means the method that was there at the time. */
void sea_jit_define(struct sea_ingest *ingest, uint32_t definition);
/* 0 if no method is there. */
uint32_t sea_jit_method_at(struct sea_ingest *ingest, uint64_t address);
uint32_t sea_jit_symbol(struct sea_ingest *ingest, uint32_t method, uint64_t address);
void sea_jit_release(struct sea_ingest *ingest);
size_t sea_jit_bytes(const struct sea_ingest *ingest);
