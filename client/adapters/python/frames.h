/* frames.h: the begins and ends of Python's calls, whichever hook reports them. All of it needs the GIL. */
#pragma once

#include "client/adapters/python/functions.h"

/* Names the thread, or the asyncio task of the call that has just begun. */
void sea_py_play_role(const struct sea_py_function *function);
/* For the end of a call that is not the innermost, as when a greenlet has switched stacks. */
void sea_py_end_outer(uintptr_t key);

static inline struct sea_py_function *sea_py_function_of(const struct sea_call *call)
{
    return (struct sea_py_function *)call->callee;
}

static inline void sea_py_begin(struct sea_py_function *function, uintptr_t key)
{
    function->open += sea_call_begin(&function->callee, key, 0);
}

static inline bool sea_py_is_innermost(uintptr_t key)
{
    return sea_calls.top && sea_calls.top->key == key;
}

static inline void sea_py_end(void)
{
    sea_py_function_of(sea_calls.top)->open--;
    sea_call_end();
}

/* The next two return whether the code needs no such event ever again. A muted function's open calls still do. */
static inline bool sea_py_enter(PyObject *code)
{
    struct sea_py_function *function = sea_py_known_function(code);
    if (SEA_UNLIKELY(!function))
        function = sea_py_add_function(code);
    bool is_off = atomic_load_explicit(&function->callee.is_off, memory_order_relaxed);
    if (!is_off)
        sea_py_begin(function, (uintptr_t)code);
    else if (sea_py_is_innermost((uintptr_t)code))
        sea_calls.top->skipped++;
    if (SEA_UNLIKELY(function->role))
        sea_py_play_role(function);
    return is_off && !function->open && function->role != SEA_PY_THREAD_BODY;
}

static inline bool sea_py_leave(PyObject *code)
{
    if (SEA_LIKELY(sea_py_is_innermost((uintptr_t)code))) {
        if (SEA_UNLIKELY(sea_calls.top->skipped))
            sea_calls.top->skipped--;
        else
            sea_py_end();
        return false;
    }
    const struct sea_py_function *function = sea_py_known_function(code);
    if (function && function->open && !function->callee.is_off)
        sea_py_end_outer((uintptr_t)code);
    return function && function->callee.is_off && !function->open;
}
