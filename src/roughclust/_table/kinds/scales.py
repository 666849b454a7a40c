"""The scale or the bins of a numeric column. All of them count a weight of 2 as two rows."""

import math
import sys
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._core import scaling
from roughclust._table.values import Numbers, spread_positions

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
# A far group is at least _FAR units out, and within some units or a share of that distance of its
# middle. It is tight if it has most of the rows that are even half as far.
_FAR = 5.0
_GROUP_UNITS, _GROUP_SHARE = 2.0, 0.03
_TIGHT = 0.6, 0.9
_LEAST_GROUP = 4, 10  # rows
_REACH = 3.0  # its share times its squared distance may come to this squared
_PROBES = 8_192
_NUDGE = 1e-6  # of a bin, which keeps a number on an edge in one bin whatever its unit
SCALED_ROWS = 100_000


class Scale(NamedTuple):
    """x becomes t = (x − origin) / unit, and then (t − mean) / spread.

    Two things may happen to t in between. With a `skew` s > 0, it becomes the logarithm that
    takes −1, −s and 1 to −1, 0 and 1, continued as a line below −1; a negative skew mirrors that.
    Then a |t| that is `past` beyond the knee becomes knee + tail · past / (tail + past).
    `variance` is that of the scaled training values, with a far group pulled in.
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
        """The numbers, in the user's units, that these scaled ones stand for."""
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
        """Each number's bin, and `n_bins` for a gap."""
        inside = np.clip(numbers, self.low, self.high)
        position = (inside / 2 - self.low / 2) / (self.high / 2 - self.low / 2)
        bins = np.minimum(position * self.n_bins + _NUDGE, self.n_bins - 1)
        return np.nan_to_num(bins, nan=self.n_bins).astype(np.int32)

    def edges(self) -> list[float]:
        """Where each bin but the first starts."""
        shares = [(i - _NUDGE) / self.n_bins for i in range(1, self.n_bins)]
        return [self.low * (1 - share) + self.high * share for share in shares]

    def middles(self) -> tuple[float, ...]:
        shares = [(i + 0.5) / self.n_bins for i in range(self.n_bins)]
        return tuple(self.low * (1 - share) + self.high * share for share in shares)


class Ranks:
    def __init__(self, numbers: Floats, weights: Floats | None) -> None:
        self.numbers, self.weights = numbers, weights
        self.least, self.greatest, n_missing = scaling.number_range(numbers)
        self.count = len(numbers) - n_missing
        self._found: dict[int, float] = {}
        if weights is None:
            probes = numbers[:: max(len(numbers) // _PROBES, 1)]
            self._ordered = np.sort(probes[~np.isnan(probes)])
        else:
            order = np.argsort(numbers)[: self.count]
            self._ordered = numbers[order]
            self._running = np.cumsum(weights[order]), np.cumsum(weights[order[::-1]])

    def inner(self, parts: int, from_top: bool) -> float:
        """The first value that remains when 1/parts of the weight is cut from one end."""
        cut = self.count // parts
        if self.weights is not None:
            running = self._running[from_top]
            cut = int(np.searchsorted(running, running[-1] / parts * (1 + 1e-9)))
        rank = self.count - 1 - cut if from_top else cut
        if len(self._ordered) == self.count:
            return float(self._ordered[rank])
        if rank not in self._found:
            self._found[rank] = self._select(rank)
        return self._found[rank]

    def _select(self, rank: int) -> float:
        """Search between two probes that very likely enclose the rank, or else everywhere."""
        numbers, probes = self.numbers, self._ordered
        if len(probes):
            middle = rank * len(probes) // self.count
            margin = int(4 * math.sqrt(middle * (1 - middle / len(probes)) + 1))
            low, high = probes.take([middle - margin, middle + margin], mode="clip")
            is_below = numbers < low
            between = numbers.take(np.flatnonzero((numbers <= high) ^ is_below))
            if 0 <= (rest := rank - int(np.count_nonzero(is_below))) < len(between):
                numbers, rank = between, rest
        return float(np.partition(numbers, rank)[rank])  # NaN goes last


def is_constant(low: float, high: float) -> bool:
    """Whether numbers from `low` to `high` differ by no more than rounding."""
    return high / 2 - low / 2 <= max(2 * math.ulp(max(-low, high)), 1e-300)


def fit_scale(cells: Numbers, weights: Floats | None, method: str | None) -> Scale:
    """The scale of a column that varies. "auto" needs only a sample and the ends."""
    if (
        method == "auto"
        and (rows := spread_positions(len(cells), weights, SCALED_ROWS)) is not None
    ):
        numbers, weights = np.append(cells.take(rows).floats(), cells.range()[:2]), None
    else:
        numbers = cells.floats()
    if method == "auto":
        ranks = Ranks(numbers, weights)
        origin, unit, knee, parts = _bulk(ranks)
        scale = Scale(origin, unit, knee, _TAIL, skew=_skew(ranks, parts))
    else:
        low, high, _ = scaling.number_range(numbers)
        scale = Scale(low / 2 + high / 2, high / 2 - low / 2)
    weight, total, squares = scaling.bent_moments(numbers, weights, scale)
    mean = total / weight
    deviation = math.sqrt(max(squares / weight - mean * mean, 0))
    if method == "auto":
        spread = max(deviation, _LEAST_SPREAD)
        scale = scale._replace(tail=_tail(ranks, scale))  # after the spread, which is the bulk's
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


def fit_bins(numbers: Floats, weights: Floats | None, n_bins: int) -> Bins:
    """Bins over the values of a non-constant column that are not extreme."""
    ranks = Ranks(numbers, weights)
    origin, unit, knee, _ = _bulk(ranks)
    is_usual = np.abs(numbers / 2 - origin / 2) / knee <= unit / 2 * (1 + 1e-9)
    low, high, _ = scaling.number_range(numbers[is_usual])
    if is_constant(low, high):  # the others are further off than a float can say
        low, high = ranks.least, ranks.greatest
    return Bins(low, high, n_bins)


def _bulk(ranks: Ranks) -> tuple[float, float, float, int]:
    """The middle and half width of a column's bulk, its knee, and 1 / the share of each tail."""

    def extent(parts: int) -> tuple[float, float]:
        low, high = ranks.inner(parts, from_top=False), ranks.inner(parts, from_top=True)
        return low / 2 + high / 2, high / 2 - low / 2

    low = ranks.inner(10, from_top=False)
    if not is_constant(low, ranks.inner(10, from_top=True)):
        origin, unit = extent(10)
        reach = (_KNEE + _TAIL) * unit * (1 + 1e-9)
        for from_top, end in enumerate((ranks.least, ranks.greatest)):
            # One row in twenty is no longer a few extreme values, but a segment.
            if abs(end - origin) > reach and abs(ranks.inner(20, bool(from_top)) - origin) > reach:
                return *extent(20), _KNEE, 20
        return origin, unit, _KNEE, 10
    # Most cells hold one value. The others are all rare, so any past their own bulk is extreme.
    halves = np.abs(ranks.numbers / 2 - low / 2)
    halves[halves <= max(math.ulp(low), 1e-301) / 2] = np.nan
    half = Ranks(halves, ranks.weights).inner(10, from_top=True)
    return low, min(2 * half, sys.float_info.max), 1.0, 10


def _skew(ranks: Ranks, parts: int) -> float:
    """How far the median lies from the middle of the bulk, in units, if the tail is long."""
    median = ranks.inner(2, from_top=True) / 2
    for rises in (True, False):
        near, far = (ranks.inner(parts, from_top) / 2 for from_top in (not rises, rises))
        short, long = abs(median - near), abs(far - median)
        if is_constant(min(near, far), max(near, far)) or long <= _GROWTH[0] * short:
            continue
        growth = min(long / max(short, long / 10), abs(ranks.inner(100, rises) / 2 - far) / long)
        skew = min((long - short) / (long + short), _MOST_SKEW) * _ramp(growth, *_GROWTH)
        if skew > _LEAST_SKEW:
            return math.copysign(skew, far - near)
    return 0.0


def _tail(ranks: Ranks, scale: Scale) -> float:
    """Room for a tight group far out to stay far. Scattered values and repeats get none."""
    tail, weights = _TAIL, ranks.weights
    for sign, end in (-1, ranks.least), (1, ranks.greatest):
        if not _FAR < sign * (end / 2 - scale.origin / 2) / (scale.unit / 2) < 1e100:
            continue
        rows = np.flatnonzero(sign * ranks.numbers > sign * scale.origin + _FAR / 2 * scale.unit)
        units = sign * (ranks.numbers[rows] / 2 - scale.origin / 2) / (scale.unit / 2)
        own = np.ones(len(rows)) if weights is None else weights[rows]
        if own[is_far := units > _FAR].sum() <= _LEAST_GROUP[0]:
            continue
        middle = Ranks(units[is_far], None if weights is None else own[is_far]).inner(2, True)
        is_near = np.abs(units - middle) <= max(_GROUP_UNITS, _GROUP_SHARE * middle)
        size, total = own[is_near].sum(), ranks.count if weights is None else weights.sum()
        tightness = _ramp(size / own[units > middle / 2].sum(), *_TIGHT) * _ramp(
            size, *_LEAST_GROUP
        )
        tightness *= 1 - _ramp(own[units == middle].sum() / size, *_TIGHT)
        tail = max(tail, _TAIL + tightness * _REACH / math.sqrt(max(size / total, 1e-6)))
    return float(tail)


def _ramp(x: float, start: float, end: float) -> float:
    return min(max((x - start) / (end - start), 0.0), 1.0)
