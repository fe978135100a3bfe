/* timers.h: a timer on each thread's CPU time, and the handler of its signal.
 *
 * The signal is glibc's own SIGSETXID. glibc does not let a program handle, reset, block or wait for it, so nothing
 * that a program does with signals can stop the samples or be disturbed by them, and SIGPROF stays the program's.
 * glibc's handler ignores a timer's signals, and gets all others from ours. The kernel sends a CPU timer's signal only
 * on the way back to user space, so no call gains an EINTR. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SEA_TIMER_SIGNAL = 33 };

struct sea_timed_thread;

/* Starts with the calling thread, and follows forks. */
void sea_timers_start(int64_t period_ns);
/* For good, in all threads and in later forks. */
void sea_timers_stop(void);
bool sea_timers_are_running(void);

/* In the creator of a thread. NULL if the thread is not to be sampled. */
struct sea_timed_thread *sea_timed_thread_new(void *(*function)(void *argument), void *argument);
/* The new thread's function. It starts the timer and goes on with the program's function. */
void *sea_timed_thread_run(void *thread);
/* In the creator again, as glibc installs its own handler with the first thread. Frees a thread that was not created.
 */
void sea_timed_thread_created(struct sea_timed_thread *thread, bool is_created);
