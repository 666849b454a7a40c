/* Computes the cost of each row of one block in each cluster, as out[cluster][row]. */
#if !defined(TARGET) && !defined(RC_COSTS_H)
#define RC_COSTS_H
#include "covariances.h"
#include "permutes.h"

/* The terms of the costs in k clusters, which `Costs` in costs.pyx checks and keeps alive. */
typedef struct {
    int64_t k;
    /* Categorical cells are looked up in `table`. If that is NULL, they are compared with modes. */
    const float *table;           /* [group][slot][RC_GROUP] */
    const float *base;            /* [groups × RC_GROUP] added to every row's table cost */
    const int32_t *modes;         /* [k][columns] */
    const int32_t *missing;       /* [columns] the codes that cost nothing, or NULL */
    const int32_t *match_weights; /* [columns], or NULL if all are 1 */
    int32_t total_weight;         /* the sum of the columns' weights */
    int32_t usual_weight;         /* columns of this weight are counted together, in bytes */
    float mismatch;               /* the cost of a mismatch in a column of weight 1 */
    /* Numeric columns cost precision * (x - mean)^2 + offset. Each is [k][n_numbers]. */
    const float *means, *precisions, *offsets; /* `offsets` is NULL if all are 0 */
    rc_covariance_blocks covariance_blocks;    /* their columns have no terms of their own */
    /* Further costs of the rows from `first_row` on, as [block][k][RC_BLOCK], or NULL. */
    const float *row_costs;
    float *row_memberships; /* where a soft pass leaves those rows' memberships, or NULL */
    int64_t first_row;
} rc_costs;

static RC_FORCE_INLINE int32_t rc_match_weight(const rc_costs *costs, int64_t column) {
    return costs->match_weights ? costs->match_weights[column] : 1;
}

/* Returns whether most_matches applies: plain counts of matches decide the labels, and both the
   counts and the labels fit in a byte. */
static inline int rc_fits_in_bytes(const rc_rows *rows, const rc_costs *costs) {
    return !costs->table && !costs->match_weights && costs->mismatch > 0 && !rows->n_wide &&
           !rows->n_numbers && rows->n_narrow <= UINT8_MAX && costs->k <= UINT8_MAX;
}

#define rc_most_matches(level, ...) RC_PICK(most_matches, level)(__VA_ARGS__)
#define rc_block_costs(level, ...) RC_PICK(block_costs, level)(__VA_ARGS__)
#define rc_cheapest(level, ...) RC_PICK(cheapest, level)(__VA_ARGS__)
#define RC_BODY "costs.h"
#include "each_level.h"
#elif defined(TARGET)

/* Writes to matches[row] the number of narrow columns from `first` to `last` in which the row has
   the code mode[column]. There may be at most 255 columns, and only those of the usual weight
   count. `call` numbers the calls on one block, of which the first few each prefetch one cache line
   of every column. */
HELPER void V(count_matches)(const rc_rows *rows, const rc_costs *costs, int64_t at,
                             const int32_t *mode, int64_t first, int64_t last, int64_t call,
                             uint8_t *restrict matches) {
    enum { N = RC_BLOCK / V(BYTES) };
    V(bytes) counts[N];
    for (int v = 0; v < N; v++) counts[v] = V(fill_bytes)(0);
    for (int64_t j = first; j < last; j++) {
        const uint8_t *codes = rows->narrow + j * rows->stride + at;
        V(bytes) wanted = V(fill_bytes)((uint8_t)mode[j]);
        if (call < RC_BLOCK / RC_LINE) rc_prefetch_ahead(codes + call * RC_LINE, 1);
        if (mode[j] < 0 || rc_match_weight(costs, j) != costs->usual_weight) continue;
        for (int v = 0; v < N; v++)
            counts[v] = V(count_equal)(counts[v], V(load_bytes)(codes + v * V(BYTES)), wanted);
    }
    for (int v = 0; v < N; v++) V(store_bytes)(matches + v * V(BYTES), counts[v]);
}

/* Subtracts from sums[row] the weights of the columns from `first` to `last` in which the row has
   the code mode[column]. Integer weights keep equal sums equal in any order, so ties stay ties. */
HELPER void V(subtract_matches)(const rc_rows *rows, const rc_costs *costs, int64_t at,
                                const int32_t *mode, int64_t first, int64_t last, int64_t call,
                                int32_t *restrict sums) {
    int64_t last_narrow = last < rows->n_narrow ? last : rows->n_narrow;
    int32_t usual = costs->usual_weight;
    uint8_t matches[RC_BLOCK];
    V(count_matches)(rows, costs, at, mode, first, last_narrow, call, matches);
    for (int i = 0; i < RC_BLOCK; i++) sums[i] -= usual * matches[i];
    for (int64_t j = first; costs->match_weights && j < last_narrow; j++) {
        const uint8_t *codes = rows->narrow + j * rows->stride + at;
        int32_t wanted = mode[j], weight = costs->match_weights[j];
        if (weight == usual) continue;
        for (int i = 0; i < RC_BLOCK; i++) sums[i] -= weight & -(int32_t)(codes[i] == wanted);
    }
    for (int64_t j = first > last_narrow ? first : last_narrow; j < last; j++) {
        const int32_t *codes = rows->wide + (j - rows->n_narrow) * rows->stride + at;
        int32_t wanted = mode[j], weight = rc_match_weight(costs, j);
        for (int i = 0; i < RC_BLOCK; i++) sums[i] -= weight & -(int32_t)(codes[i] == wanted);
    }
}

/* Writes the costs of the rows' mismatches with the modes. A row's mismatches weigh as much as the
   columns in which it has a value (`present`), less those in which it has the mode. `matched` holds
   minus the weight of the latter. */
KERNEL void V(mode_costs)(const rc_rows *rows, const rc_costs *costs, int64_t at,
                          float *restrict out) {
    /* A panel of columns stays in cache while it is compared with the modes of many clusters. */
    enum { PANEL = 96, CLUSTERS = 16 };
    RC_ALIGNED int32_t present[RC_BLOCK], matched[CLUSTERS][RC_BLOCK];
    int64_t m = rows->n_narrow + rows->n_wide;
    float mismatch = costs->mismatch;
    for (int i = 0; i < RC_BLOCK; i++) present[i] = costs->total_weight;
    for (int64_t first = 0; first < costs->k; first += CLUSTERS) {
        int64_t n = costs->k - first < CLUSTERS ? costs->k - first : CLUSTERS;
        memset(matched, 0, (size_t)n * sizeof matched[0]);
        for (int64_t j = 0; j < m; j += PANEL) {
            int64_t last = j + PANEL < m ? j + PANEL : m, call = first;
            if (costs->missing && !first)
                V(subtract_matches)(rows, costs, at, costs->missing, j, last, call++, present);
            for (int64_t c = 0; c < n; c++)
                V(subtract_matches)(rows, costs, at, costs->modes + (first + c) * m, j, last,
                                    call++, matched[c]);
        }
        for (int64_t c = 0; c < n; c++)
            for (int i = 0; i < RC_BLOCK; i++)
                out[(first + c) * RC_BLOCK + i] = (float)(present[i] + matched[c][i]) * mismatch;
    }
}

/* Adds the costs of `n_columns` to sums[group][row][RC_GROUP], for `n` groups of clusters. A cell
   is one addition for each group, however many levels its column has. `ends_in_half` says that the
   last group has at most four clusters. */
HELPER void V(add_cell_costs)(const void *codes, const int is_narrow, int64_t stride,
                              const int64_t *starts, int64_t n_columns, const float *table,
                              int64_t slots, const int n, const int ends_in_half,
                              float *restrict sums) {
    const int n_rows = V(EIGHTS) / n;
    for (int i = 0; i < RC_BLOCK; i += n_rows) {
        /* totals[t] belongs to the group t % n and the row i + t / n. */
        V(eight) totals[V(EIGHTS)];
        for (int t = 0; t < V(EIGHTS); t++)
            totals[t] = V(load_eight)(sums + (t % n * RC_BLOCK + i + t / n) * RC_GROUP);
        for (int64_t j = 0, cell = i; j < n_columns; j++, cell += stride) {
            const float *column_costs[2] = {table + starts[j] * RC_GROUP,
                                            table + (starts[j] + (n - 1) * slots) * RC_GROUP};
            for (int t = 0; t < V(EIGHTS); t++) {
                size_t code = is_narrow ? ((const uint8_t *)codes)[cell + t / n]
                                        : ((const uint32_t *)codes)[cell + t / n];
                V(eight) cost = V(load_eight)(column_costs[t % n] + code * RC_GROUP);
                if (ends_in_half && t % n == n - 1)
                    totals[t] = V(plus_four)(totals[t], cost);
                else
                    totals[t] = V(plus)(totals[t], cost);
            }
        }
        for (int t = 0; t < V(EIGHTS); t++)
            V(store_eight)(sums + (t % n * RC_BLOCK + i + t / n) * RC_GROUP, totals[t]);
    }
}

/* Writes the table costs of `n` groups of RC_GROUP clusters, from the cluster `first` on. It adds
   them up in sums[group][row][RC_GROUP], and then transposes that into `out`. */
HELPER void V(group_costs)(const rc_rows *rows, const rc_costs *costs, int64_t at, int64_t first,
                           const int n, float *restrict sums, float *restrict out) {
    enum { PANEL = 32 }; /* columns, whose codes and costs stay in the nearest cache */
    const int64_t *starts = rows->starts;
    int64_t slots = starts[rows->n_narrow + rows->n_wide], stride = rows->stride;
    const float *table = costs->table + first * slots;
    /* Where a group takes two vectors, one that holds no cluster is left out. */
    int ends_in_half = V(FLOATS) == 4 && costs->k - first <= n * RC_GROUP - 4;
    for (int g = 0; g < n; g++)
        for (int i = 0; i < RC_BLOCK; i++)
            V(store_eight)(sums + (g * RC_BLOCK + i) * RC_GROUP,
                           V(load_eight)(costs->base + first + g * RC_GROUP));
    for (int64_t j = 0; j < rows->n_narrow; j += PANEL) {
        const uint8_t *codes = rows->narrow + j * stride + at;
        int64_t n_columns = rows->n_narrow - j < PANEL ? rows->n_narrow - j : PANEL;
        for (int64_t l = 0; !first && l < n_columns; l++)
            for (int i = 0; i < RC_BLOCK; i += RC_LINE)
                rc_prefetch_ahead(codes + l * stride + i, 1);
        if (ends_in_half)
            V(add_cell_costs)(codes, 1, stride, starts + j, n_columns, table, slots, n, 1, sums);
        else
            V(add_cell_costs)(codes, 1, stride, starts + j, n_columns, table, slots, n, 0, sums);
    }
    if (rows->n_wide)
        V(add_cell_costs)(rows->wide + at, 0, stride, starts + rows->n_narrow, rows->n_wide, table,
                          slots, n, 0, sums);
    for (int g = 0; g < n; g++, first += RC_GROUP)
        for (int i = 0; i < RC_BLOCK; i += 8) {
            V(eight) square[8];
            for (int t = 0; t < 8; t++)
                square[t] = V(load_eight)(sums + (g * RC_BLOCK + i + t) * RC_GROUP);
            V(transpose)(square);
            for (int c = 0; c < RC_GROUP; c++)
                if (first + c < costs->k)
                    V(store_eight)(out + (first + c) * RC_BLOCK + i, square[c]);
        }
}

/* Writes each row's base cost plus its cells' costs in the table, two groups of clusters at a
   time. */
KERNEL void V(table_costs)(const rc_rows *rows, const rc_costs *costs, int64_t at, float *out) {
    RC_ALIGNED float sums[2 * RC_BLOCK * RC_GROUP];
    int64_t first = 0;
#if RC_X86
    if (V(FLOATS) == 16 && rc_suits_permutes(rows)) {
        permuted_costs_avx512(rows, costs->table, costs->base, costs->k, at, out);
        return;
    }
#endif
    for (; first + RC_GROUP < costs->k; first += 2 * RC_GROUP)
        V(group_costs)(rows, costs, at, first, 2, sums, out);
    if (first < costs->k) V(group_costs)(rows, costs, at, first, 1, sums, out);
}

/* Adds precision * (x - mean)^2 + offset for each number x that is not a gap. */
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
                /* A column of a covariance block has no terms of its own. */
                if (costs->covariance_blocks.count && !costs->precisions[c * rows->n_numbers + j] &&
                    !(has_offsets && costs->offsets[c * rows->n_numbers + j]))
                    continue;
                V(floats) mean = V(fill)(costs->means[c * rows->n_numbers + j]);
                V(floats) precision = V(fill)(costs->precisions[c * rows->n_numbers + j]);
                V(floats) offset =
                    V(fill)(has_offsets ? costs->offsets[c * rows->n_numbers + j] : 0);
                for (int v = 0; v < N; v++) {
                    V(floats) x = V(load)(column + v * V(FLOATS)), delta = x - mean;
                    V(floats) term = precision * delta * delta;
                    if (has_offsets) term += offset;
                    sums[v] = V(add_where_number)(sums[v], term, x);
                }
            }
            for (int v = 0; v < N; v++) V(store)(cost + v * V(FLOATS), sums[v]);
        }
}

/* Adds the costs of the numeric columns that are in no covariance block. */
KERNEL void V(add_number_costs)(const rc_rows *rows, const rc_costs *costs, int64_t at,
                                float *out) {
    if (costs->offsets)
        V(add_squares)(rows, costs, at, 1, out);
    else
        V(add_squares)(rows, costs, at, 0, out);
}

/* Writes the whole cost of each row's cells. Any `row_costs` are left for the caller to add. */
KERNEL void V(block_costs)(const rc_rows *rows, const rc_costs *costs, int64_t at, float *out) {
    if (costs->table)
        V(table_costs)(rows, costs, at, out);
    else
        V(mode_costs)(rows, costs, at, out);
    if (rows->n_numbers) V(add_number_costs)(rows, costs, at, out);
    if (costs->covariance_blocks.count)
        V(add_covariance_costs)(rows, &costs->covariance_blocks, costs->k, at, out);
}

/* Gives the labels that block_costs and cheapest would, if rc_fits_in_bytes holds. */
KERNEL void V(most_matches)(const rc_rows *rows, const rc_costs *costs, int64_t at,
                            int32_t *restrict labels) {
    uint8_t matches[RC_BLOCK], most[RC_BLOCK] = {0}, best[RC_BLOCK] = {0};
    for (int64_t c = 0; c < costs->k; c++) {
        V(count_matches)(rows, costs, at, costs->modes + c * rows->n_narrow, 0, rows->n_narrow, c,
                         matches);
        for (int i = 0; i < RC_BLOCK; i++) {
            best[i] = matches[i] > most[i] ? (uint8_t)c : best[i];
            most[i] = matches[i] > most[i] ? matches[i] : most[i];
        }
    }
    for (int i = 0; i < RC_BLOCK; i++) labels[i] = best[i];
}

/* Finds each row's least cost, and the first cluster that has it. */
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
