"""Random encoded tables for the kernel tests, across block and code-width boundaries."""

from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

from roughclust._table.table import Layout, Table

ROWS = [1, 2, 31, 33, 255, 256, 257, 515]
# Several columns share a tally of 384 slots, and codes change width after 255 levels.
LEVELS = [1, 2, 7, 16, 127, 128, 254, 255, 256, 700]


class Case(NamedTuple):
    table: Table
    codes: np.ndarray  # [row, column]; a column's number of levels is its missing code
    numbers: np.ndarray
    weights: np.ndarray
    k: int
    rng: np.random.Generator


def make_case(n_rows, n_levels, n_numbers, k, skip_missing=True, weighing="none", seed=0):
    rng = np.random.default_rng(seed)
    n_levels = np.sort(np.array(n_levels, int))
    # Mostly the last few codes, so that rows match each other and the highest codes occur.
    shape = n_rows, len(n_levels)
    near_top = np.maximum(n_levels - rng.integers(3, size=shape), 0)
    codes = np.where(rng.random(shape) < 0.7, near_top, rng.integers(n_levels + 1, size=shape))
    numbers = rng.normal(size=(n_rows, n_numbers)).astype(np.float32)
    numbers[rng.random(numbers.shape) < 0.1] = np.nan
    weights = {
        "none": None,
        "whole": rng.integers(1, 4, n_rows).astype(float),
        "fractions": rng.random(n_rows) + 0.1,
    }[weighing]
    if skip_missing == "some":
        skip_missing = rng.random(len(n_levels)) < 0.5
    table = Table.zeros(Layout(n_levels.tolist(), n_numbers, skip_missing), n_rows, weights)
    for j, column in enumerate(codes.T):
        table.column(j)[:] = column
    table.numbers[:, :n_rows] = numbers.T
    weights = np.ones(n_rows) if weights is None else weights
    return Case(table, codes, numbers.astype(float), weights, k, rng)


def cases(least_columns=0, most_numbers=3, most_rows=1000):
    levels = st.lists(st.sampled_from(LEVELS), min_size=least_columns, max_size=7)
    return st.builds(
        make_case,
        st.sampled_from([n for n in ROWS if n <= most_rows]),
        levels,
        st.integers(0, most_numbers),
        st.sampled_from([1, 2, 3, 4, 7, 9, 17]),
        st.sampled_from([True, False, "some"]),
        st.sampled_from(["none", "whole", "fractions"]),
        st.integers(0, 2**32),
    ).filter(lambda case: case.table.width)
