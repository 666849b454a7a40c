"""The fuzzy pass for a population of solutions, in the evolutionary models.

Several solutions side by side fill the vector lanes, however few clusters each has.
"""

from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free

from .costs cimport Costs, padded_width, rc_block_costs, rc_cheapest, rc_costs
from .rows cimport RC_BLOCK, Rows, block_length, kernel, n_blocks, n_slots, rc_rows, require
from .scratch cimport aligned, allocate
from .simd cimport vector_level
from .soft cimport (
    rc_add_soft_statistics, rc_block_weights, rc_fuzzy, rc_weigh_memberships, rc_weights,
)


cdef kernel population_pass(
    const rc_rows* rows, const rc_costs* costs, int64_t k, double fuzziness,
    const int64_t[::1] mutated, const float[:, ::1] new_powers, double[:, ::1] counts,
    double* masses, float* block,
) noexcept nogil:
    """Do the work of `count_population`.

    `block` is working memory for the costs of all clusters, the memberships of one solution, and
    the clusters' sizes, which are not used.
    """
    cdef int32_t labels[RC_BLOCK]
    cdef float least[RC_BLOCK]
    cdef int level = vector_level()
    cdef int64_t nth, at, first, c, cell, mutation = 0, width = counts.shape[1]
    cdef int64_t solution, n_solutions = costs.k // k
    cdef float* memberships = block + width * RC_BLOCK
    cdef float* powers  # u**fuzziness, which replaces the costs in `block`
    cdef double* sizes = <double*>(memberships + k * RC_BLOCK)
    cdef rc_weights weights
    for nth in range(n_blocks(rows.n_rows)):
        at = nth * RC_BLOCK
        rc_block_weights(rows, at, block_length(at, rows.n_rows), &weights)
        rc_block_costs(level, rows, costs, at, block)
        for solution in range(n_solutions):
            first = solution * k
            powers = block + first * RC_BLOCK
            rc_cheapest(level, powers, k, labels, least)
            rc_fuzzy(level, powers, k, least, fuzziness, memberships)
            if masses:
                rc_weigh_memberships(level, memberships, k, &weights, masses + first)
        while mutation < mutated.shape[0]:
            cell = mutated[mutation] - at * n_solutions
            if not 0 <= cell < RC_BLOCK * n_solutions:
                break
            powers = block + cell // RC_BLOCK * k * RC_BLOCK + cell % RC_BLOCK
            for c in range(k):
                powers[c * RC_BLOCK] = new_powers[c, mutation]
            mutation += 1
        rc_add_soft_statistics(level, rows, costs, at, block, &weights, sizes, &counts[0, 0], width)


def count_population(
    Rows rows not None,
    Costs costs not None,
    int64_t k,
    double fuzziness,
    const int64_t[::1] mutated not None,
    const float[:, ::1] new_powers not None,
    double[:, ::1] counts not None,
    double[::1] masses,
):
    """Add the fuzzy level counts of every solution, which is k consecutive clusters of `costs`.

    With u a membership and f the fuzziness, `counts[slot, cluster]` gains weight * u**f, and
    `masses[cluster]` gains weight * u. The columns of `counts` are padded to a multiple of GROUP.

    A mutation replaces one row's memberships in one solution. `mutated` has their ascending flat
    positions in an array of [block, solution, row of the block]. At the i-th of them,
    `new_powers[:, i]` take the place of u**f.
    """
    cdef int64_t width = padded_width(costs.view.k)
    costs.check(rows)
    require(rows.view.n_numbers == 0 < n_slots(&rows.view), "categorical columns only")
    require(k > 0 and costs.view.k % k == 0, "whole solutions")
    require(fuzziness > 1, "a fuzziness above 1")
    require(
        new_powers.shape[0] == k and new_powers.shape[1] == mutated.shape[0],
        "memberships for each mutated row",
    )
    require(
        counts.shape[0] == n_slots(&rows.view) and counts.shape[1] == width
        and (masses is None or masses.shape[0] >= costs.view.k),
        "statistics for its columns and clusters",
    )
    cdef double* sums = NULL if masses is None else &masses[0]
    cdef void* memory = allocate((width + k) * RC_BLOCK + 2 * width, sizeof(float))
    with nogil:
        population_pass(
            &rows.view, &costs.view, k, fuzziness, mutated, new_powers, counts, sums,
            <float*>aligned(memory),
        )
    free(memory)
