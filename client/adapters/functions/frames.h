/* frames.h: the begins and ends of calls, whichever compiler reports them. A call's key is its stack pointer. */
#pragma once

#include "client/adapters/functions/table.h"

void sea_leave_outer(const struct sea_function *function);
void sea_end_repeated_call(uintptr_t stack_pointer, uint32_t site);

static inline bool sea_is_innermost(const struct sea_function *function)
{
    return sea_calls.top && sea_calls.top->callee == &function->callee;
}

/* `site` is the instruction that reports the call. Inlined calls share their caller's stack pointer. */
static inline void sea_enter_function(struct sea_function *function, uintptr_t stack_pointer, uint32_t site)
{
    if (!function)
        return;
    if (atomic_load_explicit(&function->callee.is_off, memory_order_relaxed)) {
        if (sea_is_innermost(function))
            sea_calls.top->skipped++;
        return;
    }
    if (sea_calls.top && sea_calls.top->key == stack_pointer)
        sea_end_repeated_call(stack_pointer, site);
    sea_call_begin(&function->callee, stack_pointer, site);
}

static inline void sea_leave_function(const struct sea_function *function)
{
    if (!function)
        return;
    if (!sea_is_innermost(function)) {
        if (!atomic_load_explicit(&function->callee.is_off, memory_order_relaxed))
            sea_leave_outer(function);
    } else if (SEA_UNLIKELY(sea_calls.top->skipped)) {
        sea_calls.top->skipped--;
    } else {
        sea_call_end();
    }
}
