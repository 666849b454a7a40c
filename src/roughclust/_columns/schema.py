"""What a fit decided about each column. Scoring only ever reads it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from roughclust._arrays import Array, Floats, Indices
from roughclust._columns.kinds import Column
from roughclust._columns.kinds.unused import Ignored
from roughclust._render import for_stdout
from roughclust._sources import Frame
from roughclust._sources.notation import Hints
from roughclust._sources.records import warn_of_absent_key, with_keys
from roughclust._sources.row_weights import RowWeights
from roughclust._sources.selectors import letters, suggest
from roughclust._sources.values import MOST_NARROW_LEVELS, Values
from roughclust._table.bags import AnyTable, Bags
from roughclust._table.table import Layout, Table
from roughclust._workers import Workers

Encoded = TypeVar("Encoded", Table, Bags, AnyTable)


class Copies(NamedTuple):
    """For each position, the column's name and the index of the `Column` that stands for it."""

    names: Sequence[Hashable]
    originals: Indices


def _list_encoded_columns(part_counts: list[int], originals: Indices) -> tuple[Indices, Indices]:
    """Return, for each encoded column in the user's order, its position and its part's index.

    `part_counts` [original] says how many encoded columns each distinct `Column` becomes, and
    `originals` is as in `Copies`. The index counts along the parts of all originals, end to end.
    """
    n_parts = np.array(part_counts, np.int64)
    lengths = n_parts[originals]
    positions = np.arange(len(lengths)).repeat(lengths)
    offsets = n_parts.cumsum()[originals] - lengths.cumsum()
    return positions, np.arange(len(positions)) + offsets[positions]


def _is_row_of_gaps_usable(parts: Sequence[Column]) -> bool:
    """Say whether a row of only gaps gets a cluster, because the fit saw some gaps as a level.

    A blank tick box is not enough if the table has an ordinary column that most rows fill. Without
    one, a person who ticked nothing cannot be told from an empty row.
    """
    has_filled_column = any(not p.gap_is_level and p.missing_share < 0.5 for p in parts)
    return any(
        p.gap_is_level and p.missing_share and (p.kind.gap_counts_alone or not has_filled_column)
        for p in parts
    )


class Schema(Mapping[Hashable, Column]):
    """The fitted columns by name, in the user's order. An array's names are its positions.

    `columns` has all of the user's columns, and `in_use` those that are clustered on. `used` has
    the columns of the encoded table, where a column of several answers has one for each answer.
    Covariates are in neither `in_use` nor `used`, but in those of a second schema, `covariates`.

    If the rows are records of objects, `group` is the position of the column of their ids.
    `library` names the kind of data frame that was fitted, if it was one. Many columns may be
    `copies` of one, which differ from it only in name and position. A fit never makes a `Column`
    for each of those, so a wide table stays fast.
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
        self.cap = cap  # the most that a record's quantity counts, if some were extreme
        self._originals = tuple(columns)
        self._copies = copies or Copies([c.name for c in columns], np.arange(len(columns)))
        parts = [column.lowered if column.is_in_use else [] for column in columns]
        self._parts = [part for lowered in parts for part in lowered]
        positions, used = _list_encoded_columns(list(map(len, parts)), self._copies.originals)
        # The encoded table has narrow codes, wide codes and then numbers. In that order, `_used`
        # has each encoded column's index into `_parts`, and `used_positions` its user's column.
        n_codes = np.array([part.kind.n_codes for part in self._parts], np.int64)
        is_number = np.array([part.kind.encoded_as == "numbers" for part in self._parts], bool)
        order = np.argsort((2 * is_number + (n_codes > MOST_NARROW_LEVELS))[used], kind="stable")
        self._used, self.used_positions = used[order], positions[order]
        coded = self._used[~is_number[self._used]]
        skip_missing = np.array([not part.gap_is_level for part in self._parts], bool)[coded]
        self.layout = Layout(
            n_codes[coded], len(used) - len(coded), skip_missing, group is not None
        )
        self.labels_blank_rows = _is_row_of_gaps_usable(self._parts)

    def each(self, function: Callable[[Column], Any]) -> Array:
        """Return the function's result for every column, as an array.

        It is called once for a column and all its copies, so it must not read names or positions.
        """
        return np.array(list(map(function, self._originals)))[self._copies.originals]

    def each_used(self, function: Callable[[Column], Any]) -> Array:
        """Return the function's result for each of `used`, on the same terms as `each`."""
        return np.array(list(map(function, self._parts)))[self._used]

    def column_at(self, position: int) -> Column:
        """Return `columns[position]`, without building all of `columns`."""
        return self._placed(self._originals[self._copies.originals[position]], position)

    def used_at(self, index: int) -> Column:
        """Return `used[index]`, without building all of `used`."""
        return self._placed(self._parts[self._used[index]], int(self.used_positions[index]))

    def _placed(self, column: Column, position: int) -> Column:
        """Return the column that stands for this position, with that position and its name."""
        is_original = column.position == position
        return (
            column if is_original else Column(self._copies.names[position], position, *column[2:])
        )

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(map(self.column_at, range(len(self))))

    @cached_property
    def in_use(self) -> list[Column]:
        return [column for column in self.columns if column.is_in_use]

    @cached_property
    def covariates(self) -> "Schema | None":
        """The schema in which just the covariates are in use, or None if none of them varies."""
        if not any(column.is_covariate and column.kind.encoded_as for column in self._originals):
            return None
        return self._only(covariates=True)

    def without_covariates(self) -> "Schema":
        """Return the schema in which the covariates are ignored."""
        return self._only(covariates=False)

    def _only(self, covariates: bool) -> "Schema":
        """Return the schema that uses only the covariates, or only the other columns."""
        columns = [
            column._replace(is_covariate=False)
            if column.is_covariate == covariates
            else Column(column.name, column.position, Ignored(), column.why)
            for column in self._originals
        ]
        return Schema(columns, self.is_named, self.library, self.group, self._copies, self.cap)

    @property
    def layers(self) -> "list[Schema]":
        """This schema, and that of any covariates. A `Table` has the same `layers`."""
        return [self, self.covariates] if self.covariates else [self]

    @cached_property
    def inputs(self) -> list[Column]:
        """The columns that scoring reads: those in use, and then the covariates."""
        return [column for layer in self.layers for column in layer.in_use]

    @cached_property
    def used(self) -> list[Column]:
        """The encoded table's columns, in its order: `coded`, and then `numeric`."""
        return self.coded + self.numeric

    @cached_property
    def coded(self) -> list[Column]:
        """The encoded table's categorical columns."""
        return list(map(self.used_at, range(self.layout.n_columns)))

    @cached_property
    def numeric(self) -> list[Column]:
        """The encoded table's numeric columns."""
        return list(map(self.used_at, range(self.layout.n_columns, len(self._used))))

    @property
    def shown(self) -> list[Column]:
        """The columns in use, and the constant and empty ones."""
        return [
            column
            for column in self.columns
            if not (column.kind.is_left_out or column.is_covariate)
        ]

    @property
    def used_names(self) -> list[Hashable] | None:
        """The names of the columns that scoring must read, or None if columns go by position."""
        return self._names_read if self.is_named else None

    @cached_property
    def _names_read(self) -> list[Hashable]:
        return [name for column in self.inputs for name in column.names_read]

    @cached_property
    def sources(self) -> Indices:
        """For each of `used`, the index into `in_use` of the column that it comes from."""
        is_used = np.bincount(self.used_positions, minlength=1) > 0
        return is_used.cumsum()[self.used_positions] - 1

    def parts_of_columns(self) -> list[Indices]:
        """Return, for each of `in_use`, its indices into `used`."""
        return np.split(
            np.argsort(self.sources, kind="stable"), np.bincount(self.sources).cumsum()[:-1]
        )

    def weights_for(self, frame: Frame | None, sample_weight: Any) -> Any:
        """Return `sample_weight`, or if that is None, the column of weights that the fit used.

        The result is None if the fit used no such column, or if a `frame` is given and lacks it.
        The column keeps the meaning that it had in the fit, also if `sample_weight` is its bare
        name.
        """
        if sample_weight is None:
            present = (w for w in self._weights if not frame or frame.find(w.source) is not None)
            return next(present, None)
        name = sample_weight if isinstance(sample_weight, str) else None
        return next((w for w in self._weights if w.source == name), sample_weight)

    @cached_property
    def _weights(self) -> list[RowWeights]:
        return [RowWeights(c.name, c.stated_by) for c in self._originals if c.holds_weights]  # type: ignore[arg-type]

    def by_column(self, entries: Floats) -> Floats:
        """Sum an array of one entry for each of `used` to one entry for each of `in_use`."""
        return np.bincount(self.sources, entries).astype(np.float64)

    def with_columns(self, columns: Sequence[Column]) -> "Schema":
        """Return a schema of the same table, with these columns in place of all the old ones."""
        return Schema(columns, self.is_named, self.library, self.group, cap=self.cap)

    def with_changed(self, changed: Sequence[Column]) -> "Schema":
        """Return the schema with these columns in place of those at their positions."""
        originals = self._copies.originals.copy()
        originals[[c.position for c in changed]] = len(self._originals) + np.arange(len(changed))
        columns, copies = [*self._originals, *changed], self._copies._replace(originals=originals)
        return Schema(columns, self.is_named, self.library, self.group, copies, self.cap)

    def zeros(self, n_rows: int, weights: Floats | None = None) -> Table:
        """Return an encoded table of zeros, with room for any covariates."""
        table = Table.zeros(self.layout, n_rows, weights)
        return (
            replace(table, covariates=self.covariates.zeros(n_rows)) if self.covariates else table
        )

    def alone(self, column: Column) -> "Schema":
        """Return the schema of a table of just this column."""
        return Schema([column._replace(position=0)], True, None)

    def positions_in(self, frame: Frame, owner: str = "the model") -> dict[Hashable, int]:
        """Return the position of each of the frame's columns, under the name that it has here.

        Columns are matched by position unless both sides have names. An absent name also matches
        the one other column whose name differs only in the spaces around it, or in a file has the
        same `letters`. `owner` is what an error calls the model.
        """
        if self.is_named and frame.is_named:
            positions = dict(zip(frame.names, range(len(frame.names)), strict=True))
            if absent := [name for name in self if name not in positions]:
                key = letters if frame.hints.is_file else _stripped
                n_alike = Counter(key(name) for name in frame.names if name not in self)
                alike = {key(name): p for name, p in positions.items() if name not in self}
                positions |= {name: alike[key(name)] for name in absent if n_alike[key(name)] == 1}
            return positions
        if len(frame.names) != len(self):
            raise ValueError(
                f"X has {len(frame.names)} features, but {owner} is expecting {len(self)} "
                "features as input. Columns without names are matched by position."
            )
        return {column.name: column.position for column in self.columns}

    def locate(self, frame: Frame, owner: str = "the model") -> list[int]:
        """Return the position in the frame of each column to read. Raises if one is absent."""
        positions = self.positions_in(frame, owner)
        if absent := [name for name in self._names_read if name not in positions]:
            raise ValueError(
                f"Columns used at fit are absent: {', '.join(map(repr, absent))}. Add them, as "
                f"gaps if their values are unknown.{self.suggest(absent[0], frame)}"
            )
        return [positions[name] for name in self._names_read]

    def with_all_keys(self, frame: Frame) -> Frame:
        """Return a frame of dict records with gaps for each key in use that none of them has.

        Any other frame is returned as it is.
        """
        if not (frame.is_of_records and self.is_named):
            return frame
        positions = self.positions_in(frame)
        absent = [name for name in self._names_read if name not in positions]
        for name in absent:
            warn_of_absent_key(name, (key for key in frame.names if key not in self), frame.n_rows)
        return with_keys(frame, absent) if absent else frame

    def read(
        self, frame: Frame, workers: Workers, owner: str = "the model"
    ) -> list[tuple[Values, Hints]]:
        """Return the cells of each of `inputs` as the frame has them, with its hints for them."""
        frame = self.with_all_keys(frame)
        positions = self.locate(frame, owner)
        cells, start, columns = frame.read(positions, workers), 0, []
        for column in self.inputs:
            stop = start + len(column.names_read)
            columns.append(
                (column.kind.combine(cells[start:stop]), frame.hints_at(positions[start]))
            )
            start = stop
        return columns

    def locate_group(self, frame: Frame) -> int:
        """Return the position in the frame of the objects' ids. Raises if they are absent."""
        assert self.group is not None
        name, positions = self.columns[self.group].name, self.positions_in(frame)
        if name not in positions:
            raise ValueError(f"The group column {name!r} is absent.{self.suggest(name, frame)}")
        return positions[name]

    def suggest(self, absent: Hashable, frame: Frame) -> str:
        """Return a sentence that offers one of the frame's other columns for an absent one."""
        extras = [name for name in frame.names if name not in self]
        return suggest(absent, extras) if extras else ""

    def blank_rows(self, table: AnyTable) -> Indices:
        """Return the positions of the rows of only gaps, unless such rows are usable."""
        if self.labels_blank_rows and isinstance(table, Table):
            return np.zeros(0, np.int64)
        return table.empty_rows()

    def usable(self, table: Encoded) -> Encoded:
        """Return the table without its blank rows."""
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

    def __str__(self) -> str:
        return for_stdout(repr(self))


def _stripped(name: Hashable) -> Hashable:
    """Return a name without the spaces around it, which we drop from a file and pandas keeps."""
    return name.strip() if isinstance(name, str) else name
