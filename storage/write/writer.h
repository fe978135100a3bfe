/* writer.h: writes a session, except for its events (track.h). One thread at a time; nothing waits for the disk but
 * creating and closing. A null text or a zero id stands for "none". */
#pragma once

#include "base/process.h"
#include "storage/write/write_queue.h"

struct sea_writer;

/* The caller starts the session with sea_writer_start() and a first commit. */
int sea_writer_create(const char *path, enum sea_page_size page_bytes, struct sea_writer **out,
                      struct sea_error *error);
/* Once every track is closed and the last commit made. Returns as sea_write_queue_close() does. */
int sea_writer_close(struct sea_writer *writer, struct sea_error *error);

void sea_writer_set_meta(struct sea_writer *writer, const char *key, struct sea_value value);
void sea_writer_start(struct sea_writer *writer, const char *name, int64_t ts);
void sea_writer_end(struct sea_writer *writer, const char *reason);

/* Makes all written so far durable together. The session is known to reach up to `ts`. */
void sea_writer_commit(struct sea_writer *writer, int64_t ts);
/* The same for a session that goes on. Small chunks stay open, so that a quiet track gets no row for each commit. */
void sea_writer_commit_with_tail(struct sea_writer *writer, int64_t ts);
/* Closes the chunks that are large enough. Call it when late annotations are least likely to follow. */
void sea_writer_trim(struct sea_writer *writer);
/* Whether the ids of its tracks, labels, stacks or symbols, or of one track's events, are about to run out. */
bool sea_writer_is_full(const struct sea_writer *writer);
struct sea_write_queue_status sea_writer_status(struct sea_writer *writer);
/* For statements that have no function here. They run in order with the writer's own. */
struct sea_write_queue *sea_writer_queue(const struct sea_writer *writer);

/* Stores a chunk, which need not come from a sea_track. The columns are copied. */
void sea_writer_put_chunk(struct sea_writer *writer, const struct sea_chunk_row *row,
                          const struct sea_bytes columns[SEA_COLUMN_COUNT]);

uint32_t sea_writer_add_process(struct sea_writer *writer, const struct sea_process *process);
void sea_writer_rename_process(struct sea_writer *writer, uint32_t upid, const char *name);
/* After its tracks are closed and its ledger is set for the last time. A ring may then evict its rows. */
void sea_writer_end_process(struct sea_writer *writer, uint32_t upid);

/* Whose an event, a track or a loss is. */
struct sea_owner {
    uint32_t upid, utid;
    int32_t pid, tid;
};
uint32_t sea_writer_add_thread(struct sea_writer *writer, const struct sea_owner *owner, int32_t ns_tid,
                               const char *name);
void sea_writer_rename_thread(struct sea_writer *writer, uint32_t utid, uint32_t track, const char *name);

/* Returns 0 once the session has all the tracks that event ids have room for. */
uint32_t sea_writer_add_track(struct sea_writer *writer, const struct sea_owner *owner, const char *kind,
                              const char *name, const char *group_name);

/* Equal arguments give one label. With a symbol, its name is the label's. */
uint32_t sea_writer_label(struct sea_writer *writer, const char *name, const char *domain, const char *kind,
                          uint32_t symbol);

struct sea_symbol {
    const char *name, *file, *module;
    uint32_t line;
    uint64_t offset;
};
/* Each gives a symbol that the caller holds. Equal arguments share one from the second, which must not be resolved. */
uint32_t sea_writer_add_symbol(struct sea_writer *writer, const struct sea_symbol *symbol);
uint32_t sea_writer_symbol(struct sea_writer *writer, const struct sea_symbol *symbol);
/* In a ring, a symbol takes memory for as long as anyone holds it, and only until then may it go into a label or a
 * stack. Both accept 0. The first returns the id. */
uint32_t sea_writer_hold_symbol(struct sea_writer *writer, uint32_t id);
void sea_writer_release_symbol(struct sea_writer *writer, uint32_t id);
void sea_writer_resolve_symbol(struct sea_writer *writer, uint32_t id, const struct sea_symbol *symbol);
/* Innermost first. Equal symbols give one stack. */
uint32_t sea_writer_stack(struct sea_writer *writer, const uint32_t *symbols, size_t count);

struct sea_jit_method {
    uint32_t upid, method_id, parent_method_id, size;
    uint64_t address;
    int64_t ts;
    const char *name, *file, *module;
};
uint32_t sea_writer_add_method(struct sea_writer *writer, const struct sea_jit_method *method);
void sea_writer_end_method(struct sea_writer *writer, uint32_t id, int64_t ts);

/* A stretch in which events were lost, or in which a thread waited so that none would be. */
#define SEA_UNKNOWN_COUNT UINT64_MAX
void sea_writer_add_loss(struct sea_writer *writer, const struct sea_owner *owner, int64_t ts, int64_t end_ts,
                         uint64_t events, const char *reason);
void sea_writer_add_stall(struct sea_writer *writer, const struct sea_owner *owner, int64_t ts, int64_t end_ts);

void sea_writer_set_ledger(struct sea_writer *writer, uint32_t upid, const struct sea_ledger *ledger);
void sea_writer_add_diagnostic(struct sea_writer *writer, uint32_t upid, const char *what, uint64_t count);
