/* A session's sampling, from choosing a method to its last sample, and the link to seatrace-unwind. */
#include "daemon/sampling/source.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/helpers/linux/process.h"
#include "daemon/os/os.h"
#include "daemon/sampling/access/linux/open.h"
#include "daemon/sampling/linux/method.h"
#include "daemon/session/session.h"
#include "daemon/symbols/linux/code.h"
#include "storage/write/samples.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SEARCH_EVERY_MS = 100,
    PRUNE_EVERY_MS = 5000,
    MAX_RESTARTS = 8,
    /* How long the loop may stand still for the helpers. */
    WAIT_FOR_PRODUCER_MS = 10,
    WAIT_FOR_SNAPSHOT_MS = 200,
    WAIT_FOR_HELPER_MS = 5000,
};

struct gap {
    int64_t ts, end_ts;
    uint64_t count, earlier_count;
};

struct source {
    uv_loop_t *loop;
    const struct sea_triggers *triggers;
    struct sea_peer caller;
    struct sea_sampling_method method;
    struct sea_error problem; /* why a session that samples only if it can does not */

    struct sea_sink *sink;
    struct sea_helper *helper;
    unsigned restarts, unanswered_syncs;
    struct sea_sampled_threads threads;
    bool is_recording, is_caught_up;
    int64_t search_at, prune_at, synced_at;
    uint64_t states, lost;
    struct gap samples_gap, blocked_gap; /* since the last commit */
    struct sea_ledger accounted;         /* in the sink's totals */

    void (*on_settled)(void *context);
    void *settled_context;
};

static int create(const struct sea_source_setup *setup, void **out, struct sea_error *error)
{
    const Sea__Ctl__Start *options = setup->options;
    (void)error;
    if (!options->sample_hz)
        return 0;
    struct source *source = *out = SEA_NEW(struct source);
    int32_t pid = setup->owner->process.pid;
    enum sea_kernel_scope scope = sea_kernel_scope_of(options);
    source->loop = setup->session->all->loop;
    source->triggers = setup->session->triggers;
    source->caller = (struct sea_peer){ .process.pid = pid, .exit_fd = -1 };
    if (scope == SEA_CALLERS_CHILDREN)
        source->caller.exit_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    source->method = (struct sea_sampling_method){
        .options = options,
        .scope = scope == SEA_WHOLE_SYSTEM && !setup->owner->is_privileged ? SEA_FILTERED : scope,
        .caller = pid,
        .may_use_timer = setup->session->all->is_private,
        .events = { .hz = options->sample_hz,
                    .uid = setup->is_restricted ? setup->owner->process.uid : SEA_ANY_USER,
                    .with_kernel = !setup->is_restricted,
                    .with_switches = options->n_kernel > 0 },
    };
    return 0;
}

static int prepare(void *state, struct sea_error *error)
{
    struct source *source = state;
    if (sea_sampling_method_choose(&source->method, &source->problem) == 0 ||
        source->method.options->sample_if_possible)
        return 0;
    *error = source->problem;
    return -1;
}

static void add_gap(struct source *source, int64_t ts, int64_t end_ts, uint64_t count, const char *reason)
{
    sea_writer_add_loss(source->sink->writer, &(struct sea_owner){ 0 }, ts, end_ts, count, reason);
    source->lost += count == SEA_UNKNOWN_COUNT ? 0 : count;
}

/* A ring that is too full for a sample still takes the small record that tells of its loss, so there may be one of
 * those for each sample. They make one row for each commit. */
static void note_loss(struct gap *gap, int64_t ts, int64_t end_ts, uint64_t count)
{
    *gap = (struct gap){ gap->count ? SEA_MIN(gap->ts, ts) : ts, SEA_MAX(gap->end_ts, end_ts),
                         gap->count + (uint32_t)count, gap->earlier_count };
}

static void write_gap(struct source *source, struct gap *gap, const char *reason)
{
    if (gap->count)
        add_gap(source, gap->ts, gap->end_ts, gap->count, reason);
    *gap = (struct gap){ .earlier_count = gap->earlier_count + gap->count };
}

/* A ring tells of a loss only with its next record, so the last one is known only from the events' totals. */
static void note_last_loss(struct gap *gap, int64_t ts, uint64_t total)
{
    if (total > gap->earlier_count + gap->count)
        note_loss(gap, ts, ts, total - gap->earlier_count - gap->count);
}

static void write_losses(struct source *source)
{
    write_gap(source, &source->samples_gap, SEA_SAMPLES_LOST);
    write_gap(source, &source->blocked_gap, SEA_BLOCKED_STACKS_LOST);
}

static void take_loss(struct source *source, const struct sea_sampling_event *event, uint16_t cpu, int64_t end_ts)
{
    const struct sea_perf_ring *rings = source->method.events.rings;
    bool is_of_switches = event->ring < arrlenu(rings) && rings[event->ring].is_for_switches;
    note_loss(is_of_switches ? &source->blocked_gap : &source->samples_gap, event->ts, end_ts, event->value);
    if (source->threads.keeps_states)
        sea_kernel_forget(source->sink->threads.kernel, event->ts, end_ts, cpu);
}

static void send_maps(struct source *source, int32_t pid)
{
    int fd = sea_open(&(struct sea_open_request){ .kind = SEA_OPEN_MAPS, .uid = source->method.events.uid, .id = pid });
    sea_helper_send(source->helper, SEA_UNWINDER_FILE, NULL, 0, SEA_MAX(fd, -1));
    sea_os_close(fd);
}

static void send_memory(struct source *source, const struct sea_sampling_event *event)
{
    int fd = sea_open_here(
        &(struct sea_open_request){ .kind = SEA_OPEN_MEMORY, .uid = source->method.events.uid, .id = event->pid });
    if (fd == -EACCES || fd == -EPERM)
        sea_writer_add_diagnostic(source->sink->writer, sea_sampled_process_owner(&source->threads, event).upid,
                                  "python_unreadable", 1);
    sea_helper_send(source->helper, SEA_UNWINDER_FILE, NULL, 0, SEA_MAX(fd, -1));
    sea_os_close(fd);
}

static bool on_message(void *context, uint32_t type, const void *body_untrusted, size_t bytes)
{
    struct source *source = context;
    struct sea_sample_queue *queue = source->threads.queue;
    const struct sea_perf_ring *rings = source->method.events.rings;
    struct sea_sampling_event event;
    if (bytes < sizeof(event))
        return false;
    memcpy(&event, body_untrusted, sizeof(event));
    event.ts = SEA_MAX(sea_clamp_time(event.ts), source->sink->start_ts);
    const char *tail = (const char *)body_untrusted + sizeof(event);
    bytes -= sizeof(event);
    uint16_t cpu = event.ring < arrlenu(rings) ? (uint16_t)(rings[event.ring].cpu % SEA_MAX_CPUS) : 0;
    switch (type) {
    case SEA_SAMPLING_LOST:
        if (bytes != sizeof(int64_t))
            return false;
        take_loss(source, &event, cpu, sea_clamp_time(*(const int64_t *)tail));
        return true;
    case SEA_SAMPLING_THROTTLED:
    case SEA_SAMPLING_MISSED:
        sea_writer_add_diagnostic(source->sink->writer, sea_sampled_process_owner(&source->threads, &event).upid,
                                  type == SEA_SAMPLING_MISSED ? "thread_not_sampled" : "sampling_throttled",
                                  SEA_MAX(event.value, 1));
        return true;
    case SEA_SAMPLING_ADD_FILE:
        if (bytes <= sizeof(struct sea_sampled_file) || tail[bytes - 1])
            return false;
        sea_sample_queue_add_file(queue, (uint32_t)event.value, event.pid, (const struct sea_sampled_file *)tail);
        return true;
    case SEA_SAMPLING_REMOVE_FILE:
        sea_sample_queue_remove_file(queue, (uint32_t)event.value);
        return true;
    case SEA_SAMPLING_WANT_FILE:
        sea_helper_send(source->helper, SEA_UNWINDER_FILE, NULL, 0,
                        sea_sample_queue_file_fd(queue, (uint32_t)event.value));
        return true;
    case SEA_SAMPLING_WANT_MAPS:
        send_maps(source, event.pid);
        return true;
    case SEA_SAMPLING_WANT_MEMORY:
        send_memory(source, &event);
        return true;
    case SEA_SAMPLING_PYTHON_FUNCTION:
        if (!bytes || tail[bytes - 1] || strlen(tail) + 1 == bytes || event.value - 1 >= SEA_MAX_PYTHON_FUNCTIONS)
            return false;
        sea_sample_queue_add_function(
            queue, (uint32_t)event.value,
            &(struct sea_symbol){ tail, tail + strlen(tail) + 1, .line = (uint32_t)event.tid });
        return true;
    case SEA_SAMPLING_PYTHON_UNKNOWN:
        sea_writer_add_diagnostic(source->sink->writer, sea_sampled_process_owner(&source->threads, &event).upid,
                                  "python_unsupported", 1);
        return true;
    case SEA_SAMPLING_SYNCED:
        if (!source->method.events.is_connected)
            sea_perf_events_connect(&source->method.events);
        return source->unanswered_syncs && source->unanswered_syncs--;
    default:
        if (type <= SEA_SAMPLING_PROCESS_GONE && event.pid > 0 && (event.tid > 0 || type == SEA_SAMPLING_PROCESS_GONE))
            sea_sampled_threads_take(&source->threads, type, &event, cpu, tail, bytes);
        return type <= SEA_SAMPLING_PROCESS_GONE;
    }
}

static void on_failure(void *context);

static void start_helper(struct source *source)
{
    const struct sea_sampling_method *method = &source->method;
    int *fds = NULL;
    uint32_t switch_rings = 0;
    SEA_EACH(ring, method->events.rings) {
        arrput(fds, ring->fd);
        switch_rings += ring->is_for_switches;
    }
    if (method->timer_socket)
        arrput(fds, method->timer_socket);
    const struct sea_helper_options options = {
        .program = "seatrace-unwind", .fds = fds, .on_message = on_message, .on_failure = on_failure, .context = source
    };
    const struct sea_unwinder_setup setup = {
        .start_ts = source->sink->start_ts,
        .period_ns = (uint64_t)SEA_NS_PER_SECOND / method->events.hz,
        .ring_bytes = method->events.ring_bytes,
        .ring_count = (uint32_t)arrlenu(method->events.rings),
        .flags = (method->events.with_kernel ? SEA_SAMPLES_KERNEL : 0) |
                 (method->scope == SEA_FILTERED ? SEA_SAMPLES_ATTACHED : 0),
        .uid = source->sink->filter.owner,
        .switch_ring_count = switch_rings,
    };
    struct sea_error error;
    if ((source->helper = sea_helper_start(source->loop, &options, &error))) {
        sea_helper_send(source->helper, SEA_UNWINDER_SETUP, &setup, sizeof(setup), -1);
        source->unanswered_syncs++; /* its first answer says that it has mapped the rings */
        sea_helper_send(source->helper, SEA_UNWINDER_SYNC, NULL, 0, -1);
    } else {
        sea_log("%s; nothing is sampled", error.text);
        add_gap(source, sea_now_ns(), sea_now_ns(), SEA_UNKNOWN_COUNT, "unwinder_failed");
    }
    arrfree(fds);
}

/* The next helper starts with empty rings, and reads the processes' mappings from /proc. */
static void on_failure(void *context)
{
    struct source *source = context;
    int64_t now = sea_now_ns();
    sea_helper_stop(source->helper);
    source->helper = NULL;
    source->unanswered_syncs = 0;
    source->method.events.is_connected = false;
    sea_sample_queue_remove_files(source->threads.queue);
    add_gap(source, now, now, SEA_UNKNOWN_COUNT, "unwinder_failed");
    if (source->is_recording && source->restarts++ < MAX_RESTARTS)
        start_helper(source);
    else
        sea_perf_events_stop(&source->method.events);
}

/* Returns whether all events until now have been taken. */
static bool sync_with_helper(struct source *source, enum sea_unwinder_command command, int64_t wait_ms)
{
    if (!source->helper)
        return true;
    int64_t deadline_ts = sea_now_ns() + wait_ms * SEA_NS_PER_MS;
    source->unanswered_syncs++;
    sea_helper_send(source->helper, command, NULL, 0, -1);
    while (source->unanswered_syncs && sea_helper_wait(source->helper, deadline_ts))
        continue;
    source->synced_at = sea_now_ns();
    return !source->unanswered_syncs;
}

/* The samples from before an exec must not go to the row of the program that is about to register. */
static void before_registering(void *context)
{
    struct source *source = context;
    if (!source->unanswered_syncs && sea_now_ns() - source->synced_at > WAIT_FOR_PRODUCER_MS * SEA_NS_PER_MS)
        sync_with_helper(source, SEA_UNWINDER_SYNC, WAIT_FOR_PRODUCER_MS);
}

static void on_jit_method(void *context, int32_t pid, const struct sea_jit_method *method)
{
    sea_sampled_threads_add_method(context, pid, method);
}

static bool wants_all(const struct source *source)
{
    const Sea__Ctl__Start *options = source->method.options;
    return source->method.scope != SEA_CALLERS_CHILDREN ||
           !(options->n_pids || options->n_processes || options->n_units || options->n_cgroups) ||
           sea_filter_names_process(&source->sink->filter, &source->caller.process);
}

static void start(void *state, struct sea_sink *sink)
{
    struct source *source = state;
    struct sea_sampling_method *method = &source->method;
    if (*source->problem.text) {
        sea_writer_set_meta(sink->writer, "sample_problem", sea_text(source->problem.text));
        return;
    }
    bool has_ftrace = method->options->n_kernel;
    source->sink = sink;
    source->is_recording = true;
    source->threads = (struct sea_sampled_threads){ .sink = sink,
                                                    .queue = sea_sample_queue_new(sink, method->events.uid),
                                                    .uid = method->events.uid,
                                                    .keeps_lives = !has_ftrace,
                                                    .keeps_states = !has_ftrace && method->events.rings &&
                                                                    !method->options->aggregate,
                                                    .wants_all = wants_all(source) };
    sea_sampled_threads_start(&source->threads);
    sea_registry_kernel(&sink->threads);
    sea_registry_listen(&sink->threads, (struct sea_registry_listener){ source, .catch_up = before_registering });
    sink->timer_setting = method->timer_setting;
    sink->on_jit_method = on_jit_method;
    sink->jit_context = &source->threads;
    sea_sampling_method_describe(method, sink->writer);
    start_helper(source);
    if (method->events.rings && !sync_with_helper(source, SEA_UNWINDER_SYNC, WAIT_FOR_HELPER_MS))
        add_gap(source, sink->start_ts, sea_now_ns(), SEA_UNKNOWN_COUNT, "unwinder_failed");
    sea_sampling_method_attach(method, &source->threads);
}

static const char *poll_source(void *state, bool may_read)
{
    struct source *source = state;
    if (!source->is_recording)
        return NULL;
    int64_t now = sea_now_ns();
    if (source->helper)
        sea_helper_pause(source->helper, !may_read);
    sea_sample_queue_store(source->threads.queue, false);
    if (now < source->search_at)
        return NULL;
    source->search_at = now + SEARCH_EVERY_MS * SEA_NS_PER_MS;
    sea_symbols_resolve(source->sink->symbols);
    if (source->helper)
        sea_sampling_method_attach(&source->method, &source->threads);
    if (may_read && now >= source->prune_at) {
        source->prune_at = now + PRUNE_EVERY_MS * SEA_NS_PER_MS;
        sea_sampled_threads_prune(&source->threads, now);
        sea_sample_queue_prune(source->threads.queue, now);
        sea_perf_events_prune(&source->method.events);
    }
    bool is_orphan = source->caller.exit_fd >= 0 && !sea_peer_is_alive(&source->caller);
    return is_orphan ? SEA_KERNEL_CALLER_ENDED : NULL;
}

/* Returns whether all samples until now are in the queue, with their names. */
static bool wait_for_helpers(struct source *source)
{
    bool has_samples = sync_with_helper(source, SEA_UNWINDER_SYNC, WAIT_FOR_SNAPSHOT_MS);
    return sea_symbols_wait(source->sink->symbols, sea_now_ns() + WAIT_FOR_SNAPSHOT_MS * SEA_NS_PER_MS) && has_samples;
}

static void catch_up(void *state)
{
    struct source *source = state;
    if (!source->is_recording)
        return;
    wait_for_helpers(source);
    sea_sample_queue_store(source->threads.queue, true);
}

/* A trigger's snapshot waits for a commit before which the queue has been emptied. */
static bool has_backlog(const void *state)
{
    const struct source *source = state;
    return source->is_recording && !source->is_caught_up;
}

static void flush(void *state, int64_t ts)
{
    struct source *source = state;
    if (!source->sink)
        return;
    source->is_caught_up = source->is_recording && sea_triggers_are_due(source->triggers, ts, false) &&
                           (wait_for_helpers(source) || sea_triggers_are_due(source->triggers, ts, true));
    if (source->is_caught_up)
        sea_sample_queue_store(source->threads.queue, true);
    write_losses(source);
    if (source->is_recording && source->threads.keeps_states)
        source->states = sea_kernel_stored(source->sink->threads.kernel);
    const struct sea_ledger ledger = { source->states + sea_sample_queue_stored(source->threads.queue), source->lost };
    sea_writer_set_sample_ledger(source->sink->writer, &ledger);
    source->sink->stored += ledger.stored - source->accounted.stored;
    source->sink->dropped += ledger.dropped - source->accounted.dropped;
    source->accounted = ledger;
}

static void stop(void *state, const char *loss_reason)
{
    struct source *source = state;
    (void)loss_reason; /* what the rings hold is small once it is unwound */
    if (!source->is_recording)
        return;
    source->is_recording = false;
    sea_perf_events_stop(&source->method.events);
    bool is_whole = sync_with_helper(source, SEA_UNWINDER_END, WAIT_FOR_HELPER_MS);
    sea_helper_stop(source->helper);
    int64_t now = sea_now_ns();
    if (!is_whole)
        add_gap(source, now, now, SEA_UNKNOWN_COUNT, "unwinder_failed");
    note_last_loss(&source->samples_gap, now, source->method.events.lost_samples);
    note_last_loss(&source->blocked_gap, now, source->method.events.lost_switches);
    write_losses(source);
    source->sink->on_jit_method = NULL;
    source->sink->timer_setting = NULL;
    sea_sampled_threads_release(&source->threads);
    if (source->threads.keeps_lives)
        source->states = sea_registry_close_kernel(&source->sink->threads, now);
    sea_registry_leave(&source->sink->threads, source, now);
}

static void on_named(void *context)
{
    struct source *source = context;
    sea_sample_queue_store(source->threads.queue, true);
    flush(source, 0);
    sea_sample_queue_free(source->threads.queue);
    source->on_settled(source->settled_context);
}

static void settle(void *state, uv_loop_t *loop, void (*on_settled)(void *context), void *context)
{
    struct source *source = state;
    (void)loop;
    source->on_settled = on_settled;
    source->settled_context = context;
    if (source->sink)
        sea_symbols_when_idle(source->sink->symbols, on_named, source);
    else
        on_settled(context);
}

static void free_source(void *state)
{
    struct source *source = state;
    sea_sampling_method_release(&source->method);
    sea_peer_release(&source->caller);
    free(source);
}

const struct sea_source_ops sea_sampling_source_ops = { .create = create,
                                                        .prepare = prepare,
                                                        .start = start,
                                                        .poll = poll_source,
                                                        .has_backlog = has_backlog,
                                                        .catch_up = catch_up,
                                                        .flush = flush,
                                                        .stop = stop,
                                                        .settle = settle,
                                                        .free = free_source };
