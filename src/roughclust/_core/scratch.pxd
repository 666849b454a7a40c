from libc.stdint cimport int64_t, uintptr_t
from libc.stdlib cimport calloc


cdef inline void* allocate(int64_t count, int64_t size) except NULL:
    """Zeroed memory with room to align it. The caller frees it."""
    cdef void* memory = calloc(count * size + 64, 1)
    if not memory:
        raise MemoryError(f"Could not allocate {count * size:,} bytes.")
    return memory


cdef inline void* aligned(void* memory) noexcept nogil:
    """The first cache line of allocated memory, so that no vector straddles two."""
    return <char*>memory + (-<uintptr_t>memory & 63)
