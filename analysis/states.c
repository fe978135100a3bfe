/* A stretch's times are the difference of two running sums. The sums at the start of each chunk are kept; those within
 * a chunk are worked out again when it is needed. */
#include "analysis/states.h"

#include "analysis/distribution.h"
#include "base/binary_search.h"
#include "base/map.h"
#include "base/memory.h"

enum { KEPT_TIMELINES = 8 };

struct step {
    int64_t ts, dur;
    struct sea_state_times before;
    uint8_t state;
};

struct mark {
    int64_t ts, first_id;
    struct sea_state_times before;
};

struct sea_thread_states {
    struct sea_states *states;
    struct mark *marks;
    struct sea_state_times all;
};

struct sea_states {
    struct sea_reader *reader;
    struct sea_window window;
    struct sea_map threads;
    struct timeline {
        const struct mark *mark;
        struct step *steps;
    } timelines[KEPT_TIMELINES]; /* the last used first */
    bool has_failed;
    struct sea_error error;
};

static void count(struct sea_state_times *times, unsigned state, int64_t ns)
{
    sea_accumulate(state == SEA_RUNNING    ? &times->running
                   : state == SEA_RUNNABLE ? &times->runnable
                                           : &times->blocked,
                   ns);
}

static bool is_state(const struct sea_event *event)
{
    return SEA_TYPE_BIT(event->type) & SEA_THREAD_STATE_TYPES;
}

static int mark_batch(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    (void)error;
    struct sea_states *states = context;
    uint32_t utid = sea_reader_track(states->reader, sea_track_of(batch->first_id))->utid;
    struct sea_thread_states *thread = sea_map_find_or_add(&states->threads, &utid, sizeof(utid), sizeof(*thread));
    thread->states = states;
    size_t marked = arrlenu(thread->marks);
    SEA_EACH(event, batch->events) {
        if (!is_state(event))
            continue;
        if (arrlenu(thread->marks) == marked)
            arrput(thread->marks, ((struct mark){ event->ts, batch->first_id, thread->all }));
        count(&thread->all, sea_batch_kernel(batch, event)->state, event->dur);
    }
    return 0;
}

int sea_states_open(struct sea_reader *reader, const struct sea_selection *selection, struct sea_states **out,
                    struct sea_error *error)
{
    struct sea_states *states = *out = SEA_NEW(struct sea_states);
    states->reader = reader;
    states->window = selection->window;
    int rc = sea_selection_scan(reader, selection, SEA_THREAD_STATE_TYPES, mark_batch, states, error);
    if (rc < 0 || !sea_map_count(&states->threads)) {
        sea_states_close(states, error);
        *out = NULL;
    }
    return rc;
}

int sea_states_close(struct sea_states *states, struct sea_error *error)
{
    if (!states)
        return 0;
    int rc = states->has_failed ? sea_fail(error, "%s", states->error.text) : 0;
    for (struct sea_thread_states *thread = sea_map_first(&states->threads); thread; thread = sea_map_next(thread))
        arrfree(thread->marks);
    sea_map_clear(&states->threads);
    for (size_t i = 0; i < KEPT_TIMELINES; i++)
        arrfree(states->timelines[i].steps);
    free(states);
    return rc;
}

struct sea_thread_states *sea_states_of(struct sea_states *states, uint32_t utid)
{
    return states && utid ? sea_map_find(&states->threads, &utid, sizeof(utid)) : NULL;
}

static void load(struct sea_states *states, const struct mark *mark, struct timeline *timeline)
{
    timeline->mark = mark;
    sea_array_clear(timeline->steps);
    const struct sea_batch *batch;
    states->has_failed |= sea_reader_pin(states->reader, mark->first_id, &batch, &states->error) < 0;
    if (!batch)
        return;
    struct sea_state_times sums = mark->before;
    SEA_EACH(event, batch->events) {
        if (!is_state(event))
            continue;
        arrput(timeline->steps, ((struct step){ event->ts, event->dur, sums, sea_batch_kernel(batch, event)->state }));
        count(&sums, sea_batch_kernel(batch, event)->state, event->dur);
    }
    sea_reader_unpin(batch);
}

static const struct step *steps_of(struct sea_states *states, const struct mark *mark)
{
    size_t found = 0;
    while (found < KEPT_TIMELINES - 1 && states->timelines[found].mark != mark)
        found++;
    struct timeline timeline = states->timelines[found];
    if (timeline.mark != mark)
        load(states, mark, &timeline);
    for (; found; found--)
        states->timelines[found] = states->timelines[found - 1];
    return (states->timelines[0] = timeline).steps;
}

static struct sea_state_times sums_until(struct sea_thread_states *thread, int64_t ts)
{
    size_t marks = SEA_COUNT_UNTIL(thread->marks, ts, ts);
    if (!marks)
        return (struct sea_state_times){ 0 };
    const struct step *steps = steps_of(thread->states, &thread->marks[marks - 1]);
    size_t begun = SEA_COUNT_UNTIL(steps, ts, ts);
    if (!begun)
        return thread->marks[marks - 1].before;
    const struct step *step = &steps[begun - 1];
    struct sea_state_times sums = step->before;
    count(&sums, step->state, SEA_MIN(ts - step->ts, step->dur));
    return sums;
}

void sea_states_add(struct sea_thread_states *thread, int64_t ts, int64_t dur, int sign, struct sea_state_times *times)
{
    if (!thread)
        return;
    int64_t from = SEA_MAX(ts, thread->states->window.from);
    struct sea_state_times before = sums_until(thread, from);
    struct sea_state_times after = sums_until(thread, from + sea_time_within(thread->states->window, ts, dur));
    sea_accumulate(&times->running, sign * (after.running - before.running));
    sea_accumulate(&times->runnable, sign * (after.runnable - before.runnable));
    sea_accumulate(&times->blocked, sign * (after.blocked - before.blocked));
}

int sea_thread_state_times(struct sea_reader *reader, uint32_t utid, struct sea_window window,
                           struct sea_state_times *out, struct sea_error *error)
{
    *out = (struct sea_state_times){ 0 };
    struct sea_states *states = NULL;
    if (utid && sea_states_open(reader, &(struct sea_selection){ window, .utid = utid }, &states, error) < 0)
        return -1;
    struct sea_thread_states *thread = sea_states_of(states, utid);
    bool is_known = thread;
    sea_states_add(thread, window.from, window.to - window.from, 1, out);
    return sea_states_close(states, error) < 0 ? -1 : is_known;
}
