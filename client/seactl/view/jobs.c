/* api/find, api/flows and api/profile, which may have to read the whole session. The page cancels one by hanging up. */
#include "client/seactl/view/view.h"

enum {
    MAX_JOBS = 32,
    MAX_TRACKS = 1 << 17,
    SEARCH_NS = 4 * SEA_NS_PER_MS,
    REPORT_EVERY_NS = 100 * SEA_NS_PER_MS,
    HTTP_TOO_MANY_REQUESTS = 429,
};

struct sea_job {
    struct evhttp_request *http;
    int64_t reported_at;
    bool is_analysis;
    struct sea_timeline_search search;
    struct sea_selection selection;
    enum sea_shape shape;
};

static void release(struct sea_job *job)
{
    sea_timeline_search_release(&job->search);
    sea_free_texts(job->selection.names);
    sea_free_texts(job->selection.domains);
    sea_free_texts(job->selection.kinds);
    arrfree(job->selection.tracks);
    free(job);
}

static void begin(struct sea_request *request, struct sea_job *job)
{
    if (sea_request_is_refused(request)) {
        release(job);
    } else if (arrlen(request->view->jobs) == MAX_JOBS) {
        sea_reply_error(request->http, HTTP_TOO_MANY_REQUESTS, "too many searches are running; try again");
        release(job);
    } else {
        job->http = request->http;
        job->reported_at = sea_now_ns();
        sea_reply_begin(job->http, "application/x-ndjson");
        evhttp_send_reply_start(job->http, HTTP_OK, NULL);
        arrput(request->view->jobs, job);
    }
}

/* Sends and frees `member`, a key and its value, as an object on a line. */
static void send_line(struct sea_job *job, char *member)
{
    struct evbuffer *line = evbuffer_new();
    evbuffer_add(line, "{", 1);
    evbuffer_add(line, member, arrlenu(member));
    evbuffer_add(line, "}\n", 2);
    evhttp_send_reply_chunk(job->http, line);
    evbuffer_free(line);
    arrfree(member);
}

static bool is_wanted(const struct sea_job *job)
{
    return evhttp_request_get_connection(job->http) != NULL;
}

static void report(struct sea_job *job, double done)
{
    if (sea_now_ns() - job->reported_at < REPORT_EVERY_NS)
        return;
    job->reported_at = sea_now_ns();
    char *member = NULL;
    sea_json_add(&member, "progress", done);
    send_line(job, member);
}

static void finish(struct sea_view *view, struct sea_job *job, char *member)
{
    send_line(job, member);
    evhttp_send_reply_end(job->http);
    size_t index = 0;
    while (view->jobs[index] != job)
        index++;
    arrdel(view->jobs, index);
    release(job);
}

/* The labels with the name, or else the labels that hold the text in any letter case. */
static uint32_t *labels_for(struct sea_request *request)
{
    const char *name = sea_request_text(request, "name"), *text = sea_request_text(request, "text");
    if (!name && !text)
        request->bad_parameter = "text";
    sqlite3_stmt *row = sea_reader_select(
        request->view->reader,
        "SELECT l.id FROM label l LEFT JOIN symbol s ON s.id = l.symbol_id "
        " WHERE (coalesce(l.name, s.name, '') = ?1 AND coalesce(l.domain, '') = coalesce(?3, l.domain, ''))"
        " OR instr(lower(coalesce(l.name, s.name)), lower(?2)) ORDER BY l.id",
        0, 0);
    sqlite3_bind_text(row, 1, name, -1, SQLITE_TRANSIENT);
    sqlite3_bind_text(row, 2, text, -1, SQLITE_TRANSIENT);
    sqlite3_bind_text(row, 3, sea_request_text(request, "domain"), -1, SQLITE_TRANSIENT);
    uint32_t *labels = NULL;
    while (sqlite3_step(row) == SQLITE_ROW)
        arrput(labels, (uint32_t)sqlite3_column_int64(row, 0));
    sqlite3_reset(row);
    return labels;
}

/* Parameters: text, or name and domain; ts and id, to go on from; backward; from, to and tracks; shortest and longest.
 */
void sea_answer_find(struct sea_request *request)
{
    struct sea_job *job = SEA_NEW(struct sea_job);
    struct sea_timeline_search *search = &job->search;
    search->is_backward = sea_request_text(request, "backward");
    search->from.ts = search->is_backward ? INT64_MAX : INT64_MIN;
    if (sea_request_text(request, "ts"))
        search->from = (struct sea_timeline_position){ sea_request_time(request, "ts"),
                                                       sea_request_int(request, "id", 0, INT64_MAX) };
    search->labels = labels_for(request);
    search->tracks = sea_request_tracks(request, MAX_TRACKS);
    search->window = sea_request_window(request);
    if ((search->is_timed = sea_request_text(request, "shortest"))) {
        search->shortest = sea_request_int(request, "shortest", 0, INT64_MAX);
        search->longest = sea_request_int(request, "longest", 0, INT64_MAX);
    }
    begin(request, job);
}

/* Parameters: id, with from and to as its ends. */
void sea_answer_flows(struct sea_request *request)
{
    struct sea_job *job = SEA_NEW(struct sea_job);
    job->search = (struct sea_timeline_search){ .from.id = sea_request_int(request, "id", 1, INT64_MAX),
                                                .window = sea_request_window(request),
                                                .wants_flows = true };
    begin(request, job);
}

static char **patterns_for(struct sea_request *request, const char *key)
{
    char **patterns = NULL;
    if (sea_request_text(request, key))
        arrput(patterns, sea_strdup(sea_request_text(request, key)));
    return patterns;
}

/* Parameters: tree, for call paths in place of names; name, domain and kind; from, to and tracks. */
void sea_answer_profile(struct sea_request *request)
{
    struct sea_job *job = SEA_NEW(struct sea_job);
    job->is_analysis = true;
    job->shape = sea_request_text(request, "tree") ? SEA_TREE : SEA_FLAT;
    job->selection.window = sea_request_window(request);
    job->selection.tracks = sea_request_tracks(request, MAX_TRACKS);
    job->selection.names = patterns_for(request, "name");
    job->selection.domains = patterns_for(request, "domain");
    job->selection.kinds = patterns_for(request, "kind");
    begin(request, job);
}

static char *result_of(struct sea_view *view, const struct sea_timeline_search *search)
{
    char *member = NULL;
    if (!search->wants_flows) {
        sea_json_add_place(&member, "result", view, search->found.id);
        return member;
    }
    sea_json_open(&member, "result", '[');
    SEA_EACH(flow, search->flows)
        sea_json_add_flow(&member, view, flow, true);
    sea_json_close(&member, ']');
    return member;
}

bool sea_jobs_search(struct sea_view *view)
{
    for (size_t i = arrlenu(view->jobs); i--;) {
        struct sea_job *job = view->jobs[i];
        if (job->is_analysis)
            continue;
        double done =
            is_wanted(job) ? sea_timeline_search_step(view->timeline, &job->search, sea_now_ns() + SEARCH_NS) : 1;
        if (done < 1)
            report(job, done);
        else
            finish(view, job, result_of(view, &job->search));
    }
    return arrlen(view->jobs);
}

static struct sea_job *analysis;
static bool (*pause_analysis)(void);

static bool on_progress(double done)
{
    report(analysis, done);
    return pause_analysis() && is_wanted(analysis);
}

void sea_jobs_analyse(struct sea_view *view, bool (*pause)(void))
{
    analysis = NULL;
    pause_analysis = pause;
    for (size_t i = 0; !analysis && i < arrlenu(view->jobs); i++)
        analysis = view->jobs[i]->is_analysis ? view->jobs[i] : NULL;
    if (!analysis)
        return;
    struct sea_error error;
    analysis->selection.progress = on_progress;
    char *member = NULL;
    if (sea_json_add_profile(&member, "result", view->reader, &analysis->selection, analysis->shape, &error) < 0)
        sea_json_add(&member, "error", error.text);
    finish(view, analysis, member);
}

void sea_jobs_abandon(struct sea_view *view)
{
    while (arrlen(view->jobs)) {
        char *member = NULL;
        sea_json_add(&member, "error", "the session is no longer being served");
        finish(view, view->jobs[0], member);
    }
    arrfree(view->jobs);
}
