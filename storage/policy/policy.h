/* policy.h: sessions that keep less than they are given: the newest events, the large tasks, or only statistics. */
#pragma once

#include "storage/policy/trigger.h"
#include "storage/write/writer.h"

/* Zero stands for "no such limit". */
struct sea_storage_policy {
    uint64_t ring_bytes;
    int64_t ring_ns, min_duration_ns;
    uint32_t max_depth;
    bool aggregates;

    const struct sea_trigger *triggers; /* borrowed; at most SEA_MAX_TRIGGERS */
    size_t trigger_count;
    /* Called from within the writer, at the latest by the commit that holds the event. It may only call
     * sea_writer_hold_ring(). */
    void (*on_hit)(void *context, const struct sea_hit *hit);
    void *context;
};

/* Right after sea_writer_start(). */
void sea_writer_set_policy(struct sea_writer *writer, const struct sea_storage_policy *wanted, int64_t ts);

/* A ring evicts only at a commit, so it needs one whenever a small part of it has been filled. */
bool sea_writer_needs_commit(const struct sea_writer *writer);
bool sea_writer_is_ring(const struct sea_writer *writer);
/* Whether a ring has evicted the events of that time, as of about the last commit. */
bool sea_writer_has_evicted(const struct sea_writer *writer, int64_t ts);
/* Suspends eviction, or resumes it. */
void sea_writer_hold_ring(struct sea_writer *writer, bool is_held);
/* The size of all chunks so far, before compression. */
uint64_t sea_writer_chunk_bytes(const struct sea_writer *writer);
/* How many of the events that the ledgers call stored are in the file, as of about the last commit. */
uint64_t sea_writer_kept_events(const struct sea_writer *writer, uint64_t stored);

/* A copy of a session that is being written. */
struct sea_snapshot;

/* Right after a commit: holds on to the session as that left it. A ring's copy reaches back to `from_ts` at least, if
 * the ring does. */
struct sea_snapshot *sea_snapshot_begin(struct sea_writer *writer, int64_t from_ts);
/* `key` is a literal. The value is copied. */
void sea_snapshot_set_meta(struct sea_snapshot *snapshot, const char *key, struct sea_value value);
/* Blocks; any thread, before the writer closes. Makes `path`, which must not exist, and frees the snapshot. */
int sea_snapshot_save(struct sea_snapshot *snapshot, const char *path, struct sea_error *error);
