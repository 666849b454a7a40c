"""Weighted quantiles by group, and a pass that keeps only the numbers near them."""

import numpy as np

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, int64_t, uint64_t

from .rows cimport kernel, require
from .simd cimport vector_level


cdef extern from "sift.h" nogil:
    void rc_sift(
        int level, const double* x, const double* weights, const int32_t* groups, int64_t n,
        const double* bounds, int64_t k, double factor, double* sums, int32_t* kept,
        int64_t* counts,
    )

cdef double[2] IS = [0, 1]

cdef struct Item:
    double number, weight


cdef Item select(const Item* items, int64_t n, double target, Item* scratch) noexcept nogil:
    """The least number up to which the weights pass the target, or the last; and that weight."""
    cdef uint64_t state = 1
    cdef int64_t i, n_kept
    cdef double pivot, below, equal, passed = 0
    cdef double[3] tried
    cdef Item item
    while True:
        for i in range(3):
            state = state * 6364136223846793005ULL + 1442695040888963407ULL
            tried[i] = items[(state >> 24) % n].number
        pivot = max(min(tried[0], tried[1]), min(max(tried[0], tried[1]), tried[2]))
        below, equal, n_kept = 0, 0, 0
        # No branches in these loops, which would be guessed wrong half of the time.
        for i in range(n):
            below += items[i].weight * IS[items[i].number < pivot]
            equal += items[i].weight * IS[items[i].number == pivot]
        if below and passed + below > target:
            for i in range(n):
                scratch[n_kept] = item = items[i]
                n_kept += item.number < pivot
        else:
            passed += below + equal
            for i in range(n if passed <= target else 0):
                scratch[n_kept] = item = items[i]
                n_kept += item.number > pivot
        if not n_kept:
            return Item(pivot, passed)
        items, n = scratch, n_kept


cdef kernel select_by_group(
    const double[::1] numbers, const double[::1] weights, const int32_t[::1] groups,
    const double[:, ::1] targets, int64_t[::1] ends, Item* items, double[:, ::1] out,
) noexcept nogil:
    cdef int64_t i, g, start = 0, k = targets.shape[0]
    cdef Item found
    for i in range(numbers.shape[0]):
        if 0 <= groups[i] < k:
            ends[groups[i] + 1] += 1
    for g in range(k):
        ends[g + 1] += ends[g]
    for i in range(numbers.shape[0]):
        if 0 <= groups[i] < k:
            items[ends[groups[i]]] = Item(numbers[i], weights[i])
            ends[groups[i]] += 1
    for g in range(k):
        found = Item(NAN, -INFINITY)
        for i in range(targets.shape[1]):
            if ends[g] > start and not found.weight > targets[g, i]:
                found = select(items + start, ends[g] - start, targets[g, i], items + ends[k - 1])
            out[g, i] = found.number
        start = ends[g]


def quantiles(
    const double[::1] numbers not None,
    const double[::1] weights not None,
    const int32_t[::1] groups not None,
    const double[:, ::1] targets not None,
):
    """For each [group, rising target], the least of its numbers up to which more weight lies.

    That is the greatest if none is, and NaN if the group is empty. No number may be NaN.
    """
    require(numbers.shape[0] == weights.shape[0] == groups.shape[0], "a weight and group each")
    require(not np.isnan(numbers).any(), "numbers without gaps")
    result = np.empty((targets.shape[0], targets.shape[1]))
    cdef double[:, ::1] out = result, items = np.empty((2 * numbers.shape[0] + 1, 2))
    cdef int64_t[::1] ends = np.zeros(targets.shape[0] + 1, np.int64)
    with nogil:
        select_by_group(numbers, weights, groups, targets, ends, <Item*>&items[0, 0], out)
    return result


def sift(
    const double[::1] numbers not None,
    const double[::1] weights,
    const int32_t[::1] groups not None,
    const double[:, ::1] bounds not None,
    double factor,
    double[:, ::1] sums not None,
):
    """The positions between their group's middle bounds, and between those of all groups.

    A row of `bounds` has four that rise, and then `factor` times a centre. The last is of all.
    `sums` gains the weight below each bound and, but for the last row, the sum and the sum of
    squares of `factor` times the distances from the centre, and the weight.
    """
    cdef int64_t n = numbers.shape[0], k = bounds.shape[0] - 1
    cdef int64_t counts[2]
    require(groups.shape[0] == n and (weights is None or weights.shape[0] == n), "like rows")
    require(0 < n < 2**31 and k >= 0, "some rows, and bounds of all")
    require(sums.shape[0] == k + 1 and sums.shape[1] == bounds.shape[1] == 8, "eight columns")
    cdef const double* own = NULL
    if weights is not None:
        own = &weights[0]
    result = np.empty((2, n), np.int32)
    cdef int32_t[:, ::1] kept = result
    with nogil:
        rc_sift(
            vector_level(), &numbers[0], own, &groups[0], n, &bounds[0, 0], k, factor, &sums[0, 0],
            &kept[0, 0], counts,
        )
    return result[0, :counts[0]], result[1, :counts[1]]
