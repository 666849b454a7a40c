"""Ordered levels, whose shares in a latent class mostly just lean up or down the scale."""

from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Self

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._columns.kinds import Column
from roughclust._engine.centres import Parameters
from roughclust._engine.families.base import FitContext
from roughclust._engine.families.levels import Categorical, distinctness
from roughclust._engine.statistics import NEGLIGIBLE, Statistics

_NEWTON_STEPS = 6
_MOST_SCORE = 4.0  # as far as scale="auto" lets a number go
_MOST_TILT = 1.0  # in one step, for each deviation
# Noise has a χ² near its degrees of freedom, and more when the classes were fitted to it.
_NOISE_IN_DEGREES = 2.0


@dataclass(frozen=True, eq=False)
class Ordinal(Categorical):
    """Categorical shares that smoothing pulls towards overall · e^(θ · score).

    `scores` places each level on a line, as [level, 1], with about mean 0 and variance 1 in the
    training table. A gap that is a level has no score.
    """

    name = "ordinal"

    scores: Floats | float = 0.0

    @classmethod
    def suits(cls, column: Column) -> bool:
        return column.kind.scores is not None and len(column.kind.scores) > 2

    @classmethod
    def for_fit(cls, columns: Indices, context: FitContext) -> Self:
        kinds = context.schema.each_used(attrgetter("kind"))[columns]
        scores = np.concatenate([kind.scores for kind in kinds])[:, None]
        family = cls(context.schema.layout, columns, context.smoothing, scores)
        counts = family.own(context.count_all()).counts[family._levels]
        means, variances = family._moments(counts + 1e-9)
        scores = (scores - family._per_level(means)) / family._per_level(variances**0.5)
        return replace(family, scores=scores.clip(-_MOST_SCORE, _MOST_SCORE))

    def update(self, statistics: Statistics) -> Parameters:
        """Keep only the part of the shares' departure from a plain lean that is beyond noise."""
        parameters, levels = super().update(statistics), self._levels
        if not self.smoothing:
            return parameters
        counts, shares = statistics.counts[levels], parameters["shares"][levels]
        leaning = self._tilted(statistics.pooled().shares()[levels], self._moments(shares)[0])
        expected = leaning * self._per_level(self._per_column(counts))
        deviations = np.square(counts - expected) / np.maximum(expected, 1.0)
        chi_squares = np.maximum(self._per_column(deviations).sum(axis=1), 1e-100)
        n_distinct = max(statistics.n_clusters * distinctness(statistics) - 1, 1)
        noise = self.smoothing * _NOISE_IN_DEGREES * n_distinct * (self.layout.missing_codes - 2)
        kept = self._per_level(1 - np.minimum(noise / chi_squares, 1))[:, None]
        parameters["shares"][levels] = leaning + kept * (shares - leaning)
        return parameters

    @cached_property
    def _levels(self) -> Indices:
        """The slots that are levels, and not gaps."""
        return np.delete(np.arange(self.layout.n_slots), self.layout.missing_slots)

    def _per_column(self, by_level: Floats) -> Floats:
        lengths = self.layout.missing_codes
        return np.add.reduceat(by_level, np.cumsum(lengths) - lengths, axis=0)

    def _per_level(self, by_column: Floats) -> Floats:
        return by_column.repeat(self.layout.missing_codes, axis=0)

    def _moments(self, amounts: Floats) -> tuple[Floats, Floats]:
        """Return the scores' means and variances under [level, cluster] counts or shares."""
        totals = np.maximum(self._per_column(amounts), NEGLIGIBLE)
        means = self._per_column(amounts * self.scores) / totals
        squares = self._per_column(amounts * self.scores**2) / totals
        return means, np.maximum(squares - means**2, 1e-9)

    def _tilted(self, overall: Floats, means: Floats) -> Floats:
        """Return the shares overall · e^(θ · score) that have these means, by Newton's method."""
        tilts = np.zeros(means.shape)
        for _ in range(_NEWTON_STEPS):
            now, variances = self._moments(overall * np.exp(self._per_level(tilts) * self.scores))
            tilts += np.clip((means - now) / variances, -_MOST_TILT, _MOST_TILT)
        amounts = overall * np.exp(self._per_level(tilts) * self.scores)
        return amounts / self._per_level(np.maximum(self._per_column(amounts), NEGLIGIBLE))
