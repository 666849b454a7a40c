"""Bins: measurements in the models that know only levels."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple, Self

from roughclust._arrays import Array, Floats, Mask
from roughclust._columns.evidence import Evidence
from roughclust._columns.kinds.base import CodedCells, Verdict
from roughclust._columns.kinds.intervals import Intervals
from roughclust._columns.kinds.scales import Bins, fit_bins
from roughclust._columns.reading import Reading
from roughclust._fields import Fields
from roughclust._render import Measure, show_measure
from roughclust._sources.cells import TimeKind
from roughclust._sources.values import Numbers, Values


class Bin(NamedTuple):
    """A level of a binned column. The first has no `low` and the last no `high`."""

    low: Measure | None
    high: Measure | None
    width: float | timedelta

    def __str__(self) -> str:
        low, high = (show_measure(edge, self.width) for edge in (self.low, self.high))
        if self.low is None:
            return f"below {high}"
        return f"{low} and up" if self.high is None else f"{low} to {high}"


@dataclass(frozen=True)
class Binned(Intervals):
    """Measurements or times, whose code is the bin in which they lie."""

    role = "binned"

    bins: Bins

    @classmethod
    def recognise(cls, evidence: Evidence) -> Verdict | None:
        if not isinstance(cells := evidence.cells, Numbers):
            return None
        bins = fit_bins(cells, evidence.weights, evidence.table.reading.n_bins)
        return Verdict.by_type(evidence, cls(bins, time=cells.time))

    @property
    def levels(self) -> tuple[float, ...]:
        return self.bins.middles()

    @property
    def n_codes(self) -> int:
        return self.bins.n_bins

    @property
    def edges(self) -> list[float]:
        return self.bins.edges()

    @property
    def magnitude(self) -> float:
        return max(abs(self.bins.low), abs(self.bins.high))

    def encode(self, values: Values, out: Array) -> None:
        for rows, floats in self.checked_numbers(values).chunks():
            out[rows] = self.bins.codes(floats)

    def strays(self, values: Values, encoded: Array) -> Mask:
        """Mark the numbers that lie beyond the bins by more than half of their whole range."""
        (low, high, _), halves = self.bins, self.checked_numbers(values).floats() / 2
        half_margin = high / 4 - low / 4
        return (halves < low / 2 - half_margin) | (halves > high / 2 + half_margin)

    def level_at(self, code: int) -> Bin | None:
        low, high, n_bins = self.bins
        if code == n_bins:
            return None
        edges = [
            low * (1 - i / n_bins) + high * (i / n_bins) if 0 < i < n_bins else None
            for i in (code, code + 1)
        ]
        first, last = self.user_values(edges)
        return Bin(first, last, self.user_length(high / n_bins - low / n_bins))

    def for_papers(
        self, values: Values, keeps_numbers: bool, weights: Floats | None, reading: Reading
    ) -> CodedCells:
        return self.bins.codes(self.checked_numbers(values).floats()), self.n_codes

    def phrase_for(self, code: int) -> str:
        return f"values near {self.show_number(self.levels[code])}"

    def write(self) -> dict[str, Any]:
        return {"levels": list(self.levels), "bins": {"low": self.bins.low, "high": self.bins.high}}

    @classmethod
    def read(cls, fields: Fields, time: TimeKind | None) -> Self:
        low, high = (fields.child("bins").number(end) for end in ("low", "high"))
        n_bins = len(fields.get("levels", list))
        fields.require(n_bins and high / 2 > low / 2, "bins", "one or more, over a range")
        return cls(Bins(low, high, n_bins), time=time)
