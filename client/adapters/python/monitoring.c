/* sys.monitoring. A callback that returns DISABLE is not called for that instruction again, which makes muting free. */
#include "client/adapters/python/frames.h"
#include "client/adapters/python/hooks.h"

#include <dlfcn.h>
#include <structmember.h>
#include <time.h>

/* A site is left alone after as many calls as a function, at the same rate. */
enum { FREQUENT_CALLS = 2000, FREQUENT_MS = 400 };
enum { SITE_SET_BITS = 10, SITES_IN_SET = 4, SETTLED_CALLS = 64, HAVE_VECTORCALL = 1 << 11 };

/* Python calls such an object straight, with no check for deep recursion that could raise in the program. */
typedef PyObject *handler(PyObject *self, PyObject *const *arguments, size_t count, PyObject *keywords);
struct callback {
    PyObject_HEAD handler *handle;
};
#define HANDLER(name) \
    static PyObject *name(PyObject *self __attribute__((unused)), PyObject *const *arguments, \
                          size_t count __attribute__((unused)), PyObject *keywords __attribute__((unused)))

/* How function objects and bound methods begin, from 3.12 to 3.14. */
struct function {
    PyObject_HEAD PyObject *globals, *builtins, *name, *qualified_name, *code;
};
struct method {
    PyObject_HEAD PyObject *function;
};

/* None and DISABLE are immortal, so they are returned without a new reference. */
static PyObject *disable, *function_type, *method_type;

HANDLER(on_enter)
{
    return sea_py_enter(arguments[0]) ? disable : Py_None;
}

HANDLER(on_leave)
{
    return sea_py_leave(arguments[0]) ? disable : Py_None;
}

/* The events of exceptions cannot be disabled. */
HANDLER(on_throw)
{
    sea_py_enter(arguments[0]);
    return Py_None;
}

HANDLER(on_unwind)
{
    sea_py_leave(arguments[0]);
    return Py_None;
}

/* The instruction. It is odd, unlike the address of a code object. */
static uintptr_t site_key(PyObject *const *arguments)
{
    return (uintptr_t)arguments[0] +
           (uintptr_t)((uint64_t)PyLong_AsSize_t(arguments[1]) * UINT64_C(0x9e3779b97f4a7c16)) + 1;
}

/* Whether the code has the callable's name among its globals and attributes, unlike one that calls what it is given. */
static bool names_callee(PyObject *code, PyObject *callable)
{
    SEA_OWNED names = sea_py_attribute(code, "co_names");
    SEA_OWNED name =
        PyType_Check(callable) ? PyType_GetName((PyTypeObject *)callable) : sea_py_attribute(callable, "__name__");
    bool is_named = names && name && PySequence_Contains(names, name) == 1;
    PyErr_Clear();
    return is_named;
}

/* What an instruction has called of late. */
static struct site {
    uintptr_t key;
    const void *identity;
    uint32_t same_calls;       /* of that one in a row */
    uint32_t calls, since_ms;  /* that needed no slice from us */
    bool has_called_extension; /* one that did */
} sites[1 << SITE_SET_BITS][SITES_IN_SET];

/* A set keeps its latest sites, so two that are busy do not keep erasing each other's counts. */
static struct site *site_of(PyObject *const *arguments)
{
    uintptr_t key = site_key(arguments);
    struct site *set = sites[(uint64_t)key * UINT64_C(0xd6e8feb86659fd93) >> (64 - SITE_SET_BITS)];
    for (size_t i = 0; i < SITES_IN_SET; i++)
        if (set[i].key == key)
            return &set[i];
    memmove(set + 1, set, (SITES_IN_SET - 1) * sizeof(*set));
    *set = (struct site){ key };
    return set;
}

static bool is_frequent(struct site *site)
{
    if (!sea_mutes_calls || site->has_called_extension || site->calls++ % FREQUENT_CALLS)
        return false;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint32_t since_ms = site->since_ms;
    site->since_ms = (uint32_t)now.tv_sec * 1000 + (uint32_t)now.tv_nsec / 1000000;
    return site->calls > 1 && site->since_ms - since_ms <= FREQUENT_MS;
}

/* For a call that needs no slice from us. An instruction that keeps calling one function by its name is left alone; for
 * that it needs an `identity`. So is one that is frequent, but as it may yet call anything, the session says so. */
static PyObject *settle(PyObject *const *arguments, PyObject *callable, const void *identity)
{
    struct site *site = site_of(arguments);
    site->same_calls = site->identity == identity ? site->same_calls + 1 : 1;
    site->identity = identity;
    if (identity && site->same_calls == SETTLED_CALLS && names_callee(arguments[0], callable))
        return disable;
    return is_frequent(site) && sea_py_mute_native_calls(arguments[0]) ? disable : Py_None;
}

/* A method's name may mean an extension's method for the next object, so its callers are watched until it is muted. */
static bool can_settle_on(const struct function *function)
{
    if (function->name == function->qualified_name)
        return true;
    const struct sea_py_function *known = sea_py_known_function(function->code);
    return known && known->callee.is_off;
}

HANDLER(on_call)
{
    PyObject *callable = arguments[2];
    if ((PyObject *)Py_TYPE(callable) == method_type)
        callable = ((const struct method *)callable)->function;
    if ((PyObject *)Py_TYPE(callable) == function_type) {
        const struct function *function = (const struct function *)callable;
        return settle(arguments, callable, can_settle_on(function) ? function->code : NULL);
    }
    if (PyType_Check(callable))
        return settle(arguments, callable, callable);
    struct sea_py_function *function = sea_py_native_function(callable);
    if (!function || (function->callee.is_off && !function->open))
        return settle(arguments, callable, function);
    if (!function->callee.is_off) {
        site_of(arguments)->has_called_extension = true;
        sea_py_begin(function, site_key(arguments));
    } else if (sea_py_is_innermost(site_key(arguments))) {
        sea_calls.top->skipped++;
    }
    return Py_None;
}

HANDLER(on_native_return)
{
    if (!sea_py_is_innermost(site_key(arguments)))
        return Py_None;
    if (sea_calls.top->skipped)
        sea_calls.top->skipped--;
    else
        sea_py_end();
    return Py_None;
}

static PyObject *refuse_call(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    (void)self, (void)arguments, (void)keywords;
    return PyErr_Format(PyExc_TypeError, "only sys.monitoring calls this");
}

static PyObject *new_callback_type(void)
{
    static PyMemberDef members[] = {
        { "__vectorcalloffset__", T_PYSSIZET, offsetof(struct callback, handle), READONLY }, { 0 }
    };
    static PyType_Slot slots[] = { { Py_tp_members, members }, { Py_tp_call, refuse_call }, { 0 } };
    static PyType_Spec spec = { "_seatrace_tracer.callback", sizeof(struct callback), 0,
                                HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots };
    return PyType_FromSpec(&spec);
}

/* Python sets the other numbers aside for debuggers, coverage tools, profilers and optimisers. */
static int claim_tool(PyObject *monitoring)
{
    for (int tool = 4; tool >= 3; tool--) {
        SEA_OWNED claimed = PyObject_CallMethod(monitoring, "use_tool_id", "is", tool, "seatrace");
        if (claimed)
            return tool;
        PyErr_Clear();
    }
    PyErr_SetString(PyExc_RuntimeError, "other tools have taken sys.monitoring's free numbers");
    return -1;
}

bool sea_py_start_monitoring(void)
{
    static const struct {
        const char *event;
        handler *handle;
    } handlers[] = {
        { "PY_START", on_enter },  { "PY_RESUME", on_enter },        { "PY_THROW", on_throw },
        { "PY_RETURN", on_leave }, { "PY_YIELD", on_leave },         { "PY_UNWIND", on_unwind },
        { "CALL", on_call },       { "C_RETURN", on_native_return }, { "C_RAISE", on_native_return },
    };
    PyObject *monitoring = PySys_GetObject("monitoring");
    SEA_OWNED events = sea_py_attribute(monitoring, "events");
    disable = sea_py_attribute(monitoring, "DISABLE");
    function_type = dlsym(RTLD_DEFAULT, "PyFunction_Type");
    method_type = dlsym(RTLD_DEFAULT, "PyMethod_Type");
    SEA_OWNED type = new_callback_type();
    int tool = type ? claim_tool(monitoring) : -1;
    long mask = 0;
    for (size_t i = 0; tool >= 0 && i < sizeof(handlers) / sizeof(*handlers); i++) {
        long event = sea_py_number(events, handlers[i].event);
        SEA_OWNED callback = PyType_GenericAlloc((PyTypeObject *)type, 0);
        if (!callback)
            return false;
        ((struct callback *)callback)->handle = handlers[i].handle;
        SEA_OWNED former = PyObject_CallMethod(monitoring, "register_callback", "ilO", tool, event, callback);
        if (!former)
            return false;
        mask |= event;
    }
    SEA_OWNED done = tool >= 0 ? PyObject_CallMethod(monitoring, "set_events", "il", tool, mask) : NULL;
    return done;
}
