"""A flat map of a sample of the rows, seen from where the clusters lie furthest apart."""

from typing import NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._engine.model import Model
from roughclust._reports.silhouette import mean_distances
from roughclust._table.bags import AnyTable
from roughclust._table.sampling import sample_positions
from roughclust._table.table import Table
from roughclust._workers import Workers

MAP_ROWS = 2_000
# Dark enough for white text, and apart for most colour-blind readers in the first six.
COLOURS = (
    *("#1f6fb2", "#d9730d", "#1b8a5a", "#b8336a", "#6b4fbb", "#8c6d1f"),
    *("#0f8b9d", "#c0392b", "#5c6f7b", "#7a9a01", "#a64fc4", "#2b3a8c"),
)
_JITTER = 0.04  # so that equal rows show as a cloud


class ClusterMap(NamedTuple):
    points: Floats  # [row, 2], in deviations
    labels: Codes
    caption: str

    def middles(self) -> dict[int, Floats]:
        clusters = np.unique(self.labels).tolist()
        return {c: np.median(self.points[self.labels == c], axis=0) for c in clusters}


def cluster_map(
    model: Model, table: AnyTable, labels: Codes, size: int, workers: Workers
) -> ClusterMap:
    """The principal axes of the rows' mean distances to the clusters, less their own mean.

    That is a linear view of levels and scaled numbers, so it can hide a gap but not invent one.
    """
    weights = getattr(table, "weights", None)
    rows = np.flatnonzero((labels >= 0) & (True if weights is None else weights > 0))
    if not len(rows):
        raise ValueError("No row of the table has a cluster, so there is nothing to draw.")
    rows = rows[sample_positions(len(rows), None if weights is None else weights[rows], size)]
    sample, labels = table.take(rows), labels[rows]
    sample = sample.with_weights(None) if isinstance(sample, Table) else sample
    means = mean_distances(model, sample, labels, workers)
    own, means = means[np.arange(len(rows)), labels], means[:, np.unique(labels)]
    means -= means.mean(axis=1, keepdims=True)
    means -= means.mean(axis=0)
    _, lengths, axes = np.linalg.svd(means, full_matrices=False)
    n_axes = min(int(np.count_nonzero(lengths > 1e-4 * lengths[0])), 2)
    points = np.zeros((len(rows), 2))
    for i, axis in enumerate(axes[:n_axes]):
        points[:, i] = means @ axis * np.sign(axis[np.abs(axis).argmax()])
    caption = "The two directions in which the clusters lie furthest apart."
    if n_axes < 2:
        points[:, 1] = np.sqrt(own)
        caption = (
            "Across: the direction between the clusters. Up: the distance from the own cluster."
        )
    elif len(lengths) > 3:
        caption += " Clusters that overlap here may differ in others."
    points = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-9)
    jitter = np.random.default_rng(0).normal(0, _JITTER, points.shape)
    return ClusterMap(np.clip(points, -4, 4) + jitter, labels, caption)
