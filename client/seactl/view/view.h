/* view.h: what the parts of the viewer's server share. All but an analysis runs on one thread.
 *
 * In requests and answers, a time is nanoseconds since the recording began and an event's id is a decimal string, as a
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
#include <uv.h>

enum { SEA_VIEW_MOST_NAMES = 20000 }; /* in a profile, which is more than the page shows */

enum { SEA_MAX_SELECTED_TRACKS = 1 << 17 };

/* The events that match the text in the page's search box. */
struct sea_view_matches {
    struct sea_timeline_index *timeline;
    char *text;
    struct sea_names names;
    int64_t last_label, last_symbol, updated_at;
};

/* What the labels up to `last_label` say that the session has. */
struct sea_view_kinds {
    int64_t last_label;
    bool has_messages, has_waits;
};

struct sea_view {
    const char *path;
    struct sea_reader *reader; /* open while a request is answered */
    uv_stat_t file;
    bool is_locked, is_written_to, is_removed, groups_numbers;
    int64_t opened_at, origin;
    int64_t generation; /* counts the sessions that have been at the path */
    struct sea_timeline_index *timeline;
    double prepared; /* the share of the summaries that exists */
    struct sea_view_matches matches;
    struct sea_view_kinds kinds;
    struct sea_job **jobs; /* an stb_ds array */

    const char *baseline_path, *baseline_name; /* of the session to compare with, or NULL */
    bool is_baseline_locked;
};

/* file.c */
/* Makes `reader` and the summaries those of what is at the path now. */
int sea_view_open(struct sea_view *view, struct sea_error *error);
/* Between requests: closes the reader if it would hold up the daemon. */
void sea_view_rest(struct sea_view *view);
void sea_view_close(struct sea_view *view);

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
/* Adds an stb_ds array of texts, and frees it. */
void sea_json_give_texts(char **out, const char *key, char **texts);
/* Adds a text to an array. One of more than `most` bytes is cut between two characters, and ends in an ellipsis. */
void sea_json_add_cut(char **out, const char *text, size_t most);

/* Each answers one kind of request, now or through a job. */
typedef void sea_answerer(struct sea_request *request);
sea_answerer sea_answer_session, sea_answer_status, sea_answer_marks, sea_answer_event;
sea_answerer sea_answer_find, sea_answer_flows, sea_answer_arrows;
sea_answerer sea_answer_profile, sea_answer_path, sea_answer_messages, sea_answer_ranks, sea_answer_diff,
    sea_answer_report, sea_answer_sql;

/* searches.c. Adds the labels beyond `after` that have the name, or hold the text in any letter case. Either may be
 * NULL. */
void sea_view_find_labels(const struct sea_view *view, const char *name, const char *text, int64_t after,
                          uint32_t **labels);

/* The same for the symbols whose names hold the text. */
void sea_view_find_symbols(struct sea_reader *reader, const char *text, int64_t after, uint32_t **symbols);

/* event.c. Where an event is drawn and what it is called; null if the session no longer has it. */
void sea_json_add_event(char **out, const char *key, struct sea_view *view, int64_t id);
void sea_json_add_flow(char **out, struct sea_view *view, const struct sea_annotation *flow, bool is_outgoing);

/* profile_json.c */
/* `times` may be NULL. */
void sea_json_add_states(char **out, const struct sea_state_times *times);
/* Those that `seactl report` would give. */
void sea_json_add_warnings(char **out, struct sea_reader *reader, const struct sea_profile_request *request,
                           uint64_t unfinished);
/* Of a request by name. */
void sea_json_add_profile_rows(char **out, struct sea_reader *reader, const struct sea_profile *profile,
                               enum sea_shape shape);
/* Takes the request's selection, shape and measure. A table of functions has their lines too. */
int sea_json_add_profile(char **out, const char *key, struct sea_reader *reader, struct sea_profile_request request,
                         struct sea_error *error);

/* report_json.c. `by` is as in a profile's request, or SEA_PARALLEL_TABLES. By name alone, it has only the summary. */
enum { SEA_PARALLEL_TABLES = 0 };
int sea_json_add_report(char **out, const char *key, struct sea_reader *reader, const struct sea_selection *selection,
                        unsigned by, struct sea_error *error);

/* jobs.c. Work that may take seconds. Its answer is lines of JSON: the progress, and last the result. */
/* All that an analysis may use. Its job owns the selection's arrays and the SQL, and opens the readers. */
struct sea_analysis {
    struct sea_profile_request request;
    int64_t id;
    unsigned metric;
    char *sql;
    bool compares;
    struct sea_reader *reader, *baseline;
    int64_t origin;
};
/* Both add one JSON value. */
typedef int sea_analyser(const struct sea_analysis *analysis, char **out, struct sea_error *error);
typedef void sea_search_writer(char **out, struct sea_view *view, const struct sea_timeline_search *search);
/* These refuse a request with a bad parameter. */
void sea_jobs_begin_search(struct sea_request *request, const struct sea_timeline_search *search,
                           sea_search_writer *write_found);
void sea_jobs_begin_analysis(struct sea_request *request, const struct sea_analysis *analysis, sea_analyser *analyser);
/* Gives each search some time, and sends what the analyses have. Returns whether a search is left. */
bool sea_jobs_step(struct sea_view *view);
bool sea_jobs_have_readers(const struct sea_view *view);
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
