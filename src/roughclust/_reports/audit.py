"""What a fit decided about each column, and how a user overrides it."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from roughclust._columns.display import NO_LABELS, DisplayNames
from roughclust._columns.kinds import Column
from roughclust._messages import Argument, Message, ReadArgument, spell
from roughclust._reading.notices import show_gap
from roughclust._render import Grid, Report, show

_MOST_PRINTED = 500  # lines of a table
_LONGEST_REPEATED = 24  # characters of a name, which its printed override spells out


class ColumnAudit(NamedTuple):
    """How a fit reads one column.

    Attributes:
        column: The column's name.
        role: What the column is read as.
        why: The reason for that role.
        is_used: Whether the clusters depend on the column.
        n_levels: The number of its levels, or 0 if it has none or is not used.
        missing_share: The share of its cells that are gaps.
        gaps: The values and words that are read as gaps.
        twins: The columns that say the same thing, and so share one vote with it.
        vote: Its default weight.
        override: The argument that would give it another role, or "" if its role was stated.
    """

    column: Hashable
    role: str
    why: str
    is_used: bool
    n_levels: int
    missing_share: float
    gaps: tuple[Any, ...]
    twins: tuple[Hashable, ...]
    vote: float
    override: str


class Decision(NamedTuple):
    """Something other than a role that was decided about a column."""

    column: Hashable
    decision: str
    override: str


@dataclass(frozen=True, repr=False)
class Audit(Report):
    """How a table will be read. `pandas.DataFrame` takes either attribute."""

    columns: tuple[ColumnAudit, ...]
    decisions: tuple[Decision, ...]
    display: DisplayNames = field(default=NO_LABELS, compare=False)
    spell_argument: Callable[[Argument], str] = field(default=str, compare=False)

    def _blocks(self) -> Iterator[str | Grid]:
        n_used = sum(column.is_used for column in self.columns)
        rows = [
            (
                self.display.with_name(c.column),
                c.role,
                f"{c.n_levels or ''}",
                f"{c.missing_share:.1%}" if c.missing_share else "",
                c.why,
                self._printed(c.override, c.column),
            )
            for c in self.columns[:_MOST_PRINTED]
        ]
        header = "column", "role", "levels", "gaps", "why", "to change it"
        yield Grid(f"{n_used:,} of {len(self.columns):,} columns are used", header, "<<>><<", rows)
        if self.decisions:
            lines = [
                (show(name), decision, self._printed(override, name))
                for name, decision, override in self.decisions[:_MOST_PRINTED]
            ]
            yield Grid("Also decided", ("column", "decision", "to change it"), "<<<", lines)
        if max(len(self.columns), len(self.decisions)) > _MOST_PRINTED:
            yield "More are in .columns and .decisions."

    def _printed(self, override: str, name: Hashable) -> str:
        """Return the override with dots for a long name, such as a survey's whole question."""

        def shortened(argument: Argument) -> str:
            value = argument.value
            if len(str(name)) > _LONGEST_REPEATED and isinstance(value, list | dict):
                value = {"…": value[name]} if isinstance(value, dict) else ["…"]
            return self.spell_argument(replace(argument, value=value))

        return spell(override, shortened)


def audit_of(columns: Sequence[Column]) -> Audit:
    """Return the audit of a schema's columns."""
    decisions = (Decision(c.name, *decision) for c in columns for decision in decisions_of(c))
    return Audit(tuple(map(_audit_column, columns)), tuple(decisions), DisplayNames.of(columns))


def _audit_column(column: Column) -> ColumnAudit:
    is_used = bool(column.kind.encoded_as) or column.kind.is_read_by_other
    return ColumnAudit(
        column.name,
        column.role,
        column.why,
        is_used,
        len(column.levels) * is_used,
        column.missing_share,
        column.notation.gaps + column.notation.gap_words,
        column.twins,
        column.vote * bool(column.kind.encoded_as),
        "" if column.stated_by else column.kind.override(column.name),
    )


def decisions_of(column: Column) -> Iterator[tuple[str, str]]:
    """Yield each decision about a column besides its role, with the argument that changes it."""
    name, notation = column.name, column.notation
    keep_values = Message(Argument("gaps", {name: []}))
    if notation.gap_codes:
        yield f"code for a gap: {', '.join(map(show_gap, notation.gap_codes))}", keep_values
    if notation.gap_words:
        override = "" if notation.is_text else keep_values
        yield f"read as a gap: {', '.join(map(repr, notation.gap_words))}", override
    if notation.coerces:
        yield "text that spells no value is a gap", Message(Argument("numeric", [name]))
    if notation.respelled:
        decision = "one level, as are {!r} and {!r}".format(*notation.respelled)
        yield decision, Message(Argument("categorical", [name]))
    time = column.kind.time_of_cells  # a setting that the user gave is in every notation
    if notation.decimal == "," and notation.is_text and not time:
        yield "the decimal mark is a comma", Message(ReadArgument("decimal", "."))
    if notation.dates and notation.is_text and time:
        yield f"dates are {notation.dates}", Message(ReadArgument("dates"))
    if year := notation.first_short_year:
        yield f"years of two digits are from {year} to {year + 99}", ""
    for end, text in () if column.declared.value_labels else notation.labels:
        yield f"{text!r} counts as {end}", Message(Argument("categorical", [name]))
    if column.twins:
        decision = f"twin of {', '.join(map(show, column.twins))}: {column.vote:.2f} of a vote"
        yield decision, Message(Argument("feature_weights", {name: 1}))
