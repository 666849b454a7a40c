"""The samples, halves and shuffled copies of a table that `choose_k` fits."""

from dataclasses import replace

import numpy as np

from roughclust._arrays import LARGEST_EXACT, Floats, Indices, Mask
from roughclust._columns.schema import Schema
from roughclust._engine.together import Together, find_together
from roughclust._fit.training import Training
from roughclust._table.bags import Bags
from roughclust._table.sampling import sample_positions
from roughclust._workers import Workers

_LONG_TABLE = 100_000  # rows, past which fits to all of them would take most of the time


def draw(training: Training, size: int, rng: np.random.Generator) -> Training:
    """Return a sample of at most `size` rows or objects.

    It has no blank rows, and no objects of very few records. Whole-number weights are counts, so
    their rows are drawn as if they were repeated.
    """
    table = training.table
    rows = table.order
    if len(blank := training.schema.blank_rows(table)):
        rows = rows[~np.isin(rows, blank)]
    weights = None if table.weights is None else table.weights[rows]
    if isinstance(table, Bags):
        rows = rows[table.substantial()[rows]]
    if weights is None or weights.sum() >= LARGEST_EXACT or (weights % 1).any():
        return take(training, rows[sample_positions(len(rows), None, size, rng)])
    drawn = sample_positions(len(rows), weights, size, rng)
    return take(replace(training, typed=replace(training.typed, weights=None)), rows[drawn])


def shortened(training: Training, size: int, rng: np.random.Generator) -> Training:
    """Return a sample of that size in place of a long table of rows, and else the table itself."""
    if training.typed.groups or training.usable.n_rows <= _LONG_TABLE:
        return training
    return draw(training, size, rng).order_free()


def take(training: Training, rows: Indices) -> Training:
    """Return these rows or objects, under the whole table's schema."""
    typed, records = training.typed, rows.astype(np.int64)
    if groups := typed.groups:
        numbers = np.full(len(groups.ids), -1, np.int32)
        numbers[rows] = np.arange(len(rows))
        records = np.flatnonzero(numbers[groups.owners] >= 0)
        records = records[training.records.take(records).order]  # shuffles go by position
        records = records[np.argsort(numbers[groups.owners[records]], kind="stable")]
        groups = replace(groups, ids=groups.ids[rows], owners=numbers[groups.owners[records]])
    part = replace(
        typed,
        values={p: cells.take(records) for p, cells in typed.all_values.items()},
        n_rows=len(records),
        weights=None if typed.weights is None else typed.weights[records],
        kept=None,
        copies=(),
        groups=groups,
    )
    return Training.of(part, Workers())  # too little work for threads or a progress bar


def column_groups(schema: Schema, together: Together) -> list[Indices]:
    """Return the encoded columns that a shuffle moves as one: a group of `together`, or a column.

    The first part of a column with several answers stands for all.
    """
    joined = find_together(together, schema)
    members = {i for group in joined for i in group.tolist()}
    alone = (i for i, column in enumerate(schema.used) if not column.part and i not in members)
    return [*joined, *(np.array([i]) for i in alone)]


def shuffled(training: Training, groups: list[Indices], rng: np.random.Generator) -> Training:
    """Return a copy in which each of the `column_groups` is permuted by itself.

    That keeps each group's values, and destroys the dependence between groups. A row that has only
    skipped gaps in a group keeps them, since gaps belong to no cluster but do lower costs.
    """
    typed, records, values = training.typed, training.records, dict(training.typed.all_values)
    for group in groups:
        columns = {i: typed.schema.used_at(i) for i in group.tolist()}
        is_movable = np.any([~records.is_gap(i) | c.gap_is_level for i, c in columns.items()], 0)
        donors = _whole_object_donors(training, int(group[0]), is_movable, rng)
        if donors is None:
            donors = _donors(is_movable, records.weights, rng)
        for column in columns.values():
            values[column.position] = values[column.position].take(donors)
    return Training.of(replace(typed, values=values, copies=()), Workers())


def _whole_object_donors(
    training: Training, column: int, is_movable: Mask, rng: np.random.Generator
) -> Indices | None:
    """Return `_donors` that move a column between objects, if it is constant within each."""
    if not (groups := training.typed.groups):
        return None
    cells, movable = training.records.column(column), np.flatnonzero(is_movable)
    owners, examples = groups.owners[movable], np.full(len(groups.ids), -1)
    examples[owners] = movable
    if (cells[examples[owners]] != cells[movable]).any():
        return None
    donors = np.arange(len(cells))
    donors[movable] = examples[_donors(examples >= 0, None, rng)][owners]
    return donors


def _donors(is_movable: Mask, weights: Floats | None, rng: np.random.Generator) -> Indices:
    """Return, for each row, the row whose cell it gets: a permutation of the movable ones.

    With weights, cells are drawn at even steps of weight, so that the column keeps its shares.
    """
    rows = np.arange(len(is_movable))
    movable = rng.permutation(rows[is_movable])
    if weights is not None and len(movable):
        ends = np.cumsum(weights[movable])
        steps = (rng.permutation(len(movable)) + 0.5) * (ends[-1] / len(movable))
        movable = movable[np.searchsorted(ends, steps)]
    rows[is_movable] = movable
    return rows
