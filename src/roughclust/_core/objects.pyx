"""Reads columns of Python objects. That needs the GIL, unlike every other kernel."""

import numpy as np

from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals, PyErr_Clear
from cpython.object cimport PyObject
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uintptr_t
from libc.string cimport memcpy, memset

from .buffers cimport Buffer
from .digits cimport read_plain
from .rows cimport require


cdef extern from "Python.h":
    const char* PyUnicode_AsUTF8AndSize(object text, Py_ssize_t* size)

cdef enum:
    CACHE_BITS = 10
    ROWS_BETWEEN_SIGNALS = 65536


cdef Buffer object_buffer(cells):
    require(cells.dtype == object, "an array of objects")
    return Buffer(cells)


cdef inline PyObject* object_at(Buffer cells, int64_t row) except NULL:
    """Return the object in one row, and check for Ctrl-C now and then."""
    cdef PyObject* cell
    if row % ROWS_BETWEEN_SIGNALS == 0:
        PyErr_CheckSignals()
    memcpy(&cell, cells.items + row * cells.stride, sizeof(cell))
    return cell if cell else <PyObject*>None


def encode_objects(cells):
    """Return each cell's code, and the distinct values. Codes count from 1; None and NaN are 0.

    An unhashable cell raises TypeError.
    """
    cdef Buffer items = object_buffer(cells)
    result = np.empty(items.count, np.int32)
    cdef int32_t[::1] codes = result
    cdef dict known = {}
    # File readers reuse one object for equal strings, so a cache by address saves most lookups.
    cdef PyObject* cached[1 << CACHE_BITS]
    cdef int32_t cached_codes[1 << CACHE_BITS]
    cdef PyObject* address
    cdef PyObject* known_code
    cdef int64_t i, at
    memset(cached, 0, sizeof(cached))
    for i in range(items.count):
        address = object_at(items, i)
        at = (<uintptr_t>address * 0x9E3779B97F4A7C15ULL) >> (64 - CACHE_BITS)
        if cached[at] != address:
            cached[at], cell = address, <object>address
            known_code = PyDict_GetItemWithError(known, cell)
            if known_code:
                cached_codes[at] = <object>known_code
            elif cell is None or (isinstance(cell, float) and cell != cell):
                cached_codes[at] = 0
            else:
                cached_codes[at] = len(known) + 1
                known[cell] = cached_codes[at]
        codes[i] = cached_codes[at]
    return result, list(known)


def objects_as_floats(cells):
    """Return the cells as float64, if they are floats, None and exactly representable integers.

    Return None for any other column, and for one whose floats are all NaN or absent.
    """
    cdef Buffer items = object_buffer(cells)
    result = np.empty(items.count)
    cdef double[::1] numbers = result
    cdef bint any_float = False
    cdef int64_t i
    for i in range(items.count):
        cell = <object>object_at(items, i)
        if isinstance(cell, float):
            numbers[i] = cell
            any_float |= numbers[i] == numbers[i]
        elif cell is None:
            numbers[i] = NAN
        elif type(cell) is int and -9007199254740992 <= cell <= 9007199254740992:  # ±2**53
            numbers[i] = cell
        else:
            return None
    return result if any_float else None


def plain_numbers(list cells not None):
    """Return each cell's value and its `Form`, which digits.pxd lists.

    The value is NaN unless the cell is plain decimal text, such as -12 or 3.25.
    """
    result, forms = np.full(len(cells), np.nan), np.zeros(len(cells), np.uint8)
    cdef double[::1] numbers = result
    cdef unsigned char[::1] form_view = forms
    cdef const char* text
    cdef Py_ssize_t i, length
    for i in range(len(cells)):
        if i % ROWS_BETWEEN_SIGNALS == 0:
            PyErr_CheckSignals()
        cell = cells[i]
        if type(cell) is not str:
            continue
        text = PyUnicode_AsUTF8AndSize(cell, &length)
        if text:
            form_view[i] = read_plain(text, length, &numbers[i])
        else:  # a lone surrogate
            PyErr_Clear()
    return result, forms
