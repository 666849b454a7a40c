"""The columns that no cluster depends on."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from roughclust._arrays import LARGEST_EXACT, Array, Floats
from roughclust._columns.evidence import Evidence
from roughclust._columns.identifiers import IDENTIFIER_RULES
from roughclust._columns.kinds.base import CodedCells, Kind, Verdict
from roughclust._columns.kinds.levels import read_levels
from roughclust._columns.kinds.scales import is_constant
from roughclust._columns.reading import ROLES, Given, Reading
from roughclust._fields import Fields, read_value, write_value
from roughclust._sources.cells import Level, TimeKind
from roughclust._sources.values import Factor, Values
from roughclust._text.words import is_no

# A column of one value and blanks is a tick box if the value is in this many rows, or in this share
# of them. Otherwise the value is a stray entry.
_LEAST_TICKS, _LEAST_TICKED = 5, 0.05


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
        if evidence.given:
            return None
        why = next(filter(None, (rule(evidence) for rule in IDENTIFIER_RULES)), None)
        return Verdict(evidence.cells, cls(), why) if why else None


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
        """Recognise a column of one value, unless its blanks are an answer, as in a tick box."""
        if isinstance(cells := evidence.cells, Factor):
            if len(cells.levels) > 1:
                return None
            # Beside "No", a blank is someone who was not asked.
            is_tick = evidence.gap_is_level is None and not is_no(cells.levels[0])
            n_ticks = len(cells) - cells.n_missing
            is_tick &= n_ticks >= min(_LEAST_TICKS, _LEAST_TICKED * len(cells))
            if cells.n_missing and (is_tick or evidence.gap_is_level):
                return None
            return Verdict(cells, cls(cells.levels[0]), "one value")
        low, high, _ = cells.range()
        if not is_constant(low, high):
            return None
        value = low if cells.time or abs(low) > LARGEST_EXACT or low % 1 else int(low)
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
