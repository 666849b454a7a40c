"""The kernels that compare columns, against their definitions."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy, rankdata

from roughclust._core.dependence import alike_pairs, signatures, twin_strengths
from roughclust._core.jumps import departures_from_order


def related_codes(rng, n_rows, n_columns):
    """Return [column, row] codes that partly follow one source. Code 0 is a gap."""
    source = rng.integers(0, 7, n_rows)
    keep, sizes = rng.random((n_columns, 1)), rng.integers(3, 8, (n_columns, 1))
    codes = np.where(
        rng.random((n_columns, n_rows)) < keep, source, rng.integers(0, 7, (n_columns, n_rows))
    )
    return (codes % sizes + 1) * (rng.random(codes.shape) > 0.1)


def naive_departure(codes, levels, partner):
    ranks = rankdata(levels[codes[codes > 0] - 1])[partner[codes > 0] > 0]
    codes, partner = (x[(codes > 0) & (partner > 0)] for x in (codes, partner))
    table, n = pd.crosstab(codes, partner).to_numpy(), len(codes)
    (a, b), expected = table.shape, np.outer(table.sum(axis=1), table.sum(axis=0)) / n
    chi = ((table - expected) ** 2 / np.maximum(expected, 1)).sum()
    trend = n * pd.Series(ranks).groupby(partner).transform("mean").var(ddof=0) / ranks.var()
    if max(trend, chi / (min(a, b) - 1)) > 0.85 * n:
        return np.zeros(3)
    degrees = np.minimum(expected, 1).mean() * (a - 2) * (b - 1)
    share = max(trend - b + 1, 0) / n
    return np.array([trend - b + 1, chi - trend - degrees - n * share**2 / (1 - share), degrees])


@pytest.mark.parametrize("seed", range(8))
def test_departures_from_order(seed):
    rng = np.random.default_rng(seed)
    codes = related_codes(rng, rng.integers(60, 400), 5).astype(np.uint8)
    levels = [rng.permutation(top).astype(float) for top in codes.max(axis=1)]
    starts = np.cumsum([0, *map(len, levels)], dtype=np.int64)
    naive = [
        sum(naive_departure(c, v, p) for p in codes) for c, v in zip(codes, levels, strict=True)
    ]
    actual = departures_from_order(codes, np.concatenate(levels), starts, codes)
    np.testing.assert_allclose(actual, naive, atol=1e-8)


@pytest.mark.parametrize(("seed", "window"), [(0, 1), (1, 4), (2, 50)])
def test_alike_pairs(seed, window):
    rng = np.random.default_rng(seed)
    known = (rng.random((12, 512)) < 0.8) | (rng.random((12, 1)) < 0.5)
    is_independent = rng.random((12, 512)) < rng.random((12, 1))
    same = known & np.where(is_independent, rng.random((12, 512)) < 0.2, rng.random(512) < 0.3)
    order, naive = rng.permutation(12), {}
    for i, j in zip(*np.triu_indices(12, 1), strict=True):
        a, b = sorted(order[[i, j]])
        fine, coarse = sorted(same[[a, b]][:, known[a] & known[b]], key=np.sum)
        score = (coarse[fine].mean() - coarse.mean()) / (1 - coarse.mean())
        if j - i <= window and score >= 0.3:
            naive[12 * a + b] = pytest.approx(score, abs=1e-6)
    packed = (np.packbits(bits, axis=1).view(np.uint64) for bits in (same, known))
    assert naive
    assert dict(zip(*alike_pairs(*packed, order, window), strict=True)) == naive


def naive_dependence(cells, is_coded, has_order):
    ranks = rankdata(cells, axis=1, nan_policy="omit")
    ranks /= (~np.isnan(cells)).sum(axis=1, keepdims=True)
    spreads, both = np.nanvar(ranks, axis=1), ~np.isnan(cells).any(axis=0)
    ranks, measures = ranks[:, both], [0.0]
    others = ~np.eye(both.sum(), dtype=bool)
    for a, b in (0, 1), (1, 0):
        ceiling, mates = min(spreads[a] / spreads[b], 1), others & (ranks[a] == ranks[a, :, None])

        def predictability(differences, mates=mates):
            within = (differences * mates).sum(axis=1) / mates.sum(axis=1)
            return 1 - within.mean() / differences[others].mean()

        if has_order.all():
            measures.append(np.corrcoef(ranks)[0, 1] ** 2 / ceiling)
        if is_coded[a] and has_order[b]:
            measures.append(predictability((ranks[b] - ranks[b, :, None]) ** 2) / ceiling)
        if is_coded.all():
            measures.append(predictability(ranks[b] != ranks[b, :, None]))
    return max(measures)


@pytest.mark.parametrize("seed", range(6))
def test_twin_strengths(seed):
    rng = np.random.default_rng(seed)
    codes = related_codes(rng, 200, 6)
    is_coded, has_order = np.arange(6) < 4, np.arange(6) >= 2
    cells = np.where(codes, codes + ~is_coded[:, None] * rng.random(codes.shape), np.nan).astype(
        "f"
    )
    pairs = np.column_stack(np.triu_indices(6, 1)).astype(np.int64)
    orders = np.argsort(cells, axis=1).astype(np.int32)
    actual, overlaps, entropies = twin_strengths(cells, orders, is_coded, has_order, pairs)
    naive = [naive_dependence(cells[p].astype(float), is_coded[p], has_order[p]) for p in pairs]
    np.testing.assert_allclose(actual, naive, atol=1e-9)
    present = codes[pairs] > 0
    np.testing.assert_allclose(
        overlaps, present.all(axis=1).sum(axis=1)[:, None] / present.sum(axis=2)
    )
    np.testing.assert_allclose(entropies, [entropy(pd.Series(c).value_counts()) for c in cells])


@pytest.mark.parametrize("n_rows", [1, 20, 200, 511, 512])
def test_signatures_and_their_scores(n_rows, vector_level):
    rng = np.random.default_rng(0)
    groups, gaps = rng.integers(3, size=(3, n_rows), dtype=np.uint8), np.array([-1, 2, -1], "i4")
    groups[2] = groups[0]
    shifts, rows = np.divmod(np.arange(512), n_rows)
    left, right = groups[:, rows], groups[:, (rows - shifts - 1) % n_rows]
    is_known = (left != gaps[:, None]) & (right != gaps[:, None])
    same, known = signatures(groups, gaps)
    for bits, flags in (same, is_known & (left == right)), (known, is_known):
        assert np.unpackbits(bits.view(np.uint8), axis=1).sum(1).tolist() == flags.sum(1).tolist()
    if n_rows >= 200:
        pairs, scores = alike_pairs(same, known, np.arange(3), 2)
        assert (pairs.tolist(), scores.tolist()) == ([2], [1])
