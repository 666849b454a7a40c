"""`choose_k`: fits at each k, set against fits to shuffled columns."""

import math
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from roughclust._arrays import Codes, Floats
from roughclust._checks import check_count, make_generator, warn
from roughclust._engine.model import Model
from roughclust._models.base import Clusterer, fit_model, fit_to, model_of, read_for, weigh_columns
from roughclust._models.krepresentatives import KRepresentatives
from roughclust._models.latent_class import LatentClass, bic
from roughclust._search.draws import gives_centres
from roughclust._search.training import Training
from roughclust._selection import samples
from roughclust._selection.choice import NO_STRUCTURE, Candidate, KChoice
from roughclust._uses.silhouette import separation
from roughclust._workers import Workers
from roughclust.exceptions import FitWarning, RoughclustWarning, TooFewRowsError

_SAMPLE_SIZE = 4_000
_SAMPLE_SIZE_A_CLUSTER = 100
# The scatter between shuffles is pooled over all k, with at least this many degrees of freedom.
_LEAST_FREEDOM = 16
_FALSE_ALARMS = 0.001
_ROUNDING = 1e-6
_NEAR_TIE = 0.1
# Clusters of noise creep on for many passes, by steps far below the sampling error.
_TRIAL_TOL = 1e-5
_HARD_TRIAL_TOL = 1e-4


class Measures(NamedTuple):
    """Of one fit, on the sample that it was fitted to. `Candidate` explains them."""

    labels: Codes
    cost: float
    silhouette: float
    smallest: float
    explained: float
    bic: float | None = None


class _Trial(NamedTuple):
    k: int
    real: Measures
    shuffled: list[Measures]
    stability: float
    weight: float


def choose_k(
    model: Any,
    X: Any,
    ks: Iterable[int] = range(2, 11),
    *,
    sample_weight: Any = None,
    sample_size: int | None = None,
) -> KChoice:
    """Compare numbers of clusters on a sample, and fit the best to all rows.

    Each k is fitted to the sample, to its two halves, and to a few copies whose columns are
    shuffled apart. It beats those if its clusters explain more of the dispersion than chance
    allows. Of the k that do, the best has the silhouette furthest above theirs, and near ties
    go to the one that explains most and is stable. If none does, this warns and `best_k` is 1.
    All trials share one encoding, and memory is linear in rows.

    Args:
        model: Any model of this package. It is copied, and its `n_clusters` is not used. Its
            `random_state` also seeds the sample and the shuffles.
        ks: The numbers of clusters to try.
        sample_weight: As in the model's `fit`.
        sample_size: The most rows, or objects, on which to compare. By default 4,000, or 100 for
            each cluster of the largest k if that is more.
    """
    if not isinstance(model, Clusterer):
        raise TypeError(f"choose_k needs a roughclust model, such as KModes(), not {model!r}.")
    if gives_centres(model.init):
        raise ValueError("Centres given as init fix the number of clusters. Use init='auto'.")
    ks = _check_ks(ks)
    if sample_size is None:
        sample_size = max(_SAMPLE_SIZE, _SAMPLE_SIZE_A_CLUSTER * ks[-1])
    sample_size = check_count("sample_size", sample_size, least=2 * ks[-1])
    rng = make_generator(model.random_state)
    with Workers(model.n_jobs, model.verbose) as workers:
        largest = clone(model).set_params(n_clusters=ks[-1])
        whole = read_for(largest, X, sample_weight, workers)
        if len(used := whole.schema.in_use) == 1 and whole.schema.group is None:
            raise ValueError(
                f"choose_k shuffles columns apart, so it needs two, but only {used[0].name!r} is "
                "in use. Add columns, or compare fits with metrics.silhouette."
            )
        # Default weights can depend on k, but silhouettes need one distance to be comparable.
        weights, sample = weigh_columns(largest, whole), samples.draw(whole, sample_size, rng)
        with warnings.catch_warnings():
            # Too many clusters, or clusters of noise, are bound to collapse or drift.
            warnings.simplefilter("ignore", RoughclustWarning)
            trials = _run_trials(model, weights, sample, ks, rng, workers)
        wins = _beat_shuffled(trials)
        candidates = [_candidate(*pair) for pair in zip(trials, wins, strict=True)]
        best_k = _best(candidates)
        best_model = clone(model).set_params(n_clusters=best_k)
        if model.feature_weights is None:
            weights = weigh_columns(best_model, whole)
        fit_to(best_model, whole, weights)
    if best_k == 1:
        warn(NO_STRUCTURE, FitWarning)
    growth = model_of(best_model).statistics.sizes.sum() / trials[0].weight
    table = tuple(
        candidate._replace(cost=float(candidate.cost * growth)) for candidate in candidates
    )
    return KChoice(table, best_k, best_model, sample.table.n_rows)


def _check_ks(ks: Any) -> list[int]:
    counts = sorted({check_count("Each k", k) for k in ks}) if isinstance(ks, Iterable) else []
    if max(counts, default=1) < 2:
        raise ValueError(
            f"ks must list numbers of clusters above 1, such as range(2, 11), not {ks!r}."
        )
    return counts


def _run_trials(
    estimator: Clusterer,
    weights: Floats,
    sample: Training,
    ks: Sequence[int],
    rng: np.random.Generator,
    workers: Workers,
) -> list[_Trial]:
    order = rng.permutation(sample.table.n_rows)
    halves = [samples.take(sample, np.sort(h)) for h in np.array_split(order, 2) if len(h)]
    n_shuffles = max(3, 1 + math.ceil(_LEAST_FREEDOM / sum(k > 1 for k in ks)))
    shuffles = [samples.shuffled(sample, rng) for _ in range(n_shuffles)]
    on_noise = estimator
    if isinstance(estimator, LatentClass):
        # On noise it mostly ends in one class but now and then does not, which a few shuffles
        # cannot measure. Its hard start always splits the rows.
        on_noise = KRepresentatives(
            init=estimator.init, n_init=estimator.n_init, random_state=estimator.random_state
        )

    def fit(estimator: Clusterer, training: Training, k: int) -> Model:
        tol = _TRIAL_TOL if hasattr(estimator, "predict_proba") else _HARD_TRIAL_TOL
        return fit_model(clone(estimator).set_params(n_clusters=k), training, weights, tol)

    def measure_shuffled(shuffle: Training, k: int, real: Measures) -> Measures:
        try:
            return _measure(fit(on_noise, shuffle, k), shuffle)
        except TooFewRowsError:  # k clusters hold its few distinct rows perfectly
            return real._replace(silhouette=1.0, explained=1.0)

    trials: list[_Trial] = []
    for k in workers.track(ks, "choose_k"):
        try:
            model = fit(estimator, sample, k)
        except TooFewRowsError:
            if not trials:
                raise
            break
        real, weight, agreements = _measure(model, sample), float(model.statistics.sizes.sum()), []
        if isinstance(estimator, LatentClass):
            real = real._replace(bic=bic(model, model.cost, weight))
        for half in halves:
            with suppress(TooFewRowsError):
                labels = fit(estimator, half, k).labels(sample.usable, sample.workers)
                agreements.append(adjusted_rand_score(real.labels, labels))
        stability = float(np.mean(agreements)) if agreements else math.nan
        shuffled = [measure_shuffled(shuffle, k, real) for shuffle in shuffles]
        trials.append(_Trial(k, real, shuffled, stability, weight))
    return trials


def _measure(model: Model, sample: Training) -> Measures:
    labels, sizes = model.labels(sample.usable, sample.workers), model.statistics.sizes
    silhouette, explained = separation(model, sample.usable, labels, sample.workers)
    return Measures(labels, model.cost, silhouette, float(sizes.min() / sizes.sum()), explained)


def _beat_shuffled(trials: Sequence[_Trial]) -> list[bool]:
    """A one-sided t test at each k that the real table is no more than another shuffle."""
    real = np.array([trial.real.explained for trial in trials])
    shuffled = np.array([[measures.explained for measures in t.shuffled] for t in trials])
    is_tested = np.array([trial.k > 1 for trial in trials])
    n_tests, n_shuffles = shuffled[is_tested].shape
    if not n_tests:
        return [False] * len(trials)
    error = math.sqrt(shuffled[is_tested].var(axis=1, ddof=1).mean() * (1 + 1 / n_shuffles))
    margin = error * stdtrit(n_tests * (n_shuffles - 1), 1 - _FALSE_ALARMS / n_tests)
    return (real - shuffled.mean(axis=1) > margin + _ROUNDING).tolist()


def _candidate(trial: _Trial, beats_shuffled: bool) -> Candidate:
    real = trial.real
    return Candidate(
        trial.k,
        real.cost,
        real.silhouette,
        trial.stability,
        real.smallest,
        real.bic,
        real.explained,
        float(np.mean([measures.silhouette for measures in trial.shuffled])),
        float(np.mean([measures.explained for measures in trial.shuffled])),
        beats_shuffled,
    )


def _best(candidates: Sequence[Candidate]) -> int:
    """With few columns, many clusters score well on any table, so only the excess counts.

    A silhouette barely notices a small cluster, or two close ones being merged. Near ties
    therefore go to the k that explains most, as far as the halves reproduce it.
    """
    excesses = {c.k: c.silhouette - c.shuffled_silhouette for c in candidates if c.beats_shuffled}
    if not excesses:
        return 1
    least = max(excesses.values()) - _NEAR_TIE * abs(max(excesses.values()))
    return max(
        (c for c in candidates if c.beats_shuffled and excesses[c.k] >= least),
        key=lambda c: (
            c.smallest > 0,
            (c.explained - c.shuffled_explained) * np.nan_to_num(c.stability),
        ),
    ).k
