"""How pairs of columns depend on each other, on a sample: twins, and the order of codes."""

import numpy as np

from libc.math cimport NAN, log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from .rows cimport kernel, require
from .simd cimport vector_level


cdef extern from "bits.h" nogil:
    int64_t rc_count_both(int level, const uint64_t* a, const uint64_t* b)

cdef enum:
    GROUPS = 16  # of a partner, with its gaps
    CODES = 256
    BITS = 512  # of a signature
    LEAST_PAIRS = 8  # of rows, for a signature to say anything
    LEAST_MINORITY = 5  # rows that differ from the rest, for dependence to be beyond chance

cdef double TWIN = 0.85
cdef double SUSPECT = 0.3


cdef void add_departure(
    const int32_t* table, const double* scores, int64_t n_codes, double* out
) noexcept nogil:
    """Splits the χ² of one table of [code, group] counts. Code 0 and group 0 are gaps."""
    cdef double by_code[CODES]
    cdef double by_group[GROUPS]
    cdef double sums[GROUPS]
    cdef double n = 0, mean = 0, variance = 0, steady = 0, chi = 0, cells = 0, expected, share
    cdef int64_t a, b, n_a = 0, n_b = 0
    memset(by_group, 0, sizeof(by_group))
    memset(sums, 0, sizeof(sums))
    for a in range(1, n_codes):
        by_code[a] = 0
        for b in range(1, GROUPS):
            by_code[a] += table[a * GROUPS + b]
            by_group[b] += table[a * GROUPS + b]
            sums[b] += table[a * GROUPS + b] * scores[a]
        n += by_code[a]
        n_a += by_code[a] > 0
        mean += by_code[a] * scores[a]
    for b in range(1, GROUPS):
        n_b += by_group[b] > 0
    if n_a < 3 or n_b < 2:
        return
    mean /= n
    for a in range(1, n_codes):
        variance += by_code[a] * (scores[a] - mean) * (scores[a] - mean) / n
    for b in range(1, GROUPS):
        if not by_group[b]:
            continue
        steady += (sums[b] - by_group[b] * mean) ** 2 / by_group[b] / variance
        for a in range(1, n_codes):
            # The floor keeps one row in two rare levels from looking like proof.
            expected = by_code[a] * by_group[b] / n
            chi += (table[a * GROUPS + b] - expected) ** 2 / max(expected, 1.0)
            cells += min(expected, 1.0)
    if max(steady, chi / (min(n_a, n_b) - 1)) > TWIN * n:
        return  # the column itself, or its label
    cells *= (n_a - 2.0) * (n_b - 1) / (n_a * n_b)
    share = max(steady - (n_b - 1), 0.0) / n
    out[0] += steady - (n_b - 1)
    # Two Gaussians whose steady share is s have s² + s³ + ... in the other contrasts.
    out[1] += chi - steady - cells - n * share * share / (1 - share)
    out[2] += cells


cdef kernel find_departures(
    const uint8_t[:, ::1] codes, const double[::1] levels, const int64_t[::1] starts,
    const uint8_t[:, ::1] partners, double[:, ::1] out,
) noexcept nogil:
    cdef int32_t table[CODES * GROUPS]
    cdef int32_t counts[CODES]
    cdef double scores[CODES]
    cdef int64_t i, j, p, a, b, n_codes
    for j in range(codes.shape[0]):
        n_codes = starts[j + 1] - starts[j] + 1
        memset(counts, 0, sizeof(counts))
        for i in range(codes.shape[1]):
            counts[codes[j, i]] += 1
        for a in range(1, n_codes):  # mid-ranks
            scores[a] = counts[a] / 2.0
            for b in range(1, n_codes):
                scores[a] += counts[b] * (levels[starts[j] + b - 1] < levels[starts[j] + a - 1])
        for p in range(partners.shape[0]):
            memset(table, 0, n_codes * GROUPS * sizeof(int32_t))
            for i in range(codes.shape[1]):
                table[codes[j, i] * GROUPS + partners[p, i] % GROUPS] += 1
            add_departure(table, scores, n_codes, &out[j, 0])


def departures_from_order(
    const uint8_t[:, ::1] codes not None,
    const double[::1] levels not None,
    const int64_t[::1] starts not None,
    const uint8_t[:, ::1] partners not None,
):
    """For each column, its χ² with all partners beyond chance: along its ranks, and across them.

    The third entry has the degrees of freedom of the second. Code i + 1 of column j is
    `levels[starts[j] + i]`.
    """
    lengths = np.diff(starts)
    require(len(lengths) == codes.shape[0] and partners.shape[1] == codes.shape[1], "equal shapes")
    require(
        starts[0] == 0 and starts[len(lengths)] == levels.shape[0]
        and ((lengths >= 0) & (lengths < CODES)).all(),
        "up to 255 levels for each column",
    )
    result = np.zeros((codes.shape[0], 3))
    cdef double[:, ::1] out = result
    with nogil:
        find_departures(codes, levels, starts, partners, out)
    return result


cdef inline uint64_t packed(const uint8_t* flags) noexcept nogil:
    """64 bytes of 0 or 1 as bits."""
    cdef uint64_t bits = 0, word
    cdef int i
    for i in range(8):
        memcpy(&word, flags + 8 * i, 8)
        bits |= word << i
    return bits


cdef kernel sign_columns(
    const uint8_t[:, ::1] groups, const int32_t[::1] gaps, uint64_t[:, ::1] same,
    uint64_t[:, ::1] known,
) noexcept nogil:
    cdef uint8_t own[2 * BITS]
    cdef uint8_t other[2 * BITS]
    cdef uint8_t gap, has_gaps, is_known
    cdef int64_t i, j, shift, n = groups.shape[1]
    for j in range(groups.shape[0]):
        for shift in range(1, (BITS + n - 1) // n + 1):
            i = (shift - 1) * n
            memcpy(own + i, &groups[j, 0], n)
            memcpy(other + i, &groups[j, 0] + n - shift % n, shift % n)
            memcpy(other + i + shift % n, &groups[j, 0], n - shift % n)
        gap, has_gaps = <uint8_t>gaps[j], gaps[j] >= 0
        for i in range(BITS):
            is_known = 1 ^ (has_gaps & ((own[i] == gap) | (other[i] == gap)))
            own[i], other[i] = is_known & (own[i] == other[i]), is_known
        for i in range(BITS // 64):
            same[j, i], known[j, i] = packed(own + 64 * i), packed(other + 64 * i)


def signatures(const uint8_t[:, ::1] groups not None, const int32_t[::1] gaps not None):
    """The `same` and `known` bits of [column, row] groups. `gaps` has each column's, or -1.

    The pairs are each row and the one before it, then the second before it, and so on.
    """
    require(gaps.shape[0] == groups.shape[0] and 0 < groups.shape[1] <= BITS, "up to 512 rows")
    result = np.empty((2, groups.shape[0], BITS // 64), np.uint64)
    cdef uint64_t[:, :, ::1] bits = result
    with nogil:
        sign_columns(groups, gaps, bits[0], bits[1])
    return result


cdef kernel screen_pairs(
    const uint64_t[:, ::1] same, const uint64_t[:, ::1] known, const int64_t[::1] order,
    int64_t window, int64_t[:, ::1] totals, int64_t[::1] pairs, float[::1] scores, int64_t* count,
) noexcept nogil:
    cdef int64_t m = order.shape[0], i, j, a, b, n, n_a, n_b, fine, coarse
    cdef double score
    cdef int level = vector_level()
    for a in range(m):
        totals[a, 0] = rc_count_both(level, &same[a, 0], &same[a, 0])
        totals[a, 1] = rc_count_both(level, &known[a, 0], &known[a, 0])
    for i in range(m):
        for j in range(i + 1, min(i + 1 + window, m)):
            a, b = min(order[i], order[j]), max(order[i], order[j])
            n, n_a, n_b = BITS, totals[a, 0], totals[b, 0]
            if min(totals[a, 1], totals[b, 1]) < n:
                n = rc_count_both(level, &known[a, 0], &known[b, 0])
                n_a = rc_count_both(level, &same[a, 0], &known[b, 0])
                n_b = rc_count_both(level, &same[b, 0], &known[a, 0])
            fine, coarse, score = min(n_a, n_b), max(n_a, n_b), NAN
            if fine >= LEAST_PAIRS and n - coarse >= LEAST_PAIRS:
                score = rc_count_both(level, &same[a, 0], &same[b, 0]) * n - coarse * fine
                if score < SUSPECT * fine * (n - coarse):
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
    """The pairs a · columns + b, within `window` places of `order`, that may be twins, and scores.

    Each column has 512 bits, for pairs of rows: whether both are `known`, and whether the `same`.
    A score is how often the finer column's same pairs are the coarser one's too, beyond chance.
    It is NaN if too few pairs tell.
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


cdef struct Sample:
    int64_t n
    const int32_t* orders  # [column][place]: the row
    int32_t* groups  # [column][row]: the place of the first equal value, or -1 for a gap
    double* ranks  # [column][row]: from -0.5 to 0.5
    double* spreads  # [column]: 12 × the variance of the ranks, which is 1 without ties
    int32_t* counts  # [row]: zeros to count in


cdef double rank_column(Sample* sample, int64_t j, const float* cells) noexcept nogil:
    """Returns the column's entropy."""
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
    """1 less how much b differs between two rows of one level of a, over that between any two."""
    cdef int64_t n = sample.n, first = 0, last, i, row, size, n_all = 0, n_grouped = 0
    cdef const int32_t* order = sample.orders + a * n
    cdef const int32_t* own = sample.groups + a * n
    cdef const int32_t* other = sample.groups + b * n
    cdef const double* ranks = sample.ranks + b * n
    cdef double within = 0, total = 0, squares = 0, sums, own_squares, ties, differences
    while first < n and own[order[first]] >= 0:
        last, size, sums, own_squares, ties = first, 0, 0, 0, 0
        while last < n and own[order[last]] == own[order[first]]:
            row = order[last]
            last += 1
            if other[row] >= 0:
                size += 1
                sums += ranks[row]
                own_squares += ranks[row] * ranks[row]
                ties += 2 * sample.counts[other[row]]
                sample.counts[other[row]] += 1
        for i in range(first, last):
            if other[order[i]] >= 0:
                sample.counts[other[order[i]]] = 0
        if size > 1:
            differences = size * own_squares - sums * sums if by_rank else size * (size - 1) - ties
            within += differences / (size - 1)
            n_grouped += size
        n_all, total, squares, first = n_all + size, total + sums, squares + own_squares, last
    ties = 0
    for i in range(n):
        if own[i] >= 0 and other[i] >= 0:
            ties += 2 * sample.counts[other[i]]
            sample.counts[other[i]] += 1
    memset(sample.counts, 0, n * sizeof(int32_t))
    if 2 * n_grouped <= n_all or n_all - 1 - ties / n_all < 2 * LEAST_MINORITY:
        return 0
    differences = n_all * squares - total * total if by_rank else n_all * (n_all - 1) - ties
    return 1 - within / n_grouped / (differences / n_all / (n_all - 1))


cdef double rank_correlation(Sample* sample, int64_t a, int64_t b, int64_t* both) noexcept nogil:
    """Squared."""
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
    cdef int64_t p, turn, a, b, both
    cdef double correlation, ceiling
    for p in range(pairs.shape[0]):
        correlation = rank_correlation(sample, pairs[p, 0], pairs[p, 1], &both)
        for turn in range(2):
            a, b = pairs[p, turn], pairs[p, 1 - turn]
            # A rare flag's spread is three times its share.
            if both * min(sample.spreads[a], sample.spreads[b]) < 3 * LEAST_MINORITY:
                continue
            overlaps[p, turn] = both / <double>present[a]
            # Even the bands of a number explain only this much of its ranks.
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
    """Each pair's dependence and the share of each side's cells in it; each column's entropy.

    Dependence is 0 by chance, and 1 if one column is the other or a grouping of it. It is the
    largest that applies of Spearman's ρ², η² of ranks, and Goodman and Kruskal's τ. `orders`
    sorts each column's cells, with the gaps (NaN) last.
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
