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

# The forms that `plain_numbers` reports. Examples, in order, are $5, 12, 1.5 and 1.234.
_OTHER, _WHOLE, _POINT, _POINT_OR_GROUP = range(4)
_LONGEST = 80  # characters; longer text is not tried as a number
_NUMBER_AND_UNIT = lazy_pattern(r"(.*?[0-9])(?![A-Z]$) ?((?:[^\W\d]|°)\S*)")  # 12L is a seat
# Turns typographic and full-width characters into their ASCII forms.
_TO_ASCII = str.maketrans("−–’－．，％０１２３４５６７８９", "--'-.,%0123456789")
_INFINITY = lazy_pattern(r"[-+]?inf(inity)?", re.IGNORECASE)
_LEADING_ZERO = lazy_pattern(r"0[0-9]+")
_VERSION = lazy_pattern(r"([0-9]+)\.([0-9]{1,2})")
_PAIR = lazy_pattern(r"([1-9][0-9]?),([1-9][0-9]?)")
_DOTTED = lazy_pattern(r"[0-9]+\.[0-9]+")
_MOST_CODES = 20_000  # the international classification of diseases has about 14,000
_MOST_OPTIONS = 20  # of a question whose answers are listed by number, as in 1,2
_MOST_PAIRS = _MOST_OPTIONS**2
# For each decimal mark, the translation that leaves digits which `float` can read.
_TO_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}


class _Patterns(NamedTuple):
    """The regular expressions for the numbers of one grammar."""

    in_brackets: re.Pattern[str]  # an accountant's negative amount
    decorated: re.Pattern[str]  # digits with a sign, and a currency or a percent sign
    digits: dict[str, re.Pattern[str]]  # by decimal mark


@lru_cache(8)
def _patterns(grammar: Grammar) -> _Patterns:
    """Compile the patterns for this grammar's currencies, percent sign and group marks."""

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
    """Return two arrays [level]: the number that each spells in plain digits, and its form.

    The number is NaN for any other level, whose form is `_OTHER`.
    """
    if isinstance(levels, Texts):
        return levels.encoder.plain_numbers()
    return plain_numbers(list(levels))


def read_numbers(
    levels: Sequence[Any], grammar: Grammar, has_semicolons: bool, measures: Collection[str]
) -> Readings:
    """Return each level's number under either decimal mark, and what the cells say of their unit.

    Compiled code reads the plain digits, and only the other levels are parsed in Python.

    Args:
        levels: The distinct cells of one column.
        grammar: The currencies and marks that numbers may have.
        has_semicolons: Whether semicolons separate the file's cells, which leaves the mark open.
        measures: The units of measure in which a cell may end.
    """
    patterns = _patterns(grammar)
    point, forms = plain_numbers_of(levels)
    comma = np.where(forms == _WHOLE, point, np.nan)
    comma[forms == _POINT_OR_GROUP] = np.rint(1000 * point[forms == _POINT_OR_GROUP])
    by_mark = {".": point, ",": comma}
    # One cell for each unit, currency or percent sign, and for "" a bare number. Zero has no unit.
    examples: dict[str, str] = {}
    has_leading_zero, has_comma = False, False
    if len(bare := np.flatnonzero((forms != _OTHER) & (point != 0))):
        examples[""] = levels[bare[0]]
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
                    number = float(digits.translate(_TO_PLAIN[mark]))
                    if unit == "%":  # through text, so that 12.3% is exactly 0.123
                        number = float(f"{number / 100:.15g}")
                    by_mark[mark][i] = sign * number
            if (point[i] == point[i] or comma[i] == comma[i]) and point[i] != 0:
                examples.setdefault(unit, level)
            has_leading_zero |= not unit and bool(_LEADING_ZERO.fullmatch(digits))
            has_comma |= "," in digits
    measure = next((unit for unit in examples if unit in measures), None)
    # An amount may lack its currency, but 15 beside 12% could be either of two things.
    rivals = [cell for unit, cell in examples.items() if unit or "%" in examples or measure]
    return Readings(
        "decimal",
        by_mark,
        usual=_usual_mark(grammar, examples, has_comma or has_semicolons),
        are_codes=has_leading_zero and not (point[np.isfinite(point)] % 1).any(),
        conflict=(rivals[0], rivals[1]) if len(rivals) > 1 else None,
        unit=measure,
        sign=next((unit for unit in examples if unit and unit not in measures), None),
    )


def _usual_mark(grammar: Grammar, units: Collection[str], may_use_comma: bool) -> str | None:
    """Return the decimal mark to assume if the digits fit both, or None if the user must say.

    Dollars and pounds have a decimal point. Euros leave it open, as any sign of a comma does.
    """
    if "$" in units or "£" in units:
        return "."
    return None if may_use_comma or "€" in units else grammar.usual_decimal


def may_be_grouped(levels: Sequence[Any]) -> bool:
    """Say whether cells such as 850, 1.200 and 12.345 look like whole numbers with thousands.

    If the point were a decimal mark, a fixed number of places would give 850.000, and the shortest
    form would give 1.2. So the signs are whole numbers below 1,000, and beside them either a
    trailing zero or a dotted number that would be far smaller than they are.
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

    As numbers, 1.10 would be 1.1 and come before 1.9. The evidence is a pair such as 250.1 and
    250.10, if all codes have three digits before the point, or else a run such as 1.8, 1.9, 1.10
    and 1.11. Under a name that says version or code, any such pair or 1.10 alone will do. `numbers`
    [level] has the levels' values.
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
    majors_with_ten = [match[1] for match in versions if match[2] == "10"]
    if not majors_with_ten or any(match[2][0] == "0" and match[2][1:] for match in versions):
        return False
    return is_named or any({f"{n}.8", f"{n}.9", f"{n}.11"} <= spelled for n in majors_with_ten)


def find_answer_pair(levels: Sequence[Any]) -> str | None:
    """Return a cell such as 1,2 if the commas may separate answers, and otherwise None.

    That needs at least three cells with a comma, each of which is a rising pair of small numbers.
    Their second numbers must vary, unlike those of 1,5 and 2,5.
    """
    if len(levels) > _MOST_PAIRS:
        return None
    pairs = [_PAIR.fullmatch(text) for text in map(tidy, map(str, levels)) if "," in text]
    options = {(int(pair[1]), int(pair[2])) for pair in pairs if pair}
    if len(options) < max(len(pairs), 3) or len({second for _, second in options}) < 2:
        return None
    is_rising = all(first < second <= _MOST_OPTIONS for first, second in options)
    return "{},{}".format(*min(options)) if is_rising else None


def _split(level: str, patterns: _Patterns) -> tuple[int, str, str] | None:
    """Split a number into its sign (±1), its digits with their marks, and its currency or "%".

    The last part is "" for a bare number. The result is None for text of any other form.
    """
    text, sign = tidy(level).translate(_TO_ASCII), 1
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
    if not (measures and (match := _NUMBER_AND_UNIT.fullmatch(tidy(level)))):
        return None
    unit = match[2].lower()
    unit = unit if unit in grammar.units else unit.removesuffix("s")
    parts = _split(match[1], _patterns(grammar)) if unit in measures else None
    return (*parts[:2], unit) if parts and not parts[2] else None
