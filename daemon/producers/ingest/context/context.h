/* context.h: what a record's handler is given: the record, its thread, and the session that it writes into. */
#pragma once

#include "base/memory.h"
#include "daemon/producers/ingest/context/producer_state.h"
#include "daemon/producers/ingest/slices/slices.h"
#include "daemon/session/sink.h"

enum {
    SEA_MAX_DEPTH = 1 << 20,
    SEA_MAX_OPEN = 1 << 17, /* for each of spans, ids, relations and locks */
    SEA_CACHED_LABELS = 256,
    SEA_KNOWN_RECORDS = 128,
    SEA_BYTES_PER_ENTRY = 192, /* of a map, roughly */
};

/* What a record's label means in this session. */
struct sea_label_entry {
    uint64_t key;
    uint32_t label;
    uint32_t track; /* of a counter */
    enum sea_value_type type;
};

/* The same for a whole record of an argument, a counter or a marker, as split.h needs it. */
struct sea_known_record {
    uint64_t header, label; /* of the record, without its delta */
    uint32_t key;           /* see struct sea_number */
    enum sea_value_type type;
    uint32_t event;   /* its word among short records, without the delta */
    int32_t arg_mask; /* -1 for an argument, or 0 */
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

struct sea_traced_thread {
    struct sea_slice_stack slice_stack;
    struct sea_owner owner;
    uint32_t name;
    char os_name[SEA_TASK_NAME_BYTES], claimed_name[SEA_TASK_NAME_BYTES];
    bool has_exited, is_name_checked;
    uint64_t nesting_changes;
    uint32_t unnamed, unnamed_above; /* open tasks beyond a sync record's stack, and our depth below them */
    int32_t own_tid;
    struct sea_map waits, events;
    uint64_t event_steps;             /* counts their starts and ends */
    uint64_t fresh_events, fresh_at;  /* those that are open and began while nesting_changes was fresh_at */
    struct sea_held_event *held;      /* an stb_ds array of ended ones that may yet turn out to lie in those */
    struct sea_given_parent *parents; /* an stb_ds array, for the open tasks that named one, outermost first */
    struct sea_heap_thread *heap;
    struct sea_attribute *attributes; /* an stb_ds array */
    struct sea_limit *limits;         /* an stb_ds array, for the open tasks that have one, outermost first */
    uint32_t hidden;                  /* open tasks that a limit skips */
};

/* A decoded record, with its time and the place where it is stored. */
struct sea_call {
    struct sea_record record;
    int64_t made_at, ts; /* they differ if the program gave a time */
    struct sea_traced_thread *thread;
    struct sea_slice_stack *slice_stack;
    struct sea_anchor subject;
    uint32_t depth;
};

/* The parts that keep state of their own, in the order of closing: a part that closes may still use later ones. Each
 * defines struct sea_NAME_state in its .c file, and declares sea_NAME_part in its header. */
#define SEA_INGEST_PARTS(X) X(deferred) X(spans) X(ids) X(intervals) X(custom_tracks) X(heap) X(labels) X(code) X(jit)
#define SEA_AS_STATE(name) struct sea_##name##_state *name;

struct sea_ingest_ctx {
    struct sea_sink *sink;
    struct sea_producer_state *producer;
    struct sea_writer *writer;
    struct sea_owner owner;
    uint32_t generation;
    int64_t start_ts, accounted_ts, end_ts;
    int64_t blind_until; /* a span whose begin was not seen began before this; 0 if we have seen all */
    bool is_malformed;
    bool has_resumed;
    struct sea_map owners; /* by a thread's own number, for the rings of its signal handlers */
    struct sea_ledger_state *accounts;
    SEA_INGEST_PARTS(SEA_AS_STATE)

    /* The fast path uses the rest, which is here to save it a pointer. */
    struct sea_ledger ledger;
    sea_task_name *task_names; /* by name */
    bool *wanted_domains;
    struct sea_label_entry cached_labels[SEA_CACHED_LABELS];
    struct sea_known_record known_records[SEA_KNOWN_RECORDS]; /* cleared whenever cached_labels is */
};

typedef void sea_handler(struct sea_ingest_ctx *ctx, struct sea_call *call);

struct sea_ingest_part {
    size_t state_bytes;                                /* the state starts zeroed */
    size_t (*bytes)(const struct sea_ingest_ctx *ctx); /* roughly what the state holds */
    void (*close)(struct sea_ingest_ctx *ctx);         /* ends what is open at ctx->end_ts, and frees what it holds */
};

static inline const void *sea_ingest_defined(const struct sea_ingest_ctx *ctx, enum sea_definition_kind kind,
                                             uint32_t id)
{
    return sea_defined(&ctx->producer->definitions, kind, id);
}

/* A time that the process read from its own monotonic clock. */
static inline int64_t sea_ingest_time(const struct sea_ingest_ctx *ctx, uint64_t monotonic_ns)
{
    int64_t ts = (int64_t)SEA_MIN(monotonic_ns, 2 * (uint64_t)SEA_MAX_TIME) - ctx->producer->peer.clock_offset_ns;
    return sea_clamp_time(ts);
}

static inline const char *sea_ingest_text(const struct sea_ingest_ctx *ctx, uint32_t id)
{
    return sea_ingest_defined(ctx, SEA_DEFINE_STRING, id);
}

static inline bool sea_ingest_starts_paused(const struct sea_ingest_ctx *ctx)
{
    return ctx->sink->filter.options->start_paused && (ctx->producer->region.control->features & SEA_TELLS_OF_RESUME);
}

static inline bool sea_ingest_wants_group(const struct sea_ingest_ctx *ctx, uint32_t group)
{
    return ctx->sink->filter.groups & SEA_GROUP_BIT(group);
}

static inline bool sea_ingest_wants(const struct sea_ingest_ctx *ctx, uint32_t group, uint32_t domain)
{
    return sea_ingest_wants_group(ctx, group) &&
           ctx->wanted_domains[domain < arrlenu(ctx->wanted_domains) ? domain : 0];
}
