"""The commonest level of each column in each cluster."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from .rows cimport kernel, require


cdef kernel find_modes(
    const double[:, ::1] counts, const int64_t[::1] starts, const uint8_t[::1] skip_missing,
    int32_t[:, ::1] modes, double[:, ::1] largest, double[:, ::1] totals,
) noexcept nogil:
    cdef int64_t j, c, code, n_codes, k = counts.shape[1]
    cdef const double* by_code
    cdef int32_t mode
    cdef double most, total
    for j in range(starts.shape[0] - 1):
        n_codes = starts[j + 1] - skip_missing[j] - starts[j]
        for c in range(k):
            by_code, mode, most, total = &counts[starts[j], c], 0, 0, 0
            for code in range(n_codes):
                total += by_code[code * k]
                most = max(most, by_code[code * k])
            # Sums of fractional weights that should tie may differ in their last bits.
            while mode < n_codes - 1 and by_code[mode * k] < most * (1 - 1e-12):
                mode += 1
            modes[j, c], largest[j, c], totals[j, c] = mode, most, total


def column_modes(
    const double[:, ::1] counts not None,
    const int64_t[::1] starts not None,
    const uint8_t[::1] skip_missing not None,
    int32_t[:, ::1] modes not None,
    double[:, ::1] largest not None,
    double[:, ::1] totals not None,
):
    """Fill three arrays of [column, cluster] from `counts[slot, cluster]`.

    `modes` gets the commonest code, or the first of those that tie. `largest` gets its count, and
    `totals` the sum of the column's counts. Gaps are left out where a column has `skip_missing`.
    """
    cdef int64_t m = starts.shape[0] - 1, k = counts.shape[1]
    require(skip_missing.shape[0] == m, "a flag for each column")
    require(m >= 0 and counts.shape[0] == starts[m], "a count for each slot")
    require(
        modes.shape[0] == largest.shape[0] == totals.shape[0] == m
        and modes.shape[1] == largest.shape[1] == totals.shape[1] == k,
        "room for columns and clusters",
    )
    with nogil:
        find_modes(counts, starts, skip_missing, modes, largest, totals)
