#include "daemon/producers/ingest/handlers/intervals.h"

#include "base/units.h"

enum { MAX_PER_THREAD = 4096, MAX_RECURSION = 32 };

/* The start of something on a thread that may turn out to be a slice. */
struct opening {
    int64_t ts, parent_id;
    uint64_t label, nesting_changes;
    char *name; /* if it is spelled */
};

struct sea_intervals_state {
    struct sea_map marks, releases;
    size_t open, text_bytes; /* an event counts until it is written */
};

struct event {
    struct opening opening;
    uint64_t first_step;
    char *parameter;
};

/* The open events of one name. */
struct starts {
    struct event *open;   /* an stb_ds array, outermost first */
    bool has_never_ended; /* so its starts are instants, which need not wait for more than the next */
};

struct sea_held_event {
    struct event event;
    int64_t end_ts;
    uint64_t last_step;
};

static char *keep_text(struct sea_ingest_ctx *ctx, const char *text, uint32_t bytes)
{
    char *kept = text ? sea_asprintf("%.*s", (int)bytes, text) : NULL;
    ctx->intervals->text_bytes += kept ? strlen(kept) : 0;
    return kept;
}

static void free_text(struct sea_ingest_ctx *ctx, char *text)
{
    ctx->intervals->text_bytes -= text ? strlen(text) : 0;
    free(text);
}

static uint32_t label_of(struct sea_ingest_ctx *ctx, const struct opening *opening, enum sea_kind kind)
{
    return sea_ingest_named_label(ctx, opening->label, opening->name, kind);
}

static struct opening opening_of(struct sea_ingest_ctx *ctx, const struct sea_call *call)
{
    const struct sea_frame *task = sea_track_top(call->thread->slice_stack.track);
    return (struct opening){ call->ts, task ? task->id : 0, call->record.label, call->thread->nesting_changes,
                             keep_text(ctx, call->record.name, call->record.name_bytes) };
}

/* The anchor is at its end. */
static struct sea_anchor add_span(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread,
                                  const struct opening *opening, enum sea_kind kind, int64_t end_ts,
                                  unsigned incomplete)
{
    struct sea_span span = { opening->ts, kind == SEA_KIND_MARK ? 0 : opening->parent_id, label_of(ctx, opening, kind),
                             sea_ingest_shared_track(ctx, kind, 0) };
    sea_track_begin_span(thread->slice_stack.track, &span);
    sea_writer_end_span(ctx->writer, &span, SEA_MAX(end_ts, opening->ts), incomplete);
    return (struct sea_anchor){ span.id, SEA_MAX(end_ts - 1, opening->ts), true };
}

/* It nests on its thread if no task began or ended meanwhile. */
static struct sea_anchor add_wait(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread,
                                  const struct opening *opening, int64_t end_ts, unsigned incomplete)
{
    if (opening->nesting_changes != thread->nesting_changes)
        return add_span(ctx, thread, opening, SEA_KIND_WAIT, end_ts, incomplete);
    struct sea_track *track = thread->slice_stack.track;
    int64_t id = sea_track_begin(track, opening->ts, label_of(ctx, opening, SEA_KIND_WAIT), 0);
    sea_track_end(track, SEA_MAX(end_ts, opening->ts), incomplete);
    thread->nesting_changes++;
    return (struct sea_anchor){ id, SEA_MAX(end_ts - 1, opening->ts) };
}

static struct sea_anchor end_wait(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread, struct opening *wait,
                                  int64_t ts, unsigned incomplete)
{
    struct sea_anchor anchor = add_wait(ctx, thread, wait, ts, incomplete);
    sea_ingest_add_number(ctx, anchor.id, "object", *(const uint64_t *)sea_map_key(wait));
    free_text(ctx, wait->name);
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
        opening_of(ctx, call);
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

static void finish_event(struct sea_ingest_ctx *ctx, const struct event *event, int64_t id)
{
    if (event->parameter)
        sea_ingest_add_arg(ctx, id, "parameter", sea_text(event->parameter));
    free_text(ctx, event->parameter);
    free_text(ctx, event->opening.name);
    ctx->intervals->open--;
}

static int compare_starts(const void *first, const void *second)
{
    const struct sea_held_event *a = first, *b = second;
    return a->event.first_step < b->event.first_step ? -1 : 1;
}

void sea_write_held_events(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread)
{
    if (!thread->held)
        return;
    struct sea_track *track = thread->slice_stack.track;
    struct sea_held_event *held = thread->held;
    size_t count = arrlenu(held), *open = NULL;
    qsort(held, count, sizeof(*held), compare_starts);
    for (size_t i = 0; i <= count; i++) {
        while (arrlen(open) && (i == count || held[arrlast(open)].last_step < held[i].event.first_step))
            sea_track_end(track, held[arrpop(open)].end_ts, 0);
        if (i == count)
            break;
        const struct opening *opening = &held[i].event.opening;
        finish_event(ctx, &held[i].event,
                     sea_track_begin(track, opening->ts, label_of(ctx, opening, SEA_KIND_EVENT), 0));
        arrput(open, i);
    }
    arrfree(open);
    arrfree(thread->held);
    thread->nesting_changes++;
}

void sea_write_old_held_events(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread, int64_t ts)
{
    if (thread->held && ts - thread->held->end_ts > SEA_NS_PER_SECOND)
        sea_write_held_events(ctx, thread);
}

/* `thread` is NULL for a global mark. */
static bool is_fresh(const struct sea_traced_thread *thread, const struct event *event)
{
    return thread && event->opening.nesting_changes == thread->nesting_changes;
}

static void make_instant(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread, const struct event *event)
{
    if (is_fresh(thread, event))
        thread->fresh_events--;
    struct sea_slice_stack *slice_stack = thread ? &thread->slice_stack : sea_ingest_own_slice_stack(ctx);
    uint32_t label = label_of(ctx, &event->opening, thread ? SEA_KIND_THREAD : SEA_KIND_PROCESS);
    finish_event(ctx, event, sea_track_instant(slice_stack->track, event->opening.ts, label));
}

static void make_instants(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread, struct starts *starts)
{
    SEA_EACH(event, starts->open)
        make_instant(ctx, thread, event);
    arrfree(starts->open);
}

static struct sea_map *events_of(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread)
{
    return thread ? &thread->events : &ctx->intervals->marks;
}

static void give_up_oldest(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread)
{
    struct starts *oldest = sea_map_first(events_of(ctx, thread));
    make_instants(ctx, thread, oldest);
    sea_map_remove(events_of(ctx, thread), oldest);
}

void sea_on_event_begin(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    const struct sea_record *record = &call->record;
    struct sea_traced_thread *thread = record->variant == SEA_SPAN_EVENT ? call->thread : NULL;
    struct sea_map *events = events_of(ctx, thread);
    if (sea_map_count(events) == MAX_PER_THREAD && !sea_map_find(events, &record->label, sizeof(record->label)))
        give_up_oldest(ctx, thread);
    struct starts *starts = sea_map_find_or_add(events, &record->label, sizeof(record->label), sizeof(*starts));
    starts->has_never_ended |= !thread || arrlen(starts->open) == MAX_RECURSION;
    if (starts->has_never_ended)
        make_instants(ctx, thread, starts);
    struct event event = { opening_of(ctx, call) };
    if (thread) {
        event.first_step = thread->event_steps++;
        thread->fresh_events = thread->fresh_at == thread->nesting_changes ? thread->fresh_events + 1 : 1;
        thread->fresh_at = thread->nesting_changes;
    }
    event.parameter = keep_text(ctx, record->data, record->data_bytes);
    arrput(starts->open, event);
    ctx->intervals->open++;
}

/* Whether each held event lies wholly before or within this one, which has just ended. */
static bool nests(const struct sea_traced_thread *thread, const struct event *event)
{
    for (size_t i = arrlenu(thread->held); i-- && thread->held[i].last_step > event->first_step;)
        if (thread->held[i].event.first_step < event->first_step)
            return false;
    return true;
}

/* A start is known to be a slice only at its end, so what ends within it is held until then. */
void sea_on_event_end(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    struct sea_traced_thread *thread = call->record.variant == SEA_SPAN_EVENT ? call->thread : NULL;
    struct starts *starts = sea_map_find(events_of(ctx, thread), &call->record.label, sizeof(call->record.label));
    if (!starts) {
        sea_ingest_ignore(ctx, "unmatched_end");
        return;
    }
    struct event event = arrpop(starts->open);
    if (!arrlen(starts->open)) {
        arrfree(starts->open);
        sea_map_remove(events_of(ctx, thread), starts);
    }
    bool was_fresh = is_fresh(thread, &event);
    if (was_fresh && nests(thread, &event))
        arrput(thread->held,
               ((struct sea_held_event){ event, SEA_MAX(call->ts, event.opening.ts), thread->event_steps++ }));
    else
        finish_event(ctx, &event,
                     add_span(ctx, call->thread, &event.opening, (enum sea_kind)call->record.variant, call->ts, 0).id);
    if (was_fresh && (--thread->fresh_events == 0 || arrlen(thread->held) == MAX_PER_THREAD))
        sea_write_held_events(ctx, thread);
}

void sea_intervals_cut(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread, int64_t ts)
{
    sea_write_held_events(ctx, thread);
    while (sea_map_count(&thread->events))
        give_up_oldest(ctx, thread);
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
    while (sea_map_count(&ctx->intervals->marks))
        give_up_oldest(ctx, NULL);
    sea_map_clear(&ctx->intervals->releases);
}

const struct sea_ingest_part sea_intervals_part = { sizeof(struct sea_intervals_state), held_bytes, close_part };
