"""Migrations of what a fit decided about each column."""

import re

from roughclust._fields import Fields

# How releases 0.1.0 and 0.2.0 are scored. Never change these: old models' scores depend on them.
_GAP_WORDS = (
    "? NA na N/A n/a N/a N.A. n.a. #N/A #NA <NA> NaN nan NAN NaT NULL null (null) \\N "
    "-99 -999 -9999"
)
_CURRENCY_WORDS = "USD EUR GBP CHF JPY CNY INR CAD AUD SEK kr kr. zł"
_UNITS = (
    "nm µm μm mm cm m km in inch ft yd mi mile m² m2 ft² sqft ha acre ml cl l cc "
    "m³ gal mg g kg t oz lb ms s sec min h hr hour week month yr year km/h mph m/s mpg rpm bpm "
    "hz mhz ghz ° °c °f v w kw kwh hp kcal kj mah psi bar hpa mmhg db ppm mg/dl mmol/l "
    "kb mb gb tb px"
)
_GRAMMAR_OF_VERSION_2 = {
    "gaps_among_words": _GAP_WORDS.split(),
    "gaps_among_values": [*_GAP_WORDS.lower().split(), "", "none", ".", "-", "--", "–", "—"],
    "currency_symbols": [*"$¢£¤¥", *map(chr, range(0x20A0, 0x20C1))],
    "currency_words": _CURRENCY_WORDS.split(),
    "units": _UNITS.split(),
    "group_marks": ["'", " "],
    "reads_percent": True,
    "usual_decimal": ".",
    "first_short_year": 1969,
    "checks_signs": False,
}


def from_version_1(document: Fields) -> None:
    """Add the fields of version 2, with the values that say how 0.1.0 read a table."""
    missing = document.child("table").entries.pop("missing", None)
    for column in document.children("columns"):
        gaps_count_as = "skip" if column.has("scale") else missing
        if column.entries.get("role") == "constant":
            column.entries["is_in_files"] = True
        column.entries |= {
            "notation": {"case": "exact", "keeps_codes": True},
            "missing": gaps_count_as,
            "vote": 1,
            "twins": [],
        }


def from_version_2(document: Fields) -> None:
    """Write down as data what release 0.2.0 knew from its code, or from a column's reason."""
    document.child("table").entries["grammar"] = _GRAMMAR_OF_VERSION_2
    for column in document.children("columns"):
        entries, notation = column.entries, column.child("notation").entries
        if named := re.match(r"named in (\w+)=", column.get("why", str)):
            entries["stated_by"] = named[1]
        if notation.get("case") == "exact":
            notation |= {"case": "keep", "matches_exactly": True}
        if entries.get("role") == "tick box":
            entries["needs_respondent"] = False
        if entries.get("role") == "constant":
            entries["is_private"] = not entries.pop("is_in_files", False)
