"""Words that have a meaning in a column of numbers, such as "Refused" and "90 or older"."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from roughclust._arrays import Floats
from roughclust._sources.declared import Labels
from roughclust._text import FEW_LEVELS
from roughclust._text.bands import read_band
from roughclust._text.patterns import lazy_pattern
from roughclust._text.scales import is_non_answer
from roughclust._text.words import fold

_LEAST_NUMBERS = 3
_UNIT_OF_TIME = lazy_pattern(r"(?:year|yr|month|week|day|hour|minute)s?\b")


class StrayWords(NamedTuple):
    """The words that mean missing, and those that stand for an open end of the numbers' range.

    Each of the `ends` is a pair such as (90, "90 or older").
    """

    non_answers: tuple[str, ...] = ()
    ends: Labels = ()


def explain_strays(strays: Sequence[Any], numbers: Floats) -> StrayWords | None:
    """Return what the `strays` among these distinct numbers mean, or None unless all are known.

    A few numbers and an open end, such as 0, 1, 2 and "3+", are bands instead.
    """
    if len(numbers) < _LEAST_NUMBERS:
        return None
    non_answers, ends = [], []
    for text in sorted(map(str, strays)):
        if is_non_answer(text):
            non_answers.append(text)
            continue
        band = read_band(_UNIT_OF_TIME.sub("", fold(text)))  # the numbers are in that unit too
        if band is None or len(numbers) < FEW_LEVELS:
            return None
        if band.high == float("inf") and numbers.max() <= band.low < band.high:
            end = band.low
        elif band.low == -float("inf") and band.low < band.high <= numbers.min():
            end = band.high
        else:
            return None
        ends.append((end if end % 1 else int(end), text))
    return StrayWords(tuple(non_answers), tuple(ends))
