#include "client/adapters/python/functions.h"

#include "client/adapters/common/filter.h"

#include <dlfcn.h>

#define DOMAIN "python"

enum { NATIVE_BITS = 14, NATIVE_SLOTS = 1 << NATIVE_BITS, MAX_NAME_BYTES = 1024 };

/* How the objects of builtin functions and of their unbound methods begin, from 3.11 to 3.14. */
struct builtin {
    PyObject_HEAD const PyMethodDef *definition;
    PyObject *self, *module;
};
struct method_descriptor {
    PyObject_HEAD PyObject *type, *name, *qualified_name;
    const PyMethodDef *definition;
};

/* A binding library may free a definition and make another in its place, so the name's address is compared too. */
static struct native {
    const void *key, *check;
    struct sea_py_function *function;
} natives[NATIVE_SLOTS];
static size_t native_count;

int (*sea_py_get_extra)(PyObject *code, Py_ssize_t index, void **extra);
Py_ssize_t sea_py_extra_index;
static int (*set_extra)(PyObject *code, Py_ssize_t index, void *extra);
static PyObject *by_handle;
static struct sea_py_function ignored = { { .is_off = true } }, named_by_instance;

/* These are outside the stable ABI, and 3.12 renamed them. */
static void *find_call(const char *name, const char *name_in_3_11)
{
    return dlsym(RTLD_DEFAULT, Py_Version >= 0x030c0000 ? name : name_in_3_11);
}

bool sea_py_functions_set_up(void)
{
    Py_ssize_t (*request)(void (*)(void *)) =
        find_call("PyUnstable_Eval_RequestCodeExtraIndex", "_PyEval_RequestCodeExtraIndex");
    sea_py_get_extra = find_call("PyUnstable_Code_GetExtra", "_PyCode_GetExtra");
    set_extra = find_call("PyUnstable_Code_SetExtra", "_PyCode_SetExtra");
    if (!request || !sea_py_get_extra || !set_extra || (sea_py_extra_index = request(NULL)) < 0) {
        PyErr_SetString(PyExc_RuntimeError, "its code objects have no slot for a tool");
        return false;
    }
    sea_call_filter_set_up();
    return (by_handle = PyDict_New()) != NULL;
}

static enum sea_py_role role_of(const char *name, const char *module)
{
    static const struct {
        const char *name, *module;
        enum sea_py_role role;
    } roles[] = {
        { "Thread._bootstrap_inner", "threading", SEA_PY_THREAD_BODY },
        { "_thread.start_new_thread", "_thread", SEA_PY_THREAD_STARTER },
        { "_thread.start_new", "_thread", SEA_PY_THREAD_STARTER },
        { "sys.setprofile", "sys", SEA_PY_PROFILE_SETTER },
        { "Profiler.enable", "_lsprof", SEA_PY_PROFILE_SETTER },
    };
    for (size_t i = 0; module && i < sizeof(roles) / sizeof(*roles); i++)
        if (strcmp(name, roles[i].name) == 0 && strcmp(module, roles[i].module) == 0)
            return roles[i].role;
    return SEA_PY_PLAIN;
}

/* Our own annotations begin and end regions, so they cannot be slices too. */
static bool is_wanted(const char *name, const char *file, const char *module)
{
    bool is_ours = module && strncmp(module, "seatrace", 8) == 0 && (!module[8] || module[8] == '.');
    return !is_ours && sea_call_filter_passes(name, file, module);
}

static struct sea_py_function *function_for(const char *name, const char *file, uint32_t line, const char *module,
                                            bool is_coroutine)
{
    enum sea_py_role role = is_coroutine ? SEA_PY_COROUTINE : role_of(name, module);
    bool is_off = !is_wanted(name, file, module);
    if (is_off && role <= SEA_PY_COROUTINE)
        return &ignored;
    sea_handle handle = sea_handle_of_source(DOMAIN, name, SEA_REGION_TASK, file, line);
    SEA_OWNED key = PyLong_FromUnsignedLongLong(handle);
    PyObject *known = key ? PyDict_GetItem(by_handle, key) : NULL;
    if (known)
        return PyLong_AsVoidPtr(known);
    struct sea_py_function *function = key ? malloc(sizeof(*function)) : NULL;
    SEA_OWNED address = function ? PyLong_FromVoidPtr(function) : NULL;
    if (!address || PyDict_SetItem(by_handle, key, address) < 0) {
        PyErr_Clear();
        free(function);
        sea_muted(handle);
        return &ignored;
    }
    *function = (struct sea_py_function){ { handle, is_off }, .role = role };
    return function;
}

static const char *global_text(const char *name)
{
    PyObject *globals = PyEval_GetGlobals();
    return globals ? sea_py_text(PyDict_GetItemString(globals, name)) : NULL;
}

struct sea_py_function *sea_py_add_function(PyObject *code)
{
    SEA_OWNED qualified_name = sea_py_attribute(code, "co_qualname");
    SEA_OWNED file_name = sea_py_attribute(code, "co_filename");
    SEA_OWNED path = file_name ? PyUnicode_EncodeFSDefault(file_name) : NULL;
    PyErr_Clear();
    const char *name = sea_py_text(qualified_name), *file = path ? PyBytes_AsString(path) : NULL;
    const char *module = global_text("__name__");
    char body[MAX_NAME_BYTES];
    bool is_text = file && *file == '<' && strncmp(file, "<frozen ", 8) != 0;
    if (name && strcmp(name, "<module>") == 0 && (is_text || (module && strcmp(module, "__main__") != 0))) {
        snprintf(body, sizeof(body), "%s %s", is_text ? "exec" : "import", is_text ? file : module);
        name = body;
    }
    struct sea_py_function *function =
        function_for(name ? name : "(unprintable)", file, (uint32_t)sea_py_number(code, "co_firstlineno"), module,
                     sea_py_number(code, "co_flags") & SEA_CO_COROUTINE);
    if (set_extra(code, sea_py_extra_index, function) == 0)
        return function;
    PyErr_Clear();
    sea_callee_mute(&function->callee); /* its end would not be recognised */
    return function;
}

bool sea_py_mute_native_calls(PyObject *code)
{
    SEA_OWNED qualified_name = sea_py_attribute(code, "co_qualname");
    const char *caller = sea_py_text(qualified_name);
    char name[MAX_NAME_BYTES];
    snprintf(name, sizeof(name), "extensions called by %s", caller ? caller : "(unprintable)");
    struct sea_py_function *function = function_for(name, NULL, 0, NULL, false);
    sea_callee_mute(&function->callee);
    return function != &ignored;
}

/* `owner` is a class, or NULL for a function of the module. */
static struct sea_py_function *native_named(PyObject *owner, PyObject *module_name, const char *own_name)
{
    SEA_OWNED class_name = owner ? PyType_GetQualName((PyTypeObject *)owner) : NULL;
    SEA_OWNED class_module = sea_py_attribute(owner, "__module__");
    const char *module = sea_py_text(owner ? class_module : module_name);
    const char *prefix = owner ? sea_py_text(class_name) : module && strcmp(module, "builtins") != 0 ? module : NULL;
    char name[MAX_NAME_BYTES];
    snprintf(name, sizeof(name), "%s%s%s", prefix ? prefix : "", prefix ? "." : "", own_name);
    return function_for(name, NULL, 0, module, false);
}

/* The class that defines a bound method, which need not be that of its object. Borrowed. */
static PyObject *owner_of(const struct builtin *method)
{
    if (!method->self || PyModule_Check(method->self))
        return NULL;
    SEA_OWNED classes = sea_py_attribute((PyObject *)Py_TYPE(method->self), "__mro__");
    for (Py_ssize_t i = 0; classes && PyTuple_Check(classes) && i < PyTuple_Size(classes); i++) {
        PyObject *class = PyTuple_GetItem(classes, i);
        for (const PyMethodDef *each = PyType_GetSlot((PyTypeObject *)class, Py_tp_methods); each && each->ml_name;
             each++)
            if (each == method->definition)
                return class;
    }
    if (!PyType_Check(method->self))
        return NULL;
    PyTypeObject *base = (PyTypeObject *)method->self; /* a class method */
    for (; base; base = PyType_GetSlot(base, Py_tp_base))
        for (const PyMethodDef *each = PyType_GetSlot(base, Py_tp_methods); each && each->ml_name; each++)
            if (each == method->definition)
                return (PyObject *)base;
    return NULL;
}

static struct native *slot_of(const void *key)
{
    size_t index = (size_t)((uint64_t)(uintptr_t)key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - NATIVE_BITS));
    while (natives[index].key && natives[index].key != key)
        index = (index + 1) % NATIVE_SLOTS;
    return &natives[index];
}

static struct sea_py_function *remember(const void *key, const void *check, struct sea_py_function *function)
{
    if (++native_count > NATIVE_SLOTS / 2) {
        memset(natives, 0, sizeof(natives));
        native_count = 1;
    }
    *slot_of(key) = (struct native){ key, check, function };
    return function;
}

/* NumPy, Cython, nanobind and ctypes have types of their own for their functions. */
static bool is_function_type(PyTypeObject *type)
{
    static const char *const names[] = { "ufunc",
                                         "_ArrayFunctionDispatcher",
                                         "cython_function_or_method",
                                         "fused_cython_function",
                                         "nb_func",
                                         "nb_method",
                                         "_FuncPtr" };
    SEA_OWNED name = PyType_GetName(type);
    const char *text = sea_py_text(name);
    for (size_t i = 0; text && i < sizeof(names) / sizeof(*names); i++)
        if (strcmp(text, names[i]) == 0)
            return true;
    return false;
}

static struct sea_py_function *function_of_instance(PyObject *callable)
{
    PyTypeObject *type = Py_TYPE(callable);
    const struct native *slot = slot_of(type);
    const void *check = PyType_GetSlot(type, Py_tp_call);
    if (!(slot->key && slot->check == check
              ? slot->function
              : remember(type, check, is_function_type(type) ? &named_by_instance : NULL)))
        return NULL;
    SEA_OWNED qualified_name = sea_py_attribute(callable, "__qualname__");
    SEA_OWNED name = qualified_name ? sea_py_retain(qualified_name) : sea_py_attribute(callable, "__name__");
    SEA_OWNED module = qualified_name ? sea_py_attribute(callable, "__module__") : NULL;
    return sea_py_text(name) ? native_named(NULL, module, sea_py_text(name)) : NULL;
}

struct sea_py_function *sea_py_native_function(PyObject *callable)
{
    const struct method_descriptor *unbound = Py_TYPE(callable) == &PyMethodDescr_Type ? (void *)callable : NULL;
    if (!unbound && !PyCFunction_Check(callable))
        return function_of_instance(callable);
    const struct builtin *builtin = (const struct builtin *)callable;
    const PyMethodDef *definition = unbound ? unbound->definition : builtin->definition;
    const struct native *slot = slot_of(definition);
    if (SEA_LIKELY(slot->key && slot->check == definition->ml_name))
        return slot->function;
    return remember(definition, definition->ml_name,
                    unbound ? native_named(unbound->type, NULL, definition->ml_name)
                            : native_named(owner_of(builtin), builtin->module, definition->ml_name));
}
