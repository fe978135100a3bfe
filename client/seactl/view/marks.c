/* api/marks?from&to&shift&tracks: one picture. It has up to some 100,000 marks, so it is written as plain numbers:
 *   marks     track, shape + 8 * incomplete, row, start - from, length, count, label, id's track, id's ordinal
 *   counters  track, start - from, length, count, id's track, id's ordinal, lowest, highest, last
 * A length of -1 is a slice that is still running. */
#include "client/seactl/view/view.h"

#include "analysis/values.h"

enum { MAX_TRACKS = 512, MAX_NAME_BYTES = 200, MAX_LOSSES = 20000, READING_NS = 50 * SEA_NS_PER_MS };

struct answer {
    struct sea_view *view;
    int64_t from;
    char *marks, *counters, *names; /* stb_ds arrays, in which each item is followed by a comma */
    struct sea_map named;
    uint32_t recently_named[1024];
};

static void put_ints(char **out, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sea_json_int(out, numbers[i]);
        arrput(*out, ',');
    }
}

static void put_name(struct answer *answer, uint32_t label)
{
    uint32_t *recent = &answer->recently_named[label % SEA_COUNT(answer->recently_named)];
    if (*recent == label || sea_map_find(&answer->named, &label, sizeof(label)))
        return;
    *recent = label;
    sea_map_add(&answer->named, &label, sizeof(label), 1);
    const char *name = sea_reader_label(answer->view->reader, label)->name;
    put_ints(&answer->names, &(int64_t){ label }, 1);
    arrput(answer->names, '"');
    if (name)
        sea_text_append_json(&answer->names, name, strnlen(name, MAX_NAME_BYTES));
    sea_append_text(&answer->names, "\",");
}

static void put_mark(void *context, const struct sea_mark *mark)
{
    struct answer *answer = context;
    int64_t start = mark->ts - answer->from, length = mark->end_ts == SEA_MAX_TIME ? -1 : mark->end_ts - mark->ts;
    uint32_t home = sea_track_of(mark->id);
    int64_t ordinal = mark->id - sea_first_id_of(home), count = (int64_t)mark->count;
    if (mark->shape == SEA_SHAPE_COUNTER) {
        const int64_t numbers[] = { mark->track, start, length, count, home, ordinal };
        const double values[] = { mark->low, mark->high, mark->last };
        put_ints(&answer->counters, numbers, SEA_COUNT(numbers));
        for (size_t i = 0; i < SEA_COUNT(values); i++) {
            bool is_whole = values[i] > -1e15 && values[i] < 1e15 && values[i] == (double)(int64_t)values[i];
            struct sea_value value =
                is_whole ? sea_int((int64_t)values[i]) : (struct sea_value){ SEA_REAL, .real = values[i] };
            sea_json_value(&answer->counters, &value);
            arrput(answer->counters, ',');
        }
        return;
    }
    const int64_t numbers[] = {
        mark->track, mark->shape + 8 * mark->incomplete, mark->row, start, length, count, mark->label, home, ordinal
    };
    put_ints(&answer->marks, numbers, SEA_COUNT(numbers));
    if (mark->shape <= SEA_SHAPE_INSTANT)
        put_name(answer, mark->label);
}

/* A thread's losses that begin in one cell are merged. */
static void add_losses(char **out, const struct sea_view *view, const struct sea_picture *picture)
{
    sqlite3_stmt *rows = sea_reader_select(
        view->reader,
        "SELECT upid, utid, min(ts) - ?4 AS start, max(ts + coalesce(dur, 0)) - ?4 AS 'end', min(reason) AS reason,"
        " iif(count(events) = count(*), CAST(total(events) AS INTEGER), NULL) AS events"
        " FROM loss WHERE ts <= ?2 AND ts + coalesce(dur, 0) >= ?1 GROUP BY upid, utid, ts >> ?3"
        " ORDER BY upid, utid LIMIT ?5",
        picture->window.from, picture->window.to);
    sqlite3_bind_int(rows, 3, picture->shift);
    sqlite3_bind_int64(rows, 4, view->origin);
    sqlite3_bind_int(rows, 5, MAX_LOSSES);
    sea_json_add_rows(out, "losses", rows);
}

static void add_list(char **out, const char *key, char *items)
{
    sea_json_open(out, key, '[');
    sea_append(out, items, items ? arrlenu(items) - 1 : 0);
    sea_json_close(out, ']');
    arrfree(items);
}

static void draw(struct sea_request *request, struct sea_picture picture)
{
    struct answer answer = { request->view, picture.window.from };
    picture.context = &answer;
    bool is_exact = sea_timeline_draw(request->view->timeline, &picture, sea_now_ns() + READING_NS);
    sea_map_clear(&answer.named);

    char *json = NULL;
    sea_json_open(&json, NULL, '{');
    sea_json_add(&json, "isExact", is_exact);
    add_list(&json, "marks", answer.marks);
    add_list(&json, "counters", answer.counters);
    add_list(&json, "names", answer.names);
    add_losses(&json, request->view, &picture);
    sea_json_close(&json, '}');
    sea_reply_json(request->http, json);
}

void sea_answer_marks(struct sea_request *request)
{
    uint32_t *tracks = sea_request_tracks(request, MAX_TRACKS);
    struct sea_window window = sea_request_window(request);
    int shift = (int)sea_request_int(request, "shift", 0, SEA_MAX_SHIFT);
    if (!request->bad_parameter && (window.to - window.from) >> shift >= SEA_MAX_CELLS)
        request->bad_parameter = "shift";
    if (!sea_request_is_refused(request))
        draw(request, (struct sea_picture){ window, shift, tracks, put_mark });
    arrfree(tracks);
}
