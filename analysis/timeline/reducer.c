#include "analysis/timeline/mark.h"

#include "base/memory.h"
#include "storage/read/reader.h"

#include <math.h>

/* The rows of one shape on one track, each with the mark that may still grow. */
struct sea_mark_group {
    uint32_t track;
    struct sea_mark *rows;
};

int sea_compare_ids(const void *first, const void *second)
{
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    return (a > b) - (a < b);
}

SEA_HOT void merge(struct sea_mark *into, const struct sea_mark *mark)
{
    bool is_counter = mark->shape == SEA_SHAPE_COUNTER;
    if (is_counter ? mark->end_ts >= into->end_ts : mark->longest > into->longest) {
        into->id = mark->id;
        into->longest = mark->longest;
        into->label = mark->label;
        into->incomplete = is_counter ? into->incomplete : mark->incomplete;
        into->last = mark->last;
    }
    if (is_counter) {
        into->incomplete |= mark->incomplete;
        into->low = fmin(into->low, mark->low);
        into->high = fmax(into->high, mark->high);
    }
    into->ts = SEA_MIN(into->ts, mark->ts);
    into->end_ts = SEA_MAX(into->end_ts, mark->end_ts);
    into->count += mark->count;
}

void sea_mark_merge(struct sea_mark *into, const struct sea_mark *mark)
{
    if (into->count)
        merge(into, mark);
    else
        *into = *mark;
}

SEA_HOT struct sea_mark_group *group_of(struct sea_reducer *reducer, const struct sea_mark *mark)
{
    struct sea_mark_group **recent = &reducer->recent[mark->shape];
    if (!*recent || (*recent)->track != mark->track) {
        uint64_t key = (uint64_t)mark->track * SEA_SHAPE_COUNT + mark->shape;
        *recent = sea_map_find_or_add(&reducer->groups, &key, sizeof(key), sizeof(**recent));
        (*recent)->track = mark->track;
    }
    return *recent;
}

SEA_HOT bool are_short(const struct sea_mark *first, const struct sea_mark *second, int shift)
{
    return (first->longest | second->longest) >> shift == 0;
}

static size_t free_row(const struct sea_mark_group *group, const struct sea_mark *mark, int shift)
{
    size_t row = 0, rows = SEA_MIN(arrlenu(group->rows), SEA_MAX_ASYNC_ROWS - 1);
    while (row < rows && group->rows[row].end_ts > mark->ts && !are_short(&group->rows[row], mark, shift))
        row++;
    return row;
}

SEA_HOT void add(struct sea_reducer *reducer, const struct sea_mark *mark)
{
    struct sea_mark_group *group = group_of(reducer, mark);
    int shift = reducer->shift;
    bool is_async = mark->shape == SEA_SHAPE_ASYNC;
    size_t row = is_async ? free_row(group, mark, shift) : mark->row;
    while (arrlenu(group->rows) <= row)
        arrput(group->rows, (struct sea_mark){ 0 });

    struct sea_mark *open = &group->rows[row];
    if (open->count) {
        bool is_last_row = row == (is_async ? SEA_MAX_ASYNC_ROWS : SEA_MAX_DEPTH_ROWS) - 1U;
        if ((are_short(open, mark, shift) && (open->ts ^ mark->ts) >> shift == 0) ||
            (is_last_row && mark->ts < open->end_ts && mark->end_ts > open->ts)) {
            merge(open, mark);
            return;
        }
        reducer->sink(reducer->context, open);
    }
    *open = *mark;
    open->row = (uint16_t)row;
}

void sea_reducer_add(void *reducer, const struct sea_mark *mark)
{
    add(reducer, mark);
}

/* Nearly every event of a large session is a short task in the cell of the one before. This does what add() would. */
SEA_HOT bool absorb(const struct sea_reducer *reducer, const struct sea_event *slice, int64_t id)
{
    const struct sea_mark_group *group = reducer->recent[SEA_SHAPE_NESTED];
    if (!group || group->track != slice->track || slice->depth >= arrlenu(group->rows) || slice->incomplete)
        return false;
    struct sea_mark *open = &group->rows[slice->depth];
    if (!open->count || (open->longest | slice->dur | (open->ts ^ slice->ts)) >> reducer->shift)
        return false;
    if (slice->dur > open->longest) {
        open->id = id;
        open->longest = slice->dur;
        open->label = slice->label;
        open->incomplete = 0;
    }
    open->ts = SEA_MIN(open->ts, slice->ts);
    open->end_ts = SEA_MAX(open->end_ts, SEA_MIN(slice->ts + slice->dur, SEA_MAX_TIME));
    open->count++;
    return true;
}

void sea_reducer_add_batch(struct sea_reducer *reducer, const struct sea_batch *batch, int64_t open_ts)
{
    uint32_t home = sea_track_of(batch->first_id);
    const uint32_t *labels = reducer->labels;
    for (size_t i = 0, count = arrlenu(batch->events); i < count; i++) {
        const struct sea_event *event = &batch->events[i];
        if (labels && (event->type > SEA_INSTANT || !sea_ids_hold(labels, event->label)))
            continue;
        if (event->type == SEA_SLICE && event->track == home && absorb(reducer, event, batch->first_id + (int64_t)i))
            continue;
        int64_t end_ts = SEA_MIN(sea_event_end(event), SEA_MAX_TIME);
        struct sea_mark mark = { event->ts, end_ts, 1, batch->first_id + (int64_t)i, 0, event->label, event->track };
        uint16_t depth = (uint16_t)SEA_MIN(event->depth, SEA_MAX_DEPTH_ROWS - 1);
        switch ((enum sea_event_type)event->type) {
        case SEA_SLICE:
            mark.shape = event->track == home ? SEA_SHAPE_NESTED : SEA_SHAPE_ASYNC;
            mark.row = depth;
            mark.incomplete = event->incomplete;
            if ((event->incomplete & SEA_NO_END) && mark.end_ts >= open_ts)
                mark.end_ts = SEA_MAX_TIME;
            break;
        case SEA_INSTANT:
            mark.shape = SEA_SHAPE_INSTANT;
            mark.row = depth;
            break;
        case SEA_COUNTER:
            mark.shape = SEA_SHAPE_COUNTER;
            mark.last = sea_sample_real(event);
            mark.incomplete = (uint8_t)(isfinite(mark.last) ? 0 : SEA_NOT_FINITE);
            mark.low = mark.high = mark.incomplete ? NAN : mark.last;
            break;
        case SEA_KERNEL:
            mark.shape = SEA_SHAPE_INSTANT;
            break;
        case SEA_SCHED:
        case SEA_OFF_CPU:
            mark.shape = SEA_SHAPE_STATE;
            mark.label = sea_batch_kernel(batch, event)->state;
            break;
        case SEA_HEAP:   /* is not drawn */
        case SEA_SAMPLE: /* see flame_chart.c */
        case SEA_BLOCKED_SAMPLE:
            continue;
        }
        mark.longest = mark.end_ts - mark.ts;
        add(reducer, &mark);
        if (event->type == SEA_SCHED) {
            mark.shape = SEA_SHAPE_RUN;
            mark.label = home;
            mark.track = SEA_FIRST_CPU_TRACK + (uint32_t)sea_batch_kernel(batch, event)->cpu;
            sea_reducer_add(reducer, &mark);
        }
    }
}

void sea_reducer_finish(struct sea_reducer *reducer)
{
    for (struct sea_mark_group *group = sea_map_first(&reducer->groups); group; group = sea_map_next(group)) {
        SEA_EACH(open, group->rows)
            if (open->count)
                reducer->sink(reducer->context, open);
        arrfree(group->rows);
    }
    sea_map_clear(&reducer->groups);
}
