"""The table in the form that the papers' column weightings and seeders are defined on."""

from dataclasses import dataclass

import numpy as np

from roughclust._arrays import Array, Floats, Indices
from roughclust._columns.kinds.scales import is_constant
from roughclust._core.scaling import number_range
from roughclust._reading.typed_frame import TypedFrame
from roughclust._sources.values import MOST_NARROW_LEVELS
from roughclust._table.table import Layout, Table
from roughclust._workers import Workers


@dataclass(frozen=True)
class InformationTable:
    """A table without gaps, which is the "information system" of the papers.

    In `codes`, a gap is one more level. `numbers` are float64 from 0 to 1, and a gap among them is
    its column's mean. `positions` has the user's position of each categorical column, and then of
    each numeric one.
    """

    codes: Table
    numbers: Floats  # [row, column]
    positions: Indices
    source: TypedFrame | Table

    @property
    def n_rows(self) -> int:
        return self.codes.n_rows

    @property
    def row_weights(self) -> Floats:
        return self.codes.weights_or_ones()

    def order(self) -> Array:
        """Return the `Table.order` of the source's rows.

        `codes.order` would not do, since those codes depend on which levels came first.
        """
        source = self.source
        return (source if isinstance(source, Table) else source.encode(Workers())).order

    @classmethod
    def of_frame(cls, frame: TypedFrame, keeps_numbers: bool) -> "InformationTable":
        """Return the table of all columns but identifiers, covariates and ignored ones.

        Numbers are binned, unless `keeps_numbers` is set and the model takes numbers.
        """
        coded: dict[int, tuple[Array, int]] = {}
        measured: dict[int, Floats] = {}
        all_values = frame.all_values
        keeps_numbers &= frame.reading.mixed
        for column in frame.schema.shown:
            values = all_values[column.position]
            cells = column.kind.for_papers(values, keeps_numbers, frame.weights, frame.reading)
            if isinstance(cells, tuple):
                coded[column.position] = cells
            else:
                measured[column.position] = cells
        order = sorted(coded, key=lambda position: coded[position][1] > MOST_NARROW_LEVELS)
        codes = table_of_codes([coded[p] for p in order], frame.n_rows, frame.weights)
        numbers = unit_numbers(list(measured.values()), frame.n_rows, frame.weights)
        return cls(codes, numbers, np.array([*order, *measured], np.int64), frame)

    @classmethod
    def of_table(cls, table: Table) -> "InformationTable":
        """Return the columns of an encoded table, in its order."""
        layout = Layout(table.layout.missing_codes.tolist(), 0, skip_missing=False)
        codes = Table(
            layout, table.narrow, table.wide, table.numbers[:0], table.n_rows, table.weights
        )
        columns = list(table.numbers[:, : table.n_rows].astype(np.float64))
        numbers = unit_numbers(columns, table.n_rows, table.weights)
        return cls(codes, numbers, np.arange(table.width), table)


def table_of_codes(columns: list[tuple[Array, int]], n_rows: int, weights: Floats | None) -> Table:
    """Return the table of these (codes, highest code) pairs, with the narrow columns first."""
    columns = sorted(columns, key=lambda column: column[1] > MOST_NARROW_LEVELS)
    layout = Layout([highest for _, highest in columns], 0, skip_missing=False)
    table = Table.zeros(layout, n_rows, weights)
    for i, (codes, _) in enumerate(columns):
        table.column(i)[:] = codes
    return table


def unit_numbers(columns: list[Floats], n_rows: int, weights: Floats | None) -> Floats:
    """Return the columns as [row, column], each from 0 to 1. A gap is its column's mean."""
    numbers = np.zeros((len(columns), n_rows))
    for column, out in zip(columns, numbers, strict=True):
        low, high, n_missing = number_range(column)
        if n_missing == len(column) or is_constant(low, high):
            continue
        np.divide(column / 2 - low / 2, high / 2 - low / 2, out=out)
        if n_missing:
            present = ~np.isnan(out)
            known_weights = None if weights is None else weights[present]
            out[~present] = np.average(out[present], weights=known_weights)
    return np.ascontiguousarray(numbers.T)
