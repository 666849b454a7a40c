"""Sorts rows by their content, so that a table has one order however its rows came.

A row's key is a hash of its codes plus a weighted sum of its scaled numbers, modulo 1, in 32 bits.
It is continuous in the numbers, so the rounding that another unit brings hardly ever reorders rows.
Rows with one key are sorted by a second hash, of every bit of their cells and their weight.

An entry is 64 bits: a row's key in the high half, and its position in the low half.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from .rows cimport RC_BLOCK, Rows, block_length, kernel, n_blocks, rc_prefetch, rc_rows, require
from .simd cimport vector_level


cdef extern from "row_keys.h" nogil:
    void rc_row_keys(
        int level, const rc_rows*, int64_t at, int64_t count, uint64_t* entries, uint32_t* hashes
    )

cdef enum:
    LOOKAHEAD = 32  # how many rows ahead to prefetch a hash

ctypedef fused cell_t:
    uint8_t
    int32_t
    float


cdef kernel write_keys(const rc_rows* rows, uint64_t* entries, uint32_t* hashes) noexcept nogil:
    cdef int64_t nth, at
    for nth in range(n_blocks(rows.n_rows)):
        at = nth * RC_BLOCK
        rc_row_keys(
            vector_level(), rows, at, block_length(at, rows.n_rows), entries + at, hashes + at
        )


cdef inline uint64_t key_and_hash(uint64_t entry, const uint32_t* hashes) noexcept nogil:
    """Return the entry with its row's hash in place of its position."""
    return entry >> 32 << 32 | hashes[<uint32_t>entry]


cdef int64_t find_clashes(
    const uint64_t* entries, const uint32_t* hashes, int64_t n, int64_t* places
) noexcept nogil:
    """Find the runs of sorted entries that have one key but different hashes.

    Write the indices of all entries in those runs to `places`, and return their number.
    """
    cdef int64_t i, place, count = 0
    cdef uint64_t before, now = key_and_hash(entries[0], hashes)
    for i in range(1, n):
        rc_prefetch(hashes + <uint32_t>entries[min(i + LOOKAHEAD, n - 1)])
        before, now = now, key_and_hash(entries[i], hashes)
        # One comparison asks whether only the hashes differ, which is rare and so predictable.
        if (before ^ now) - 1 >= 0xFFFFFFFFULL or (count and places[count - 1] >= i):
            continue
        place = i
        while place and entries[place - 1] >> 32 == now >> 32:
            place -= 1
        while place < n and entries[place] >> 32 == now >> 32:
            places[count] = place
            count, place = count + 1, place + 1
    return count


def content_order(Rows rows not None):
    """Return the positions of the rows, sorted by content. Equal rows are neighbours."""
    cdef int64_t count, n = rows.view.n_rows
    require(0 < n < 2 ** 32, "between 1 and 2**32 rows to sort")
    # Sorting entries is several times as fast as an argsort of the keys.
    entries, hashes, places = np.empty(n, np.uint64), np.empty(n, np.uint32), np.empty(n, np.int64)
    cdef uint64_t[::1] entry_view = entries
    cdef uint32_t[::1] hash_view = hashes
    cdef int64_t[::1] place_view = places
    with nogil:
        write_keys(&rows.view, &entry_view[0], &hash_view[0])
    entries.sort()
    with nogil:
        count = find_clashes(&entry_view[0], &hash_view[0], n, &place_view[0])
    if count:
        clashing = entries[places[:count]]
        by_hash = clashing >> 32 << 32 | hashes[clashing.astype(np.uint32)]
        entries[places[:count]] = clashing[by_hash.argsort()]
    hashes[:] = entries  # their low halves, in memory that is no longer needed
    return hashes


def copy_rows(
    const cell_t[:, ::1] source not None, const uint64_t[::1] moves not None, cell_t[:, ::1] target
):
    """Copy rows from `source` to `target`, which are both [column, row].

    Each of `moves` has a source row in its high 32 bits, and a target row in its low ones. They
    must be sorted, so that the source is read in the order of memory. The target rows must be in
    range, which is not checked.
    """
    cdef int64_t i, j, n = moves.shape[0]
    cdef const cell_t* cells
    cdef cell_t* out
    require(source.shape[0] == target.shape[0] and 0 < n <= target.shape[1], "room for each cell")
    require(<int64_t>(moves[n - 1] >> 32) < source.shape[1], "rows of the table")
    with nogil:
        for j in range(source.shape[0]):
            cells, out = &source[j, 0], &target[j, 0]
            for i in range(n):
                out[<uint32_t>moves[i]] = cells[moves[i] >> 32]
