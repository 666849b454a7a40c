"""Levels that have an order: ratings, small counts and ordered categoricals."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from roughclust._arrays import Array, Floats, Mask
from roughclust._columns.evidence import Evidence
from roughclust._columns.kinds.base import Kind, NewCells, Unseen, Verdict
from roughclust._columns.kinds.levels import Levels
from roughclust._columns.kinds.number import Number
from roughclust._columns.kinds.scales import fit_scale
from roughclust._columns.kinds.shifts import Finding, ShiftTest
from roughclust._columns.kinds.sql_cell import Sql, SqlCell
from roughclust._core.scaling import scale_numbers
from roughclust._fields import Fields
from roughclust._messages import Argument, Message
from roughclust._render import show
from roughclust._sources.cells import Level, TimeKind, sort_levels, to_level
from roughclust._sources.notation import Hints, Notation
from roughclust._sources.values import MOST_NARROW_LEVELS, Factor, Numbers, Values
from roughclust._table.measures import MIDDLE_SHARES, Summary
from roughclust._text import meaning
from roughclust._text.labels import labels_to_codes
from roughclust._workers import Workers

FEW_NUMBERS = "few numbers"
# A step between levels counts as at most this many median steps, so that one far value does not
# squeeze the other levels together.
_LONGEST_STEP = 3


@dataclass(frozen=True)
class Ordered(Levels):
    """Ordered levels, for the models that take levels. `LatentClass` fits them as ordinal."""

    role = "ordered"
    parameter = "ordered"
    other_roles = ("categorical", "numeric")

    @classmethod
    def recognise(cls, evidence: Evidence) -> Verdict | None:
        reading = evidence.table.reading
        if evidence.steps is not None and reading.orders_levels:
            return Verdict(evidence.steps, cls(sort_levels(evidence.steps.levels)), FEW_NUMBERS)
        if (reading.mixed and not reading.orders_levels) or not (order := _level_order(evidence)):
            return None
        return _ordered_verdict(evidence, cls(order))

    @property
    def argument(self) -> Any:
        return None if self.numbers is not None else self.levels

    @cached_property
    def numbers(self) -> Floats | None:
        if not all(type(level) in (int, float) and abs(level) < 1e150 for level in self.levels):  # type: ignore[arg-type, operator]
            return None
        numbers = np.array(self.levels, np.float64)
        return numbers if (np.diff(numbers) > 0).all() else None

    @cached_property
    def scores(self) -> Floats:
        steps = np.ones(len(self.levels) - 1) if self.numbers is None else np.diff(self.numbers)
        if len(steps):
            steps = np.minimum(steps / np.median(steps), _LONGEST_STEP).round(6)
        return np.append(0.0, np.cumsum(steps))

    @property
    def _accepted_range(self) -> tuple[float, float]:
        """The range within which a new number counts as the nearest level."""
        assert self.numbers is not None
        low, high = float(self.numbers[0]), float(self.numbers[-1])
        return low - (high - low) / 2, high + (high - low) / 2

    @property
    def _midpoints(self) -> Floats:
        """The numbers halfway between neighbouring levels."""
        assert self.numbers is not None
        return (self.numbers[1:] + self.numbers[:-1]) / 2

    def codes_of(self, values: Sequence[Any]) -> list[int]:
        """Return each value's code. A new number gets the nearest level's, unless it is far out."""
        codes = super().codes_of(values)
        if self.numbers is None or self.n_codes not in codes:
            return codes
        (low, high), middles = self._accepted_range, self._midpoints
        return [
            int(middles.searchsorted(x))
            if code == self.n_codes and type(x) in (int, float) and low <= x <= high
            else code
            for x, code in zip(values, codes, strict=True)
        ]

    def in_sql(self, cell: SqlCell) -> list[Sql]:
        if self.numbers is None:
            return super().in_sql(cell)
        (low, high), middles = self._accepted_range, self._midpoints
        x = cell.let(cell.number())
        nearest = cell.steps(x, np.nextafter(middles, np.inf).tolist(), self.n_codes)
        return [cell.case([((x >= low) & (x <= high), nearest)], self.n_codes)]

    def summarise(self, statistics: Floats) -> Summary | None:
        """Return the exact averages by cluster if the levels are numbers, or else None."""
        if (numbers := self.numbers) is None or len(numbers) < 2:
            return None
        counts, offsets = statistics[:-1], numbers - numbers[0]
        seen = counts.sum(axis=0)
        means, squares = np.array([offsets, offsets**2]) @ counts / np.where(seen > 0, seen, 1)
        deviations = np.sqrt(np.maximum(squares - np.square(means), 0))
        n_below = ((counts.cumsum(axis=0) <= seen * half).sum(axis=0) for half in MIDDLE_SHARES)
        lower, upper = (numbers.take(codes, mode="clip") for codes in n_below)
        return Summary(seen, numbers[0] + means, (lower + upper) / 2, deviations)


@dataclass(frozen=True)
class Ranked(Number):
    """Ordered levels, for the models that measure distances. Each is its place in the order."""

    role = "ranked"
    note = "Ordered levels show the level nearest to each average, and a spread in steps."
    parameter = "ordered"
    other_roles = ("categorical",)

    steps: Ordered

    @classmethod
    def recognise(cls, evidence: Evidence) -> Verdict | None:
        if not (order := _level_order(evidence)):
            return None
        steps, cells, table = Ordered(order), evidence.cells, evidence.table
        ranks = Numbers(cells.name, _ranks(steps, cells)[0])
        scale = fit_scale(ranks, evidence.weights, table.reading.scale)
        return _ordered_verdict(evidence, cls(scale, steps))

    @property
    def levels(self) -> tuple[Level, ...]:
        return self.steps.levels

    @property
    def argument(self) -> Any:
        return self.steps.argument

    def strays(self, values: Values, encoded: Array) -> Mask:
        return np.isnan(encoded) & ~values.is_gap()

    def interpret(self, values: Values, notation: Notation, hints: Hints) -> Values:
        return self.steps.interpret(values, notation, hints)

    @classmethod
    def prepare(cls, columns: list[Values], workers: Workers) -> list[Values]:
        return Levels.prepare(columns, workers)

    def encode(self, values: Values, out: Array) -> Unseen | None:
        ranks, unseen = _ranks(self.steps, values)
        scale_numbers(ranks, self.scale, out)
        return unseen

    def in_sql(self, cell: SqlCell) -> list[Sql]:
        code, scaled = cell.let(self.steps.in_sql(cell)[0]), np.empty(len(self.levels), np.float32)
        scale_numbers(np.arange(len(scaled), dtype=np.float64), self.scale, scaled)
        return [cell.case([(code.eq(i), x) for i, x in enumerate(scaled.tolist())])]

    def user_values(self, numbers: list[Any]) -> list[Any]:
        return [self.levels[min(max(round(x), 0), len(self.levels) - 1)] for x in numbers]

    def show_number(self, number: float) -> str:
        return f"{show(self.user_values([number])[0])} (step {number + 1:.1f})"

    def show_length(self, length: float) -> str:
        return f"{length:.2g} steps"

    for_papers = Kind.for_papers

    def measurements(self, values: Values) -> Numbers:
        return Numbers(values.name, _ranks(self.steps, values)[0])

    def cell_types(self) -> set[str]:
        return self.steps.cell_types()

    def compare(self, statistics: Floats, new: NewCells, test: ShiftTest) -> Iterator[Finding]:
        if new.unseen:
            yield new.unseen.compare(new.name, statistics[0], test)
        yield from super().compare(statistics, new, test)

    def in_new_units(self, refitted: Kind) -> Kind:
        return self

    def write(self) -> dict[str, Any]:
        return super().write() | self.steps.write()

    @classmethod
    def read(cls, fields: Fields, time: TimeKind | None) -> Self:
        return cls(Number.read(fields, None).scale, Ordered.read(fields, None))


def _ranks(steps: Ordered, cells: Values) -> tuple[Floats, Unseen | None]:
    """Return each cell's place in the order, or NaN, and what is unseen."""
    codes = np.empty(len(cells), np.int32)
    unseen = steps.encode(cells, codes)
    return np.where(codes < steps.n_codes, codes, np.nan), unseen


def _ordered_verdict(evidence: Evidence, kind: Kind) -> Verdict:
    """Return the verdict for an ordered column, with the source of its order as the reason."""
    if evidence.given:
        return Verdict.by_type(evidence, kind)
    is_declared = evidence.profile.declared.order
    why = "an ordered categorical type" if is_declared else "the steps of a scale, or bands"
    return Verdict(evidence.cells, kind, why)


def _level_order(evidence: Evidence) -> tuple[Level, ...]:
    """Return the column's levels from low to high, or () if it has no order.

    The user's list comes first, then the profile's order, and then an earlier fit's. Numbers that
    are named in `ordered` without a list are sorted. Listed levels stay even if they do not occur.
    An order that misses some of the cells raises if the user asked for it, and is otherwise
    dropped.
    """
    cells, given = evidence.cells, evidence.given
    if not isinstance(cells, Factor) or (given and given.parameter != "ordered"):
        return ()
    is_stated = bool(given and given.is_stated)
    stated = given.argument if given and is_stated else None
    if stated is None:
        stated = evidence.profile.order or (given.argument if given else ())
    if stated is None:
        if str not in map(type, cells.levels) and len(cells.levels) <= MOST_NARROW_LEVELS:
            return sort_levels(cells.levels)
        if not is_stated:
            return ()
        raise ValueError(
            Message(
                f"Column {cells.name!r} holds text or too many values, so ",
                Argument("ordered"),
                " must list its levels from low to high, as in ",
                Argument("ordered", {cells.name: list(cells.levels[:3])}),
                ". For a measurement, use ",
                Argument("numeric"),
                ".",
            )
        )
    if isinstance(stated, str) or not isinstance(stated, Iterable):
        raise ValueError(f"ordered must map {cells.name!r} to a list of levels, not {stated!r}.")
    listed = [to_level(level, cells.name) for level in stated]
    if not (listed := labels_to_codes(listed, evidence.profile.notation.labels)) and not given:
        return ()
    # A listed level may be spelled otherwise than in the cells, as "1" is for 1.
    if set(listed).issuperset(cells.levels):
        by_meaning: dict[Any, Any] = {}
    else:
        by_meaning = {meaning(level): level for level in cells.levels}
    order = dict.fromkeys(by_meaning.get(meaning(level), level) for level in listed)
    if unlisted := [level for level in cells.levels if level not in order]:
        if not is_stated:
            return ()
        raise ValueError(
            Message(
                f"Column {cells.name!r} holds {unlisted[0]!r}, which ",
                Argument("ordered"),
                " does not list. Add it, or list it in ",
                Argument("gaps"),
                ".",
            )
        )
    return tuple(level for level in order if level is not None)
