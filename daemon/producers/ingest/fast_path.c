#include "daemon/producers/ingest/fast_path.h"

#include "daemon/producers/ingest/handlers/attributes.h"
#include "daemon/producers/ingest/split.h"

enum { SHORTEST_RUN = 16, NUMBER_WORDS = 3, MARKER_WORDS = 2 };

static void keep_those_before(struct sea_numbers *numbers, ptrdiff_t events)
{
    while (numbers->count && numbers->items[numbers->count - 1].id >= events)
        numbers->count--;
}

/* Writes the numbers that go with the events up to `end`, which the cursor `before` has since written. Returns how many
 * more words than events their records have. */
static size_t write_numbers(struct sea_slice_stack *slice_stack, struct sea_split *split, const uint64_t *end,
                            const struct sea_track_cursor *before, int64_t enclosing_id)
{
    ptrdiff_t events = end - split->first;
    if (end < split->end) {
        keep_those_before(&split->counters, events);
        keep_those_before(&split->args, events);
    }
    if (!split->counters.count && !split->args.count)
        return 0;
    int64_t newest_ids[1 + SEA_LONGEST_RUN], id = before->next_id - 1; /* after each count of events */
    newest_ids[0] = enclosing_id;
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < events; i++)
        newest_ids[i + 1] = id += (int64_t)(split->first[i] & SEA_TAG_BEGIN);

    size_t markers = 0;
    for (const struct sea_number *each = split->counters.items; each < split->counters.items + split->counters.count;
         each++) {
        if (!each->key) {
            slice_stack->last_marker = newest_ids[each->id + 1];
            markers++;
        }
    }
    for (size_t i = 0; i < split->args.count; i++)
        split->args.items[i].id = newest_ids[split->args.items[i].id];
    sea_track_cursor_add_values(slice_stack->track, split->counters.items, split->counters.count);
    sea_track_cursor_add_args(slice_stack->track, split->args.items, split->args.count);
    return split->args.count * NUMBER_WORDS + split->counters.count * (NUMBER_WORDS - 1) -
           markers * (NUMBER_WORDS - MARKER_WORDS);
}

/* Moves `*at` past what it has written. False if that ends at an event that needs the slow path. */
static bool write_run(struct sea_ingest_ctx *ctx, struct sea_stream *stream, const struct sea_ring_batch *batch,
                      const uint64_t **at, const uint64_t *end)
{
    struct sea_slice_stack *slice_stack = &stream->thread->slice_stack;
    uint64_t elapsed = stream->ticks - stream->segment.first_ticks;
    const struct sea_track_cursor before =
        sea_track_take_cursor(slice_stack->track, (size_t)(end - *at), sea_segment_ns(&stream->segment, elapsed));
    enum sea_split_mode mode = !sea_track_cursor_takes_all(slice_stack->track) ? SEA_SPLIT_NOTHING
                               : before.top > before.floor                     ? SEA_SPLIT_IN_TASK
                                                                               : SEA_SPLIT_OUTSIDE_TASK;
    int64_t enclosing_id = mode == SEA_SPLIT_IN_TASK ? before.top[-1].id : 0;
    struct sea_split split;
    sea_split(&split, ctx, batch, *at, end, mode);
    struct sea_run run = {
        .at = split.first,
        .upcoming = batch->upcoming + (*at - batch->words),
        .cursor = before,
        .segment = stream->segment,
        .elapsed = elapsed,
        .names = ctx->task_names,
        .name_count = (uint32_t)arrlenu(ctx->task_names),
    };
    sea_run_write(&run, SEA_MIN(split.first + 1, split.end));
    if (run.at > split.first) {
        sea_run_write_eights(&run, split.end);
        sea_run_write(&run, split.end);
    }
    size_t events = (size_t)(run.at - split.first);
    *at += events + write_numbers(slice_stack, &split, run.at, &before, enclosing_id);
    sea_track_put_cursor(slice_stack->track, run.cursor);

    stream->ticks = run.segment.first_ticks + run.elapsed + (run.at == split.end ? split.trailing_ticks : 0);
    stream->last_ts = sea_stream_time(ctx, stream, stream->ticks);
    stream->thread->nesting_changes += events - split.counters.count;
    ctx->ledger.stored += events + split.args.count;
    return run.at == split.end;
}

static bool may_start_run(const struct sea_stream *stream, uint64_t word)
{
    const struct sea_traced_thread *thread = stream->thread;
    uint64_t elapsed = stream->ticks - stream->segment.first_ticks;
    return (word & SEA_TAG_MASK || sea_split_takes(word)) && !thread->unnamed && !thread->limits && !thread->held &&
           elapsed < stream->segment.span &&
           sea_segment_ns(&stream->segment, elapsed) >= SEA_MAX(stream->last_ts, thread->slice_stack.latest_begin) &&
           sea_track_depth(thread->slice_stack.track) < SEA_MAX_DEPTH - SEA_LONGEST_RUN;
}

const uint64_t *sea_stream_fast_path(struct sea_ingest_ctx *ctx, struct sea_stream *stream,
                                     const struct sea_ring_batch *batch, const uint64_t *at)
{
    for (const uint64_t *last = batch->words + batch->count; at < last && may_start_run(stream, *at);) {
        const uint64_t *first = at, *end = at + SEA_MIN(last - at, SHORTEST_RUN + (ptrdiff_t)stream->extra_run_words);
        if (stream->thread->attributes && (end = sea_attributes_next_stamp(stream->thread, at, end)) == at)
            break;
        bool goes_on = write_run(ctx, stream, batch, &at, end);
        /* Work on the records past a stop is wasted, so runs are only about as long as they get to be. */
        uint32_t words = goes_on ? stream->extra_run_words + (uint32_t)(at - first) : stream->extra_run_words / 2;
        stream->extra_run_words = SEA_MIN(words, SEA_LONGEST_RUN - SHORTEST_RUN);
        if (!goes_on || at == first)
            break;
    }
    return at;
}
