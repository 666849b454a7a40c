from libc.stdint cimport int64_t, uint8_t

cdef enum:
    N_STATES = 3  # sets of parameters: the present one, the next, and a leap

# The statistics of a pass.
cdef struct Matrix:
    double* entries  # [entry, cluster]
    int64_t height, k


cdef class Mixture:
    cdef const uint8_t[::1] is_count
    cdef bint m_step(self, int state, Matrix statistics) except -1 nogil
    cdef bint e_step(self, int state, Matrix out) except -1 nogil
    cdef double mean_move(self, int old, int new, Matrix statistics) except? -1 nogil
    cdef double penalty_of(self, int state, Matrix statistics) except? -1 nogil
    cdef int write_least_costs(self, Matrix statistics, double* out) except -1
