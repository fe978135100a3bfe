/* view.h: what the parts of the viewer's server share. All of it runs on one thread.
 *
 * In requests and answers, a time is nanoseconds since the view's origin and an event's id is a decimal string, as a
 * JavaScript number holds only 53 bits. */
#pragma once

#include "analysis/profile/profile.h"
#include "analysis/timeline/index.h"
#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "client/seactl/output/json.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>

struct sea_view {
    char *path;
    struct sea_reader *reader; /* open while a request is answered */
    struct sea_timeline_index *timeline;
    int64_t origin;
    double prepared;       /* the share of the summaries that exists */
    struct sea_job **jobs; /* an stb_ds array, the oldest first */
};

struct sea_request {
    struct sea_view *view;
    struct evhttp_request *http;
    struct evkeyvalq query;
    const char *bad_parameter; /* set by the functions below, which then return something harmless */
};

/* request.c */
const char *sea_request_text(struct sea_request *request, const char *key); /* NULL if it is absent */
int64_t sea_request_int(struct sea_request *request, const char *key, int64_t least, int64_t most);
int64_t sea_request_time(struct sea_request *request, const char *key);
/* "from" and "to", or all time without them. */
struct sea_window sea_request_window(struct sea_request *request);
/* "tracks", as a sorted stb_ds array for the caller to free. */
uint32_t *sea_request_tracks(struct sea_request *request, size_t most);
/* True, having answered, if a parameter was bad. */
bool sea_request_is_refused(struct sea_request *request);

void sea_reply_begin(struct evhttp_request *http, const char *content_type);
void sea_reply(struct evhttp_request *http, int status, const char *content_type, const char *body, size_t bytes);
void sea_reply_error(struct evhttp_request *http, int status, const char *message);
/* Frees `json`, an stb_ds array. */
void sea_reply_json(struct evhttp_request *http, char *json);

/* Each answers one kind of request, now or through a job. */
void sea_answer_session(struct sea_request *request);
void sea_answer_marks(struct sea_request *request);
void sea_answer_event(struct sea_request *request);
void sea_answer_find(struct sea_request *request);
void sea_answer_flows(struct sea_request *request);
void sea_answer_profile(struct sea_request *request);

/* event.c. A place is where an event is drawn and what it is called; null if the session no longer has the event. */
void sea_json_add_place(char **out, const char *key, struct sea_view *view, int64_t id);
void sea_json_add_flow(char **out, struct sea_view *view, const struct sea_annotation *flow, bool is_outgoing);

/* profile_json.c */
/* `times` may be NULL. */
void sea_json_add_states(char **out, const struct sea_state_times *times);
/* Adds nothing on failure. */
int sea_json_add_profile(char **out, const char *key, struct sea_reader *reader, const struct sea_selection *selection,
                         enum sea_shape shape, struct sea_error *error);

/* jobs.c. Work that may take seconds. Its answer is lines of JSON: the progress, and last the result. */
/* Gives each search some time. Returns whether any job is left. */
bool sea_jobs_search(struct sea_view *view);
/* Runs the oldest analysis. It calls `pause` often, and gives up once that returns false. */
void sea_jobs_analyse(struct sea_view *view, bool (*pause)(void));
void sea_jobs_abandon(struct sea_view *view);

static inline int64_t sea_view_time(const struct sea_view *view, int64_t ts)
{
    return (int64_t)((uint64_t)ts - (uint64_t)view->origin);
}

static inline void sea_json_add_decimal(char **out, const char *key, int64_t value)
{
    sea_json_open(out, key, '"');
    sea_json_int(out, value);
    sea_json_close(out, '"');
}
