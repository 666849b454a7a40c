"""Text as the numbers or times that it spells. Only a column's distinct values are parsed.

A fit calls `parse_if_values` and `settle_notation`, which decide the column's `Notation`. Scoring
calls `read_measure` and `read_levels`, which apply it.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Mask
from roughclust._messages import Argument, Message, ReadArgument, joined
from roughclust._sources.cells import DAY, TimeKind
from roughclust._sources.grammar import Grammar
from roughclust._sources.notation import Hints, Notation
from roughclust._sources.values import Factor, Numbers, Values, as_factor
from roughclust._text import FEW_LEVELS, names, privacy, without_gaps, words
from roughclust._text.numbers import (
    are_dotted_codes,
    find_padded_pair,
    may_be_answers,
    may_be_grouped,
    read_numbers,
)
from roughclust._text.readings import Readings
from roughclust._text.signs import check_sign
from roughclust._text.stray_words import StrayWords, explain_strays
from roughclust._text.times import find_first_year, read_times

_GLANCE = 200  # distinct values, which say whether the others are worth parsing
_MOST = 0.8  # the share of the cells that must be values, for the others to count as junk
# More kinds of stray cell than this, in more than that share of the cells, make a column of codes.
_FEW_STRAYS = 10
_RARE = 0.01
_MANY_LEVELS = 100  # numbers, which are measurements even in a categorical type


class Parsed(NamedTuple):
    """A column whose distinct values have been read in every way that they allow."""

    factor: Factor
    levels: Sequence[Any]
    readings: Readings
    is_gap: Mask
    words: StrayWords = StrayWords()  # the cells that are no plain values, but have been read


def read_measure(
    values: Values,
    notation: Notation,
    hints: Hints,
    time: TimeKind | None,
    magnitude: float | None = None,
) -> Numbers:
    """Return new cells as numbers or times, read as the fit read its own. Other text raises.

    `magnitude` is how large the fit's numbers usually were.
    """
    if notation.gaps:
        values = without_gaps(values, notation.gaps)
    sign = None
    if isinstance(values, Factor):
        parsed = _parse(values, notation.column_grammar, hints, notation.units, time)
        sign = parsed.readings.sign
        values = _as_numbers(parsed, _setting(parsed, notation), notation, is_fitted=True)
    check_sign(values, sign, notation, magnitude)
    if notation.day_start is not None and values.time == "clock":
        return from_day_start(values, notation.day_start)
    return values


def read_levels(
    factor: Factor, notation: Notation, hints: Hints, time: TimeKind | None
) -> list[Any]:
    """Return the number or time that each level spells, or the level itself if it spells none."""
    parsed = _parse(factor, notation.column_grammar, hints, notation.units, time)
    check_sign(factor, parsed.readings.sign, notation, None)
    setting = _setting(parsed, notation) or parsed.readings.best()[0]
    numbers = parsed.readings.by_setting[setting]
    is_read = np.isfinite(numbers) & (np.abs(numbers) < 2**53)
    typed = as_factor(
        Numbers(factor.name, np.where(is_read, numbers, np.nan), None, parsed.readings.time)
    )
    were_numbers = notation.decimal is not None  # as 025 is beside 3.5
    return [
        typed.levels[code - 1] if code and (were_numbers or not _is_padded(level)) else level
        for code, level in zip(typed.codes.tolist(), parsed.levels, strict=True)
    ]


def _is_padded(level: Any) -> bool:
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
    """Parse the first `count` levels as numbers or as times, whichever more of them are."""
    levels = factor.levels if count is None else factor.levels[:count]
    first = list(levels[:_GLANCE])
    readings = read_numbers(first, grammar, hints.has_semicolons, units)
    if not readings.is_read.all():
        as_times = read_times(first, grammar, time)
        readings = max(
            readings, as_times, key=lambda r: r.is_read.sum() + (bool(r.time) == bool(time)) / 2
        )
    if len(levels) > _GLANCE:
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
    """Return the parsed cells, or None if they are meant as words.

    They are meant as values even if a few are junk. `parameter` is the role given to the column.
    """
    grammar = notation.column_grammar
    if parameter == "numeric":
        return _with_words_read(_parse(factor, grammar, hints, grammar.units))
    first = factor.levels[:_GLANCE]
    if factor.is_dictionary and (parameter or len(first) <= FEW_LEVELS):
        return None
    if not any(map(str.isdigit, "".join(map(str, first)))):
        return None
    # A few amounts, such as 500 g and 1 kg, name sizes.
    units = grammar.units if len(first) > FEW_LEVELS and not names.says_code(factor.name) else ()
    if (
        len(factor.levels) > _GLANCE
        and _parse(factor, grammar, hints, units, count=_GLANCE).readings.is_read.mean() < 1 - _MOST
    ):
        return None
    parsed = _parse(factor, grammar, hints, units)
    parsed = parsed if parameter == "categorical" else _with_words_read(parsed)
    is_read = parsed.readings.is_read
    is_stray = ~is_read & ~parsed.is_gap
    if parsed.readings.are_codes or not is_read.any():
        return None
    if parameter:
        return parsed if not is_stray.any() and _are_plainly_numbers(parsed) else None
    if factor.is_dictionary:
        is_measure = parsed.words.ends or len(is_read) >= _MANY_LEVELS
        if is_stray.any() or not is_measure or names.says_code(factor.name):
            return None
    if not is_stray.any():
        numbers = parsed.readings.by_setting.get(".")
        are_codes = numbers is not None and are_dotted_codes(factor.name, parsed.levels, numbers)
        return None if are_codes else parsed
    if names.says_code(factor.name) or names.says_record(factor.name):
        return None
    counts, n_strays = factor.counts(), int(is_stray.sum())
    stray_share = counts[is_stray].sum() / counts[~parsed.is_gap].sum()
    if is_read.sum() + n_strays <= FEW_LEVELS:
        is_junk = counts[is_stray].sum() == 1 and stray_share <= 1 - _MOST
    elif n_strays <= _FEW_STRAYS:
        is_junk = min(stray_share, n_strays / len(is_read)) <= 1 - _MOST
    else:
        is_junk = stray_share <= _RARE
    return parsed if is_junk else None


def _with_words_read(parsed: Parsed) -> Parsed:
    """Return the column with its non-answers as gaps and its labelled ends as numbers.

    Nothing changes unless those are all of its stray cells.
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
    return parsed._replace(readings=readings, is_gap=is_gap, words=stray_words)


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
    parsed: Parsed, parameter: str | None, notation: Notation, settled: list[str]
) -> tuple[Values, Notation]:
    """Return a training column's values, and the notation in which they were read.

    `settled` has the decimal marks or orders of dates that the table's columns prove.
    """
    readings = parsed.readings
    setting = "." if parameter == "categorical" else _setting(parsed, notation, settled)
    if not (parameter or readings.time):
        _refuse_padded_pair(parsed)
    if readings.has_short_years and not notation.first_short_year:
        parsed, notation = _in_one_century(parsed, setting, notation)
    if (
        setting == ","
        and not (parameter or notation.decimal)
        and (cell := may_be_answers(parsed.levels))
    ):
        name = parsed.factor.name
        raise ValueError(
            Message(
                f"Column {name!r} holds {cell!r}, which can be a number or two answers. Say "
                "which with ",
                Argument("numeric", [name]),
                " or ",
                Argument("multi", [name]),
                ".",
            )
        )
    numbers = _as_numbers(parsed, setting, notation, is_fitted=False)
    gap_words = {words.tidy(parsed.levels[i]) for i in np.flatnonzero(parsed.is_gap).tolist()}
    decided: dict[str, Any] = (
        {}
        if parameter == "categorical" or readings.time in ("clock", "duration")
        else {readings.option: setting}
    )
    non_answers, ends = parsed.words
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


def _refuse_padded_pair(parsed: Parsed) -> None:
    """Raise if numbers that repeat as codes do would merge, as 8.1 and 8.10 would."""
    factor, numbers = parsed.factor, parsed.readings.by_setting["."]
    if len(factor) >= 4 * len(parsed.levels) and (pair := find_padded_pair(parsed.levels, numbers)):
        raise ValueError(
            Message(
                f"Column {factor.name!r} holds {pair[0]!r} and {pair[1]!r}, which can be one "
                "number or two codes. Say which with ",
                Argument("numeric", [factor.name]),
                " or ",
                Argument("categorical", [factor.name]),
                ".",
            )
        )


def _in_one_century(
    parsed: Parsed, setting: str | None, notation: Notation
) -> tuple[Parsed, Notation]:
    """Return dates of two-digit years in the hundred years that keep them together."""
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


def _setting(parsed: Parsed, notation: Notation, settled: list[str] | None = None) -> str | None:
    """Return the decimal mark or the order of dates, or None if it makes no difference.

    Raises if the cells can be read in two ways, and nothing says which is meant.
    """
    readings = parsed.readings
    if known := getattr(notation, readings.option) or readings.proven():
        return known
    if settled and len(settled) == 1 and settled[0] in readings.best():
        return settled[0]
    if (doubt := readings.first_doubt()) is None:
        return None
    # Only a fit sees a whole column. What happens to a scored row must not depend on its batch.
    if readings.usual and not (settled is not None and may_be_grouped(parsed.levels)):
        return readings.usual
    fixes = joined(" or ", (ReadArgument(readings.option, key) for key in readings.best()))
    what = "a date" if readings.time else "a decimal mark or a thousands separator"
    raise ValueError(
        Message(
            f"Column {parsed.factor.name!r} holds {parsed.levels[doubt]!r}, which can be "
            f"read in more than one way, as {what}. Say which with ",
            fixes,
            ".",
        )
    )


def _as_numbers(
    parsed: Parsed, setting: str | None, notation: Notation, is_fitted: bool
) -> Numbers:
    """Return every row's number under this setting. Raises if a cell is no number and no gap."""
    readings, name = parsed.readings, parsed.factor.name
    numbers = readings.by_setting[setting or readings.best()[0]]
    is_gap = ~readings.is_read if notation.coerces else parsed.is_gap
    if len(strays := np.flatnonzero(np.isnan(numbers) & ~is_gap)):
        raise _stray_error(parsed, strays.tolist(), setting, notation.unit, is_fitted)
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
    if not (np.abs(parsed.readings.by_setting["."]) >= 2**53).any():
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


def _stray_error(
    parsed: Parsed, strays: list[int], setting: str | None, unit: str | None, is_fitted: bool
) -> ValueError:
    """Return the error for the levels that cannot be read, with the fixes that may apply."""
    readings, name = parsed.readings, parsed.factor.name
    cells = [str(parsed.levels[i])[:60] for i in strays[:5]]
    shown = ", ".join(map(repr, cells)) + f" and {len(strays) - 5:,} more" * (len(strays) > 5)
    wanted = "a time" if readings.time else f"a number in {unit}" if unit else "a number"
    problem = f"Column {name!r} holds {shown}, which cannot be read as {wanted}"
    others = [key for key, x in readings.by_setting.items() if not np.isnan(x[strays]).any()]
    if others and not np.isnan(readings.by_setting[others[0]][~parsed.is_gap]).any():
        return ValueError(
            Message(
                f"{problem} with ",
                Argument(readings.option, setting),
                ". If this table is written otherwise, pass ",
                ReadArgument(readings.option, others[0]),
                ".",
            )
        )
    problem += " like the other cells" if readings.is_read.any() else ""
    as_gap = (ReadArgument if is_fitted else Argument)("gaps", cells[:1])
    fixes: list[str | Argument] = ["Mend it, or pass ", as_gap, " if it means missing."]
    if len(strays) > 1 and readings.is_read.any() and not is_fitted:
        fixes += [" To make all such cells gaps, pass ", Argument("numeric", {name: "coerce"}), "."]
    is_first_of_several = len(parsed.factor) > 1 and parsed.factor.codes[0] == strays[0] + 1
    if is_first_of_several and not any(map(str.isdigit, cells[0])):
        fixes += [" If the first row holds units or more names, remove it."]
    if not is_fitted:
        fixes += [" If the values are codes, pass ", Argument("categorical", [name])]
        fixes += [", or ", Argument("ignore"), " if they are ids."]
    error, counts = privacy.QuotingError(Message(f"{problem}. ", *fixes)), parsed.factor.counts()
    error.summary = str(error)
    if any(privacy.is_private(parsed.levels[i], counts[i], len(parsed.factor)) for i in strays[:5]):
        error.summary = (
            f"Column {name!r} holds text that cannot be read as {wanted}, in "
            f"{counts[strays].sum():,} of its cells. Mend it."
        )
    return error
