"""The one grammar of cells: text from any source becomes the values that it spells.

Only distinct values are parsed. A fit decides each column's `Notation`, and scoring applies it.
"""

from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Floats, Mask
from roughclust._messages import Argument, Message, ReadArgument, joined
from roughclust._sources.cells import DAY, Level, TimeKind, plain_value, time_kind, to_seconds
from roughclust._sources.notation import PLAIN, Hints, Notation
from roughclust._sources.values import Factor, Numbers, Values, as_factor, holds_sets
from roughclust._text import names, words
from roughclust._text.numbers import (
    UNITS,
    are_versions,
    may_be_answers,
    read_numbers,
)
from roughclust._text.readings import Readings
from roughclust._text.times import quietest_second, read_times

# Among up to this many distinct values, a word that recurs is a level, as in 0, 1, 2, "3+".
FEW_LEVELS = 20
NEAR_UNIQUE = 0.8
_GLANCE = 200  # distinct values, which say whether the others are worth parsing
_MOST = 0.8
# More kinds of stray cell than this, in more than that share of the cells, make a column of codes.
_FEW_STRAYS = 10
_RARE = 0.01


class Request(NamedTuple):
    """What is known of a column before its cells are read."""

    parameter: str | None  # that names it
    notation: Notation = PLAIN
    keeps_gap_words: bool = False


class _Parsed(NamedTuple):
    """A column whose distinct values have been read in every way that they allow."""

    factor: Factor
    levels: Sequence[Any]
    readings: Readings
    is_gap: Mask


def read_columns(
    values: dict[int, Values],
    requests: dict[int, Request],
    hints: Hints,
    weights: Floats | None,
    keeps_unique: bool = False,
) -> dict[int, Notation]:
    """Turn a training table's text into values, in place. Returns the notations but plain ones.

    What one column leaves open, such as 01/02/2024, the table's other columns may settle. Unless
    it `keeps_unique`, near-unique text is not tidied: it will be left out.
    """
    parsed: dict[int, _Parsed] = {}
    notations: dict[int, Notation] = {}
    clean: set[Hashable] = set()  # the levels of a wide table's columns recur
    default = Request(None, PLAIN.under(hints))
    for position, cells in values.items():
        request = requests.get(position, default)
        notation = request.notation
        if notation.gaps:
            cells = values[position] = without_gaps(cells, notation.gaps)
        if isinstance(cells, Factor):
            key = request is default and len(cells.levels) <= FEW_LEVELS and frozenset(cells.levels)
            if key in clean:
                continue
            if request.parameter == "multi" or holds_sets(cells):
                pass  # each answer is read on its own
            elif found := _parse_if_values(cells, request.parameter, hints):
                parsed[position] = found
            elif request.parameter or keeps_unique or not is_near_unique(cells):
                values[position], notation = _read_words(cells, request)
                if key and values[position] is cells and notation == PLAIN:
                    clean.add(key)
        if notation is not PLAIN:
            notations[position] = notation

    proven = {(p.readings.option, p.readings.proven()) for p in parsed.values()}
    for position, found in parsed.items():
        request = requests.get(position, default)
        settled = [s for option, s in proven if s and option == found.readings.option]
        values[position], notations[position] = _decide(found, request, settled)
    for position, cells in values.items():
        if isinstance(cells, Numbers) and cells.time == "clock":
            notation = notations.get(position, PLAIN)
            start = quietest_second(cells.floats(), weights)
            values[position] = _from_day_start(cells, start)
            notations[position] = notation._replace(day_start=start)
    return notations


def read_measure(
    values: Values, notation: Notation, hints: Hints, time: TimeKind | None
) -> Numbers:
    """A column that must hold numbers or times, as a fit read it."""
    if notation.gaps:
        values = without_gaps(values, notation.gaps)
    if isinstance(values, Factor):
        parsed = _parse(values, hints, notation.units, time)
        values = _as_numbers(parsed, _setting(parsed, notation), notation, is_fitted=True)
    if notation.day_start is not None and values.time == "clock":
        return _from_day_start(values, notation.day_start)
    return values


def read_levels(
    factor: Factor, notation: Notation, hints: Hints, time: TimeKind | None
) -> list[Any]:
    """The number or time that each level spells, or the level itself if it spells none."""
    parsed = _parse(factor, hints, notation.units, time)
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


def without_gaps(values: Values, gaps: tuple[Level, ...]) -> Values:
    """With these values as gaps, whether they or the cells are typed or text."""
    meanings = {meaning(gap) for gap in gaps}
    if isinstance(values, Factor):
        levels = [None if meaning(level) in meanings else level for level in values.levels]
        return values.relabelled(levels) if None in levels else values
    if values.time:
        codes = [to_seconds(m) for m in meanings if time_kind([m])]
    else:
        codes = [m for m in meanings if type(m) in (int, float) and abs(m) < 1e308]
    is_gap = np.zeros(len(values), bool) if values.missing is None else values.missing.copy()
    with np.errstate(over="ignore"):
        for code in codes:
            is_gap |= values.cells == code
    return Numbers(values.name, values.cells, is_gap, values.time) if is_gap.any() else values


def is_near_unique(factor: Factor) -> bool:
    distinct = len(factor.levels)
    return distinct >= FEW_LEVELS and distinct >= NEAR_UNIQUE * (len(factor) - factor.n_missing)


def meaning(level: Level) -> Any:
    """What is left of a value without its type and spelling."""
    value = plain_value(words.tidy(level)) if isinstance(level, str) else plain_value(level)
    # In a set, True would stand for 1.
    return words.fold(str(value)) if isinstance(value, str | bool) else value


def _is_padded(level: Any) -> bool:
    return (
        isinstance(level, str)
        and len(text := level.strip()) > 1
        and text[0] == "0"
        and text.isdigit()
    )


def _from_day_start(clock: Numbers, start: float) -> Numbers:
    seconds = clock.floats() % DAY
    return Numbers(clock.name, np.where(seconds < start, seconds + DAY, seconds), None, "clock")


def _read_words(factor: Factor, request: Request) -> tuple[Factor, Notation]:
    notation = request.notation
    read = words.read_words(factor, notation.case != "fold", request.keeps_gap_words)
    if read.factor is not factor:
        notation = notation._replace(gap_words=read.gap_words, respelled=read.respelled)
    return read.factor, notation


def _parse(
    factor: Factor,
    hints: Hints,
    units: Collection[str],
    time: TimeKind | None = None,
    count: int | None = None,
) -> _Parsed:
    """The first `count` levels as numbers or as times, whichever more of the first few are."""
    levels = factor.levels if count is None else factor.levels[:count]
    first = list(levels[:_GLANCE])
    readings = read_numbers(first, hints.has_semicolons, units)
    if not readings.is_read.all():
        as_times = read_times(first, time)
        readings = max(
            readings, as_times, key=lambda r: r.is_read.sum() + (bool(r.time) == bool(time)) / 2
        )
    if len(levels) > _GLANCE:
        readings = (
            read_times(list(levels), time)
            if readings.time
            else read_numbers(levels, hints.has_semicolons, units)
        )
    is_gap = np.zeros(len(levels), bool)
    unread = np.flatnonzero(~readings.is_read).tolist()
    is_gap[unread] = [words.is_gap_among_values(levels[i]) for i in unread]
    return _Parsed(factor, levels, readings, is_gap)


def _parse_if_values(factor: Factor, parameter: str | None, hints: Hints) -> _Parsed | None:
    """None if the cells are meant as words. They are meant as values even if a few are junk."""
    if parameter == "numeric":
        return _parse(factor, hints, UNITS)
    first = factor.levels[:_GLANCE]
    if factor.is_dictionary or not any(map(str.isdigit, "".join(map(str, first)))):
        return None
    # A few amounts, such as 500 g and 1 kg, name sizes.
    units = UNITS if len(first) > FEW_LEVELS and not names.says_code(factor.name) else ()
    if (
        len(factor.levels) > _GLANCE
        and _parse(factor, hints, units, count=_GLANCE).readings.is_read.mean() < 1 - _MOST
    ):
        return None
    parsed = _parse(factor, hints, units)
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


def _are_plainly_numbers(parsed: _Parsed) -> bool:
    """Whether levels lose nothing as numbers. 1.10 may be a version."""
    numbers = parsed.readings.by_setting.get(".")
    return numbers is not None and all(
        is_gap or words.tidy(str(level)) in (str(number), f"{number:.0f}")
        for level, number, is_gap in zip(
            parsed.levels, numbers.tolist(), parsed.is_gap, strict=True
        )
    )


def _decide(parsed: _Parsed, request: Request, settled: list[str]) -> tuple[Values, Notation]:
    """`settled` has the settings that the table's columns prove."""
    readings, notation = parsed.readings, request.notation
    setting = "." if request.parameter == "categorical" else _setting(parsed, notation, settled)
    if (
        setting == ","
        and not (request.parameter or notation.decimal)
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
    found = {words.tidy(parsed.levels[i]) for i in np.flatnonzero(parsed.is_gap).tolist()}
    decided: dict[str, Any] = (
        {}
        if request.parameter == "categorical" or readings.time in ("clock", "duration")
        else {readings.option: setting}
    )
    notation = notation._replace(
        gap_words=tuple(sorted(found - {""})), is_text=True, unit=readings.unit, **decided
    )
    if (
        not readings.time
        and request.parameter != "numeric"
        and (integers := _exact_integers(parsed))
    ):
        return integers, notation
    return numbers, notation


def _setting(parsed: _Parsed, notation: Notation, settled: list[str] | None = None) -> str | None:
    """The decimal mark or the order of dates. None if it makes no difference."""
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
    parsed: _Parsed, setting: str | None, notation: Notation, is_fitted: bool
) -> Numbers:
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


def _exact_integers(parsed: _Parsed) -> Factor | None:
    """Whole numbers that a float would round, as levels with every digit."""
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
    parsed: _Parsed, strays: list[int], setting: str | None, unit: str | None, is_fitted: bool
) -> ValueError:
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
