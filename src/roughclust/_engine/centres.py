"""The parameters of a set of clusters, and the seeds from which they start."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Array, Codes, Floats, Indices
from roughclust._engine.statistics import Statistics
from roughclust._public import public
from roughclust._table.table import Table

# What one family, or the prior, has estimated. The last axis of each array is the cluster.
Parameters = Mapping[str, Array]


@dataclass(frozen=True)
class Centres:
    """The parameters of each family of a rule, in the rule's order, and those of its prior."""

    families: tuple[Parameters, ...]
    prior: Parameters

    def __len__(self) -> int:
        """Return the number of clusters."""
        return next(iter(self.families[0].values())).shape[-1]

    def take(self, clusters: Indices) -> "Centres":
        return _combine(lambda array: array.take(clusters, axis=-1), self)

    def replace_some(self, clusters: Indices, new: "Centres") -> "Centres":
        """Return a copy in which those clusters have the new centres."""

        def replaced(old: Array, some: Array) -> Array:
            copy = old.copy()
            copy[..., clusters] = some
            return copy

        return _combine(replaced, self, new)


def side_by_side(parts: Sequence[Centres]) -> Centres:
    """Return the clusters of all the parts, which must be of one rule, as one set."""
    return _combine(lambda *arrays: np.concatenate(arrays, axis=-1), *parts)


def _combine(function: Callable[..., Array], *parts: Centres) -> Centres:
    """Apply the function to the corresponding arrays of all the parts."""

    def each_array(*parameters: Parameters) -> Parameters:
        return {name: function(*(part[name] for part in parameters)) for name in parameters[0]}

    families = map(each_array, *(part.families for part in parts))
    return Centres(tuple(families), each_array(*(part.prior for part in parts)))


@dataclass(frozen=True)
class Seeds:
    """One typical row for each cluster, without gaps. Any rule of rows can start from these."""

    modes: Codes  # [coded column, cluster]
    means: Floats  # [number, cluster], scaled

    @classmethod
    def of(cls, statistics: Statistics, fallback: "Seeds | None" = None) -> "Seeds":
        """Return the modes and means of the counted clusters.

        Where a cluster has no value, it takes that of `fallback`, or else the whole table's.
        """
        if fallback is None:
            return cls(statistics.modes(), statistics.means())
        return cls(statistics.modes(fallback.modes), statistics.means(fallback.means))

    @classmethod
    def at_rows(cls, table: Table, rows: Indices, overall: "Seeds") -> "Seeds":
        """Return those rows as seeds. Their gaps take the values of the one `overall` seed."""
        codes, numbers = table.codes(rows), table.numbers[:, rows].astype(np.float64)
        is_gap = codes == table.layout.skipped_codes[:, None]
        return cls(
            np.where(is_gap, overall.modes, codes),
            np.where(np.isnan(numbers), overall.means, numbers),
        )

    def __len__(self) -> int:
        return self.modes.shape[1]

    def take(self, clusters: Indices) -> "Seeds":
        return Seeds(self.modes.take(clusters, axis=1), self.means.take(clusters, axis=1))

    def followed_by(self, other: "Seeds") -> "Seeds":
        return Seeds(np.hstack([self.modes, other.modes]), np.hstack([self.means, other.means]))


@public("roughclust.multiobjective")
class Solution(NamedTuple):
    """One solution of the Pareto front, measured on the sample that it evolved on."""

    compactness: float  # F = Σ u^f D, scaled from the sample to the table
    xie_beni: float
    confidence: float  # the mean over rows of the largest membership
    separation: float  # the least distance between two centres


class Front(NamedTuple):
    """The solutions that an evolutionary search ended with, and the position of the one in use."""

    solutions: tuple[Solution, ...]
    centres: tuple[Centres, ...]
    adopted: int
