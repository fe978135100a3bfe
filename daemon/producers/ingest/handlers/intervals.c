/* What is known to be a slice only once it ends: waits for locks, and the older events and marks. */
#include "daemon/producers/ingest/private.h"

enum { MAX_PER_THREAD = 4096 };

struct event {
    struct sea_opening opening;
    char *parameter;
};

static struct sea_opening opening_of(const struct sea_call *call)
{
    const struct sea_frame *task = sea_track_top(call->strand->line.track);
    return (struct sea_opening){ call->ts, task ? task->id : 0, call->record.label, call->strand->nesting_changes };
}

/* It nests on its thread if no task began or ended meanwhile. The anchor is at its end. */
static struct sea_anchor add_slice(struct sea_tap *tap, struct sea_strand *strand, const struct sea_opening *opening,
                                   enum sea_kind kind, int64_t end_ts, unsigned incomplete)
{
    struct sea_track *track = strand->line.track;
    uint32_t label = sea_tap_label(tap, opening->label, kind);
    end_ts = SEA_MAX(end_ts, opening->ts);
    struct sea_anchor anchor = { .ts = SEA_MAX(end_ts - 1, opening->ts) };
    if (kind != SEA_KIND_MARK && opening->nesting_changes == strand->nesting_changes) {
        anchor.id = sea_track_begin(track, opening->ts, label, 0);
        sea_track_end(track, end_ts, incomplete);
        strand->nesting_changes++;
        return anchor;
    }
    struct sea_span span = { opening->ts, kind == SEA_KIND_MARK ? 0 : opening->parent_id, label,
                             sea_tap_shared_track(tap, kind, 0) };
    sea_track_begin_span(track, &span);
    sea_writer_end_span(tap->writer, &span, end_ts, incomplete);
    return (struct sea_anchor){ span.id, anchor.ts, true };
}

static void add_address(struct sea_tap *tap, int64_t event_id, uint64_t address)
{
    sea_tap_add_arg(tap, event_id, "object", (struct sea_value){ SEA_UINT, .bits = address });
}

static struct sea_anchor end_wait(struct sea_tap *tap, struct sea_strand *strand, struct sea_opening *wait, int64_t ts,
                                  unsigned incomplete)
{
    struct sea_anchor anchor = add_slice(tap, strand, wait, SEA_KIND_WAIT, ts, incomplete);
    add_address(tap, anchor.id, *(const uint64_t *)sea_map_key(wait));
    sea_map_remove(&strand->waits, wait);
    tap->open_intervals--;
    return anchor;
}

static void note_release(struct sea_tap *tap, struct sea_call *call)
{
    if (sea_map_count(&tap->releases) == SEA_MAX_OPEN)
        sea_map_remove(&tap->releases, sea_map_first(&tap->releases));
    *(struct sea_anchor *)sea_map_find_or_add(&tap->releases, &call->record.value, sizeof(uint64_t),
                                              sizeof(call->subject)) = call->subject;
}

/* The call's time is when the wait began. */
static void join_release(struct sea_tap *tap, struct sea_call *call)
{
    const struct sea_anchor *release = sea_map_find(&tap->releases, &call->record.value, sizeof(uint64_t));
    if (release && release->ts >= call->ts && sea_track_of(release->id) != sea_track_of(call->subject.id))
        sea_tap_add_flow(tap, *release, call->subject, "release");
}

static void add_sync_instant(struct sea_tap *tap, struct sea_call *call, enum sea_kind kind)
{
    call->subject = (struct sea_anchor){
        sea_track_instant(call->line->track, call->ts, sea_tap_label(tap, call->record.label, kind)), call->ts, false
    };
    add_address(tap, call->subject.id, call->record.value);
}

static void begin_wait(struct sea_tap *tap, struct sea_call *call)
{
    struct sea_map *waits = &call->strand->waits;
    if (sea_map_count(waits) == MAX_PER_THREAD) {
        sea_tap_diagnose(tap, "too_many_open", 1);
        end_wait(tap, call->strand, sea_map_first(waits), call->ts, SEA_NO_END);
    }
    *(struct sea_opening *)sea_map_add(waits, &call->record.value, sizeof(uint64_t), sizeof(struct sea_opening)) =
        opening_of(call);
    tap->open_intervals++;
}

void sea_on_sync_object(struct sea_tap *tap, struct sea_call *call)
{
    uint32_t step = call->record.variant;
    struct sea_opening *wait = sea_map_find(&call->strand->waits, &call->record.value, sizeof(uint64_t));
    if (step == SEA_SYNC_RELEASING) {
        add_sync_instant(tap, call, SEA_KIND_RELEASE);
        sea_tap_defer(tap, call, note_release);
    } else if (step == SEA_SYNC_PREPARE && wait) {
        sea_tap_ignore(tap, "duplicate_begin");
    } else if (step == SEA_SYNC_PREPARE) {
        begin_wait(tap, call);
    } else if (step == SEA_SYNC_ACQUIRED && wait) {
        int64_t began_at = wait->ts;
        call->subject = end_wait(tap, call->strand, wait, call->ts, 0);
        call->ts = began_at;
        sea_tap_defer(tap, call, join_release);
    } else if (step == SEA_SYNC_ACQUIRED) {
        add_sync_instant(tap, call, SEA_KIND_ACQUIRE);
    } else if (wait) {
        sea_tap_add_arg(tap, end_wait(tap, call->strand, wait, call->ts, 0).id, "cancelled", sea_int(1));
    } else {
        sea_tap_ignore(tap, "unmatched_end");
    }
}

static void finish_event(struct sea_tap *tap, struct sea_map *events, struct event *event, int64_t id)
{
    if (event->parameter) {
        sea_tap_add_arg(tap, id, "parameter", sea_text(event->parameter));
        tap->text_bytes -= strlen(event->parameter);
    }
    free(event->parameter);
    sea_map_remove(events, event);
    tap->open_intervals--;
}

static void make_instant(struct sea_tap *tap, struct sea_map *events, struct event *event, struct sea_line *line)
{
    uint32_t label =
        sea_tap_label(tap, event->opening.label, events == &tap->marks ? SEA_KIND_PROCESS : SEA_KIND_THREAD);
    finish_event(tap, events, event, sea_track_instant(line->track, event->opening.ts, label));
}

static struct sea_map *events_for(struct sea_tap *tap, const struct sea_call *call)
{
    return call->record.variant == SEA_SPAN_EVENT ? &call->strand->events : &tap->marks;
}

void sea_on_event_begin(struct sea_tap *tap, struct sea_call *call)
{
    const struct sea_record *record = &call->record;
    struct sea_map *events = events_for(tap, call);
    struct event *earlier = sea_map_find(events, &record->label, sizeof(record->label));
    if (!earlier && sea_map_count(events) == MAX_PER_THREAD)
        earlier = sea_map_first(events);
    if (earlier)
        make_instant(tap, events, earlier, events == &tap->marks ? sea_tap_own_line(tap) : call->line);
    struct event *event = sea_map_add(events, &record->label, sizeof(record->label), sizeof(*event));
    event->opening = opening_of(call);
    if (record->data) {
        event->parameter = sea_asprintf("%.*s", (int)record->data_bytes, (const char *)record->data);
        tap->text_bytes += strlen(event->parameter);
    }
    tap->open_intervals++;
}

void sea_on_event_end(struct sea_tap *tap, struct sea_call *call)
{
    struct sea_map *events = events_for(tap, call);
    struct event *event = sea_map_find(events, &call->record.label, sizeof(call->record.label));
    if (event)
        finish_event(
            tap, events, event,
            add_slice(tap, call->strand, &event->opening, (enum sea_kind)call->record.variant, call->ts, 0).id);
    else
        sea_tap_ignore(tap, "unmatched_end");
}

void sea_intervals_cut(struct sea_tap *tap, struct sea_strand *strand, int64_t ts)
{
    for (struct event *event; (event = sea_map_first(&strand->events));)
        make_instant(tap, &strand->events, event, &strand->line);
    for (struct sea_opening *wait; (wait = sea_map_first(&strand->waits));)
        end_wait(tap, strand, wait, ts, SEA_NO_END);
}

void sea_intervals_close(struct sea_tap *tap)
{
    for (struct event *event; (event = sea_map_first(&tap->marks));)
        make_instant(tap, &tap->marks, event, sea_tap_own_line(tap));
    sea_map_clear(&tap->releases);
}
