/* objects.h: reading Python's objects from code that must not raise. */
#pragma once

#include <Python.h>
#include <stdbool.h>
#include <stdlib.h>

/* The macro of 3.11's headers would count references to what later versions have made immortal. */
static inline void sea_py_release(PyObject **reference)
{
    Py_DecRef(*reference);
}
/* A reference that is given up at the end of the block. It may be NULL. */
#define SEA_OWNED __attribute__((cleanup(sea_py_release))) PyObject *

static inline PyObject *sea_py_retain(PyObject *object)
{
    Py_IncRef(object);
    return object;
}

/* NULL, with no exception, if either is missing. */
static inline PyObject *sea_py_attribute(PyObject *object, const char *name)
{
    PyObject *value = object ? PyObject_GetAttrString(object, name) : NULL;
    if (!value)
        PyErr_Clear();
    return value;
}

/* Borrowed. NULL, with no exception, for anything but text that UTF-8 can hold. */
static inline const char *sea_py_text(PyObject *object)
{
    const char *text = object && PyUnicode_Check(object) ? PyUnicode_AsUTF8AndSize(object, NULL) : NULL;
    if (!text)
        PyErr_Clear();
    return text;
}

/* 0 if it has no such number. */
static inline long sea_py_number(PyObject *object, const char *name)
{
    SEA_OWNED value = sea_py_attribute(object, name);
    return value && PyLong_Check(value) ? PyLong_AsLong(value) : 0;
}

/* Bits of a code object's co_flags. */
enum { SEA_CO_GENERATOR = 0x20, SEA_CO_COROUTINE = 0x80, SEA_CO_ASYNC_GENERATOR = 0x200 };
