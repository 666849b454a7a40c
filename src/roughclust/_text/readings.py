"""The ways in which the distinct values of one column can be read."""

from typing import NamedTuple

import numpy as np

from roughclust._arrays import Floats, Mask
from roughclust._sources.cells import TimeKind


class Readings(NamedTuple):
    """The numbers that a column's distinct values spell, under each setting of one option.

    `by_setting` has an array [level] for each decimal mark, or for each order of dates. A value
    that cannot be read under a setting is NaN there. Times are in seconds.
    """

    option: str  # "decimal" or "dates"
    by_setting: dict[str, Floats]
    time: TimeKind | None = None  # the kind of time, or None for plain numbers
    usual: str | None = None  # the setting to assume if several fit, or None if none may be
    are_codes: bool = False  # whether these are whole numbers of which some have leading zeros
    # Two cells that cannot share a column, since their units differ or only one has a time zone.
    conflict: tuple[str, str] | None = None
    unit: str | None = None  # the unit of measure, where cells end in one
    sign: str | None = None  # a currency or the percent sign, where cells have one
    has_short_years: bool = False  # whether some dates have a year of two digits

    @property
    def is_read(self) -> Mask:
        """A mask of the values that have a number under any setting."""
        return np.asarray(~np.isnan(list(self.by_setting.values())).all(axis=0))

    def best(self) -> list[str]:
        """Return the settings that read the most values."""
        unread = {key: np.count_nonzero(np.isnan(x)) for key, x in self.by_setting.items()}
        return [key for key, count in unread.items() if count == min(unread.values())]

    def proven(self) -> str | None:
        """Return the one setting that reads more values than any other, if there is one."""
        return best[0] if len(best := self.best()) == 1 else None

    def first_ambiguous(self) -> int | None:
        """Return the index of the first value on which the best settings disagree, if any."""
        first, *others = (self.by_setting[key] for key in self.best())
        for other in others:
            differs = (first != other) & ~(np.isnan(first) & np.isnan(other))
            if differs.any():
                return int(differs.argmax())
        return None
