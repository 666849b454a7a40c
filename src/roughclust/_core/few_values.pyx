"""Finds the columns of a matrix that hold only small whole numbers, and each one's values."""

import numpy as np

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint64_t

from .rows cimport kernel

# A cell becomes a byte below 64, so that a set of them fits in one word. Byte 0 is LOWEST.
cdef enum:
    LOWEST = -16
    GAP_BYTE = 62
    OTHER_BYTE = 63
    PANEL = 32  # columns read together, which stay in cache in a row-major matrix too

GAP, OTHER = GAP_BYTE, OTHER_BYTE
TYPES = tuple(map(np.dtype, ["i1", "u1", "i2", "i4", "i8", "f4", "f8"]))

ctypedef fused cell:
    int8_t
    uint8_t
    int16_t
    int32_t
    int64_t
    float
    double


cdef inline uint8_t byte_of(cell x) noexcept nogil:
    cdef uint64_t place
    if cell is float or cell is double:
        if not LOWEST <= x < LOWEST + GAP_BYTE:
            return GAP_BYTE if x != x else OTHER_BYTE
        return <uint8_t>(<int>x - LOWEST) if <int>x == x else OTHER_BYTE
    else:
        place = <uint64_t><int64_t>x - <uint64_t>LOWEST
        return <uint8_t>place if place < GAP_BYTE else OTHER_BYTE


cdef kernel scan_columns(
    const cell[:, :] matrix, uint8_t[:, ::1] out, uint64_t[::1] sets
) noexcept nogil:
    """Do the work of `as_bytes`, on 64 rows of one panel of columns at a time."""
    cdef int64_t panel, first, i, j, n = matrix.shape[0], m = matrix.shape[1]
    cdef int64_t step = matrix.strides[0]
    cdef const char* column
    cdef uint8_t* column_bytes
    cdef uint8_t byte
    cdef uint64_t seen
    for panel in range((m + PANEL - 1) // PANEL):
        for first in range(0, n, 64):
            for j in range(panel * PANEL, min(panel * PANEL + PANEL, m)):
                column, column_bytes, seen = <const char*>&matrix[0, j], &out[j, 0], sets[j]
                for i in range(first, min(first + 64, n)):
                    column_bytes[i] = byte = byte_of((<const cell*>(column + i * step))[0])
                    seen |= 1ULL << byte
                sets[j] = seen


def as_bytes(const cell[:, :] matrix not None):
    """Return a byte for each cell as [column, row], and the set of bytes that each column has.

    `matrix` is [row, column], of one of the TYPES. A whole number x from -16 to 45 becomes x + 16.
    NaN becomes GAP, and any other number becomes OTHER. A set is a uint64 with a bit for each byte.
    """
    cells = np.empty((matrix.shape[1], matrix.shape[0]), np.uint8)
    sets = np.zeros(matrix.shape[1], np.uint64)
    cdef uint8_t[:, ::1] out = cells
    cdef uint64_t[::1] bits = sets
    with nogil:
        scan_columns(matrix, out, bits)
    return cells, sets
