"""Latent class analysis: a mixture of independent levels and Gaussians, fitted by EM."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from roughclust._arrays import Floats, Singles
from roughclust._checks import RandomState, check_number
from roughclust._engine import passes
from roughclust._engine.centres import Centres, estimate, estimate_shares
from roughclust._engine.driver import Run, best_run, refine
from roughclust._engine.rules import Rule, ShareRule
from roughclust._engine.sources import TableSource
from roughclust._engine.statistics import Statistics
from roughclust._table.encode import blank_rows
from roughclust._table.selectors import Selector
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.cluster.krepresentatives import RepresentativeRule
from roughclust.cluster.mixed import MixedClusterer, balanced_gamma
from roughclust.cluster.soft import SoftScoring
from roughclust.cluster.starts import Starts
from roughclust.cluster.training import Training

# These keep every cost finite when smoothing is off.
_LEAST_SHARE = 1e-15
_LEAST_VARIANCE_SHARE = 1e-6


@dataclass(frozen=True, eq=False)
class LatentClassRule(ShareRule):
    """Costs are minus log densities, with the column weights as exponents."""

    fuzziness: float | None = 0.0
    smoothing: float = 0.0
    least_variances: Floats = field(default_factory=lambda: np.zeros(0))

    @property
    def unit(self) -> float:
        return 1.0

    def update(self, statistics: Statistics) -> Centres:
        centres, pooled = estimate(statistics), statistics.pooled()
        overall = pooled.squared_errors(estimate(pooled).means) / np.maximum(
            pooled.moments[0], 1e-200
        )
        extra = self.smoothing + 1e-200  # a cluster without any value gets the overall variance
        variances = (statistics.squared_errors(centres.means) + extra * overall) / (
            statistics.moments[0] + extra
        )
        return replace(
            centres,
            shares=estimate_shares(statistics, self.smoothing),
            variances=np.maximum(variances, self.least_variances[:, None]),
            priors=statistics.sizes / statistics.sizes.sum(),
        )

    def level_costs(self, centres: Centres) -> Floats:
        assert centres.shares is not None
        costs = -np.log(np.maximum(centres.shares, _LEAST_SHARE))
        # A gap that the fit never saw as a level says nothing, and must not drown the rest.
        gaps = self.layout.missing_slots
        costs[gaps[~centres.shares[gaps].any(axis=1)]] = 0
        return costs

    def base_costs(self, centres: Centres) -> Singles:
        assert centres.priors is not None
        return -np.log(np.maximum(centres.priors, _LEAST_SHARE)).astype(np.float32)

    def number_terms(self, centres: Centres) -> tuple[Floats, Floats]:
        assert centres.variances is not None
        weights = self.weights[self.layout.n_columns :, None]
        return weights / (2 * centres.variances), weights * np.log(
            2 * np.pi * centres.variances
        ) / 2

    def objective(self, centres: Centres, statistics: Statistics) -> float:
        return float(statistics.loss.sum())


class LatentClass(MixedClusterer, SoftScoring):
    """A mixture model: within a cluster, columns are independent and numbers are Gaussian.

    Level v costs −log p_v, memberships are posteriors, and `cost_` is minus the log-likelihood.
    EM starts from converged `KRepresentatives`. A pass costs O(k × rows × columns). Densities
    are those of the scaled numbers, so they do not depend on the user's units.

    Args:
        smoothing: The number of rows like the whole table's that are added to each cluster's
            shares and variances. With it, no variance falls below the column's own times the
            chance that two rows tie in it, so no cluster can sit on one repeated number.
            0 is plain maximum likelihood.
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
        with Workers(self.n_jobs) as workers:
            return passes.log_likelihoods(self._encode(X, workers), self._fitted.costs, workers)

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """−2 log-likelihood + parameters · ln(rows). The number of clusters with the least wins."""
        with Workers(self.n_jobs) as workers:
            table = self._encode_weighted(X, sample_weight, workers)
            blank = table.take(blank_rows(self.schema_, table))
            return self._bic(
                self._fitted.cost(table, workers), table.total_weight - blank.total_weight
            )

    def _bic(self, cost: float, n_rows: float) -> float:
        model = self._fitted
        if not n_rows:
            raise ValueError("BIC needs at least one row with a usable cell.")
        n_levels = np.count_nonzero(model.statistics.level_counts().any(axis=1))
        layout, k = model.schema.layout, len(model.order)
        n_parameters = k - 1 + k * (n_levels - layout.n_columns + 2 * layout.n_numbers)
        return float(2 * cost + n_parameters * math.log(n_rows))

    def _rule(self, training: Training, weights: Floats) -> Rule:
        smoothing = check_number("smoothing", self.smoothing, 0, 1e18)
        variances = np.array([c.scale.variance or 1 for c in training.schema.numeric if c.scale])
        ties = _tie_chances(training.table) if smoothing else 0
        return LatentClassRule(
            training.schema.layout,
            weights,
            smoothing=smoothing / training.dataset.weight_unit,
            least_variances=np.maximum(variances * np.maximum(ties, _LEAST_VARIANCE_SHARE), 1e-12),
        )

    def _best_run(self, starts: Starts, rule: Rule) -> Run:
        gamma = balanced_gamma(starts.training.schema, RepresentativeRule)
        hard = RepresentativeRule(rule.layout, rule.weights, gamma)
        if not starts.is_auto:
            runs = (starts.refine(hard, hard.start(seeds)) for seeds in starts.seeds(hard))
            return best_run(starts.refine(rule, rule.update(run.statistics)) for run in runs)
        draws = starts.draws(hard)
        centres = rule.update(starts.search(draws).statistics)
        sample = TableSource(draws.table, draws.workers)
        return starts.finish(refine(sample, rule, centres, starts.limits))


def _tie_chances(table: Table) -> Floats:
    """For each numeric column, the chance that two random rows hold the same number."""
    chances = []
    for numbers in table.numbers[:, : table.n_rows]:
        present = ~np.isnan(numbers)
        if table.weights is None:
            ordered = np.sort(numbers[present])
            ends = np.flatnonzero(ordered[1:] != ordered[:-1])
            counts = np.diff(ends, prepend=-1, append=len(ordered) - 1).astype(np.float64)
        else:
            codes = np.unique(numbers[present], return_inverse=True)[1]
            counts = np.bincount(codes, table.weights[present]).astype(np.float64)
        chances.append(np.square(counts).sum() / counts.sum() ** 2)
    return np.array(chances)
