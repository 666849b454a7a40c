"""A training table as it was read, with the schema that its cells gave."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._columns.copies import MatrixCopies, without_copies
from roughclust._columns.kinds import Reading
from roughclust._columns.schema import Schema
from roughclust._messages import Message
from roughclust._reading.encoding import encode_into, encode_values
from roughclust._sources.groups import Groups
from roughclust._sources.notation import Hints
from roughclust._sources.values import Factor, Values
from roughclust._table.table import Table
from roughclust._workers import Workers


@dataclass(frozen=True)
class TypedFrame:
    """The rows of positive weight, with each column's cells in the form that its kind takes."""

    schema: Schema
    values: dict[int, Values]  # by position, without the ignored columns and the `copies`
    n_rows: int
    weights: Floats | None
    reading: Reading
    kept: Indices | None = None  # the positions of the rows, if any had weight 0
    # If all weights are equal, this is their value and `weights` is None, so they round nothing.
    weight_unit: float = 1.0
    groups: Groups | None = None
    copies: tuple[MatrixCopies, ...] = ()
    zone: str | None = None  # the time zone of the source's times that have none
    doubt: Message | None = None  # the error for ambiguous weights, from `WeightTotals.doubt`

    @cached_property
    def all_values(self) -> dict[int, Values]:
        """The cells by position, including those of the copies, which are read on first use."""
        values = dict(self.values)
        for copies in self.copies:
            positions = copies.positions.tolist()
            values.update(zip(positions, (f for _, f in copies.read(positions)), strict=True))
        return values

    def encode(self, workers: Workers, drops_levels: bool = False) -> Table:
        """Return the table that the kernels take.

        With `drops_levels`, each column of levels is removed from `values` as it enters the table,
        so that a large table is never in memory twice.
        """
        schema, table = self.schema, self.schema.zeros(self.n_rows, self.weights)
        if schema.covariates and table.covariates:
            cells = {i: self.values[p] for i, p in enumerate(schema.covariates.used_positions)}
            encode_into(table.covariates, schema.covariates, cells, workers)
        positions = schema.used_positions
        is_read = without_copies(len(schema), self.copies)
        cells = {i: self.values[positions[i]] for i in np.flatnonzero(is_read[positions]).tolist()}
        coded = set(positions[: schema.layout.n_columns].tolist() if drops_levels else ())
        for position in [p for p, v in self.values.items() if p in coded and isinstance(v, Factor)]:
            del self.values[position]
        encode_into(table, schema, cells, workers)
        # Copies were never read. Their values get the codes that they have in the original.
        index_in_table = np.full(len(schema), -1)
        index_in_table[positions] = np.arange(len(positions))
        for copies in self.copies:
            if (original := index_in_table[copies.original]) >= 0:
                codes = copies.codes(table.column(original))
                table.narrow[index_in_table[copies.positions], : self.n_rows] = codes
        return table

    def encode_under(self, schema: Schema, workers: Workers) -> Table:
        """Return the rows encoded under another schema of the same columns."""
        cells = self.all_values
        values = [c.interpret(cells[c.position], Hints(zone=self.zone)) for c in schema.inputs]
        return encode_values(schema, values, self.n_rows, self.weights, workers).table
