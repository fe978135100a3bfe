/* A flame chart from a thread's samples: a function that successive samples have at one depth is one mark. */
#include "analysis/timeline/index_private.h"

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
 * half of that stretch is none. */
static void add_sample(struct sea_flame_chart *chart, const struct sea_event *sample, int64_t id)
{
    int64_t cpu_ns = sample->type == SEA_SAMPLE ? SEA_MIN(SEA_MAX(sample->weight, 0), SEA_LONGEST_SAMPLE_NS) : 0;
    int64_t ts = sample->ts - cpu_ns, end_ts = SEA_MIN(sea_event_end(sample), SEA_MAX_TIME);
    bool goes_on = arrlen(chart->open) && end_ts >= chart->end_ts &&
                   ts - chart->end_ts <= (cpu_ns ? cpu_ns / 2 : chart->cpu_ns) && sample->ts >= chart->end_ts;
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
            arrput(chart->open, ((struct sea_mark){ goes_on ? chart->end_ts : ts, 0, 1, id, 0, function,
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
}
