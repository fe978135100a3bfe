#include "daemon/producers/ingest/fast_path.h"

#include "daemon/producers/ingest/handlers/attributes.h"

enum { DENSE_SHARE = 16 };

static bool is_plain(uint64_t header)
{
    uint32_t shape = (uint32_t)header % (1U << SEA_VARIANT_SHIFT);
    return shape == sea_long_header(SEA_RECORD_ARG, SEA_FIELD_VALUE, 3) ||
           shape == sea_long_header(SEA_RECORD_COUNTER, SEA_FIELD_VALUE, 3) ||
           shape == sea_long_header(SEA_RECORD_MARKER, 0, 2);
}

static bool write_arg(struct sea_ingest_ctx *ctx, struct sea_slice_stack *slice_stack, const struct sea_run *run,
                      uint32_t variant)
{
    if (variant >> 2 != SEA_SCOPE_TASK || variant % 4 == SEA_WIRE_TEXT || run->cursor.top == run->cursor.floor)
        return false;
    sea_track_cursor_add_number(slice_stack->track, &run->cursor, sea_ingest_label(ctx, run->at[1], SEA_KIND_KEY),
                                sea_wire_value(variant, run->at[2], NULL, 0));
    return true;
}

static bool write_counter(struct sea_ingest_ctx *ctx, struct sea_slice_stack *slice_stack, struct sea_run *run,
                          int64_t ts)
{
    const struct sea_label_entry *counter = sea_ingest_label_entry(ctx, run->at[1], SEA_KIND_COUNTER);
    if (counter->track)
        sea_track_cursor_counter(slice_stack->track, &run->cursor, ts, counter->label, counter->track,
                                 (struct sea_value){ counter->type, .bits = run->at[2] });
    return counter->track != 0;
}

/* False, with nothing done, if the record at run->at needs the slow path. */
static bool write_plain(struct sea_ingest_ctx *ctx, struct sea_slice_stack *slice_stack, struct sea_run *run,
                        const uint64_t *end)
{
    uint64_t header = *run->at, elapsed = run->elapsed + (header >> SEA_DELTA_SHIFT);
    uint32_t kind = sea_long_kind(header), variant = sea_long_variant(header), words = sea_long_words(header);
    if (!is_plain(header) || words > end - run->at || elapsed >= run->segment.span ||
        !sea_ingest_wants(ctx, sea_record_group(kind, variant), sea_label_domain(run->at[1])))
        return false;
    int64_t ts = sea_segment_ns(&run->segment, elapsed);
    if (kind == SEA_RECORD_MARKER)
        slice_stack->last_marker = sea_track_cursor_instant(
            slice_stack->track, &run->cursor, ts, sea_ingest_label(ctx, run->at[1], sea_kind_of_scope(variant)));
    else if (!(kind == SEA_RECORD_ARG ? write_arg(ctx, slice_stack, run, variant)
                                      : write_counter(ctx, slice_stack, run, ts)))
        return false;
    run->at += words;
    run->elapsed = elapsed;
    return true;
}

const uint64_t *sea_stream_fast_path(struct sea_ingest_ctx *ctx, struct sea_stream *stream,
                                     const struct sea_ring_batch *batch, const uint64_t *at)
{
    struct sea_traced_thread *thread = stream->thread;
    struct sea_track *track = thread->slice_stack.track;
    uint64_t elapsed = stream->ticks - stream->segment.first_ticks;
    if (!(*at & SEA_TAG_MASK) || thread->unnamed || thread->limits || thread->held || elapsed >= stream->segment.span ||
        sea_segment_ns(&stream->segment, elapsed) < SEA_MAX(stream->last_ts, thread->slice_stack.latest_begin) ||
        sea_track_depth(track) >= SEA_MAX_DEPTH - SEA_LONGEST_RUN)
        return at;
    const uint64_t *end = at + SEA_MIN(batch->words + batch->count - at, SEA_LONGEST_RUN);
    if (thread->attributes && (end = sea_attributes_next_stamp(thread, at, end)) == at)
        return at;

    struct sea_run run = {
        .at = at,
        .upcoming = batch->upcoming + (at - batch->words),
        .cursor = sea_track_take_cursor(track, (size_t)(end - at), sea_segment_ns(&stream->segment, elapsed)),
        .segment = stream->segment,
        .elapsed = elapsed,
        .names = ctx->task_names,
        .name_count = (uint32_t)arrlenu(ctx->task_names),
    };
    if (batch->long_words < batch->count / DENSE_SHARE) {
        sea_run_write(&run, at + 1);
        if (run.at > at)
            sea_run_write_eights(&run, end);
    }
    uint64_t plain_records = 0, plain_words = 0;
    for (bool takes_all = sea_track_cursor_takes_all(track);; plain_records++) {
        sea_run_write(&run, end);
        const uint64_t *plain = run.at;
        if (run.at == end || !takes_all || !write_plain(ctx, &thread->slice_stack, &run, end))
            break;
        plain_words += (uint64_t)(run.at - plain);
    }
    sea_track_put_cursor(track, run.cursor);
    stream->ticks = run.segment.first_ticks + run.elapsed;
    stream->last_ts = sea_segment_ns(&run.segment, run.elapsed);
    uint64_t steps = (uint64_t)(run.at - at) - plain_words;
    thread->nesting_changes += steps;
    ctx->ledger.stored += steps + plain_records;
    return run.at;
}
