"""Words: the spellings of a gap, booleans, and levels that differ only in how they were typed."""

import unicodedata
from collections.abc import Collection
from typing import Any, Literal, NamedTuple

from roughclust._sources.cells import BOOLEANS, Level
from roughclust._sources.grammar import Grammar
from roughclust._sources.notation import Notation
from roughclust._sources.values import Factor
from roughclust._text.patterns import lazy_pattern

_REGIONS = {"EU", "EMEA", "APAC", "APJ", "LATAM"}
_YES = {"yes", "y", "x", "true", "checked", "selected", "ja", "oui", "sí", "si"}
_NO = {"no", "n", "0", "false", "none", "off", "unchecked", "not selected", "nein", "non", "nee"}
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\ufeff"))
_MANY_MARKS = 200  # on one letter. Normalising sorts them, in time that grows with their square.
_DIGIT = lazy_pattern("[0-9]")
# In levels joined by line ends: anything but printable ASCII, a stray space, or an empty level.
_UNTIDY = lazy_pattern(r"[^!-~\n ]|  | \n|\n[ \n]")


class Words(NamedTuple):
    """A tidied column, the spellings of a gap that it held, and an example of merged words."""

    factor: Factor
    gap_words: tuple[str, ...] = ()
    respelled: tuple[str, ...] = ()


def tidy(text: str) -> str:
    """Return the text without invisible characters and stray spaces, in one Unicode form."""
    if not text.isascii() or "\0" in text:
        text = _normalised("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def fold(text: str) -> str:
    """Return a key for a word that ignores letter case, spacing, full widths and a final stop."""
    return _normalised("NFKC", tidy(text)).casefold().removesuffix(".") or text


def _normalised(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Return the text in this Unicode form, or as it is if a letter has too many marks."""
    if len(text) > _MANY_MARKS and not unicodedata.is_normalized(form, text):
        is_mark = bytes(map(bool, map(unicodedata.combining, text)))
        if b"\1" * _MANY_MARKS in is_mark:
            return text
    return unicodedata.normalize(form, text)


def is_gap_among_values(level: Any, grammar: Grammar) -> bool:
    """Say whether the level spells a gap in a column of numbers, times or booleans."""
    return isinstance(level, str) and tidy(level).lower() in grammar.gaps_among_values


def is_gap_among_words(level: Any, grammar: Grammar) -> bool:
    """Say whether the level is blank, or spells a gap in a column of words."""
    return isinstance(level, str) and (
        not (text := tidy(level)) or text in grammar.gaps_among_words
    )


def is_no(level: Level) -> bool:
    """Say whether the level is a box that is not ticked, such as "No", False or 0."""
    return fold(str(level)) in _NO


def is_yes_or_no(text: str) -> bool:
    return fold(text) in _YES | _NO


def are_plain_words(levels: Collection[Any], grammar: Grammar) -> bool:
    """Say whether the levels are words that need no tidying, and can spell no number or time."""
    return are_clean(levels, grammar) and not _DIGIT.search("".join(levels))


def are_clean(levels: Collection[Any], grammar: Grammar) -> bool:
    """Say whether `read_words` is sure to change nothing in these levels.

    It searches their joined text, which is much faster than a loop in Python.
    """
    try:
        lines = "\n".join(["", *levels, ""])
    except TypeError:
        return False
    if _UNTIDY.search(lines) or not grammar.gaps_among_words.isdisjoint(levels):
        return False
    folded = set(lines.lower().replace(".\n", "\n").split("\n"))
    return len(folded) == len(levels) + 1 and folded.isdisjoint(BOOLEANS)


def read_words(factor: Factor, notation: Notation, keeps_gap_words: bool) -> Words:
    """Return the column with its words tidied, and the spellings of each word merged.

    Spellings of a gap such as "N/A" become gaps, unless `keeps_gap_words` is set. A column of only
    "true" and "false" becomes booleans, in which such spellings are always gaps.
    """
    grammar = notation.grammar
    if are_clean(factor.levels, grammar):
        return Words(factor)
    levels: list[Any] = [tidy(v) or None if isinstance(v, str) else v for v in factor.levels]
    values = [
        level for level in levels if level is not None and not is_gap_among_values(level, grammar)
    ]
    if values and all(str(value).lower() in BOOLEANS for value in values):
        gaps = {level for level in levels if level and is_gap_among_values(level, grammar)}
        return Words(
            factor.relabelled([BOOLEANS.get(str(v).lower()) for v in levels]), tuple(sorted(gaps))
        )
    gaps = set() if keeps_gap_words else set(grammar.gaps_among_words.intersection(levels))
    words = [level for level in levels if isinstance(level, str) and level not in gaps]
    if _are_place_codes(words):
        gaps = gaps - {"NA"}
    factor = factor.relabelled([None if level in gaps else level for level in levels])
    if notation.case == "keep" or _case_is_meaning(words):
        return Words(factor, tuple(sorted(gaps)))
    return _in_one_spelling(factor)._replace(gap_words=tuple(sorted(gaps)))


def _are_place_codes(words: list[str]) -> bool:
    """Say whether the words are countries or regions, where NA is Namibia or North America."""
    n_codes = sum(len(word) == 2 and word.isalpha() and word.isupper() for word in words)
    return 2 * n_codes > len(words) or not _REGIONS.isdisjoint(words)


def _case_is_meaning(words: list[str]) -> bool:
    """Say whether letter case tells short codes apart, as in the genotypes AA, Aa and aa."""
    if any(len(word) > 2 for word in words):
        return False
    return len(set(map(fold, words))) == 1 or any(w[1:] == w[0].swapcase() != w[0] for w in words)


def _in_one_spelling(factor: Factor) -> Words:
    """Give each word its commonest spelling, and keep one merged pair as an example."""
    spellings: dict[Level, list[int]] = {}
    levels: list[Any] = list(factor.levels)
    # Beside longer words, a single letter is an initial or a symbol, whose case may count.
    shortest = 2 if any(isinstance(level, str) and len(level) > 3 for level in levels) else 1
    for code, level in enumerate(levels):
        is_word = isinstance(level, str) and len(level) >= shortest
        spellings.setdefault(fold(level) if is_word else level, []).append(code)
    if len(spellings) == len(levels):
        return Words(factor)
    counts, pairs = factor.counts().tolist(), []
    for codes in spellings.values():
        usual, *others = sorted(codes, key=lambda code: (-counts[code], levels[code]))
        for code in others:
            pairs.append((-counts[usual], levels[usual], levels[code]))
            levels[code] = levels[usual]
    return Words(factor.relabelled(levels), respelled=min(pairs)[1:])
