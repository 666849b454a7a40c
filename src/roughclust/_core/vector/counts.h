/* Counts the levels of a block in which every row joins a cluster, as in a first pass. */
#ifndef TARGET
#include "common.h"

/* This many columns are counted side by side, so that no addition waits for the one before. */
#define RC_ABREAST 4

#define rc_count_all_rows(level, ...) RC_PICK(count_all_rows, level)(__VA_ARGS__)
#define RC_BODY "counts.h"
#include "each_level.h"
#else

/* Adds RC_ABREAST narrow columns from `first` to counts[slot][cluster]. 1024 k must fit an int32. */
KERNEL void V(count_all_rows)(const rc_rows *rows, int64_t at, int64_t first,
                              const int32_t *restrict clusters, const double *restrict weights,
                              double *restrict counts, int32_t k) {
    int32_t cells[RC_ABREAST][RC_BLOCK];
    counts += rows->starts[first] * k;
    for (int j = 0; j < RC_ABREAST; j++) {
        const uint8_t *codes = rows->narrow + (first + j) * rows->stride + at;
        int32_t start = (int32_t)(rows->starts[first + j] - rows->starts[first]);
        for (int i = 0; i < RC_BLOCK; i++) cells[j][i] = (start + codes[i]) * k + clusters[i];
    }
    for (int i = 0; i < RC_BLOCK; i++)
        for (int j = 0; j < RC_ABREAST; j++) counts[cells[j][i]] += weights[i];
}

#endif
