/* Reading one ring's records. */
#include "daemon/producers/ingest/private.h"

static struct sea_lane *lane_of(struct sea_tap *tap, uint32_t slot)
{
    while (arrlenu(tap->lanes) <= slot)
        arrput(tap->lanes, (struct sea_lane){ 0 });
    return &tap->lanes[slot];
}

void sea_tap_dispatch(struct sea_tap *tap, struct sea_call *call)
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
    handlers[call->record.kind](tap, call);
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

static void take_event(struct sea_tap *tap, struct sea_lane *lane, struct sea_call *call)
{
    const struct sea_record *record = &call->record;
    if (record->kind >= SEA_RECORD_KIND_COUNT || (is_span(record) && record->variant >= SEA_SPAN_KIND_COUNT)) {
        tap->ledger.stored++;
        sea_tap_ignore(tap, "unknown_record");
        return;
    }
    if (record->kind == SEA_RECORD_ATTRIBUTE) /* tasks of any domain have it */
        sea_attributes_take(tap, lane->strand, record);
    /* A pause explains a hole in any session. */
    if (!sea_tap_wants(tap, sea_record_group(record->kind, record->variant), sea_label_domain(record->label)) &&
        !(is_span(record) && record->variant == SEA_SPAN_PAUSE)) {
        tap->ledger.filtered++;
        return;
    }
    tap->ledger.stored++;
    call->made_at = lane->last_ts = sea_lane_time(tap, lane, lane->ticks);
    call->ts = record->fields & SEA_FIELD_AT ? sea_tap_time(tap, record->at) : call->made_at;
    if (call->ts == SEA_MAX_TIME) {
        sea_tap_diagnose(tap, "bad_clock", 1);
        call->ts = call->made_at;
    }
    call->strand = lane->strand;
    call->line = &lane->strand->line;
    if (record->track && can_be_on_custom_track(record))
        sea_tap_defer(tap, call, sea_on_custom_track);
    else if (!lane->strand->limits || !sea_limits_skip(tap, call))
        sea_tap_dispatch(tap, call);
}

static const uint64_t *take_record(struct sea_tap *tap, struct sea_lane *lane, const uint64_t *at, const uint64_t *end,
                                   bool may_resume)
{
    struct sea_call call;
    struct sea_record *record = &call.record;
    uint32_t words = 1;
    if (*at & SEA_TAG_MASK)
        *record = (struct sea_record){ *at & SEA_TAG_BEGIN ? SEA_RECORD_TASK_BEGIN : SEA_RECORD_TASK_END,
                                       .label = sea_label(sea_short_domain(*at), sea_label_name(*at)) };
    else
        words = sea_record_decode(at, (size_t)(end - at), record);
    lane->ticks += *at >> SEA_DELTA_SHIFT;
    call.subject = (struct sea_anchor){ 0 };
    call.depth = 0;

    if (record->kind == SEA_RECORD_SYNC) {
        if (may_resume || !lane->strand)
            sea_lane_sync(tap, lane, record);
        if (lane->strand)
            sea_attributes_unset(lane->strand);
    } else if (record->kind == SEA_RECORD_TIME) {
        lane->ticks = record->value;
    } else if (!lane->strand) {
        /* from before the session */
    } else if (record->kind == SEA_RECORD_RESTATED) {
        sea_attributes_take(tap, lane->strand, record);
    } else if (lane->skip_reason || !may_resume) {
        lane->skipped += record->kind != SEA_RECORD_STALL;
    } else if (record->kind == SEA_RECORD_STALL) {
        sea_writer_add_stall(tap->writer, &lane->strand->owner, sea_lane_time(tap, lane, lane->ticks),
                             sea_lane_time(tap, lane, record->value));
    } else {
        take_event(tap, lane, &call);
    }
    return at + words;
}

bool sea_tap_feed(struct sea_tap *tap, uint32_t slot, const struct sea_ring_batch *batch)
{
    struct sea_lane *lane = lane_of(tap, slot);
    sea_names_update(tap);
    const uint64_t *at = batch->words, *end = at + batch->count;
    while (at < end && !tap->is_malformed) {
        const uint64_t *first = at;
        if (lane->strand && !lane->skip_reason)
            at = sea_lane_write_quickly(tap, lane, batch, at);
        if (at < end && at - first < SEA_LONGEST_RUN)
            at = take_record(tap, lane, at, end, true);
    }
    return !tap->is_malformed;
}

void sea_tap_skip(struct sea_tap *tap, uint32_t slot, const struct sea_ring_batch *batch, const char *reason)
{
    struct sea_lane *lane = lane_of(tap, slot);
    sea_names_update(tap);
    for (const uint64_t *at = batch->words, *end = at + batch->count; at < end;)
        at = take_record(tap, lane, at, end, false);
    if (lane->strand)
        lane->skip_reason = reason;
}

void sea_tap_hold_back(struct sea_tap *tap, uint32_t slot)
{
    const struct sea_lane *lane = lane_of(tap, slot);
    if (!lane->skip_reason)
        tap->held_back_at = SEA_MIN(tap->held_back_at, lane->last_ts);
}

void sea_tap_take_last_word(struct sea_tap *tap, uint32_t slot, const struct sea_context *context_untrusted, int64_t ts)
{
    sea_names_update(tap);
    sea_lane_conclude(tap, lane_of(tap, slot), context_untrusted, ts);
}
