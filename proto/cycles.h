/* cycles.h: the processor's counter, which SEA_CLOCK_CYCLES time stamps are read from. */
#pragma once

#include "proto/region.h"

#if defined(__x86_64__) || defined(__i386__)

#define SEA_CLOCK_CYCLES SEA_CLOCK_X86_CYCLES
#define SEA_CYCLES_CLOCKSOURCE "tsc"

static inline uint64_t sea_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

/* Keeps the next sea_cycles() from running ahead of the instructions before it. */
static inline void sea_cycles_fence(void)
{
    __asm__ volatile("lfence" ::: "memory");
}

#elif defined(__aarch64__)

#define SEA_CLOCK_CYCLES SEA_CLOCK_ARM_CYCLES
#define SEA_CYCLES_CLOCKSOURCE "arch_sys_counter"

static inline uint64_t sea_cycles(void)
{
    uint64_t cycles;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
    return cycles;
}

static inline void sea_cycles_fence(void)
{
    __asm__ volatile("dsb ld; isb" ::: "memory");
}

#else
#error "Seatrace runs on x86, x86-64 and AArch64"
#endif
