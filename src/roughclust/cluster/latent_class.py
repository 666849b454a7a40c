"""Latent class analysis: a mixture of independent levels and Gaussians, fitted by EM."""

import math
from typing import Any

import numpy as np

from roughclust._arrays import Floats
from roughclust._checks import RandomState, check_number
from roughclust._engine.centres import Centres
from roughclust._engine.driver import Limits, Run, best_run, refine
from roughclust._engine.model import Model
from roughclust._engine.rules import Rule
from roughclust._engine.sources import TableSource
from roughclust._table.selectors import Selector
from roughclust.cluster.krepresentatives import RepresentativeRule
from roughclust.cluster.latent_rule import LEAST_VARIANCE_SHARE, LatentClassRule, tie_chances
from roughclust.cluster.mixed import MixedClusterer, balanced_gamma
from roughclust.cluster.soft import SoftScoring
from roughclust.cluster.starts import Starts
from roughclust.cluster.training import Training
from roughclust.exceptions import TooFewRowsError
from roughclust.seeding.draws import Draws

_WARM_UP_STEPS = 10
_MARGIN = 0.25  # in log-likelihood, for each parameter of one cluster
_SAMPLE_SLACK = 100  # starts are compared at this many times the tolerance


class LatentClass(MixedClusterer, SoftScoring):
    """A mixture model: within a cluster, columns are independent and numbers are Gaussian.

    Level v costs −log p_v, memberships are posteriors, and `cost_` is minus the log-likelihood.
    EM starts from converged `KRepresentatives`. A pass costs O(k × rows × columns). Densities
    are those of the scaled numbers, so they do not depend on the user's units.

    Args:
        smoothing: How hard estimates are pulled towards the whole table's; 0 is plain maximum
            likelihood. It adds that many rows to each cluster, and shrinks the categorical
            columns whose χ² is more likely noise than the others'. With it, no variance falls
            below the column's own times the chance that two rows tie in it, so no cluster can sit
            on one repeated number.
        feature_weights: As in `KModes`; each column's density is raised to its weight.
        n_clusters, init, n_init, max_iter, tol, scale, categorical, numeric, ignore, missing,
            random_state, n_jobs, verbose: As in `KPrototypes`.
    """

    smoothing: float

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "auto",
        n_init: int | str = "auto",
        max_iter: int = 1000,
        tol: float = 1e-8,
        smoothing: float = 1.0,
        scale: str | None = "auto",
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

    def score_samples(self, X: Any) -> Floats:
        """Each row's log-likelihood. Gaps are marginalised, so a blank row has 0."""
        return self._scorer(Model.log_likelihoods)(X)

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """−2 log-likelihood + parameters · ln(rows). The number of clusters with the least wins."""
        statistics = self._count(X, sample_weight)
        return self._bic(statistics.loss.sum(), statistics.mass.sum())

    def _bic(self, cost: float, n_rows: float) -> float:
        model = self._fitted
        if not n_rows:
            raise ValueError("BIC needs at least one row with a usable cell.")
        assert isinstance(model.rule, LatentClassRule)
        n_parameters = len(model.order) * model.rule.cluster_parameters(model.statistics) - 1
        return float(2 * cost + n_parameters * math.log(n_rows))

    def _rule(self, training: Training, weights: Floats) -> Rule:
        smoothing = check_number("smoothing", self.smoothing, 0, 1e18)
        variances = np.array(
            [c.scale.usual_variance or 1 for c in training.schema.numeric if c.scale]
        )
        ties = tie_chances(training.table) if smoothing else 0
        return LatentClassRule(
            training.schema.layout,
            weights,
            smoothing=smoothing / training.dataset.weight_unit,
            least_variances=np.maximum(variances * np.maximum(ties, LEAST_VARIANCE_SHARE), 1e-12),
        )

    def _best_run(self, starts: Starts, rule: Rule) -> Run:
        gamma = balanced_gamma(starts.training.schema, RepresentativeRule)
        hard = RepresentativeRule(rule.layout, rule.weights, gamma)
        if not starts.is_auto:
            runs = (starts.refine(hard, hard.start(seeds)) for seeds in starts.seeds(hard))
            return best_run(starts.refine(rule, rule.update(run.statistics)) for run in runs)
        draws = starts.draws(hard)
        sample = TableSource(draws.table, draws.workers)
        limits = Limits(starts.limits.max_iter, _SAMPLE_SLACK * starts.limits.tol)
        best = refine(sample, rule, rule.update(starts.search(draws).statistics), limits)
        assert isinstance(rule, LatentClassRule)
        if starts.n_init != 1 and (
            centres := _merged_start(rule, draws, starts.n_clusters, limits)
        ):
            merged = refine(sample, rule, centres, limits)
            # The better likelihood is often the worse partition, unless it is clearly better.
            margin = _MARGIN * rule.smoothing * rule.cluster_parameters(best.statistics)
            if merged.cost < best.cost - margin:
                best = merged
        return starts.finish(best)


def _merged_start(
    rule: LatentClassRule, draws: Draws, n_clusters: int, limits: Limits
) -> Centres | None:
    """Twice the clusters, merged down. K-means starts favour equal sizes, and this does not."""
    sample, hard = TableSource(draws.table, draws.workers), draws.rule
    try:
        run = refine(sample, hard, hard.start(draws.greedy(2 * n_clusters)), limits)
    except TooFewRowsError:
        return None
    run = refine(sample, rule, rule.update(run.statistics), Limits(_WARM_UP_STEPS, limits.tol))
    return rule.update(rule.merge_down(run.statistics, n_clusters))
