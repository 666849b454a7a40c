"""Raw access to a one-dimensional array of any type, alignment and stride."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer

from .rows cimport require


cdef class Buffer:
    """Keeps an array's memory in place for as long as it lives."""

    def __cinit__(self, array):
        PyObject_GetBuffer(array, &self.view, PyBUF_STRIDES)
        require(self.view.ndim == 1, "one-dimensional columns")
        self.items = <char*>self.view.buf
        self.count, self.stride = self.view.shape[0], self.view.strides[0]
        self.size = self.view.itemsize

    def __dealloc__(self):
        PyBuffer_Release(&self.view)

    cdef bint is_packed(self, int64_t size) noexcept:
        """Return whether the items have `size` bytes each, with no space between them."""
        return self.size == size and (self.stride == size or self.count < 2)
