"""Row weights, which either count rows or are survey weights, whose mean becomes 1.

Unless the user states which, fractions are survey weights and whole numbers are counts. Large whole
numbers could be either, so they are refused wherever that matters.
"""

from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Floats
from roughclust._checks import warn
from roughclust._messages import Argument, Message
from roughclust._sources import Frame
from roughclust._sources.notation import PLAIN
from roughclust._sources.row_weights import RowWeights
from roughclust._sources.selectors import suggest
from roughclust._text.parsing import read_measure
from roughclust._workers import Workers
from roughclust.exceptions import ReadingWarning

# If a quantity is _WILD times the 90th percentile, all are capped at _CAP times that percentile.
_WILD, _CAP = 1_000, 3
# Whole numbers are surely counts if half of them are at most this. Population weights seldom are.
_LARGEST_SMALL = 5


class WeightTotals(NamedTuple):
    """The number and the sum of a table's positive weights. Those of its parts add up."""

    n_rows: int = 0
    total: float = 0.0
    are_counts: bool = True  # or else survey weights
    n_large: int = 0  # the weights above _LARGEST_SMALL, or 0 if the user stated their meaning

    @classmethod
    def of(cls, weights: Floats, sample_weight: Any = None) -> "WeightTotals":
        """Return the totals of `weights`, which mean whatever `sample_weight` states."""
        given = RowWeights.of(sample_weight)
        are_counts = given.meaning != "survey_weights" and not (weights % 1).any()
        n_large = 0 if given.is_stated else int(np.count_nonzero(weights > _LARGEST_SMALL))
        return cls(int(np.count_nonzero(weights)), float(weights.sum()), are_counts, n_large)

    def merge(self, other: "WeightTotals") -> "WeightTotals":
        return WeightTotals(
            self.n_rows + other.n_rows,
            self.total + other.total,
            self.are_counts and other.are_counts,
            self.n_large + other.n_large,
        )

    @property
    def unit(self) -> float:
        """The weight that counts as one row."""
        return 1.0 if self.are_counts or not self.n_rows else self.total / self.n_rows

    def in_rows(self, weights: Floats) -> Floats:
        """Return the weights in units of one row. Counts stay, and others get a mean of 1."""
        if self.are_counts:
            return weights
        # Rounding to float32's precision gives the same bits, whatever scale the weights had.
        fractions, exponents = np.frexp(weights / self.unit)
        return np.ldexp(fractions.astype(np.float32).astype(np.float64), exponents)

    def doubt(self, sample_weight: Any) -> Message | None:
        """Return the error for weights that could be counts or survey weights, or else None."""
        if not (self.are_counts and 2 * self.n_large > self.n_rows):
            return None
        given = RowWeights.of(sample_weight)
        where = "" if given.column is None else f" in column {given.column!r}"
        return Message(
            f"The weights{where} are large whole numbers, so these {self.n_rows:,} rows could be "
            f"as many respondents, or {self.total:,.0f}. The result depends on which. Pass ",
            Argument("sample_weight", RowWeights(given.column, "survey_weights")),
            " if each row is one respondent, or ",
            Argument("sample_weight", RowWeights(given.column, "frequencies")),
            " if it stands for so many identical rows.",
        )


def refuse_doubt(doubt: Message | None) -> None:
    """Raise any `WeightTotals.doubt`. Call this where a result depends on the number of rows."""
    if doubt:
        raise ValueError(doubt)


def weight_column(sample_weight: Any) -> Any:
    """Return `sample_weight` for a table in parts, after checking that it names a column.

    A weight of 1 for all rows is none.
    """
    if isinstance(sample_weight, int | float) and sample_weight == 1:
        return None
    if sample_weight is None or RowWeights.of(sample_weight).column is not None:
        return sample_weight
    raise ValueError("For a table that is read in parts, sample_weight must name a column.")


def check_quantities(sample_weight: Any) -> None:
    """Refuse survey weights for the records of objects, whose weights are quantities."""
    if RowWeights.of(sample_weight).meaning == "survey_weights":
        raise ValueError(
            Message(
                "With ",
                Argument("group"),
                ", a record's weight is its quantity, and all objects count equally. So survey "
                "weights cannot be used. Give any quantities in ",
                Argument("sample_weight"),
                ".",
            )
        )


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
) -> tuple[Floats | None, WeightTotals]:
    """Return a whole table's weights in units of one row, or None, and their totals as given."""
    if sample_weight is None:
        return None, WeightTotals()
    weights = raw_weights(frame, sample_weight, workers)
    weights = weights if cap is None else np.minimum(weights, cap)
    totals = WeightTotals.of(weights, sample_weight)
    return totals.in_rows(weights), totals


def raw_weights(frame: Frame, sample_weight: Any, workers: Workers) -> Floats:
    """Return each row's weight, from numbers or the name of a column. None weighs each row 1."""
    if sample_weight is None:
        return np.ones(frame.n_rows)
    given = RowWeights.of(sample_weight)
    what, source = "sample_weight", given.source
    if (name := given.column) is not None:
        if frame.is_void:
            return np.zeros(0)
        if (position := frame.find(name)) is None:
            hint = suggest(name, frame.names)
            raise ValueError(f"sample_weight names {name!r}, which is not a column.{hint}")
        what, (cells,) = f"The weights in column {name!r}", frame.read([position], workers)
        numbers = read_measure(cells, PLAIN.under(frame.hints), frame.hints, None)
        source = np.nan if numbers.time else numbers.floats()
    weights = np.asarray(source, np.float64)
    if weights.ndim == 0:
        weights = np.full(frame.n_rows, weights)
    if weights.shape != (frame.n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but needs one weight for each of "
            f"{frame.n_rows} rows."
        )
    if not ((weights >= 0) & (weights <= 1e18)).all():
        raise ValueError(f"{what} must be numbers from 0 to 1e18, without gaps.")
    if given.meaning == "frequencies" and (weights % 1).any():
        raise ValueError(
            Message(
                f"{what} must be whole numbers, since frequencies count rows. For other weights, "
                "pass ",
                Argument("sample_weight", RowWeights(name, "survey_weights")),
                ".",
            )
        )
    return np.require(weights, requirements=["C", "A"])
