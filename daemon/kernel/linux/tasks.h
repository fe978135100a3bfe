/* tasks.h: the kernel's tids and pids as the session's threads and processes. The kernel and the collectors both tell
 * of them, in either order, and whichever comes first adds the row. */
#pragma once

#include "daemon/session/sink.h"
#include "storage/write/kernel_writer.h"

enum { SEA_CACHED_TASKS = 1024 };

struct sea_task {
    struct sea_owner owner;
    struct sea_kernel_thread *thread; /* NULL once it has died */
    char name[SEA_TASK_NAME_BYTES];
    int64_t added_at, seen_at;
    bool is_followed;
    bool is_claimed;                /* by a collector, whose name for it then counts */
    struct sea_owner before_moving; /* if no collector has claimed that */
};

struct sea_tasks {
    struct sea_sink *sink;
    struct sea_kernel *kernel;
    bool follows_all;
    int64_t start_ts;
    struct sea_map by_tid, processes;
    struct sea_map sleepers; /* the pid of each thread that has slept since the start, and so has no row */
    struct sea_task *cache[SEA_CACHED_TASKS];
};

/* The caller has set the first four members. The threads go when the kernel writer is closed. */
void sea_tasks_release(struct sea_tasks *tasks);
/* Frees those that have died or not been heard of for long. */
void sea_tasks_prune(struct sea_tasks *tasks, int64_t now);

struct sea_task *sea_tasks_look_up(struct sea_tasks *tasks, int32_t tid, int64_t ts, bool must_name);

/* The thread that has this tid at this time, added if it is new. NULL for an idle CPU, and for a new
 * thread that is outside the filter and need not be named. */
static inline struct sea_task *sea_tasks_get(struct sea_tasks *tasks, int32_t tid, int64_t ts, bool must_name)
{
    struct sea_task *task = tasks->cache[(uint32_t)tid % SEA_CACHED_TASKS];
    if (!task || task->owner.tid != tid)
        return tid > 0 ? sea_tasks_look_up(tasks, tid, ts, must_name) : NULL;
    task->seen_at = ts;
    return task;
}

/* `name` has SEA_TASK_NAME_BYTES, of which those after a zero mean nothing. */
void sea_tasks_rename(struct sea_tasks *tasks, struct sea_task *task, const char *name);
/* Returns the child. */
struct sea_task *sea_tasks_fork(struct sea_tasks *tasks, int64_t ts, const struct sea_task *parent, int32_t tid,
                                bool is_thread);
/* A thread other than the first takes the pid as its tid. */
void sea_tasks_exec(struct sea_tasks *tasks, int64_t ts, int32_t pid, int32_t old_tid, const char *program);
void sea_tasks_die(struct sea_tasks *tasks, int64_t ts, struct sea_task *task);

void sea_tasks_follow(struct sea_task *task, int64_t ts, enum sea_state seems, uint16_t cpu);
/* Follows a process's threads from `ts` on, with their present states. Unless `all`, only those that are busy. */
void sea_tasks_follow_process(struct sea_tasks *tasks, int32_t pid, int64_t ts, bool all);
bool sea_tasks_is_followed(const struct sea_tasks *tasks, int32_t tid);

/* As for sea_kernel_source_claim_process() and sea_kernel_source_claim_thread(). */
uint32_t sea_tasks_claim_process(struct sea_tasks *tasks, const struct sea_process *claimed);
uint32_t sea_tasks_claim_thread(struct sea_tasks *tasks, const struct sea_owner *owner, int32_t ns_tid,
                                const char *name);
