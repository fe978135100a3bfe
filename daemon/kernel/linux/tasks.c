#include "daemon/kernel/linux/tasks.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/kernel/linux/proc.h"

#include <stdio.h>

/* Events of a thread that is dying can follow the switch that calls it dead. */
#define DYING_NS (100 * SEA_NS_PER_MS)
/* A collector may tell of a thread this long after its death. */
#define KEEP_DEAD_NS (10 * SEA_NS_PER_SECOND)
/* We do not see a thread die unless we follow it. */
#define KEEP_UNFOLLOWED_NS (300 * SEA_NS_PER_SECOND)

struct process {
    struct sea_peer peer;
    uint32_t upid; /* 0 while it has only slept */
    int64_t added_at, claimed_at /* or 0 */;
    bool is_only_named; /* it is outside the filter, so its command line is not ours to store */
    bool has_tasks;     /* while pruning */
};

static struct process *find_process(const struct sea_tasks *tasks, int32_t pid)
{
    return sea_map_find(&tasks->processes, &pid, sizeof(pid));
}

static struct sea_task *find_task(const struct sea_tasks *tasks, int32_t tid)
{
    return sea_map_find(&tasks->by_tid, &tid, sizeof(tid));
}

static void forget_process(struct sea_tasks *tasks, struct process *process)
{
    sea_peer_release(&process->peer);
    sea_map_remove(&tasks->processes, process);
}

/* With no row yet. It replaces any other of that pid, which may be the one that it is like. */
static struct process *new_process(struct sea_tasks *tasks, int32_t pid, const struct sea_process *like)
{
    struct sea_process copy = { pid,
                                like->pid == pid            ? like->ns_pid
                                : like->pid == like->ns_pid ? pid
                                                            : 0,
                                -1,
                                like->uid,
                                sea_strdup(like->name),
                                sea_strdup(like->cmdline),
                                sea_strdup(like->host),
                                sea_strdup(like->cgroup),
                                sea_strdup(like->unit) };
    struct process *process = find_process(tasks, pid);
    if (process)
        forget_process(tasks, process);
    process = sea_map_add(&tasks->processes, &pid, sizeof(pid), sizeof(*process));
    process->peer = (struct sea_peer){ .process = copy, .exit_fd = -1 };
    process->added_at = sea_now_ns();
    return process;
}

static struct process *with_row(struct sea_tasks *tasks, struct process *process)
{
    process->upid = sea_writer_add_process(tasks->sink->writer, &process->peer.process);
    return process;
}

/* With no row yet if it is new. NULL for one that we did not know and that has gone. */
static struct process *name_process(struct sea_tasks *tasks, int32_t pid)
{
    struct process *process = find_process(tasks, pid);
    if (process || !pid)
        return process;
    process = new_process(tasks, pid, &(struct sea_process){ 0 });
    process->is_only_named = true;
    if (sea_proc_name(&process->peer.process))
        return process;
    forget_process(tasks, process);
    return NULL;
}

static struct process *get_process(struct sea_tasks *tasks, int32_t pid, bool is_followed)
{
    struct process *process = name_process(tasks, pid);
    if (process && process->is_only_named && is_followed) {
        process->is_only_named = false;
        if (sea_proc_describe(&process->peer) && process->upid)
            sea_kernel_describe_process(tasks->sink->writer, process->upid, &process->peer.process);
    }
    return process && !process->upid ? with_row(tasks, process) : process;
}

static void add_thread_row(struct sea_tasks *tasks, struct sea_task *task, const struct process *process)
{
    const struct sea_process *known = process ? &process->peer.process : NULL;
    task->owner.upid = known ? process->upid : 0;
    task->owner.pid = known ? known->pid : 0;
    int32_t ns_tid = known && known->ns_pid == known->pid ? task->owner.tid : 0;
    task->owner.utid =
        sea_writer_add_thread(tasks->sink->writer, &task->owner, ns_tid, *task->name ? task->name : NULL);
    task->is_claimed = false;
}

void sea_tasks_die(struct sea_tasks *tasks, int64_t ts, struct sea_task *task)
{
    if (task->thread)
        sea_kernel_remove_thread(tasks->kernel, task->thread, ts);
    task->thread = NULL;
    task->seen_at = ts;
    tasks->cache[(uint32_t)task->owner.tid % SEA_CACHED_TASKS] = NULL;
}

static void forget_task(struct sea_tasks *tasks, int64_t ts, struct sea_task *task)
{
    if (!task)
        return;
    sea_tasks_die(tasks, ts, task);
    sea_map_remove(&tasks->by_tid, task);
}

static struct sea_task *add_task(struct sea_tasks *tasks, int32_t tid, int64_t ts, const struct process *process,
                                 const char *name)
{
    forget_task(tasks, ts, find_task(tasks, tid));
    int32_t *noted = sea_map_find(&tasks->sleepers, &tid, sizeof(tid));
    if (noted)
        sea_map_remove(&tasks->sleepers, noted);
    struct sea_task *task = sea_map_add(&tasks->by_tid, &tid, sizeof(tid), sizeof(*task));
    task->owner.tid = tid;
    task->added_at = task->seen_at = ts;
    snprintf(task->name, sizeof(task->name), "%s", name);
    add_thread_row(tasks, task, process);
    task->thread = sea_kernel_add_thread(tasks->kernel, &task->owner);
    return task;
}

static void move_task(struct sea_tasks *tasks, int64_t ts, struct sea_task *task, const struct process *process)
{
    task->before_moving = task->is_claimed ? (struct sea_owner){ 0 } : task->owner;
    add_thread_row(tasks, task, process);
    sea_kernel_move_thread(tasks->kernel, task->thread, ts, &task->owner);
}

void sea_tasks_follow(struct sea_task *task, int64_t ts, enum sea_state seems, uint16_t cpu)
{
    task->is_followed = true;
    if (task->thread)
        sea_kernel_follow(task->thread, ts, seems, cpu);
}

struct sea_task *sea_tasks_look_up(struct sea_tasks *tasks, int32_t tid, int64_t ts, bool must_name)
{
    struct sea_task *task = find_task(tasks, tid);
    if (!task && !must_name && !tasks->follows_all)
        return NULL;
    if (task && !task->thread && ts - task->seen_at < DYING_NS)
        return task;
    if (!task || !task->thread) {
        int32_t *noted = sea_map_find(&tasks->sleepers, &tid, sizeof(tid));
        int32_t pid = noted ? *noted : sea_proc_process_of(tid);
        struct sea_thread_status status = { .name = "" };
        sea_proc_thread_status(pid, tid, &status);
        task = add_task(tasks, tid, ts, get_process(tasks, pid, tasks->follows_all), status.name);
        if (tasks->follows_all) /* those that were busy at the start are known */
            sea_tasks_follow(task, tasks->start_ts, SEA_SLEEPING, 0);
    }
    task->seen_at = ts;
    return tasks->cache[(uint32_t)tid % SEA_CACHED_TASKS] = task;
}

void sea_tasks_rename(struct sea_tasks *tasks, struct sea_task *task, const char *name)
{
    if (strncmp(task->name, name, sizeof(task->name) - 1) == 0)
        return;
    strncpy(task->name, name, sizeof(task->name) - 1);
    if (!task->is_claimed)
        sea_writer_rename_thread(tasks->sink->writer, task->owner.utid, 0, task->name);
    struct process *process = task->owner.tid == task->owner.pid ? find_process(tasks, task->owner.pid) : NULL;
    if (!process || process->claimed_at)
        return;
    free(process->peer.process.name);
    process->peer.process.name = sea_strdup(task->name);
    sea_writer_rename_process(tasks->sink->writer, process->upid, task->name);
}

struct sea_task *sea_tasks_fork(struct sea_tasks *tasks, int64_t ts, const struct sea_task *parent, int32_t tid,
                                bool is_thread)
{
    struct sea_task *task = find_task(tasks, tid);
    if (task && task->added_at >= ts) /* a collector or /proc told of it first */
        return task;
    struct process *process = get_process(tasks, parent->owner.pid, true), *own = find_process(tasks, tid);
    if (!is_thread && own && own->claimed_at >= ts) {
        process = own;
    } else if (!is_thread) {
        bool is_inherited = process != NULL;
        process = new_process(tasks, tid, process ? &process->peer.process : &(struct sea_process){ 0 });
        if (!is_inherited)
            sea_proc_describe(&process->peer);
        with_row(tasks, process);
    }
    return add_task(tasks, tid, ts, process, parent->name);
}

void sea_tasks_exec(struct sea_tasks *tasks, int64_t ts, int32_t pid, int32_t old_tid, const char *program)
{
    struct sea_task *task = sea_tasks_get(tasks, old_tid, ts, true);
    struct process *process = find_process(tasks, pid);
    if (!task || !process || process->claimed_at >= ts)
        return;
    /* Each program that a collector tells of is a process of its own in the session. */
    bool is_new = process->claimed_at != 0;
    if (is_new)
        process = new_process(tasks, pid, &process->peer.process);
    free(process->peer.process.cmdline);
    process->peer.process.cmdline = sea_strdup(program);
    sea_proc_describe(&process->peer);
    if (is_new)
        with_row(tasks, process);
    else
        sea_kernel_describe_process(tasks->sink->writer, process->upid, &process->peer.process);

    char name[SEA_TASK_NAME_BYTES];
    memcpy(name, task->name, sizeof(name));
    if (old_tid != pid) {
        bool is_followed = task->is_followed;
        forget_task(tasks, ts, task);
        task = add_task(tasks, pid, ts, process, name);
        if (is_followed)
            sea_tasks_follow(task, ts, SEA_UNKNOWN_STATE, 0);
    } else if (is_new && task->thread) {
        move_task(tasks, ts, task, process);
    }
    *task->name = '\0'; /* the process's row may have a name from before the exec, or from after the next */
    sea_tasks_rename(tasks, task, name);
}

void sea_tasks_follow_process(struct sea_tasks *tasks, int32_t pid, int64_t ts, bool all)
{
    int32_t *tids = NULL;
    sea_proc_list_threads(pid, &tids);
    SEA_EACH(tid, tids) {
        struct sea_thread_status status;
        if (!sea_proc_thread_status(pid, *tid, &status) || status.state == SEA_DEAD)
            continue;
        if (!all && status.state == SEA_SLEEPING) { /* it may wake only to exit, and be gone when we read of it */
            *(int32_t *)sea_map_find_or_add(&tasks->sleepers, tid, sizeof(*tid), sizeof(pid)) = pid;
            name_process(tasks, pid);
            continue;
        }
        const struct process *process = get_process(tasks, pid, true);
        struct sea_task *task = find_task(tasks, *tid);
        if (!task || !task->thread)
            task = add_task(tasks, *tid, sea_now_ns(), process, status.name);
        sea_tasks_follow(task, ts, status.state, status.cpu);
    }
    arrfree(tids);
}

bool sea_tasks_is_followed(const struct sea_tasks *tasks, int32_t tid)
{
    const struct sea_task *task = find_task(tasks, tid);
    return task && task->is_followed;
}

uint32_t sea_tasks_claim_process(struct sea_tasks *tasks, const struct sea_process *claimed)
{
    struct process *process = find_process(tasks, claimed->pid);
    uint32_t upid = process && !process->claimed_at ? process->upid : 0;
    if (upid)
        sea_kernel_describe_process(tasks->sink->writer, upid, claimed);
    process = new_process(tasks, claimed->pid, claimed);
    process->upid = upid ? upid : sea_writer_add_process(tasks->sink->writer, claimed);
    process->claimed_at = process->added_at;
    struct sea_task *leader = find_task(tasks, claimed->pid);
    if (leader && leader->thread && leader->owner.upid != process->upid)
        move_task(tasks, tasks->start_ts, leader, process);
    return process->upid;
}

uint32_t sea_tasks_claim_thread(struct sea_tasks *tasks, const struct sea_owner *owner, int32_t ns_tid,
                                const char *name)
{
    struct sea_task *task = find_task(tasks, owner->tid);
    const struct process *process = find_process(tasks, owner->pid);
    bool is_current = owner->tid && process && process->upid == owner->upid;
    if (is_current && !task)
        task = add_task(tasks, owner->tid, sea_now_ns(), process, "");
    else if (is_current && task->thread && task->owner.upid != owner->upid)
        move_task(tasks, tasks->start_ts, task, process);

    uint32_t utid = 0;
    if (task && task->owner.upid == owner->upid && !task->is_claimed) {
        utid = task->owner.utid;
        task->is_claimed = true;
    } else if (task && task->before_moving.upid == owner->upid) {
        utid = task->before_moving.utid;
        task->before_moving = (struct sea_owner){ 0 };
    } else {
        return sea_writer_add_thread(tasks->sink->writer, owner, ns_tid, name);
    }
    sea_kernel_describe_thread(tasks->sink->writer, utid, ns_tid, name);
    return utid;
}

void sea_tasks_prune(struct sea_tasks *tasks, int64_t now)
{
    for (struct sea_task *task = sea_map_first(&tasks->by_tid), *next; task; task = next) {
        next = sea_map_next(task);
        struct process *process = find_process(tasks, task->owner.pid);
        if (task->thread ? !task->is_followed && now - task->seen_at > KEEP_UNFOLLOWED_NS
                         : now - task->seen_at > KEEP_DEAD_NS)
            forget_task(tasks, now, task);
        else if (process)
            process->has_tasks = true;
    }
    for (struct process *process = sea_map_first(&tasks->processes), *next; process; process = next) {
        next = sea_map_next(process);
        bool is_over = process->upid && !process->has_tasks && now - process->added_at > KEEP_DEAD_NS;
        process->has_tasks = false;
        if (is_over && !process->claimed_at) /* else its ingest says so */
            sea_writer_end_process(tasks->sink->writer, process->upid);
        if (is_over)
            forget_process(tasks, process);
    }
}

void sea_tasks_release(struct sea_tasks *tasks)
{
    for (struct process *process; (process = sea_map_first(&tasks->processes));)
        forget_process(tasks, process);
    sea_map_clear(&tasks->by_tid);
    sea_map_clear(&tasks->sleepers);
}
