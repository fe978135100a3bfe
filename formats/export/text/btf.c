/* The Best Trace Format 2.1.3: a thread is a task on a core of its own, a slice is a runnable, an instant a stimulus
 * and a counter a signal. A line is: time, source, its instance, the target's type, target, its instance, event. */
#include "base/json.h"
#include "base/map.h"
#include "base/units.h"
#include "formats/export/steps.h"

#include <inttypes.h>
#include <time.h>

struct task {
    uint32_t track;
    char *name; /* an stb_ds array */
};

struct btf {
    const struct sea_export *job;
    char *out;
    int64_t origin, last_ts;
    struct sea_texts *names;
    struct sea_map tasks; /* those that have started, by track */
    struct sea_map task_names;
};

/* The format has no quotes. */
static void render_name(char **out, struct sea_reader *reader, uint32_t id)
{
    sea_append_escaped(out, sea_reader_label(reader, id)->name, ",");
}

static void put_task_event(struct btf *btf, const char *source, const struct task *task, const char *event)
{
    sea_append_format(&btf->out, "%" PRId64 ",%s_%u,0,T,%.*s,0,%s\n", btf->last_ts - btf->origin, source, task->track,
                      (int)arrlen(task->name), task->name, event);
}

/* Trace Compass tells tasks and cores by how their names begin, and one task from another only by its name. */
static void name_task(struct btf *btf, struct task *task)
{
    char *title = sea_track_title(btf->job->reader, task->track);
    sea_append_text(&task->name, "TASK_");
    sea_append_escaped(&task->name, title, ",");
    sea_append_format(&task->name, "_%" PRId64, sea_shown_tid(sea_reader_track(btf->job->reader, task->track)));
    free(title);
    while (sea_map_find(&btf->task_names, task->name, arrlenu(task->name)))
        sea_append_format(&task->name, "_%u", task->track);
    sea_map_add(&btf->task_names, task->name, arrlenu(task->name), sizeof(char));
}

static const struct task *start_task(struct btf *btf, uint32_t track)
{
    struct task *task = sea_map_find_or_add(&btf->tasks, &track, sizeof(track), sizeof(*task));
    if (task->name)
        return task;
    task->track = track;
    name_task(btf, task);
    sea_append_format(&btf->out, "%" PRId64 ",Thread_%u,0,STI,Thread_%u,0,trigger\n", btf->last_ts - btf->origin, track,
                      track);
    put_task_event(btf, "Thread", task, "activate");
    put_task_event(btf, "Core", task, "start");
    return task;
}

static void put_stretch(void *context, const struct sea_stretch *stretch)
{
    struct btf *btf = context;
    char **out = &btf->out;
    btf->last_ts = stretch->steps->ts;
    const struct task *task = start_task(btf, sea_track_of(stretch->first_id));
    SEA_EACH_STEP(step, stretch) {
        const struct sea_event *event = step->is_end ? NULL : &stretch->batch->events[step->index];
        enum sea_event_type type = event ? event->type : SEA_SLICE;
        sea_json_int(out, (btf->last_ts = step->ts) - btf->origin);
        arrput(*out, ',');
        sea_append_array(out, task->name);
        sea_append_text(out, type == SEA_SLICE ? ",0,R," : type == SEA_INSTANT ? ",0,STI," : ",0,SIG,");
        sea_append_array(out, sea_text_for(btf->names, step->label));
        arrput(*out, ',');
        sea_json_int(out, type == SEA_COUNTER ? 0 : stretch->first_id + step->index);
        if (type == SEA_COUNTER) {
            char *value = sea_export_arg_text(btf->job, &(struct sea_value){ event->value_type, .bits = event->bits });
            sea_append_format(out, ",write,%s\n", value);
            free(value);
        } else {
            sea_append_text(out, !event ? ",terminate\n" : type == SEA_SLICE ? ",start\n" : ",trigger\n");
        }
        sea_export_flush(btf->job, out);
    }
}

static int write_btf(const struct sea_export *job, struct sea_error *error)
{
    struct btf btf = { job, .origin = sea_reader_origin(job->reader),
                       .names = sea_texts_new(job->reader, render_name) };
    char date[40] = "1970-01-01T00:00:00Z";
    struct tm parts;
    if (gmtime_r(&(time_t){ sea_export_wall_ns(job, btf.origin) / SEA_NS_PER_SECOND }, &parts))
        strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%SZ", &parts);
    sea_append_format(&btf.out, "#version 2.1.3\n#creator Seatrace " SEA_VERSION "\n#creationDate %s\n#timeScale ns\n",
                      date);
    int rc = sea_export_in_order(job, &(struct sea_timeline){ SEA_DRAWN_TYPES, true, put_stretch, NULL, &btf }, error);
    for (struct task *task = sea_map_first(&btf.tasks); task; task = sea_map_next(task)) {
        put_task_event(&btf, "Core", task, "terminate");
        arrfree(task->name);
    }
    sea_export_write(job, &btf.out);
    sea_map_clear(&btf.tasks);
    sea_map_clear(&btf.task_names);
    sea_texts_free(btf.names);
    arrfree(btf.out);
    return rc;
}

const struct sea_format sea_format_btf = { .name = "btf",
                                           .extension = ".btf",
                                           .help = "Best Trace Format, for Trace Compass",
                                           .write = write_btf,
                                           .holds = SEA_DRAWN_TYPES };
