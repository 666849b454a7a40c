"""Samples of rows. Every step that works on a sample draws it here.

A sample of a table is drawn along the table's `order`, and keeps that order. So neither the sample
nor any later choice by position within it depends on the order in which the rows came.
"""

from __future__ import annotations  # or else scoring would import numpy.random, which is slow

from functools import lru_cache
from typing import Any

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._table.table import EncodedTable, Table
from roughclust._workers import spans

# Weights are cut into at most this many units, so that the products below fit in 64 bits.
_MOST_UNITS = 2**31
# If a greater share of the rows is distinct, merging repeats would save under a tenth of a pass.
_MOST_DISTINCT = 0.9
_ROWS_AT_ONCE = 2**16  # are compared with their neighbours, so that no table is copied whole


def sample_positions(
    n_rows: int, weights: Floats | None, size: int, rng: np.random.Generator | None = None
) -> Indices:
    """Return up to `size` ascending positions among `n_rows` rows, as a stratified sample.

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


def sample_rows(table: EncodedTable, size: int, rng: np.random.Generator | None = None) -> Indices:
    """Return the positions of a stratified sample of up to `size` rows, in the table's `order`.

    Equal rows are neighbours in that order, so they are drawn in proportion to their number, just
    as one row with their total weight would be.
    """
    order = table.order
    weights = None if table.weights is None else table.weights.take(order)
    return order[sample_positions(table.n_rows, weights, size, rng)].astype(np.int64)


def sample_table(table: EncodedTable, size: int, rng: np.random.Generator) -> Any:
    """Return a sample, of the table's own type, or the whole table `in_order` if it is small.

    A sample of weighted rows has weights that sum to the table's.
    """
    if table.n_rows <= size:
        return in_order(table)
    drawn = sample_rows(table, size, rng)
    if table.weights is None:
        return _as_ordered(table.take(drawn))
    assert isinstance(table, Table)  # objects have no weights
    firsts = np.flatnonzero(np.diff(drawn, prepend=-1))
    weights = np.diff(firsts, append=len(drawn)) * (table.total_weight / len(drawn))
    return _as_ordered(table.take(drawn[firsts]).with_weights(weights))


def in_order(table: EncodedTable) -> Any:
    """Return a copy of the table with its rows in `order`, or the table itself if they are."""
    order = table.order
    if (order[:-1] < order[1:]).all():
        return table
    return _as_ordered(table.take(order))


def _as_ordered(table: Any) -> Any:
    """Mark a table whose rows were taken in order, which saves sorting it again."""
    vars(table)["order"] = np.arange(table.n_rows)
    return table


def patterns(table: Table) -> Table:
    """Return each distinct row once, in `order`, with the total weight of its repeats.

    A table in which few rows repeat stays as it is, since weights would cost more than they save.
    """
    order, firsts = table.order, [np.zeros(min(table.n_rows, 1), np.int64)]
    for start, stop in spans(table.n_rows - 1, _ROWS_AT_ONCE):
        part = table.take(order[start : stop + 1])
        cells = (a[:, : part.n_rows].view(f"u{a.itemsize}") for a in part.all_arrays if len(a))
        differs = np.any([(bits[:, 1:] != bits[:, :-1]).any(axis=0) for bits in cells], axis=0)
        firsts.append(start + 1 + np.flatnonzero(differs))
    if len(starts := np.concatenate(firsts)) > _MOST_DISTINCT * table.n_rows:
        return in_order(table)
    if table.weights is None:
        weights = np.diff(starts, append=table.n_rows).astype(np.float64)
    else:
        weights = np.add.reduceat(table.weights.take(order), starts)
    return _as_ordered(table.take(order[starts]).with_weights(weights))


def least_keys(keys: Floats, count: int) -> Indices:
    """Return the ascending positions of the `count` least keys.

    If each row draws a random key, the samples of two parts merge by keeping the least of both.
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


@lru_cache(maxsize=8)  # each numeric column of a table asks for the same positions
def _fixed_units(n_units: int, size: int) -> Indices:
    """Return `_draw_units` under a fixed seed, as a read-only array."""
    units = _draw_units(n_units, size, np.random.default_rng(0))
    units.flags.writeable = False
    return units
