"""What a fit decided about each column. Scoring only ever reads it."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

from roughclust._table.levels import Level, LevelIndex
from roughclust._table.scales import Bins, Scale
from roughclust._table.table import Layout
from roughclust._table.times import TimeKind
from roughclust._table.values import MOST_NARROW_LEVELS

Role = Literal["categorical", "numeric", "binned", "constant", "empty", "identifier", "ignored"]
LEFT_OUT: tuple[Role, ...] = ("identifier", "ignored")


class Column(NamedTuple):
    """A column's role, and why it has it.

    `levels` are sorted: a categorical column's values, a binned column's bin middles, or a
    constant column's one value. `time` is set if the numbers are seconds.
    """

    name: Hashable
    position: int
    role: Role
    why: str
    missing_share: float = 0.0
    levels: tuple[Level, ...] = ()
    scale: Scale | None = None
    bins: Bins | None = None
    time: TimeKind | None = None


class Schema(Mapping[Hashable, Column]):
    """The fitted columns by name, in the user's order. An array's names are its positions."""

    def __init__(
        self, columns: Sequence[Column], is_named: bool, library: str | None, skip_missing: bool
    ) -> None:
        self.columns = tuple(columns)
        self.is_named = is_named
        self.library = library
        coded = [column for column in columns if column.role in ("categorical", "binned")]
        # These two are in the encoded table's order.
        self.coded = sorted(coded, key=lambda column: len(column.levels) > MOST_NARROW_LEVELS)
        self.numeric = [column for column in columns if column.role == "numeric"]
        self.layout = Layout([len(c.levels) for c in self.coded], len(self.numeric), skip_missing)

    @property
    def used(self) -> list[Column]:
        """The columns that clusters depend on, in the encoded table's order."""
        return self.coded + self.numeric

    @property
    def used_names(self) -> list[Hashable] | None:
        """The only columns that a reader need give; None if columns go by position."""
        return [column.name for column in self.used] if self.is_named else None

    @cached_property
    def level_indexes(self) -> list[LevelIndex]:
        index = cache(LevelIndex)  # the columns of a wide table mostly have the same levels
        return [index(column.levels) for column in self.coded]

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
        return Schema, (self.columns, self.is_named, self.library, self.layout.skip_missing)

    def __repr__(self) -> str:
        rows = [("column", "role", "levels", "missing", "why")]
        for c in self.columns:
            missing = "" if c.role == "ignored" else f"{c.missing_share:.1%}"
            rows.append((str(c.name), c.role, str(len(c.levels) or ""), missing, c.why))
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
