"""From a fitted model and a table to the model of its short form, and that form's agreement."""

from collections import deque
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._checks import warn
from roughclust._columns.schema import Schema
from roughclust._engine.centres import Centres, Parameters
from roughclust._engine.families import Family
from roughclust._engine.families.gaussian import LEAST_VARIANCE, Gaussian
from roughclust._engine.families.levels import Categorical
from roughclust._engine.memberships import Posterior
from roughclust._engine.model import Model
from roughclust._engine.priors import ClassShares
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._fit.fit import Fitted
from roughclust._fit.short_forms.classifier import Classifier
from roughclust._fit.short_forms.naming import Named
from roughclust._fit.short_forms.selection import Selection, schema_of
from roughclust._fit.study import Study, frame_to_study
from roughclust._messages import Message, Parameter
from roughclust._reports.names import cluster_names
from roughclust._reports.short_form import FormLength
from roughclust._scoring.measure import with_measures
from roughclust._scoring.predict import open_passes, weights_of
from roughclust._sources import Input, open_input
from roughclust._table.bags import AnyTable
from roughclust._workers import Workers
from roughclust.exceptions import FitWarning

_MOST_ROWS = 20_000  # on which a form is chosen
_MOST_MEMBERSHIPS = 2**22  # of those rows, so that many clusters take bounded memory


class Shortened(NamedTuple):
    """The model of a short form, and how well each length places held-out rows."""

    fitted: Fitted
    curve: tuple[FormLength, ...]
    n_held_out: int


def shorten(
    full: Model,
    X: Any,
    sample_weight: Any,
    length: int,
    rng: np.random.Generator,
    workers: Workers,
) -> Shortened:
    """Choose `length` of the `full` model's columns in use, and return the model of just those.

    The choice is made on a sample of the rows, and the model's statistics are of all rows.
    """
    source, k = open_input(X), full.n_clusters
    sample_weight = weights_of(full, source, sample_weight)
    size = min(_MOST_ROWS, _MOST_MEMBERSHIPS // k)
    study = Study.of(full, *frame_to_study(source, sample_weight, workers), size, workers)
    labels = full.labels(study.table, workers)
    # A mixture's posteriors say more than its labels. Fuzzy memberships are no probabilities.
    is_soft = full.rule.is_mixture
    targets = (
        full.memberships(study.table, workers)
        if is_soft
        else 1.0 * (labels[:, None] == np.arange(k))
    )
    selection = Selection(full.schema, study, targets)

    rows, predicted = selection.held_out(length, labels, rng)
    (form,) = deque(selection.forward(length, study.weights), maxlen=1)  # the longest
    curve = tuple(
        FormLength(
            n, full.schema.in_use[q].name, *_agreement(placed, labels[rows], study.weights[rows], k)
        )
        for n, (q, placed) in enumerate(zip(form.questions, predicted, strict=True), 1)
    )
    schema = schema_of(full.schema, form.questions)
    if not (schema.is_named and source.head.is_named):
        source = Named(source, full.schema)
    model = _as_model(form.classifier, Schema(schema.columns, True, schema.library))
    model, table = _measured(model, source, sample_weight, float(study.weights.mean()), workers)
    model = replace(model, schema=schema, names=tuple(cluster_names(full)))
    return Shortened(Fitted(model, table), curve, len(rows))


def _agreement(
    predicted: Codes, labels: Codes, weights: Floats, k: int
) -> tuple[float, tuple[float, ...]]:
    """Return the share of the rows that keep their label, in all and for each cluster."""
    kept = np.bincount(labels, weights * (predicted == labels), k)
    sizes = np.bincount(labels, weights, k)
    by_cluster = np.divide(kept, sizes, out=np.full(k, np.nan), where=sizes > 0)
    return float(kept.sum() / sizes.sum()), tuple(by_cluster.tolist())


def _as_model(classifier: Classifier, schema: Schema) -> Model:
    """Return the classifier as a latent class model of this schema, with empty statistics."""
    cells, tuned, layout = classifier.cells, classifier.distributions, schema.layout
    k, weights = len(tuned.priors), np.zeros(len(schema))
    weights[[column.position for column in schema.in_use]] = tuned.weights[:, 0]
    # The classifier orders its columns by question, but a table orders them by type.
    places = np.concatenate(schema.parts_of_columns())
    coded, numeric = places[places < layout.n_columns], places[places >= layout.n_columns]
    families: dict[Family, Parameters] = {}
    if len(coded):
        by_level = Statistics.zeros(layout, k)
        firsts = (layout.starts[coded] - cells.starts).repeat(cells.n_levels)
        by_level.counts[firsts + np.arange(len(firsts))] = tuned.shares
        shares: Parameters = {"modes": by_level.modes(), "shares": by_level.counts}
        families[Categorical(layout, np.sort(coded))] = shares
    if len(numeric):
        variances = np.maximum(tuned.variances * np.square(cells.deviations), LEAST_VARIANCE)
        moments = {"means": tuned.means * cells.deviations, "variances": variances}
        families[Gaussian(layout, numeric)] = moments
    rule = Rule(
        layout,
        weights[schema.used_positions],
        tuple(families),
        membership=Posterior(),
        prior=ClassShares(),
    )
    centres = Centres(tuple(families.values()), ClassShares.parameters(tuned.priors))
    nothing = Statistics.zeros(layout, k)
    return Model("LatentClass", schema, weights, rule, centres, nothing, np.arange(k), 0.0, 0, 0)


def _measured(
    model: Model, source: Input, sample_weight: Any, efficiency: float, workers: Workers
) -> tuple[Model, AnyTable | None]:
    """Return the model with the statistics of all rows, and those rows if they are in memory.

    `efficiency` is Kish's effective number of rows divided by their actual number.
    """
    passes, table = open_passes(model, source, sample_weight, workers)
    statistics = passes.assign(model.rule, model.centres)
    if len(empty := np.flatnonzero(statistics.sizes == 0)):
        problem = f"The short form places no row in cluster {', '.join(map(str, empty))}. Raise "
        warn(Message(problem, Parameter("n_columns"), "."), FitWarning)
    model = replace(
        model,
        statistics=statistics,
        cost=model.rule.cost(model.centres, model.count(passes)),
        n_rows=max(round(statistics.sizes.sum() * efficiency), 1),
    )
    return with_measures(model, source, sample_weight, workers), table
