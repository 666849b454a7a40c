# The functions of vector/pairs.h, which compare a tile of query rows with many other rows.

from libc.stdint cimport int64_t


cdef extern from "pairs.h" nogil:
    enum: RC_QUERIES
    void rc_sum_distances(
        int level, const double* queries, const double* rows, const double* weights, int64_t n,
        int64_t p, double* sums,
    )
    void rc_weigh_distant(
        int level, const double* queries, const double* rows, const double* weights, int64_t n,
        int64_t p, double limit, double* sums,
    )
    void rc_weigh_mismatched(
        int level, const double* queries, const double* rows, const double* weights, int64_t n,
        int64_t p, const double* column_weights, double limit, double* sums,
    )
    void rc_weigh_neighbors(
        int level, const double* queries, const double* rows, const double* weights, int64_t n,
        int64_t p, double limit, int leave_out, double* sums,
    )


cdef inline void load_queries(
    const double[:, ::1] queries, int64_t first, int64_t count, double* tile
) noexcept nogil:
    """Copy `count` queries into a tile of [column, query]. Spare lanes repeat the last query."""
    cdef int64_t q, j
    for q in range(RC_QUERIES):
        for j in range(queries.shape[1]):
            tile[j * RC_QUERIES + q] = queries[first + min(q, count - 1), j]
