#include "analysis/threads.h"

#include "analysis/distribution.h"
#include "base/map.h"

struct pass {
    struct sea_reader *reader;
    struct sea_window window;
    struct sea_map threads; /* by track */
    struct sea_map wakeups; /* counts, by the tracks of the woken thread and the waker */
};

static int visit(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    (void)error;
    struct pass *pass = context;
    uint32_t track = sea_track_of(batch->first_id);
    struct sea_thread_summary *thread = NULL;
    SEA_EACH(event, batch->events) {
        if (!(SEA_TYPE_BIT(event->type) & SEA_THREAD_STATE_TYPES) || !sea_window_holds(pass->window, event))
            continue;
        if (!thread) {
            thread = sea_map_find_or_add(&pass->threads, &track, sizeof(track), sizeof(*thread));
            thread->owner = *sea_reader_track(pass->reader, track);
        }
        const struct sea_kernel_detail *detail = sea_batch_kernel(batch, event);
        struct sea_state_times *times = &thread->states;
        sea_accumulate(detail->state == SEA_RUNNING    ? &times->running
                       : detail->state == SEA_RUNNABLE ? &times->runnable
                                                       : &times->blocked,
                       sea_time_within(pass->window, event->ts, event->dur));
        /* The cause of a wake-up is not always known, so the stretches that it ends are counted. */
        thread->wakeups += detail->state > SEA_RUNNABLE && !(event->incomplete & SEA_NO_END);
        thread->preemptions += detail->cause == SEA_PREEMPTED;
        if (detail->cause == SEA_WOKEN_BY_INTERRUPT || (detail->cause == SEA_WOKEN && detail->peer)) {
            uint32_t key[] = { track, detail->peer };
            ++*(uint64_t *)sea_map_find_or_add(&pass->wakeups, key, sizeof(key), sizeof(uint64_t));
        }
    }
    return 0;
}

static void rank_waker(struct sea_thread_summary *thread, struct sea_waker waker)
{
    for (struct sea_waker *place = thread->wakers; place < thread->wakers + SEA_TOP_WAKERS; place++) {
        if (waker.count > place->count) {
            struct sea_waker displaced = *place;
            *place = waker;
            waker = displaced;
        }
    }
}

static int busiest_first(const void *left, const void *right)
{
    const struct sea_thread_summary *a = left, *b = right;
    if (a->states.running != b->states.running)
        return a->states.running < b->states.running ? 1 : -1;
    return a->owner.id < b->owner.id ? -1 : 1;
}

int sea_summarize_threads(struct sea_reader *reader, const struct sea_selection *selection,
                          struct sea_thread_summary **out, struct sea_error *error)
{
    struct pass pass = { reader, selection->window };
    int rc = sea_selection_scan(reader, selection, SEA_THREAD_STATE_TYPES, visit, &pass, error);
    for (const uint64_t *count = sea_map_first(&pass.wakeups); count; count = sea_map_next(count)) {
        const uint32_t *tracks = sea_map_key(count);
        rank_waker(sea_map_find(&pass.threads, tracks, sizeof(*tracks)), (struct sea_waker){ tracks[1], *count });
    }
    *out = NULL;
    for (const struct sea_thread_summary *thread = sea_map_first(&pass.threads); thread; thread = sea_map_next(thread))
        arrput(*out, *thread);
    if (*out)
        qsort(*out, arrlenu(*out), sizeof(**out), busiest_first);
    sea_map_clear(&pass.threads);
    sea_map_clear(&pass.wakeups);
    return rc;
}
