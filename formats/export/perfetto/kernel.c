/* The kernel's events, as Perfetto's own recorder would have written them: in bundles, each of one CPU. */
#include "formats/export/perfetto/private.h"

enum { BUNDLE_CPU = 1, BUNDLE_EVENT = 2 };
enum { FTRACE_TIME = 1, FTRACE_TID = 2, FTRACE_SWITCH = 4, FTRACE_WAKING = 20, FTRACE_GENERIC = 327 };
enum { PREVIOUS_THREAD = 1, PREVIOUS_STATE = 4, NEXT_THREAD = 5, WOKEN_THREAD = 1, WOKEN_CPU = 5 };
enum { GENERIC_NAME = 1, GENERIC_FIELD = 2, FIELD_NAME = 1, FIELD_TEXT = 3, FIELD_INT = 4, FIELD_UINT = 5 };

struct bundles {
    struct sea_perfetto *trace;
    struct sea_texts *comms;
    size_t packet, bundle; /* 0 while none is open */
    uint16_t cpu;
};

static void close_bundle(struct bundles *bundles)
{
    if (!bundles->packet)
        return;
    sea_pb_close(&bundles->trace->out, bundles->bundle);
    sea_pb_close(&bundles->trace->out, bundles->packet);
    bundles->packet = 0;
}

static int64_t tid_of(const struct bundles *bundles, uint32_t track)
{
    return sea_shown_tid(sea_reader_track(bundles->trace->job->reader, track));
}

static size_t open_event(struct bundles *bundles, int64_t ts, uint16_t cpu, uint32_t track)
{
    char **out = &bundles->trace->out;
    if (cpu != bundles->cpu || arrlenu(*out) >= SEA_FLUSH_BYTES)
        close_bundle(bundles);
    if (!bundles->packet) {
        bundles->packet = sea_perfetto_packet(bundles->trace, SEA_TABLE_SEQUENCE);
        bundles->bundle = sea_pb_open(out, PACKET_FTRACE_EVENTS);
        sea_pb_int(out, BUNDLE_CPU, bundles->cpu = cpu);
    }
    size_t event = sea_pb_open(out, BUNDLE_EVENT);
    sea_pb_int(out, FTRACE_TIME, ts + bundles->trace->shift);
    sea_pb_int(out, FTRACE_TID, tid_of(bundles, track));
    return event;
}

/* A thread is three fields in a row. */
static void put_thread(struct bundles *bundles, uint32_t first_field, uint32_t track, int priority)
{
    char **out = &bundles->trace->out;
    size_t comm = sea_pb_open(out, first_field);
    sea_append_text(out, sea_text_for(bundles->comms, track));
    sea_pb_close(out, comm);
    sea_pb_int(out, first_field + 1, tid_of(bundles, track));
    sea_pb_int(out, first_field + 2, priority);
}

static void put_switch(void *context, const struct sea_switch *change)
{
    struct bundles *bundles = context;
    char **out = &bundles->trace->out;
    size_t event = open_event(bundles, change->ts, change->cpu, change->from);
    size_t body = sea_pb_open(out, change->is_wake ? FTRACE_WAKING : FTRACE_SWITCH);
    if (change->is_wake) {
        put_thread(bundles, WOKEN_THREAD, change->to, change->to_priority);
        sea_pb_int(out, WOKEN_CPU, change->cpu);
    } else {
        put_thread(bundles, PREVIOUS_THREAD, change->from, change->from_priority);
        sea_pb_int(out, PREVIOUS_STATE, sea_task_state(change->from_state).number);
        put_thread(bundles, NEXT_THREAD, change->to, change->to_priority);
    }
    sea_pb_close(out, body);
    sea_pb_close(out, event);
}

static void put_field(const struct sea_export *job, char **out, const struct sea_annotation *arg)
{
    size_t field = sea_pb_open(out, GENERIC_FIELD);
    char *key = sea_export_arg_key(job, arg);
    sea_pb_string(out, FIELD_NAME, key);
    free(key);
    if (arg->value.type == SEA_INT || arg->value.type == SEA_UINT) {
        sea_pb_int(out, arg->value.type == SEA_INT ? FIELD_INT : FIELD_UINT, arg->value.integer);
    } else {
        char *text = sea_export_arg_text(job, &arg->value);
        sea_pb_string(out, FIELD_TEXT, text);
        free(text);
    }
    sea_pb_close(out, field);
}

static void put_tracepoints(void *context, const struct sea_stretch *stretch)
{
    struct bundles *bundles = context;
    const struct sea_export *job = bundles->trace->job;
    char **out = &bundles->trace->out;
    SEA_EACH_STEP(step, stretch) {
        const struct sea_event *tracepoint = &stretch->batch->events[step->index];
        size_t event = open_event(bundles, step->ts, sea_batch_kernel(stretch->batch, tracepoint)->cpu, step->track);
        size_t body = sea_pb_open(out, FTRACE_GENERIC);
        sea_pb_string(out, GENERIC_NAME, sea_reader_label(job->reader, step->label)->name);
        SEA_EACH_ARG(arg, job, stretch->batch, tracepoint)
            put_field(job, out, arg);
        sea_pb_close(out, body);
        sea_pb_close(out, event);
    }
}

int sea_perfetto_kernel(struct sea_perfetto *trace, struct sea_error *error)
{
    struct bundles bundles = { trace, sea_texts_new(trace->job->reader, sea_render_comm) };
    int rc = sea_export_in_order(
        trace->job, &(struct sea_timeline){ SEA_KERNEL_TYPES, false, put_tracepoints, put_switch, &bundles }, error);
    close_bundle(&bundles);
    sea_texts_free(bundles.comms);
    return rc;
}
