"""A set of dummies: flags of which a row has at most one, and which are fitted as one column."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from roughclust._arrays import Array, Mask
from roughclust._columns.evidence import Evidence
from roughclust._columns.kinds.base import Kind, Verdict
from roughclust._columns.kinds.levels import Levels
from roughclust._columns.kinds.sql_cell import Sql, SqlCell
from roughclust._fields import Fields, read_value, write_value
from roughclust._messages import Argument, Message
from roughclust._sources.cells import TimeKind
from roughclust._sources.notation import Hints, Notation
from roughclust._sources.values import Factor, Numbers, Values, merge_levels
from roughclust._text import meaning

NONE, SEVERAL = "(none)", "(several)"
DUMMIES = "dummies"  # acts as a parameter's name, by which a refit or a report keeps a set


class Dummy(Kind):
    """A member of a set of dummies other than the first. The first, a `OneHot`, reads its cells."""

    role = "dummy"
    parameter = DUMMIES
    is_read_by_other = True
    other_roles = ("categorical",)


@dataclass(frozen=True)
class OneHot(Levels):
    """The first of a set of dummies, which stands for all. Its levels are their names.

    If the fit saw rows without any dummy, those have one more level. Otherwise they are gaps.
    """

    role = "one-hot"
    parameter = DUMMIES

    names: tuple[Hashable, ...] = ()

    @classmethod
    def of(cls, names: Sequence[Hashable], has_none: bool) -> Self:
        return cls((*[NONE] * has_none, *map(str, names)), tuple(names))

    @classmethod
    def recognise(cls, evidence: Evidence) -> Verdict | None:
        return None  # it takes several columns, so `_columns/dummies.py` has the rule

    def override(self, name: Hashable) -> str:
        return Message(Argument("categorical", list(self.names)))

    @property
    def has_none(self) -> bool:
        return len(self.levels) > len(self.names)

    @property
    def argument(self) -> Any:
        return self

    @property
    def other_names(self) -> tuple[Hashable, ...]:
        return self.names[1:]

    def combine(self, columns: Sequence[Values]) -> Values:
        """Return, for each row, the name of the dummy that is 1.

        A row with several gets the level `SEVERAL`, which no fit has seen. A row with none gets
        `NONE` if the fit had that level and none of its dummies is a gap, and is otherwise a gap.
        """
        n_names, n_rows = len(self.names), len(columns[0])
        codes, has_gap = np.zeros(n_rows, np.int32), np.zeros(n_rows, bool)
        for code, cells in enumerate(columns, 1):
            is_one, is_zero = _read_flags(cells)
            rows = np.flatnonzero(is_one)
            codes[rows] = np.where(codes[rows], n_names + 1, code)
            has_gap |= ~(is_one | is_zero)
        if self.has_none:
            codes[(codes == 0) & ~has_gap] = n_names + 2
        counts = np.bincount(codes, minlength=n_names + 3).tolist()
        levels = zip([None, *map(str, self.names), SEVERAL, NONE], counts, strict=True)
        return merge_levels(columns[0].name, codes, [v if count else None for v, count in levels])

    def unfold(self, name: Hashable, values: list[Any]) -> dict[Hashable, list[Any]]:
        return {
            dummy: [None if value is None else int(value == str(dummy)) for value in values]
            for dummy in self.names
        }

    def interpret(self, values: Values, notation: Notation, hints: Hints) -> Values:
        return values

    def in_sql(self, cell: SqlCell) -> list[Sql]:
        flags = [cell.let(cell.flag(name)) for name in self.names]
        n_ones = cell.let(cell.total([cell.call("COALESCE", flag, 0) for flag in flags]))
        branches = [(flag.eq(1), code) for code, flag in enumerate(flags, self.has_none)]
        none = [(cell.total(flags).eq(0), 0)] * self.has_none
        return [cell.case([(n_ones > 1, self.n_codes), *branches, *none], self.n_codes)]

    def write(self) -> dict[str, Any]:
        return {"dummies": list(map(write_value, self.names)), "has_none": self.has_none}

    @classmethod
    def read(cls, fields: Fields, time: TimeKind | None) -> Self:
        names = list(map(read_value, fields.get("dummies", list)))
        kind = cls.of(names, fields.get("has_none", bool))
        are_distinct = len(set(kind.levels)) == len(kind.levels)
        is_first = len(names) > 1 and names[0] == read_value(fields.entries.get("name"))
        fields.require(are_distinct and is_first, "dummies", "this column and others, each once")
        return kind


def _read_flags(cells: Values) -> tuple[Mask, Mask]:
    """Return the masks of the cells that are 1 or true, and of those that are 0 or false."""
    if isinstance(cells, Numbers):
        is_known = True if cells.missing is None else ~cells.missing
        return (cells.cells == 1) & is_known, (cells.cells == 0) & is_known
    return _holds(cells, (1, "true")), _holds(cells, (0, "false"))


def _holds(cells: Factor, meanings: tuple[Any, ...]) -> Array:
    """Return a mask of the cells whose `meaning` is one of these."""
    return np.array([False, *(meaning(level) in meanings for level in cells.levels)])[cells.codes]
