"""Measures of a clustering."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.pipeline import Pipeline

from roughclust._arrays import Floats
from roughclust._checks import check_choice
from roughclust._engine.memberships import Fuzzy
from roughclust._engine.passes import passes_over
from roughclust._fit.fuzzy import xie_beni_index
from roughclust._models.base import model_of
from roughclust._reports.silhouette import separation
from roughclust._sources import open_input
from roughclust._sources.cells import LevelIndex, sort_levels
from roughclust._sources.numpy_columns import read_array
from roughclust._sources.values import as_factor, objects
from roughclust._workers import Workers

__all__ = ["accuracy", "precision", "recall", "silhouette", "silhouette_scorer", "xie_beni"]

_MOST_PAIRS = 2**27


def accuracy(truth: Any, labels: Any, matching: str = "one-to-one") -> float:
    """The share of rows whose cluster is matched to their class.

    "one-to-one" matches clusters to distinct classes so as to maximise that share. "majority"
    gives each cluster its commonest class, which is purity. A row labelled −1 is in no cluster,
    and counts as wrong.
    """
    hits, _, _ = _match(truth, labels, matching)
    return float(hits.sum() / len(labels))


def precision(truth: Any, labels: Any, matching: str = "one-to-one") -> float:
    """The mean over clusters of the share of the cluster that is in its class."""
    hits, cluster_sizes, _ = _match(truth, labels, matching)
    return float((hits / cluster_sizes).sum() / max(len(hits), 1))


def recall(truth: Any, labels: Any, matching: str = "one-to-one") -> float:
    """The mean over clusters of the share of its class that is in the cluster."""
    hits, _, class_sizes = _match(truth, labels, matching)
    return float((hits / class_sizes).sum() / max(len(hits), 1))


def silhouette(model: Any, X: Any, *, sample_weight: Any = None) -> float:
    """The mean silhouette width of X under a fitted model's labels, from −1 to 1.

    A row's width is (b − a) / max(a, b), where a is its mean distance to the rest of its cluster
    and b that to the nearest other cluster. The distance is the model's own, such as
    Σ (x − y)² + gamma · mismatches; `LatentClass` takes that of `KPrototypes`. The result is exact,
    at a cost of O(k × rows × columns). Rows labelled −1 are left out, and one cluster scores 0.
    """
    fitted = model_of(model)
    with Workers(model.n_jobs) as workers:
        table = fitted.schema.usable(fitted.encode(open_input(X).frame, sample_weight, workers))
        if not table.total_weight:
            raise ValueError("silhouette needs a row with a usable cell and a weight above 0.")
        if table.weights is not None and not table.weights.all():
            table = table.take(np.flatnonzero(table.weights))
        return separation(fitted, table, fitted.labels(table, workers), workers).silhouette


def silhouette_scorer(estimator: Any, X: Any, y: Any = None) -> float:
    """`silhouette` as the `scoring` of `GridSearchCV`, for a model or a pipeline that ends in one.

    It compares numbers of clusters, seeders and the like. Parameters that change the distance,
    such as `gamma`, change the yardstick too.
    """
    while isinstance(estimator, Pipeline):
        X, estimator = estimator[:-1].transform(X) if len(estimator) > 1 else X, estimator[-1]
    return silhouette(estimator, X)


def xie_beni(model: Any, X: Any) -> float:
    """A fuzzy model's cost Σ u^f D on X, over rows × the least distance between two centres.

    Lower is better. That distance is ½ Σ |ω − ω'|, which for modes is their mismatch count. The
    index is infinite if two centres coincide.
    """
    fitted = model_of(model)
    if not isinstance(fitted.rule.membership, Fuzzy):
        raise TypeError(f"xie_beni needs a fuzzy model, not {fitted.name}.")
    with Workers(model.n_jobs) as workers:
        table = fitted.schema.usable(fitted.encode(open_input(X).frame, None, workers))
        cost = fitted.rule.cost(fitted.centres, fitted.count(passes_over(table, workers)))
    if fitted.n_clusters < 2 or not table.n_rows:
        raise ValueError("xie_beni needs at least two clusters, and a row with a usable cell.")
    return xie_beni_index(cost / table.n_rows, fitted.rule.separation(fitted.centres))


def _sorted_codes(name: str, values: Any) -> tuple[Any, tuple[Any, ...]]:
    cells = objects(values) if isinstance(values, list | tuple) else np.asarray(values)
    if cells.ndim != 1 or not len(cells):
        raise ValueError(f"{name} must have one value for each row, but has shape {cells.shape}.")
    factor = as_factor(read_array(name, cells))
    if not factor.codes.all():
        raise ValueError(f"{name} has a gap at row {factor.codes.argmin()}. Drop such rows.")
    levels = sort_levels(factor.levels)
    return np.array([0, *LevelIndex(levels).codes(factor.levels)])[factor.codes], levels


def _match(truth: Any, labels: Any, matching: str) -> tuple[Floats, Floats, Floats]:
    """For each cluster: its rows in its class, its size, and that class's size."""
    matching = check_choice("matching", matching, ["one-to-one", "majority"])
    (classes, names), (clusters, numbers) = (
        _sorted_codes("truth", truth),
        _sorted_codes("labels", labels),
    )
    if len(classes) != len(clusters):
        raise ValueError(f"truth has {len(classes)} rows, but labels has {len(clusters)}.")
    if len(numbers) * len(names) > _MOST_PAIRS:
        raise ValueError(
            f"{len(numbers):,} clusters × {len(names):,} classes are too many to match."
        )
    counts = np.bincount(clusters * len(names) + classes, minlength=len(numbers) * len(names))
    counts = counts.reshape(len(numbers), len(names))
    class_sizes = counts.sum(axis=0)
    counts = counts[[number != -1 for number in numbers]]
    if matching == "majority":
        matched, given = np.arange(len(counts)), counts.argmax(axis=1)
    else:
        matched, given = linear_sum_assignment(counts, maximize=True)
    hits, sizes = np.zeros(len(counts)), np.ones(len(counts))
    hits[matched], sizes[matched] = counts[matched, given], class_sizes[given]
    return hits, counts.sum(axis=1), sizes
