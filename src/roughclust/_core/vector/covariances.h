/* The costs of covariance blocks: groups of numeric columns that are jointly Gaussian within a
   cluster. A row costs its negative log density. */
#ifndef TARGET
#include "common.h"

#define RC_MOST_CORRELATED 32 /* the most columns of one block */
#define RC_LOG_2PI 1.8378770664093453

typedef struct {
    int64_t count;          /* of blocks */
    int64_t n_entries;      /* of one cluster, over all blocks */
    const int64_t *starts;  /* [count + 1] into `columns` */
    const int64_t *columns; /* positions among the numeric columns */
    /* [k][n_entries], one covariance block after another. A block of b columns has b means, the
       b * b precision matrix P, a lower triangular b * b whitening matrix W with W'W = P, and
       ln det(2 pi S) / 2, where S is the covariance matrix and P its inverse. */
    const double *entries;
} rc_covariance_blocks;

/* Returns the cost of one row in a block of b columns, with the row's gaps integrated out. The
   row's numbers are cells[columns[j] * stride], and `means` points at the block's entries.

   Let d be the row less the means, with 0 in the gaps. Let G be the gaps' rows and columns of P,
   and g their entries of P d. Twice the cost is
   d'P d - g'inv(G) g + ln det(2 pi S) + ln det(G / (2 pi)).

   If `covariance` is not NULL, `x` gets the row's numbers with the conditional means in its gaps,
   and covariance[b][b] gets the gaps' conditional covariance, inv(G). Otherwise `x` is only working
   memory. */
static double rc_marginal_cost(const float *cells, int64_t stride, const int64_t *columns, int b,
                               const double *means, double *x, double *covariance) {
    const double *precision = means + b;
    double cholesky[RC_MOST_CORRELATED][RC_MOST_CORRELATED], solution[RC_MOST_CORRELATED];
    double square = 0, determinant = 1;
    int gaps[RC_MOST_CORRELATED], n_gaps = 0;
    for (int j = 0; j < b; j++) {
        float cell = cells[columns[j] * stride];
        x[j] = cell == cell ? cell - means[j] : 0;
        if (cell != cell) gaps[n_gaps++] = j;
    }
    for (int j = 0; j < b; j++)
        for (int l = 0; l < j + 1; l++)
            square += (l < j ? 2 : 1) * precision[j * b + l] * x[j] * x[l];
    for (int p = 0; p < n_gaps; p++) { /* factor G = L L', and solve L solution = g */
        solution[p] = 0;
        for (int j = 0; j < b; j++) solution[p] += precision[gaps[p] * b + j] * x[j];
        for (int q = 0; q <= p; q++) {
            double rest = precision[gaps[p] * b + gaps[q]];
            for (int r = 0; r < q; r++) rest -= cholesky[p][r] * cholesky[q][r];
            cholesky[p][q] = q < p ? rest / cholesky[q][q] : sqrt(rest > 1e-30 ? rest : 1e-30);
            if (q < p) solution[p] -= cholesky[p][q] * solution[q];
        }
        solution[p] /= cholesky[p][p];
        square -= solution[p] * solution[p];
        determinant *= cholesky[p][p] * 0.3989422804014327; /* 1 / sqrt(2 pi) */
    }
    double cost = n_gaps == b ? 0 : square / 2 + precision[2 * b * b] + log(determinant);
    if (!covariance) return cost;
    for (int p = n_gaps - 1; p >= 0; p--) { /* the gaps' expected deviations are -inv(G) g */
        for (int q = p + 1; q < n_gaps; q++) solution[p] -= cholesky[q][p] * solution[q];
        x[gaps[p]] = -(solution[p] /= cholesky[p][p]);
    }
    for (int j = 0; j < b; j++) x[j] += means[j];
    memset(covariance, 0, (size_t)b * b * sizeof(double));
    for (int p = n_gaps - 1; p >= 0; p--) /* inv(G), from its last row up */
        for (int q = n_gaps - 1; q >= p; q--) {
            double rest = p == q ? 1 / cholesky[p][p] : 0;
            for (int r = p + 1; r < n_gaps; r++)
                rest -= cholesky[r][p] * covariance[gaps[r] * b + gaps[q]];
            covariance[gaps[p] * b + gaps[q]] = covariance[gaps[q] * b + gaps[p]] =
                rest / cholesky[p][p];
        }
    return cost;
}

#define RC_BODY "covariances.h"
#include "each_level.h"
#else

/* Adds every covariance block's costs to out[cluster][row]. A row with a gap comes out as NaN
   from the vector loop, and is then computed on its own. */
KERNEL void V(add_covariance_costs)(const rc_rows *rows, const rc_covariance_blocks *blocks,
                                    int64_t k, int64_t at, float *restrict out) {
    enum { N = V(FLOATS) == 1 ? 16 : 4 };
    const float *numbers = rows->numbers + at;
    const double *means = blocks->entries;
    for (int64_t c = 0; c < k; c++)
        for (int64_t nth = 0; nth < blocks->count; nth++) {
            const int64_t *columns = blocks->columns + blocks->starts[nth];
            int b = (int)(blocks->starts[nth + 1] - blocks->starts[nth]);
            const double *whitening = means + b + b * b;
            float costs[RC_BLOCK], w[RC_MOST_CORRELATED * RC_MOST_CORRELATED];
            float offset = (float)whitening[b * b];
            double x[RC_MOST_CORRELATED];
            for (int j = 0; j < b * b; j++) w[j] = (float)whitening[j];
            for (int first = 0; first < RC_BLOCK; first += N * V(FLOATS)) {
                V(floats) total[N], deltas[RC_MOST_CORRELATED][N];
                for (int j = 0; j < b; j++) {
                    const float *cells = numbers + columns[j] * rows->stride + first;
                    for (int v = 0; v < N; v++)
                        deltas[j][v] = V(load)(cells + v * V(FLOATS)) - V(fill)((float)means[j]);
                }
                for (int v = 0; v < N; v++) total[v] = V(fill)(0);
                /* Sum the squares of W deltas. Two rows of W at a time share their loads. */
                for (int j = 0; j < b; j += 2) {
                    const float *upper = w + j * b, *lower = j + 1 < b ? upper + b : upper;
                    V(floats) upper_dot[N], lower_dot[N];
                    for (int v = 0; v < N; v++) upper_dot[v] = lower_dot[v] = V(fill)(0);
                    for (int l = 0; l <= j; l++)
                        for (int v = 0; v < N; v++) {
                            upper_dot[v] += V(fill)(upper[l]) * deltas[l][v];
                            lower_dot[v] += V(fill)(lower[l]) * deltas[l][v];
                        }
                    for (int v = 0; v < N; v++) total[v] += upper_dot[v] * upper_dot[v];
                    for (int v = 0; j + 1 < b && v < N; v++) {
                        lower_dot[v] += V(fill)(lower[j + 1]) * deltas[j + 1][v];
                        total[v] += lower_dot[v] * lower_dot[v];
                    }
                }
                for (int v = 0; v < N; v++)
                    V(store)(costs + first + v * V(FLOATS),
                             V(fill)(0.5f) * total[v] + V(fill)(offset));
            }
            int n_gaps = 0;
            for (int i = 0; i < RC_BLOCK; i++) n_gaps += costs[i] != costs[i];
            for (int i = 0; n_gaps && i < RC_BLOCK; i++)
                if (costs[i] != costs[i])
                    costs[i] = (float)rc_marginal_cost(numbers + i, rows->stride, columns, b,
                                                       means, x, NULL);
            for (int i = 0; i < RC_BLOCK; i++) out[c * RC_BLOCK + i] += costs[i];
            means += b + 2 * b * b + 1;
        }
}

#endif
