/* Slices that any thread may end: overlapped tasks, regions, frames, modules and pauses. */
#include "daemon/producers/ingest/private.h"

enum { HOST_SCOPE = 1 }; /* the id of a pause that stops the recording */

struct key {
    struct sea_id id;
    uint32_t domain, kind;
};

static struct key key_of(const struct sea_record *record)
{
    return (struct key){ record->id, sea_label_domain(record->label), record->variant };
}

static bool is_host_pause(const struct key *key)
{
    return key->kind == SEA_SPAN_PAUSE && key->id.d1 == HOST_SCOPE;
}

static struct sea_span begin(struct sea_ingest *ingest, struct sea_call *call, enum sea_kind kind, int64_t ts,
                             unsigned incomplete)
{
    struct sea_span span = {
        .ts = ts,
        .label = sea_ingest_label(ingest, call->record.label, kind),
        .track = sea_ingest_shared_track(ingest, kind, sea_label_domain(call->record.label)),
        .incomplete = incomplete,
    };
    sea_track_begin_span(call->slice_stack->track, &span);
    call->subject = (struct sea_anchor){ span.id, ts, true };
    sea_ingest_identify(ingest, call);
    return span;
}

static void end_all(struct sea_ingest *ingest, struct sea_span **open, int64_t ts)
{
    SEA_EACH(span, *open)
        sea_writer_end_span(ingest->writer, span, ts, SEA_NO_END);
    ingest->open_spans -= arrlenu(*open);
    arrfree(*open);
    sea_map_remove(&ingest->spans, open);
}

/* One key may be open several times, as with a null id. The last to begin is the first to end. */
static void open_span(struct sea_ingest *ingest, struct sea_call *call)
{
    if (ingest->open_spans == SEA_MAX_OPEN) {
        sea_ingest_diagnose(ingest, "too_many_open", 1);
        end_all(ingest, sea_map_first(&ingest->spans), call->ts);
    }
    struct key key = key_of(&call->record);
    struct sea_span **open = sea_map_find(&ingest->spans, &key, sizeof(key));
    if (open && (*open)->ts <= ingest->blind_until && key.kind == SEA_SPAN_FRAME) { /* its end may have been lost */
        end_all(ingest, open, ingest->blind_until);
    } else if (open && key.kind == SEA_SPAN_FRAME) {
        sea_ingest_ignore(ingest, "duplicate_begin");
        return;
    }
    if (is_host_pause(&key)) /* no thread will know what ended there meanwhile */
        sea_custom_tracks_cut(ingest, call->ts);
    struct sea_span span = begin(ingest, call, (enum sea_kind)key.kind, call->ts, 0);
    sea_ingest_add_stack(ingest, span.id, call->record.stack);
    open = sea_map_find_or_add(&ingest->spans, &key, sizeof(key), sizeof(void *));
    arrput(*open, span);
    ingest->open_spans++;
}

/* Events were lost or paused while it was open, so this end may belong to a later span with the same key. */
static bool may_be_another(struct sea_ingest *ingest, const struct sea_call *call, const struct sea_span *span)
{
    const struct sea_record *record = &call->record;
    if (span->ts > ingest->blind_until || ingest->blind_until > call->ts)
        return false;
    if (record->variant == SEA_SPAN_FRAME)
        return !(record->fields & SEA_FIELD_ID);
    return sea_label_name(record->label) &&
           span->label != sea_ingest_label(ingest, record->label, (enum sea_kind)record->variant);
}

static void close_span(struct sea_ingest *ingest, struct sea_call *call)
{
    struct key key = key_of(&call->record);
    struct sea_span **open = sea_map_find(&ingest->spans, &key, sizeof(key));
    if (open && may_be_another(ingest, call, &arrlast(*open))) {
        end_all(ingest, open, ingest->blind_until);
        open = NULL;
    }
    if (open) {
        struct sea_span span = arrpop(*open);
        sea_writer_end_span(ingest->writer, &span, call->ts, 0);
        ingest->open_spans--;
        if (!arrlen(*open))
            end_all(ingest, open, call->ts);
    } else if (ingest->blind_until && (sea_label_name(call->record.label) || key.kind == SEA_SPAN_FRAME)) {
        struct sea_span span =
            begin(ingest, call, (enum sea_kind)key.kind, SEA_MIN(ingest->blind_until, call->ts), SEA_NO_BEGIN);
        sea_writer_end_span(ingest->writer, &span, call->ts, 0);
    } else {
        sea_ingest_ignore(ingest, "unmatched_end");
    }
    if (is_host_pause(&key))
        ingest->blind_until = SEA_MAX(ingest->blind_until, call->ts);
}

void sea_on_span_begin(struct sea_ingest *ingest, struct sea_call *call)
{
    if (call->record.variant == SEA_SPAN_EVENT)
        sea_on_event_begin(ingest, call);
    else
        sea_ingest_defer(ingest, call, call->record.variant == SEA_SPAN_GLOBAL_MARK ? sea_on_event_begin : open_span);
}

void sea_on_span_end(struct sea_ingest *ingest, struct sea_call *call)
{
    if (call->record.variant == SEA_SPAN_EVENT)
        sea_on_event_end(ingest, call);
    else
        sea_ingest_defer(ingest, call, call->record.variant == SEA_SPAN_GLOBAL_MARK ? sea_on_event_end : close_span);
}

void sea_on_frame(struct sea_ingest *ingest, struct sea_call *call)
{
    struct sea_span span = begin(ingest, call, SEA_KIND_FRAME, call->ts, 0);
    int64_t end_ts = sea_ingest_time(ingest, call->record.value);
    bool is_credible = end_ts >= call->ts && end_ts < SEA_MAX_TIME;
    if (!is_credible)
        sea_ingest_diagnose(ingest, "bad_clock", 1);
    sea_writer_end_span(ingest->writer, &span, is_credible ? end_ts : call->ts, is_credible ? 0 : SEA_NO_END);
}

void sea_spans_close(struct sea_ingest *ingest, int64_t ts)
{
    bool is_pause_unexplained = ingest->generation && ingest->producer->region.control->paused;
    for (struct sea_span **open; (open = sea_map_first(&ingest->spans));) {
        is_pause_unexplained &= ((const struct key *)sea_map_key(open))->kind != SEA_SPAN_PAUSE;
        end_all(ingest, open, ts);
    }
    if (!is_pause_unexplained)
        return;
    struct sea_span span = { ingest->start_ts, 0, sea_writer_label(ingest->writer, "paused", NULL, "pause", 0),
                             sea_ingest_shared_track(ingest, SEA_KIND_PAUSE, 0) };
    sea_track_begin_span(sea_ingest_own_slice_stack(ingest)->track, &span);
    sea_writer_end_span(ingest->writer, &span, ts, SEA_NO_BEGIN | SEA_NO_END);
}
