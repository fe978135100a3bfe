/* api/profile, report, path, messages, ranks and diff. Each is parsed by the server and runs on a thread. */
#include "client/seactl/view/view.h"

#include "analysis/profile/comparison.h"
#include "analysis/waits/critical_path.h"
#include "analysis/waits/messages.h"

enum { MAX_CHANGES = 2000, MAX_LEGS = 100000, MAX_STEPS = 2000 };

static char **patterns_for(struct sea_request *request, const char *key)
{
    char **patterns = NULL;
    if (sea_request_text(request, key))
        arrput(patterns, sea_strdup(sea_request_text(request, key)));
    return patterns;
}

/* The index of the parameter's value among `choices`, which end with NULL. Without the parameter, 0. */
static unsigned choice_for(struct sea_request *request, const char *key, const char *const *choices)
{
    const char *word = sea_request_text(request, key);
    for (unsigned i = 0; word && choices[i]; i++)
        if (strcmp(word, choices[i]) == 0)
            return i;
    if (word)
        request->bad_parameter = key;
    return 0;
}

/* Parameters: tree, for call paths in place of names; measure; name and kind; from, to and tracks. */
static struct sea_analysis analysis_for(struct sea_request *request)
{
    return (struct sea_analysis){ {
        .selection = { .window = sea_request_window(request),
                       .tracks = sea_request_tracks(request, SEA_MAX_SELECTED_TRACKS),
                       .names = patterns_for(request, "name"),
                       .kinds = patterns_for(request, "kind") },
        .shape = sea_request_text(request, "tree") ? SEA_TREE : SEA_FLAT,
        .by = SEA_BY_NAME,
        .measure = choice_for(request, "measure", (const char *const[]){ "slices", "cpu", "blocked", NULL }),
    } };
}

static int analyse_profile(const struct sea_analysis *analysis, char **out, struct sea_error *error)
{
    return sea_json_add_profile(out, NULL, analysis->reader, analysis->request, error);
}

void sea_answer_profile(struct sea_request *request)
{
    struct sea_analysis analysis = analysis_for(request);
    sea_jobs_begin_analysis(request, &analysis, analyse_profile);
}

static int analyse_report(const struct sea_analysis *analysis, char **out, struct sea_error *error)
{
    return sea_json_add_report(out, NULL, analysis->reader, &analysis->request.selection, analysis->request.by, error);
}

/* Parameter: by. Without it, the tables of --parallel. */
void sea_answer_report(struct sea_request *request)
{
    static const char *const names[] = { "", "rank", "rank,name", "thread", "thread,name", NULL };
    static const unsigned groupings[] = { SEA_PARALLEL_TABLES, SEA_BY_RANK, SEA_BY_RANK | SEA_BY_NAME, SEA_BY_THREAD,
                                          SEA_BY_THREAD | SEA_BY_NAME };
    struct sea_analysis analysis = analysis_for(request);
    analysis.request.by = groupings[choice_for(request, "by", names)];
    sea_jobs_begin_analysis(request, &analysis, analyse_report);
}

static void add_path(char **out, const struct sea_analysis *analysis, const struct sea_path *path)
{
    sea_json_open(out, "legs", '[');
    for (size_t i = arrlenu(path->legs), added = 0; i-- && added++ < MAX_LEGS;) {
        sea_json_open(out, NULL, '{');
        sea_json_add(out, "track", path->legs[i].track);
        sea_json_add(out, "from", path->legs[i].ts - analysis->origin);
        sea_json_add(out, "to", path->legs[i].end_ts - analysis->origin);
        sea_json_close(out, '}');
    }
    sea_json_close(out, ']');
    sea_json_open(out, "steps", '[');
    for (size_t i = 0; i < SEA_MIN(arrlenu(path->steps), MAX_STEPS); i++) {
        sea_json_open(out, NULL, '{');
        sea_json_add(out, "name", sea_reader_label(analysis->reader, path->steps[i].label)->name);
        sea_json_add(out, "track", path->steps[i].track);
        sea_json_add(out, "time", path->steps[i].time);
        sea_json_add(out, "via", path->steps[i].via);
        sea_json_close(out, '}');
    }
    sea_json_close(out, ']');
    sea_json_open(out, "warnings", '[');
    if (path->is_merged)
        sea_json_add(out, NULL, "the path changes threads often, so each thread's rows are summed by name");
    if (arrlen(path->legs) > MAX_LEGS || arrlen(path->steps) > MAX_STEPS)
        sea_json_add(out, NULL, "only the first part of the path is shown; 'seactl report --path' has all of it");
    sea_json_close(out, ']');
}

static int analyse_path(const struct sea_analysis *analysis, char **out, struct sea_error *error)
{
    struct sea_instance slice;
    struct sea_path path = { 0 };
    int rc = sea_find_instance(analysis->reader, analysis->id, &slice, error);
    if (rc == 0 || (rc > 0 && slice.event.type != SEA_SLICE))
        return sea_fail(error, "the session does not have that slice, or no longer has it");
    rc = rc < 0 ? -1 : sea_find_critical_path(analysis->reader, &analysis->request.selection, &slice, &path, error);
    sea_json_open(out, NULL, '{');
    add_path(out, analysis, &path);
    sea_json_close(out, '}');
    sea_path_release(&path);
    return rc;
}

/* Parameter: id. */
void sea_answer_path(struct sea_request *request)
{
    struct sea_analysis analysis = analysis_for(request);
    analysis.id = sea_request_int(request, "id", 1, INT64_MAX);
    sea_jobs_begin_analysis(request, &analysis, analyse_path);
}

static bool has_track_of(const struct sea_analysis *analysis, uint32_t upid)
{
    SEA_EACH(track, analysis->request.selection.tracks)
        if (sea_reader_track(analysis->reader, *track)->upid == upid)
            return true;
    return !analysis->request.selection.tracks;
}

/* Of the messages that the processes of the selected tracks received. */
static int analyse_messages(const struct sea_analysis *analysis, char **out, struct sea_error *error)
{
    struct sea_traffic traffic = { 0 };
    int rc = sea_find_traffic(analysis->reader, &analysis->request.selection, &traffic, error);
    sea_json_open(out, NULL, '{');
    sea_json_open(out, "pairs", '[');
    for (const struct sea_message_pair *pair = sea_map_first(&traffic.pairs); pair; pair = sea_map_next(pair)) {
        if (!has_track_of(analysis, pair->to_upid))
            continue;
        sea_json_open(out, NULL, '{');
        sea_json_add(out, "from", pair->from_upid);
        sea_json_add(out, "to", pair->to_upid);
        sea_json_add(out, "count", pair->count);
        sea_json_add(out, "bytes", pair->bytes);
        sea_json_add(out, "latency", sea_distribution_mean(&pair->latency));
        sea_json_close(out, '}');
    }
    sea_json_close(out, ']');
    sea_json_add_warnings(out, analysis->reader, &analysis->request, 0);
    sea_json_close(out, '}');
    sea_traffic_release(&traffic);
    return rc;
}

void sea_answer_messages(struct sea_request *request)
{
    struct sea_analysis analysis = analysis_for(request);
    sea_jobs_begin_analysis(request, &analysis, analyse_messages);
}

/* Pairs of a upid and its rank. */
static int analyse_ranks(const struct sea_analysis *analysis, char **out, struct sea_error *error)
{
    (void)error;
    sqlite3_stmt *row = sea_reader_select(analysis->reader, "SELECT upid FROM process", 0, 0);
    sea_json_open(out, NULL, '[');
    while (sqlite3_step(row) == SQLITE_ROW) {
        int64_t upid = sqlite3_column_int64(row, 0), rank = sea_process_rank(analysis->reader, (uint32_t)upid);
        if (rank < 0)
            continue;
        sea_json_open(out, NULL, '[');
        sea_json_add(out, NULL, upid);
        sea_json_add(out, NULL, rank);
        sea_json_close(out, ']');
    }
    sea_json_close(out, ']');
    sqlite3_reset(row);
    return 0;
}

void sea_answer_ranks(struct sea_request *request)
{
    sea_jobs_begin_analysis(request, &(struct sea_analysis){ 0 }, analyse_ranks);
}

static void add_side(char **out, const char *key, const struct sea_change_side *side)
{
    sea_json_open(out, key, '{');
    sea_json_add(out, "count", side->count);
    sea_json_add(out, "value", side->value);
    sea_json_close(out, '}');
}

#define AS_NAME(id, name) (name),

static int add_changes(char **out, struct sea_profile *const *profiles, enum sea_metric metric, struct sea_error *error)
{
    static const char *const verdicts[] = { SEA_VERDICTS(AS_NAME) };
    struct sea_comparison comparison = { profiles, 2, metric, MAX_CHANGES };
    int rc = sea_compare(&comparison, error);
    size_t count = SEA_MIN(comparison.changes, MAX_CHANGES);
    sea_json_open(out, "rows", '[');
    for (size_t i = 0; i < count; i++) {
        struct sea_change change = sea_next_change(&comparison);
        sea_json_open(out, NULL, '{');
        sea_json_add(out, "name", change.key->name);
        add_side(out, "before", &change.before);
        add_side(out, "after", &change.after);
        sea_json_add(out, "noise", change.noise);
        sea_json_add(out, "verdict", verdicts[change.verdict]);
        sea_json_close(out, '}');
    }
    sea_json_close(out, ']');
    sea_json_add(out, "leftOut", comparison.changes - count);
    return sea_comparison_end(&comparison, error) < 0 ? -1 : rc;
}

static int analyse_diff(const struct sea_analysis *analysis, char **out, struct sea_error *error)
{
    struct sea_reader *const readers[] = { analysis->baseline, analysis->reader };
    struct sea_profile *profiles[2] = { 0 };
    struct sea_profile_request request = analysis->request;
    request.spills = request.shape == SEA_FLAT;
    request.most_names = SEA_VIEW_MOST_NAMES;
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < 2; i++)
        rc = sea_profile_build(readers[i], &request, &profiles[i], error);
    sea_json_open(out, NULL, '{');
    for (size_t i = 0; rc == 0 && i < 2; i++) {
        sea_json_open(out, i ? "after" : "before", '{');
        if (analysis->request.shape == SEA_TREE)
            sea_json_add_profile_rows(out, readers[i], profiles[i], SEA_TREE);
        sea_json_add_warnings(out, readers[i], &analysis->request, profiles[i]->unfinished);
        sea_json_close(out, '}');
    }
    if (rc == 0 && analysis->request.shape == SEA_FLAT)
        rc = add_changes(out, profiles, analysis->metric, error);
    sea_json_close(out, '}');
    sea_profile_free(profiles[0]);
    sea_profile_free(profiles[1]);
    return rc;
}

/* Parameters: measure; tree, or else metric. */
void sea_answer_diff(struct sea_request *request)
{
    struct sea_analysis analysis = analysis_for(request);
    analysis.metric = choice_for(request, "metric", (const char *const[]){ SEA_METRICS(AS_NAME) NULL });
    if (!request->view->baseline_path)
        request->bad_parameter = "metric";
    analysis.compares = true;
    sea_jobs_begin_analysis(request, &analysis, analyse_diff);
}
