/* Adds the soft votes of one block, [cluster][row], to statistics whose rows are `width` apart.
   In a table of several blocks, each is summed in float32 and then added to the float64 totals.
   Numbers are taken from the cluster's mean first, so a tight cluster far out keeps its variance. */
#ifndef TARGET
#include "costs.h"

/* Row weights as multiples of `unit`, a power of two, and 0 past the block's end. */
typedef struct {
    float of_row[RC_BLOCK];
    double unit;
} rc_weights;

static inline void rc_block_weights(const rc_rows *rows, int64_t at, int64_t count, rc_weights *out) {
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

#define rc_weigh_votes(level, ...) RC_PICK(weigh_votes, level)(__VA_ARGS__)
#define rc_add_votes(level, ...) RC_PICK(add_votes, level)(__VA_ARGS__)

#define RC_BODY "votes.h"
#include "each_level.h"
#else

/* Of one block. Without `b`, the sum of `a`. */
HELPER double V(dot)(const float *restrict a, const float *restrict b) {
    V(eight) sums[4];
    float lanes[8];
    for (int v = 0; v < 4; v++) sums[v] = V(fill_eight)(0);
    for (int i = 0; i < RC_BLOCK; i += 32)
        for (int v = 0; v < 4; v++) {
            V(eight) term = V(load_eight)(a + i + 8 * v);
            sums[v] = V(plus)(sums[v], b ? V(times)(term, V(load_eight)(b + i + 8 * v)) : term);
        }
    V(store_eight)(lanes, V(plus)(V(plus)(sums[0], sums[1]), V(plus)(sums[2], sums[3])));
    for (int i = 0; i < 4; i++) lanes[i] += lanes[i + 4];
    return ((double)lanes[0] + lanes[1]) + ((double)lanes[2] + lanes[3]);
}

/* Multiplies the votes by the weights, and adds each cluster's to its total. */
KERNEL void V(weigh_votes)(float *restrict votes, int64_t k, const rc_weights *weights,
                           double *restrict totals) {
    for (int64_t c = 0; c < k; c++, votes += RC_BLOCK) {
        for (int i = 0; i < RC_BLOCK; i++) votes[i] *= weights->of_row[i];
        if (totals) totals[c] += weights->unit * V(dot)(votes, NULL);
    }
}

/* Counts the narrow columns from `first`, as many as fit a float32 tally. Returns the next. */
HELPER int64_t V(tally_columns)(const rc_rows *rows, int64_t at, int64_t first,
                                const float *restrict by_row, const uint8_t *voters, int n_voters,
                                double unit, double *counts, int64_t width) {
    enum { MOST_SLOTS = 384, MOST_COLUMNS = 24 };
    RC_ALIGNED float tally[MOST_SLOTS * RC_GROUP];
    RC_ALIGNED uint16_t places[MOST_COLUMNS * RC_BLOCK];
    const int64_t *starts = rows->starts + first;
    int n = 0;
    for (; first + n < rows->n_narrow && n < MOST_COLUMNS && starts[n + 1] - starts[0] <= MOST_SLOTS; n++) {
        const uint8_t *codes = rows->narrow + (first + n) * rows->stride + at;
        uint16_t start = (uint16_t)(starts[n] - starts[0]);
        for (int i = 0; i < RC_BLOCK; i++) places[n * RC_BLOCK + i] = (uint16_t)((start + codes[i]) * RC_GROUP);
    }
    int64_t n_slots = starts[n] - starts[0];
    memset(tally, 0, (size_t)n_slots * RC_GROUP * sizeof(float));
    /* Row by row, so that no addition waits for the one before it. */
    for (int nth = 0; nth < n_voters; nth++) {
        int i = voters[nth];
        V(eight) vote = V(load_eight)(by_row + i * RC_GROUP);
        _Pragma("GCC unroll 24") for (int j = 0; j < MOST_COLUMNS; j++) {
            if (j == n) break;
            float *count = tally + places[j * RC_BLOCK + i];
            V(store_eight)(count, V(plus)(V(load_eight)(count), vote));
        }
    }
    for (int64_t slot = 0; slot < n_slots; slot++)
        V(add_to_doubles)(counts + (starts[0] + slot) * width, V(load_eight)(tally + slot * RC_GROUP), unit);
    return first + n;
}

/* Lists the rows whose vote in any of k clusters is more than the rounding of its total. */
HELPER int V(find_voters)(const float *restrict votes, int64_t k, uint8_t *restrict voters) {
    V(eight) least[RC_GROUP];
    int n_voters = 0;
    for (int c = 0; c < k; c++) least[c] = V(fill_eight)((float)V(dot)(votes + c * RC_BLOCK, NULL) * 1e-8f);
    for (int i = 0; i < RC_BLOCK; i += 8) {
        int counts = 0;
        for (int c = 0; c < k; c++) counts |= V(lanes_above)(V(load_eight)(votes + c * RC_BLOCK + i), least[c]);
        for (int t = 0; t < 8; t++) voters[n_voters] = (uint8_t)(i + t), n_voters += counts >> t & 1;
    }
    return n_voters;
}

/* The votes in one group, of which `k` or all clusters exist, as [row][RC_GROUP]. */
HELPER void V(put_by_row)(const float *restrict votes, int64_t k, float *restrict by_row) {
    for (int i = 0; i < RC_BLOCK; i += 8) {
        V(eight) square[8];
        for (int c = 0; c < RC_GROUP; c++)
            square[c] = c < k ? V(load_eight)(votes + c * RC_BLOCK + i) : V(fill_eight)(0);
        V(transpose)(square);
        for (int t = 0; t < 8; t++) V(store_eight)(by_row + (i + t) * RC_GROUP, square[t]);
    }
}

KERNEL void V(count_votes)(const rc_rows *rows, int64_t at, int64_t k, const float *restrict votes,
                           double unit, double *counts, int64_t width) {
    RC_ALIGNED float by_row[RC_BLOCK * RC_GROUP];
    uint8_t voters[RC_BLOCK];
    int n_voters = V(find_voters)(votes, k < RC_GROUP ? k : RC_GROUP, voters);
    V(put_by_row)(votes, k, by_row);
    for (int64_t j = 0; j < rows->n_narrow;)
        j = V(tally_columns)(rows, at, j, by_row, voters, n_voters, unit, counts, width);
    for (int64_t j = 0; j < rows->n_wide; j++) {
        const int32_t *codes = rows->wide + j * rows->stride + at;
        double *own = counts + rows->starts[rows->n_narrow + j] * width;
        for (int nth = 0; nth < n_voters; nth++)
            V(add_to_doubles)(own + codes[voters[nth]] * width,
                              V(load_eight)(by_row + voters[nth] * RC_GROUP), unit);
    }
}

KERNEL void V(add_moments)(const rc_rows *rows, const rc_costs *costs, int64_t at,
                           const float *restrict votes, double unit, double *moments, int64_t width) {
    RC_ALIGNED float cells[RC_BLOCK], is_known[RC_BLOCK];
    for (int64_t j = 0; j < rows->n_numbers; j++, moments += 3 * width) {
        const float *column = rows->numbers + j * rows->stride + at;
        for (int i = 0; i < RC_BLOCK; i++) {
            is_known[i] = column[i] == column[i] ? 1.0f : 0.0f;
            cells[i] = column[i] == column[i] ? column[i] : 0.0f;
        }
        for (int64_t c = 0; c < costs->k; c++) {
            float mean = costs->means[c * rows->n_numbers + j], lanes[3][8];
            V(eight) sums[3] = {V(fill_eight)(0), V(fill_eight)(0), V(fill_eight)(0)};
            for (int i = 0; i < RC_BLOCK; i += 8) {
                V(eight) gap = V(plus)(V(load_eight)(cells + i), V(fill_eight)(-mean));
                V(eight) term = V(times)(V(load_eight)(votes + c * RC_BLOCK + i), V(load_eight)(is_known + i));
                for (int power = 0; power < 3; power++)
                    sums[power] = V(plus)(sums[power], term), term = V(times)(term, gap);
            }
            double totals[3];
            for (int power = 0; power < 3; power++) {
                float *own = lanes[power];
                V(store_eight)(own, sums[power]);
                for (int i = 0; i < 4; i++) own[i] += own[i + 4];
                totals[power] = unit * (((double)own[0] + own[1]) + ((double)own[2] + own[3]));
            }
            moments[c] += totals[0];
            moments[width + c] += totals[1] + mean * totals[0];
            moments[2 * width + c] += totals[2] + mean * (2 * totals[1] + mean * totals[0]);
        }
    }
}

/* For each number j of one bundle in one cluster, the sums of u x_j and of u x_j x_l for l <= j,
   with their expected values for gaps. */
HELPER void V(add_products)(const rc_rows *rows, int64_t at, const int64_t *columns, int b,
                            const double *means, const int32_t *has_gap, int n_gappy,
                            const float *votes, double unit, double *sums, int64_t width) {
    RC_ALIGNED float gaps[RC_MOST_CORRELATED][RC_BLOCK], whole[RC_BLOCK], weighted[RC_BLOCK];
    double x[RC_MOST_CORRELATED], firsts[RC_MOST_CORRELATED], spread[RC_MOST_CORRELATED * RC_MOST_CORRELATED];
    for (int i = 0; i < RC_BLOCK; i++) whole[i] = has_gap[i] ? 0.0f : votes[i];
    double size = V(dot)(whole, NULL), *sum = sums;
    for (int j = 0; j < b; j++) {
        const float *cells = rows->numbers + columns[j] * rows->stride + at;
        float mean = (float)means[j];
        for (int i = 0; i < RC_BLOCK; i++) {
            float gap = cells[i] - mean;
            gaps[j][i] = gap == gap ? gap : 0.0f, weighted[i] = whole[i] * gaps[j][i];
        }
        x[j] = mean, firsts[j] = V(dot)(weighted, NULL);
        *sum += unit * (firsts[j] + x[j] * size), sum += width;
        for (int l = 0; l <= j; l++, sum += width)
            *sum += unit * (V(dot)(weighted, gaps[l]) + x[j] * firsts[l] + x[l] * (firsts[j] + x[j] * size));
    }
    for (int i = 0; n_gappy && i < RC_BLOCK; i++) {
        if (!has_gap[i] || !votes[i]) continue;
        double vote = unit * votes[i];
        rc_with_gaps(rows->numbers + at + i, rows->stride, columns, b, means, x, spread);
        sum = sums;
        for (int j = 0; j < b; j++) {
            *sum += vote * x[j], sum += width;
            for (int l = 0; l <= j; l++) *sum += vote * (x[j] * x[l] + spread[j * b + l]), sum += width;
        }
    }
}

KERNEL void V(add_bundle_sums)(const rc_rows *rows, const rc_costs *costs, int64_t at,
                               const float *votes, double unit, double *sums, int64_t width) {
    const rc_bundles *bundles = &costs->bundles;
    const double *means = bundles->entries;
    for (int64_t nth = 0; nth < bundles->count; nth++) {
        const int64_t *columns = bundles->columns + bundles->starts[nth];
        int b = (int)(bundles->starts[nth + 1] - bundles->starts[nth]), n_gappy = 0;
        int32_t has_gap[RC_BLOCK] = {0};
        for (int j = 0; j < b; j++) {
            const float *cells = rows->numbers + columns[j] * rows->stride + at;
            for (int i = 0; i < RC_BLOCK; i++) has_gap[i] |= cells[i] != cells[i];
        }
        for (int i = 0; i < RC_BLOCK; i++) n_gappy += has_gap[i];
        for (int64_t c = 0; c < costs->k; c++)
            V(add_products)(rows, at, columns, b, means + c * bundles->n_entries, has_gap, n_gappy,
                            votes + c * RC_BLOCK, unit, sums + c, width);
        sums += b * (b + 3) / 2 * width;
        means += b + 2 * b * b + 1;
    }
}

/* In float64 throughout, so that a weight equals repeated rows to the last digits. */
KERNEL void V(add_row_by_row)(const rc_rows *rows, int64_t k, const float *votes, double *sizes,
                              double *counts, int64_t width) {
    int64_t n_columns = rows->n_narrow + rows->n_wide;
    RC_ALIGNED float by_row[RC_BLOCK * RC_GROUP];
    V(put_by_row)(votes, k, by_row);
#define ADD(sum, factor)                                               \
    for (int64_t i = 0; i < rows->n_rows; i++)                         \
    V(add_to_doubles)(sum, V(load_eight)(by_row + i * RC_GROUP), (rows->weights ? rows->weights[i] : 1) * (factor))
    ADD(sizes, 1);
    for (int64_t j = 0; j < rows->n_narrow; j++)
        ADD(counts + (rows->starts[j] + rows->narrow[j * rows->stride + i]) * width, 1);
    for (int64_t j = 0; j < rows->n_wide; j++)
        ADD(counts + (rows->starts[rows->n_narrow + j] + rows->wide[j * rows->stride + i]) * width, 1);
    for (int64_t j = 0; j < rows->n_numbers; j++) {
        const float *x = rows->numbers + j * rows->stride;
        double *moments = counts + (rows->starts[n_columns] + 3 * j) * width;
        ADD(moments, x[i] == x[i]);
        ADD(moments + width, x[i] == x[i] ? x[i] : 0);
        ADD(moments + 2 * width, x[i] == x[i] ? (double)x[i] * x[i] : 0);
    }
#undef ADD
}

/* `sums` has level counts, then moments, then the products of bundles. Weighs the votes. */
KERNEL void V(add_votes)(const rc_rows *rows, const rc_costs *costs, int64_t at, float *votes,
                         const rc_weights *weights, double *sizes, double *sums, int64_t width) {
    int64_t k = costs->k, slots = rows->starts[rows->n_narrow + rows->n_wide];
    int is_small = rows->n_rows <= RC_BLOCK;
    for (int64_t c = 0; is_small && c < k; c += RC_GROUP)
        V(add_row_by_row)(rows, k - c, votes + c * RC_BLOCK, sizes + c, sums + c, width);
    V(weigh_votes)(votes, k, weights, is_small ? NULL : sizes);
    for (int64_t c = 0; !is_small && slots && c < k; c += RC_GROUP)
        V(count_votes)(rows, at, k - c, votes + c * RC_BLOCK, weights->unit, sums + c, width);
    sums += slots * width;
    if (!is_small) V(add_moments)(rows, costs, at, votes, weights->unit, sums, width);
    V(add_bundle_sums)(rows, costs, at, votes, weights->unit, sums + 3 * rows->n_numbers * width, width);
}

#endif
