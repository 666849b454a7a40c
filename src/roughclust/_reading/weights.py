"""Row weights. Whole numbers count rows; any others are survey weights, whose mean becomes 1."""

from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Floats
from roughclust._checks import warn
from roughclust._messages import Argument, Message
from roughclust._sources import Frame
from roughclust._sources.notation import PLAIN
from roughclust._sources.selectors import suggest
from roughclust._text.parsing import read_measure
from roughclust._workers import Workers
from roughclust.exceptions import ReadingWarning

# If a quantity is _WILD times the 90th percentile, all are capped at _CAP times that percentile.
_WILD, _CAP = 1_000, 3


class WeightTotals(NamedTuple):
    """The number and the sum of a table's positive weights. Those of its parts add up."""

    n_rows: int = 0
    total: float = 0.0
    are_whole: bool = True

    @classmethod
    def of(cls, weights: Floats) -> "WeightTotals":
        return cls(int(np.count_nonzero(weights)), float(weights.sum()), not (weights % 1).any())

    def merge(self, other: "WeightTotals") -> "WeightTotals":
        return WeightTotals(
            self.n_rows + other.n_rows, self.total + other.total, self.are_whole and other.are_whole
        )

    @property
    def unit(self) -> float:
        """The weight that counts as one row."""
        return 1.0 if self.are_whole else self.total / self.n_rows

    def in_rows(self, weights: Floats) -> Floats:
        """Return the weights in units of one row."""
        if self.are_whole:
            return weights
        # Rounding to seven digits leaves the same bits, whatever the scale was.
        fractions, exponents = np.frexp(weights / self.unit)
        return np.ldexp(fractions.astype(np.float32).astype(np.float64), exponents)


def weight_column(sample_weight: Any) -> str | None:
    """Return the name of the weights of a table in parts, which can only be a column."""
    if sample_weight is None or isinstance(sample_weight, str):
        return sample_weight
    raise ValueError("For a table that is read in parts, sample_weight must name a column.")


def find_quantity_cap(frame: Frame, sample_weight: Any, workers: Workers) -> float | None:
    """Return a cap, with a warning, if a few records' quantities dwarf the rest.

    Fuel that is sold by the millilitre would otherwise outweigh all the groceries in a basket.
    """
    if sample_weight is None:
        return None
    weights = raw_weights(frame, sample_weight, workers)
    if not len(weights := weights[weights > 0]):
        return None
    usual = float(np.quantile(weights, 0.9, method="lower"))
    if weights.max() <= _WILD * usual:
        return None
    cap = _CAP * usual
    change = f"A few quantities dwarf the rest, so those above {cap:g} count as {cap:g}. "
    warn(Message(change, "To keep them, pass ", Argument("gaps", []), "."), ReadingWarning)
    return cap


def read_weights(
    frame: Frame, sample_weight: Any, workers: Workers, cap: float | None = None
) -> Floats | None:
    """Return the weights of a whole table in units of one row, or None if it has none."""
    if sample_weight is None:
        return None
    weights = raw_weights(frame, sample_weight, workers)
    weights = weights if cap is None else np.minimum(weights, cap)
    return WeightTotals.of(weights).in_rows(weights)


def raw_weights(frame: Frame, sample_weight: Any, workers: Workers) -> Floats:
    """Return each row's weight, from numbers or the name of a column. None weighs each row 1."""
    if sample_weight is None:
        return np.ones(frame.n_rows)
    what = "sample_weight"
    if isinstance(sample_weight, str):
        if frame.is_void:
            return np.zeros(0)
        if (position := frame.find(sample_weight)) is None:
            hint = suggest(sample_weight, frame.names)
            raise ValueError(f"sample_weight names {sample_weight!r}, which is not a column.{hint}")
        what, (cells,) = f"The weights in column {sample_weight!r}", frame.read([position], workers)
        numbers = read_measure(cells, PLAIN.under(frame.hints), frame.hints, None)
        sample_weight = np.nan if numbers.time else numbers.floats()
    weights = np.asarray(sample_weight, np.float64)
    if weights.ndim == 0:
        weights = np.full(frame.n_rows, weights)
    if weights.shape != (frame.n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but needs one weight for each of "
            f"{frame.n_rows} rows."
        )
    if not ((weights >= 0) & (weights <= 1e18)).all():
        raise ValueError(f"{what} must be numbers from 0 to 1e18, without gaps.")
    return np.require(weights, requirements=["C", "A"])
