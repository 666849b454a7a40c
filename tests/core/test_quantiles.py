"""Means, medians and spreads by cluster, against NumPy on repeated rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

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


def assert_plain(numbers, labels, weights, k):
    found = summarise(Numbers("x", numbers), labels, weights, k)
    repeats = np.ones(len(labels), int) if weights is None else weights.astype(int)
    for cluster in range(k + 1):
        rows = ((labels == cluster) if cluster < k else (labels >= 0)) & ~np.isnan(numbers)
        own = numbers[rows].repeat(repeats[rows])
        assert found.seen[cluster] == len(own)
        if len(own):
            assert found.medians[cluster] == np.median(own)
            assert found.means[cluster] == pytest.approx(own.mean(), rel=1e-12)
        if len(own) > 1:
            assert found.spreads[cluster] == pytest.approx((own - own[0]).std(ddof=1), rel=1e-5)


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
    assert_plain(
        numbers, labels, rng.integers(1, 4, n_rows).astype(float) if is_weighted else None, k
    )


def test_a_median_that_the_probes_miss_is_still_exact(monkeypatch):
    monkeypatch.setattr(measures, "_MARGIN", 1e-9)
    rng = np.random.default_rng(0)
    assert_plain(rng.normal(size=90_000), rng.integers(5, size=90_000, dtype=np.int32), None, 5)


def test_huge_numbers_do_not_overflow():
    numbers = np.array([-1.7e308, 1.7e308, 1.6e308, 1.5e308])
    found = summarise(Numbers("x", numbers), np.array([0, 0, 1, 1], np.int32), None, 2)
    assert found.means.tolist() == pytest.approx([0, 1.55e308, 0.775e308])
    assert found.medians.tolist() == pytest.approx([0, 1.55e308, 1.55e308])
    assert np.isfinite([found.spreads, found.shifts]).all()
