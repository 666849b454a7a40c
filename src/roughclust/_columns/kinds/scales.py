"""Fits the scale or the bins of a numeric column. A weight of 2 always counts as two rows.

Numbers are halved before they are subtracted, here and in the kinds, so that nothing overflows.
"""

import math
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats, Mask
from roughclust._core import scaling
from roughclust._core.quantiles import quantiles
from roughclust._sources.values import LONG_COLUMN, Numbers
from roughclust._table.histogram import Histogram

# The bulk of a column lies between its 10th and 90th percentiles, one unit either side of its
# origin. Values more than _KNEE units out are extreme, and are bent to within _TAIL more.
_KNEE = 3.0
_TAIL = 1.0
# Without a floor, standardising would blow a rare flag up until it captured a cluster.
_LEAST_SPREAD = 0.5
# A column is skewed if the steps between its 10th, 50th, 90th and 99th percentiles each grow by
# a factor in this range. A small far cluster lengthens only one, and a logarithm would blur it.
_GROWTH = 7 / 6, 3 / 2
_LEAST_SKEW, _MOST_SKEW = 0.01, 0.8
# A far group is sought among the numbers more than _FAR units out. Its members lie near the median
# of those: within _GROUP_UNITS units, or _GROUP_SHARE of that median. It is tight if it has most of
# the rows that are even half as far. Each pair below is where a criterion starts to count, and
# where it counts in full.
_FAR = 5.0
_GROUP_UNITS, _GROUP_SHARE = 2.0, 0.03
_TIGHT = 0.6, 0.9
_LEAST_GROUP = 4, 10  # rows
_REACH = 3.0  # a tight group with a share p of the rows gets _REACH / √p units of extra room
_NUDGE = 1e-6  # of a bin's width, so that a number on an edge is in the same bin in any unit
_PERCENTS = 1, 5, 10, 50, 90, 95, 99
_SHARES = np.array([percent / 100 + (1e-10 if percent < 50 else -1e-10) for percent in _PERCENTS])


class Scale(NamedTuple):
    """How a column's numbers are centred and scaled for the kernels.

    A number x becomes t = (x − origin) / unit, and then (t − mean) / spread. Two things may happen
    to t in between. With a `skew` s > 0, it becomes the logarithm that takes −1, −s and 1 to −1, 0
    and 1, continued as a line below −1; a negative skew mirrors that. Then, with a `tail`, a |t|
    that lies d beyond the `knee` becomes knee + tail · d / (tail + d).

    `variance` is that of the scaled training values, with any far group pulled in.
    """

    origin: float
    unit: float
    knee: float = math.inf
    tail: float = 0.0
    mean: float = 0.0
    spread: float = 1.0
    variance: float = 0.0
    skew: float = 0.0

    def restore(self, scaled: Floats) -> Floats:
        """Return the numbers, in the user's units, that these scaled ones stand for."""
        t = scaled * self.spread + self.mean
        if self.tail:
            bent = np.clip(np.abs(t) - self.knee, 0, self.tail * (1 - 1e-6))
            past = self.tail * bent / (self.tail - bent)
            t = np.where(bent > 0, np.copysign(self.knee + past, t), t)
        if self.skew:
            sign, skew = math.copysign(1, self.skew), abs(self.skew)
            ratio = (1 + skew) / (1 - skew)
            logarithm = np.minimum(sign * t * math.log(ratio), 700)
            line = (logarithm + math.log(ratio) + 1) / ratio
            grown = np.where(sign * t > -1, np.exp(logarithm), line)
            t = sign * ((grown - 1) * (1 + skew) / (ratio - 1) - skew)
        with np.errstate(over="ignore"):
            return np.nan_to_num(2 * (self.origin / 2 + t * (self.unit / 2)))


class Bins(NamedTuple):
    """Bins of equal width. Numbers outside them join the first or the last."""

    low: float
    high: float
    n_bins: int

    def codes(self, numbers: Floats) -> Codes:
        """Return each number's bin, and `n_bins` for a gap."""
        inside = np.clip(numbers, self.low, self.high)
        position = (inside / 2 - self.low / 2) / (self.high / 2 - self.low / 2)
        bins = np.minimum(position * self.n_bins + _NUDGE, self.n_bins - 1)
        return np.nan_to_num(bins, nan=self.n_bins).astype(np.int32)

    def edges(self) -> list[float]:
        """Return where each bin but the first starts."""
        shares = [(i - _NUDGE) / self.n_bins for i in range(1, self.n_bins)]
        return [self.low * (1 - share) + self.high * share for share in shares]

    def middles(self) -> tuple[float, ...]:
        shares = [(i + 0.5) / self.n_bins for i in range(self.n_bins)]
        return tuple(self.low * (1 - share) + self.high * share for share in shares)


class Percentiles:
    """The few percentiles of a column that its scale depends on, as in `percentiles[90]`.

    Each is one of the column's own numbers. Where two would do, it is the one nearer the median.
    """

    def __init__(
        self, numbers: Floats, weights: Floats | None, histogram: Histogram | None = None
    ) -> None:
        self.numbers, self.weights, self._histogram = numbers, weights, histogram
        if histogram:
            numbers, weights = histogram.condensed(histogram.holds_shares(_SHARES))
        self.least, self.greatest, n_missing = scaling.number_range(numbers)
        self.total = len(numbers) - n_missing
        if weights is not None:
            self.total = weights[~np.isnan(numbers)].sum()
        values = quantiles(numbers, weights, None, _SHARES[None] * self.total)
        self._by_percent = dict(zip(_PERCENTS, values[0].tolist(), strict=True))

    @classmethod
    def of(cls, cells: Numbers, weights: Floats | None) -> "Percentiles":
        """Return the exact percentiles of a column, by the way that is fastest for it."""
        cells, weights = cells.condensed(weights)
        if len(cells) < LONG_COLUMN:
            return cls(cells.floats(), weights)
        histogram = Histogram.of(cells, weights)
        if histogram.is_mostly_repeats:
            return cls(*histogram.condensed(is_opened=True))
        return cls(cells.floats(), weights, histogram)

    def __getitem__(self, percent: int) -> float:
        return self._by_percent[percent]

    def range_where(self, is_inside: Callable[[Floats], Mask]) -> tuple[float, float]:
        """Return the least and the greatest number within an interval around the median."""
        numbers = self.numbers
        if histogram := self._histogram:
            is_outside = ~(is_inside(histogram.lows) & is_inside(histogram.highs))
            # The interval may begin or end within the buckets next to those that it covers.
            is_edge = (
                np.convolve(~is_outside | histogram.holds_shares(_SHARES), [1, 1, 1])[1:-1] > 0
            )
            numbers, _ = histogram.condensed(is_edge & is_outside)
        return scaling.number_range(numbers[is_inside(numbers)])[:2]


def is_constant(low: float, high: float) -> bool:
    """Say whether numbers from `low` to `high` differ by no more than rounding."""
    return high / 2 - low / 2 <= max(2 * math.ulp(max(-low, high)), 1e-300)


def fit_scale(cells: Numbers, weights: Floats | None, method: str | None) -> Scale:
    """Return the scale of a column that varies. `method` is the model's `scale` parameter."""
    if method == "auto":
        percentiles = Percentiles.of(cells, weights)
        numbers, weights = percentiles.numbers, percentiles.weights
        origin, unit, knee = _bulk(percentiles)
        scale = Scale(origin, unit, knee, _TAIL, skew=_skew(percentiles))
    else:
        numbers, (low, high, _) = cells.floats(), cells.range()
        scale = Scale(low / 2 + high / 2, high / 2 - low / 2)
    weight, total, squares = scaling.bent_moments(numbers, weights, scale)
    mean = total / weight
    deviation = math.sqrt(max(squares / weight - mean * mean, 0))
    if method == "auto":
        spread = max(deviation, _LEAST_SPREAD)
        # The tail grows only now, so that a far group does not inflate the spread.
        scale = scale._replace(tail=_tail(percentiles, scale))
    elif method == "standard":
        spread = max(deviation, 1 / scaling.LIMIT)
    elif method == "minmax":
        spread = 2.0
    elif 2 * scale.unit < scaling.LIMIT:
        spread = 1 / scale.unit
    else:
        raise ValueError(
            f"Column {cells.name!r} spans more than {scaling.LIMIT:g}, too much for scale=None. "
            "Divide it, or use scale='auto'."
        )
    return scale._replace(mean=mean, spread=spread, variance=(deviation / spread) ** 2)


def fit_bins(cells: Numbers, weights: Floats | None, n_bins: int) -> Bins:
    """Return bins over those values of a varying column that are not extreme."""
    percentiles = Percentiles.of(cells, weights)
    origin, unit, knee = _bulk(percentiles)
    low, high = percentiles.range_where(
        lambda numbers: np.abs(numbers / 2 - origin / 2) / knee <= unit / 2 * (1 + 1e-9)
    )
    if is_constant(low, high):  # the values that are not extreme differ only by rounding
        low, high = percentiles.least, percentiles.greatest
    return Bins(low, high, n_bins)


def _tail_percent(percentiles: Percentiles) -> int:
    """Return the percentage of the rows at each end that lie outside a column's bulk."""
    origin, unit = (
        percentiles[10] / 2 + percentiles[90] / 2,
        percentiles[90] / 2 - percentiles[10] / 2,
    )
    # One far row in twenty is no longer a few extreme values, but a segment.
    distance = max(origin - percentiles[5], percentiles[95] - origin)
    is_far = distance > (_KNEE + _TAIL) * unit * (1 + 1e-9)
    return 5 if is_far and not is_constant(percentiles[10], percentiles[90]) else 10


def _bulk(percentiles: Percentiles) -> tuple[float, float, float]:
    """Return the middle and the half width of a column's bulk, and its knee in such half widths."""
    low, high = percentiles[tail := _tail_percent(percentiles)], percentiles[100 - tail]
    if not is_constant(low, high):
        return low / 2 + high / 2, high / 2 - low / 2, _KNEE
    # Most cells hold one value. The others are all rare, so any past their own bulk is extreme.
    others = np.flatnonzero(percentiles.numbers != low)
    halves = np.abs(percentiles.numbers[others] / 2 - low / 2)
    halves[halves <= max(math.ulp(low), 1e-301) / 2] = np.nan
    weights = None if percentiles.weights is None else percentiles.weights[others]
    half = Percentiles(halves, weights)[90]
    return low, min(2 * half, sys.float_info.max), 1.0


def _skew(percentiles: Percentiles) -> float:
    """Return the scale's `skew`, which is 0 unless the column has one long tail.

    It is the median's distance from the middle of the bulk, in units, and is positive for a long
    upper tail. It fades to 0 as the steps between percentiles grow by less than `_GROWTH` asks.
    """
    median, tail = percentiles[50] / 2, _tail_percent(percentiles)
    for percents in (tail, 100 - tail, 99), (100 - tail, tail, 1):
        near, far, furthest = (percentiles[percent] / 2 for percent in percents)
        short, long = abs(median - near), abs(far - median)
        if is_constant(min(near, far), max(near, far)) or long <= _GROWTH[0] * short:
            continue
        growth = min(long / max(short, long / 10), abs(furthest - far) / long)
        skew = min((long - short) / (long + short), _MOST_SKEW) * _ramp(growth, *_GROWTH)
        if skew > _LEAST_SKEW:
            return math.copysign(skew, far - near)
    return 0.0


def _tail(percentiles: Percentiles, scale: Scale) -> float:
    """Return the scale's `tail`, which is longer if a tight group of rows lies far out.

    The extra room keeps that group apart from the bulk. Scattered values, and repeats of one value,
    get only the usual room.
    """
    tail, weights = _TAIL, percentiles.weights
    for sign, end in (-1, percentiles.least), (1, percentiles.greatest):
        if not _FAR < sign * (end / 2 - scale.origin / 2) / (scale.unit / 2) < 1e100:
            continue
        halfway = scale.origin + sign * _FAR / 2 * scale.unit
        rows = np.flatnonzero(
            percentiles.numbers > halfway if sign > 0 else percentiles.numbers < halfway
        )
        distances = sign * (percentiles.numbers[rows] / 2 - scale.origin / 2) / (scale.unit / 2)
        far_weights = np.ones(len(rows)) if weights is None else weights[rows]
        if far_weights[is_far := distances > _FAR].sum() <= _LEAST_GROUP[0]:
            continue
        middle = Percentiles(distances[is_far], far_weights[is_far])[50]
        is_near = np.abs(distances - middle) <= max(_GROUP_UNITS, _GROUP_SHARE * middle)
        size, total = far_weights[is_near].sum(), percentiles.total
        tightness = _ramp(size / far_weights[distances > middle / 2].sum(), *_TIGHT)
        tightness *= _ramp(size, *_LEAST_GROUP)
        # Repeats of a single value make no group.
        tightness *= 1 - _ramp(far_weights[distances == middle].sum() / size, *_TIGHT)
        tail = max(tail, _TAIL + tightness * _REACH / math.sqrt(max(size / total, 1e-6)))
    return float(tail)


def _ramp(x: float, start: float, end: float) -> float:
    """Return 0 up to `start`, 1 from `end` on, and a straight line between them."""
    return min(max((x - start) / (end - start), 0.0), 1.0)
