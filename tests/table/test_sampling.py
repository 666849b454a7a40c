"""Samples cover a table evenly, and a weight counts as that many rows."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from roughclust._core import simd
from roughclust._table.bags import Bags
from roughclust._table.sampling import least_keys, sample_positions, sample_rows, sample_table
from roughclust._table.table import Layout, Table
from roughclust._workers import Workers


def numbered_table(n_rows, weights=None):
    """Return a table whose one categorical column holds each row's position."""
    table = Table.zeros(Layout([n_rows], 0, True), n_rows, weights)
    table.column(0)[:] = np.arange(n_rows)
    return table


@pytest.mark.parametrize(("n_rows", "size"), [(1, 5), (5, 5), (6, 5), (1_000, 7), (10**9, 999)])
@pytest.mark.parametrize("seed", [None, 1, 2])
def test_each_stretch_gives_one_row(n_rows, size, seed):
    rows = sample_positions(n_rows, None, size, seed and np.random.default_rng(seed))
    n_drawn = min(size, n_rows)
    assert len(rows) == n_drawn
    for i, row in enumerate(rows.tolist()):
        assert i * n_rows // n_drawn <= row < (i + 1) * n_rows // n_drawn


def test_every_row_is_equally_likely():
    rng = np.random.default_rng(0)
    rows = np.concatenate([sample_positions(40, None, 10, rng) for _ in range(2_000)])
    assert np.bincount(rows, minlength=40) / 2_000 == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize("size", [1, 17, 200, 10_000])
@pytest.mark.parametrize("seed", [None, 1, 2])
def test_a_weight_of_two_is_two_rows(size, seed):
    repeats = np.random.default_rng(seed or 0).integers(0, 4, 300)
    originals = np.repeat(np.arange(300), repeats)

    def draw(n_rows, weights):
        return sample_positions(n_rows, weights, size, seed and np.random.default_rng(seed))

    assert_array_equal(draw(300, repeats.astype(float)), originals[draw(len(originals), None)])


@pytest.mark.parametrize("scale", [1e3, 1e12, 1e200])
def test_rows_are_drawn_in_proportion_to_their_weights(scale):
    weights = np.random.default_rng(0).exponential(size=50) * scale
    counts = np.bincount(sample_positions(50, weights, 1_000), minlength=50)
    # Only the stretches at a row's two ends can go either way.
    assert counts == pytest.approx(1_000 * weights / weights.sum(), abs=2)


def mixed_table(n_rows, n_distinct, weights=None):
    """Return narrow codes, wide codes, and numbers with gaps, in rows that repeat."""
    rng = np.random.default_rng(0)
    table = Table.zeros(Layout([3, 3, 300], 2, True), n_distinct)
    for j, n_codes in enumerate([4, 4, 301]):
        table.column(j)[:] = rng.integers(n_codes, size=n_distinct)
    table.column(3)[:] = rng.choice([0.0, 1e12, -1e-12, 1e-12, np.nan], n_distinct)
    table.column(4)[:] = rng.normal(size=n_distinct)
    return table.take(rng.integers(n_distinct, size=n_rows)).with_weights(weights)


def cells_of(table):
    """Return [row, column] with the weights last, and −9 for a gap in a number."""
    weights = np.ones(table.n_rows) if table.weights is None else table.weights
    return np.nan_to_num(np.column_stack([*map(table.column, range(table.width)), weights]), nan=-9)


@pytest.mark.parametrize("n_rows", [1, 255, 257, 200_000])
def test_the_order_puts_equal_rows_together_at_every_vector_level(n_rows, vector_level):
    table = mixed_table(n_rows, -(-n_rows // 2))
    order, ordered = table.order, cells_of(table)[table.order]
    assert_array_equal(np.sort(order), np.arange(n_rows))
    n_runs = 1 + np.diff(ordered, axis=0).any(axis=1).sum()
    assert n_runs == len(set(map(bytes, ordered)))
    simd.set_level("baseline")
    backwards = table.take(np.arange(n_rows)[::-1])
    assert_array_equal(cells_of(backwards)[backwards.order], ordered)


@pytest.mark.parametrize("size", [7, 400, 5_000])
@pytest.mark.parametrize("n_distinct", [5, 2_000])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_sample_is_the_same_in_any_order(size, n_distinct, is_weighted):
    rng = np.random.default_rng(0)
    table = mixed_table(1_000, n_distinct, rng.integers(1, 9, 1_000) / 4 if is_weighted else None)
    tables = table, table.take(rng.permutation(1_000))
    first, second = (sample_table(t, size, np.random.default_rng(1)) for t in tables)
    assert_array_equal(cells_of(first), cells_of(second))


def test_a_small_table_in_order_is_its_own_sample():
    sample = sample_table(numbered_table(10), 10, np.random.default_rng(0))
    assert sorted(sample.column(0)) == list(range(10))
    assert sample_table(sample, 10, np.random.default_rng(0)) is sample


def test_equal_rows_are_drawn_as_one_row_of_their_weight():
    repeats = np.random.default_rng(0).integers(1, 4, 200) ** 4
    originals = np.repeat(np.arange(200), repeats)
    drawn = sample_rows(numbered_table(200, repeats * 1.0), 150)
    assert_array_equal(originals[sample_rows(numbered_table(200).take(originals), 150)], drawn)
    assert np.bincount(drawn, minlength=200) == pytest.approx(150 * repeats / repeats.sum(), abs=2)


def test_a_weighted_sample_counts_each_draw_and_keeps_the_total_weight():
    weights = np.random.default_rng(0).integers(1, 4, 200) ** 4.0
    table = numbered_table(200, weights)
    sample = sample_table(table, 150, np.random.default_rng(1))
    counts = np.bincount(sample_rows(table, 150, np.random.default_rng(1)))
    assert counts.max() > 1
    assert_array_equal(np.sort(sample.column(0)), np.flatnonzero(counts))
    assert sample.weights == pytest.approx(counts[sample.column(0)] * weights.sum() / 150)


def test_objects_are_sampled_in_the_order_of_their_ids():
    bags = Bags.of_records(numbered_table(200), np.arange(200, dtype=np.int32), 200, Workers())
    sample = sample_table(bags, 30, np.random.default_rng(0))
    assert_array_equal(sample.slots, sample_positions(200, None, 30, np.random.default_rng(0)))


@pytest.mark.parametrize("count", [1, 10, 100, 500])
def test_the_samples_of_parts_merge_into_that_of_the_whole(count):
    keys = np.random.default_rng(count).random(100)
    assert_array_equal(least_keys(keys, count), np.sort(np.argsort(keys)[:count]))
    kept = np.concatenate([part[least_keys(part, count)] for part in np.split(keys, [7, 60])])
    assert_array_equal(kept[least_keys(kept, count)], keys[least_keys(keys, count)])
