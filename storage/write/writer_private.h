/* writer_private.h: the writer's state, and the hooks through which a policy (storage/policy) follows its work. */
#pragma once

#include "base/map.h"
#include "base/packed_map.h"
#include "storage/format/label_block.h"
#include "storage/write/id_pool.h"
#include "storage/write/writer.h"

/* A track whose id a ring has used before counts its events on from this many for each round, so that their ids are
 * new. */
#define SEA_EVENTS_PER_ROUND (INT64_C(1) << 28)
enum { SEA_TRACK_ROUNDS = 2048 };

struct sea_span;
struct sea_track;

/* The first member of a policy's state. No hook runs for each nested slice, instant or counter. */
struct sea_policy_hooks {
    /* A label that has only a symbol comes with that one's name, and with its id while the name may still change. */
    void (*add_label)(struct sea_writer *writer, uint32_t id, const char *name, const char *kind, uint32_t symbol);
    void (*settle_symbol)(struct sea_writer *writer, uint32_t symbol, const char *name); /* it will keep this name */
    void (*add_track)(struct sea_writer *writer, uint32_t id, uint32_t upid, const char *kind);
    void (*open_track)(struct sea_track *track); /* may make the track fold */
    void (*read_chunk)(struct sea_track *track); /* before it is stored or saved; what follows `saved` is new */
    void (*close_track)(struct sea_track *track);
    void (*end_span)(struct sea_writer *writer, const struct sea_span *span, int64_t ts, unsigned incomplete);
    void (*add_flow)(struct sea_writer *writer, int64_t id, int64_t from_ts);
    void (*end_crossing)(struct sea_writer *writer, int64_t id); /* for a slice that outlived its chunk */
    /* Takes the place of writing the row. */
    void (*set_ledger)(struct sea_writer *writer, uint32_t upid, const struct sea_ledger *ledger);
    void (*end_process)(struct sea_writer *writer, uint32_t upid);
    void (*forget_stacks)(struct sea_writer *writer, uint32_t first_id,
                          uint32_t last_id); /* no later sample has these */
    bool (*must_close_chunks)(const struct sea_writer *writer, int64_t ts, size_t open_chunks); /* at a commit */
    void (*commit)(struct sea_writer *writer, int64_t ts); /* once every chunk is closed or saved */
    void (*close)(struct sea_writer *writer); /* before the write queue closes; the writer then frees the state */
};

/* recent_names.c */
struct sea_recent_names {
    struct sea_known_names {
        struct sea_packed_map map;
        size_t bytes;
    } labels, stacks, tracks;
    char *batch; /* rows that are not queued yet */
    uint32_t generation;
    uint64_t new_bytes, generation_bytes; /* in this generation, and how many end one; 0 outside a ring */
};
void sea_recent_names_flush(struct sea_writer *writer);
/* For a ring, after a flush and with every chunk closed. Returns whether the generation was due to end. */
bool sea_recent_names_end_generation(struct sea_writer *writer);
/* Lets an event of the new generation have a label or stack of the one before. */
void sea_recent_names_hold(struct sea_writer *writer, bool is_stack, uint32_t id);
void sea_forget_known_names(struct sea_known_names *names);
void sea_recent_names_release(struct sea_recent_names *recent);

/* label_blocks.c */
struct sea_label_blocks {
    struct sea_label_block open;
    bool exist, has_changed;
};
/* False if the label needs a row of its own. */
bool sea_label_blocks_add(struct sea_writer *writer, uint32_t id, const char *name, const char *domain,
                          const char *kind, uint32_t symbol);
void sea_label_blocks_flush(struct sea_writer *writer);

/* symbols.c */
struct sea_writer_symbols {
    struct sea_shared_symbol *shared; /* open addressing */
    size_t shared_count, capacity;
    struct sea_map held;   /* by id, in a ring */
    uint32_t sweeps;       /* how often the ring has deleted the unused ones */
    uint64_t stored_bytes; /* of all rows so far */
};
void sea_writer_use_symbol(struct sea_writer *writer, uint32_t id); /* before it goes into a label or a stack */
void sea_writer_forget_symbols(struct sea_writer *writer);          /* that nobody holds */
void sea_writer_free_symbols(struct sea_writer *writer);

struct sea_writer {
    struct sea_write_queue *write_queue;
    struct sea_map labels, stacks;
    struct sea_recent_names recent;
    struct sea_label_blocks label_blocks;
    char *key; /* scratch space for a key of `labels` */
    struct sea_writer_symbols symbols;
    uint32_t last_upid, last_utid, last_method;
    struct sea_id_pool label_ids, track_ids, symbol_ids, stack_ids, sample_stack_ids;
    bool reuses_ids; /* it is a ring */
    int64_t last_chunk;
    uint64_t chunk_bytes; /* and those of the other rows that come with events */
    bool is_short_of_ids;
    bool has_bins;       /* the session has SEA_FEATURE_BINS */
    bool has_new_events; /* a chunk or a late annotation was stored since a policy cleared this */
    int64_t committed_at;

    struct sea_map tracks;   /* the open ones, by id */
    struct sea_track *dirty; /* the tracks whose open chunk has more than is saved */
    struct sea_tail {
        bool exists;
        size_t bytes;               /* in its rows */
        size_t chunks, chunk_bytes; /* that are saved in it and still open, and what they need of it */
    } tail;

    struct sea_sample_writer *samples;              /* NULL until the session has some */
    struct sea_ledger kernel_ledger, sample_ledger; /* the two parts of the ledger of upid 0 */
    uint64_t most_stack_bytes;                      /* that a ring spares for the stacks of samples, or 0 */

    struct sea_policy_hooks *policy; /* NULL if the session keeps all that it is given */
    bool discards_events;            /* chunks are shown to the policy, and not stored */
};

/* writer.c. A label's key is its symbol, and for each text a byte that says whether it follows, with its zero. */
void sea_writer_make_key(struct sea_writer *writer, const char *name, const char *domain, const char *kind,
                         uint32_t symbol);
uint32_t sea_writer_next_track(struct sea_writer *writer, uint32_t upid, const char *kind);
uint32_t sea_writer_next_label(struct sea_writer *writer, const char *name, const char *kind, uint32_t symbol);
/* symbols.c. NULL unless a ring holds the symbol. */
const char *sea_writer_symbol_name(const struct sea_writer *writer, uint32_t id, bool *may_change);
/* For a ring, before its first track. */
void sea_writer_reuse_ids(struct sea_writer *writer);
/* For a ring, at a commit. */
void sea_writer_turn_ids(struct sea_writer *writer);

/* commit.c. Right after a commit: makes another that closes the chunks in the tail, if there are any. */
void sea_writer_close_tail(struct sea_writer *writer);

/* samples.c */
void sea_samples_commit(struct sea_writer *writer);
void sea_samples_free(struct sea_sample_writer *samples); /* accepts NULL */

/* 0 unless the annotation is an argument that holds a stack. */
static inline uint32_t sea_annotation_stack(const struct sea_annotation *annotation)
{
    bool is_stack = annotation->type == SEA_ANNOTATION_ARG && annotation->value.type == SEA_STACK;
    return is_stack ? (uint32_t)annotation->value.bits : 0;
}
