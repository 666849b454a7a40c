# Working memory for kernels, aligned to a cache line of 64 bytes.

from libc.stdint cimport int64_t, uintptr_t
from libc.stdlib cimport calloc


cdef inline void* allocate(int64_t count, int64_t size) except NULL:
    """Return zeroed memory for `count` items, with room to align it. The caller frees it."""
    cdef void* memory = calloc(count * size + 64, 1)
    if not memory:
        raise MemoryError(f"Could not allocate {count * size:,} bytes.")
    return memory


cdef inline void* aligned(void* memory) noexcept nogil:
    """Return the first cache line boundary in the memory, so that no vector straddles two."""
    return <char*>memory + (-<uintptr_t>memory & 63)
