#include "client/adapters/python/frames.h"

static void name_thread(void)
{
    PyObject *locals = PyEval_GetLocals();
    SEA_OWNED name = sea_py_attribute(locals ? PyDict_GetItemString(locals, "self") : NULL, "_name");
    if (sea_py_text(name))
        sea_set_thread_name(sea_py_text(name));
}

/* A task's step resumes its coroutines from the outermost inwards, and reports apply an argument to the slices within.
 */
static void name_task(void)
{
    static sea_handle key;
    const struct sea_call *caller = sea_calls.top - 1;
    if ((caller->callee && sea_py_function_of(caller)->role == SEA_PY_COROUTINE) || !sea_is_recording())
        return;
    SEA_OWNED find_task =
        sea_py_attribute(PyDict_GetItemString(PyImport_GetModuleDict(), "asyncio.tasks"), "current_task");
    SEA_OWNED task = find_task ? PyObject_CallNoArgs(find_task) : NULL;
    SEA_OWNED name = task && task != Py_None ? PyObject_CallMethod(task, "get_name", NULL) : NULL;
    if (!key)
        key = sea_handle_of_name(NULL, "task");
    if (sea_py_text(name))
        sea_arguments(&(sea_argument){ key, sea_of_string(sea_py_text(name)) }, 1);
}

void sea_py_play_role(const struct sea_py_function *function)
{
    if (function->role == SEA_PY_THREAD_BODY)
        name_thread();
    else if (function->role == SEA_PY_COROUTINE && !function->callee.is_off)
        name_task();
}

void sea_py_end_outer(uintptr_t key)
{
    struct sea_call *call = sea_calls.top;
    while (call != sea_calls.bottom && call->key != key)
        call--;
    if (call == sea_calls.bottom)
        return;
    for (const struct sea_call *each = call; each <= sea_calls.top; each++)
        sea_py_function_of(each)->open--;
    sea_call_end_outer(call);
}
