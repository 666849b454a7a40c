"""The maximum-likelihood fit of the ordinal family to tables of counts.

A column's expected count of level v in class c is exp(a_c + b_v + θ_c · s_v), for fixed scores s.
That is a Poisson regression, which Newton's method fits in a few steps.
"""

import numpy as np

from libc.math cimport exp, fabs, log
from libc.stdint cimport int64_t

from .rows cimport kernel, require

cdef enum:
    MOST_STEPS = 100  # it takes about five, unless the classes hardly overlap

cdef double SETTLED = 1e-6  # a gain in log-likelihood after which the next would be negligible
cdef double ROUNDING = 1e-14
cdef double LONGEST_STEP = 5  # up, in a log count, since exp makes a full step overshoot
# Adding a line in s to b changes no count, so the equations for b are singular without a ridge.
cdef double RIDGE = 1e-10


cdef struct Column:
    int64_t n_levels, k
    const double* scores  # [level]
    const double* counts  # [level, class]


cdef void fit_lines(
    Column column, const double* weights, const double* weighted, double* lines
) noexcept nogil:
    """In each class, fit a line in the scores to some values, by weighted least squares.

    All arrays are [level, class]. `weighted` holds the values times the weights.
    """
    cdef int64_t v, c, k = column.k
    cdef double total, mean, spread, height, slope, offset
    for c in range(k):
        total, mean, spread, height, slope = 1e-300, 0, 1e-300, 0, 0
        for v in range(column.n_levels):
            total += weights[v * k + c]
            mean += weights[v * k + c] * column.scores[v]
            height += weighted[v * k + c]
        for v in range(column.n_levels):
            offset = column.scores[v] - mean / total
            spread += weights[v * k + c] * offset * offset
            slope += weighted[v * k + c] * offset
        for v in range(column.n_levels):
            offset = column.scores[v] - mean / total
            lines[v * k + c] = height / total + offset * slope / spread


cdef void normal_equations(Column column, const double* weights, double* matrix) noexcept nogil:
    """Fill the lower triangle of the [level, level] equations for b, with a and θ eliminated."""
    cdef int64_t v, u, c, n = column.n_levels, k = column.k
    cdef double total, mean, spread, weight, offset
    for v in range(n * n):
        matrix[v] = 0
    for c in range(k):
        total, mean, spread = 1e-300, 0, 1e-300
        for v in range(n):
            total += weights[v * k + c]
            mean += weights[v * k + c] * column.scores[v]
        mean /= total
        for v in range(n):
            spread += weights[v * k + c] * (column.scores[v] - mean) * (column.scores[v] - mean)
        for v in range(n):
            weight, offset = weights[v * k + c], column.scores[v] - mean
            matrix[v * n + v] += weight * (1 + RIDGE) + 1e-300
            for u in range(v + 1):
                matrix[v * n + u] -= weight * weights[u * k + c] * (
                    1 / total + offset * (column.scores[u] - mean) / spread
                )


cdef void solve(double* matrix, double* values, int64_t n) noexcept nogil:
    """Solve symmetric positive definite equations in place, by Gaussian elimination."""
    cdef int64_t v, u, j
    cdef double factor
    for j in range(n):
        for v in range(j + 1, n):
            factor = matrix[v * n + j] / matrix[j * n + j]
            values[v] -= factor * values[j]
            for u in range(j + 1, v + 1):
                matrix[v * n + u] -= factor * matrix[u * n + j]
    for j in range(n - 1, -1, -1):
        for v in range(j + 1, n):
            values[j] -= matrix[v * n + j] * values[v]
        values[j] /= matrix[j * n + j]


cdef void project(
    Column column, const double* weights, double* weighted, double* fit, double* scratch
) noexcept nogil:
    """Fit a_c + b_v + θ_c · s_v to some values by weighted least squares, and use up `weighted`."""
    cdef int64_t i, n = column.n_levels, k = column.k
    cdef double* levels = scratch
    cdef double* matrix = levels + n
    fit_lines(column, weights, weighted, fit)
    for i in range(n):
        levels[i] = 0
    for i in range(n * k):
        levels[i // k] += weighted[i] - weights[i] * fit[i]
    normal_equations(column, weights, matrix)
    solve(matrix, levels, n)
    for i in range(n * k):
        weighted[i] -= weights[i] * levels[i // k]
    fit_lines(column, weights, weighted, fit)
    for i in range(n * k):
        fit[i] += levels[i // k]


cdef double likelihood(
    Column column, const double* logs, const double* step, double length, double* fitted
) noexcept nogil:
    """Set the expected counts to exp(logs + length · step), and return their log-likelihood."""
    cdef int64_t i
    cdef double total = 0, value
    for i in range(column.n_levels * column.k):
        value = logs[i] + length * step[i]
        fitted[i] = exp(value) if column.counts[i] else 0
        total += column.counts[i] * value - fitted[i] if column.counts[i] else 0
    return total


cdef void start_alike(Column column, double* logs) noexcept nogil:
    """Set the log counts to those of classes that all have the whole table's shares."""
    cdef int64_t v, c, n = column.n_levels, k = column.k
    cdef double total = 0, part
    for v in range(n):
        part = 0
        for c in range(k):
            part += column.counts[v * k + c]
        total += part
        for c in range(k):
            logs[v * k + c] = log(part) if part else 0
    for c in range(k):
        part = 0
        for v in range(n):
            part += column.counts[v * k + c]
        for v in range(n):
            logs[v * k + c] += log(part / total) if part else 0


cdef void fit_column(Column column, double* fitted, double* scratch) noexcept nogil:
    cdef int64_t i, _, size = column.n_levels * column.k
    cdef double* logs = scratch
    cdef double* step = logs + size
    cdef double* residuals = step + size
    cdef double best, tried, length, longest
    start_alike(column, logs)
    best = likelihood(column, logs, logs, 0, fitted)
    for _ in range(MOST_STEPS):
        longest = LONGEST_STEP
        for i in range(size):
            residuals[i] = column.counts[i] - fitted[i]
        project(column, fitted, residuals, step, residuals + size)
        for i in range(size):
            longest = max(longest, step[i] if column.counts[i] else 0)
        length = LONGEST_STEP / longest
        tried = likelihood(column, logs, step, length, fitted)
        while not tried >= best - ROUNDING * fabs(best):
            length /= 2
            if not length > 1e-9:
                likelihood(column, logs, logs, 0, fitted)
                return
            tried = likelihood(column, logs, step, length, fitted)
        if tried < best + SETTLED + ROUNDING * fabs(best):
            return
        best = tried
        for i in range(size):
            logs[i] += length * step[i]


cdef kernel fit_columns(
    const double[:, ::1] counts, const double[::1] scores, const int64_t[::1] starts,
    double[:, ::1] fitted, double* scratch,
) noexcept nogil:
    cdef int64_t j, first
    for j in range(starts.shape[0] - 1):
        first = starts[j]
        fit_column(
            Column(starts[j + 1] - first - 1, counts.shape[1], &scores[first], &counts[first, 0]),
            &fitted[first, 0], scratch,
        )


def expected_counts(
    const double[:, ::1] counts not None,
    const double[::1] scores not None,
    const int64_t[::1] starts not None,
):
    """Return the counts [slot, class] that the ordinal family expects, given the observed ones.

    Column j has the slots from `starts[j]`. Its last, that of the gaps, keeps its counts. A level
    must have a positive count in every class or in none, which smoothing ensures.
    """
    cdef int64_t j, widest = 0, k = counts.shape[1], n_columns = starts.shape[0] - 1
    require(n_columns > 0 and k > 0 and starts[0] == 0, "columns and classes")
    require(starts[n_columns] == counts.shape[0] == scores.shape[0], "a score for each slot")
    for j in range(n_columns):
        require(starts[j] < starts[j + 1], "ascending starts")
        widest = max(widest, starts[j + 1] - starts[j])
    result = np.array(counts)
    cdef double[:, ::1] fitted = result
    cdef double[::1] scratch = np.empty(widest * (3 * k + 1 + widest))
    with nogil:
        fit_columns(counts, scores, starts, fitted, &scratch[0])
    return result
