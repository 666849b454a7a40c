/* The cost of each row of one block in each cluster, as out[cluster][row]. */
#ifndef TARGET
#include "bundles.h"

/* Floats that must follow the cost table, so that a lookup can read past a column's end. */
#define RC_TABLE_PADDING 32

typedef struct {
    int64_t k;
    /* Categorical columns: a table, or else modes. */
    const float *table;           /* [k][slots], then padding */
    const float *base;            /* [k] added to every row's table cost */
    const int32_t *modes;         /* [k][columns] */
    const int32_t *missing;       /* [columns] the codes that cost nothing, or NULL */
    const int32_t *match_weights; /* [columns], or NULL if all are 1 */
    int32_t total_weight;
    float mismatch;               /* cost of one unit of weight */
    /* Numeric columns cost precision * (x - mean)^2 + offset. Each is [k][n_numbers]. */
    const float *means, *precisions, *offsets; /* no offsets if all are 0 */
    rc_bundles bundles;                        /* whose columns have no terms of their own */
} rc_costs;

/* Whether plain counts of matches, and the clusters' numbers, decide the labels and fit a byte. */
static inline int rc_fits_in_bytes(const rc_rows *rows, const rc_costs *costs) {
    return !costs->table && !costs->match_weights && costs->mismatch > 0 && !rows->n_wide &&
           !rows->n_numbers && rows->n_narrow <= UINT8_MAX && costs->k <= UINT8_MAX;
}

#define rc_most_matches(level, ...) RC_PICK(most_matches, level)(__VA_ARGS__)
#define rc_block_costs(level, ...) RC_PICK(block_costs, level)(__VA_ARGS__)
#define rc_cheapest(level, ...) RC_PICK(cheapest, level)(__VA_ARGS__)
#define RC_BODY "costs.h"
#include "each_level.h"
#else

/* In how many of the narrow columns from `first` to `last` (at most 255) each row has the given
   code. The first few turns on a block each prefetch one line of every column. */
HELPER void V(count_matches)(const rc_rows *rows, int64_t at, const int32_t *mode, int64_t first,
                             int64_t last, int64_t turn, uint8_t *restrict matches) {
    enum { N = RC_BLOCK / V(BYTES) };
    V(bytes) counts[N];
    for (int v = 0; v < N; v++) counts[v] = V(fill_bytes)(0);
    for (int64_t j = first; j < last; j++) {
        const uint8_t *codes = rows->narrow + j * rows->stride + at;
        V(bytes) wanted = V(fill_bytes)((uint8_t)mode[j]);
        if (turn < RC_BLOCK / RC_LINE) rc_prefetch_ahead(codes + turn * RC_LINE, 1);
        for (int v = 0; v < N; v++)
            counts[v] = V(count_equal)(counts[v], V(load_bytes)(codes + v * V(BYTES)), wanted);
    }
    for (int v = 0; v < N; v++) V(store_bytes)(matches + v * V(BYTES), counts[v]);
}

/* Takes from `left` the weight of the columns in which each row has the given code. Integer
   weights keep equal sums equal in any order, so ties stay ties. */
HELPER void V(subtract_matches)(const rc_rows *rows, int64_t at, const int32_t *mode,
                                const int32_t *weights, int64_t turn, int32_t *restrict left) {
    for (int64_t first = 0; !weights && first < rows->n_narrow; first += UINT8_MAX) {
        int64_t last = first + UINT8_MAX < rows->n_narrow ? first + UINT8_MAX : rows->n_narrow;
        uint8_t matches[RC_BLOCK];
        V(count_matches)(rows, at, mode, first, last, turn, matches);
        for (int i = 0; i < RC_BLOCK; i++) left[i] -= matches[i];
    }
    for (int64_t j = 0; weights && j < rows->n_narrow; j++) {
        const uint8_t *codes = rows->narrow + j * rows->stride + at;
        int32_t wanted = mode[j], weight = weights[j];
        for (int i = 0; i < RC_BLOCK; i++) left[i] -= weight & -(int32_t)(codes[i] == wanted);
    }
    for (int64_t j = 0; j < rows->n_wide; j++) {
        const int32_t *codes = rows->wide + j * rows->stride + at;
        int32_t wanted = mode[rows->n_narrow + j];
        int32_t weight = weights ? weights[rows->n_narrow + j] : 1;
        for (int i = 0; i < RC_BLOCK; i++) left[i] -= weight & -(int32_t)(codes[i] == wanted);
    }
}

/* Mismatches are the columns that a row has, less those that match the mode. */
KERNEL void V(mode_costs)(const rc_rows *rows, const rc_costs *costs, int64_t at,
                          float *restrict out) {
    int32_t present[RC_BLOCK], left[RC_BLOCK];
    float mismatch = costs->mismatch;
    for (int i = 0; i < RC_BLOCK; i++) present[i] = costs->total_weight;
    int64_t turn = 0;
    if (costs->missing)
        V(subtract_matches)(rows, at, costs->missing, costs->match_weights, turn++, present);
    for (int64_t c = 0; c < costs->k; c++) {
        const int32_t *mode = costs->modes + c * (rows->n_narrow + rows->n_wide);
        for (int i = 0; i < RC_BLOCK; i++) left[i] = present[i];
        V(subtract_matches)(rows, at, mode, costs->match_weights, turn++, left);
        for (int i = 0; i < RC_BLOCK; i++) out[c * RC_BLOCK + i] = (float)left[i] * mismatch;
    }
}

/* Table costs of TILE vectors of rows in `n` clusters, all summed in registers. */
HELPER void V(table_tile)(const rc_rows *rows, const rc_costs *costs, int64_t at, int64_t first,
                          const int n, float *out) {
    int64_t slots = rows->starts[rows->n_narrow + rows->n_wide];
    V(floats) sums[4][V(TILE)];
    for (int c = 0; c < n; c++)
        for (int v = 0; v < V(TILE); v++) sums[c][v] = V(fill)(costs->base[first + c]);
    for (int64_t j = 0; j < rows->n_narrow; j++) {
        const uint8_t *column = rows->narrow + j * rows->stride + at;
        const float *table = costs->table + first * slots + rows->starts[j];
        V(codes) codes[V(TILE)];
        rc_prefetch_ahead(column, 1);
        for (int v = 0; v < V(TILE); v++) codes[v] = V(narrow_codes)(column + v * V(FLOATS));
#define ADD(look_up)                \
    for (int c = 0; c < n; c++)     \
        for (int v = 0; v < V(TILE); v++) sums[c][v] += V(look_up)(table + c * slots, codes[v])
        int64_t size = rows->starts[j + 1] - rows->starts[j];
        if (size <= V(FLOATS)) {
            ADD(costs_of_one);
        } else if (size <= 2 * V(FLOATS)) {
            ADD(costs_of_two);
        } else {
            ADD(costs_of_many);
        }
#undef ADD
    }
    for (int c = 0; c < n; c++)
        for (int v = 0; v < V(TILE); v++)
            V(store)(out + (first + c) * RC_BLOCK + v * V(FLOATS), sums[c][v]);
}

KERNEL void V(table_costs)(const rc_rows *rows, const rc_costs *costs, int64_t at, float *out) {
    int64_t slots = rows->starts[rows->n_narrow + rows->n_wide];
    for (int i = 0; i < RC_BLOCK; i += V(TILE) * V(FLOATS)) {
        int64_t c = 0;
        for (; c + 4 <= costs->k; c += 4) V(table_tile)(rows, costs, at + i, c, 4, out + i);
        for (; c + 2 <= costs->k; c += 2) V(table_tile)(rows, costs, at + i, c, 2, out + i);
        for (; c < costs->k; c++) V(table_tile)(rows, costs, at + i, c, 1, out + i);
    }
    for (int64_t j = 0; j < rows->n_wide; j++)
        for (int64_t c = 0; c < costs->k; c++) {
            const int32_t *codes = rows->wide + j * rows->stride + at;
            const float *table = costs->table + c * slots + rows->starts[rows->n_narrow + j];
            for (int i = 0; i < RC_BLOCK; i++) out[c * RC_BLOCK + i] += table[codes[i]];
        }
}

HELPER void V(add_squares)(const rc_rows *rows, const rc_costs *costs, int64_t at,
                           const int has_offsets, float *out) {
    enum { N = 2 * V(TILE) };
    for (int i = 0; i < RC_BLOCK; i += N * V(FLOATS))
        for (int64_t c = 0; c < costs->k; c++) {
            float *cost = out + c * RC_BLOCK + i;
            V(floats) sums[N];
            for (int v = 0; v < N; v++) sums[v] = V(load)(cost + v * V(FLOATS));
            for (int64_t j = 0; j < rows->n_numbers; j++) {
                const float *column = rows->numbers + j * rows->stride + at + i;
                if (c < N * V(FLOATS) * 4 / RC_LINE) rc_prefetch_ahead(column + c * RC_LINE / 4, 4);
                V(floats) mean = V(fill)(costs->means[c * rows->n_numbers + j]);
                V(floats) precision = V(fill)(costs->precisions[c * rows->n_numbers + j]);
                V(floats) offset = V(fill)(has_offsets ? costs->offsets[c * rows->n_numbers + j] : 0);
                for (int v = 0; v < N; v++) {
                    V(floats) x = V(load)(column + v * V(FLOATS)), gap = x - mean;
                    V(floats) term = precision * gap * gap;
                    if (has_offsets) term += offset;
                    sums[v] = V(add_where_number)(sums[v], term, x);
                }
            }
            for (int v = 0; v < N; v++) V(store)(cost + v * V(FLOATS), sums[v]);
        }
}

KERNEL void V(add_number_costs)(const rc_rows *rows, const rc_costs *costs, int64_t at,
                                float *out) {
    if (costs->offsets)
        V(add_squares)(rows, costs, at, 1, out);
    else
        V(add_squares)(rows, costs, at, 0, out);
}

KERNEL void V(block_costs)(const rc_rows *rows, const rc_costs *costs, int64_t at, float *out) {
    if (costs->table)
        V(table_costs)(rows, costs, at, out);
    else
        V(mode_costs)(rows, costs, at, out);
    if (rows->n_numbers) V(add_number_costs)(rows, costs, at, out);
    if (costs->bundles.count) V(add_bundle_costs)(rows, &costs->bundles, costs->k, at, out);
}

/* The labels that block_costs and cheapest would give, if rc_fits_in_bytes. */
KERNEL void V(most_matches)(const rc_rows *rows, const rc_costs *costs, int64_t at,
                            int32_t *restrict labels) {
    uint8_t matches[RC_BLOCK], most[RC_BLOCK] = {0}, best[RC_BLOCK] = {0};
    for (int64_t c = 0; c < costs->k; c++) {
        V(count_matches)(rows, at, costs->modes + c * rows->n_narrow, 0, rows->n_narrow, c, matches);
        for (int i = 0; i < RC_BLOCK; i++) {
            best[i] = matches[i] > most[i] ? (uint8_t)c : best[i];
            most[i] = matches[i] > most[i] ? matches[i] : most[i];
        }
    }
    for (int i = 0; i < RC_BLOCK; i++) labels[i] = best[i];
}

/* Each row's least cost, and the lowest cluster that has it. */
KERNEL void V(cheapest)(const float *restrict costs, int64_t k, int32_t *restrict labels,
                        float *restrict least) {
    for (int i = 0; i < RC_BLOCK; i++) least[i] = costs[i], labels[i] = 0;
    for (int32_t c = 1; c < k; c++)
        for (int i = 0; i < RC_BLOCK; i++) {
            float cost = costs[(int64_t)c * RC_BLOCK + i];
            int32_t is_less = -(int32_t)(cost < least[i]);
            labels[i] = (c & is_less) | (labels[i] & ~is_less);
            least[i] = cost < least[i] ? cost : least[i];
        }
}

#endif
