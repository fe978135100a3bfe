#include "storage/export/steps.h"

/* At one time: the ends of earlier slices, the innermost first; then what begins there, the longest first. */
static int compare_steps(const void *first, const void *second, void *events)
{
    const struct sea_step *a = first, *b = second;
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

SEA_HOT bool is_within(const struct sea_event *event, const struct sea_step *end, const struct sea_event *events)
{
    const struct sea_event *slice = &events[end->index];
    return event->ts < end->ts || (event->ts == end->ts && event->track == slice->track && event->type < SEA_HEAP &&
                                   event->depth > slice->depth);
}

void sea_batch_steps(const struct sea_export *job, const struct sea_batch *batch, unsigned types,
                     struct sea_step **steps)
{
    const struct sea_event *events = batch->events;
    size_t count = arrlenu(events);
    arrsetlen(*steps, 2 * count + 1);
    /* The ends that are still to come are a stack that grows down from the array's end. */
    struct sea_step *out = *steps, *bottom = out + 2 * count + 1, *top = bottom;
    for (uint32_t i = 0; i < count; i++) {
        const struct sea_event *event = &events[i];
        if (!(types & SEA_TYPE_BIT(event->type)) || !sea_export_wants(job, event))
            continue;
        while (top < bottom && !is_within(event, top, events))
            *out++ = *top++;
        *out++ = (struct sea_step){ event->ts, i, event->label, event->track, false };
        if (event->type == SEA_SLICE || event->type == SEA_SCHED)
            *--top = (struct sea_step){ event->ts + event->dur, i, event->label, event->track, true };
    }
    while (top < bottom)
        *out++ = *top++;
    count = (size_t)(out - *steps);
    arrsetlen(*steps, count);

    bool is_sorted = true;
    for (size_t i = 1; i < count; i++)
        is_sorted &= (*steps)[i - 1].ts <= (*steps)[i].ts;
    if (!is_sorted)
        qsort_r(*steps, count, sizeof(**steps), compare_steps, (void *)events);
}
