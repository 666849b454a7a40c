from libc.stdint cimport int64_t

from .costs cimport rc_costs
from .rows cimport rc_rows

# The first rows of the statistics. w is a row's weight, u its membership and f the fuzziness.
cdef enum:
    SIZE  # the weight that the cluster's counts are made of: Σ w, Σ w·u or Σ w·u**f
    MASS  # Σ w·u
    CONFIDENCE  # Σ w·u over the rows for which this is the cheapest cluster
    LOSS  # Σ w·loss over those rows: the least cost, or else the negative log-likelihood
    LEVELS  # the first row after the header


cdef void add_posteriors(
    const rc_rows* rows, const rc_costs* costs, double* statistics, int64_t width, float* block
) noexcept nogil
cdef void write_distances(
    const rc_rows* rows, const rc_costs* costs, double* out, float* block
) noexcept nogil
