"""Passes over sparse bags, and the centres of k-mw-modes.

A bag holds an object's share p of each of its values, and a centre holds a share q of each slot.
Their distance in one column is ½ Σ |p − q|. Both sum to 1 there, so that is Σ max(p − q, 0), which
needs only the bag's own values. A column in which the bag has none adds nothing.
"""

import numpy as np

from libc.math cimport INFINITY, floor
from libc.stdint cimport int32_t, int64_t

from .rows cimport kernel, rc_prefetch, require

cdef enum:
    LOOKAHEAD = 8  # how many bags ahead to prefetch

# Sums that are equal as fractions differ by rounding. They tie within these relative errors.
cdef double SAME_DISTANCE = 1e-12
cdef double SAME_WEIGHT = 1e-10


cdef class Entries:
    """The arrays of `Bags`, checked once and then shared by any number of threads.

    Bag i has the values `slots[starts[i]:starts[i + 1]]`, with those `shares`.
    """

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] slots
    cdef const double[::1] shares
    cdef int64_t n_bags, n_slots

    def __cinit__(self, starts, slots, shares, int64_t n_slots):
        self.starts, self.slots, self.shares = starts, slots, shares
        self.n_bags, self.n_slots = len(starts) - 1, n_slots
        require(len(starts) and starts[0] == 0 and (np.diff(starts) >= 0).all(), "ascending starts")
        require(starts[self.n_bags] == len(slots) == len(shares), "a share for each value")
        require(not len(slots) or 0 <= slots.min() <= slots.max() < n_slots, "slots in range")


cdef inline void adjacent_distances(
    Entries bags, int64_t bag, const double* centres, int64_t k, const double* weights, int count,
    double* out,
) noexcept nogil:
    """Write a bag's distances from `count` adjacent centres, at most 4, to `out`.

    `count` is a constant once this is inlined, so the sums stay in registers.
    """
    cdef double sums[4]
    cdef double share, weight
    cdef const double* centre_shares
    cdef int64_t c, entry
    for c in range(count):
        sums[c] = 0
    for entry in range(bags.starts[bag], bags.starts[bag + 1]):
        share, weight = bags.shares[entry], weights[bags.slots[entry]]
        centre_shares = centres + bags.slots[entry] * k
        for c in range(count):
            sums[c] += weight * (share - (centre_shares[c] if centre_shares[c] < share else share))
    for c in range(count):
        out[c] = sums[c]


cdef inline void bag_distances(
    Entries bags, int64_t bag, const double* centres, int64_t k, const double* weights, double* out
) noexcept nogil:
    """Write a bag's distances from all k centres, which are [slot, cluster], to `out`."""
    cdef int64_t c
    for c in range(0, k - 3, 4):
        adjacent_distances(bags, bag, centres + c, k, weights, 4, out + c)
    if k & 2:
        adjacent_distances(bags, bag, centres + (k & ~3), k, weights, 2, out + (k & ~3))
    if k & 1:
        adjacent_distances(bags, bag, centres + k - 1, k, weights, 1, out + k - 1)


cdef kernel write_distances(
    Entries bags, const double[:, ::1] centres, const double* weights, double[:, ::1] out,
    int64_t start, int64_t stop,
) noexcept nogil:
    cdef int64_t bag
    for bag in range(start, stop):
        bag_distances(bags, bag, &centres[0, 0], centres.shape[1], weights, &out[bag, 0])


cdef kernel assign_bags(
    Entries bags, const double[:, ::1] centres, const double* weights, double* costs,
    int32_t[::1] labels, double[::1] least, int64_t start, int64_t stop,
) noexcept nogil:
    """Do the work of `assign`. `costs` is working memory for one bag's distances."""
    cdef int64_t bag, c, best
    for bag in range(start, stop):
        bag_distances(bags, bag, &centres[0, 0], centres.shape[1], weights, costs)
        best = 0
        for c in range(1, centres.shape[1]):
            if costs[c] < costs[best] * (1 - SAME_DISTANCE):
                best = c
        labels[bag], least[bag] = <int32_t>best, costs[best]


cdef kernel find_runners_up(
    Entries bags, const double[:, ::1] centres, const double* weights, double* costs,
    double[::1] out, int64_t start, int64_t stop,
) noexcept nogil:
    """Do the work of `runners_up`. `costs` is working memory for one bag's distances."""
    cdef int64_t bag, c
    cdef double least, second
    for bag in range(start, stop):
        bag_distances(bags, bag, &centres[0, 0], centres.shape[1], weights, costs)
        least = second = INFINITY
        for c in range(centres.shape[1]):
            least, second = min(least, costs[c]), min(second, max(least, costs[c]))
        out[bag] = second


cdef int check_pass(
    Entries bags, const double[:, ::1] centres, const double[::1] weights, int64_t start,
    int64_t stop,
) except -1:
    require(0 <= start <= stop <= bags.n_bags, "a range of the bags")
    require(centres.shape[0] == weights.shape[0] == bags.n_slots > 0, "an entry for each slot")
    return require(centres.shape[1] > 0, "a centre")


def distances(
    Entries bags not None,
    const double[:, ::1] centres not None,
    const double[::1] weights not None,
    double[:, ::1] out not None,
    int64_t start,
    int64_t stop,
):
    """Write the distances of the bags from `start` to `stop` to `out[bag, cluster]`.

    `centres` holds shares as [slot, cluster], and `weights[slot]` is the weight of the slot's
    column. `assign` and `runners_up` take the same arguments.
    """
    check_pass(bags, centres, weights, start, stop)
    require(out.shape[0] == bags.n_bags and out.shape[1] == centres.shape[1], "room for each pair")
    with nogil:
        write_distances(bags, centres, &weights[0], out, start, stop)


def assign(
    Entries bags not None,
    const double[:, ::1] centres not None,
    const double[::1] weights not None,
    int32_t[::1] labels not None,
    double[::1] least not None,
    int64_t start,
    int64_t stop,
):
    """Write each bag's nearest centre to `labels`, and its distance from it to `least`.

    Of centres that tie, the first is chosen.
    """
    check_pass(bags, centres, weights, start, stop)
    require(labels.shape[0] == least.shape[0] == bags.n_bags, "room for each bag")
    # Eight spare entries on each side keep other threads' memory out of these cache lines.
    cdef double[::1] costs = np.empty(centres.shape[1] + 16)
    with nogil:
        assign_bags(bags, centres, &weights[0], &costs[8], labels, least, start, stop)


def runners_up(
    Entries bags not None,
    const double[:, ::1] centres not None,
    const double[::1] weights not None,
    double[::1] out not None,
    int64_t start,
    int64_t stop,
):
    """Fill in each bag's distance from its second nearest centre."""
    check_pass(bags, centres, weights, start, stop)
    require(out.shape[0] == bags.n_bags, "room for each bag")
    cdef double[::1] costs = np.empty(centres.shape[1] + 16)
    with nogil:
        find_runners_up(bags, centres, &weights[0], &costs[8], out, start, stop)


cdef kernel tally_bags(
    Entries bags, const int64_t[::1] members, double[::1] totals, double[::1] holders
) noexcept nogil:
    cdef int64_t i, entry, ahead
    for i in range(members.shape[0]):
        if i + LOOKAHEAD < members.shape[0]:
            ahead = members[i + LOOKAHEAD]
            for entry in range(bags.starts[ahead], bags.starts[ahead + 1], 8):
                rc_prefetch(&bags.slots[entry])
                rc_prefetch(&bags.shares[entry])
        for entry in range(bags.starts[members[i]], bags.starts[members[i] + 1]):
            totals[bags.slots[entry]] += bags.shares[entry]
            holders[bags.slots[entry]] += 1


def tally(
    Entries bags not None,
    const int64_t[::1] members not None,
    double[::1] totals not None,
    double[::1] holders not None,
):
    """Add the bags at the positions `members` to two sums by slot.

    `totals` gains their shares of each slot, and `holders` the number of them that have it.
    """
    require(totals.shape[0] == holders.shape[0] == bags.n_slots, "an entry for each slot")
    cdef int64_t i = 0
    with nogil:
        while i < members.shape[0] and 0 <= members[i] < bags.n_bags:
            i += 1
        if i == members.shape[0]:
            tally_bags(bags, members, totals, holders)
    require(i == members.shape[0], "members among the bags")


cdef inline void sift_down(double* heap, int64_t size, int64_t at) noexcept nogil:
    """Move the item `at` down to its place in a max-heap."""
    cdef double value = heap[at]
    cdef int64_t child = 2 * at + 1
    while child < size:
        child += child + 1 < size and heap[child + 1] > heap[child]
        if heap[child] <= value:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = value


cdef kernel keep_heaviest(
    const double* totals, double n_values, int64_t n, double coverage, double* heap, double* out
) noexcept nogil:
    """Write one column of `centre`, which has n slots, in O(n + kept × log n).

    `out` must be zero, and `heap` is working memory for n numbers.
    """
    cdef int64_t v, size = 0, kept = 0, wanted
    cdef double n_bags = 0, mass = 0, lightest = 0
    for v in range(n):
        if totals[v] > 0:
            heap[size] = totals[v]
            size += 1
            n_bags += totals[v]  # since each bag's shares sum to 1
    if not size:
        return
    wanted = max(<int64_t>floor(n_values / n_bags * (1 + SAME_WEIGHT) + 0.5), 1)
    for v in range(size // 2 - 1, -1, -1):
        sift_down(heap, size, v)
    while size and (kept < wanted or mass < coverage * n_bags * (1 - SAME_WEIGHT)):
        lightest = heap[0]
        mass += lightest
        kept += 1
        size -= 1
        heap[0] = heap[size]
        sift_down(heap, size, 0)
    # Keep the values that outweigh the lightest one kept, and then the first that tie with it.
    for v in range(n):
        if totals[v] > lightest * (1 + SAME_WEIGHT):
            out[v] = totals[v] / mass
            kept -= 1
    for v in range(n):
        if kept and not out[v] and totals[v] >= lightest * (1 - SAME_WEIGHT):
            out[v] = totals[v] / mass
            kept -= 1


def centre(
    const double[::1] totals not None,
    const double[::1] n_values not None,
    starts,
    const double[::1] coverage not None,
):
    """Return a cluster's centre as shares by slot, given its bags' summed shares in `totals`.

    `n_values` has the bags' number of entries in each column, and `starts` the columns' first
    slots. A column keeps as many of its heaviest values as a bag has there on average, and more
    until they hold the share `coverage[column]` of its weight. Of values that tie, the first are
    kept. A column without values stays zero.
    """
    cdef const int64_t[::1] bounds = starts
    cdef int64_t j, m = len(starts) - 1
    require(m == coverage.shape[0] and bounds[0] == 0, "a start and a coverage for each column")
    for j in range(m):
        require(bounds[j] < bounds[j + 1], "ascending starts")
    require(totals.shape[0] == bounds[m] and n_values.shape[0] == m, "totals and counts of values")
    result = np.zeros(bounds[m])
    cdef double[::1] out = result, heap = np.empty(bounds[m])
    with nogil:
        for j in range(m):
            keep_heaviest(
                &totals[bounds[j]], n_values[j], bounds[j + 1] - bounds[j], coverage[j],
                &heap[0], &out[bounds[j]],
            )
    return result


cdef kernel find_modes(
    Entries bags, const int64_t[::1] bounds, int32_t[:, ::1] out
) noexcept nogil:
    cdef int64_t bag, j, entry
    cdef double largest
    for bag in range(bags.n_bags):
        entry = bags.starts[bag]
        for j in range(out.shape[0]):
            largest, out[j, bag] = 0, <int32_t>(bounds[j + 1] - bounds[j] - 1)
            while entry < bags.starts[bag + 1] and bags.slots[entry] < bounds[j + 1]:
                if bags.shares[entry] > largest * (1 + SAME_WEIGHT):
                    largest = bags.shares[entry]
                    out[j, bag] = <int32_t>(bags.slots[entry] - bounds[j])
                entry += 1


def modes(Entries bags not None, const int64_t[::1] starts not None):
    """Return each bag's commonest code in each column, as [column, bag].

    `starts` has the columns' first slots. Of codes that tie, the first is chosen. A bag with no
    value in a column gets the code of a gap.
    """
    result = np.empty((starts.shape[0] - 1, bags.n_bags), np.int32)
    cdef int32_t[:, ::1] out = result
    with nogil:
        find_modes(bags, starts, out)
    return result


cdef kernel sum_table_rows(
    Entries bags, const double* table, int64_t k, double* out, int64_t start, int64_t stop
) noexcept nogil:
    cdef int64_t bag, entry, c
    cdef double amount
    cdef const double* row
    for bag in range(start, stop):
        for entry in range(bags.starts[bag], bags.starts[bag + 1]):
            amount, row = bags.shares[entry], table + bags.slots[entry] * k
            for c in range(k):
                out[c] += amount * row[c]
        out += k


def times_table(Entries bags not None, const double[:, ::1] table not None, start, stop):
    """Return the product of a range of bags and `table[slot, cluster]`, as [bag, cluster].

    The bags from `start` to `stop` act as a sparse matrix of [bag, slot].
    """
    require(0 <= start <= stop <= bags.n_bags, "a range of the bags")
    require(table.shape[0] == bags.n_slots > 0 and table.shape[1] > 0, "a row for each slot")
    cdef int64_t first = start, last = stop
    result = np.zeros((last - first, table.shape[1]))
    cdef double[:, ::1] out = result
    if first < last:
        with nogil:
            sum_table_rows(bags, &table[0, 0], table.shape[1], &out[0, 0], first, last)
    return result


cdef kernel add_to_slots(
    Entries bags, const double* memberships, int64_t k, double* out, int64_t start, int64_t stop
) noexcept nogil:
    cdef int64_t bag, entry, c
    cdef double amount
    cdef double* row
    for bag in range(start, stop):
        for entry in range(bags.starts[bag], bags.starts[bag + 1]):
            amount, row = bags.shares[entry], out + bags.slots[entry] * k
            for c in range(k):
                row[c] += amount * memberships[c]
        memberships += k


def soft_tally(Entries bags not None, const double[:, ::1] memberships not None, int64_t start):
    """Return the sums of the bags' shares times their memberships, as [slot, cluster].

    `memberships` is [bag, cluster], for consecutive bags from `start` on.
    """
    cdef int64_t stop = start + memberships.shape[0], k = memberships.shape[1]
    require(0 <= start <= stop <= bags.n_bags, "a range of the bags")
    require(bags.n_slots > 0 and k > 0, "slots and clusters")
    result = np.zeros((bags.n_slots, k))
    cdef double[:, ::1] out = result
    if start < stop:
        with nogil:
            add_to_slots(bags, &memberships[0, 0], k, &out[0, 0], start, stop)
    return result
