"""The meaning of text from any source: words, numbers, times, gaps, and the names of columns."""

from typing import Any

from roughclust._sources.cells import Level, plain_value, time_kind, to_seconds
from roughclust._sources.values import Factor, Values
from roughclust._text import words

# A column of up to this many distinct values has few levels. None of them is pooled, and a word
# that recurs among its numbers makes them all levels, as in 0, 1, 2, "3+".
FEW_LEVELS = 20
_NEAR_UNIQUE = 0.8  # the ratio of distinct values to filled cells, from which few repeat


def without_gaps(values: Values, gaps: tuple[Level, ...]) -> Values:
    """Return the column with these values turned into gaps.

    They are matched by their `meaning`, so the gap "99" also removes the number 99.
    """
    meanings = {meaning(gap) for gap in gaps}
    if isinstance(values, Factor):
        levels = [None if meaning(level) in meanings else level for level in values.levels]
        return values.relabelled(levels) if None in levels else values
    if values.time:
        codes = [to_seconds(m) for m in meanings if time_kind([m])]
    else:
        codes = [m for m in meanings if type(m) in (int, float) and abs(m) < 1e308]
    return values.without(codes)


def is_near_unique(factor: Factor) -> bool:
    """Say whether a column has many levels, of which few repeat."""
    distinct = len(factor.levels)
    return distinct >= FEW_LEVELS and distinct >= _NEAR_UNIQUE * (len(factor) - factor.n_missing)


def meaning(level: Level) -> Any:
    """Return a key that ignores the type and spelling of a value, so that " 10" and 10 match."""
    value = plain_value(words.tidy(level)) if isinstance(level, str) else plain_value(level)
    # In a set, True would stand for 1.
    return words.fold(str(value)) if isinstance(value, str | bool) else value
