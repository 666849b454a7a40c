"""The word lists and conventions by which text is read as gaps, numbers and dates.

A fit uses `CURRENT`, and saves it with the model. Scoring uses the saved copy, so a change to
`CURRENT` never changes the scores of an existing model.
"""

from string import ascii_lowercase
from typing import Any, NamedTuple, Self

from roughclust._fields import Fields
from roughclust._sources.declared import read_list

DECIMAL_MARKS = (".", ",")


class Grammar(NamedTuple):
    """The conventions for all columns of a table. What differs by column is in `Notation`."""

    # The spellings of a gap in a column of words. They are matched exactly, since Nan is a name.
    gaps_among_words: frozenset[str]
    # The spellings of a gap in a column of numbers, times or booleans, in lower case.
    gaps_among_values: frozenset[str]
    currency_symbols: frozenset[str]  # which may follow up to two capitals, as in US$
    currency_words: frozenset[str]
    units: frozenset[str]  # units of measure, in lower case
    group_marks: frozenset[str]  # what may separate thousands, besides a point or a comma
    reads_percent: bool  # whether 12% is the number 0.12
    usual_decimal: str | None  # the mark to assume in 1.234 if nothing settles it; None refuses
    first_short_year: int  # a year of two digits lies in the hundred years from this one on
    checks_signs: bool  # whether scoring refuses another currency, or percentages for amounts

    def __repr__(self) -> str:
        return "Grammar(...)"  # its word lists would bury the rest of a printed column

    def write(self) -> dict[str, Any]:
        """Return all fields for a model file, with each set as a sorted list."""
        return {
            key: sorted(entry) if isinstance(entry, frozenset) else entry
            for key, entry in self._asdict().items()
        }

    @classmethod
    def read(cls, fields: Fields) -> Self:
        """Return the grammar that `write` saved."""

        def words(key: str) -> frozenset[str]:
            return frozenset(read_list(fields, key, str))

        for key in "gaps_among_words", "gaps_among_values":  # which `to_sql` writes into queries
            fields.require(all(map(str.isprintable, words(key))), key, "printable")
        fields.require(words("group_marks") <= {"'", " "}, "group_marks", "apostrophes or spaces")
        return cls(
            words("gaps_among_words"),
            words("gaps_among_values"),
            words("currency_symbols"),
            words("currency_words"),
            words("units"),
            words("group_marks"),
            fields.get("reads_percent", bool),
            fields.choice("usual_decimal", [None, *DECIMAL_MARKS]),
            int(fields.number("first_short_year", 1000, 9000)),
            fields.get("checks_signs", bool),
        )


_GAP_WORDS = frozenset(
    {"?", "NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "#N/A", "#NA", "<NA>"}
    | {"NaN", "nan", "NaT", "NULL", "null", "(null)", "\\N", "-99", "-999", "-9999"}
    | {f".{letter}" for letter in ascii_lowercase}  # Stata's missing values
)
# A closed list, since 12 Broadway is an address. Days are read as durations.
_UNITS = (
    "nm µm μm mm cm m km in inch ft yd mi mile m² m2 ft² sqft ha acre ml cl l cc "
    "m³ gal mg g kg t oz lb ms s sec min h hr hour week month yr year km/h mph m/s mpg rpm bpm "
    "hz mhz ghz ° °c °f v w kw kwh hp kcal kj mah psi bar hpa mmhg db ppm mg/dl mmol/l "
    "kb mb gb tb px"
)
_CURRENCY_WORDS = "USD EUR GBP CHF JPY CNY INR CAD AUD SEK kr kr. zł"
_UNICODE_CURRENCIES = range(0x20A0, 0x20C1)

CURRENT = Grammar(
    gaps_among_words=_GAP_WORDS,
    # Among words, "None" or a dash may be an answer.
    gaps_among_values=frozenset({*map(str.lower, _GAP_WORDS), "", "none", "--", *".-–—"}),
    currency_symbols=frozenset({*"$¢£¤¥", *map(chr, _UNICODE_CURRENCIES)}),
    currency_words=frozenset(_CURRENCY_WORDS.split()),
    units=frozenset(_UNITS.split()),
    group_marks=frozenset("' "),
    reads_percent=True,
    usual_decimal=".",
    first_short_year=1936,  # tables hold far more birth dates than dates ten years ahead
    checks_signs=True,
)
