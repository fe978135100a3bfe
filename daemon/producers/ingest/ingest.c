#include "daemon/producers/ingest/ingest.h"

#include "base/os.h"
#include "base/units.h"
#include "daemon/producers/ingest/context/deferred.h"
#include "daemon/producers/ingest/handlers/definitions.h"
#include "daemon/producers/ingest/handlers/handlers.h"
#include "daemon/producers/ingest/handlers/intervals.h"
#include "daemon/producers/ingest/records.h"

enum { BYTES_PER_THREAD = 1024, NAMES_PER_TURN = 32, SECONDS_PER_TURN = 2 };

struct sea_ingest {
    struct sea_ingest_ctx ctx;
    struct sea_stream *streams; /* by slot */
    int64_t held_back_at;
    size_t next_name;
    int64_t names_checked_at;
};

struct sea_ingest *sea_ingest_open(struct sea_sink *sink, struct sea_producer_state *producer, uint32_t generation)
{
    struct sea_ingest *ingest = SEA_NEW(struct sea_ingest);
    struct sea_ingest_ctx *ctx = &ingest->ctx;
    *ctx =
        (struct sea_ingest_ctx){ .sink = sink, .producer = producer, .writer = sink->writer, .generation = generation };
    ctx->start_ts = ctx->accounted_ts = generation ? sink->start_ts : sea_now_ns();
    ctx->blind_until = generation ? ctx->start_ts : 0;
    ingest->held_back_at = INT64_MAX;
    const struct sea_process *process = &producer->peer.process;
    ctx->owner.pid = process->pid;
    ctx->owner.upid = sea_registry_register_process(&sink->threads, process, sea_now_ns());
    for (uint32_t slot = 0, count = generation ? sea_slots_in_use(&producer->region) : 0; slot < count; slot++)
        arrput(ingest->streams,
               ((struct sea_stream){ .dropped = sea_region_slot(&producer->region, slot)->context.dropped }));
    sea_handlers_open(ctx);
    return ingest;
}

void sea_ingest_miss_start(struct sea_ingest *ingest, const char *reason)
{
    struct sea_ingest_ctx *ctx = &ingest->ctx;
    sea_ingest_lose(ctx, &ctx->owner, ctx->start_ts, ctx->start_ts, SEA_UNKNOWN_COUNT, reason);
}

void sea_ingest_miss_end(struct sea_ingest *ingest, const char *reason)
{
    int64_t now = sea_now_ns();
    sea_writer_add_loss(ingest->ctx.writer, &ingest->ctx.owner, now, now, SEA_UNKNOWN_COUNT, reason);
}

static struct sea_stream *stream_of(struct sea_ingest *ingest, uint32_t slot)
{
    while (arrlenu(ingest->streams) <= slot)
        arrput(ingest->streams, (struct sea_stream){ 0 });
    return &ingest->streams[slot];
}

bool sea_ingest_feed(struct sea_ingest *ingest, uint32_t slot, const struct sea_ring_batch *batch)
{
    sea_ingest_take_definitions(&ingest->ctx);
    sea_records_feed(&ingest->ctx, stream_of(ingest, slot), batch);
    return !ingest->ctx.is_malformed;
}

void sea_ingest_skip(struct sea_ingest *ingest, uint32_t slot, const struct sea_ring_batch *batch, const char *reason)
{
    sea_ingest_take_definitions(&ingest->ctx);
    sea_records_skip(&ingest->ctx, stream_of(ingest, slot), batch, reason);
}

void sea_ingest_hold_back(struct sea_ingest *ingest, uint32_t slot)
{
    const struct sea_stream *stream = stream_of(ingest, slot);
    if (!stream->skip_reason)
        ingest->held_back_at = SEA_MIN(ingest->held_back_at, stream->last_ts);
}

void sea_ingest_settle(struct sea_ingest *ingest, int64_t ts)
{
    if (ingest->ctx.sink->on_jit_method) /* samples wait for their methods, which may come with no event */
        sea_ingest_take_definitions(&ingest->ctx);
    sea_ingest_renew_labels(&ingest->ctx);
    sea_deferred_run(&ingest->ctx, SEA_MIN(ts, ingest->held_back_at));
    ingest->held_back_at = INT64_MAX;
}

void sea_ingest_account(struct sea_ingest *ingest, int64_t ts)
{
    sea_ingest_take_definitions(&ingest->ctx);
    /* Threads often name themselves just after their first event. The others take turns, in case of a crash. */
    size_t count = arrlenu(ingest->streams);
    size_t due = ts - ingest->names_checked_at >= SECONDS_PER_TURN * SEA_NS_PER_SECOND ? NAMES_PER_TURN : 0;
    for (size_t i = 0; i < count; i++) {
        struct sea_stream *stream = &ingest->streams[(ingest->next_name + i) % count];
        if (!stream->thread)
            continue;
        if (!stream->thread->is_name_checked || i < due)
            sea_stream_check_name(&ingest->ctx, stream);
        sea_write_old_held_events(&ingest->ctx, stream->thread, ts);
    }
    ingest->next_name += due;
    if (due)
        ingest->names_checked_at = ts;
    sea_ledger_write(&ingest->ctx, ts);
}

bool sea_ingest_is_in_task(const struct sea_ingest *ingest)
{
    SEA_EACH(stream, ingest->streams) {
        const struct sea_frame *task = stream->thread ? sea_track_top(stream->thread->slice_stack.track) : NULL;
        if (task && !task->incomplete)
            return true;
    }
    return false;
}

size_t sea_ingest_bytes(const struct sea_ingest *ingest)
{
    size_t bytes = sizeof(*ingest) + sea_handlers_bytes(&ingest->ctx);
    SEA_EACH(stream, ingest->streams)
        bytes += BYTES_PER_THREAD +
                 (stream->thread ? sea_track_depth(stream->thread->slice_stack.track) * sizeof(struct sea_frame) : 0);
    return bytes;
}

bool sea_ingest_is_silent(struct sea_ingest *ingest, uint32_t slot, const struct sea_context *context_untrusted)
{
    return sea_stream_is_silent(stream_of(ingest, slot), context_untrusted);
}

void sea_ingest_read_final_state(struct sea_ingest *ingest, uint32_t slot, const struct sea_context *context_untrusted,
                                 int64_t ts)
{
    sea_ingest_take_definitions(&ingest->ctx);
    sea_stream_conclude(&ingest->ctx, stream_of(ingest, slot), context_untrusted, ts);
}

void sea_ingest_close(struct sea_ingest *ingest, int64_t ts, const char *loss_reason)
{
    struct sea_ingest_ctx *ctx = &ingest->ctx;
    sea_ingest_take_definitions(ctx);
    SEA_EACH(stream, ingest->streams)
        ts = SEA_MAX(ts, stream->last_ts);
    SEA_EACH(stream, ingest->streams) {
        if (stream->thread)
            sea_stream_check_name(ctx, stream);
        sea_stream_end(ctx, stream, ts);
    }
    if (sea_ingest_starts_paused(ctx) && !ctx->has_resumed)
        sea_ingest_diagnose(ctx, "never_resumed", 1);
    sea_handlers_close(ctx, ts, loss_reason);
    sea_map_clear(&ctx->owners);
    sea_registry_end_process(&ctx->sink->threads, ctx->owner.upid, sea_now_ns());
    arrfree(ingest->streams);
    free(ingest);
}
