"""The steps of EM for the categorical family.

Its sums are the levels' counts, its parameters are their shares, and its terms are minus the
logarithms of those. All three are [slot, cluster].
"""

from libc.float cimport DBL_MIN
from libc.string cimport memcpy

from .family cimport LEVEL_COSTS, negligible, rc_take_logs, sum_of
from .rows cimport require
from .simd cimport vector_level

cdef double _LEAST_PROBABILITY = 1e-15  # which keeps every cost finite
LEAST_PROBABILITY = _LEAST_PROBABILITY


cdef class CompiledCategorical(CompiledFamily):
    """A share for each level of each column in each class.

    Column j has the slots from `starts[j]` on, of which the last is for its gaps. They are left out
    if `skips_gaps[j]`, and otherwise count as a level. As a prior, each class gains
    `pseudo_counts[j]` rows that have the whole table's shares.
    """

    def __init__(self, starts, skips_gaps, pseudo_counts):
        self.starts, self.skips_gaps, self.pseudo_counts = starts, skips_gaps, pseudo_counts
        self.form, self.n_columns = LEVEL_COSTS, len(starts) - 1
        require(len(skips_gaps) == len(pseudo_counts) == self.n_columns, "settings for each column")
        require(self.starts[0] == 0, "starts from 0")
        cdef int64_t j
        for j in range(self.n_columns):
            require(self.starts[j] < self.starts[j + 1], "ascending starts")
            self.most_slots = max(self.most_slots, self.starts[j + 1] - self.starts[j])
        self.n_sums = self.n_parameters = self.n_terms = self.starts[self.n_columns]

    cdef int64_t scratch_size(self, int64_t k) noexcept:
        return (self.most_slots + 2) * (k + 1)

    cdef int64_t write_totals(self, Sums sums, int64_t j, double* totals) noexcept nogil:
        """Write each class's total count in column j, without any gaps that are skipped.

        Return the slot after the last that was counted.
        """
        cdef int64_t slot, c, end = self.starts[j + 1] - self.skips_gaps[j]
        for c in range(sums.k):
            totals[c] = 0
        for slot in range(self.starts[j], end):
            for c in range(sums.k):
                totals[c] += sums.values[slot * sums.k + c]
        return end

    cdef void smooth_column(
        self, Sums sums, int64_t j, double* counts, double* totals, double* added
    ) noexcept nogil:
        """Write column j's `counts[slot, cluster]` and `totals[cluster]`, with the prior's rows.

        `added` gets each class's number of those rows. A class that has no value in the column
        gains exactly one, whatever the prior, so that it has the whole table's shares.
        """
        cdef int64_t slot, c, k = sums.k, end = self.write_totals(sums, j, totals)
        cdef double overall, per_row = 1 / max(sum_of(totals, k), negligible())
        for c in range(k):
            added[c] = self.pseudo_counts[j] if totals[c] > negligible() else 1
            totals[c] += added[c]
        for slot in range(self.starts[j], end):
            overall = sum_of(sums.values + slot * k, k) * per_row
            for c in range(k):
                counts[slot * k + c] = sums.values[slot * k + c] + overall * added[c]
        if self.skips_gaps[j]:
            for c in range(k):
                counts[end * k + c] = 0

    cdef int estimate(self, Sums sums, double* shares, double* totals) except -1 nogil:
        cdef int64_t j, slot, c, k = sums.k
        for j in range(self.n_columns):
            self.smooth_column(sums, j, shares, totals, totals + k)
            for slot in range(self.starts[j], self.starts[j + 1]):
                for c in range(k):
                    shares[slot * k + c] /= totals[c]
        return 0

    cdef bint write_terms(
        self, const double* shares, int64_t k, double* costs, double* scratch
    ) noexcept nogil:
        cdef int64_t i, j, gaps
        memcpy(costs, shares, self.n_terms * k * sizeof(double))
        rc_take_logs(vector_level(), costs, self.n_terms * k, _LEAST_PROBABILITY)
        for i in range(self.n_terms * k):
            costs[i] = 0 - costs[i]
        # If gaps have no share in any class, they cost nothing. The cost of a share of 0 would be
        # the same in every class, and would swamp the other cells' costs.
        for j in range(self.n_columns):
            gaps = (self.starts[j + 1] - 1) * k
            if not sum_of(shares + gaps, k):
                for i in range(k):
                    costs[gaps + i] = 0
        return True

    cdef void add_moves(
        self, const double* old, const double* new, Sums sums, double* moves
    ) noexcept nogil:
        cdef int64_t slot, c
        cdef double move
        for slot in range(self.n_parameters):
            for c in range(sums.k):
                move = new[slot * sums.k + c] - old[slot * sums.k + c]
                moves[c] += move * move

    cdef double penalty_of(
        self, const double* shares, Sums sums, const double* weights, double* scratch
    ) except? -1 nogil:
        """Return the sum of weight × pseudo-count × divergence over the columns and classes.

        The divergence is Kullback and Leibler's, KL(the whole table's shares ‖ the class's).
        """
        cdef int64_t j, v, first, n, k = sums.k
        cdef double total = 0, per_row, divergence
        cdef double* overall = scratch
        cdef double* logs = scratch + self.most_slots
        for j in range(self.n_columns):
            if not self.pseudo_counts[j]:
                continue
            first = self.starts[j]
            n = self.write_totals(sums, j, logs) - first
            per_row = 1 / max(sum_of(logs, k), negligible())
            for v in range(n):
                overall[v] = sum_of(sums.values + (first + v) * k, k) * per_row
            memcpy(logs, shares + first * k, n * k * sizeof(double))
            rc_take_logs(vector_level(), logs, n * k, _LEAST_PROBABILITY)
            divergence = 0
            for v in range(n):
                divergence -= overall[v] * sum_of(logs + v * k, k)
            memcpy(logs, overall, n * sizeof(double))
            rc_take_logs(vector_level(), logs, n, DBL_MIN)
            for v in range(n):
                divergence += overall[v] * k * logs[v]
            total += weights[j] * self.pseudo_counts[j] * divergence
        return total

    cdef void write_least_costs(self, Sums sums, double* costs, double* logs) noexcept nogil:
        """Write n ln n − Σ nᵥ ln nᵥ, where the nᵥ are a column's level counts and n their sum."""
        cdef int64_t j, v, c, n, k = sums.k
        cdef const double* counts
        for j in range(self.n_columns):
            n = self.write_totals(sums, j, costs) - self.starts[j]
            counts = sums.values + self.starts[j] * k
            memcpy(logs, counts, n * k * sizeof(double))
            memcpy(logs + n * k, costs, k * sizeof(double))
            rc_take_logs(vector_level(), logs, (n + 1) * k, DBL_MIN)
            for c in range(k):
                costs[c] *= logs[n * k + c]
            for v in range(n):
                for c in range(k):
                    costs[c] -= counts[v * k + c] * logs[v * k + c]
            costs += k
