"""The maximum-likelihood fit of the ordinal family to tables of counts.

A column's expected count of level v in class c is exp(a_c + b_v + θ_c · s_v), for fixed scores s.
That is a Poisson regression, which Newton's method fits in a few steps.
"""

from libc.math cimport exp, fabs, log
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from .categorical cimport CompiledCategorical
from .family cimport Sums
from .rows cimport require

cdef enum:
    MOST_STEPS = 100  # it takes about five, unless the classes hardly overlap

cdef double SETTLED = 1e-6  # a gain in log-likelihood after which the next would be negligible
cdef double ROUNDING = 1e-14  # the relative error that a log-likelihood is allowed
# The most by which one step may raise a log count, since exp makes a full step overshoot.
cdef double LONGEST_STEP = 5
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

    All arrays are [level, class]. `weighted` holds the values times the weights, and `lines` gets
    the fitted values.
    """
    cdef int64_t v, c, k = column.k
    cdef double total, score_sum, spread, value_sum, product_sum, offset
    for c in range(k):
        total, score_sum, spread, value_sum, product_sum = 1e-300, 0, 1e-300, 0, 0
        for v in range(column.n_levels):
            total += weights[v * k + c]
            score_sum += weights[v * k + c] * column.scores[v]
            value_sum += weighted[v * k + c]
        for v in range(column.n_levels):
            offset = column.scores[v] - score_sum / total
            spread += weights[v * k + c] * offset * offset
            product_sum += weighted[v * k + c] * offset
        for v in range(column.n_levels):
            offset = column.scores[v] - score_sum / total
            lines[v * k + c] = value_sum / total + offset * product_sum / spread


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
    """Solve `matrix` · x = `values` by Gaussian elimination, and leave x in `values`.

    The matrix is symmetric positive definite. Only its lower triangle is read, and overwritten.
    """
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


cdef void fit_linear_model(
    Column column, const double* weights, double* weighted, double* fit, double* scratch
) noexcept nogil:
    """Fit a_c + b_v + θ_c · s_v to some values by weighted least squares.

    The arrays are as in `fit_lines`, and `weighted` is overwritten. `fit` gets the fitted values.
    """
    cdef int64_t i, n = column.n_levels, k = column.k
    cdef double* effects = scratch  # b, by level
    cdef double* matrix = effects + n
    fit_lines(column, weights, weighted, fit)
    for i in range(n):
        effects[i] = 0
    for i in range(n * k):
        effects[i // k] += weighted[i] - weights[i] * fit[i]
    normal_equations(column, weights, matrix)
    solve(matrix, effects, n)
    for i in range(n * k):
        weighted[i] -= weights[i] * effects[i // k]
    fit_lines(column, weights, weighted, fit)
    for i in range(n * k):
        fit[i] += effects[i // k]


cdef double log_likelihood(
    Column column, const double* logs, const double* step, double length, double* fitted
) noexcept nogil:
    """Set `fitted` to the expected counts exp(logs + length · step).

    Return the Poisson log-likelihood of the column's counts under them, up to a constant.
    """
    cdef int64_t i
    cdef double total = 0, value
    for i in range(column.n_levels * column.k):
        value = logs[i] + length * step[i]
        fitted[i] = exp(value) if column.counts[i] else 0
        total += column.counts[i] * value - fitted[i] if column.counts[i] else 0
    return total


cdef void start_with_equal_classes(Column column, double* logs) noexcept nogil:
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
    """Write the expected counts of greatest likelihood to `fitted[level, class]`.

    Each Newton step is a weighted least-squares fit to the residuals. It is halved until it does
    not lower the likelihood.
    """
    cdef int64_t i, _, size = column.n_levels * column.k
    cdef double* logs = scratch
    cdef double* step = logs + size
    cdef double* residuals = step + size
    cdef double best, tried, length, longest
    start_with_equal_classes(column, logs)
    best = log_likelihood(column, logs, logs, 0, fitted)
    for _ in range(MOST_STEPS):
        longest = LONGEST_STEP
        for i in range(size):
            residuals[i] = column.counts[i] - fitted[i]
        fit_linear_model(column, fitted, residuals, step, residuals + size)
        for i in range(size):
            longest = max(longest, step[i] if column.counts[i] else 0)
        length = LONGEST_STEP / longest
        tried = log_likelihood(column, logs, step, length, fitted)
        while not tried >= best - ROUNDING * fabs(best):
            length /= 2
            if not length > 1e-9:
                log_likelihood(column, logs, logs, 0, fitted)
                return
            tried = log_likelihood(column, logs, step, length, fitted)
        if tried < best + SETTLED + ROUNDING * fabs(best):
            return
        best = tried
        for i in range(size):
            logs[i] += length * step[i]


cdef class CompiledOrdinal(CompiledCategorical):
    """A categorical family whose shares follow the ordinal model, given the `scores` by slot.

    The model is fitted to each column's smoothed counts, and gaps keep their counts. A level must
    have a positive count in every class or in none, which smoothing ensures.
    """

    cdef const double[::1] scores

    def __init__(self, starts, skips_gaps, pseudo_counts, scores):
        CompiledCategorical.__init__(self, starts, skips_gaps, pseudo_counts)
        require(len(scores) == self.n_sums, "a score for each slot")
        self.scores = scores

    cdef int64_t scratch_size(self, int64_t k) noexcept:
        return (self.most_slots + 2) * (4 * k + 1 + self.most_slots)

    cdef int estimate(self, Sums sums, double* shares, double* totals) except -1 nogil:
        cdef int64_t j, slot, c, first, n_levels, k = sums.k
        cdef double* counts = totals + 2 * k
        for j in range(self.n_columns):
            first, n_levels = self.starts[j], self.starts[j + 1] - self.starts[j] - 1
            self.smooth_column(sums, j, shares, totals, totals + k)
            memcpy(counts, shares + first * k, n_levels * k * sizeof(double))
            fit_column(
                Column(n_levels, k, &self.scores[first], counts), shares + first * k,
                counts + n_levels * k,
            )
            for slot in range(first, self.starts[j + 1]):
                for c in range(k):
                    shares[slot * k + c] /= totals[c]
        return 0
