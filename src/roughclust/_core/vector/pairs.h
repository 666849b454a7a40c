/* Compares RC_QUERIES query rows ([column][query]) with n reference rows ([row][column]) of p
   columns, in float64. The kernels add to sums[query]. Each lane holds one query, so sums run in
   row order at every level. */
#ifndef TARGET
#include "common.h"

#define RC_QUERIES 32

#define rc_sum_distances(level, ...) RC_PICK(sum_distances, level)(__VA_ARGS__)
#define rc_weigh_distant(level, ...) RC_PICK(weigh_distant, level)(__VA_ARGS__)
#define rc_weigh_mismatched(level, ...) RC_PICK(weigh_mismatched, level)(__VA_ARGS__)
#define rc_weigh_neighbors(level, ...) RC_PICK(weigh_neighbors, level)(__VA_ARGS__)
#define RC_BODY "pairs.h"
#include "each_level.h"
#else

HELPER void V(squared_distances)(const double *restrict queries, const double *restrict row,
                                 int64_t p, double *restrict out) {
    for (int q = 0; q < RC_QUERIES; q++) out[q] = 0;
    for (int64_t j = 0; j < p; j++)
        for (int q = 0; q < RC_QUERIES; q++) {
            double delta = queries[j * RC_QUERIES + q] - row[j];
            out[q] += delta * delta;
        }
}

/* Adds the rows' weights times their Euclidean distances. */
KERNEL void V(sum_distances)(const double *restrict queries, const double *restrict rows,
                             const double *restrict weights, int64_t n, int64_t p,
                             double *restrict sums) {
    for (int64_t i = 0; i < n; i++) {
        double squares[RC_QUERIES];
        V(squared_distances)(queries, rows + i * p, p, squares);
        for (int q = 0; q < RC_QUERIES; q++) sums[q] += weights[i] * sqrt(squares[q]);
    }
}

/* Adds the weight of the rows whose squared distance is above the limit. */
KERNEL void V(weigh_distant)(const double *restrict queries, const double *restrict rows,
                             const double *restrict weights, int64_t n, int64_t p, double limit,
                             double *restrict sums) {
    for (int64_t i = 0; i < n; i++) {
        double squares[RC_QUERIES], weight = weights[i];
        V(squared_distances)(queries, rows + i * p, p, squares);
        for (int q = 0; q < RC_QUERIES; q++) sums[q] += squares[q] > limit ? weight : 0.0;
    }
}

/* Adds the weight of the rows whose differing columns weigh more than the limit. */
KERNEL void V(weigh_mismatched)(const double *restrict queries, const double *restrict rows,
                                const double *restrict weights, int64_t n, int64_t p,
                                const double *restrict column_weights, double limit,
                                double *restrict sums) {
    for (int64_t i = 0; i < n; i++) {
        double distances[RC_QUERIES] = {0}, weight = weights[i];
        for (int64_t j = 0; j < p; j++) {
            double code = rows[i * p + j], column_weight = column_weights[j];
            for (int q = 0; q < RC_QUERIES; q++)
                distances[q] += queries[j * RC_QUERIES + q] != code ? column_weight : 0.0;
        }
        for (int q = 0; q < RC_QUERIES; q++) sums[q] += distances[q] > limit ? weight : 0.0;
    }
}

/* Adds to sums[0][query] the weight of the rows whose squared distance is within the limit. With
   `leave_out`, sums[1 + j][query] gains the weight of the rows that come within it only when column
   j is left out. */
KERNEL void V(weigh_neighbors)(const double *restrict queries, const double *restrict rows,
                               const double *restrict weights, int64_t n, int64_t p,
                               double limit, int leave_out, double *restrict sums) {
    for (int64_t i = 0; i < n; i++) {
        const double *row = rows + i * p;
        double squares[RC_QUERIES] = {0}, largest[RC_QUERIES] = {0}, weight = weights[i];
        int64_t any_near = 0;
        for (int64_t j = 0; j < p; j++)
            for (int q = 0; q < RC_QUERIES; q++) {
                double delta = queries[j * RC_QUERIES + q] - row[j], square = delta * delta;
                squares[q] += square;
                largest[q] = largest[q] > square ? largest[q] : square;
            }
        /* Skip a row that is too far from every query even without its farthest column. */
        for (int q = 0; q < RC_QUERIES; q++) any_near |= squares[q] - largest[q] <= limit;
        if (!any_near) continue;
        for (int q = 0; q < RC_QUERIES; q++) sums[q] += squares[q] <= limit ? weight : 0.0;
        for (int64_t j = 0; leave_out && j < p; j++)
            for (int q = 0; q < RC_QUERIES; q++) {
                double delta = queries[j * RC_QUERIES + q] - row[j];
                double gained = squares[q] - delta * delta <= limit ? weight : 0.0;
                sums[(1 + j) * RC_QUERIES + q] += squares[q] > limit ? gained : 0.0;
            }
    }
}

#endif
