#include "analysis/waits/handoffs.h"

#include "analysis/instances.h"
#include "base/memory.h"

enum { MAX_HANDOFFS = 1 << 21 };

struct lane {
    struct sea_handoff *handoffs;
    bool is_complete;
    int64_t blocked_since, blocked_until; /* the last such state, while its wake-ups are read */
};

int64_t sea_lane_of(struct sea_reader *reader, uint32_t track)
{
    uint32_t utid = sea_reader_track(reader, track)->utid;
    return utid ? (int64_t)utid : -(int64_t)track;
}

static struct lane *lane_for(struct sea_handoffs *handoffs, int64_t lane)
{
    return sea_map_find_or_add(&handoffs->lanes, &lane, sizeof(lane), sizeof(struct lane));
}

static int add(struct sea_handoffs *handoffs, uint32_t track, struct sea_handoff handoff, struct sea_error *error)
{
    int64_t lane = sea_lane_of(handoffs->reader, track);
    if (handoff.since >= handoff.source_ts || handoff.source_ts > handoff.ts ||
        lane == sea_lane_of(handoffs->reader, handoff.source_track))
        return 0;
    if (++handoffs->count > MAX_HANDOFFS)
        return sea_fail(error, "more than %d flows and wake-ups fall within that slice; narrow it with --from and --to",
                        MAX_HANDOFFS);
    struct lane *waiter = lane_for(handoffs, lane);
    arrput(waiter->handoffs, handoff);
    return 0;
}

/* When its thread had last begun or ended a slice: from then on it could have started this one. */
static int find_free_since(struct sea_reader *reader, const struct sea_instance *started, int64_t *since,
                           struct sea_error *error)
{
    *since = -SEA_MAX_TIME;
    uint32_t track = sea_track_of(started->id);
    for (int64_t id = started->id - 1; started->event.track == track && sea_track_of(id) == track;) {
        const struct sea_batch *batch;
        if (sea_reader_pin(reader, id, &batch, error) < 0)
            return -1;
        if (!batch)
            break;
        const struct sea_event *event = &batch->events[id - batch->first_id];
        for (; id >= batch->first_id; id--) {
            event = &batch->events[id - batch->first_id];
            if (event->type == SEA_SLICE && event->track == track && event->depth <= started->event.depth)
                break;
        }
        bool is_found = id >= batch->first_id;
        if (is_found)
            *since = event->depth == started->event.depth ? sea_event_end(event) : event->ts;
        sea_reader_unpin(batch);
        if (is_found)
            break;
    }
    return 0;
}

/* `effect` could begin at `source_ts`, thanks to `cause`. */
static int add_start(struct sea_handoffs *handoffs, const struct sea_instance *cause, const struct sea_instance *effect,
                     int64_t source_ts, struct sea_error *error)
{
    struct sea_handoff handoff = { effect->event.ts, 0, SEA_MIN(source_ts, effect->event.ts), sea_track_of(cause->id),
                                   "flow" };
    if (sea_track_of(effect->id) == handoff.source_track)
        return 0;
    return find_free_since(handoffs->reader, effect, &handoff.since, error) < 0
               ? -1
               : add(handoffs, sea_track_of(effect->id), handoff, error);
}

/* `waiter` could not end before `awaited` had. */
static int add_join(struct sea_handoffs *handoffs, const struct sea_instance *waiter,
                    const struct sea_instance *awaited, struct sea_error *error)
{
    int64_t done = sea_event_end(&awaited->event);
    if (done <= waiter->event.ts)
        return add_start(handoffs, awaited, waiter, done, error);
    if (done > sea_event_end(&waiter->event))
        return 0;
    return add(handoffs, sea_track_of(waiter->id),
               (struct sea_handoff){ done, SEA_MAX(waiter->event.ts, awaited->event.ts), done,
                                     sea_track_of(awaited->id), "join" },
               error);
}

enum meaning { SENDS, RELEASES, PRECEDES, AWAITS, FORKS, UNORDERED };

static int add_flow(struct sea_handoffs *handoffs, const struct sea_annotation *annotation, struct sea_instance to,
                    struct sea_error *error)
{
    static const struct {
        const char *kind;
        enum meaning meaning;
        bool is_reversed;
    } kinds[] = {
        { "release", RELEASES },
        { "predecessor_to", PRECEDES },
        { "continued_by", PRECEDES },
        { "continuation_of", PRECEDES, true },
        { "dependent_on", AWAITS },
        { "parent_of", FORKS },
        { "child_of", FORKS, true },
        { "related_to", UNORDERED },
        { "sibling_of", UNORDERED },
        { "snapshot", UNORDERED },
        { NULL, SENDS },
    };
    const char *name = sea_reader_label(handoffs->reader, annotation->label)->name;
    size_t kind = 0;
    while (kinds[kind].kind && (!name || strcmp(kinds[kind].kind, name) != 0))
        kind++;
    enum meaning meaning = kinds[kind].meaning;
    uint32_t source_track = sea_track_of(annotation->from.id);
    if (meaning == UNORDERED || source_track == sea_track_of(to.id))
        return 0;
    /* The flow arrives in the middle of a slice, which is taken to have waited for it. */
    if (meaning == RELEASES || (meaning == SENDS && annotation->from.ts > to.event.ts))
        return add(handoffs, sea_track_of(to.id),
                   (struct sea_handoff){ meaning == RELEASES ? sea_event_end(&to.event) : annotation->to.ts,
                                         to.event.ts, annotation->from.ts, source_track,
                                         meaning == RELEASES ? "release" : "flow" },
                   error);
    struct sea_instance from = { annotation->from.id };
    if (meaning == SENDS)
        return add_start(handoffs, &from, &to, annotation->from.ts, error);

    int rc = sea_find_instance(handoffs->reader, annotation->from.id, &from, error);
    if (rc <= 0)
        return rc;
    const struct sea_instance *first = kinds[kind].is_reversed ? &to : &from,
                              *second = kinds[kind].is_reversed ? &from : &to;
    if (meaning != AWAITS && add_start(handoffs, first, second, sea_event_end(&first->event), error) < 0)
        return -1;
    return meaning == PRECEDES ? 0 : add_join(handoffs, first, second, error);
}

static int add_flows(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    struct sea_handoffs *handoffs = context;
    SEA_EACH(event, batch->events) {
        if (!event->first_annotation || !sea_window_holds(handoffs->selection.window, event))
            continue;
        if (event->type == SEA_SLICE)
            sea_causes_add(&handoffs->causes, handoffs->reader, batch, event);
        struct sea_instance to = { batch->first_id + (event - batch->events), *event };
        for (const struct sea_annotation *annotation = sea_batch_annotation(batch, event->first_annotation); annotation;
             annotation = sea_batch_annotation(batch, annotation->next))
            if (annotation->type == SEA_ANNOTATION_FLOW && add_flow(handoffs, annotation, to, error) < 0)
                return -1;
    }
    return 0;
}

struct adding {
    struct sea_handoffs *handoffs;
    struct sea_error *error;
};

static int add_late_arrival(void *context, uint32_t track, int64_t ts, struct sea_wait_cause cause)
{
    const struct adding *adding = context;
    return add(adding->handoffs, track, (struct sea_handoff){ cause.ts, ts, cause.ts, cause.track, "collective" },
               adding->error);
}

int sea_handoffs_read(struct sea_handoffs *handoffs, struct sea_error *error)
{
    if (sea_selection_scan(handoffs->reader, &handoffs->selection, SEA_TYPE_BIT(SEA_SLICE) | SEA_TYPE_BIT(SEA_INSTANT),
                           add_flows, handoffs, error) < 0)
        return -1;
    sea_causes_sort(&handoffs->causes);
    return sea_each_late_arrival(&handoffs->causes, add_late_arrival, &(struct adding){ handoffs, error });
}

static int add_wakeups(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    struct sea_handoffs *handoffs = context;
    uint32_t track = sea_track_of(batch->first_id);
    struct lane *lane = lane_for(handoffs, sea_lane_of(handoffs->reader, track));
    SEA_EACH(event, batch->events) {
        if (event->type != SEA_OFF_CPU)
            continue;
        const struct sea_kernel_detail *detail = sea_batch_kernel(batch, event);
        if (detail->state != SEA_RUNNABLE) {
            lane->blocked_since = event->ts;
            lane->blocked_until = sea_event_end(event);
            continue;
        }
        bool is_fork = detail->cause == SEA_FORKED,
             is_wakeup = detail->cause == SEA_WOKEN && lane->blocked_until == event->ts;
        struct sea_handoff handoff = { event->ts, is_fork ? -SEA_MAX_TIME : lane->blocked_since, event->ts,
                                       detail->peer, sea_cause_name(detail->cause) };
        if (detail->peer && (is_fork || is_wakeup) && add(handoffs, track, handoff, error) < 0)
            return -1;
    }
    return 0;
}

/* Of two at one moment, the later source comes last, and so is the one that a walk back in time meets. */
static int earliest_first(const void *left, const void *right)
{
    const struct sea_handoff *a = left, *b = right;
    return a->ts != b->ts ? (a->ts > b->ts ? 1 : -1) : (a->source_ts > b->source_ts) - (a->source_ts < b->source_ts);
}

int sea_handoffs_of(struct sea_handoffs *handoffs, int64_t id, const struct sea_handoff **out, struct sea_error *error)
{
    struct lane *lane = lane_for(handoffs, id);
    if (!lane->is_complete) {
        lane->is_complete = true;
        struct sea_selection thread = { handoffs->selection.window, .utid = (uint32_t)id };
        if (id > 0 &&
            sea_selection_scan(handoffs->reader, &thread, SEA_TYPE_BIT(SEA_OFF_CPU), add_wakeups, handoffs, error) < 0)
            return -1;
        if (lane->handoffs)
            qsort(lane->handoffs, arrlenu(lane->handoffs), sizeof(*lane->handoffs), earliest_first);
    }
    *out = lane->handoffs;
    return 0;
}

void sea_handoffs_release(struct sea_handoffs *handoffs)
{
    for (struct lane *lane = sea_map_first(&handoffs->lanes); lane; lane = sea_map_next(lane))
        arrfree(lane->handoffs);
    sea_map_clear(&handoffs->lanes);
    sea_causes_release(&handoffs->causes);
}
