"""Outlier scores: how surprising a row's cells are, given the counts that the fit kept.

A cell's surprise is its negative log density. Surprise in a row's own cluster finds odd
combinations, and surprise in the whole table finds rare values. The training rows' mean surprise is
subtracted from both. So an ordinary cell adds about 0 to a score, and a gap adds exactly 0.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Array, Floats
from roughclust._columns.display import DisplayNames
from roughclust._engine.model import Model
from roughclust._engine.passes import costliest_rows, passes_over
from roughclust._reading.encoding import (
    encode_keeping_values,
    find_groups,
    gather,
    weights_under,
)
from roughclust._render import Grid, Report, show_number
from roughclust._scoring.explain import PRINTED_ROWS, for_chunks, printed_rows
from roughclust._scoring.measure import by_object
from roughclust._scoring.predict import map_rows
from roughclust._scoring.yardsticks import OVERALL_WEIGHT, UNSEEN_ROWS, Yardstick, yardsticks
from roughclust._sources import Frame, open_input
from roughclust._sources.groups import Groups
from roughclust._sources.values import Values
from roughclust._table.bags import AnyTable
from roughclust._table.table import Table
from roughclust._workers import Workers

_PRINTED_COLUMNS = 5


@dataclass(frozen=True, repr=False, eq=False)
class OutlierExplanation(Report):
    """What makes rows odd.

    Attributes:
        columns: The names of the columns in use, in the table's order.
        parts: [row, column]: the column's part in the row's score. Above 0 it is odd.
        sizes: The part that comes from the size of the cluster that suits the row best.
    """

    columns: tuple[Hashable, ...]
    parts: Floats
    sizes: Floats
    _oddest: Array  # the positions of the rows that are printed
    _names: list[str]  # of those rows
    _cells: list[list[Any]]  # [column][printed row]
    _display: DisplayNames

    @property
    def scores(self) -> Floats:
        """The sum of each row's parts and size, as from `outlier_scores`."""
        return self.parts.sum(axis=1) + self.sizes

    def _blocks(self) -> Iterator[str | Grid]:
        for place, name in enumerate(self._names):
            parts, size = self.parts[self._oddest[place]], self.sizes[self._oddest[place]]
            rows = [
                (
                    self._display(self.columns[j]),
                    self._display(self.columns[j], self._cells[j][place]),
                    f"{parts[j]:+.3g}",
                )
                for j in np.argsort(-parts, kind="stable")[:_PRINTED_COLUMNS]
            ]
            rows += [("(cluster size)", "", f"{size:+.3g}")] * bool(size)
            title = f"{name}: score {show_number(parts.sum() + size, 3)}"
            yield Grid(title, ("column", "value", "part"), "<<>", rows)
        yield f"These are the oddest of {len(self.parts):,}. All are in .parts."


class _Cells(NamedTuple):
    """The encoded rows or objects, and what their encoding does not show.

    Each list has an entry for each of `schema.used`. It is an array [row], or the number 0 if all
    of that array would be 0.
    """

    table: AnyTable
    strays: list[Any]  # how many times a cell pays the cost of a stray: see `_stray_costs`
    gaps: list[Any]  # whether the cell is a gap


class _Surprise(NamedTuple):
    """All that makes up the scores of some rows or objects.

    A score is the weighted sum of the row's least costs under the yardsticks, plus the corrections,
    all times the stretch, which makes up for the row's gaps.
    """

    cells: _Cells
    yardsticks: list[Yardstick]
    stray_costs: Floats  # by column
    usual_costs: Floats  # of a cell that is present, by column
    stretch: Floats  # by row

    def corrections(self, rows: slice) -> Iterator[Floats | float]:
        """Yield, for each of `schema.used`, the rows' cost of strays minus the usual cost."""
        for j, amounts in enumerate(zip(self.cells.strays, self.cells.gaps, strict=True)):
            strays, gaps = (x[rows] if np.ndim(x) else x for x in amounts)
            yield self.stray_costs[j] * strays - self.usual_costs[j] * (1 - gaps)


def outlier_scores(model: Model, X: Any, sample_weight: Any, workers: Workers) -> Any:
    """Return the score of each row or object of any source, as `map_rows` does."""
    return map_rows(model, partial(_scores, model, sample_weight), X, ["outlier_score"], workers)


def _scores(model: Model, sample_weight: Any, frame: Frame, workers: Workers) -> Floats:
    return _add_up(_surprise(model, _read(model, frame, sample_weight, workers)), workers)


def scores_of_records(
    model: Model,
    table: AnyTable,
    records: Table,
    values: Sequence[Values],
    groups: Groups | None,
    workers: Workers,
) -> Floats:
    """Return the scores of rows that are already encoded.

    `table` has the rows or objects, and `records` a row for each of the frame's. `values` has each
    input column's cells, as `Kind.prepare` left them.
    """
    return _add_up(_surprise(model, _cells(model, table, records, values, groups)), workers)


def _add_up(surprise: _Surprise, workers: Workers) -> Floats:
    """Add up the parts of each row's score."""
    table = surprise.cells.table
    passes, scores = passes_over(table, workers), np.zeros(table.n_rows)
    for rule, centres, _, weight in surprise.yardsticks:
        scores += weight * passes.least_costs(rule.costs(centres))
    return (scores + sum(surprise.corrections(slice(None)))) * surprise.stretch


def explain_outliers(
    model: Model, X: Any, sample_weight: Any, workers: Workers
) -> OutlierExplanation:
    """Return the outlier scores, split into a part for each column and one for cluster size."""
    schema, frame = model.schema, open_input(X).frame
    surprise = _surprise(model, _read(model, frame, sample_weight, workers))
    table, densities, stretch = surprise.cells.table, surprise.yardsticks, surprise.stretch
    labels = [passes_over(table, workers).label(d.rule.costs(d.centres)) for d in densities]
    parts, sizes = np.zeros((len(schema.in_use), table.n_rows)), np.zeros(table.n_rows)
    for (rule, centres, _, weight), clusters in zip(densities, labels, strict=True):
        sizes += weight * rule.base_costs(centres)[clusters]
    sizes *= stretch
    scores = sizes.copy()

    def explain_chunk(rows: slice, chunk: AnyTable) -> None:
        by_yardstick = [
            rule.cell_costs(chunk, centres, clusters[None, rows].astype(np.int64))
            for (rule, centres, *_), clusters in zip(densities, labels, strict=True)
        ]
        columns = zip(schema.sources, surprise.corrections(rows), *by_yardstick, strict=True)
        for source, part, *costs in columns:
            for density, (cost,) in zip(densities, costs, strict=True):
                part = part + density.weight * cost
            part *= stretch[rows]
            parts[source, rows] += part
            scores[rows] += part

    for_chunks(explain_chunk, model, table, workers)
    oddest = costliest_rows(scores, PRINTED_ROWS) if table.n_rows else np.zeros(0, np.int64)
    names = tuple(column.name for column in schema.in_use)
    return OutlierExplanation(
        names,
        parts.T,
        sizes,
        oddest,
        *printed_rows(schema, frame, table, oddest, workers),
        DisplayNames.of(schema.columns),
    )


def _surprise(model: Model, cells: _Cells) -> _Surprise:
    """Gather what the scores of these cells are made of. The model caches its own share of it."""
    densities = model.remembered(yardsticks)
    stray_costs, usual_stray_costs = model.remembered(_stray_costs)
    usual = usual_stray_costs + sum(density.weight * density.usual for density in densities)
    stretch = _stretch(model.rule.weights, cells.strays, cells.gaps)
    return _Surprise(
        cells, densities, stray_costs, usual, np.broadcast_to(stretch, cells.table.n_rows)
    )


def _stretch(weights: Floats, strays: list[Any], gaps: list[Any]) -> Floats:
    """Return 1 / √(the weighted share of its cells that each row has), or 0 if it has none.

    A sum of fewer cells varies less, and this factor makes up for that.
    """
    columns = zip(weights, gaps, strays, strict=True)
    missing_weight = sum(
        weight * (gap & (stray == 0)) for weight, gap, stray in columns if np.ndim(gap)
    )
    present = 1 - missing_weight / weights.sum()
    return np.where(present > 1e-9, 1 / np.sqrt(np.maximum(present, 1e-9)), 0)


def _stray_costs(model: Model) -> tuple[Floats, Floats]:
    """Return, by column, what a stray costs beyond its code, and the training rows' mean of that.

    A stray is a cell that is far rarer than its encoding shows: an unseen level, a pooled one or a
    wild number. A pooled level counts as rare as the rarest that was kept.
    """
    whole, (costs, shares) = model.statistics.pooled(), np.zeros((2, len(model.schema.used)))
    costs += np.log1p(model.n_rows / UNSEEN_ROWS)
    for j, column in enumerate(model.schema.used):
        if (pool := column.kind.pool) is not None:
            counts = whole.of_column(j)[:-1, 0] + 1e-9
            costs[j], shares[j] = np.log(counts[pool] / counts.min()), counts[pool] / counts.sum()
    costs *= model.rule.weights * (1 + OVERALL_WEIGHT)
    return costs, costs * shares


def _read(model: Model, frame: Frame, sample_weight: Any, workers: Workers) -> _Cells:
    """Encode a frame's rows or objects, and find their strays and gaps."""
    schema = model.schema
    groups = find_groups(schema, frame, workers)
    weights = weights_under(schema, frame, sample_weight, workers) if groups else None
    records, values = encode_keeping_values(schema, frame, weights, workers, model.name)
    for column in schema.used:
        (values[column.position],) = column.kind.prepare([values[column.position]], workers)
    table = gather(schema, records, groups, workers)
    return _cells(model, table, records, list(values.values()), groups)


def _cells(
    model: Model, table: AnyTable, records: Table, values: Sequence[Values], groups: Groups | None
) -> _Cells:
    """Find the strays and gaps of encoded rows. An object has the mean strays of its records."""
    schema, layout, strays = model.schema, model.schema.layout, []
    for j, column in enumerate(schema.used):
        amounts = column.kind.strays(values[schema.sources[j]], records.column(j))
        strays.append(amounts if amounts is not None and amounts.any() else 0)
    if not groups:
        is_skipped = [*layout.skip_missing, *[True] * layout.n_numbers]
        gaps = (skips and records.is_gap(j) for j, skips in enumerate(is_skipped))
        return _Cells(records, strays, [gap if np.any(gap) else 0 for gap in gaps])
    bags, shares = table, by_object(records.weights, groups)
    by_bag = [np.bincount(groups.owners, shares * amounts, bags.n_rows) for amounts in strays]
    return _Cells(bags, by_bag, list(bags.totals.T == 0))  # type: ignore[union-attr]
