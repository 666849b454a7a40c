"""Reads text as the numbers or times that it spells. Only a column's distinct values are parsed.

A fit calls `parse_if_values` and `settle_notation`, which decide the column's `Notation`. Scoring
calls `read_measure` and `parse_levels`, which apply it.

A setting is a decimal mark, or an order of dates. A stray is a level that is neither a number, a
time nor a gap.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import LARGEST_EXACT, Mask
from roughclust._messages import Message, ReadArgument, joined
from roughclust._sources.cells import DAY, TimeKind
from roughclust._sources.grammar import Grammar
from roughclust._sources.notation import Hints, Notation
from roughclust._sources.values import Factor, Numbers, Values, as_factor
from roughclust._text import FEW_LEVELS, names, without_gaps, words
from roughclust._text.numbers import are_dotted_codes, may_be_grouped, read_numbers
from roughclust._text.readings import Readings
from roughclust._text.refusals import refuse_answer_pair, refuse_padded_pair, stray_error
from roughclust._text.signs import check_sign
from roughclust._text.stray_words import StrayWords, explain_strays
from roughclust._text.times import find_first_year, read_times

_TRIAL_LEVELS = 200  # the first levels, which show whether the others are worth parsing
_LEAST_VALUE_SHARE = 0.8  # so many of the cells must be values, for the others to count as junk
# A column holds codes if it has more distinct strays than the first figure, and they fill a larger
# share of its cells than the second.
_FEW_STRAYS = 10
_RARE_STRAY_SHARE = 0.01
_MANY_LEVELS = 100  # so many distinct numbers are measurements, even in a categorical type


class Parsed(NamedTuple):
    """A column whose distinct values have been read in every way that they allow."""

    factor: Factor
    levels: Sequence[Any]  # the factor's levels, or only its first ones in a trial
    readings: Readings
    is_gap: Mask  # [level]: whether it is a spelling of a gap
    stray_words: StrayWords = StrayWords()  # words that have been read as gaps or as numbers


def read_measure(
    values: Values,
    notation: Notation,
    hints: Hints,
    time: TimeKind | None,
    magnitude: float | None = None,
) -> Numbers:
    """Return new cells as numbers or times, read as the fit read its own.

    Text that spells no such value is an error. `time` is the kind of time that the fit had, and
    `magnitude` is how large its numbers usually were.
    """
    if notation.gaps:
        values = without_gaps(values, notation.gaps)
    sign = None
    if isinstance(values, Factor):
        parsed = _parse(values, notation.column_grammar, hints, notation.units, time)
        sign = parsed.readings.sign
        values = _as_numbers(parsed, _choose_setting(parsed, notation), notation, is_fitted=True)
    check_sign(values, sign, notation, magnitude)
    if notation.day_start is not None and values.time == "clock":
        return from_day_start(values, notation.day_start)
    return values


def parse_levels(
    factor: Factor, notation: Notation, hints: Hints, time: TimeKind | None
) -> list[Any]:
    """Return the number or time that each level spells, or the level itself if it spells none.

    This lets new text match the typed levels of a fit. Digits with a leading zero stay text, unless
    the notation has a decimal mark.
    """
    parsed = _parse(factor, notation.column_grammar, hints, notation.units, time)
    check_sign(factor, parsed.readings.sign, notation, None)
    setting = _choose_setting(parsed, notation) or parsed.readings.best()[0]
    numbers = parsed.readings.by_setting[setting]
    is_read = np.isfinite(numbers) & (np.abs(numbers) < LARGEST_EXACT)
    typed = as_factor(
        Numbers(factor.name, np.where(is_read, numbers, np.nan), None, parsed.readings.time)
    )
    were_numbers = notation.decimal is not None  # as 025 is beside 3.5
    return [
        typed.levels[code - 1] if code and (were_numbers or not _has_leading_zero(level)) else level
        for code, level in zip(typed.codes.tolist(), parsed.levels, strict=True)
    ]


def _has_leading_zero(level: Any) -> bool:
    """Say whether a level is digits with a leading zero, such as a postal code."""
    return (
        isinstance(level, str)
        and len(text := level.strip()) > 1
        and text[0] == "0"
        and text.isdigit()
    )


def from_day_start(clock: Numbers, start: float) -> Numbers:
    """Return clock times as seconds, where those before `start` belong to the next day."""
    seconds = clock.floats() % DAY
    return Numbers(clock.name, np.where(seconds < start, seconds + DAY, seconds), None, "clock")


def _parse(
    factor: Factor,
    grammar: Grammar,
    hints: Hints,
    units: Collection[str],
    time: TimeKind | None = None,
    count: int | None = None,
) -> Parsed:
    """Parse the levels as numbers or as times, whichever reads more of the first ones.

    A tie goes to times if a kind of `time` is expected. Cells may end in one of the `units`. With a
    `count`, only so many levels are parsed.
    """
    levels = factor.levels if count is None else factor.levels[:count]
    first = list(levels[:_TRIAL_LEVELS])
    readings = read_numbers(first, grammar, hints.has_semicolons, units)
    if not readings.is_read.all():
        as_times = read_times(first, grammar, time)
        readings = max(
            readings, as_times, key=lambda r: r.is_read.sum() + (bool(r.time) == bool(time)) / 2
        )
    if len(levels) > _TRIAL_LEVELS:
        readings = (
            read_times(list(levels), grammar, time)
            if readings.time
            else read_numbers(levels, grammar, hints.has_semicolons, units)
        )
    is_gap = np.zeros(len(levels), bool)
    unread = np.flatnonzero(~readings.is_read).tolist()
    is_gap[unread] = [words.is_gap_among_values(levels[i], grammar) for i in unread]
    return Parsed(factor, levels, readings, is_gap)


def spells_values(levels: list[Any], grammar: Grammar, hints: Hints) -> bool:
    """Say whether any of these few texts can be read as a number or a time."""
    if read_numbers(levels, grammar, hints.has_semicolons, grammar.units).is_read.any():
        return True
    return bool(read_times(levels, grammar, None).is_read.any())


def parse_if_values(
    factor: Factor, parameter: str | None, notation: Notation, hints: Hints
) -> Parsed | None:
    """Return the parsed cells if they are meant as numbers or times, and None for words or codes.

    They are meant as values even if a few are junk, which `settle_notation` then reports.
    `parameter` is the argument in which the user named the column, such as "numeric", if any.
    """
    grammar, name = notation.column_grammar, factor.name
    if parameter == "numeric":
        return _with_words_read(_parse(factor, grammar, hints, grammar.units))
    first = factor.levels[:_TRIAL_LEVELS]
    if factor.is_dictionary and (parameter or len(first) <= FEW_LEVELS):
        return None
    if not any(map(str.isdigit, "".join(map(str, first)))):
        return None
    # A few amounts, such as 500 g and 1 kg, name sizes.
    units = grammar.units if len(first) > FEW_LEVELS and not names.says_code(name) else ()
    if len(factor.levels) > _TRIAL_LEVELS:
        trial = _parse(factor, grammar, hints, units, count=_TRIAL_LEVELS)
        if trial.readings.is_read.mean() < 1 - _LEAST_VALUE_SHARE:
            return None
    parsed = _parse(factor, grammar, hints, units)
    parsed = parsed if parameter == "categorical" else _with_words_read(parsed)
    return parsed if _are_meant_as_values(parsed, parameter) else None


def _are_meant_as_values(parsed: Parsed, parameter: str | None) -> bool:
    """Say whether a column that has been parsed holds numbers or times, and not codes."""
    name, is_read = parsed.factor.name, parsed.readings.is_read
    if parsed.readings.are_codes or not is_read.any():
        return False
    is_stray = ~is_read & ~parsed.is_gap
    has_strays = is_stray.any()
    if parameter:
        return not has_strays and _are_plainly_numbers(parsed)
    if parsed.factor.is_dictionary:
        is_measure = parsed.stray_words.ends or len(is_read) >= _MANY_LEVELS
        if has_strays or not is_measure or names.says_code(name):
            return False
    if has_strays:
        is_named_as_code = names.says_code(name) or names.says_record(name)
        return not is_named_as_code and _are_strays_junk(parsed, is_stray)
    numbers = parsed.readings.by_setting.get(".")
    return numbers is None or not are_dotted_codes(name, parsed.levels, numbers)


def _are_strays_junk(parsed: Parsed, is_stray: Mask) -> bool:
    """Say whether the strays are few enough to be mistakes among values, and not real levels."""
    counts = parsed.factor.counts()
    n_strays, n_stray_cells = int(is_stray.sum()), counts[is_stray].sum()
    stray_share = n_stray_cells / counts[~parsed.is_gap].sum()
    if np.count_nonzero(~parsed.is_gap) <= FEW_LEVELS:
        return bool(n_stray_cells == 1 and stray_share <= 1 - _LEAST_VALUE_SHARE)
    if n_strays <= _FEW_STRAYS:
        return bool(min(stray_share, n_strays / len(is_stray)) <= 1 - _LEAST_VALUE_SHARE)
    return bool(stray_share <= _RARE_STRAY_SHARE)


def _with_words_read(parsed: Parsed) -> Parsed:
    """Return the column with words such as "Refused" as gaps, and "90 or older" as a number.

    Nothing changes unless that explains all of its strays.
    """
    readings = parsed.readings
    strays = np.flatnonzero(~readings.is_read & ~parsed.is_gap).tolist()
    if readings.time or not 0 < len(strays) <= _FEW_STRAYS:
        return parsed
    numbers, texts = readings.by_setting[readings.best()[0]], [parsed.levels[i] for i in strays]
    if not (stray_words := explain_strays(texts, numbers[numbers == numbers])):
        return parsed
    ends: dict[str, Any] = {text: end for end, text in stray_words.ends}
    by_setting = {setting: x.copy() for setting, x in readings.by_setting.items()}
    for x in by_setting.values():
        x[strays] = [ends.get(text, np.nan) for text in texts]
    is_gap = parsed.is_gap.copy()
    is_gap[strays] = [text not in ends for text in texts]
    readings = readings._replace(by_setting=by_setting)
    return parsed._replace(readings=readings, is_gap=is_gap, stray_words=stray_words)


def _are_plainly_numbers(parsed: Parsed) -> bool:
    """Say whether the levels lose nothing as numbers. 1.10 would, as it may be a version."""
    numbers = parsed.readings.by_setting.get(".")
    return numbers is not None and all(
        is_gap or words.tidy(str(level)) in (str(number), f"{number:.0f}")
        for level, number, is_gap in zip(
            parsed.levels, numbers.tolist(), parsed.is_gap, strict=True
        )
    )


def settle_notation(
    parsed: Parsed, parameter: str | None, notation: Notation, proven: list[str]
) -> tuple[Values, Notation]:
    """Return a training column's values, and the notation in which they were read.

    Cells that are junk or ambiguous raise an error. `parameter` is as in `parse_if_values`.
    `proven` has the settings that the cells of the table's columns prove, which can settle an
    ambiguous column.
    """
    readings = parsed.readings
    setting = "." if parameter == "categorical" else _choose_setting(parsed, notation, proven)
    if not (parameter or readings.time):
        refuse_padded_pair(parsed.factor, readings.by_setting["."])
    if readings.has_short_years and not notation.first_short_year:
        parsed, notation = _in_one_century(parsed, setting, notation)
    if setting == "," and not (parameter or notation.decimal):
        refuse_answer_pair(parsed.factor)
    numbers = _as_numbers(parsed, setting, notation, is_fitted=False)
    gap_words = {words.tidy(parsed.levels[i]) for i in np.flatnonzero(parsed.is_gap).tolist()}
    decided: dict[str, Any] = (
        {}
        if parameter == "categorical" or readings.time in ("clock", "duration")
        else {readings.option: setting}
    )
    non_answers, ends = parsed.stray_words
    notation = notation.with_gap_codes(non_answers)._replace(
        gap_words=tuple(sorted(gap_words - {"", *map(words.tidy, non_answers)})),
        is_text=True,
        unit=readings.unit,
        sign=readings.sign,
        labels=notation.labels + ends,
        **decided,
    )
    if not readings.time and parameter != "numeric" and (integers := _exact_integers(parsed)):
        return integers, notation
    return numbers, notation


def _in_one_century(
    parsed: Parsed, setting: str | None, notation: Notation
) -> tuple[Parsed, Notation]:
    """Choose the hundred years that keep dates with two-digit years together.

    Return the dates as read in those years, and the notation that records the choice.
    """
    readings, usual = parsed.readings, notation.grammar.first_short_year
    year = find_first_year(readings.by_setting[setting or readings.best()[0]], usual)
    if year is None:
        raise ValueError(
            f"Column {parsed.factor.name!r} holds years of two digits, as in "
            f"{parsed.levels[int(readings.is_read.argmax())]!r}, which can be in either century. "
            "Write them with four digits."
        )
    notation = notation._replace(first_short_year=year)
    if year != usual:
        parsed = parsed._replace(readings=read_times(list(parsed.levels), notation.column_grammar))
    return parsed, notation


def _choose_setting(
    parsed: Parsed, notation: Notation, proven: list[str] | None = None
) -> str | None:
    """Return the decimal mark or the order of dates, or None if it makes no difference.

    The notation goes first, then what the cells prove, then the one setting that the table's
    columns have `proven`, and then the usual one. If none of those settles it, this raises an
    error. `proven` is None when scoring.
    """
    readings = parsed.readings
    if known := getattr(notation, readings.option) or readings.proven():
        return known
    if proven and len(proven) == 1 and proven[0] in readings.best():
        return proven[0]
    if (ambiguous := readings.first_ambiguous()) is None:
        return None
    # Only a fit sees a whole column. What happens to a scored row must not depend on its batch.
    if readings.usual and not (proven is not None and may_be_grouped(parsed.levels)):
        return readings.usual
    fixes = joined(" or ", (ReadArgument(readings.option, key) for key in readings.best()))
    what = "a date" if readings.time else "a decimal mark or a thousands separator"
    raise ValueError(
        Message(
            f"Column {parsed.factor.name!r} holds {parsed.levels[ambiguous]!r}, which can be "
            f"read in more than one way, as {what}. Say which with ",
            fixes,
            ".",
        )
    )


def _as_numbers(
    parsed: Parsed, setting: str | None, notation: Notation, is_fitted: bool
) -> Numbers:
    """Return every row's number under this setting. A cell that is no number or gap is an error."""
    readings, name = parsed.readings, parsed.factor.name
    numbers = readings.by_setting[setting or readings.best()[0]]
    is_gap = ~readings.is_read if notation.coerces else parsed.is_gap
    if (np.isnan(numbers) & ~is_gap).any():
        raise stray_error(parsed.factor, readings, is_gap, setting, notation.unit, is_fitted)
    if readings.conflict:
        raise ValueError(
            "Column {!r} holds both {!r} and {!r}. Give all its cells {}.".format(
                name, *readings.conflict, "a time zone, or none" if readings.time else "one unit"
            )
        )
    time = readings.time if not np.isnan(numbers).all() else None
    distinct = Numbers(name, np.append(np.nan, numbers), None, time)
    if notation.gaps:
        distinct = without_gaps(distinct, notation.gaps)  # type: ignore[assignment]
    numbers = distinct.floats()
    if not time and not ((np.abs(numbers) > 2**24) | (numbers > np.floor(numbers))).any():
        numbers = numbers.astype(np.float32)  # which holds them in half the memory
    return Numbers(name, numbers[parsed.factor.codes], None, time)


def _exact_integers(parsed: Parsed) -> Factor | None:
    """Return levels with every digit, if the cells are whole numbers that a float would round."""
    if not (np.abs(parsed.readings.by_setting["."]) >= LARGEST_EXACT).any():
        return None
    try:
        return parsed.factor.relabelled(
            [
                None if is_gap else int(str(v))
                for v, is_gap in zip(parsed.levels, parsed.is_gap, strict=True)
            ]
        )
    except ValueError:
        return None
