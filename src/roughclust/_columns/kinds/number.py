"""Numbers: measurements and times, centred and scaled."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from roughclust._arrays import Array, Floats
from roughclust._columns.evidence import Evidence
from roughclust._columns.kinds.base import CodedCells, Kind, NewCells, Unseen, Verdict
from roughclust._columns.kinds.scales import Scale, fit_bins, fit_scale, is_constant
from roughclust._columns.kinds.shifts import Finding, ShiftTest
from roughclust._columns.kinds.sql_cell import Sql, SqlCell
from roughclust._columns.reading import Reading
from roughclust._core.scaling import bent_moments, scale_numbers
from roughclust._fields import Fields
from roughclust._render import show_duration, show_number
from roughclust._sources.cells import TimeKind
from roughclust._sources.values import Numbers, Values

_FAR = 10  # units of the scale, beyond which a number adds to a row's outlier score


def numbers_for_papers(
    cells: Numbers, keeps_numbers: bool, weights: Floats | None, reading: Reading
) -> CodedCells | Floats:
    """Return measurements as the papers' weightings and seeders see them: plain, or in bins."""
    if keeps_numbers:
        return cells.floats()
    if is_constant(*cells.range()[:2]):
        return cells.is_gap(), 1
    return fit_bins(cells, weights, reading.n_bins).codes(cells.floats()), reading.n_bins


@dataclass(frozen=True)
class Number(Kind):
    """Measurements or times, which the kernels see on a common `Scale`."""

    role = "numeric"
    encoded_as = "numbers"
    parameter = "numeric"
    is_measured = True
    other_roles = ("categorical",)

    scale: Scale

    @classmethod
    def recognise(cls, evidence: Evidence) -> Verdict | None:
        cells, reading = evidence.cells, evidence.table.reading
        if not (isinstance(cells, Numbers) and reading.mixed):
            return None
        scale = fit_scale(cells, evidence.weights, reading.scale)
        return Verdict.by_type(evidence, cls(scale, time=cells.time))

    @property
    def variance(self) -> float:
        """The scaled variance. Under scale="auto" it is 1, even for a rare flag that has less."""
        return 1.0 if self.scale.tail else self.scale.variance

    @property
    def magnitude(self) -> float:
        return abs(self.scale.origin) + self.scale.unit

    def encode(self, values: Values, out: Array) -> Unseen | None:
        self.checked_numbers(values).map(lambda x, out: scale_numbers(x, self.scale, out), out)
        return None

    def strays(self, values: Values, encoded: Array) -> Array:
        """Return 2 for each power of ten by which a number lies beyond `_FAR` units.

        Only scale="auto" pulls such numbers in, so other scales have no strays.
        """
        if not self.scale.tail:
            return np.zeros(0)
        cells, half_origin = self.checked_numbers(values), self.scale.origin / 2
        (low, high, _), half_limit = cells.range(), self.scale.unit * (_FAR / 2)
        if not max(half_origin - low / 2, high / 2 - half_origin) > half_limit:
            return np.zeros(0)
        strays = np.zeros(len(cells))
        for rows, floats in cells.chunks():
            far = np.flatnonzero((halves := np.abs(floats / 2 - half_origin)) > half_limit)
            strays[rows][far] = 2 * (np.log10(halves[far]) - np.log10(half_limit))
        return strays

    def in_sql(self, cell: SqlCell) -> list[Sql]:
        """Return the formula of `Scale` in SQL."""
        scale, t = self.scale, (cell.number() - self.scale.origin) / self.scale.unit
        if skew := abs(scale.skew):
            sign, ratio = math.copysign(1, scale.skew), (1 + skew) / (1 - skew)
            grown = cell.let((t * sign + skew) * ((ratio - 1) / (1 + skew)) + 1)
            line = grown * ratio - (1 + math.log(ratio))
            t = cell.case([(grown > 1 / ratio, cell.call("LN", grown))], line) * (
                sign / math.log(ratio)
            )
        if scale.tail:
            t, end = cell.let(t), scale.knee + scale.tail
            bent = end - scale.tail**2 / (cell.call("ABS", t) + (scale.tail - scale.knee))
            t = cell.case([(t > scale.knee, bent), (t < -scale.knee, bent * -1)], t)
        return [(t - scale.mean) / scale.spread]

    def decode(self, encoded: Array) -> list[Any]:
        return self.user_values(self.scale.restore(encoded).tolist())

    def for_papers(
        self, values: Values, keeps_numbers: bool, weights: Floats | None, reading: Reading
    ) -> CodedCells | Floats:
        return numbers_for_papers(self.checked_numbers(values), keeps_numbers, weights, reading)

    @property
    def ends(self) -> tuple[float, float]:
        """The scaled numbers beyond which no training value lay."""
        scale = self.scale
        end = scale.knee + scale.tail if scale.tail else 1
        return (-end - scale.mean) / scale.spread, (end - scale.mean) / scale.spread

    def tally(self, encoded: Array, weights: Floats | None) -> Floats:
        """Return the weight, sum and sum of squares of the scaled numbers, clipped to `ends`."""
        if not len(encoded):
            return np.zeros(3)
        clipped = np.clip(encoded, *self.ends, dtype=np.float64)
        return np.array(bent_moments(clipped, weights, Scale(0.0, 1.0)))

    def show_length(self, length: float) -> str:
        """Return the text for a distance along the column, such as a standard deviation."""
        return show_duration(self.user_length(length)) if self.time else show_number(length)

    def compare(self, statistics: Floats, new: NewCells, test: ShiftTest) -> Iterator[Finding]:
        """Yield a finding if the mean has moved, or else if the spread has changed."""
        (n_old, total, squares), n_new = statistics.tolist(), float(new.tally[0])
        if not (n_old > 0 and n_new > 0 and new.averages):
            return
        mean, (new_mean, new_square) = total / n_old, new.tally[1:] / n_new
        # A constant column is in use only if all are, and then any other value is far out.
        deviation = math.sqrt(max(squares / n_old - mean * mean, 1e-12))
        # These three are measured from the old mean, in old standard deviations.
        reach = max(*(abs(end - mean) for end in self.ends), deviation) / deviation
        shift = (new_mean - mean) / deviation
        mean_square = max(new_square - new_mean**2, 0) / deviation**2 + shift**2
        before, now = new.averages
        went = "went from" if before.are_exact else "went from about"
        if test.mean_moved(shift, mean_square, n_old, n_new):
            message = (
                f"The mean {went} {self.show_number(before.mean)} to {self.show_number(now.mean)}. "
                f"With extreme values pulled in, it moved by {shift:+.2g} deviations."
            )
            yield Finding("numbers", new.name, message, True, abs(shift), test.deviations)
        elif test.spread_changed(mean_square, n_old, n_new, reach):
            ratio = math.sqrt(mean_square)
            message = (
                f"The standard deviation {went} {self.show_length(before.deviation)} to "
                f"{self.show_length(now.deviation)}. With extreme values pulled in, the spread is "
                f"{ratio:.2g} times what it was."
            )
            factor = max(ratio, 1 / max(ratio, 1e-6))
            yield Finding("numbers", new.name, message, True, factor, 1 + test.deviations)

    def in_new_units(self, refitted: Kind) -> Kind:
        return refitted if isinstance(refitted, Number) else self

    def write(self) -> dict[str, Any]:
        fields = self.scale._asdict()
        tail = fields.pop("tail")
        return {"scale": fields | {"knee": self.scale.knee if tail else None, "room": tail}}

    @classmethod
    def read(cls, fields: Fields, time: TimeKind | None) -> Self:
        fields = fields.child("scale")
        tail, skew = fields.number("room", 0, 1e6), fields.number("skew", -0.99, 0.99)
        fields.require(not 0 < abs(skew) < 1e-6, "skew", "0, or further from it")
        scale = Scale(
            fields.number("origin"),
            fields.number("unit", math.ulp(0)),
            fields.number("knee", 0, 1e6) if tail else math.inf,
            tail,
            fields.number("mean", -1e12, 1e12),
            fields.number("spread", 1e-13, 1e302),
            fields.number("variance", 0, 1e25),
            skew,
        )
        return cls(scale, time=time)
