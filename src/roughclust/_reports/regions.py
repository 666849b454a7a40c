"""Each cluster's certain rows and its boundary, as in Lingras and West's rough K-means."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from roughclust._arrays import Array, Codes, Floats, Indices
from roughclust._engine.memberships import Posterior
from roughclust._engine.model import Model
from roughclust._reports.separation import ratio
from roughclust._table.bags import AnyTable
from roughclust._workers import Workers, spans

_CHUNK_DISTANCES = 2**20
_MOST_CLUSTERS = 4_000  # since several arrays are [cluster, cluster]


class Region(NamedTuple):
    """The positions of the rows that are surely in a cluster, and of those that may be."""

    certain: Indices
    boundary: Indices


def regions_of(model: Model, table: AnyTable, confidence: float, workers: Workers) -> list[Region]:
    """Return the region of each cluster.

    A row may belong to another cluster unless the odds for its own against that one exceed
    `confidence / (1 − confidence)`. If it may belong to several, it is in the boundary of each.
    """
    if (k := model.n_clusters) > _MOST_CLUSTERS:
        raise ValueError(f"regions takes at most {_MOST_CLUSTERS:,} clusters, not {k:,}.")
    labels = model.labels(table, workers)
    if isinstance(model.rule.membership, Posterior):  # its excess costs are log odds already
        scales = np.ones((k, k))
    else:
        scales = _log_odds_scales(model, table, labels, workers)
    most_excess = logit(confidence) * scales  # [own cluster, other cluster]
    is_certain = np.zeros(len(labels), bool)
    boundary_rows: list[Array] = [np.zeros(0, np.int64)]
    boundary_clusters: list[Array] = [np.zeros(0, np.int64)]
    for rows, excess in _excess_costs(model, table, labels, workers):
        is_possible = excess <= most_excess[labels[rows]]
        is_certain[rows] = is_possible.sum(axis=1) == 1
        places, clusters = np.nonzero(is_possible & ~is_certain[rows, None])
        boundary_rows.append(rows[places])
        boundary_clusters.append(clusters)
    certain_rows = np.flatnonzero(is_certain)
    certain = _by_cluster(certain_rows, labels[certain_rows], k)
    boundaries = _by_cluster(np.concatenate(boundary_rows), np.concatenate(boundary_clusters), k)
    return list(map(Region, certain, boundaries))


def _by_cluster(rows: Indices, clusters: Array, k: int) -> list[Indices]:
    """Split the rows into one array for each cluster, keeping their order."""
    ends = np.bincount(clusters, minlength=k).cumsum()[:-1]
    return np.split(rows[np.argsort(clusters, kind="stable")].astype(np.int64), ends)


def _excess_costs(
    model: Model, table: AnyTable, labels: Codes, workers: Workers
) -> Iterator[tuple[Indices, Floats]]:
    """Yield chunks of the labelled rows, with their excess costs [row, cluster].

    An excess cost is how much more the row would cost in that cluster than in its own.
    """
    labelled = np.flatnonzero(labels >= 0)
    for start, stop in spans(len(labelled), max(_CHUNK_DISTANCES // model.n_clusters, 1)):
        rows = labelled[start:stop]
        costs = model.distances(table.take(rows), workers)
        yield rows, costs - costs[np.arange(len(rows)), labels[rows], None]


def _log_odds_scales(model: Model, table: AnyTable, labels: Codes, workers: Workers) -> Floats:
    """Return, as [cluster, cluster], the excess cost that is worth log odds of 1.

    As in linear discriminant analysis, that is the pooled variance of the two clusters' excess
    costs, divided by the distance between their means.
    """
    k = model.n_clusters
    sums, squares = np.zeros((2, k, k))
    for rows, excess in _excess_costs(model, table, labels, workers):
        np.add.at(sums, labels[rows], excess)
        np.add.at(squares, labels[rows], np.square(excess))
    sizes = np.bincount(labels[labels >= 0], minlength=k)[:, None].astype(float)
    means = ratio(sums, sizes)
    scatters = np.maximum(squares - means * sums, 0)
    pooled_variances = ratio(scatters + scatters.T, sizes + sizes.T)
    return ratio(pooled_variances, means + means.T)
