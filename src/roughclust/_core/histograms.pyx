"""Sorts the numbers of a long column into fine buckets, in one pass. NaN is missing.

Buckets go by the leading bits of a number's distance from a centre, so they are finest near it.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint16_t

from .rows cimport RC_BLOCK, block_length, kernel, n_blocks, require
from .simd cimport vector_level


cdef extern from "buckets.h" nogil:
    enum: RC_BUCKETS
    void rc_find_buckets(
        int level, const double* x, int64_t n, double centre, double factor, uint16_t* buckets
    )

N_BUCKETS = RC_BUCKETS  # of which the last is for gaps

cdef struct Bucket:
    double weight, low, high


cdef kernel fill(
    const double* numbers, const double* weights, int64_t n, double centre, double factor,
    uint16_t* buckets, Bucket* histogram,
) noexcept nogil:
    """Do the work of `add_numbers`. `factor` is 1 / `reach`, and `weights` may be NULL."""
    cdef int64_t nth, at, count, i
    cdef Bucket* bucket
    cdef double number
    for nth in range(n_blocks(n)):
        at = nth * RC_BLOCK
        count = block_length(at, n)
        rc_find_buckets(vector_level(), numbers + at, count, centre, factor, buckets + at)
        for i in range(at, at + count):
            bucket, number = histogram + buckets[i], numbers[i]
            bucket.weight += weights[i] if weights else 1
            if number < bucket.low:
                bucket.low = number
            if number > bucket.high:
                bucket.high = number


def add_numbers(
    const double[::1] numbers not None,
    const double[::1] weights,
    double centre,
    double reach,
    uint16_t[::1] buckets not None,
    double[:, ::1] histogram not None,
):
    """Write each number's bucket to `buckets`, and add the number to `histogram`.

    `histogram` is [bucket, 3], and holds each bucket's weight, least number and greatest number.
    `reach` must be at least half of the greatest distance of any number from `centre`.
    """
    cdef int64_t n = numbers.shape[0]
    require(0 < n == buckets.shape[0] and (weights is None or weights.shape[0] == n), "like rows")
    require(histogram.shape[0] == RC_BUCKETS and histogram.shape[1] == 3, "a whole histogram")
    cdef const double* w = &weights[0] if weights is not None else NULL
    with nogil:
        fill(&numbers[0], w, n, centre, 1 / reach, &buckets[0], <Bucket*>&histogram[0, 0])


def rows_in(const uint16_t[::1] buckets not None, const uint8_t[::1] is_wanted not None):
    """Return the ascending positions of the rows whose bucket, from `add_numbers`, is wanted."""
    require(is_wanted.shape[0] == RC_BUCKETS, "a flag for each bucket")
    result = np.empty(buckets.shape[0], np.int64)
    cdef int64_t[::1] rows = result
    cdef int64_t i, count = 0
    with nogil:
        for i in range(buckets.shape[0]):
            if is_wanted[buckets[i]]:
                rows[count] = i
                count += 1
    return result[:count]
