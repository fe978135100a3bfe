#include "daemon/producers/ingest/handlers/spans.h"

#include "daemon/producers/ingest/handlers/custom_tracks.h"
#include "daemon/producers/ingest/handlers/ids.h"
#include "daemon/producers/ingest/handlers/intervals.h"

#include <utlist.h>

enum { HOST_SCOPE = 1 }; /* the id of a pause that stops the recording */

struct key {
    struct sea_id id;
    uint32_t domain, kind;
};

struct open_span {
    struct sea_span span;
    uint64_t serial; /* the collector's, or 0 */
    uint32_t name;   /* the collector's number for it */
};

/* The open spans of one key. */
struct entry {
    struct open_span *open;    /* an stb_ds array */
    struct entry *prev, *next; /* of a frame: the others of its domain */
};

struct sea_spans_state {
    struct sea_map by_key;
    struct sea_map frames; /* by domain, a utlist list of entries, the latest first */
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
        .label = sea_ingest_record_label(ctx, &call->record, kind),
        .track = sea_ingest_shared_track(ctx, kind, sea_label_domain(call->record.label)),
        .incomplete = incomplete,
    };
    sea_track_begin_span(call->slice_stack->track, &span);
    call->subject = (struct sea_anchor){ span.id, ts, true };
    sea_ingest_identify(ctx, call);
    return span;
}

static struct entry **frames_of(struct sea_ingest_ctx *ctx, uint32_t domain)
{
    return sea_map_find_or_add(&ctx->spans->frames, &domain, sizeof(domain), sizeof(void *));
}

static void end_all(struct sea_ingest_ctx *ctx, struct entry *entry, int64_t ts)
{
    const struct key *key = sea_map_key(entry);
    if (key->kind == SEA_SPAN_FRAME) {
        struct entry **frames = frames_of(ctx, key->domain);
        DL_DELETE(*frames, entry); // NOLINT(clang-analyzer-core.NullDereference): it is in the list
        if (!*frames)
            sea_map_remove(&ctx->spans->frames, frames);
    }
    SEA_EACH(open, entry->open)
        sea_writer_end_span(ctx->writer, &open->span, ts, SEA_NO_END);
    ctx->spans->open -= arrlenu(entry->open);
    arrfree(entry->open);
    sea_map_remove(&ctx->spans->by_key, entry);
}

static void end_latest(struct sea_ingest_ctx *ctx, struct entry *entry, int64_t ts)
{
    struct open_span open = arrpop(entry->open);
    sea_writer_end_span(ctx->writer, &open.span, ts, 0);
    ctx->spans->open--;
    if (!arrlen(entry->open))
        end_all(ctx, entry, ts);
}

/* ITT ignores a second begin of a frame or a region. Of other spans with one key, the last to begin ends first. */
static void open_span(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    if (ctx->spans->open == SEA_MAX_OPEN) {
        sea_ingest_diagnose(ctx, "too_many_open", 1);
        end_all(ctx, sea_map_first(&ctx->spans->by_key), call->ts);
    }
    struct key key = key_of(&call->record);
    struct entry *entry = sea_map_find(&ctx->spans->by_key, &key, sizeof(key));
    bool is_unique = key.kind == SEA_SPAN_FRAME || (key.kind == SEA_SPAN_REGION && sea_id_is_set(&key.id));
    if (entry && is_unique && entry->open->span.ts <= ctx->blind_until) { /* its end may have been lost */
        end_all(ctx, entry, ctx->blind_until);
    } else if (entry && is_unique) {
        entry->open->serial = call->record.value; /* the collector knows only the latest */
        sea_ingest_ignore(ctx, "duplicate_begin");
        return;
    }
    if (is_host_pause(&key)) /* no thread will know what ended there meanwhile */
        sea_custom_tracks_cut(ctx, call->ts);
    struct sea_span span = begin(ctx, call, (enum sea_kind)key.kind, call->ts, 0);
    sea_ingest_add_stack(ctx, span.id, call->record.stack);
    entry = sea_map_find_or_add(&ctx->spans->by_key, &key, sizeof(key), sizeof(*entry));
    arrput(entry->open, ((struct open_span){ span, call->record.value, sea_label_name(call->record.label) }));
    if (key.kind == SEA_SPAN_FRAME) {
        struct entry **frames = frames_of(ctx, key.domain);
        DL_PREPEND(*frames, entry);
    }
    ctx->spans->open++;
}

/* Events were lost or paused while it was open, so this end may belong to a later span with the same key. */
static bool may_be_another(struct sea_ingest_ctx *ctx, const struct sea_call *call, const struct open_span *open)
{
    const struct sea_record *record = &call->record;
    if (record->value && open->serial)
        return record->value != open->serial && open->span.ts <= ctx->blind_until;
    if (open->span.ts > ctx->blind_until || ctx->blind_until > call->ts)
        return false;
    if (record->variant == SEA_SPAN_FRAME)
        return !(record->fields & SEA_FIELD_ID);
    return sea_label_name(record->label) && sea_label_name(record->label) != open->name;
}

static void close_span(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    struct key key = key_of(&call->record);
    struct entry *entry = sea_map_find(&ctx->spans->by_key, &key, sizeof(key));
    struct entry *const *frames = sea_map_find(&ctx->spans->frames, &key.domain, sizeof(key.domain));
    if (!entry && frames && key.kind == SEA_SPAN_FRAME && !sea_id_is_set(&key.id)) /* no id means the current one */
        entry = *frames;
    if (entry && may_be_another(ctx, call, &arrlast(entry->open))) {
        end_all(ctx, entry, SEA_MIN(ctx->blind_until, call->ts));
        entry = NULL;
    }
    if (entry) {
        end_latest(ctx, entry, call->ts);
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

/* Submitting a frame that was begun ends it. */
static void submit_frame(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    int64_t end_ts = sea_ingest_time(ctx, call->record.value);
    bool is_credible = end_ts >= call->ts && end_ts < SEA_MAX_TIME;
    if (!is_credible)
        sea_ingest_diagnose(ctx, "bad_clock", 1);
    struct key key = { call->record.id, sea_label_domain(call->record.label), SEA_SPAN_FRAME };
    struct entry *begun = sea_id_is_set(&key.id) ? sea_map_find(&ctx->spans->by_key, &key, sizeof(key)) : NULL;
    if (begun && is_credible && end_ts >= begun->open->span.ts && begun->open->span.ts > ctx->blind_until) {
        end_latest(ctx, begun, end_ts);
        return;
    }
    struct sea_span span = begin(ctx, call, SEA_KIND_FRAME, call->ts, 0);
    sea_writer_end_span(ctx->writer, &span, is_credible ? end_ts : call->ts, is_credible ? 0 : SEA_NO_END);
}

void sea_on_FRAME(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    if (call->record.fields & SEA_FIELD_ID)
        sea_ingest_defer(ctx, call, submit_frame);
    else
        submit_frame(ctx, call);
}

static size_t held_bytes(const struct sea_ingest_ctx *ctx)
{
    return ctx->spans->open * SEA_BYTES_PER_ENTRY;
}

static void close_part(struct sea_ingest_ctx *ctx)
{
    bool is_pause_unexplained = ctx->generation && ctx->producer->region.control->paused;
    for (struct entry *open; (open = sea_map_first(&ctx->spans->by_key));) {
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
