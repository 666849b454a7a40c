from libc.stdint cimport int32_t, int64_t

from .rows cimport Rows, rc_rows


cdef extern from "costs.h" nogil:
    enum: RC_GROUP, RC_MOST_CORRELATED
    const double RC_LOG_2PI

    ctypedef struct rc_covariance_blocks:
        int64_t count, n_entries
        const int64_t* starts
        const int64_t* columns
        const double* entries

    ctypedef struct rc_costs:
        int64_t k
        const float* table
        const float* base
        const int32_t* modes
        const int32_t* missing
        const int32_t* match_weights
        int32_t total_weight, usual_weight
        float mismatch
        const float* means
        const float* precisions
        const float* offsets
        rc_covariance_blocks covariance_blocks
        const float* row_costs
        float* row_memberships
        int64_t first_row

    void rc_block_costs(int level, const rc_rows*, const rc_costs*, int64_t at, float* out)
    bint rc_fits_in_bytes(const rc_rows*, const rc_costs*)
    void rc_most_matches(int level, const rc_rows*, const rc_costs*, int64_t at, int32_t* labels)
    void rc_cheapest(int level, const float* costs, int64_t k, int32_t* labels, float* least)


cdef class Costs:
    cdef rc_costs view
    cdef int64_t n_numbers
    cdef int64_t n_entries  # the slots of a table of costs, or the columns of modes
    cdef int64_t last_row  # where any costs of single rows stop
    cdef readonly int64_t n_products
    cdef object arrays  # which `view` points into, and which this keeps alive
    cdef public tuple joints
    cdef public object log_odds
    cdef int check(self, Rows rows) except -1
    cdef int check_range(self, Rows rows, int64_t start, int64_t stop) except -1


cdef inline int64_t padded_width(int64_t k) noexcept nogil:
    """Return k rounded up to whole groups of clusters."""
    return (k + RC_GROUP - 1) // RC_GROUP * RC_GROUP


cdef inline int64_t n_block_entries(int64_t b) noexcept nogil:
    """Return how many entries of covariances.h a covariance block of b columns has."""
    return b + 2 * b * b + 1


cdef inline int64_t n_block_products(int64_t b) noexcept nogil:
    """Return how many rows of the statistics a covariance block of b columns has."""
    return b * (b + 3) // 2
