"""What the fuzzy models share: the fuzziness parameter, and its guard against collapse."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from roughclust._arrays import Floats
from roughclust._checks import RandomState, check_number, is_auto, warn
from roughclust._engine.driver import Run, refine
from roughclust._engine.rules import Rule
from roughclust._engine.sources import Source, TableSource
from roughclust._table.selectors import Selector
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.cluster.base import RowClusterer
from roughclust.cluster.soft import SoftScoring
from roughclust.cluster.starts import Starts
from roughclust.cluster.training import Training
from roughclust.exceptions import FitWarning

_MOST_HALVINGS = 10
# Clusters have collapsed if the nearest two centres keep less than this share of the distance
# that their own rows' centres have, or if the largest memberships average less than this over k.
_LEAST_SEPARATION = 0.5
_LEAST_CONFIDENCE = 1.2


class FuzzyClusterer(RowClusterer, SoftScoring):
    """The base of the fuzzy models. `FuzzyCentroids` documents it."""

    usual_fuzziness: ClassVar[float]
    hard_rule_type: ClassVar[type[Rule]] = Rule  # its best run starts `init="auto"`
    fuzziness: float | str

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        fuzziness: float | str = "auto",
        init: Any = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-8,
        feature_weights: Any = None,
        categorical: Selector = None,
        numeric: Selector = None,
        ignore: Selector = None,
        missing: str = "skip",
        n_bins: int = 10,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._set_parameters(locals())

    @property
    def fuzziness_(self) -> float:
        """The exponent that the fit used."""
        fuzziness = self._fitted.rule.fuzziness
        assert fuzziness
        return fuzziness

    def _rule(self, training: Training, weights: Floats) -> Rule:
        fuzziness = self.usual_fuzziness
        if not is_auto(self.fuzziness):
            fuzziness = check_number("fuzziness", self.fuzziness, 1, 50, strict=True)
        return self.rule_type(training.schema.layout, weights, fuzziness=fuzziness)

    def _best_run(self, starts: Starts, rule: Rule) -> Run:
        source = starts.training.source
        if not (starts.is_auto or is_auto(self.fuzziness)):
            return self._keep_apart(starts.best_run, rule, source)
        on_sample = self._run_on_sample(starts, rule)
        if not starts.is_auto:
            return self._keep_apart(starts.best_run, on_sample.rule, source)
        return self._keep_apart(
            lambda r: starts.finish(replace(on_sample, rule=r)), on_sample.rule, source
        )

    def _run_on_sample(self, starts: Starts, rule: Rule) -> Run:
        """A fuzzy run from the best hard one. Its rule has the fuzziness that the sample bears."""
        draws = starts.draws(self.hard_rule_type(rule.layout, rule.weights))
        centres = rule.update(starts.search(draws).statistics)
        sample = TableSource(draws.table, draws.workers)
        return self._keep_apart(
            lambda r: refine(sample, r, centres, starts.limits), rule, sample, False
        )

    def _keep_apart(
        self, fit: Callable[[Rule], Run], rule: Rule, source: Source, warns: bool = True
    ) -> Run:
        """The fit under this rule or, if fuzziness is "auto", a harder one that stays apart."""
        for _ in range(_MOST_HALVINGS if is_auto(self.fuzziness) else 1):
            run = fit(rule)
            if not has_collapsed(run, source):
                return run
            assert rule.fuzziness
            rule = replace(rule, fuzziness=(1 + rule.fuzziness) / 2)
        if warns:
            fix = "Lower n_clusters" if is_auto(self.fuzziness) else "Use fuzziness='auto'"
            warn(
                f"At fuzziness={run.rule.fuzziness:.5g} the clusters collapse into each other, so "
                f"memberships are near uniform and labels mean little. {fix}.",
                FitWarning,
            )
        return run

    def _label(self, table: Table, workers: Workers) -> None:
        super()._label(table, workers)
        self.memberships_ = self._model.memberships(table, workers)


def has_collapsed(run: Run, source: Source) -> bool:
    rule, k = run.rule, len(run.centres)
    if k == 1:
        return False
    confidence = run.statistics.confidence.sum() / run.statistics.mass.sum()
    if confidence < _LEAST_CONFIDENCE / k:
        return True
    hardened = source.assign(rule, run.centres)
    least = _LEAST_SEPARATION * rule.separation(rule.update(hardened))
    return not np.all(hardened.sizes) or rule.separation(run.centres) <= least


def xie_beni_index(mean_cost: float, separation: float) -> float:
    return mean_cost / separation if separation else math.inf
