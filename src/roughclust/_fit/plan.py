"""All that an estimator's parameters say about a fit, as plain data."""

from dataclasses import dataclass
from typing import Any

from roughclust._arrays import Floats
from roughclust._checks import RandomState
from roughclust._columns.kinds import Reading
from roughclust._engine.driver import Limits, Run
from roughclust._engine.rule import Rule
from roughclust._fit.search import Search
from roughclust._fit.training import Training


@dataclass(frozen=True)
class Method:
    """A kind of clustering, with the settings that only it has."""

    def adjust_weights(self, weights: Floats, training: Training) -> Floats:
        """Return the weights of the user's columns, given those that `feature_weights` asks for."""
        return weights

    def rule(self, training: Training, weights: Floats) -> Rule:
        """Return the rule to fit. `weights` are those of the encoded table's columns."""
        raise NotImplementedError

    def best_run(self, search: Search, rule: Rule) -> Run:
        """Search for the best clustering, and return its run on all rows."""
        return search.best_hard_run(rule)


@dataclass(frozen=True)
class FitPlan:
    """A checked description of one fit. `roughclust._fit.fit` carries it out."""

    name: str  # of the estimator, for messages and model files
    method: Method
    n_clusters: int
    reading: Reading
    init: Any  # "auto", the name of a random start, a seeder, or the user's centres
    n_init: int | None  # None leaves the number of starts to the search
    limits: Limits
    feature_weights: Any
    random_state: RandomState
    is_trial: bool = False  # whether it is one of many fits to compare, which get short searches
