/* api/marks?from&to&shift&tracks&text: one picture. It has up to some 100,000 marks, so it is written as plain numbers:
 *   marks     track, shape + 16 * incomplete, row, start - from, length, count, label, id's track, id's ordinal
 *   matches   the same, for only the events whose names hold the text
 *   counters  track, start - from, length, count, id's track, id's ordinal, whether a value is not finite, lowest,
 *             highest, last
 * A length of -1 is a slice that is still running. */
#include "client/seactl/view/view.h"

#include "analysis/values.h"
#include "storage/read/stacks.h"

enum {
    MAX_TRACKS = 512,
    MAX_NAME_BYTES = 200,
    MAX_LOSSES = 20000,
    READING_NS = 50 * SEA_NS_PER_MS,
    MATCHES_BUDGET_BYTES = 32 << 20,
};

struct answer {
    struct sea_view *view;
    int64_t from;
    char *marks, *matches, *counters; /* stb_ds arrays, in which each item is followed by a comma */
    char *names;
    bool is_matching;
    struct sea_map named;
    int64_t recently_named[1024];
};

static void put_ints(char **out, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sea_json_int(out, numbers[i]);
        arrput(*out, ',');
    }
}

/* The key of a label is its id, and that of a symbol -1 less its id. */
static void put_name(struct answer *answer, const struct sea_mark *mark)
{
    struct sea_reader *reader = answer->view->reader;
    int64_t key = mark->shape == SEA_SHAPE_FRAME ? -1 - (int64_t)mark->label : mark->label;
    int64_t *recent = &answer->recently_named[mark->label % SEA_COUNT(answer->recently_named)];
    if (*recent == key || sea_map_find(&answer->named, &key, sizeof(key)))
        return;
    *recent = key;
    sea_map_add(&answer->named, &key, sizeof(key), 1);
    const char *name =
        key < 0 ? sea_reader_symbol(reader, mark->label)->name : sea_reader_label(reader, mark->label)->name;
    sea_json_add(&answer->names, NULL, key);
    sea_json_add_cut(&answer->names, name ? name : "", MAX_NAME_BYTES);
}

static void put_mark(void *context, const struct sea_mark *mark)
{
    struct answer *answer = context;
    if (answer->is_matching && (mark->shape == SEA_SHAPE_UNREAD || mark->shape == SEA_SHAPE_DAMAGED))
        return;
    int64_t start = mark->ts - answer->from, length = mark->end_ts == SEA_MAX_TIME ? -1 : mark->end_ts - mark->ts;
    uint32_t id_track = sea_track_of(mark->id);
    int64_t ordinal = mark->id - sea_first_id_of(id_track), count = (int64_t)mark->count;
    if (mark->shape == SEA_SHAPE_COUNTER) {
        const int64_t numbers[] = { mark->track, start, length, count, id_track, ordinal, mark->incomplete };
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
        mark->track, mark->shape + 16 * mark->incomplete, mark->row, start, length, count, mark->label, id_track,
        ordinal
    };
    put_ints(answer->is_matching ? &answer->matches : &answer->marks, numbers, SEA_COUNT(numbers));
    if (mark->shape <= SEA_SHAPE_INSTANT || mark->shape == SEA_SHAPE_FRAME)
        put_name(answer, mark);
}

#define LOSSES_IN_WINDOW \
    " FROM loss WHERE ts <= ?2 AND ts + coalesce(dur, 0) >= ?1 GROUP BY upid, utid, reason, ts >> ?3"

/* The picture's cells, or wider ones if those would give too many losses. */
static int shift_for_losses(struct sea_reader *reader, const struct sea_picture *picture)
{
    int shift = picture->shift;
    for (int64_t count = INT64_MAX; count > MAX_LOSSES && shift < SEA_MAX_SHIFT;) {
        sqlite3_stmt *row = sea_reader_select(reader, "SELECT count(*) FROM (SELECT 1" LOSSES_IN_WINDOW ")",
                                              picture->window.from, picture->window.to);
        sqlite3_bind_int(row, 3, shift);
        count = sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_int64(row, 0) : 0;
        sqlite3_reset(row);
        if (count > MAX_LOSSES)
            shift += (int)sea_scale_of(0, count / MAX_LOSSES) + 1;
    }
    return SEA_MIN(shift, SEA_MAX_SHIFT);
}

/* A thread's losses that begin in one cell are merged. Each process's last loss before the window is there too, as it
 * ends the value with which a counter would enter. */
static void add_losses(char **out, const struct sea_view *view, const struct sea_picture *picture)
{
    int shift = shift_for_losses(view->reader, picture);
    sqlite3_stmt *rows = sea_reader_select(
        view->reader,
        "SELECT upid, utid, min(ts) - ?4 AS start, max(ts + coalesce(dur, 0)) - ?4 AS 'end', reason,"
        " iif(count(events) = count(*), CAST(total(events) AS INTEGER), NULL) AS events" LOSSES_IN_WINDOW
        " UNION ALL SELECT upid, utid, ts - ?4, max(ts + coalesce(dur, 0)) - ?4, reason, events FROM loss"
        " WHERE ts + coalesce(dur, 0) < ?1 GROUP BY upid",
        picture->window.from, picture->window.to);
    sqlite3_bind_int(rows, 3, shift);
    sqlite3_bind_int64(rows, 4, view->origin);
    sea_json_add_rows(out, "losses", rows);
}

/* The summaries of only the events that match, so that a few of them are not lost among many others. */
static struct sea_timeline_index *matches_of(struct sea_view *view, const char *text)
{
    struct sea_view_matches *matches = &view->matches;
    bool is_same = matches->text && strcmp(text, matches->text) == 0;
    if (!matches->timeline)
        matches->timeline = sea_timeline_new(MATCHES_BUDGET_BYTES);
    if (!is_same) {
        free(matches->text);
        arrfree(matches->names.labels);
        matches->text = sea_strdup(text);
        arrfree(matches->names.symbols);
        matches->last_label = matches->last_symbol = 0;
    }
    if (matches->updated_at != view->opened_at) /* a failure leaves it empty, and the other index reports the same */
        sea_timeline_update(matches->timeline, view->reader, &(struct sea_error){ 0 });
    matches->updated_at = view->opened_at;
    sqlite3 *db = sea_reader_db(view->reader);
    sqlite3_exec(db, "BEGIN", NULL, NULL, NULL);
    sea_view_find_labels(view, NULL, text, matches->last_label, &matches->names.labels);
    sea_view_find_symbols(view->reader, text, matches->last_symbol, &matches->names.symbols);
    matches->last_label = sea_select_int(db, "SELECT max(id) FROM label");
    matches->last_symbol = sea_select_int(db, "SELECT max(id) FROM symbol");
    sqlite3_exec(db, "COMMIT", NULL, NULL, NULL);
    sea_timeline_filter(matches->timeline, view->timeline, matches->names, is_same);
    return matches->timeline;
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
    const char *text = sea_request_text(request, "text");
    if ((answer.is_matching = text))
        is_exact &= sea_timeline_draw(matches_of(request->view, text), &picture, sea_now_ns() + READING_NS / 2);
    sea_map_clear(&answer.named);

    char *json = NULL;
    sea_json_open(&json, NULL, '{');
    sea_json_add(&json, "isExact", is_exact);
    add_list(&json, "marks", answer.marks);
    add_list(&json, "counters", answer.counters);
    add_list(&json, "matches", answer.matches);
    arrput(answer.names, ',');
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
