"""A table in parts has one sample, however it is ordered, cut or typed."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from roughclust._reading.part_sample import hash_rows
from roughclust._reading.survey import sample_parts
from roughclust._sources import open_input
from roughclust._sources.values import Factor, Numbers
from roughclust._workers import Workers

pytestmark = pytest.mark.usefixtures("small_sample")


def sample(X, n_parts, weight=None, seed=0):
    """Return the sampled cells of the first column, and their weights."""
    pieces = [X.iloc[rows] for rows in np.array_split(np.arange(len(X)), n_parts)]
    frame, weights = sample_parts(open_input(lambda: pieces).parts(Workers()), weight, seed)
    return frame.read([0], Workers())[0].cells, weights


def with_repeats(repeats):
    rows = np.repeat(np.arange(len(repeats)), repeats)
    return pd.DataFrame({"row": rows, "text": [f"t{row % 7}" for row in rows]})


REPEATS = {
    "none": np.ones(4_000, int),
    "few distinct rows": np.arange(1, 120),
    "some": np.arange(3_000) % 3 + 1,
    "heavy": np.append([9_000, 3_000, 600], np.ones(5_400, int)),
}


@pytest.mark.parametrize("name", REPEATS)
@pytest.mark.parametrize("step", [1, 0.3])
def test_any_order_and_parts_give_one_sample(name, step):
    X = with_repeats(REPEATS[name])
    X["w"] = np.random.default_rng(0).integers(1, 5, len(X)) * step
    rows, weights = sample(X, 1, "w")
    assert (weights % 1).any() == (step != 1)
    for other, n_parts in (X[::-1], 3), (X.sample(frac=1, random_state=0), 45):
        other_rows, other_weights = sample(other, n_parts, "w")
        assert_array_equal(other_rows, rows)
        assert_allclose(other_weights, weights, rtol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_much_repeated_rows_get_their_share(seed):
    rows, _ = sample(with_repeats(REPEATS["heavy"]), 4, seed=seed)
    assert len(rows) == 500
    assert_allclose(np.bincount(rows)[:3] / 500, [1 / 2, 1 / 6, 1 / 30], rtol=0.15)


def test_rows_are_drawn_in_proportion_to_their_copies():
    X = with_repeats(REPEATS["some"])
    rows = np.concatenate([sample(X, 2, seed=seed)[0] for seed in range(10)])
    assert_allclose(np.bincount(rows % 3) / len(rows), [1 / 6, 2 / 6, 3 / 6], atol=0.03)


def hashes_of(levels):
    factor = Factor("x", np.arange(len(levels) + 1, dtype=np.uint8), levels)
    return hash_rows([factor], len(factor), 0)


def test_a_cell_hashes_by_its_value_whatever_its_type():
    numbers = hash_rows([Numbers("x", np.array([np.nan, 10, -0.0, -2.35, 0.1]))], 5, 0)
    assert_array_equal(hashes_of([10, 0, -2.35, 0.1]), numbers)
    assert_array_equal(hashes_of(["10", "0", "-2.35", "0.1"]), numbers)


def test_different_cells_hash_apart():
    levels = ["1", "01", "1.", "1.0", "1.1", "1.10", "1.1.1", "-", "0", "-0", "", "é", "\ud800"]
    levels += [date(2020, 1, 1), frozenset("ab"), frozenset("a"), 2**60, 2**60 + 1]
    assert len(set(hashes_of(levels))) == len(levels) + 1
    assert len(set(hash_rows([Numbers("x", 2**60 + np.arange(9))], 9, 0))) == 9
