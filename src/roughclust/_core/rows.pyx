"""An encoded table as the kernels see it."""

BLOCK = RC_BLOCK


cdef class Rows:
    """Column-major codes and numbers, checked once and then shared by any number of threads.

    `narrow`, `wide` and `numbers` are [column, row], padded to whole blocks. `starts` has each
    coded column's first slot, and then the number of slots. `weights` is None if all rows weigh 1.
    Every code, padding included, must be below its column's number of slots.
    """

    def __cinit__(
        self,
        const uint8_t[:, ::1] narrow not None,
        const int32_t[:, ::1] wide not None,
        const float[:, ::1] numbers not None,
        const int64_t[::1] starts not None,
        const double[::1] weights,
        int64_t n_rows,
    ):
        cdef int64_t stride = narrow.shape[1]
        require(wide.shape[1] == stride == numbers.shape[1], "columns of one length")
        require(0 <= n_rows <= stride - stride % RC_BLOCK, "columns padded to whole blocks")
        require(starts.shape[0] == narrow.shape[0] + wide.shape[0] + 1, "a start for each column")
        require(weights is None or weights.shape[0] == n_rows, "a weight for each row")
        self.arrays = (narrow, wide, numbers, starts, weights)
        self.view.n_rows, self.view.stride, self.view.starts = n_rows, stride, &starts[0]
        self.view.n_narrow, self.view.n_wide = narrow.shape[0], wide.shape[0]
        self.view.n_numbers = numbers.shape[0]
        if n_rows:
            self.view.narrow = &narrow[0, 0] if narrow.shape[0] else NULL
            self.view.wide = &wide[0, 0] if wide.shape[0] else NULL
            self.view.numbers = &numbers[0, 0] if numbers.shape[0] else NULL
            self.view.weights = &weights[0] if weights is not None else NULL

    cdef int check_range(self, int64_t start, int64_t stop) except -1:
        return require(
            0 <= start <= stop <= self.view.n_rows and start % RC_BLOCK == 0,
            "a range of rows that starts at a block",
        )
