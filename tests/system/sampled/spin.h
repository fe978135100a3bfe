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

static inline int64_t thread_cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define LOOP(rounds) \
    for (long i = 0; i < (rounds); i++) \
    __asm__ volatile("")

#define SPIN(ms) \
    for (int64_t until = thread_cpu_ms() + (ms); thread_cpu_ms() < until;) \
    LOOP(1000000)

/* After a call, so that it is not a tail call. */
#define STAY_ON_STACK() __asm__ volatile("")
