/* timing.h: the clocks, and two probes of the processor's speed. */
#pragma once

#include <stdint.h>
#include <time.h>

enum {
    TSC_READS_PER_SAMPLE = 200000,
    /* Lets the tracer drain, so that a burst measures the traced thread and not a full buffer. */
    PAUSE_BETWEEN_BURSTS_NS = 20 * 1000 * 1000,
};

static inline uint64_t read_tsc(void)
{
#if defined(__x86_64__) || defined(__i386__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
#error "no time stamp counter is known for this architecture"
#endif
}

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline int64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

/* Includes the thread's time in the kernel, and leaves out the time that others have its processor. */
static inline int64_t thread_cpu_ns(void)
{
    return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static inline double time_tsc_read_ns(void)
{
    int64_t start_ns = thread_cpu_ns();
    for (int i = 0; i < TSC_READS_PER_SAMPLE; i++)
        __asm__ volatile("" : : "r"(read_tsc()));
    return (double)(thread_cpu_ns() - start_ns) / TSC_READS_PER_SAMPLE;
}

/* Independent additions, as many at once as the core can issue. They slow down when it runs another hardware thread
 * too, or at a lower frequency. */
static inline double time_arithmetic_ns(void)
{
    enum { STEPS = 200000 };
    uintptr_t a = 0, b = 0, c = 0, d = 0, e = 0;
    int64_t start_ns = thread_cpu_ns();
#pragma GCC unroll 8
    for (uintptr_t i = 0; i < STEPS; i++) {
        a += i, b += i, c += i, d += i, e += i;
        __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e));
    }
    return (double)(thread_cpu_ns() - start_ns);
}
