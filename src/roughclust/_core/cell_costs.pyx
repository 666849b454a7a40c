"""What each cell costs in a cluster that is chosen for its row, in float64, for explanations.

Several clusters may be chosen for each row, such as its own and its runner-up. Each choice is a
turn, and `clusters[turn, row]` is the cluster in which a row is costed on that turn.
"""

from libc.math cimport log
from libc.stdint cimport int64_t, uint64_t

from .costs cimport RC_LOG_2PI, RC_MOST_CORRELATED as WIDEST
from .rows cimport code_t, kernel, require


cdef int check_clusters(
    const int64_t[:, ::1] clusters, int64_t k, int64_t n_rows, int64_t n_turns, int64_t out_length
) except -1:
    """Raise unless `clusters` is [turn, row] like the output, and holds only numbers below k."""
    cdef int64_t turn, i
    cdef uint64_t all_bits = 0
    require(clusters.shape[1] == n_rows, "a cluster for each row")
    require(n_turns == clusters.shape[0] and out_length == n_rows, "room for each turn and row")
    # If a cluster c is out of range, then c or k − 1 − c is negative, which sets the sign bit.
    for turn in range(n_turns):
        for i in range(n_rows):
            all_bits |= <uint64_t>clusters[turn, i] | (<uint64_t>(k - 1) - clusters[turn, i])
    return require(not all_bits >> 63, "clusters that exist")


cdef kernel look_up_levels(
    const code_t[::1] codes, const int64_t[:, ::1] clusters, const double[:, ::1] costs,
    double[:, ::1] out,
) noexcept nogil:
    cdef int64_t turn, i
    for turn in range(out.shape[0]):
        for i in range(out.shape[1]):
            out[turn, i] = costs[codes[i], clusters[turn, i]]


def level_cell_costs(
    const code_t[::1] codes not None,
    const int64_t[:, ::1] clusters not None,
    const double[:, ::1] costs not None,
    double[:, ::1] out not None,
):
    """Fill `out[turn, row]` from one column's codes and its `costs[code, cluster]`."""
    cdef int64_t i
    cdef code_t lowest = 0, highest = 0
    check_clusters(clusters, costs.shape[1], codes.shape[0], out.shape[0], out.shape[1])
    for i in range(codes.shape[0]):
        lowest, highest = min(lowest, codes[i]), max(highest, codes[i])
    require(lowest == 0 and highest < costs.shape[0], "a cost for each code")
    with nogil:
        look_up_levels(codes, clusters, costs, out)


cdef kernel square_numbers(
    const float[::1] numbers, const int64_t[:, ::1] clusters, const double[:, ::1] terms,
    double weight, double[:, ::1] out,
) noexcept nogil:
    cdef int64_t turn, i, c
    cdef double error, cost
    for turn in range(out.shape[0]):
        for i in range(out.shape[1]):
            c = clusters[turn, i]
            error = numbers[i] - terms[0, c]
            cost = weight * (terms[1, c] * (error * error) + terms[2, c])
            out[turn, i] = cost if error == error else 0


def number_cell_costs(
    const float[::1] numbers not None,
    const int64_t[:, ::1] clusters not None,
    const double[:, ::1] terms not None,
    double weight,
    double[:, ::1] out not None,
):
    """Fill `out[turn, row]` with weight · (precision · (x − mean)² + offset), or 0 for a gap.

    `terms` has one column's means, precisions and offsets, as [3, cluster].
    """
    require(terms.shape[0] == 3, "means, precisions and offsets")
    check_clusters(clusters, terms.shape[1], numbers.shape[0], out.shape[0], out.shape[1])
    with nogil:
        square_numbers(numbers, clusters, terms, weight, out)


cdef inline void multiply(
    const double* matrix, const double* vector, int64_t d, double* product
) noexcept nogil:
    """Multiply a symmetric matrix by a vector, with eight sums at a time kept in registers.

    The rows are padded to `WIDEST`, which is a multiple of eight.
    """
    cdef int64_t block, j, lane
    cdef double sums[8]
    for block in range((d + 7) // 8):
        for lane in range(8):
            sums[lane] = 0
        for j in range(d):
            for lane in range(8):
                sums[lane] += matrix[j * WIDEST + block * 8 + lane] * vector[j]
        for lane in range(8):
            product[block * 8 + lane] = sums[lane]


cdef inline double integrate_out(
    const double* precisions, const int64_t* gaps, int64_t n_gaps, int64_t d, double* gradient
) noexcept nogil:
    """Eliminate the gaps from `gradient`, and return what that adds to log det Σ.

    `gradient` is the precision matrix times a row's d deviations from the means, and `gaps` lists
    the positions of its gaps. The precision matrix of the other numbers is the Schur complement of
    the gaps' part.
    """
    cdef double rows[WIDEST][WIDEST]
    cdef double pivot, slope, added = 0
    cdef int64_t g, later, j
    for g in range(n_gaps):
        for j in range(d):
            rows[g][j] = precisions[gaps[g] * WIDEST + j]
    for g in range(n_gaps):
        pivot = rows[g][gaps[g]]
        added += log(pivot)
        slope = gradient[gaps[g]] / pivot
        for j in range(d):
            gradient[j] -= slope * rows[g][j]
        for later in range(g + 1, n_gaps):
            slope = rows[later][gaps[g]] / pivot
            for j in range(d):
                rows[later][j] -= slope * rows[g][j]
    return added


cdef kernel split_blocks(
    const float[:, ::1] numbers, const int64_t[:, ::1] clusters, const double[:, ::1] means,
    const double[:, :, ::1] precisions, const double[:, ::1] log_variances,
    const double[::1] log_determinants, double[:, :, :] out,
) noexcept nogil:
    """Do the work of `block_cell_costs`. A term of two cells is split evenly between them."""
    cdef int64_t turn, i, j, c, n_gaps, d = numbers.shape[0]
    cdef int64_t gaps[WIDEST]
    cdef double cells[WIDEST]
    cdef double deviations[WIDEST]
    cdef double gradient[WIDEST]  # the precision matrix times the deviations
    cdef double shared  # the part of the normalising constant that the cells share equally
    cdef double cost
    for i in range(numbers.shape[1]):
        n_gaps = 0
        for j in range(d):
            cells[j] = numbers[j, i]
            if cells[j] != cells[j]:
                gaps[n_gaps] = j
                n_gaps += 1
        for turn in range(clusters.shape[0]):
            c = clusters[turn, i]
            for j in range(d):
                deviations[j] = cells[j] - means[c, j]
            shared = log_determinants[c]
            for j in range(n_gaps):
                deviations[gaps[j]] = 0
                shared += log_variances[c, gaps[j]]
            multiply(&precisions[c, 0, 0], deviations, d, gradient)
            if n_gaps:
                shared += integrate_out(&precisions[c, 0, 0], gaps, n_gaps, d, gradient)
            shared = shared / max(d - n_gaps, 1) + RC_LOG_2PI
            for j in range(d):
                cost = deviations[j] * gradient[j] + log_variances[c, j] + shared
                out[j, turn, i] = cost / 2
            for j in range(n_gaps):
                out[gaps[j], turn, i] = 0


def block_cell_costs(
    const float[:, ::1] numbers not None,
    const int64_t[:, ::1] clusters not None,
    const double[:, ::1] means not None,
    const double[:, :, ::1] precisions not None,
    const double[:, ::1] log_variances not None,
    const double[::1] log_determinants not None,
    double[:, :, :] out not None,
):
    """Fill `out[number, turn, row]` with each cell's part in a covariance block's cost.

    `numbers` is [number, row], and `means` and `log_variances` are [cluster, number]. `precisions`
    is [cluster, number, `MOST_CORRELATED`], padded with zeros. `log_determinants` are those of the
    correlation matrices.
    """
    cdef int64_t d = numbers.shape[0], k = means.shape[0]
    require(0 < d <= WIDEST and precisions.shape[2] == WIDEST, "a block of the usual widths")
    require(
        means.shape[1] == precisions.shape[1] == log_variances.shape[1] == out.shape[0] == d
        and precisions.shape[0] == log_variances.shape[0] == log_determinants.shape[0] == k,
        "parameters for each cluster and number",
    )
    check_clusters(clusters, k, numbers.shape[1], out.shape[1], out.shape[2])
    with nogil:
        split_blocks(numbers, clusters, means, precisions, log_variances, log_determinants, out)
