/* The inner loops of centre_selection.pyx, on one block of rows. A seed is a row that has been
   chosen as a centre. */
#ifndef TARGET
#include "common.h"

#define rc_seed_mismatches(level, ...) RC_PICK(seed_mismatches, level)(__VA_ARGS__)
#define rc_add_potentials(level, ...) RC_PICK(add_potentials, level)(__VA_ARGS__)

/* Potentials are summed in this many lanes at every level, to round alike. */
#define RC_SUM_LANES 16

#define RC_BODY "seeds.h"
#include "each_level.h"
#else

/* Sums, for each row, the weights of the categorical columns in which it differs from the seed. */
KERNEL void V(seed_mismatches)(const rc_rows *rows, int64_t at, int64_t seed,
                               const double *restrict weights, double *restrict out) {
    for (int i = 0; i < RC_BLOCK; i++) out[i] = 0;
    for (int64_t j = 0; j < rows->n_narrow; j++) {
        const uint8_t *column = rows->narrow + j * rows->stride;
        double weight = weights[j], code = column[seed];
        for (int i = 0; i < RC_BLOCK; i += RC_LINE) rc_prefetch_ahead(column + at + i, 1);
        for (int i = 0; i < RC_BLOCK; i++) out[i] += (double)column[at + i] != code ? weight : 0.0;
    }
    for (int64_t j = 0; j < rows->n_wide; j++) {
        const int32_t *column = rows->wide + j * rows->stride;
        double weight = weights[rows->n_narrow + j], code = column[seed];
        for (int i = 0; i < RC_BLOCK; i++) out[i] += (double)column[at + i] != code ? weight : 0.0;
    }
}

/* For each of k candidate centres, adds to sums[candidate][lane] the block's potential: its
   weighted cost if that candidate joined the centres. `costs` is [candidate][row], and `nearest`
   has each row's least cost at the centres so far. */
KERNEL void V(add_potentials)(const float *restrict costs, int64_t k,
                              const float *restrict nearest, const float *restrict weights,
                              double *restrict sums) {
    for (int64_t c = 0; c < k; c++) {
        float lanes[RC_SUM_LANES] = {0};
        for (int first = 0; first < RC_BLOCK; first += RC_SUM_LANES)
#pragma GCC unroll 1
            for (int i = 0; i < RC_SUM_LANES; i++) {
                float cost = costs[c * RC_BLOCK + first + i], old = nearest[first + i];
                lanes[i] += weights[first + i] * (cost < old ? cost : old);
            }
        for (int i = 0; i < RC_SUM_LANES; i++) sums[c * RC_SUM_LANES + i] += lanes[i];
    }
}

#endif
