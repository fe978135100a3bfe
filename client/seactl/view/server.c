/* The routes, and the loop that shares one thread among requests, jobs and summaries.
 *
 * The first picture comes from the index of chunks, and from the slices that were open as each chunk closed. The
 * session is then read once, the part in view first, into summaries at three resolutions. An answer waits for at most
 * 50 ms of reading, and the page asks again. A picture whose summaries do not fit in their 128 MiB is read in one go.
 * */
#include "client/seactl/view/server.h"

#include "client/seactl/os/os.h"
#include "client/seactl/view/access.h"
#include "client/seactl/view/assets.h"
#include "client/seactl/view/view.h"

#include <errno.h>
#include <event2/event.h>

enum {
    MAX_HEADER_BYTES = 1 << 20,
    TURN_NS = 4 * SEA_NS_PER_MS,       /* of work between two looks at the sockets */
    HEAD_START_NS = SEA_NS_PER_SECOND, /* for which the browser has the cores to itself */
    IDLE_MS = 100,
    ANALYSIS_POLL_MS = 4,
    PATIENCE_SECONDS = 3600, /* with a silent connection, which may be waiting for a job */
    HTTP_FORBIDDEN = 403,
    HTTP_GONE = 410,
};

static struct server {
    struct sea_view view;
    struct event_base *events;
    struct sea_token token;
    /* What the browser is started with. Any user can read a command line, so it leads to the token only once. */
    struct sea_token ticket;
} server;

static bool is_of_earlier_session(struct sea_request *request)
{
    return sea_request_text(request, "generation") &&
           sea_request_int(request, "generation", 0, INT64_MAX) != request->view->generation;
}

static void answer_api(struct evhttp_request *http, sea_answerer *answer)
{
    struct sea_request request = { &server.view, http };
    struct sea_error error;
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(http));
    if (evhttp_parse_query_str(query ? query : "", &request.query) < 0)
        sea_reply_error(http, HTTP_BADREQUEST, "the query is malformed");
    else if (sea_view_open(&server.view, &error) < 0)
        sea_reply_error(http, server.view.is_removed ? HTTP_GONE : HTTP_INTERNAL,
                        server.view.is_removed ? "the session has been removed; this is the last that was seen of it"
                                               : error.text);
    else if (is_of_earlier_session(&request))
        sea_reply_error(http, HTTP_GONE,
                        "the session has been replaced by another of its name; this is the last that was seen of it");
    else
        answer(&request);
    evhttp_clear_headers(&request.query);
}

static void answer_path(struct evhttp_request *http, const char *path)
{
    static const struct {
        const char *path;
        sea_answerer *answer;
    } routes[] = {
        { "api/session", sea_answer_session }, { "api/status", sea_answer_status },
        { "api/marks", sea_answer_marks },     { "api/event", sea_answer_event },
        { "api/find", sea_answer_find },       { "api/flows", sea_answer_flows },
        { "api/arrows", sea_answer_arrows },   { "api/profile", sea_answer_profile },
        { "api/path", sea_answer_path },       { "api/messages", sea_answer_messages },
        { "api/ranks", sea_answer_ranks },     { "api/diff", sea_answer_diff },
        { "api/sql", sea_answer_sql },         { "api/report", sea_answer_report },
    };
    static const char *const types[][2] = { { ".html", "text/html; charset=utf-8" },
                                            { ".js", "text/javascript; charset=utf-8" },
                                            { ".css", "text/css; charset=utf-8" },
                                            { ".svg", "image/svg+xml" } };
    for (size_t i = 0; i < SEA_COUNT(routes); i++) {
        if (strcmp(path, routes[i].path) == 0) {
            answer_api(http, routes[i].answer);
            return;
        }
    }
    const char *name = *path ? path : "index.html", *text = sea_asset_text(name);
    for (size_t i = 0; text && i < SEA_COUNT(types); i++) {
        if (strstr(name, types[i][0])) {
            sea_reply(http, HTTP_OK, types[i][1], text, strlen(text));
            return;
        }
    }
    sea_reply_error(http, HTTP_NOTFOUND, "there is no such page");
}

static void redirect_to_page(struct evhttp_request *http)
{
    char *location = sea_asprintf("/%s/", server.token.text);
    evhttp_add_header(evhttp_request_get_output_headers(http), "Location", location);
    sea_reply_error(http, HTTP_MOVETEMP, "");
    free(location);
}

static void on_request(struct evhttp_request *http, void *unused)
{
    (void)unused;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(http));
    const char *rest = sea_after_token(path, &server.token);
    if (!sea_names_this_machine(evhttp_find_header(evhttp_request_get_input_headers(http), "Host"))) {
        sea_reply_error(http, HTTP_FORBIDDEN, "the viewer answers only as 127.0.0.1 or localhost");
    } else if (evhttp_request_get_command(http) != EVHTTP_REQ_GET) {
        evhttp_add_header(evhttp_request_get_output_headers(http), "Allow", "GET");
        evhttp_add_header(evhttp_request_get_output_headers(http), "Connection", "close");
        sea_reply_error(http, HTTP_BADMETHOD, "the viewer only reads");
    } else if (rest && *rest == '/') {
        answer_path(http, rest + 1);
    } else if (rest && !*rest) {
        redirect_to_page(http);
    } else if (sea_after_token(path, &server.ticket)) {
        *server.ticket.text = 0;
        redirect_to_page(http);
    } else {
        sea_reply_error(http, HTTP_FORBIDDEN,
                        "open the whole address that 'seactl view' printed; each run has its own");
    }
}

static void do_nothing(evutil_socket_t socket, short what, void *context)
{
    (void)socket, (void)what, (void)context;
}

static void run_until_interrupted(void)
{
    struct sea_view *view = &server.view;
    struct event *tick = event_new(server.events, -1, 0, do_nothing, NULL);
    int64_t prepares_from = sea_now_ns() + HEAD_START_NS;
    for (bool has_search = false; !sea_os_interrupted(); sea_view_rest(view)) {
        bool prepares = view->prepared < 1 && sea_now_ns() > prepares_from;
        event_add(tick, &(struct timeval){ .tv_usec = (arrlen(view->jobs) ? ANALYSIS_POLL_MS : IDLE_MS) * 1000 });
        event_base_loop(server.events, has_search || prepares ? EVLOOP_NONBLOCK : EVLOOP_ONCE);
        has_search = false;
        if (!arrlen(view->jobs) && !prepares)
            continue;
        if (!view->reader && sea_view_open(view, &(struct sea_error){ 0 }) < 0) { /* the next request is told why */
            sea_jobs_abandon(view);
            view->prepared = 1;
        } else if (!(has_search = sea_jobs_step(view)) && prepares) {
            view->prepared = sea_timeline_prepare(view->timeline, sea_now_ns() + TURN_NS);
        }
    }
    event_free(tick);
}

static void open_browser(unsigned port)
{
    char *address = sea_asprintf("http://127.0.0.1:%u/%s", port, server.ticket.text);
    sea_os_open_browser(address);
    free(address);
}

static void ignore_log(int severity, const char *message)
{
    (void)severity, (void)message;
}

static int listen_and_serve(uint16_t port, bool opens_browser, struct sea_error *error)
{
    struct evhttp *http = evhttp_new(server.events);
    evhttp_set_gencb(http, on_request, NULL);
    evhttp_set_allowed_methods(http, UINT16_MAX); /* or it would answer the others with a 5xx */
    evhttp_set_max_headers_size(http, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_timeout(http, PATIENCE_SECONDS);
    struct evhttp_bound_socket *bound = evhttp_bind_socket_with_handle(http, "127.0.0.1", port);
    struct sockaddr_in address = { 0 };
    uv_os_sock_t listener = bound ? (uv_os_sock_t)evhttp_bound_socket_get_fd(bound) : 0;
    int rc = bound ? getsockname(listener, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }) : -1;
    if (rc < 0) {
        sea_error_set(error, "cannot listen on port %u: %s; choose another --port, or leave it out", port,
                      evutil_socket_error_to_string(EVUTIL_SOCKET_ERROR()));
    } else {
        /* Or the end of an answer would wait for the browser to acknowledge its start. Connections inherit it. */
        setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, (const char *)&(int){ 1 }, sizeof(int));
        sea_os_catch_interrupts();
        printf("http://127.0.0.1:%u/%s/\n", ntohs(address.sin_port), server.token.text);
        fflush(stdout);
        if (opens_browser)
            open_browser(ntohs(address.sin_port));
        sea_log("serving the session until you press Ctrl-C");
        sea_os_outlive_readers();
        run_until_interrupted();
        sea_jobs_abandon(&server.view);
    }
    evhttp_free(http);
    return rc;
}

int sea_view_serve(const struct sea_view_options *options, struct sea_error *error)
{
    struct sea_view *view = &server.view;
    view->path = options->path;
    view->groups_numbers = options->groups_numbers;
    view->baseline_path = options->baseline_path;
    view->baseline_name = options->baseline_name;
    view->is_baseline_locked = view->baseline_path && sea_path_is_locked(view->baseline_path);
    uv_default_loop(); /* starts Winsock, which libevent leaves to its user */
    event_set_log_callback(ignore_log);
    server.events = event_base_new();
    bool failed = sea_view_open(view, error) < 0 ||
                  (!server.events && sea_fail(error, "cannot wait for requests: %s", strerror(errno))) ||
                  sea_make_token(&server.token, error) < 0 ||
                  (options->opens_browser && sea_make_token(&server.ticket, error) < 0) ||
                  listen_and_serve(options->port, options->opens_browser, error) < 0;
    if (server.events)
        event_base_free(server.events);
    sea_view_close(view);
    return failed ? -1 : 0;
}
