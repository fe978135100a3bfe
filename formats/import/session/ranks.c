/* What joins the files of a job's ranks: the clock offsets that --with mpi measured, and the messages between them. */
#include "formats/import/session/session.h"

#include "base/sorter.h"

enum { FLOWS_PER_STEP = 4096 };

static bool is(const char *text, const char *expected)
{
    return text && strcmp(text, expected) == 0;
}

static bool is_offset(void *context, const struct sea_label_info *label)
{
    (void)context;
    return is(label->name, "clock offset") && is(label->domain, "mpi");
}

static bool is_number(struct sea_reader *reader, const struct sea_annotation *annotation, const char *key)
{
    return annotation->type == SEA_ANNOTATION_ARG &&
           (annotation->value.type == SEA_INT || annotation->value.type == SEA_UINT) &&
           is(sea_reader_label(reader, annotation->label)->name, key);
}

static struct sea_job_clock offset_in(struct sea_reader *reader, const struct sea_batch *batch,
                                      const struct sea_event *event)
{
    struct sea_job_clock clock = { 0 };
    for (const struct sea_annotation *arg = sea_batch_annotation(batch, event->first_annotation); arg;
         arg = sea_batch_annotation(batch, arg->next)) {
        if (is_number(reader, arg, "job"))
            clock.job = arg->value.bits;
        else if (is_number(reader, arg, "offset_ns"))
            clock.ahead_ns = sea_clamp_time(arg->value.integer);
        else if (is_number(reader, arg, "at_ns"))
            clock.at_ts = sea_clamp_time(arg->value.integer);
    }
    return clock;
}

struct sea_job_clock sea_find_job_clock(struct sea_reader *reader)
{
    struct sea_job_clock first = { 0 }, last = { 0 };
    if (is(sea_reader_summary(reader)->stop_reason, "imported") || /* its times are corrected already */
        !sea_select_int(sea_reader_db(reader), "SELECT 1 FROM label WHERE name = 'clock offset'"))
        return first;
    struct sea_scan *scan = sea_scan_start(reader, SEA_ALL_TIME, SEA_TYPE_BIT(SEA_INSTANT));
    sea_scan_only_labels(scan, is_offset, NULL);
    struct sea_error damage; /* which the copying reports */
    for (const struct sea_batch *batch; sea_scan_next(scan, &batch, &damage) > 0;) {
        SEA_EACH(event, batch->events) {
            if (event->type != SEA_INSTANT || !is_offset(NULL, sea_reader_label(reader, event->label)))
                continue;
            struct sea_job_clock found = offset_in(reader, batch, event);
            if (!first.job)
                first = last = found;
            else if (found.job == first.job && found.at_ts > last.at_ts)
                last = found;
        }
    }
    sea_scan_end(scan);
    if (last.at_ts > first.at_ts)
        first.drift = (double)(last.ahead_ns - first.ahead_ns) / (double)(last.at_ts - first.at_ts);
    first.drift = SEA_MAX(SEA_MIN(first.drift, 0.5), -0.5); /* so that times keep their order */
    return first;
}

/* Sorted by the message's id, with its sends first. */
struct end {
    struct sea_sort_key key;
    struct sea_anchor anchor;
    size_t input;
};

bool sea_is_message_end(struct sea_reader *reader, const struct sea_event *event,
                        const struct sea_annotation *annotation, int64_t *ts)
{
    if (!is_number(reader, annotation, "message"))
        return false;
    const char *kind = sea_reader_label(reader, event->label)->kind;
    /* A call that waits for a message has it at its end. */
    *ts = is(kind, "wait") || is(kind, "runtime") ? sea_event_end(event) : event->ts;
    return event->type == SEA_SLICE || is(kind, "send");
}

void sea_note_message_end(struct sea_copy *copy, const struct sea_event *event, int64_t id,
                          const struct sea_annotation *annotation)
{
    struct sea_target *target = copy->target;
    int64_t ts;
    if (target->input_count == 1 || !sea_is_message_end(copy->reader, event, annotation, &ts))
        return;
    if (!target->message_ends)
        target->message_ends = sea_sorter_new(target->job->path, SEA_MESSAGE_SORTER_BYTES);
    *(struct end *)sea_sorter_add(target->message_ends, sizeof(struct end)) =
        (struct end){ { annotation->value.integer, event->type == SEA_SLICE, (uint64_t)id },
                      { id, sea_target_time(target, ts) },
                      target->inputs_done };
}

/* Sorted by the receiving slice, which is the order of the table that it goes into. */
struct flow {
    struct sea_sort_key key;
    struct sea_anchor from, to;
};

static void match_ends(struct sea_sorter *ends, struct sea_sorter *flows)
{
    struct end send = { 0 };
    for (const struct end *end; (end = sea_sorter_next(ends));) {
        if (!end->key.tie)
            send = *end;
        else if (send.anchor.id && send.key.ts == end->key.ts && send.input != end->input)
            *(struct flow *)sea_sorter_add(flows, sizeof(struct flow)) =
                (struct flow){ { end->anchor.id, send.anchor.id }, send.anchor, end->anchor };
    }
}

int sea_join_messages(struct sea_target *target, struct sea_error *error)
{
    if (!target->message_ends)
        return 0;
    struct sea_sorter *flows = sea_sorter_new(target->job->path, SEA_MESSAGE_SORTER_BYTES);
    match_ends(target->message_ends, flows);
    int rc = sea_sorter_check(target->message_ends, error);
    uint32_t kind = sea_writer_label(target->writer, "message", NULL, NULL, 0);
    uint64_t count = 0;
    for (const struct flow *flow; rc == 0 && (flow = sea_sorter_next(flows));) {
        sea_writer_add_annotation(
            target->writer, flow->to.id,
            &(struct sea_annotation){ SEA_ANNOTATION_FLOW, kind, .from = flow->from, .to = flow->to });
        if (++count % FLOWS_PER_STEP == 0)
            rc = sea_target_step(target, 0, error);
    }
    rc = rc < 0 ? -1 : sea_sorter_check(flows, error);
    sea_sorter_free(flows);
    return rc;
}
