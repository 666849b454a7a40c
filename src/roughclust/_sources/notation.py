"""How a column's cells are written: what a source says of it, and what a fit decided."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

from roughclust._fields import Fields, read_value, write_value
from roughclust._sources.cells import DAY, Level, to_level

DECIMAL_MARKS = (".", ",")
DATE_ORDERS = ("day-first", "month-first", "year-first")


class Hints(NamedTuple):
    """What the user said about a source's cells, and what its format suggests."""

    decimal: str | None = None
    dates: str | None = None
    gaps: tuple[Level, ...] = ()
    zone: str | None = None  # of its naive times
    is_file: bool = False  # whose names and cells people typed
    has_semicolons: bool = False  # which are the separator where the decimal mark is a comma


class Notation(NamedTuple):
    """Saved with the model, so that scoring reads one row as the fit read all."""

    decimal: str | None = None
    dates: str | None = None
    gaps: tuple[Level, ...] = ()  # values that mean missing
    gap_words: tuple[str, ...] = ()  # the usual spellings of a gap that the fit met
    gap_codes: tuple[float, ...] = ()  # those of `gaps` that the fit found for itself
    keeps_codes: bool = False  # whether the fit did not look for any
    is_text: bool = False  # whether the fit read its values from text
    # Whether the fit merged words that differ in case. "exact" also matches no respelling later.
    case: Literal["fold", "keep", "exact"] = "fold"
    respelled: tuple[str, ...] = ()  # two spellings that the fit merged, as an example
    day_start: float | None = None  # clock times count on from this second, across midnight
    unit: str | None = None  # of measure, in which the fit's cells ended

    @property
    def units(self) -> tuple[str, ...]:
        """Those that a scored cell may end in."""
        return (self.unit,) if self.unit else ()

    def under(self, hints: Hints) -> "Notation":
        """What a source says of its own cells goes first."""
        if hints == NO_HINTS:
            return self
        return self._replace(
            decimal=hints.decimal or self.decimal,
            dates=hints.dates or self.dates,
            gaps=tuple(dict.fromkeys(self.gaps + hints.gaps)),
            case="keep" if hints.is_file and self.case == "exact" else self.case,
        )

    def write(self) -> dict[str, Any]:
        """The fields that differ from the default."""
        return {
            name: list(map(write_value, value)) if isinstance(value, tuple) else value
            for name, value in self._asdict().items()
            if value != self._field_defaults[name]
        }

    @classmethod
    def read(cls, fields: Fields) -> Self:
        def values(key: str, *types: type) -> tuple[Any, ...]:
            items = tuple(map(read_value, fields.get(key, list))) if fields.has(key) else ()
            fields.require(all(isinstance(item, types) for item in items), key, "plain values")
            return items

        return cls(
            fields.choice("decimal", [None, *DECIMAL_MARKS]),
            fields.choice("dates", [None, *DATE_ORDERS]),
            values("gaps", *Level.__args__),
            values("gap_words", str),
            values("gap_codes", int, float),
            fields.has("keeps_codes") and fields.get("keeps_codes", bool),
            fields.has("is_text") and fields.get("is_text", bool),
            fields.choice("case", [None, "fold", "keep", "exact"]) or "fold",
            values("respelled", str),
            fields.number("day_start", 0, DAY) if fields.has("day_start") else None,
            fields.get("unit", str) if fields.has("unit") else None,
        )


def gap_values(gaps: Any) -> tuple[Level, ...]:
    """One value or several, as levels."""
    is_many = isinstance(gaps, Iterable) and not isinstance(gaps, str | bytes)
    try:
        levels = [to_level(gap, "gaps") for gap in (gaps if is_many else [gaps])]
        return tuple(level for level in levels if level is not None)
    except (TypeError, ValueError):
        raise ValueError(f"gaps must list text, finite numbers or dates, not {gaps!r}.") from None


NO_HINTS, PLAIN = Hints(), Notation()
