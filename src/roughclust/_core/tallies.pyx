"""Counts the cells of a column of close whole numbers, and looks them up in a table.

A cell's **place** is its distance from the column's least number. Gaps have the last place. Cells
may be bytes, int32, int64 or float64, and NaN or a true entry of `missing` is a gap.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from .rows cimport RC_BLOCK, block_length, kernel, n_blocks, require
from .simd cimport vector_level


cdef extern from "places.h" nogil:
    bint rc_find_places(
        int level, const void* cells, int size, bint is_float, const uint8_t* missing, int64_t n,
        int64_t least, uint32_t last, uint32_t* places,
    )
    void rc_spread_places(
        int level, uint32_t* places, const int32_t* groups, int64_t n, uint32_t k, uint32_t last
    )

ctypedef fused cell_t:
    uint8_t
    int32_t
    int64_t
    double

ctypedef fused entry_t:
    uint8_t
    float

cdef struct Column:
    const char* cells
    const uint8_t* missing
    int size
    bint is_float
    int64_t n_rows, least
    uint32_t last  # the place of the gaps


cdef Column column_of(
    const cell_t[::1] cells, const uint8_t[::1] missing, int64_t least, int64_t n_places
) except *:
    """Check the arguments that `count` and `look_up` share, and gather them."""
    require(0 < cells.shape[0] < 2**32 and 0 < n_places < 2**31, "some cells and places")
    require(missing is None or missing.shape[0] == cells.shape[0], "a flag for each cell")
    require(-2**52 < least < 2**52, "numbers that a float holds exactly")
    cdef Column column
    column.cells, column.size = <const char*>&cells[0], sizeof(cell_t)
    column.n_rows, column.least, column.last = cells.shape[0], least, <uint32_t>(n_places - 1)
    column.missing, column.is_float = NULL, cell_t is double
    if missing is not None:
        column.missing = &missing[0]
    return column


cdef inline bint find_places(Column column, int64_t at, int64_t n, uint32_t* out) noexcept nogil:
    return rc_find_places(
        vector_level(), column.cells + at * column.size, column.size, column.is_float,
        column.missing + at if column.missing else NULL, n, column.least, column.last, out,
    )


cdef kernel count_places(
    Column column, const int32_t* groups, uint32_t k, uint32_t* counts, bint* fits
) noexcept nogil:
    cdef uint32_t places[RC_BLOCK]
    cdef int64_t nth, at, n, i
    for nth in range(n_blocks(column.n_rows)):
        at = nth * RC_BLOCK
        n = block_length(at, column.n_rows)
        if not find_places(column, at, n, places):
            fits[0] = False
            return
        rc_spread_places(vector_level(), places, groups + at if groups else NULL, n, k, column.last)
        for i in range(n):
            counts[places[i]] += 1


def count(
    const cell_t[::1] cells not None,
    const uint8_t[::1] missing,
    int64_t least,
    const int32_t[::1] groups,
    uint32_t[:, ::1] counts not None,
):
    """Count each cell in `counts[place, group]`. Return False if some number has no place.

    The counts are then incomplete. A row in no group counts as a gap of group 0. Without `groups`,
    the rows are dealt to the groups in turn, so that no addition waits for the one before. The
    number of groups must then be a power of two.
    """
    cdef Column column = column_of(cells, missing, least, counts.shape[0])
    cdef int64_t k = counts.shape[1]
    cdef const int32_t* labels = NULL
    cdef bint fits = True
    require(0 < k and k * counts.shape[0] < 2**31, "a small table of counts")
    if groups is None:
        require(k & (k - 1) == 0, "a power of two")
    else:
        require(groups.shape[0] == column.n_rows, "a group for each cell")
        labels = &groups[0]
    with nogil:
        count_places(column, labels, <uint32_t>k, &counts[0, 0], &fits)
    return fits


cdef kernel copy_entries(Column column, const entry_t* table, entry_t* out) noexcept nogil:
    cdef uint32_t places[RC_BLOCK]
    cdef int64_t nth, at, n, i
    for nth in range(n_blocks(column.n_rows)):
        at = nth * RC_BLOCK
        n = block_length(at, column.n_rows)
        find_places(column, at, n, places)
        for i in range(n):
            out[at + i] = table[places[i]]


def look_up(
    const cell_t[::1] cells not None,
    const uint8_t[::1] missing,
    int64_t least,
    const entry_t[::1] table not None,
    entry_t[::1] out not None,
):
    """Write `table[place]` to `out` for each cell. A number without a place is taken for a gap."""
    cdef Column column = column_of(cells, missing, least, table.shape[0])
    require(out.shape[0] >= column.n_rows, "room for each cell")
    with nogil:
        copy_entries(column, &table[0], &out[0])
