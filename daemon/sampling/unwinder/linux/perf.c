#include "daemon/sampling/unwinder/linux/perf.h"

#include "base/memory.h"
#include "daemon/sampling/unwinder/linux/callers.h"
#include "daemon/sampling/unwinder/linux/output.h"
#include "daemon/sampling/unwinder/linux/python_functions.h"
#include "daemon/sampling/unwinder/linux/rings.h"
#include "daemon/sampling/unwinder/python/linux/python.h"

/* A thread's timer counts on each CPU separately, so its samples may lag or lead its time by a period or so. */
enum { SLACK_PERIODS = 2 };

struct thread {
    int32_t pid, tid;
    int64_t running_since;             /* up to when `unsampled_ns` counts, or 0 while it is off the CPU */
    int64_t unsampled_ns;              /* time on the CPU that no sample stands for */
    struct sea_sampling_event blocked; /* since its `ts`, or 0 */
    struct sea_code_frame *blocked_frames;
    uint64_t *event_ids; /* by ring */
};

static struct sea_unwinder_setup setup;
static struct sea_map threads;

bool sea_perf_open(const struct sea_unwinder_setup *given)
{
    setup = *given;
    return sea_rings_open(given);
}

static struct thread *thread_of(int32_t pid, int32_t tid)
{
    struct thread *thread = sea_map_find_or_add(&threads, &tid, sizeof(tid), sizeof(*thread));
    thread->pid = pid;
    thread->tid = tid;
    return thread;
}

/* Without the right to sample the kernel, the timer gives nothing while a thread is in it. Nor does it ever while
 * interrupts are off or a hypervisor holds the CPU. That time is stored as samples without frames, spread over the
 * stretch. */
static void count_time(struct thread *thread, int64_t ts)
{
    int64_t period = (int64_t)setup.period_ns, since = thread->running_since;
    if (!since || ts <= since)
        return;
    thread->running_since = ts;
    for (thread->unsampled_ns += ts - since; thread->unsampled_ns >= (SLACK_PERIODS + 1) * period;) {
        int64_t at = SEA_MAX(ts - thread->unsampled_ns + period, since);
        thread->unsampled_ns -= period;
        uint32_t flags = setup.flags & SEA_SAMPLES_KERNEL ? 0 : SEA_SAMPLING_IS_IN_KERNEL;
        sea_emit(SEA_SAMPLING_SAMPLE,
                 (struct sea_sampling_event){ at, thread->pid, thread->tid, setup.period_ns, .flags = flags }, NULL, 0);
    }
}

static void end_blocking(struct thread *thread, int64_t ts)
{
    if (thread->blocked.ts && ts > thread->blocked.ts) {
        thread->blocked.value = (uint64_t)(ts - thread->blocked.ts);
        sea_emit(SEA_SAMPLING_SAMPLE, thread->blocked, thread->blocked_frames,
                 arrlenu(thread->blocked_frames) * sizeof(*thread->blocked_frames));
    }
    thread->blocked.ts = 0;
}

/* What is left of its time matters where thousands of processes each run for less than a period. */
static void end_thread(struct thread *thread, int64_t ts)
{
    if (thread->unsampled_ns > 0)
        sea_emit(SEA_SAMPLING_SAMPLE,
                 (struct sea_sampling_event){ ts, thread->pid, thread->tid, (uint64_t)thread->unsampled_ns }, NULL, 0);
    sea_python_forget(thread->pid, thread->tid);
    arrfree(thread->blocked_frames);
    free(thread->event_ids);
    sea_map_remove(&threads, thread);
}

static size_t unwind(const struct sea_perf_record *record, struct sea_code_frame *frames, bool *is_cut)
{
    size_t count = 0;
    for (size_t i = 0; i < record->sample.chain_length && count < SEA_MAX_SAMPLE_FRAMES / 2; i++) {
        if (record->sample.chain[i] < PERF_CONTEXT_MAX) {
            frames[count] = (struct sea_code_frame){ record->sample.chain[i] - (count > 0), SEA_IN_KERNEL };
            count++;
        }
    }
    struct sea_thread_state state;
    *is_cut = false;
    if (!sea_perf_thread_state(&sea_ring_layout, record, &state))
        return count;
    size_t user =
        sea_unwind_sample(record->pid, record->tid, &state, frames + count, SEA_MAX_SAMPLE_FRAMES - count, is_cut);
    /* During an exec, the registers are still those of the program that has gone. */
    return count && frames[count].file == SEA_IN_NOTHING ? count : count + user;
}

void sea_perf_keep_python_functions(void)
{
    for (const struct thread *thread = sea_map_first(&threads); thread; thread = sea_map_next(thread))
        sea_python_functions_keep(thread->blocked_frames, arrlenu(thread->blocked_frames));
}

static bool is_for_switches(uint32_t ring)
{
    return ring >= setup.ring_count - setup.switch_ring_count;
}

static void take_sample(struct thread *thread, const struct sea_perf_record *record, struct sea_sampling_event event)
{
    static struct sea_code_frame frames[SEA_MAX_SAMPLE_FRAMES];
    bool is_cut;
    size_t count = unwind(record, frames, &is_cut);
    event.flags = is_cut ? SEA_SAMPLING_IS_CUT : 0;
    if (is_for_switches(event.ring)) {
        event.flags |= SEA_SAMPLING_IS_BLOCKED;
        thread->blocked = event;
        arrsetlen(thread->blocked_frames, count);
        if (count)
            memcpy(thread->blocked_frames, frames, count * sizeof(*frames));
        return;
    }
    int64_t period = (int64_t)setup.period_ns;
    thread->unsampled_ns -= period;
    count_time(thread, record->ts);
    thread->unsampled_ns = SEA_MAX(thread->unsampled_ns, -SLACK_PERIODS * period);
    thread->running_since = record->ts;
    event.value = setup.period_ns;
    sea_emit(SEA_SAMPLING_SAMPLE, event, frames, count * sizeof(*frames));
}

static void take_switch(struct thread *thread, const struct sea_perf_record *record, struct sea_sampling_event event)
{
    bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    if (is_out)
        count_time(thread, record->ts);
    else
        end_blocking(thread, record->ts);
    thread->running_since = is_out ? 0 : record->ts;
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) {
        event.flags = SEA_SAMPLING_IS_PREEMPTED;
        thread->blocked.ts = 0;
    }
    sea_emit(is_out ? SEA_SAMPLING_SWITCH_OUT : SEA_SAMPLING_SWITCH_IN, event, NULL, 0);
}

static void take_name(struct thread *thread, const struct sea_perf_record *record, struct sea_sampling_event event)
{
    bool is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
    if (is_exec) {
        count_time(thread, record->ts);
        thread->running_since = record->ts;
        sea_forget_process(record->pid);
        sea_trust_mappings(record->pid, true);
    }
    sea_emit_name(is_exec ? SEA_SAMPLING_EXEC : SEA_SAMPLING_RENAME, event, record->name);
}

static void take_fork(const struct sea_perf_record *record, struct sea_sampling_event event)
{
    if (record->pid != record->parent.pid) {
        sea_forget_process(record->pid);
        sea_processes_fork(&sea_sampled_processes, record->parent.pid, record->pid);
        sea_trust_mappings(record->pid, sea_are_mappings_trusted(record->parent.pid));
    }
    event.value = (uint64_t)record->parent.tid;
    sea_emit(SEA_SAMPLING_FORK, event, NULL, 0);
}

static void take_loss(const struct sea_perf_record *record, uint32_t ring, int64_t previous_ts)
{
    if (!is_for_switches(ring)) {
        sea_trust_no_mappings();
        sea_callers_forget();
        for (struct thread *thread = sea_map_first(&threads); thread; thread = sea_map_next(thread))
            thread->running_since = thread->blocked.ts = 0;
    }
    sea_emit(SEA_SAMPLING_LOST, (struct sea_sampling_event){ previous_ts, .value = record->lost, .ring = ring },
             &record->ts, sizeof(record->ts));
}

/* A thread that has two sets of events is heard through the first that speaks. */
static bool is_repeated(const struct sea_perf_record *record, uint32_t ring)
{
    struct thread *thread = sea_map_find(&threads, &record->running_tid, sizeof(record->running_tid));
    if (!thread || !(setup.flags & SEA_SAMPLES_ATTACHED))
        return false;
    if (!thread->event_ids)
        thread->event_ids = sea_zalloc(sizeof(*thread->event_ids) * setup.ring_count);
    uint64_t *id = &thread->event_ids[ring];
    *id = *id ? *id : record->id;
    return *id != record->id;
}

static void take(uint32_t ring, const struct sea_perf_record *record, int64_t previous_ts)
{
    if (record->type == PERF_RECORD_LOST) {
        take_loss(record, ring, previous_ts);
        return;
    }
    if (record->pid <= 0 || record->tid <= 0) /* an idle CPU, or a thread that has given up its id */
        return;
    struct thread *thread = thread_of(record->pid, record->tid);
    if (is_repeated(record, ring))
        return;
    struct sea_sampling_event event = { record->ts, record->pid, record->tid, .ring = ring };
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        take_sample(thread, record, event);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        take_switch(thread, record, event);
        break;
    case PERF_RECORD_MMAP2:
        sea_processes_map(&sea_sampled_processes, record->pid, &record->mapping);
        break;
    case PERF_RECORD_COMM:
        take_name(thread, record, event);
        break;
    case PERF_RECORD_FORK:
        take_fork(record, event);
        break;
    case PERF_RECORD_EXIT:
        count_time(thread, record->ts);
        end_thread(thread, record->ts);
        sea_emit(SEA_SAMPLING_EXIT, event, NULL, 0);
        break;
    case PERF_RECORD_THROTTLE:
        sea_emit(SEA_SAMPLING_THROTTLED, event, NULL, 0);
        break;
    default:
        break;
    }
}

/* No record tells of a process's end, and that of a thread's may have been lost. Whatever has gone before the rings are
 * read has no record left afterwards. */
static struct sea_sampling_event *list_gone(void)
{
    struct sea_sampling_event *gone = NULL;
    for (const struct thread *thread = sea_map_first(&threads); thread; thread = sea_map_next(thread))
        if (sea_is_gone(thread->pid, thread->tid))
            arrput(gone, ((struct sea_sampling_event){ .pid = thread->pid, .tid = thread->tid }));
    for (const void *process = sea_map_first(&sea_sampled_processes.by_pid); process; process = sea_map_next(process))
        if (sea_is_gone(*(const int32_t *)sea_map_key(process), 0))
            arrput(gone, ((struct sea_sampling_event){ .pid = *(const int32_t *)sea_map_key(process) }));
    return gone;
}

void sea_perf_read(bool sweeps, bool is_end)
{
    struct sea_sampling_event *gone = sweeps ? list_gone() : NULL;
    int64_t now = sea_rings_read(take);
    SEA_EACH(each, gone) {
        struct thread *thread = sea_map_find(&threads, &each->tid, sizeof(each->tid));
        each->ts = now;
        if (!each->tid) {
            sea_end_process(each->pid, now);
        } else if (thread) {
            end_thread(thread, now);
            sea_emit(SEA_SAMPLING_EXIT, *each, NULL, 0);
        }
    }
    arrfree(gone);
    for (struct thread *thread = sea_map_first(&threads); thread && is_end; thread = sea_map_next(thread))
        end_blocking(thread, now);
}
