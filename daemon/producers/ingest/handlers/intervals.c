#include "daemon/producers/ingest/handlers/intervals.h"

enum { MAX_PER_THREAD = 4096 };

/* The start of something on a thread that may turn out to be a slice. */
struct opening {
    int64_t ts, parent_id;
    uint64_t label, nesting_changes;
};

struct sea_intervals_state {
    struct sea_map marks, releases;
    size_t open, text_bytes;
};

struct event {
    struct opening opening;
    char *parameter;
};

static struct opening opening_of(const struct sea_call *call)
{
    const struct sea_frame *task = sea_track_top(call->thread->slice_stack.track);
    return (struct opening){ call->ts, task ? task->id : 0, call->record.label, call->thread->nesting_changes };
}

/* It nests on its thread if no task began or ended meanwhile. The anchor is at its end. */
static struct sea_anchor add_slice(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread,
                                   const struct opening *opening, enum sea_kind kind, int64_t end_ts,
                                   unsigned incomplete)
{
    struct sea_track *track = thread->slice_stack.track;
    uint32_t label = sea_ingest_label(ctx, opening->label, kind);
    end_ts = SEA_MAX(end_ts, opening->ts);
    struct sea_anchor anchor = { .ts = SEA_MAX(end_ts - 1, opening->ts) };
    if (kind != SEA_KIND_MARK && opening->nesting_changes == thread->nesting_changes) {
        anchor.id = sea_track_begin(track, opening->ts, label, 0);
        sea_track_end(track, end_ts, incomplete);
        thread->nesting_changes++;
        return anchor;
    }
    struct sea_span span = { opening->ts, kind == SEA_KIND_MARK ? 0 : opening->parent_id, label,
                             sea_ingest_shared_track(ctx, kind, 0) };
    sea_track_begin_span(track, &span);
    sea_writer_end_span(ctx->writer, &span, end_ts, incomplete);
    return (struct sea_anchor){ span.id, anchor.ts, true };
}

static struct sea_anchor end_wait(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread, struct opening *wait,
                                  int64_t ts, unsigned incomplete)
{
    struct sea_anchor anchor = add_slice(ctx, thread, wait, SEA_KIND_WAIT, ts, incomplete);
    sea_ingest_add_number(ctx, anchor.id, "object", *(const uint64_t *)sea_map_key(wait));
    sea_map_remove(&thread->waits, wait);
    ctx->intervals->open--;
    return anchor;
}

static void note_release(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    if (sea_map_count(&ctx->intervals->releases) == SEA_MAX_OPEN)
        sea_map_remove(&ctx->intervals->releases, sea_map_first(&ctx->intervals->releases));
    *(struct sea_anchor *)sea_map_find_or_add(&ctx->intervals->releases, &call->record.value, sizeof(uint64_t),
                                              sizeof(call->subject)) = call->subject;
}

/* The call's time is when the wait began. */
static void join_release(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    const struct sea_anchor *release = sea_map_find(&ctx->intervals->releases, &call->record.value, sizeof(uint64_t));
    if (release && release->ts >= call->ts && sea_track_of(release->id) != sea_track_of(call->subject.id))
        sea_ingest_add_flow(ctx, *release, call->subject, "release");
}

static void add_sync_instant(struct sea_ingest_ctx *ctx, struct sea_call *call, enum sea_kind kind)
{
    call->subject = (struct sea_anchor){ sea_ingest_add_instant(ctx, call, kind), call->ts, false };
    sea_ingest_add_number(ctx, call->subject.id, "object", call->record.value);
}

static void begin_wait(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    struct sea_map *waits = &call->thread->waits;
    if (sea_map_count(waits) == MAX_PER_THREAD) {
        sea_ingest_diagnose(ctx, "too_many_open", 1);
        end_wait(ctx, call->thread, sea_map_first(waits), call->ts, SEA_NO_END);
    }
    *(struct opening *)sea_map_add(waits, &call->record.value, sizeof(uint64_t), sizeof(struct opening)) =
        opening_of(call);
    ctx->intervals->open++;
}

void sea_on_SYNC_OBJECT(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    uint32_t step = call->record.variant;
    struct opening *wait = sea_map_find(&call->thread->waits, &call->record.value, sizeof(uint64_t));
    if (step == SEA_SYNC_RELEASING) {
        add_sync_instant(ctx, call, SEA_KIND_RELEASE);
        sea_ingest_defer(ctx, call, note_release);
    } else if (step == SEA_SYNC_PREPARE && wait) {
        sea_ingest_ignore(ctx, "duplicate_begin");
    } else if (step == SEA_SYNC_PREPARE) {
        begin_wait(ctx, call);
    } else if (step == SEA_SYNC_ACQUIRED && wait) {
        int64_t began_at = wait->ts;
        call->subject = end_wait(ctx, call->thread, wait, call->ts, 0);
        call->ts = began_at;
        sea_ingest_defer(ctx, call, join_release);
    } else if (step == SEA_SYNC_ACQUIRED) {
        add_sync_instant(ctx, call, SEA_KIND_ACQUIRE);
    } else if (wait) {
        sea_ingest_add_arg(ctx, end_wait(ctx, call->thread, wait, call->ts, 0).id, "cancelled", sea_int(1));
    } else {
        sea_ingest_ignore(ctx, "unmatched_end");
    }
}

static void finish_event(struct sea_ingest_ctx *ctx, struct sea_map *events, struct event *event, int64_t id)
{
    if (event->parameter) {
        sea_ingest_add_arg(ctx, id, "parameter", sea_text(event->parameter));
        ctx->intervals->text_bytes -= strlen(event->parameter);
    }
    free(event->parameter);
    sea_map_remove(events, event);
    ctx->intervals->open--;
}

static void make_instant(struct sea_ingest_ctx *ctx, struct sea_map *events, struct event *event,
                         struct sea_slice_stack *slice_stack)
{
    uint32_t label = sea_ingest_label(ctx, event->opening.label,
                                      events == &ctx->intervals->marks ? SEA_KIND_PROCESS : SEA_KIND_THREAD);
    finish_event(ctx, events, event, sea_track_instant(slice_stack->track, event->opening.ts, label));
}

static struct sea_map *events_for(struct sea_ingest_ctx *ctx, const struct sea_call *call)
{
    return call->record.variant == SEA_SPAN_EVENT ? &call->thread->events : &ctx->intervals->marks;
}

void sea_on_event_begin(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    const struct sea_record *record = &call->record;
    struct sea_map *events = events_for(ctx, call);
    struct event *earlier = sea_map_find(events, &record->label, sizeof(record->label));
    if (!earlier && sea_map_count(events) == MAX_PER_THREAD)
        earlier = sea_map_first(events);
    if (earlier)
        make_instant(ctx, events, earlier,
                     events == &ctx->intervals->marks ? sea_ingest_own_slice_stack(ctx) : call->slice_stack);
    struct event *event = sea_map_add(events, &record->label, sizeof(record->label), sizeof(*event));
    event->opening = opening_of(call);
    if (record->data) {
        event->parameter = sea_asprintf("%.*s", (int)record->data_bytes, (const char *)record->data);
        ctx->intervals->text_bytes += strlen(event->parameter);
    }
    ctx->intervals->open++;
}

void sea_on_event_end(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    struct sea_map *events = events_for(ctx, call);
    struct event *event = sea_map_find(events, &call->record.label, sizeof(call->record.label));
    if (event)
        finish_event(
            ctx, events, event,
            add_slice(ctx, call->thread, &event->opening, (enum sea_kind)call->record.variant, call->ts, 0).id);
    else
        sea_ingest_ignore(ctx, "unmatched_end");
}

void sea_intervals_cut(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread, int64_t ts)
{
    for (struct event *event; (event = sea_map_first(&thread->events));)
        make_instant(ctx, &thread->events, event, &thread->slice_stack);
    for (struct opening *wait; (wait = sea_map_first(&thread->waits));)
        end_wait(ctx, thread, wait, ts, SEA_NO_END);
}

static size_t held_bytes(const struct sea_ingest_ctx *ctx)
{
    const struct sea_intervals_state *state = ctx->intervals;
    return (state->open + sea_map_count(&state->marks) + sea_map_count(&state->releases)) * SEA_BYTES_PER_ENTRY +
           state->text_bytes;
}

static void close_part(struct sea_ingest_ctx *ctx)
{
    for (struct event *event; (event = sea_map_first(&ctx->intervals->marks));)
        make_instant(ctx, &ctx->intervals->marks, event, sea_ingest_own_slice_stack(ctx));
    sea_map_clear(&ctx->intervals->releases);
}

const struct sea_ingest_part sea_intervals_part = { sizeof(struct sea_intervals_state), held_bytes, close_part };
