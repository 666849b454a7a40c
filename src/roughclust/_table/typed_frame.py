"""A training table as it was read, with the schema that its cells gave."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._table.encoding import encode_values
from roughclust._table.inputs import Frame
from roughclust._table.inputs.groups import Groups, read_groups
from roughclust._table.kinds import Reading
from roughclust._table.kinds.evidence import TableEvidence
from roughclust._table.kinds.grammar import FEW_LEVELS, read_columns
from roughclust._table.kinds.reading import positions_to_read
from roughclust._table.kinds.recognition import all_columns, recognise, remove_gap_codes
from roughclust._table.notation import NO_HINTS
from roughclust._table.schema import Schema
from roughclust._table.table import Table
from roughclust._table.values import Factor, Numbers, Values
from roughclust._table.weights import read_weights
from roughclust._workers import Workers

_LEAST_SUMMED = 3  # rows


@dataclass(frozen=True)
class TypedFrame:
    """The rows of positive weight. `kept` has their positions, if any row was left out.

    Weights that are all equal become `weight_unit`, so that they cannot change any rounding.
    """

    schema: Schema
    values: dict[int, Values]  # by column position, without the ignored columns
    n_rows: int
    weights: Floats | None
    reading: Reading
    kept: Indices | None = None
    weight_unit: float = 1.0
    groups: Groups | None = None

    def encode(self, workers: Workers, schema: Schema | None = None) -> Table:
        """Under its own schema, or another of the same columns."""
        values = [self.values[column.position] for column in (schema or self.schema).in_use]
        if schema:
            values = [c.interpret(v, NO_HINTS) for c, v in zip(schema.in_use, values, strict=True)]
        return encode_values(
            schema or self.schema, values, self.n_rows, self.weights, workers
        ).table


def read_frame(frame: Frame, reading: Reading, sample_weight: Any, workers: Workers) -> TypedFrame:
    n_rows = frame.n_rows
    check_not_empty(n_rows, len(frame.names))
    if isinstance(sample_weight, str) and (position := frame.find(sample_weight)) is not None:
        reading = replace(reading, weight=frame.names[position])
    given, group = reading.given_roles(frame.names), reading.find_group(frame.names)
    groups = None if group is None else read_groups(frame, group, workers)
    # If each object has one record, the table is read as one of rows.
    has_bags = groups is not None and len(groups.ids) < n_rows
    positions = positions_to_read(len(frame.names), given)
    values = dict(zip(positions, frame.read(positions, workers), strict=True))

    weights = read_weights(frame, sample_weight, workers)
    kept: Indices | None = None
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        if not len(kept):
            raise ValueError("sample_weight is zero for every row. One weight must be above zero.")
        values = {position: column.take(kept) for position, column in values.items()}
        weights, n_rows = weights.take(kept), len(kept)
        groups = groups and replace(groups, owners=groups.owners[kept])
    weight_unit = 1.0
    if weights is not None and (weights == weights[0]).all():
        # A record's weight is only its share of its object.
        weight_unit, weights = 1.0 if groups else float(weights[0]), None

    owners = groups.owners if groups and has_bags else None
    requests = reading.requests(frame.names, given, frame.hints)
    notations = read_columns(values, requests, frame.hints, weights, keeps_unique=has_bags)
    if frame.hints.is_file:
        _refuse_totals(list(values.values()))
    factors = remove_gap_codes(values, notations, given, reading, workers)
    table = TableEvidence(reading, weights, n_rows, has_bags)
    gap_levels = reading.gap_levels(frame.names)
    recognised = recognise(values, factors, given, gap_levels, table, workers, owners)
    columns = all_columns(frame.names, recognised, values, notations, given, reading)
    schema = Schema(columns, frame.is_named, frame.library, group)
    return TypedFrame(schema, values, n_rows, weights, reading, kept, weight_unit, groups)


def check_not_empty(n_rows: int, n_columns: int) -> None:
    if not (n_rows and n_columns):
        raise ValueError(
            f"The table has 0 {'feature(s)' if n_rows else 'sample(s)'} "
            f"(shape={n_rows, n_columns}) while a minimum of 1 is required."
        )


def _refuse_totals(columns: list[Values]) -> None:
    """A last row in which most numbers are the sum of those above.

    One such number may be chance, as in 1, 1, 2, 4, so it counts only in a long table, or if
    the row lacks the others' levels.
    """
    measured = [
        c for c in columns if isinstance(c, Numbers) and not c.time and len(c) > _LEAST_SUMMED
    ]
    filled = [c for c in measured if np.nan_to_num(c.take(np.array([-1])).floats()[0])]
    totals = []
    for column in filled:
        numbers = np.nan_to_num(column.floats())
        with np.errstate(all="ignore"):
            is_sum = abs(numbers[:-1].sum() - numbers[-1]) <= 1e-4 * abs(numbers[-1])
        if is_sum and np.count_nonzero(numbers[:-1]) >= _LEAST_SUMMED:
            totals.append(column.name)
    if 2 * len(totals) <= len(filled):
        return
    factors = [c for c in columns if isinstance(c, Factor) and 0 < 2 * len(c.levels) <= len(c)]
    if (
        len(totals) > 1
        or any(np.count_nonzero(c.codes == c.codes[-1]) == 1 for c in factors)
        or len(columns[0]) > FEW_LEVELS
    ):
        raise ValueError(
            f"The last row holds totals: its {totals[0]!r} is the sum of the rows above. Remove it."
        )
