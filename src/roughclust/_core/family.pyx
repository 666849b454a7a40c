"""The base of the families whose steps of EM are compiled, so that a whole run needs no Python.

`Family` in `_engine/families/base.py` says what each step means. Its subclasses call the `def`
methods here, and mixture.pyx calls the `cdef` ones, so no formula is written twice.
"""

import numpy as np

from .rows cimport require

NEGLIGIBLE = negligible()


def invalid_covariance_error():
    """Return the error for a covariance matrix that is not positive definite."""
    return np.linalg.LinAlgError("The correlations contradict each other.")


cdef class CompiledFamily:
    """The M step, the cost terms and the penalty of one distribution, on flat arrays.

    A family's statistics are the clusters' `sizes`, and the `values` of its rows of the table's
    statistics. Those values and its stacked parameters are both [entry, cluster].

    A subclass overrides the `cdef` steps. It may name their `scratch` argument after what it keeps
    there. The `def` methods check shapes, allocate the results and call those steps.
    """

    cdef int64_t scratch_size(self, int64_t k) noexcept:
        """Return how many doubles of working memory any step may use for k clusters."""
        return 1

    cdef Sums checked(self, const double[::1] sizes, const double[:, ::1] values) except *:
        """Return the statistics as `Sums`, or raise if their shapes do not suit the family."""
        require(sizes.shape[0] == values.shape[1] > 0 < self.n_sums, "sums for each cluster")
        require(values.shape[0] - self.n_sums in (0, self.n_products), "sums for its columns")
        return Sums(values.shape[1], values.shape[0], &sizes[0], &values[0, 0])

    cdef int estimate(self, Sums sums, double* parameters, double* scratch) except -1 nogil:
        """Write the parameters that fit the counted rows best."""
        return 0

    cdef bint write_terms(
        self, const double* parameters, int64_t k, double* terms, double* scratch
    ) noexcept nogil:
        """Write the terms of the costs, before column weights. Return False if they do not exist.

        They do not if the parameters are invalid, as when a covariance matrix is not positive
        definite. Their layout depends on `form`:

        - LEVEL_COSTS: the costs as [slot, cluster].
        - QUADRATICS: the means, precisions and offsets as [3, column, cluster].
        - COVARIANCE_BLOCKS: the means as [column, cluster], and then the [cluster, entry] values
          of covariances.h.
        """
        return False

    cdef void add_moves(
        self, const double* old, const double* new, Sums sums, double* moves
    ) noexcept nogil:
        """Add to `moves[cluster]` the squared distance from the old parameters to the new."""

    cdef double penalty_of(
        self, const double* parameters, Sums sums, const double* weights, double* scratch
    ) except? -1 nogil:
        """Return minus the log prior of the parameters, under these weights of its columns."""
        return 0

    cdef void write_least_costs(self, Sums sums, double* costs, double* scratch) noexcept nogil:
        """Write what each cluster's rows cost at their best parameters, as [column, cluster].

        Terms that cancel when merging.pyx compares two clusters with their union may be left out.
        """

    def update(self, const double[::1] sizes not None, const double[:, ::1] values not None):
        """Return the parameters [entry, cluster] that `estimate` finds. This is the M step."""
        cdef Sums sums = self.checked(sizes, values)
        result = np.empty((self.n_parameters, sums.k))
        cdef double[:, ::1] parameters = result
        cdef double[::1] scratch = np.empty(self.scratch_size(sums.k))
        with nogil:
            self.estimate(sums, &parameters[0, 0], &scratch[0])
        return result

    def terms(self, const double[:, ::1] parameters not None):
        """Return what `write_terms` writes, in an array of `n_terms` rows and k columns."""
        cdef int64_t k = parameters.shape[1]
        require(parameters.shape[0] == self.n_parameters > 0 < k, "all parameters")
        result = np.empty((self.n_terms, k))
        cdef double[:, ::1] terms = result
        cdef double[::1] scratch = np.empty(self.scratch_size(k))
        if not self.write_terms(&parameters[0, 0], k, &terms[0, 0], &scratch[0]):
            raise invalid_covariance_error()
        return result

    def movement(
        self, const double[:, ::1] old not None, const double[:, ::1] new not None, sizes, values
    ):
        """Return each cluster's squared distance from the old parameters to the new."""
        cdef Sums sums = self.checked(sizes, values)
        require(old.shape[0] == new.shape[0] == self.n_parameters, "all parameters")
        require(old.shape[1] == new.shape[1] == sums.k, "parameters for each cluster")
        result = np.zeros(sums.k)
        cdef double[::1] moves = result
        self.add_moves(&old[0, 0], &new[0, 0], sums, &moves[0])
        return result

    def penalty(
        self, const double[:, ::1] parameters not None, sizes, values,
        const double[::1] weights not None,
    ):
        """Return minus the log prior of the parameters, with a weight for each column."""
        cdef Sums sums = self.checked(sizes, values)
        require(parameters.shape[0] == self.n_parameters, "all parameters")
        require(parameters.shape[1] == sums.k, "parameters for each cluster")
        require(weights.shape[0] == self.n_columns, "a weight for each column")
        cdef double[::1] scratch = np.empty(self.scratch_size(sums.k))
        return self.penalty_of(&parameters[0, 0], sums, &weights[0], &scratch[0])

    def least_costs(self, sizes, values):
        """Return the [column, cluster] costs of `write_least_costs`."""
        cdef Sums sums = self.checked(sizes, values)
        result = np.empty((self.n_columns, sums.k))
        cdef double[:, ::1] costs = result
        cdef double[::1] scratch = np.empty(self.scratch_size(sums.k))
        self.write_least_costs(sums, &costs[0, 0], &scratch[0])
        return result
