"""The interfaces that all sources of rows share.

An `Input` wraps the user's table. It gives either all rows as one `Frame`, or the `Parts` of a
table that is not in memory.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import getitem
from typing import Any, Protocol, TypeVar

from roughclust._arrays import Array, Indices
from roughclust._sources.declared import UNDECLARED, Declared
from roughclust._sources.notation import NO_HINTS, Hints
from roughclust._sources.selectors import letters
from roughclust._sources.values import Values
from roughclust._workers import Workers

Result = TypeVar("Result")
Merge = Callable[[Result, Result], Result]
Convert = Callable[[Any, Workers], Any]  # turns one part into another form, such as encoded rows
Names = Sequence[Hashable] | None  # the only columns that are needed; None for all


class NotInMemoryError(TypeError):
    """The call cannot take this kind of source. Nothing is known to be wrong with its rows."""


def check_distinct(names: Sequence[Hashable]) -> None:
    """Raise an error if two columns have the same name."""
    if len(set(names)) < len(names):
        name = Counter(names).most_common(1)[0][0]
        raise ValueError(f"Column {name!r} occurs more than once. Rename or drop a copy.")


def needed_positions(names: Sequence[Hashable], columns: Names) -> list[int]:
    """Return the positions in `names` of the needed `columns`, or of all if that is None."""
    return [position for position, name in enumerate(names) if columns is None or name in columns]


def no_matrix() -> None:
    """Serve as `Frame.matrix` for a frame whose columns must be read one by one."""
    return


def _as_read(name: Hashable, values: Values) -> Values:
    """Serve as `Frame.reader` for columns that have already been read."""
    return values


@dataclass(frozen=True)
class Frame:
    """A table in memory, whose columns are read on demand.

    Attributes:
        names: The names of the columns, or their positions if the table has no names.
        n_rows: The number of rows.
        is_named: Whether the table has names of its own.
        library: "pandas", "polars" or "pyarrow" if results should come as such a data frame.
        column: Takes the column at a position out of the container, in the container's own type.
        reader: Turns a name and the result of `column` into `Values`.
        hints: What the user or the file's format says about all cells.
        matrix: Returns the ascending positions of many columns of one NumPy type and their cells
            [row, column], so that they can be read together. It may return None.
        declared: What the source says about its columns, by position.
        index: The labels of a pandas frame's rows.
        is_array: Whether the table came as one NumPy array.
        is_of_records: Whether its rows came as mappings, which may lack some keys.
    """

    names: Sequence[Hashable]
    n_rows: int
    is_named: bool
    library: str | None
    column: Callable[[int], Any]
    reader: Callable[[Hashable, Any], Values]
    hints: Hints = NO_HINTS
    matrix: Callable[[], tuple[Indices, Array] | None] = no_matrix
    declared: Mapping[int, Declared] = field(default_factory=dict)
    index: Any = None
    is_array: bool = False
    is_of_records: bool = False

    def __post_init__(self) -> None:
        check_distinct(self.names)

    @property
    def is_void(self) -> bool:
        """Whether it has neither rows nor columns, as from a query that found nothing."""
        return not self.n_rows and not self.names

    def find(self, name: Hashable) -> int | None:
        """Return a column's position, or None if there is no such column.

        In a file, the name may differ in letter case and spacing, as long as only one column fits.
        """
        if name in self.names:
            return self.names.index(name)
        alike = [p for p, other in enumerate(self.names) if letters(other) == letters(name)]
        return alike[0] if self.hints.is_file and len(alike) == 1 else None

    def read(self, positions: Sequence[int], workers: Workers) -> list[Values]:
        """Return the cells of the columns at these positions."""
        # Frames are not thread-safe, so their columns are taken out first.
        names, columns = [self.names[p] for p in positions], list(map(self.column, positions))
        return workers.map(
            lambda i: self.reader(names[i], columns[i]), range(len(names)), self.n_rows * len(names)
        )

    def hints_at(self, position: int) -> Hints:
        """Return the hints for one column, which include the gaps and labels that it declares."""
        if position not in self.declared:
            return self.hints
        gaps, labels = self.declared[position].gaps, self.declared[position].value_labels
        return self.hints._replace(gaps=self.hints.gaps + gaps, labels=labels)

    def declared_at(self, position: int) -> Declared:
        """Return what is declared of one column, with the gaps that hold for all columns."""
        declared, gaps = self.declared.get(position, UNDECLARED), self.hints.gaps
        return declared._replace(gaps=gaps + declared.gaps) if gaps else declared

    def with_values(self, columns: Sequence[Values], n_rows: int) -> "Frame":
        """Return a frame of the same names and metadata, whose columns have already been read."""
        column = partial(getitem, columns)
        return replace(self, n_rows=n_rows, column=column, reader=_as_read, matrix=no_matrix)

    def with_cache(self) -> "Frame":
        """Return the same table with a cache, so that each column is read only once."""
        cache: dict[Hashable, Values] = {}

        def reader(name: Hashable, cells: Any) -> Values:
            if name not in cache:
                cache[name] = self.reader(name, cells)
            return cache[name]

        return replace(self, reader=reader)


# Takes a part, and returns an array [row] or [row, column], such as its labels.
RowFunction = Callable[[Frame, Workers], Array]
# Takes a part and the position of its first row, if that is known. Returns a table in the same kind
# of container as the part.
TableFunction = Callable[[Frame, int | None, Workers], Any]


class Parts(Protocol):
    """The parts of a table, which can be passed over many times."""

    @property
    def is_sequential(self) -> bool:
        """Whether each part is measured only after the earlier parts' results have been merged."""

    def fold(self, measure: Callable[[int, Any, Workers], Result], merge: Merge[Result]) -> Result:
        """Make one pass: call `measure(number, part, workers)` on each part, and merge in order."""

    def map(self, convert: Convert, columns: Names) -> "Parts":
        """Return the parts as `convert` turns them, which may then be folded many times.

        `columns` lists the only columns that `convert` reads, so a source may skip the others.
        """


class Input:
    """The user's rows, wherever they are. Each subclass serves one kind of source."""

    @property
    def is_in_memory(self) -> bool:
        """Whether the rows should be read from `frame`, and not from `parts`."""
        return False

    @property
    def frame(self) -> Frame:
        """All rows as one frame. A source that cannot give that raises `NotInMemoryError`."""
        raise NotInMemoryError("This call needs a table in memory. Pass a sample of the rows.")

    @property
    def head(self) -> Frame:
        """A frame that has all the columns, and any number of the first rows."""
        return self.frame

    def parts(self, workers: Workers) -> Parts:
        """Return the rows as a series of frames, if they are not in memory."""
        raise NotImplementedError

    def fold(
        self,
        measure: Callable[[int, Frame, Workers], Result],
        merge: Merge[Result],
        workers: Workers,
    ) -> Result:
        """Measure each part and merge the results. A table in memory is one part."""
        if self.is_in_memory:
            return measure(0, self.frame, workers)
        return self.parts(workers).fold(measure, merge)

    def map_rows(
        self, function: RowFunction, columns: Names, names: Sequence[str], workers: Workers
    ) -> Any:
        """Apply the function to each part, and return its results for all rows.

        Batches return the results as one array. Dask and Spark return lazy columns, which get these
        `names`. `columns` lists the only columns that the function reads.
        """
        raise NotImplementedError

    def build_table(self, function: TableFunction, columns: Names, workers: Workers) -> Any:
        """Apply the function to each part, and return all the results as one table."""
        return function(self.frame, 0, workers)
