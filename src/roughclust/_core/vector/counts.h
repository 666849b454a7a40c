/* Adds a whole block to the statistics of a hard pass, if every row of it joins a cluster, as in a
   first pass. `clusters` and `weights` have an entry for each of the block's rows. */
#ifndef TARGET
#include "common.h"

#define rc_count_all_rows(level, ...) RC_PICK(count_all_rows, level)(__VA_ARGS__)
#define rc_sum_all_rows(level, ...) RC_PICK(sum_all_rows, level)(__VA_ARGS__)
#define RC_BODY "counts.h"
#include "each_level.h"
#else

/* Counts n narrow columns, at most 6, from the column `first` on. They are counted side by side, so
   that no addition waits for the one before. */
HELPER void V(count_abreast)(const rc_rows *rows, int64_t at, int64_t first, const int n,
                             const int32_t *restrict clusters, const double *restrict weights,
                             double *restrict counts, int32_t k) {
    int32_t cells[6][RC_BLOCK];
    counts += rows->starts[first] * k;
    for (int j = 0; j < n; j++) {
        const uint8_t *codes = rows->narrow + (first + j) * rows->stride + at;
        int32_t start = (int32_t)(rows->starts[first + j] - rows->starts[first]);
        for (int i = 0; i < RC_BLOCK; i++) cells[j][i] = (start + codes[i]) * k + clusters[i];
    }
    for (int i = 0; i < RC_BLOCK; i++)
        for (int j = 0; j < n; j++) counts[cells[j][i]] += weights[i];
}

/* Adds the rows' weights to counts[slot][cluster], for the narrow columns. Positions within a few
   columns' counts are int32, so 2048 times k must fit in one. */
KERNEL void V(count_all_rows)(const rc_rows *rows, int64_t at, const int32_t *clusters,
                              const double *weights, double *counts, int32_t k) {
#define COUNT(n) V(count_abreast)(rows, at, first, n, clusters, weights, counts, k), first += n
    for (int64_t first = 0, left; (left = rows->n_narrow - first);)
        if (left >= 6 && left != 7 && left != 8) { /* those go as 4 + 3 and 4 + 4 */
            COUNT(6);
        } else if (left >= 4) {
            COUNT(4);
        } else if (left == 3) {
            COUNT(3);
        } else {
            COUNT(1);
        }
#undef COUNT
}

/* Adds the sums of w, w x and w x^2 to moments[numeric column][3][cluster], skipping gaps. It takes
   eight columns at a time, one in each lane. `sums` is working memory of [k][3][8]. */
KERNEL void V(sum_all_rows)(const rc_rows *rows, int64_t at, const int32_t *restrict clusters,
                            const double *restrict weights, double *restrict sums,
                            double *restrict moments, int64_t k) {
    RC_ALIGNED float by_row[RC_BLOCK * 8];
    for (int64_t first = 0; first < rows->n_numbers; first += 8) {
        int64_t n = rows->n_numbers - first < 8 ? rows->n_numbers - first : 8;
        const float *cells = rows->numbers + first * rows->stride + at;
        for (int i = 0; i < RC_BLOCK; i += 8) {
            V(eight) square[8];
            for (int j = 0; j < 8; j++)
                square[j] = j < n ? V(load_eight)(cells + j * rows->stride + i) : V(fill_eight)(0);
            V(transpose)(square);
            for (int t = 0; t < 8; t++) V(store_eight)(by_row + (i + t) * 8, square[t]);
        }
        memset(sums, 0, (size_t)k * 24 * sizeof(double));
        for (int i = 0; i < RC_BLOCK; i++) {
            double *restrict sum = sums + 24 * (int64_t)clusters[i], weight = weights[i];
            _Pragma("GCC unroll 1") for (int j = 0; j < 8; j++) {
                double x = by_row[i * 8 + j], w = x == x ? weight : 0;
                x = x == x ? x : 0;
                sum[j] += w, sum[8 + j] += w * x, sum[16 + j] += w * x * x;
            }
        }
        for (int64_t j = 0; j < n; j++)
            for (int power = 0; power < 3; power++)
                for (int64_t c = 0; c < k; c++)
                    moments[(3 * (first + j) + power) * k + c] += sums[24 * c + 8 * power + j];
    }
}

#endif
