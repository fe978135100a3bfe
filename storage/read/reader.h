/* reader.h: the one way to read a session. It trusts nothing in the file, holds no transaction between calls and
 * needs the same memory for any size of session. One thread at a time. */
#pragma once

#include "storage/format/label_block.h"

struct sea_reader;

int sea_reader_open(const char *path, struct sea_reader **out, struct sea_error *error);
/* For a process that has the file open already, and so must not ask whether a recorder holds it. */
int sea_reader_open_as(const char *path, bool is_locked, struct sea_reader **out, struct sea_error *error);
void sea_reader_close(struct sea_reader *reader); /* accepts NULL */

/* Of a session that records, a reader shows the events of the commit at which it first read any. This moves on to the
 * latest, unless a scan or a pinned batch is in use. */
void sea_reader_refresh(struct sea_reader *reader);
/* Whether the events of a session that records include the state that each thread is in, unfinished. Not for a reader
 * that follows the session, as that event changes. No scan or pinned batch may be in use. */
void sea_reader_add_open_states(struct sea_reader *reader);
void sea_reader_drop_open_states(struct sea_reader *reader);
/* Such a reader has tables of its own in the database `temp`. This drops them for whoever replaces or copies that, and
 * makes them again. Returns SQLite's code. */
int sea_reader_use_temp_tables(struct sea_reader *reader, bool uses);

/* For the plain tables. */
sqlite3 *sea_reader_db(struct sea_reader *reader);
/* In a session with samples, `stack` is a virtual table, and `symbol` may be. So is `label` in one with label blocks. A
 * reader's own connection has them; this adds them to another. */
int sea_add_stack_table(sqlite3 *db, struct sea_reader *reader, struct sea_error *error);
/* The statement for a literal, reset, with two integer parameters bound. NULL on failure. Reset it after use. */
sqlite3_stmt *sea_reader_select(struct sea_reader *reader, const char *sql, int64_t first, int64_t second);
/* The first column of a statement's first row, or NULL. The caller frees it. */
char *sea_select_text(struct sea_reader *reader, const char *sql, int64_t first);

/* A column of a row, kept within the times that a session may have. */
int64_t sea_time_at(sqlite3_stmt *row, int column);
/* For a statement on the plain tables whose last step gave `rc`: 0, or -1 with SQLite's complaint. */
int sea_reader_check(const struct sea_reader *reader, int rc, struct sea_error *error);

/* As of the opening. No text is null. */
struct sea_summary {
    char *path, *name, *state, *stop_reason, *host, *clock, *boot_id;
    int64_t start_ts, end_ts, start_wall_ns;
    uint32_t owner;
    uint64_t processes, threads, emitted;
    struct sea_ledger ledger;
    bool has_uncounted_loss;
};
const struct sea_summary *sea_reader_summary(const struct sea_reader *reader);
/* Whether it has an event of one of these types. */
bool sea_reader_has(struct sea_reader *reader, unsigned types);
/* The time of the earliest event, or the session's start if none is before that. */
int64_t sea_reader_origin(struct sea_reader *reader);

/* A label stays valid until the next label is looked up, and a track until the next track. An unknown id gives nulls
 * and zeros. */
const struct sea_label_info *sea_reader_label(struct sea_reader *reader, uint32_t id);
/* Before the first label is looked up: has the names of events pass through sea_group_numbers(). Keys stay. */
void sea_reader_group_numbers(struct sea_reader *reader, bool groups);
/* Whether it does not, and most of at least a thousand names differ only by a number. */
bool sea_reader_has_numbered_names(struct sea_reader *reader);

struct sea_track_info {
    uint32_t id, upid, utid;
    int32_t pid, tid;
    /* An earlier process has this pid; an earlier thread of the process this tid; another of its tracks this name. */
    bool reuses_pid, reuses_tid, shares_name;
};
const struct sea_track_info *sea_reader_track(struct sea_reader *reader, uint32_t id);

/* Both ends belong to it. */
struct sea_window {
    int64_t from, to;
};
#define SEA_ALL_TIME ((struct sea_window){ -SEA_MAX_TIME, SEA_MAX_TIME })

static inline bool sea_is_all_time(struct sea_window window)
{
    return window.from <= -SEA_MAX_TIME && window.to >= SEA_MAX_TIME;
}

static inline bool sea_window_holds(struct sea_window window, const struct sea_event *event)
{
    return event->ts <= window.to && sea_event_end(event) >= window.from;
}

/* A counter's sample, which may lose its last digits. */
static inline double sea_sample_real(const struct sea_event *sample)
{
    struct sea_value value = { .bits = sample->bits };
    return sample->value_type == SEA_REAL  ? value.real
           : sample->value_type == SEA_INT ? (double)value.integer
                                           : (double)value.bits;
}

/* Visits each chunk that may hold events of these types in the window; within a track, in the order of their ids. */
struct sea_scan;
struct sea_scan *sea_scan_start(struct sea_reader *reader, struct sea_window window, unsigned types);
/* Before the first batch: skips, undecoded, the chunks that are stored on other tracks. */
void sea_scan_only_tracks(struct sea_scan *scan, bool (*wants)(void *context, uint32_t track), void *context);
/* Before the first batch: skips most chunks that hold no wanted label. */
void sea_scan_only_labels(struct sea_scan *scan, bool (*wants)(void *context, const struct sea_label_info *label),
                          void *context);
/* Before the first batch: skips the chunks whose slices only reach into the window. */
void sea_scan_only_begins(struct sea_scan *scan);
/* Before the first batch: lets a batch have only the slices of bare_slice.h, in place of its events. */
void sea_scan_allow_bare(struct sea_scan *scan);
/* Before the first batch of a scan that will go to its end: lets other threads load the next few meanwhile. */
void sea_scan_read_ahead(struct sea_scan *scan);
/* 1 with a batch that lasts until the next call, 0 at the end, -1 on failure. Slices come with their ends. */
int sea_scan_next(struct sea_scan *scan, const struct sea_batch **batch, struct sea_error *error);
double sea_scan_progress(const struct sea_scan *scan);
void sea_scan_end(struct sea_scan *scan); /* accepts NULL */

/* The batch that holds the event, or NULL if none does. Recent ones are kept. Give it back with sea_reader_unpin(). */
int sea_reader_pin(struct sea_reader *reader, int64_t id, const struct sea_batch **batch, struct sea_error *error);
void sea_reader_unpin(const struct sea_batch *batch); /* accepts NULL */
/* Unpins a batch that will not be wanted again: its memory is the first to be reused. */
void sea_reader_discard(const struct sea_batch *batch);
/* Lets it keep up to that many more, once it has had to load the same ones again. */
void sea_reader_keep_more_batches(struct sea_reader *reader, size_t count);
