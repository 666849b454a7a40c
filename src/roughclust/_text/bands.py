"""Bands of a quantity, such as "18-24", "$100,000 or more" and "(0, 5]"."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from roughclust._text.patterns import lazy_pattern

_SIGN = r"(?:(?<![\w%-])(?<![\w%] )-)?"  # a hyphen after a number is no minus
# A number, which may have grouped thousands, and then an optional k for thousands.
_AMOUNT = lazy_pattern(
    rf"({_SIGN}(?:[1-9]\d{{0,2}}(?:[,.' ]\d{{3}}(?!\d))+|\d+)(?:\.\d\d?\b|(?<=\b0)\.\d+)?)(k\b)?"
)
_GROUP_MARK = lazy_pattern(r"(?<!\b0)[,.' ](?=\d{3})")
_INTERVAL = lazy_pattern(r"[\[(] ?([-+.\w]+), ?([-+.\w]+) ?[\])]")
_BELOW = lazy_pattern(
    r"<=?|≤|\b(?:or |and |& )?(?:under|below|less|fewer|younger|lt|up ?to|at most|before)"
    r"(?: than)?(?![a-z])"
)
_ABOVE = lazy_pattern(
    r">=?|≥|\+|(?<![a-z])(?:or |and |& )?(?:over|above|more|greater|older|higher|gt|up|plus"
    r"|at least|after)(?: than)?(?![a-z])"
)
# Two amounts that make a range, in text where each amount has been replaced by #.
_RANGE = lazy_pattern(r"# ?[a-z%]* ?(?:[-–—_]+|to|and|or|bis) ?<? ?#")
_SECONDS = {"sec": 1, "min": 60, "hour": 3600, "hr": 3600, "day": 86_400, "week": 604_800}
_SECONDS |= {"month": 2_629_800, "year": 31_557_600, "yr": 31_557_600}
_UNIT = rf"(?<![a-z])({'|'.join(_SECONDS)})(?:ute|ond)?s?\b"
_TIME_UNIT = lazy_pattern(_UNIT)
# "3 days to a week" is no rate.
_RATE = lazy_pattern(rf"(?<!to )(?:\b(?:per|an?|each|every) |/ ?){_UNIT}")
_ZERO = {"none", "never", "zero"}


class Band(NamedTuple):
    """The ends of a band, and the other `words` in its text, such as a unit.

    An open end is infinite, and a single number has equal ends. Lengths of time are in seconds.
    """

    low: float
    high: float
    words: frozenset[str] = frozenset()
    period: int | None = None  # in seconds, for a rate such as "1-2 times a week"


def band_places(texts: Sequence[str]) -> list[tuple[float, float]] | None:
    """Return the (low, high) ends of each band, or None unless the texts make a set of bands.

    The texts are in lower case. Bands must not overlap, and must be worded alike: one of them has
    all the words of the others. Single numbers alone are no bands.
    """
    bands = []
    for text in texts:
        if (band := read_band(text)) is None:
            return None
        bands.append(band)
    # Rates are compared by the second. A band that names no period has the longest of the others.
    longest = max(band.period or 1 for band in bands)
    ends = [(b.low / (b.period or longest), b.high / (b.period or longest)) for b in bands]
    wordings = sorted((band.words for band in bands), key=len)
    if all(low == high for low, high in ends) or not all(w <= wordings[-1] for w in wordings):
        return None
    return ends if all(a[1] <= b[0] for a, b in pairwise(sorted(ends))) else None


def read_band(text: str) -> Band | None:
    """Return the band or the single number that a lower-case text spells, if any."""
    if text in _ZERO:
        return Band(-math.inf, -math.inf)  # below "less than 1" too
    if interval := _INTERVAL.fullmatch(text):
        try:
            low, high = float(interval[1]), float(interval[2])
        except ValueError:
            return None
        return Band(low, high) if low <= high else None
    text = re.sub(r"[$€£¥₹] ?", "", text)
    amounts = _AMOUNT.findall(text)
    numbers = [float(_GROUP_MARK.sub("", digits)) for digits, _ in amounts]
    if len(numbers) not in (1, 2):
        return None
    rest = _AMOUNT.sub("#", text)
    period = next((_SECONDS[unit] for unit in _RATE.findall(rest)), None)
    rest = _RATE.sub("", rest).strip()
    seconds = [_SECONDS[unit] for unit in _TIME_UNIT.findall(rest)] or [1]
    high = numbers[-1] * seconds[-1] * (1000 if amounts[-1][1] else 1)
    low = numbers[0] * seconds[0]
    if amounts[0][1] or (amounts[-1][1] and low * 1000 <= high):  # as in 10-20k
        low *= 1000
    if len(numbers) == 2:
        if not (_RANGE.search(_BELOW.sub("", rest).replace("  ", " ")) and low <= high):
            return None
    elif _BELOW.search(rest):
        low = -math.inf
    elif _ABOVE.search(rest) or rest.endswith("#-"):
        high = math.inf
    return Band(low, high, _other_words(rest), period)


def _other_words(text: str) -> frozenset[str]:
    """Return a band's words without a plural s, except those that only spell out its ends."""
    text = _TIME_UNIT.sub("", _ABOVE.sub("", _BELOW.sub("", text)))
    words = {word.removesuffix("s") for word in re.findall(r"[^\W\d_]+", text)}
    return frozenset(words - {"to", "and", "or", "between", "from", "old"})
