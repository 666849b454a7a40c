"""Cluster centres, and the estimates that build them from statistics."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats, Indices
from roughclust._engine.statistics import Statistics
from roughclust._public import public

# Soft memberships leave traces of weight everywhere; less than this says nothing of a column.
_NEGLIGIBLE = 1e-200


@dataclass(frozen=True)
class Centres:
    """The last axis is the cluster. Rules of rows have modes and means, and some have more."""

    modes: Codes  # [column, cluster]
    means: Floats  # [column, cluster], scaled
    shares: Floats | None = None  # [slot, cluster]
    variances: Floats | None = None  # [column, cluster]
    priors: Floats | None = None  # [cluster]
    correlations: Floats | None = None  # [pair of bundled numbers, cluster]

    def __len__(self) -> int:
        return self.modes.shape[1]

    def take(self, clusters: Indices) -> "Centres":
        parts = (getattr(self, field.name) for field in fields(self))
        return Centres(*(None if part is None else part.take(clusters, axis=-1) for part in parts))  # type: ignore[arg-type]

    def replace_some(self, clusters: Indices, new: "Centres") -> "Centres":
        """A copy in which those clusters have the new centres."""
        copy = self.take(np.arange(len(self)))
        for field in fields(self):
            if (part := getattr(copy, field.name)) is not None:
                part[..., clusters] = getattr(new, field.name)
        return copy


def side_by_side(parts: Sequence[Centres]) -> Centres:
    arrays = ([getattr(part, field.name) for part in parts] for field in fields(Centres))
    return Centres(*(None if a[0] is None else np.concatenate(a, axis=-1) for a in arrays))  # type: ignore[arg-type]


@public("roughclust.multiobjective")
class Solution(NamedTuple):
    """A member of the front, measured on the sample that it evolved on."""

    compactness: float  # F = Σ u^f D, scaled from the sample to the table
    xie_beni: float
    confidence: float  # the mean over rows of the largest membership
    separation: float  # the least distance between two centres


class Front(NamedTuple):
    """The solutions that an evolutionary search ended with, and the position of the one in use."""

    solutions: tuple[Solution, ...]
    centres: tuple[Centres, ...]
    adopted: int


def estimate(statistics: Statistics, fallback: Centres | None = None) -> Centres:
    """Modes and means. A cluster with no value in a column takes the fallback's, or the table's."""
    modes, _, totals = statistics.modes
    seen, sums, _ = statistics.moments
    has_level, has_number = totals > _NEGLIGIBLE, seen > _NEGLIGIBLE
    if has_level.all() and has_number.all():
        return Centres(modes, sums / seen)
    means = np.divide(sums, seen, out=np.zeros(sums.shape), where=has_number)
    if fallback is None and modes.shape[1] == 1:
        return Centres(modes, means)
    fallback = fallback or estimate(statistics.pooled())
    return Centres(
        np.where(has_level, modes, fallback.modes), np.where(has_number, means, fallback.means)
    )


def estimate_shares(statistics: Statistics, smoothing: Floats | float = 0.0) -> Floats:
    """Each level's share of its column, after adding `smoothing` rows like the whole table's.

    A cluster with no value in a column takes the whole table's shares.
    """
    layout, counts = statistics.layout, statistics.level_counts()
    totals = layout.per_column(counts)
    extra = np.where(totals > _NEGLIGIBLE, smoothing, 1.0)
    if extra.any():
        pooled = np.maximum(totals.sum(axis=1, keepdims=True), _NEGLIGIBLE)
        counts += counts.sum(axis=1, keepdims=True) * layout.per_slot(extra / pooled)
    return counts / layout.per_slot(totals + extra)
