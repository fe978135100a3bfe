/* ftrace's text, with ITT events as the writes to the trace marker that Android's atrace makes. */
#include "formats/export/text/systrace.h"

#include "base/json.h"
#include "base/units.h"

#include <inttypes.h>
#include <math.h>

struct systrace {
    const struct sea_export *job;
    int64_t shift;
    void (*emit)(void *context, char **lines);
    void *context;
    char *out;
    struct sea_texts *tasks, *comms, *names, *fields;
    uint16_t *cpus; /* by utid: where the thread ran last */
    uint64_t rounded;
};

/* The line's first columns. A bracket in the name could pass for the CPU's. */
static void render_task(char **out, struct sea_reader *reader, uint32_t id)
{
    char *title = sea_track_title(reader, id), *name = NULL;
    const struct sea_track_info shown = sea_shown_track(reader, id), *track = &shown;
    sea_append_escaped(&name, !sea_shown_tid(track) ? "<idle>" : *title ? title : "<...>", "[#");
    sea_append_format(out, "%16.*s-%-7" PRId64, (int)arrlen(name), name, sea_shown_tid(track));
    if (sea_shown_pid(track))
        sea_append_format(out, " (%7" PRId64 ") [", sea_shown_pid(track));
    else
        sea_append_text(out, " (-------) [");
    arrfree(name);
    free(title);
}

static void render_name(char **out, struct sea_reader *reader, uint32_t id)
{
    sea_append_escaped(out, sea_reader_label(reader, id)->name, "");
}

/* A name that other fields follow. */
static void render_field(char **out, struct sea_reader *reader, uint32_t id)
{
    const char *name = sea_reader_label(reader, id)->name;
    sea_append_escaped(out, name && *name ? name : "(unnamed)", "|");
}

static void put_digits(char **out, int64_t value, size_t digits)
{
    for (char *first = arraddnptr(*out, digits); digits--; value /= 10)
        first[digits] = (char)('0' + value % 10);
}

static void open_line(struct systrace *text, uint32_t track, uint16_t cpu, int64_t ts)
{
    char **out = &text->out;
    int64_t ns = SEA_MAX(ts + text->shift, 0);
    sea_append_array(out, sea_text_for(text->tasks, track));
    put_digits(out, cpu, cpu < 1000 ? 3 : 4);
    sea_append_text(out, "] .... ");
    sea_json_int(out, ns / SEA_NS_PER_SECOND);
    arrput(*out, '.');
    put_digits(out, ns % SEA_NS_PER_SECOND, 9);
    /* Perfetto truncates the product of a double by 1e9. Where that would lose a nanosecond, a fraction keeps it. */
    if ((int64_t)((double)ns / 1e9 * 1e9) < ns)
        arrput(*out, '4');
    sea_append_text(out, ": ");
}

static void close_line(struct systrace *text)
{
    arrput(text->out, '\n');
    if (arrlenu(text->out) >= SEA_FLUSH_BYTES)
        text->emit(text->context, &text->out);
}

static void put_tracepoint(struct systrace *text, const struct sea_batch *batch, const struct sea_event *event)
{
    open_line(text, event->track, sea_batch_kernel(batch, event)->cpu, event->ts);
    const char *name = sea_or_empty(sea_reader_label(text->job->reader, event->label)->name);
    /* Readers take this one event by the words of the kernel's own text. */
    bool is_spaced = strncmp(name, "workqueue_execute_", strlen("workqueue_execute_")) == 0;
    /* Readers would take these for the switches and wake-ups that are written from the states. */
    if (strcmp(name, "sched_switch") == 0 || strcmp(name, "sched_waking") == 0)
        sea_append_text(&text->out, "raw_");
    sea_append_escaped(&text->out, name, " ");
    arrput(text->out, ':');
    SEA_EACH_ARG(arg, text->job, batch, event) {
        char *key = sea_export_arg_key(text->job, arg), *value = sea_export_arg_text(text->job, &arg->value);
        arrput(text->out, ' ');
        sea_append_escaped(&text->out, key, " =");
        arrput(text->out, is_spaced ? ' ' : '=');
        sea_append_escaped(&text->out, value, "");
        free(value);
        free(key);
    }
    close_line(text);
}

/* The format's counters are signed integers. */
static bool take_sample(struct systrace *text, const struct sea_event *sample, int64_t *integer)
{
    struct sea_value value = { sample->value_type, .bits = sample->bits };
    bool fits = value.type == SEA_REAL ? fabs(value.real) < 0x1p63 : value.type == SEA_INT || value.bits <= INT64_MAX;
    text->job->state->omitted[SEA_CONTENT_NUMBERS] += !fits;
    *integer = fits && value.type == SEA_REAL ? llround(value.real) : value.integer;
    text->rounded += fits && value.type == SEA_REAL && (double)*integer != value.real;
    return fits;
}

static void put_marker(struct systrace *text, const struct sea_stretch *stretch, const struct sea_export_step *step,
                       const struct sea_event *event)
{
    char **out = &text->out;
    enum sea_event_type type = event ? event->type : SEA_SLICE;
    int64_t value = stretch->first_id + step->index; /* what joins the two ends of an async slice */
    if (type == SEA_COUNTER && !take_sample(text, event, &value))
        return;
    const struct sea_track_info track = *sea_reader_track(text->job->reader, sea_track_of(stretch->first_id));
    open_line(text, track.id, track.utid < arrlenu(text->cpus) ? text->cpus[track.utid] : 0, step->ts);
    bool has_value = sea_is_off_thread(stretch, step) || type == SEA_COUNTER;
    sea_append_text(out, "tracing_mark_write: ");
    arrput(*out, type == SEA_COUNTER ? 'C' : type == SEA_INSTANT ? 'I' : (has_value ? "SF" : "BE")[step->is_end]);
    arrput(*out, '|');
    sea_json_int(out, sea_shown_pid(&track));
    if (has_value || !step->is_end) {
        arrput(*out, '|');
        sea_append_array(out, sea_text_for(has_value || type == SEA_INSTANT ? text->fields : text->names, step->label));
    }
    if (has_value && type != SEA_INSTANT) {
        arrput(*out, '|');
        sea_json_int(out, value);
    }
    close_line(text);
}

static void put_stretch(void *context, const struct sea_stretch *stretch)
{
    SEA_EACH_STEP(step, stretch) {
        const struct sea_event *event = step->is_end ? NULL : &stretch->batch->events[step->index];
        if (event && event->type == SEA_KERNEL)
            put_tracepoint(context, stretch->batch, event);
        else
            put_marker(context, stretch, step, event);
    }
}

static void put_thread(struct systrace *text, const char *role, uint32_t track, int priority)
{
    sea_append_format(&text->out, " %scomm=%s %spid=%" PRId64 " %sprio=%d", role, sea_text_for(text->comms, track),
                      role, sea_shown_tid(sea_reader_track(text->job->reader, track)), role, priority);
}

static void put_switch(void *context, const struct sea_switch *change)
{
    struct systrace *text = context;
    open_line(text, change->from, change->cpu, change->ts);
    if (change->is_wake) {
        sea_append_text(&text->out, "sched_waking:");
        put_thread(text, "", change->to, change->to_priority);
        sea_append_format(&text->out, " target_cpu=%03u", change->cpu);
    } else {
        sea_append_text(&text->out, "sched_switch:");
        put_thread(text, "prev_", change->from, change->from_priority);
        sea_append_format(&text->out, " prev_state=%c ==>", sea_task_state(change->from_state).letter);
        put_thread(text, "next_", change->to, change->to_priority);
        uint32_t utid = sea_reader_track(text->job->reader, change->to)->utid;
        if (utid && utid < arrlenu(text->cpus))
            text->cpus[utid] = change->cpu;
    }
    close_line(text);
}

int sea_systrace_write(const struct sea_export *job, unsigned types, int64_t shift,
                       void (*emit)(void *context, char **lines), void *context, struct sea_error *error)
{
    struct sea_reader *reader = job->reader;
    struct systrace text = { job,
                             shift,
                             emit,
                             context,
                             NULL,
                             sea_texts_new(reader, render_task),
                             sea_texts_new(reader, sea_render_comm),
                             sea_texts_new(reader, render_name),
                             sea_texts_new(reader, render_field) };
    /* A ring forgets threads, so their number says nothing of their ids. */
    int64_t last_utid = sea_select_int(sea_reader_db(reader), "SELECT max(utid) FROM thread");
    for (int64_t utid = 0; utid <= SEA_MIN(last_utid, SEA_MAX_TRACKS); utid++)
        arrput(text.cpus, 0);
    bool is_whole_export = types != SEA_KERNEL_TYPES;
    int rc = sea_export_in_order(job, &(struct sea_timeline){ types, is_whole_export, put_stretch, put_switch, &text },
                                 error);
    emit(context, &text.out);
    if (rc == 0 && text.rounded)
        sea_log("systrace has only whole numbers, so it rounds %" PRIu64 " of the counter samples", text.rounded);
    struct sea_texts *caches[] = { text.tasks, text.comms, text.names, text.fields };
    for (size_t i = 0; i < SEA_COUNT(caches); i++)
        sea_texts_free(caches[i]);
    arrfree(text.cpus);
    arrfree(text.out);
    return rc;
}

static void write_lines(void *job, char **lines)
{
    sea_export_write(job, lines);
}

static int write_systrace(const struct sea_export *job, struct sea_error *error)
{
    char *header = NULL;
    sea_append_text(&header, "# tracer: nop\n#\n"
                             "#           TASK-PID       TGID    CPU#  ||||   TIMESTAMP  FUNCTION\n"
                             "#              | |           |       |   ||||      |         |\n");
    sea_export_write(job, &header);
    arrfree(header);
    return sea_systrace_write(job, job->state->format->holds, sea_export_shift(job), write_lines, (void *)job, error);
}

const struct sea_format sea_format_systrace = { .name = "systrace",
                                                .extension = ".systrace",
                                                .help = "ftrace text, for Android's tools",
                                                .write = write_systrace,
                                                .holds = SEA_DRAWN_TYPES | SEA_KERNEL_TYPES,
                                                .viewer_mib = 256 };
