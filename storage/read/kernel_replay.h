/* kernel_replay.h: the switches and wake-ups that stored states stand for, for formats that want them as a kernel tells
 * them. Threads are kernel tracks. 0 is an idle CPU, or one that runs a thread whose states are not in the session. */
#pragma once

#include "storage/read/reader.h"

struct sea_sched_step {
    int64_t ts;
    uint16_t cpu;
    bool is_wake;
    uint32_t from, to;         /* previous and next, or waker and woken */
    enum sea_state from_state; /* of a switch */
    int16_t priority;          /* of the thread whose state this is */
};

enum { SEA_MAX_SCHED_STEPS = 2 };

/* Returns how many steps the event has given. Over all states that reach into the window, each step comes once. They
 * are in order for one thread, but not across threads. */
static inline size_t sea_sched_steps(const struct sea_batch *batch, const struct sea_event *event,
                                     struct sea_window window, struct sea_sched_step steps[SEA_MAX_SCHED_STEPS])
{
    int64_t end_ts = sea_event_end(event);
    if (!(SEA_TYPE_BIT(event->type) & SEA_THREAD_STATE_TYPES) || event->ts > window.to || end_ts < window.from)
        return 0;
    const struct sea_kernel_detail *detail = sea_batch_kernel(batch, event);
    struct sea_sched_step step = { event->ts, detail->cpu, false, 0, event->track, SEA_RUNNABLE, detail->priority };
    size_t count = 0;
    if (event->type == SEA_SCHED) {
        if (!detail->takes_over || event->ts < window.from)
            steps[count++] = step;
        step.ts = end_ts;
        step.from = event->track;
        step.to = detail->hands_over && end_ts <= window.to ? detail->peer : 0;
        step.from_state = detail->end_state;
        steps[count++] = step;
    } else if (detail->state == SEA_RUNNABLE && (detail->cause != SEA_PREEMPTED || event->ts < window.from)) {
        step.is_wake = true;
        step.from = detail->cause == SEA_PREEMPTED ? 0 : detail->peer;
        steps[count++] = step;
    }
    return count;
}
