"""Why rows got their cluster and not the runner-up, column by column."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from roughclust._arrays import Codes, Floats, Indices
from roughclust._columns.display import DisplayNames
from roughclust._columns.kinds import Column
from roughclust._columns.schema import Schema
from roughclust._engine.model import Model
from roughclust._reading.encoding import find_groups
from roughclust._render import Grid, Report, show, show_cluster, show_number
from roughclust._sources import Frame, open_input
from roughclust._sources.values import as_factor
from roughclust._table.bags import AnyTable, Bags
from roughclust._workers import Workers, spans

_CHUNK_DISTANCES = 2**20
# A chunk of this many rows stays in cache. A power of two would put its columns in the same cache
# sets.
_CHUNK_ROWS = 10_000
PRINTED_ROWS = 10
_PRINTED_COLUMNS = 12


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Report):
    """Each column's part in each row's choice of cluster.

    Attributes:
        labels: Each row's cluster, as from `predict`.
        runners_up: Its next cheapest cluster. Both are −1 for a row with no usable cell.
        columns: The names of the columns in use, in the table's order, and then of any covariates.
        parts: [row, column]: the column's cost in the runner-up, less that in the row's cluster.
            A positive part speaks for the row's cluster.
        priors: The part that comes from the two clusters' sizes. It is 0 except in `LatentClass`.
            With covariates it is that of an average row, from which their parts are measured.
    """

    labels: Codes
    runners_up: Codes
    columns: tuple[Hashable, ...]
    parts: Floats
    priors: Floats
    _names: list[str]  # of the rows that are printed
    _cells: list[list[Any]]  # [column][printed row]
    _clusters: list[str]
    _display: DisplayNames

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
        """Return the printed table of one row, with the columns of the largest parts."""
        parts, label, other = self.parts[row], self.labels[row], self.runners_up[row]
        largest = np.argsort(-np.abs(parts), kind="stable")
        shown, rest = largest[:_PRINTED_COLUMNS], largest[_PRINTED_COLUMNS:]
        cells = [(self.columns[j], self._cells[j][row], parts[j]) for j in shown]
        lines = [(self._display(c), self._display(c, cell), part) for c, cell, part in cells]
        lines.sort(key=lambda line: -line[2])
        if len(rest):
            lines.append((f"({len(rest):,} more)", "", parts[rest].sum()))
        if self.priors[row]:
            lines.append(("(cluster sizes)", "", self.priors[row]))
        margin = show_number(parts.sum() + self.priors[row], 3)
        return Grid(
            f"{self._names[row]}: cluster {self._clusters[label]} rather than "
            f"{self._clusters[other]}, by {margin}",
            ("column", "value", "part", "speaks for"),
            "<<>>",
            [
                (name, cell, f"{part:+.3g}", str(label if part > 0 else other))
                if part
                else (name, cell, "0", "")
                for name, cell, part in lines
            ],
        )


def explain(model: Model, X: Any, sample_weight: Any, workers: Workers) -> Explanation:
    """Return each column's part in each row's choice of its cluster over the runner-up."""
    if model.n_clusters < 2:
        raise ValueError("explain compares two clusters, but this model has only one.")
    schema, frame = model.schema, open_input(X).frame
    table = model.encode(frame, sample_weight, workers)
    labels = model.labels(table, workers)
    runners_up, parts = np.empty_like(labels), np.zeros((len(schema.inputs), table.n_rows))
    sources = schema.sources
    if schema.covariates:
        sources = np.append(sources, len(schema.in_use) + schema.covariates.sources)

    def explain_chunk(rows: slice, chunk: AnyTable) -> None:
        runners_up[rows] = _runners_up(model, chunk, labels[rows])
        # A blank row compares −1 with itself, so its parts are 0.
        clusters = np.stack([labels[rows], runners_up[rows]])
        costs = chain(model.cell_costs(chunk, clusters), model.covariate_costs(chunk, clusters))
        for source, (in_cluster, in_runner_up) in zip(sources, costs, strict=True):
            parts[source, rows] += in_runner_up - in_cluster

    for_chunks(explain_chunk, model, table, workers)
    base_costs = model.base_costs
    names, cells = printed_rows(schema, frame, table, np.arange(table.n_rows), workers)
    return Explanation(
        labels,
        runners_up,
        tuple(column.name for column in schema.inputs),
        parts.T,
        base_costs[runners_up] - base_costs[labels],
        names,
        cells,
        [show_cluster(c, model.given_name(c)) for c in range(model.n_clusters)],
        DisplayNames.of(schema.columns),
    )


def for_chunks(
    function: Callable[[slice, AnyTable], None], model: Model, table: AnyTable, workers: Workers
) -> None:
    """Call the function with each range of rows and its table, on any threads."""

    def run(span: tuple[int, int]) -> None:
        function(slice(*span), table.take(np.arange(*span)))

    size = max(min(_CHUNK_ROWS, _CHUNK_DISTANCES // model.n_clusters), 1)
    workers.map(run, spans(table.n_rows, size), table.n_rows * len(model.schema.used))


def _runners_up(model: Model, table: AnyTable, labels: Codes) -> Indices:
    """Return each row's cheapest cluster other than its own."""
    distances = model.distances(table, Workers())
    distances[np.arange(table.n_rows), labels] = np.inf
    return np.where(labels < 0, -1, distances.argmin(axis=1))


def printed_rows(
    schema: Schema, frame: Frame, table: AnyTable, rows: Indices, workers: Workers
) -> tuple[list[str], list[list[Any]]]:
    """Return the names of the first few of these rows or objects, and their [column][row] cells."""
    rows = rows[:PRINTED_ROWS]
    if isinstance(table, Bags) and (groups := find_groups(schema, frame, workers)):
        names = [f"Object {show(name)}" for name in groups.ids[rows]]
        return names, _commonest_items(schema, table.dense(rows))
    return [f"Row {row}" for row in rows], _cells(schema, frame, rows, workers)


def _cells(schema: Schema, frame: Frame, rows: Indices, workers: Workers) -> list[list[Any]]:
    """Return the cells as the user gave them. Encoding rounds numbers and forgets unseen levels."""
    if not frame.n_rows:
        return [[] for _ in schema.inputs]
    factors = (as_factor(values.take(rows)) for values, _ in schema.read(frame, workers))
    return [[f.levels[code - 1] if code else None for code in f.codes.tolist()] for f in factors]


def _commonest_items(schema: Schema, shares_by_object: Floats) -> list[list[Any]]:
    """Return each object's commonest value and its share, as text by [column][object].

    `shares_by_object` is [object, slot].
    """
    firsts = np.unique(schema.sources, return_index=True)[1].tolist()

    def commonest(column: Column, shares: Floats) -> str | None:
        level = column.kind.level_at(int(shares.argmax()))
        return f"{column.display_name(level)} ({shares.max():.0%})" if shares.any() else None

    return [
        [
            commonest(schema.used[j], shares)
            for shares in shares_by_object[:, schema.layout.slots(j)]
        ]
        for j in firsts
    ]
