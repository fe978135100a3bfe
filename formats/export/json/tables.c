/* The parts of the JSON that come from plain tables: names, losses and the session's own facts. */
#include "formats/export/json/private.h"

#include "analysis/warnings.h"

#include <inttypes.h>

static void put_name(struct sea_json *json, const char *what, const struct sea_track_info *track, const char *name,
                     sqlite3_stmt *facts)
{
    sea_json_open_event(json, "M", json->origin);
    sea_json_place(&json->out, track);
    sea_append_text(&json->out, ",\"name\":");
    sea_json_string(&json->out, what);
    sea_append_text(&json->out, ",\"args\":{\"name\":");
    sea_json_string(&json->out, name);
    for (int i = 0, count = sqlite3_step(facts) == SQLITE_ROW ? sqlite3_column_count(facts) : 0; i < count; i++) {
        int type = sqlite3_column_type(facts, i);
        if (type == SQLITE_NULL)
            continue;
        sea_append_format(&json->out, ",\"%s\":", sqlite3_column_name(facts, i));
        if (type == SQLITE_INTEGER)
            sea_json_int(&json->out, sqlite3_column_int64(facts, i));
        else
            sea_json_string(&json->out, sea_column_text(facts, i));
    }
    sqlite3_reset(facts);
    sea_append_text(&json->out, "}}");
    sea_json_flush(json);
}

static void put_process(void *context, const struct sea_track_info *process, const char *name)
{
    struct sea_json *json = context;
    put_name(json, "process_name", process, name,
             sea_reader_select(json->job->reader,
                               "SELECT pid AS pid, name AS comm, cmdline AS cmdline, host AS host, uid AS uid, cgroup "
                               "AS cgroup, unit AS unit, rank AS rank FROM process WHERE upid = ?",
                               process->upid, 0));
}

static void put_thread(void *context, const struct sea_track_info *track, const char *name)
{
    struct sea_json *json = context;
    put_name(json, "thread_name", track, name,
             sea_reader_select(json->job->reader,
                               "SELECT t.tid AS tid, k.kind AS kind, iif(k.kind = 'custom', k.name, NULL) AS track, "
                               "k.group_name AS [group] FROM track k LEFT JOIN thread t USING (utid) WHERE k.id = ?",
                               track->id, 0));
}

int sea_json_names(struct sea_json *json, struct sea_error *error)
{
    if (sea_export_each_process(json->job, put_process, json, error) < 0)
        return -1;
    return sea_export_each_thread(json->job, put_thread, json, error);
}

static void put_gap_event(struct sea_json *json, const struct sea_gap *gap, const char *phase, int64_t ts)
{
    sea_json_open_event(json, phase, ts);
    sea_json_place(&json->out, &gap->process);
    sea_append_text(&json->out, ",\"cat\":\"seatrace\",\"name\":");
    sea_json_string(&json->out, gap->name);
    if (gap->process.upid)
        sea_append_format(&json->out, ",\"id2\":{\"local\":\"gap%" PRIu64 "\"}", json->last_id);
    else
        sea_append_text(&json->out, ",\"s\":\"g\"");
}

/* Async, since a gap does not nest with the slices that it cuts. */
static void put_gap(void *context, const struct sea_gap *gap)
{
    struct sea_json *json = context;
    json->last_id++;
    put_gap_event(json, gap, gap->process.upid ? "b" : "i", gap->ts);
    sea_append_text(&json->out, ",\"args\":{\"reason\":");
    sea_json_string(&json->out, gap->reason);
    if (gap->events.type != SEA_NULL)
        sea_append_format(&json->out, ",\"events\":%" PRId64, gap->events.integer);
    if (gap->skipped_ns.type != SEA_NULL)
        sea_append_format(&json->out, ",\"skipped_ns\":%" PRId64, gap->skipped_ns.integer);
    if (gap->tid.type != SEA_NULL)
        sea_append_format(&json->out, ",\"tid\":%" PRId64, gap->tid.integer);
    sea_append_text(&json->out, "}}");
    if (gap->process.upid) {
        put_gap_event(json, gap, "e", gap->end_ts);
        arrput(json->out, '}');
    }
    sea_json_flush(json);
}

int sea_json_gaps(struct sea_json *json, struct sea_error *error)
{
    return sea_export_each_gap(json->job, put_gap, json, error);
}

void sea_json_metadata(struct sea_json *json)
{
    const struct sea_summary *summary = sea_reader_summary(json->job->reader);
    /* Times are text here: they are too large for a reader that holds numbers as doubles. */
    char start[24], end[24], wall[24];
    snprintf(end, sizeof(end), "%" PRId64, summary->end_ts);
    snprintf(start, sizeof(start), "%" PRId64, json->origin);
    snprintf(wall, sizeof(wall), "%" PRId64, sea_export_wall_ns(json->job, json->origin));
    const char *const facts[][2] = {
        { "session", summary->name },
        { "state", summary->state },
        { "host", summary->host },
        { "clock", summary->clock },
        { "boot_id", summary->boot_id },
        { "start_ns", start },
        { "end_ns", end },
        { "start_wall_ns", wall },
        { "seatrace", "1" },
    };
    sea_append_text(&json->out, "\"metadata\":{");
    for (size_t i = 0; i < SEA_COUNT(facts); i++) {
        sea_json_string(&json->out, facts[i][0]);
        arrput(json->out, ':');
        sea_json_string(&json->out, facts[i][1]);
        arrput(json->out, ',');
    }
    sea_append_text(&json->out, "\"events\":");
    sea_json_int(&json->out, (int64_t)summary->ledger.stored);
    sea_append_text(&json->out, ",\"lost\":");
    sea_json_int(&json->out, (int64_t)summary->ledger.dropped);
    char **warnings = sea_loss_warnings(json->job->reader, NULL);
    SEA_EACH(warning, warnings) {
        sea_append_text(&json->out, warning == warnings ? ",\"warnings\":[" : ",");
        sea_json_string(&json->out, *warning);
    }
    sea_append_text(&json->out, warnings ? "]" : "");
    sea_free_texts(warnings);
    arrput(json->out, '}');
}
