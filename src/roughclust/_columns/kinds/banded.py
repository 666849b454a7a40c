"""Bands: counts and amounts that are heaped on one value, as `LatentClass` reads them.

A Gaussian class can shrink onto the heap, and then means no more than "spent nothing". In ordered
bands, a class can only lean towards one end.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from roughclust._arrays import Array, Floats
from roughclust._columns.kinds.base import CodedCells
from roughclust._columns.kinds.intervals import Intervals
from roughclust._columns.kinds.number import numbers_for_papers
from roughclust._columns.reading import Reading
from roughclust._core.quantiles import quantiles
from roughclust._fields import Fields
from roughclust._render import show_number
from roughclust._sources.cells import TimeKind
from roughclust._sources.values import LONG_COLUMN, Numbers, Values
from roughclust._table.histogram import Histogram
from roughclust._table.sampling import sample_positions

# The share of the cells that makes a heap. A rounded measurement, such as blood pressure, often
# has a tenth of them on one value in its middle, and a Gaussian suits it better.
_HEAP_AT_AN_END, _HEAP_ANYWHERE = 0.1, 0.5
_BANDS_BESIDE_HEAP = 9  # which makes ten, as many as a binned column has by default
# A value is counted in the whole column only if a sample of _SAMPLED_CELLS has it at least half as
# often as a heap would be, less _SLACK cells.
_SAMPLED_CELLS, _SLACK = 2_000, 10


class Heap(NamedTuple):
    """A value that many of a column's cells hold, and its share of those that are no gaps."""

    value: float
    share: float


class Band(NamedTuple):
    """A level of a banded column: the least and the greatest training value in it."""

    low: float
    high: float

    def __str__(self) -> str:
        return " to ".join(dict.fromkeys(map(show_number, self)))


def find_heap(cells: Numbers, weights: Floats | None, least_share: float | None) -> Heap | None:
    """Return the value on which the column is heaped, or None if there is none.

    The candidates are its least, greatest and commonest values. A heap needs `least_share` of the
    cells or, if that is None, the default share for its place in the column.
    """
    cells, weights = cells.condensed(weights)
    low, high, n_missing = cells.range()
    sample = cells.take(sample_positions(len(cells), weights, _SAMPLED_CELLS)).floats()
    values, counts = np.unique(sample[~np.isnan(sample)], return_counts=True)
    heaps = []
    for value in {low, high, *values[counts.argsort()[-1:]].tolist()}:
        default = _HEAP_AT_AN_END if value in (low, high) else _HEAP_ANYWHERE
        needed = default if least_share is None else least_share
        if counts[values == value].sum() < needed / 2 * counts.sum() - _SLACK:
            continue
        is_heap = cells.floats() == value
        if weights is None:
            share = int(np.count_nonzero(is_heap)) / (len(cells) - n_missing)
        else:
            share = float(weights[is_heap].sum() / weights[~cells.is_gap()].sum())
        if share >= needed:
            heaps.append(Heap(float(value), share))
    return max(heaps, key=lambda heap: (heap.share, -heap.value), default=None)


@dataclass(frozen=True)
class Banded(Intervals):
    """Numbers that are coded by their band: one for the heap, and even shares of the rest.

    Bands are cut by rank, so they do not depend on the column's unit or skew.
    """

    role = "numeric"
    saved_role = "banded"

    bands: tuple[Band, ...]
    medians: tuple[float, ...]

    @classmethod
    def around(cls, heap: Heap, cells: Numbers, weights: Floats | None) -> Self:
        """Return the bands of a column that has this heap."""
        cells, weights = cells.condensed(weights)
        numbers = cells.floats()
        is_other = (numbers != heap.value) & ~np.isnan(numbers)
        others, weights = numbers[is_other], None if weights is None else weights[is_other]
        # These quantiles alternate between a band's median and its greatest value. Subtracting
        # 1e-10 settles exact ties.
        shares = np.arange(1, 2 * _BANDS_BESIDE_HEAP + 1) / (2 * _BANDS_BESIDE_HEAP) - 1e-10
        if len(others) >= LONG_COLUMN:
            histogram = Histogram.of(Numbers(cells.name, others), weights)
            has_heap = (histogram.lows < heap.value) & (heap.value < histogram.highs)
            others, weights = histogram.condensed(histogram.holds_shares(shares) | has_heap)
        total = len(others) if weights is None else weights.sum()
        ranked = quantiles(others, weights, None, shares[None] * total)[0]
        below_heap = others.max(where=others < heap.value, initial=-np.inf)
        highs = np.unique([*ranked[1::2], below_heap, heap.value, others.max()])
        highs = highs[np.isfinite(highs)]
        values = np.append(others, heap.value)
        lows = [values[values > high].min() for high in (-np.inf, *highs[:-1])]
        bands = tuple(map(Band, map(float, lows), highs.tolist()))
        medians = [
            next((x for x in ranked.tolist() if low <= x <= high), high) for low, high in bands
        ]
        return cls(bands, tuple(medians))

    @property
    def argument(self) -> Any:
        return self.saved_role

    @property
    def levels(self) -> tuple[float, ...]:
        return self.medians

    @property
    def n_codes(self) -> int:
        return len(self.bands)

    @property
    def magnitude(self) -> float:
        return max(abs(self.medians[0]), abs(self.medians[-1]))

    @property
    def scores(self) -> Floats:
        return np.arange(self.n_codes, dtype=np.float64)

    @property
    def edges(self) -> list[float]:
        """Where each band but the first starts: halfway from the band below."""
        pairs = zip(self.bands, self.bands[1:], strict=False)
        return [max(a.high / 2 + b.low / 2, float(np.nextafter(a.high, np.inf))) for a, b in pairs]

    def encode(self, values: Values, out: Array) -> None:
        edges = self.edges

        def find_bands(floats: Floats, out: Array) -> None:
            codes = np.isnan(floats).view(np.uint8) * np.uint8(self.n_codes)
            for edge in edges:
                codes += (floats >= edge).view(np.uint8)
            out[:] = codes

        self.checked_numbers(values).map(find_bands, out)

    def strays(self, values: Values, encoded: Array) -> Array:
        """Return 2·log10 of each number's distance beyond the end bands' medians, or else 0.

        The distance is in units of that between the two medians, and counts from one unit on.
        """
        low, high = self.medians[0] / 2, self.medians[-1] / 2
        halves = self.checked_numbers(values).floats() / 2
        beyond = np.fmax(np.fmax(low - halves, halves - high), high - low)
        return 2 * (np.log10(beyond) - np.log10(high - low))

    def level_at(self, code: int) -> Band | None:
        return self.bands[code] if code < self.n_codes else None

    def for_papers(
        self, values: Values, keeps_numbers: bool, weights: Floats | None, reading: Reading
    ) -> CodedCells | Floats:
        return numbers_for_papers(self.checked_numbers(values), keeps_numbers, weights, reading)

    def phrase_for(self, code: int) -> str:
        return f"the band {self.bands[code]}"

    def write(self) -> dict[str, Any]:
        lows, highs = map(list, zip(*self.bands, strict=True))
        return {"bands": {"lows": lows, "medians": list(self.medians), "highs": highs}}

    @classmethod
    def read(cls, fields: Fields, time: TimeKind | None) -> Self:
        bands = fields.child("bands")
        n_bands = len(bands.get("medians", list))
        lows, medians, highs = (
            bands.numbers(key, (n_bands,), -np.inf, np.inf) for key in ("lows", "medians", "highs")
        )
        are_rising = (
            (lows <= medians).all() and (medians <= highs).all() and (highs[:-1] < lows[1:]).all()
        )
        fields.require(
            1 < n_bands <= _BANDS_BESIDE_HEAP + 3 and are_rising, "bands", "a few, rising"
        )
        return cls(tuple(map(Band, lows.tolist(), highs.tolist())), tuple(medians.tolist()))
