"""The steps of EM for a table in memory whose families are all compiled. They need no Python.

This does on flat arrays what `Rule`, `Terms` and `TablePasses` do for any family.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from .costs cimport RC_GROUP, Costs, n_block_products, padded_width
from .em cimport N_STATES, Matrix, Mixture
from .family cimport (
    COVARIANCE_BLOCKS, LEVEL_COSTS, QUADRATICS, CompiledFamily, Sums, rc_take_logs, sum_of,
)
from .passes cimport LEVELS, SIZE, add_posteriors, write_distances
from .rows cimport RC_BLOCK, Rows, n_columns, n_slots, require
from .scratch cimport aligned
from .simd cimport vector_level

from .categorical import LEAST_PROBABILITY
from .family import invalid_covariance_error

cdef double least_share = LEAST_PROBABILITY
cdef int64_t WORK_BETWEEN_SIGNALS = 1 << 28  # cells × clusters


cdef class Member:
    """One family of a mixture, with its place in the table and its parameters in each state.

    `entries` are its rows of the statistics. `places` are its slots, or else its positions among
    the numeric columns. `weights` has the weight of each of its columns, and `factors` that of each
    place's column.

    The members form a linked list. Each step of EM runs on this member and then on the `next`.
    """

    cdef CompiledFamily family
    cdef const int64_t[::1] entries, places
    cdef const double[::1] weights, factors
    cdef Member next  # since a Python list cannot be read without the GIL
    cdef double[:, ::1] states  # [state, parameter × cluster]
    cdef double[::1] gathered  # a copy of its statistics, if they are not adjacent rows
    cdef double[::1] terms, scratch
    cdef int64_t capacity  # in clusters

    def __init__(self, CompiledFamily family not None, entries, places, weights, factors):
        self.family, self.entries, self.places = family, entries, places
        self.weights, self.factors = weights, factors
        n_places = family.n_terms if family.form == LEVEL_COSTS else family.n_columns
        require(len(entries) == family.n_sums + family.n_products, "an entry for each sum")
        require(len(places) == len(factors) == n_places, "a place for each term")
        require(len(weights) == family.n_columns, "a weight for each column")

    cdef int reserve(self, int64_t k) except -1:
        """Make room for k clusters. If that takes more memory, the states are lost."""
        if k > self.capacity:
            self.capacity, self.states = k, np.empty((N_STATES, self.family.n_parameters * k))
            self.gathered = np.empty(len(self.entries) * k)
            self.terms = np.empty(self.family.n_terms * k)
            self.scratch = np.empty(self.family.scratch_size(k))
        return 0

    cdef Sums sums(self, Matrix statistics) noexcept nogil:
        """Return the family's part of the statistics, with its products if the pass has any."""
        cdef int64_t i, c, k = statistics.k, n = self.entries.shape[0]
        cdef const double* sizes = statistics.entries + SIZE * k
        n = n if self.entries[n - 1] < statistics.height else self.family.n_sums
        if self.entries[n - 1] - self.entries[0] == n - 1:
            return Sums(k, n, sizes, statistics.entries + self.entries[0] * k)
        for i in range(n):
            for c in range(k):
                self.gathered[i * k + c] = statistics.entries[self.entries[i] * k + c]
        return Sums(k, n, sizes, &self.gathered[0])

    cdef int estimate(self, int state, Matrix statistics) except -1 nogil:
        self.family.estimate(self.sums(statistics), &self.states[state, 0], &self.scratch[0])
        return 0 if self.next is None else self.next.estimate(state, statistics)

    cdef void add_moves(self, int old, int new, Matrix statistics, double* moves) noexcept nogil:
        self.family.add_moves(
            &self.states[old, 0], &self.states[new, 0], self.sums(statistics), moves
        )
        if self.next is not None:
            self.next.add_moves(old, new, statistics, moves)

    cdef double penalty(self, int state, Matrix statistics) except? -1 nogil:
        return self.family.penalty_of(
            &self.states[state, 0], self.sums(statistics), &self.weights[0], &self.scratch[0]
        ) + (0 if self.next is None else self.next.penalty(state, statistics))

    cdef void add_least_costs(self, Matrix statistics, double* out) noexcept nogil:
        cdef int64_t j, c, k = statistics.k
        self.family.write_least_costs(self.sums(statistics), &self.terms[0], &self.scratch[0])
        for j in range(self.family.n_columns):
            for c in range(k):
                out[c] += self.weights[j] * self.terms[j * k + c]
        if self.next is not None:
            self.next.add_least_costs(statistics, out)

    cdef bint write_costs(self, int state, double cost_scale, Costs costs) noexcept nogil:
        """Write a state's terms into `costs`, times the column weights and `cost_scale`.

        Return False if the state is invalid. Covariance blocks are neither weighted nor scaled.
        """
        cdef int64_t i, c, group, at, k = costs.view.k, n = self.places.shape[0]
        cdef double* terms = &self.terms[0]
        cdef float* row
        cdef double factor
        if not self.family.write_terms(&self.states[state, 0], k, terms, &self.scratch[0]):
            return False
        for i in range(n):
            factor = self.factors[i] * cost_scale
            if self.family.form == LEVEL_COSTS:
                for group in range(padded_width(k) // RC_GROUP):
                    row = <float*>costs.view.table
                    row += (group * costs.n_entries + self.places[i]) * RC_GROUP
                    for c in range(min(k - group * RC_GROUP, <int64_t>RC_GROUP)):
                        row[c] = <float>(terms[i * k + group * RC_GROUP + c] * factor)
                continue
            for c in range(k):
                at = c * costs.n_numbers + self.places[i]
                (<float*>costs.view.means)[at] = <float>terms[i * k + c]
                if self.family.form == QUADRATICS:
                    (<float*>costs.view.precisions)[at] = <float>(terms[(n + i) * k + c] * factor)
                    (<float*>costs.view.offsets)[at] = <float>(terms[(2 * n + i) * k + c] * factor)
        if self.family.form == COVARIANCE_BLOCKS:
            costs.view.covariance_blocks.entries = terms + n * k
        return self.next is None or self.next.write_costs(state, cost_scale, costs)


cdef class CompiledMixture(Mixture):
    """A mixture of compiled families, whose prior is the classes' shares.

    The `members` cover every column. At most one of them has covariance blocks, and `blocks` lists
    those as positions among the numeric columns. Call `first_step` before iterating.
    """

    cdef Rows rows
    cdef Member first
    cdef object blocks
    cdef dict costs_by_k
    cdef Costs costs
    cdef int64_t height  # the entries of the statistics, with the products
    cdef int64_t n_columns, capacity  # `capacity` is in clusters
    cdef int64_t work  # since the last check for Ctrl-C
    cdef double[:, ::1] shares  # [state, cluster]
    # Working memory: statistics padded to whole groups, a number a cluster, and a block's costs.
    cdef double[::1] padded, by_cluster
    cdef float[::1] block

    def __init__(self, is_count, Rows rows not None, list members not None, blocks):
        Mixture.__init__(self, is_count)
        cdef Member member
        self.rows, self.blocks, self.costs_by_k = rows, blocks, {}
        self.n_columns = n_columns(&rows.view) + rows.view.n_numbers
        self.height = LEVELS + n_slots(&rows.view) + 3 * rows.view.n_numbers
        require(len(is_count) == self.height and len(members) > 0, "families of its rows")
        for member in reversed(members):
            require(member.next is None and member is not self.first, "members of its own")
            self.first, member.next = member, self.first
            self.height += member.family.n_products
        n_products = sum([n_block_products(len(block)) for block in blocks])
        require(self.height == len(is_count) + n_products, "the blocks of its members")
        for member in members:
            is_coded = member.family.form == LEVEL_COSTS
            end = n_slots(&rows.view) if is_coded else rows.view.n_numbers
            entries, places = np.asarray(member.entries), np.asarray(member.places)
            require(0 <= places.min() <= places.max() < end, "places in its rows")
            require(0 <= entries[0] and (entries[1:] > entries[:len(entries) - 1]).all(), "order")
            require(entries[member.family.n_sums - 1] < len(is_count), "entries of its rows")
            require(entries.max() < self.height, "entries of its blocks")

    cdef int reserve(self, Matrix statistics) except -1:
        """Check the statistics' height, and have each member make room for their clusters."""
        cdef Member member = self.first
        require(statistics.height in (self.is_count.shape[0], self.height), "sums of its columns")
        while member is not None:
            member.reserve(statistics.k)
            member = member.next
        return 0

    cdef int prepare(self, int64_t k) except -1:
        """Make room for passes with k clusters."""
        cdef int64_t width = padded_width(k)
        if k > self.capacity:
            self.capacity, self.shares, self.by_cluster = k, np.empty((N_STATES, k)), np.empty(k)
            self.padded = np.empty(self.height * width + 8)
            self.block = np.empty(2 * k * RC_BLOCK + 16, np.float32)
        if k not in self.costs_by_k:
            self.costs_by_k[k] = Costs.blank(self.rows, k, self.blocks)
        self.costs = self.costs_by_k[k]
        return 0

    cdef bint m_step(self, int state, Matrix statistics) except -1 nogil:
        cdef int64_t c
        cdef const double* sizes = statistics.entries + SIZE * statistics.k
        cdef double total = sum_of(sizes, statistics.k)
        if self.costs is None or statistics.k != self.costs.view.k:
            with gil:
                require(False, "a first step with as many clusters")
        for c in range(statistics.k):
            self.shares[state, c] = sizes[c] / total
        self.first.estimate(state, statistics)
        return True

    cdef bint write_costs(self, int state, double cost_scale) noexcept nogil:
        """Write a state's shares and terms into `self.costs`. Return False if it is invalid."""
        cdef int64_t c, k = self.costs.view.k
        memcpy(&self.by_cluster[0], &self.shares[state, 0], k * sizeof(double))
        rc_take_logs(vector_level(), &self.by_cluster[0], k, least_share)
        for c in range(k):
            (<float*>self.costs.view.base)[c] = <float>-self.by_cluster[c]
        return self.first.write_costs(state, cost_scale, self.costs)

    cdef int make_pass(self, Matrix out) except -1 nogil:
        """Run a soft pass over all rows at `self.costs`, and write its statistics to `out`."""
        cdef int64_t entry, c, width = padded_width(out.k)
        cdef double* padded = <double*>aligned(&self.padded[0])
        memset(padded, 0, self.height * width * sizeof(double))
        add_posteriors(
            &self.rows.view, &self.costs.view, padded, width, <float*>aligned(&self.block[0])
        )
        for entry in range(min(self.height, out.height)):
            for c in range(out.k):
                out.entries[entry * out.k + c] = padded[entry * width + c]
        self.work += (self.rows.view.n_rows * self.n_columns + 100 * self.height) * width
        if self.work > WORK_BETWEEN_SIGNALS:
            self.work = 0
            with gil:
                PyErr_CheckSignals()
        return 0

    cdef bint e_step(self, int state, Matrix out) except -1 nogil:
        return self.write_costs(state, 1) and self.make_pass(out) == 0

    cdef double mean_move(self, int old, int new, Matrix statistics) except? -1 nogil:
        cdef int64_t c, k = statistics.k
        cdef double total = 0
        memset(&self.by_cluster[0], 0, k * sizeof(double))
        self.first.add_moves(old, new, statistics, &self.by_cluster[0])
        for c in range(k):
            total += self.by_cluster[c] * statistics.entries[SIZE * k + c]
        return total / (self.n_columns * sum_of(statistics.entries + SIZE * k, k))

    cdef double penalty_of(self, int state, Matrix statistics) except? -1 nogil:
        return self.first.penalty(state, statistics)

    cdef int write_least_costs(self, Matrix statistics, double* out) except -1:
        self.reserve(statistics)
        memset(out, 0, statistics.k * sizeof(double))
        self.first.add_least_costs(statistics, out)
        return 0

    cdef double spread_of_costs(self, Rows probes, double* distances) noexcept nogil:
        """Return the mean over the `probes` of the standard deviation of a row's k costs.

        `distances` is working memory of [row, cluster].
        """
        cdef int64_t i, c, k = self.costs.view.k
        cdef double mean, squares, total = 0
        write_distances(&probes.view, &self.costs.view, distances, <float*>aligned(&self.block[0]))
        for i in range(probes.view.n_rows):
            mean, squares = sum_of(distances + i * k, k) / k, 0
            for c in range(k):
                squares += (distances[i * k + c] - mean) * (distances[i * k + c] - mean)
            total += sqrt(squares / k)
        return total / probes.view.n_rows

    def first_step(self, const double[:, ::1] statistics not None, Rows probes, double spread):
        """Estimate state 0 from the statistics, and return those of a pass at it.

        `probes` is None, or a few rows. With them, the classes get equal shares, and the cells'
        costs are scaled so that `spread_of_costs` of those rows equals `spread`.
        """
        cdef int64_t c, k = statistics.shape[1]
        require(k > 0 and statistics.shape[0] > 0, "some classes")
        cdef Matrix start = Matrix(<double*>&statistics[0, 0], statistics.shape[0], k)
        self.reserve(start)
        self.prepare(k)
        result = np.empty((self.height, k))
        cdef double[:, ::1] out = result
        cdef double[::1] distances = None
        cdef double cost_scale = 1
        cdef bint is_valid
        if probes is not None:
            self.costs.check(probes)
            require(probes.view.n_rows > 0, "some probes")
            distances = np.empty(probes.view.n_rows * k)
        with nogil:
            self.m_step(0, start)
            if probes is not None:
                for c in range(k):
                    self.shares[0, c] = 1.0 / k
                if self.write_costs(0, 1):
                    cost_scale = spread / max(self.spread_of_costs(probes, &distances[0]), 1e-6)
            is_valid = self.write_costs(0, cost_scale)
            if is_valid:
                self.make_pass(Matrix(&out[0, 0], self.height, k))
        if not is_valid:
            raise invalid_covariance_error()
        return result
