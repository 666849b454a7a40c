"""The multinomial logistic regression of the classes on some covariates, for a range of rows.

`log_odds` holds the coefficients as [entry, class]. Its entries are the intercept, the slots of the
coded covariates, and then each number's slope and the effect of its gaps. A row's chances are its
prior probabilities of the classes, given its covariates.

Arrays with values for each row are [block, class, row of the block], from the block of `start` on,
as `Costs.with_row_costs` takes them.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from .costs cimport rc_cheapest
from .rows cimport (
    RC_BLOCK, Rows, code_at, kernel, n_blocks, n_columns, n_slots, rc_rows, require, weight_at,
)
from .simd cimport vector_level
from .soft cimport rc_posteriors


cdef inline int64_t n_entries(const rc_rows* rows) noexcept nogil:
    return 1 + n_slots(rows) + 2 * rows.n_numbers


cdef kernel write_linear_costs(
    const rc_rows* rows, const float* odds, int64_t at, float* costs
) noexcept nogil:
    """Write minus one class's log odds for a block of rows, given its coefficients in `odds`."""
    cdef int64_t i, j
    cdef const float* effects
    cdef const float* x
    cdef float slope, of_gap
    for i in range(RC_BLOCK):
        costs[i] = -odds[0]
    for j in range(n_columns(rows)):
        effects = odds + 1 + rows.starts[j]
        for i in range(RC_BLOCK):
            costs[i] -= effects[code_at(rows, j, at + i)]
    for j in range(rows.n_numbers):
        x, effects = rows.numbers + j * rows.stride + at, odds + 1 + n_slots(rows) + 2 * j
        slope, of_gap = effects[0], effects[1]
        for i in range(RC_BLOCK):
            costs[i] -= slope * x[i] if x[i] == x[i] else of_gap


def prior_costs(Rows rows not None, log_odds, int64_t start, int64_t stop):
    """Return what the rows' covariates cost in each class, and each row's chance of each class.

    A cost is minus the log of that chance, plus the class's intercept, which `Costs` holds itself.
    """
    rows.check_range(start, stop)
    cdef const float[:, ::1] odds = np.ascontiguousarray(log_odds.T, np.float32)
    require(odds.shape[0] > 0 and odds.shape[1] == n_entries(&rows.view), "odds for its columns")
    cdef int64_t nth, c, i, k = odds.shape[0], count = n_blocks(stop - start)
    results = np.empty((2, count, k, RC_BLOCK), np.float32)
    cdef float[:, :, :, ::1] out = results
    cdef float* costs
    cdef int32_t labels[RC_BLOCK]
    cdef float least[RC_BLOCK]
    with nogil:
        for nth in range(count):
            costs = &out[0, nth, 0, 0]
            for c in range(k):
                write_linear_costs(
                    &rows.view, &odds[c, 0], start + nth * RC_BLOCK, costs + c * RC_BLOCK
                )
            rc_cheapest(vector_level(), costs, k, labels, least)
            rc_posteriors(vector_level(), costs, k, least, &out[1, nth, 0, 0])
            for c in range(k):
                for i in range(RC_BLOCK):
                    costs[c * RC_BLOCK + i] = costs[c * RC_BLOCK + i] - least[i] + odds[c, 0]
    return results[0], results[1]


cdef inline void list_entries(
    const rc_rows* rows, int64_t row, int64_t* entries, double* values
) noexcept nogil:
    """Write the nonzero cells of one row of the design matrix: their `entries` and `values`.

    There is one for the intercept and one for each covariate, and the entries ascend.
    """
    cdef int64_t j, first = 1 + n_columns(rows)
    cdef float x
    entries[0], values[0] = 0, 1
    for j in range(n_columns(rows)):
        entries[1 + j], values[1 + j] = 1 + rows.starts[j] + code_at(rows, j, row), 1
    for j in range(rows.n_numbers):
        x = rows.numbers[j * rows.stride + row]
        entries[first + j] = 1 + n_slots(rows) + 2 * j + (x != x)
        values[first + j] = x if x == x else 1


cdef inline void add_multiple(
    double* sums, const double* values, double factor, int64_t n
) noexcept nogil:
    cdef int64_t i
    for i in range(n):
        sums[i] += factor * values[i]


def derivative_sums(
    Rows rows not None,
    const float[:, :, ::1] chances not None,
    const float[:, :, ::1] posteriors not None,
    int64_t start,
    int64_t stop,
):
    """Return the sums that a step of Newton's method needs, given the chances p and posteriors u.

    Below, w is a row's weight, and x and y are two of its values in the design matrix.

    Returns:
        Σ w x (u − p) as [entry, class], and Σ w x y p q as [entry, entry, pair of classes], where p
        and q are the chances of the pair. The pairs go as in `np.tril_indices(k, -1)`, and only the
        lower triangle of the entries is filled.
    """
    rows.check_range(start, stop)
    cdef int64_t k = chances.shape[1], n_pairs = k * (k - 1) // 2, size = n_entries(&rows.view)
    require(
        chances.shape[0] == posteriors.shape[0] == n_blocks(stop - start)
        and posteriors.shape[1] == k > 1
        and chances.shape[2] == posteriors.shape[2] == RC_BLOCK,
        "two or more classes for each row",
    )
    cdef int64_t row, nth, i, a, b, c, d, pair
    cdef int64_t width = 1 + n_columns(&rows.view) + rows.view.n_numbers
    results = np.zeros((size, k)), np.zeros((size, size, n_pairs))
    cdef double[:, ::1] gradient = results[0]
    cdef double[:, :, ::1] products = results[1]
    cdef int64_t[::1] entries = np.empty(width, np.int64)
    cdef double[::1] values = np.empty(width), errors = np.empty(k), pairs = np.empty(n_pairs)
    cdef double weight, chance
    with nogil:
        for row in range(start, stop):
            nth, i = (row - start) // RC_BLOCK, (row - start) % RC_BLOCK
            weight, pair = weight_at(&rows.view, row), 0
            for c in range(k):
                chance = chances[nth, c, i]
                errors[c] = weight * (posteriors[nth, c, i] - chance)
                for d in range(c):
                    pairs[pair + d] = weight * chance * chances[nth, d, i]
                pair += c
            list_entries(&rows.view, row, &entries[0], &values[0])
            for a in range(width):
                add_multiple(&gradient[entries[a], 0], &errors[0], values[a], k)
                for b in range(a + 1):
                    add_multiple(
                        &products[entries[a], entries[b], 0], &pairs[0], values[a] * values[b],
                        n_pairs,
                    )
    return results
