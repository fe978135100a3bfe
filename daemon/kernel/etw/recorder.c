#include "daemon/kernel/etw/recorder.h"

#include "base/memory.h"
#include "base/os.h"
#include "daemon/kernel/etw/items.h"

#define PRUNE_EVERY_NS SEA_NS_PER_SECOND

struct gap {
    int64_t ts, end_ts;
    uint64_t events;
};

struct sea_recorder {
    struct sea_inbox *inbox;
    struct sea_etw_decoder *decoder;
    struct sea_sink *sink;
    struct sea_thread_registry *registry;
    uint32_t caller_pid;
    struct sea_items items;
    struct sea_kernel_counts counts;
    int64_t event_ts, end_ts, pruned_at;
    struct gap *gaps; /* that the events have not reached yet */
    struct gap late;  /* events that came after later ones were stored */
    int64_t blind_until;
    bool is_warned_of_loss, has_counted_loss;
    uint64_t misfits;
};

static bool is_in_session(const struct sea_recorder *recorder)
{
    return recorder->event_ts >= recorder->sink->start_ts;
}

static void write_gap(struct sea_recorder *recorder, struct gap gap)
{
    /* What was lost before the start may have been the list of threads. */
    gap.ts = SEA_MIN(SEA_MAX(gap.ts, recorder->sink->start_ts), recorder->end_ts);
    gap.end_ts = SEA_MIN(SEA_MAX(gap.end_ts, gap.ts), recorder->end_ts);
    recorder->counts.ledger.dropped += gap.events == SEA_UNKNOWN_COUNT ? 0 : gap.events;
    recorder->blind_until = SEA_MAX(recorder->blind_until, gap.end_ts);
    sea_kernel_lose(recorder->registry->kernel, gap.ts, gap.end_ts, SEA_EVERY_CPU, gap.events);
}

static void write_late(struct sea_recorder *recorder)
{
    if (!recorder->late.events)
        return;
    recorder->late.end_ts = recorder->registry->now;
    write_gap(recorder, recorder->late);
    sea_writer_add_diagnostic(recorder->sink->writer, 0, "etw_event_late", recorder->late.events);
    recorder->late.events = 0;
}

static void advance(struct sea_recorder *recorder, int64_t ts)
{
    write_late(recorder);
    for (size_t i = 0; i < arrlenu(recorder->gaps);) {
        if (recorder->gaps[i].ts > ts) {
            i++;
            continue;
        }
        write_gap(recorder, recorder->gaps[i]);
        arrdel(recorder->gaps, i);
    }
    recorder->registry->now = SEA_MAX(recorder->registry->now, SEA_MIN(ts, recorder->end_ts));
}

/* States and tracepoints can only be written in order, so one that is late counts as lost. */
static bool is_in_time(struct sea_recorder *recorder)
{
    int64_t ts = recorder->event_ts;
    if (ts >= recorder->registry->now)
        return true;
    recorder->late.ts = recorder->late.events++ ? SEA_MIN(recorder->late.ts, ts) : ts;
    return false;
}

/* Within a gap, no event can be trusted to follow on the one before. */
static bool makes_states(struct sea_recorder *recorder)
{
    return is_in_session(recorder) && is_in_time(recorder) && recorder->event_ts >= recorder->blind_until;
}

static bool is_followed(const struct sea_known_thread *thread)
{
    return thread && sea_process_is_followed(thread->process);
}

static void on_process(void *context, int64_t ts, const struct sea_etw_process *process)
{
    struct sea_recorder *recorder = context;
    sea_etw_take_process(recorder->sink, recorder->caller_pid, ts, process);
}

static void on_thread(void *context, int64_t ts, const struct sea_etw_thread *thread)
{
    struct sea_recorder *recorder = context;
    sea_etw_take_thread(recorder->registry, ts, thread);
}

static void on_change(void *context, int64_t ts, const struct sea_etw_switch *told)
{
    struct sea_recorder *recorder = context;
    struct sea_thread_registry *registry = recorder->registry;
    if (!makes_states(recorder))
        return;
    struct sea_known_thread *previous = sea_etw_thread(registry, told->previous_tid, SEA_ETW_NO_ID),
                            *next = sea_etw_thread(registry, told->next_tid, SEA_ETW_NO_ID);
    struct sea_kernel_switch change = { NULL, NULL, told->previous_state, told->previous_priority,
                                        told->next_priority };
    if (is_followed(previous) || is_followed(next)) {
        change.previous = is_followed(previous) ? sea_etw_states(registry, previous) : NULL;
        change.next = sea_etw_states(registry, next);
    }
    sea_kernel_switch(registry->kernel, ts, told->cpu, &change);
}

static void on_wake(void *context, int64_t ts, const struct sea_etw_wake *wake)
{
    struct sea_recorder *recorder = context;
    struct sea_thread_registry *registry = recorder->registry;
    struct sea_known_thread *thread =
        makes_states(recorder) ? sea_etw_thread(registry, wake->tid, SEA_ETW_NO_ID) : NULL;
    if (!is_followed(thread))
        return;
    struct sea_known_thread *waker =
        wake->cause == SEA_WOKEN_BY_INTERRUPT ? NULL : sea_etw_thread(registry, wake->waker_tid, SEA_ETW_NO_ID);
    sea_kernel_wake(registry->kernel, ts, wake->cpu, sea_etw_states(registry, thread), sea_etw_states(registry, waker),
                    wake->cause);
}

/* The logger has these whether or not the session asked for the kernel's events. */
static bool is_only_for_registry(const struct sea_recorder *recorder, const struct sea_etw_item *item)
{
    const char *system = item->name->domain;
    return strcmp(system, "EventTrace") == 0 || (!recorder->sink->filter.options->n_kernel &&
                                                 (strcmp(system, "Process") == 0 || strcmp(system, "Thread") == 0));
}

static void on_item(void *context, int64_t ts, const struct sea_etw_item *item)
{
    struct sea_recorder *recorder = context;
    if (!is_in_session(recorder) ||
        (item->type == SEA_ETW_TRACEPOINT && (is_only_for_registry(recorder, item) || !is_in_time(recorder))))
        return;
    recorder->counts.ledger.filtered += !sea_items_store(&recorder->items, ts, item);
}

/* The logger's counters tell more, and sooner. */
static void on_lose(void *context, int64_t ts, uint16_t cpu)
{
    struct sea_recorder *recorder = context;
    (void)ts;
    (void)cpu;
    recorder->is_warned_of_loss = true;
}

struct sea_recorder *sea_recorder_open(struct sea_inbox *inbox, struct sea_etw_clock clock, struct sea_sink *sink,
                                       int32_t caller_pid)
{
    static const struct sea_etw_sink calls = {
        .process = on_process,
        .thread = on_thread,
        .change = on_change,
        .wake = on_wake,
        .item = on_item,
        .lose = on_lose,
    };
    struct sea_recorder *recorder = SEA_NEW(struct sea_recorder);
    recorder->inbox = inbox;
    recorder->decoder = sea_etw_decoder_new(clock, &calls, recorder);
    recorder->sink = sink;
    recorder->caller_pid = (uint32_t)caller_pid;
    recorder->registry = recorder->items.registry = &sink->threads;
    sink->threads.follows_all = sea_kernel_scope_of(sink->filter.options) == SEA_WHOLE_SYSTEM;
    sink->threads.host = sea_host_name();
    sea_registry_kernel(&sink->threads);
    recorder->end_ts = SEA_NEVER;
    return recorder;
}

static bool read_until(struct sea_recorder *recorder, int64_t until, size_t budget)
{
    for (const struct sea_etw_event *event;
         budget && (event = sea_inbox_next(recorder->inbox, until, &recorder->event_ts)); budget--) {
        if (recorder->event_ts > recorder->end_ts)
            continue;
        if (recorder->event_ts >= recorder->registry->now)
            advance(recorder, recorder->event_ts);
        recorder->misfits += !sea_etw_decode(recorder->decoder, event);
    }
    return budget > 0;
}

bool sea_recorder_read(struct sea_recorder *recorder, int64_t now, size_t budget)
{
    bool is_done = read_until(recorder, sea_inbox_collect(recorder->inbox, now), budget);
    if (recorder->registry->now - recorder->pruned_at >= PRUNE_EVERY_NS) {
        recorder->pruned_at = recorder->registry->now;
        sea_registry_prune(recorder->registry);
    }
    return is_done;
}

void sea_recorder_lose(struct sea_recorder *recorder, int64_t ts, int64_t end_ts, uint64_t events)
{
    arrput(recorder->gaps, ((struct gap){ ts, end_ts, events }));
    recorder->has_counted_loss = true;
}

static void write_ledger(struct sea_recorder *recorder, uint64_t stored_by_kernel)
{
    struct sea_sink *sink = recorder->sink;
    sea_kernel_write_ledger(&recorder->counts, sink, stored_by_kernel + recorder->items.stored);
    if (recorder->misfits)
        sea_writer_add_diagnostic(sink->writer, 0, "kernel_record_unknown", recorder->misfits);
    recorder->misfits = 0;
}

void sea_recorder_account(struct sea_recorder *recorder)
{
    write_late(recorder);
    write_ledger(recorder, sea_kernel_stored(recorder->registry->kernel));
}

void sea_recorder_end_at(struct sea_recorder *recorder, int64_t ts)
{
    recorder->end_ts = ts;
}

void sea_recorder_close(struct sea_recorder *recorder)
{
    struct sea_thread_registry *registry = recorder->registry;
    int64_t end_ts = recorder->end_ts;
    sea_inbox_collect(recorder->inbox, end_ts);
    read_until(recorder, end_ts, SIZE_MAX);
    advance(recorder, SEA_NEVER);
    if (recorder->is_warned_of_loss && !recorder->has_counted_loss)
        sea_writer_add_loss(registry->writer, &(struct sea_owner){ 0 }, registry->start_ts, end_ts, SEA_UNKNOWN_COUNT,
                            "kernel_overrun");
    sea_items_close(&recorder->items, end_ts);
    write_ledger(recorder, sea_registry_close_kernel(registry, end_ts));
    sea_etw_decoder_free(recorder->decoder);
    arrfree(recorder->gaps);
    free(recorder);
}
