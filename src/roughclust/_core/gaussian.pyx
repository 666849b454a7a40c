"""The steps of EM for the Gaussian family.

Its sums are three moments for each column: the weight of the numbers present, their sum and the
sum of their squares. Its parameters are all the columns' means, and then their variances.
"""

from libc.float cimport DBL_MIN
from libc.math cimport M_PI

from .family cimport QUADRATICS, Sums, negligible, rc_take_logs, sum_of
from .rows cimport require
from .simd cimport vector_level


cdef inline double squared_error(const double* moments, int64_t k, double mean) noexcept nogil:
    """Return Σ (x − mean)², given one class's moments, which lie k apart."""
    return max(moments[2 * k] - mean * (2 * moments[k] - moments[0] * mean), 0)


cdef class CompiledGaussian(CompiledFamily):
    """An independent Gaussian for each column in each class.

    As a prior, each class's variance gains `smoothing` rows that have the whole table's. No
    variance falls below `least_variances[column]`.
    """

    def __init__(self, double smoothing, least_variances):
        self.smoothing, self.least_variances = smoothing, least_variances
        self.form, self.n_columns = QUADRATICS, len(least_variances)
        require(self.n_columns > 0, "some columns")
        self.n_sums = self.n_terms = 3 * self.n_columns
        self.n_parameters = 2 * self.n_columns

    cdef int64_t scratch_size(self, int64_t k) noexcept:
        return k

    cdef double overall_variance(self, const double* moments, int64_t k, int64_t j) noexcept nogil:
        """Return the variance of column j over all classes, given its `moments[3, cluster]`."""
        cdef double count = max(sum_of(moments, k), negligible())
        cdef double mean = sum_of(moments + k, k) / count
        return max(sum_of(moments + 2 * k, k) / count - mean * mean, self.least_variances[j])

    cdef int estimate(self, Sums sums, double* means, double* scratch) except -1 nogil:
        """Write the means, and after them the variances.

        A class without any value in a column gets the whole table's mean and variance.
        """
        cdef int64_t j, c, k = sums.k
        cdef double* variances = means + self.n_columns * k
        cdef const double* moments
        cdef double count, mean, overall_mean, overall, added = self.smoothing + negligible()
        for j in range(self.n_columns):
            moments = sums.values + 3 * j * k
            count, overall = sum_of(moments, k), self.overall_variance(moments, k, j)
            overall_mean = sum_of(moments + k, k) / count if count > negligible() else 0
            for c in range(k):
                mean = moments[k + c] / moments[c] if moments[c] > negligible() else overall_mean
                means[j * k + c] = mean
                variances[j * k + c] = max(
                    (squared_error(moments + c, k, mean) + added * overall) / (moments[c] + added),
                    self.least_variances[j],
                )
        return 0

    cdef bint write_terms(
        self, const double* parameters, int64_t k, double* terms, double* scratch
    ) noexcept nogil:
        """Write the means, the precisions 1 / (2 σ²) and the offsets ln(2π σ²) / 2."""
        cdef int64_t i, size = self.n_columns * k
        for i in range(size):
            terms[i], terms[size + i] = parameters[i], 0.5 / parameters[size + i]
            terms[2 * size + i] = 2 * M_PI * parameters[size + i]
        rc_take_logs(vector_level(), terms + 2 * size, size, DBL_MIN)
        for i in range(size):
            terms[2 * size + i] /= 2
        return True

    cdef void add_moves(
        self, const double* old, const double* new, Sums sums, double* moves
    ) noexcept nogil:
        """Add the squared moves of the means, in units of their column's standard deviation."""
        cdef int64_t j, c, k = sums.k
        cdef double precision, move
        for j in range(self.n_columns):
            # Numbers are centred, so their mean square is their variance.
            precision = sum_of(sums.values + 3 * j * k, k)
            precision /= max(sum_of(sums.values + (3 * j + 2) * k, k), 1e-100)
            for c in range(k):
                move = new[j * k + c] - old[j * k + c]
                moves[c] += precision * move * move

    cdef double penalty_of(
        self, const double* parameters, Sums sums, const double* weights, double* ratios
    ) except? -1 nogil:
        """Return `smoothing` times the weighted sum of the variances' divergences.

        Each is the Kullback-Leibler divergence (r − 1 − ln r) / 2, where r is the whole table's
        variance over the class's.
        """
        cdef int64_t j, c, k = sums.k
        cdef double total = 0, overall, excess
        for j in range(self.n_columns if self.smoothing else 0):
            overall = self.overall_variance(sums.values + 3 * j * k, k, j)
            for c in range(k):
                ratios[c] = overall / parameters[(self.n_columns + j) * k + c]
            excess = sum_of(ratios, k) - k
            rc_take_logs(vector_level(), ratios, k, DBL_MIN)
            total += weights[j] * (excess - sum_of(ratios, k))
        return self.smoothing / 2 * total

    cdef void write_least_costs(self, Sums sums, double* costs, double* scratch) noexcept nogil:
        """Write n ln(σ²) / 2, where n is the weight of a class's numbers and σ² their variance."""
        cdef int64_t j, c, k = sums.k
        cdef const double* moments
        cdef double count
        for j in range(self.n_columns):
            moments = sums.values + 3 * j * k
            for c in range(k):
                count = max(moments[c], negligible())
                costs[c] = squared_error(moments + c, k, moments[k + c] / count) / count
            rc_take_logs(vector_level(), costs, k, self.least_variances[j])
            for c in range(k):
                costs[c] *= moments[c] / 2
            costs += k
