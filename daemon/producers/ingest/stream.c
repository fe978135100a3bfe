#include "daemon/producers/ingest/stream.h"

#include "daemon/producers/ingest/handlers/attributes.h"
#include "daemon/producers/ingest/handlers/custom_tracks.h"
#include "daemon/producers/ingest/handlers/heap.h"
#include "daemon/producers/ingest/handlers/intervals.h"
#include "daemon/producers/ingest/handlers/limits.h"

#include <stdio.h>

struct known_owner {
    struct sea_owner owner;
    bool has_main_ring;
};

int64_t sea_stream_time(struct sea_ingest_ctx *ctx, struct sea_stream *stream, uint64_t ticks)
{
    if (!sea_segment_holds(&stream->segment, ticks))
        stream->segment =
            sea_clock_segment(ctx->producer->clock, stream->clock, ctx->producer->peer.clock_offset_ns, ticks);
    int64_t ts = SEA_MIN(sea_segment_nearest_ns(&stream->segment, ticks), SEA_MAX_TIME);
    return SEA_MAX(ts, stream->last_ts);
}

static void use_clock(struct sea_stream *stream, uint32_t clock)
{
    if (stream->clock != clock)
        stream->segment.span = 0;
    stream->clock = clock;
}

static const char *name_of(const struct sea_ingest_ctx *ctx, const struct sea_traced_thread *thread)
{
    const char *given = sea_ingest_text(ctx, thread->name);
    return given ? given : thread->os_name;
}

static void write_name(struct sea_ingest_ctx *ctx, const struct sea_traced_thread *thread)
{
    sea_writer_rename_thread(ctx->writer, thread->owner.utid, sea_track_id(thread->slice_stack.track),
                             name_of(ctx, thread));
}

/* Returns whether the name has changed. */
static bool take_name(struct sea_traced_thread *thread, const struct sea_context *context)
{
    char claimed[SEA_TASK_NAME_BYTES];
    snprintf(claimed, sizeof(claimed), "%.*s", (int)sizeof(claimed) - 1, context->os_name);
    bool is_renamed = strcmp(claimed, thread->claimed_name) != 0,
         has_changed = is_renamed || thread->name != context->name;
    if (is_renamed)
        memcpy(thread->os_name, memcpy(thread->claimed_name, claimed, sizeof(claimed)), sizeof(claimed));
    thread->name = context->name;
    return has_changed;
}

void sea_stream_check_name(struct sea_ingest_ctx *ctx, struct sea_stream *stream)
{
    struct sea_traced_thread *thread = stream->thread;
    char name[SEA_TASK_NAME_BYTES];
    thread->is_name_checked = true;
    if (thread->has_exited || !ctx->producer->is_connected ||
        !sea_peer_thread_name(&ctx->producer->peer, thread->owner.tid, name) || strcmp(name, thread->os_name) == 0)
        return;
    memcpy(thread->os_name, name, sizeof(name));
    write_name(ctx, thread);
}

static void begin_thread(struct sea_ingest_ctx *ctx, struct sea_stream *stream, const struct sea_context *context,
                         int64_t ts)
{
    struct sea_traced_thread *thread = stream->thread = SEA_NEW(struct sea_traced_thread);
    stream->serial = context->serial;
    take_name(thread, context);
    thread->own_tid = context->tid;
    struct known_owner *known = sea_map_find_or_add(&ctx->owners, &thread->own_tid, sizeof(int32_t), sizeof(*known));
    bool is_main = !(context->flags & SEA_CONTEXT_NESTED);
    if (!known->owner.utid || (is_main && known->has_main_ring)) {
        known->owner = ctx->owner;
        known->owner.tid = sea_peer_find_thread(&ctx->producer->peer, context->tid);
        known->owner.utid =
            sea_registry_register_thread(&ctx->sink->threads, &known->owner, context->tid, name_of(ctx, thread), ts);
    }
    known->has_main_ring |= is_main;
    thread->owner = known->owner;
    thread->slice_stack.track =
        sea_track_open(ctx->writer, sea_ingest_add_track(ctx, &thread->owner, "thread", name_of(ctx, thread), NULL));
}

static void free_thread(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    sea_heap_end_thread(ctx, call->thread);
    sea_attributes_release(call->thread);
    sea_track_close(call->thread->slice_stack.track, call->ts);
    arrfree(call->thread->parents);
    free(call->thread);
}

static void lose(struct sea_ingest_ctx *ctx, const struct sea_owner *owner, int64_t ts, int64_t end_ts, uint64_t events,
                 const char *reason)
{
    if (!events)
        return;
    sea_ingest_lose(ctx, owner, ts, end_ts, events, reason);
    /* No thread knows what was open on a custom track, so after a loss an end could meet the wrong begin. */
    sea_custom_tracks_cut(ctx, ts);
}

static void cut_tasks(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread, uint32_t depth, int64_t ts)
{
    sea_write_held_events(ctx, thread);
    sea_limits_cut(ctx, thread, depth);
    sea_slice_stack_cut(&thread->slice_stack, depth, ts);
    thread->nesting_changes++;
    thread->unnamed = 0;
}

static void cut(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread, uint32_t depth, int64_t ts)
{
    sea_intervals_cut(ctx, thread, ts);
    cut_tasks(ctx, thread, depth, ts);
}

static void end_skipping(struct sea_ingest_ctx *ctx, struct sea_stream *stream, int64_t ts)
{
    lose(ctx, &stream->thread->owner, stream->last_ts, ts, stream->skipped, stream->skip_reason);
    cut(ctx, stream->thread, 0, stream->last_ts);
    stream->skip_reason = NULL;
    stream->skipped = 0;
}

void sea_stream_end(struct sea_ingest_ctx *ctx, struct sea_stream *stream, int64_t ts)
{
    if (!stream->thread)
        return;
    if (stream->skip_reason)
        end_skipping(ctx, stream, ts);
    int64_t end_ts = stream->thread->has_exited ? stream->last_ts : ts;
    if (end_ts > stream->last_ts && sea_track_depth(stream->thread->slice_stack.track)) {
        /* The end of a large process is known only once its memory is freed. */
        int64_t died_at = sea_registry_end_of(&ctx->sink->threads, &stream->thread->owner);
        end_ts = SEA_MAX(SEA_MIN(end_ts, died_at), stream->last_ts);
    }
    cut(ctx, stream->thread, 0, end_ts);
    struct known_owner *known = sea_map_find(&ctx->owners, &stream->thread->own_tid, sizeof(int32_t));
    if (known && known->owner.utid == stream->thread->owner.utid)
        sea_map_remove(&ctx->owners, known);
    sea_ingest_defer(ctx, &(struct sea_call){ .made_at = ts, .ts = ts, .thread = stream->thread }, free_thread);
    stream->thread = NULL;
}

static bool wants_task(const struct sea_ingest_ctx *ctx, uint64_t label)
{
    return sea_ingest_wants(ctx, SEA_GROUP_TASK, sea_label_domain(label));
}

/* Of the outermost tasks, that many. */
static uint32_t count_wanted(const struct sea_ingest_ctx *ctx, const struct sea_context *context, uint32_t tasks)
{
    uint32_t wanted = 0, known = SEA_MIN(context->depth, SEA_SHADOW_DEPTH);
    for (uint32_t i = 0; !(context->flags & SEA_CONTEXT_IGNORED) && i < SEA_MIN(tasks, known); i++)
        wanted += wants_task(ctx, context->stack[i]);
    return wanted;
}

/* Opens the tasks that the thread is in and our track is not. `names` has the spelled ones. */
static void reopen(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread, const struct sea_context *context,
                   const char *names, size_t name_bytes, int64_t ts)
{
    uint32_t wanted = 0;
    for (uint32_t i = 0; i < SEA_MIN(context->depth, SEA_SHADOW_DEPTH); i++) {
        uint64_t label = context->stack[i];
        if (!wants_task(ctx, label) || wanted++ < sea_track_depth(thread->slice_stack.track))
            continue;
        const char *text = sea_is_spelled(label) ? sea_find_open_name(names, name_bytes, sea_label_name(label)) : NULL;
        sea_track_begin(thread->slice_stack.track, ts, sea_ingest_task_label(ctx, label, text), SEA_NO_BEGIN);
    }
    thread->unnamed = context->depth - SEA_MIN(context->depth, SEA_SHADOW_DEPTH);
    thread->unnamed_above = sea_track_depth(thread->slice_stack.track);
}

struct gap {
    int64_t begin, end;
};

static struct gap gap_of(struct sea_ingest_ctx *ctx, struct sea_stream *stream, const struct sea_context *context,
                         int64_t ts)
{
    if (!(context->flags & SEA_CONTEXT_GAP))
        return (struct gap){ stream->last_ts ? stream->last_ts : ts, ts };
    int64_t begin = sea_stream_time(ctx, stream, context->gap_begin),
            end = sea_stream_time(ctx, stream, context->gap_end);
    begin = SEA_MAX(begin, ctx->sink->start_ts);
    return (struct gap){ SEA_MIN(begin, ts), SEA_MIN(end, ts) };
}

/* Takes the ring's count of drops up to `total`. */
static void take_drops(struct sea_ingest_ctx *ctx, struct sea_stream *stream, struct gap gap, uint64_t total)
{
    if (total <= stream->dropped)
        return;
    lose(ctx, stream->thread ? &stream->thread->owner : &ctx->owner, gap.begin, gap.end, total - stream->dropped,
         "ring_full");
    stream->dropped = total;
}

/* Accounts for all that came before the context. Returns whether our stack may now differ from the thread's. */
static bool catch_up(struct sea_ingest_ctx *ctx, struct sea_stream *stream, const struct sea_context *context,
                     int64_t ts)
{
    struct gap gap = gap_of(ctx, stream, context, ts);
    bool was_skipping = stream->thread && stream->skip_reason;
    if (was_skipping)
        end_skipping(ctx, stream, ts);
    bool is_new = !stream->thread || stream->serial != context->serial;
    if (is_new) {
        take_drops(ctx, stream, gap, context->dropped_before);
        sea_stream_end(ctx, stream, stream->last_ts);
        begin_thread(ctx, stream, context, ts);
    } else if (take_name(stream->thread, context)) {
        write_name(ctx, stream->thread);
    }
    take_drops(ctx, stream, gap, context->dropped);
    stream->thread->has_exited = context->flags & SEA_CONTEXT_EXITED;
    if (context->flags & SEA_CONTEXT_GAP) {
        cut(ctx, stream->thread, count_wanted(ctx, context, context->kept), gap.begin);
        return true;
    }
    if (!(context->flags & SEA_CONTEXT_JUMPED) || context->depth > SEA_SHADOW_DEPTH)
        return is_new || was_skipping;
    uint32_t depth = count_wanted(ctx, context, context->depth);
    if (depth < sea_track_depth(stream->thread->slice_stack.track) + stream->thread->hidden)
        cut_tasks(ctx, stream->thread, depth, gap.begin);
    return !stream->thread->hidden;
}

/* With --start-paused, a thread is taken up from its first sync record after the program's first resume. */
static bool awaits_resume(struct sea_ingest_ctx *ctx, struct sea_stream *stream, const struct sea_context *context)
{
    if (!sea_ingest_starts_paused(ctx))
        return false;
    ctx->has_resumed |= (context->flags & SEA_CONTEXT_RESUMED) != 0;
    if (stream->thread || (context->flags & SEA_CONTEXT_RESUMED))
        return false;
    stream->dropped = context->dropped;
    return true;
}

void sea_stream_sync(struct sea_ingest_ctx *ctx, struct sea_stream *stream, const struct sea_record *record)
{
    struct sea_context context;
    const size_t head_bytes = offsetof(struct sea_context, stack);
    if (record->data_bytes >= head_bytes)
        memcpy(&context, record->data, SEA_MIN(record->data_bytes, sizeof(context)));
    if (record->data_bytes < head_bytes ||
        record->data_bytes < head_bytes + SEA_MIN(context.depth, SEA_SHADOW_DEPTH) * sizeof(uint64_t)) {
        ctx->is_malformed = true;
        return;
    }
    if ((!stream->thread && context.generation < ctx->generation) || awaits_resume(ctx, stream, &context))
        return;

    use_clock(stream, context.clock);
    stream->ticks = record->value;
    int64_t ts = sea_stream_time(ctx, stream, stream->ticks);
    /* At its first event of the session, a thread has been in its open tasks since the session began. */
    bool was_silent = !stream->thread && !(context.flags & SEA_CONTEXT_GAP) && !sea_ingest_starts_paused(ctx);
    if (sea_ingest_starts_paused(ctx) && !stream->thread)
        ctx->blind_until = SEA_MAX(ctx->blind_until, ctx->start_ts);
    if (catch_up(ctx, stream, &context, ts))
        reopen(ctx, stream->thread, &context, record->name, record->name_bytes,
               was_silent ? SEA_MIN(ctx->start_ts, ts) : ts);
    stream->last_ts = ts;
}

bool sea_stream_is_silent(const struct sea_stream *stream, const struct sea_context *context)
{
    return !stream->thread && context->depth &&
           !(context->flags & (SEA_CONTEXT_GAP | SEA_CONTEXT_EXITED | SEA_CONTEXT_IGNORED));
}

void sea_stream_conclude(struct sea_ingest_ctx *ctx, struct sea_stream *stream, const struct sea_context *context,
                         int64_t ts)
{
    if (awaits_resume(ctx, stream, context))
        return;
    if (stream->thread && stream->serial == context->serial && take_name(stream->thread, context))
        write_name(ctx, stream->thread);
    bool has_gap = context->flags & SEA_CONTEXT_GAP, has_drops = context->dropped > stream->dropped;
    ts = SEA_MAX(ts, stream->last_ts);
    if (sea_stream_is_silent(stream, context)) {
        catch_up(ctx, stream, context, ts);
        stream->last_ts = SEA_MIN(ctx->start_ts, ts);
        reopen(ctx, stream->thread, context, context->open_names, sizeof(context->open_names), stream->last_ts);
        return;
    }
    if (!has_gap || (!has_drops && (!stream->thread || stream->serial != context->serial)))
        return;
    int64_t last_ts = stream->last_ts;
    use_clock(stream, context->clock);
    stream->last_ts = 0;
    bool is_over = sea_stream_time(ctx, stream, context->gap_end) < last_ts; /* a sync record has told of it since */
    stream->last_ts = last_ts;
    if (has_drops || !is_over)
        catch_up(ctx, stream, context, ts);
}
