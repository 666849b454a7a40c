/* Sums numbers by group in one pass, and lists those that lie between two bounds. `sift` in
   quantiles.pyx gives the layout of `bounds` and `sums`. */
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
    enum { BETWEEN = 12 }; /* binary 1100: below the third and fourth bounds, and no other */
    double overall[4] = {0};
    int32_t *in_group = kept, *in_overall = kept + n;
    for (int32_t i = 0; i < n; i++) {
        size_t group = (uint32_t)groups[i];
        if (x[i] != x[i] || group >= (size_t)k) continue;
        double weight = weights ? weights[i] : 1, *group_sums = sums + 8 * group;
        double delta = x[i] * factor - bounds[8 * group + 4];
        /* Always write the position, and move past it only if it is kept. That needs no branch. */
        *in_group = *in_overall = i;
        in_group += V(add_where_below)(group_sums, bounds + 8 * group, x[i], weight) == BETWEEN;
        in_overall += V(add_where_below)(overall, bounds + 8 * k, x[i], weight) == BETWEEN;
        group_sums[4] += weight * delta;
        group_sums[5] += weight * delta * delta;
        group_sums[6] += weight;
    }
    for (int i = 0; i < 4; i++) sums[8 * k + i] += overall[i];
    counts[0] = in_group - kept, counts[1] = in_overall - (kept + n);
}

/* `kept` is [2][n]. It gets the positions of the numbers between their own group's middle bounds,
   and of those between the overall ones. counts[0] and counts[1] get the lengths of those lists. */
KERNEL void V(sift)(const double *x, const double *weights, const int32_t *groups, int64_t n,
                    const double *bounds, int64_t k, double factor, double *sums, int32_t *kept,
                    int64_t *counts) {
    if (weights)
        V(sift_all)(x, weights, groups, n, bounds, k, factor, sums, kept, counts);
    else
        V(sift_all)(x, NULL, groups, n, bounds, k, factor, sums, kept, counts);
}

#endif
