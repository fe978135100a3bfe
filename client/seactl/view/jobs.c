/* Work that may have to read the whole session. The page cancels a job by hanging up. A search takes turns with the
 * requests, as it uses the summaries; an analysis has a thread and a reader of its own. */
#include "client/seactl/view/view.h"

#include <stdatomic.h>

enum {
    MAX_JOBS = 32,
    SEARCH_NS = 4 * SEA_NS_PER_MS,
    REPORT_EVERY_NS = 100 * SEA_NS_PER_MS,
    HTTP_TOO_MANY_REQUESTS = 429,
};

struct sea_job {
    struct evhttp_request *http;
    int64_t reported_at;

    struct sea_timeline_search search;
    sea_search_writer *write_found;

    struct sea_analysis analysis;
    sea_analyser *analyse;
    uv_thread_t thread;
    _Atomic double done;
    atomic_bool is_cancelled, has_ended;
    char *result; /* the thread's until it is joined */
};

/* The analysis library's callback has no context. */
static _Thread_local struct sea_job *own_job;

static bool on_progress(double done)
{
    own_job->done = done;
    return !own_job->is_cancelled;
}

static void analyse(void *context)
{
    struct sea_job *job = own_job = context;
    struct sea_error error;
    sea_json_key(&job->result, "result");
    if (job->analyse(&job->analysis, &job->result, &error) < 0) {
        arrfree(job->result);
        sea_json_add(&job->result, "error", error.text);
    }
    job->has_ended = true;
}

static void release(struct sea_job *job)
{
    struct sea_analysis *analysis = &job->analysis;
    sea_timeline_search_release(&job->search);
    sea_reader_close(analysis->reader);
    sea_reader_close(analysis->baseline);
    sea_free_texts(analysis->request.selection.names);
    sea_free_texts(analysis->request.selection.kinds);
    arrfree(analysis->request.selection.tracks);
    free(analysis->sql);
    arrfree(job->result);
    free(job);
}

static int start_thread(const struct sea_view *view, struct sea_job *job, struct sea_error *error)
{
    struct sea_analysis *analysis = &job->analysis;
    analysis->origin = view->origin;
    analysis->request.selection.progress = on_progress;
    if (sea_reader_open_as(view->path, view->is_locked, &analysis->reader, error) < 0 ||
        (analysis->compares &&
         sea_reader_open_as(view->baseline_path, view->is_baseline_locked, &analysis->baseline, error) < 0))
        return -1;
    sea_reader_add_open_states(analysis->reader);
    sea_reader_group_numbers(analysis->reader, view->groups_numbers && !analysis->sql);
    if (analysis->baseline)
        sea_reader_group_numbers(analysis->baseline, view->groups_numbers);
    int rc = uv_thread_create(&job->thread, analyse, job);
    return rc < 0 ? sea_fail(error, "cannot start a thread: %s", uv_strerror(rc)) : 0;
}

static void begin(struct sea_request *request, struct sea_job *job)
{
    struct sea_error error;
    if (sea_request_is_refused(request)) {
        release(job);
    } else if (arrlen(request->view->jobs) == MAX_JOBS) {
        sea_reply_error(request->http, HTTP_TOO_MANY_REQUESTS, "too many searches are running; try again");
        release(job);
    } else if (job->analyse && start_thread(request->view, job, &error) < 0) {
        sea_reply_error(request->http, HTTP_INTERNAL, error.text);
        release(job);
    } else {
        job->http = request->http;
        job->reported_at = sea_now_ns();
        sea_reply_begin(job->http, "application/x-ndjson");
        evhttp_send_reply_start(job->http, HTTP_OK, NULL);
        arrput(request->view->jobs, job);
    }
}

void sea_jobs_begin_search(struct sea_request *request, const struct sea_timeline_search *search,
                           sea_search_writer *write_found)
{
    struct sea_job *job = SEA_NEW(struct sea_job);
    job->search = *search;
    job->write_found = write_found;
    begin(request, job);
}

void sea_jobs_begin_analysis(struct sea_request *request, const struct sea_analysis *analysis, sea_analyser *analyser)
{
    struct sea_job *job = SEA_NEW(struct sea_job);
    job->analysis = *analysis;
    job->analyse = analyser;
    begin(request, job);
}

/* Sends `member`, a key and its value, as an object on a line. */
static void send_line(struct sea_job *job, const char *member)
{
    struct evbuffer *line = evbuffer_new();
    evbuffer_add(line, "{", 1);
    evbuffer_add(line, member, arrlenu(member));
    evbuffer_add(line, "}\n", 2);
    evhttp_send_reply_chunk(job->http, line);
    evbuffer_free(line);
}

static void report(struct sea_job *job)
{
    if (sea_now_ns() - job->reported_at < REPORT_EVERY_NS)
        return;
    job->reported_at = sea_now_ns();
    char *member = NULL;
    sea_json_add(&member, "progress", (double)job->done);
    send_line(job, member);
    arrfree(member);
}

static void finish(struct sea_view *view, size_t index)
{
    struct sea_job *job = view->jobs[index];
    send_line(job, job->result);
    evhttp_send_reply_end(job->http);
    arrdel(view->jobs, index);
    release(job);
}

bool sea_jobs_step(struct sea_view *view)
{
    bool has_search = false;
    for (size_t i = arrlenu(view->jobs); i--;) {
        struct sea_job *job = view->jobs[i];
        job->is_cancelled = !evhttp_request_get_connection(job->http);
        if (!job->analyse && !job->is_cancelled)
            job->done = sea_timeline_search_step(view->timeline, &job->search, sea_now_ns() + SEARCH_NS);
        if (job->analyse ? !job->has_ended : !job->is_cancelled && job->done < 1) {
            has_search |= !job->analyse;
            report(job);
            continue;
        }
        if (job->analyse) {
            uv_thread_join(&job->thread);
        } else {
            sea_json_key(&job->result, "result");
            job->write_found(&job->result, view, &job->search);
        }
        finish(view, i);
    }
    return has_search;
}

bool sea_jobs_have_readers(const struct sea_view *view)
{
    SEA_EACH(job, view->jobs)
        if ((*job)->analyse)
            return true;
    return false;
}

void sea_jobs_abandon(struct sea_view *view)
{
    SEA_EACH(job, view->jobs)
        (*job)->is_cancelled = true;
    while (arrlen(view->jobs)) {
        struct sea_job *job = view->jobs[0];
        if (job->analyse)
            uv_thread_join(&job->thread);
        arrfree(job->result);
        sea_json_add(&job->result, "error", "the session is no longer being served");
        finish(view, 0);
    }
    arrfree(view->jobs);
}
