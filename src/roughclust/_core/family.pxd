from libc.stdint cimport int64_t


cdef extern from "estimates.h" nogil:
    void rc_take_logs(int level, double* x, int64_t n, double least)
    void rc_invert(int level, double* matrix, int64_t n, double* pivots)
    bint rc_eliminate(int level, double* matrix, int64_t n)

# The form in which a family gives its costs to the kernels. See `CompiledFamily.write_terms`.
cdef enum Form:
    LEVEL_COSTS
    QUADRATICS
    COVARIANCE_BLOCKS

# A family's part of the statistics.
cdef struct Sums:
    int64_t k, height
    const double* sizes  # [cluster]: the weight of the rows in each
    const double* values  # [entry, cluster], with `height` entries


cdef inline double negligible() noexcept nogil:
    """Return the weight up to which a sum counts as empty.

    Soft memberships leave traces of weight everywhere, so few sums are exactly 0.
    """
    return 1e-200


cdef inline double sum_of(const double* values, int64_t n) noexcept nogil:
    cdef int64_t i
    cdef double total = 0
    for i in range(n):
        total += values[i]
    return total


cdef class CompiledFamily:
    cdef Form form
    # The numbers of columns, and of one cluster's entries in each array. Its statistics are
    # `n_sums` sums and then the `n_products` sums of covariance blocks, which a hard pass lacks.
    cdef int64_t n_columns, n_sums, n_parameters, n_terms
    cdef readonly int64_t n_products
    cdef int64_t scratch_size(self, int64_t k) noexcept
    cdef Sums checked(self, const double[::1] sizes, const double[:, ::1] values) except *
    cdef int estimate(self, Sums sums, double* parameters, double* scratch) except -1 nogil
    cdef bint write_terms(
        self, const double* parameters, int64_t k, double* terms, double* scratch
    ) noexcept nogil
    cdef void add_moves(
        self, const double* old, const double* new, Sums sums, double* moves
    ) noexcept nogil
    cdef double penalty_of(
        self, const double* parameters, Sums sums, const double* weights, double* scratch
    ) except? -1 nogil
    cdef void write_least_costs(self, Sums sums, double* costs, double* scratch) noexcept nogil
