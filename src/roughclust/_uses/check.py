"""`check`: compares new rows with the schema and the statistics of a fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from roughclust._arrays import Floats
from roughclust._checks import check_number
from roughclust._engine.model import Model
from roughclust._table.encoding import encode_values, find_groups, gather
from roughclust._table.inputs import Frame, NotInMemoryError, open_input
from roughclust._table.inputs.groups import Groups
from roughclust._table.kinds import Column, Unseen
from roughclust._table.kinds.base import NewCells, name_of_numbers
from roughclust._table.kinds.gap_codes import find_gap_codes
from roughclust._table.kinds.levels import name_of_type
from roughclust._table.kinds.shifts import Finding, ShiftTest, show_change
from roughclust._table.table import Table
from roughclust._table.values import Factor, Numbers, Values
from roughclust._table.weights import read_weights
from roughclust._uses.measure import by_object
from roughclust._uses.names import show_cluster
from roughclust._workers import Workers

TOLERANCE = 0.1
_TESTS_A_COLUMN = 3
_EXAMINED = 100


@dataclass(frozen=True, repr=False)
class CheckReport:
    """How new rows differ from those that a model was fitted on. It is true if `ok`."""

    n_rows: int
    findings: tuple[Finding, ...]

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_problem]

    @property
    def notes(self) -> list[Finding]:
        """Differences that do not harm the scores, or that chance explains."""
        return [finding for finding in self.findings if not finding.is_problem]

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        count = len(self.problems)
        verdict = f"not ok: {count} problem{'s' * (count > 1)}" if count else "ok: no problems"
        lines = [f"{verdict} in {self.n_rows:,} rows", *self.problems, *self.notes]
        return "\n".join(map(str, lines))


def check(
    model: Model, X: Any, sample_weight: Any, tolerance: float, workers: Workers
) -> CheckReport:
    """Faults of the table are findings. Only wrong arguments raise."""
    check_number("tolerance", tolerance, 0, 1)
    try:
        frame = open_input(X).frame
        if frame.is_void:
            return CheckReport(0, ())
        model.schema.positions_in(frame)
    except NotInMemoryError:
        raise
    except (ValueError, TypeError) as error:
        return CheckReport(0, (Finding("table", None, str(error)),))
    weights = read_weights(frame, model.schema.weights_for(frame, sample_weight), workers)
    weights = np.ones(frame.n_rows) if weights is None else weights
    test = ShiftTest(tolerance, _TESTS_A_COLUMN * len(model.schema.used) + 1)
    return CheckReport(frame.n_rows, tuple(_findings(model, frame, weights, test, workers)))


def _findings(
    model: Model, frame: Frame, weights: Floats, test: ShiftTest, workers: Workers
) -> Iterator[Finding]:
    schema, positions = model.schema, model.schema.positions_in(frame)

    def absence(column: Column) -> Finding:
        hint = schema.suggest(column.name, frame)
        return Finding("absent", column.name, f"The column is absent.{hint}")

    groups = None
    if schema.group is not None:
        group = schema.columns[schema.group]
        try:
            groups = find_groups(schema, frame, workers)
        except (ValueError, TypeError) as error:
            yield (
                Finding("type", group.name, str(error))
                if group.name in positions
                else absence(group)
            )
            return
    draws = _as_draws(weights, groups)
    fitted = model.statistics * (model.n_rows / model.statistics.sizes.sum())
    pooled, records, is_whole = (
        fitted.pooled(),
        Table.zeros(schema.layout, frame.n_rows, weights),
        True,
    )
    # Each column on its own, so that its faults hide no other's.
    for column, indices in zip(schema.in_use, schema.parts_of_columns(), strict=True):
        if column.name not in positions:
            yield absence(column)
            is_whole = False
            continue
        try:
            (raw,) = frame.read([positions[column.name]], workers)
            values = column.interpret(raw, frame.hints)
            alone, found = encode_values(
                schema.alone(column), [values], frame.n_rows, None, workers
            )
        except (ValueError, TypeError) as error:
            yield Finding("type", column.name, str(error))
            is_whole = False
            continue
        unseen = found.get(column.name)
        for part, i in enumerate(indices):
            records.column(i)[:] = alone.column(part)
        if not draws.any():
            continue
        is_text_expected = frame.hints.is_file or column.notation.is_text
        changes = _type_change(column, values if is_text_expected else raw, unseen)
        yield from (change for change in changes if change.is_problem or not is_text_expected)
        yield from _new_gap_codes(column, values)
        is_gap = values.is_gap()
        share = float(np.average(is_gap, weights=weights / weights.max()))
        if test.share_moved(column.missing_share, pooled.sizes[0], share, draws.sum()):
            message = f"The missing share went from {column.missing_share:.1%} to {share:.1%}."
            yield Finding("missing", column.name, message)
        for part, i in enumerate(indices if draws[~is_gap].any() else ()):
            cells = alone.column(part)[~is_gap]
            new = NewCells(column.name, cells, draws[~is_gap], None if part else unseen)
            yield from schema.used[i].kind.compare(pooled.of_column(i)[:, 0], new, test)
    if is_whole and draws.any():
        labels = model.labels(gather(schema, records, groups, workers), workers)
        sizes = np.bincount(labels + 1, None if groups else draws, model.n_clusters + 1)[1:]
        yield from _size_change(model, fitted.sizes[model.order], sizes.astype(np.float64), test)


def _as_draws(weights: Floats, groups: Groups | None) -> Floats:
    """The weights, scaled to sum to the number of independent draws that they are worth."""
    if groups:
        return by_object(weights, groups)
    if not weights.any():
        return weights
    weights = weights / weights.max()
    return weights * (weights.sum() / np.square(weights).sum())  # Kish's effective number


def _new_gap_codes(column: Column, values: Values) -> Iterator[Finding]:
    """A code that the fit never met would be scored as a number."""
    if not (isinstance(values, Numbers) and column.kind.is_measured) or values.time:
        return
    found = {} if column.notation.keeps_codes else find_gap_codes({0: values}, {})
    for code in (code for code in found.get(0, ()) if abs(code) > 10):
        message = (
            f"{code:g} looks like a code for a gap. If it is, pass rc.read(..., gaps=[{code:g}])."
        )
        yield Finding("numbers", column.name, message)


def _type_change(column: Column, values: Values, unseen: Unseen | None) -> Iterator[Finding]:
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


def _size_change(model: Model, old: Floats, new: Floats, test: ShiftTest) -> Iterator[Finding]:
    # Training rows drew their centres to them. The fewer they are for each number in the centres,
    # the less their sizes say about other rows.
    layout = model.schema.layout
    old = old / (1 + len(old) * (layout.n_slots + layout.n_numbers) / old.sum())
    if (moved := test.most_moved(old, new, new.sum())) is not None:
        change = show_change(old, new / new.sum(), moved)
        cluster = show_cluster(moved, model.given_name(moved))
        yield Finding("sizes", None, f"The size of cluster {cluster} went from {change}.")
