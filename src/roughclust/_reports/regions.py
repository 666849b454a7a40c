"""Each cluster's certain rows and its boundary, as in Lingras and West's rough K-means."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from roughclust._arrays import Array, Codes, Floats, Indices
from roughclust._engine.memberships import Posterior
from roughclust._engine.model import Model
from roughclust._reports.describe import ratio
from roughclust._table.bags import AnyTable
from roughclust._workers import Workers, spans

_CHUNK_DISTANCES = 2**20
MOST_CLUSTERS = 4_000
_NONE: Array = np.zeros(0, np.int64)


class Region(NamedTuple):
    """The positions of the rows that are surely in a cluster, and of those that may be."""

    certain: Indices
    boundary: Indices


def regions_of(model: Model, table: AnyTable, confidence: float, workers: Workers) -> list[Region]:
    labels, k = model.labels(table, workers), model.n_clusters
    if k > MOST_CLUSTERS:
        raise ValueError(f"regions takes at most {MOST_CLUSTERS:,} clusters, not {k:,}.")
    is_latent = isinstance(model.rule.membership, Posterior)
    reaches = logit(confidence) * (
        np.ones((k, k)) if is_latent else _scales(model, table, labels, workers)
    )
    is_certain, rows, clusters = np.zeros(len(labels), bool), [_NONE], [_NONE]
    for own, leads in _leads(model, table, labels, workers):
        is_possible = leads <= reaches[labels[own]]
        is_certain[own] = is_possible.sum(axis=1) == 1
        places, possible = np.nonzero(is_possible & ~is_certain[own, None])
        rows.append(own[places])
        clusters.append(possible)
    certain = np.flatnonzero(is_certain)
    both = (certain, labels[certain]), (np.concatenate(rows), np.concatenate(clusters))
    return list(map(Region, *(_by_cluster(own, labels, k) for own, labels in both)))


def _by_cluster(rows: Indices, clusters: Array, k: int) -> list[Indices]:
    ends = np.bincount(clusters, minlength=k).cumsum()[:-1]
    return np.split(rows[np.argsort(clusters, kind="stable")].astype(np.int64), ends)


def _leads(
    model: Model, table: AnyTable, labels: Codes, workers: Workers
) -> Iterator[tuple[Indices, Floats]]:
    """Some rows, and how much more they would cost in each cluster than in their own."""
    labelled = np.flatnonzero(labels >= 0)
    for start, stop in spans(len(labelled), max(_CHUNK_DISTANCES // model.n_clusters, 1)):
        costs = model.distances(table.take(rows := labelled[start:stop]), workers)
        yield rows, costs - costs[np.arange(len(rows)), labels[rows], None]


def _scales(model: Model, table: AnyTable, labels: Codes, workers: Workers) -> Floats:
    """For two clusters, the lead that is worth log odds of 1.

    That is as in discriminant analysis: the variance of their rows' leads, over the distance
    between the two means.
    """
    k = model.n_clusters
    sums, squares = np.zeros((2, k, k))
    for rows, leads in _leads(model, table, labels, workers):
        np.add.at(sums, labels[rows], leads)
        np.add.at(squares, labels[rows], np.square(leads))
    sizes = np.bincount(labels[labels >= 0], minlength=k)[:, None].astype(float)
    means = ratio(sums, sizes)
    scatters = np.maximum(squares - means * sums, 0)
    return ratio(ratio(scatters + scatters.T, sizes + sizes.T), means + means.T)
