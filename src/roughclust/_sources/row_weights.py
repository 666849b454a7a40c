"""The argument `sample_weight`, and the wrappers by which a user says what the weights mean."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

import numpy as np

# A meaning is named after the wrapper that states it. Weights without a wrapper have the meaning
# "sample_weight", which leaves it open.
Meaning = Literal["sample_weight", "survey_weights", "frequencies"]
MEANINGS: tuple[Meaning, ...] = get_args(Meaning)


@dataclass(frozen=True, repr=False)
class RowWeights:
    """Weights and their meaning. `source` is a column's name, or the weights, or None."""

    source: Any
    meaning: Meaning = "sample_weight"

    @staticmethod
    def of(sample_weight: Any) -> "RowWeights":
        """Return any value of `sample_weight` in this form."""
        return sample_weight if isinstance(sample_weight, RowWeights) else RowWeights(sample_weight)

    @property
    def column(self) -> str | None:
        """The name of the column of weights, if they are given by name."""
        return self.source if isinstance(self.source, str) else None

    @property
    def is_stated(self) -> bool:
        """Whether the user has said what the weights mean."""
        return self.meaning != "sample_weight"

    def __repr__(self) -> str:
        source = "..." if self.column is None else repr(self.column)
        return f"rc.{self.meaning}({source})" if self.is_stated else source


class _WeightArray(RowWeights):
    """Weights that are given as an array [row].

    It can be indexed like one, so that cross-validation can split it without losing its meaning.
    """

    @property
    def shape(self) -> tuple[int, ...]:
        return np.shape(self.source)

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, source=np.asarray(self.source)[rows])


def survey_weights(weights: Any) -> RowWeights:
    """Say that each row is one respondent, whose weight corrects for the way of sampling.

    Pass the result as `sample_weight`. The weights are scaled to a mean of 1, so their own scale
    changes nothing, and tests and intervals allow for their variation.

    Args:
        weights: The name of a column, or a weight for each row. A model that is fitted with a
            column remembers its name and its meaning.
    """
    return _with_meaning(weights, "survey_weights")


def frequencies(counts: Any) -> RowWeights:
    """Say that each row stands for so many identical rows, as in a table of answer patterns.

    Pass the result as `sample_weight`.

    Args:
        counts: The name of a column, or a whole number for each row. A model that is fitted with
            a column remembers its name and its meaning.
    """
    return _with_meaning(counts, "frequencies")


def _with_meaning(source: Any, meaning: Meaning) -> RowWeights:
    """Wrap a column's name or an array of weights, with this meaning."""
    if source is None or isinstance(source, RowWeights):
        raise TypeError(f"{meaning} needs a column's name or a number for each row, not {source}.")
    return (_WeightArray if np.ndim(source) else RowWeights)(source, meaning)
