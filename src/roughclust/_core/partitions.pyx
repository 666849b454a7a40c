"""Partitions of an information table: the blocks of rows that agree on its columns.

A row's hash is a sum over its cells, so leaving a column out is one subtraction and all m
leave-one-out partitions cost O(mn). Equal hashes are always confirmed on the rows.

`n_blocks`, `block_length` and `hash_block` refer to runs of RC_BLOCK rows, as in every kernel, and
not to the blocks of a partition.
"""

import numpy as np

from libc.math cimport log2
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from .rows cimport (
    RC_BLOCK, Rows, block_length, code_at, kernel, n_blocks, n_columns, rc_prefetch, rc_rows,
    require, weight_at,
)
from .simd cimport vector_level


cdef extern from "hashes.h" nogil:
    void rc_add_cells(
        int level, const rc_rows*, int64_t start, int64_t stop, int64_t sign, int64_t at,
        int64_t count, uint64_t* hashes,
    )
    void rc_scramble_all(int level, uint64_t* hashes, int64_t count)

cdef enum:
    LOOKAHEAD = 32  # how many rows ahead to prefetch a bucket

cdef struct Span:  # a range of columns
    int64_t start, stop


cdef kernel sum_hashes(const rc_rows* rows, uint64_t* hashes) noexcept nogil:
    cdef int64_t nth, at, count
    for nth in range(n_blocks(rows.n_rows)):
        at = nth * RC_BLOCK
        count = block_length(at, rows.n_rows)
        rc_add_cells(vector_level(), rows, 0, n_columns(rows), 1, at, count, hashes + at)


cdef inline bint agree(const rc_rows* rows, int64_t a, int64_t b, Span without) noexcept nogil:
    """Return whether rows a and b have equal codes in every column outside `without`."""
    cdef int64_t j
    for j in range(n_columns(rows)):
        if not without.start <= j < without.stop and code_at(rows, j, a) != code_at(rows, j, b):
            return False
    return True


cdef inline void hash_block(
    const rc_rows* rows, const uint64_t* hashes, Span without, int64_t at, uint64_t* keys
) noexcept nogil:
    """Write the hashes of the rows from `at`, less the columns in `without`, to `keys`."""
    cdef int64_t count = block_length(at, rows.n_rows)
    memcpy(keys, hashes + at, count * sizeof(uint64_t))
    rc_add_cells(vector_level(), rows, without.start, without.stop, -1, at, count, keys)
    rc_scramble_all(vector_level(), keys, count)


cdef kernel find_blocks(
    const rc_rows* rows, const uint64_t* hashes, Span without, uint32_t* buckets, int bits,
    int64_t* firsts,
) noexcept nogil:
    """Write each row's first equal row to `firsts`, through a hash table of 2**bits buckets.

    The columns in `without` are left out. An empty bucket is 0. Any other holds a first row plus 1
    in its `row_bits`, and above them a tag, which is some of that row's hash.
    """
    cdef uint64_t keys[RC_BLOCK]
    cdef uint8_t collided[RC_BLOCK]
    cdef uint64_t bucket, last_bucket = (1ULL << bits) - 1
    cdef uint32_t tag, held, row_bits = <uint32_t>(last_bucket >> 1)
    cdef int64_t nth, at, i, turn, n_collided
    memset(buckets, 0, sizeof(uint32_t) << bits)
    memset(keys, 0, sizeof(keys))
    for nth in range(n_blocks(rows.n_rows)):
        at, n_collided = nth * RC_BLOCK, 0
        hash_block(rows, hashes, without, at, keys)
        # First, each row takes its own bucket if that is free. This has no branch, so that the
        # reads overlap. The rows that found it taken then probe for an equal row or a free bucket.
        for i in range(block_length(at, rows.n_rows)):
            rc_prefetch(buckets + (keys[(i + LOOKAHEAD) % RC_BLOCK] >> (64 - bits)))
            bucket, firsts[at + i] = keys[i] >> (64 - bits), at + i
            held, tag = buckets[bucket], <uint32_t>keys[i] & ~row_bits
            buckets[bucket] = held | ((tag | <uint32_t>(at + i + 1)) & -<uint32_t>(held == 0))
            collided[n_collided] = <uint8_t>i
            n_collided += held != 0
        for turn in range(n_collided):
            i = collided[turn]
            bucket, tag = keys[i] >> (64 - bits), <uint32_t>keys[i] & ~row_bits
            while buckets[bucket] and not (
                buckets[bucket] & ~row_bits == tag
                and agree(rows, (buckets[bucket] & row_bits) - 1, at + i, without)
            ):
                bucket = (bucket + 1) & last_bucket
            if not buckets[bucket]:
                buckets[bucket] = tag | <uint32_t>(at + i + 1)
            firsts[at + i] = (buckets[bucket] & row_bits) - 1


cdef inline double x_log2_x(double mass) noexcept nogil:
    return 0 if mass == 0 or mass == 1 else mass * log2(mass)


cdef kernel sum_entropy_loss(
    const rc_rows* rows, const int64_t* firsts, double* gained, double* loss
) noexcept nogil:
    """Set `loss` to the rise in Σ w log2 w when each row merges with its row in `firsts`.

    The sum is over the blocks of the partition, and w is a block's weight. Each row starts as a
    block of its own. `gained` is working memory by row, which is zero before and after.
    """
    cdef int64_t i, first
    cdef double held, weight
    loss[0] = 0
    for i in range(rows.n_rows):
        first = firsts[i]
        if first != i:
            held, weight = weight_at(rows, first) + gained[first], weight_at(rows, i)
            loss[0] += x_log2_x(held + weight) - x_log2_x(held) - x_log2_x(weight)
            gained[first] += weight
    for i in range(rows.n_rows):
        if firsts[i] != i:
            gained[firsts[i]] = 0


cdef class Partitioner:
    """Finds the blocks of one table's categorical columns. Threads may share it."""

    cdef Rows rows
    cdef uint64_t[::1] hashes
    cdef int bits

    def __cinit__(self, Rows rows not None):
        require(0 < rows.view.n_rows < 2 ** 31, "between 1 and 2**31 rows to partition")
        self.rows = rows
        self.bits = int(rows.view.n_rows).bit_length() + 1
        self.hashes = np.zeros(rows.view.n_rows, np.uint64)
        with nogil:
            sum_hashes(&rows.view, &self.hashes[0])

    def first_rows(self, int64_t start=0, int64_t stop=0):
        """Return, for each row, the first row that agrees with it on all categorical columns.

        The columns from `start` to `stop` are left out of the comparison.
        """
        require(0 <= start <= stop <= n_columns(&self.rows.view), "columns of the table")
        cdef Span without = Span(start, stop)
        result = np.empty(self.rows.view.n_rows, np.int64)
        cdef int64_t[::1] firsts = result
        cdef uint32_t[::1] buckets = np.empty(1ULL << self.bits, np.uint32)
        with nogil:
            find_blocks(
                &self.rows.view, &self.hashes[0], without, &buckets[0], self.bits, &firsts[0]
            )
        return result

    def entropy_losses(self, int64_t start, int64_t stop):
        """Return the entropy that is lost by leaving out each column from `start` to `stop`.

        It is in bits, times the total weight of the rows. The rows must be distinct. A loss is
        exactly 0 if no blocks merge.
        """
        require(0 <= start <= stop <= n_columns(&self.rows.view), "columns of the table")
        result = np.empty(stop - start)
        cdef double[::1] losses = result, gained = np.zeros(self.rows.view.n_rows)
        cdef int64_t[::1] firsts = np.empty(self.rows.view.n_rows, np.int64)
        cdef uint32_t[::1] buckets = np.empty(1ULL << self.bits, np.uint32)
        cdef int64_t j
        with nogil:
            for j in range(start, stop):
                find_blocks(
                    &self.rows.view, &self.hashes[0], Span(j, j + 1), &buckets[0], self.bits,
                    &firsts[0],
                )
                sum_entropy_loss(&self.rows.view, &firsts[0], &gained[0], &losses[j - start])
        return result
