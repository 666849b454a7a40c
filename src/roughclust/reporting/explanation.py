"""Why rows got their cluster and not the runner-up, column by column."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._engine.model import Model
from roughclust._engine.rules import ShareRule
from roughclust._table.encode import locate_columns
from roughclust._table.frames import open_frame
from roughclust._table.schema import Schema
from roughclust._table.table import Table
from roughclust._table.values import as_factor
from roughclust._workers import Workers
from roughclust.reporting.render import Grid, Report, show, show_number

PRINTED_ROWS = 10
_PRINTED_COLUMNS = 12


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Report):
    """Each column's part in each row's choice of cluster.

    Attributes:
        labels: Each row's cluster, as from `predict`.
        runners_up: Its next cheapest cluster. Both are −1 for a row with no usable cell.
        columns: The names of the columns in use, in the table's order.
        parts: [row, column]: the column's cost in the runner-up, less that in the row's cluster.
            A positive part speaks for the row's cluster.
        priors: The part of the two clusters' sizes. It is 0 except in `LatentClass`.
    """

    labels: Codes
    runners_up: Codes
    columns: tuple[Hashable, ...]
    parts: Floats
    priors: Floats
    _names: list[str]  # of the rows that are printed
    _cells: list[list[Any]]  # [column][printed row]

    @property
    def margins(self) -> Floats:
        """The sum of a row's parts and prior: the difference of its two costs in `transform`."""
        return self.parts.sum(axis=1) + self.priors

    def _blocks(self) -> Iterator[str | Grid]:
        for row, name in enumerate(self._names):
            is_blank = self.labels[row] < 0
            yield f"{name} has no usable cell, so no cluster." if is_blank else self._grid(row)
        if len(self.labels) > PRINTED_ROWS:
            yield f"{len(self.labels) - PRINTED_ROWS:,} more are in .parts."
        if not len(self.labels):
            yield "No rows."

    def _grid(self, row: int) -> Grid:
        parts, label, other = self.parts[row], self.labels[row], self.runners_up[row]
        largest = np.argsort(-np.abs(parts), kind="stable")
        shown, rest = largest[:_PRINTED_COLUMNS], largest[_PRINTED_COLUMNS:]
        lines = [(show(self.columns[j]), show(self._cells[j][row]), parts[j]) for j in shown]
        lines.sort(key=lambda line: -line[2])
        if len(rest):
            lines.append((f"({len(rest):,} more)", "", parts[rest].sum()))
        if self.priors[row]:
            lines.append(("(cluster sizes)", "", self.priors[row]))
        margin = show_number(parts.sum() + self.priors[row], 3)
        return Grid(
            f"{self._names[row]}: cluster {label} rather than {other}, by {margin}",
            ("column", "value", "part", "speaks for"),
            "<<>>",
            [
                (name, cell, f"{part:+.3g}", str(label if part > 0 else other))
                if part
                else (name, cell, "0", "")
                for name, cell, part in lines
            ],
        )


def explain(model: Model, rows: Any, table: Table, workers: Workers) -> Explanation:
    """`table` is the user's `rows`, encoded."""
    labels = model.labels(table, workers)
    runners_up = find_runners_up(labels, model.distances(table, workers))
    # A blank row compares cluster −1 with itself, so its parts are 0.
    pairs = model.order[np.stack([labels, runners_up])]
    used = model.schema.used
    places = np.argsort([column.position for column in used])
    parts = np.empty((len(used), table.n_rows))
    for place, (own, other) in zip(places.argsort(), _cell_costs(model, table, pairs), strict=True):
        parts[place] = other - own
    priors = np.zeros(table.n_rows)
    if isinstance(model.rule, ShareRule):
        own, other = model.rule.base_costs(model.centres)[pairs] * model.rule.unit
        priors += other - own
    cells = _first_cells(model.schema, rows, workers) if table.n_rows else [[] for _ in used]
    return Explanation(
        labels,
        runners_up,
        tuple(used[j].name for j in places),
        parts.T,
        priors,
        [f"Row {row}" for row in range(len(cells[0]))],
        [cells[j] for j in places],
    )


def find_runners_up(labels: Codes, distances: Floats) -> Codes:
    """Each row's cheapest cluster but its own. Overwrites `distances`."""
    if distances.shape[1] < 2:
        raise ValueError("explain compares two clusters, but this model has only one.")
    distances[np.arange(len(labels)), labels] = np.inf
    return np.where(labels < 0, -1, distances.argmin(axis=1)).astype(np.int32)


def _cell_costs(model: Model, table: Table, clusters: Any) -> Iterator[Floats]:
    """For each column, what each row's cell costs in `clusters[:, row]`."""
    rule, centres, layout = model.rule, model.centres, table.layout
    by_level = rule.level_costs(centres) if isinstance(rule, ShareRule) else None
    for j in range(layout.n_columns):
        codes = table.column(j).astype(np.int64)
        if by_level is None:
            costs = codes != centres.modes[j, clusters]
        else:
            costs = by_level[layout.starts[j] + codes, clusters]
        is_skipped = layout.skip_missing & (codes == layout.missing_codes[j])
        yield np.where(is_skipped, 0.0, rule.gamma * rule.weights[j] * costs)
    terms = np.broadcast_arrays(centres.means, *rule.number_terms(centres))
    for numbers, means, precisions, offsets in zip(table.numbers, *terms, strict=True):
        gaps = numbers[: table.n_rows] - means[clusters]
        yield np.where(np.isnan(gaps), 0.0, precisions[clusters] * gaps**2 + offsets[clusters])


def _first_cells(schema: Schema, rows: Any, workers: Workers) -> list[list[Any]]:
    """The cells as the user gave them: encoding rounds numbers and forgets unseen levels."""
    frame = open_frame(rows)
    first, cells = np.arange(min(frame.n_rows, PRINTED_ROWS)), []
    columns = frame.read(locate_columns(schema, frame), workers)
    for values in columns:
        factor = as_factor(values.take(first))
        cells.append([factor.levels[code - 1] if code else None for code in factor.codes.tolist()])
    return cells
