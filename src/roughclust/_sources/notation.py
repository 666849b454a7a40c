"""How a column's cells are written: what a source says about that, and what a fit decided."""

from collections.abc import Hashable, Iterable
from typing import Any, Literal, NamedTuple, Self

from roughclust._fields import Fields, write_value
from roughclust._sources.cells import DAY, Level, to_level
from roughclust._sources.declared import Declared, Labels, read_list, read_text
from roughclust._sources.grammar import CURRENT, DECIMAL_MARKS, Grammar

DATE_ORDERS = ("day-first", "month-first", "year-first")


class Hints(NamedTuple):
    """What the user said about all cells of a source, and what its format suggests."""

    decimal: str | None = None  # one of `DECIMAL_MARKS`
    dates: str | None = None  # one of `DATE_ORDERS`
    gaps: tuple[Level, ...] = ()  # the values that mean missing
    zone: str | None = None  # the time zone of the times that have none
    is_file: bool = False  # people type a file's names and cells, so they are matched loosely
    has_semicolons: bool = False  # semicolons between the cells suggest a decimal comma
    labels: Labels = ()  # one column's value labels, which `Frame.hints_at` fills in
    by_column: tuple[tuple[Hashable, Declared], ...] = ()  # the user's labels, by column name


class Notation(NamedTuple):
    """How one column is written. It is saved, so that scoring reads one row as the fit read all."""

    decimal: str | None = None  # one of `DECIMAL_MARKS`
    dates: str | None = None  # one of `DATE_ORDERS`
    gaps: tuple[Level, ...] = ()  # the values that mean missing
    gap_words: tuple[str, ...] = ()  # the grammar's spellings of a gap that the fit met
    gap_codes: tuple[Level, ...] = ()  # those of `gaps` that the fit found for itself
    keeps_codes: bool = False  # whether the fit did not look for such codes
    coerces: bool = False  # whether any text that spells no number or time is a gap
    is_text: bool = False  # whether the fit parsed its numbers or times from text
    case: Literal["fold", "keep"] = "fold"  # whether the fit merged words that differ in case
    matches_exactly: bool = False  # whether other spellings are unseen levels, except in a file
    respelled: tuple[str, ...] = ()  # two spellings that the fit merged, as an example
    day_start: float | None = None  # clock times before this second count as the next day's
    unit: str | None = None  # the unit of measure in which the fit's cells ended
    sign: str | None = None  # the currency or the percent sign that they had
    first_short_year: int | None = None  # overrides the grammar's for this column
    labels: Labels = ()  # text that stands for a value, such as "90 or older" for 90
    grammar: Grammar = CURRENT

    @property
    def units(self) -> tuple[str, ...]:
        """The units that a scored cell may end in."""
        return (self.unit,) if self.unit else ()

    @property
    def column_grammar(self) -> Grammar:
        """The grammar, with this column's own century for years of two digits."""
        year = self.first_short_year
        return self.grammar._replace(first_short_year=year) if year else self.grammar

    def with_gap_codes(self, codes: tuple[Level, ...]) -> "Notation":
        """Return the notation with more values that the fit has found to mean missing."""
        return self._replace(gaps=self.gaps + codes, gap_codes=self.gap_codes + codes)

    def under(self, hints: Hints) -> "Notation":
        """Return the notation by which to read one source. Its hints override the fit's choices."""
        if hints == NO_HINTS:
            return self
        return self._replace(
            decimal=hints.decimal or self.decimal,
            dates=hints.dates or self.dates,
            gaps=tuple(dict.fromkeys(self.gaps + hints.gaps)),
            matches_exactly=self.matches_exactly and not hints.is_file,
        )

    def write(self) -> dict[str, Any]:
        """Return the fields that differ from the default, for a model file.

        The grammar is left out, since it is saved once for the whole table.
        """
        return {
            name: list(map(write_value, value)) if isinstance(value, tuple) else value
            for name, value in self._asdict().items()
            if name != "grammar" and value != self._field_defaults[name]
        }

    @classmethod
    def read(cls, fields: Fields, grammar: Grammar) -> Self:
        """Return the notation that `write` saved, with the table's grammar."""

        def flag(key: str) -> bool:
            return fields.has(key) and fields.get(key, bool)

        return cls(
            decimal=fields.choice("decimal", [None, *DECIMAL_MARKS]),
            dates=fields.choice("dates", [None, *DATE_ORDERS]),
            gaps=read_list(fields, "gaps", Level),
            gap_words=read_list(fields, "gap_words", str),
            gap_codes=read_list(fields, "gap_codes", Level),
            keeps_codes=flag("keeps_codes"),
            coerces=flag("coerces"),
            is_text=flag("is_text"),
            case=fields.choice("case", [None, "fold", "keep"]) or "fold",
            matches_exactly=flag("matches_exactly"),
            respelled=read_list(fields, "respelled", str),
            day_start=fields.number("day_start", 0, DAY) if fields.has("day_start") else None,
            unit=read_text(fields, "unit"),
            sign=read_text(fields, "sign"),
            first_short_year=int(fields.number("first_short_year", 1000, 9000))
            if fields.has("first_short_year")
            else None,
            labels=_read_labels(fields),
            grammar=grammar,
        )


def _read_labels(fields: Fields) -> Labels:
    """Return the pairs of a value and its text that a model file lists."""
    pairs = read_list(fields, "labels", tuple)
    are_pairs = all(len(p) == 2 and isinstance(p[0], Level) and type(p[1]) is str for p in pairs)
    fields.require(are_pairs, "labels", "pairs of a value and its text")
    return pairs


def gap_values(gaps: Any) -> tuple[Level, ...]:
    """Return the user's `gaps` argument, which is one value or several, as levels."""
    is_many = isinstance(gaps, Iterable) and not isinstance(gaps, str | bytes)
    try:
        levels = [to_level(gap, "gaps") for gap in (gaps if is_many else [gaps])]
        return tuple(level for level in levels if level is not None)
    except (TypeError, ValueError):
        raise ValueError(f"gaps must list text, finite numbers or dates, not {gaps!r}.") from None


NO_HINTS, PLAIN = Hints(), Notation()
