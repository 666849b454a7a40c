"""Samples of rows. Every step that works on a sample draws it here."""

from functools import lru_cache
from typing import Any

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._table.table import EncodedTable, Table

# Weights are cut into at most this many units, so that the products below fit in 64 bits.
_MOST_UNITS = 2**31


def sample_positions(
    n_rows: int, weights: Floats | None, size: int, rng: np.random.Generator | None = None
) -> Indices:
    """Return the ascending positions of up to `size` rows that represent the table equally.

    The table is cut into equal stretches, and one row is drawn from each, so a sorted table is
    covered evenly. A row of weight 2 counts as two rows, and so can be drawn twice. Without `rng`,
    the sample is always the same.
    """
    if weights is None:
        return _draw_units(n_rows, size, rng) if rng else _fixed_units(n_rows, size)
    ends = np.cumsum(weights)
    n_units = max(round(min(float(ends[-1]), _MOST_UNITS)), 1)
    units = sample_positions(n_units, None, size, rng)
    return np.searchsorted(ends, (units + 0.5) * (ends[-1] / n_units))


def sample_table(table: EncodedTable, size: int, rng: np.random.Generator) -> Any:
    """Return a sample, of the table's own type, or the table itself if it is small enough.

    A sample of weighted rows has weights that sum to the table's.
    """
    if table.n_rows <= size:
        return table
    drawn = sample_positions(table.n_rows, table.weights, size, rng)
    if table.weights is None:
        return table.take(drawn)
    assert isinstance(table, Table)  # objects have no weights
    rows, repeats = np.unique(drawn, return_counts=True)
    weights = repeats.astype(np.float64) * (table.total_weight / len(drawn))
    return table.take(rows).with_weights(weights)


def least_keys(keys: Floats, count: int) -> Indices:
    """Return the ascending positions of the `count` least keys.

    This is how a table in parts is sampled, since its length is not known beforehand: each row
    draws a random key, and the samples of two parts merge by keeping the least keys of both.
    """
    if len(keys) <= count:
        return np.arange(len(keys))
    return np.flatnonzero(keys <= np.partition(keys, count - 1)[count - 1])


def _draw_units(n_units: int, size: int, rng: np.random.Generator) -> Indices:
    """Cut `range(n_units)` into `size` equal stretches, and draw one number from each."""
    if n_units <= size:
        return np.arange(n_units)
    edges = np.arange(size + 1) * n_units // size
    return edges[:-1] + (rng.random(size) * np.diff(edges)).astype(np.int64)


@lru_cache(maxsize=8)  # each numeric column of a table asks for the same sample
def _fixed_units(n_units: int, size: int) -> Indices:
    units = _draw_units(n_units, size, np.random.default_rng(0))
    units.flags.writeable = False
    return units
