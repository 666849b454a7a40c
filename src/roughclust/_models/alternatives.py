"""`alternatives`: the segmentations of a table other than a fitted one."""

from collections.abc import Hashable, Iterator
from typing import Any

from sklearn.base import clone

from roughclust._checks import check_count, make_generator
from roughclust._columns.schema import Schema
from roughclust._engine.together import check_together
from roughclust._fit.alternatives.search import AlternativeSearch
from roughclust._fit.starts import gives_centres
from roughclust._messages import Message, Parameter
from roughclust._models.base import Clusterer, keep_fit, model_of, plan_of
from roughclust._models.krepresentatives import KRepresentatives
from roughclust._models.latent_class import LatentClass
from roughclust._reports.alternatives import METADATA_KEY, Alternatives
from roughclust._reports.comparison import comparison
from roughclust._scoring.predict import weights_of
from roughclust._sources import open_input
from roughclust._sources.selectors import find_columns
from roughclust._workers import Workers

_MOST_ALTERNATIVES = 20  # each takes a fit, and is judged within the cells of all before it
_SINGLE_STARTS = 2  # the fits to all columns that each have one start


def alternatives(
    model: Clusterer, X: Any, n: int = 2, *, sample_weight: Any = None
) -> Alternatives:
    """Find up to `n` other ways to divide the rows into as many clusters.

    Each is a fitted copy of the model, mostly with fewer columns in `use`. For a `LatentClass`, one
    may be a `KRepresentatives` instead. None is offered once the model and the earlier alternatives
    explain how the columns depend on each other, so the list may be empty. The search tries at most
    ten fits, and one more for each `n` above 2.

    Each one's `metadata_["alternative"]`, which is saved with it, has the `columns` that it rests
    on, and its `agreement` and `adjusted_rand` with the first model as in `compare`.

    Args:
        model: A fitted model of rows, of any kind.
        X: Its training table, or other rows with its columns, from any source.
        n: The most alternatives to return, up to 20.
        sample_weight: As in `fit`. By default the column that weighed the fit, if X has it.

    Example:
        >>> import roughclust as rc
        >>> rows = [[a, a + "1", a + "2", b, b + "1"] for a in "AB" for b in "xy"] * 50
        >>> model = rc.KModes(2, feature_weights="equal").fit(rows)
        >>> [other.metadata_["alternative"]["columns"] for other in rc.alternatives(model, rows)]
        [[3, 4]]
    """
    first, n = model_of(model), check_n(n)
    if first.schema.group is not None:
        raise TypeError(
            "Alternatives are about single rows, but objects have many. "
            "For another segmentation, fit a model to other columns."
        )
    source = open_input(X)
    sample_weight = weights_of(first, source, sample_weight)
    usual = clone(model).set_params(n_clusters=first.n_clusters)
    if gives_centres(model.init):
        usual.set_params(init="auto")
    with Workers(model.n_jobs, model.verbose) as workers:
        search = AlternativeSearch(first, source, sample_weight, workers)
        estimators = [_on_columns(usual, names, first.schema) for names in search.column_sets(n)]
        estimators += _on_all_columns(usual, first.schema)
        offered = Alternatives()
        for candidate in search.best(list(map(plan_of, estimators)), n):
            estimator = keep_fit(estimators[candidate.plan], search.fitted(candidate), workers)
            overlap = comparison(first, candidate.model, source, sample_weight, workers)
            estimator.metadata_[METADATA_KEY] = {
                "columns": [_plain(name) for name in search.telling_columns(candidate)],
                "agreement": overlap.agreement,
                "adjusted_rand": overlap.adjusted_rand,
            }
            offered.append(estimator)
    return offered


def check_n(n: Any) -> int:
    """Return the number of alternatives to seek, or refuse it."""
    if (count := check_count("n", n)) > _MOST_ALTERNATIVES:
        raise ValueError(Message(Parameter("n"), f" must be at most {_MOST_ALTERNATIVES}."))
    return count


def _on_columns(model: Clusterer, names: list[Hashable], schema: Schema) -> Clusterer:
    """Return an unfitted copy of the model that clusters on these columns alone."""
    copy = clone(model).set_params(use=names)
    if together := check_together(getattr(model, "together", None)):
        all_names = list(schema)
        groups = ([all_names[p] for p in find_columns("together", g, all_names)] for g in together)
        kept = (tuple(name for name in group if name in names) for group in groups)
        copy.set_params(together=[group for group in kept if len(group) > 1] or None)
    return copy


def _on_all_columns(model: Clusterer, schema: Schema) -> Iterator[Clusterer]:
    """Yield unfitted models that may find another segmentation in the same columns.

    A single start may end in another optimum. Distances favour compact clusters of like sizes,
    which a likelihood can miss.
    """
    for seed in make_generator(model.random_state).integers(2**31, size=_SINGLE_STARTS).tolist():
        yield clone(model).set_params(init="auto", n_init=1, random_state=seed)
    if isinstance(model, LatentClass):
        shared = KRepresentatives().get_params().keys() & model.get_params().keys()
        of_search = {"init", "n_init", "max_iter", "tol"}
        parameters = {name: getattr(model, name) for name in shared - of_search}
        if schema.covariates:  # which it would take for more columns to cluster on
            parameters["use"] = [name for column in schema.in_use for name in column.names_read]
        yield KRepresentatives(**parameters)


def _plain(name: Hashable) -> Hashable:
    """Return a column's name as a value that JSON can hold."""
    return name if isinstance(name, str | int) else str(name)
