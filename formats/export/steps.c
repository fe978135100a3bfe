#include "formats/export/steps.h"

#include "base/queue.h"

/* At one time: the ends of earlier slices, the innermost first; then what begins there, the longest first. */
static int compare_steps(const void *first, const void *second, void *events)
{
    const struct sea_export_step *a = first, *b = second;
    if (a->ts != b->ts)
        return a->ts < b->ts ? -1 : 1;
    const struct sea_event *x = (const struct sea_event *)events + a->index,
                           *y = (const struct sea_event *)events + b->index;
    bool a_closes = x->ts < a->ts, b_closes = y->ts < b->ts;
    if (a_closes != b_closes)
        return a_closes ? -1 : 1;
    if (a_closes)
        return x->ts != y->ts ? (x->ts > y->ts ? -1 : 1) : a->index > b->index ? -1 : 1;
    int64_t a_dur = x->type == SEA_SLICE ? x->dur : 0, b_dur = y->type == SEA_SLICE ? y->dur : 0;
    if (a_dur != b_dur)
        return a_dur > b_dur ? -1 : 1;
    return a->index != b->index ? (a->index < b->index ? -1 : 1) : a->is_end - b->is_end;
}

static void sort(struct sea_export_step *steps, size_t count, const struct sea_event *events)
{
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++)
        is_sorted &= steps[i - 1].ts <= steps[i].ts;
    if (!is_sorted)
        qsort_r(steps, count, sizeof(*steps), compare_steps, (void *)events);
}

SEA_HOT struct sea_export_step step_of(const struct sea_event *events, uint32_t index, bool is_end)
{
    const struct sea_event *event = &events[index];
    return (struct sea_export_step){ is_end ? event->ts + event->dur : event->ts, index, event->label, event->track,
                                     is_end };
}

SEA_HOT bool is_within(const struct sea_event *event, const struct sea_export_step *end, const struct sea_event *events)
{
    return event->ts < end->ts ||
           (event->ts == end->ts && event->type <= SEA_INSTANT && event->depth > events[end->index].depth);
}

/* Steps that are not drawn on the batch's track. They need not nest, and may be stored later than their neighbours. */
struct strays {
    struct sea_export_step *steps;
    struct sea_queued *ends; /* the `order` of each is its index */
};

static void end_strays(struct strays *strays, const struct sea_event *events, int64_t ts)
{
    while (arrlen(strays->ends) && strays->ends->ts <= ts) {
        arrput(strays->steps, step_of(events, (uint32_t)strays->ends->order, true));
        sea_queue_remove_first(strays->ends);
    }
}

static void add_stray(struct strays *strays, const struct sea_event *events, uint32_t index)
{
    end_strays(strays, events, events[index].ts);
    arrput(strays->steps, step_of(events, index, false));
    if (events[index].type == SEA_SLICE)
        sea_queue_add(&strays->ends, (struct sea_queued){ sea_event_end(&events[index]), index });
}

/* From the back, so that it needs no third array. */
static void merge_strays(struct sea_export_step *steps, size_t count, const struct sea_export_step *strays)
{
    for (size_t left = arrlenu(strays); left;) {
        struct sea_export_step *last = &steps[count + left - 1];
        *last = count && steps[count - 1].ts > strays[left - 1].ts ? steps[--count] : strays[--left];
    }
}

void sea_batch_steps(const struct sea_export *job, const struct sea_batch *batch, unsigned types,
                     struct sea_export_step **steps)
{
    const struct sea_event *events = batch->events;
    uint32_t track = sea_track_of(batch->first_id);
    size_t count = arrlenu(events);
    struct strays strays = { 0 };
    sea_array_clear(*steps);
    /* The ends that are still to come are a stack that grows down from the array's end. */
    struct sea_export_step *out = arraddnptr(*steps, 2 * count + 1), *bottom = out + 2 * count + 1, *top = bottom;
    for (uint32_t i = 0; i < count; i++) {
        const struct sea_event *event = &events[i];
        if (!(types & SEA_TYPE_BIT(event->type)) || !sea_export_wants(job, event))
            continue;
        if (event->track != track || event->type == SEA_HEAP) {
            add_stray(&strays, events, i);
            continue;
        }
        while (top < bottom && !is_within(event, top, events))
            *out++ = *top++;
        *out++ = step_of(events, i, false);
        if (event->type == SEA_SLICE || event->type == SEA_SCHED)
            *--top = step_of(events, i, true);
    }
    while (top < bottom)
        *out++ = *top++;
    count = (size_t)(out - *steps);
    sort(*steps, count, events);
    end_strays(&strays, events, INT64_MAX);
    sort(strays.steps, arrlenu(strays.steps), events);
    merge_strays(*steps, count, strays.steps);
    arrsetlen(*steps, count + arrlenu(strays.steps));
    arrfree(strays.steps);
    arrfree(strays.ends);
}
