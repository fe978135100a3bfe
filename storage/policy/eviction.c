#include "storage/policy/eviction.h"

#include "base/memory.h"
#include "storage/format/schema.h"

/* What outlives its epoch gets only a part of a ring, or it would push out the newest events. */
enum {
    BYTES_PER_CARRIED_SLICE = 1024, /* of the ring; one takes about 200 */
    BYTES_PER_CARRIED_NOTE = 2048,  /* of the ring, for each slice; one takes about 40 */
    CARRIED_NOTES = 65536,          /* where the ring has no size */
};

#define TEXT_OF(number) #number
#define AS_TEXT(macro) TEXT_OF(macro)
#define FIRST_CHUNK AS_TEXT(SEA_RING_FIRST_CHUNK)

/* The ids that the epochs up to ?1 have logged. The numbers follow enum sea_eviction_entry. */
#define LOGGED(kind) "(SELECT id FROM ring_entry WHERE epoch <= ?1 AND kind = " #kind ")"
#define ENDED_SLICES LOGGED(1)
#define ENDED_TRACKS LOGGED(2)
#define ENDED_PROCESSES LOGGED(3)
_Static_assert(SEA_EVICTION_STORED == 0 && SEA_EVICTION_GENERATION_END == 5, "the statements below spell these out");

#define START_TS "(SELECT value FROM meta WHERE key = 'start_ts')"

/* ?1 is the last epoch to go. */
static const char evict_ends[] =
    "UPDATE ledger SET stored = stored - gone.events, evicted = evicted + gone.events FROM"
    " (SELECT upid, sum(events) AS events FROM"
    "  (SELECT id AS upid, amount AS events FROM ring_entry WHERE epoch <= ?1 AND kind = 0"
    "   UNION ALL SELECT upid, events FROM ring_carried WHERE id IN " ENDED_SLICES ") GROUP BY upid) gone"
    " WHERE ledger.upid = gone.upid;"
    "DELETE FROM chunk WHERE id IN (SELECT chunk FROM ring_carried WHERE id IN " ENDED_SLICES ");"
    "UPDATE ring_state SET carried = carried - (SELECT count(*) FROM ring_carried WHERE id IN " ENDED_SLICES ");"
    "DELETE FROM ring_carried WHERE id IN " ENDED_SLICES ";"
    "DELETE FROM late_note WHERE event_id IN " ENDED_SLICES ";"
    "DELETE FROM crossing WHERE id IN " ENDED_SLICES;

/* ?2 is its last chunk. */
static const char evict_chunks[] =
    "DELETE FROM late_note WHERE rowid IN (SELECT n.rowid FROM chunk c CROSS JOIN late_note n"
    " WHERE c.id BETWEEN " FIRST_CHUNK " AND ?2 AND n.event_id >= c.first_id AND n.event_id < c.first_id + c.events"
    " AND n.event_id NOT IN (SELECT id FROM ring_carried));"
    "DELETE FROM chunk WHERE id BETWEEN " FIRST_CHUNK " AND ?2";

/* Of the notes that came in the epoch, a slice keeps those among its first ?2. They are counted as evicted already. */
#define LAST_NOTE "(SELECT last_note FROM ring_epoch WHERE id = ?1)"
static const char evict_notes[] =
    "WITH noted AS MATERIALIZED (SELECT event_id, (SELECT rowid FROM late_note WHERE event_id = e.event_id"
    "  ORDER BY rowid LIMIT 1 OFFSET ?2) AS first_gone FROM (SELECT DISTINCT event_id FROM late_note NOT INDEXED"
    "  WHERE rowid > (SELECT last_note FROM ring_state) AND rowid <= " LAST_NOTE ") e)"
    " DELETE FROM late_note WHERE rowid IN (SELECT n.rowid FROM noted CROSS JOIN late_note n"
    "  WHERE n.event_id = noted.event_id AND n.rowid >= first_gone AND n.rowid <= " LAST_NOTE ");"
    "UPDATE ring_state SET last_note = coalesce(" LAST_NOTE ", 0)";

/* A carried slice keeps its label, its keys and its stack, until a later generation finds it gone. */
#define ENDED_GENERATION "(SELECT max(id) FROM ring_entry WHERE epoch <= ?1 AND kind = 5)"
#define UNUSED_LABELS \
    "type = 0 AND generation <= " ENDED_GENERATION \
    " AND id NOT IN (SELECT label FROM crossing UNION ALL SELECT label FROM ring_key)"
#define UNUSED_COUNTERS "type = 2 AND generation <= " ENDED_GENERATION
#define UNUSED_STACKS "type = 1 AND generation <= " ENDED_GENERATION " AND id NOT IN (SELECT stack FROM ring_carried)"
#define EVICT_NAMES(stack_table) \
    "DELETE FROM ring_key WHERE id NOT IN (SELECT id FROM ring_carried);" \
    "DELETE FROM track WHERE kind = 'counter' AND id IN (SELECT id FROM ring_name WHERE " UNUSED_COUNTERS ");" \
    "DELETE FROM ring_name WHERE " UNUSED_COUNTERS ";" \
    "DELETE FROM label WHERE id IN (SELECT id FROM ring_name WHERE " UNUSED_LABELS ");" \
    "DELETE FROM " stack_table " WHERE id IN (SELECT id FROM ring_name WHERE " UNUSED_STACKS ");" \
    "DELETE FROM ring_name WHERE " UNUSED_LABELS "; DELETE FROM ring_name WHERE " UNUSED_STACKS

static const char *evict_names(sqlite3 *db)
{
    bool has_samples = sea_has_table(db, "stack_row");
    return has_samples ? EVICT_NAMES("stack_row") : EVICT_NAMES("stack");
}

/* A thread that has ended stays for as long as a slice that it began does. */
#define UNUSED_TRACKS "id IN " ENDED_TRACKS " AND id NOT IN (SELECT id >> 40 FROM ring_carried)"
_Static_assert(SEA_ORDINAL_BITS == 40, "UNUSED_TRACKS spells it out");

static const char evict_tracks[] = "DELETE FROM thread WHERE utid IN (SELECT utid FROM track WHERE " UNUSED_TRACKS ")"
                                   " AND NOT EXISTS (SELECT 1 FROM track WHERE utid = thread.utid"
                                   "  AND NOT (" UNUSED_TRACKS "));"
                                   "DELETE FROM track WHERE " UNUSED_TRACKS;

static const char evict_stacks[] =
    "DELETE FROM stack_block WHERE first_id IN (SELECT first_id FROM ring_entry CROSS JOIN stack_block"
    " WHERE epoch <= ?1 AND kind = 4 AND first_id BETWEEN amount AND id)";

/* The counts of all such processes add up under the upid -1. */
static const char evict_processes[] =
    "INSERT INTO ledger SELECT -1, emitted, stored, dropped, filtered, folded, evicted FROM ledger"
    " WHERE upid IN " ENDED_PROCESSES SEA_ADD_TO_LEDGER ";"
    "INSERT INTO diagnostic SELECT -1, what, count FROM diagnostic WHERE upid IN " ENDED_PROCESSES
    " ON CONFLICT DO UPDATE SET count = count + excluded.count;"
    "DELETE FROM ledger WHERE upid IN " ENDED_PROCESSES ";"
    "DELETE FROM diagnostic WHERE upid IN " ENDED_PROCESSES ";"
    "DELETE FROM jit_method WHERE upid IN " ENDED_PROCESSES ";"
    "DELETE FROM track WHERE upid IN " ENDED_PROCESSES " AND kind NOT IN ('" SEA_KERNEL_TRACK "', '" SEA_SAMPLE_TRACK
    "');"
    "DELETE FROM thread WHERE upid IN " ENDED_PROCESSES
    " AND NOT EXISTS (SELECT 1 FROM track WHERE utid = thread.utid);"
    "DELETE FROM process WHERE upid IN " ENDED_PROCESSES
    " AND NOT EXISTS (SELECT 1 FROM track WHERE upid = process.upid)";

/* A process that still has a track of the kernel's is tried again. */
static const char forget_epochs[] =
    "INSERT OR IGNORE INTO ring_entry SELECT ?1 + 1, 3, upid, 0 FROM process WHERE upid IN " ENDED_PROCESSES ";"
    "DELETE FROM ring_entry WHERE epoch <= ?1; DELETE FROM ring_epoch WHERE id <= ?1";

/* ?1 is the new start. */
static const char move_start[] =
    "UPDATE meta SET value = value + max(?1 - " START_TS ", 0) WHERE key = 'start_wall_ns';"
    "UPDATE meta SET value = ?1 WHERE key = 'start_ts' AND value < ?1";

/* A loss from before the start no longer concerns what is there. Its events count as evicted, and as a diagnostic. */
#define IS_OLD "ts + dur < " START_TS " AND " START_TS " > (SELECT value FROM meta WHERE key = 'recording_start_ts')"
#define OLD_LOSSES \
    "(SELECT l.upid, min(l.dropped, sum(events)) AS events FROM loss JOIN ledger l ON l.upid = coalesce(" \
    " (SELECT upid FROM ledger WHERE upid = coalesce(loss.upid, 0)), -1)" \
    " WHERE events > 0 AND " IS_OLD " GROUP BY l.upid)"

/* What no index leads to. Once for each turn of the ring is often enough. */
static const char sweep[] =
    "INSERT INTO diagnostic SELECT upid, 'lost_before_ring', events FROM " OLD_LOSSES " WHERE events"
    " ON CONFLICT DO UPDATE SET count = count + excluded.count;"
    "UPDATE ledger SET dropped = dropped - old.events, evicted = evicted + old.events FROM " OLD_LOSSES " old"
    " WHERE ledger.upid = old.upid;"
    "DELETE FROM loss WHERE " IS_OLD "; DELETE FROM stall WHERE " IS_OLD ";"
    "DELETE FROM jit_method WHERE end_ts < " START_TS ";"
    "DELETE FROM late_note WHERE event_id >= coalesce((SELECT first_id + events FROM chunk"
    " WHERE first_id <= event_id ORDER BY first_id DESC LIMIT 1), 0);"
    "UPDATE ring_state SET swept_epoch = coalesce((SELECT max(id) FROM ring_epoch), 0)";

int sea_eviction_create(sqlite3 *db, void *nothing)
{
    (void)nothing;
    return sea_run_prepared(
        db,
        "PRAGMA secure_delete = OFF;" /* or each page is written a second time, as zeros */
        "CREATE TABLE ring_epoch(id INTEGER PRIMARY KEY, ts INTEGER, end_ts INTEGER, last_chunk INTEGER,"
        " last_note INTEGER);"
        "CREATE TABLE ring_entry(epoch INTEGER, kind INTEGER, id INTEGER, amount INTEGER,"
        " PRIMARY KEY(epoch, kind, id)) WITHOUT ROWID;"
        "CREATE TABLE ring_carried(id INTEGER PRIMARY KEY, chunk INTEGER, upid INTEGER, events INTEGER,"
        " stack INTEGER);"
        "CREATE TABLE ring_name(type INTEGER, id INTEGER, generation INTEGER, PRIMARY KEY(type, id))"
        " WITHOUT ROWID;"
        "CREATE TABLE ring_key(id INTEGER, label INTEGER, PRIMARY KEY(id, label)) WITHOUT ROWID;"
        "CREATE TABLE ring_state(last_carried INTEGER, swept_epoch INTEGER, carried INTEGER, last_note INTEGER);"
        "CREATE INDEX ring_track_by_thread ON track(utid);"
        "INSERT INTO ring_state VALUES(0, 0, 0, 0)",
        0, 0);
}

struct epoch {
    int64_t id, ts, end_ts, last_chunk;
    bool is_newest; /* or followed only by a few that have no chunk, as when a process ends */
    bool is_swept, ends_tracks, ends_processes, ends_stacks, ends_generation;
};

/* Its id is 0 if there is none. */
static struct epoch oldest_epoch(sqlite3 *db)
{
    struct epoch epoch = { 0 };
    sqlite3_stmt *row;
    if (sea_prepare_once(db,
                         "SELECT id, ts, end_ts, last_chunk,"
                         " (SELECT e.id > id - 8 AND e.last_chunk = last_chunk FROM ring_epoch ORDER BY id DESC),"
                         " id < (SELECT swept_epoch FROM ring_state),"
                         " EXISTS (SELECT 1 FROM ring_entry WHERE epoch = e.id AND kind = 2),"
                         " EXISTS (SELECT 1 FROM ring_entry WHERE epoch = e.id AND kind = 3),"
                         " EXISTS (SELECT 1 FROM ring_entry WHERE epoch = e.id AND kind = 4),"
                         " EXISTS (SELECT 1 FROM ring_entry WHERE epoch = e.id AND kind = 5)"
                         " FROM ring_epoch e ORDER BY id LIMIT 1",
                         &row, NULL) == SQLITE_OK &&
        sqlite3_step(row) == SQLITE_ROW)
        epoch =
            (struct epoch){ sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2),
                            sqlite3_column_int64(row, 3), sqlite3_column_int(row, 4),   sqlite3_column_int(row, 5),
                            sqlite3_column_int(row, 6),   sqlite3_column_int(row, 7),   sqlite3_column_int(row, 8),
                            sqlite3_column_int(row, 9) };
    sqlite3_reset(row);
    return epoch;
}

static int evict(sqlite3 *db, const struct epoch *epoch, int64_t ring_bytes)
{
    const char *steps[] = { evict_chunks,
                            epoch->ends_tracks ? evict_tracks : "",
                            epoch->ends_processes ? evict_processes : "",
                            epoch->ends_stacks ? evict_stacks : "",
                            epoch->ends_generation ? evict_names(db) : "",
                            forget_epochs };
    int rc = sea_run_prepared(db, evict_ends, epoch->id, 0);
    if (rc == SQLITE_OK)
        rc = sea_eviction_carry(db, epoch->last_chunk, ring_bytes ? ring_bytes / BYTES_PER_CARRIED_SLICE : INT64_MAX);
    if (rc == SQLITE_OK)
        rc = sea_run_prepared(db, evict_notes, epoch->id,
                              ring_bytes ? ring_bytes / BYTES_PER_CARRIED_NOTE : CARRIED_NOTES);
    if (rc == SQLITE_OK && epoch->ends_generation)
        rc = sea_eviction_hold_late_keys(db);
    for (size_t i = 0; rc == SQLITE_OK && i < SEA_COUNT(steps); i++)
        rc = sea_run_prepared(db, steps[i], epoch->id, epoch->last_chunk);
    if (rc == SQLITE_OK)
        rc = sea_run_prepared(db, move_start, epoch->end_ts, 0);
    return rc == SQLITE_OK && !epoch->is_swept ? sea_run_prepared(db, sweep, 0, 0) : rc;
}

static bool is_too_large(sqlite3 *db, uint64_t bytes)
{
    int64_t pages =
        bytes ? sea_select_prepared(db, "PRAGMA page_count") - sea_select_prepared(db, "PRAGMA freelist_count") : 0;
    return pages && (uint64_t)(pages * sea_select_prepared(db, "PRAGMA page_size")) > bytes;
}

int sea_evict(sqlite3 *db, void *ring_limits)
{
    const struct sea_eviction_limits *limits = ring_limits;
    int rc = SQLITE_OK;
    struct epoch oldest = oldest_epoch(db);
    while (rc == SQLITE_OK && oldest.id &&
           (oldest.end_ts < limits->from_ts || (!oldest.is_newest && is_too_large(db, limits->bytes)))) {
        rc = evict(db, &oldest, (int64_t)limits->bytes);
        if (limits->has_unused_symbols && (oldest.ends_stacks || oldest.ends_generation))
            *limits->has_unused_symbols = true;
        if (limits->evicted_until)
            *limits->evicted_until = oldest.end_ts;
        oldest = oldest_epoch(db);
    }
    /* Time in which nothing happened ages too. */
    if (rc == SQLITE_OK && limits->from_ts > -SEA_MAX_TIME)
        rc = sea_run_prepared(db, move_start, oldest.id ? SEA_MIN(oldest.ts, limits->from_ts) : limits->from_ts, 0);
    return rc;
}

int sea_eviction_count(sqlite3 *db, void *events)
{
    **(_Atomic uint64_t **)events = (uint64_t)sea_select_prepared(db, "SELECT sum(stored) FROM ledger");
    return SQLITE_OK;
}

int sea_eviction_finish(sqlite3 *db, void *nothing)
{
    int rc = sea_evict_symbols(db, nothing);
    if (rc == SQLITE_OK)
        rc = sea_run_prepared(db, sweep, 0, 0);
    return rc != SQLITE_OK ? rc
                           : sea_run_prepared(db,
                                              "DROP TABLE ring_epoch; DROP TABLE ring_entry; DROP TABLE ring_carried;"
                                              "DROP TABLE ring_state; DROP TABLE ring_name; DROP TABLE ring_key;"
                                              "DROP INDEX ring_track_by_thread; PRAGMA incremental_vacuum",
                                              0, 0);
}
