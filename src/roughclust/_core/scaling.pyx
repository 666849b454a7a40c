"""Scales numeric columns to centred float32.

Each `scale` is a `Scale` from `_columns/kinds/scales.py`, whose docstring gives the formulas.
"""

from libc.math cimport log
from libc.stdint cimport int64_t

from .rows cimport require
from .simd cimport vector_level


cdef extern from "scales.h" nogil:
    ctypedef struct rc_scale:
        double origin, unit, knee, tail, mean, spread, skew
        double sign, steepness, per_log

    void rc_number_range(int level, const double* x, int64_t n, double* out)
    void rc_bent_moments(
        int level, const double* x, const double* weights, int64_t n, rc_scale, double* out
    )
    void rc_scale_numbers(int level, const double* x, int64_t n, rc_scale, double limit, float* out)

# Scaled numbers are clipped here, so that sums of their squares stay finite in float32.
LIMIT = 1e12


cdef inline rc_scale unpack(scale) except *:
    """Return a `Scale` as a struct, with the constants that its logarithm needs."""
    cdef double skew = scale.skew, ratio = (1 + abs(skew)) / (1 - abs(skew))
    return rc_scale(
        scale.origin, scale.unit, scale.knee, scale.tail, scale.mean, scale.spread, skew,
        -1 if skew < 0 else 1, (ratio - 1) / (1 + abs(skew)), 1 / log(ratio) if skew else 0,
    )


def number_range(const double[::1] numbers not None):
    """Return the least number, the greatest, and how many are NaN."""
    cdef double out[3]
    cdef int64_t n = numbers.shape[0]
    with nogil:
        rc_number_range(vector_level(), &numbers[0] if n else NULL, n, out)
    return out[0], out[1], <int64_t>out[2]


def bent_moments(const double[::1] numbers not None, const double[::1] weights, scale):
    """Return Σw, Σwt and Σwt² over the numbers that are not NaN.

    t is a number after the scale's logarithm and knee, and before its mean and spread are applied.
    """
    cdef double out[3]
    cdef rc_scale unpacked = unpack(scale)
    cdef int64_t n = numbers.shape[0]
    require(n > 0 and (weights is None or weights.shape[0] == n), "numbers, each with a weight")
    cdef const double* w = &weights[0] if weights is not None else NULL
    with nogil:
        rc_bent_moments(vector_level(), &numbers[0], w, n, unpacked, out)
    return out[0], out[1], out[2]


def scale_numbers(const double[::1] numbers not None, scale, float[::1] out not None):
    """Write the scaled numbers to `out`, clipped to ±LIMIT. NaN stays NaN."""
    cdef rc_scale unpacked = unpack(scale)
    cdef int64_t n = numbers.shape[0]
    cdef double limit = LIMIT
    require(out.shape[0] >= n, "room for each number")
    if n:
        with nogil:
            rc_scale_numbers(vector_level(), &numbers[0], n, unpacked, limit, &out[0])
