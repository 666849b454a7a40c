"""What a row costs in each cluster before any of its cells is looked at."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from roughclust._arrays import Floats, Singles
from roughclust._core.categorical import LEAST_PROBABILITY
from roughclust._engine.centres import Parameters
from roughclust._engine.statistics import Statistics
from roughclust._engine.terms import Terms


@dataclass(frozen=True)
class Prior:
    """The prior of the distance models, under which no cluster is favoured."""

    def update(self, statistics: Statistics) -> Parameters:
        """Return the prior's parameters that fit the counted rows best."""
        return {}

    def costs(self, parameters: Parameters, n_clusters: int) -> Singles:
        """Return what any row costs in each cluster, as [cluster]."""
        return np.zeros(n_clusters, np.float32)

    def add_terms(self, parameters: Parameters, terms: Terms) -> None:
        """Add any costs that differ between rows."""

    def penalty(self, parameters: Parameters) -> float:
        """Return minus the log prior of its own parameters."""
        return 0.0

    def n_parameters(self, n_clusters: int) -> int:
        return 0


@dataclass(frozen=True)
class ClassShares(Prior):
    """The prior of a mixture: a row belongs to a class with the chance of that class's share."""

    key: ClassVar[str] = "priors"

    @classmethod
    def parameters(cls, shares: Floats) -> Parameters:
        return {cls.key: shares}

    def update(self, statistics: Statistics) -> Parameters:
        return self.parameters(statistics.sizes / statistics.sizes.sum())

    def costs(self, parameters: Parameters, n_clusters: int) -> Singles:
        return -np.log(np.maximum(parameters[self.key], LEAST_PROBABILITY)).astype(np.float32)

    def n_parameters(self, n_clusters: int) -> int:
        return n_clusters - 1
