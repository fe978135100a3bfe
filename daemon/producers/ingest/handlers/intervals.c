/* What is known to be a slice only once it ends: waits for locks, and the older events and marks. */
#include "daemon/producers/ingest/private.h"

enum { MAX_PER_THREAD = 4096 };

struct event {
    struct sea_opening opening;
    char *parameter;
};

static struct sea_opening opening_of(const struct sea_call *call)
{
    const struct sea_frame *task = sea_track_top(call->thread->slice_stack.track);
    return (struct sea_opening){ call->ts, task ? task->id : 0, call->record.label, call->thread->nesting_changes };
}

/* It nests on its thread if no task began or ended meanwhile. The anchor is at its end. */
static struct sea_anchor add_slice(struct sea_ingest *ingest, struct sea_traced_thread *thread,
                                   const struct sea_opening *opening, enum sea_kind kind, int64_t end_ts,
                                   unsigned incomplete)
{
    struct sea_track *track = thread->slice_stack.track;
    uint32_t label = sea_ingest_label(ingest, opening->label, kind);
    end_ts = SEA_MAX(end_ts, opening->ts);
    struct sea_anchor anchor = { .ts = SEA_MAX(end_ts - 1, opening->ts) };
    if (kind != SEA_KIND_MARK && opening->nesting_changes == thread->nesting_changes) {
        anchor.id = sea_track_begin(track, opening->ts, label, 0);
        sea_track_end(track, end_ts, incomplete);
        thread->nesting_changes++;
        return anchor;
    }
    struct sea_span span = { opening->ts, kind == SEA_KIND_MARK ? 0 : opening->parent_id, label,
                             sea_ingest_shared_track(ingest, kind, 0) };
    sea_track_begin_span(track, &span);
    sea_writer_end_span(ingest->writer, &span, end_ts, incomplete);
    return (struct sea_anchor){ span.id, anchor.ts, true };
}

static void add_address(struct sea_ingest *ingest, int64_t event_id, uint64_t address)
{
    sea_ingest_add_arg(ingest, event_id, "object", (struct sea_value){ SEA_UINT, .bits = address });
}

static struct sea_anchor end_wait(struct sea_ingest *ingest, struct sea_traced_thread *thread, struct sea_opening *wait,
                                  int64_t ts, unsigned incomplete)
{
    struct sea_anchor anchor = add_slice(ingest, thread, wait, SEA_KIND_WAIT, ts, incomplete);
    add_address(ingest, anchor.id, *(const uint64_t *)sea_map_key(wait));
    sea_map_remove(&thread->waits, wait);
    ingest->open_intervals--;
    return anchor;
}

static void note_release(struct sea_ingest *ingest, struct sea_call *call)
{
    if (sea_map_count(&ingest->releases) == SEA_MAX_OPEN)
        sea_map_remove(&ingest->releases, sea_map_first(&ingest->releases));
    *(struct sea_anchor *)sea_map_find_or_add(&ingest->releases, &call->record.value, sizeof(uint64_t),
                                              sizeof(call->subject)) = call->subject;
}

/* The call's time is when the wait began. */
static void join_release(struct sea_ingest *ingest, struct sea_call *call)
{
    const struct sea_anchor *release = sea_map_find(&ingest->releases, &call->record.value, sizeof(uint64_t));
    if (release && release->ts >= call->ts && sea_track_of(release->id) != sea_track_of(call->subject.id))
        sea_ingest_add_flow(ingest, *release, call->subject, "release");
}

static void add_sync_instant(struct sea_ingest *ingest, struct sea_call *call, enum sea_kind kind)
{
    call->subject = (struct sea_anchor){ sea_track_instant(call->slice_stack->track, call->ts,
                                                           sea_ingest_label(ingest, call->record.label, kind)),
                                         call->ts, false };
    add_address(ingest, call->subject.id, call->record.value);
}

static void begin_wait(struct sea_ingest *ingest, struct sea_call *call)
{
    struct sea_map *waits = &call->thread->waits;
    if (sea_map_count(waits) == MAX_PER_THREAD) {
        sea_ingest_diagnose(ingest, "too_many_open", 1);
        end_wait(ingest, call->thread, sea_map_first(waits), call->ts, SEA_NO_END);
    }
    *(struct sea_opening *)sea_map_add(waits, &call->record.value, sizeof(uint64_t), sizeof(struct sea_opening)) =
        opening_of(call);
    ingest->open_intervals++;
}

void sea_on_sync_object(struct sea_ingest *ingest, struct sea_call *call)
{
    uint32_t step = call->record.variant;
    struct sea_opening *wait = sea_map_find(&call->thread->waits, &call->record.value, sizeof(uint64_t));
    if (step == SEA_SYNC_RELEASING) {
        add_sync_instant(ingest, call, SEA_KIND_RELEASE);
        sea_ingest_defer(ingest, call, note_release);
    } else if (step == SEA_SYNC_PREPARE && wait) {
        sea_ingest_ignore(ingest, "duplicate_begin");
    } else if (step == SEA_SYNC_PREPARE) {
        begin_wait(ingest, call);
    } else if (step == SEA_SYNC_ACQUIRED && wait) {
        int64_t began_at = wait->ts;
        call->subject = end_wait(ingest, call->thread, wait, call->ts, 0);
        call->ts = began_at;
        sea_ingest_defer(ingest, call, join_release);
    } else if (step == SEA_SYNC_ACQUIRED) {
        add_sync_instant(ingest, call, SEA_KIND_ACQUIRE);
    } else if (wait) {
        sea_ingest_add_arg(ingest, end_wait(ingest, call->thread, wait, call->ts, 0).id, "cancelled", sea_int(1));
    } else {
        sea_ingest_ignore(ingest, "unmatched_end");
    }
}

static void finish_event(struct sea_ingest *ingest, struct sea_map *events, struct event *event, int64_t id)
{
    if (event->parameter) {
        sea_ingest_add_arg(ingest, id, "parameter", sea_text(event->parameter));
        ingest->text_bytes -= strlen(event->parameter);
    }
    free(event->parameter);
    sea_map_remove(events, event);
    ingest->open_intervals--;
}

static void make_instant(struct sea_ingest *ingest, struct sea_map *events, struct event *event,
                         struct sea_slice_stack *slice_stack)
{
    uint32_t label =
        sea_ingest_label(ingest, event->opening.label, events == &ingest->marks ? SEA_KIND_PROCESS : SEA_KIND_THREAD);
    finish_event(ingest, events, event, sea_track_instant(slice_stack->track, event->opening.ts, label));
}

static struct sea_map *events_for(struct sea_ingest *ingest, const struct sea_call *call)
{
    return call->record.variant == SEA_SPAN_EVENT ? &call->thread->events : &ingest->marks;
}

void sea_on_event_begin(struct sea_ingest *ingest, struct sea_call *call)
{
    const struct sea_record *record = &call->record;
    struct sea_map *events = events_for(ingest, call);
    struct event *earlier = sea_map_find(events, &record->label, sizeof(record->label));
    if (!earlier && sea_map_count(events) == MAX_PER_THREAD)
        earlier = sea_map_first(events);
    if (earlier)
        make_instant(ingest, events, earlier,
                     events == &ingest->marks ? sea_ingest_own_slice_stack(ingest) : call->slice_stack);
    struct event *event = sea_map_add(events, &record->label, sizeof(record->label), sizeof(*event));
    event->opening = opening_of(call);
    if (record->data) {
        event->parameter = sea_asprintf("%.*s", (int)record->data_bytes, (const char *)record->data);
        ingest->text_bytes += strlen(event->parameter);
    }
    ingest->open_intervals++;
}

void sea_on_event_end(struct sea_ingest *ingest, struct sea_call *call)
{
    struct sea_map *events = events_for(ingest, call);
    struct event *event = sea_map_find(events, &call->record.label, sizeof(call->record.label));
    if (event)
        finish_event(
            ingest, events, event,
            add_slice(ingest, call->thread, &event->opening, (enum sea_kind)call->record.variant, call->ts, 0).id);
    else
        sea_ingest_ignore(ingest, "unmatched_end");
}

void sea_intervals_cut(struct sea_ingest *ingest, struct sea_traced_thread *thread, int64_t ts)
{
    for (struct event *event; (event = sea_map_first(&thread->events));)
        make_instant(ingest, &thread->events, event, &thread->slice_stack);
    for (struct sea_opening *wait; (wait = sea_map_first(&thread->waits));)
        end_wait(ingest, thread, wait, ts, SEA_NO_END);
}

void sea_intervals_close(struct sea_ingest *ingest)
{
    for (struct event *event; (event = sea_map_first(&ingest->marks));)
        make_instant(ingest, &ingest->marks, event, sea_ingest_own_slice_stack(ingest));
    sea_map_clear(&ingest->releases);
}
