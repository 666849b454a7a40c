"""Numbers as people write them: either decimal mark, grouped digits, money and units."""

import re
from collections.abc import Collection, Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Array, Floats
from roughclust._core.objects import plain_numbers
from roughclust._sources.grammar import Grammar
from roughclust._sources.values import Texts
from roughclust._text.names import says_code
from roughclust._text.patterns import lazy_pattern
from roughclust._text.readings import Readings
from roughclust._text.words import tidy

# The forms that `plain_numbers` reports, as of $5, 12, 1.5 and 1.234.
_OTHER, _WHOLE, _POINT, _POINT_OR_GROUP = range(4)
_LONGEST = 80  # characters; longer text is not tried as a number
_MEASURE = lazy_pattern(r"(.*?[0-9])(?![A-Z]$) ?((?:[^\W\d]|°)\S*)")  # 12L is a seat
_SIGNS = str.maketrans("−–’－．，％０１２３４５６７８９", "--'-.,%0123456789")
_INFINITY = lazy_pattern(r"[-+]?inf(inity)?", re.IGNORECASE)
_CODE = lazy_pattern(r"0[0-9]+")
_VERSION = lazy_pattern(r"([0-9]+)\.([0-9]{1,2})")
_PAIR = lazy_pattern(r"([1-9][0-9]?),([1-9][0-9]?)")
_DOTTED = lazy_pattern(r"[0-9]+\.[0-9]+")
_MOST_CODES = 20_000  # the international classification of diseases has about 14,000
_MOST_OPTIONS = 20
_MOST_PAIRS = _MOST_OPTIONS**2


_TO_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}


class _Patterns(NamedTuple):
    """The regular expressions for the numbers of one grammar."""

    in_brackets: re.Pattern[str]  # an accountant's negative amount
    decorated: re.Pattern[str]  # digits with a sign, and a currency or a percent sign
    digits: dict[str, re.Pattern[str]]  # by decimal mark


@lru_cache(8)
def _patterns(grammar: Grammar) -> _Patterns:
    def any_of(texts: Collection[str]) -> str:
        return "|".join(map(re.escape, sorted(texts, reverse=True))) or "(?!)"

    symbols, words = any_of(grammar.currency_symbols), any_of(grammar.currency_words)
    currency = rf"(?:[A-Z]{{0,2}}(?:{symbols})|{words})"
    after = f"{currency}|%" if grammar.reads_percent else currency
    digits, marks = r"[0-9.,][0-9.,' ]*?(?:[eE][-+]?[0-9]+)?", "".join(grammar.group_marks)
    return _Patterns(
        re.compile(rf"({currency}?) ?\((.*)\)"),
        re.compile(rf"([-+]?) ?({currency}?) ?([-+]?)({digits}) ?({after})?"),
        {".": _digits(".", f",{marks}"), ",": _digits(",", f".{marks}")},
    )


def _digits(mark: str, group: str) -> re.Pattern[str]:
    """Return the pattern of digits with this decimal mark, and any of `group` between thousands."""
    # Indian numbers have groups of two before the last. 12E3 is more often a product code.
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    plain = rf"(?:[0-9]+[{mark}][0-9]*|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return re.compile(
        rf"{plain}|[0-9]+(?:[eE][-+][0-9]+|e[0-9]+)?|(?:{grouped})(?:[{mark}][0-9]*)?"
    )


def plain_numbers_of(levels: Sequence[Any]) -> tuple[Floats, Array]:
    """Return the number that each level spells in plain digits, or NaN, and its form."""
    if isinstance(levels, Texts):
        return levels.encoder.plain_numbers()
    return plain_numbers(list(levels))


def read_numbers(
    levels: Sequence[Any], grammar: Grammar, has_semicolons: bool, measures: Collection[str]
) -> Readings:
    """Return each level's number under either decimal mark. A cell may end in a `measures` unit."""
    patterns = _patterns(grammar)
    point, forms = plain_numbers_of(levels)
    comma = np.where(forms == _WHOLE, point, np.nan)
    comma[forms == _POINT_OR_GROUP] = np.rint(1000 * point[forms == _POINT_OR_GROUP])
    by_setting, units = {".": point, ",": comma}, dict[str, str]()
    has_code, has_comma = False, False
    if len(bare := np.flatnonzero((forms != _OTHER) & (point != 0))):
        units[""] = levels[bare[0]]
    for i in np.flatnonzero(forms == _OTHER).tolist():
        level = levels[i]
        if type(level) in (int, float) and abs(level) < 1e308:
            point[i] = comma[i] = level
        elif (
            isinstance(level, str)
            and len(level) <= _LONGEST
            and (parts := _split(level, patterns) or _split_measure(level, grammar, measures))
        ):
            sign, digits, unit = parts
            for mark, pattern in patterns.digits.items():
                if digits == "inf" or (pattern.fullmatch(digits) and digits.count(mark) <= 1):
                    # Through text, so that 12.3% is exactly 0.123.
                    number = float(digits.translate(_TO_PLAIN[mark]))
                    by_setting[mark][i] = sign * (
                        float(f"{number / 100:.15g}") if unit == "%" else number
                    )
            if (point[i] == point[i] or comma[i] == comma[i]) and point[i] != 0:
                units.setdefault(unit, level)
            has_code |= not unit and bool(_CODE.fullmatch(digits))
            has_comma |= "," in digits
    has_fractions = has_code and (point[np.isfinite(point)] % 1).any()
    # An amount may lack its currency, but 15 beside 12% could be either of two things.
    measure = next((unit for unit in units if unit in measures), None)
    named = [text for unit, text in units.items() if unit or "%" in units or measure]
    # Dollars and pounds have a decimal point. Otherwise 1,234 says nothing, and 1.234 is plain.
    has_point = any(unit in ("$", "£") for unit in units)
    is_plain = not (has_comma or has_semicolons or "€" in units)
    return Readings(
        "decimal",
        by_setting,
        usual="." if has_point else grammar.usual_decimal if is_plain else None,
        are_codes=has_code and not has_fractions,
        conflict=(named[0], named[1]) if len(named) > 1 else None,
        unit=measure,
        sign=next((unit for unit in units if unit and unit not in measures), None),
    )


def may_be_grouped(levels: Sequence[Any]) -> bool:
    """Say whether cells such as 850, 1.200 and 12.345 look like whole numbers with thousands.

    Decimals with fixed places would read 850.000, and the shortest form of 1.200 is 1.2.
    """
    numbers, forms = plain_numbers_of(levels)
    whole, dotted = np.abs(numbers[forms == _WHOLE]), np.abs(numbers[forms == _POINT_OR_GROUP])
    if not (whole.any() and len(dotted)) or whole.max() >= 1000:
        return False
    has_padding = (np.rint(dotted * 1000) % 10 == 0).any()
    return bool(has_padding or whole.max() >= max(100, 10 * dotted.min()))


def find_padded_pair(levels: Sequence[Any], numbers: Floats) -> tuple[str, str] | None:
    """Return two cells such as 250.1 and 250.10, which differ as codes but not as numbers."""
    if len(levels) > _MOST_CODES:
        return None
    order = np.argsort(numbers)
    equal = np.flatnonzero(numbers[order[1:]] == numbers[order[:-1]])
    pairs = [sorted(tidy(str(levels[i])) for i in order[j : j + 2]) for j in equal.tolist()]
    dotted = ((a, b) for a, b in pairs if a != b and _DOTTED.fullmatch(a))
    return min(((a, b) for a, b in dotted if b == a.ljust(len(b), "0")), default=None)


def are_dotted_codes(name: Hashable, levels: Sequence[Any], numbers: Floats) -> bool:
    """Say whether the levels are versions, or codes such as those of diagnoses.

    As numbers, 1.10 would be 1.1 and come before 1.9.
    """
    if len(levels) > _MOST_CODES:
        return False
    is_named = "version" in str(name).lower() or says_code(name)
    if find_padded_pair(levels, numbers):
        widths = {str(level).index(".") for level in levels if "." in str(level)}
        if is_named or widths == {3}:
            return True
    versions = [match for level in levels if (match := _VERSION.fullmatch(str(level)))]
    spelled = {match[0] for match in versions}
    tenths = [match[1] for match in versions if match[2] == "10"]
    if not tenths or any(match[2][0] == "0" and match[2][1:] for match in versions):
        return False
    return is_named or any({f"{n}.8", f"{n}.9", f"{n}.11"} <= spelled for n in tenths)


def may_be_answers(levels: Sequence[Any]) -> str | None:
    """Return a cell such as 1,2, if each comma lies between two rising options of a short list."""
    if len(levels) > _MOST_PAIRS:
        return None
    pairs = [_PAIR.fullmatch(text) for text in map(tidy, map(str, levels)) if "," in text]
    options = {(int(pair[1]), int(pair[2])) for pair in pairs if pair}
    if len(options) < max(len(pairs), 3) or len({second for _, second in options}) < 2:
        return None
    is_rising = all(first < second <= _MOST_OPTIONS for first, second in options)
    return "{},{}".format(*min(options)) if is_rising else None


def _split(level: str, patterns: _Patterns) -> tuple[int, str, str] | None:
    """Return the sign, the digits with their marks, and the currency or percent sign."""
    text, sign = tidy(level).translate(_SIGNS), 1
    if text.endswith(")") and (match := patterns.in_brackets.fullmatch(text)):
        text, sign = match[1] + match[2], -1
    if not (match := patterns.decorated.fullmatch(text)):
        return (-1 if text[0] == "-" else 1, "inf", "") if _INFINITY.fullmatch(text) else None
    first_sign, before, second_sign, digits, after = match.groups("")
    if (first_sign and second_sign) or (before and after):
        return None
    return -1 if "-" in (first_sign, second_sign) else sign, digits, before or after


def _split_measure(
    level: str, grammar: Grammar, measures: Collection[str]
) -> tuple[int, str, str] | None:
    """Return the sign, the digits and the unit of a number that ends in one of `measures`."""
    if not (measures and (match := _MEASURE.fullmatch(tidy(level)))):
        return None
    unit = match[2].lower()
    unit = unit if unit in grammar.units else unit.removesuffix("s")
    parts = _split(match[1], _patterns(grammar)) if unit in measures else None
    return (*parts[:2], unit) if parts and not parts[2] else None
