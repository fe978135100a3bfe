/* api/find, api/flows and api/arrows. */
#include "client/seactl/view/view.h"

void sea_view_find_labels(const struct sea_view *view, const char *name, const char *text, int64_t after,
                          uint32_t **labels)
{
    sqlite3_stmt *row = sea_reader_select(view->reader,
                                          "SELECT l.id FROM label l LEFT JOIN symbol s ON s.id = l.symbol_id"
                                          " WHERE l.id > ?1 AND (coalesce(l.name, s.name, '') = ?3"
                                          " OR (?2 AND ?3 NOT NULL AND group_numbers(coalesce(l.name, s.name)) = ?3)"
                                          " OR instr(lower(coalesce(l.name, s.name)), lower(?4))) ORDER BY l.id",
                                          after, view->groups_numbers);
    sqlite3_bind_text(row, 3, name, -1, SQLITE_TRANSIENT);
    sqlite3_bind_text(row, 4, text, -1, SQLITE_TRANSIENT);
    while (sqlite3_step(row) == SQLITE_ROW)
        arrput(*labels, (uint32_t)sqlite3_column_int64(row, 0));
    sqlite3_reset(row);
}

void sea_view_find_symbols(struct sea_reader *reader, const char *text, int64_t after, uint32_t **symbols)
{
    sqlite3_stmt *row = sea_reader_select(
        reader, "SELECT id FROM symbol WHERE id > ?1 AND instr(lower(name), lower(?3)) ORDER BY id", after, 0);
    sqlite3_bind_text(row, 3, text, -1, SQLITE_TRANSIENT);
    while (sqlite3_step(row) == SQLITE_ROW)
        arrput(*symbols, (uint32_t)sqlite3_column_int64(row, 0));
    sqlite3_reset(row);
}

static void write_event(char **out, struct sea_view *view, const struct sea_timeline_search *search)
{
    sea_json_add_event(out, NULL, view, search->found.id);
}

/* Parameters: text or name; ts and id, to go on from; backward; from, to and tracks; shortest and longest. */
void sea_answer_find(struct sea_request *request)
{
    struct sea_timeline_search search = { .is_backward = sea_request_text(request, "backward") };
    const char *name = sea_request_text(request, "name"), *text = sea_request_text(request, "text");
    if (!name && !text)
        request->bad_parameter = "text";
    sea_view_find_labels(request->view, name, text, 0, &search.names.labels);
    sea_view_find_symbols(request->view->reader, text, 0, &search.names.symbols);
    search.from.ts = search.is_backward ? INT64_MAX : INT64_MIN;
    if (sea_request_text(request, "ts"))
        search.from = (struct sea_timeline_position){ sea_request_time(request, "ts"),
                                                      sea_request_int(request, "id", 0, INT64_MAX) };
    search.tracks = sea_request_tracks(request, SEA_MAX_SELECTED_TRACKS);
    search.window = sea_request_window(request);
    if ((search.is_timed = sea_request_text(request, "shortest"))) {
        search.shortest = sea_request_int(request, "shortest", 0, INT64_MAX);
        search.longest = sea_request_int(request, "longest", 0, INT64_MAX);
    }
    sea_jobs_begin_search(request, &search, write_event);
}

static void write_flows(char **out, struct sea_view *view, const struct sea_timeline_search *search)
{
    sea_json_open(out, NULL, '[');
    SEA_EACH(flow, search->flows)
        sea_json_add_flow(out, view, flow, true);
    sea_json_close(out, ']');
}

/* Parameters: id, with from and to as its ends. */
void sea_answer_flows(struct sea_request *request)
{
    struct sea_timeline_search search = { .from.id = sea_request_int(request, "id", 1, INT64_MAX),
                                          .window = sea_request_window(request),
                                          .wants_flows = true };
    sea_jobs_begin_search(request, &search, write_flows);
}

/* The track and the time of both ends of each. Null if there are too many, as some of them would mislead. */
static void write_arrows(char **out, struct sea_view *view, const struct sea_timeline_search *search)
{
    if (search->has_more_flows) {
        sea_append_text(out, "null");
        return;
    }
    sea_json_open(out, NULL, '[');
    SEA_EACH(flow, search->flows) {
        sea_json_open(out, NULL, '[');
        for (int end = 0; end < 2; end++) {
            const struct sea_anchor *anchor = end ? &flow->to : &flow->from;
            sea_json_add(out, NULL, sea_track_of(anchor->id));
            sea_json_add(out, NULL, sea_view_time(view, anchor->ts));
        }
        sea_json_close(out, ']');
    }
    sea_json_close(out, ']');
}

/* The messages that are on their way at some time between from and to. */
void sea_answer_arrows(struct sea_request *request)
{
    struct sea_timeline_search search = { .window = sea_request_window(request), .wants_flows = true };
    sea_view_find_labels(request->view, "message", NULL, 0, &search.names.labels);
    sea_jobs_begin_search(request, &search, write_arrows);
}
