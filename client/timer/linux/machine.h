/* machine.h: system calls that no other preloaded library can intercept and that leave errno alone, and the registers
 * of a signal's context. */
#pragma once

#include "proto/timer.h"

#include <signal.h>
#include <sys/syscall.h>

/* Any other model may allocate, which a signal handler must not. */
#define SEA_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* Returns a negative errno on failure. Missing arguments are 0. */
#define SEA_SYSCALL(...) SEA_SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SEA_SYSCALL_PADDED(name, a, b, c, d, e, f, ...) \
    sea_syscall(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

#ifdef __x86_64__

static inline long sea_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* Returns the stack pointer. */
static inline uint64_t sea_save_registers(const ucontext_t *context, struct sea_timer_slot *slot)
{
    static const uint8_t order[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
                                     REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15 };
    for (unsigned i = 0; i < sizeof(order); i++)
        slot->registers[i] = (uint64_t)context->uc_mcontext.gregs[order[i]];
    slot->pc = (uint64_t)context->uc_mcontext.gregs[REG_RIP];
    return (uint64_t)context->uc_mcontext.gregs[REG_RSP];
}

#else

static inline long sea_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}

static inline uint64_t sea_save_registers(const ucontext_t *context, struct sea_timer_slot *slot)
{
    const volatile unsigned long long *registers = context->uc_mcontext.regs; /* so that it is no call of memcpy() */
    for (unsigned i = 0; i < 31; i++)
        slot->registers[i] = registers[i];
    slot->pc = context->uc_mcontext.pc;
    return slot->registers[31] = context->uc_mcontext.sp;
}

#endif
