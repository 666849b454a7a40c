"""The columns that no cluster depends on."""

import math
import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from roughclust._arrays import Array, Floats
from roughclust._fields import Fields, write_value
from roughclust._table.cells import Level, TimeKind
from roughclust._table.kinds.base import CodedCells, Kind
from roughclust._table.kinds.evidence import Evidence, Reading
from roughclust._table.kinds.grammar import FEW_LEVELS, is_near_unique
from roughclust._table.kinds.levels import read_levels
from roughclust._table.kinds.scales import is_constant
from roughclust._table.values import Factor, Numbers, Values, as_factor

_COUNTER_UNIQUE = 0.98  # a counter survives a few repeated rows
_STORED_INDEX = re.compile(r"__index_level_\d+__")
_ROW_NAMES = "Unnamed: 0"  # a first column without a name, as R and pandas write one
_ONLY_GAPS_DIFFER = " and gaps, which only missing='level' tells apart"


class Ignored(Kind):
    """Never read, and so never recognised."""

    role = "ignored"
    parameter = "ignore"
    is_left_out = True


class Identifier(Kind):
    role = "identifier"
    parameter = "ignore"
    is_left_out = True

    @staticmethod
    def is_stored_index(name: Hashable) -> bool:
        return isinstance(name, str) and bool(_STORED_INDEX.fullmatch(name))

    @classmethod
    def recognise(cls, evidence: Evidence) -> tuple[Kind, str] | None:
        if evidence.given:
            return None
        cells = evidence.cells
        if cells.name == _ROW_NAMES and not _has_repeats(cells):
            return cls(), "row names"
        if isinstance(cells, Factor):
            if len(cells.levels) < FEW_LEVELS or not is_near_unique(cells):
                return None
            return cls(), "long numbers" if type(cells.levels[:1][0]) is int else "near-unique text"
        return (cls(), "a row counter") if not cells.time and _is_counter(cells, evidence) else None


class Empty(Kind):
    role = "empty"

    @classmethod
    def recognise(cls, evidence: Evidence) -> tuple[Kind, str] | None:
        if not evidence.is_empty:
            return None
        return cls(time=getattr(evidence.cells, "time", None)), "no values"

    def for_papers(
        self, values: Values, keeps_numbers: bool, weights: Floats | None, reading: Reading
    ) -> CodedCells | Floats:
        return super().for_papers(values, False, weights, reading)


@dataclass(frozen=True)
class Constant(Kind):
    role = "constant"

    value: Level

    @classmethod
    def recognise(cls, evidence: Evidence) -> tuple[Kind, str] | None:
        if isinstance(cells := evidence.cells, Factor):
            has_gaps = evidence.missing_share > 0
            if len(cells.levels) > 1 or (has_gaps and not evidence.table.reading.skip_missing):
                return None
            return cls(cells.levels[0]), "one value" + _ONLY_GAPS_DIFFER * has_gaps
        if not is_constant(low := evidence.low, evidence.high):
            return None
        value = low if cells.time or abs(low) > 2**53 or low % 1 else int(low)
        return cls(value, time=cells.time), "one value"

    @property
    def levels(self) -> tuple[Level]:
        return (self.value,)

    def decode(self, encoded: Array) -> list[Any]:
        return self.user_values([self.value]) * len(encoded)

    def write(self) -> dict[str, Any]:
        return {"levels": [write_value(self.value)]}

    @classmethod
    def read(cls, fields: Fields, time: TimeKind | None) -> Self:
        value, *others = read_levels(fields)
        fields.require(not others, "levels", "one value")
        if time:
            fields.numbers("levels", (1,), -math.inf, math.inf)
        return cls(value, time=time)


def _has_repeats(cells: Values) -> bool:
    return len(as_factor(cells).levels) < len(cells)


def _is_counter(numbers: Numbers, evidence: Evidence) -> bool:
    """Distinct whole numbers that fill half of their range: a measurement would repeat."""
    count = evidence.table.n_rows * (1 - evidence.missing_share)
    extent = evidence.high - evidence.low
    if not (count >= FEW_LEVELS and _COUNTER_UNIQUE * count <= extent + 1 <= 2 * count):
        return False
    ordered = np.sort(numbers.cells[~numbers.is_gap()])
    # Two rows are both in a sample far less often than one is, and so are their repeats.
    repeats = np.count_nonzero(np.diff(ordered) == 0) * (count / len(ordered)) ** 2
    return bool((ordered == np.floor(ordered)).all() and repeats <= (1 - _COUNTER_UNIQUE) * count)
