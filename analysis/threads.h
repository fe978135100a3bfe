/* threads.h: how long each thread ran, waited for a CPU and was blocked, and which threads woke it. */
#pragma once

#include "analysis/states.h"

enum { SEA_TOP_WAKERS = 3 };

struct sea_thread_summary {
    struct sea_track_info owner;
    struct sea_state_times states;
    uint64_t wakeups, preemptions;
    /* The most frequent first, until a count of 0. The track 0 stands for interrupts. */
    struct sea_waker {
        uint32_t track;
        uint64_t count;
    } wakers[SEA_TOP_WAKERS];
};

/* Gives an stb_ds array, by falling time on a CPU. Only the selection's window and owners matter. */
int sea_summarize_threads(struct sea_reader *reader, const struct sea_selection *selection,
                          struct sea_thread_summary **out, struct sea_error *error);
