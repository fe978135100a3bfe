#include "daemon/producers/ingest/handlers/spans.h"

#include "daemon/producers/ingest/handlers/custom_tracks.h"
#include "daemon/producers/ingest/handlers/ids.h"
#include "daemon/producers/ingest/handlers/intervals.h"

enum { HOST_SCOPE = 1 }; /* the id of a pause that stops the recording */

struct key {
    struct sea_id id;
    uint32_t domain, kind;
};

struct sea_spans_state {
    struct sea_map by_key; /* each value is an array of open spans */
    size_t open;
};

static struct key key_of(const struct sea_record *record)
{
    return (struct key){ record->id, sea_label_domain(record->label), record->variant };
}

static bool is_host_pause(const struct key *key)
{
    return key->kind == SEA_SPAN_PAUSE && key->id.d1 == HOST_SCOPE;
}

static struct sea_span begin(struct sea_ingest_ctx *ctx, struct sea_call *call, enum sea_kind kind, int64_t ts,
                             unsigned incomplete)
{
    struct sea_span span = {
        .ts = ts,
        .label = sea_ingest_label(ctx, call->record.label, kind),
        .track = sea_ingest_shared_track(ctx, kind, sea_label_domain(call->record.label)),
        .incomplete = incomplete,
    };
    sea_track_begin_span(call->slice_stack->track, &span);
    call->subject = (struct sea_anchor){ span.id, ts, true };
    sea_ingest_identify(ctx, call);
    return span;
}

static void end_all(struct sea_ingest_ctx *ctx, struct sea_span **open, int64_t ts)
{
    SEA_EACH(span, *open)
        sea_writer_end_span(ctx->writer, span, ts, SEA_NO_END);
    ctx->spans->open -= arrlenu(*open);
    arrfree(*open);
    sea_map_remove(&ctx->spans->by_key, open);
}

/* One key may be open several times, as with a null id. The last to begin is the first to end. */
static void open_span(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    if (ctx->spans->open == SEA_MAX_OPEN) {
        sea_ingest_diagnose(ctx, "too_many_open", 1);
        end_all(ctx, sea_map_first(&ctx->spans->by_key), call->ts);
    }
    struct key key = key_of(&call->record);
    struct sea_span **open = sea_map_find(&ctx->spans->by_key, &key, sizeof(key));
    if (open && (*open)->ts <= ctx->blind_until && key.kind == SEA_SPAN_FRAME) { /* its end may have been lost */
        end_all(ctx, open, ctx->blind_until);
    } else if (open && key.kind == SEA_SPAN_FRAME) {
        sea_ingest_ignore(ctx, "duplicate_begin");
        return;
    }
    if (is_host_pause(&key)) /* no thread will know what ended there meanwhile */
        sea_custom_tracks_cut(ctx, call->ts);
    struct sea_span span = begin(ctx, call, (enum sea_kind)key.kind, call->ts, 0);
    sea_ingest_add_stack(ctx, span.id, call->record.stack);
    open = sea_map_find_or_add(&ctx->spans->by_key, &key, sizeof(key), sizeof(void *));
    arrput(*open, span);
    ctx->spans->open++;
}

/* Events were lost or paused while it was open, so this end may belong to a later span with the same key. */
static bool may_be_another(struct sea_ingest_ctx *ctx, const struct sea_call *call, const struct sea_span *span)
{
    const struct sea_record *record = &call->record;
    if (span->ts > ctx->blind_until || ctx->blind_until > call->ts)
        return false;
    if (record->variant == SEA_SPAN_FRAME)
        return !(record->fields & SEA_FIELD_ID);
    return sea_label_name(record->label) &&
           span->label != sea_ingest_label(ctx, record->label, (enum sea_kind)record->variant);
}

static void close_span(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    struct key key = key_of(&call->record);
    struct sea_span **open = sea_map_find(&ctx->spans->by_key, &key, sizeof(key));
    if (open && may_be_another(ctx, call, &arrlast(*open))) {
        end_all(ctx, open, ctx->blind_until);
        open = NULL;
    }
    if (open) {
        struct sea_span span = arrpop(*open);
        sea_writer_end_span(ctx->writer, &span, call->ts, 0);
        ctx->spans->open--;
        if (!arrlen(*open))
            end_all(ctx, open, call->ts);
    } else if (ctx->blind_until && (sea_label_name(call->record.label) || key.kind == SEA_SPAN_FRAME)) {
        struct sea_span span =
            begin(ctx, call, (enum sea_kind)key.kind, SEA_MIN(ctx->blind_until, call->ts), SEA_NO_BEGIN);
        sea_writer_end_span(ctx->writer, &span, call->ts, 0);
    } else {
        sea_ingest_ignore(ctx, "unmatched_end");
    }
    if (is_host_pause(&key))
        ctx->blind_until = SEA_MAX(ctx->blind_until, call->ts);
}

void sea_on_SPAN_BEGIN(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    if (call->record.variant == SEA_SPAN_EVENT)
        sea_on_event_begin(ctx, call);
    else
        sea_ingest_defer(ctx, call, call->record.variant == SEA_SPAN_GLOBAL_MARK ? sea_on_event_begin : open_span);
}

void sea_on_SPAN_END(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    if (call->record.variant == SEA_SPAN_EVENT)
        sea_on_event_end(ctx, call);
    else
        sea_ingest_defer(ctx, call, call->record.variant == SEA_SPAN_GLOBAL_MARK ? sea_on_event_end : close_span);
}

void sea_on_FRAME(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    struct sea_span span = begin(ctx, call, SEA_KIND_FRAME, call->ts, 0);
    int64_t end_ts = sea_ingest_time(ctx, call->record.value);
    bool is_credible = end_ts >= call->ts && end_ts < SEA_MAX_TIME;
    if (!is_credible)
        sea_ingest_diagnose(ctx, "bad_clock", 1);
    sea_writer_end_span(ctx->writer, &span, is_credible ? end_ts : call->ts, is_credible ? 0 : SEA_NO_END);
}

static size_t held_bytes(const struct sea_ingest_ctx *ctx)
{
    return ctx->spans->open * SEA_BYTES_PER_ENTRY;
}

static void close_part(struct sea_ingest_ctx *ctx)
{
    bool is_pause_unexplained = ctx->generation && ctx->producer->region.control->paused;
    for (struct sea_span **open; (open = sea_map_first(&ctx->spans->by_key));) {
        is_pause_unexplained &= ((const struct key *)sea_map_key(open))->kind != SEA_SPAN_PAUSE;
        end_all(ctx, open, ctx->end_ts);
    }
    if (!is_pause_unexplained)
        return;
    struct sea_span span = { ctx->start_ts, 0, sea_writer_label(ctx->writer, "paused", NULL, "pause", 0),
                             sea_ingest_shared_track(ctx, SEA_KIND_PAUSE, 0) };
    sea_track_begin_span(sea_ingest_own_slice_stack(ctx)->track, &span);
    sea_writer_end_span(ctx->writer, &span, ctx->end_ts, SEA_NO_BEGIN | SEA_NO_END);
}

const struct sea_ingest_part sea_spans_part = { sizeof(struct sea_spans_state), held_bytes, close_part };
