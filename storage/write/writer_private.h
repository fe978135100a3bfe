/* writer_private.h: what the parts of the writer share. */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "storage/policy/call_paths.h"
#include "storage/policy/eviction.h"
#include "storage/policy/policy.h"

/* One process's ledger, in a session that folds or evicts. */
struct sea_account {
    uint32_t upid;
    struct sea_ledger given, written;
    uint64_t folded; /* of those given as stored */
    struct sea_call_path *root;
    bool is_written, has_ended;
};

/* What a label means to a session that folds or has triggers. */
struct sea_traits {
    uint64_t least_ns; /* no shorter slice fires a trigger */
    uint32_t triggers; /* a bit for each that names it */
    bool is_task;
};

struct sea_writer {
    struct sea_write_queue *write_queue;
    struct sea_map labels, stacks;
    char *key; /* scratch for a label's */
    uint32_t last_upid, last_utid, last_track, last_symbol, last_method;
    int64_t last_chunk;
    uint64_t chunk_bytes;
    bool is_short_of_ids;

    struct sea_map tracks;   /* those that are open, by id */
    struct sea_track *dirty; /* those with an open chunk */

    /* The rest is unused unless the session folds or evicts. */
    bool keeps_accounts;
    struct sea_storage_policy policy;
    struct sea_map accounts;
    struct sea_origin {
        uint32_t upid : 31, is_kernel : 1;
    } * origins;               /* by track, from 1 */
    struct sea_traits *traits; /* by label, from 1 */
    struct sea_paths *paths;
    struct sea_draft *draft;
    uint64_t folded, committed_bytes;
    int64_t committed_at;
    int64_t epoch; /* counts a ring's commits; 0 without a ring */
    bool has_kernel_tracks, is_epoch_used, is_ring_held;
    _Atomic uint64_t ring_events; /* set by the write queue's thread */
};

static inline struct sea_traits sea_traits_of(const struct sea_writer *writer, uint32_t label)
{
    return label - 1 < arrlenu(writer->traits) ? writer->traits[label - 1] : (struct sea_traits){ 0 };
}

static inline bool sea_writer_folds(const struct sea_writer *writer)
{
    return writer->policy.min_duration_ns || writer->policy.max_depth;
}

/* Whether ITT spends an event on this argument. The later elements of an array share the first one's. */
static inline bool sea_arg_is_event(const struct sea_annotation *annotation)
{
    return annotation->element <= 1 && annotation->value.type != SEA_STACK;
}

/* track.c */
void sea_tracks_flush(struct sea_writer *writer, bool all);

/* fold.c */
void sea_folds_commit(struct sea_writer *writer, int64_t ts);

/* chunk_watch.c. Once every chunk is closed. */
void sea_watch_for_hangs(struct sea_writer *writer, int64_t ts);

/* policy.c */
struct sea_account *sea_account_of(struct sea_writer *writer, uint32_t upid);
struct sea_account *sea_account_of_track(struct sea_writer *writer, uint32_t track);
void sea_writer_learn_label(struct sea_writer *writer, const char *name, const char *kind);
/* Tells a ring what to do when it evicts the present commit. */
void sea_writer_log(struct sea_writer *writer, enum sea_eviction_entry kind, int64_t id, int64_t amount);
void sea_accounts_commit(struct sea_writer *writer, int64_t ts);
void sea_accounts_close(struct sea_writer *writer);
