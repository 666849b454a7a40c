"""What a fit decided about each column. Scoring only ever reads it."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._table.bags import AnyTable, Bags
from roughclust._table.inputs import Frame
from roughclust._table.kinds import Column, Kind
from roughclust._table.selectors import letters, suggest
from roughclust._table.table import Layout, Table
from roughclust._table.values import MOST_NARROW_LEVELS

Encoded = TypeVar("Encoded", Table, Bags, AnyTable)


class Schema(Mapping[Hashable, Column]):
    """The fitted columns by name, in the user's order. An array's names are its positions.

    If the rows are records of objects, `group` is the position of the column of their ids.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        is_named: bool,
        library: str | None,
        group: int | None = None,
    ) -> None:
        self.columns = tuple(columns)
        self.is_named = is_named
        self.library = library
        self.group = group
        self.in_use = [column for column in columns if column.kind.lowers_to]
        # These lists are the encoded table's columns, in its order.
        coded = [part for c in self.in_use if c.kind.lowers_to == "codes" for part in c.lowered]
        n_codes = np.array([column.kind.n_codes for column in coded], np.int64)
        order = np.argsort(n_codes > MOST_NARROW_LEVELS, kind="stable")
        self.coded = [coded[i] for i in order.tolist()]
        self.numeric = [column for column in columns if column.kind.lowers_to == "numbers"]
        self.used = self.coded + self.numeric
        self.used_positions = [column.position for column in self.used]
        skip_missing = [not column.gap_is_level for column in self.coded]
        self.layout = Layout(
            n_codes[order].tolist(), len(self.numeric), skip_missing, group is not None
        )
        self._has_gap_level = any(c.gap_is_level and c.missing_share for c in coded)

    @property
    def shown(self) -> list[Column]:
        """The columns in use, and the constant and empty ones."""
        return [column for column in self.columns if not column.kind.is_left_out]

    @property
    def used_names(self) -> list[Hashable] | None:
        """The only columns that a reader need give; None if columns go by position."""
        return [column.name for column in self.in_use] if self.is_named else None

    @cached_property
    def used_by_kind(self) -> dict[type[Kind], list[int]]:
        """Indices into `used`, so that each kind can work on its columns at once."""
        indices: dict[type[Kind], list[int]] = {}
        for i, column in enumerate(self.used):
            indices.setdefault(type(column.kind), []).append(i)
        return indices

    @cached_property
    def sources(self) -> Indices:
        """For each of `used`, the index into `in_use` of the column that it comes from."""
        return np.searchsorted([column.position for column in self.in_use], self.used_positions)

    def by_column(self, entries: Floats) -> Floats:
        """Sums what belongs to each of `used` for each of `in_use`."""
        return np.bincount(self.sources, entries).astype(np.float64)

    def with_columns(self, columns: Sequence[Column]) -> "Schema":
        return Schema(columns, self.is_named, self.library, self.group)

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
        if self._has_gap_level and isinstance(table, Table):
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
        return (column.name for column in self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema, (self.columns, self.is_named, self.library, self.group)

    def __repr__(self) -> str:
        rows = [("column", "role", "levels", "missing", "why")]
        for c in self.columns:
            missing = "" if c.kind.is_left_out else f"{c.missing_share:.1%}"
            rows.append((str(c.name), c.role, str(len(c.levels) or ""), missing, c.why))
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
