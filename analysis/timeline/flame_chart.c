/* A flame chart from a thread's samples: a function that successive samples have at one depth is one mark. */
#include "analysis/timeline/index_private.h"

#include "base/binary_search.h"
#include "storage/read/stacks.h"

/* A function has a symbol for each of its addresses. The first that was met stands for them all. */
static uint32_t function_of(struct sea_timeline_index *timeline, uint32_t symbol)
{
    uint32_t *function = sea_map_find(&timeline->functions_by_symbol, &symbol, sizeof(symbol));
    if (function)
        return *function;
    const char *name = sea_reader_symbol(timeline->reader, symbol)->name;
    uint32_t *first = sea_map_find(&timeline->functions_by_name, name, strlen(name));
    if (!first)
        *(first = sea_map_add(&timeline->functions_by_name, name, strlen(name), sizeof(*first))) = symbol;
    return *(uint32_t *)sea_map_add(&timeline->functions_by_symbol, &symbol, sizeof(symbol), sizeof(*first)) = *first;
}

/* 0 if the thread has none. */
static uint32_t kernel_track_of(struct sea_timeline_index *timeline, uint32_t utid)
{
    sqlite3_stmt *row = sea_reader_select(
        timeline->reader, "SELECT id, utid, kind = '" SEA_KERNEL_TRACK "' FROM track WHERE id > ? ORDER BY id",
        timeline->last_track, 0);
    while (sqlite3_step(row) == SQLITE_ROW) {
        uint32_t key = (uint32_t)sqlite3_column_int64(row, 1);
        timeline->last_track = sqlite3_column_int64(row, 0);
        if (key && sqlite3_column_int(row, 2))
            *(uint32_t *)sea_map_find_or_add(&timeline->kernel_tracks, &key, sizeof(key), sizeof(key)) =
                (uint32_t)timeline->last_track;
    }
    sqlite3_reset(row);
    const uint32_t *track = sea_map_find(&timeline->kernel_tracks, &utid, sizeof(utid));
    return track ? *track : 0;
}

static void take_cpu_waits(void *context, const struct sea_batch *batch)
{
    struct sea_flame_chart *chart = context;
    SEA_EACH(event, batch->events)
        if (event->type == SEA_OFF_CPU && sea_batch_kernel(batch, event)->state == SEA_RUNNABLE)
            arrput(chart->cpu_waits, ((struct sea_window){ event->ts, sea_event_end(event) }));
}

/* How much of a gap the thread spent waiting for a CPU, as far as the session has its states. */
static int64_t cpu_wait_within(struct sea_flame_chart *chart, int64_t begin, int64_t end)
{
    struct sea_timeline_index *timeline = chart->timeline;
    if (!chart->has_cpu_waits) {
        uint32_t track =
            kernel_track_of(timeline, sea_reader_track(timeline->reader, sea_track_of(chart->block->first_id))->utid);
        const struct sea_block_list *list = sea_map_find(&timeline->lists, &track, sizeof(track));
        for (size_t i = 0; list && i < arrlenu(list->blocks); i++)
            if (list->blocks[i].ts <= chart->block->end_ts && list->blocks[i].end_ts >= chart->block->ts)
                sea_block_read(timeline, &list->blocks[i], take_cpu_waits, chart);
        chart->has_cpu_waits = true;
    }
    const struct sea_window *waits = chart->cpu_waits;
    int64_t ns = 0;
    for (size_t i = SEA_COUNT_UNTIL(waits, to, begin); i < arrlenu(waits) && waits[i].from < end && ns < end - begin;
         i++)
        ns += SEA_MAX(SEA_MIN(waits[i].to, end) - SEA_MAX(waits[i].from, begin), 0);
    return ns;
}

/* Ends the frames from that depth on. */
static void end_frames(struct sea_flame_chart *chart, size_t depth)
{
    const struct sea_timeline_index *timeline = chart->timeline;
    while (arrlenu(chart->open) > depth) {
        struct sea_mark mark = arrpop(chart->open);
        mark.end_ts = chart->end_ts;
        mark.longest = mark.end_ts - mark.ts;
        if (!timeline->whole || sea_ids_hold(timeline->names.symbols, mark.label))
            sea_reducer_add(chart->reducer, &mark);
    }
}

/* A sample of CPU time stands for the stretch before it. Samples come a little early or late, so a gap of less than
 * half of that stretch is none. Nor is a wait for a CPU, in which the stack cannot change. */
static void add_sample(struct sea_flame_chart *chart, const struct sea_event *sample, int64_t id)
{
    int64_t cpu_ns = sample->type == SEA_SAMPLE ? SEA_MIN(SEA_MAX(sample->weight, 0), SEA_LONGEST_SAMPLE_NS) : 0;
    int64_t ts = sample->ts - cpu_ns, end_ts = SEA_MIN(sea_event_end(sample), SEA_MAX_TIME);
    int64_t gap = ts - chart->end_ts, slack = cpu_ns ? cpu_ns / 2 : chart->cpu_ns;
    bool goes_on = arrlen(chart->open) && sample->ts >= chart->end_ts &&
                   (gap <= slack || gap - cpu_wait_within(chart, chart->end_ts, sample->ts) <= slack);
    if (!goes_on)
        end_frames(chart, 0);
    if (!goes_on || sample->stack != chart->stack) {
        sea_reader_frames(chart->timeline->reader, sample->stack, &chart->symbols);
        size_t count = arrlenu(chart->symbols), shown = SEA_MIN(count, SEA_MAX_DEPTH_ROWS);
        for (size_t depth = 0; depth < shown; depth++) {
            uint32_t function = function_of(chart->timeline, chart->symbols[count - 1 - depth]);
            if (depth < arrlenu(chart->open) && chart->open[depth].label == function)
                continue;
            end_frames(chart, depth);
            arrput(chart->open, ((struct sea_mark){ goes_on && gap <= slack ? chart->end_ts : ts, 0, 1, id, 0, function,
                                                    sea_track_of(id), (uint16_t)depth, SEA_SHAPE_FRAME }));
        }
        end_frames(chart, shown);
    }
    chart->stack = sample->stack;
    chart->end_ts = end_ts;
    chart->cpu_ns = cpu_ns ? cpu_ns : chart->cpu_ns;
}

void sea_flame_chart_add(struct sea_flame_chart *chart, const struct sea_batch *batch)
{
    SEA_EACH(event, batch->events)
        if (SEA_TYPE_BIT(event->type) & SEA_SAMPLE_TYPES)
            add_sample(chart, event, batch->first_id + (event - batch->events));
}

void sea_flame_chart_finish(struct sea_flame_chart *chart)
{
    end_frames(chart, 0);
    arrfree(chart->open);
    arrfree(chart->symbols);
    arrfree(chart->cpu_waits);
}
