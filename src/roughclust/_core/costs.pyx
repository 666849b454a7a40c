"""What each level and number costs in each cluster, as the kernels see it."""

import numpy as np

from .rows cimport RC_BLOCK, n_columns, n_slots, require
from .scratch cimport aligned

MOST_CORRELATED = RC_MOST_CORRELATED


cdef class Costs:
    """The terms from which kernels compute a row's cost in each cluster.

    Build it with `of_modes` or `of_table`, which differ in the costs of levels. In both, `numbers`
    is [3, cluster, numeric column], and holds the means, the precisions and the offsets. A number x
    costs precision * (x - mean)**2 + offset, and a gap costs nothing.

    Two attributes are for the caller of a kernel. `joints` lists the columns of joint codes that it
    must add to the rows. If `log_odds` is not None, it is a regression of the classes on
    covariates, whose costs the caller must add through `with_row_costs`.
    """

    def __cinit__(self, const float[:, :, ::1] numbers not None):
        cdef int64_t c, j
        require(numbers.shape[0] == 3 and numbers.shape[1] > 0, "three planes of clusters")
        self.view.k = numbers.shape[1]
        self.n_numbers = numbers.shape[2]
        self.arrays = [numbers]
        self.joints = ()
        if self.n_numbers:
            self.view.means = &numbers[0, 0, 0]
            self.view.precisions = &numbers[1, 0, 0]
            for c in range(self.view.k):
                for j in range(self.n_numbers):
                    if numbers[2, c, j]:
                        self.view.offsets = &numbers[2, 0, 0]

    @property
    def n_clusters(self):
        return self.view.k

    @staticmethod
    def of_modes(
        const int32_t[:, ::1] modes not None,
        const int32_t[::1] missing,
        const int32_t[::1] weights,
        float mismatch,
        numbers,
    ):
        """Return the costs of matching against `modes`, which is [cluster, column].

        A cell costs `mismatch` times its column's weight, unless its code is the mode or the
        column's `missing` code. No mode may be that code, and the weights must sum to below 2**31.
        """
        cdef Costs costs = Costs(numbers)
        cdef int64_t j, lead = 0, m = modes.shape[1]
        cdef int32_t weight
        require(modes.shape[0] == costs.view.k, "modes for each cluster")
        require(missing is None or missing.shape[0] == m, "a missing code for each column")
        require(weights is None or weights.shape[0] == m, "a weight for each column")
        costs.arrays += [modes, missing, weights]
        costs.n_entries = m
        costs.view.mismatch = mismatch
        for j in range(m):
            weight = 1 if weights is None else weights[j]
            costs.view.total_weight += weight
            # Boyer and Moore's majority algorithm finds the weight that most columns have.
            costs.view.usual_weight = costs.view.usual_weight if lead else weight
            lead += 1 if weight == costs.view.usual_weight else -1
        if m:
            costs.view.modes = &modes[0, 0]
            costs.view.missing = &missing[0] if missing is not None else NULL
            costs.view.match_weights = &weights[0] if weights is not None else NULL
        return costs

    @staticmethod
    def of_table(const double[:, :] levels not None, const float[::1] base not None, numbers):
        """Return costs that look up each categorical cell in `levels[slot, cluster]`.

        Every row also pays `base[cluster]`.
        """
        cdef Costs costs = Costs(numbers)
        require(levels.shape[1] == base.shape[0] == costs.view.k, "costs for each cluster")
        cdef int64_t slot, c, k = costs.view.k, height = levels.shape[0]
        cdef int64_t width = padded_width(k)
        # The table is [group, slot, cluster of the group]. After it come the base costs, and 16
        # spare floats leave room to align it.
        cdef float[::1] memory = np.zeros((height + 1) * width + 16, np.float32)
        cdef float* table = <float*>aligned(&memory[0])
        with nogil:
            for slot in range(height):
                for c in range(k):
                    table[(c // RC_GROUP * height + slot) * RC_GROUP + c % RC_GROUP] = (
                        <float>levels[slot, c]
                    )
            for c in range(k):
                table[height * width + c] = base[c]
        costs.arrays.append(memory)
        costs.n_entries = height
        costs.view.table = table
        costs.view.base = table + height * width
        return costs

    @staticmethod
    def blank(Rows rows not None, int64_t k, blocks):
        """Return a table of costs for k clusters that are all 0, for mixture.pyx to fill in.

        `blocks` lists any covariance blocks, as in `add_covariance_blocks`.
        """
        cdef float[:, :, ::1] numbers = np.zeros((3, k, rows.view.n_numbers), np.float32)
        cdef Costs costs = Costs.of_table(
            np.zeros((n_slots(&rows.view), k)), np.zeros(k, np.float32), numbers
        )
        costs.view.offsets = &numbers[2, 0, 0] if costs.n_numbers else NULL
        if blocks:
            n_entries = sum([n_block_entries(len(block)) for block in blocks])
            costs.add_covariance_blocks(blocks, np.zeros((k, n_entries)))
        return costs

    def add_covariance_blocks(self, blocks, const double[:, ::1] entries not None):
        """Add groups of numeric columns that are jointly Gaussian within a cluster.

        Each of `blocks` lists positions among the numeric columns. `entries` is [cluster, entry],
        as covariances.h describes. Soft passes then add `n_products` rows to their statistics.
        """
        sizes = np.array([len(block) for block in blocks], np.int64)
        require(len(sizes) and 0 < sizes.min() <= sizes.max() <= MOST_CORRELATED, "small blocks")
        cdef const int64_t[::1] starts = np.append(0, sizes.cumsum())
        cdef const int64_t[::1] columns = np.concatenate(blocks, dtype=np.int64)
        require(0 <= np.min(columns) <= np.max(columns) < self.n_numbers, "blocks of its numbers")
        require(entries.shape[0] == self.view.k, "entries for each cluster")
        n_entries = sum([n_block_entries(b) for b in sizes])
        require(entries.shape[1] == n_entries, "entries for each block")
        self.arrays += [starts, columns, entries]
        self.n_products = sum([n_block_products(b) for b in sizes])
        self.view.covariance_blocks = rc_covariance_blocks(
            len(sizes), entries.shape[1], &starts[0], &columns[0], &entries[0, 0]
        )

    def with_row_costs(
        self, const float[:, :, ::1] costs not None, float[:, :, ::1] memberships, int64_t start
    ):
        """Return these costs plus further `costs` for each row from `start` on.

        `costs` is [block, cluster, row of the block]. A soft pass writes those rows' `memberships`
        in the same shape, unless they are None.
        """
        cdef Costs more = Costs(self.arrays[0])
        require(costs.shape[1] == self.view.k and costs.shape[2] == RC_BLOCK, "whole blocks")
        require(memberships is None or np.shape(memberships) == np.shape(costs), "room for rows")
        require(self.view.table != NULL, "a table of costs")
        more.view, more.n_entries, more.n_products = self.view, self.n_entries, self.n_products
        more.arrays += [self, costs, memberships]
        more.view.first_row, more.last_row = start, start + costs.shape[0] * RC_BLOCK
        if costs.shape[0]:
            more.view.row_costs = &costs[0, 0, 0]
            more.view.row_memberships = NULL if memberships is None else &memberships[0, 0, 0]
        return more

    cdef int check_range(self, Rows rows, int64_t start, int64_t stop) except -1:
        """Check that the costs suit this range of the rows."""
        rows.check_range(start, stop)
        require(self.log_odds is None, "the costs of its rows' covariates")
        require(
            not self.view.row_costs or (self.view.first_row == start and stop <= self.last_row),
            "costs for its range of rows",
        )
        return self.check(rows)

    cdef int check(self, Rows rows) except -1:
        """Check that the costs have the same columns as the rows."""
        cdef int64_t entries = n_slots(&rows.view) if self.view.table else n_columns(&rows.view)
        return require(
            self.n_entries == entries and self.n_numbers == rows.view.n_numbers,
            "costs for the columns of its rows",
        )
