"""Weighted quantiles against a sort, and summaries by cluster against NumPy on repeated rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roughclust._core.quantiles import quantiles
from roughclust._sources.values import Numbers
from roughclust._table import measures
from roughclust._table.measures import summarise

pytestmark = pytest.mark.usefixtures("vector_level")

SHAPES = {
    "smooth": lambda rng, n: rng.normal(1e9, 1, n),
    "ties": lambda rng, n: rng.integers(4, size=n).astype(float),
    "mostly zero": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.2),
    "sorted": lambda rng, n: np.arange(n, dtype=float),
}


def naive_quantiles(numbers, weights, targets):
    """Return, for each target, the first sorted number whose cumulative weight exceeds it."""
    is_known = ~np.isnan(numbers)
    numbers, weights = numbers[is_known], weights[is_known]
    if not len(numbers):
        return np.full(len(targets), np.nan)
    order = np.argsort(numbers)
    ranks = np.searchsorted(weights[order].cumsum(), targets, side="right")
    return numbers[order][np.minimum(ranks, len(numbers) - 1)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("is_grouped", [False, True])
def test_quantiles_are_those_of_a_sort(shape, is_weighted, is_grouped):
    rng = np.random.default_rng(0)
    k = 4 if is_grouped else 1
    for n in [0, 1, 2, 3, 10, 100, 2_000] * 5:
        numbers = np.where(rng.random(n) < 0.2, np.nan, SHAPES[shape](rng, n))
        # Quarters add up exactly, so targets can fall right on a cumulative weight.
        weights = rng.integers(0, 9, n) / 4 if is_weighted else np.ones(n)
        # The groups −1 and k are out of range, and so are left out.
        groups = rng.integers(-1, k + 1, n) if is_grouped else np.zeros(n)
        totals = np.array([[weights[groups == group].sum()] for group in range(k)])
        targets = np.sort(np.round(rng.random((k, rng.integers(1, 9))) * totals * 4) / 4)
        naive = [
            naive_quantiles(numbers[groups == group], weights[groups == group], targets[group])
            for group in range(k)
        ]
        actual = quantiles(
            numbers,
            weights if is_weighted else None,
            groups.astype(np.int32) if is_grouped else None,
            targets,
        )
        np.testing.assert_array_equal(actual, naive)


def assert_summary_matches_numpy(numbers, labels, weights, k):
    summary = summarise(Numbers("x", numbers), labels, weights, k)
    repeats = np.ones(len(labels), int) if weights is None else weights.astype(int)
    for cluster in range(k + 1):
        rows = ((labels == cluster) if cluster < k else (labels >= 0)) & ~np.isnan(numbers)
        members = numbers[rows].repeat(repeats[rows])
        assert summary.seen[cluster] == len(members)
        if len(members):
            assert summary.medians[cluster] == np.median(members)
            assert summary.means[cluster] == pytest.approx(members.mean(), rel=1e-12)
        if len(members) > 1:
            assert summary.spreads[cluster] == pytest.approx(
                (members - members[0]).std(ddof=1), rel=1e-5
            )


@given(
    st.sampled_from([1, 2, 7, 300, 70_000]),
    st.sampled_from(list(SHAPES)),
    st.sampled_from([1, 3, 40]),
    st.booleans(),
    st.integers(0, 2**32),
)
def test_summaries_are_those_of_repeated_rows(n_rows, shape, k, is_weighted, seed):
    rng = np.random.default_rng(seed)
    numbers = np.where(rng.random(n_rows) < 0.1, np.nan, SHAPES[shape](rng, n_rows))
    labels = (rng.geometric(0.4, n_rows) % (k + 1) - 1).astype(np.int32)
    assert_summary_matches_numpy(
        numbers, labels, rng.integers(1, 4, n_rows).astype(float) if is_weighted else None, k
    )


def test_a_median_that_the_sample_misses_is_still_exact(monkeypatch):
    monkeypatch.setattr(measures, "_MARGIN", 1e-9)
    rng = np.random.default_rng(0)
    assert_summary_matches_numpy(
        rng.normal(size=90_000), rng.integers(5, size=90_000, dtype=np.int32), None, 5
    )


def test_huge_numbers_do_not_overflow():
    numbers = np.array([-1.7e308, 1.7e308, 1.6e308, 1.5e308])
    summary = summarise(Numbers("x", numbers), np.array([0, 0, 1, 1], np.int32), None, 2)
    assert summary.means.tolist() == pytest.approx([0, 1.55e308, 0.775e308])
    assert summary.medians.tolist() == pytest.approx([0, 1.55e308, 1.55e308])
    assert np.isfinite([summary.spreads, summary.shifts]).all()
