"""A two-dimensional map of a sample of the rows, in the directions that separate the clusters."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._engine.model import Model
from roughclust._reports.separation import ratio
from roughclust._reports.silhouette import mean_distances
from roughclust._reports.traits import Traits, find_traits
from roughclust._table.bags import AnyTable
from roughclust._table.sampling import sample_positions
from roughclust._workers import Workers

_MAP_ROWS = 2_000
# Dark enough for white text. Most colour-blind readers can tell the first six apart.
COLOURS = (
    *("#1f6fb2", "#d9730d", "#1b8a5a", "#b8336a", "#6b4fbb", "#8c6d1f"),
    *("#0f8b9d", "#c0392b", "#5c6f7b", "#7a9a01", "#a64fc4", "#2b3a8c"),
)
_JITTER = 0.04  # in standard deviations, so that equal rows show as a cloud
# A trait may label an axis that explains at least this share of its variance between clusters.
_LEAST_ALIGNED = 0.3
_LONGEST_LABEL = 60  # characters, past which an end of an axis has one trait and not two


def colour_of(cluster: int) -> str:
    return COLOURS[cluster % len(COLOURS)]


class Axis(NamedTuple):
    """What the two ends of an axis stand for. Either is empty if no trait goes with it."""

    low: str
    high: str


_DISTANCE_AXIS = Axis("typical of its segment", "unusual for its segment")


class ClusterMap(NamedTuple):
    """The points to draw, their clusters, and a caption and labels that explain the axes."""

    points: Floats  # [row, 2], in standard deviations
    labels: Codes  # [row]
    caption: str
    across: Axis
    up: Axis

    def middles(self) -> dict[int, Floats]:
        """Return the median point of each cluster that has rows on the map."""
        clusters = np.unique(self.labels).tolist()
        return {c: np.median(self.points[self.labels == c], axis=0) for c in clusters}


def cluster_map(model: Model, table: AnyTable, labels: Codes, workers: Workers) -> ClusterMap:
    """Map a sample of the rows by the principal components of their mean distances to the clusters.

    That is a linear view of the levels and scaled numbers, so it can hide a gap between clusters
    but cannot invent one.
    """
    weights = table.weights
    rows = np.flatnonzero(labels >= 0 if weights is None else (labels >= 0) & (weights > 0))
    if not len(rows):
        raise ValueError("No row of the table has a cluster, so there is nothing to draw.")
    rows = rows[sample_positions(len(rows), None if weights is None else weights[rows], _MAP_ROWS)]
    sample, labels = table.take(rows), labels[rows]
    if sample.weights is not None:  # the rows were drawn by weight, so they now count equally
        sample = replace(sample, weights=None)
    distances = mean_distances(model, sample, labels, workers)
    to_own_cluster = distances[np.arange(len(rows)), labels]
    distances = distances[:, np.unique(labels)]  # [row, cluster that has rows]
    # How far a row lies from all clusters at once does not tell them apart.
    distances -= distances.mean(axis=1, keepdims=True)
    distances -= distances.mean(axis=0)
    _, singular_values, axes = np.linalg.svd(distances, full_matrices=False)
    n_axes = min(int(np.count_nonzero(singular_values > 1e-4 * singular_values[0])), 2)
    points = np.zeros((len(rows), 2))
    for i, axis in enumerate(axes[:n_axes]):
        # The sign of an axis is arbitrary, so its largest entry is made positive.
        points[:, i] = distances @ axis * np.sign(axis[np.abs(axis).argmax()])
    caption = "The axes are the two directions in which the segments lie furthest apart."
    if n_axes < 2:
        points[:, 1] = np.sqrt(to_own_cluster)
        caption = (
            "Across is the direction between the segments, and up the distance from one's own."
        )
    elif len(singular_values) > 3:
        caption += " Segments that overlap here may differ in others."
    points = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-9)
    jitter = np.random.default_rng(0).normal(0, _JITTER, points.shape)
    traits = find_traits(model)
    across = _label_axis(traits, points[:, 0], labels)
    up = _label_axis(traits, points[:, 1], labels) if n_axes == 2 else _DISTANCE_AXIS
    return ClusterMap(np.clip(points, -4, 4) + jitter, labels, caption, across, up)


def _label_axis(traits: Traits, coordinates: Floats, labels: Codes) -> Axis:
    """Label each end of an axis with the traits that grow commoner in the clusters towards it.

    `coordinates` [row] are the rows' positions on the axis, with a mean of 0.
    """
    k = traits.shares.shape[1]
    sizes, moments = (np.bincount(labels, x, k) / len(labels) for x in (None, coordinates))
    shares = traits.shares * traits.answered
    shares = shares - (shares @ sizes)[:, None]
    covariances = shares @ moments
    variances = (np.square(shares) @ sizes) * ratio(np.square(moments), sizes).sum()
    is_aligned = np.square(covariances) >= _LEAST_ALIGNED * variances
    strengths = covariances * is_aligned / (1 + np.maximum(traits.clumsiness, 0))

    def label_end(strengths: Floats) -> str:
        """Return the one or two strongest traits, which must be of different columns."""
        texts, column = list[str](), -1
        for trait in np.argsort(-strengths.round(6), kind="stable").tolist():
            if strengths[trait] <= 1e-6 or len(texts) == 2:
                break
            if traits.columns[trait] != column:
                texts.append(str(traits.wordings[trait]()))
                column = traits.columns[trait]
        return "; ".join(texts if sum(map(len, texts)) <= _LONGEST_LABEL else texts[:1])

    return Axis(label_end(-strengths), label_end(strengths))
