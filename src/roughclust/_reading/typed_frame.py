"""A training table as it was read, with the schema that its cells gave."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._checks import warn
from roughclust._columns.alike import Alike
from roughclust._columns.evidence import TableEvidence
from roughclust._columns.kinds import Reading
from roughclust._columns.reading import positions_to_read
from roughclust._columns.recognition import all_columns, recognise, remove_gap_codes
from roughclust._columns.schema import Copies, Schema
from roughclust._messages import Argument, Message, Parameter
from roughclust._reading.encoding import encode_into, encode_values
from roughclust._reading.weights import find_cap, raw_weights, read_weights
from roughclust._sources import Frame
from roughclust._sources.groups import Groups, read_groups
from roughclust._sources.notation import NO_HINTS, Hints
from roughclust._sources.values import Factor, Numbers, Values
from roughclust._table.table import Table
from roughclust._text import FEW_LEVELS, read_columns
from roughclust._workers import Workers
from roughclust.exceptions import ReadingWarning

_LEAST_SUMMED = 3  # rows


@dataclass(frozen=True)
class TypedFrame:
    """The rows of positive weight. `kept` has their positions, if any row was left out.

    Weights that are all equal become `weight_unit`, so that they cannot change any rounding.
    """

    schema: Schema
    values: dict[int, Values]  # by column position, without the ignored columns and the followers
    n_rows: int
    weights: Floats | None
    reading: Reading
    kept: Indices | None = None
    weight_unit: float = 1.0
    groups: Groups | None = None
    alike: Alike = field(default_factory=Alike)
    zone: str | None = None  # of the source's naive times

    def all_values(self) -> dict[int, Values]:
        factors: dict[int, Factor] = {}
        self.alike.release(self.alike.all_followers(), self.values, factors)
        self.values.update(factors)
        return self.values

    def encode(self, workers: Workers, drops_levels: bool = False) -> Table:
        """If it `drops_levels`, each factor leaves `values`, and memory, as it enters the table."""
        schema, table = self.schema, Table.zeros(self.schema.layout, self.n_rows, self.weights)
        positions = schema.used_positions
        is_read = np.ones(len(schema), bool)
        is_read[self.alike.all_followers()] = False
        cells = {i: self.values[positions[i]] for i in np.flatnonzero(is_read[positions]).tolist()}
        coded = set(positions[: schema.layout.n_columns].tolist() if drops_levels else ())
        for position in [p for p, v in self.values.items() if p in coded and isinstance(v, Factor)]:
            del self.values[position]
        encode_into(table, schema, cells, workers)
        if self.alike.followers:
            places = np.full(len(schema), -1)
            places[positions] = np.arange(len(positions))
            for leader, followers in self.alike.followers.items():
                if places[leader] >= 0:
                    codes = self.alike.translated(leader, table.column(places[leader]))
                    table.narrow[places[followers], : self.n_rows] = codes
        return table

    def encode_under(self, schema: Schema, workers: Workers) -> Table:
        """Another schema of the same columns."""
        cells = self.all_values()
        values = [c.interpret(cells[c.position], Hints(zone=self.zone)) for c in schema.in_use]
        return encode_values(schema, values, self.n_rows, self.weights, workers).table


def read_frame(frame: Frame, reading: Reading, sample_weight: Any, workers: Workers) -> TypedFrame:
    n_rows = frame.n_rows
    check_not_empty(n_rows, len(frame.names))
    if isinstance(sample_weight, str) and (position := frame.find(sample_weight)) is not None:
        reading = replace(reading, weight=frame.names[position])
    given, group = reading.given_roles(frame.names), reading.find_group(frame.names)
    groups = None if group is None else read_groups(frame, group, workers)
    # If each object has one record, the table is read as one of rows.
    has_bags = groups is not None and len(groups.ids) < n_rows
    cap = None
    if (
        has_bags
        and reading.caps_quantities
        and sample_weight is not None
        and (cap := find_cap(raw_weights(frame, sample_weight, workers)))
    ):
        warn(
            Message(
                f"A few quantities dwarf the rest, so those above {cap:g} count as {cap:g}. "
                "To keep them, pass ",
                Argument("gaps", []),
                ".",
            ),
            ReadingWarning,
        )
    weights = read_weights(frame, sample_weight, workers, cap)
    requests = reading.requests(frame.names, given, frame.hints)
    gap_levels = reading.gap_levels(frame.names)
    is_plain = not (groups or frame.hints != NO_HINTS) and (weights is None or weights.all())
    alike = Alike(frame, requests.keys() | gap_levels.keys()) if is_plain else Alike()
    positions = positions_to_read(len(frame.names), given, alike.all_followers())
    values = dict(zip(positions, frame.read(positions, workers), strict=True))
    kept: Indices | None = None
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        if not len(kept):
            raise ValueError(
                Message(
                    Parameter("sample_weight"),
                    " is zero for every row. One weight must be above zero.",
                )
            )
        values = {position: column.take(kept) for position, column in values.items()}
        weights, n_rows = weights.take(kept), len(kept)
        groups = groups and replace(groups, owners=groups.owners[kept])
    weight_unit = 1.0
    if weights is not None and not groups and (weights == weights[0]).all():
        weight_unit, weights = float(weights[0]), None

    owners = groups.owners if groups and has_bags else None
    notations = read_columns(values, requests, frame.hints, weights, keeps_unique=has_bags)
    if frame.hints.is_file:
        _refuse_totals(list(values.values()))
    factors = remove_gap_codes(values, notations, given, reading, workers, alike)
    table = TableEvidence(reading, weights, n_rows, has_bags)
    recognised = recognise(values, factors, given, gap_levels, table, workers, alike, owners)
    columns = all_columns(frame.names, recognised, values, notations, given, reading)
    copies = Copies(frame.names, alike.originals([column.position for column in columns]))
    schema = Schema(columns, frame.is_named, frame.library, group, copies, cap)
    return TypedFrame(
        schema, values, n_rows, weights, reading, kept, weight_unit, groups, alike, frame.hints.zone
    )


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
