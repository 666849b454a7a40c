from libc.stdint cimport int64_t


cdef class Buffer:
    cdef Py_buffer view
    cdef char* items
    cdef int64_t count  # of items
    cdef int64_t stride, size  # in bytes: from one item to the next, and of one item
    cdef bint is_packed(self, int64_t size) noexcept
