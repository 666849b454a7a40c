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
from roughclust._text import FEW_LEVELS, names, without_gaps, words
from roughclust._text.numbers import are_versions, may_be_answers, read_numbers
from roughclust._text.readings import Readings
from roughclust._text.times import read_times

_GLANCE = 200  # distinct values, which say whether the others are worth parsing
_MOST = 0.8  # the share of the cells that must be values, for the others to count as junk
# More kinds of stray cell than this, in more than that share of the cells, make a column of codes.
_FEW_STRAYS = 10
_RARE = 0.01


class Parsed(NamedTuple):
    """A column whose distinct values have been read in every way that they allow."""

    factor: Factor
    levels: Sequence[Any]
    readings: Readings
    is_gap: Mask


def read_measure(
    values: Values, notation: Notation, hints: Hints, time: TimeKind | None
) -> Numbers:
    """Return new cells as numbers or times, read as the fit read its own. Other text raises."""
    if notation.gaps:
        values = without_gaps(values, notation.gaps)
    if isinstance(values, Factor):
        parsed = _parse(values, notation.grammar, hints, notation.units, time)
        values = _as_numbers(parsed, _setting(parsed, notation), notation, is_fitted=True)
    if notation.day_start is not None and values.time == "clock":
        return from_day_start(values, notation.day_start)
    return values


def read_levels(
    factor: Factor, notation: Notation, hints: Hints, time: TimeKind | None
) -> list[Any]:
    """Return the number or time that each level spells, or the level itself if it spells none."""
    parsed = _parse(factor, notation.grammar, hints, notation.units, time)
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


def parse_if_values(
    factor: Factor, parameter: str | None, notation: Notation, hints: Hints
) -> Parsed | None:
    """Return the parsed cells, or None if they are meant as words.

    They are meant as values even if a few are junk. `parameter` is the role given to the column.
    """
    grammar = notation.grammar
    if parameter == "numeric":
        return _parse(factor, grammar, hints, grammar.units)
    first = factor.levels[:_GLANCE]
    if factor.is_dictionary or not any(map(str.isdigit, "".join(map(str, first)))):
        return None
    # A few amounts, such as 500 g and 1 kg, name sizes.
    units = grammar.units if len(first) > FEW_LEVELS and not names.says_code(factor.name) else ()
    if (
        len(factor.levels) > _GLANCE
        and _parse(factor, grammar, hints, units, count=_GLANCE).readings.is_read.mean() < 1 - _MOST
    ):
        return None
    parsed = _parse(factor, grammar, hints, units)
    is_read = parsed.readings.is_read
    is_stray = ~is_read & ~parsed.is_gap
    if parsed.readings.are_codes or not is_read.any():
        return None
    if parameter:
        return parsed if not is_stray.any() and _are_plainly_numbers(parsed) else None
    if not is_stray.any():
        return None if are_versions(factor.name, first) else parsed
    if names.says_code(factor.name) or names.says_personal(factor.name):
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
    notation = notation._replace(
        gap_words=tuple(sorted(gap_words - {""})), is_text=True, unit=readings.unit, **decided
    )
    if not readings.time and parameter != "numeric" and (integers := _exact_integers(parsed)):
        return integers, notation
    return numbers, notation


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
    if readings.usual:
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
    if len(strays := np.flatnonzero(np.isnan(numbers) & ~parsed.is_gap)):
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
    if parsed.factor.codes[0] == strays[0] + 1 and not any(map(str.isdigit, cells[0])):
        fixes += [" If the first row holds units or more names, remove it."]
    if not is_fitted:
        fixes += [" If the values are codes, pass ", Argument("categorical", [name])]
        fixes += [", or ", Argument("ignore"), " if they are ids."]
    return ValueError(Message(f"{problem}. ", *fixes))
