#include "daemon/producers/ingest/records.h"

#include "daemon/producers/ingest/handlers/attributes.h"
#include "daemon/producers/ingest/handlers/handlers.h"

static void take_event(struct sea_ingest_ctx *ctx, struct sea_stream *stream, struct sea_call *call)
{
    const struct sea_record *record = &call->record;
    if (record->kind >= SEA_RECORD_KIND_COUNT ||
        (sea_record_is_span(record) && record->variant >= SEA_SPAN_KIND_COUNT)) {
        ctx->ledger.stored++;
        sea_ingest_ignore(ctx, "unknown_record");
        return;
    }
    if (record->kind == SEA_RECORD_ATTRIBUTE) /* tasks of any domain have it */
        sea_attributes_take(ctx, stream->thread, record);
    /* A pause explains a hole in any session. */
    if (!sea_ingest_wants(ctx, sea_record_group(record->kind, record->variant), sea_label_domain(record->label)) &&
        !(sea_record_is_span(record) && record->variant == SEA_SPAN_PAUSE)) {
        ctx->ledger.filtered++;
        return;
    }
    ctx->ledger.stored++;
    call->made_at = stream->last_ts = sea_stream_time(ctx, stream, stream->ticks);
    call->ts = record->fields & SEA_FIELD_AT ? sea_ingest_time(ctx, record->at) : call->made_at;
    if (call->ts == SEA_MAX_TIME) {
        sea_ingest_diagnose(ctx, "bad_clock", 1);
        call->ts = call->made_at;
    }
    call->thread = stream->thread;
    call->slice_stack = &stream->thread->slice_stack;
    sea_handlers_dispatch(ctx, call);
}

static const uint64_t *take_record(struct sea_ingest_ctx *ctx, struct sea_stream *stream, const uint64_t *at,
                                   const uint64_t *end, bool may_resume)
{
    struct sea_call call;
    struct sea_record *record = &call.record;
    uint32_t words = 1;
    if (*at & SEA_TAG_MASK)
        *record = (struct sea_record){ *at & SEA_TAG_BEGIN ? SEA_RECORD_TASK_BEGIN : SEA_RECORD_TASK_END,
                                       .label = sea_label(sea_short_domain(*at), sea_short_name(*at)) };
    else
        words = sea_record_decode(at, (size_t)(end - at), record);
    stream->ticks += *at >> SEA_DELTA_SHIFT;
    call.subject = (struct sea_anchor){ 0 };
    call.depth = 0;

    if (record->kind == SEA_RECORD_SYNC) {
        if (may_resume || !stream->thread)
            sea_stream_sync(ctx, stream, record);
        if (stream->thread)
            sea_attributes_unset(stream->thread);
    } else if (record->kind == SEA_RECORD_TIME) {
        stream->ticks = record->value;
    } else if (!stream->thread) {
        /* from before the session */
    } else if (record->kind == SEA_RECORD_RESTATED) {
        sea_attributes_take(ctx, stream->thread, record);
    } else if (stream->skip_reason || !may_resume) {
        stream->skipped += record->kind != SEA_RECORD_STALL;
    } else if (record->kind == SEA_RECORD_STALL) {
        sea_writer_add_stall(ctx->writer, &stream->thread->owner, sea_stream_time(ctx, stream, stream->ticks),
                             sea_stream_time(ctx, stream, record->value));
    } else {
        take_event(ctx, stream, &call);
    }
    return at + words;
}

void sea_records_feed(struct sea_ingest_ctx *ctx, struct sea_stream *stream, const struct sea_ring_batch *batch)
{
    const uint64_t *at = batch->words, *end = at + batch->count;
    while (at < end && !ctx->is_malformed) {
        if (stream->thread && !stream->skip_reason)
            at = sea_stream_fast_path(ctx, stream, batch, at);
        if (at < end)
            at = take_record(ctx, stream, at, end, true);
    }
}

void sea_records_skip(struct sea_ingest_ctx *ctx, struct sea_stream *stream, const struct sea_ring_batch *batch,
                      const char *reason)
{
    for (const uint64_t *at = batch->words, *end = at + batch->count; at < end;)
        at = take_record(ctx, stream, at, end, false);
    if (stream->thread)
        stream->skip_reason = reason;
}
