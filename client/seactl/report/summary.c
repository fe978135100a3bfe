/* The sentences before a plain report's table, for what rows by name do not show. An analysis that fails adds none.
 *
 * They tell of: a traced loop that takes a third of the main thread's time; a request or task that took 10 ms and 20
 * times the median, a task only if another thread held it up; a wait of 10% of a parallel job's time; and slices that
 * hold under a quarter of at least a second of CPU time. A session of over 5 million events gets only the first, as the
 * others read it several times. */
#include "client/seactl/report/views.h"

#include "analysis/profile/main_loop.h"
#include "analysis/profile/slowest.h"
#include "analysis/waits/parallel.h"
#include "analysis/waits/suspect.h"
#include "base/buffer.h"
#include "base/units.h"

#include <inttypes.h>

enum {
    MOST_EVENTS = 5000000, /* for the analyses that take several times as long as the table */
    MOST_ROWS = 1000,      /* that are looked at */
    MOST_MAIN_THREADS = 4,
    MOST_LISTED = 3,
    LEAST_REQUESTS = 20,
    TIMES_MEDIAN = 20,
    LEAST_PERCENT = 10,
};
#define LEAST_NS (10 * SEA_NS_PER_MS)
#define TIME(ns) sea_duration_text(ns).text
#define EACH_TOP_ROW(node, flat) \
    for (struct sea_node **rows = (flat)->nodes[0]->children, **node = rows; \
         node - rows < SEA_MIN(arrlen(rows), MOST_ROWS); node++)

static double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

/* Takes an stb_ds array. */
static void add_sentence(struct sea_report *report, char *text)
{
    sea_append(&text, ".", sizeof("."));
    arrput(report->result->summary, sea_strdup(text));
    arrfree(text);
}

static void append_label(char **out, struct sea_reader *reader, uint32_t label)
{
    const char *name = sea_reader_label(reader, label)->name;
    sea_append_text(out, name ? name : "no task");
}

/* `omp_thread` may be NULL. */
static void append_thread(char **out, struct sea_reader *reader, uint32_t id, const int64_t *omp_thread)
{
    const struct sea_track_info track = *sea_reader_track(reader, id);
    int64_t rank = sea_process_rank(reader, track.upid);
    char *name = sea_thread_name(reader, track.utid);
    bool is_rank = rank >= 0 && track.tid == track.pid && !omp_thread;
    if (omp_thread) /* and as the tables name it */
        sea_append_format(out, "OpenMP thread %" PRId64 " (%" PRId32 "%s%s)", *omp_thread, track.tid, name ? " " : "",
                          name ? name : "");
    else if (!is_rank)
        sea_append_format(out, "%s (%" PRId32 ")", name ? name : "a thread", track.tid);
    if (rank >= 0)
        sea_append_format(out, "%srank %" PRId64, is_rank ? "" : " of ", rank);
    free(name);
}

static void tell_of_loop(struct sea_report *report, const struct sea_main_loop *loop)
{
    char *text = NULL;
    const char *caller = loop->caller->key->name;
    sea_append_format(&text, "The main thread's loop%s%s took %s:", caller ? " in " : "", caller ? caller : "",
                      TIME(loop->time));
    for (const struct sea_loop_call *call = loop->calls; call < loop->calls + SEA_MIN(arrlen(loop->calls), MOST_LISTED);
         call++) {
        double share = percent((double)call->time, (double)loop->time);
        if (share < 1)
            break;
        sea_append_format(&text, "%s %.0f%% in %s", call == loop->calls ? "" : ",", share, call->node->key->name);
        if (call->node->states.blocked > call->node->total / 2)
            sea_append_format(&text, " (blocked for %s)", TIME(call->node->states.blocked));
    }
    if (percent((double)loop->imports, (double)loop->time) >= LEAST_PERCENT)
        sea_append_format(&text, ". Imports took another %s", TIME(loop->imports));
    add_sentence(report, text);
}

/* Of the first process that has one, as a launcher only waits for the others. */
static void add_main_loop(struct sea_report *report)
{
    struct sea_profile_request request = { report->result->request.selection, SEA_TREE, SEA_BY_NAME,
                                           .splits_states = true };
    uint32_t *threads = NULL;
    sqlite3_stmt *row = sea_reader_select(report->reader,
                                          "SELECT upid, utid FROM thread WHERE tid = pid AND utid IN"
                                          " (SELECT utid FROM track WHERE kind = 'thread') ORDER BY upid",
                                          0, 0);
    while (arrlen(threads) < MOST_MAIN_THREADS && sqlite3_step(row) == SQLITE_ROW)
        if (sea_selects_owner(&request.selection, report->reader, (uint32_t)sqlite3_column_int64(row, 0),
                              (uint32_t)sqlite3_column_int64(row, 1)))
            arrput(threads, (uint32_t)sqlite3_column_int64(row, 1));
    sqlite3_reset(row);
    bool is_found = false;
    for (size_t i = 0; !is_found && i < arrlenu(threads); i++) {
        struct sea_profile *tree;
        request.selection.utid = threads[i];
        if (sea_profile_build(report->reader, &request, &tree, &(struct sea_error){ 0 }) < 0)
            break;
        struct sea_main_loop loop = sea_find_main_loop(tree);
        if ((is_found = loop.time >= 10 * LEAST_NS && loop.time >= loop.thread_time / 3))
            tell_of_loop(report, &loop);
        arrfree(loop.calls);
        sea_profile_free(tree);
    }
    arrfree(threads);
}

/* A few annotations in a library make the table one of slices, although the program's time is elsewhere. */
static void add_coverage(struct sea_report *report, const struct sea_profile *flat)
{
    double work = 0;
    SEA_EACH(node, flat->nodes[0]->children)
        if (!(*node)->is_off_thread && !sea_is_waiting(sea_reader_label(report->reader, (*node)->label)))
            work += (double)(*node)->self;
    const struct sea_profile_request request = { report->result->request.selection, .by = SEA_BY_MODULE,
                                                 .measure = SEA_MEASURE_CPU };
    struct sea_profile *samples;
    if (sea_profile_build(report->reader, &request, &samples, &(struct sea_error){ 0 }) < 0)
        return;
    bool has_python = false;
    SEA_EACH(node, samples->nodes[0]->children)
        has_python |= sea_pattern_matches("[python]", (*node)->key->module) && (*node)->total > samples->covered[0] / 4;
    if (samples->covered[0] >= SEA_NS_PER_SECOND && work < (double)samples->covered[0] / 4) {
        char *text = NULL;
        sea_append_format(&text, "These slices hold only %.0f%% of the %s of CPU time; --cpu has all of it%s",
                          percent(work, (double)samples->covered[0]), TIME(samples->covered[0]),
                          has_python ? ", and 'record --with python' also shows what the program waits for" : "");
        add_sentence(report, text);
    }
    sea_profile_free(samples);
}

static const struct sea_path_step *longest_step(const struct sea_path *path)
{
    const struct sea_path_step *longest = path->steps;
    SEA_EACH(step, path->steps)
        longest = step->time > longest->time ? step : longest;
    return longest;
}

char *sea_suspect_text(struct sea_reader *reader, const struct sea_instance *slice, const struct sea_path *path)
{
    const struct sea_path_step *step = longest_step(path);
    struct sea_instance suspect;
    if (!step || step->time < LEAST_NS || (!path->has_states && step->track != sea_track_of(slice->id)) ||
        sea_find_suspect(reader, slice, step, &suspect, &(struct sea_error){ 0 }) <= 0)
        return NULL;
    char *text = NULL;
    sea_append_text(&text, "The likely cause of the time in ");
    append_label(&text, reader, step->label);
    sea_append_text(&text, " is ");
    append_label(&text, reader, suspect.event.label);
    sea_append_text(&text, " on ");
    append_thread(&text, reader, sea_track_of(suspect.id), NULL);
    char *sentence = sea_asprintf("%.*s, which took %s and ended with it; 'record --with locks' would tell.",
                                  (int)arrlen(text), text, TIME(suspect.event.dur));
    arrfree(text);
    return sentence;
}

static bool has_tail(const struct sea_distribution *durations)
{
    return durations->count >= LEAST_REQUESTS && durations->max >= LEAST_NS &&
           durations->max / TIMES_MEDIAN > sea_distribution_quantile(durations, 0.5);
}

/* Any task is preempted now and then, so a tail is told only with something that held it up. */
static void tell_of_tail(struct sea_report *report, const struct sea_distribution *durations,
                         const struct sea_instance *slowest, const struct sea_path *path)
{
    const struct sea_path_step *step = longest_step(path);
    char *suspect = sea_suspect_text(report->reader, slowest, path), *text = NULL;
    bool is_request = sea_pattern_matches("message", sea_reader_label(report->reader, slowest->event.label)->kind);
    bool is_elsewhere =
        step->track != sea_track_of(slowest->id) && !sea_is_waiting(sea_reader_label(report->reader, step->label));
    if (!suspect && (!(is_elsewhere || is_request) || step->states.runnable > step->time / 2))
        return;
    int64_t median = sea_distribution_quantile(durations, 0.5);
    append_label(&text, report->reader, slowest->event.label);
    sea_append_format(
        &text,
        " took over %d times its median of %s in %" PRIu64 " of %" PRIu64 " cases. The slowest took %s, with %s in ",
        TIMES_MEDIAN, TIME(median), durations->count - sea_distribution_count_below(durations, TIMES_MEDIAN * median),
        durations->count, TIME(slowest->event.dur), TIME(step->time));
    append_label(&text, report->reader, step->label);
    sea_append_text(&text, step->states.blocked > step->time / 2 ? ", blocked, on " : " on ");
    append_thread(&text, report->reader, step->track, NULL);
    add_sentence(report, text);
    if (suspect)
        arrput(report->result->summary, suspect);
}

/* The table's durations of a request lack its time in the queue, so its tail may not show there. */
static const struct sea_node *choose_task(struct sea_reader *reader, const struct sea_profile *flat, bool traces_calls)
{
    const struct sea_node *chosen = NULL;
    EACH_TOP_ROW(node, flat)
    {
        const char *kind = sea_reader_label(reader, (*node)->label)->kind;
        if (sea_pattern_matches("message", kind))
            return *node;
        if (!chosen && !traces_calls && sea_pattern_matches("task", kind) && has_tail(&(*node)->durations))
            chosen = *node;
    }
    return chosen;
}

static void add_tail(struct sea_report *report, const struct sea_node *task)
{
    struct sea_selection selection = report->result->request.selection;
    arrput(selection.names, (char *)task->key->name);
    struct sea_slowest slowest;
    struct sea_path path = { 0 };
    struct sea_error error;
    if (sea_find_slowest(report->reader, &selection, 1, &slowest, &error) == 0 && arrlen(slowest.durations) == 2 &&
        has_tail(&slowest.durations[1]) &&
        sea_find_critical_path(report->reader, &selection, slowest.instances, &path, &error) == 0 && path.steps)
        tell_of_tail(report, &slowest.durations[1], slowest.instances, &path);
    sea_path_release(&path);
    sea_slowest_release(&slowest);
    arrfree(selection.names);
}

/* The waits in one call for one thread. */
struct blame {
    struct sea_waiting first;
    uint64_t waiters;
    double time, elapsed; /* over them */
};

/* A pool's idle threads wait so, and hold up no one. */
static bool is_for_work(const struct sea_waiting *wait)
{
    return sea_pattern_matches("condition variable", wait->name) || sea_pattern_matches("semaphore", wait->name);
}

static struct sea_map find_blame(struct sea_reader *reader, const struct sea_parallel *parallel)
{
    struct sea_map all = { 0 };
    for (const struct sea_waiting *wait = sea_map_first(&parallel->waits); wait; wait = sea_map_next(wait)) {
        uint32_t upid = sea_reader_track(reader, wait->track)->upid;
        const struct sea_rank_times *rank = sea_map_find(&parallel->ranks, &upid, sizeof(upid));
        const uintptr_t key[] = { wait->other_track, (uintptr_t)wait->name, (uintptr_t)wait->reason };
        double elapsed = (double)(rank->span.to - rank->span.from);
        if (!wait->other_track || is_for_work(wait) || wait->time < LEAST_NS ||
            percent((double)wait->time, elapsed) < LEAST_PERCENT)
            continue;
        struct blame *blame = sea_map_find_or_add(&all, key, sizeof(key), sizeof(*blame));
        *blame = (struct blame){ blame->waiters ? blame->first : *wait, blame->waiters + 1,
                                 blame->time + (double)wait->time, blame->elapsed + elapsed };
    }
    return all;
}

static const int64_t *omp_thread_of(const struct sea_parallel *parallel, uint32_t track)
{
    return sea_map_find(&parallel->omp_threads, &track, sizeof(track));
}

static void tell_of_blame(struct sea_report *report, const struct sea_parallel *parallel, const struct blame *blame)
{
    const struct sea_waiting *wait = &blame->first;
    bool is_openmp = sea_pattern_matches("omp *", wait->name);
    char *text = NULL;
    append_thread(&text, report->reader, wait->track, is_openmp ? omp_thread_of(parallel, wait->track) : NULL);
    if (blame->waiters > 1)
        sea_append_format(&text, " and %" PRIu64 " more each", blame->waiters - 1);
    sea_append_format(&text, " waited %s (%.0f%% of the time) in %s for ",
                      TIME((int64_t)(blame->time / (double)blame->waiters)), percent(blame->time, blame->elapsed),
                      wait->name);
    append_thread(&text, report->reader, wait->other_track,
                  is_openmp ? omp_thread_of(parallel, wait->other_track) : NULL);
    sea_append_format(&text, ", the %s", wait->reason);
    add_sentence(report, text);
}

static void tell_of_region(struct sea_report *report, const struct sea_parallel *parallel)
{
    const struct sea_region_times *longest = sea_map_first(&parallel->regions);
    for (const struct sea_region_times *region = longest; region; region = sea_map_next(region))
        longest = region->most_work > longest->most_work ? region : longest;
    if (!longest || longest->most_work < LEAST_NS ||
        percent((double)longest->times[SEA_WORK], (double)longest->most_work * longest->threads) > 100 - LEAST_PERCENT)
        return;
    char *text = NULL;
    sea_append_format(&text, "In %s, ", longest->place);
    append_thread(&text, report->reader, longest->busiest_track, omp_thread_of(parallel, longest->busiest_track));
    sea_append_format(&text, " did %.0f%% of the work of %" PRIu32 " threads",
                      percent((double)longest->most_work, (double)longest->times[SEA_WORK]), longest->threads);
    add_sentence(report, text);
}

static void tell_of_ranks(struct sea_report *report, const struct sea_parallel *parallel)
{
    struct sea_useful_time useful = sea_useful_time_of(parallel);
    char *text = NULL;
    if (useful.ranks < 2)
        return;
    sea_append_format(&text, "%" PRId64 " ranks spent %.0f%% of %s in MPI, with a load balance of %.0f%%", useful.ranks,
                      100 - percent(useful.mean, useful.elapsed), TIME((int64_t)useful.elapsed),
                      percent(useful.mean, useful.most));
    add_sentence(report, text);
}

static void add_waits(struct sea_report *report)
{
    struct sea_parallel parallel = { 0 };
    if (sea_find_parallel(report->reader, &report->result->request.selection, &parallel, &(struct sea_error){ 0 }) ==
        0) {
        tell_of_ranks(report, &parallel);
        struct sea_map all = find_blame(report->reader, &parallel);
        for (size_t listed = 0; listed < MOST_LISTED; listed++) {
            struct blame *most = sea_map_first(&all);
            if (!most)
                break;
            for (struct blame *blame = most; blame; blame = sea_map_next(blame))
                most = blame->time > most->time ? blame : most;
            tell_of_blame(report, &parallel, most);
            sea_map_remove(&all, most);
        }
        sea_map_clear(&all);
        tell_of_region(report, &parallel);
    }
    sea_parallel_release(&parallel);
}

void sea_summarize(struct sea_report *report, const struct sea_profile *flat)
{
    struct sea_reader *reader = report->reader;
    const struct sea_selection *selection = &report->result->request.selection;
    if (flat->is_of_samples || sea_is_aggregate(reader) || selection->names || selection->domains || selection->kinds ||
        selection->args)
        return;
    if (flat->has_spilled) {
        sea_result_warn(report->result,
                        "there are too many names for a summary; choose a shorter window or one process");
        return;
    }
    bool traces_calls = false, has_waits = false;
    EACH_TOP_ROW(node, flat)
    {
        const struct sea_label_info *label = sea_reader_label(reader, (*node)->label);
        traces_calls |= sea_pattern_matches("python", label->domain) || sea_pattern_matches("functions", label->domain);
        has_waits |= sea_is_waiting(label);
    }
    if (traces_calls)
        add_main_loop(report);
    if (sea_reader_summary(reader)->ledger.stored > MOST_EVENTS) {
        if (has_waits)
            arrput(report->result->summary, sea_strdup("--parallel shows who waited for whom."));
        return;
    }
    const struct sea_node *task = choose_task(reader, flat, traces_calls);
    if (task)
        add_tail(report, task);
    if (has_waits)
        add_waits(report);
    if (!traces_calls && sea_has_measure(reader, SEA_MEASURE_CPU))
        add_coverage(report, flat);
}
