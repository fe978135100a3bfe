/* thread.h: the way into a call, which gives the thread its state and brings that up to date. */
#pragma once

#include "client/collector/core/code.h"
#include "client/collector/core/ring.h"

struct sea_thread *sea_enter_slowly(void);
void sea_thread_refresh(struct sea_thread *thread);

/* Returns the caller's state, up to date, for sea_leave() to give back. NULL if the call is lost; it is counted.
 * A signal handler that has interrupted a call gets an inner state, with a ring and a stack of its own. */
SEA_INLINE struct sea_thread *sea_enter(void)
{
    struct sea_thread *thread = sea_claim_briefly();
    if (sea_unlikely(!thread))
        return sea_enter_slowly();
    sea_claim(thread);
    if (sea_unlikely(!sea_is_current(thread) || (thread->polls && sea_poll_is_due(thread))))
        sea_thread_refresh(thread);
    return thread;
}

/* Counts a call that is not recorded as it was made. */
void sea_tally(enum sea_tally tally);

/* These need the process lock. */
void sea_set_paused(bool paused);
/* The program has called resume, which sessions with --start-paused wait for. */
void sea_note_resume(void);
/* Reads the names of all threads again, as the process ends. */
void sea_note_thread_names(void);

void sea_thread_set_up(void);
void sea_thread_after_fork(void);
bool sea_thread_is_in_call(void);
