/* The views of single slices: the slowest, one's critical path, and frames. */
#include "client/seactl/report/views.h"

#include "analysis/profile/slowest.h"
#include "analysis/waits/critical_path.h"
#include "base/memory.h"
#include "base/units.h"

#include <inttypes.h>

enum { USUAL_INSTANCES = 10, MOST_INSTANCES = 100000 };

static size_t instances_wanted(const struct sea_result *result)
{
    return result->is_limit_given ? SEA_MIN(result->limit, MOST_INSTANCES) : USUAL_INSTANCES;
}

static void put_thread(struct sea_result_table *table, struct sea_reader *reader, uint32_t track_id)
{
    const struct sea_track_info track = *sea_reader_track(reader, track_id);
    sea_put_process(table, reader, track.upid);
    SEA_GIVE(table, sea_thread_name(reader, track.utid), "thread", "THREAD", SEA_WORDS, 2);
    SEA_PUT(table, sea_int_or_null(track.tid), "tid", "TID", SEA_NUMBER, 4);
}

static void put_instance(struct sea_result_table *table, struct sea_reader *reader, const struct sea_instance *instance,
                         int name_spare)
{
    SEA_PUT(table, sea_int(instance->id), "id", "ID", SEA_NUMBER);
    SEA_PUT(table, sea_text(sea_reader_label(reader, instance->event.label)->name), "name", "NAME", SEA_WORDS,
            name_spare);
    SEA_PUT(table, sea_int(instance->event.ts), "ts", "START", SEA_MOMENT);
    SEA_PUT(table, sea_int(instance->event.dur), "dur_ns", "DURATION", SEA_NS);
}

static int put_path(struct sea_report *report, struct sea_result_table *table, const struct sea_instance *slice,
                    struct sea_error *error)
{
    struct sea_path path = { 0 };
    if (slice && sea_find_critical_path(report->reader, &report->result->request.selection, slice, &path, error) < 0)
        return -1;
    double whole = 0;
    SEA_EACH(step, path.steps)
        whole += (double)step->time;
    table->is_blank = !path.steps;
    for (size_t i = 0; i < SEA_MAX(arrlenu(path.steps), 1); i++) {
        struct sea_path_step step = path.steps ? path.steps[i] : (struct sea_path_step){ 0 };
        sea_result_table_begin_row(table);
        SEA_PUT(table, sea_int(step.ts), "ts", "START", SEA_MOMENT, 3);
        put_thread(table, report->reader, step.track);
        const char *name = sea_reader_label(report->reader, step.label)->name;
        SEA_PUT(table, sea_text(name), "name");
        SEA_PUT(table, sea_text(name ? name : "(no task)"), NULL, "IN");
        SEA_PUT(table, sea_int(step.time), "time_ns", "TIME", SEA_NS);
        SEA_PUT(table, sea_cell_real(whole > 0 ? (double)step.time / whole : 0), "share", "SHARE", SEA_FRACTION, 3);
        if (path.has_states)
            sea_put_all_states(table, &step.states, step.time);
        SEA_PUT(table, sea_text(step.via), "via", "VIA", SEA_WORDS, 1);
    }
    if (path.is_merged)
        sea_result_warn(report->result,
                        "the path changes threads more than %d times, so each thread's rows are summed by name",
                        SEA_MAX_SEPARATE_LEGS);
    char *suspect = slice ? sea_suspect_text(report->reader, slice, &path) : NULL;
    if (suspect)
        arrput(report->result->summary, suspect);
    sea_path_release(&path);
    return 0;
}

int sea_view_path(struct sea_report *report, struct sea_error *error)
{
    struct sea_instance slice;
    int rc = sea_find_instance(report->reader, report->slice_id, &slice, error);
    if (rc == 0 || (rc > 0 && slice.event.type != SEA_SLICE))
        return sea_fail(error, "the session has no slice with the id %" PRId64 "; --slowest NAME lists some",
                        report->slice_id);
    sea_result_check_unfinished(report->result, slice.event.incomplete != 0, "");
    return rc < 0 ? -1 : put_path(report, report->result->tables, &slice, error);
}

static int put_slow(struct sea_report *report, const struct sea_slowest *slowest, const struct sea_instance *instance,
                    bool has_states, struct sea_error *error)
{
    struct sea_result_table *table = report->result->tables;
    const struct sea_event *slice = &instance->event;
    const char *name = sea_reader_label(report->reader, slice->label)->name;
    int64_t median = 0;
    SEA_EACH(node, slowest->profile->nodes[0]->children)
        if (name && strcmp((*node)->key->name, name) == 0)
            median = sea_distribution_quantile(&slowest->durations[(*node)->index], 0.5);
    put_instance(table, report->reader, instance, arrlen(slowest->profile->nodes) > 2 ? 0 : 7);
    SEA_PUT(table, sea_cell_if(median, sea_cell_real((double)slice->dur / (double)SEA_MAX(median, 1))), "times_p50",
            "X P50", SEA_NUMBER, 3);
    SEA_PUT(table, sea_text(sea_incomplete_name(slice->incomplete)), "incomplete",
            slowest->profile->unfinished ? "UNSEEN" : NULL);
    put_thread(table, report->reader, sea_track_of(instance->id));
    if (has_states) {
        struct sea_state_times states;
        uint32_t utid = sea_reader_track(report->reader, slice->track)->utid;
        if (sea_thread_state_times(report->reader, utid, (struct sea_window){ slice->ts, sea_event_end(slice) },
                                   &states, error) < 0)
            return -1;
        sea_put_all_states(table, &states, slice->dur);
    }
    char *args;
    if (sea_instance_args(report->reader, instance->id, &args, error) < 0)
        return -1;
    SEA_GIVE(table, args, "args", "ARGS", SEA_WORDS, 1, .is_long = true);
    return 0;
}

int sea_view_slowest(struct sea_report *report, struct sea_error *error)
{
    struct sea_result *result = report->result;
    struct sea_slowest slowest;
    int rc = sea_find_slowest(report->reader, &result->request.selection, instances_wanted(result), &slowest, error);
    bool has_states =
        sea_select_int(sea_reader_db(report->reader), "SELECT 1 FROM track WHERE kind = '" SEA_KERNEL_TRACK "'");
    for (size_t i = 0; rc == 0 && sea_result_wants_row(result, result->tables, arrlenu(slowest.instances)); i++)
        rc = put_slow(report, &slowest, slowest.instances ? &slowest.instances[i] : &(struct sea_instance){ 0 },
                      has_states, error);
    result->tables[1] = (struct sea_result_table){ "critical_path", "Critical path of the first" };
    if (rc == 0)
        sea_result_check_unfinished(result, slowest.profile->unfinished, "");
    if (rc == 0 && result->style != SEA_STYLE_CSV)
        rc = put_path(report, &result->tables[1], slowest.instances, error);
    sea_slowest_release(&slowest);
    return rc;
}

static void put_series(struct sea_report *report, const struct sea_frames *frames)
{
    struct sea_result *result = report->result;
    struct sea_result_table *table = result->tables;
    const struct sea_node *root = frames->outliers.profile->nodes[0];
    for (size_t i = 0; sea_result_wants_row(result, table, arrlenu(root->children)); i++) {
        const struct sea_node *node = root->children ? root->children[i] : root;
        const struct sea_frame_series *series = &frames->series[node->index];
        double seconds = (double)(series->last_end_ts - series->first_ts) / (double)SEA_NS_PER_SECOND;
        SEA_PUT(table, sea_text(node->key->name), "name", "FRAMES");
        sea_put_process(table, report->reader, node->key->upid);
        SEA_PUT(table, sea_cell_count(node->count), "count", "COUNT", SEA_NUMBER);
        SEA_PUT(table, sea_cell_if(seconds > 0, sea_cell_real((double)node->durations.count / seconds)), "per_second",
                "FPS", SEA_NUMBER, 1);
        sea_put_durations(table, &node->durations);
        SEA_PUT(table, sea_int(series->budget), "budget_ns", "BUDGET", SEA_NS, 1);
        SEA_PUT(table, sea_cell_count(series->outliers), "outliers", "OUTLIERS", SEA_NUMBER);
    }
}

static int put_outliers(struct sea_report *report, struct sea_result_table *table, const struct sea_instance *outliers,
                        struct sea_error *error)
{
    for (size_t i = 0; sea_result_wants_row(report->result, table, arrlenu(outliers)); i++) {
        struct sea_instance frame = outliers ? outliers[i] : (struct sea_instance){ 0 };
        char *busiest = NULL;
        int64_t self = 0;
        if (outliers && sea_busiest_during(report->reader, &frame, &busiest, &self, error) < 0)
            return -1;
        put_instance(table, report->reader, &frame, 1);
        sea_put_process(table, report->reader, sea_reader_track(report->reader, sea_track_of(frame.id))->upid);
        SEA_GIVE(table, busiest, "busiest", "BUSIEST");
        SEA_PUT(table, sea_int_or_null(self), "busiest_self_ns", "ITS SELF", SEA_NS, 2);
    }
    return 0;
}

static int show_frames(struct sea_report *report, bool has_series, struct sea_error *error)
{
    struct sea_result *result = report->result;
    struct sea_frames frames;
    int rc = sea_find_frames(report->reader, &result->request.selection, report->budget, instances_wanted(result),
                             &frames, error);
    if (rc == 0 && has_series) {
        put_series(report, &frames);
        result->tables[1] = (struct sea_result_table){ "outliers", "Longest outliers" };
    }
    if (rc == 0) {
        sea_check_profile(result, frames.outliers.profile);
        rc = put_outliers(report, &result->tables[has_series], frames.outliers.instances, error);
    }
    sea_frames_release(&frames);
    return rc;
}

int sea_view_frames(struct sea_report *report, struct sea_error *error)
{
    return show_frames(report, true, error);
}

int sea_view_outliers(struct sea_report *report, struct sea_error *error)
{
    return show_frames(report, false, error);
}
