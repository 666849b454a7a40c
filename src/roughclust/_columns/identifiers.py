"""The rules by which a column stands for single rows or persons, in order.

Each returns its reason if it applies. None looks at the order of the rows.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from roughclust._columns.evidence import Evidence
from roughclust._sources.values import Factor, Numbers, as_factor
from roughclust._text import FEW_LEVELS, is_near_unique, names, privacy, words

SERIAL = "serial numbers"

_MOSTLY_RARE = 0.8  # the share of the rows in rare levels that makes a column useless
_MOST_REPEATS = 0.02  # for each pair of neighbours, so that a counter survives a few copied rows
_LEAST_NEIGHBOURS = FEW_LEVELS - 1  # for which chance would give about ten repeats
_LEAST_NAMED = 10_000  # smaller numbers under a name such as address are years there, or a count
_LEAST_LONG = 10**9
_FREE_LENGTH = 8  # characters, on average
_HIGHEST_AGE = 120
_YEARS = 1500, 2200
_GLANCE = 10_000  # rows
_PERSONAL_TEXT = re.compile(r"\d{4}|\d+ \w+ \w|^[A-Z][\w.'-]+,? [A-Z]")
# These may also name a product or a course. A person's name has a capital, and a subject a number.
_USUAL_FORMS = {"name": re.compile("[A-Z]"), "subject": re.compile("[0-9]")}


def row_names(evidence: Evidence) -> str | None:
    """The column in which R or pandas wrote the rows' names."""
    cells = evidence.cells
    if cells.name not in names.ROW_NAMES:
        return None
    is_certain = cells.name != "Unnamed: 0" or len(as_factor(cells).levels) == len(cells)
    return "row names" if is_certain else None


def near_unique(evidence: Evidence) -> str | None:
    """Many levels, of which few repeat."""
    cells = evidence.cells
    if not (isinstance(cells, Factor) and is_near_unique(cells)):
        return None
    return "near-unique codes" if type(cells.levels[0]) is int else "near-unique text"


def contacts(evidence: Evidence) -> str | None:
    """Email addresses, phone numbers and the like, however few they are."""
    cells = evidence.cells
    is_personal = isinstance(cells, Factor) and privacy.are_contacts(cells.levels)
    return "email addresses or personal numbers" if is_personal else None


def personal_name(evidence: Evidence) -> str | None:
    """A name such as ssn, phone or patient, if the values bear it out."""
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
    """A mostly empty column, whose few cells hardly repeat."""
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
    is_long = sum(len(str(level)) for level in cells.levels) >= _FREE_LENGTH * len(cells.levels)
    return "a few cells of free text" if is_varied and is_long else None


def mostly_rare(evidence: Evidence) -> str | None:
    """Many levels, nearly all too rare to inform a cluster."""
    cells = evidence.cells
    if not isinstance(cells, Factor) or len(cells.levels) <= FEW_LEVELS:
        return None
    counts = cells.counts(evidence.weights)
    is_thin = counts[evidence.rare(counts)].sum() > _MOSTLY_RARE * counts.sum()
    return "mostly rare levels" if is_thin else None


def serial_numbers(evidence: Evidence) -> str | None:
    """Whole numbers that never repeat, although many are neighbours, or that are very long.

    Two measurements are equal half as often as they differ by 1. That holds in a sample too.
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
    # Some of the rows repeat no more than all of them do, which mostly saves the sort.
    first = np.sort(cells.take(slice(max(len(cells) // 8, _GLANCE))).floats())
    if np.count_nonzero(first[1:] == first[:-1]) > _MOST_REPEATS * count or not _are_whole(cells):
        return None
    ordered = (first if len(first) == len(cells) else np.sort(cells.floats()))[:count]
    steps = np.diff(ordered)
    n_repeats, n_neighbours = np.count_nonzero(steps == 0), np.count_nonzero(steps == 1)
    if n_neighbours >= _LEAST_NEIGHBOURS and n_repeats <= _MOST_REPEATS * n_neighbours:
        # Ages or percentages in a table of their own do not repeat either.
        is_counter = low <= 1 and high - low + 1 == count - n_repeats
        return SERIAL if is_counter or high > _HIGHEST_AGE else None
    if low >= _LEAST_LONG / 1000 and steps[0] > 0 and (steps == steps[0]).all():
        return SERIAL
    # Amounts are rounded, or spread over several powers of ten.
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
