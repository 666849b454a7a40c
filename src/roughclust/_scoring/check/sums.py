"""What `check` sums over each part of a table, and the faults that it meets while reading."""

import math
from collections.abc import Container, Hashable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Floats, Indices, Mask
from roughclust._columns.gap_codes import Suspect, find_gap_codes
from roughclust._columns.kinds import Column, Unseen
from roughclust._columns.kinds.base import name_of_numbers
from roughclust._columns.kinds.levels import name_of_type
from roughclust._columns.kinds.scales import Scale
from roughclust._columns.kinds.shifts import Finding
from roughclust._columns.schema import Schema
from roughclust._core.scaling import bent_moments
from roughclust._engine.model import Model
from roughclust._engine.passes import passes_over
from roughclust._engine.statistics import Statistics
from roughclust._messages import Message, ReadArgument
from roughclust._reading.encoding import encode_values, find_groups, gather
from roughclust._reading.weights import raw_weights
from roughclust._scoring.check.far_values import NO_FAR_VALUES, FarValues, count_far_values
from roughclust._scoring.check.links import count_pairs
from roughclust._scoring.measure import by_object
from roughclust._sources import Frame
from roughclust._sources.values import Factor, Numbers, Values
from roughclust._table.measures import pooled
from roughclust._table.table import Table
from roughclust._text.privacy import without_private_cells
from roughclust._workers import Workers

_EXAMINED = 100  # The types of so many levels stand for those of the whole column.


class ColumnSums(NamedTuple):
    """The sums of one column over some rows."""

    gaps: float  # the weight of the rows in which it is missing
    n_present: int
    unseen: Unseen | None
    tallies: list[Floats]  # of each of its parts
    moments: Floats  # the weight, mean and deviation of its plain numbers, if it is measured
    far: FarValues

    def merge(self, other: "ColumnSums") -> "ColumnSums":
        n_present, unseen = self.n_present + other.n_present, self.unseen or other.unseen
        if unseen:
            count = sum(part.unseen.n_cells for part in (self, other) if part.unseen)
            unseen = unseen._replace(n_cells=count, share=count / n_present)
        return ColumnSums(
            self.gaps + other.gaps,
            n_present,
            unseen,
            list(map(np.add, self.tallies, other.tallies)),
            np.array(pooled(*np.column_stack([self.moments, other.moments]))),
            self.far.merge(other.far),
        )


class Sums(NamedTuple):
    """The sums of some rows. A column that cannot be read has a finding in place of its sums.

    A row counts with its weight. With a `group`, it counts with its share of its object's weight,
    so that each object counts once. The last three fields are known only if every column was read.
    """

    n_rows: int = 0
    findings: tuple[Finding, ...] = ()
    columns: Mapping[Hashable, ColumnSums] = {}
    weight: float = 0.0  # the sum of the rows' weights
    total: float = 0.0  # the sum of what they count
    squares: float = 0.0  # the sum of the squares of what each row, or each object, counts
    heaviest: float = 0.0  # the most that one row counts
    statistics: Statistics | None = None  # by label
    pairs: tuple[Floats, ...] = ()  # from `count_pairs`
    blank: float = 0.0  # the weight of the rows that have no usable cell

    @property
    def unit(self) -> float:
        """The factor that makes the weights sum to Kish's number of independent draws."""
        return self.total / max(self.squares, 1e-300)

    def merge(self, other: "Sums") -> "Sums":
        """Return the sums of both parts. One without rows matters only if neither has any."""
        if not self.n_rows:
            return other if other.n_rows or other.findings else self
        if not other.n_rows:
            return self
        findings = {(f.kind, f.column, f.is_problem): f for f in other.findings + self.findings}
        return Sums(
            self.n_rows + other.n_rows,
            tuple(findings.values()),
            {n: c.merge(other.columns[n]) for n, c in self.columns.items() if n in other.columns},
            self.weight + other.weight,
            self.total + other.total,
            self.squares + other.squares,
            max(self.heaviest, other.heaviest),
            self.statistics + other.statistics if self.statistics and other.statistics else None,
            tuple(map(np.add, self.pairs, other.pairs)),
            self.blank + other.blank,
        )


def capped_weights(model: Model, frame: Frame, sample_weight: Any, workers: Workers) -> Floats:
    """Return the rows' weights, of which none is above the fit's cap on a record's quantity."""
    weights = raw_weights(frame, sample_weight, workers)
    return np.minimum(weights, model.schema.cap) if model.schema.cap else weights


def sum_part(model: Model, sample_weight: Any, _: int, frame: Frame, workers: Workers) -> Sums:
    """Read, encode and label one part of the table, and return its sums and faults."""
    schema = model.schema
    if frame.is_void:
        return Sums()
    try:
        positions = schema.positions_in(frame)
    except ValueError as error:
        return Sums(frame.n_rows, (Finding("table", None, str(error)),))
    fault = partial(_fault, schema, frame, positions)
    try:
        groups = find_groups(schema, frame, workers)
    except (ValueError, TypeError) as error:
        return Sums(frame.n_rows, (fault(schema.column_at(schema.group or 0).name, error),))
    is_fitted_weight = sample_weight is not None and sample_weight is schema.weights_for(None, None)
    if groups and is_fitted_weight and frame.find(sample_weight.source) is None:
        return Sums(frame.n_rows, (fault(sample_weight.source),))
    weights = capped_weights(model, frame, sample_weight, workers)
    draws = by_object(weights, groups) if groups else weights
    is_weighted = bool(groups) or sample_weight is not None
    records = schema.zeros(frame.n_rows, weights if is_weighted else None)
    columns, has_weight, has_cell = {}, draws.any(), np.zeros(frame.n_rows, bool)
    findings: list[Finding] = []
    # Each column is read on its own, so that its faults hide no other's.
    for column, indices, encoded in _places(schema, records):
        if absent := [name for name in column.names_read if name not in positions]:
            findings += map(fault, absent)
            continue
        try:
            sources = [positions[name] for name in column.names_read]
            raw = column.kind.combine(frame.read(sources, workers))
            values = column.interpret(raw, frame.hints_at(positions[column.name]))
            (prepared,) = column.kind.prepare([values], workers)
            alone, unseen_cells = encode_values(
                schema.alone(column), [prepared], frame.n_rows, None, workers
            )
        except (ValueError, TypeError) as error:
            findings.append(fault(column.name, error))
            continue
        for part, index in enumerate(indices):
            encoded.column(index)[:] = alone.column(part)
        unseen, is_known = unseen_cells.get(column.name), ~values.is_gap()
        has_cell |= is_known & (encoded is records)  # covariates alone give no label
        columns[column.name] = _sum_column(
            model, column, prepared, alone, is_known, weights, draws if is_weighted else None
        )._replace(unseen=unseen)
        if has_weight:
            findings += _reading_findings(column, raw, values, unseen, frame.hints.is_file)
    squares = draws.sum() if groups else np.square(draws).sum()
    totals = weights.sum(), draws.sum(), squares, draws.max(initial=0)
    sums = Sums(frame.n_rows, tuple(findings), columns, *totals)
    if len(columns) < len(schema.inputs) or not frame.n_rows:
        return sums
    table = gather(schema, records, groups, workers)
    labels = model.labels(table, workers)
    has_cell[schema.blank_rows(records)] = False  # rows whose levels are all unseen
    return sums._replace(
        statistics=passes_over(table, workers).count(labels, model.n_clusters),
        pairs=tuple(count_pairs(model, records, weights)),
        blank=weights[~has_cell].sum(),
    )


def _fault(
    schema: Schema,
    frame: Frame,
    present: Container[Hashable],
    name: Hashable,
    error: Exception | None = None,
) -> Finding:
    """Return the finding of a column that gave this error, or is not among those `present`."""
    if error and name in present:
        return Finding("type", name, without_private_cells(error))
    return Finding("absent", name, f"The column is absent.{schema.suggest(name, frame)}")


def _reading_findings(
    column: Column, raw: Values, values: Values, unseen: Unseen | None, is_file: bool
) -> Iterator[Finding]:
    """Yield any change of a column's type, and any new codes for gaps.

    `raw` has its cells as they came, and `values` as they were parsed. Where text is expected, only
    the parsed type is compared, and a harmless change is not mentioned.
    """
    is_text_expected = is_file or column.notation.is_text
    changes = _type_change(column, values if is_text_expected else raw, unseen)
    yield from (change for change in changes if change.is_problem or not is_text_expected)
    yield from _new_gap_codes(column, values)


def _places(schema: Schema, records: Table) -> Iterator[tuple[Column, Indices, Table]]:
    """Yield each of the schema's `inputs`, the indices of its parts, and the table that has them.

    That table is `records`, or for a covariate `records.covariates`.
    """
    for layer, encoded in zip(schema.layers, records.layers, strict=True):
        for column, indices in zip(layer.in_use, layer.parts_of_columns(), strict=True):
            yield column, indices, encoded


def _sum_column(
    model: Model,
    column: Column,
    values: Values,
    encoded: Table,
    is_known: Mask,
    weights: Floats,
    draws: Floats | None,
) -> ColumnSums:
    """Return one column's sums, without its unseen levels.

    `encoded` has just its parts. `draws` is None if every row counts once.
    """
    n_present = int(np.count_nonzero(is_known))
    rows = slice(None) if n_present == len(is_known) else is_known
    known_draws = None if draws is None else draws[rows]
    tallies = [
        part.kind.tally(encoded.column(index)[rows], known_draws)
        for index, part in enumerate(column.lowered)
    ]
    moments, far = np.zeros(3), NO_FAR_VALUES
    if column.kind.is_measured and n_present:
        numbers = column.kind.measurements(values)
        moments, far = _moments(numbers, draws), count_far_values(model, column, numbers, draws)
    return ColumnSums(weights[~is_known].sum(), n_present, None, tallies, moments, far)


def _moments(cells: Numbers, weights: Floats | None) -> Floats:
    """Return the weight, mean and deviation of the numbers, which may be as large as any float."""
    low, high, n_missing = cells.range()
    if n_missing == len(cells):
        return np.zeros(3)
    scale = Scale(low / 2 + high / 2, max(high / 2 - low / 2, 1e-300))
    weight, total, squares = bent_moments(cells.floats(), weights, scale)
    if not weight:
        return np.zeros(3)
    mean = total / weight
    deviation = math.sqrt(max(squares / weight - mean**2, 0))
    return np.array([weight, scale.origin + mean * scale.unit, deviation * scale.unit])


def _new_gap_codes(column: Column, values: Values) -> Iterator[Finding]:
    """Yield the codes for gaps that the fit never met, which would be scored as numbers."""
    if not (isinstance(values, Numbers) and column.kind.is_measured) or values.time:
        return
    suspect = None if column.notation.keeps_codes else Suspect.of(values)
    for code in find_gap_codes({0: suspect}).get(0, ()) if suspect else ():
        message = Message(
            f"{code} looks like a code for a gap. If it is, pass ",
            ReadArgument("gaps", [code]),
            ".",
        )
        yield Finding("numbers", column.name, message)


def _type_change(column: Column, values: Values, unseen: Unseen | None) -> Iterator[Finding]:
    """Yield a finding if the cells are of none of the types that the fit saw."""
    before, now = column.kind.cell_types(), set()
    if isinstance(values, Factor):
        now = set(map(name_of_type, values.levels[:_EXAMINED]))
    elif values.n_missing < len(values):
        now = {name_of_numbers(values.time)}
    if now and not now & before:
        change = (
            f"It held {' and '.join(sorted(before))}, and now holds {' and '.join(sorted(now))}"
        )
        is_lost = unseen is not None and unseen.share == 1
        outcome = "which match nothing seen at fit" if is_lost else "matched by value"
        yield Finding("type", column.name, f"{change}, {outcome}.", is_lost)
