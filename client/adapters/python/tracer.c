/* _seatrace_tracer: the module that sitecustomize.py starts. */
#include "client/adapters/python/functions.h"
#include "client/adapters/python/hooks.h"

static sea_handle collection;

static void add_count(PyObject *details, const char *key)
{
    PyObject *count = PyDict_GetItemString(details, key);
    if (count && PyLong_Check(count))
        sea_arguments(&(sea_argument){ sea_handle_of_name(NULL, key), sea_of_int(PyLong_AsLong(count)) }, 1);
}

static PyObject *on_collection(PyObject *module, PyObject *arguments)
{
    static bool is_collecting; /* one thread at a time does */
    (void)module;
    const char *phase;
    PyObject *details;
    if (!PyArg_ParseTuple(arguments, "sO!", &phase, &PyDict_Type, &details))
        return NULL;
    bool starts = strcmp(phase, "start") == 0;
    if (starts) {
        sea_begin(collection);
    } else if (is_collecting) {
        add_count(details, "generation");
        add_count(details, "collected");
        sea_end(collection);
    }
    is_collecting = starts;
    return sea_py_retain(Py_None);
}

static bool watch_collections(void)
{
    static PyMethodDef definition = { "on_collection", on_collection, METH_VARARGS };
    collection = sea_handle_of_name("python", "garbage collection");
    SEA_OWNED gc = PyImport_ImportModule("gc");
    SEA_OWNED callbacks = gc ? PyObject_GetAttrString(gc, "callbacks") : NULL;
    SEA_OWNED callback = callbacks ? PyCFunction_New(&definition, NULL) : NULL;
    return callback && PyList_Append(callbacks, callback) == 0;
}

static PyObject *start(PyObject *module, PyObject *unused)
{
    static bool has_started;
    (void)module, (void)unused;
    if (has_started)
        return PyErr_Format(PyExc_RuntimeError, "it traces only the first interpreter of a process");
    has_started = true;
    sea_calls_set_up();
    bool is_started = sea_py_functions_set_up() && watch_collections() &&
                      (Py_Version >= 0x030c0000 ? sea_py_start_monitoring() : sea_py_start_profiling());
    return is_started ? sea_py_retain(Py_None) : NULL;
}

SEA_EXPORT PyObject *PyInit__seatrace_tracer(void)
{
    static PyMethodDef functions[] = { { "start", start, METH_NOARGS }, { 0 } };
    static PyModuleDef definition = { PyModuleDef_HEAD_INIT, "_seatrace_tracer", .m_methods = functions };
    return PyModuleDef_Init(&definition);
}
