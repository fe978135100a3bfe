/* api/session: what the session is, which tracks it has and where its events are. A live page asks again and again. */
#include "client/seactl/view/view.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_TRACKS = 100000, DENSITY_PARTS = 600, FIRST_LOOK_NS = 20 * SEA_NS_PER_MS };

static json_t *density_json(const struct sea_view *view, struct sea_window extent)
{
    double events[DENSITY_PARTS] = { 0 };
    sea_timeline_density(view->timeline, extent, events, DENSITY_PARTS);
    json_t *parts = json_array();
    for (size_t i = 0; i < DENSITY_PARTS; i++)
        json_array_append_new(parts, json_integer((json_int_t)ceil(events[i])));
    return parts;
}

static json_t *cpus_json(const struct sea_view *view)
{
    json_t *cpus = json_array();
    for (uint32_t cpu = 0; cpu < SEA_MAX_CPUS; cpu++)
        if (sea_timeline_has_cpu(view->timeline, cpu))
            json_array_append_new(cpus, json_pack("{si si}", "cpu", cpu, "track", SEA_FIRST_CPU_TRACK + cpu));
    return cpus;
}

static json_t *tracks_json(const struct sea_view *view)
{
    json_t *track,
        *tracks = sea_rows_json(sea_reader_select(
            view->reader,
            "SELECT k.id, k.kind, coalesce(k.name, t.name) AS name, k.group_name AS 'group', k.upid, k.utid, t.tid"
            " FROM track k LEFT JOIN thread t ON t.utid = k.utid ORDER BY k.id LIMIT ?",
            MAX_TRACKS, 0));
    size_t i;
    json_array_foreach(tracks, i, track)
    {
        uint32_t id = (uint32_t)json_integer_value(json_object_get(track, "id"));
        json_object_set_new(track, "stores", json_boolean(sea_timeline_stores(view->timeline, id)));
    }
    return tracks;
}

/* Times count from the session's start, as --from does, though a picture needs only the part that has events. */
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

    json_t *answer = json_pack("{so so so so so so sI sI sb sf so so so so}", "name", sea_json_from(summary->name),
                               "state", sea_json_from(summary->state), "host", sea_json_from(summary->host), "origin",
                               json_sprintf("%" PRId64, view->origin), "from", sea_time_json(view, extent.from), "to",
                               sea_time_json(view, extent.to), "events", (json_int_t)summary->ledger.stored, "lost",
                               (json_int_t)summary->ledger.dropped, "hasUncountedLoss", summary->has_uncounted_loss,
                               "prepared", view->prepared, "problem", sea_json_from(problem), "density",
                               density_json(view, extent), "cpus", cpus_json(view), "tracks", tracks_json(view));
    json_object_set_new(
        answer, "processes",
        sea_rows_json(sea_reader_select(
            view->reader, "SELECT upid, pid, name, host, rank FROM process ORDER BY upid LIMIT ?", MAX_TRACKS, 0)));
    json_object_set_new(answer, "folded", json_integer((json_int_t)summary->ledger.folded));
    sea_reply_json(request->http, answer);
}
