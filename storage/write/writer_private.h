/* writer_private.h: the writer's state, and the hooks through which a policy (storage/policy) follows its work. */
#pragma once

#include "base/map.h"
#include "storage/write/writer.h"

struct sea_span;
struct sea_track;

/* The first member of a policy's state. No hook runs for each nested slice, instant or counter. */
struct sea_policy_hooks {
    void (*add_label)(struct sea_writer *writer, const char *name, const char *kind);
    void (*add_track)(struct sea_writer *writer, uint32_t upid, const char *kind);
    void (*open_track)(struct sea_track *track);  /* may make the track fold */
    void (*close_chunk)(struct sea_track *track); /* for a chunk that has ops, before it is stored */
    void (*close_track)(struct sea_track *track);
    void (*end_span)(struct sea_writer *writer, const struct sea_span *span, int64_t ts, unsigned incomplete);
    void (*add_flow)(struct sea_writer *writer, int64_t id, int64_t from_ts);
    void (*end_crossing)(struct sea_writer *writer, int64_t id); /* for a slice that outlived its chunk */
    /* Takes the place of writing the row. */
    void (*set_ledger)(struct sea_writer *writer, uint32_t upid, const struct sea_ledger *ledger);
    void (*end_process)(struct sea_writer *writer, uint32_t upid);
    void (*forget_stacks)(struct sea_writer *writer, uint32_t last_id); /* no later commit has a sample with these */
    void (*commit)(struct sea_writer *writer, int64_t ts);              /* once every chunk is closed */
    void (*close)(struct sea_writer *writer); /* before the write queue closes; the writer then frees the state */
};

/* recent_names.c */
struct sea_recent_names {
    struct sea_known_names {
        struct sea_map map;
        size_t bytes;
    } labels, stacks;
    char *batch; /* rows that are not queued yet */
    uint32_t generation;
    uint64_t new_bytes, generation_bytes; /* in this generation, and how many end one; 0 outside a ring */
};
void sea_recent_names_flush(struct sea_writer *writer);
/* For a ring, after a flush and with every chunk closed. Returns whether the generation was due to end. */
bool sea_recent_names_end_generation(struct sea_writer *writer);
/* Lets an event of the new generation have a label or stack of the one before. */
void sea_recent_names_hold(struct sea_writer *writer, bool is_stack, uint32_t id);
void sea_recent_names_release(struct sea_recent_names *recent);

struct sea_writer {
    struct sea_write_queue *write_queue;
    struct sea_map labels, stacks;
    struct sea_recent_names recent;
    char *key; /* scratch space for a key of `labels` */
    uint32_t last_label, last_stack;
    uint32_t last_upid, last_utid, last_track, last_symbol, last_method;
    int64_t last_chunk;
    uint64_t chunk_bytes; /* and those of the other rows that come with events */
    bool is_short_of_ids;
    bool has_new_events; /* a chunk or a late annotation was stored since the last commit */

    struct sea_map tracks;   /* the open ones, by id */
    struct sea_track *dirty; /* the tracks with an open chunk */

    struct sea_sample_writer *samples;              /* NULL until the session has some */
    struct sea_ledger kernel_ledger, sample_ledger; /* the two parts of the ledger of upid 0 */
    uint64_t most_stack_bytes;                      /* that a ring spares for the stacks of samples, or 0 */

    struct sea_policy_hooks *policy; /* NULL if the session keeps all that it is given */
    bool discards_events;            /* chunks are shown to the policy, and not stored */
};

/* writer.c. A label's key is its symbol, and for each text a byte that says whether it follows, with its zero. */
void sea_writer_make_key(struct sea_writer *writer, const char *name, const char *domain, const char *kind,
                         uint32_t symbol);
uint32_t sea_writer_next_label(struct sea_writer *writer, const char *name, const char *kind);
uint32_t sea_writer_next_stack(struct sea_writer *writer);

/* samples.c */
void sea_samples_commit(struct sea_writer *writer);
void sea_samples_free(struct sea_sample_writer *samples); /* accepts NULL */

/* 0 unless the annotation is an argument that holds a stack. */
static inline uint32_t sea_annotation_stack(const struct sea_annotation *annotation)
{
    bool is_stack = annotation->type == SEA_ANNOTATION_ARG && annotation->value.type == SEA_STACK;
    return is_stack ? (uint32_t)annotation->value.bits : 0;
}
