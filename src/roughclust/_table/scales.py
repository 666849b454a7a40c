"""The scale or the bins of a numeric column. All of them count a weight of 2 as two rows."""

import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._core import scaling

# The bulk of a column lies between the quantiles 1/_TAIL from either end, one unit either side
# of its origin. Values more than _KNEE units out are extreme, and are bent to within _ROOM more.
_TAIL = 10
_KNEE = 3.0
_ROOM = 1.0
# Without a floor, standardising would blow a rare flag up until it captured a cluster.
_LEAST_SPREAD = 0.5


class Scale(NamedTuple):
    """x becomes t = (x − origin) / unit, and then (t − mean) / spread.

    In between, a |t| that is `past` beyond the knee becomes knee + room · past / (room + past).
    `variance` is that of the scaled training values.
    """

    origin: float
    unit: float
    knee: float = math.inf
    room: float = 0.0
    mean: float = 0.0
    spread: float = 1.0
    variance: float = 0.0

    def restore(self, scaled: Floats) -> Floats:
        """The numbers, in the user's units, that these scaled ones stand for."""
        t = scaled * self.spread + self.mean
        if self.room:
            bent = np.clip(np.abs(t) - self.knee, 0, self.room * (1 - 1e-6))
            past = self.room * bent / (self.room - bent)
            t = np.where(bent > 0, np.copysign(self.knee + past, t), t)
        with np.errstate(over="ignore"):
            return np.nan_to_num(2 * (self.origin / 2 + t * (self.unit / 2)))


class Bins(NamedTuple):
    """Bins of equal width. Numbers outside them join the first or the last."""

    low: float
    high: float
    n_bins: int

    def codes(self, numbers: Floats) -> Codes:
        """Each number's bin, and `n_bins` for a gap."""
        inside = np.clip(numbers, self.low, self.high)
        position = (inside / 2 - self.low / 2) / (self.high / 2 - self.low / 2)
        # The nudge keeps a number on an edge in one bin, whatever its unit.
        bins = np.minimum(position * self.n_bins + 1e-6, self.n_bins - 1)
        return np.nan_to_num(bins, nan=self.n_bins).astype(np.int32)

    def middles(self) -> tuple[float, ...]:
        shares = [(i + 0.5) / self.n_bins for i in range(self.n_bins)]
        return tuple(self.low * (1 - share) + self.high * share for share in shares)


def is_constant(low: float, high: float) -> bool:
    """Whether numbers from `low` to `high` differ by no more than rounding."""
    return high / 2 - low / 2 <= max(2 * math.ulp(max(-low, high)), 1e-300)


def fit_scale(name: Hashable, numbers: Floats, weights: Floats | None, method: str | None) -> Scale:
    """The scale of a column that is not constant."""
    if method == "auto":
        scale = Scale(*_bulk(numbers, weights), _KNEE, _ROOM)
    else:
        low, high, _ = scaling.number_range(numbers)
        scale = Scale(low / 2 + high / 2, high / 2 - low / 2)
    weight, total, squares = scaling.bent_moments(numbers, weights, scale)
    mean = total / weight
    deviation = math.sqrt(max(squares / weight - mean * mean, 0))
    if method == "auto":
        spread = max(deviation, _LEAST_SPREAD)
    elif method == "standard":
        spread = max(deviation, 1 / scaling.LIMIT)
    elif method == "minmax":
        spread = 2.0
    elif 2 * scale.unit < scaling.LIMIT:
        spread = 1 / scale.unit
    else:
        raise ValueError(
            f"Column {name!r} spans more than {scaling.LIMIT:g}, too much for scale=None. Divide "
            "it, or use scale='auto'."
        )
    return scale._replace(mean=mean, spread=spread, variance=(deviation / spread) ** 2)


def fit_bins(numbers: Floats, weights: Floats | None, n_bins: int) -> Bins:
    """Bins over the values of a non-constant column that are not extreme."""
    origin, unit = _bulk(numbers, weights)
    is_usual = np.abs(numbers / 2 - origin / 2) / _KNEE <= unit / 2 * (1 + 1e-9)
    low, high, _ = scaling.number_range(numbers[is_usual])
    return Bins(low, high, n_bins)


def _bulk(numbers: Floats, weights: Floats | None) -> tuple[float, float]:
    """The middle and the half width of the bulk of a column."""
    low, high = _inner_range(numbers, weights, _TAIL)
    if not is_constant(low, high):
        return low / 2 + high / 2, high / 2 - low / 2
    # Most cells hold one value, so the others' median distance from it is the unit.
    distances = np.abs(numbers / 2 - low / 2)
    distances[distances <= max(math.ulp(low), 1e-301) / 2] = np.nan
    return low, min(2 * _inner_range(distances, weights, 2)[1], np.finfo(float).max)


def _inner_range(numbers: Floats, weights: Floats | None, parts: int) -> tuple[float, float]:
    """The first and last value that remain when 1/parts of the weight is cut from that end."""
    count = len(numbers) - scaling.number_range(numbers)[2]
    if weights is None:
        cut = count // parts
        ordered = np.partition(numbers, count - 1 - cut)  # NaN goes last
        high = float(ordered[count - 1 - cut])
        ordered.partition(cut)
        return float(ordered[cut]), high
    order = np.argsort(numbers)[:count]
    ends = []
    for rows in (order, order[::-1]):
        running = np.cumsum(weights[rows])
        ends.append(
            float(numbers[rows[np.searchsorted(running, running[-1] / parts * (1 + 1e-9))]])
        )
    return ends[0], ends[1]
