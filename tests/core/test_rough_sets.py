"""The partition, neighbourhood, density and seeding kernels, through their public classes."""

from itertools import combinations_with_replacement

import naive
import numpy as np
import pytest
from encoded import cases
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import roughclust as rc
from roughclust._core.centre_selection import greedy_centres
from roughclust._core.partitions import Partitioner
from roughclust._engine.rule import Rule
from roughclust._fit.starts import RowStarts
from roughclust._workers import Workers

pytestmark = pytest.mark.usefixtures("vector_level")


@st.composite
def tables(draw, least_codes=0, most_numbers=3):
    """Codes, numbers from 0 to 1, both as one table, and its roles."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.sampled_from([3, 31, 33, 100, 257, 300]))
    levels = draw(st.lists(st.sampled_from([1, 2, 3, 5, 280]), min_size=least_codes, max_size=7))
    n_numbers = draw(st.integers(0 if levels else 1, most_numbers))
    codes = np.array([rng.permutation(n) % count for count in levels], int).reshape(-1, n).T
    numbers = rng.random((n, n_numbers)).round(draw(st.sampled_from([1, 9])))
    numbers[:2] = [[0], [1]]
    roles = {
        "categorical": range(len(levels)),
        "numeric": range(len(levels), len(levels) + n_numbers),
    }
    return codes, numbers, np.hstack([codes, numbers]), roles


@given(cases(least_columns=1))
def test_partitions_with_any_columns_left_out(case):
    partitioner = Partitioner(case.table.rows())
    for start, stop in combinations_with_replacement(range(case.codes.shape[1] + 1), 2):
        rows, firsts = np.delete(case.codes, slice(start, stop), axis=1).tolist(), {}
        expected = [firsts.setdefault(tuple(row), i) for i, row in enumerate(rows)]
        assert_array_equal(partitioner.first_rows(start, stop), expected)


@given(tables(least_codes=1, most_numbers=0), st.integers(1, 5), st.sampled_from([0.7, 0.8]))
def test_entropy_weights_cao_and_ini_weight(table, k, d):
    codes, _, _, roles = table
    weighting, weights = rc.EntropyWeighting(d, **roles).fit(codes), naive.entropy_weights(codes, d)
    assert weighting.entropy_ == pytest.approx(naive.entropy(codes)[0], abs=1e-12)
    assert_allclose(weighting.weights_, weights, atol=1e-12)
    k = min(k, naive.entropy(codes)[1])
    assert rc.Cao(**roles).select(codes, k).tolist() == naive.cao(codes, np.ones(len(weights)), k)
    assert rc.IniWeight(d, **roles).select(codes, k).tolist() == naive.cao(codes, weights, k)


@given(tables(), st.integers(1, 4), st.sampled_from([0.1, 0.15, 0.5]), st.sampled_from([0.55, 1.7]))
def test_neighborhood_weights_and_ikp_odd(table, k, radius, dis):
    codes, numbers, X, roles = table
    whole, weights = naive.neighborhood_weights(codes, numbers, radius)
    weighting = rc.NeighborhoodWeighting(radius, **roles).fit(X)
    assert weighting.entropy_ == pytest.approx(whole, abs=1e-12)
    assert_allclose(weighting.weights_, weights, atol=1e-9)
    k = min(k, naive.entropy(X)[1])
    seeds, density, outlier_factor = naive.ikp_odd(codes, numbers, k, radius, dis)
    seeder = rc.IKPODD(radius, dis=dis, **roles)
    assert_allclose(seeder.score_rows(X)[1:], [density, outlier_factor], atol=1e-9)
    assert seeder.select(X, k).tolist() == seeds


@given(tables(least_codes=1), st.integers(0, 2**32))
def test_a_weight_of_two_is_a_repeated_row(table, seed):
    _, _, X, roles = table
    repeats = np.random.default_rng(seed).integers(1, 4, len(X))
    for weighting in (rc.EntropyWeighting(**roles), rc.NeighborhoodWeighting(**roles)):
        expected = weighting.fit(X.repeat(repeats, axis=0)).weights_
        assert_allclose(weighting.fit(X, sample_weight=repeats).weights_, expected, atol=1e-9)
    assume(naive.entropy(X[:, roles["categorical"]])[1] > 1)
    for seeder in (rc.IniWeight(**roles), rc.IKPODD(**roles)):
        rows = np.arange(len(X)).repeat(repeats)
        assert_array_equal(seeder.select(X, 2, repeats), rows[seeder.select(X[rows], 2)])


@given(cases(most_rows=257))
def test_greedy_seeds_are_the_best_of_the_drawn_candidates(case):
    table = case.table
    draws = RowStarts(
        table, Rule.of_distance(table.layout, np.ones(table.width)), case.rng, Workers()
    )
    rows = draws.seeds_at(np.arange(table.n_rows))
    differs = case.codes[:, :, None] != rows.modes
    differs &= ((case.codes != table.layout.missing_codes) | ~table.layout.skip_missing)[:, :, None]
    costs = differs.sum(axis=1) + np.nansum((case.numbers[:, :, None] - rows.means) ** 2, axis=1)
    uniform, nearest = np.sort(case.rng.random((3, 5))), costs[:, 0]
    seeds = greedy_centres(
        table.rows(),
        draws.rule.costs(draws.rule.update(draws.whole)),
        nearest.astype("f4"),
        uniform,
    )
    for seed, numbers in zip(seeds, uniform, strict=True):
        if not nearest.any():
            break
        running = np.cumsum(case.weights * nearest**2)
        candidates = np.searchsorted(running, numbers * running[-1], side="right")
        totals = case.weights @ np.minimum(costs, nearest[:, None])
        assert seed in candidates
        assert totals[seed] == pytest.approx(totals[candidates].min(), rel=1e-5)
        nearest = np.minimum(nearest, costs[:, seed])
