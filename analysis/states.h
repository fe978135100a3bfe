/* states.h: how much of any stretch of a thread's time it ran, waited for a CPU or was blocked. */
#pragma once

#include "analysis/selection.h"

/* Nanoseconds. What is left of the stretch is not known. */
struct sea_state_times {
    int64_t running, runnable, blocked;
};

struct sea_states;
struct sea_thread_states;

/* Reads through the kernel data of the selection's window and threads. *out is NULL if there is none. */
int sea_states_open(struct sea_reader *reader, const struct sea_selection *selection, struct sea_states **out,
                    struct sea_error *error);
/* Fails if the session could not be read since the opening. Accepts NULL. */
int sea_states_close(struct sea_states *states, struct sea_error *error);

/* NULL for a thread without kernel data. Accepts NULL. */
struct sea_thread_states *sea_states_of(struct sea_states *states, uint32_t utid);
/* Adds `sign`, 1 or -1, times the part of the stretch that is in the window. Quickest near the last stretch. */
void sea_states_add(struct sea_thread_states *thread, int64_t ts, int64_t dur, int sign, struct sea_state_times *times);

/* For one stretch. Returns 1, or 0 if the thread has no kernel data there. */
int sea_thread_state_times(struct sea_reader *reader, uint32_t utid, struct sea_window window,
                           struct sea_state_times *out, struct sea_error *error);
