"""Two ways in which stable clusters may still say little: one scale, or one column."""

from collections.abc import Hashable
from itertools import pairwise

import numpy as np

from roughclust._arrays import Array, Codes, Floats
from roughclust._engine.model import Model
from roughclust._table.table import Table

# Thresholds on shares: of a variance, of a window's rows, or Goodman and Kruskal's τ.
_NEARLY_ALL, _MOST, _HALF = 0.9, 0.7, 0.5
_BINS = 20  # of equal counts, into which a number is cut


def restated_column(model: Model, table: Table, labels: Codes) -> Hashable | None:
    """Return the name of the column that nearly decides the cluster, if no other comes close."""
    taus: dict[Hashable, float] = {}
    for i, column in enumerate(model.schema.used):
        cells = table.column(i) if i < table.layout.n_columns else _bins(table.column(i))
        taus[column.name] = max(taus.get(column.name, 0), _tau(cells, labels))
    first, *others = sorted(taus, key=taus.__getitem__, reverse=True)
    twins = next(column.twins for column in model.schema.used if column.name == first)
    rest = [taus[name] for name in others if name not in twins]
    return first if taus[first] >= _NEARLY_ALL and max(rest, default=1) < _HALF else None


def is_one_scale(model: Model, table: Table, labels: Codes) -> bool:
    """Return whether the clusters are only slices of one scale, such as low, middle and high.

    They are if their means lie nearly on a line, the rows' density along it has no dip between two
    means, and a row's place on it mostly decides its cluster.
    """
    clusters, sizes = np.unique(labels, return_counts=True)
    averaging = (labels[:, None] == clusters) / sizes  # [row, cluster]
    products = _products_with_means(model, table, averaging)
    roots = np.sqrt(sizes)
    variances, axes = np.linalg.eigh(roots[:, None] * (averaging.T @ products) * roots)
    if variances[-1] <= _NEARLY_ALL * variances.sum():
        return False
    places = products @ (roots * axes[:, -1])  # of the rows, on the means' first principal axis
    for low, high in pairwise(np.sort(places @ averaging)):
        # Three windows of one width: around each mean, and halfway between them.
        edges = low + (high - low) * np.array([-0.25, 0.25, 0.75, 1.25])
        left, middle, right = np.histogram(places, edges)[0]
        # In one log-concave hump, such as a normal one, the middle is at least the geometric mean.
        if middle <= _MOST * np.sqrt(left * right):
            return False
    return _tau(_bins(places), labels) >= _MOST


def _bins(numbers: Array) -> Array:
    """Cut the numbers into bins of equal counts, and return each one's bin, or −1 for a gap."""
    edges = np.sort(numbers)[:: -(-len(numbers) // _BINS)]
    return np.where(np.isnan(numbers), -1, np.searchsorted(edges, numbers, "right"))


def _tau(cells: Array, labels: Codes) -> float:
    """Return Goodman and Kruskal's τ of the cluster given the cell.

    It counts pairs of different rows, so that a column of many rare levels tells nothing by chance.
    """
    counts = np.zeros((int(cells.max()) + 2, labels.max() + 1))
    np.add.at(counts, (cells.astype(np.int64) + 1, labels), 1)

    def agreement(counts: Floats) -> float:
        others = np.maximum(counts.sum(axis=-1, keepdims=True) - 1, 1)
        return float((counts * (counts - 1) / others).sum() / len(labels))

    by_chance = agreement(counts.sum(axis=0))
    return (agreement(counts) - by_chance) / (1 - by_chance) if by_chance < 1 else 0.0


def _products_with_means(model: Model, table: Table, averaging: Floats) -> Floats:
    """Return the inner product of each row with each cluster's mean, as [row, cluster].

    `averaging` is [row, cluster], with 1 / size in each row's own cluster. Numbers and ordered
    levels are standardised. Other levels have the χ² metric, as in correspondence analysis. A gap
    stands at the table's mean.
    """
    products = np.zeros(averaging.shape)
    for i, column in enumerate(model.schema.used):
        rows = np.flatnonzero(~table.is_gap(i))
        cells, scores = table.column(i)[rows], column.kind.scores
        if not len(rows) or cells.min() == cells.max():
            continue
        if i < table.layout.n_columns and scores is None:
            shares = np.zeros((int(cells.max()) + 1, averaging.shape[1]))
            np.add.at(shares, cells, averaging[rows])
            part = shares[cells] * (len(rows) / np.bincount(cells)[cells, None]) - shares.sum(0)
        else:
            values = cells.astype(np.float64) if scores is None else scores[cells]
            standard = (values - values.mean()) / values.std()
            part = np.outer(standard, standard @ averaging[rows])
        products[rows] += model.rule.weights[i] * part
    return products
