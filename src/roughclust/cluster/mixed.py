"""What the models for mixed tables add: a scale for numbers, and their balance against levels."""

from dataclasses import replace
from typing import Any

from roughclust._arrays import Floats
from roughclust._checks import RandomState, check_choice, check_number, is_auto
from roughclust._engine.rules import Rule
from roughclust._table.roles import Reading
from roughclust._table.schema import Schema
from roughclust._table.selectors import Selector
from roughclust.cluster.base import RowClusterer
from roughclust.cluster.training import Training

# Halving an evenly spread numeric column saves 3/4 of its variance, and splitting on a balanced
# two-level column saves its shares 1/4 of a mismatch. At this ratio neither kind of noise wins.
_MISMATCH_IN_VARIANCES = 3.0


class MixedClusterer(RowClusterer):
    """The base of the models that keep numbers as numbers. `KPrototypes` documents it."""

    scale: str | None
    gamma: float | str

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-8,
        scale: str | None = "auto",
        gamma: float | str = "auto",
        feature_weights: Any = None,
        categorical: Selector = None,
        numeric: Selector = None,
        ignore: Selector = None,
        missing: str = "skip",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._set_parameters(locals())

    @property
    def gamma_(self) -> float:
        """The weight of the categorical columns that the fit used."""
        return self._fitted.rule.gamma

    def _reading(self) -> Reading:
        scale = self.scale
        if scale is not None:
            scale = check_choice("scale", scale, ["auto", "minmax", "standard"])
        return replace(super()._reading(), mixed=True, scale=scale)

    def _rule(self, training: Training, weights: Floats) -> Rule:
        if is_auto(self.gamma):
            gamma = balanced_gamma(training.schema, self.rule_type)
        else:
            gamma = check_number("gamma", self.gamma, 0, 1e24)
        return self.rule_type(training.schema.layout, weights, gamma)


def balanced_gamma(schema: Schema, rule_type: type[Rule]) -> float:
    variances = [column.scale.usual_variance for column in schema.numeric if column.scale]
    if not any(variances):
        return 1.0
    return _MISMATCH_IN_VARIANCES * sum(variances) / len(variances) / rule_type.mismatch
