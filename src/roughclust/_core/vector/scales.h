/* Finds the range, the moments and the scaled values of a numeric column. NaN is a gap. */
#ifndef TARGET
#include "common.h"

/* The Python class Scale explains the first seven fields. `unpack` in scaling.pyx derives the
   last three from the skew. */
typedef struct {
    double origin, unit, knee, tail, mean, spread, skew;
    double sign, steepness, per_log;
} rc_scale;

/* Sums run in this many lanes at every level, to round alike. */
#define RC_SCALE_LANES 8

#define rc_number_range(level, ...) RC_PICK(number_range, level)(__VA_ARGS__)
#define rc_bent_moments(level, ...) RC_PICK(bent_moments, level)(__VA_ARGS__)
#define rc_scale_numbers(level, ...) RC_PICK(scale_numbers, level)(__VA_ARGS__)
#define RC_BODY "scales.h"
#include "each_level.h"
#else
#include "exp_log.h"

/* Runs `body` with `lane` and index `i` for all of n items, full groups of lanes first. */
#define FOR_LANES(n, body)                                                    \
    for (int64_t first = 0; first + RC_SCALE_LANES <= (n); first += RC_SCALE_LANES) \
        _Pragma("GCC unroll 1") for (int lane = 0; lane < RC_SCALE_LANES; lane++) { \
            int64_t i = first + lane;                                         \
            body                                                              \
        }                                                                     \
    for (int64_t i = (n) - (n) % RC_SCALE_LANES, lane = 0; i < (n); i++, lane++) { body }

/* Returns Scale's t for the number x: shifted and divided by the unit, put through the logarithm
   if the column is skewed, and compressed past the knee. */
HELPER double V(bend)(double x, rc_scale scale, const int is_skewed) {
    /* Halves, so that the difference of two huge numbers stays finite. */
    double t = 2 * ((0.5 * x - 0.5 * scale.origin) / scale.unit);
    if (is_skewed) {
        double u = scale.sign * t, least = 1 - scale.steepness * (1 - fabs(scale.skew));
        double ratio = 1 + scale.steepness * (u + fabs(scale.skew));
        double bounded = ratio > 1e30 ? 1e30 : ratio > least ? ratio : least;
        double logarithm = V(log)((float)bounded) + (ratio > least ? 0.0 : ratio / least - 1);
        t = scale.sign * scale.per_log * logarithm;
    }
    double past = fabs(t) - scale.knee;
    double bent = scale.knee + scale.tail - scale.tail * scale.tail / (scale.tail + past);
    return past > 0 ? copysign(bent, t) : t;
}

/* Writes the least number, the greatest, and the count of gaps to `out`. */
KERNEL void V(number_range)(const double *restrict x, int64_t n, double *restrict out) {
    double low[RC_SCALE_LANES], high[RC_SCALE_LANES], gaps[RC_SCALE_LANES] = {0};
    for (int lane = 0; lane < RC_SCALE_LANES; lane++) low[lane] = INFINITY, high[lane] = -INFINITY;
    FOR_LANES(n, low[lane] = x[i] < low[lane] ? x[i] : low[lane];
              high[lane] = x[i] > high[lane] ? x[i] : high[lane];
              gaps[lane] += x[i] != x[i] ? 1.0 : 0.0;)
    out[0] = INFINITY, out[1] = -INFINITY, out[2] = 0;
    for (int lane = 0; lane < RC_SCALE_LANES; lane++) {
        out[0] = low[lane] < out[0] ? low[lane] : out[0];
        out[1] = high[lane] > out[1] ? high[lane] : out[1];
        out[2] += gaps[lane];
    }
}

/* Writes the sums of w, w t and w t^2 to `out`, where t is `bend` of a number and w its weight.
   `weights` is NULL if all are 1. */
KERNEL void V(bent_moments)(const double *restrict x, const double *restrict weights, int64_t n,
                            rc_scale scale, double *restrict out) {
    double total[RC_SCALE_LANES] = {0}, sum[RC_SCALE_LANES] = {0}, squares[RC_SCALE_LANES] = {0};
#define ADD(weight, is_skewed)                                                \
    double t = V(bend)(x[i], scale, is_skewed); double w = t == t ? weight : 0.0; \
    t = t == t ? t : 0.0;                                                     \
    total[lane] += w; sum[lane] += w * t; squares[lane] += w * t * t;
    if (weights) {
        FOR_LANES(n, ADD(weights[i], scale.skew != 0))
    } else if (scale.skew != 0) {
        FOR_LANES(n, ADD(1.0, 1))
    } else {
        FOR_LANES(n, ADD(1.0, 0))
    }
#undef ADD
    out[0] = out[1] = out[2] = 0;
    for (int lane = 0; lane < RC_SCALE_LANES; lane++)
        out[0] += total[lane], out[1] += sum[lane], out[2] += squares[lane];
}

HELPER void V(scale_all)(const double *restrict x, int64_t n, rc_scale scale, const int is_skewed,
                         double limit, float *restrict out) {
    double factor = 1 / scale.spread;
    for (int64_t i = 0; i < n; i++) {
        double z = (V(bend)(x[i], scale, is_skewed) - scale.mean) * factor;
        z = z > limit ? limit : z;
        out[i] = (float)(z < -limit ? -limit : z);
    }
}

/* Writes (t - mean) / spread for each of n numbers, clipped to the range from -limit to limit. */
KERNEL void V(scale_numbers)(const double *restrict x, int64_t n, rc_scale scale, double limit,
                             float *restrict out) {
    if (scale.skew != 0)
        V(scale_all)(x, n, scale, 1, limit, out);
    else
        V(scale_all)(x, n, scale, 0, limit, out);
}

#undef FOR_LANES
#endif
