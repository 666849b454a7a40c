"""Merging latent classes, from their statistics alone."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, log
from libc.stdint cimport int64_t

from .em cimport Matrix, Mixture
from .passes cimport SIZE
from .rows cimport require

cdef enum:
    ENTRIES_AT_ONCE = 1 << 16  # the statistics of a batch of merged pairs, which then stay in cache


cdef class Merger:
    """The classes that are left, and the log-likelihood that each pair would lose by merging.

    A merged class has the sum of the two classes' statistics. Pairs are queued and then rated in
    batches, as if each union were one more class of the mixture.
    """

    cdef Mixture mixture
    cdef double[:, ::1] matrix, losses  # [entry, class] and [class, later class]
    cdef double[::1] costs  # by class
    cdef double[::1] unions, union_costs  # the queued pairs' statistics and costs
    cdef int64_t[:, ::1] pairs  # that wait to be rated
    cdef int64_t height, k, n_pairs

    def __init__(self, Mixture mixture, matrix):
        self.mixture, self.matrix = mixture, matrix
        self.height, self.k = matrix.shape
        cdef int64_t most = min(max(ENTRIES_AT_ONCE // self.height, 1), self.k * self.k)
        self.losses, self.costs = np.full((self.k, self.k), INFINITY), np.empty(self.k)
        self.unions, self.union_costs = np.empty(self.height * most), np.empty(most)
        self.pairs = np.empty((most, 2), np.int64)
        self.write_costs(Matrix(&self.matrix[0, 0], self.height, self.k), &self.costs[0])

    cdef int write_costs(self, Matrix classes, double* out) except -1:
        """Write minus each class's log-likelihood, up to terms that cancel in a merge.

        That is the cost of its cells, plus −n ln n for its share, where n is its size.
        """
        cdef int64_t c
        cdef const double* sizes = classes.entries + SIZE * classes.k
        self.mixture.write_least_costs(classes, out)
        for c in range(classes.k):
            out[c] -= sizes[c] * log(sizes[c]) if sizes[c] > 0 else 0
        return PyErr_CheckSignals()

    cdef int queue_pair(self, int64_t first, int64_t second) except -1:
        """Add a pair to the queue, and rate the queue if that fills it."""
        self.pairs[self.n_pairs, 0], self.pairs[self.n_pairs, 1] = first, second
        self.n_pairs += 1
        return self.rate_queued() if self.n_pairs == self.pairs.shape[0] else 0

    cdef int rate_queued(self) except -1:
        """Write the losses of the queued pairs, and empty the queue."""
        cdef int64_t entry, p, first, second, n = self.n_pairs
        cdef const int64_t* pairs = &self.pairs[0, 0]
        cdef const double* row
        cdef double apart
        if not n:
            return 0
        for entry in range(self.height):
            row = &self.matrix[entry, 0]
            for p in range(n):
                self.unions[entry * n + p] = row[pairs[2 * p]] + row[pairs[2 * p + 1]]
        self.write_costs(Matrix(&self.unions[0], self.height, n), &self.union_costs[0])
        for p in range(n):
            first, second = pairs[2 * p], pairs[2 * p + 1]
            apart = self.costs[first] + self.costs[second]
            self.losses[first, second] = self.union_costs[p] - apart
        self.n_pairs = 0
        return 0

    cdef (int64_t, int64_t) merge_cheapest(self, list left) except *:
        """Merge the pair that loses least, and return the class that is kept and the other."""
        cdef int64_t i, c, kept = left[0], gone = left[1]
        for i in range(self.k):
            for c in range(i + 1, self.k):
                if self.losses[i, c] < self.losses[kept, gone]:
                    kept, gone = i, c
        for i in range(self.height):
            self.matrix[i, kept] += self.matrix[i, gone]
        self.costs[kept] += self.costs[gone] + self.losses[kept, gone]
        for c in range(self.k):
            self.losses[gone, c] = self.losses[c, gone] = INFINITY
        return kept, gone


def merge_down(Mixture mixture not None, statistics, int64_t n_clusters):
    """Keep merging the two classes that lose the least likelihood, until `n_clusters` are left.

    `statistics` is [entry, class]. Return those of the merged classes in the same form, and for
    each the number of the first original class in it.
    """
    matrix = np.array(statistics, np.float64, order="C")
    require(matrix.ndim == 2 and matrix.size > 0 < n_clusters, "some classes")
    cdef Merger merger = Merger(mixture, matrix)
    cdef int64_t first, second, kept, gone
    cdef list left = list(range(merger.k))
    for first in range(merger.k):
        for second in range(first + 1, merger.k):
            merger.queue_pair(first, second)
    while len(left) > n_clusters:
        merger.rate_queued()
        kept, gone = merger.merge_cheapest(left)
        left.remove(gone)
        if len(left) == n_clusters:
            break
        for second in left:
            if second != kept:
                merger.queue_pair(min(kept, second), max(kept, second))
    return matrix.take(left, axis=1), left
