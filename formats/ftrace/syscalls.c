#include "formats/ftrace/syscalls.h"

#include "base/memory.h"

struct thread {
    uint32_t utid;
    struct sea_track *track; /* NULL if the session has no room for more */
};

const char *sea_syscall_name(const char *system, const char *event, bool *is_entry)
{
    static const char entry[] = "sys_enter_", leave[] = "sys_exit_";
    *is_entry = strncmp(event, entry, strlen(entry)) == 0;
    if (strcmp(system, "syscalls") != 0 || (!*is_entry && strncmp(event, leave, strlen(leave)) != 0))
        return NULL;
    const char *name = event + strlen(*is_entry ? entry : leave);
    return strcmp(name, "exit") == 0 || strcmp(name, "exit_group") == 0 || strcmp(name, "rt_sigreturn") == 0 ? NULL
                                                                                                             : name;
}

static const struct sea_frame *open_call(const struct thread *thread)
{
    return thread && thread->track ? sea_track_top(thread->track) : NULL;
}

static void abandon(const struct thread *thread, int64_t ts)
{
    const struct sea_frame *call = open_call(thread);
    if (call)
        sea_track_end(thread->track, SEA_MAX(ts, call->ts), SEA_NO_END);
}

static void remove_thread(struct sea_syscalls *calls, struct thread *thread, int64_t ts)
{
    abandon(thread, ts);
    if (thread->track)
        sea_track_close(thread->track, ts);
    sea_map_remove(&calls->threads, thread);
}

void sea_syscalls_enter(struct sea_syscalls *calls, struct sea_writer *writer, const struct sea_owner *thread,
                        int64_t ts, uint32_t label)
{
    struct thread *own = sea_map_find(&calls->threads, &thread->tid, sizeof(thread->tid));
    if (!own || own->utid != thread->utid) { /* an exec may have given it a new row */
        if (own)
            remove_thread(calls, own, ts);
        char *name = sea_asprintf("system calls of %d", thread->tid);
        uint32_t id = sea_writer_add_track(writer, thread, "custom", name, "system calls");
        free(name);
        own = sea_map_add(&calls->threads, &thread->tid, sizeof(thread->tid), sizeof(*own));
        *own = (struct thread){ thread->utid, id ? sea_track_open(writer, id) : NULL };
    }
    abandon(own, ts);
    if (own->track) {
        sea_track_begin(own->track, ts, label, 0);
        calls->stored++;
    }
}

void sea_syscalls_exit(struct sea_syscalls *calls, int32_t tid, int64_t ts, uint32_t label)
{
    const struct thread *thread = sea_map_find(&calls->threads, &tid, sizeof(tid));
    const struct sea_frame *call = open_call(thread);
    if (call && call->label == label) {
        sea_track_end(thread->track, SEA_MAX(ts, call->ts), 0);
        calls->stored++;
    }
}

void sea_syscalls_end_thread(struct sea_syscalls *calls, int32_t tid, int64_t ts)
{
    struct thread *thread = sea_map_find(&calls->threads, &tid, sizeof(tid));
    if (thread)
        remove_thread(calls, thread, ts);
}

void sea_syscalls_forget(struct sea_syscalls *calls, int64_t ts)
{
    for (const struct thread *thread = sea_map_first(&calls->threads); thread; thread = sea_map_next(thread))
        abandon(thread, ts);
}

void sea_syscalls_close(struct sea_syscalls *calls, int64_t ts)
{
    for (struct thread *thread; (thread = sea_map_first(&calls->threads));)
        remove_thread(calls, thread, ts);
}
