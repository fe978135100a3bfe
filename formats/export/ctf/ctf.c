/* The Common Trace Format: the fields of each kind of event. */
#include "formats/export/ctf/files.h"
#include "formats/export/steps.h"

struct ctf {
    const struct sea_export *job;
    struct sea_ctf_files files;
    int64_t origin;
    struct sea_texts *labels, *comms;
};

#define TYPES (SEA_DRAWN_TYPES | SEA_TYPE_BIT(SEA_HEAP) | SEA_KERNEL_TYPES)
#define PUT(out, type, value) sea_append(out, &(type){ value }, sizeof(type))

static struct sea_ctf_owner owner_of(const struct sea_track_info *track)
{
    return (struct sea_ctf_owner){ (int32_t)sea_shown_pid(track), (int32_t)sea_shown_tid(track) };
}

static struct sea_ctf_owner owner_at(struct ctf *ctf, uint32_t track)
{
    return owner_of(sea_reader_track(ctf->job->reader, track));
}

static void put_string(char **out, const char *text)
{
    sea_append_text(out, sea_or_empty(text));
    arrput(*out, '\0');
}

enum label_part { NAME, DOMAIN, KIND, LABEL_PARTS };

/* Where each part ends, and then the parts. */
static void render_label(char **out, struct sea_reader *reader, uint32_t id)
{
    const struct sea_label_info *label = sea_reader_label(reader, id);
    const char *parts[] = { label->name, label->domain, label->kind };
    size_t ends[LABEL_PARTS];
    arrsetlen(*out, sizeof(ends));
    for (size_t i = 0; i < LABEL_PARTS; i++) {
        put_string(out, parts[i]);
        ends[i] = arrlenu(*out) - sizeof(ends);
    }
    memcpy(*out, ends, sizeof(ends));
}

SEA_HOT void put_label(struct ctf *ctf, char **out, uint32_t id, enum label_part last)
{
    const char *label = sea_text_for(ctf->labels, id);
    size_t bytes;
    memcpy(&bytes, label + last * sizeof(bytes), sizeof(bytes));
    sea_append(out, label + LABEL_PARTS * sizeof(bytes), bytes);
}

static void put_arg(const struct sea_export *job, char **out, const struct sea_annotation *arg)
{
    bool is_number = arg->value.type >= SEA_INT && arg->value.type <= SEA_REAL;
    char *key = sea_export_arg_key(job, arg), *text = is_number ? NULL : sea_export_arg_text(job, &arg->value);
    put_string(out, key);
    arrput(*out, (char)(is_number ? arg->value.type : SEA_TEXT));
    if (is_number)
        PUT(out, uint64_t, arg->value.bits);
    else
        put_string(out, text);
    free(text);
    free(key);
}

SEA_HOT void put_args(struct ctf *ctf, char **out, const struct sea_batch *batch, const struct sea_event *event)
{
    size_t count_at = arrlenu(*out);
    uint32_t count = 0;
    PUT(out, uint32_t, 0);
    if (!event->first_annotation)
        return;
    SEA_EACH_ARG(arg, ctf->job, batch, event) {
        put_arg(ctf->job, out, arg);
        count++;
    }
    memcpy(*out + count_at, &count, sizeof(count));
}

static void put_flows(struct ctf *ctf, const struct sea_batch *batch, const struct sea_event *event,
                      struct sea_ctf_owner owner)
{
    for (const struct sea_annotation *annotation = sea_batch_annotation(batch, event->first_annotation); annotation;
         annotation = sea_batch_annotation(batch, annotation->next)) {
        if (!sea_export_wants_flow(ctf->job, annotation))
            continue;
        char **out = sea_ctf_open_event(&ctf->files, SEA_CTF_EVENT_STREAM, SEA_CTF_FLOW, event->ts, owner);
        put_label(ctf, out, annotation->label, NAME);
        PUT(out, int64_t, annotation->from.id);
        PUT(out, int64_t, annotation->to.id);
    }
}

/* All but slices. */
static void put_point(struct ctf *ctf, const struct sea_batch *batch, const struct sea_event *event,
                      struct sea_ctf_owner owner)
{
    size_t stream = event->type == SEA_KERNEL ? sea_ctf_stream_of_cpu(&ctf->files, sea_batch_kernel(batch, event)->cpu)
                                              : SEA_CTF_EVENT_STREAM;
    enum sea_ctf_event id = event->type == SEA_INSTANT  ? SEA_CTF_INSTANT
                            : event->type == SEA_KERNEL ? SEA_CTF_TRACEPOINT
                            : event->type == SEA_HEAP   ? SEA_CTF_HEAP
                                                        : SEA_CTF_COUNTER_INT + event->value_type - SEA_INT;
    char **out = sea_ctf_open_event(&ctf->files, stream, id, event->ts, owner);
    put_label(ctf, out, event->label, id == SEA_CTF_INSTANT ? KIND : DOMAIN);
    if (id == SEA_CTF_INSTANT)
        PUT(out, int64_t, batch->first_id + (event - batch->events));
    if (id == SEA_CTF_INSTANT || id == SEA_CTF_TRACEPOINT) {
        put_args(ctf, out, batch, event);
    } else if (id == SEA_CTF_HEAP) {
        PUT(out, uint64_t, batch->heap[event->detail].address);
        PUT(out, int64_t, event->change);
        PUT(out, int64_t, event->parent_id);
    } else {
        PUT(out, uint64_t, event->bits);
    }
}

static void put_stretch(void *context, const struct sea_stretch *stretch)
{
    struct ctf *ctf = context;
    struct sea_ctf_owner owner = owner_at(ctf, sea_track_of(stretch->first_id));
    SEA_EACH_STEP(step, stretch) {
        const struct sea_event *event = step->is_end ? NULL : &stretch->batch->events[step->index];
        if (event && event->type != SEA_SLICE) {
            put_point(ctf, stretch->batch, event, owner);
        } else {
            enum sea_ctf_event begin = sea_is_off_thread(stretch, step) ? SEA_CTF_ASYNC_BEGIN : SEA_CTF_SLICE_BEGIN;
            char **out = sea_ctf_open_event(&ctf->files, SEA_CTF_EVENT_STREAM, begin + step->is_end, step->ts, owner);
            put_label(ctf, out, step->label, event ? KIND : NAME);
            PUT(out, int64_t, stretch->first_id + step->index);
            if (event) {
                arrput(*out, (char)event->incomplete);
                put_args(ctf, out, stretch->batch, event);
            }
        }
        if (event && event->first_annotation)
            put_flows(ctf, stretch->batch, event, owner);
    }
}

static void put_thread(struct ctf *ctf, char **out, uint32_t track, int32_t priority)
{
    sea_append_array(out, sea_text_for(ctf->comms, track));
    PUT(out, int32_t, owner_at(ctf, track).tid);
    PUT(out, int32_t, priority - SEA_CTF_PRIORITY_BASE);
}

static void put_switch(void *context, const struct sea_switch *change)
{
    struct ctf *ctf = context;
    char **out =
        sea_ctf_open_event(&ctf->files, sea_ctf_stream_of_cpu(&ctf->files, change->cpu),
                           change->is_wake ? SEA_CTF_WAKING : SEA_CTF_SWITCH, change->ts, owner_at(ctf, change->from));
    if (!change->is_wake) {
        put_thread(ctf, out, change->from, change->from_priority);
        PUT(out, int64_t, sea_task_state(change->from_state).number);
    }
    put_thread(ctf, out, change->to, change->to_priority);
    if (change->is_wake)
        PUT(out, int32_t, change->cpu);
}

static void put_name(void *context, const struct sea_track_info *owner, const char *name)
{
    struct ctf *ctf = context;
    put_string(sea_ctf_open_event(&ctf->files, SEA_CTF_FACT_STREAM,
                                  owner->id ? SEA_CTF_THREAD_NAME : SEA_CTF_PROCESS_NAME, ctf->origin, owner_of(owner)),
               name);
}

static void put_gap(void *context, const struct sea_gap *gap)
{
    struct ctf *ctf = context;
    struct sea_ctf_owner owner = { owner_of(&gap->process).pid,
                                   gap->tid.type == SEA_NULL ? 0 : (int32_t)gap->tid.integer };
    char **out = sea_ctf_open_event(&ctf->files, SEA_CTF_FACT_STREAM, SEA_CTF_GAP, gap->ts, owner);
    put_string(out, gap->name);
    put_string(out, gap->reason);
    PUT(out, int64_t, gap->end_ts - gap->ts);
    PUT(out, int64_t, gap->events.type == SEA_NULL ? -1 : gap->events.integer);
}

static int write_ctf(const struct sea_export *job, struct sea_error *error)
{
    struct ctf ctf = { job,
                       { job->path, sea_export_shift(job) },
                       sea_reader_origin(job->reader),
                       sea_texts_new(job->reader, render_label),
                       sea_texts_new(job->reader, sea_render_comm) };
    sea_ctf_stream_of_cpu(&ctf.files, 0);
    bool failed =
        sea_export_each_process(job, put_name, &ctf, error) < 0 ||
        sea_export_each_thread(job, put_name, &ctf, error) < 0 || sea_export_each_gap(job, put_gap, &ctf, error) < 0 ||
        sea_export_in_order(job, &(struct sea_timeline){ TYPES, true, put_stretch, put_switch, &ctf }, error) < 0;
    bool has_kernel = sea_ctf_close_streams(&ctf.files);
    char *metadata = NULL;
    sea_ctf_metadata(&metadata, job, sea_export_wall_ns(job, -ctf.files.shift), has_kernel);
    sea_ctf_append_to(&ctf.files, "metadata", &metadata);
    arrfree(metadata);
    sea_texts_free(ctf.labels);
    sea_texts_free(ctf.comms);
    if (ctf.files.failure)
        return sea_fail(error, "cannot write the trace: %s; make room, or write less with --from and --to",
                        strerror(ctf.files.failure));
    return failed ? -1 : 0;
}

const struct sea_format sea_format_ctf = { .name = "ctf",
                                           .extension = ".ctf",
                                           .help = "a folder for Babeltrace and Trace Compass",
                                           .write = write_ctf,
                                           .holds = TYPES | SEA_ARGS_FLOWS_LOSSES,
                                           .destination = SEA_TO_FOLDER,
                                           .wrote_file = sea_is_ctf_file };
