/* The profile hook of Python 3.11, which each thread has its own of. */
#include "client/adapters/python/frames.h"
#include "client/adapters/python/hooks.h"

#include <dlfcn.h>

enum event { CALL = 0, RETURN = 3, C_CALL, C_EXCEPTION, C_RETURN };
typedef int hook(PyObject *unused, PyFrameObject *frame, int event, PyObject *argument);

/* Outside the stable ABI. */
static int (*set_profile)(PyThreadState *thread, hook *function, PyObject *object);
static PyThreadState *(*newest_thread)(PyInterpreterState *interpreter);
static PyThreadState *(*older_thread)(PyThreadState *thread);

static hook on_event;

/* start_new_thread() makes the thread's state, and the thread cannot run before we let go of the GIL. */
static void hook_new_threads(void)
{
    static uint64_t last_id;
    uint64_t hooked_id = last_id;
    for (PyThreadState *thread = newest_thread(PyInterpreterState_Get()); thread; thread = older_thread(thread)) {
        uint64_t id = PyThreadState_GetID(thread);
        if (id <= hooked_id)
            break;
        if (set_profile(thread, on_event, NULL) < 0)
            PyErr_Clear();
        last_id = id > last_id ? id : last_id;
    }
}

static void on_native_call(PyObject *callable)
{
    static bool has_said;
    struct sea_py_function *function = sea_py_native_function(callable);
    if (function && function->role == SEA_PY_PROFILE_SETTER) {
        if (!has_said)
            sea_adapter_say("a thread that sets a profiler of its own is no longer traced; Python 3.12 allows both");
        has_said = true;
    } else if (function && !function->callee.is_off) {
        sea_py_begin(function, (uintptr_t)callable);
    } else if (sea_py_is_innermost((uintptr_t)callable)) {
        sea_calls.top->skipped++;
    }
}

static void on_native_return(PyObject *callable)
{
    if (sea_py_is_innermost((uintptr_t)callable) && sea_calls.top->skipped)
        sea_calls.top->skipped--;
    else if (sea_py_is_innermost((uintptr_t)callable))
        sea_py_end();
    const struct sea_py_function *function = sea_py_native_function(callable);
    if (function && function->role == SEA_PY_THREAD_STARTER)
        hook_new_threads();
}

static int on_event(PyObject *unused, PyFrameObject *frame, int event, PyObject *argument)
{
    (void)unused;
    if (event == C_CALL) {
        on_native_call(argument);
    } else if (event == C_RETURN || event == C_EXCEPTION) {
        on_native_return(argument);
    } else {
        SEA_OWNED code = (PyObject *)PyFrame_GetCode(frame);
        if (event == CALL)
            sea_py_enter(code);
        else if (event == RETURN)
            sea_py_leave(code);
    }
    return 0;
}

bool sea_py_start_profiling(void)
{
    set_profile = dlsym(RTLD_DEFAULT, "_PyEval_SetProfile");
    newest_thread = dlsym(RTLD_DEFAULT, "PyInterpreterState_ThreadHead");
    older_thread = dlsym(RTLD_DEFAULT, "PyThreadState_Next");
    if (!set_profile || !newest_thread || !older_thread) {
        PyErr_SetString(PyExc_RuntimeError, "it does not export its profile hook");
        return false;
    }
    hook_new_threads();
    return true;
}
