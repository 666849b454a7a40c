"""Converts between times without a time zone and instants, in a zone that the user states."""

import re
from datetime import UTC, datetime, tzinfo
from functools import partial

import numpy as np

from roughclust._arrays import Floats
from roughclust._messages import Message, ReadArgument
from roughclust._sources.cells import DAY, TimeKind, from_seconds, time_kind
from roughclust._sources.values import Factor, Numbers, Values, numbers_if_possible

_MOMENTS = ("date", "datetime", "instant")
_OFFSET = re.compile(r"(?:UTC?|GMT|Z)?(?:([+-])(\d\d?)(?::?(\d\d))?)?")


def find_zone(name: str) -> tzinfo:
    """Return the time zone of a name such as Europe/Paris, or of an offset such as +02:00."""
    from zoneinfo import ZoneInfo  # here, since few tables need it and it is slow to import

    try:
        if name and (match := _OFFSET.fullmatch(name)):
            sign, hours, minutes = match.groups("")
            return datetime.strptime(f"{sign or '+'}{hours:0>2}{minutes:0>2}", "%z").tzinfo or UTC
        return ZoneInfo(name)
    except (KeyError, ValueError, TypeError, OSError):
        raise ValueError(f"{name!r} is no time zone, such as 'Europe/Paris' or '+02:00'.") from None


def with_fitted_zone(values: Values, fitted: TimeKind | None, zone: str | None) -> Values:
    """Return new times with a zone if the fit's had one, and without if they had none.

    `fitted` is the kind of time that the fit saw. A conversion needs the `zone` of the times that
    have none. A column that needs no conversion comes back as it is.
    """
    if fitted not in _MOMENTS or (isinstance(values, Factor) and not time_kind(values.levels[:1])):
        return values
    times = numbers_if_possible(values) if isinstance(values, Factor) else values
    if not isinstance(times, Numbers) or times.time not in _MOMENTS:
        return values
    if (is_instant := times.time == "instant") == (fitted == "instant") or times.is_gap().all():
        return values
    if zone is None:
        before, now = ("no", "one") if is_instant else ("a", "none")
        raise ValueError(
            Message(
                f"Column {values.name!r} had {before} time zone at fit, but now has {now}. "
                "Say where its clocks stand with ",
                ReadArgument("zone", "UTC"),
                ", or another zone.",
            )
        )
    offsets = utc_offsets(times.floats(), find_zone(zone), is_instant)
    seconds = times.floats() + (offsets if is_instant else -offsets)
    return Numbers(values.name, seconds, None, "datetime" if is_instant else "instant")


def utc_offsets(seconds: Floats, zone: tzinfo, are_instants: bool) -> Floats:
    """Return each time's offset from UTC in this zone, in seconds.

    The `seconds` [row] are in UTC if `are_instants`, and otherwise in local time. The zone is asked
    about the start and the end of each day, and about single times only on days when its clocks
    change.
    """
    offsets = np.vectorize(partial(_offset, zone, are_instants), [float])
    days, day_of_row = np.unique(np.nan_to_num(seconds) // DAY, return_inverse=True)
    by_row = offsets(days * DAY)[day_of_row]
    clocks_change = by_row != offsets((days + 1) * DAY)[day_of_row]
    by_row[clocks_change] = offsets(np.nan_to_num(seconds[clocks_change]))
    return by_row


def _offset(zone: tzinfo, is_instant: bool, seconds: float) -> float:
    """Return one time's offset from UTC, in seconds."""
    moment = from_seconds(min(max(seconds, -6e10), 2.5e11), "instant")  # within Python's years
    assert isinstance(moment, datetime)
    offset = (moment.astimezone(zone) if is_instant else moment.replace(tzinfo=zone)).utcoffset()
    return offset.total_seconds() if offset else 0.0
