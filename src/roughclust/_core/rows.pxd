# The encoded table as the kernels see it, and the terms that they share.
#
#   code    A cell's level, counted from 0 within its column. A column's last code means a gap.
#   slot    The position of one level, or of a column's gaps, in the list of all coded columns'
#           levels. It is the level's one-hot index: starts[column] + code.
#   narrow  The categorical columns whose codes are bytes. The wide ones have int32 codes.
#   block   RC_BLOCK consecutive rows, which a kernel handles together. The `nth` block starts at
#           the row `at`.
#   stride  The distance between two columns, which is the number of rows with their padding.
#   level   As the first argument of an rc_ function, the vector level: see simd.pyx.
#   group   In cost tables and soft passes, RC_GROUP consecutive clusters, which share a vector.
#   panel   A few adjacent columns that a kernel handles together, so that they stay in cache.
#
# Names that start with rc_ or RC_ are defined in C, by the headers in vector/.
# There are k clusters, m categorical columns and p numeric ones. Usually i is a row, j a column
# and c a cluster. `x == x` tests that a number is not NaN, and so not a gap.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t


cdef extern from "common.h" nogil:
    enum: RC_BLOCK

    # Two spellings of the return type void. A `kernel` is never inlined, so perf can name it. An
    # `inline_kernel` always is, so it is compiled anew for each caller's constant arguments.
    ctypedef void kernel "RC_NOINLINE void"
    ctypedef void inline_kernel "RC_FORCE_INLINE void"

    ctypedef struct rc_rows:
        const uint8_t* narrow
        const int32_t* wide
        const float* numbers
        const double* weights
        const int64_t* starts
        int64_t n_rows, stride, n_narrow, n_wide, n_numbers

    void rc_prefetch(const void* address)
    bint rc_is_rare(bint condition)
    uint64_t rc_word(const char* bytes)

ctypedef fused code_t:
    uint8_t
    int32_t


cdef class Rows:
    cdef rc_rows view
    cdef object arrays  # which `view` points into, and which this keeps alive
    cdef int check_range(self, int64_t start, int64_t stop) except -1


cdef inline int64_t n_columns(const rc_rows* rows) noexcept nogil:
    """Return the number of categorical columns. It does not count the numeric ones."""
    return rows.n_narrow + rows.n_wide


cdef inline int64_t n_slots(const rc_rows* rows) noexcept nogil:
    return rows.starts[n_columns(rows)]


cdef inline int32_t code_at(const rc_rows* rows, int64_t column, int64_t row) noexcept nogil:
    if column < rows.n_narrow:
        return rows.narrow[column * rows.stride + row]
    return rows.wide[(column - rows.n_narrow) * rows.stride + row]


cdef inline int32_t missing_code(const rc_rows* rows, int64_t column) noexcept nogil:
    return <int32_t>(rows.starts[column + 1] - rows.starts[column] - 1)


cdef inline double weight_at(const rc_rows* rows, int64_t row) noexcept nogil:
    return rows.weights[row] if rows.weights else 1.0


cdef inline int64_t n_blocks(int64_t n_rows) noexcept nogil:
    """Return the number of blocks that hold the first `n_rows`."""
    return (n_rows + RC_BLOCK - 1) // RC_BLOCK


cdef inline int64_t block_length(int64_t at, int64_t stop) noexcept nogil:
    """Return how many rows of the block that starts at `at` lie before the row `stop`."""
    return min(<int64_t>RC_BLOCK, stop - at)


cdef inline int require(bint holds, str what) except -1:
    """Raise a ValueError that says `what` a kernel needs, unless the condition `holds`.

    Kernels follow raw pointers, so entry points check shapes with this first.
    """
    if not holds:
        raise ValueError(f"A kernel needs {what}.")
    return 0
