"""Weighted quantiles by group, and a pass that keeps only the numbers near them."""

import numpy as np

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint64_t

from .rows cimport kernel, require
from .simd cimport vector_level


cdef extern from "sift.h" nogil:
    void rc_sift(
        int level, const double* x, const double* weights, const int32_t* groups, int64_t n,
        const double* bounds, int64_t k, double factor, double* sums, int32_t* kept,
        int64_t* counts,
    )

cdef double[2] AS_DOUBLE = [0, 1]  # turns a comparison into a factor without a branch

cdef struct Item:
    double number, weight


cdef struct Targets:
    const double* weights  # the cumulative weights that are sought, in rising order
    double* numbers  # gets the number at each
    int64_t count


cdef void select(
    Item* items, Item* spare, int64_t n, double passed, Targets targets
) noexcept nogil:
    """Find each target's number among n items, by quickselect.

    `passed` is the weight of the numbers below these items. One partition serves all targets, which
    then split into those below the pivot, those at it and those above it. The partition copies the
    items to `spare`, and the two arrays then swap roles.
    """
    cdef uint64_t state = 1
    cdef int64_t i, n_lower, last, first_equal, first_higher
    cdef double pivot, below, equal
    cdef double[3] drawn
    cdef Item item
    cdef Targets lower
    while targets.count:
        for i in range(3):
            state = state * 6364136223846793005ULL + 1442695040888963407ULL  # Knuth's generator
            drawn[i] = items[(state >> 24) % n].number
        pivot = max(min(drawn[0], drawn[1]), min(max(drawn[0], drawn[1]), drawn[2]))
        below, equal, n_lower, last = 0, 0, 0, n - 1
        # Lower items gather at the start, and higher ones at the end. A branch here would be
        # guessed wrong half of the time.
        for i in range(n):
            spare[n_lower] = spare[last] = item = items[i]
            below += item.weight * AS_DOUBLE[item.number < pivot]
            equal += item.weight * AS_DOUBLE[item.number == pivot]
            n_lower += item.number < pivot
            last -= item.number > pivot
        first_equal = 0
        while (
            below and first_equal < targets.count
            and targets.weights[first_equal] < passed + below
        ):
            first_equal += 1
        first_higher = first_equal
        while first_higher < targets.count and (
            last == n - 1 or targets.weights[first_higher] < passed + below + equal
        ):
            targets.numbers[first_higher] = pivot
            first_higher += 1
        if first_higher == targets.count:
            items, spare, n, targets.count = spare, items, n_lower, first_equal
            continue
        lower = Targets(targets.weights, targets.numbers, first_equal)
        select(spare, items, n_lower, passed, lower)
        items, spare, n = spare + last + 1, items + last + 1, n - last - 1
        passed += below + equal
        targets = Targets(
            targets.weights + first_higher, targets.numbers + first_higher,
            targets.count - first_higher,
        )


cdef kernel select_by_group(
    const double[::1] numbers, const double[::1] weights, const int32_t[::1] groups,
    const double[:, ::1] targets, int64_t[::1] ends, Item* items, double[:, ::1] out,
) noexcept nogil:
    """Gather the numbers by group with a counting sort, and select within each group.

    `ends` is k + 1 zeros, which become the groups' ends. `items` has room for 2n + 1 items.
    """
    cdef int64_t i, g, start = 0, n = numbers.shape[0], k = targets.shape[0]
    cdef bint has_weights = weights is not None
    if groups is None:
        for i in range(n):
            items[start] = Item(numbers[i], weights[i] if has_weights else 1)
            start += numbers[i] == numbers[i]
        ends[0], start = start, 0
    else:
        for i in range(n):
            if 0 <= groups[i] < k and numbers[i] == numbers[i]:
                ends[groups[i] + 1] += 1
        for g in range(k):
            ends[g + 1] += ends[g]
        for i in range(n):
            if 0 <= groups[i] < k and numbers[i] == numbers[i]:
                items[ends[groups[i]]] = Item(numbers[i], weights[i] if has_weights else 1)
                ends[groups[i]] += 1
    for g in range(k):
        if ends[g] > start:
            select(
                items + start, items + n, ends[g] - start, 0,
                Targets(&targets[g, 0], &out[g, 0], targets.shape[1]),
            )
        start = ends[g]


def quantiles(
    const double[::1] numbers not None,
    const double[::1] weights,
    const int32_t[::1] groups,
    const double[:, ::1] targets not None,
):
    """Return weighted quantiles of each group's numbers, as [group, target].

    `targets` has the same shape, and holds cumulative weights that rise within a group. A target's
    quantile is the least number x such that the numbers up to and including x weigh more than the
    target. It is the group's greatest number if there is no such x, and NaN if the group is empty.

    NaN among the numbers is skipped. Without `weights` each number weighs 1, and without `groups`
    all are in group 0.
    """
    cdef int64_t n = numbers.shape[0]
    require(weights is None or weights.shape[0] == n, "a weight for each number")
    require(groups is None or groups.shape[0] == n, "a group for each number")
    require(targets.shape[0] > 0 and targets.shape[1] > 0, "some targets")
    result = np.full((targets.shape[0], targets.shape[1]), NAN)
    cdef double[:, ::1] out = result, items = np.empty((2 * n + 1, 2))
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
    """Add to each group's sums, and return the positions of the numbers between its bounds.

    The caller chooses bounds around a median, which it can then find among those few numbers.
    `bounds` and `sums` are [group, 8], with a last row for all groups together:

    - `bounds[:, :4]` rise, and `bounds[:, 4]` is `factor` times an origin.
    - `sums[:, :4]` gain the weight below each bound.
    - `sums[:-1, 4:7]` gain Σwd, Σwd² and Σw, where d is `factor` times (number − origin).

    Two arrays of positions are returned: the numbers from the second bound up to the third of their
    own group, and those between the same bounds of the last row.
    """
    cdef int64_t n = numbers.shape[0], k = bounds.shape[0] - 1
    cdef int64_t counts[2]
    require(groups.shape[0] == n and (weights is None or weights.shape[0] == n), "like rows")
    require(0 < n < 2**31 and k >= 0, "some rows, and bounds of all")
    require(sums.shape[0] == k + 1 and sums.shape[1] == bounds.shape[1] == 8, "eight columns")
    cdef const double* weight_pointer = NULL
    if weights is not None:
        weight_pointer = &weights[0]
    result = np.empty((2, n), np.int32)
    cdef int32_t[:, ::1] kept = result
    with nogil:
        rc_sift(
            vector_level(), &numbers[0], weight_pointer, &groups[0], n, &bounds[0, 0], k, factor,
            &sums[0, 0], &kept[0, 0], counts,
        )
    return result[0, :counts[0]], result[1, :counts[1]]
