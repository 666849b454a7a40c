"""What the fuzzy models share: the fuzziness parameter, and its guard against collapse."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

from roughclust._arrays import Floats
from roughclust._checks import RandomState, check_number, is_auto, warn
from roughclust._engine.driver import Run, best_run, refine
from roughclust._engine.rules import Rule
from roughclust._engine.sources import Source, TableSource
from roughclust._table.selectors import Selector
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.cluster.base import RowClusterer
from roughclust.cluster.collapse import UNIFORM, ever_harder, has_collapsed, hold, is_cycling
from roughclust.cluster.soft import SoftScoring
from roughclust.cluster.starts import Starts
from roughclust.cluster.training import Training
from roughclust.exceptions import FitWarning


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
        tol: float = 1e-6,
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
        run = self._plain_run(starts, rule)
        self._warn_of_collapse(run, starts.training.source)
        return run

    def _plain_run(self, starts: Starts, rule: Rule) -> Run:
        """The fuzzy iteration. `init="auto"` starts it from the best hard run on a sample."""
        source, hard_rule = starts.training.source, self.hard_rule_type(rule.layout, rule.weights)
        if not starts.is_auto:
            seeds = starts.seeds(rule)

            def fit(rule: Rule) -> Run:
                return best_run(starts.refine(rule, rule.start(centres)) for centres in seeds)

            return self._tuned(fit, rule, source) or hold(fit(hard_rule), rule, source)

        draws = starts.draws(hard_rule)
        hard, sample = starts.search(draws), TableSource(draws.table, draws.workers)
        centres = rule.update(hard.statistics)
        first = self._tuned(lambda r: refine(sample, r, centres, starts.limits), rule, sample)
        final = first and self._tuned(
            lambda r: starts.finish(replace(first, rule=r)), first.rule, source
        )
        return final or hold(hard, rule, source)

    def _tuned(self, fit: Callable[[Rule], Run], rule: Rule, source: Source) -> Run | None:
        """The fit at a given fuzziness. For "auto", the softest one that works, if any does."""
        if not is_auto(self.fuzziness):
            return fit(rule)
        return next((run for run in ever_harder(fit, rule) if self._works(run, source)), None)

    def _works(self, run: Run, source: Source) -> bool:
        return not (has_collapsed(run, source) or is_cycling(run, source))

    def _warn_of_collapse(self, run: Run, source: Source) -> None:
        if not is_auto(self.fuzziness) and has_collapsed(run, source, UNIFORM):
            warn(
                f"At fuzziness={self.fuzziness} clusters collapse into each other, so rows share "
                "them near equally and labels mean little. Use fuzziness='auto'.",
                FitWarning,
            )

    def _label(self, table: Table, workers: Workers) -> None:
        super()._label(table, workers)
        self.memberships_ = self._model.memberships(table, workers)


def xie_beni_index(mean_cost: float, separation: float) -> float:
    return mean_cost / separation if separation else math.inf
