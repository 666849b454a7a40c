"""What the fuzzy models share: the fuzziness parameter, and its guard against collapse."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

from roughclust._arrays import Floats
from roughclust._checks import RandomState, check_number, is_auto, warn
from roughclust._engine.driver import Run, best_run, refine
from roughclust._engine.memberships import Fuzzy
from roughclust._engine.model import Model
from roughclust._engine.passes import Passes, TablePasses
from roughclust._engine.rules import Rule
from roughclust._fit.fuzziness import (
    UNIFORM,
    around_hard_centres,
    ever_harder,
    has_collapsed,
    is_cycling,
)
from roughclust._fit.search import Search
from roughclust._fit.training import Training
from roughclust._models.base import Clusterer, model_of
from roughclust._scoring.predict import Measure
from roughclust._sources.selectors import Selector
from roughclust.exceptions import FitWarning


class FuzzyClusterer(Clusterer):
    """The base of the fuzzy models.

    Args:
        fuzziness: The exponent f, above 1. "auto" takes 1.2, and halves its distance to 1 until
            the centres stay apart and memberships are far from uniform. If no fit does, the
            centres are those of a hard fit. A given value at which they collapse warns.

    Attributes:
        memberships_: The training rows' memberships, as [row, cluster].
        fuzziness_: The exponent that was used.
    """

    _usual_fuzziness: ClassVar[float]
    _hard_rule_type: ClassVar[type[Rule]] = Rule  # its best run starts `init="auto"`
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
        ordered: Any = None,
        multi: Any = None,
        gaps: Any = None,
        missing: Any = "skip",
        n_bins: int = 10,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._set_parameters(locals())

    def predict_proba(self, X: Any) -> Floats:
        """Each row's membership of each cluster. A row's memberships sum to 1."""
        return self._measure(Model.memberships, X)

    @property
    def fuzziness_(self) -> float:
        """The exponent that the fit used."""
        return model_of(self).rule.fuzziness

    def _rule(self, training: Training, weights: Floats) -> Rule:
        fuzziness = self._usual_fuzziness
        if not is_auto(self.fuzziness):
            fuzziness = check_number("fuzziness", self.fuzziness, 1, 50, strict=True)
        return self._rule_types[0](training.schema.layout, weights, membership=Fuzzy(fuzziness))

    def _best_run(self, search: Search, rule: Rule) -> Run:
        run = self._plain_run(search, rule)
        self._warn_of_collapse(run, search.training.passes)
        return run

    def _plain_run(self, search: Search, rule: Rule) -> Run:
        """The fuzzy iteration. `init="auto"` starts it from the best hard run on a sample."""
        passes, hard_rule = search.training.passes, self._hard_rule_type(rule.layout, rule.weights)
        if not search.is_auto:
            seeds = list(search.seeds(rule))

            def fit(rule: Rule) -> Run:
                return best_run(search.refine(rule, rule.start(centres)) for centres in seeds)

            return self._tuned(fit, rule, passes) or around_hard_centres(
                fit(hard_rule), rule, passes
            )

        draws = search.draws(hard_rule)
        hard, sample = search.on_sample(draws), TablePasses(draws.table, draws.workers)
        centres = rule.update(hard.statistics)
        first = self._tuned(lambda r: refine(sample, r, centres, search.limits), rule, sample)
        final = first and self._tuned(
            lambda r: search.finish(replace(first, rule=r)), first.rule, passes
        )
        return final or around_hard_centres(hard, rule, passes)

    def _tuned(self, fit: Callable[[Rule], Run], rule: Rule, passes: Passes) -> Run | None:
        """The fit at a given fuzziness. For "auto", the softest one that works, if any does."""
        if not is_auto(self.fuzziness):
            return fit(rule)
        return next((run for run in ever_harder(fit, rule) if self._works(run, passes)), None)

    def _works(self, run: Run, passes: Passes) -> bool:
        return not (has_collapsed(run, passes) or is_cycling(run, passes))

    def _warn_of_collapse(self, run: Run, passes: Passes) -> None:
        if not is_auto(self.fuzziness) and has_collapsed(run, passes, UNIFORM):
            warn(
                f"At fuzziness={self.fuzziness} clusters collapse into each other, so rows share "
                "them near equally and labels mean little. Use fuzziness='auto'.",
                FitWarning,
            )

    def _row_measures(self) -> dict[str, Measure]:
        return super()._row_measures() | {"memberships_": Model.memberships}


def xie_beni_index(mean_cost: float, separation: float) -> float:
    return mean_cost / separation if separation else math.inf
