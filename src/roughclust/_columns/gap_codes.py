"""Numbers and dates that stand for a gap, such as −999, or 9 among answers from 1 to 5.

A long code needs only to lie far outside the other values. A short one may be a real value, such
as 8 cylinders, so several columns must share it.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Floats
from roughclust._sources.cells import DAY, Level, from_seconds, to_seconds
from roughclust._sources.values import Factor, Numbers

# Codes look like 9, 88, 998 or 99.9, their negatives, or −1 to −4.
_REPEATED_DIGITS = {
    float(digits)
    for length in range(1, 11)
    for digits in (
        *(digit * length for digit in "789"),
        *("9" * length + end for end in ("5", "6", "7", "8", ".9", ".99", ".999")),
    )
}
_INTEGER_LIMITS = {-(2**15), 2**15 - 1, 2**16 - 1, -(2**31), 1 - 2**31, 2**31 - 1, 2**32 - 1}
_CODES = (
    _REPEATED_DIGITS
    | {-x for x in _REPEATED_DIGITS}
    | {-1.0, -2.0, -3.0, -4.0, -(2.0**63)}
    | _INTEGER_LIMITS
)
_LONG = frozenset(x for x in _CODES if not -77 < x < 100)
_SHORT = frozenset(_CODES - _LONG)
# The first and last days of databases, spreadsheets and Unix.
_SENTINEL_DAYS = frozenset(
    to_seconds(date.fromisoformat(day))
    for day in [
        "0001-01-01",
        "1753-01-01",
        "1899-12-30",
        "1900-01-01",
        "1970-01-01",
        "2099-12-31",
        "2262-04-11",
        "2999-12-31",
        "3000-01-01",
        "4712-12-31",
        "9999-01-01",
        "9999-12-31",
    ]
)
_LEAST_DAYS_APART = 20 * 365

# How far a code must lie from the other values, as a multiple of their range: 8 is far enough
# from 1 to 5. A value that occurs only once may be the end of a long tail, so it must lie further
# out. 999 is still far enough from ages of 0 to 100.
_LEAST_DISTANCE, _LEAST_DISTANCE_IF_ALONE = 0.7, 8.0
_LEAST_COLUMNS, _LEAST_COLUMNS_FOR_A_DIGIT = 2, 3  # that must share a short code
_LEAST_TOP_COUNT = 4  # counts must reach this for −1 to be a code, and not the step before 0
_MOST_AT_AN_END = 8  # the most codes that are sought at each end of a column's values
_DIGITS = frozenset("0123456789")

Codes = tuple[float, ...]


class Suspect(NamedTuple):
    """A column of numbers with a value that looks like a code at one end."""

    cells: Numbers
    values: tuple[float, ...]  # sorted and distinct
    n_columns: int = 1  # the column and its copies
    # The values whose labels have no digit. A label such as "90 or older" marks a real value.
    labelled: frozenset[float] = frozenset()

    @classmethod
    def of(
        cls,
        cells: Numbers,
        factor: Factor | None = None,
        n_columns: int = 1,
        labels: Sequence[tuple[Any, str]] = (),
    ) -> "Suspect | None":
        """Return the column as a suspect, or None if neither of its ends looks like a code.

        `factor` has the column's distinct values if they are known, which saves a sort. `labels`
        has its (value, label) pairs. A few stray values below a common −999 are left out.
        """
        if cells.time in ("clock", "duration"):
            return None
        levels: Any = None if factor is None or cells.time else factor.levels
        ends = (min(levels), max(levels)) if levels else cells.range()[:2]
        has_strays = ends[0] < -999 and not cells.time and _hides_code(cells)
        if not (has_strays or any(_looks_like_code(end, cells) for end in ends)):
            return None
        if not levels:
            distinct = [np.unique(x[x == x]) for _, x in cells.condensed(None)[0].chunks()]
            levels = np.unique(np.concatenate(distinct)).tolist()
        values = tuple(sorted(x for x in levels if not (has_strays and x < -999)))
        special = (code for code, label in labels if _DIGITS.isdisjoint(label))
        return cls(cells, values, n_columns, frozenset(special))

    def repeats(self, codes: Codes) -> bool:
        """Say whether more cells hold these codes than there are codes."""
        return _count(self.cells, codes) > len(codes)

    def without(self, codes: Codes) -> "Suspect":
        return self._replace(values=tuple(x for x in self.values if x not in codes))


def find_gap_codes(suspects: dict[int, Suspect]) -> dict[int, tuple[Level, ...]]:
    """Return the codes for gaps by position, for the columns that have any."""
    codes: dict[int, tuple[Level, ...]] = {
        position: _date_codes(suspect)
        for position, suspect in suspects.items()
        if suspect.cells.time
    }
    numbers = {p: suspect for p, suspect in suspects.items() if not suspect.cells.time}
    long = _long_codes(numbers)
    short = _short_codes({p: s.without(long[p]) if long[p] else s for p, s in numbers.items()})
    for position in numbers:
        both = sorted(long[position] + short[position])
        codes[position] = tuple(int(x) if x % 1 == 0 else round(x, 3) for x in both)
    return {position: its_codes for position, its_codes in codes.items() if its_codes}


def may_prove_codes(suspect: Suspect) -> bool:
    """Say whether the column has values that would be codes if they repeated."""
    return bool(_outer_codes(suspect.values, _CODES))


def outer_values(cells: Numbers, most_repeats: int) -> Floats:
    """Return a column's least and greatest ordinary number, and the possible codes beyond them.

    Each value is repeated as often as it occurs, up to `most_repeats` times, or once if neither end
    looks like a code. Given these and a sample of the other cells, `find_gap_codes` finds what it
    would find in the whole column.
    """
    low, high, n_missing = cells.range()
    if n_missing == len(cells):
        return np.zeros(0)
    if not (_looks_like_code(low, cells) or _looks_like_code(high, cells)):
        return np.unique([low, high])
    numbers = cells.floats()
    values, counts = np.unique(numbers[numbers == numbers], return_counts=True)
    is_kept = np.zeros(len(values), bool)
    for inward in range(len(values)), range(len(values) - 1, -1, -1):
        for i in inward:
            is_kept[i] = True
            if not _looks_like_code(float(values[i]), cells):
                break
    return values[is_kept].repeat(np.minimum(counts[is_kept], most_repeats))


def is_code_shaped(number: float) -> bool:
    """Say whether the number is one that is commonly used for a gap, such as 99 or −999."""
    return round(number, 3) in _CODES


def _long_codes(suspects: dict[int, Suspect]) -> dict[int, Codes]:
    """Return each column's long codes, such as 999 or −99, by position.

    One column is enough to prove a long code. In the other columns it then need only lie beyond the
    other values.
    """
    known: set[float] = set()
    for suspect in suspects.values():
        if codes := _outer_codes(suspect.values, _LONG):
            is_sure = suspect.repeats(codes)
            known.update(
                codes if is_sure else _outer_codes(suspect.values, _LONG, _LEAST_DISTANCE_IF_ALONE)
            )
    return {p: _known_codes(suspect, _LONG, known) for p, suspect in suspects.items()}


def _short_codes(suspects: dict[int, Suspect]) -> dict[int, Codes]:
    """Return each column's short codes, such as 9, 99 or −1, by position.

    A short code must repeat, far outside the other values, in several columns.
    """
    proofs, ordinary = Counter[float](), Counter[float]()
    for suspect in suspects.values():
        codes = _outer_codes(suspect.values, _SHORT)
        if codes and suspect.repeats(codes):
            proofs.update(codes)
        else:
            ordinary.update(dict.fromkeys(suspect.values[-3:], suspect.n_columns))
    known = {
        code
        for code, n_proofs in proofs.items()
        if n_proofs >= (_LEAST_COLUMNS_FOR_A_DIGIT if abs(code) < 10 else _LEAST_COLUMNS)
        # One digit is no code if as many columns have it among their ordinary values.
        and not (0 < code < 10 and n_proofs <= ordinary[code])
    }
    return {p: _known_codes(suspect, _SHORT, known) for p, suspect in suspects.items()}


def _known_codes(suspect: Suspect, candidates: frozenset[float], known: set[float]) -> Codes:
    """Return a column's codes among the `candidates` that are `known` from others, or labelled.

    They must stand apart from its other values, but need not lie far from them.
    """
    if not (known := known | suspect.labelled):
        return ()
    return _outer_codes(suspect.values, candidates & {round(x, 3) for x in known}, 0)


def _outer_codes(
    values: Sequence[float], candidates: Collection[float], least_distance: float = _LEAST_DISTANCE
) -> Codes:
    """Return as many `candidates` as possible from the two ends of the sorted `values`.

    They must stand apart from the remaining values, of which there must be at least two. Only
    negative numbers count at the low end, and only positive ones at the high end.
    """

    def n_candidates(ends: Sequence[float]) -> int:
        return next((i for i, x in enumerate(ends) if round(x, 3) not in candidates), len(ends))

    n_low = n_candidates([x for x in values[:_MOST_AT_AN_END] if x < 0])
    n_high = n_candidates([x for x in values[: -_MOST_AT_AN_END - 1 : -1] if x > 0])
    # Try each number of codes at each end, from the most in all down to one.
    for low, high in sorted(np.ndindex(n_low + 1, n_high + 1), key=sum, reverse=True)[:-1]:
        below, rest = values[:low], values[low : len(values) - high]
        above = values[len(values) - high :]
        if (
            len(rest) >= 2
            and (not below or _is_apart_below(below, rest, least_distance))
            and (not above or _is_apart_above(above[0], rest, least_distance))
        ):
            return (*below, *above)
    return ()


def _is_apart_below(codes: Sequence[float], rest: Sequence[float], least_distance: float) -> bool:
    """Say whether negative `codes` stand apart from the `rest` of a column's sorted values.

    Beside values that are never negative, the sign is strong evidence, so a small distance is
    enough. Beside other negative values, the codes must lie much further from zero.
    """
    if codes[0] == -rest[-1]:  # a scale without a middle, such as −2, −1, 1, 2
        return False
    if rest[0] >= 0:
        step = max(rest[1] - rest[0], 1) if codes[-1] in _SHORT else 1
        is_count = tuple(codes) == (-1,) and rest[0] == 0 and rest[-1] >= _LEAST_TOP_COUNT
        return rest[0] - codes[-1] > step or is_count
    return rest[0] - codes[-1] > max(3 * least_distance * -rest[0], 1) and codes[-1] < -9


def _is_apart_above(code: float, rest: Sequence[float], least_distance: float) -> bool:
    """Say whether a positive code stands apart from the `rest` of a column's sorted values."""
    last = rest[-10:]
    if 2 * sum(f"{x:g}".endswith("9") for x in last) > len(last):  # prices, such as 49 and 99
        return False
    if code < 10 and (rest[0] not in (0, 1) or any(np.diff(rest) != 1)):
        return False  # one digit is a code only beside a scale that uses each of its steps
    return code - rest[-1] > 1 and code - rest[-1] >= least_distance * (rest[-1] - rest[0])


def _date_codes(suspect: Suspect) -> tuple[Level, ...]:
    """Return the column's placeholder dates, such as 9999-12-31, that lie far from its others."""
    cells, values = suspect.cells, suspect.values
    shaped = [x for x in (*values[:2], *values[-2:]) if _looks_like_code(x, cells)]
    if not (rest := [x for x in values if x not in shaped]):
        return ()
    least_seconds = max(rest[-1] - rest[0], _LEAST_DAYS_APART * DAY)
    assert cells.time
    apart = sorted(
        {x for x in shaped if not rest[0] - least_seconds < x < rest[-1] + least_seconds}
    )
    return tuple(from_seconds(x, cells.time) for x in apart)


def _looks_like_code(number: float, cells: Numbers) -> bool:
    return number // DAY * DAY in _SENTINEL_DAYS if cells.time else is_code_shaped(number)


def _hides_code(cells: Numbers) -> bool:
    """Say whether −999 is common, with only a few stray values below it."""
    n_beyond = sum(int(np.count_nonzero(x < -999)) for _, x in cells.chunks())
    return cells.range()[0] not in _LONG and 5 * n_beyond <= _count(cells, (-999,))


def _count(cells: Numbers, codes: Codes) -> int:
    """Return the number of cells that hold one of the codes."""
    if tally := cells.tally():
        return int(tally.counts[np.isin(tally.values, codes)].sum())
    return sum(int(np.count_nonzero(x == code)) for _, x in cells.chunks() for code in codes)
