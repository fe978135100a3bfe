#include "daemon/kernel/etw/threads.h"

#include "base/memory.h"

/* ETW lists a parent before its children, so one that is not known yet has only taken over the parent's pid. */
static bool is_wanted(struct sea_sink *sink, uint32_t caller_pid, const struct sea_known_process *process,
                      uint32_t parent_pid)
{
    const struct sea_known_process *parent = sea_registry_find_process(&sink->threads, (int32_t)parent_pid);
    if (parent && parent != process && sea_process_is_followed(parent))
        return true;
    return sea_kernel_scope_of(sink->filter.options) == SEA_CALLERS_CHILDREN
               ? parent_pid == caller_pid && process->life.began_at > sink->start_ts
               : sea_filter_names_process(&sink->filter, &process->facts);
}

void sea_etw_take_process(struct sea_sink *sink, uint32_t caller_pid, int64_t ts, const struct sea_etw_process *told)
{
    struct sea_known_process *process = sea_registry_find_process(&sink->threads, (int32_t)told->pid);
    if (!process || told->phase == SEA_ETW_STARTS)
        process = sea_registry_add_process(&sink->threads, (int32_t)told->pid, ts, told->phase == SEA_ETW_STARTS);
    if (told->phase == SEA_ETW_ENDS)
        process->life.ended_at = ts;
    if (process->facts.name || !told->name)
        return;
    process->facts.name = sea_strdup(told->name);
    process->facts.cmdline = sea_strdup(told->cmdline);
    if (!sea_process_is_followed(process) && is_wanted(sink, caller_pid, process, told->parent_pid))
        process->followed_at = ts;
    if (!sea_process_is_followed(process)) { /* its command line is not the session's to store */
        free(process->facts.cmdline);
        process->facts.cmdline = NULL;
    }
    if (process->upid && !process->registered_at)
        sea_writer_rename_process(sink->writer, process->upid, told->name);
}

struct sea_known_thread *sea_etw_thread(struct sea_thread_registry *registry, uint32_t tid, uint32_t pid)
{
    if (!tid || tid == SEA_ETW_NO_ID)
        return NULL;
    struct sea_known_thread *thread = sea_registry_find_thread(registry, (int32_t)tid);
    return thread ? thread
                  : sea_registry_add_thread(registry, sea_registry_process(registry, (int32_t)pid), (int32_t)tid,
                                            registry->now, false);
}

void sea_etw_take_thread(struct sea_thread_registry *registry, int64_t ts, const struct sea_etw_thread *told)
{
    if (!told->tid) /* each CPU's idle thread */
        return;
    int32_t pid = (int32_t)told->pid, tid = (int32_t)told->tid;
    bool starts = told->phase == SEA_ETW_STARTS;
    struct sea_known_thread *thread = sea_registry_find_thread(registry, tid);
    if (!thread || starts || thread->process->facts.pid != pid)
        thread = sea_registry_add_thread(registry, sea_registry_process(registry, pid), tid, ts, starts);
    if (told->phase == SEA_ETW_ENDS) { /* its states go on until its last switch */
        thread->life.ended_at = ts;
        if (thread->track)
            sea_track_close(thread->track, ts);
        thread->track = NULL;
    }
    if (told->name && *told->name)
        sea_registry_name_thread(registry, thread, told->name);
}

struct sea_kernel_thread *sea_etw_states(struct sea_thread_registry *registry, struct sea_known_thread *thread)
{
    if (!thread)
        return NULL;
    if (!thread->is_followed && sea_process_is_followed(thread->process)) {
        /* It has had no event since, so it has slept; or its first switch will tell otherwise. */
        int64_t since = SEA_MAX(registry->start_ts, thread->process->followed_at), seen_at = thread->life.first_seen_at;
        sea_kernel_follow(sea_registry_kernel_thread(registry, thread), SEA_MAX(since, seen_at),
                          seen_at >= since ? SEA_UNKNOWN_STATE : SEA_SLEEPING, 0);
        thread->is_followed = true;
    }
    return thread->states ? thread->states : sea_registry_kernel_thread(registry, thread);
}
