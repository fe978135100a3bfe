/* The parts of the JSON that come from plain tables: names, losses and the session's own facts. */
#include "storage/export/json_private.h"

#include <inttypes.h>

#define REUSES_PID "EXISTS (SELECT 1 FROM process WHERE pid = p.pid AND upid < p.upid)"

typedef void row_writer(struct sea_json *json, sqlite3_stmt *row);

static int each_row(struct sea_json *json, const char *sql, row_writer *write, struct sea_error *error)
{
    sqlite3 *db = sea_reader_db(json->job->reader);
    sqlite3_stmt *row;
    int rc = sqlite3_prepare_v2(db, sql, -1, &row, NULL);
    while (row && (rc = sqlite3_step(row)) == SQLITE_ROW) {
        write(json, row);
        sea_json_flush(json);
    }
    rc = rc == SQLITE_DONE ? 0
                           : sea_fail(error, "%s is damaged (%s); use another copy of it",
                                      sea_reader_summary(json->job->reader)->path, sqlite3_errmsg(db));
    sqlite3_finalize(row);
    return rc;
}

static const char *text_at(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}

/* From a row that starts with upid, pid and REUSES_PID. */
static struct sea_track_info process_at(sqlite3_stmt *row)
{
    return (struct sea_track_info){ .upid = (uint32_t)sqlite3_column_int64(row, 0),
                                    .pid = sqlite3_column_int(row, 1),
                                    .reuses_pid = sqlite3_column_int(row, 2) };
}

static void put_name(struct sea_json *json, const char *what, const struct sea_track_info *track, const char *name)
{
    sea_json_open_event(json, "M", json->origin);
    sea_json_place(&json->out, track);
    sea_json_raw(&json->out, ",\"name\":");
    sea_json_string(&json->out, what);
    sea_json_raw(&json->out, ",\"args\":{\"name\":");
    sea_json_string(&json->out, name);
    sea_json_raw(&json->out, "}}");
}

static void put_process(struct sea_json *json, sqlite3_stmt *row)
{
    struct sea_track_info process = process_at(row);
    put_name(json, "process_name", &process, text_at(row, process.reuses_pid ? 4 : 3));
}

static void put_thread(struct sea_json *json, sqlite3_stmt *row)
{
    put_name(json, "thread_name", sea_reader_track(json->job->reader, (uint32_t)sqlite3_column_int64(row, 0)),
             text_at(row, 1));
}

int sea_json_names(struct sea_json *json, struct sea_error *error)
{
    if (each_row(json, "SELECT upid, pid, " REUSES_PID ", name, name || ' (pid ' || pid || ')' FROM process p",
                 put_process, error) < 0)
        return -1;
    return each_row(
        json, "SELECT id, coalesce(group_name || ' / ', '') || name FROM track WHERE kind IN ('thread', 'custom')",
        put_thread, error);
}

static void put_gap_event(struct sea_json *json, sqlite3_stmt *row, const char *phase, int64_t ts)
{
    struct sea_track_info process = process_at(row);
    sea_json_open_event(json, phase, ts);
    sea_json_place(&json->out, &process);
    sea_json_raw(&json->out, ",\"cat\":\"seatrace\",\"name\":");
    sea_json_string(&json->out, text_at(row, 5));
    if (process.upid) {
        sea_json_raw(&json->out, ",\"id2\":{\"local\":\"gap");
        sea_json_int(&json->out, (int64_t)json->last_id);
        sea_json_raw(&json->out, "\"}");
    } else {
        sea_json_raw(&json->out, ",\"s\":\"g\"");
    }
}

static int64_t time_at(sqlite3_stmt *row, int column)
{
    return SEA_MAX(SEA_MIN(sqlite3_column_int64(row, column), SEA_MAX_TIME), -SEA_MAX_TIME);
}

/* Async, since a gap does not nest with the slices that it cuts. */
static void put_gap(struct sea_json *json, sqlite3_stmt *row)
{
    int64_t ts = time_at(row, 3), end_ts = ts + time_at(row, 4);
    if (ts > json->job->window.to || end_ts < json->job->window.from)
        return;
    json->last_id++;
    bool has_process = process_at(row).upid;
    put_gap_event(json, row, has_process ? "b" : "i", ts);
    sea_json_raw(&json->out, ",\"args\":{\"reason\":");
    sea_json_string(&json->out, text_at(row, 6));
    for (int column = 7; column < sqlite3_column_count(row); column++) {
        if (sqlite3_column_type(row, column) == SQLITE_NULL)
            continue;
        arrput(json->out, ',');
        sea_json_string(&json->out, sqlite3_column_name(row, column));
        arrput(json->out, ':');
        sea_json_int(&json->out, sqlite3_column_int64(row, column));
    }
    sea_json_raw(&json->out, "}}");
    if (has_process) {
        put_gap_event(json, row, "e", end_ts);
        arrput(json->out, '}');
    }
}

#define GAPS(table, name, events) \
    "SELECT p.upid, p.pid, " REUSES_PID ", ts, dur, '" name "', reason, " events " AS events, tid" \
    " FROM " table " g LEFT JOIN process p ON p.upid = g.upid"

int sea_json_gaps(struct sea_json *json, struct sea_error *error)
{
    if (each_row(json,
                 GAPS("loss", "lost events", "events") " UNION ALL " GAPS("stall", "waited for the daemon", "NULL"),
                 put_gap, error) < 0)
        return -1;
    if (strcmp(sea_reader_summary(json->job->reader)->state, SEA_STATE_INTERRUPTED) != 0)
        return 0;
    /* No daemon has got round to marking this file's tail yet. */
    return each_row(json,
                    "SELECT 0, 0, 0, value, 0, 'lost events', 'interrupted' FROM meta WHERE key = 'end_ts'"
                    " AND NOT EXISTS (SELECT 1 FROM loss WHERE reason = 'interrupted')",
                    put_gap, error);
}

void sea_json_metadata(struct sea_json *json)
{
    const struct sea_summary *summary = sea_reader_summary(json->job->reader);
    /* Times are text here: they are too large for a reader that holds numbers as doubles. */
    char start[24], wall[24];
    snprintf(start, sizeof(start), "%" PRId64, json->origin);
    snprintf(wall, sizeof(wall), "%" PRId64,
             (int64_t)((uint64_t)summary->start_wall_ns + (uint64_t)(json->origin - summary->start_ts)));
    const char *const facts[][2] = {
        { "session", summary->name }, { "state", summary->state },     { "host", summary->host },
        { "clock", summary->clock },  { "boot_id", summary->boot_id }, { "start_ns", start },
        { "start_wall_ns", wall },
    };
    sea_json_raw(&json->out, "\"metadata\":{");
    for (size_t i = 0; i < SEA_COUNT(facts); i++) {
        sea_json_string(&json->out, facts[i][0]);
        arrput(json->out, ':');
        sea_json_string(&json->out, facts[i][1]);
        arrput(json->out, ',');
    }
    sea_json_raw(&json->out, "\"events\":");
    sea_json_int(&json->out, (int64_t)summary->ledger.stored);
    sea_json_raw(&json->out, ",\"lost\":");
    sea_json_int(&json->out, (int64_t)summary->ledger.dropped);
    arrput(json->out, '}');
}
