/* functions.h: from Python's code objects and callables to what we know of them. All of it needs the GIL. */
#pragma once

#include "client/adapters/python/objects.h"

#include "client/adapters/common/calls.h"

enum sea_py_role {
    SEA_PY_PLAIN,
    SEA_PY_COROUTINE,
    SEA_PY_THREAD_BODY,    /* its `self` is the threading.Thread */
    SEA_PY_THREAD_STARTER, /* _thread.start_new_thread */
    SEA_PY_PROFILE_SETTER, /* on 3.11 it takes our hook away */
};

/* One for each name and place, however many code objects have them. It is never freed. */
struct sea_py_function {
    struct sea_callee callee;
    uint32_t open; /* its calls on all threads' stacks */
    enum sea_py_role role;
};

/* Sets an exception if it fails. */
bool sea_py_functions_set_up(void);

/* A code object has a slot for each tool that asks for one. */
extern int (*sea_py_get_extra)(PyObject *code, Py_ssize_t index, void **extra);
extern Py_ssize_t sea_py_extra_index;

/* NULL until the code has begun to run under our eyes. */
static inline struct sea_py_function *sea_py_known_function(PyObject *code)
{
    void *function = NULL;
    sea_py_get_extra(code, sea_py_extra_index, &function);
    return function;
}

/* For code that is running in the innermost frame. Never NULL. */
struct sea_py_function *sea_py_add_function(PyObject *code);
/* Tells the session that some of this code's calls of extensions will be missed. False if that cannot be done. */
bool sea_py_mute_native_calls(PyObject *code);
/* NULL unless the callable is a function of an extension or a builtin. */
struct sea_py_function *sea_py_native_function(PyObject *callable);
