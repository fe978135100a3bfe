/* private.h: what the parts of a tap share.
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
    SEA_CACHED_NAMINGS = 256,
};

/* The `kind` of a label. The first rows follow enum sea_span_kind, and the scopes enum sea_reach. */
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

static inline enum sea_kind sea_kind_of_reach(uint32_t reach)
{
    return reach && reach < SEA_REACH_COUNT ? (enum sea_kind)(SEA_KIND_KEY + reach) : SEA_KIND_THREAD;
}

/* What a record's label means in this session. */
struct sea_naming {
    uint64_t key;
    uint32_t label;
    uint32_t track; /* of a counter */
    enum sea_value_type type;
};

/* Where tasks nest: a thread's track, or one that the program made. */
struct sea_line {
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

struct sea_strand {
    struct sea_line line;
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
struct sea_lane {
    struct sea_strand *strand; /* NULL until the first sync record that concerns us */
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
    struct sea_strand *strand;
    struct sea_line *line;
    struct sea_anchor subject;
    uint32_t depth;
};

typedef void sea_handler(struct sea_tap *tap, struct sea_call *call);

struct sea_tap {
    struct sea_sink *sink;
    struct sea_source *source;
    struct sea_writer *writer;
    struct sea_owner owner;
    uint32_t generation;
    int64_t start_ts, accounted_ts;
    int64_t blind_until; /* a span whose begin was not seen began before this; 0 if we have seen all */
    bool is_malformed;
    struct sea_lane *lanes;

    struct sea_ledger ledger, accounted;
    uint64_t refused, tallies[SEA_TALLY_COUNT];
    struct sea_map diagnostics;
    uint32_t tracks;
    size_t text_bytes;

    sea_task_name *task_names; /* by name */
    bool *wanted_domains;
    uint32_t definitions_seen;
    struct sea_map namings, shared_tracks;
    struct sea_naming cached_namings[SEA_CACHED_NAMINGS];
    struct sea_line own_line; /* for what belongs to no thread */

    struct sea_deferred *deferred;
    uint64_t deferred_count;
    size_t deferred_bytes;
    int64_t held_back_at;
    bool is_settling;

    struct sea_map custom_lines, spans, marks, ids, releases, blocks, heaps, symbols, methods, method_ranges;
    size_t open_spans, open_relations, open_intervals;
    struct sea_method *all_methods;
};

static inline const void *sea_tap_defined(const struct sea_tap *tap, enum sea_definition_kind kind, uint32_t id)
{
    return sea_defined(&tap->source->definitions, kind, id);
}

/* A time that the process read from its own monotonic clock. */
static inline int64_t sea_tap_time(const struct sea_tap *tap, uint64_t monotonic_ns)
{
    int64_t ts = (int64_t)SEA_MIN(monotonic_ns, 2 * (uint64_t)SEA_MAX_TIME) - tap->source->peer.clock_offset_ns;
    return sea_clamp_time(ts);
}

/* ledger.c. `what` is from proto/diagnostics.h. An event counts as stored unless it is ignored or refused. */
void sea_tap_diagnose(struct sea_tap *tap, const char *what, uint64_t count);
void sea_tap_ignore(struct sea_tap *tap, const char *what);
void sea_tap_refuse(struct sea_tap *tap, const char *what);
void sea_tap_lose(struct sea_tap *tap, const struct sea_owner *owner, int64_t ts, int64_t end_ts, uint64_t events,
                  const char *reason);
void sea_ledger_start(struct sea_tap *tap);
void sea_ledger_write(struct sea_tap *tap, int64_t ts);

/* names.c */
void sea_names_update(struct sea_tap *tap);
bool sea_tap_wants(const struct sea_tap *tap, uint32_t group, uint32_t domain);
const struct sea_naming *sea_tap_naming(struct sea_tap *tap, uint64_t label, enum sea_kind kind);
/* Also readies the hot loop for it. */
uint32_t sea_tap_task_label(struct sea_tap *tap, uint64_t label);
uint32_t sea_tap_add_track(struct sea_tap *tap, const struct sea_owner *owner, const char *kind, const char *name,
                           const char *group_name);
/* Where a domain's slices of one kind are drawn, if not on their threads. */
uint32_t sea_tap_shared_track(struct sea_tap *tap, enum sea_kind kind, uint32_t domain);
struct sea_line *sea_tap_own_line(struct sea_tap *tap);

static inline uint32_t sea_tap_label(struct sea_tap *tap, uint64_t label, enum sea_kind kind)
{
    return sea_tap_naming(tap, label, kind)->label;
}

/* order.c. Within stage two, the handler runs at once. */
void sea_tap_defer(struct sea_tap *tap, const struct sea_call *call, sea_handler *handler);

/* traced_thread.c */
int64_t sea_lane_time(struct sea_tap *tap, struct sea_lane *lane, uint64_t ticks);
void sea_lane_sync(struct sea_tap *tap, struct sea_lane *lane, const struct sea_record *record);
void sea_lane_conclude(struct sea_tap *tap, struct sea_lane *lane, const struct sea_context *context, int64_t ts);
void sea_lane_check_name(struct sea_tap *tap, struct sea_lane *lane);
void sea_lane_end(struct sea_tap *tap, struct sea_lane *lane, int64_t ts);

/* tasks.c */
sea_handler sea_on_task_begin, sea_on_task_end, sea_on_marker, sea_on_counter, sea_on_custom_track, sea_on_mismatch;
void sea_line_cut(struct sea_line *line, uint32_t depth, int64_t ts);
void sea_custom_lines_cut(struct sea_tap *tap, int64_t ts);
void sea_custom_lines_close(struct sea_tap *tap, int64_t ts);

/* fast_path.c. Writes the batch's records from `at` on, up to SEA_LONGEST_RUN words, and returns the first that it
 * left. */
const uint64_t *sea_lane_write_quickly(struct sea_tap *tap, struct sea_lane *lane, const struct sea_ring_batch *batch,
                                       const uint64_t *at);

/* stream.c */
void sea_tap_dispatch(struct sea_tap *tap, struct sea_call *call);

/* args.c */
sea_handler sea_on_arg;
/* `variant` is an argument's or an attribute's. */
struct sea_value sea_wire_value(uint32_t variant, uint64_t bits, const void *data, uint32_t data_bytes);
void sea_tap_put_values(struct sea_tap *tap, const struct sea_call *call, int64_t event_id);
/* Gives the values an instant of their own. Returns it, or 0 if they continue an array. */
int64_t sea_tap_put_loose_values(struct sea_tap *tap, const struct sea_call *call, enum sea_kind scope);
void sea_tap_add_arg(struct sea_tap *tap, int64_t event_id, const char *key, struct sea_value value);
void sea_tap_add_flow(struct sea_tap *tap, struct sea_anchor from, struct sea_anchor to, const char *kind);

/* ids.c. The first gives the call's id and parent, if it has any, to its subject. */
void sea_tap_identify(struct sea_tap *tap, struct sea_call *call);
sea_handler sea_on_relation, sea_on_id_create, sea_on_id_destroy, sea_on_arg_with_id, sea_on_share;
void sea_ids_close(struct sea_tap *tap, int64_t ts);

/* attributes.c */
sea_handler sea_on_attribute, sea_on_snapshot;
void sea_attributes_take(struct sea_tap *tap, struct sea_strand *strand, const struct sea_record *record);
/* Gives the task that has just begun the attributes that it does not inherit from those around it. */
void sea_attributes_stamp(struct sea_strand *strand, int64_t task_id);
/* The first of these records that may need a stamp. */
const uint64_t *sea_attributes_next_stamp(const struct sea_strand *strand, const uint64_t *at, const uint64_t *end);
void sea_attributes_unset(struct sea_strand *strand);
void sea_attributes_release(struct sea_strand *strand);
void sea_tap_add_fact(struct sea_tap *tap, const struct sea_definition *definition);

/* limits.c: what a region skips. */
sea_handler sea_on_limit;
/* Whether the call is skipped, and then counted. */
bool sea_limits_skip(struct sea_tap *tap, struct sea_call *call);
/* Before the thread's tasks beyond `depth` end. */
void sea_limits_cut(struct sea_tap *tap, struct sea_strand *strand, uint32_t depth);

/* messages.c */
sea_handler sea_on_message;

/* spans.c */
sea_handler sea_on_span_begin, sea_on_span_end, sea_on_frame;
void sea_spans_close(struct sea_tap *tap, int64_t ts);

/* intervals.c: waits, events and marks. */
sea_handler sea_on_sync_object, sea_on_event_begin, sea_on_event_end;
void sea_intervals_cut(struct sea_tap *tap, struct sea_strand *strand, int64_t ts);
void sea_intervals_close(struct sea_tap *tap);

/* heap.c */
sea_handler sea_on_heap;
void sea_heap_end_thread(struct sea_tap *tap, struct sea_strand *strand);

/* code.c */
void sea_tap_place_code(struct sea_tap *tap, uint32_t code);
/* Both give 0 for an unknown definition. */
uint32_t sea_tap_symbol(struct sea_tap *tap, uint32_t code);
uint32_t sea_tap_stack(struct sea_tap *tap, uint32_t stack);
/* Gives the event the argument "stack", if there is one. */
void sea_tap_add_stack(struct sea_tap *tap, int64_t event_id, uint32_t stack);

/* jit.c. Definitions must come in their order, as an address means the method that was there at the time. */
void sea_jit_define(struct sea_tap *tap, uint32_t definition);
/* 0 if no method is there. */
uint32_t sea_jit_method_at(struct sea_tap *tap, uint64_t address);
uint32_t sea_jit_symbol(struct sea_tap *tap, uint32_t method, uint64_t address);
void sea_jit_release(struct sea_tap *tap);
size_t sea_jit_bytes(const struct sea_tap *tap);
