/* calls.h: what the adapters that trace calls share: each thread's open calls, and the muting of short, frequent ones.
 */
#pragma once

#include "client/adapters/common/adapter.h"

#include <stdatomic.h>

/* A function. Threads share it without a lock, and a count that a race loses only delays its muting. */
struct sea_callee {
    sea_handle handle;
    _Atomic bool is_off; /* muted or filtered out, for good */
    _Atomic uint32_t calls, timed_calls, timed_ns, counted_since_ms;
    const void *_Atomic timed_by; /* the thread of the last timed call */
};

struct sea_call {
    struct sea_callee *callee;
    uintptr_t key;            /* the adapter's way to tell which call ends */
    uint64_t began_ns;        /* 0 unless it is timed */
    uint32_t skipped;         /* calls of the same function directly within, which began after it was muted */
    uint32_t timed_before_ns; /* the function's total when it began */
    uint32_t site;            /* for the adapter too */
};

/* Element 0 belongs to no call, so that there is always a top. It never moves, and what lies above the top has no
 * key, as a signal handler's calls may come between any two steps here. */
struct sea_call_stack {
    struct sea_call *top, *bottom, *last;
};
extern SEA_THREAD_LOCAL struct sea_call_stack sea_calls;
extern bool sea_mutes_calls;

/* Reads --no-mute. Before the first call. */
void sea_calls_set_up(void);
/* False if the thread has its stack already, or cannot get one. */
bool sea_calls_make_stack(void);
/* Ends a call that is not the innermost. Those within it are shown as unfinished. */
void sea_call_end_outer(struct sea_call *call);

void sea_callee_mute(struct sea_callee *callee);
/* Counts a call, and returns the time if the call is to be timed. */
uint64_t sea_callee_count(struct sea_callee *callee);
void sea_call_time(const struct sea_call *call);

/* False if the call cannot be traced. Its function is then muted, so that the session says so. */
static inline bool sea_call_begin(struct sea_callee *callee, uintptr_t key, uint32_t site)
{
    if (SEA_UNLIKELY(sea_calls.top == sea_calls.last) && !sea_calls_make_stack()) {
        sea_callee_mute(callee);
        return false;
    }
    uint64_t began_ns = sea_mutes_calls ? sea_callee_count(callee) : 0;
    struct sea_call *call = ++sea_calls.top;
    atomic_signal_fence(memory_order_seq_cst);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it has been given a stack
    *call = (struct sea_call){ callee, key, began_ns, 0, atomic_load_explicit(&callee->timed_ns, memory_order_relaxed),
                               site };
    sea_begin(callee->handle);
    return true;
}

/* Ends the innermost call. A function that begins or ends a region for its caller cannot nest with it, and is muted. */
static inline void sea_call_end(void)
{
    struct sea_call *call = sea_calls.top;
    if (SEA_UNLIKELY(sea_end(call->callee->handle) == SEA_ERROR_UNBALANCED))
        sea_callee_mute(call->callee);
    else if (SEA_UNLIKELY(call->began_ns))
        sea_call_time(call);
    call->key = 0;
    atomic_signal_fence(memory_order_seq_cst);
    sea_calls.top = call - 1;
}
