/* Turns the costs of one block into memberships u. Arrays are [cluster][row]. */
#ifndef TARGET
#include "common.h"

#define rc_fuzzy(level, ...) RC_PICK(fuzzy, level)(__VA_ARGS__)
#define rc_posteriors(level, ...) RC_PICK(posteriors, level)(__VA_ARGS__)

#define RC_BODY "soft.h"
#include "each_level.h"
#else
#include "exp_log.h"

/* Makes each row's memberships sum to 1, and writes the logarithm of their former total. */
HELPER void V(normalise)(float *restrict memberships, int64_t k, float *restrict log_total) {
    float total[RC_BLOCK] = {0};
    for (int64_t c = 0; c < k; c++)
        for (int i = 0; i < RC_BLOCK; i++) total[i] += memberships[c * RC_BLOCK + i];
    for (int i = 0; i < RC_BLOCK; i++) log_total[i] = V(log)(total[i]), total[i] = 1 / total[i];
    for (int64_t c = 0; c < k; c++)
        for (int i = 0; i < RC_BLOCK; i++) memberships[c * RC_BLOCK + i] *= total[i];
}

/* Raises a block of numbers from 0 to 1 to a power. The usual fuzziness, such as 1.2, gives a
   whole exponent, which is done by repeated squaring. */
HELPER void V(power)(const float *restrict x, float exponent, float *restrict out) {
    if (exponent > 63 || exponent != (float)(int)exponent) {
        for (int i = 0; i < RC_BLOCK; i++)
            out[i] = exponent * V(log)(x[i]) - (x[i] > 0 ? 0.0f : 1e30f);
        for (int i = 0; i < RC_BLOCK; i++) out[i] = V(exp)(out[i]);
        return;
    }
    float least = V(exp2)(-99 / exponent); /* subnormal products are slow */
    int n = (int)exponent, bit = 32;
    while (bit > n) bit /= 2;
    for (int i = 0; i < RC_BLOCK; i++) out[i] = x[i] > least ? x[i] : 0.0f;
    while (bit /= 2)
        if (n & bit)
            for (int i = 0; i < RC_BLOCK; i++) out[i] *= out[i] * x[i];
        else
            for (int i = 0; i < RC_BLOCK; i++) out[i] *= out[i];
}

/* Computes fuzzy memberships u at the fuzziness f, given each row's `least` cost. u is r^(1 / (f -
   1)) / total, where r = least / cost and `total` makes a row's memberships sum to 1. Since r is at
   most 1, nothing can overflow.

   The costs are replaced with u^f, the row's weight in each cluster's statistics, which equals u r
   / total^(f - 1). */
KERNEL void V(fuzzy)(float *restrict costs, int64_t k, const float *restrict least,
                     double fuzziness, float *restrict memberships) {
    float exponent = (float)(1 / (fuzziness - 1)), factor[RC_BLOCK];
    for (int64_t c = 0; c < k; c++)
        for (int i = 0; i < RC_BLOCK; i++) {
            float cost = costs[c * RC_BLOCK + i], ratio = least[i] / cost;
            costs[c * RC_BLOCK + i] = cost > least[i] ? ratio : 1.0f;
        }
    for (int64_t c = 0; c < k; c++)
        V(power)(costs + c * RC_BLOCK, exponent, memberships + c * RC_BLOCK);
    V(normalise)(memberships, k, factor);
    for (int i = 0; i < RC_BLOCK; i++) factor[i] = V(exp)((float)(1 - fuzziness) * factor[i]);
    for (int64_t c = 0; c < k; c++)
        for (int i = 0; i < RC_BLOCK; i++)
            costs[c * RC_BLOCK + i] *= memberships[c * RC_BLOCK + i] * factor[i];
}

/* Computes posterior probabilities from costs that are negative log densities, and replaces
   `least` with each row's negative log-likelihood. */
KERNEL void V(posteriors)(const float *restrict costs, int64_t k, float *restrict least,
                          float *restrict memberships) {
    float log_total[RC_BLOCK];
    for (int64_t c = 0; c < k; c++)
        for (int i = 0; i < RC_BLOCK; i++)
            memberships[c * RC_BLOCK + i] = V(exp)(least[i] - costs[c * RC_BLOCK + i]);
    V(normalise)(memberships, k, log_total);
    for (int i = 0; i < RC_BLOCK; i++) least[i] -= log_total[i];
}

#endif
