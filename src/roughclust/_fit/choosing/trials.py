"""What `choose_k` measures at each k: a fit to the table, and fits to samples of it."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import entr, stdtrit
from sklearn.metrics import adjusted_rand_score

from roughclust._arrays import Codes, Floats, Indices
from roughclust._checks import is_auto
from roughclust._engine.driver import Limits
from roughclust._engine.families.distances import Representatives
from roughclust._engine.model import Model
from roughclust._engine.object_passes import ObjectPasses
from roughclust._fit.choosing import remarks, samples
from roughclust._fit.choosing.choice import Candidate
from roughclust._fit.distances import ObjectDistances, RowDistances
from roughclust._fit.fit import search_model
from roughclust._fit.latent.rows import Latent, LatentRows
from roughclust._fit.plan import FitPlan
from roughclust._fit.training import Training
from roughclust._reports.separation import variation
from roughclust._reports.silhouette import separation
from roughclust._reports.summary import Criteria
from roughclust._scoring.predict import posteriors_in_chunks
from roughclust._table.bags import Bags
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.exceptions import TooFewRowsError

# The scatter between shuffles is pooled over all k, with at least this many degrees of freedom.
_LEAST_FREEDOM = 16
_FALSE_ALARMS = 0.001  # the level of the test against shuffles, over all k
_ROUNDING = 1e-6
# Clusters of noise creep on for many passes, by steps far below the sampling error. So fits stop at
# this tolerance, except those to a whole table of up to this many rows.
_TRIAL_TOL, _EXACT_ROWS = 1e-4, 100_000
_QUICK_STEPS = 8  # the most updates of a fit in a `_Contest`
# BIC's choice counts as dependence if less than this share of its gain remains on the shuffles.
_MOST_SHUFFLED_GAIN = 0.5


class Trial(NamedTuple):
    """The fit at one k."""

    candidate: Candidate
    misfit: float  # a mixture's objective, or else a cost that only better clusters lower
    n_parameters: int  # 0 but for latent classes of rows, since objects leave most of theirs unused
    model: Model
    labels: Codes  # of the sample

    @property
    def k(self) -> int:
        return self.candidate.k


class _Outcome(NamedTuple):
    """How well one quick fit separates its rows."""

    silhouette: float
    explained: float
    evidence: float  # on which the contest is judged


class _Contest(NamedTuple):
    """One quick start on the sample, and one on each shuffled copy."""

    real: _Outcome
    shuffled: list[_Outcome]


class Trials:
    """Fits one plan at each k: to the `whole` table, to halves of a sample, and to its shuffles.

    The caller may give a sample of a long table as `whole`. To save time, latent classes get only
    the first start of their usual search, with its moves. The fits to `whole` get the full search
    if `is_thorough`, or if the user gave `n_init`.
    """

    def __init__(
        self,
        plan: FitPlan,
        whole: Training,
        weights: Floats,
        sample: Training,
        rng: np.random.Generator,
        is_thorough: bool,
    ) -> None:
        self.whole, self.weights, self.sample, self.rng = whole, weights, sample, rng
        order = rng.permutation(sample.table.n_rows)
        self.halves = [samples.take(sample, np.sort(h)) for h in np.array_split(order, 2) if len(h)]
        self.is_latent = isinstance(plan.method, Latent)
        self.short_plan = (
            replace(plan, n_init=1, is_trial=True)
            if self.is_latent and is_auto(plan.init)
            else plan
        )
        self.plan = plan if is_thorough or plan.n_init else self.short_plan
        self.labels_by_halves: dict[int, list[Codes]] = {1: []}  # of the sample, at each k

    def run(self, ks: Sequence[int], groups: list[Indices], workers: Workers) -> list[Trial]:
        """Try k = 1, and each of the others that the table has enough distinct rows for.

        The columns of each of the `groups` are shuffled as one.
        """
        n_shuffles = max(3, 1 + math.ceil(_LEAST_FREEDOM / sum(k > 1 for k in ks)))
        shuffles = [samples.shuffled(self.sample, groups, self.rng) for _ in range(n_shuffles)]
        trials: list[Trial] = []
        contests = []
        for k in workers.track(sorted({1, *ks}), "choose_k"):
            try:
                trials.append(self._measure(self._fit(self.plan, self.whole, k)))
            except TooFewRowsError:
                if not any(trial.k in ks for trial in trials):
                    raise
                break
            contests.append(self._contest(k, shuffles))
        wins = [False, *_beat_shuffled(contests[1:])]
        for i, trial in enumerate(trials):
            is_win = wins[i] or self._bic_finds_dependence(trial, trials[0], shuffles)
            silhouette, explained, _ = np.mean(contests[i].shuffled, axis=0).tolist()
            trials[i] = _with_shuffles(trial, silhouette, explained, is_win)
        return trials

    def beyond(self, last: Trial) -> list[Trial]:
        """Try one latent class more than the last trial, only to see whether the gains end there.

        That trial never beats the shuffles, and so is never chosen.
        """
        with suppress(TooFewRowsError):
            if self.is_latent:
                return [self._measure(self._fit(self.plan, self.whole, last.k + 1))]
        return []

    def with_model(self, trial: Trial, model: Model) -> Trial:
        """Return the trial with the figures of another fit of its k to the whole table."""
        old, new = trial.candidate, self._measure(model)
        return _with_shuffles(
            new._replace(candidate=new.candidate._replace(p_value=old.p_value)),
            old.shuffled_silhouette,
            old.shuffled_explained,
            old.beats_shuffled,
        )

    def is_one_cloud(self, chosen: Trial, trials: Iterable[Trial]) -> bool:
        """Return whether one Gaussian with a full covariance has as good an AIC as the chosen fit.

        The trial of one cluster may lack the correlations, if they are weak or very many. A full
        covariance can be slow, so it is only tried if the classes of some k up to the chosen one
        are slices of one scale.
        """
        method, rows = self.plan.method, self.sample.usable
        if not isinstance(method, LatentRows) or method.covariance == "diagonal":
            return False
        assert isinstance(rows, Table)
        coarser = (trial for trial in trials if 1 < trial.k <= chosen.k)
        if not any(remarks.is_one_scale(trial.model, rows, trial.labels) for trial in coarser):
            return False
        plan = replace(self.plan, method=replace(method, covariance="full"))
        cloud = self._measure(self._fit(plan, self.whole, 1))
        return (cloud.candidate.aic or 0) <= (chosen.candidate.aic or 0)

    def _fit(self, plan: FitPlan, training: Training, k: int) -> Model:
        is_exact = training is self.whole and training.usable.n_rows <= _EXACT_ROWS
        limits = replace(plan.limits, tol=max(plan.limits.tol, 0 if is_exact else _TRIAL_TOL))
        return search_model(replace(plan, n_clusters=k, limits=limits), training, self.weights)

    @cached_property
    def _quick_plan(self) -> FitPlan:
        """The plan of the fits in a `_Contest`: one start and a few steps.

        On noise, latent classes mostly end in one class but now and then do not, which a few
        shuffles cannot measure. A hard clustering always splits the rows, so it stands in for them.
        """
        plan, method = self.plan, self.plan.method
        limits = replace(plan.limits, max_iter=min(plan.limits.max_iter, _QUICK_STEPS))
        if self.is_latent:
            limits = Limits(_QUICK_STEPS, _TRIAL_TOL)
            coverage = None if is_auto(plan.init) else 0.0
            has_objects = self.whole.schema.layout.has_items
            method = ObjectDistances(coverage) if has_objects else RowDistances(Representatives)
        return replace(plan, method=method, n_init=1, limits=limits, is_trial=True)

    def _stability(self, labels: Codes, k: int) -> float:
        """Return the mean adjusted Rand index of the sample's labels with fits to its halves."""
        if k not in self.labels_by_halves:
            self.labels_by_halves[k] = []
            for half in self.halves:
                with suppress(TooFewRowsError):
                    model = self._fit(self.short_plan, half, k)
                    self.labels_by_halves[k].append(model.labels(self.sample.usable, half.workers))
        agreements = [adjusted_rand_score(labels, other) for other in self.labels_by_halves[k]]
        return float(np.mean(agreements or [1.0 if k == 1 else math.nan]))

    def _measure(self, model: Model) -> Trial:
        """Return the trial of a fit to the whole table, as yet without the shuffles' figures."""
        sample, k = self.sample, model.n_clusters
        labels, sizes = model.labels(sample.usable, sample.workers), model.statistics.sizes
        silhouette, explained = separation(model, sample.usable, labels, sample.workers)
        stability, smallest = self._stability(labels, k), float(sizes.min() / sizes.sum())
        candidate = Candidate(
            k, model.cost, silhouette, stability, smallest, None, explained, 0, 0, False, None
        )
        n_parameters, misfit = 0, model.cost
        if model.objective is not None:
            n_parameters, misfit = model.rule.n_parameters(model.statistics), model.objective
            aic, bic, adjusted_bic = Criteria.of(model.cost, n_parameters, sizes.sum())
            candidate = candidate._replace(
                log_likelihood=-model.cost,
                n_parameters=n_parameters,
                aic=aic,
                bic=bic,
                adjusted_bic=adjusted_bic,
                relative_entropy=_relative_entropy(model, self.whole),
            )
        elif isinstance(bags := sample.usable, Bags):  # tiny bags gain from every added centre
            misfit = model.rule.scatter(bags, ObjectPasses(bags, sample.workers).count(labels, k))
        elif not model.rule.is_hard:  # a fuzzy cost falls with k whatever the rows
            misfit = model.rule.scatter(self.whole.usable, model.statistics)
        return Trial(
            candidate, misfit, 0 if self.whole.typed.groups else n_parameters, model, labels
        )

    def _contest(self, k: int, shuffles: list[Training]) -> _Contest:
        """Make a quick fit of k clusters to the sample and to each shuffle, and measure them."""
        if k == 1:
            return _Contest(_Outcome(0, 0, 0), [_Outcome(0, 0, 0)])

        def measure(training: Training) -> _Outcome:
            try:
                model = self._fit(self._quick_plan, training, k)
            except TooFewRowsError:  # k clusters hold its few distinct rows perfectly
                return _Outcome(1, 1, 1)
            labels = model.labels(training.usable, training.workers)
            separated = separation(model, training.usable, labels, training.workers)
            if not training.typed.groups:
                return _Outcome(*separated, separated.explained)
            # Shuffled bags are all alike, so that a chance split explains much of their distances.
            between, total = variation(model.statistics)
            return _Outcome(*separated, float(between.sum() / (total.sum() or 1)))

        return _Contest(measure(self.sample), list(map(measure, shuffles)))

    def _bic_finds_dependence(self, trial: Trial, first: Trial, shuffles: list[Training]) -> bool:
        """Return whether BIC prefers this k to 1 because the columns depend on each other.

        BIC also adds classes to fit one skewed column, but those suit shuffled rows as well.
        """
        bic, first_bic = trial.candidate.bic, first.candidate.bic
        if bic is None or first_bic is None or bic >= first_bic:
            return False
        cost_of_one, cost_of_many = (
            sum(fit.model.count(shuffle.passes).loss.sum() for shuffle in shuffles)
            for fit in (first, trial)
        )
        growth = self.whole.usable.total_weight / sum(s.usable.total_weight for s in shuffles)
        # On other rows, each parameter loses about what it gained by chance on its own.
        shuffled_gain = (
            (cost_of_one - cost_of_many) * growth + trial.n_parameters - first.n_parameters
        )
        return bool(shuffled_gain < _MOST_SHUFFLED_GAIN * (first.model.cost - trial.model.cost))


def _relative_entropy(model: Model, training: Training) -> float:
    """Return 1 less the mean entropy of the rows' posteriors over ln k, as `summary` does."""
    if model.n_clusters == 1:
        return 1.0
    table, entropy = training.usable, 0.0
    for rows, posteriors in posteriors_in_chunks(model, table, training.workers):
        by_row = entr(posteriors).sum(axis=1)
        entropy += by_row.sum() if table.weights is None else by_row @ table.weights[rows]
    return float(1 - entropy / table.total_weight / math.log(model.n_clusters))


def _with_shuffles(trial: Trial, silhouette: float, explained: float, is_win: bool) -> Trial:
    candidate = trial.candidate._replace(
        shuffled_silhouette=silhouette, shuffled_explained=explained, beats_shuffled=is_win
    )
    return trial._replace(candidate=candidate)


def _beat_shuffled(contests: Sequence[_Contest]) -> list[bool]:
    """Return, at each k, whether a one-sided t test puts the real table above its shuffles."""
    if not contests:
        return []
    real = np.array([contest.real.evidence for contest in contests])
    shuffled = np.array(
        [[outcome.evidence for outcome in contest.shuffled] for contest in contests]
    )
    n_tests, n_shuffles = shuffled.shape
    error = math.sqrt(shuffled.var(axis=1, ddof=1).mean() * (1 + 1 / n_shuffles))
    margin = error * stdtrit(n_tests * (n_shuffles - 1), 1 - _FALSE_ALARMS / n_tests)
    return (real - shuffled.mean(axis=1) > margin + _ROUNDING).tolist()
