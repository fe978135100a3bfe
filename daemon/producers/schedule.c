#include "daemon/producers/schedule.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/os/os.h"
#include "daemon/producers/admission.h"
#include "daemon/producers/connection.h"
#include "daemon/producers/drain.h"

#include <utlist.h>

enum {
    LONGEST_MS = 100,
    UNREACHABLE_MS = 4, /* while a process that closed our socket has no way to wake us */
    PASS_MS = 10,       /* so that no pass keeps a request waiting */
};

static void drain_all(struct sea_producers *producers, struct sea_drain_findings *findings)
{
    int64_t deadline = sea_now_ns() + PASS_MS * SEA_NS_PER_MS;
    struct sea_producer *producer, *next;
    DL_FOREACH_SAFE(producers->list, producer, next) {
        if (!producer->attachments && !producer->has_backlog)
            continue;
        const char *cut_reason = sea_drain_share(producer, findings);
        if (cut_reason)
            sea_producer_end(producer, cut_reason);
        if (!next || sea_now_ns() < deadline)
            continue;
        /* The next pass starts where this one ends. */
        while ((producer = producers->list) != next) {
            DL_DELETE(producers->list, producer);
            DL_APPEND(producers->list, producer);
        }
        findings->has_events = findings->is_urgent = true;
        return;
    }
}

static void ask_to_be_woken(const struct sea_producers *producers)
{
    for (const struct sea_producer *producer = producers->list; producer; producer = producer->next)
        if (producer->attachments)
            atomic_store_explicit(&producer->state.region.control->wake_wanted, 1, memory_order_relaxed);
}

static uint64_t ms_until(int64_t ts)
{
    int64_t left_ns = ts - sea_now_ns();
    return left_ns > 0 ? (uint64_t)(left_ns / SEA_NS_PER_MS) + 1 : 0;
}

/* Each pass takes a core from the program for a moment, so they come only as often as the rings fill. */
static uint64_t next_interval_ms(uint64_t last_ms, const struct sea_drain_findings *findings)
{
    const double most_growth = 4;
    double ms = findings->is_urgent ? 0 : (double)last_ms / SEA_MAX(findings->fill, 1 / most_growth);
    return SEA_MAX(SEA_MIN((uint64_t)ms, findings->has_unreachable ? UNREACHABLE_MS : LONGEST_MS),
                   SEA_SHORTEST_DRAIN_MS);
}

static void on_idle(uv_idle_t *idle);

static void pass(uv_timer_t *timer)
{
    struct sea_producers *producers = timer->data;
    struct sea_drain_findings findings = { 0 };
    sea_producers_admit(producers, false);
    drain_all(producers, &findings);
    int64_t next_poll_ts = sea_sessions_poll(producers->sessions);

    producers->interval_ms = next_interval_ms(producers->interval_ms, &findings);
    if (producers->interval_ms > SEA_SHORTEST_DRAIN_MS)
        ask_to_be_woken(producers);
    uv_timer_stop(timer);
    uv_idle_stop(&producers->at_once);
    uv_update_time(timer->loop);
    if (findings.is_urgent)
        uv_idle_start(&producers->at_once, on_idle);
    else if (producers->sessions->list || findings.has_events || producers->arrivals)
        uv_timer_start(timer, pass, SEA_MIN(producers->interval_ms, ms_until(next_poll_ts)), 0);
}

static void on_idle(uv_idle_t *idle)
{
    pass(idle->data);
}

void sea_producers_open(struct sea_producers *producers, struct sea_sessions *sessions)
{
    producers->sessions = sessions;
    producers->on_timer = pass;
    sea_clock_start(&producers->clock, sea_os_best_clock());
    uv_timer_init(sessions->loop, &producers->timer);
    uv_idle_init(sessions->loop, &producers->at_once);
    producers->timer.data = producers;
    producers->at_once.data = &producers->timer;
}

void sea_producers_stop(struct sea_producers *producers)
{
    sea_producers_disconnect(producers);
    uv_close((uv_handle_t *)&producers->timer, NULL);
    uv_close((uv_handle_t *)&producers->at_once, NULL);
}

void sea_producers_release(struct sea_producers *producers)
{
    sea_map_clear(&producers->users.by_uid);
    sea_clock_release(&producers->clock);
}
