#include "storage/read/reader_private.h"

#include "base/memory.h"
#include "base/os.h"
#include "storage/format/reasons.h"
#include "storage/read/numbered_names.h"

#include <sys/stat.h>

sqlite3_stmt *sea_reader_select(struct sea_reader *reader, const char *sql, int64_t first, int64_t second)
{
    sqlite3_stmt **statement = sea_map_find_or_add(&reader->statements, &sql, sizeof(sql), sizeof(void *));
    if (!*statement && sqlite3_prepare_v2(reader->db, sql, -1, statement, NULL) != SQLITE_OK)
        return NULL;
    int parameters = sqlite3_bind_parameter_count(*statement);
    if (parameters >= 1)
        sqlite3_bind_int64(*statement, 1, first);
    if (parameters >= 2)
        sqlite3_bind_int64(*statement, 2, second);
    return *statement;
}

static char *text_at(sqlite3_stmt *row, int column)
{
    return sea_strdup((const char *)sqlite3_column_text(row, column));
}

char *sea_select_text(struct sea_reader *reader, const char *sql, int64_t first)
{
    sqlite3_stmt *row = sea_reader_select(reader, sql, first, 0);
    char *text = sqlite3_step(row) == SQLITE_ROW ? text_at(row, 0) : NULL;
    sqlite3_reset(row);
    return text;
}

int64_t sea_time_at(sqlite3_stmt *row, int column)
{
    return sea_clamp_time(sqlite3_column_int64(row, column));
}

int sea_reader_check(const struct sea_reader *reader, int rc, struct sea_error *error)
{
    if (rc == SQLITE_ROW || rc == SQLITE_DONE)
        return 0;
    return sea_fail(error, "%s is damaged (%s); use another copy of it", reader->summary.path,
                    sqlite3_errmsg(reader->db));
}

/* clang-format off */
#define META(key) "coalesce((SELECT value FROM meta WHERE key = '" key "'), ''), "
static const char select_summary[] =
    "SELECT " META("name") META("state") META("stop_reason") META("host") META("clock") META("boot_id")
    META("start_ts") META("end_ts") META("start_wall_ns") META("owner")
    "(SELECT count(*) FROM process), (SELECT count(*) FROM thread), EXISTS (SELECT 1 FROM loss WHERE events IS NULL),"
    " total(emitted), total(stored), total(dropped), total(filtered), total(folded), total(evicted) FROM ledger";
/* clang-format on */

/* A file in WAL mode has its latest commits in the log, which a careless copy leaves behind. */
static bool lacks_log(const struct sea_reader *reader)
{
    struct stat status;
    return sea_select_int(reader->db, "SELECT journal_mode = 'wal' FROM pragma_journal_mode") &&
           stat(reader->summary.path, &status) == 0 &&
           sea_session_bytes(reader->summary.path) == (uint64_t)status.st_size;
}

static int read_summary(struct sea_reader *reader, bool is_locked, struct sea_error *error)
{
    struct sea_summary *summary = &reader->summary;
    sqlite3_stmt *row = sea_reader_select(reader, select_summary, 0, 0);
    if (sea_reader_check(reader, sqlite3_step(row), error) < 0)
        return -1;

    int column = 0;
    char **texts[] = { &summary->name, &summary->state, &summary->stop_reason,
                       &summary->host, &summary->clock, &summary->boot_id };
    for (size_t i = 0; i < SEA_COUNT(texts); i++) {
        const char *text = (const char *)sqlite3_column_text(row, column++);
        *texts[i] = sea_strdup(text ? text : "");
    }
    summary->start_ts = sea_time_at(row, column++);
    summary->end_ts = sea_time_at(row, column++);
    summary->start_wall_ns = sqlite3_column_int64(row, column++);
    summary->owner = (uint32_t)sqlite3_column_int64(row, column++);
    summary->processes = (uint64_t)sqlite3_column_int64(row, column++);
    summary->threads = (uint64_t)sqlite3_column_int64(row, column++);
    summary->has_uncounted_loss = sqlite3_column_int(row, column++);
    struct sea_ledger *ledger = &summary->ledger;
    uint64_t *counts[] = { &summary->emitted, &ledger->stored, &ledger->dropped,
                           &ledger->filtered, &ledger->folded, &ledger->evicted };
    for (size_t i = 0; i < SEA_COUNT(counts); i++)
        *counts[i] = (uint64_t)sqlite3_column_int64(row, column++);
    sqlite3_reset(row);

    if (!is_locked && strcmp(summary->state, SEA_STATE_RECORDING) == 0) {
        free(summary->state);
        summary->state = sea_strdup(SEA_STATE_INTERRUPTED);
        summary->has_uncounted_loss = true;
        if (lacks_log(reader)) {
            free(summary->stop_reason);
            summary->stop_reason = sea_strdup(SEA_STOPPED_WITHOUT_LOG);
        }
    }
    if (!is_locked && !*summary->state && lacks_log(reader))
        return sea_fail(error, "%s holds nothing, as " SEA_STOPPED_WITHOUT_LOG, summary->path);
    return 0;
}

int sea_reader_open(const char *path, struct sea_reader **out, struct sea_error *error)
{
    if (sea_path_is_locked_elsewhere(path)) /* SQLite's readers and its writer must share memory */
        return sea_fail(error, "%s is being recorded on another machine; read it there, or stop it first", path);
    return sea_reader_open_as(path, sea_path_is_locked(path), out, error); /* asking later would drop SQLite's locks */
}

static int open_reader(const char *path, bool is_locked, bool has_tail, struct sea_reader **out,
                       struct sea_error *error)
{
    struct sea_reader *reader = SEA_NEW(struct sea_reader);
    reader->summary.path = sea_strdup(path);
    if (sea_schema_open(path, SQLITE_OPEN_READONLY, &reader->db, error) < 0 ||
        sea_add_stack_table(reader->db, reader, error) < 0 || read_summary(reader, is_locked, error) < 0 ||
        (has_tail && sea_add_tail_tables(reader, error) < 0)) {
        sea_reader_close(reader);
        return -1;
    }
    sea_add_group_numbers(reader->db);
    *out = reader;
    return 0;
}

int sea_reader_open_as(const char *path, bool is_locked, struct sea_reader **out, struct sea_error *error)
{
    return open_reader(path, is_locked, true, out, error);
}

struct sea_reader *sea_reader_twin(struct sea_reader *reader)
{
    struct sea_reader *twin = NULL;
    int has_moved = 0;
    if (open_reader(reader->summary.path, true, false, &twin, &(struct sea_error){ 0 }) < 0)
        return NULL;
    sqlite3_file_control(reader->db, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    if (has_moved) { /* its path may lead to another session by now */
        sea_reader_close(twin);
        return NULL;
    }
    /* Chunks pass through once, and would only push the caller's data out of the processor's cache. */
    sqlite3_exec(twin->db, "PRAGMA cache_size = 32", NULL, NULL, NULL);
    return twin;
}

void sea_reader_close(struct sea_reader *reader)
{
    if (!reader)
        return;
    for (sqlite3_stmt **statement = sea_map_first(&reader->statements); statement; statement = sea_map_next(statement))
        sqlite3_finalize(*statement);
    sea_map_clear(&reader->statements);
    sqlite3_close(reader->db);
    sqlite3_close(reader->tail.db);
    sea_reader_drop_batches(reader);
    sea_reader_drop_stacks(reader);
    sea_map_clear(&reader->ranks);
    sea_reader_drop_labels(reader);
    struct sea_summary *summary = &reader->summary;
    char *texts[] = { summary->path, summary->name,  summary->state,  summary->stop_reason,
                      summary->host, summary->clock, summary->boot_id };
    for (size_t i = 0; i < SEA_COUNT(texts); i++)
        free(texts[i]);
    free(reader);
}

sqlite3 *sea_reader_db(struct sea_reader *reader)
{
    return reader->db;
}

const struct sea_summary *sea_reader_summary(const struct sea_reader *reader)
{
    return &reader->summary;
}

bool sea_reader_may_have(struct sea_reader *reader, unsigned types)
{
    /* A statement that fails gives 0, which must rule out nothing. */
    return types & ~(unsigned)SEA_KERNEL_TYPES ||
           !sea_select_int(reader->db, "SELECT NOT EXISTS (SELECT 1 FROM track WHERE kind = '" SEA_KERNEL_TRACK "')");
}

bool sea_reader_has(struct sea_reader *reader, unsigned types)
{
    if (!sea_reader_may_have(reader, types))
        return false;
    sqlite3_stmt *row = sea_reader_select(reader, "SELECT 1 FROM chunk WHERE types & ?", types, 0);
    bool has = sqlite3_step(row) == SQLITE_ROW;
    sqlite3_reset(row);
    return has;
}

int64_t sea_reader_origin(struct sea_reader *reader)
{
    int64_t origin = reader->summary.start_ts;
    for (int64_t scale = 0; scale <= SEA_OPEN_SCALE; scale++) {
        sqlite3_stmt *row =
            sea_reader_select(reader, "SELECT ts FROM chunk WHERE scale = ? AND ts < ? ORDER BY ts", scale, origin);
        if (sqlite3_step(row) == SQLITE_ROW)
            origin = sea_time_at(row, 0);
        sqlite3_reset(row);
    }
    return origin;
}

const struct sea_track_info *sea_reader_track(struct sea_reader *reader, uint32_t id)
{
    struct sea_track_info *track = &reader->tracks[id % SEA_CACHED_TRACKS];
    if (track->id == id)
        return track;
    *track = (struct sea_track_info){ .id = id };
    sqlite3_stmt *row = sea_reader_select(
        reader,
        "SELECT k.upid, k.utid, p.pid, t.tid,"
        " EXISTS (SELECT 1 FROM process WHERE pid = p.pid AND upid < p.upid),"
        " EXISTS (SELECT 1 FROM thread WHERE upid = t.upid AND tid = t.tid AND utid < t.utid),"
        " EXISTS (SELECT 1 FROM track WHERE upid = k.upid AND name = k.name AND kind = k.kind AND id != k.id)"
        " FROM track k LEFT JOIN process p ON p.upid = k.upid LEFT JOIN thread t ON t.utid = k.utid WHERE k.id = ?",
        id, 0);
    if (sqlite3_step(row) == SQLITE_ROW)
        *track = (struct sea_track_info){
            .id = id,
            .upid = (uint32_t)sqlite3_column_int64(row, 0),
            .utid = (uint32_t)sqlite3_column_int64(row, 1),
            .pid = sqlite3_column_int(row, 2),
            .tid = sqlite3_column_int(row, 3),
            .reuses_pid = sqlite3_column_int(row, 4),
            .reuses_tid = sqlite3_column_int(row, 5),
            .shares_name = sqlite3_column_int(row, 6),
        };
    sqlite3_reset(row);
    return track;
}
