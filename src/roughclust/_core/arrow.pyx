"""Reads an Arrow column's buffers through the Arrow C stream interface, without pyarrow."""

import numpy as np

from cpython.buffer cimport PyBuffer_FillInfo
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t

from .rows cimport require


# The layouts are fixed by the Arrow C data interface.
cdef struct ArrowSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags
    int64_t n_children
    ArrowSchema** children
    ArrowSchema* dictionary
    void (*release)(ArrowSchema*) noexcept nogil
    void* private_data

cdef struct ArrowArray:
    int64_t length
    int64_t null_count
    int64_t offset
    int64_t n_buffers
    int64_t n_children
    const void** buffers
    ArrowArray** children
    ArrowArray* dictionary
    void (*release)(ArrowArray*) noexcept nogil
    void* private_data

cdef struct ArrowArrayStream:
    int (*get_schema)(ArrowArrayStream*, ArrowSchema*) noexcept nogil
    int (*get_next)(ArrowArrayStream*, ArrowArray*) noexcept nogil
    const char* (*get_last_error)(ArrowArrayStream*) noexcept nogil
    void (*release)(ArrowArrayStream*) noexcept nogil
    void* private_data


cdef class Owner:
    """Hands an array back to its producer when the last view of it is gone."""

    cdef ArrowArray array

    def __dealloc__(self):
        if self.array.release:
            self.array.release(&self.array)


cdef class Memory:
    """One Arrow buffer as a read-only Python buffer, which keeps its array alive."""

    cdef Owner owner
    cdef const void* address
    cdef int64_t size

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, <void*>self.address, self.size, 1, flags)


cdef class Chunk:
    """One Arrow array of a column, with the fields of the Arrow C data interface.

    `format` is Arrow's code for its type. If it is dictionary-encoded, `dictionary` has the values.
    """

    cdef Owner owner
    cdef const ArrowArray* array
    cdef readonly str format
    cdef readonly Chunk dictionary
    cdef readonly int64_t length, offset, n_buffers
    cdef readonly bint has_nulls, is_ordered

    def buffer(self, int64_t index, dtype, int64_t count):
        """Return a read-only NumPy view of the first `count` items of one buffer."""
        require(0 <= index < self.n_buffers and count >= 0, "a buffer of the array")
        if not count:
            return np.empty(0, dtype)
        require(self.array.buffers[index] != NULL, "a buffer that is present")
        cdef Memory memory = Memory()
        memory.owner, memory.address = self.owner, self.array.buffers[index]
        memory.size = count * np.dtype(dtype).itemsize
        return np.frombuffer(memory, dtype)


cdef Chunk new_chunk(Owner owner, const ArrowArray* array, const ArrowSchema* schema):
    cdef Chunk chunk = Chunk()
    chunk.owner, chunk.array, chunk.format = owner, array, schema.format.decode()
    chunk.length, chunk.offset = array.length, array.offset
    chunk.n_buffers = array.n_buffers
    chunk.has_nulls = array.null_count != 0 and array.n_buffers > 0 and array.buffers[0] != NULL
    chunk.is_ordered = schema.flags & 1  # ARROW_FLAG_DICTIONARY_ORDERED
    if schema.dictionary:
        chunk.dictionary = new_chunk(owner, array.dictionary, schema.dictionary)
    return chunk


cdef object stream_error(ArrowArrayStream* stream, str what):
    cdef const char* reason = stream.get_last_error(stream)
    text = reason.decode(errors="replace") if reason else "no reason given"
    return OSError(f"Arrow could not give the column's {what}: {text}")


def read_chunks(column):
    """Return the non-empty chunks of any object that has `__arrow_c_stream__`."""
    capsule = column.__arrow_c_stream__(None)
    cdef ArrowArrayStream* stream = <ArrowArrayStream*>PyCapsule_GetPointer(
        capsule, "arrow_array_stream"
    )
    cdef ArrowSchema schema
    cdef Owner owner
    if stream.get_schema(stream, &schema):
        raise stream_error(stream, "type")
    try:
        chunks = []
        while True:
            owner = Owner()
            if stream.get_next(stream, &owner.array):
                raise stream_error(stream, "values")
            if not owner.array.release:
                return chunks
            if owner.array.length:
                chunks.append(new_chunk(owner, &owner.array, &schema))
    finally:
        schema.release(&schema)
