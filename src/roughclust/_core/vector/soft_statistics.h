/* Adds the rows of one block to the statistics of a soft pass, which passes.pyx lays out.
   `memberships` is [cluster][row], and in a fuzzy pass holds their powers u^f. The rows of the
   statistics are `width` apart. Memberships that have been multiplied by the row weights are in
   multiples of `unit`: see rc_weights.

   In a table of several blocks, each is summed in float32 and then added to the float64 totals. The
   cluster's mean is subtracted from numbers first, so a tight cluster far out keeps its
   variance. */
#ifndef TARGET
#include "costs.h"

/* Sums over a block's rows run in this many lanes at every level, to round alike. */
#define RC_LANES 32
#define RC_MOST_AT_ONCE 32 /* the most clusters whose moments are summed together */

/* A block's row weights as multiples of `unit`, a power of two that keeps them within the range
   of float32. They are 0 past the block's last row. */
typedef struct {
    float of_row[RC_BLOCK];
    double unit;
} rc_weights;

/* Writes the weights of the `count` rows from the row `at` on. */
static inline void rc_block_weights(const rc_rows *rows, int64_t at, int64_t count,
                                    rc_weights *out) {
    double most = 0;
    int exponent = 0;
    for (int64_t i = 0; rows->weights && i < count; i++)
        most = rows->weights[at + i] > most ? rows->weights[at + i] : most;
    frexp(most, &exponent);
    out->unit = ldexp(1, exponent < -1000 ? -1000 : exponent);
    for (int i = 0; i < RC_BLOCK; i++) out->of_row[i] = (float)(i < count);
    for (int64_t i = 0; rows->weights && i < count; i++)
        out->of_row[i] = (float)(rows->weights[at + i] * (1 / out->unit));
}

#define rc_weighted_sum(level, ...) RC_PICK(weighted_sum, level)(__VA_ARGS__)
#define rc_weigh_memberships(level, ...) RC_PICK(weigh_memberships, level)(__VA_ARGS__)
#define rc_add_soft_statistics(level, ...) RC_PICK(add_soft_statistics, level)(__VA_ARGS__)

#define RC_BODY "soft_statistics.h"
#include "each_level.h"
#else

/* Returns the sum of RC_LANES floats, which it adds up by halves. */
HELPER double V(total)(V(floats) *sums) {
    float lanes[16];
    for (int half = RC_LANES / V(FLOATS) / 2; half; half /= 2)
        for (int v = 0; v < half; v++) sums[v] += sums[v + half];
    V(store)(lanes, sums[0]);
    if (V(FLOATS) == 16)
        V(store_eight)(lanes, V(plus)(V(load_eight)(lanes), V(load_eight)(lanes + 8)));
    if (V(FLOATS) >= 8)
        for (int i = 0; i < 4; i++) lanes[i] += lanes[i + 4];
    return V(FLOATS) == 1 ? lanes[0] : (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
}

/* Returns the dot product of two arrays of RC_BLOCK floats, or the sum of `a` if `b` is NULL. */
HELPER double V(dot)(const float *restrict a, const float *restrict b) {
    V(floats) sums[RC_LANES / V(FLOATS)];
    for (int v = 0; v < RC_LANES / V(FLOATS); v++) sums[v] = V(fill)(0);
    for (int i = 0; i < RC_BLOCK; i += RC_LANES)
        for (int v = 0; v < RC_LANES / V(FLOATS); v++) {
            V(floats) term = V(load)(a + i + v * V(FLOATS));
            if (b) term *= V(load)(b + i + v * V(FLOATS));
            sums[v] += term;
        }
    return V(total)(sums);
}

/* Writes the dot products of `a` with two arrays, and so loads it only once. */
HELPER void V(two_dots)(const float *a, const float *b, const float *c, double *out) {
    V(floats) with_b[RC_LANES / V(FLOATS)], with_c[RC_LANES / V(FLOATS)];
    for (int v = 0; v < RC_LANES / V(FLOATS); v++) with_b[v] = with_c[v] = V(fill)(0);
    for (int i = 0; i < RC_BLOCK; i += RC_LANES)
        for (int v = 0; v < RC_LANES / V(FLOATS); v++) {
            V(floats) factor = V(load)(a + i + v * V(FLOATS));
            with_b[v] += factor * V(load)(b + i + v * V(FLOATS));
            with_c[v] += factor * V(load)(c + i + v * V(FLOATS));
        }
    out[0] = V(total)(with_b), out[1] = V(total)(with_c);
}

/* Returns the sum of one value for each row of the block, times the row's weight. */
KERNEL double V(weighted_sum)(const float *values, const rc_weights *weights) {
    return weights->unit * V(dot)(values, weights->of_row);
}

/* Multiplies the memberships by the row weights. Unless `totals` is NULL, it gains each cluster's
   sum of them. */
KERNEL void V(weigh_memberships)(float *restrict memberships, int64_t k,
                                 const rc_weights *weights, double *restrict totals) {
    for (int64_t c = 0; c < k; c++, memberships += RC_BLOCK) {
        for (int i = 0; i < RC_BLOCK; i++) memberships[i] *= weights->of_row[i];
        if (totals) totals[c] += weights->unit * V(dot)(memberships, NULL);
    }
}

/* Adds the memberships by_row[row][RC_GROUP] of the rows in `members` to counts[slot][cluster]. It
   takes as many narrow columns from `first` on as fit in its float32 tally, and returns the first
   column that is left. */
HELPER int64_t V(tally_columns)(const rc_rows *rows, int64_t at, int64_t first,
                                const float *restrict by_row, const uint8_t *members,
                                int n_members, double unit, double *counts, int64_t width) {
    enum { MOST_SLOTS = 384, MOST_COLUMNS = 24 };
    RC_ALIGNED float tally[MOST_SLOTS * RC_GROUP];
    RC_ALIGNED uint16_t places[MOST_COLUMNS * RC_BLOCK];
    const int64_t *starts = rows->starts + first;
    int n = 0;
    for (; first + n < rows->n_narrow && n < MOST_COLUMNS &&
         starts[n + 1] - starts[0] <= MOST_SLOTS; n++) {
        const uint8_t *codes = rows->narrow + (first + n) * rows->stride + at;
        uint16_t start = (uint16_t)(starts[n] - starts[0]);
        for (int i = 0; i < RC_BLOCK; i++)
            places[n * RC_BLOCK + i] = (uint16_t)((start + codes[i]) * RC_GROUP);
    }
    int64_t n_slots = starts[n] - starts[0];
    memset(tally, 0, (size_t)n_slots * RC_GROUP * sizeof(float));
    /* Row by row, so that no addition waits for the one before it. */
    for (int nth = 0; nth < n_members; nth++) {
        int i = members[nth];
        V(eight) membership = V(load_eight)(by_row + i * RC_GROUP);
        _Pragma("GCC unroll 24") for (int j = 0; j < MOST_COLUMNS; j++) {
            if (j == n) break;
            float *count = tally + places[j * RC_BLOCK + i];
            V(store_eight)(count, V(plus)(V(load_eight)(count), membership));
        }
    }
    for (int64_t slot = 0; slot < n_slots; slot++)
        V(add_to_doubles)(counts + (starts[0] + slot) * width,
                          V(load_eight)(tally + slot * RC_GROUP), unit);
    return first + n;
}

/* Lists the rows whose membership in any of k clusters is more than the rounding error of that
   cluster's total, and returns their number. Other rows need not be counted. */
HELPER int V(find_members)(const float *restrict memberships, int64_t k,
                           uint8_t *restrict members) {
    V(eight) least[RC_GROUP];
    int n_members = 0;
    for (int c = 0; c < k; c++)
        least[c] = V(fill_eight)((float)V(dot)(memberships + c * RC_BLOCK, NULL) * 1e-8f);
    for (int i = 0; i < RC_BLOCK; i += 8) {
        int is_member = 0; /* a bit for each of eight rows */
        for (int c = 0; c < k; c++)
            is_member |= V(lanes_above)(V(load_eight)(memberships + c * RC_BLOCK + i), least[c]);
        for (int t = 0; t < 8; t++)
            members[n_members] = (uint8_t)(i + t), n_members += is_member >> t & 1;
    }
    return n_members;
}

/* Transposes the memberships of one group of clusters to [row][RC_GROUP]. Only the first k
   clusters exist, and any others get zeros. */
HELPER void V(put_by_row)(const float *restrict memberships, int64_t k, float *restrict by_row) {
    for (int i = 0; i < RC_BLOCK; i += 8) {
        V(eight) square[8];
        for (int c = 0; c < RC_GROUP; c++)
            square[c] = c < k ? V(load_eight)(memberships + c * RC_BLOCK + i) : V(fill_eight)(0);
        V(transpose)(square);
        for (int t = 0; t < 8; t++) V(store_eight)(by_row + (i + t) * RC_GROUP, square[t]);
    }
}

/* Adds the memberships of one group of clusters to counts[slot][cluster]. */
KERNEL void V(count_soft_levels)(const rc_rows *rows, int64_t at, int64_t k,
                                 const float *restrict memberships, double unit, double *counts,
                                 int64_t width) {
    RC_ALIGNED float by_row[RC_BLOCK * RC_GROUP];
    uint8_t members[RC_BLOCK];
    int n_members = V(find_members)(memberships, k < RC_GROUP ? k : RC_GROUP, members);
    V(put_by_row)(memberships, k, by_row);
    for (int64_t j = 0; j < rows->n_narrow;)
        j = V(tally_columns)(rows, at, j, by_row, members, n_members, unit, counts, width);
    for (int64_t j = 0; j < rows->n_wide; j++) {
        const int32_t *codes = rows->wide + j * rows->stride + at;
        double *column_counts = counts + rows->starts[rows->n_narrow + j] * width;
        for (int nth = 0; nth < n_members; nth++)
            V(add_to_doubles)(column_counts + codes[members[nth]] * width,
                              V(load_eight)(by_row + members[nth] * RC_GROUP), unit);
    }
}

/* Adds the sums of u, u x and u x^2 to moments[numeric column][3][cluster], skipping gaps. `means`
   is [cluster][numeric column], and `sizes` has each cluster's sum of u in the block. */
KERNEL void V(add_moments)(const rc_rows *rows, const float *means, int64_t k, int64_t at,
                           const float *restrict memberships, const double *restrict sizes,
                           double unit, double *moments, int64_t width) {
    RC_ALIGNED float cells[RC_BLOCK], is_known[RC_BLOCK], present[RC_BLOCK];
    for (int64_t j = 0; j < rows->n_numbers; j++, moments += 3 * width) {
        const float *column = rows->numbers + j * rows->stride + at;
        int n_gaps = 0;
        for (int i = 0; i < RC_BLOCK; i++) n_gaps += column[i] != column[i];
        for (int i = 0; n_gaps && i < RC_BLOCK; i++) {
            is_known[i] = column[i] == column[i] ? 1.0f : 0.0f;
            cells[i] = column[i] == column[i] ? column[i] : 0.0f;
        }
        for (int64_t c = 0; c < k; c++) {
            const float *u = memberships + c * RC_BLOCK, *x = n_gaps ? cells : column;
            float mean = means[c * rows->n_numbers + j];
            double size = sizes[c];
            if (n_gaps) {
                for (int i = 0; i < RC_BLOCK; i++) present[i] = u[i] * is_known[i];
                u = present, size = unit * V(dot)(present, NULL);
            }
            V(floats) firsts[RC_LANES / V(FLOATS)], seconds[RC_LANES / V(FLOATS)];
            for (int v = 0; v < RC_LANES / V(FLOATS); v++) firsts[v] = seconds[v] = V(fill)(0);
            for (int i = 0; i < RC_BLOCK; i += RC_LANES)
                for (int v = 0; v < RC_LANES / V(FLOATS); v++) {
                    V(floats) delta = V(load)(x + i + v * V(FLOATS)) - V(fill)(mean);
                    V(floats) term = V(load)(u + i + v * V(FLOATS)) * delta;
                    firsts[v] += term, seconds[v] += term * delta;
                }
            double first = unit * V(total)(firsts), second = unit * V(total)(seconds);
            /* The sums are of x - mean. Turn them into sums of x. */
            moments[c] += size;
            moments[width + c] += first + mean * size;
            moments[2 * width + c] += second + mean * (2 * first + mean * size);
        }
    }
}

/* For each number j of one covariance block in one cluster, adds the sum of u x_j, and then
   those of u x_j x_l for l <= j. A row with gaps adds their expected values. */
HELPER void V(add_products)(const rc_rows *rows, int64_t at, const int64_t *columns, int b,
                            const double *means, const int32_t *has_gap, int n_incomplete,
                            const float *memberships, double unit, double *sums, int64_t width) {
    RC_ALIGNED float deltas[RC_MOST_CORRELATED][RC_BLOCK], complete[RC_BLOCK], weighted[RC_BLOCK];
    double x[RC_MOST_CORRELATED], delta_sums[RC_MOST_CORRELATED], dots[RC_MOST_CORRELATED],
        covariance[RC_MOST_CORRELATED * RC_MOST_CORRELATED];
    for (int i = 0; i < RC_BLOCK; i++) complete[i] = has_gap[i] ? 0.0f : memberships[i];
    double size = V(dot)(complete, NULL), *sum = sums;
    for (int j = 0; j < b; j++) {
        const float *cells = rows->numbers + columns[j] * rows->stride + at;
        float mean = (float)means[j];
        for (int i = 0; i < RC_BLOCK; i++) {
            float delta = cells[i] - mean;
            deltas[j][i] = delta == delta ? delta : 0.0f, weighted[i] = complete[i] * deltas[j][i];
        }
        x[j] = mean, delta_sums[j] = V(dot)(weighted, NULL);
        *sum += unit * (delta_sums[j] + x[j] * size), sum += width;
        for (int l = 0; l <= j; l += 2)
            V(two_dots)(weighted, deltas[l], deltas[l + (l < j)], dots + l);
        for (int l = 0; l <= j; l++, sum += width)
            *sum += unit * (dots[l] + x[j] * delta_sums[l] + x[l] * (delta_sums[j] + x[j] * size));
    }
    for (int i = 0; n_incomplete && i < RC_BLOCK; i++) {
        if (!has_gap[i] || !memberships[i]) continue;
        double membership = unit * memberships[i];
        rc_marginal_cost(rows->numbers + at + i, rows->stride, columns, b, means, x, covariance);
        sum = sums;
        for (int j = 0; j < b; j++) {
            *sum += membership * x[j], sum += width;
            for (int l = 0; l <= j; l++)
                *sum += membership * (x[j] * x[l] + covariance[j * b + l]), sum += width;
        }
    }
}

/* Adds the sums of add_products for every covariance block and cluster. A block of b columns has b
   (b + 3) / 2 rows of `sums`. */
KERNEL void V(add_covariance_sums)(const rc_rows *rows, const rc_costs *costs, int64_t at,
                                   const float *memberships, double unit, double *sums,
                                   int64_t width) {
    const rc_covariance_blocks *blocks = &costs->covariance_blocks;
    const double *means = blocks->entries;
    for (int64_t nth = 0; nth < blocks->count; nth++) {
        const int64_t *columns = blocks->columns + blocks->starts[nth];
        int b = (int)(blocks->starts[nth + 1] - blocks->starts[nth]), n_incomplete = 0;
        int32_t has_gap[RC_BLOCK] = {0};
        for (int j = 0; j < b; j++) {
            const float *cells = rows->numbers + columns[j] * rows->stride + at;
            for (int i = 0; i < RC_BLOCK; i++) has_gap[i] |= cells[i] != cells[i];
        }
        for (int i = 0; i < RC_BLOCK; i++) n_incomplete += has_gap[i];
        for (int64_t c = 0; c < costs->k; c++)
            V(add_products)(rows, at, columns, b, means + c * blocks->n_entries, has_gap,
                            n_incomplete, memberships + c * RC_BLOCK, unit, sums + c, width);
        sums += b * (b + 3) / 2 * width;
        means += b + 2 * b * b + 1;
    }
}

/* Adds the sizes, level counts and moments of one group of clusters, for a table of a single block.
   It works in float64 throughout, so that a row of weight n gives the same sums as n copies of it,
   to the last digits. */
KERNEL void V(add_row_by_row)(const rc_rows *rows, int64_t k, const float *memberships,
                              double *sizes, double *counts, int64_t width) {
    int64_t n_columns = rows->n_narrow + rows->n_wide;
    RC_ALIGNED float by_row[RC_BLOCK * RC_GROUP];
    V(put_by_row)(memberships, k, by_row);
#define ADD(sum, factor)                                               \
    for (int64_t i = 0; i < rows->n_rows; i++)                         \
    V(add_to_doubles)(sum, V(load_eight)(by_row + i * RC_GROUP),       \
                      (rows->weights ? rows->weights[i] : 1) * (factor))
    ADD(sizes, 1);
    for (int64_t j = 0; j < rows->n_narrow; j++)
        ADD(counts + (rows->starts[j] + rows->narrow[j * rows->stride + i]) * width, 1);
    for (int64_t j = 0; j < rows->n_wide; j++)
        ADD(counts + (rows->starts[rows->n_narrow + j] + rows->wide[j * rows->stride + i]) * width,
            1);
    for (int64_t j = 0; j < rows->n_numbers; j++) {
        const float *x = rows->numbers + j * rows->stride;
        double *moments = counts + (rows->starts[n_columns] + 3 * j) * width;
        ADD(moments, x[i] == x[i]);
        ADD(moments + width, x[i] == x[i] ? x[i] : 0);
        ADD(moments + 2 * width, x[i] == x[i] ? (double)x[i] * x[i] : 0);
    }
#undef ADD
}

/* Adds one block to `sizes` and to `sums`, which has the level counts, then the moments, then
   the products of the covariance blocks. The memberships are left multiplied by the row weights. */
KERNEL void V(add_soft_statistics)(const rc_rows *rows, const rc_costs *costs, int64_t at,
                                   float *memberships, const rc_weights *weights, double *sizes,
                                   double *sums, int64_t width) {
    int64_t k = costs->k, slots = rows->starts[rows->n_narrow + rows->n_wide];
    int is_small = rows->n_rows <= RC_BLOCK;
    for (int64_t c = 0; is_small && c < k; c += RC_GROUP)
        V(add_row_by_row)(rows, k - c, memberships + c * RC_BLOCK, sizes + c, sums + c, width);
    V(weigh_memberships)(memberships, k, weights, NULL);
    for (int64_t c = 0; !is_small && slots && c < k; c += RC_GROUP)
        V(count_soft_levels)(rows, at, k - c, memberships + c * RC_BLOCK, weights->unit, sums + c,
                             width);
    sums += slots * width;
    for (int64_t c = 0; !is_small && c < k; c += RC_MOST_AT_ONCE) {
        int64_t n = k - c < RC_MOST_AT_ONCE ? k - c : RC_MOST_AT_ONCE;
        double added[RC_MOST_AT_ONCE];
        for (int64_t i = 0; i < n; i++)
            sizes[c + i] += added[i] =
                weights->unit * V(dot)(memberships + (c + i) * RC_BLOCK, NULL);
        V(add_moments)(rows, costs->means + c * rows->n_numbers, n, at, memberships + c * RC_BLOCK,
                       added, weights->unit, sums + c, width);
    }
    V(add_covariance_sums)(rows, costs, at, memberships, weights->unit,
                           sums + 3 * rows->n_numbers * width, width);
}

#endif
