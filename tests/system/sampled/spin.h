/* spin.h: burns a known amount of the thread's CPU time inside the function that uses it. */
#pragma once

#include <stdint.h>
#include <time.h>

/* It keeps its name and its frame. */
#if __has_attribute(noipa)
#define FUNCTION __attribute__((noipa))
#else
#define FUNCTION __attribute__((noinline))
#endif

static inline int64_t microseconds_of(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000;
}

/* Reading a thread's CPU time makes Linux end its turn on time, and not at the next tick. On a busy machine, a thread
 * that reads it often runs only between ticks, where no timer samples it. So it is read only when the time can be up.
 */
static inline int has_cpu_time_left(int64_t until_us, int64_t *next_reading_us)
{
    int64_t now_us = microseconds_of(CLOCK_MONOTONIC);
    if (now_us >= *next_reading_us)
        *next_reading_us = now_us + until_us - microseconds_of(CLOCK_THREAD_CPUTIME_ID);
    return now_us < *next_reading_us;
}

#define FOR_CPU_MS(ms) \
    for (int64_t until_us = microseconds_of(CLOCK_THREAD_CPUTIME_ID) + (ms)*INT64_C(1000), next_reading_us = 0; \
         has_cpu_time_left(until_us, &next_reading_us);)

#define LOOP(rounds) \
    for (long i = 0; i < (rounds); i++) \
    __asm__ volatile("")

#define SPIN(ms) \
    FOR_CPU_MS(ms) \
    LOOP(1000000)

/* After a call, so that it is not a tail call. */
#define STAY_ON_STACK() __asm__ volatile("")
