#include "daemon/producers/ingest/handlers/handlers.h"

#include "daemon/producers/ingest/handlers/attributes.h"
#include "daemon/producers/ingest/handlers/custom_tracks.h"
#include "daemon/producers/ingest/handlers/heap.h"
#include "daemon/producers/ingest/handlers/ids.h"
#include "daemon/producers/ingest/handlers/intervals.h"
#include "daemon/producers/ingest/handlers/limits.h"
#include "daemon/producers/ingest/handlers/messages.h"
#include "daemon/producers/ingest/handlers/spans.h"

/* The kinds that are no event never get here: records.c handles them. */
#define sea_on_LINK NULL
#define sea_on_TIME NULL
#define sea_on_SYNC NULL
#define sea_on_STALL NULL
#define sea_on_RESTATED NULL

/* A record kind with no sea_on_KIND does not compile. */
#define AS_HANDLER(kind, ...) [SEA_RECORD_##kind] = sea_on_##kind,
static sea_handler *const handlers[] = { SEA_RECORD_KINDS(AS_HANDLER) };

#define AS_PART(name) &sea_##name##_part,
static const struct sea_ingest_part *const parts[] = { SEA_INGEST_PARTS(AS_PART) };

void sea_handlers_open(struct sea_ingest_ctx *ctx)
{
#define NEW_STATE(name) ctx->name = sea_zalloc(sea_##name##_part.state_bytes);
    SEA_INGEST_PARTS(NEW_STATE)
    sea_ledger_open(ctx);
}

size_t sea_handlers_bytes(const struct sea_ingest_ctx *ctx)
{
    size_t bytes = 0;
    for (size_t i = 0; i < SEA_COUNT(parts); i++)
        bytes += parts[i]->state_bytes + parts[i]->bytes(ctx);
    return bytes;
}

void sea_handlers_close(struct sea_ingest_ctx *ctx, int64_t ts, const char *loss_reason)
{
    ctx->end_ts = ts;
    for (size_t i = 0; i < SEA_COUNT(parts); i++)
        parts[i]->close(ctx);
#define FREE_STATE(name) free(ctx->name);
    SEA_INGEST_PARTS(FREE_STATE)
    if (loss_reason)
        sea_ingest_lose(ctx, &ctx->owner, ts, ts, SEA_UNKNOWN_COUNT, loss_reason);
    sea_ledger_close(ctx);
}

static bool can_be_on_custom_track(const struct sea_record *record)
{
    return record->kind == SEA_RECORD_TASK_BEGIN || record->kind == SEA_RECORD_TASK_END ||
           record->kind == SEA_RECORD_MARKER || record->kind == SEA_RECORD_ARG || record->kind == SEA_RECORD_RELATION ||
           record->kind == SEA_RECORD_FRAME || (sea_record_is_span(record) && record->variant <= SEA_SPAN_FRAME);
}

static void on_custom_track(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    call->slice_stack = sea_custom_track(ctx, call->record.track);
    if (call->slice_stack)
        handlers[call->record.kind](ctx, call);
    else
        sea_ingest_ignore(ctx, "unknown_id");
}

void sea_handlers_dispatch(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    uint32_t kind = call->record.kind;
    if (call->thread->held &&
        (kind == SEA_RECORD_TASK_BEGIN || kind == SEA_RECORD_TASK_END || kind == SEA_RECORD_SYNC_OBJECT))
        sea_write_held_events(ctx, call->thread);
    if (call->record.track && can_be_on_custom_track(&call->record))
        sea_ingest_defer(ctx, call, on_custom_track);
    else if (!call->thread->limits || !sea_limits_skip(ctx, call))
        handlers[call->record.kind](ctx, call);
}
