"""The errors for a column of text that cannot be read as numbers, or can be read in two ways."""

import numpy as np

from roughclust._arrays import Floats, Mask
from roughclust._messages import Argument, Message, ReadArgument
from roughclust._sources.values import Factor
from roughclust._text import privacy
from roughclust._text.numbers import find_answer_pair, find_padded_pair
from roughclust._text.readings import Readings


def refuse_answer_pair(factor: Factor) -> None:
    """Raise if a cell such as 1,2 could as well list two answers as have a decimal comma."""
    if cell := find_answer_pair(factor.levels):
        name = factor.name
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


def refuse_padded_pair(factor: Factor, numbers: Floats) -> None:
    """Raise if cells such as 8.1 and 8.10 would merge, in a column that repeats as codes do."""
    if len(factor) >= 4 * len(factor.levels) and (pair := find_padded_pair(factor.levels, numbers)):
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


def stray_error(
    factor: Factor,
    readings: Readings,
    is_gap: Mask,
    setting: str | None,
    unit: str | None,
    is_fitted: bool,
) -> ValueError:
    """Return the error for the levels that this setting cannot read, with the possible fixes.

    `is_gap` [level] marks the spellings of a gap, and `unit` is the one that the fit's cells had.
    `is_fitted` says that a fitted model is scoring the cells, so that no role can be changed.
    """
    name, numbers = factor.name, readings.by_setting[setting or readings.best()[0]]
    strays = np.flatnonzero(np.isnan(numbers) & ~is_gap).tolist()
    cells = [str(factor.levels[i])[:60] for i in strays[:5]]
    shown = ", ".join(map(repr, cells)) + f" and {len(strays) - 5:,} more" * (len(strays) > 5)
    wanted = "a time" if readings.time else f"a number in {unit}" if unit else "a number"
    problem = f"Column {name!r} holds {shown}, which cannot be read as {wanted}"
    # The cells may all be readable under another decimal mark or order of dates.
    others = [key for key, x in readings.by_setting.items() if not np.isnan(x[strays]).any()]
    if others and not np.isnan(readings.by_setting[others[0]][~is_gap]).any():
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
    is_first_of_several = len(factor) > 1 and factor.codes[0] == strays[0] + 1
    if is_first_of_several and not any(map(str.isdigit, cells[0])):
        fixes += [" If the first row holds units or more names, remove it."]
    if not is_fitted:
        fixes += [" If the values are codes, pass ", Argument("categorical", [name])]
        fixes += [", or ", Argument("ignore"), " if they are ids."]
    error, counts = privacy.QuotingError(Message(f"{problem}. ", *fixes)), factor.counts()
    error.summary = str(error)
    if any(privacy.is_private(factor.levels[i], counts[i], len(factor)) for i in strays[:5]):
        error.summary = (
            f"Column {name!r} holds text that cannot be read as {wanted}, in "
            f"{counts[strays].sum():,} of its cells. Mend it."
        )
    return error
