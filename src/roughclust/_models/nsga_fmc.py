"""NSGA-FMC: NSGA-II over fuzzy K-modes."""

from roughclust._engine.families.distances import LevelDistance, Modes
from roughclust._fit.evolution.objectives import compactness_and_fuzzy_separation
from roughclust._models.evolving import EvolvingClusterer
from roughclust._public import public


@public("roughclust.multiobjective")
class NSGAFMC(EvolvingClusterer):
    """`MOFCentroids`' operators around modes, with fuzzy compactness and separation as objectives.

    It minimises Σ_c (Σ u^f D / Σ u) and 1 / Σ μ^f D(c, l), where μ is the membership of mode l in
    each other mode c (reconstructed). From Yang, Kuo, Chien and others, "Non-dominated sorting
    genetic algorithm using fuzzy membership chromosome for categorical data clustering".

    Args:
        population_size: The number of solutions. "auto" is 50.
    """

    _objectives = compactness_and_fuzzy_separation
    _usual_population = 50
    _needs_mass = True

    def _distances(self) -> tuple[type[LevelDistance], type[LevelDistance]]:
        return Modes, Modes
