"""The columns that no cluster depends on."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from roughclust._arrays import Array, Floats
from roughclust._columns.evidence import Evidence
from roughclust._columns.kinds.base import CodedCells, Kind, Verdict
from roughclust._columns.kinds.levels import read_levels
from roughclust._columns.kinds.scales import is_constant
from roughclust._columns.reading import ROLES, Given, Reading
from roughclust._fields import Fields, read_value, write_value
from roughclust._sources.cells import Level, TimeKind
from roughclust._sources.values import Factor, Numbers, Values, as_factor
from roughclust._text import FEW_LEVELS, is_near_unique, names
from roughclust._text.words import are_emails

_COUNTER_UNIQUE = 0.98  # a counter survives a few repeated rows
_LEAST_ID = 10_000  # smaller numbers are identifiers only if they count the rows
_LEAST_LONG_ID = 10_000_000  # which needs no name to tell
_MOSTLY_RARE = 0.8  # the share of the rows in rare levels that makes a column useless
_GLANCE = 10_000  # rows


@dataclass(frozen=True)
class Ignored(Kind):
    """A column that the fit never reads. Reports show it, in the `outside` role if it has one."""

    role = "ignored"
    other_roles = ("categorical", "numeric")
    parameter = "ignore"
    is_left_out = True

    outside: Given | None = None

    def write(self) -> dict[str, Any]:
        if not (given := self.outside):
            return {}
        is_order = isinstance(given.argument, Iterable) and not isinstance(given.argument, str)
        argument = tuple(given.argument) if is_order else given.argument
        return {"outside": {"role": given.parameter, "argument": write_value(argument)}}

    @classmethod
    def read(cls, fields: Fields, time: TimeKind | None) -> Self:
        if not fields.has("outside"):
            return cls()
        fields = fields.child("outside")
        role = fields.choice("role", ROLES)
        return cls(Given.named_in(role, role, read_value(fields.entries.get("argument"))))


class Identifier(Kind):
    """A column whose values stand for single rows or persons. None of them is saved."""

    role = "identifier"
    other_roles = ("categorical", "numeric")
    parameter = "ignore"
    is_left_out = True

    @classmethod
    def recognise(cls, evidence: Evidence) -> Verdict | None:
        cells = evidence.cells
        if evidence.given:
            return None
        if cells.name == names.ROW_NAMES and not _has_repeats(cells):
            return Verdict(cells, cls(), "row names")
        if isinstance(cells, Factor):
            why = _why_labels(cells, evidence)
        else:
            why = None if cells.time or evidence.steps else _why_numbers(cells, evidence)
        return Verdict(cells, cls(), why) if why else None


class Empty(Kind):
    """A column of only gaps."""

    role = "empty"
    other_roles = ()

    @classmethod
    def recognise(cls, evidence: Evidence) -> Verdict | None:
        if (cells := evidence.cells).n_missing < len(cells):
            return None
        return Verdict(cells, cls(time=getattr(cells, "time", None)), "no values")

    def for_papers(
        self, values: Values, keeps_numbers: bool, weights: Floats | None, reading: Reading
    ) -> CodedCells | Floats:
        return super().for_papers(values, False, weights, reading)


@dataclass(frozen=True)
class Constant(Kind):
    """A column of one value."""

    role = "constant"
    other_roles = ()

    value: Level | None  # None once it has been through a file, which does not hold it
    is_private: bool = True  # whether the value is kept out of model files

    @classmethod
    def recognise(cls, evidence: Evidence) -> Verdict | None:
        if isinstance(cells := evidence.cells, Factor):
            may_be_tick_box = evidence.gap_is_level is not False
            if len(cells.levels) > 1 or (may_be_tick_box and cells.n_missing):
                return None
            return Verdict(cells, cls(cells.levels[0]), "one value")
        low, high, _ = cells.range()
        if not is_constant(low, high):
            return None
        value = low if cells.time or abs(low) > 2**53 or low % 1 else int(low)
        return Verdict(cells, cls(value, time=cells.time), "one value")

    @property
    def levels(self) -> tuple[Level, ...]:
        return () if self.value is None else (self.value,)

    def decode(self, encoded: Array) -> list[Any]:
        return self.user_values([self.value]) * len(encoded)

    def write(self) -> dict[str, Any]:
        return {"levels": list(map(write_value, self.levels)), "is_private": self.is_private}

    def for_file(self) -> Kind:
        return replace(self, value=None) if self.is_private else self

    @classmethod
    def read(cls, fields: Fields, time: TimeKind | None) -> Self:
        if not fields.get("levels", list):
            return cls(None, time=time)
        value, *others = read_levels(fields)
        fields.require(not others, "levels", "one value")
        if time:
            fields.numbers("levels", (1,), -math.inf, math.inf)
        return cls(value, fields.get("is_private", bool), time=time)


def _has_repeats(cells: Values) -> bool:
    return len(as_factor(cells).levels) < len(cells)


def _why_labels(cells: Factor, evidence: Evidence) -> str | None:
    """Return the reason why these levels are identifiers or free text, or None if they are not."""
    first, n_cells = cells.levels[:FEW_LEVELS], len(cells) - cells.n_missing
    if are_emails(first):
        return "email addresses"
    if len(first) < FEW_LEVELS:
        is_sparse = len(cells) >= max(FEW_LEVELS, 2 * n_cells) and str in map(type, first)
        is_free = is_sparse and not cells.is_dictionary and 3 * len(first) >= 2 * n_cells
        return "a few cells of free text" if is_free else None
    if is_near_unique(cells):
        return "near-unique numbers" if type(first[0]) is int else "near-unique text"
    if names.says_personal(cells.name):
        return "personal, by its name"
    if len(cells.levels) == FEW_LEVELS:
        return None
    counts = cells.counts(evidence.weights)
    is_thin = counts[evidence.rare(counts)].sum() > _MOSTLY_RARE * counts.sum()
    return "mostly rare levels" if is_thin else None


def _why_numbers(numbers: Numbers, evidence: Evidence) -> str | None:
    """Return the reason why these numbers are identifiers, or None if they are not."""
    count = evidence.table.n_rows * (1 - evidence.missing_share)
    low, high, _ = numbers.range()
    if count < FEW_LEVELS or low % 1 or high % 1 or max(-low, high) > 1e30:
        return None
    is_dense = _COUNTER_UNIQUE * count <= high - low + 1 <= 2 * count
    is_dense = is_dense and not (len(numbers) > _GLANCE and _repeats_early(numbers, count))
    if not (is_dense or high >= _LEAST_ID):
        return None
    cells = numbers if is_dense else numbers.take(slice(_GLANCE))
    ordered = np.sort(cells.floats())[: len(cells) - cells.n_missing]
    steps = np.diff(ordered)
    if (ordered != np.floor(ordered)).any() or np.count_nonzero(steps) < FEW_LEVELS - 1:
        return None
    if is_dense:
        # Two rows are both in a sample far less often than one is, and so are their repeats.
        repeats = np.count_nonzero(steps == 0) * (count / len(ordered)) ** 2
        if repeats <= (1 - _COUNTER_UNIQUE) * count:
            return "a row counter"  # a measurement would repeat
    if low < 0 or high < _LEAST_ID or names.says_quantity(numbers.name):
        return None
    if names.says_personal(numbers.name):
        return "personal, by its name"
    if low >= _LEAST_LONG_ID / 10 and steps[0] > 0 and (steps == steps[0]).all():
        return None if _may_be_time(low, high) else "a row counter"
    if high < _LEAST_LONG_ID or _may_be_time(low, high) or not (ordered % 10).any():
        return None
    # Amounts are rounded, or crowd at one end of several powers of ten.
    unevenness = np.abs((ordered - low) / (high - low) - np.linspace(0, 1, len(ordered))).max()
    is_one_width = low >= 10 * _LEAST_LONG_ID and len(str(int(low))) == len(str(int(high)))
    return "long numbers" if is_one_width or unevenness < 2 / math.sqrt(len(ordered)) else None


def _repeats_early(numbers: Numbers, count: float) -> bool:
    """Say whether the first rows alone repeat too often for a counter, which saves a sort."""
    first = np.sort(numbers.take(slice(max(len(numbers) // 8, _GLANCE))).floats())
    return bool(np.count_nonzero(first[1:] == first[:-1]) > (1 - _COUNTER_UNIQUE) * count)


def _may_be_time(low: float, high: float) -> bool:
    """Say whether the range suits Unix times of 2001 to 2039, or dates such as 20240131."""
    spans = [(1e9 * unit, 2.2e9 * unit) for unit in (1, 1e3, 1e6, 1e9)] + [(19e6, 21e6)]
    return any(first <= low and high <= last for first, last in spans)
