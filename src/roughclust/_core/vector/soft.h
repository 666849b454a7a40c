/* Soft memberships of one block, and the sums that they weigh. Arrays are [cluster][row]. */
#ifndef TARGET
#include "common.h"

/* Soft sums are added for this many clusters at once; their rows are padded to a multiple. */
#define RC_GROUP 8

#define rc_fuzzy(level, ...) RC_PICK(fuzzy, level)(__VA_ARGS__)
#define rc_posteriors(level, ...) RC_PICK(posteriors, level)(__VA_ARGS__)
#define rc_add_soft_sums(level, ...) RC_PICK(add_soft_sums, level)(__VA_ARGS__)
#define RC_BODY "soft.h"
#include "each_level.h"
#else

#include "exp_log.h"

/* Memberships in proportion to e^score, for scores <= 0 of which one is 0. */
HELPER void V(softmax)(const float *restrict scores, int64_t k, float *restrict memberships,
                       float *restrict log_total) {
    float total[RC_BLOCK] = {0};
    for (int64_t c = 0; c < k; c++)
        for (int i = 0; i < RC_BLOCK; i++)
            total[i] += memberships[c * RC_BLOCK + i] = V(exp)(scores[c * RC_BLOCK + i]);
    for (int64_t c = 0; c < k; c++)
        for (int i = 0; i < RC_BLOCK; i++) memberships[c * RC_BLOCK + i] /= total[i];
    for (int i = 0; i < RC_BLOCK; i++) log_total[i] = V(log)(total[i]);
}

/* u is proportional to (least / cost)^(1 / (f - 1)), which cannot overflow. Replaces the costs
   with u^f, the row's pull on each centre. */
KERNEL void V(fuzzy)(float *restrict costs, int64_t k, const float *restrict least,
                     double fuzziness, float *restrict memberships) {
    float exponent = (float)(1 / (fuzziness - 1)), f = (float)fuzziness, log_total[RC_BLOCK];
    for (int64_t c = 0; c < k; c++)
        for (int i = 0; i < RC_BLOCK; i++) {
            float cost = costs[c * RC_BLOCK + i], score = exponent * V(log)(least[i] / cost);
            score = least[i] > 0 ? score : -1e30f;
            costs[c * RC_BLOCK + i] = cost > least[i] ? score : 0.0f;
        }
    V(softmax)(costs, k, memberships, log_total);
    for (int64_t c = 0; c < k; c++)
        for (int i = 0; i < RC_BLOCK; i++)
            costs[c * RC_BLOCK + i] = V(exp)(f * (costs[c * RC_BLOCK + i] - log_total[i]));
}

/* Costs are minus log densities. Replaces `least` with minus each row's log-likelihood. */
KERNEL void V(posteriors)(float *restrict costs, int64_t k, float *restrict least,
                          float *restrict memberships) {
    float log_total[RC_BLOCK];
    for (int64_t c = 0; c < k; c++)
        for (int i = 0; i < RC_BLOCK; i++)
            costs[c * RC_BLOCK + i] = least[i] - costs[c * RC_BLOCK + i];
    V(softmax)(costs, k, memberships, log_total);
    for (int i = 0; i < RC_BLOCK; i++) least[i] -= log_total[i];
}

HELPER void V(add_group)(double *restrict sums, const double *restrict terms) {
    for (int c = 0; c < RC_GROUP; c++) sums[c] += terms[c];
}

/* Adds the pulls ([row][RC_GROUP]) of `count` rows on one group of clusters to the level
   counts and the moments that follow them, whose rows are `width` apart. */
KERNEL void V(add_soft_sums)(const rc_rows *rows, int64_t at, int64_t count,
                             const double *restrict pulls, double *restrict sums, int64_t width) {
    for (int64_t j = 0; j < rows->n_narrow; j++) {
        const uint8_t *codes = rows->narrow + j * rows->stride + at;
        double *counts = sums + rows->starts[j] * width;
        for (int64_t i = 0; i < count; i++)
            V(add_group)(counts + codes[i] * width, pulls + i * RC_GROUP);
    }
    for (int64_t j = 0; j < rows->n_wide; j++) {
        const int32_t *codes = rows->wide + j * rows->stride + at;
        double *counts = sums + rows->starts[rows->n_narrow + j] * width;
        for (int64_t i = 0; i < count; i++)
            V(add_group)(counts + codes[i] * width, pulls + i * RC_GROUP);
    }
    double *moments = sums + rows->starts[rows->n_narrow + rows->n_wide] * width;
    for (int64_t j = 0; j < rows->n_numbers; j++) {
        const float *column = rows->numbers + j * rows->stride + at;
        double seen[RC_GROUP] = {0}, first[RC_GROUP] = {0}, second[RC_GROUP] = {0};
        for (int64_t i = 0; i < count; i++) {
            double x = column[i];
            if (x != x) continue;
#pragma GCC unroll 1
            for (int c = 0; c < RC_GROUP; c++) {
                double pull = pulls[i * RC_GROUP + c];
                seen[c] += pull, first[c] += pull * x, second[c] += pull * x * x;
            }
        }
        V(add_group)(moments + 3 * j * width, seen);
        V(add_group)(moments + (3 * j + 1) * width, first);
        V(add_group)(moments + (3 * j + 2) * width, second);
    }
}

#endif
