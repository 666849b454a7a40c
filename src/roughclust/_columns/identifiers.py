"""The rules that recognise identifiers: columns whose values stand for single rows or persons.

Each rule returns its reason if it applies, and otherwise None. `IDENTIFIER_RULES` lists them in the
order in which they are tried. None of them depends on the order of the rows.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from roughclust._columns.evidence import Evidence
from roughclust._sources.values import Factor, Numbers, as_factor
from roughclust._text import FEW_LEVELS, is_near_unique, names, privacy, words

SERIAL = "serial numbers"

MOSTLY_RARE = 0.8  # the share of the rows in rare levels that makes a column useless
# Neighbours are two values that differ by 1. Serial numbers may have this many repeats for each
# pair of neighbours, so that they are still recognised in a table with a few duplicated rows.
_MOST_REPEATS = 0.02
_LEAST_NEIGHBOURS = FEW_LEVELS - 1  # pairs; with so many, a measurement would repeat about 10 times
_LEAST_NAMED = 10_000  # smaller numbers under a name such as address are durations or counts
_LEAST_LONG = 10**9
_LEAST_FREE_LENGTH = 8  # characters, on average
_HIGHEST_AGE = 120
_YEARS = 1500, 2200
_FIRST_ROWS = 10_000  # at least so many are searched for repeats before the whole column is sorted
# Four digits in a row, a street address, or a person's full name.
_PERSONAL_TEXT = re.compile(r"\d{4}|\d+ \w+ \w|^[A-Z][\w.'-]+,? [A-Z]")
# A column called name or subject may also be about products or courses. It is about persons only if
# most values match: a person's name has a capital, and the subject of a study has a number.
_USUAL_FORMS = {"name": re.compile("[A-Z]"), "subject": re.compile("[0-9]")}


def row_names(evidence: Evidence) -> str | None:
    """Recognise the column in which R or pandas wrote the rows' names."""
    cells = evidence.cells
    if cells.name not in names.ROW_NAMES:
        return None
    is_certain = cells.name != "Unnamed: 0" or len(as_factor(cells).levels) == len(cells)
    return "row names" if is_certain else None


def near_unique(evidence: Evidence) -> str | None:
    """Recognise a column of many levels, of which few repeat."""
    cells = evidence.cells
    if not (isinstance(cells, Factor) and is_near_unique(cells)):
        return None
    return "near-unique codes" if type(cells.levels[0]) is int else "near-unique text"


def contacts(evidence: Evidence) -> str | None:
    """Recognise email addresses, phone numbers and the like, however few they are."""
    cells = evidence.cells
    is_personal = isinstance(cells, Factor) and privacy.are_contacts(cells.levels)
    return "email addresses or personal numbers" if is_personal else None


def personal_name(evidence: Evidence) -> str | None:
    """Recognise a column by a name such as ssn, phone or patient, if its values bear that out."""
    cells = evidence.cells
    if evidence.profile.order or not names.says_record(cells.name):
        return None
    is_secret, is_contact = names.says_secret(cells.name), names.says_contact(cells.name)
    if isinstance(cells, Numbers):
        low = cells.range()[0]
        if cells.time or low < 0 or not _are_whole(cells):
            return None
        if is_secret or is_contact:
            return "personal, by its name" if low >= _LEAST_NAMED else None
    levels: Any = as_factor(cells).levels
    form = _USUAL_FORMS.get(str(cells.name).lower())
    if form and 2 * sum(bool(form.search(str(level))) for level in levels) <= len(levels):
        return None
    if len(levels) >= FEW_LEVELS:
        return "personal, by its name"
    # A few values may also say whether there is a passport, or who made the phone.
    n_personal = sum(bool(_PERSONAL_TEXT.search(str(level))) for level in levels)
    is_text = is_secret and len(levels) > 3 and str in map(type, levels)
    is_personal = is_text or 2 * n_personal > len(levels)
    return "personal, by its name" if is_personal else None


def free_text(evidence: Evidence) -> str | None:
    """Recognise a mostly empty column of text, whose few cells hardly repeat."""
    cells = evidence.cells
    if not isinstance(cells, Factor) or len(cells.levels) >= FEW_LEVELS or evidence.profile.order:
        return None
    n_cells = len(cells) - cells.n_missing
    if len(cells) < max(FEW_LEVELS, 2 * n_cells):
        return None
    if not any(type(level) is str and not words.is_yes_or_no(level) for level in cells.levels):
        return None
    if evidence.private(cells).all():
        return "only text that too few rows share"
    is_varied = not cells.is_dictionary and 3 * len(cells.levels) >= 2 * n_cells
    is_long = sum(len(str(level)) for level in cells.levels) >= _LEAST_FREE_LENGTH * len(
        cells.levels
    )
    return "a few cells of free text" if is_varied and is_long else None


def mostly_rare(evidence: Evidence) -> str | None:
    """Recognise a column whose rows nearly all have levels too rare to inform a cluster."""
    cells = evidence.cells
    if not isinstance(cells, Factor) or len(cells.levels) <= FEW_LEVELS:
        return None
    counts = cells.counts(evidence.weights)
    is_thin = counts[evidence.rare(counts)].sum() > MOSTLY_RARE * counts.sum()
    return "mostly rare levels" if is_thin else None


def serial_numbers(evidence: Evidence) -> str | None:
    """Recognise whole numbers that count the rows, or that are very long.

    A counter has many pairs of neighbours, which differ by 1, and next to no repeats. Two
    measurements, in contrast, are equal half as often as they differ by 1. That holds in a sample
    too. Large numbers at even steps, and long numbers of one width, are identifiers as well.
    """
    cells = evidence.cells
    if not isinstance(cells, Numbers) or cells.time or evidence.steps:
        return None
    low, high, n_missing = cells.range()
    count = len(cells) - n_missing
    if count < FEW_LEVELS or low < 0 or low % 1 or high % 1 or high > 1e30:
        return None
    if high - low + 1 < (1 - _MOST_REPEATS) * count or _may_be_time(low, high):
        return None
    # Too many repeats among the first rows rule the column out, which usually saves the full sort.
    first_rows = np.sort(cells.take(slice(max(len(cells) // 8, _FIRST_ROWS))).floats())
    if np.count_nonzero(
        first_rows[1:] == first_rows[:-1]
    ) > _MOST_REPEATS * count or not _are_whole(cells):
        return None
    ordered = (first_rows if len(first_rows) == len(cells) else np.sort(cells.floats()))[:count]
    steps = np.diff(ordered)
    n_repeats, n_neighbours = np.count_nonzero(steps == 0), np.count_nonzero(steps == 1)
    if n_neighbours >= _LEAST_NEIGHBOURS and n_repeats <= _MOST_REPEATS * n_neighbours:
        # Ages or percentages in a table of their own do not repeat either.
        is_counter = low <= 1 and high - low + 1 == count - n_repeats
        return SERIAL if is_counter or high > _HIGHEST_AGE else None
    if low >= _LEAST_LONG / 1000 and steps[0] > 0 and (steps == steps[0]).all():
        return SERIAL
    # Large amounts, unlike identifiers, are rounded or spread over several powers of ten.
    is_one_width = low >= _LEAST_LONG and len(str(int(low))) == len(str(int(high)))
    return "long numbers" if is_one_width and (ordered % 10).any() else None


IDENTIFIER_RULES: list[Callable[[Evidence], str | None]] = [
    row_names,
    near_unique,
    contacts,
    free_text,
    mostly_rare,
    serial_numbers,
    personal_name,
]


def _are_whole(cells: Numbers) -> bool:
    is_float = cells.cells.dtype.kind == "f"
    return not (is_float and any((x > np.floor(x)).any() for _, x in cells.chunks()))


def _may_be_time(low: float, high: float) -> bool:
    """Say whether the range suits years, dates such as 20240131, or Unix times of 2001 to 2039."""
    spans = [(1e9 * unit, 2.2e9 * unit) for unit in (1, 1e3, 1e6, 1e9)] + [(19e6, 21e6), _YEARS]
    return any(first <= low and high <= last for first, last in spans)
