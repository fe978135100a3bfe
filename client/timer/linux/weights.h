/* weights.h: shares out a thread's CPU time, so that all of it is in some sample. */
#pragma once

#include "proto/timer.h"

#include <stdbool.h>
#include <time.h>

/* The kernel's clocks of a thread. The first two advance at a tick, by where that finds the thread. */
enum sea_cpu_clock { SEA_ALL_TICKS, SEA_USER_TICKS, SEA_EXACT_TIME, SEA_CPU_CLOCKS };

static inline clockid_t sea_thread_clock(int32_t tid, enum sea_cpu_clock which)
{
    enum { OF_THREAD = 4, KIND_BITS = 3 };
    return (clockid_t)(~(uint32_t)tid << KIND_BITS | OF_THREAD | which);
}

/* How far each clock has been counted. */
struct sea_counted_time {
    _Atomic int64_t ns[SEA_CPU_CLOCKS];
};

/* The time since the last call. A sample stands for at most `sampled_ticks_ns` of the ticks in user code. */
struct sea_timer_weights sea_count_time(struct sea_counted_time *counted, int32_t tid, int64_t sampled_ticks_ns);
