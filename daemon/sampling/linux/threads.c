#include "daemon/sampling/linux/threads.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/kernel/linux/proc.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

/* The kernel's samples of a thread go on for a moment after it has told of the exit. */
#define DYING_NS (100 * SEA_NS_PER_MS)
enum { NORMAL_PRIORITY = 120 };

/* One program: an exec starts another. */
struct process {
    bool is_wanted, is_gone;
    int16_t priority;
    int64_t born_wall_ns; /* 0 if it was there before the session */
    struct sea_jit_names *jit;
    struct sea_map sampled; /* the utids of threads that have a track of samples */
    struct sea_peer peer;   /* described only for its threads' ids in a container */
};

/* A short-lived thread has gone before /proc is asked, so the event's own facts stand in. */
static int32_t find_thread(void *context, int32_t tid, char comm[SEA_COMM_BYTES])
{
    const struct sea_sampled_threads *threads = context;
    memcpy(comm, threads->name, SEA_COMM_BYTES);
    int32_t pid = sea_proc_lookup.thread(NULL, tid, comm);
    return threads->event ? threads->event->pid : pid;
}

static bool name_process(void *context, struct sea_process *facts)
{
    const struct sea_sampled_threads *threads = context;
    if (!sea_proc_lookup.name(NULL, facts)) {
        facts->uid = threads->sink->filter.owner;
        facts->name = sea_strdup(*threads->name ? threads->name : NULL);
        facts->host = sea_host_name();
    }
    return true;
}

void sea_sampled_threads_start(struct sea_sampled_threads *threads)
{
    threads->tasks = (struct sea_tasks){ &threads->sink->threads,
                                         { find_thread, name_process, sea_proc_lookup.describe, threads },
                                         .start_ts = threads->sink->start_ts,
                                         .lacks_states = !threads->keeps_states };
}

static void end_process(struct sea_sampled_threads *threads, struct process *process)
{
    for (const void *utid = sea_map_first(&process->sampled); utid; utid = sea_map_next(utid))
        sea_sample_queue_end_thread(threads->queue, *(const uint32_t *)sea_map_key(utid));
    sea_map_clear(&process->sampled);
    if (process->jit)
        sea_sample_queue_end_process(threads->queue, process->jit);
    sea_peer_release(&process->peer);
    sea_map_remove(&threads->processes, process);
}

void sea_sampled_threads_release(struct sea_sampled_threads *threads)
{
    for (struct process *process; (process = sea_map_first(&threads->processes));)
        end_process(threads, process);
}

static bool is_wanted(struct sea_sampled_threads *threads, int32_t pid)
{
    struct sea_filter *filter = &threads->sink->filter;
    struct sea_peer peer = { .process = { .pid = pid }, .exit_fd = -1 };
    bool wanted = sea_filter_names_process(filter, &(struct sea_process){ .pid = pid, .name = threads->name }) ||
                  (sea_proc_describe(&peer) && sea_filter_wants_process(filter, &peer, 0));
    sea_peer_release(&peer);
    return wanted;
}

static struct process *find_process(const struct sea_sampled_threads *threads, int32_t pid)
{
    return sea_map_find(&threads->processes, &pid, sizeof(pid));
}

static struct process *add_process(struct sea_sampled_threads *threads, int32_t pid, bool inherits_wanted)
{
    struct process *process = find_process(threads, pid);
    if (process)
        end_process(threads, process);
    process = sea_map_add(&threads->processes, &pid, sizeof(pid), sizeof(*process));
    process->is_wanted = threads->wants_all || inherits_wanted || is_wanted(threads, pid);
    int nice = getpriority(PRIO_PROCESS, (id_t)pid);
    process->priority = (int16_t)(NORMAL_PRIORITY + (nice == -1 ? 0 : nice));
    process->peer = (struct sea_peer){ .process = { .pid = pid }, .exit_fd = -1 };
    return process;
}

static struct process *process_of(struct sea_sampled_threads *threads, int32_t pid)
{
    struct process *process = find_process(threads, pid);
    return process ? process : add_process(threads, pid, false);
}

static struct sea_jit_names *jit_of(struct sea_sampled_threads *threads, struct process *process, int32_t pid)
{
    if (!process->jit) {
        const struct sea_process *facts = &sea_registry_process(&threads->sink->threads, pid)->facts;
        process->jit = SEA_NEW(struct sea_jit_names);
        *process->jit = (struct sea_jit_names){ threads->sink, pid,          facts->ns_pid ? facts->ns_pid : pid,
                                                facts->uid,    threads->uid, process->born_wall_ns };
    }
    return process->jit;
}

/* Finds or adds. `seems` is its state if it is new. */
static struct sea_known_thread *thread_of(struct sea_sampled_threads *threads, int32_t pid, int32_t tid, int64_t ts,
                                          enum sea_state seems, uint16_t cpu)
{
    struct sea_known_thread *thread = sea_registry_find_thread(&threads->sink->threads, tid);
    if (!thread || ts - DYING_NS > thread->life.ended_at) {
        char comm[SEA_COMM_BYTES];
        find_thread(threads, tid, comm);
        thread = sea_tasks_add_listed(&threads->tasks, pid, tid, comm, sea_now_ns());
    }
    thread->last_seen_at = ts;
    if (threads->keeps_states && !thread->is_followed)
        sea_tasks_follow(&threads->tasks, thread, ts, seems, cpu);
    sea_registry_thread_owner(&threads->sink->threads, thread);
    return thread;
}

static void take_switch(struct sea_sampled_threads *threads, struct sea_known_thread *thread, enum sea_state to,
                        int16_t priority, uint16_t cpu)
{
    if (!threads->keeps_states || !thread->states)
        return;
    struct sea_kernel_switch change = {
        .previous_state = to, .previous_priority = priority, .next_priority = priority, .lacks_wakeups = true
    };
    *(to == SEA_RUNNING ? &change.next : &change.previous) = thread->states;
    sea_kernel_switch(threads->sink->threads.kernel, threads->event->ts, cpu, &change);
}

static void take_fork(struct sea_sampled_threads *threads, const struct sea_sampling_event *event, uint16_t cpu)
{
    const struct sea_known_thread *parent = sea_registry_find_thread(&threads->sink->threads, (int32_t)event->value);
    bool is_thread = event->pid != event->tid;
    if (!is_thread) {
        const struct process *above = parent ? find_process(threads, parent->owner.pid) : NULL;
        add_process(threads, event->pid, above && above->is_wanted)->born_wall_ns =
            sea_wall_ns() - (sea_now_ns() - event->ts);
    }
    if (!parent || !threads->keeps_lives || !process_of(threads, event->pid)->is_wanted)
        return;
    struct sea_known_thread *child = sea_tasks_fork(&threads->tasks, event->ts, parent, event->tid, is_thread);
    if (!threads->keeps_states)
        return;
    sea_tasks_follow(&threads->tasks, child, event->ts, SEA_UNKNOWN_STATE, cpu);
    sea_kernel_wake(threads->sink->threads.kernel, event->ts, cpu, child->states, parent->states, SEA_FORKED);
}

static void take_exec(struct sea_sampled_threads *threads, const struct sea_sampling_event *event, uint16_t cpu)
{
    struct process *process = find_process(threads, event->pid);
    /* A producer may have told of this program's code already. */
    const struct sea_known_process *known = sea_registry_find_process(&threads->sink->threads, event->pid);
    if (!process || !known || known->registered_at < event->ts)
        process = add_process(threads, event->pid, process && process->is_wanted);
    process->born_wall_ns = sea_wall_ns() - (sea_now_ns() - event->ts);
    if (!process->is_wanted || !threads->keeps_lives)
        return;
    /* The first thread has exited if another one called exec. */
    struct sea_known_thread *thread =
        sea_tasks_add_listed(&threads->tasks, event->pid, event->pid, threads->name, event->ts);
    if (threads->keeps_states)
        sea_tasks_follow(&threads->tasks, thread, event->ts, SEA_RUNNING, cpu);
    memcpy(thread->comm, threads->name, sizeof(thread->comm));
    sea_tasks_exec(&threads->tasks, event->ts, event->pid, event->pid, threads->name);
}

static void take_process_end(struct sea_sampled_threads *threads, const struct sea_sampling_event *event)
{
    struct process *process = find_process(threads, event->pid);
    struct sea_known_process *known = sea_registry_find_process(&threads->sink->threads, event->pid);
    if (process)
        end_process(threads, process);
    if (known && threads->keeps_lives && sea_process_parent(event->pid, (char[SEA_TASK_NAME_BYTES]){ 0 }) < 0)
        known->life.ended_at = event->ts;
}

/* A thread that has gone before its id here was found counts as the process's first. */
static int32_t outer_tid(struct process *process, const struct sea_sampling_event *event)
{
    if (!(event->flags & SEA_SAMPLING_HAS_INNER_TID))
        return event->tid;
    if (!process->peer.is_described)
        sea_proc_describe(&process->peer);
    int32_t tid = process->peer.has_own_pids ? sea_peer_find_thread(&process->peer, event->tid) : 0;
    return tid ? tid : event->pid;
}

static void take_of_thread(struct sea_sampled_threads *threads, enum sea_sampling_type type,
                           const struct sea_sampling_event *event, uint16_t cpu, const void *tail, size_t bytes)
{
    struct process *process = process_of(threads, event->pid);
    if (!process->is_wanted)
        return;
    int32_t tid = outer_tid(process, event);
    struct sea_known_thread *thread = thread_of(threads, event->pid, tid, event->ts,
                                                type == SEA_SAMPLING_SWITCH_IN ? SEA_UNKNOWN_STATE : SEA_RUNNING, cpu);
    const uint32_t *utid = &thread->owner.utid;
    if (type == SEA_SAMPLING_SAMPLE) {
        sea_map_find_or_add(&process->sampled, utid, sizeof(*utid), 0);
        sea_sample_queue_add(threads->queue, &thread->owner, jit_of(threads, process, event->pid), event, tail,
                             bytes / sizeof(struct sea_code_frame));
    } else if (type == SEA_SAMPLING_RENAME) {
        if (threads->keeps_lives)
            sea_tasks_rename(&threads->tasks, thread, threads->name);
    } else if (type == SEA_SAMPLING_EXIT) {
        take_switch(threads, thread, SEA_DEAD, process->priority, cpu);
        sea_sample_queue_end_thread(threads->queue, *utid);
        sea_map_remove(&process->sampled, sea_map_find_or_add(&process->sampled, utid, sizeof(*utid), 0));
        if (threads->keeps_lives && thread->life.ended_at == SEA_NEVER)
            sea_registry_end_thread(&threads->sink->threads, thread, event->ts);
    } else {
        enum sea_state off = event->flags & SEA_SAMPLING_IS_PREEMPTED ? SEA_RUNNABLE : SEA_SLEEPING;
        take_switch(threads, thread, type == SEA_SAMPLING_SWITCH_IN ? SEA_RUNNING : off, process->priority, cpu);
    }
}

void sea_sampled_threads_take(struct sea_sampled_threads *threads, enum sea_sampling_type type,
                              const struct sea_sampling_event *event, uint16_t cpu, const void *tail_untrusted,
                              size_t bytes)
{
    threads->event = event;
    memset(threads->name, 0, sizeof(threads->name));
    if (type == SEA_SAMPLING_EXEC || type == SEA_SAMPLING_RENAME)
        memcpy(threads->name, tail_untrusted, SEA_MIN(bytes, sizeof(threads->name) - 1));
    const struct sea_known_thread *known = sea_registry_find_thread(&threads->sink->threads, event->tid);
    if (type == SEA_SAMPLING_FORK)
        take_fork(threads, event, cpu);
    else if (type == SEA_SAMPLING_EXEC)
        take_exec(threads, event, cpu);
    else if (type == SEA_SAMPLING_PROCESS_GONE)
        take_process_end(threads, event);
    else if (type != SEA_SAMPLING_EXIT || (known && (known->life.ended_at == SEA_NEVER || !threads->keeps_lives)))
        take_of_thread(threads, type, event, cpu, tail_untrusted, bytes);
    threads->event = NULL;
}

struct sea_owner sea_sampled_process_owner(struct sea_sampled_threads *threads, const struct sea_sampling_event *event)
{
    if (event->pid <= 0 || !process_of(threads, event->pid)->is_wanted)
        return (struct sea_owner){ 0 };
    const struct sea_known_thread *first = thread_of(threads, event->pid, event->pid, event->ts, SEA_UNKNOWN_STATE, 0);
    return (struct sea_owner){ first->owner.upid, .pid = event->pid };
}

void sea_sampled_threads_follow(struct sea_sampled_threads *threads, int32_t pid)
{
    process_of(threads, pid);
    if (threads->keeps_states)
        sea_proc_follow_process(&threads->tasks, pid, sea_now_ns());
}

/* The helper tells of the end of those processes only that it has had samples or mappings of. */
void sea_sampled_threads_prune(struct sea_sampled_threads *threads, int64_t now)
{
    for (struct process *process = sea_map_first(&threads->processes), *next; process; process = next) {
        next = sea_map_next(process);
        bool was_gone = process->is_gone;
        process->is_gone = kill(process->peer.process.pid, 0) < 0 && errno == ESRCH;
        if (was_gone && process->is_gone)
            end_process(threads, process);
    }
    if (threads->keeps_lives)
        sea_tasks_prune(&threads->tasks, now);
}

bool sea_sampled_threads_has_process(const struct sea_sampled_threads *threads, int32_t pid)
{
    return find_process(threads, pid) != NULL;
}

void sea_sampled_threads_add_method(struct sea_sampled_threads *threads, int32_t pid,
                                    const struct sea_jit_method *method)
{
    sea_jit_map_add(&jit_of(threads, process_of(threads, pid), pid)->map,
                    &(struct sea_jit_function){ method->address, method->size, method->ts, (char *)method->name,
                                                (char *)method->file, (char *)method->module });
}
