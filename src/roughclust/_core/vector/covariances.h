/* Bundles of numbers that are jointly Gaussian within a cluster, and their costs. */
#ifndef TARGET
#include "common.h"

#define RC_MOST_CORRELATED 32

typedef struct {
    int64_t count, n_entries;
    const int64_t *starts;  /* [count + 1] into `columns` */
    const int64_t *columns; /* of the numbers */
    /* [k][n_entries]. A bundle of b has b means, the b * b precision matrix P, a lower
       triangular W with W'W = P, and half the log determinant of 2 pi / P. */
    const double *entries;
} rc_bundles;

/* One row with gaps, which are integrated out. Returns its cost. `x` gets its numbers, with the
   expected ones in the gaps. If there is a `spread`, it gets their covariance, [b][b]. */
static double rc_with_gaps(const float *cells, int64_t stride, const int64_t *columns, int b,
                           const double *means, double *x, double *spread) {
    const double *precision = means + b;
    double root[RC_MOST_CORRELATED][RC_MOST_CORRELATED], pull[RC_MOST_CORRELATED];
    double square = 0, determinant = 1;
    int gaps[RC_MOST_CORRELATED], m = 0;
    for (int j = 0; j < b; j++) {
        float cell = cells[columns[j] * stride];
        x[j] = cell == cell ? cell - means[j] : 0;
        if (cell != cell) gaps[m++] = j;
    }
    for (int j = 0; j < b; j++)
        for (int l = 0; l < j + 1; l++) square += (l < j ? 2 : 1) * precision[j * b + l] * x[j] * x[l];
    for (int p = 0; p < m; p++) { /* Cholesky of the gaps' precision, and the first solve */
        pull[p] = 0;
        for (int j = 0; j < b; j++) pull[p] += precision[gaps[p] * b + j] * x[j];
        for (int q = 0; q <= p; q++) {
            double rest = precision[gaps[p] * b + gaps[q]];
            for (int r = 0; r < q; r++) rest -= root[p][r] * root[q][r];
            root[p][q] = q < p ? rest / root[q][q] : sqrt(rest > 1e-30 ? rest : 1e-30);
            if (q < p) pull[p] -= root[p][q] * pull[q];
        }
        pull[p] /= root[p][p];
        square -= pull[p] * pull[p];
        determinant *= root[p][p] * 0.3989422804014327; /* 1 / sqrt(2 pi) */
    }
    double cost = m == b ? 0 : square / 2 + precision[2 * b * b] + log(determinant);
    if (!spread) return cost;
    for (int p = m - 1; p >= 0; p--) {
        for (int q = p + 1; q < m; q++) pull[p] -= root[q][p] * pull[q];
        x[gaps[p]] = -(pull[p] /= root[p][p]);
    }
    for (int j = 0; j < b; j++) x[j] += means[j];
    memset(spread, 0, (size_t)b * b * sizeof(double));
    for (int p = m - 1; p >= 0; p--) /* the inverse, from its last row up */
        for (int q = m - 1; q >= p; q--) {
            double rest = p == q ? 1 / root[p][p] : 0;
            for (int r = p + 1; r < m; r++) rest -= root[r][p] * spread[gaps[r] * b + gaps[q]];
            spread[gaps[p] * b + gaps[q]] = spread[gaps[q] * b + gaps[p]] = rest / root[p][p];
        }
    return cost;
}

#define RC_BODY "covariances.h"
#include "each_level.h"
#else

/* To out[cluster][row]. */
KERNEL void V(add_bundle_costs)(const rc_rows *rows, const rc_bundles *bundles, int64_t k,
                                int64_t at, float *restrict out) {
    enum { N = 64 };
    const float *numbers = rows->numbers + at;
    const double *means = bundles->entries;
    for (int64_t c = 0; c < k; c++)
        for (int64_t nth = 0; nth < bundles->count; nth++) {
            const int64_t *columns = bundles->columns + bundles->starts[nth];
            int b = (int)(bundles->starts[nth + 1] - bundles->starts[nth]);
            const double *whitening = means + b + b * b;
            float squares[RC_BLOCK], gaps[RC_MOST_CORRELATED][N], offset = (float)whitening[b * b];
            double x[RC_MOST_CORRELATED];
            for (int first = 0; first < RC_BLOCK; first += N) {
                float total[N] = {0};
                for (int j = 0; j < b; j++) {
                    const float *cells = numbers + columns[j] * rows->stride + first;
                    float white[N] = {0}, mean = (float)means[j];
                    for (int i = 0; i < N; i++) gaps[j][i] = cells[i] - mean;
                    for (int l = 0; l <= j; l++) {
                        float factor = (float)whitening[j * b + l];
                        for (int i = 0; i < N; i++) white[i] += factor * gaps[l][i];
                    }
                    for (int i = 0; i < N; i++) total[i] += white[i] * white[i];
                }
                for (int i = 0; i < N; i++) squares[first + i] = 0.5f * total[i] + offset;
            }
            int n_gaps = 0;
            for (int i = 0; i < RC_BLOCK; i++) n_gaps += squares[i] != squares[i];
            for (int i = 0; n_gaps && i < RC_BLOCK; i++)
                if (squares[i] != squares[i])
                    squares[i] = (float)rc_with_gaps(numbers + i, rows->stride, columns, b, means, x, NULL);
            for (int i = 0; i < RC_BLOCK; i++) out[c * RC_BLOCK + i] += squares[i];
            means += b + 2 * b * b + 1;
        }
}

#endif
