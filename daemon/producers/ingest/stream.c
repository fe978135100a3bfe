/* Reading one ring's records. */
#include "daemon/producers/ingest/private.h"

static struct sea_stream *stream_of(struct sea_ingest *ingest, uint32_t slot)
{
    while (arrlenu(ingest->streams) <= slot)
        arrput(ingest->streams, (struct sea_stream){ 0 });
    return &ingest->streams[slot];
}

void sea_ingest_dispatch(struct sea_ingest *ingest, struct sea_call *call)
{
    static sea_handler *const handlers[SEA_RECORD_KIND_COUNT] = {
        [SEA_RECORD_TASK_BEGIN] = sea_on_task_begin,
        [SEA_RECORD_TASK_END] = sea_on_task_end,
        [SEA_RECORD_SPAN_BEGIN] = sea_on_span_begin,
        [SEA_RECORD_SPAN_END] = sea_on_span_end,
        [SEA_RECORD_FRAME] = sea_on_frame,
        [SEA_RECORD_MARKER] = sea_on_marker,
        [SEA_RECORD_COUNTER] = sea_on_counter,
        [SEA_RECORD_ARG] = sea_on_arg,
        [SEA_RECORD_RELATION] = sea_on_relation,
        [SEA_RECORD_ID_CREATE] = sea_on_id_create,
        [SEA_RECORD_ID_DESTROY] = sea_on_id_destroy,
        [SEA_RECORD_SYNC_OBJECT] = sea_on_sync_object,
        [SEA_RECORD_HEAP] = sea_on_heap,
        [SEA_RECORD_ATTRIBUTE] = sea_on_attribute,
        [SEA_RECORD_SNAPSHOT] = sea_on_snapshot,
        [SEA_RECORD_SHARE] = sea_on_share,
        [SEA_RECORD_LIMIT] = sea_on_limit,
        [SEA_RECORD_MISMATCH] = sea_on_mismatch,
        [SEA_RECORD_MESSAGE] = sea_on_message,
    };
    handlers[call->record.kind](ingest, call);
}

static bool is_span(const struct sea_record *record)
{
    return record->kind == SEA_RECORD_SPAN_BEGIN || record->kind == SEA_RECORD_SPAN_END;
}

static bool can_be_on_custom_track(const struct sea_record *record)
{
    return record->kind == SEA_RECORD_TASK_BEGIN || record->kind == SEA_RECORD_TASK_END ||
           record->kind == SEA_RECORD_MARKER || record->kind == SEA_RECORD_ARG || record->kind == SEA_RECORD_RELATION ||
           record->kind == SEA_RECORD_FRAME || (is_span(record) && record->variant <= SEA_SPAN_FRAME);
}

static void take_event(struct sea_ingest *ingest, struct sea_stream *stream, struct sea_call *call)
{
    const struct sea_record *record = &call->record;
    if (record->kind >= SEA_RECORD_KIND_COUNT || (is_span(record) && record->variant >= SEA_SPAN_KIND_COUNT)) {
        ingest->ledger.stored++;
        sea_ingest_ignore(ingest, "unknown_record");
        return;
    }
    if (record->kind == SEA_RECORD_ATTRIBUTE) /* tasks of any domain have it */
        sea_attributes_take(ingest, stream->thread, record);
    /* A pause explains a hole in any session. */
    if (!sea_ingest_wants(ingest, sea_record_group(record->kind, record->variant), sea_label_domain(record->label)) &&
        !(is_span(record) && record->variant == SEA_SPAN_PAUSE)) {
        ingest->ledger.filtered++;
        return;
    }
    ingest->ledger.stored++;
    call->made_at = stream->last_ts = sea_stream_time(ingest, stream, stream->ticks);
    call->ts = record->fields & SEA_FIELD_AT ? sea_ingest_time(ingest, record->at) : call->made_at;
    if (call->ts == SEA_MAX_TIME) {
        sea_ingest_diagnose(ingest, "bad_clock", 1);
        call->ts = call->made_at;
    }
    call->thread = stream->thread;
    call->slice_stack = &stream->thread->slice_stack;
    if (record->track && can_be_on_custom_track(record))
        sea_ingest_defer(ingest, call, sea_on_custom_track);
    else if (!stream->thread->limits || !sea_limits_skip(ingest, call))
        sea_ingest_dispatch(ingest, call);
}

static const uint64_t *take_record(struct sea_ingest *ingest, struct sea_stream *stream, const uint64_t *at,
                                   const uint64_t *end, bool may_resume)
{
    struct sea_call call;
    struct sea_record *record = &call.record;
    uint32_t words = 1;
    if (*at & SEA_TAG_MASK)
        *record = (struct sea_record){ *at & SEA_TAG_BEGIN ? SEA_RECORD_TASK_BEGIN : SEA_RECORD_TASK_END,
                                       .label = sea_label(sea_short_domain(*at), sea_label_name(*at)) };
    else
        words = sea_record_decode(at, (size_t)(end - at), record);
    stream->ticks += *at >> SEA_DELTA_SHIFT;
    call.subject = (struct sea_anchor){ 0 };
    call.depth = 0;

    if (record->kind == SEA_RECORD_SYNC) {
        if (may_resume || !stream->thread)
            sea_stream_sync(ingest, stream, record);
        if (stream->thread)
            sea_attributes_unset(stream->thread);
    } else if (record->kind == SEA_RECORD_TIME) {
        stream->ticks = record->value;
    } else if (!stream->thread) {
        /* from before the session */
    } else if (record->kind == SEA_RECORD_RESTATED) {
        sea_attributes_take(ingest, stream->thread, record);
    } else if (stream->skip_reason || !may_resume) {
        stream->skipped += record->kind != SEA_RECORD_STALL;
    } else if (record->kind == SEA_RECORD_STALL) {
        sea_writer_add_stall(ingest->writer, &stream->thread->owner, sea_stream_time(ingest, stream, stream->ticks),
                             sea_stream_time(ingest, stream, record->value));
    } else {
        take_event(ingest, stream, &call);
    }
    return at + words;
}

bool sea_ingest_feed(struct sea_ingest *ingest, uint32_t slot, const struct sea_ring_batch *batch)
{
    struct sea_stream *stream = stream_of(ingest, slot);
    sea_names_update(ingest);
    const uint64_t *at = batch->words, *end = at + batch->count;
    while (at < end && !ingest->is_malformed) {
        const uint64_t *first = at;
        if (stream->thread && !stream->skip_reason)
            at = sea_stream_fast_path(ingest, stream, batch, at);
        if (at < end && at - first < SEA_LONGEST_RUN)
            at = take_record(ingest, stream, at, end, true);
    }
    return !ingest->is_malformed;
}

void sea_ingest_skip(struct sea_ingest *ingest, uint32_t slot, const struct sea_ring_batch *batch, const char *reason)
{
    struct sea_stream *stream = stream_of(ingest, slot);
    sea_names_update(ingest);
    for (const uint64_t *at = batch->words, *end = at + batch->count; at < end;)
        at = take_record(ingest, stream, at, end, false);
    if (stream->thread)
        stream->skip_reason = reason;
}

void sea_ingest_hold_back(struct sea_ingest *ingest, uint32_t slot)
{
    const struct sea_stream *stream = stream_of(ingest, slot);
    if (!stream->skip_reason)
        ingest->held_back_at = SEA_MIN(ingest->held_back_at, stream->last_ts);
}

void sea_ingest_read_final_state(struct sea_ingest *ingest, uint32_t slot, const struct sea_context *context_untrusted,
                                 int64_t ts)
{
    sea_names_update(ingest);
    sea_stream_conclude(ingest, stream_of(ingest, slot), context_untrusted, ts);
}
