from libc.stdint cimport int64_t, uint8_t

from .family cimport CompiledFamily, Sums


cdef class CompiledCategorical(CompiledFamily):
    cdef const int64_t[::1] starts
    cdef const uint8_t[::1] skips_gaps
    cdef const double[::1] pseudo_counts
    cdef int64_t most_slots  # that any one column has
    cdef int64_t write_totals(self, Sums sums, int64_t j, double* totals) noexcept nogil
    cdef void smooth_column(
        self, Sums sums, int64_t j, double* counts, double* totals, double* added
    ) noexcept nogil
