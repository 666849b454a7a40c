"""Passes over a range of rows: costs, labels or memberships, and statistics that add up.

A hard pass gives each row one label, and a soft pass gives it a membership u in every cluster.
Statistics are a matrix with a column for each cluster, and these rows:

- the HEADER, which passes.pxd lists, and of which hard passes fill only the size;
- a count for each slot;
- three moments for each numeric column: the count, the sum and the sum of squares;
- in a soft pass, the sums and the sums of products of each covariance block.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy

from .costs cimport (
    RC_GROUP, Costs, padded_width, rc_block_costs, rc_cheapest, rc_costs, rc_fits_in_bytes,
    rc_most_matches,
)
from .rows cimport (
    RC_BLOCK, Rows, block_length, code_at, kernel, n_blocks, n_columns, n_slots, rc_rows,
    require, weight_at,
)
from .scratch cimport aligned, allocate
from .simd cimport vector_level
from .soft cimport (
    rc_add_soft_statistics, rc_block_weights, rc_fuzzy, rc_posteriors, rc_weigh_memberships,
    rc_weighted_sum, rc_weights,
)


cdef extern from "counts.h" nogil:
    void rc_count_all_rows(
        int level, const rc_rows*, int64_t at, const int32_t* clusters, const double* weights,
        double* counts, int32_t k,
    )
    void rc_sum_all_rows(
        int level, const rc_rows*, int64_t at, const int32_t* clusters, const double* weights,
        double* sums, double* moments, int64_t k,
    )

cdef enum:
    # Up to this many clusters, it pays to sum a block apart and then add those sums to the totals.
    FEW_CLUSTERS = 32

HEADER = LEVELS
GROUP = RC_GROUP


# Rows that join a cluster (positive weight) or leave one (negative), as offsets in a block.
cdef struct Moves:
    int64_t count, joins  # the numbers of all moves, and of those that join
    int32_t row[2 * RC_BLOCK]
    int32_t cluster[2 * RC_BLOCK]
    double weight[2 * RC_BLOCK]


cdef inline void add_move(Moves* moves, int64_t row, int32_t cluster, double weight) noexcept nogil:
    moves.row[moves.count] = <int32_t>row
    moves.cluster[moves.count] = cluster
    moves.weight[moves.count] = weight
    moves.count += 1


cdef kernel count_levels(
    const rc_rows* rows, int64_t at, const Moves* moves, double* counts, int64_t k
) noexcept nogil:
    """Add the weights of the moves to `counts[slot, cluster]`."""
    cdef int64_t i, j, slot, done = 0
    if moves.joins == moves.count == RC_BLOCK and k < 1 << 20:
        rc_count_all_rows(vector_level(), rows, at, moves.cluster, moves.weight, counts, <int32_t>k)
        done = rows.n_narrow
    for j in range(done, n_columns(rows)):
        for i in range(moves.count):
            slot = rows.starts[j] + code_at(rows, j, at + moves.row[i])
            counts[slot * k + moves.cluster[i]] += moves.weight[i]


cdef kernel sum_numbers(
    const rc_rows* rows, int64_t at, const Moves* moves, double* moments, int64_t k
) noexcept nogil:
    """Add the numbers of the moves to `moments[numeric column, 3, cluster]`."""
    cdef int64_t i, j, first, stride = rows.stride
    cdef const float* row
    cdef double* moment
    cdef double x, weight
    cdef double sums[24 * FEW_CLUSTERS + 8]  # [cluster, 3, 8], with room to align it
    if moves.joins == moves.count == RC_BLOCK and k <= FEW_CLUSTERS and rows.n_numbers > 1:
        rc_sum_all_rows(
            vector_level(), rows, at, moves.cluster, moves.weight, <double*>aligned(sums), moments,
            k,
        )
        return
    for first in range(0, rows.n_numbers, 16):  # as many columns as stay in cache
        for i in range(moves.count):
            row, weight = rows.numbers + at + moves.row[i], moves.weight[i]
            moment = moments + 3 * first * k + moves.cluster[i]
            for j in range(first, min(first + 16, rows.n_numbers)):
                x = row[j * stride]
                if x == x:
                    moment[0] += weight
                    moment[k] += weight * x
                    moment[2 * k] += weight * x * x
                moment += 3 * k


cdef inline bint all_join(
    const rc_rows* rows, int64_t at, const int32_t* new, const int32_t* old, int64_t k, Moves* moves
) noexcept nogil:
    """List the moves of a whole block at once, if every row joins a cluster and leaves none.

    Return whether that is so. `new` and `old` are the block's labels, as in `relabel_block`.
    """
    cdef int32_t i, n_others = 0
    for i in range(RC_BLOCK):
        n_others += <uint32_t>new[i] >= <uint32_t>k
    for i in range(RC_BLOCK if old else 0):
        n_others += old[i] != -1
    if n_others:
        return False
    for i in range(RC_BLOCK):
        moves.row[i], moves.cluster[i], moves.weight[i] = i, new[i], 1
    if rows.weights:
        memcpy(moves.weight, rows.weights + at, RC_BLOCK * sizeof(double))
    moves.count = moves.joins = RC_BLOCK
    return True


cdef inline void relabel_block(
    const rc_rows* rows, int64_t at, int64_t count, const int32_t* new, const int32_t* old,
    double* statistics, int64_t k,
) noexcept nogil:
    """Update the statistics for the rows of one block whose label has changed.

    A row is not yet counted if its old label is -1, or if `old` is NULL.
    """
    cdef Moves moves
    cdef int64_t i
    if old and memcmp(new, old, count * sizeof(int32_t)) == 0:
        return
    if not (count == RC_BLOCK and all_join(rows, at, new, old, k, &moves)):
        moves.count = moves.joins = 0
        for i in range(count):
            if old and old[i] == new[i]:
                continue
            if old and 0 <= old[i] < k:
                add_move(&moves, i, old[i], -weight_at(rows, at + i))
            if 0 <= new[i] < k:
                add_move(&moves, i, new[i], weight_at(rows, at + i))
                moves.joins += 1
    for i in range(moves.count):
        statistics[SIZE * k + moves.cluster[i]] += moves.weight[i]
    count_levels(rows, at, &moves, statistics + LEVELS * k, k)
    sum_numbers(rows, at, &moves, statistics + (LEVELS + n_slots(rows)) * k, k)


cdef inline void block_costs(
    const rc_rows* rows, const rc_costs* costs, int64_t at, float* block
) noexcept nogil:
    """Write one block's costs to `block[cluster, row]`, with any from `with_row_costs`."""
    cdef int64_t i, first = (at - costs.first_row) * costs.k
    rc_block_costs(vector_level(), rows, costs, at, block)
    for i in range(costs.k * RC_BLOCK if costs.row_costs else 0):
        block[i] += costs.row_costs[first + i]


cdef kernel hard_pass(
    const rc_rows* rows, const rc_costs* costs, int64_t start, int64_t stop, int32_t* labels,
    float* least, double* statistics, bint sums_losses, float* block,
) noexcept nogil:
    """Do the work of `assign`. `least` and `statistics` may be NULL.

    `block` is working memory for k × RC_BLOCK floats, or twice as many with `sums_losses`.
    """
    cdef int32_t new[RC_BLOCK]
    cdef float lowest[RC_BLOCK]
    cdef rc_weights weights
    cdef int level = vector_level()
    cdef int64_t nth, at, count
    for nth in range(start // RC_BLOCK, n_blocks(stop)):
        at = nth * RC_BLOCK
        count = block_length(at, stop)
        if not (least or sums_losses) and rc_fits_in_bytes(rows, costs):
            rc_most_matches(level, rows, costs, at, new)
        else:
            block_costs(rows, costs, at, block)
            rc_cheapest(level, block, costs.k, new, lowest)
        if sums_losses:
            rc_posteriors(level, block, costs.k, lowest, block + costs.k * RC_BLOCK)
            rc_block_weights(rows, at, count, &weights)
            statistics[LOSS * costs.k] += rc_weighted_sum(level, lowest, &weights)
        if statistics:
            relabel_block(rows, at, count, new, labels + at, statistics, costs.k)
        memcpy(labels + at, new, count * sizeof(int32_t))
        if least:
            memcpy(least + at, lowest, count * sizeof(float))


cdef kernel count_pass(
    const rc_rows* rows, const int32_t* labels, int64_t start, int64_t stop, double* statistics,
    int64_t k,
) noexcept nogil:
    cdef int64_t nth, at
    for nth in range(start // RC_BLOCK, n_blocks(stop)):
        at = nth * RC_BLOCK
        relabel_block(rows, at, block_length(at, stop), labels + at, NULL, statistics, k)


cdef inline void copy_transposed(
    const float* block, int64_t k, int64_t count, double* out
) noexcept nogil:
    """Copy `block[cluster, row]` to `out[row, cluster]`, for `count` rows."""
    cdef int64_t i, c
    for i in range(count):
        for c in range(k):
            out[i * k + c] = block[c * RC_BLOCK + i]


cdef kernel distance_pass(
    const rc_rows* rows, const rc_costs* costs, int64_t start, int64_t stop, double* out,
    float* block,
) noexcept nogil:
    cdef int64_t nth, at
    for nth in range(start // RC_BLOCK, n_blocks(stop)):
        at = nth * RC_BLOCK
        block_costs(rows, costs, at, block)
        copy_transposed(block, costs.k, block_length(at, stop), out + at * costs.k)


cdef kernel soft_pass(
    const rc_rows* rows, const rc_costs* costs, double fuzziness, int64_t start, int64_t stop,
    double* statistics, int64_t width, double* out, double* losses, float* block,
    bint is_by_cluster,
) noexcept nogil:
    """Run a fuzzy pass, or one of posterior probabilities if `fuzziness` is 0.

    The outputs are `statistics[entry, width]`, the memberships `out[row, cluster]` and
    `losses[row]`, and each may be NULL. Unless `is_by_cluster`, CONFIDENCE is skipped and the first
    cluster gets the whole LOSS. `block` is working memory for 2 k × RC_BLOCK floats.
    """
    cdef int32_t labels[RC_BLOCK]
    cdef float least[RC_BLOCK]
    cdef int level = vector_level()
    cdef int64_t nth, at, count, i, c, k = costs.k
    cdef float* memberships = block + k * RC_BLOCK
    cdef float* powers = block if fuzziness else memberships  # u**fuzziness, or u
    cdef rc_weights weights
    for nth in range(start // RC_BLOCK, n_blocks(stop)):
        at = nth * RC_BLOCK
        count = block_length(at, stop)
        block_costs(rows, costs, at, block)
        rc_cheapest(level, block, k, labels, least)
        if fuzziness:
            rc_fuzzy(level, block, k, least, fuzziness, memberships)
        else:
            rc_posteriors(level, block, k, least, memberships)
        if costs.row_memberships:
            memcpy(
                costs.row_memberships + (at - costs.first_row) * k, memberships,
                k * RC_BLOCK * sizeof(float),
            )
        if out:
            copy_transposed(memberships, k, count, out + at * k)
        for i in range(count if losses else 0):
            losses[at + i] = least[i]
        if not statistics:
            continue
        rc_block_weights(rows, at, count, &weights)
        if not is_by_cluster:
            statistics[LOSS * width] += rc_weighted_sum(level, least, &weights)
        for i in range(count if is_by_cluster else 0):
            c = labels[i]
            statistics[CONFIDENCE * width + c] += (
                weight_at(rows, at + i) * memberships[c * RC_BLOCK + i]
            )
            statistics[LOSS * width + c] += weight_at(rows, at + i) * least[i]
        rc_add_soft_statistics(
            level, rows, costs, at, powers, &weights, statistics + SIZE * width,
            statistics + LEVELS * width, width,
        )
        if fuzziness:
            rc_weigh_memberships(level, memberships, k, &weights, statistics + MASS * width)
        else:
            memcpy(statistics + MASS * width, statistics + SIZE * width, k * sizeof(double))


cdef double* statistics_of(
    Rows rows, double[:, ::1] statistics, int64_t width, int64_t n_products=0
) except? NULL:
    """Check the shape of the statistics and return their address, or NULL if they are None."""
    if statistics is None:
        return NULL
    require(
        statistics.shape[0] == LEVELS + n_slots(&rows.view) + 3 * rows.view.n_numbers + n_products
        and statistics.shape[1] == width > 0,
        "statistics for its columns and clusters",
    )
    return &statistics[0, 0]


def assign(
    Rows rows not None,
    Costs costs not None,
    int32_t[::1] labels not None,
    float[::1] least,
    double[:, ::1] statistics,
    int64_t start,
    int64_t stop,
    bint sums_losses=False,
):
    """Write each row's cheapest cluster to `labels`, and its cost there to `least`.

    `labels` comes in with the old labels, in which -1 is a row not yet counted. `statistics` gains
    only the change from those. With `sums_losses`, the first cluster's LOSS also gains the rows'
    negative log-likelihood. `least` and `statistics` may be None.
    """
    costs.check_range(rows, start, stop)
    require(labels.shape[0] >= stop and (least is None or least.shape[0] >= stop), "room for rows")
    cdef double* sums = statistics_of(rows, statistics, costs.view.k)
    require(sums or not sums_losses, "statistics for the losses")
    if start == stop:
        return
    cdef float* lowest = NULL if least is None else &least[0]
    cdef void* memory = allocate((1 + sums_losses) * costs.view.k * RC_BLOCK, sizeof(float))
    with nogil:
        hard_pass(
            &rows.view, &costs.view, start, stop, &labels[0], lowest, sums, sums_losses,
            <float*>aligned(memory),
        )
    free(memory)


def count(
    Rows rows not None,
    const int32_t[::1] labels not None,
    double[:, ::1] statistics not None,
    int64_t start,
    int64_t stop,
):
    """Add each row to the statistics of its label. Rows labelled -1 are left out."""
    rows.check_range(start, stop)
    require(labels.shape[0] >= stop, "a label for each row")
    cdef double* sums = statistics_of(rows, statistics, statistics.shape[1])
    if start < stop:
        with nogil:
            count_pass(&rows.view, &labels[0], start, stop, sums, statistics.shape[1])


def distances(
    Rows rows not None, Costs costs not None, double[:, ::1] out not None, int64_t start,
    int64_t stop,
):
    """Write each row's cost in each cluster to `out[row, cluster]`."""
    costs.check_range(rows, start, stop)
    require(out.shape[0] >= stop and out.shape[1] == costs.view.k, "room for rows and clusters")
    if start == stop:
        return
    cdef void* memory = allocate(costs.view.k * RC_BLOCK, sizeof(float))
    with nogil:
        distance_pass(&rows.view, &costs.view, start, stop, &out[0, 0], <float*>aligned(memory))
    free(memory)


cdef int run_soft_pass(
    Rows rows, Costs costs, double fuzziness, double[:, ::1] memberships, double[::1] losses,
    double[:, ::1] statistics, int64_t start, int64_t stop,
) except -1:
    """Check the shapes and run a soft pass: a fuzzy one, or posteriors if `fuzziness` is 0."""
    cdef int64_t k = costs.view.k, width = padded_width(k)
    costs.check_range(rows, start, stop)
    require(losses is None or losses.shape[0] >= stop, "room for rows")
    require(
        memberships is None or (memberships.shape[0] >= stop and memberships.shape[1] == k),
        "room for rows and clusters",
    )
    cdef double* sums = statistics_of(rows, statistics, width, costs.n_products)
    if start == stop:
        return 0
    cdef double* out = NULL if memberships is None else &memberships[0, 0]
    cdef double* loss = NULL if losses is None else &losses[0]
    cdef void* memory = allocate(2 * k * RC_BLOCK, sizeof(float))
    with nogil:
        soft_pass(
            &rows.view, &costs.view, fuzziness, start, stop, sums, width, out, loss,
            <float*>aligned(memory), True,
        )
    free(memory)
    return 0


def fuzzy_memberships(
    double fuzziness, Rows rows not None, Costs costs not None, memberships, losses, statistics,
    int64_t start, int64_t stop,
):
    """Write each row's fuzzy `memberships[row, cluster]`, and its least cost to `losses[row]`.

    A row adds to each cluster's `statistics` with the weight u**fuzziness. The columns of the
    statistics are padded to a multiple of GROUP. Any output may be None.
    """
    require(fuzziness > 1, "a fuzziness above 1")
    run_soft_pass(rows, costs, fuzziness, memberships, losses, statistics, start, stop)


def posteriors(
    Rows rows not None, Costs costs not None, memberships, losses, statistics, int64_t start,
    int64_t stop,
):
    """Write each row's posterior probabilities, and its negative log-likelihood to `losses`.

    Costs are negative log densities, and a row adds to each cluster's statistics with the weight u.
    The arrays are as in `fuzzy_memberships`.
    """
    run_soft_pass(rows, costs, 0, memberships, losses, statistics, start, stop)


cdef void add_posteriors(
    const rc_rows* rows, const rc_costs* costs, double* statistics, int64_t width, float* block
) noexcept nogil:
    """Add a posterior pass over all rows to the statistics, for the compiled EM.

    EM needs no CONFIDENCE, and only the total LOSS. The arguments are those of `soft_pass`.
    """
    soft_pass(rows, costs, 0, 0, rows.n_rows, statistics, width, NULL, NULL, block, False)


cdef void write_distances(
    const rc_rows* rows, const rc_costs* costs, double* out, float* block
) noexcept nogil:
    """Write all rows' costs to `out[row, cluster]`, for the compiled EM."""
    distance_pass(rows, costs, 0, rows.n_rows, out, block)
