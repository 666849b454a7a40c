"""Finds twins, which are columns that say the same thing, in a sample of rows.

`signatures` and `alike_pairs` screen all pairs of columns cheaply, and `twin_strengths` measures
the dependence of those that pass.
"""

import numpy as np

from libc.math cimport NAN, log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from .rows cimport kernel, require
from .simd cimport vector_level


cdef extern from "bits.h" nogil:
    int64_t rc_count_both(int level, const uint64_t* a, const uint64_t* b)

cdef enum:
    BITS = 512  # the length of a signature, which has a bit for each of as many pairs of rows
    LEAST_PAIRS = 8  # a score needs this many pairs of rows that agree, and that differ
    LEAST_MINORITY = 5  # the rows that must differ from the rest for dependence to be beyond chance

cdef double LEAST_SCORE = 0.3  # the least score with which a pair passes the screen


cdef inline uint64_t pack_bits(const uint8_t* flags) noexcept nogil:
    """Pack 64 bytes, each 0 or 1, into the bits of one word."""
    cdef uint64_t bits = 0, word
    cdef int i
    for i in range(8):
        memcpy(&word, flags + 8 * i, 8)
        bits |= word << i
    return bits


cdef kernel write_signatures(
    const uint8_t[:, ::1] groups, const int32_t[::1] gaps, uint64_t[:, ::1] same,
    uint64_t[:, ::1] known,
) noexcept nogil:
    """Do the work of `signatures`. Pair i has the groups `left[i]` and `right[i]`."""
    cdef uint8_t left[2 * BITS]
    cdef uint8_t right[2 * BITS]
    cdef uint8_t gap, has_gaps, is_known
    cdef int64_t i, j, shift, n = groups.shape[1]
    for j in range(groups.shape[0]):
        for shift in range(1, (BITS + n - 1) // n + 1):
            i = (shift - 1) * n
            memcpy(left + i, &groups[j, 0], n)
            memcpy(right + i, &groups[j, 0] + n - shift % n, shift % n)
            memcpy(right + i + shift % n, &groups[j, 0], n - shift % n)
        gap, has_gaps = <uint8_t>gaps[j], gaps[j] >= 0
        # The two buffers now become the flags `same` and `known`.
        for i in range(BITS):
            is_known = 1 ^ (has_gaps & ((left[i] == gap) | (right[i] == gap)))
            left[i], right[i] = is_known & (left[i] == right[i]), is_known
        for i in range(BITS // 64):
            same[j, i], known[j, i] = pack_bits(left + 64 * i), pack_bits(right + 64 * i)


def signatures(const uint8_t[:, ::1] groups not None, const int32_t[::1] gaps not None):
    """Return each column's signature: the bits `same` and `known`, as [2, column, word].

    `groups` is [column, row], and holds each cell's level or bin. `gaps` has the group that means a
    gap in each column, or -1.

    Each bit stands for a pair of rows. It is set in `known` if both rows have a value in the
    column, and in `same` if they are also in one group. The pairs are each row with the one before
    it, then with the second before it, and so on.
    """
    require(gaps.shape[0] == groups.shape[0] and 0 < groups.shape[1] <= BITS, "up to 512 rows")
    result = np.empty((2, groups.shape[0], BITS // 64), np.uint64)
    cdef uint64_t[:, :, ::1] bits = result
    with nogil:
        write_signatures(groups, gaps, bits[0], bits[1])
    return result


cdef kernel screen_pairs(
    const uint64_t[:, ::1] same, const uint64_t[:, ::1] known, const int64_t[::1] order,
    int64_t window, int64_t[:, ::1] totals, int64_t[::1] pairs, float[::1] scores, int64_t* count,
) noexcept nogil:
    """Do the work of `alike_pairs`, and set `count` to the number of pairs that pass.

    `totals` is working memory of [column, 2], for the numbers of bits in `same` and in `known`.
    """
    cdef int64_t m = order.shape[0], i, j, a, b, n, n_a, n_b, fine, coarse
    cdef double score
    cdef int level = vector_level()
    for a in range(m):
        totals[a, 0] = rc_count_both(level, &same[a, 0], &same[a, 0])
        totals[a, 1] = rc_count_both(level, &known[a, 0], &known[a, 0])
    for i in range(m):
        for j in range(i + 1, min(i + 1 + window, m)):
            a, b = min(order[i], order[j]), max(order[i], order[j])
            # Of the n pairs of rows that both columns know, n_a agree in a and n_b in b.
            n, n_a, n_b = BITS, totals[a, 0], totals[b, 0]
            if min(totals[a, 1], totals[b, 1]) < n:
                n = rc_count_both(level, &known[a, 0], &known[b, 0])
                n_a = rc_count_both(level, &same[a, 0], &known[b, 0])
                n_b = rc_count_both(level, &same[b, 0], &known[a, 0])
            fine, coarse, score = min(n_a, n_b), max(n_a, n_b), NAN
            if fine >= LEAST_PAIRS and n - coarse >= LEAST_PAIRS:
                score = rc_count_both(level, &same[a, 0], &same[b, 0]) * n - coarse * fine
                if score < LEAST_SCORE * fine * (n - coarse):
                    continue
                score /= fine * (n - coarse)
            pairs[count[0]], scores[count[0]] = a * m + b, <float>score
            count[0] += 1


def alike_pairs(
    const uint64_t[:, ::1] same not None,
    const uint64_t[:, ::1] known not None,
    const int64_t[::1] order not None,
    int64_t window,
):
    """Return the pairs of columns that may be twins, as a * n_columns + b, and their scores.

    `same` and `known` come from `signatures`. Only columns within `window` places of each other in
    `order` are compared. Of two columns, the finer is the one in which fewer pairs of rows agree.
    The score is how often those pairs agree in the coarser one too, from 0 for chance to 1 for
    always. It is NaN if there are too few pairs of rows to judge, and such columns pass as well.
    """
    cdef int64_t i, m = order.shape[0], count = 0
    require(same.shape[0] == known.shape[0] == m and window > 0, "a signature for each column")
    require(same.shape[1] == known.shape[1] == 8, "signatures of 512 bits")
    for i in range(m):
        require(0 <= order[i] < m, "an order of its columns")
    cdef int64_t[::1] pairs = np.empty(m * min(window, m), np.int64)
    cdef float[::1] scores = np.empty(pairs.shape[0], np.float32)
    cdef int64_t[:, ::1] totals = np.empty((m, 2), np.int64)
    with nogil:
        screen_pairs(same, known, order, window, totals, pairs, scores, &count)
    return np.array(pairs[:count]), np.array(scores[:count])


# The sampled rows of the columns that `twin_strengths` compares. A place is a position in a
# column's sorted order.
cdef struct Sample:
    int64_t n  # of rows
    const int32_t* orders  # [column][place]: the row
    int32_t* groups  # [column][row]: the place of the first equal value, or -1 for a gap
    double* ranks  # [column][row]: from -0.5 to 0.5
    double* spreads  # [column]: 12 × the variance of the ranks, which is 1 without ties
    int32_t* counts  # [place]: working memory, which is zero between uses


cdef double rank_column(Sample* sample, int64_t j, const float* cells) noexcept nogil:
    """Fill in column j's groups, mid-ranks and spread, and return its entropy."""
    cdef int64_t n = sample.n, present = 0, first = 0, last, i
    cdef const int32_t* order = sample.orders + j * n
    cdef double entropy = 0, share
    for i in range(n):
        sample.groups[j * n + i] = -1
        present += cells[i] == cells[i]
    sample.spreads[j] = 1
    while first < present:
        last = first + 1
        while last < present and cells[order[last]] == cells[order[first]]:
            last += 1
        for i in range(first, last):
            sample.groups[j * n + order[i]] = <int32_t>first
            sample.ranks[j * n + order[i]] = (first + last) / (2.0 * present) - 0.5
        share = (last - first) / <double>present
        entropy -= share * log(share)
        sample.spreads[j] -= share * share * share
        first = last
    return entropy


cdef double predictability(Sample* sample, int64_t a, int64_t b, bint by_rank) noexcept nogil:
    """Return how well column a predicts column b: η² of b's ranks, or else Goodman and Kruskal's τ.

    Both are 1 − within / overall. `within` is how much b differs between two rows of one level of
    a, and overall is how much it differs between any two rows. With `by_rank` a difference is the
    squared distance of two ranks, and otherwise it is 1 for a mismatch.

    The result is 0 unless most rows share their level of a with another row, and enough rows differ
    from the rest in b.
    """
    cdef int64_t n = sample.n, first = 0, last, i, row, size, n_all = 0, n_grouped = 0
    cdef const int32_t* order = sample.orders + a * n
    cdef const int32_t* groups_a = sample.groups + a * n
    cdef const int32_t* groups_b = sample.groups + b * n
    cdef const double* ranks = sample.ranks + b * n
    cdef double within = 0, total = 0, squares = 0, sums, group_squares, differences
    cdef double ties  # the ordered pairs of rows that are equal in b
    while first < n and groups_a[order[first]] >= 0:
        last, size, sums, group_squares, ties = first, 0, 0, 0, 0
        while last < n and groups_a[order[last]] == groups_a[order[first]]:
            row = order[last]
            last += 1
            if groups_b[row] >= 0:
                size += 1
                sums += ranks[row]
                group_squares += ranks[row] * ranks[row]
                ties += 2 * sample.counts[groups_b[row]]
                sample.counts[groups_b[row]] += 1
        for i in range(first, last):
            if groups_b[order[i]] >= 0:
                sample.counts[groups_b[order[i]]] = 0
        if size > 1:
            differences = (
                size * group_squares - sums * sums if by_rank else size * (size - 1) - ties
            )
            within += differences / (size - 1)
            n_grouped += size
        n_all, total, squares, first = n_all + size, total + sums, squares + group_squares, last
    ties = 0
    for i in range(n):
        if groups_a[i] >= 0 and groups_b[i] >= 0:
            ties += 2 * sample.counts[groups_b[i]]
            sample.counts[groups_b[i]] += 1
    memset(sample.counts, 0, n * sizeof(int32_t))
    if 2 * n_grouped <= n_all or n_all - 1 - ties / n_all < 2 * LEAST_MINORITY:
        return 0
    differences = n_all * squares - total * total if by_rank else n_all * (n_all - 1) - ties
    return 1 - within / n_grouped / (differences / n_all / (n_all - 1))


cdef double rank_correlation(Sample* sample, int64_t a, int64_t b, int64_t* both) noexcept nogil:
    """Return Spearman's ρ² of two columns, and set `both` to the number of rows that have both."""
    cdef int64_t n = sample.n, i
    cdef double x, y, sx = 0, sy = 0, xx = 0, yy = 0, xy = 0, count = 0
    for i in range(n):
        if sample.groups[a * n + i] >= 0 and sample.groups[b * n + i] >= 0:
            x, y = sample.ranks[a * n + i], sample.ranks[b * n + i]
            count, sx, sy = count + 1, sx + x, sy + y
            xx, yy, xy = xx + x * x, yy + y * y, xy + x * y
    both[0] = <int64_t>count
    xx, yy = count * xx - sx * sx, count * yy - sy * sy
    return (count * xy - sx * sy) ** 2 / (xx * yy) if min(xx, yy) > 1e-9 else 0


cdef kernel compare_pairs(
    Sample* sample, const uint8_t[::1] is_coded, const uint8_t[::1] has_order,
    const int64_t[:, ::1] pairs, const int64_t[::1] present, double[::1] out,
    double[:, ::1] overlaps,
) noexcept nogil:
    """Write the dependence of each pair to `out`, and its `overlaps`, as in `twin_strengths`.

    `present` has each column's number of cells that are not gaps.
    """
    cdef int64_t p, turn, a, b, both
    cdef double correlation, ceiling
    for p in range(pairs.shape[0]):
        correlation = rank_correlation(sample, pairs[p, 0], pairs[p, 1], &both)
        for turn in range(2):
            a, b = pairs[p, turn], pairs[p, 1 - turn]
            # Skip columns that hardly vary. A rare flag's spread is about three times its share.
            if both * min(sample.spreads[a], sample.spreads[b]) < 3 * LEAST_MINORITY:
                continue
            overlaps[p, turn] = both / <double>present[a]
            # Even if a is b cut into bands, it explains only this share of b's ranks.
            ceiling = min(sample.spreads[a] / sample.spreads[b], 1.0)
            if has_order[a] and has_order[b]:
                out[p] = max(out[p], correlation / ceiling)
            if is_coded[a] and has_order[b]:
                out[p] = max(out[p], predictability(sample, a, b, True) / ceiling)
            if is_coded[a] and is_coded[b]:
                out[p] = max(out[p], predictability(sample, a, b, False))


def twin_strengths(
    const float[:, ::1] cells not None,
    const int32_t[:, ::1] orders not None,
    const uint8_t[::1] is_coded not None,
    const uint8_t[::1] has_order not None,
    const int64_t[:, ::1] pairs not None,
):
    """Return the dependence [pair], the overlaps [pair, 2] and the entropies [column].

    `cells` is [column, row], and `orders` sorts each column's cells, with the gaps (NaN) last.
    `is_coded` marks the columns of levels, and `has_order` those whose cells can be ranked.
    `pairs` is [pair, 2], and lists the columns to compare.

    Dependence is 0 by chance, and 1 if one column is the other or a grouping of it. It is the
    largest that applies of Spearman's ρ², η² of ranks, and Goodman and Kruskal's τ. An overlap is
    the share of one column's values in whose rows the other has a value too.
    """
    cdef int64_t j, m = cells.shape[0], n = cells.shape[1]
    require(orders.shape[0] == is_coded.shape[0] == has_order.shape[0] == m, "equal shapes")
    require(orders.shape[1] == n and pairs.shape[1] == 2, "equal shapes")
    result, shares = np.zeros(pairs.shape[0]), np.zeros((pairs.shape[0], 2))
    cdef double[::1] out = result, entropies = np.zeros(m), spreads = np.zeros(m)
    if not (m and n and pairs.shape[0]):
        return result, shares, np.asarray(entropies)
    require(0 <= np.min(pairs) and np.max(pairs) < m, "pairs of its columns")
    require(0 <= np.min(orders) and np.max(orders) < n, "orders of its rows")
    cdef double[:, ::1] overlaps = shares, ranks = np.zeros((m, n))
    cdef int32_t[:, ::1] groups = np.empty((m, n), np.int32)
    cdef int32_t[::1] counts = np.zeros(n, np.int32)
    cdef int64_t[::1] present = np.count_nonzero(~np.isnan(cells), axis=1).astype(np.int64)
    cdef Sample sample = Sample(
        n, &orders[0, 0], &groups[0, 0], &ranks[0, 0], &spreads[0], &counts[0]
    )
    with nogil:
        for j in range(m):
            entropies[j] = rank_column(&sample, j, &cells[j, 0])
        compare_pairs(&sample, is_coded, has_order, pairs, present, out, overlaps)
    return result, shares, np.asarray(entropies)
