from libc.stdint cimport int64_t


cdef class Buffer:
    cdef Py_buffer view
    cdef char* items
    cdef int64_t count, stride, size
    cdef bint is_packed(self, int64_t size) noexcept
