"""Samples cover a table evenly, and a weight counts as that many rows."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from roughclust._table.bags import Bags
from roughclust._table.sampling import least_keys, sample_positions, sample_table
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


def test_a_small_table_is_its_own_sample():
    table = numbered_table(10)
    assert sample_table(table, 10, np.random.default_rng(0)) is table


def test_a_weighted_sample_counts_each_draw_and_keeps_the_total_weight():
    weights = np.random.default_rng(0).integers(1, 4, 200) ** 4.0
    sample = sample_table(numbered_table(200, weights), 150, np.random.default_rng(1))
    counts = np.bincount(sample_positions(200, weights, 150, np.random.default_rng(1)))
    assert counts.max() > 1
    assert_array_equal(sample.column(0), np.flatnonzero(counts))
    assert sample.weights == pytest.approx(counts[counts > 0] * weights.sum() / 150)


def test_rows_and_objects_are_sampled_alike():
    table = numbered_table(200)
    bags = Bags.of_records(table, np.arange(200, dtype=np.int32), 200, Workers())
    of_rows, of_bags = (sample_table(t, 30, np.random.default_rng(0)) for t in (table, bags))
    assert of_rows.total_weight == of_bags.total_weight == 30
    assert_array_equal(of_bags.slots, of_rows.column(0))


@pytest.mark.parametrize("count", [1, 10, 100, 500])
def test_the_samples_of_parts_merge_into_that_of_the_whole(count):
    keys = np.random.default_rng(count).random(100)
    assert_array_equal(least_keys(keys, count), np.sort(np.argsort(keys)[:count]))
    kept = np.concatenate([part[least_keys(part, count)] for part in np.split(keys, [7, 60])])
    assert_array_equal(kept[least_keys(kept, count)], keys[least_keys(keys, count)])
