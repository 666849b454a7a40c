"""Neighbourhood sizes, from which granular neighbourhood entropy is computed.

A block here is a rough-set block: rows that agree on some columns, and lie next to each other.
"""

from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memset

from .pairs cimport RC_QUERIES, load_queries, rc_weigh_neighbors
from .rows cimport kernel, require
from .scratch cimport aligned, allocate
from .simd cimport vector_level


cdef kernel size_neighborhoods(
    const double[:, ::1] queries, const int64_t[::1] starts, const int64_t[::1] stops,
    const double[:, ::1] rows, const double[::1] weights, double limit, double[:, ::1] out,
    double* tile,
) noexcept nogil:
    """Load adjacent queries of one block into a tile, and compare it with that block's rows."""
    cdef int64_t count, q, j, start, first = 0, p = rows.shape[1]
    cdef double* sums = tile + p * RC_QUERIES
    while first < queries.shape[0]:
        start, count = starts[first], 1
        while (
            count < RC_QUERIES and first + count < queries.shape[0]
            and starts[first + count] == start
        ):
            count += 1
        load_queries(queries, first, count, tile)
        memset(sums, 0, out.shape[1] * RC_QUERIES * sizeof(double))
        rc_weigh_neighbors(
            vector_level(), tile, &rows[start, 0], &weights[start], stops[first] - start, p,
            limit, out.shape[1] > 1, sums,
        )
        for q in range(count):
            for j in range(out.shape[1]):
                out[first + q, j] = sums[j * RC_QUERIES + q]
        first += count


def neighborhood_sizes(
    const double[:, ::1] queries not None,
    const int64_t[::1] starts not None,
    const int64_t[::1] stops not None,
    const double[:, ::1] rows not None,
    const double[::1] weights not None,
    double limit,
    double[:, ::1] out not None,
):
    """Weigh each query's neighbours: the rows of its block within a squared distance of `limit`.

    `queries` and `rows` are [row, column]. Query q has the block `rows[starts[q]:stops[q]]`, and
    queries of one block should be adjacent. Its neighbours' weight goes to `out[q, 0]`. If `out`
    has a further column for each column of the rows, `out[q, 1 + j]` gets the weight of the
    neighbours that are gained by leaving column j out.
    """
    cdef int64_t q, n = queries.shape[0], p = rows.shape[1]
    require(queries.shape[1] == p > 0, "queries and rows with the same columns")
    require(weights.shape[0] == rows.shape[0], "a weight for each row")
    require(starts.shape[0] == stops.shape[0] == out.shape[0] == n, "a block for each query")
    require(out.shape[1] == 1 or out.shape[1] == 1 + p, "room for each column")
    for q in range(n):
        require(0 <= starts[q] < stops[q] <= rows.shape[0], "blocks within the rows")
    cdef void* memory = allocate((2 * p + 1) * RC_QUERIES, sizeof(double))
    with nogil:
        size_neighborhoods(
            queries, starts, stops, rows, weights, limit, out, <double*>aligned(memory)
        )
    free(memory)
