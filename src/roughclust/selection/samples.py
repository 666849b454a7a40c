"""What `choose_k` needs of a table, whether its model clusters rows or objects."""

from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from sklearn.base import clone

from roughclust._arrays import Codes, Floats, Indices, Mask

Estimator = TypeVar("Estimator")


class Measures(NamedTuple):
    """Of one fit, on the sample that it was fitted to. `Candidate` explains them."""

    labels: Codes
    cost: float
    silhouette: float
    smallest: float
    explained: float
    bic: float | None = None


class Sample(Protocol):
    """Encoded rows or objects, and the model to try on them."""

    def __len__(self) -> int: ...

    def take(self, positions: Indices) -> Self: ...

    def draw(self, size: int, rng: np.random.Generator) -> Self:
        """At most `size` of them, none blank."""

    def shuffled(self, rng: np.random.Generator) -> Self:
        """With each column's values, but no dependence between columns."""

    def fit(self, k: int) -> Any:
        """A fitted copy of the model. Raises `TooFewRowsError` if too few are distinct."""

    def labels(self, fitted: Any) -> Codes: ...

    def measure(self, fitted: Any) -> Measures: ...

    def total_weight(self, fitted: Any) -> float:
        """The weight of all that a model was fitted to."""

    def final_fit(self, k: int) -> Any:
        """What the model's own `fit` gives on the user's table. Only the whole table has one."""


def with_clusters(model: Estimator, k: int) -> Estimator:
    return clone(model).set_params(n_clusters=k)


def draw_positions(count: int, size: int, rng: np.random.Generator) -> Indices:
    """Up to `size` distinct positions below `count`, in order."""
    return np.sort(rng.choice(count, min(size, count), replace=False, shuffle=False))


def donors(is_movable: Mask, weights: Floats | None, rng: np.random.Generator) -> Indices:
    """For each row, the row whose cell it gets: a permutation of the movable ones.

    With weights, cells are drawn at even steps of weight, so that the column keeps its shares.
    """
    rows = np.arange(len(is_movable))
    movable = rng.permutation(rows[is_movable])
    if weights is not None and len(movable):
        ends = np.cumsum(weights[movable])
        steps = (rng.permutation(len(movable)) + 0.5) * (ends[-1] / len(movable))
        movable = movable[np.searchsorted(ends, steps)]
    rows[is_movable] = movable
    return rows
