"""Quartile groups and frequency groups, against plain Python."""

import math
from collections import Counter

import numpy as np
import pytest

from roughclust._table.coarsening import commonest_groups, quartile_groups


def naive_quartile_groups(numbers):
    ordered = sorted(x for x in numbers if not math.isnan(x))

    def group(x):
        lower, median, upper = (ordered[len(ordered) * i // 4] for i in (1, 2, 3))
        return 0 if x < lower else 1 if x <= median else 2 if x <= upper else 3

    return [-1 if math.isnan(x) else group(x) for x in numbers]


@pytest.mark.parametrize("n_rows", [1, 2, 5, 64, 301])
@pytest.mark.parametrize("n_values", [1, 2, 5, 10**6])
def test_quartile_groups_of_each_column(n_rows, n_values):
    rng = np.random.default_rng(n_rows)
    columns = rng.integers(n_values, size=(4, n_rows)).astype(float)
    columns[rng.random(columns.shape) < [[0], [0.1], [0.7], [1]]] = np.nan
    naive = [naive_quartile_groups(column) for column in columns.tolist()]
    assert quartile_groups(columns).tolist() == naive
    assert quartile_groups(columns[1]).tolist() == naive[1]


@pytest.mark.parametrize("rare_value", [-1.0, 1.0])
def test_a_rare_value_at_either_end_has_a_group_of_its_own(rare_value):
    groups = quartile_groups(np.array([0.0] * 95 + [rare_value] * 5))
    assert sorted(Counter(groups.tolist()).values()) == [5, 95]


@pytest.mark.parametrize("n_groups", [1, 3, 20])
@pytest.mark.parametrize("gap", [-1, 0, 9])
@pytest.mark.parametrize("seed", range(3))
def test_commonest_groups_rank_levels_by_frequency_and_then_by_code(n_groups, gap, seed):
    codes = np.random.default_rng(seed).integers(10, size=40, dtype=np.uint8)
    counts = Counter(code for code in codes.tolist() if code != gap)
    ranked = sorted(counts, key=lambda code: (-counts[code], code))
    naive = [-1 if c == gap else min(ranked.index(c), n_groups - 1) for c in codes.tolist()]
    assert commonest_groups(codes, gap, n_groups).tolist() == naive
