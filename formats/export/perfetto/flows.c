/* Perfetto wants a flow's number on both of its events, and the session notes a flow on one. So flows are gathered
 * beforehand, in a temporary database, which spills to disk. */
#include "formats/export/perfetto/private.h"

struct candidates {
    const struct sea_export *job;
    int64_t *first_ids;
};

/* A chunk's first byte says which columns it has, so most need no decoding. */
static void note_candidate(void *context, sqlite3_stmt *row)
{
    struct candidates *candidates = context;
    int64_t first_id = sqlite3_column_int64(row, 0);
    const uint8_t *columns = sqlite3_column_blob(row, 1);
    if ((sqlite3_column_int(row, 2) || (columns && *columns & 1U << SEA_ANNOTATIONS)) &&
        sea_export_wants_track(candidates->job, sea_track_of(first_id)))
        arrput(candidates->first_ids, first_id);
}

static int fail(struct sea_perfetto *trace, struct sea_error *error)
{
    return sea_fail(error, "cannot keep the flows in a temporary file: %s; make room in TMPDIR",
                    sqlite3_errmsg(trace->flows));
}

static bool open_flows(struct sea_perfetto *trace)
{
    return sqlite3_open("", &trace->flows) == SQLITE_OK &&
           sqlite3_exec(trace->flows,
                        "PRAGMA journal_mode = OFF; BEGIN; CREATE TABLE flow_end(event_id, number, ts, kind,"
                        " PRIMARY KEY(event_id, number)) WITHOUT ROWID",
                        NULL, NULL, NULL) == SQLITE_OK &&
           sqlite3_prepare_v2(trace->flows, "INSERT OR IGNORE INTO flow_end VALUES(?, ?, ?, ?)", -1,
                              &trace->add_flow_end, NULL) == SQLITE_OK &&
           sqlite3_prepare_v2(trace->flows, "SELECT * FROM flow_end WHERE event_id >= ? AND event_id < ?", -1,
                              &trace->find_flow_ends, NULL) == SQLITE_OK;
}

static bool add_end(struct sea_perfetto *trace, const struct sea_anchor *anchor, int64_t number, uint32_t kind)
{
    const int64_t values[] = { anchor->id, number, anchor->ts, kind };
    for (size_t i = 0; i < SEA_COUNT(values); i++)
        sqlite3_bind_int64(trace->add_flow_end, (int)i + 1, values[i]);
    sqlite3_step(trace->add_flow_end);
    return sqlite3_reset(trace->add_flow_end) == SQLITE_OK;
}

static int add_flows(struct sea_perfetto *trace, const struct sea_batch *batch, int64_t *count, struct sea_error *error)
{
    SEA_EACH(flow, batch->annotations) {
        if (!sea_export_wants_flow(trace->job, flow))
            continue;
        ++*count;
        if ((!trace->flows && !open_flows(trace)) || !add_end(trace, &flow->to, *count, flow->label) ||
            !add_end(trace, &flow->from, *count, 0))
            return fail(trace, error);
    }
    return 0;
}

int sea_perfetto_gather_flows(struct sea_perfetto *trace, struct sea_error *error)
{
    const struct sea_export *job = trace->job;
    struct candidates candidates = { job };
    char *sql = sea_chunks_sql(job, ~0U,
                               "first_id, data, EXISTS (SELECT 1 FROM late_note"
                               " WHERE event_id >= c.first_id AND event_id < c.first_id + c.events)",
                               "id");
    int rc = sea_export_each_row(job, sql, note_candidate, &candidates, error);
    free(sql);
    int64_t count = 0;
    for (size_t i = 0; rc == 0 && i < arrlenu(candidates.first_ids); i++) {
        const struct sea_batch *batch;
        if ((rc = sea_reader_pin(job->reader, candidates.first_ids[i], &batch, error)) == 0 && batch)
            rc = add_flows(trace, batch, &count, error) < 0 ? -1 : sea_export_go_on(job, 0, error);
        sea_reader_unpin(batch);
    }
    arrfree(candidates.first_ids);
    return rc;
}

int sea_perfetto_find_flow_ends(struct sea_perfetto *trace, const struct sea_batch *batch, struct sea_error *error)
{
    sqlite3_stmt *row = trace->find_flow_ends;
    sea_array_clear(trace->flow_ends);
    if (!row)
        return 0;
    sqlite3_bind_int64(row, 1, batch->first_id);
    sqlite3_bind_int64(row, 2, batch->first_id + arrlen(batch->events));
    while (sqlite3_step(row) == SQLITE_ROW)
        arrput(trace->flow_ends, ((struct sea_flow_end){ sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2),
                                                         (uint32_t)(sqlite3_column_int64(row, 0) - batch->first_id),
                                                         (uint32_t)sqlite3_column_int64(row, 3) }));
    return sqlite3_reset(row) == SQLITE_OK ? 0 : fail(trace, error);
}

/* An arrow runs from the step that comes first, so a flow that arrives during a slice goes on the slice's end. */
void sea_perfetto_put_flows(struct sea_perfetto *trace, const struct sea_event *event,
                            const struct sea_export_step *step)
{
    size_t first = 0, count = arrlenu(trace->flow_ends);
    for (size_t last = count; first < last;) {
        size_t middle = (first + last) / 2;
        if (trace->flow_ends[middle].index < step->index)
            first = middle + 1;
        else
            last = middle;
    }
    char *kinds = NULL;
    for (size_t i = first; i < count && trace->flow_ends[i].index == step->index; i++) {
        const struct sea_flow_end *end = &trace->flow_ends[i];
        if (step->is_end == (event->type == SEA_SLICE && end->kind && end->ts > event->ts))
            sea_pb_fixed64(&trace->out, EVENT_FLOW_ID, (uint64_t)end->number);
        if (end->kind && !step->is_end)
            sea_append_format(&kinds, "%s%s", kinds ? ", " : "",
                              sea_or_empty(sea_reader_label(trace->job->reader, end->kind)->name));
    }
    if (kinds)
        sea_perfetto_annotate(&trace->out, "flow_kind",
                              (struct sea_value){ SEA_TEXT, (uint32_t)arrlenu(kinds), .text = kinds });
    arrfree(kinds);
}

void sea_perfetto_free_flows(struct sea_perfetto *trace)
{
    sqlite3_finalize(trace->add_flow_end);
    sqlite3_finalize(trace->find_flow_ends);
    sqlite3_close(trace->flows);
    arrfree(trace->flow_ends);
}
