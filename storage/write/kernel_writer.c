#include "storage/write/kernel_writer.h"

#include "base/memory.h"
#include "storage/format/schema.h"
#include "storage/write/track_private.h"

#include <utlist.h>

enum { NORMAL_PRIORITY = 120 };

struct sea_kernel_thread {
    struct sea_track *track; /* NULL if the session has no room for more */
    uint32_t track_id;
    struct sea_forecast forecast;
    int64_t followed_since;

    /* The state that it is in. With SEA_NO_BEGIN, that is a guess which the next event may correct. */
    int64_t since;
    unsigned incomplete;
    struct sea_kernel_detail detail;
    /* A wake-up can come while the thread is still on its way off the CPU. */
    struct sea_kernel_detail early_wake;
    struct open_state {
        int64_t id, since, state;
    } noted; /* its row of `open_state`, unless the id is 0 */
    struct sea_kernel_thread *prev, *next;
};

struct sea_kernel {
    struct sea_writer *writer;
    struct sea_kernel_thread *threads, *idle;
    int64_t now, blind_until;
    int64_t known_since[SEA_MAX_CPUS]; /* a CPU's last switch, or the end of its last loss */
    uint64_t stored;
    struct sea_track *last_track;
    int64_t last_id;
    bool has_open_states; /* the table exists */
};

/* Returns where the op goes. A cursor would take longer than the op, as it is made for runs of nested slices. */
SEA_HOT uint8_t *begin_op(struct sea_track *track, struct sea_forecast *forecast)
{
    sea_track_make_room(track, 1, SEA_MAX_KERNEL_OP_BYTES + SEA_MAX_VARINT);
    if (forecast && !track->last_ts)
        *forecast = (struct sea_forecast){ 0 };
    return sea_column_reserve(&track->columns[SEA_OPS], SEA_MAX_KERNEL_OP_BYTES);
}

SEA_HOT int64_t end_op(struct sea_track *track, const uint8_t *op_end, int64_t ts, int64_t end_ts, uint64_t time,
                       enum sea_event_type type)
{
    struct sea_growing_column *times = &track->columns[SEA_TIMES];
    sea_column_advance(&track->columns[SEA_OPS], op_end);
    sea_column_advance(times, sea_put_varint_evenly(sea_column_reserve(times, SEA_MAX_VARINT), time));
    track->types |= SEA_TYPE_BIT(type);
    track->min_ts = SEA_MIN(track->min_ts, ts);
    track->max_ts = SEA_MAX(track->max_ts, SEA_MAX(ts, end_ts));
    track->last_ts = end_ts;
    return track->next_id++;
}

/* A track has the same forecast for all its ops, or none. */
static int64_t put_state(struct sea_track *track, struct sea_forecast *forecasts, int64_t ts, int64_t end_ts,
                         unsigned incomplete, const struct sea_kernel_detail *detail)
{
    uint8_t *op = begin_op(track, forecasts);
    unsigned flags = ts != track->last_ts ? SEA_STATE_HAS_DURATION : forecasts ? SEA_STATE_IS_PREDICTED : 0;
    uint64_t elapsed = (uint64_t)end_ts - (uint64_t)track->last_ts, time = elapsed;
    if (forecasts && flags == SEA_STATE_IS_PREDICTED) {
        uint64_t *forecast = sea_forecast_for(forecasts, detail);
        time = sea_zigzag((int64_t)(elapsed - *forecast));
        *forecast = sea_next_forecast(*forecast, elapsed);
    }
    op = sea_put_state(op, flags, (uint64_t)(end_ts - ts), incomplete, detail);
    return end_op(track, op, ts, end_ts, time, detail->state == SEA_RUNNING ? SEA_SCHED : SEA_OFF_CPU);
}

static int64_t put_tracepoint(struct sea_track *track, struct sea_forecast *forecast, int64_t ts, uint32_t label,
                              uint16_t cpu)
{
    uint8_t *op = sea_put_tracepoint(begin_op(track, forecast), label, cpu);
    return end_op(track, op, ts, ts, (uint64_t)ts - (uint64_t)track->last_ts, SEA_KERNEL);
}

int64_t sea_track_state(struct sea_track *track, int64_t ts, int64_t end_ts, unsigned incomplete,
                        const struct sea_kernel_detail *detail)
{
    return put_state(track, NULL, ts, end_ts, incomplete, detail);
}

int64_t sea_track_tracepoint(struct sea_track *track, int64_t ts, uint32_t label, uint16_t cpu)
{
    return put_tracepoint(track, NULL, ts, label, cpu);
}

struct sea_kernel *sea_kernel_open(struct sea_writer *writer)
{
    struct sea_kernel *kernel = SEA_NEW(struct sea_kernel);
    kernel->writer = writer;
    kernel->now = kernel->blind_until = -SEA_MAX_TIME;
    for (size_t cpu = 0; cpu < SEA_MAX_CPUS; cpu++)
        kernel->known_since[cpu] = -SEA_MAX_TIME;
    return kernel;
}

uint64_t sea_kernel_close(struct sea_kernel *kernel, int64_t ts)
{
    while (kernel->threads)
        sea_kernel_remove_thread(kernel, kernel->threads, ts);
    uint64_t stored = kernel->stored;
    free(kernel);
    return stored;
}

uint64_t sea_kernel_stored(const struct sea_kernel *kernel)
{
    return kernel->stored;
}

static int64_t advance(struct sea_kernel *kernel, int64_t ts)
{
    return kernel->now = SEA_MAX(kernel->now, ts);
}

static void open_track(struct sea_kernel *kernel, struct sea_kernel_thread *thread, const struct sea_owner *owner)
{
    thread->track_id = sea_writer_add_track(kernel->writer, owner, SEA_KERNEL_TRACK, NULL, NULL);
    thread->track = thread->track_id ? sea_track_open(kernel->writer, thread->track_id) : NULL;
}

static void forget_open_state(struct sea_kernel *kernel, struct sea_kernel_thread *thread)
{
    if (thread->noted.id)
        SEA_QUEUE_SQL(sea_writer_queue(kernel->writer), "DELETE FROM open_state WHERE track_id = ?",
                      sea_int(thread->track_id));
    thread->noted.id = 0;
}

static void close_track(struct sea_kernel *kernel, struct sea_kernel_thread *thread)
{
    forget_open_state(kernel, thread);
    if (thread->track)
        sea_track_close(thread->track, kernel->now);
    kernel->last_track = NULL;
}

struct sea_kernel_thread *sea_kernel_add_thread(struct sea_kernel *kernel, const struct sea_owner *owner)
{
    struct sea_kernel_thread *thread = SEA_NEW(struct sea_kernel_thread);
    thread->followed_since = INT64_MAX;
    thread->incomplete = SEA_NO_BEGIN;
    open_track(kernel, thread, owner);
    DL_APPEND(kernel->threads, thread);
    return thread;
}

void sea_kernel_follow(struct sea_kernel_thread *thread, int64_t ts, enum sea_state seems, uint16_t cpu)
{
    if (!thread->incomplete)
        return;
    if (thread->followed_since == INT64_MAX)
        thread->followed_since = thread->since = ts;
    if (thread->detail.state == SEA_UNKNOWN_STATE)
        thread->detail = (struct sea_kernel_detail){ .state = (uint8_t)seems, .cpu = cpu, .priority = NORMAL_PRIORITY };
}

static bool is_followed(const struct sea_kernel_thread *thread, int64_t ts)
{
    return thread && ts >= thread->followed_since;
}

static bool has_known_state(const struct sea_kernel *kernel, const struct sea_kernel_thread *thread)
{
    unsigned state = thread->detail.state;
    return state != SEA_UNKNOWN_STATE && state != SEA_DEAD && thread->track &&
           (state == SEA_RUNNING || thread->since >= kernel->blind_until);
}

static void note_open_state(struct sea_kernel *kernel, struct sea_kernel_thread *thread)
{
    struct sea_write_queue *queue = sea_writer_queue(kernel->writer);
    const struct sea_kernel_detail *detail = &thread->detail;
    struct open_state open = { thread->track->next_id, thread->since, detail->state };
    if (memcmp(&open, &thread->noted, sizeof(open)) == 0)
        return;
    if (!kernel->has_open_states)
        sea_write_queue_put(queue, SEA_CREATE_OPEN_STATES, NULL, 0);
    kernel->has_open_states = true;
    thread->noted = open;
    SEA_QUEUE_SQL(queue, "INSERT OR REPLACE INTO open_state VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                  sea_int(thread->track_id), sea_int(open.id), sea_int(open.since), sea_int(thread->incomplete),
                  sea_int(detail->state), sea_int(detail->cause), sea_int(detail->cpu), sea_int(detail->priority),
                  sea_int(detail->peer), sea_int(detail->takes_over));
}

void sea_kernel_note_open_states(struct sea_kernel *kernel)
{
    for (struct sea_kernel_thread *thread = kernel->threads; thread; thread = thread->next) {
        if (has_known_state(kernel, thread) && !kernel->writer->discards_events)
            note_open_state(kernel, thread);
        else
            forget_open_state(kernel, thread);
    }
}

static void write_state(struct sea_kernel *kernel, struct sea_kernel_thread *thread, int64_t end_ts,
                        unsigned incomplete)
{
    if (!has_known_state(kernel, thread) || end_ts < thread->since)
        return;
    put_state(thread->track, &thread->forecast, thread->since, end_ts, thread->incomplete | incomplete,
              &thread->detail);
    kernel->stored++;
}

static void enter(struct sea_kernel_thread *thread, int64_t ts, struct sea_kernel_detail detail)
{
    thread->since = ts;
    thread->incomplete = 0;
    thread->detail = detail;
}

void sea_kernel_move_thread(struct sea_kernel *kernel, struct sea_kernel_thread *thread, int64_t ts,
                            const struct sea_owner *owner)
{
    if (is_followed(thread, ts = advance(kernel, ts))) {
        write_state(kernel, thread, ts, SEA_NO_END);
        thread->since = SEA_MAX(ts, thread->since);
        thread->incomplete = SEA_NO_BEGIN;
        thread->detail.takes_over = false;
    }
    close_track(kernel, thread);
    open_track(kernel, thread, owner);
}

void sea_kernel_remove_thread(struct sea_kernel *kernel, struct sea_kernel_thread *thread, int64_t ts)
{
    ts = SEA_MAX(ts, kernel->now);
    if (is_followed(thread, ts))
        write_state(kernel, thread, ts, SEA_NO_END);
    close_track(kernel, thread);
    DL_DELETE(kernel->threads, thread);
    free(thread);
}

static uint32_t track_of(const struct sea_kernel_thread *thread)
{
    return thread ? thread->track_id : 0;
}

static void switch_out(struct sea_kernel *kernel, int64_t ts, uint16_t cpu, const struct sea_kernel_switch *change)
{
    struct sea_kernel_thread *thread = change->previous;
    if (thread->incomplete || thread->detail.state != SEA_RUNNING || thread->detail.cpu != cpu) {
        int64_t earliest = SEA_MIN(SEA_MAX(thread->since, kernel->known_since[cpu]), ts);
        /* It got the CPU unseen. Its wait, with the wake-up that began it, is known until the CPU's last switch. */
        if (!thread->incomplete && thread->detail.state == SEA_RUNNABLE)
            write_state(kernel, thread, earliest, SEA_NO_END);
        thread->since = earliest;
        thread->incomplete = SEA_NO_BEGIN;
        thread->detail = (struct sea_kernel_detail){ .state = SEA_RUNNING, .cpu = cpu };
    }
    thread->detail.priority = change->previous_priority;
    thread->detail.end_state = (uint8_t)change->previous_state;
    thread->detail.peer = track_of(change->next);
    thread->detail.hands_over = is_followed(change->next, ts);
    write_state(kernel, thread, ts, 0);

    struct sea_kernel_detail off = { .state = (uint8_t)change->previous_state, .cpu = cpu };
    if (off.state == SEA_RUNNABLE) {
        off.cause = SEA_PREEMPTED;
        off.peer = track_of(change->next);
    }
    enter(thread, ts, off);
}

static void switch_in(struct sea_kernel *kernel, int64_t ts, uint16_t cpu, const struct sea_kernel_switch *change)
{
    struct sea_kernel_thread *thread = change->next;
    unsigned state = thread->detail.state;
    if (thread->incomplete && state != SEA_UNKNOWN_STATE && !(change->lacks_wakeups && state > SEA_RUNNABLE))
        thread->detail = (struct sea_kernel_detail){ .state = SEA_RUNNABLE, .cpu = cpu };
    else if (state > SEA_RUNNABLE && thread->early_wake.state)
        thread->detail = thread->early_wake;
    /* Still running, it has left a CPU unseen, and no one knows when. */
    write_state(kernel, thread, thread->detail.state == SEA_RUNNING ? thread->since : ts,
                thread->detail.state == SEA_RUNNING ? SEA_NO_END : 0);
    thread->early_wake.state = SEA_UNKNOWN_STATE;
    enter(thread, ts,
          (struct sea_kernel_detail){ .state = SEA_RUNNING,
                                      .cpu = cpu,
                                      .priority = change->next_priority,
                                      .takes_over = is_followed(change->previous, ts) });
}

void sea_kernel_switch(struct sea_kernel *kernel, int64_t ts, uint16_t cpu, const struct sea_kernel_switch *change)
{
    ts = advance(kernel, ts);
    if (is_followed(change->previous, ts))
        switch_out(kernel, ts, cpu, change);
    if (is_followed(change->next, ts))
        switch_in(kernel, ts, cpu, change);
    kernel->known_since[cpu] = ts;
}

void sea_kernel_wake(struct sea_kernel *kernel, int64_t ts, uint16_t cpu, struct sea_kernel_thread *thread,
                     const struct sea_kernel_thread *waker, enum sea_cause cause)
{
    if (!is_followed(thread, ts = advance(kernel, ts)))
        return;
    struct sea_kernel_detail runnable = { .state = SEA_RUNNABLE,
                                          .cpu = cpu,
                                          .cause = (uint8_t)cause,
                                          .peer = cause == SEA_WOKEN_BY_INTERRUPT ? 0 : track_of(waker) };
    if (cause != SEA_FORKED) {
        if (thread->detail.state == SEA_RUNNING)
            thread->early_wake = runnable;
        if (thread->detail.state == SEA_RUNNING || thread->detail.state == SEA_RUNNABLE)
            return;
        write_state(kernel, thread, ts, 0);
    }
    enter(thread, ts, runnable);
}

static void prefetch(const void *start, size_t bytes)
{
    enum { LINE_BYTES = 64 };
    for (size_t offset = 0; offset < bytes; offset += LINE_BYTES)
        __builtin_prefetch((const char *)start + offset);
    __builtin_prefetch((const char *)start + bytes - 1);
}

/* Each loop reads what the one before has sent for. */
void sea_kernel_prefetch(struct sea_kernel_thread *const *threads, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (threads[i])
            prefetch(threads[i], offsetof(struct sea_kernel_thread, noted));
    for (size_t i = 0; i < count; i++)
        if (threads[i] && threads[i]->track)
            prefetch(threads[i]->track, offsetof(struct sea_track, spans));
    for (size_t i = 0; i < count; i++) {
        const struct sea_growing_column *columns = threads[i] && threads[i]->track ? threads[i]->track->columns : NULL;
        for (size_t column = SEA_OPS; columns && column <= SEA_TIMES; column++)
            if (columns[column].bytes)
                __builtin_prefetch(columns[column].bytes + columns[column].size);
    }
}

int64_t sea_kernel_event(struct sea_kernel *kernel, int64_t ts, uint16_t cpu, struct sea_kernel_thread *thread,
                         uint32_t label)
{
    ts = advance(kernel, ts);
    if (!thread && !kernel->idle)
        kernel->idle = sea_kernel_add_thread(kernel, &(struct sea_owner){ 0 });
    thread = thread ? thread : kernel->idle;
    kernel->last_track = thread->track;
    if (!kernel->last_track)
        return 0;
    kernel->stored++;
    return kernel->last_id = put_tracepoint(thread->track, &thread->forecast, ts, label, cpu);
}

void sea_kernel_field(struct sea_kernel *kernel, uint32_t key, uint32_t element, struct sea_value value)
{
    if (kernel->last_track)
        sea_track_add_annotation(
            kernel->last_track, kernel->last_id,
            &(struct sea_annotation){ SEA_ANNOTATION_ARG, key, .element = element, .value = value });
}

void sea_kernel_lose(struct sea_kernel *kernel, int64_t ts, int64_t end_ts, uint16_t cpu, uint64_t events)
{
    sea_writer_add_loss(kernel->writer, &(struct sea_owner){ 0 }, ts, end_ts, events, "kernel_overrun");
    sea_kernel_forget(kernel, ts, end_ts, cpu);
}

void sea_kernel_forget(struct sea_kernel *kernel, int64_t ts, int64_t end_ts, uint16_t cpu)
{
    struct sea_kernel_thread *thread;
    DL_FOREACH(kernel->threads, thread) {
        bool runs_elsewhere = cpu != SEA_EVERY_CPU && thread->detail.state == SEA_RUNNING &&
                              thread->detail.cpu != cpu && !thread->incomplete;
        if (!is_followed(thread, end_ts) || runs_elsewhere || thread->detail.state == SEA_DEAD)
            continue;
        write_state(kernel, thread, SEA_MAX(ts, thread->since), SEA_NO_END);
        enter(thread, SEA_MAX(ts, thread->since), (struct sea_kernel_detail){ 0 });
        thread->early_wake.state = SEA_UNKNOWN_STATE;
    }
    kernel->blind_until = SEA_MAX(kernel->blind_until, end_ts);
    if (cpu != SEA_EVERY_CPU)
        kernel->known_since[cpu] = end_ts;
    else
        for (size_t each = 0; each < SEA_MAX_CPUS; each++)
            kernel->known_since[each] = end_ts;
}
