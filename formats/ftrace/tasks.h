/* tasks.h: keeps a thread registry up to date with Linux's forks, execs, renames and deaths. */
#pragma once

#include "storage/write/thread_registry.h"

/* What is known of tasks that began before the records did: from /proc, or from a file's own tables. */
struct sea_task_lookup {
    /* Returns the thread's pid, or 0. */
    int32_t (*thread)(void *context, int32_t tid, char comm[SEA_COMM_BYTES]);
    /* Each fills in the facts of the process with their pid, or returns false. `name` gives no command line. */
    bool (*name)(void *context, struct sea_process *facts);
    bool (*describe)(void *context, struct sea_process *facts);
    void *context;
};

struct sea_tasks {
    struct sea_thread_registry *registry;
    struct sea_task_lookup lookup;
    bool follows_all;
    int64_t start_ts;
    bool lacks_states; /* the source has no kernel events, so threads get no track for them */
};

/* Frees the threads and processes that have died or not been heard of for long. */
void sea_tasks_prune(struct sea_tasks *tasks, int64_t now);

struct sea_known_thread *sea_tasks_look_up(struct sea_tasks *tasks, int32_t tid, int64_t ts, bool must_name);

/* The thread that has this tid at this time, added if it is new. NULL for an idle CPU, and for a new
 * thread that is outside the filter and need not be named. */
static inline struct sea_known_thread *sea_tasks_get(struct sea_tasks *tasks, int32_t tid, int64_t ts, bool must_name)
{
    struct sea_known_thread *thread = *sea_registry_recent(tasks->registry, tid);
    if (!thread || thread->owner.tid != tid || !thread->states)
        return tid > 0 ? sea_tasks_look_up(tasks, tid, ts, must_name) : NULL;
    thread->last_seen_at = ts;
    return thread;
}

/* `comm` has SEA_COMM_BYTES, of which those after a zero mean nothing. */
void sea_tasks_rename(struct sea_tasks *tasks, struct sea_known_thread *thread, const char *comm);
/* Returns the child. */
struct sea_known_thread *sea_tasks_fork(struct sea_tasks *tasks, int64_t ts, const struct sea_known_thread *parent,
                                        int32_t tid, bool is_thread);
/* A thread other than the first takes the pid as its tid. */
void sea_tasks_exec(struct sea_tasks *tasks, int64_t ts, int32_t pid, int32_t old_tid, const char *program);

/* Records the thread's states from `ts` on. */
void sea_tasks_follow(struct sea_tasks *tasks, struct sea_known_thread *thread, int64_t ts, enum sea_state seems,
                      uint16_t cpu);
/* For a thread that a listing shows to be alive at `now`: finds or adds it. */
struct sea_known_thread *sea_tasks_add_listed(struct sea_tasks *tasks, int32_t pid, int32_t tid, const char *comm,
                                              int64_t now);
