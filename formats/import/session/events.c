/* Writes another session's events again, track by track in their order, so that their new ids are known beforehand. */
#include "formats/import/session/session.h"

#include "base/binary_search.h"

#include "storage/read/stacks.h"
#include "storage/write/kernel_writer.h"
#include "storage/write/samples.h"

struct open_slice {
    int64_t end_ts;
    uint32_t depth, incomplete;
};

struct stack {
    struct sea_track *track;
    struct open_slice *open;
    int64_t events;   /* the input's count is checked against it */
    bool has_samples; /* and so nothing else */
};

/* 0 for an event that the input no longer has. */
static int64_t new_id(const struct sea_copy *copy, int64_t id)
{
    size_t low = SEA_COUNT_UNTIL(copy->runs, first_id, id);
    const struct sea_id_run *run = low ? &copy->runs[low - 1] : NULL;
    return run && id - run->first_id < run->events ? run->new_first_id + (id - run->first_id) : 0;
}

static void settle(struct stack *stack, size_t depth)
{
    while (arrlenu(stack->open) > depth) {
        struct open_slice slice = arrpop(stack->open);
        sea_track_end(stack->track, slice.end_ts, slice.incomplete & SEA_NO_END);
    }
}

/* Depths count evicted slices too, so the slices that are left are compared by their own. */
static void settle_for(struct stack *stack, const struct sea_event *slice)
{
    size_t kept = arrlenu(stack->open);
    while (kept && stack->open[kept - 1].depth >= slice->depth)
        kept--;
    settle(stack, kept);
}

static void copy_slice(struct sea_copy *copy, struct stack *stack, const struct sea_event *event, int64_t id,
                       uint32_t label)
{
    int64_t ts = sea_target_time(copy->target, event->ts), end_ts = sea_target_time(copy->target, sea_event_end(event));
    if (event->track == sea_track_of(id)) {
        settle_for(stack, event);
        int64_t outer_id = sea_track_top(stack->track) ? sea_track_top(stack->track)->id : 0;
        struct sea_annotation parent = { SEA_ANNOTATION_PARENT, .parent_id = new_id(copy, event->parent_id) };
        int64_t copied_id = sea_track_begin(stack->track, ts, label, event->incomplete & SEA_NO_BEGIN);
        if (parent.parent_id != outer_id) /* a batch has a parent that the program named only in this column */
            sea_track_add_annotation(stack->track, copied_id, &parent);
        arrput(stack->open, ((struct open_slice){ end_ts, event->depth, event->incomplete }));
        return;
    }
    struct sea_span span = { ts,           new_id(copy, event->parent_id),
                             label,        sea_copied_id(copy, SEA_TRACK_ID, event->track),
                             event->depth, event->incomplete & SEA_NO_BEGIN };
    sea_track_begin_span(stack->track, &span);
    sea_writer_end_span(copy->writer, &span, end_ts, event->incomplete & SEA_NO_END);
}

static uint32_t copy_sample_stack(struct sea_copy *copy, uint32_t id)
{
    sea_reader_frames(copy->reader, id, &copy->frames);
    SEA_EACH(symbol, copy->frames)
        *symbol = sea_copied_id(copy, SEA_SYMBOL_ID, *symbol);
    return sea_writer_sample_stack(copy->writer, copy->frames, id ? arrlenu(copy->frames) : 0);
}

static void copy_event(struct sea_copy *copy, struct stack *stack, const struct sea_batch *batch,
                       const struct sea_event *event)
{
    uint32_t label = sea_copied_id(copy, SEA_LABEL_ID, event->label);
    int64_t ts = sea_target_time(copy->target, event->ts);
    switch ((enum sea_event_type)event->type) {
    case SEA_SLICE:
        copy_slice(copy, stack, event, batch->first_id + (event - batch->events), label);
        break;
    case SEA_INSTANT:
        sea_track_instant(stack->track, ts, label);
        break;
    case SEA_COUNTER:
        sea_track_counter(stack->track, ts, label, sea_copied_id(copy, SEA_TRACK_ID, event->track),
                          (struct sea_value){ event->value_type, .bits = event->bits });
        break;
    case SEA_HEAP: {
        struct sea_heap_detail detail = batch->heap[event->detail];
        detail.stack = sea_copied_id(copy, SEA_STACK_ID, detail.stack);
        sea_track_heap(stack->track, ts, label, event->change, new_id(copy, event->parent_id), detail);
        break;
    }
    case SEA_SAMPLE:
    case SEA_BLOCKED_SAMPLE:
        sea_track_sample(stack->track, &(struct sea_sample){ ts, event->weight, copy_sample_stack(copy, event->stack),
                                                             event->type == SEA_BLOCKED_SAMPLE });
        break;
    case SEA_KERNEL:
        sea_track_tracepoint(stack->track, ts, label, sea_batch_kernel(batch, event)->cpu);
        break;
    case SEA_SCHED:
    case SEA_OFF_CPU: {
        struct sea_kernel_detail detail = *sea_batch_kernel(batch, event);
        detail.peer = sea_copied_id(copy, SEA_TRACK_ID, detail.peer);
        sea_track_state(stack->track, ts, sea_target_time(copy->target, sea_event_end(event)), event->incomplete,
                        &detail);
    }
    }
}

static struct sea_anchor new_anchor(const struct sea_copy *copy, struct sea_anchor anchor)
{
    return (struct sea_anchor){ new_id(copy, anchor.id), sea_target_time(copy->target, anchor.ts),
                                anchor.is_off_thread };
}

static void copy_annotation(struct sea_copy *copy, struct stack *stack, int64_t id, struct sea_annotation annotation)
{
    annotation.label = sea_copied_id(copy, SEA_LABEL_ID, annotation.label);
    if (annotation.type == SEA_ANNOTATION_FLOW) {
        annotation.from = new_anchor(copy, annotation.from);
        annotation.to = new_anchor(copy, annotation.to);
        if (!annotation.from.id)
            return;
    } else if (annotation.value.type == SEA_STACK) {
        annotation.value.bits = sea_copied_id(copy, SEA_STACK_ID, annotation.value.integer);
    }
    sea_track_add_annotation(stack->track, id, &annotation);
}

static int copy_batch(struct sea_copy *copy, struct sea_map *stacks, const struct sea_batch *batch,
                      struct sea_error *error)
{
    uint32_t track = sea_copied_id(copy, SEA_TRACK_ID, sea_track_of(batch->first_id));
    struct stack *stack = sea_map_find_or_add(stacks, &track, sizeof(track), sizeof(*stack));
    int64_t id = sea_first_id_of(track) + stack->events;
    bool has_samples = arrlen(batch->events) && SEA_TYPE_BIT(batch->events->type) & SEA_SAMPLE_TYPES;
    if (!stack->events)
        stack->has_samples = has_samples;
    if (!track || new_id(copy, batch->first_id) != id || has_samples != stack->has_samples)
        return sea_fail(error, "%s is damaged (a chunk is out of place)", sea_reader_summary(copy->reader)->path);
    if (!stack->track)
        stack->track = sea_track_open(copy->writer, track);
    SEA_EACH(event, batch->events) {
        copy_event(copy, stack, batch, event);
        for (const struct sea_annotation *annotation = sea_batch_annotation(batch, event->first_annotation); annotation;
             annotation = sea_batch_annotation(batch, annotation->next)) {
            copy_annotation(copy, stack, id, *annotation);
            sea_note_message_end(copy, event, id, annotation);
        }
        id++;
    }
    stack->events += arrlen(batch->events);
    return 0;
}

int sea_copy_events(struct sea_copy *copy, struct sea_error *error)
{
    struct sea_map stacks = { 0 };
    struct sea_scan *scan = sea_scan_start(copy->reader, SEA_ALL_TIME, ~0U);
    struct sea_error damage;
    const struct sea_batch *batch;
    int rc = 0, status = 0;
    while (rc == 0 && (status = sea_scan_next(scan, &batch, &damage)) > 0 &&
           (status = copy_batch(copy, &stacks, batch, &damage)) == 0)
        rc = sea_target_step(copy->target, sea_scan_progress(scan), error);
    sea_scan_end(scan);
    int64_t end_ts = sea_target_time(copy->target, sea_reader_summary(copy->reader)->end_ts);
    if (status < 0) {
        char *advice = strstr(damage.text, "; --from"); /* which is for an export */
        if (advice)
            *advice = '\0';
        sea_target_warn(copy->target, "%s; the events before the damage are imported", damage.text);
        sea_writer_add_loss(copy->writer, &(struct sea_owner){ 0 }, end_ts, end_ts, SEA_UNKNOWN_COUNT, "damaged_input");
    }
    for (struct stack *stack = sea_map_first(&stacks); stack; stack = sea_map_next(stack)) {
        settle(stack, 0);
        if (stack->track)
            sea_track_close(stack->track, end_ts);
        arrfree(stack->open);
    }
    sea_map_clear(&stacks);
    return rc;
}
