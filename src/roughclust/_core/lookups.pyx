"""Looks up each of a column's codes in a table, to translate them or to sum their entries."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free

from .buffers cimport Buffer
from .rows cimport kernel, require
from .scratch cimport allocate
from .simd cimport vector_level


cdef extern from "codes.h" nogil:
    enum: RC_FEW_CODES
    void rc_translate_few(int level, const uint8_t*, const int32_t* new, uint8_t* out, int64_t n)

ctypedef fused source_code:
    uint8_t
    int32_t

ctypedef fused target_code:
    uint8_t
    int32_t


cdef kernel translate(
    const source_code* codes, const int32_t* new_codes, target_code* out, int64_t count
) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        out[i] = <target_code>new_codes[codes[i]]


def recode(codes, list new_codes, out):
    """Write `new_codes[code]` to `out` for each code. Both arrays hold uint8 or int32.

    Every code must be a position in `new_codes`, which is not checked.
    """
    cdef Buffer source = Buffer(codes), target = Buffer(out)
    require(source.is_packed(1) or source.is_packed(4), "packed codes")
    require(target.is_packed(1) or target.is_packed(4), "packed codes")
    require(target.count >= source.count and not target.view.readonly, "room for each code")
    cdef int64_t i, n = source.count
    cdef bint are_few = len(new_codes) <= RC_FEW_CODES
    cdef int32_t* table = <int32_t*>allocate(len(new_codes) + RC_FEW_CODES, sizeof(int32_t))
    try:
        for i in range(len(new_codes)):
            table[i] = new_codes[i]
        with nogil:
            if source.size == 1 and target.size == 1 and are_few:
                rc_translate_few(
                    vector_level(), <const uint8_t*>source.items, table, <uint8_t*>target.items, n
                )
            elif source.size == 1 and target.size == 1:
                translate(<const uint8_t*>source.items, table, <uint8_t*>target.items, n)
            elif source.size == 1:
                translate(<const uint8_t*>source.items, table, <int32_t*>target.items, n)
            elif target.size == 1:
                translate(<const int32_t*>source.items, table, <uint8_t*>target.items, n)
            else:
                translate(<const int32_t*>source.items, table, <int32_t*>target.items, n)
    finally:
        free(table)


def sum_by_code(codes, const int64_t[::1] entries not None):
    """Return the sum of `entries[code]` over uint8 or int32 codes, modulo 2**64.

    Codes out of range add 0.
    """
    cdef Buffer source = Buffer(codes)
    require(source.is_packed(1) or source.is_packed(4), "packed codes")
    cdef const uint8_t* narrow = <const uint8_t*>source.items
    cdef const int32_t* wide = <const int32_t*>source.items
    cdef int64_t i, code, n = source.count
    cdef uint64_t total = 0
    cdef bint is_narrow = source.size == 1
    with nogil:
        for i in range(n):
            code = narrow[i] if is_narrow else wide[i]
            total += <uint64_t>entries[code] if 0 <= code < entries.shape[0] else 0
    return total
