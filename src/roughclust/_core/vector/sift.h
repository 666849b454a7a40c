/* One pass that sums numbers by group, and keeps those near a median. See quantiles.pyx. */
#ifndef TARGET
#include "common.h"

#define rc_sift(level, ...) RC_PICK(sift, level)(__VA_ARGS__)

#define RC_BODY "sift.h"
#include "each_level.h"
#else

HELPER void V(sift_all)(const double *restrict x, const double *restrict weights,
                        const int32_t *restrict groups, int64_t n, const double *restrict bounds,
                        int64_t k, double factor, double *restrict sums, int32_t *restrict kept,
                        int64_t *counts) {
    enum { BETWEEN = 12 }; /* below the last two bounds alone */
    double overall[4] = {0};
    int32_t *near_own = kept, *near_all = kept + n;
    for (int32_t i = 0; i < n; i++) {
        size_t group = (uint32_t)groups[i];
        if (x[i] != x[i] || group >= (size_t)k) continue;
        double weight = weights ? weights[i] : 1, *own = sums + 8 * group;
        double gap = x[i] * factor - bounds[8 * group + 4];
        *near_own = *near_all = i;
        near_own += V(add_where_below)(own, bounds + 8 * group, x[i], weight) == BETWEEN;
        near_all += V(add_where_below)(overall, bounds + 8 * k, x[i], weight) == BETWEEN;
        own[4] += weight * gap, own[5] += weight * gap * gap, own[6] += weight;
    }
    for (int i = 0; i < 4; i++) sums[8 * k + i] += overall[i];
    counts[0] = near_own - kept, counts[1] = near_all - (kept + n);
}

KERNEL void V(sift)(const double *x, const double *weights, const int32_t *groups, int64_t n,
                    const double *bounds, int64_t k, double factor, double *sums, int32_t *kept,
                    int64_t *counts) {
    if (weights)
        V(sift_all)(x, weights, groups, n, bounds, k, factor, sums, kept, counts);
    else
        V(sift_all)(x, NULL, groups, n, bounds, k, factor, sums, kept, counts);
}

#endif
