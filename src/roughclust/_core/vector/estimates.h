/* The arithmetic of an M step, in float64: logarithms of arrays, and small symmetric matrices.
   No loop sums across lanes, so every level rounds alike. Matrices are [n][n]. */
#ifndef TARGET
#include "common.h"

#define rc_take_logs(level, ...) RC_PICK(take_logs, level)(__VA_ARGS__)
#define rc_invert(level, ...) RC_PICK(invert, level)(__VA_ARGS__)
#define rc_eliminate(level, ...) RC_PICK(eliminate, level)(__VA_ARGS__)

#define RC_BODY "estimates.h"
#include "each_level.h"
#else

/* Replaces each x with ln(max(x, least)), to the last digit or two. `least` must be a normal
   number. The method is that of exp_log.h, with more terms. */
KERNEL void V(take_logs)(double *restrict x, int64_t n, double least) {
    const uint64_t root_half = 0x3fe6a09e667f3bcd, one = 0x3ff0000000000000;
    for (int64_t i = 0; i < n; i++) {
        double m = x[i] > least ? x[i] : least, power;
        uint64_t bits;
        memcpy(&bits, &m, sizeof bits);
        uint64_t exponent = (bits + (one - root_half)) >> 52;
        bits += one - (exponent << 52);
        memcpy(&m, &bits, sizeof m);
        exponent |= 0x4330000000000000; /* which reads as the double 2^52 + exponent */
        memcpy(&power, &exponent, sizeof power);
        double s = (m - 1) / (m + 1), q = s * s, r = q * q;
        double odd = 1.0 / 3 + r * (1.0 / 7 + r * (1.0 / 11 + r * (1.0 / 15 + r * (1.0 / 19))));
        double even = 1.0 / 5 + r * (1.0 / 9 + r * (1.0 / 13 + r * (1.0 / 17 + r * (1.0 / 21))));
        x[i] = (power - (0x1p52 + 1023)) * 0.6931471805599453 + 2 * (s + s * (q * odd + r * even));
    }
}

HELPER void V(subtract_multiple)(double *restrict row, const double *restrict other, double factor,
                                 int64_t n) {
    for (int64_t j = 0; j < n; j++) row[j] -= factor * other[j];
}

/* Inverts a matrix in place by Gauss-Jordan elimination, without row exchanges. It writes the n
   `pivots`, whose product is the determinant of the original matrix. */
KERNEL void V(invert)(double *matrix, int64_t n, double *restrict pivots) {
    for (int64_t p = 0; p < n; p++) {
        double *pivot_row = matrix + p * n, reciprocal = 1 / (pivots[p] = pivot_row[p]);
        for (int64_t j = 0; j < n; j++) pivot_row[j] = (j == p ? 1 : pivot_row[j]) * reciprocal;
        for (int64_t i = 0; i < n; i++) {
            double factor = matrix[i * n + p];
            if (i == p) continue;
            V(subtract_multiple)(matrix + i * n, pivot_row, factor, n);
            matrix[i * n + p] = -factor * reciprocal;
        }
    }
}

/* Factors a symmetric matrix in place as L D L', and returns whether it is positive definite. If
   so, the matrix ends with D on its diagonal, and the inverse of L below it. */
KERNEL int V(eliminate)(double *matrix, int64_t n) {
    for (int64_t p = 0; p < n; p++) {
        const double *pivot_row = matrix + p * n;
        if (!(pivot_row[p] > 0)) return 0;
        double reciprocal = 1 / pivot_row[p];
        for (int64_t i = p + 1; i < n; i++) {
            double factor = pivot_row[i] * reciprocal;
            V(subtract_multiple)(matrix + i * n, pivot_row, factor, n);
            matrix[i * n + p] = -factor;
        }
    }
    return 1;
}

#endif
