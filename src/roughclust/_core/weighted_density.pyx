"""Weighted densities, and the sums over pairs of rows in IKP-ODD's density and outlier factor."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from .pairs cimport (
    RC_QUERIES, load_queries, rc_sum_distances, rc_weigh_distant, rc_weigh_mismatched,
)
from .rows cimport RC_BLOCK, Rows, block_length, kernel, n_blocks, n_slots, rc_rows, require
from .scratch cimport aligned, allocate
from .simd cimport vector_level

# What is summed over pairs of rows: by `sum_distances`, `weigh_distant` and `weigh_mismatched`.
cdef enum:
    DISTANCES
    DISTANT
    MISMATCHED


cdef kernel sum_weighted_shares(
    const rc_rows* rows, const double* shares, int64_t start, int64_t stop, double* out
) noexcept nogil:
    cdef const double* column
    cdef const uint8_t* narrow
    cdef const int32_t* wide
    cdef int64_t nth, at, i, j, end
    for nth in range(start // RC_BLOCK, n_blocks(stop)):
        at = nth * RC_BLOCK
        end = at + block_length(at, stop)
        for j in range(rows.n_narrow):
            column, narrow = shares + rows.starts[j], rows.narrow + j * rows.stride
            for i in range(at, end):
                out[i] += column[narrow[i]]
        for j in range(rows.n_wide):
            column, wide = shares + rows.starts[rows.n_narrow + j], rows.wide + j * rows.stride
            for i in range(at, end):
                out[i] += column[wide[i]]


def weighted_density(
    Rows rows not None, const double[::1] shares not None, double[::1] out not None, int64_t start,
    int64_t stop,
):
    """Add each row's density to `out[row]`: the sum of `shares[slot]` over the row's cells."""
    rows.check_range(start, stop)
    require(shares.shape[0] == n_slots(&rows.view) and out.shape[0] >= stop, "slots and rows")
    if start < stop and shares.shape[0]:
        with nogil:
            sum_weighted_shares(&rows.view, &shares[0], start, stop, &out[0])


cdef kernel compare_pairs(
    int measure, const double[:, ::1] queries, const double[:, ::1] rows,
    const double[::1] weights, const double* column_weights, double limit, double[::1] out,
    double* tile,
) noexcept nogil:
    """Sum the `measure` over all rows for each query, a tile of queries at a time."""
    cdef double sums[RC_QUERIES]
    cdef int level = vector_level()
    cdef int64_t nth, first, count, n = rows.shape[0], p = rows.shape[1]
    for nth in range((queries.shape[0] + RC_QUERIES - 1) // RC_QUERIES):
        first = nth * RC_QUERIES
        count = min(<int64_t>RC_QUERIES, queries.shape[0] - first)
        load_queries(queries, first, count, tile)
        memset(sums, 0, sizeof(sums))
        if measure == DISTANCES:
            rc_sum_distances(level, tile, &rows[0, 0], &weights[0], n, p, sums)
        elif measure == DISTANT:
            rc_weigh_distant(level, tile, &rows[0, 0], &weights[0], n, p, limit, sums)
        else:
            rc_weigh_mismatched(
                level, tile, &rows[0, 0], &weights[0], n, p, column_weights, limit, sums
            )
        memcpy(&out[first], sums, count * sizeof(double))


cdef int check_and_compare(
    int measure, const double[:, ::1] queries, const double[:, ::1] rows,
    const double[::1] weights, const double* column_weights, double limit, double[::1] out,
) except -1:
    require(queries.shape[1] == rows.shape[1] > 0, "queries and rows with the same columns")
    require(weights.shape[0] == rows.shape[0] > 0, "a weight for each row")
    require(out.shape[0] == queries.shape[0], "room for each query")
    cdef void* memory = allocate(rows.shape[1] * RC_QUERIES, sizeof(double))
    with nogil:
        compare_pairs(
            measure, queries, rows, weights, column_weights, limit, out, <double*>aligned(memory)
        )
    free(memory)
    return 0


def sum_distances(queries not None, rows not None, weights not None, out not None):
    """Write to `out[query]` the weighted sum of the query's Euclidean distances to the rows.

    Here and below, `queries` and `rows` are float64 [row, column], and `weights` is by row.
    """
    check_and_compare(DISTANCES, queries, rows, weights, NULL, 0, out)


def weigh_distant(queries not None, rows not None, weights not None, double limit, out not None):
    """Write to `out[query]` the weight of the rows at a squared distance above `limit`."""
    check_and_compare(DISTANT, queries, rows, weights, NULL, limit, out)


def weigh_mismatched(
    queries not None, rows not None, weights not None, const double[::1] column_weights not None,
    double limit, out not None,
):
    """Write to `out[query]` the weight of the rows whose weighted mismatch is above `limit`."""
    require(column_weights.shape[0] == rows.shape[1] > 0, "a weight for each column")
    check_and_compare(MISMATCHED, queries, rows, weights, &column_weights[0], limit, out)
