"""The χ² behind the jump test, which asks whether a column's numbers are quantities or mere codes.

Other columns, its partners, are cut into groups. If the numbers are quantities, the partners
depend on them mostly through a trend in their order. If they are codes, the order explains little.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t
from libc.string cimport memset

from .rows cimport RC_BLOCK, block_length, kernel, n_blocks, require

cdef enum:
    GROUPS = 16  # the most groups of a partner column, counting its gaps
    CODES = 256  # the most codes of a tested column, counting its gaps

cdef double TWIN = 0.85  # a partner that explains a greater share of a column is left out


cdef void add_departure(
    const int32_t* table, const double* scores, int64_t n_codes, double* out
) noexcept nogil:
    """Split the χ² of one table of [code, group] counts, and add the parts to `out[3]`.

    The parts are those of `departures_from_order`. The trend is the sum of squares of the codes'
    `scores` between the groups, over their variance. Code 0 and group 0 are gaps, and are left out.
    """
    cdef double by_code[CODES]
    cdef double by_group[GROUPS]
    cdef double score_sums[GROUPS]
    cdef double n = 0, mean = 0, variance = 0, trend = 0, chi2 = 0, degrees = 0, expected, share
    cdef int64_t a, b, n_levels = 0, n_groups = 0
    memset(by_group, 0, sizeof(by_group))
    memset(score_sums, 0, sizeof(score_sums))
    for a in range(1, n_codes):
        by_code[a] = 0
        for b in range(1, GROUPS):
            by_code[a] += table[a * GROUPS + b]
            by_group[b] += table[a * GROUPS + b]
            score_sums[b] += table[a * GROUPS + b] * scores[a]
        n += by_code[a]
        n_levels += by_code[a] > 0
        mean += by_code[a] * scores[a]
    for b in range(1, GROUPS):
        n_groups += by_group[b] > 0
    if n_levels < 3 or n_groups < 2:
        return
    mean /= n
    for a in range(1, n_codes):
        variance += by_code[a] * (scores[a] - mean) * (scores[a] - mean) / n
    for b in range(1, GROUPS):
        if not by_group[b]:
            continue
        trend += (score_sums[b] - by_group[b] * mean) ** 2 / by_group[b] / variance
        for a in range(1, n_codes):
            # The floor keeps one row in two rare levels from looking like proof.
            expected = by_code[a] * by_group[b] / n
            chi2 += (table[a * GROUPS + b] - expected) ** 2 / max(expected, 1.0)
            degrees += min(expected, 1.0)
    if max(trend, chi2 / (min(n_levels, n_groups) - 1)) > TWIN * n:
        return  # the partner is the column itself, or its label
    degrees *= (n_levels - 2.0) * (n_groups - 1) / (n_levels * n_groups)
    share = max(trend - (n_groups - 1), 0.0) / n
    out[0] += trend - (n_groups - 1)
    # If two Gaussians have a trend of n s, their other contrasts have a χ² of n (s² + s³ + ...).
    out[1] += chi2 - trend - degrees - n * share * share / (1 - share)
    out[2] += degrees


cdef inline void count_pairs(
    const uint8_t* codes, const uint8_t* groups, int64_t n, int64_t n_codes, int32_t* table
) noexcept nogil:
    """Count the rows in `table[code, group]`, which has room for twice as many entries.

    Odd and even rows are first counted apart, so that an addition seldom waits for the one before.
    """
    cdef uint16_t places[RC_BLOCK]
    cdef int64_t nth, at, i, count, size = n_codes * GROUPS
    memset(table, 0, 2 * size * sizeof(int32_t))
    for nth in range(n_blocks(n)):
        at = nth * RC_BLOCK
        count = block_length(at, n)
        for i in range(count):
            places[i] = 2 * (codes[at + i] * GROUPS + groups[at + i] % GROUPS)
        for i in range(count // 2):
            table[places[2 * i]] += 1
            table[places[2 * i + 1] + 1] += 1
        table[places[count - 1]] += count % 2
    for i in range(size):
        table[i] = table[2 * i] + table[2 * i + 1]


cdef inline void write_mid_ranks(
    const int32_t* table, const double* levels, int64_t n_codes, double* scores
) noexcept nogil:
    """Write each code's middle rank to `scores`, from a table of [code, group] counts.

    Code a stands for the number `levels[a - 1]`. Code 0 is the gap, and gets no rank.
    """
    cdef double counts[CODES]
    cdef int64_t a, b
    for a in range(n_codes):
        counts[a] = 0
        for b in range(GROUPS):
            counts[a] += table[a * GROUPS + b]
    for a in range(1, n_codes):
        scores[a] = counts[a] / 2
        for b in range(1, n_codes):
            scores[a] += counts[b] * (levels[b - 1] < levels[a - 1])


cdef kernel find_departures(
    const uint8_t[:, ::1] codes, const double[::1] levels, const int64_t[::1] starts,
    const uint8_t[:, ::1] partners, double[:, ::1] out,
) noexcept nogil:
    cdef int32_t table[2 * CODES * GROUPS]
    cdef double scores[CODES]
    cdef int64_t j, p, n_codes
    for j in range(codes.shape[0]):
        n_codes = starts[j + 1] - starts[j] + 1
        if n_codes == 1 or not codes.shape[1]:
            continue
        for p in range(partners.shape[0]):
            count_pairs(&codes[j, 0], &partners[p, 0], codes.shape[1], n_codes, table)
            if not p:
                write_mid_ranks(table, &levels[starts[j]], n_codes, scores)
            add_departure(table, scores, n_codes, &out[j, 0])


def departures_from_order(
    const uint8_t[:, ::1] codes not None,
    const double[::1] levels not None,
    const int64_t[::1] starts not None,
    const uint8_t[:, ::1] partners not None,
):
    """Split each column's χ² with the partner columns into a trend in its order, and the rest.

    `codes` and `partners` are [column, row], with 0 for a gap. Code i + 1 of column j stands for
    the number `levels[starts[j] + i]`. The result is [column, 3], summed over the partners: the χ²
    along the column's ranks, the χ² of all other contrasts, and the degrees of freedom of the
    latter. Both χ² are net of what chance gives.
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
