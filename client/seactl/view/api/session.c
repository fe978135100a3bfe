/* api/session: what the session is, which tracks it has and where its events are. A live page asks again and again. */
#include "client/seactl/view/view.h"

#include "analysis/warnings.h"

#include <math.h>

enum { MAX_TRACKS = 100000, DENSITY_PARTS = 600, FIRST_LOOK_NS = 20 * SEA_NS_PER_MS };

static void add_density(char **out, const struct sea_view *view, struct sea_window extent)
{
    double events[DENSITY_PARTS] = { 0 };
    sea_timeline_density(view->timeline, extent, events, DENSITY_PARTS);
    sea_json_open(out, "density", '[');
    for (size_t i = 0; i < DENSITY_PARTS; i++)
        sea_json_add(out, NULL, (int64_t)ceil(events[i]));
    sea_json_close(out, ']');
}

static void add_cpus(char **out, const struct sea_view *view)
{
    sea_json_open(out, "cpus", '[');
    for (uint32_t cpu = 0; cpu < SEA_MAX_CPUS; cpu++) {
        if (!sea_timeline_has_cpu(view->timeline, cpu))
            continue;
        sea_json_open(out, NULL, '{');
        sea_json_add(out, "cpu", cpu);
        sea_json_add(out, "track", (int32_t)(SEA_FIRST_CPU_TRACK + cpu));
        sea_json_close(out, '}');
    }
    sea_json_close(out, ']');
}

static void add_tracks(char **out, const struct sea_view *view)
{
    sqlite3_stmt *row = sea_reader_select(
        view->reader,
        "SELECT k.id, k.kind, coalesce(k.name, t.name) AS name, k.group_name AS 'group', k.upid, k.utid, t.tid"
        " FROM track k LEFT JOIN thread t ON t.utid = k.utid ORDER BY k.id LIMIT ?",
        MAX_TRACKS, 0);
    sea_json_open(out, "tracks", '[');
    while (sqlite3_step(row) == SQLITE_ROW) {
        sea_json_open(out, NULL, '{');
        sea_json_add_columns(out, row);
        int64_t end_ts;
        if (sea_timeline_track_end(view->timeline, (uint32_t)sqlite3_column_int64(row, 0), &end_ts))
            sea_json_add(out, "end", sea_view_time(view, end_ts));
        else
            sea_json_add(out, "end", (const char *)NULL);
        sea_json_close(out, '}');
    }
    sea_json_close(out, ']');
    sqlite3_reset(row);
}

/* The part of the session that has events or losses. */
static struct sea_window extent_of(const struct sea_view *view)
{
    const struct sea_summary *summary = sea_reader_summary(view->reader);
    struct sea_window extent = sea_timeline_extent(view->timeline);
    if (extent.from > extent.to)
        extent = (struct sea_window){ summary->start_ts, summary->end_ts };
    if (strcmp(summary->state, SEA_STATE_RECORDING) == 0)
        extent.to = SEA_MAX(extent.to, summary->end_ts);
    sqlite3_stmt *row = sea_reader_select(
        view->reader, "SELECT min(ts), max(ts + coalesce(dur, 0)) FROM loss WHERE ts BETWEEN ?1 AND ?2 HAVING count(*)",
        summary->start_ts, summary->end_ts);
    if (sqlite3_step(row) == SQLITE_ROW) {
        extent.from = SEA_MIN(extent.from, sqlite3_column_int64(row, 0));
        extent.to = SEA_MAX(extent.to, SEA_MIN(sqlite3_column_int64(row, 1), summary->end_ts));
    }
    sqlite3_reset(row);
    extent.to = SEA_MAX(extent.to, extent.from + 1);
    return extent;
}

/* Which of the page's tabs apply. */
static void add_contents(char **out, struct sea_view *view)
{
    struct sea_view_kinds *kinds = &view->kinds;
    sqlite3_stmt *row =
        sea_reader_select(view->reader,
                          "SELECT max(id), max(kind IN ('send', 'message')), max(kind IN ('wait', 'runtime'))"
                          " FROM label WHERE id > ? HAVING count(*)",
                          kinds->last_label, 0);
    if (sqlite3_step(row) == SQLITE_ROW) {
        kinds->last_label = sqlite3_column_int64(row, 0);
        kinds->has_messages |= sqlite3_column_int(row, 1);
        kinds->has_waits |= sqlite3_column_int(row, 2);
    }
    sqlite3_reset(row);
    unsigned types = sea_timeline_types(view->timeline);
    bool is_aggregate = sea_is_aggregate(view->reader);
    sea_json_add(out, "isAggregate", is_aggregate);
    const char *const keys[] = { "hasSlices", "hasSamples", "hasBlocked" };
    const unsigned measured[] = { SEA_TYPE_BIT(SEA_SLICE), SEA_TYPE_BIT(SEA_SAMPLE),
                                  SEA_TYPE_BIT(SEA_BLOCKED_SAMPLE) | SEA_TYPE_BIT(SEA_OFF_CPU) };
    for (enum sea_measure measure = SEA_MEASURE_SLICES; measure <= SEA_MEASURE_BLOCKED; measure++)
        sea_json_add(out, keys[measure],
                     (bool)(is_aggregate ? sea_has_measure(view->reader, measure) : types & measured[measure]));
    sea_json_add(out, "hasMessages", (bool)(kinds->has_messages && !is_aggregate));
    sea_json_add(out, "hasWaits", (bool)(kinds->has_waits && !is_aggregate));
    sea_json_add(out, "baseline", view->baseline_name);
}

/* While a session records, the page's count of lost events is enough. */
static void add_warnings(char **out, struct sea_reader *reader)
{
    bool is_recording = strcmp(sea_reader_summary(reader)->state, SEA_STATE_RECORDING) == 0;
    sea_json_give_texts(out, "warnings", is_recording ? NULL : sea_loss_warnings(reader, NULL));
}

/* Getting here shows that the session is still there. */
void sea_answer_status(struct sea_request *request)
{
    sea_reply(request->http, HTTP_OK, "application/json", "{}", strlen("{}"));
}

void sea_answer_session(struct sea_request *request)
{
    struct sea_view *view = request->view;
    if (view->prepared < 1) /* a small session is then whole in the first answer */
        view->prepared = sea_timeline_prepare(view->timeline, sea_now_ns() + FIRST_LOOK_NS);
    const struct sea_summary *summary = sea_reader_summary(view->reader);
    struct sea_window extent = extent_of(view);
    bool has_more_tracks = sea_select_int(sea_reader_db(view->reader), "SELECT max(id) FROM track") > MAX_TRACKS;
    const char *problem = sea_timeline_damage(view->timeline);
    if (!problem && has_more_tracks)
        problem = "only the session's first 100,000 tracks are shown; 'seactl query' and 'seactl report' read them all";

    char *json = NULL;
    sea_json_open(&json, NULL, '{');
    sea_json_add(&json, "name", summary->name);
    sea_json_add(&json, "state", summary->state);
    sea_json_add(&json, "stopReason", summary->stop_reason);
    sea_json_add(&json, "generation", view->generation);
    sea_json_add(&json, "start", sea_view_time(view, summary->start_ts));
    sea_json_add(&json, "host", summary->host);
    sea_json_add_decimal(&json, "origin", view->origin);
    sea_json_add(&json, "from", sea_view_time(view, extent.from));
    sea_json_add(&json, "to", sea_view_time(view, extent.to));
    sea_json_add(&json, "events", summary->ledger.stored);
    sea_json_add(&json, "lost", summary->ledger.dropped);
    sea_json_add(&json, "folded", summary->ledger.folded);
    sea_json_add(&json, "evicted", summary->ledger.evicted);
    sea_json_add(&json, "hasUncountedLoss", summary->has_uncounted_loss);
    sea_json_add(&json, "prepared", view->prepared);
    sea_json_add(&json, "problem", problem);
    add_warnings(&json, view->reader);
    add_contents(&json, view);
    add_density(&json, view, extent);
    add_cpus(&json, view);
    add_tracks(&json, view);
    sea_json_add_rows(&json, "processes",
                      sea_reader_select(view->reader,
                                        "SELECT upid, pid, name, host, rank FROM process ORDER BY upid LIMIT ?",
                                        MAX_TRACKS, 0));
    sea_json_close(&json, '}');
    sea_reply_json(request->http, json);
}
