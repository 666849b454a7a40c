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
   with u^f, the row's vote in each cluster. */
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
    for (int c = 0; c < RC_GROUP; c += V(DOUBLES))
        V(store_doubles)(sums + c, V(load_doubles)(sums + c) + V(load_doubles)(terms + c));
}

/* `n` narrow columns side by side, so that no addition waits for the one before it. */
HELPER void V(add_columns)(const rc_rows *rows, int64_t at, int64_t count, int64_t first,
                           const int n, const double *restrict votes, double *restrict sums, int64_t width) {
    const uint8_t *codes = rows->narrow + first * rows->stride + at;
    int64_t stride = rows->stride, starts[8], slots[8];
    for (int j = 0; j < n; j++) starts[j] = rows->starts[first + j];
    for (int64_t i = 0; i < count; i++) {
        for (int j = 0; j < n; j++) slots[j] = starts[j] + codes[j * stride + i];
        for (int j = 0; j < n; j++) V(add_group)(sums + slots[j] * width, votes + i * RC_GROUP);
    }
}

/* Adds the votes ([row][RC_GROUP]) of `count` rows on one group of clusters to the level
   counts and the moments that follow them, whose rows are `width` apart. */
KERNEL void V(add_soft_sums)(const rc_rows *rows, int64_t at, int64_t count,
                             const double *restrict votes, double *restrict sums, int64_t width) {
    int64_t j = 0;
    for (; j + 8 <= rows->n_narrow; j += 8) V(add_columns)(rows, at, count, j, 8, votes, sums, width);
    for (; j + 4 <= rows->n_narrow; j += 4) V(add_columns)(rows, at, count, j, 4, votes, sums, width);
    for (; j < rows->n_narrow; j++) V(add_columns)(rows, at, count, j, 1, votes, sums, width);
    for (j = 0; j < rows->n_wide; j++) {
        const int32_t *codes = rows->wide + j * rows->stride + at;
        double *counts = sums + rows->starts[rows->n_narrow + j] * width;
        for (int64_t i = 0; i < count; i++)
            V(add_group)(counts + codes[i] * width, votes + i * RC_GROUP);
    }
    double *moments = sums + rows->starts[rows->n_narrow + rows->n_wide] * width;
    for (j = 0; j < rows->n_numbers; j++) {
        const float *column = rows->numbers + j * rows->stride + at;
        for (int c = 0; c < RC_GROUP; c += V(DOUBLES)) {
            V(doubles) seen = V(fill_doubles)(0), first = seen, second = seen;
            for (int64_t i = 0; i < count; i++) {
                if (column[i] != column[i]) continue;
                V(doubles) x = V(fill_doubles)(column[i]);
                V(doubles) vote = V(load_doubles)(votes + i * RC_GROUP + c);
                seen += vote, first += vote * x, second += vote * x * x;
            }
            V(doubles) terms[3] = {seen, first, second};
            for (int power = 0; power < 3; power++) {
                double *moment = moments + (3 * j + power) * width + c;
                V(store_doubles)(moment, V(load_doubles)(moment) + terms[power]);
            }
        }
    }
}

#endif
