/* kernel_writer.h: writes what a kernel tells of its threads, whatever the source. It is the one place where switches
 * and wake-ups become states. Give it the events of all CPUs in time order; one that is late counts as the latest. */
#pragma once

#include "storage/write/track.h"

struct sea_kernel;
/* NULL stands for an idle CPU. */
struct sea_kernel_thread;

struct sea_kernel *sea_kernel_open(struct sea_writer *writer);
/* Removes every thread that is left. Returns as sea_kernel_stored() does. */
uint64_t sea_kernel_close(struct sea_kernel *kernel, int64_t ts);
/* Before a commit: notes the state that each thread is in, for readers, snapshots and an interrupted session. */
void sea_kernel_note_open_states(struct sea_kernel *kernel);
/* States and tracepoints so far. */
uint64_t sea_kernel_stored(const struct sea_kernel *kernel);

/* The owner's utid is from sea_writer_add_thread(). Until it is followed, the thread is only named as the waker or
 * preempter of others. */
struct sea_kernel_thread *sea_kernel_add_thread(struct sea_kernel *kernel, const struct sea_owner *owner);
/* Every switch of the thread from `ts` on will be given. `seems` is its state at about that time, if that is known;
 * SEA_RUNNING may turn out to be SEA_RUNNABLE. Does nothing once the thread has had an event as a followed one. */
void sea_kernel_follow(struct sea_kernel_thread *thread, int64_t ts, enum sea_state seems, uint16_t cpu);
/* From `ts` on, the thread's events belong to another utid, as after an exec. */
void sea_kernel_move_thread(struct sea_kernel *kernel, struct sea_kernel_thread *thread, int64_t ts,
                            const struct sea_owner *owner);
/* Its state, unless it is dead, ends at `ts`, unfinished. */
void sea_kernel_remove_thread(struct sea_kernel *kernel, struct sea_kernel_thread *thread, int64_t ts);

/* The state that Linux shows as this letter. 'R' gives SEA_RUNNING. */
static inline enum sea_state sea_state_of_letter(char letter)
{
    switch (letter) {
    case 'R':
        return SEA_RUNNING;
    case 'D':
        return SEA_UNINTERRUPTIBLE;
    case 'T':
    case 't':
        return SEA_STOPPED;
    case 'X':
    case 'Z':
        return SEA_DEAD;
    default:
        return SEA_SLEEPING;
    }
}

struct sea_kernel_switch {
    struct sea_kernel_thread *previous, *next;
    enum sea_state previous_state; /* SEA_RUNNABLE if it was preempted */
    int16_t previous_priority, next_priority;
    bool lacks_wakeups; /* the source has none, so a thread sleeps until it runs */
};

/* Each `cpu` is below SEA_MAX_CPUS. */
void sea_kernel_switch(struct sea_kernel *kernel, int64_t ts, uint16_t cpu, const struct sea_kernel_switch *change);
/* The waker is ignored for SEA_WOKEN_BY_INTERRUPT, as it only happened to be on the CPU. */
void sea_kernel_wake(struct sea_kernel *kernel, int64_t ts, uint16_t cpu, struct sea_kernel_thread *thread,
                     const struct sea_kernel_thread *waker, enum sea_cause cause);

/* Sends for the memory that those threads' next states will need. Any of them may be NULL. */
void sea_kernel_prefetch(struct sea_kernel_thread *const *threads, size_t count);

/* The label is sea_writer_label(writer, EVENT, SYSTEM, SEA_KERNEL_TRACK, 0). Returns the event's id, or 0. */
int64_t sea_kernel_event(struct sea_kernel *kernel, int64_t ts, uint16_t cpu, struct sea_kernel_thread *thread,
                         uint32_t label);
/* A field of the last event. The key is a label; `element` counts from 1 in an array, and is 0 for a plain value. */
void sea_kernel_field(struct sea_kernel *kernel, uint32_t key, uint32_t element, struct sea_value value);

/* A CPU's events between the two times are missing. Call it before any event after `ts`. Adds the row of `loss`, and
 * leaves out the states that those events may have changed. */
void sea_kernel_lose(struct sea_kernel *kernel, int64_t ts, int64_t end_ts, uint16_t cpu, uint64_t events);
/* As sea_kernel_lose(), without the row. */
void sea_kernel_forget(struct sea_kernel *kernel, int64_t ts, int64_t end_ts, uint16_t cpu);
enum { SEA_EVERY_CPU = UINT16_MAX }; /* as the CPU of a loss, if the source does not say which */

/* For rows that were added when only the kernel had told of them. */
void sea_kernel_describe_process(struct sea_writer *writer, uint32_t upid, const struct sea_process *process);
void sea_kernel_describe_thread(struct sea_writer *writer, uint32_t utid, int32_t ns_tid, const char *name);
/* These give a row only what it lacks. */
void sea_kernel_complete_process(struct sea_writer *writer, uint32_t upid, const char *name, const char *cmdline);
void sea_kernel_complete_thread(struct sea_writer *writer, uint32_t utid, const char *name);
/* A thread that was added with no process gets the owner's. Its tracks follow at the second call, all in one pass. */
void sea_kernel_adopt_thread(struct sea_writer *writer, const struct sea_owner *owner);
void sea_kernel_finish_adoptions(struct sea_writer *writer);

/* For copying events that are states and tracepoints already. */
int64_t sea_track_state(struct sea_track *track, int64_t ts, int64_t end_ts, unsigned incomplete,
                        const struct sea_kernel_detail *detail);
int64_t sea_track_tracepoint(struct sea_track *track, int64_t ts, uint32_t label, uint16_t cpu);
