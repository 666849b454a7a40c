"""What a fit decided about each column. Scoring only ever reads it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from roughclust._arrays import Array, Floats, Indices
from roughclust._columns.kinds import Column
from roughclust._sources import Frame
from roughclust._sources.selectors import letters, suggest
from roughclust._sources.values import MOST_NARROW_LEVELS
from roughclust._table.bags import AnyTable, Bags
from roughclust._table.table import Layout, Table

Encoded = TypeVar("Encoded", Table, Bags, AnyTable)


class Copies(NamedTuple):
    """For each position, its name and the index of the column that it is a copy of."""

    names: Sequence[Hashable]
    originals: Indices


class Schema(Mapping[Hashable, Column]):
    """The fitted columns by name, in the user's order. An array's names are its positions.

    If the rows are records of objects, `group` is the position of the column of their ids. Many
    columns may be `copies` of one, but for name and position. A fit never spells those out.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        is_named: bool,
        library: str | None,
        group: int | None = None,
        copies: Copies | None = None,
        cap: float | None = None,
    ) -> None:
        self.is_named = is_named
        self.library = library
        self.group = group
        self.cap = cap  # on a record's quantity
        self._originals = tuple(columns)
        self._copies = copies or Copies([c.name for c in columns], np.arange(len(columns)))
        parts = [column.lowered if column.kind.lowers_to else [] for column in columns]
        self._parts = [part for own in parts for part in own]
        n_parts = np.array(list(map(len, parts)), np.int64)
        lengths = n_parts[self._copies.originals]
        positions = np.arange(len(lengths)).repeat(lengths)
        shifts = n_parts.cumsum()[self._copies.originals] - lengths.cumsum()
        used = np.arange(len(positions)) + shifts[positions]
        # The encoded table has narrow codes, wide codes and then numbers.
        n_codes = np.array([part.kind.n_codes for part in self._parts], np.int64)
        is_number = np.array([part.kind.lowers_to == "numbers" for part in self._parts], bool)
        order = np.argsort((2 * is_number + (n_codes > MOST_NARROW_LEVELS))[used], kind="stable")
        self._used, self.used_positions = used[order], positions[order]
        coded = self._used[~is_number[self._used]]
        skip_missing = np.array([not part.gap_is_level for part in self._parts], bool)[coded]
        self.layout = Layout(
            n_codes[coded], len(used) - len(coded), skip_missing, group is not None
        )
        self.has_gap_level = any(part.gap_is_level and part.missing_share for part in self._parts)

    def each(self, function: Callable[[Column], Any]) -> Array:
        """Of every column. The function must not read names or positions."""
        return np.array(list(map(function, self._originals)))[self._copies.originals]

    def each_used(self, function: Callable[[Column], Any]) -> Array:
        """The same, of each of `used`."""
        return np.array(list(map(function, self._parts)))[self._used]

    def column_at(self, position: int) -> Column:
        return self._placed(self._originals[self._copies.originals[position]], position)

    def used_at(self, index: int) -> Column:
        return self._placed(self._parts[self._used[index]], int(self.used_positions[index]))

    def _placed(self, column: Column, position: int) -> Column:
        is_own = column.position == position
        return column if is_own else Column(self._copies.names[position], position, *column[2:])

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(map(self.column_at, range(len(self))))

    @cached_property
    def in_use(self) -> list[Column]:
        return [column for column in self.columns if column.kind.lowers_to]

    @cached_property
    def used(self) -> list[Column]:
        """The encoded table's columns, in its order: `coded`, and then `numeric`."""
        return self.coded + self.numeric

    @cached_property
    def coded(self) -> list[Column]:
        return list(map(self.used_at, range(self.layout.n_columns)))

    @cached_property
    def numeric(self) -> list[Column]:
        return list(map(self.used_at, range(self.layout.n_columns, len(self._used))))

    @property
    def shown(self) -> list[Column]:
        """The columns in use, and the constant and empty ones."""
        return [column for column in self.columns if not column.kind.is_left_out]

    @property
    def used_names(self) -> list[Hashable] | None:
        """The only columns that a reader need give; None if columns go by position."""
        return [column.name for column in self.in_use] if self.is_named else None

    @cached_property
    def sources(self) -> Indices:
        """For each of `used`, the index into `in_use` of the column that it comes from."""
        is_used = np.bincount(self.used_positions, minlength=1) > 0
        return is_used.cumsum()[self.used_positions] - 1

    def parts_of_columns(self) -> list[Indices]:
        """For each of `in_use`, its indices into `used`."""
        return np.split(
            np.argsort(self.sources, kind="stable"), np.bincount(self.sources).cumsum()[:-1]
        )

    def weights_for(self, frame: Frame | None, sample_weight: Any) -> Any:
        """The given ones, or else the column that weighed the fit, unless a frame lacks it."""
        if sample_weight is not None:
            return sample_weight
        names = (column.name for column in self._originals if column.holds_weights)
        return next((name for name in names if not frame or frame.find(name) is not None), None)

    def by_column(self, entries: Floats) -> Floats:
        """Sums what belongs to each of `used` for each of `in_use`."""
        return np.bincount(self.sources, entries).astype(np.float64)

    def with_columns(self, columns: Sequence[Column]) -> "Schema":
        return Schema(columns, self.is_named, self.library, self.group, cap=self.cap)

    def with_changed(self, changed: Sequence[Column]) -> "Schema":
        """With these in place of the columns at their positions."""
        originals = self._copies.originals.copy()
        originals[[c.position for c in changed]] = len(self._originals) + np.arange(len(changed))
        columns, copies = [*self._originals, *changed], self._copies._replace(originals=originals)
        return Schema(columns, self.is_named, self.library, self.group, copies, self.cap)

    def alone(self, column: Column) -> "Schema":
        """The schema of a table of just this column."""
        return Schema([column._replace(position=0)], True, None)

    def positions_in(self, frame: Frame, owner: str = "the model") -> dict[Hashable, int]:
        """The position of each of the frame's columns, under the name that it has here."""
        if self.is_named and frame.is_named:
            positions = dict(zip(frame.names, range(len(frame.names)), strict=True))
            if frame.hints.is_file and (absent := [name for name in self if name not in positions]):
                spare = Counter(letters(name) for name in frame.names if name not in self)
                alike = {letters(name): p for name, p in positions.items() if name not in self}
                positions |= {
                    name: alike[letters(name)] for name in absent if spare[letters(name)] == 1
                }
            return positions
        if len(frame.names) != len(self):
            raise ValueError(
                f"X has {len(frame.names)} features, but {owner} is expecting {len(self)} "
                "features as input. Columns without names are matched by position."
            )
        return {column.name: column.position for column in self.columns}

    def locate(self, frame: Frame, owner: str = "the model") -> list[int]:
        """The position in the frame of each column in use."""
        positions = self.positions_in(frame, owner)
        if absent := [column.name for column in self.in_use if column.name not in positions]:
            raise ValueError(
                f"Columns used at fit are absent: {', '.join(map(repr, absent))}. Add them, as "
                f"gaps if their values are unknown.{self.suggest(absent[0], frame)}"
            )
        return [positions[column.name] for column in self.in_use]

    def locate_group(self, frame: Frame) -> int:
        assert self.group is not None
        name, positions = self.columns[self.group].name, self.positions_in(frame)
        if name not in positions:
            raise ValueError(f"The group column {name!r} is absent.{self.suggest(name, frame)}")
        return positions[name]

    def suggest(self, absent: Hashable, frame: Frame) -> str:
        extras = [name for name in frame.names if name not in self]
        return suggest(absent, extras) if extras else ""

    def blank_rows(self, table: AnyTable) -> Indices:
        """The rows with no usable cell. A gap is usable only as a level that the fit has seen."""
        if self.has_gap_level and isinstance(table, Table):
            return np.zeros(0, np.int64)
        return table.empty_rows()

    def usable(self, table: Encoded) -> Encoded:
        """The table without its blank rows."""
        blank = self.blank_rows(table)
        return table.take(np.delete(np.arange(table.n_rows), blank)) if len(blank) else table

    @cached_property
    def _by_name(self) -> dict[Hashable, Column]:
        return {column.name: column for column in self.columns}

    def __getitem__(self, name: Hashable) -> Column:
        return self._by_name[name]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._copies.names)

    def __len__(self) -> int:
        return len(self._copies.names)

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema, (
            self._originals,
            self.is_named,
            self.library,
            self.group,
            self._copies,
            self.cap,
        )

    def __repr__(self) -> str:
        rows = [("column", "role", "levels", "missing", "why")]
        for c in self.columns:
            missing = "" if c.kind.is_left_out else f"{c.missing_share:.1%}"
            rows.append((str(c.name), c.role, str(len(c.levels) or ""), missing, c.why))
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
