"""Measures of a clustering: against known classes, or by how well its clusters separate."""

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

_MOST_PAIRS = 2**27  # clusters × classes, which is the size of the contingency table


def accuracy(truth: Any, labels: Any, matching: str = "one-to-one") -> float:
    """Return the share of the rows whose cluster is matched to their true class.

    `truth` has each row's class, and `labels` its cluster. With `matching="one-to-one"`, clusters
    are matched to distinct classes so as to maximise that share. "majority" gives each cluster its
    commonest class, and the result is then the purity. A row labelled −1 is in no cluster, and
    counts as wrong.
    """
    hits, _, _ = _match(truth, labels, matching)
    return float(hits.sum() / len(labels))


def precision(truth: Any, labels: Any, matching: str = "one-to-one") -> float:
    """Return the share of a cluster's rows that are in its matched class, averaged over clusters.

    The arguments are those of `accuracy`. A cluster without a match counts as 0.
    """
    hits, cluster_sizes, _ = _match(truth, labels, matching)
    return float((hits / cluster_sizes).sum() / max(len(hits), 1))


def recall(truth: Any, labels: Any, matching: str = "one-to-one") -> float:
    """Return the share of the matched class's rows that a cluster holds, averaged over clusters.

    The arguments are those of `accuracy`. A cluster without a match counts as 0.
    """
    hits, _, class_sizes = _match(truth, labels, matching)
    return float((hits / class_sizes).sum() / max(len(hits), 1))


def silhouette(model: Any, X: Any, *, sample_weight: Any = None) -> float:
    """Return the mean silhouette width of X under a fitted model's labels, from −1 to 1.

    A row's width is (b − a) / max(a, b), where a is its mean distance to the rest of its cluster
    and b that to the nearest other cluster. The distance is the model's own, such as
    Σ (x − y)² + gamma · mismatches; `LatentClass` takes that of `KRepresentatives`. The result is
    exact, at a cost of O(k × rows × columns). Rows labelled −1 are left out, and one cluster
    scores 0.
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
    """Return the `silhouette` of a model, or of a pipeline that ends in one, as a scorer does.

    Pass it as the `scoring` of `GridSearchCV` to compare numbers of clusters, seeders and the like.
    Parameters that change the distance, such as `gamma`, also change what the silhouette measures.
    """
    while isinstance(estimator, Pipeline):
        X, estimator = estimator[:-1].transform(X) if len(estimator) > 1 else X, estimator[-1]
    return silhouette(estimator, X)


def xie_beni(model: Any, X: Any) -> float:
    """Return the Xie-Beni index of a fuzzy model on X. Lower is better.

    It is the cost Σ u^f D, divided by the number of rows and by the least distance between two
    centres. That distance is ½ Σ |ω − ω'| over the centres' weights of the levels, which for modes
    is their mismatch count. The index is infinite if two centres coincide.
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
    """Return each row's position among the sorted distinct values, and those values.

    `name` is that of the argument, for errors.
    """
    cells = objects(values) if isinstance(values, list | tuple) else np.asarray(values)
    if cells.ndim != 1 or not len(cells):
        raise ValueError(f"{name} must have one value for each row, but has shape {cells.shape}.")
    factor = as_factor(read_array(name, cells))
    if not factor.codes.all():
        raise ValueError(f"{name} has a gap at row {factor.codes.argmin()}. Drop such rows.")
    levels = sort_levels(factor.levels)
    return np.array([0, *LevelIndex(levels).codes(factor.levels)])[factor.codes], levels


def _match(truth: Any, labels: Any, matching: str) -> tuple[Floats, Floats, Floats]:
    """Match clusters to classes, and return three arrays of [cluster], without the label −1.

    They are the number of a cluster's rows that are in its matched class, the cluster's size, and
    that class's size. A cluster without a match has 0 such rows, of a class of size 1.
    """
    matching = check_choice("matching", matching, ["one-to-one", "majority"])
    classes, class_names = _sorted_codes("truth", truth)
    clusters, cluster_names = _sorted_codes("labels", labels)
    if len(classes) != len(clusters):
        raise ValueError(f"truth has {len(classes)} rows, but labels has {len(clusters)}.")
    if len(cluster_names) * len(class_names) > _MOST_PAIRS:
        raise ValueError(
            f"{len(cluster_names):,} clusters × {len(class_names):,} classes are too many to match."
        )
    counts = np.bincount(
        clusters * len(class_names) + classes, minlength=len(cluster_names) * len(class_names)
    )
    counts = counts.reshape(len(cluster_names), len(class_names))
    class_sizes = counts.sum(axis=0)
    counts = counts[[number != -1 for number in cluster_names]]
    if matching == "majority":
        matched, their_classes = np.arange(len(counts)), counts.argmax(axis=1)
    else:
        matched, their_classes = linear_sum_assignment(counts, maximize=True)
    hits, matched_sizes = np.zeros(len(counts)), np.ones(len(counts))
    hits[matched], matched_sizes[matched] = (
        counts[matched, their_classes],
        class_sizes[their_classes],
    )
    return hits, counts.sum(axis=1), matched_sizes
