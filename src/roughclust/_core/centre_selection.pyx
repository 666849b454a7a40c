"""Chooses rows as cluster centres, one at a time.

`Candidates` scores the rows by the papers' criteria, and `greedy_centres` draws them as greedy
k-means++ does. `removal_losses` measures which centre would be missed least.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memmove, memset

from .costs cimport Costs, rc_block_costs, rc_cheapest, rc_costs
from .rows cimport (
    RC_BLOCK, Rows, block_length, code_at, inline_kernel, kernel, n_blocks, n_columns,
    rc_rows, require, weight_at,
)
from .scratch cimport aligned, allocate
from .simd cimport vector_level


cdef extern from "seeds.h" nogil:
    enum: RC_SUM_LANES
    void rc_seed_mismatches(
        int level, const rc_rows*, int64_t at, int64_t seed, const double* weights, double* out
    )
    void rc_add_potentials(
        int level, const float* costs, int64_t k, const float* nearest, const float* weights,
        double* sums,
    )


# One round rates a range of rows as candidates, after a new centre has been chosen.
cdef struct Round:
    const rc_rows* rows
    const double* column_weights
    const double* merit
    double* distances  # by row: from the nearest centre, or summed over all centres
    double* scores
    int64_t centre, n_centres, start, stop  # `centre` is the row that was chosen last
    double best  # the highest score so far


cdef inline void rate(Round* round, int64_t row, double distance, double score) noexcept nogil:
    """Record a row's score, given its `distance` from the newest centre.

    A row that equals any centre so far scores −∞, so it is never chosen.
    """
    if distance == 0 or round.scores[row] == -INFINITY:
        score = -INFINITY
    round.scores[row] = score
    round.best = max(round.best, score)


cdef inline_kernel rate_by_nearest(Round* shared, bint multiplies) noexcept nogil:
    """Score each row by its merit times, or plus, its distance from the nearest centre."""
    cdef Round round = shared[0]  # a copy, which the compiler can keep in registers
    cdef double mismatches[RC_BLOCK]
    cdef double distance, nearest
    cdef int64_t nth, at, i
    for nth in range(round.start // RC_BLOCK, n_blocks(round.stop)):
        at = nth * RC_BLOCK
        rc_seed_mismatches(
            vector_level(), round.rows, at, round.centre, round.column_weights, mismatches
        )
        for i in range(at, at + block_length(at, round.stop)):
            distance = mismatches[i - at]
            nearest = distance if round.n_centres == 1 else min(round.distances[i], distance)
            round.distances[i] = nearest
            rate(
                &round, i, distance,
                round.merit[i] * nearest if multiplies else round.merit[i] + nearest,
            )
    shared.best = round.best


cdef kernel density_times_distance(Round* round) noexcept nogil:
    rate_by_nearest(round, True)


cdef kernel density_plus_distance(Round* round) noexcept nogil:
    rate_by_nearest(round, False)


cdef kernel outlier_adjusted_distance(Round* shared, const double[:, ::1] numbers) noexcept nogil:
    """Score each row as `Candidates.outlier_adjusted_distance` describes."""
    cdef Round round = shared[0]
    cdef double mismatches[RC_BLOCK]
    cdef double distance, square, delta, mean
    cdef int64_t nth, at, i, j
    for nth in range(round.start // RC_BLOCK, n_blocks(round.stop)):
        at = nth * RC_BLOCK
        rc_seed_mismatches(
            vector_level(), round.rows, at, round.centre, round.column_weights, mismatches
        )
        for i in range(at, at + block_length(at, round.stop)):
            square = 0
            for j in range(numbers.shape[1]):
                delta = numbers[i, j] - numbers[round.centre, j]
                square += delta * delta
            distance = mismatches[i - at] + sqrt(square)
            round.distances[i] += distance
            mean = round.distances[i] / round.n_centres
            rate(&round, i, distance, mean - round.merit[i] + mean / (1 + round.merit[i]))
    shared.best = round.best


cdef class Candidates:
    """Every row as a candidate for the next centre, with its distance to those chosen so far.

    `merit` is the part of each row's score that no centre changes, such as its density. `numbers`
    is [row, column], and only `outlier_adjusted_distance` uses it.

    Each criterion takes the rows that are `centres`, of which only the last is new. It fills
    `scores` from `start` to `stop`, and returns the highest. Threads may rate separate ranges.
    """

    cdef Rows rows
    cdef const double[::1] column_weights, merit
    cdef const double[:, ::1] numbers
    cdef double[::1] distances, scores_view
    cdef readonly object scores

    def __cinit__(self, Rows rows not None, column_weights not None, merit not None, numbers=None):
        cdef int64_t n = rows.view.n_rows
        self.rows, self.column_weights, self.merit = rows, column_weights, merit
        self.numbers = np.zeros((n, 0)) if numbers is None else numbers
        require(len(column_weights) == n_columns(&rows.view), "a weight for each column")
        require(0 < n == len(merit) == self.numbers.shape[0], "a value for each row")
        self.scores = np.zeros(n)
        self.distances, self.scores_view = np.zeros(n), self.scores

    cdef Round round(self, list centres, int64_t start, int64_t stop) except *:
        """Check the arguments of a criterion, and gather what its kernel needs."""
        self.rows.check_range(start, stop)
        require(len(centres) > 0, "a centre")
        cdef int64_t centre = centres[len(centres) - 1]
        require(0 <= centre < self.rows.view.n_rows, "a centre among the rows")
        cdef const double* weights = NULL
        if self.column_weights.shape[0]:
            weights = &self.column_weights[0]
        return Round(
            &self.rows.view, weights, &self.merit[0], &self.distances[0], &self.scores_view[0],
            centre, len(centres), start, stop, -INFINITY,
        )

    def density_times_distance(self, list centres, int64_t start, int64_t stop):
        """Score `merit` times the least weighted mismatch to a centre (Cao and Ini-Weight)."""
        cdef Round round = self.round(centres, start, stop)
        with nogil:
            density_times_distance(&round)
        return round.best

    def density_plus_distance(self, list centres, int64_t start, int64_t stop):
        """Score `merit` plus the least weighted mismatch to a centre (Wu)."""
        cdef Round round = self.round(centres, start, stop)
        with nogil:
            density_plus_distance(&round)
        return round.best

    def outlier_adjusted_distance(self, list centres, int64_t start, int64_t stop):
        """Score d - b + d / (1 + b), where b is `merit` (IKP-ODD).

        d is the mean over centres of the weighted mismatch plus the distance in `numbers`.
        """
        cdef Round round = self.round(centres, start, stop)
        with nogil:
            outlier_adjusted_distance(&round, self.numbers)
        return round.best


cdef kernel draw_rows(
    const rc_rows* rows, const float* nearest, const double[::1] uniforms, int64_t[::1] drawn
) noexcept nogil:
    """Draw rows in proportion to their weight times the square of their `nearest` cost.

    `drawn` gets one row for each of the `uniforms`, which ascend from 0 to 1.
    """
    cdef double total = 0, running = 0, share
    cdef int64_t i, t = 0, last = 0
    for i in range(rows.n_rows):
        total += weight_at(rows, i) * nearest[i] * nearest[i]
    for i in range(rows.n_rows):
        share = weight_at(rows, i) * nearest[i] * nearest[i]
        running += share
        last = i if share > 0 else last
        while t < uniforms.shape[0] and uniforms[t] * total < running:
            drawn[t] = i
            t += 1
    for i in range(t, uniforms.shape[0]):
        drawn[i] = last


cdef inline void write_centres(
    const rc_rows* rows, const rc_costs* overall, const int64_t* drawn, int64_t count,
    int32_t* modes, float* means,
) noexcept nogil:
    """Write the drawn rows as centres, and fill their gaps from the `overall` centre."""
    cdef int64_t j, t, m = n_columns(rows)
    cdef int32_t code
    cdef float x
    for j in range(m):
        for t in range(count):
            code = code_at(rows, j, drawn[t])
            modes[t * m + j] = (
                overall.modes[j] if overall.missing and code == overall.missing[j] else code
            )
    for j in range(rows.n_numbers):
        for t in range(count):
            x = rows.numbers[j * rows.stride + drawn[t]]
            means[t * rows.n_numbers + j] = x if x == x else overall.means[j]


cdef kernel sum_potentials(
    const rc_rows* rows, const rc_costs* candidates, const float* nearest, float* block,
    double* sums,
) noexcept nogil:
    """Sum each candidate's potential, the total cost if it were added, as [candidate, lane]."""
    cdef float weights[RC_BLOCK]
    cdef int64_t nth, at, i
    memset(sums, 0, candidates.k * RC_SUM_LANES * sizeof(double))
    for nth in range(n_blocks(rows.n_rows)):
        at = nth * RC_BLOCK
        for i in range(RC_BLOCK):
            weights[i] = <float>weight_at(rows, at + i) if at + i < rows.n_rows else 0
        rc_block_costs(vector_level(), rows, candidates, at, block)
        rc_add_potentials(vector_level(), block, candidates.k, nearest + at, weights, sums)


cdef inline int64_t least_potential(const double* sums, int64_t n_candidates) noexcept nogil:
    """Return the candidate whose potential is least, given the sums of `sum_potentials`."""
    cdef double potential, least = INFINITY
    cdef int64_t t, lane, best = 0
    for t in range(n_candidates):
        potential = 0
        for lane in range(RC_SUM_LANES):
            potential += sums[t * RC_SUM_LANES + lane]
        # Within float32 rounding the first wins, so that a change of unit picks the same row.
        if potential < least * (1 - 1e-6):
            best, least = t, potential
    return best


cdef kernel lower_nearest(
    const rc_rows* rows, const rc_costs* seed, float* nearest, float* block
) noexcept nogil:
    """Lower each row's cost in `nearest` to its cost at the new seed, where that is less."""
    cdef int64_t nth, at, i
    for nth in range(n_blocks(rows.n_rows)):
        at = nth * RC_BLOCK
        rc_block_costs(vector_level(), rows, seed, at, block)
        for i in range(RC_BLOCK):
            nearest[at + i] = min(nearest[at + i], block[i])


def greedy_centres(
    Rows rows not None,
    Costs overall not None,
    const float[::1] costs not None,
    const double[:, ::1] uniforms not None,
):
    """Return further seed rows, one for each step, as greedy k-means++ chooses them.

    `uniforms` is [step, trial], and holds uniform numbers that ascend within a step.
    `costs` is each row's cost at the centres so far. Each step draws candidates in proportion
    to the squared cost, and keeps the one that leaves the least total. `overall` is one
    cluster of mode costs: it sets the distance, and its centre fills a candidate's gaps.
    """
    cdef int64_t step, t, n_trials = uniforms.shape[1]
    cdef int64_t m = n_columns(&rows.view), p = rows.view.n_numbers
    overall.check(rows)
    require(overall.view.k == 1 and not overall.view.table, "the mode costs of one cluster")
    require(costs.shape[0] == rows.view.n_rows > 0 and n_trials > 0, "rows and trials")

    # One spare entry each, so that an absent kind of column still has an address.
    cdef int32_t[::1] modes = np.zeros(n_trials * m + 1, np.int32)
    cdef float[::1] means = np.zeros(n_trials * p + 1, np.float32)
    cdef float[::1] precisions = np.zeros(n_trials * p + 1, np.float32)
    cdef float[::1] nearest = np.zeros(rows.view.stride, np.float32)
    cdef float[::1] block = np.empty(n_trials * RC_BLOCK, np.float32)
    cdef double[::1] sums = np.empty(n_trials * RC_SUM_LANES)
    cdef int64_t[::1] drawn = np.empty(n_trials, np.int64)
    seeds = np.empty(uniforms.shape[0], np.int64)
    nearest[:costs.shape[0]] = costs
    for t in range(n_trials * p):
        precisions[t] = overall.view.precisions[t % p]
    cdef rc_costs candidates = overall.view
    candidates.modes = &modes[0]
    candidates.means = &means[0]
    candidates.precisions = &precisions[0]
    candidates.offsets = NULL

    for step in range(uniforms.shape[0]):
        with nogil:
            draw_rows(&rows.view, &nearest[0], uniforms[step], drawn)
            write_centres(&rows.view, &overall.view, &drawn[0], n_trials, &modes[0], &means[0])
            candidates.k = n_trials
            sum_potentials(&rows.view, &candidates, &nearest[0], &block[0], &sums[0])
            t = least_potential(&sums[0], n_trials)
            # Move the winner to the front, where it is the only cluster.
            memmove(&modes[0], &modes[t * m], m * sizeof(int32_t))
            memmove(&means[0], &means[t * p], p * sizeof(float))
            candidates.k = 1
            lower_nearest(&rows.view, &candidates, &nearest[0], &block[0])
        seeds[step] = drawn[t]
        PyErr_CheckSignals()
    return seeds


cdef kernel sum_removal_losses(
    const rc_rows* rows, const rc_costs* costs, int64_t start, int64_t stop, double* losses,
    float* block,
) noexcept nogil:
    """Do the work of `removal_losses`. `block` is working memory for one block's costs."""
    cdef int32_t labels[RC_BLOCK]
    cdef int32_t runners_up[RC_BLOCK]
    cdef float least[RC_BLOCK]
    cdef float second[RC_BLOCK]
    cdef int64_t nth, at, i
    for nth in range(start // RC_BLOCK, n_blocks(stop)):
        at = nth * RC_BLOCK
        rc_block_costs(vector_level(), rows, costs, at, block)
        rc_cheapest(vector_level(), block, costs.k, labels, least)
        for i in range(RC_BLOCK):
            block[<int64_t>labels[i] * RC_BLOCK + i] = INFINITY
        rc_cheapest(vector_level(), block, costs.k, runners_up, second)
        for i in range(block_length(at, stop)):
            losses[labels[i]] += weight_at(rows, at + i) * (second[i] - least[i])


def removal_losses(Rows rows not None, Costs costs not None, int64_t start, int64_t stop):
    """Return, for each cluster, how much more its rows would cost in their second-best ones."""
    rows.check_range(start, stop)
    costs.check(rows)
    result = np.zeros(costs.view.k)
    cdef double[::1] losses = result
    cdef void* memory = allocate(costs.view.k * RC_BLOCK, sizeof(float))
    with nogil:
        sum_removal_losses(
            &rows.view, &costs.view, start, stop, &losses[0], <float*>aligned(memory)
        )
    free(memory)
    return result
