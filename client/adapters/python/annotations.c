/* seatrace._annotations: region, mark, counter and arguments. The wheel has no collector, so this looks for one. */
#include "client/adapters/python/objects.h"

#include "client/adapters/common/adapter.h"

#include <dlfcn.h>

#define CALLS(X) \
    X(sea_handle_for_now) \
    X(sea_region_begin) \
    X(sea_region_end) \
    X(sea_range_begin) \
    X(sea_range_end) \
    X(sea_instant) \
    X(sea_arguments) \
    X(sea_counter_set) \
    X(sea_is_recording)
#define AS_POINTER(function) __typeof__(function) *function;

static struct {
    CALLS(AS_POINTER)
} collector;
static bool has_collector;

/* The one that seactl names, or its loader would load, as a process must have only one. Otherwise the system's. */
static void find_collector(void)
{
    const char *named = getenv("INTEL_LIBITTNOTIFY64"), *name = named ? strrchr(named, '/') : NULL;
    bool is_ours = name && strstr(name, "/libseatrace");
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%.*slibseatrace.so", is_ours ? (int)(name + 1 - named) : 0, is_ours ? named : "");
    void *library = dlopen(path, RTLD_NOW);
    has_collector = library;
#define FIND(function) \
    has_collector = has_collector && (collector.function = (__typeof__(function) *)dlsym(library, #function));
    CALLS(FIND)
    dlerror();
}

/* `keep` gets the text that stands for a value of another type. */
static sea_variant variant_of(PyObject *value, PyObject **keep)
{
    int overflows = 0;
    long long integer = PyLong_Check(value) ? PyLong_AsLongLongAndOverflow(value, &overflows) : 0;
    if (PyLong_Check(value) && !overflows)
        return sea_of_int(integer);
    if (PyFloat_Check(value))
        return sea_of_double(PyFloat_AsDouble(value));
    if (PyBytes_Check(value))
        return sea_of_blob(PyBytes_AsString(value), (uint32_t)Py_MIN(PyBytes_Size(value), INT32_MAX));
    SEA_OWNED text = PyObject_Str(value);
    *keep = text ? PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace") : NULL;
    PyErr_Clear();
    return sea_of_string(*keep ? PyBytes_AsString(*keep) : "(unprintable)");
}

static const char *name_text(PyObject *name)
{
    const char *text = sea_py_text(name);
    return text ? text : "(unprintable)";
}

static sea_handle handle_of(PyObject *name)
{
    return collector.sea_handle_for_now(NULL, name_text(name), SEA_REGION_TASK);
}

struct arguments {
    size_t count;
    sea_argument *each;
    PyObject **kept;
};

/* str() of a value is called only while something records. */
static struct arguments convert(PyObject *keywords)
{
    size_t count = keywords && collector.sea_is_recording() ? (size_t)PyDict_Size(keywords) : 0;
    if (!count)
        return (struct arguments){ 0 };
    struct arguments all = { 0, calloc(count, sizeof(sea_argument)), calloc(count, sizeof(PyObject *)) };
    PyObject *key, *value;
    for (Py_ssize_t at = 0; all.each && all.kept && all.count < count && PyDict_Next(keywords, &at, &key, &value);
         all.count++)
        all.each[all.count] = (sea_argument){ handle_of(key), variant_of(value, &all.kept[all.count]) };
    return all;
}

static void release_arguments(struct arguments *all)
{
    for (size_t i = 0; i < all->count; i++)
        Py_DecRef(all->kept[i]);
    free(all->each);
    free(all->kept);
}

struct region {
    PyObject_HEAD PyObject *name, *keywords;
};

static PyObject *decorate(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    PyObject *function;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:region", (char *[]){ "", NULL }, &function))
        return NULL;
    SEA_OWNED module = PyImport_ImportModule("seatrace._decorator");
    return module ? PyObject_CallMethod(module, "decorate", "OO", self, function) : NULL;
}

static PyObject *new_region(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    PyObject *given = PyTuple_Size(arguments) == 1 ? PyTuple_GetItem(arguments, 0) : NULL;
    bool is_named = given && PyUnicode_Check(given);
    SEA_OWNED name = is_named ? sea_py_retain(given) : sea_py_attribute(given, "__qualname__");
    if (!name || !PyUnicode_Check(name))
        return PyErr_Format(PyExc_TypeError, "region() takes a name or a function, and then keywords");
    SEA_OWNED self = PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    ((struct region *)self)->name = sea_py_retain(name);
    ((struct region *)self)->keywords = sea_py_retain(keywords);
    return is_named ? sea_py_retain(self) : decorate(self, arguments, NULL);
}

static int visit_region(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(((struct region *)self)->keywords);
    return 0;
}

static void free_region(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    Py_DecRef(((struct region *)self)->name);
    Py_DecRef(((struct region *)self)->keywords);
    PyObject_GC_Del(self);
    Py_DecRef((PyObject *)type);
}

/* A region in a generator or a coroutine stays open while others run, so it is a range with this id. Otherwise 0. */
static uint64_t range_id(PyObject *self)
{
    static PyObject *flags_name;
    PyFrameObject *frame = PyEval_GetFrame();
    if (!frame || (!flags_name && !(flags_name = PyUnicode_InternFromString("co_flags"))))
        return 0;
    SEA_OWNED code = (PyObject *)PyFrame_GetCode(frame);
    SEA_OWNED flags = PyObject_GetAttr(code, flags_name);
    bool is_suspendable =
        flags && PyLong_AsLong(flags) & (SEA_CO_GENERATOR | SEA_CO_COROUTINE | SEA_CO_ASYNC_GENERATOR);
    return is_suspendable ? (uintptr_t)frame ^ (uint64_t)(uintptr_t)self << 20 : 0;
}

static PyObject *enter_region(PyObject *self, PyObject *unused)
{
    (void)unused;
    const struct region *region = (const struct region *)self;
    if (!has_collector)
        return sea_py_retain(self);
    uint64_t id = range_id(self);
    struct arguments all = convert(region->keywords);
    if (id)
        collector.sea_range_begin(handle_of(region->name), id, all.each, all.count);
    else if (collector.sea_region_begin(name_text(region->name)) == SEA_OK && all.count)
        collector.sea_arguments(all.each, all.count);
    release_arguments(&all);
    return sea_py_retain(self);
}

static PyObject *exit_region(PyObject *self, PyObject *const *exception, Py_ssize_t count)
{
    (void)exception, (void)count;
    const struct region *region = (const struct region *)self;
    uint64_t id = has_collector ? range_id(self) : 0;
    if (id)
        collector.sea_range_end(handle_of(region->name), id);
    else if (has_collector)
        collector.sea_region_end(name_text(region->name));
    return sea_py_retain(Py_None);
}

static PyObject *mark(PyObject *module, PyObject *arguments, PyObject *keywords)
{
    (void)module;
    PyObject *name;
    if (!PyArg_ParseTuple(arguments, "U:mark", &name))
        return NULL;
    if (has_collector && collector.sea_is_recording()) {
        struct arguments all = convert(keywords);
        collector.sea_instant(handle_of(name), all.each, all.count);
        release_arguments(&all);
    }
    return sea_py_retain(Py_None);
}

/* Always a real number, so that a counter stays one whatever it is given. */
static PyObject *counter(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *name;
    double value;
    if (!PyArg_ParseTuple(arguments, "Ud:counter", &name, &value))
        return NULL;
    if (has_collector && collector.sea_is_recording())
        collector.sea_counter_set(name_text(name), sea_of_double(value));
    return sea_py_retain(Py_None);
}

static PyObject *add_arguments(PyObject *module, PyObject *arguments, PyObject *keywords)
{
    (void)module;
    if (!PyArg_ParseTuple(arguments, ":arguments"))
        return NULL;
    struct arguments all = convert(has_collector ? keywords : NULL);
    if (all.count)
        collector.sea_arguments(all.each, all.count);
    release_arguments(&all);
    return sea_py_retain(Py_None);
}

#define METHOD(function) (PyCFunction)(void (*)(void))(function)

static int fill_module(PyObject *module)
{
    static PyMethodDef methods[] = {
        { "__enter__", enter_region, METH_NOARGS },
        { "__exit__", METHOD(exit_region), METH_FASTCALL },
        { 0 },
    };
    static PyType_Slot slots[] = {
        { Py_tp_doc, "region(name, **arguments): a slice, as a context manager or a decorator" },
        { Py_tp_new, new_region },
        { Py_tp_call, decorate },
        { Py_tp_traverse, visit_region },
        { Py_tp_dealloc, free_region },
        { Py_tp_methods, methods },
        { 0 },
    };
    static PyType_Spec spec = { "seatrace.region", sizeof(struct region), 0, Py_TPFLAGS_HAVE_GC, slots };
    find_collector();
    SEA_OWNED type = PyType_FromSpec(&spec);
    return type ? PyModule_AddObjectRef(module, "region", type) : -1;
}

SEA_EXPORT PyObject *PyInit__annotations(void)
{
    static PyMethodDef functions[] = {
        { "mark", METHOD(mark), METH_VARARGS | METH_KEYWORDS, "mark(name, **arguments): an instant" },
        { "counter", counter, METH_VARARGS, "counter(name, value): a sample of a counter" },
        { "arguments", METHOD(add_arguments), METH_VARARGS | METH_KEYWORDS,
          "arguments(**arguments): adds to the innermost slice" },
        { 0 },
    };
    static PyModuleDef_Slot slots[] = { { Py_mod_exec, fill_module }, { 0 } };
    static PyModuleDef definition = { PyModuleDef_HEAD_INIT, "seatrace._annotations", .m_methods = functions,
                                      .m_slots = slots };
    return PyModuleDef_Init(&definition);
}
