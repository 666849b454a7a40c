"""What every kind of column can do, and a fitted column."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from roughclust._arrays import Array, Floats
from roughclust._columns.evidence import Evidence, refuse_infinity
from roughclust._columns.kinds.scales import Bins, Scale
from roughclust._columns.kinds.shifts import Finding, ShiftTest
from roughclust._columns.kinds.sql_cell import Sql, SqlCell
from roughclust._columns.reading import Given, Reading, Settled
from roughclust._fields import Fields
from roughclust._messages import Argument, joined
from roughclust._render import LONGEST_NAME, show, show_number
from roughclust._sources.cells import Level, TimeKind, from_seconds
from roughclust._sources.declared import UNDECLARED, Declared
from roughclust._sources.notation import PLAIN, Hints, Notation
from roughclust._sources.row_weights import MEANINGS
from roughclust._sources.values import Factor, Numbers, Values
from roughclust._sources.zones import with_fitted_zone
from roughclust._table.measures import Summary
from roughclust._text.labels import as_codes, find_recoding, recoded
from roughclust._text.parsing import read_measure
from roughclust._workers import Workers

CodedCells = tuple[Array, int]  # a code for each row, and the highest code that can occur


class Unseen(NamedTuple):
    """The cells of one column whose levels were not seen at fit."""

    n_cells: int
    share: float  # of the cells that are not missing
    example: object
    is_private: bool = False  # whether the example must stay out of warnings and reports

    @property
    def such_as(self) -> str:
        """The example as a clause between commas, or nothing if it is private."""
        return "" if self.is_private else f", such as {self.example!r},"

    def finding(self, name: Hashable, is_problem: bool, limit: float) -> Finding:
        """Return the finding by which `check` reports these cells."""
        message = (
            f"Levels not seen at fit{self.such_as} are in {self.n_cells:,} "
            f"cell{'s' * (self.n_cells > 1)} ({self.share:.1%}), and score as missing."
        )
        return Finding("unseen", name, message, is_problem, self.share, limit)

    def compare(self, name: Hashable, n_old: float, test: ShiftTest) -> Finding:
        """Return the finding for a column in which no unseen levels were to be expected.

        It is a problem if their share differs from 0 by the `test`. `n_old` counts the fit's rows.
        """
        is_problem = test.share_moved(0, max(n_old, 1), self.share, self.n_cells / self.share)
        return self.finding(name, is_problem, test.tolerance)


class Averages(NamedTuple):
    """The mean and the standard deviation of a column, in the user's units."""

    mean: float
    deviation: float
    are_exact: bool = True


class NewCells(NamedTuple):
    """What `check` has summed over one column of new rows, for its kind's `compare`.

    Weights are scaled so that 1 is one independent observation.
    """

    name: Hashable
    tally: Floats  # from its kind's `tally`
    blank: float  # the weight of the gaps, which the tally leaves out
    heaviest: float  # the weight of the heaviest row
    unseen: Unseen | None
    averages: tuple[Averages, Averages] | None  # at fit and now, if it is encoded as numbers
    quote: Callable[[Any], str]  # the column's `quoted_level`


@dataclass(frozen=True)
class Kind:
    """What a fit learned about a column's values, and all that depends on what they are.

    The kernels know only codes and scaled numbers. `encoded_as` says which of the two a kind is
    encoded as, and is None for a kind that no cluster depends on. The `statistics` that some
    methods take are the column's rows of the engine's `Statistics`: a count for each code and a
    last for gaps, or the count, sum and sum of squares of its scaled numbers.
    """

    role: ClassVar[str]  # its name in `schema_` and in model files
    saved_role: ClassVar[str | None] = None  # its name in files, if another kind has its role
    encoded_as: ClassVar[Literal["codes", "numbers"] | None] = None
    parameter: ClassVar[str | None] = None  # the estimator's parameter that asks for this kind
    is_left_out: ClassVar[bool] = False  # whether none of its values is kept or shown
    is_read_by_other: ClassVar[bool] = False  # whether another kind lists it in `other_names`
    is_measured: ClassVar[bool] = False  # whether a fit keeps the plain averages of its cells
    counts_blanks: ClassVar[bool] = False  # whether its gaps are a level by default
    note: ClassVar[str | None] = None  # a footnote on its averages, which `describe` shows
    other_roles: ClassVar[tuple[str, ...]] = ("ignore",)  # the parameters that `override` offers

    time: TimeKind | None = field(default=None, kw_only=True)  # if its numbers are seconds

    @classmethod
    def recognise(cls, evidence: Evidence) -> "Verdict | None":
        """Return the fitted kind with the reason for it, or None if this rule does not apply."""
        return None

    def override(self, name: Hashable) -> str:
        """Return the arguments that would give a column of this name another role."""
        has_words = any(isinstance(level, str) for level in getattr(self, "levels", ()))
        roles = [role for role in self.other_roles if not (has_words and role == "numeric")]
        return joined(" or ", (Argument(role, [name]) for role in roles))

    @property
    def argument(self) -> Any:
        """The order of levels or the separator, with which `parameter` asks for this kind again."""
        return None

    @property
    def parts(self) -> "Sequence[Kind]":
        """The kinds of its encoded columns if it has several, such as one for each answer."""
        return ()

    def join(self, parts: Sequence[list[Any]]) -> list[Any]:
        """Return the column's values by row, given the decoded values of each of its parts."""
        return parts[0]

    @property
    def other_names(self) -> tuple[Hashable, ...]:
        """The user's other columns that it reads besides its own. `combine` makes them one."""
        return ()

    def combine(self, columns: Sequence[Values]) -> Values:
        """Return one column's cells, given its own and then those of its `other_names`."""
        return columns[0]

    def unfold(self, name: Hashable, values: list[Any]) -> dict[Hashable, list[Any]]:
        """Return decoded values by the name of each user's column, which undoes `combine`."""
        return {name: values}

    @property
    def scores(self) -> Floats | None:
        """The position of each code on a line, or None if the codes have no order."""
        return None

    @property
    def numbers(self) -> Floats | None:
        """The number that each code stands for, or None unless they are steps of a quantity."""
        return None

    @property
    def magnitude(self) -> float | None:
        """How large its numbers usually are, which tells whether 12% was fitted as 0.12 or 12."""
        return None

    @property
    def time_of_cells(self) -> TimeKind | None:
        """The type of time that its cells hold, as numbers or as levels, or else None."""
        return self.time

    @property
    def gap_counts_alone(self) -> bool:
        """Whether a gap that is a level makes a row usable whose other cells are all gaps."""
        return True

    @property
    def pool(self) -> int | None:
        """The code that stands for all rare levels, or None if it has no such code."""
        return None

    @property
    def n_codes(self) -> int:
        """The number of its codes, without the one for gaps that follows them."""
        return 0

    @property
    def variance(self) -> float:
        """The variance of the scaled numbers, as models should assume it."""
        raise NotImplementedError

    def interpret(self, values: Values, notation: Notation, hints: Hints) -> Values:
        """Return new cells as the values that they spell, read as the fit read its own."""
        return read_measure(values, notation, hints, self.time, self.magnitude)

    @classmethod
    def prepare(cls, columns: list[Values], workers: Workers) -> list[Values]:
        """Return many columns of this kind in the form that `encode` takes."""
        return columns

    def encode(self, values: Values, out: Array) -> Unseen | None:
        """Write a code or a scaled number for each cell into `out`, and return what is unseen."""
        raise NotImplementedError

    def strays(self, values: Values, encoded: Array) -> Array | None:
        """Return, by row, how much rarer a cell is than its encoding shows, for outlier scores.

        An ordinary cell gets 0, and an unseen level 1. None or an empty array means 0 for all.
        """
        return (encoded == self.n_codes) & ~values.is_gap() if self.encoded_as == "codes" else None

    def in_sql(self, cell: SqlCell) -> list[Sql]:
        """Return SQL for what `encode` gives, for each of its parts or for the whole."""
        raise cell.refuse(f"a column of the role {self.role!r}")

    def decode(self, encoded: Array) -> list[Any]:
        """Return codes or scaled numbers as the user's values."""
        return [None] * len(encoded)

    def level_at(self, code: int) -> Any:
        """Return what a code stands for in a report."""
        return self.decode(np.array([code]))[0]

    def for_papers(
        self, values: Values, keeps_numbers: bool, weights: Floats | None, reading: Reading
    ) -> CodedCells | Floats:
        """Return the training cells as an `InformationTable` holds them.

        Those are codes with their highest value, or floats if the table `keeps_numbers`.
        """
        if isinstance(values, Factor):
            return values.codes, len(values.levels)
        return values.floats() if keeps_numbers else (values.is_gap(), 1)

    def measurements(self, values: Values) -> Numbers:
        """Return the cells as numbers to average. Only a kind that `is_measured` has them."""
        assert isinstance(values, Numbers)
        return values

    def summarise(self, statistics: Floats) -> Summary | None:
        """Return its averages by cluster if its counts [code, cluster] give them, or else None."""
        return None

    def cell_types(self) -> set[str]:
        """Return the names of the types of cell that the fit saw, for `check`."""
        return {name_of_numbers(self.time)}

    def tally(self, encoded: Array, weights: Floats | None) -> Floats:
        """Return the sums that `compare` needs, given the new encoded cells that are no gaps."""
        return np.bincount(encoded, weights, self.n_codes + 1).astype(np.float64)

    def compare(self, statistics: Floats, new: NewCells, test: ShiftTest) -> Iterator[Finding]:
        """Yield the ways in which new cells differ from the training table's."""
        raise NotImplementedError

    def in_new_units(self, refitted: "Kind") -> "Kind":
        """Return the kind under which an old model reads this column if its unit has changed.

        `refitted` is the kind that a refit has given the same column.
        """
        return self

    def for_file(self) -> "Kind":
        """Return the kind without the values that no score needs."""
        return self

    def write(self) -> dict[str, Any]:
        """Return the kind's own fields of a column in a model file."""
        return {}

    @classmethod
    def read(cls, fields: Fields, time: TimeKind | None) -> Self:
        """Return the kind whose fields `write` gave, after checking them."""
        return cls(time=time)

    def user_values(self, numbers: list[Any]) -> list[Any]:
        """Return the numbers as the user's values, which turns seconds back into times."""
        if not self.time:
            return numbers
        return [None if x is None else from_seconds(x, self.time) for x in numbers]

    def user_length(self, length: float) -> Any:
        """Return a distance along the column, which is a duration if it holds times."""
        return from_seconds(length, "duration") if self.time else length

    def show_number(self, number: float) -> str:
        return show(self.user_values([round(number)])[0]) if self.time else show_number(number)

    def checked_numbers(self, values: Values) -> Numbers:
        """Return the cells. Raises if they are infinite, or times where the fit had numbers."""
        assert isinstance(values, Numbers)
        if values.is_integer and values.time == self.time:  # which saves a look at each cell
            return values
        if values.n_missing == len(values):
            return values
        refuse_infinity(values)
        fitted, given = name_of_numbers(self.time), name_of_numbers(values.time)
        if fitted != given:
            raise ValueError(
                f"Column {values.name!r} held {fitted} at fit, but now holds {given}. Convert it."
            )
        return values


class Verdict(NamedTuple):
    """What a kind's `recognise` made of a column."""

    cells: Values  # in the form that the kind encodes
    kind: Kind
    why: str
    stated_by: str | None = None  # the parameter that named the column, if that is the reason

    @classmethod
    def by_type(cls, evidence: Evidence, kind: Kind) -> "Verdict":
        """Return the verdict for this kind, with the reason that the type rules gave."""
        given = evidence.given
        return cls(evidence.cells, kind, evidence.why, given.stated_by if given else None)


class Column(NamedTuple):
    """A fitted column: its role, why it has that role, and how its cells are read.

    Its `twins` are the columns that say the same thing. They share one `vote`, which is a column's
    default weight.
    """

    name: Hashable
    position: int
    kind: Kind
    why: str
    missing_share: float = 0.0
    notation: Notation = PLAIN
    gap_is_level: bool = False
    vote: float = 1.0
    twins: tuple[Hashable, ...] = ()
    part: int | None = None  # set in `Schema.used`, if it stands for one of its kind's parts
    stated_by: str | None = None  # the parameter that gave it its role, such as "ignore"
    declared: Declared = UNDECLARED
    is_covariate: bool = False  # whether it predicts the clusters, and does not define them

    @property
    def is_in_use(self) -> bool:
        """Whether the model clusters on it."""
        return bool(self.kind.encoded_as) and not self.is_covariate

    @property
    def lowered(self) -> "list[Column]":
        """The columns of the encoded table that this one becomes: its parts, or itself."""
        parts = enumerate(self.kind.parts)
        return [self._replace(kind=kind, part=i) for i, kind in parts] or [self]

    @property
    def settled(self) -> Settled:
        """The role and notation that a refit or a report keeps for this column."""
        if not (parameter := self.kind.parameter):
            return Settled(None, self.notation)
        role = Given(parameter, self.why, self.kind.argument, False, self.stated_by)
        return Settled(role, self.notation, self.declared, self.has_words, self.levels)

    @property
    def names_read(self) -> tuple[Hashable, ...]:
        """The user's columns that its cells come from: its own, and any others of its set."""
        return (self.name, *self.kind.other_names)

    @property
    def has_words(self) -> bool:
        """Whether some of its levels are text."""
        return str in map(type, self.levels) and not self.kind.other_names

    @property
    def holds_weights(self) -> bool:
        """Whether the fit took its row weights from this column."""
        return self.stated_by in MEANINGS

    def display_name(self, level: Any = ..., longest: int = LONGEST_NAME) -> str:
        """Return the text by which a report shows the column, or one of its levels.

        That is the label that the source declared, and otherwise the name or the value itself.
        A column's label may be twice as long as a name, since it is often a whole question.
        """
        if level is ...:
            label = self.declared.label
            return show(label, 2 * longest) if label else show(self.name, longest)
        labels = (label for value, label in self.declared.value_labels if value == level)
        return show(next(labels, level), longest)

    def quoted_level(self, level: Any) -> str:
        """Return how a message names a level: as it is in the cells, and by any label."""
        label = self.display_name(level)
        return repr(level) if label == show(level, LONGEST_NAME) else f"{level!r} ({label})"

    def interpret(self, values: Values, hints: Hints) -> Values:
        """Return new cells as the values that they spell, read as the fit read its own."""
        if values.name != self.name:
            values = replace(values, name=self.name)
        if hints.labels and (
            recoding := find_recoding(
                hints.labels, hints.gaps, self.notation.labels, self.has_words
            )
        ):
            values, hints = recoded(values, recoding), hints._replace(gaps=())
        values = as_codes(values, self.notation.labels)
        values = self.kind.interpret(values, self.notation.under(hints), hints)
        return with_fitted_zone(values, self.kind.time_of_cells, hints.zone)

    @property
    def role(self) -> str:
        return self.kind.role

    @property
    def levels(self) -> tuple[Level, ...]:
        """The values or answers in order, the middles of the bins, or the one constant."""
        return getattr(self.kind, "levels", ())

    @property
    def n_modelled_levels(self) -> int:
        """The number of codes that have a share in a cluster, with the gap's if it is a level."""
        return self.kind.n_codes + self.gap_is_level

    @property
    def scale(self) -> Scale | None:
        return getattr(self.kind, "scale", None)

    @property
    def bins(self) -> Bins | None:
        return getattr(self.kind, "bins", None)

    @property
    def time(self) -> TimeKind | None:
        """What its numbers are, if they are seconds."""
        return self.kind.time


def name_of_numbers(time: TimeKind | None) -> str:
    """Return what a message calls numbers of this type of time, or plain ones."""
    return {None: "numbers", "duration": "durations", "clock": "clock times"}.get(time, "dates")
