"""The fitted `Model` of a row clusterer in a model file.

The file goes column by column in the user's order, and lists clusters by the user's numbers, so
it does not depend on how the engine lays out its arrays.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from roughclust._arrays import Floats
from roughclust._core.scaling import LIMIT
from roughclust._engine.centres import Centres
from roughclust._engine.model import Model
from roughclust._engine.rules import Rule, ShareRule
from roughclust._engine.statistics import Statistics
from roughclust._table.schema import Schema
from roughclust.cluster.fuzzy_centroids import FuzzyCentroidRule
from roughclust.cluster.fuzzy_kmodes import NgRule
from roughclust.cluster.krepresentatives import RepresentativeRule
from roughclust.cluster.latent_rule import LatentClassRule
from roughclust.persistence.clusters import (
    MOST_COUNT,
    MOST_SHARE,
    read_order,
    read_slots,
    write_order,
    write_slots,
)
from roughclust.persistence.fields import Fields

RULES: dict[str, type[Rule]] = {
    "modes": Rule,
    "ng": NgRule,
    "representatives": RepresentativeRule,
    "fuzzy-centroids": FuzzyCentroidRule,
    "latent-class": LatentClassRule,
}
# The fields of a numeric column's moments, with their bounds.
_MOMENTS = {
    "counts": (0, MOST_COUNT),
    "sums": (-MOST_COUNT * LIMIT, MOST_COUNT * LIMIT),
    "squares": (-MOST_COUNT * LIMIT**2, MOST_COUNT * LIMIT**2),  # recounts round either way
}


def write_model(model: Model, columns: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The "clusters" object. Adds each cluster's part to the entries of the columns in use."""
    schema, rule, statistics = model.schema, model.rule, model.statistics.take(model.order)
    clusters = {
        "costs": {kind: name for name, kind in RULES.items()}[type(rule)],
        "gamma": rule.gamma,
        "fuzziness": rule.fuzziness or None,
        **write_order(statistics.sizes, model.order),
    }
    write_centres(schema, model.centres.take(model.order), columns)
    write_slots(schema, "counts", statistics.counts, columns)
    for key, moment in zip(_MOMENTS, statistics.moments, strict=True):
        _write_numbers(schema, key, moment, columns)
    if isinstance(rule, LatentClassRule) and model.centres.priors is not None:
        _write_numbers(schema, "least_variance", rule.least_variances, columns)
        clusters["priors"] = model.centres.priors[model.order].tolist()
        clusters["smoothing"] = rule.smoothing
    return clusters


def write_centres(schema: Schema, centres: Centres, columns: Sequence[dict[str, Any]]) -> None:
    for column, modes in zip(schema.coded, centres.modes.tolist(), strict=True):
        columns[column.position]["modes"] = modes
    _write_numbers(schema, "means", centres.means, columns)
    if centres.shares is not None:
        write_slots(schema, "shares", centres.shares, columns)
    if centres.variances is not None:
        _write_numbers(schema, "variances", centres.variances, columns)


def _write_numbers(
    schema: Schema, key: str, by_column: Floats, columns: Sequence[dict[str, Any]]
) -> None:
    for column, numbers in zip(schema.numeric, by_column.tolist(), strict=True):
        columns[column.position][key] = numbers


def read_model(
    document: Fields, schema: Schema, weights: Floats, costs: Sequence[str], is_fuzzy: bool
) -> Model:
    """`weights` are those of the columns in use, and `costs` names the rules that may occur."""
    clusters, columns = document.child("clusters"), document.children("columns")
    sizes, tie_order = read_order(clusters, schema)
    k, layout = len(sizes), schema.layout
    rule_type = RULES[clusters.choice("costs", costs)]
    centres = read_centres(schema, columns, k, issubclass(rule_type, ShareRule))
    statistics = Statistics(layout, np.zeros((Statistics.height(layout), k)))
    statistics.sizes[:] = sizes
    statistics.counts[:] = read_slots(schema, columns, "counts", k, MOST_COUNT)
    for (key, bounds), moment in zip(_MOMENTS.items(), statistics.moments, strict=True):
        moment[:] = _read_numbers(schema, columns, key, (k,), *bounds)
    seen, sums, squares = statistics.moments
    has_means = (seen == 0) | (np.maximum(abs(sums), abs(squares)) <= 1e100 * seen)
    document.require(has_means.all(), "columns", "of sums that fit their counts")

    settings: dict[str, Any] = {"gamma": clusters.number("gamma", 0, 1e25)}
    if is_fuzzy:
        settings["fuzziness"] = clusters.number("fuzziness", np.nextafter(1, 2), 50)
    if rule_type is LatentClassRule:
        variances = _read_numbers(schema, columns, "variances", (k,), 1e-12, 4 * LIMIT**2)
        priors = clusters.numbers("priors", (k,), 0, MOST_SHARE)
        centres = replace(centres, variances=variances, priors=priors)
        settings["smoothing"] = clusters.number("smoothing", 0)
        settings["least_variances"] = _read_numbers(schema, columns, "least_variance", (), 0, 1e25)
    rule = rule_type(layout, weights, **settings)
    order = np.argsort(tie_order)
    model = Model(schema, rule, centres.take(tie_order), statistics.take(tie_order), order)
    with np.errstate(over="raise", divide="raise", invalid="raise"):
        _ = model.costs  # numbers that are each in range can still overflow together
    return model


def read_centres(schema: Schema, columns: Sequence[Fields], k: int, has_shares: bool) -> Centres:
    # The kernels take it on trust that no mode is the code of a skipped gap.
    n_gaps = 0 if schema.layout.skip_missing else 1
    modes = [
        columns[column.position].indices("modes", (k,), len(column.levels) + n_gaps)
        for column in schema.coded
    ]
    return Centres(
        np.array(modes, np.int32).reshape(-1, k),
        _read_numbers(schema, columns, "means", (k,), -2 * LIMIT, 2 * LIMIT),
        read_slots(schema, columns, "shares", k, MOST_SHARE) if has_shares else None,
    )


def _read_numbers(
    schema: Schema, columns: Sequence[Fields], key: str, shape: tuple[int, ...], *bounds: float
) -> Floats:
    parts = [columns[column.position].numbers(key, shape, *bounds) for column in schema.numeric]
    return np.array(parts).reshape(-1, *shape)
