"""`choose_k`: fits at each k, and a criterion that compares them."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

from sklearn.base import clone

from roughclust._arrays import Indices
from roughclust._checks import check_choice, check_count, make_generator, warn
from roughclust._columns.schema import Schema
from roughclust._engine.passes import passes_over
from roughclust._fit.choosing import bootstrap, remarks, samples
from roughclust._fit.choosing.choice import KChoice, no_structure
from roughclust._fit.choosing.criteria import CRITERIA, stable_finer
from roughclust._fit.choosing.trials import Trial, Trials
from roughclust._fit.fit import column_weights, measured, read, search_model
from roughclust._fit.latent.rows import Latent, LatentRows
from roughclust._fit.plan import Method
from roughclust._fit.starts import gives_centres
from roughclust._fit.training import sample_size as search_size
from roughclust._messages import Argument, Message
from roughclust._models.base import Clusterer, keep_fit, plan_of
from roughclust._models.latent_class import LatentClass
from roughclust._reading.weights import refuse_doubt
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.exceptions import FitWarning, RoughclustWarning

_MOST_KS = 1_000  # each takes several fits
_BY_LIKELIHOOD = "bic", "aic", "bootstrap"
_SAMPLE_SIZE = 4_000
_SAMPLE_SIZE_A_CLUSTER = 100
Estimator = TypeVar("Estimator", bound=Clusterer)


def choose_k(
    model: Estimator,
    X: Any,
    ks: Iterable[int] = range(1, 11),
    *,
    criterion: str = "auto",
    sample_weight: Any = None,
    sample_size: int | None = None,
    n_replicates: int = bootstrap.N_REPLICATES,
) -> KChoice[Estimator]:
    """Fit each number of clusters, and choose one. The result names close rivals and finer k.

    Each k is fitted to all rows, or to the fit's sample of a table in parts. Under "auto" and
    "silhouette", a table of over 100,000 rows is compared on a sample of 10,000, unless `smoothing`
    is 0. The chosen k is always fitted to all rows. All fits share one encoding. One cluster is
    always tried too: if it is best, this warns and `best_k` is 1.

    Args:
        model: Any model of this package. It is copied, and its `n_clusters` is not used. Its
            `random_state` also seeds the samples, shuffles and replicates. Its `n_jobs` sets the
            threads, and its `verbose` shows progress bars.
        X: The table, as in the model's `fit`.
        ks: The numbers of clusters to try.
        criterion: "auto" considers the k that do better than on shuffled columns and than one
            cluster, and weighs their gain in fit against their number. "silhouette" takes the
            widest, and is never 1. The others need `LatentClass`. "bic" and "aic" take the least.
            "bootstrap" tries every k up to the largest of `ks`, and adds classes for as long as
            the parametric bootstrap likelihood ratio test rejects one fewer at 5%.
        sample_weight: As in the model's `fit`.
        sample_size: The most rows, or objects, for silhouettes, halves and shuffles. By default
            4,000, or 100 for each cluster of the largest k if that is more.
        n_replicates: The most tables that the bootstrap test draws for each k, from 99 to 99,999.
            The least p-value is 1 / (n_replicates + 1). Drawing ends once it must exceed 0.05.
    """
    criterion = _check_criterion(model, criterion)
    ks, is_test = _check_ks(ks), criterion == "bootstrap"
    if is_test:
        ks = _check_ks(range(1, ks[-1] + 1))
    n_replicates = bootstrap.check_replicates(n_replicates)
    if sample_size is None:
        sample_size = max(_SAMPLE_SIZE, _SAMPLE_SIZE_A_CLUSTER * ks[-1])
    sample_size = check_count("sample_size", sample_size, least=2 * ks[-1])
    rng = make_generator(model.random_state)
    with Workers(model.n_jobs, model.verbose) as workers:
        plan = plan_of(clone(model).set_params(n_clusters=ks[-1]))
        whole = read(plan, X, sample_weight, workers)
        refuse_doubt(whole.typed.doubt)
        method, weights = plan.method, column_weights(plan, whole)
        if is_test:
            bootstrap.check_testable(whole, weights)
        groups = _groups_to_shuffle(whole.schema, method, criterion)

        # The trials take the rows in memory, or a sample of them if they are very many.
        in_memory = replace(whole, passes=passes_over(whole.usable, workers), parts=None)
        # The figures of plain maximum likelihood are compared with published ones.
        is_plain = isinstance(method, Latent) and not method.smoothing
        if not (is_plain or criterion in _BY_LIKELIHOOD):
            in_memory = samples.shortened(in_memory, max(sample_size, search_size(ks[-1])), rng)
        sample = samples.draw(in_memory, sample_size, rng)

        # Too many clusters, or clusters of noise, are bound to collapse or drift.
        with warnings.catch_warnings(action="ignore", category=RoughclustWarning):
            runner = Trials(plan, in_memory, weights, sample, rng, is_thorough=is_plain or is_test)
            trials = {trial.k: trial for trial in runner.run(ks, groups, workers)}
            if is_test:
                test = bootstrap.Bootstrap(plan, in_memory, weights, n_replicates, rng)
                trials |= {trial.k: trial for trial in test.tested(list(trials.values()))}
            best_k, *rivals = _supported_ks(criterion, trials, runner)
        best_model = clone(model).set_params(n_clusters=best_k)
        best = search_model(replace(plan, n_clusters=best_k), whole, weights)
        # The final fit replaces its trial in the table, if their costs are of the same rows.
        if in_memory.usable is whole.usable and not whole.is_sample:
            trials[best_k] = runner.with_model(trials[best_k], best)
        keep_fit(best_model, measured(best, whole), workers)

    choice = KChoice(
        table=tuple(trial.candidate for k, trial in trials.items() if k in ks),
        best_k=best_k,
        best_model=best_model,
        sample_size=sample.table.n_rows,
        candidates=(best_k, *(k for k in rivals if k in ks)),
        criterion=criterion,
        n_rows=in_memory.usable.n_rows,
        finer=tuple(stable_finer(list(trials.values()), trials[best_k])),
    )
    if best_k == 1:
        warn(no_structure(choice), FitWarning)
    elif isinstance(rows := sample.usable, Table):
        labels = best.labels(rows, sample.workers)
        return replace(
            choice,
            is_one_scale=remarks.is_one_scale(best, rows, labels),
            restated_column=remarks.restated_column(best, rows, labels),
        )
    return choice


def _check_criterion(model: Any, criterion: str) -> str:
    """Return the criterion's usual spelling. Raises if it cannot choose a k for this model."""
    if not isinstance(model, Clusterer):
        raise TypeError(f"choose_k needs a roughclust model, such as KModes(), not {model!r}.")
    if gives_centres(model.init):
        raise ValueError("Centres given as init fix the number of clusters. Use init='auto'.")
    criterion = check_choice("criterion", criterion, CRITERIA)
    if criterion in _BY_LIKELIHOOD and not isinstance(model, LatentClass):
        problem = " needs a likelihood, which only LatentClass has."
        raise ValueError(Message(Argument("criterion", criterion), problem))
    return criterion


def _groups_to_shuffle(schema: Schema, method: Method, criterion: str) -> list[Indices]:
    """Return the groups of encoded columns that shuffles move as one. "auto" needs two."""
    together = method.together if isinstance(method, LatentRows) else ()
    groups = samples.column_groups(schema, together)
    if criterion == "auto" and len(groups) == 1 and schema.group is None:
        name = schema.used_at(int(groups[0][0])).name
        raise ValueError(
            f"choose_k shuffles columns apart, so it needs two, but only {name!r} is in use"
            f"{', with those that it goes together with' if together else ''}. Add columns, or "
            "pass another criterion."
        )
    return groups


def _supported_ks(criterion: str, trials: dict[int, Trial], runner: Trials) -> list[int]:
    """Return the criterion's best k, followed by its rivals. "auto" may make further fits."""
    if criterion != "auto":
        return CRITERIA[criterion](list(trials.values()))
    ks = CRITERIA[criterion]([*trials.values(), *runner.beyond(trials[max(trials)])])
    return [1] if runner.is_one_cloud(trials[ks[0]], trials.values()) else ks


def _check_ks(ks: Any) -> list[int]:
    """Return the distinct numbers of clusters in ascending order, or raise a ValueError."""
    listed = list(islice(ks, _MOST_KS + 1)) if isinstance(ks, Iterable) else []
    if len(listed) > _MOST_KS:
        raise ValueError(f"At most {_MOST_KS:,} numbers of clusters can be compared. Give fewer.")
    counts = sorted({check_count("Each k", k) for k in listed})
    if max(counts, default=1) < 2:
        raise ValueError(
            f"ks must list numbers of clusters above 1, such as range(2, 11), not {ks!r}."
        )
    return counts
