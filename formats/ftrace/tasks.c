#include "formats/ftrace/tasks.h"

#include "base/memory.h"
#include "base/units.h"

#include <stdio.h>

/* Events of a thread that is dying can follow the switch that calls it dead. */
#define DYING_NS (100 * SEA_NS_PER_MS)
/* The death of a thread that is not followed is not seen. */
#define KEEP_UNFOLLOWED_NS (300 * SEA_NS_PER_SECOND)

static bool is_alive(const struct sea_known_thread *thread)
{
    return thread && thread->life.ended_at == SEA_NEVER;
}

static void describe(struct sea_tasks *tasks, struct sea_known_process *process)
{
    tasks->lookup.describe(tasks->lookup.context, &process->facts);
    if (process->upid)
        sea_kernel_describe_process(tasks->registry->writer, process->upid, &process->facts);
}

/* The new process replaces any other of that pid, which may be the parent. */
static struct sea_known_process *inherit(struct sea_tasks *tasks, int64_t ts, int32_t pid,
                                         struct sea_known_process *parent)
{
    struct sea_known_process copy = { 0 };
    sea_registry_set_facts(&copy, &parent->facts);
    if (copy.facts.pid != pid) /* a pid inside a container is not known */
        copy.facts.ns_pid = copy.facts.pid == copy.facts.ns_pid ? pid : 0;
    copy.facts.pid = pid;
    copy.facts.rank = -1;
    struct sea_known_process *process = sea_registry_add_process(tasks->registry, pid, ts, true);
    process->facts = copy.facts;
    process->followed_at = ts;
    return process;
}

/* A process that was not known and has gone gives the one with pid 0. */
static struct sea_known_process *named_process(struct sea_tasks *tasks, int32_t pid, int64_t ts)
{
    struct sea_known_process *process = sea_registry_find_process(tasks->registry, pid);
    struct sea_process facts = { .pid = pid, .ns_pid = pid, .rank = -1 };
    if (process)
        return process;
    if (!pid || !tasks->lookup.name(tasks->lookup.context, &facts))
        return sea_registry_process(tasks->registry, 0);
    process = sea_registry_add_process(tasks->registry, pid, ts, false);
    process->facts = facts;
    return process;
}

/* Only the command line of a process inside the filter is stored. */
static struct sea_known_process *followed_process(struct sea_tasks *tasks, int32_t pid, int64_t ts)
{
    struct sea_known_process *process = named_process(tasks, pid, ts);
    if (process->facts.pid && !sea_process_is_followed(process)) {
        process->followed_at = ts;
        describe(tasks, process);
    }
    return process;
}

static void add_rows(struct sea_tasks *tasks, struct sea_known_thread *thread)
{
    if (tasks->lacks_states)
        sea_registry_thread_owner(tasks->registry, thread);
    else
        sea_registry_kernel_thread(tasks->registry, thread);
}

static struct sea_known_thread *add_thread(struct sea_tasks *tasks, struct sea_known_process *process, int32_t tid,
                                           int64_t ts, const char *comm)
{
    struct sea_known_thread *thread = sea_registry_add_thread(tasks->registry, process, tid, ts, false);
    snprintf(thread->comm, sizeof(thread->comm), "%s", comm);
    sea_registry_name_thread(tasks->registry, thread, *comm ? thread->comm : NULL);
    add_rows(tasks, thread);
    return thread;
}

void sea_tasks_follow(struct sea_tasks *tasks, struct sea_known_thread *thread, int64_t ts, enum sea_state seems,
                      uint16_t cpu)
{
    thread->is_followed = true;
    if (is_alive(thread))
        sea_kernel_follow(sea_registry_kernel_thread(tasks->registry, thread), ts, seems, cpu);
}

struct sea_known_thread *sea_tasks_look_up(struct sea_tasks *tasks, int32_t tid, int64_t ts, bool must_name)
{
    struct sea_known_thread *thread = sea_registry_find_thread(tasks->registry, tid);
    if (!thread && !must_name && !tasks->follows_all)
        return NULL;
    if (is_alive(thread)) {
        add_rows(tasks, thread);
        thread->last_seen_at = ts;
    } else if (!thread || ts - thread->life.ended_at >= DYING_NS) {
        char comm[SEA_COMM_BYTES] = "";
        int32_t pid = tasks->lookup.thread(tasks->lookup.context, tid, comm);
        thread =
            add_thread(tasks, (tasks->follows_all ? followed_process : named_process)(tasks, pid, ts), tid, ts, comm);
        if (tasks->follows_all) /* those that were listed at the start are known */
            sea_tasks_follow(tasks, thread, tasks->start_ts, SEA_SLEEPING, 0);
    }
    return thread;
}

void sea_tasks_rename(struct sea_tasks *tasks, struct sea_known_thread *thread, const char *comm)
{
    if (strncmp(thread->comm, comm, sizeof(thread->comm) - 1) == 0)
        return;
    strncpy(thread->comm, comm, sizeof(thread->comm) - 1);
    sea_registry_name_thread(tasks->registry, thread, thread->comm);
    struct sea_known_process *process = thread->process;
    if (thread->owner.tid != thread->owner.pid || process->registered_at)
        return;
    free(process->facts.name);
    process->facts.name = sea_strdup(thread->comm);
    sea_writer_rename_process(tasks->registry->writer, process->upid, thread->comm);
}

struct sea_known_thread *sea_tasks_fork(struct sea_tasks *tasks, int64_t ts, const struct sea_known_thread *parent,
                                        int32_t tid, bool is_thread)
{
    struct sea_known_thread *thread = sea_registry_find_thread(tasks->registry, tid);
    if (thread && thread->life.first_seen_at >= ts) /* a producer or a listing told of it first */
        return thread;
    struct sea_known_process *process = followed_process(tasks, parent->owner.pid, ts),
                             *own = sea_registry_find_process(tasks->registry, tid);
    if (!is_thread && own && own->registered_at >= ts) {
        process = own;
    } else if (!is_thread) {
        bool is_parent_known = process->facts.pid;
        process = inherit(tasks, ts, tid, process);
        if (!is_parent_known)
            describe(tasks, process);
    }
    return add_thread(tasks, process, tid, ts, parent->comm);
}

void sea_tasks_exec(struct sea_tasks *tasks, int64_t ts, int32_t pid, int32_t old_tid, const char *program)
{
    struct sea_known_thread *thread = sea_tasks_get(tasks, old_tid, ts, true);
    struct sea_known_process *process = sea_registry_find_process(tasks->registry, pid);
    if (!thread || !process || process->registered_at >= ts)
        return;
    /* Each program that a producer tells of is a process of its own in the session. */
    bool is_new = process->registered_at != 0;
    if (is_new)
        process = inherit(tasks, ts, pid, process);
    free(process->facts.cmdline);
    process->facts.cmdline = sea_strdup(program);
    describe(tasks, process);

    char comm[SEA_COMM_BYTES];
    memcpy(comm, thread->comm, sizeof(comm));
    if (old_tid != pid) {
        bool is_followed = thread->is_followed;
        sea_registry_remove_thread(tasks->registry, thread, ts);
        thread = add_thread(tasks, process, pid, ts, comm);
        if (is_followed)
            sea_tasks_follow(tasks, thread, ts, SEA_UNKNOWN_STATE, 0);
    } else if (is_new && is_alive(thread)) {
        sea_registry_move_thread(tasks->registry, thread, process, ts);
    }
    *thread->comm = '\0'; /* the process's row may have a name from before the exec, or from after the next */
    sea_tasks_rename(tasks, thread, comm);
}

struct sea_known_thread *sea_tasks_add_listed(struct sea_tasks *tasks, int32_t pid, int32_t tid, const char *comm,
                                              int64_t now)
{
    struct sea_known_process *process = followed_process(tasks, pid, now);
    struct sea_known_thread *thread = sea_registry_find_thread(tasks->registry, tid);
    return is_alive(thread) ? thread : add_thread(tasks, process, tid, now, comm);
}

void sea_tasks_prune(struct sea_tasks *tasks, int64_t now)
{
    struct sea_thread_registry *registry = tasks->registry;
    for (struct sea_known_thread *thread = sea_map_first(&registry->threads), *next; thread; thread = next) {
        next = sea_map_next(thread);
        if (!thread->is_followed && now - thread->last_seen_at > KEEP_UNFOLLOWED_NS)
            sea_registry_remove_thread(registry, thread, now);
    }
    /* No record says that a process has ended, so it goes after its last thread. */
    for (struct sea_known_process **place = sea_map_first(&registry->processes); place; place = sea_map_next(place)) {
        struct sea_known_process *process = *place;
        int64_t told_at = SEA_MAX(process->life.first_seen_at, process->registered_at);
        if (process->upid && process->references == 1 && now - told_at > SEA_KEEP_DEAD_NS)
            process->life.ended_at = told_at;
    }
    registry->now = now;
    sea_registry_prune(registry);
}
