/* A session's system logger, from its start to its last buffer. */
#include "daemon/kernel/source.h"

#include "base/memory.h"
#include "base/os.h"
#include "daemon/kernel/common.h"
#include "daemon/kernel/etw/recorder.h"
#include "daemon/kernel/etw/windows/logger.h"
#include "storage/format/reasons.h"

enum { COUNT_EVERY_MS = 100, INBOX_BYTES = 128 << 20 };

/* A process's time of creation is by the wall clock, which may tick only 64 times a second. */
#define BIRTH_SLACK_NS (50 * SEA_NS_PER_MS)

struct sea_kernel_source {
    const Sea__Ctl__Start *options;
    struct sea_etw_choice choice;
    int32_t caller_pid;
    HANDLE caller; /* if the session ends with it */
    struct sea_inbox *inbox;
    struct sea_logger *logger;
    struct sea_thread_registry *threads;
    struct sea_recorder *recorder; /* from the start until it has settled */
    int64_t read_at, counted_at, end_ts;
    struct sea_logger_losses losses;
    bool is_gone;

    /* While it settles. stop_logger() writes last_losses and is_whole on its thread. */
    uv_work_t work;
    uv_timer_t timer;
    void (*on_settled)(void *context);
    void *context;
    struct sea_logger_losses last_losses;
    bool is_whole;
};

static int create(const struct sea_source_setup *setup, void **out, struct sea_error *error)
{
    const Sea__Ctl__Start *options = setup->options;
    if (!options->n_kernel && !options->n_etw_providers)
        return 0;
    if (setup->is_restricted)
        return sea_fail(error, "only administrators and the group seatrace may record the kernel and ETW's providers; "
                               "have one run 'net localgroup seatrace YOUR-NAME /add' and sign in again, or record "
                               "without --kernel and --etw-provider");
    struct sea_kernel_source *source = *out = SEA_NEW(struct sea_kernel_source);
    source->options = options;
    source->inbox = sea_inbox_new(sea_logger_clock(), INBOX_BYTES);
    source->caller_pid = setup->owner->process.pid;
    if (options->kernel_follows_caller)
        source->caller = OpenProcess(SYNCHRONIZE, FALSE, (DWORD)setup->owner->process.pid);
    return sea_etw_choose(options, &source->choice, error);
}

static int prepare(void *context, struct sea_error *error)
{
    struct sea_kernel_source *source = context;
    return sea_logger_start(&source->choice, source->options->buffer_bytes, source->inbox, &source->logger, error);
}

static int64_t ticks_of(FILETIME time)
{
    return (int64_t)((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime);
}

/* The daemon holds a collector's process open, so the pid is still that one's. */
static int64_t earliest_start(void *context, int32_t pid, int64_t now)
{
    (void)context;
    enum { NS_PER_TICK = 100 };
    FILETIME wall, created = { 0 }, unused;
    GetSystemTimePreciseAsFileTime(&wall);
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)pid);
    bool is_known = process && GetProcessTimes(process, &created, &unused, &unused, &unused);
    if (process)
        CloseHandle(process);
    int64_t age = ticks_of(wall) - ticks_of(created);
    return is_known && age >= 0 && age < now / NS_PER_TICK ? now - age * NS_PER_TICK - BIRTH_SLACK_NS : INT64_MIN;
}

static void start(void *context, struct sea_sink *sink)
{
    struct sea_kernel_source *source = context;
    source->threads = &sink->threads;
    sea_registry_listen(source->threads, (struct sea_registry_listener){ source, .earliest_start = earliest_start });
    source->recorder = sea_recorder_open(source->inbox, sea_logger_clock(), sink, source->caller_pid);
    source->counted_at = sink->start_ts;
}

/* A buffer that was lost held events from as long before as a buffer may wait. */
static void note_lost_buffers(struct sea_kernel_source *source, int64_t since, int64_t until)
{
    sea_recorder_lose(source->recorder, since - SEA_INBOX_HOLD_NS, until, SEA_UNKNOWN_COUNT);
}

/* The counters are read well before the events of their time are stored, so no state is written across a loss. */
static void count_losses(struct sea_kernel_source *source)
{
    struct sea_logger_losses before = source->losses;
    int64_t since = source->counted_at, asked_at = sea_now_ns();
    source->is_gone = source->is_gone || !sea_logger_count(source->logger, &source->losses);
    if (source->is_gone)
        return;
    source->counted_at = asked_at;
    if (source->losses.events != before.events)
        sea_recorder_lose(source->recorder, since, sea_now_ns(), source->losses.events - before.events);
    if (source->losses.buffers != before.buffers)
        note_lost_buffers(source, since, sea_now_ns());
}

static const char *poll_events(void *context, bool may_read)
{
    struct sea_kernel_source *source = context;
    int64_t now = sea_now_ns();
    if (now < source->read_at)
        return NULL;
    if (now - source->counted_at >= COUNT_EVERY_MS * SEA_NS_PER_MS)
        count_losses(source);
    if (source->is_gone)
        return SEA_STOPPED_BY_LOGGER;
    if (!may_read || sea_recorder_read(source->recorder, now, SEA_KERNEL_RECORDS_PER_POLL))
        source->read_at = now + SEA_KERNEL_READ_EVERY_MS * SEA_NS_PER_MS;
    bool is_orphan = source->caller && WaitForSingleObject(source->caller, 0) == WAIT_OBJECT_0;
    return is_orphan ? SEA_KERNEL_CALLER_ENDED : NULL;
}

static int64_t next_poll_ts(const void *context)
{
    const struct sea_kernel_source *source = context;
    return source->read_at;
}

static void flush(void *context, int64_t commit_ts)
{
    struct sea_kernel_source *source = context;
    (void)commit_ts;
    if (source->recorder)
        sea_recorder_account(source->recorder);
}

static void stop(void *context, const char *loss_reason)
{
    struct sea_kernel_source *source = context;
    (void)loss_reason;
    source->end_ts = sea_now_ns();
    sea_recorder_end_at(source->recorder, source->end_ts);
    count_losses(source);
    if (source->is_gone)
        sea_recorder_lose(source->recorder, source->counted_at, source->end_ts, SEA_UNKNOWN_COUNT);
}

static void stop_logger(uv_work_t *work)
{
    struct sea_kernel_source *source = work->data;
    source->is_whole = sea_logger_stop(source->logger, &source->last_losses);
}

static void on_timer(uv_timer_t *timer)
{
    struct sea_kernel_source *source = timer->data;
    sea_recorder_read(source->recorder, sea_now_ns(), SEA_KERNEL_RECORDS_PER_POLL);
}

static void on_timer_closed(uv_handle_t *timer)
{
    struct sea_kernel_source *source = timer->data;
    /* Single events that were lost after the end are not the session's, but a buffer may have held some that are. */
    if (!source->is_whole || source->last_losses.buffers != source->losses.buffers)
        note_lost_buffers(source, SEA_MIN(source->end_ts, source->threads->now + SEA_INBOX_HOLD_NS), source->end_ts);
    sea_recorder_close(source->recorder);
    sea_registry_leave(source->threads, source, source->end_ts);
    source->recorder = NULL;
    source->on_settled(source->context);
}

static void on_stopped(uv_work_t *work, int status)
{
    struct sea_kernel_source *source = work->data;
    (void)status;
    uv_close((uv_handle_t *)&source->timer, on_timer_closed);
}

static void settle(void *context, uv_loop_t *loop, void (*on_settled)(void *context), void *caller)
{
    struct sea_kernel_source *source = context;
    source->on_settled = on_settled;
    source->context = caller;
    source->last_losses = source->losses;
    source->work.data = source->timer.data = source;
    uv_timer_init(loop, &source->timer);
    uv_timer_start(&source->timer, on_timer, 0, SEA_KERNEL_READ_EVERY_MS);
    uv_queue_work(loop, &source->work, stop_logger, on_stopped);
}

static void free_source(void *context)
{
    struct sea_kernel_source *source = context;
    sea_logger_free(source->logger);
    sea_inbox_free(source->inbox);
    sea_etw_choice_release(&source->choice);
    if (source->caller)
        CloseHandle(source->caller);
    free(source);
}

const struct sea_source_ops sea_kernel_source_ops = {
    .create = create,
    .prepare = prepare,
    .start = start,
    .poll = poll_events,
    .next_poll_ts = next_poll_ts,
    .flush = flush,
    .stop = stop,
    .settle = settle,
    .free = free_source,
};
