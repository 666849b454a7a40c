"""The families of K-modes, K-prototypes, K-representatives and the fuzzy models."""

import math
from typing import ClassVar

import numpy as np

from roughclust._arrays import Floats
from roughclust._engine.centres import Parameters, Seeds
from roughclust._engine.families.base import SAVED_MODES, CodedFamily, NumericFamily, Saved
from roughclust._engine.statistics import Statistics
from roughclust._engine.terms import Terms, one_hot


class Means(NumericFamily):
    """A number costs its squared distance from the cluster's mean, as in K-means."""

    name = "means"

    def update(self, statistics: Statistics) -> Parameters:
        return {"means": statistics.means()}

    def add_terms(self, parameters: Parameters, terms: Terms) -> None:
        terms.add_numbers(self.numbers, parameters["means"], 1.0, 0.0)

    def at_seeds(self, seeds: Seeds) -> Parameters:
        return {"means": seeds.means}


class LevelDistance(CodedFamily):
    """A distance between a level and a cluster's centre. It covers all coded columns."""

    # What a level costs in a cluster that holds just one row, of another level.
    mismatch: ClassVar[float] = 1.0

    def at_seeds(self, seeds: Seeds) -> Parameters:
        return {"modes": seeds.modes, "shares": one_hot(self.layout, seeds.modes)}

    def separation(self, parameters: Parameters, weights: Floats) -> float:
        """Return the least distance Σ w · ½ Σ |share − share′| between two centres."""
        shares, halves = self.shares(parameters), self.layout.per_slot(weights) / 2
        distances = (
            halves @ np.abs(shares[:, :c] - shares[:, c, None]) for c in range(1, shares.shape[1])
        )
        return min((float(to_earlier.min()) for to_earlier in distances), default=math.inf)


class Modes(LevelDistance):
    """A level costs 1 unless it is the cluster's mode, which is the only parameter."""

    name = "modes"

    def shares(self, parameters: Parameters) -> Floats:
        return one_hot(self.layout, parameters["modes"])

    def level_costs(self, parameters: Parameters) -> Floats:
        return 1 - self.shares(parameters)

    def update(self, statistics: Statistics) -> Parameters:
        return {"modes": statistics.modes()}

    def add_terms(self, parameters: Parameters, terms: Terms) -> None:
        terms.add_modes(parameters["modes"])  # comparing codes is far quicker than a look-up

    def at_seeds(self, seeds: Seeds) -> Parameters:
        return {"modes": seeds.modes}

    def movement(self, old: Parameters, new: Parameters, statistics: Statistics) -> Floats:
        """Return infinity where any mode changes, so that no tolerance ends the run there."""
        return np.where((old["modes"] != new["modes"]).any(axis=0), np.inf, 0.0)

    def separation(self, parameters: Parameters, weights: Floats) -> float:
        """Return the least total weight of the columns in which two centres' modes differ."""
        modes = parameters["modes"]
        distances = (
            weights @ (modes[:, :c] != modes[:, c, None]) for c in range(1, modes.shape[1])
        )
        return min((float(to_earlier.min()) for to_earlier in distances), default=math.inf)

    @property
    def saved(self) -> dict[str, Saved]:
        return {"modes": SAVED_MODES}


class Representatives(LevelDistance):
    """A level v costs its one-hot vector's squared distance from the shares p: 1 − 2 p_v + Σ p²."""

    name = "representatives"
    mismatch = 2.0

    def level_costs(self, parameters: Parameters) -> Floats:
        shares = parameters["shares"]
        norms = self.layout.per_slot(self.layout.per_column(np.square(shares)))
        return np.maximum(1 - 2 * shares + norms, 0)


class Centroids(LevelDistance):
    """A level costs 1 minus its share, as in Kim, Lee and Lee's fuzzy centroids."""

    name = "fuzzy-centroids"

    def level_costs(self, parameters: Parameters) -> Floats:
        return 1 - parameters["shares"]


class NgModes(LevelDistance):
    """The mode costs 1 minus its share, and any other level 1, as in Ng's variant of K-modes."""

    name = "ng"

    def level_costs(self, parameters: Parameters) -> Floats:
        return 1 - one_hot(self.layout, parameters["modes"]) * parameters["shares"]
