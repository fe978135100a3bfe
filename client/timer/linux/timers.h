/* timers.h: a timer on the time that each thread spends in user code.
 *
 * That clock advances only at a tick that interrupts user code, and the signal is delivered on the way back from that
 * tick. So it never meets a system call, and none gains an EINTR. A timer on all CPU time can expire in the kernel,
 * where it would end a wait in io_uring. Each timer fires once and the handler sets it again, so a handler that takes
 * the place of ours is called once at most. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct sea_timed_thread;

/* Starts with the calling thread, and follows forks. */
void sea_timers_start(int64_t period_ns);
/* For good, in all threads and in later forks. */
void sea_timers_stop(void);
bool sea_timers_are_running(void);
/* As the process exits: tells of the time since each thread's last sample. */
void sea_timers_finish(void);
/* sigaction() for SIGURG or SIGWINCH, while the timers run. */
int sea_timers_set_action(int number, const struct sigaction *wanted, struct sigaction *old);

/* Around the start of another program: blocks SIGURG, and with `with_action` ignores it, if the program believes that
 * to be so. Both leave errno alone, and may be called after vfork(). */
struct sea_revealed {
    bool is_blocked, is_ignored;
};
struct sea_revealed sea_timers_reveal(bool with_action);
void sea_timers_hide(struct sea_revealed revealed);

/* In the creator of a thread. NULL if the thread is not to be sampled. */
struct sea_timed_thread *sea_timed_thread_new(void *(*function)(void *argument), void *argument);
/* The new thread's function. It starts the timer and goes on with the program's function. */
void *sea_timed_thread_run(void *thread);
/* For a thread that was not created after all, or has ended. Accepts NULL. */
void sea_timed_thread_free(struct sea_timed_thread *thread);
