"""A `Model` in a model file.

The file goes column by column in the user's order, and lists clusters by the user's numbers, so
it does not depend on how the engine lays out its arrays.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._columns.kinds import Column
from roughclust._columns.schema import Schema
from roughclust._core.scaling import LIMIT
from roughclust._engine.centres import Centres, Front, Solution
from roughclust._engine.memberships import Fuzzy
from roughclust._engine.model import Measures, Model
from roughclust._engine.rules import Rule
from roughclust._engine.statistics import Statistics, check_size
from roughclust._fields import Fields
from roughclust._format.schema import read_schema, write_schema
from roughclust._table.measures import Summary

_MOST_COUNT = 1e40
_MOST_SHARE = 1 + 1e-6
# The fields of a numeric column's moments, with their bounds.
_MOMENTS = {
    "counts": (0, _MOST_COUNT),
    "sums": (-_MOST_COUNT * LIMIT, _MOST_COUNT * LIMIT),
    "squares": (-_MOST_COUNT * LIMIT**2, _MOST_COUNT * LIMIT**2),  # recounts round either way
}

Entries = Sequence[dict[str, Any]]  # of each column


class Expected(NamedTuple):
    """What an estimator's file must hold, for its methods to work."""

    name: str
    rule_types: Sequence[type[Rule]]
    is_fuzzy: bool
    has_front: bool


def write_model(model: Model) -> dict[str, Any]:
    schema, order, statistics = model.schema, model.order, model.statistics.take(model.order)
    content = write_schema(schema)
    columns = content["columns"]
    for entries, weight in zip(columns, model.column_weights.tolist(), strict=True):
        entries["weight"] = weight
    clusters = {
        "costs": model.rule.name,
        **model.rule.write([_entries(columns, column) for column in schema.used]),
        "sizes": statistics.sizes.tolist(),
        "tie_order": np.argsort(order),
    }
    if model.centres.priors is not None:
        clusters["priors"] = model.centres.priors[order]
    if model.centres.correlations is not None:
        clusters["correlations"] = model.centres.correlations.T[order]
    if schema.group is not None:
        clusters |= {"group": schema.group, "distances": statistics.loss}
    _write_centres(schema, model.centres.take(order), columns)
    _write_slots(schema, "counts", statistics.counts, columns)
    for key, moment in zip(_MOMENTS, statistics.moments, strict=True):
        _write_numbers(schema, key, moment, columns)
    fit: dict[str, Any] = {
        "cost": float(model.cost),
        "iterations": int(model.n_iter),
        "rows": model.n_rows,
    }
    if measures := model.measures:
        fit["measures"] = {"heaviest": measures.heaviest, "sampled": measures.n_sampled}
        for position, summary in measures.summaries.items():
            columns[position]["measures"] = summary._asdict()
    if model.names:
        clusters["names"] = list(model.names)
    content = {"fit": fit, "table": content["table"], "clusters": clusters, "columns": columns}
    return content | ({"front": _write_front(model.front, model)} if model.front else {})


def read_model(document: Fields, expected: Expected) -> Model:
    clusters, columns = document.child("clusters"), document.children("columns")
    rule_types = {rule_type.name: rule_type for rule_type in expected.rule_types}
    rule_type = rule_types[clusters.choice("costs", rule_types)]
    has_items = "modes" not in rule_type.centre_parts
    schema = read_schema(
        document, int(clusters.indices("group", (), len(columns))) if has_items else None
    )
    if schema.group is not None:
        document.require(not schema.numeric, "columns", "levels or bins")
        is_left_out = schema.columns[schema.group].kind.is_left_out
        clusters.require(is_left_out, "group", "a column that is not in use")
    weights = np.array([fields.number("weight", 0, 1e12) for fields in columns])
    document.require(weights[schema.used_positions].any(), "columns", "of some weight")
    used = [_fields(columns, column) for column in schema.used]
    rule = rule_type.read(schema.layout, weights[schema.used_positions], clusters, used)
    is_fuzzy = isinstance(rule.membership, Fuzzy)
    clusters.require(is_fuzzy == expected.is_fuzzy, "fuzziness", "set for fuzzy models only")

    statistics = _read_statistics(document, schema)
    k = len(statistics.sizes)
    tie_order = clusters.indices("tie_order", (k,), k)
    clusters.require(len(np.unique(tie_order)) == k, "tie_order", "each cluster once")
    centres = _read_centres(schema, columns, k, rule.centre_parts)
    if "priors" in rule.centre_parts:
        centres = replace(centres, priors=clusters.numbers("priors", (k,), 0, _MOST_SHARE))
    if rule.n_pairs:
        correlations = clusters.numbers("correlations", (k, rule.n_pairs), -1, 1)
        centres = replace(centres, correlations=correlations.T)
    fit = document.child("fit")
    model = Model(
        expected.name,
        schema,
        weights,
        rule,
        centres.take(tie_order),
        statistics.take(tie_order),
        np.argsort(tie_order),
        fit.number("cost"),
        fit.get("iterations", int),
        int(fit.number("rows", 1, 1e40)),
        _read_front(document.child("front"), schema, rule, tie_order)
        if expected.has_front
        else None,
        _read_measures(fit.child("measures"), schema, columns, k) if fit.has("measures") else None,
        _read_names(clusters, k),
    )
    with np.errstate(over="raise", divide="raise", invalid="raise"):
        _ = model.costs  # numbers that are each in range can still overflow together
    return model


def _read_statistics(document: Fields, schema: Schema) -> Statistics:
    clusters, columns = document.child("clusters"), document.children("columns")
    k = len(clusters.get("sizes", list))
    check_size(schema, k)
    statistics = Statistics.zeros(schema.layout, k)
    statistics.sizes[:] = clusters.numbers("sizes", (k,), 0, _MOST_COUNT)
    clusters.require(statistics.sizes.sum() > 0, "sizes", "above zero in all")
    if schema.group is not None:
        statistics.loss[:] = clusters.numbers("distances", (k,), 0, _MOST_COUNT)
    statistics.counts[:] = _read_slots(schema, columns, "counts", k, _MOST_COUNT)
    for (key, bounds), moment in zip(_MOMENTS.items(), statistics.moments, strict=True):
        moment[:] = _read_numbers(schema, columns, key, k, *bounds)
    seen, sums, squares = statistics.moments
    has_means = (seen == 0) | (np.maximum(abs(sums), abs(squares)) <= 1e100 * seen)
    document.require(has_means.all(), "columns", "of sums that fit their counts")
    return statistics


def _read_measures(fields: Fields, schema: Schema, columns: Sequence[Fields], k: int) -> Measures:
    def summary(own: Fields) -> Summary:
        bounds = (0, _MOST_COUNT), (-math.inf, math.inf), (-math.inf, math.inf), (0, math.inf)
        return Summary(
            *(
                own.numbers(key, (k + 1,), *ends)
                for key, ends in zip(Summary._fields, bounds, strict=True)
            )
        )

    measured = [column.position for column in schema.in_use if column.kind.is_measured]
    return Measures(
        {position: summary(columns[position].child("measures")) for position in measured},
        fields.number("heaviest", 0, _MOST_COUNT),
        fields.get("sampled", int) if fields.has("sampled") else None,
    )


def _read_names(clusters: Fields, k: int) -> tuple[str | None, ...]:
    names = tuple(clusters.get("names", list)) if clusters.has("names") else ()
    are_names = len(names) in (0, k) and all(name is None or type(name) is str for name in names)
    clusters.require(are_names, "names", "text or null for each cluster")
    return names


def _write_centres(schema: Schema, centres: Centres, columns: Entries) -> None:
    for column, modes in zip(schema.coded, centres.modes, strict=False):  # objects have none
        _entries(columns, column)["modes"] = modes
    _write_numbers(schema, "means", centres.means, columns)
    if centres.shares is not None:
        _write_slots(schema, "shares", centres.shares, columns)
    if centres.variances is not None:
        _write_numbers(schema, "variances", centres.variances, columns)


def _read_centres(
    schema: Schema, columns: Sequence[Fields], k: int, parts: Sequence[str]
) -> Centres:
    # The kernels take it on trust that no mode is the code of a skipped gap.
    modes = [
        _fields(columns, column).indices("modes", (k,), column.kind.n_codes + column.gap_is_level)
        for column in (schema.coded if "modes" in parts else ())
    ]
    return Centres(
        np.array(modes, np.int32).reshape(-1, k),
        _read_numbers(schema, columns, "means", k, -2 * LIMIT, 2 * LIMIT),
        _read_slots(schema, columns, "shares", k, _MOST_SHARE) if "shares" in parts else None,
        _read_numbers(schema, columns, "variances", k, 1e-12, 4 * LIMIT**2)
        if "priors" in parts
        else None,
    )


def _write_front(front: Front, model: Model) -> dict[str, Any]:
    solutions = []
    for solution, centres in zip(front.solutions, front.centres, strict=True):
        columns: Entries = [{} for _ in model.schema]
        _write_centres(model.schema, centres.take(model.order), columns)
        measures = {name: x if math.isfinite(x) else None for name, x in solution._asdict().items()}
        solutions.append(measures | {"columns": columns})
    return {"adopted": front.adopted, "solutions": solutions}


def _read_front(front: Fields, schema: Schema, rule: Rule, tie_order: Indices) -> Front:
    solutions, centres = [], []
    for fields in front.children("solutions"):
        columns = fields.children("columns")
        fields.require(len(columns) == len(schema), "columns", "one for each column")
        own = _read_centres(schema, columns, len(tie_order), rule.centre_parts)
        centres.append(own.take(tie_order))
        measures = (fields.number(m) if fields.has(m) else math.inf for m in Solution._fields)
        solutions.append(Solution(*measures))
    return Front(
        tuple(solutions), tuple(centres), int(front.indices("adopted", (), len(solutions)))
    )


def _entries(columns: Entries, column: Column) -> dict[str, Any]:
    """Of one of the encoded table's columns."""
    if column.part is None:
        return columns[column.position]
    parts = columns[column.position].setdefault("parts", [])
    parts += [{} for _ in range(len(parts), column.part + 1)]
    return parts[column.part]


def _fields(columns: Sequence[Fields], column: Column) -> Fields:
    own = columns[column.position]
    if column.part is None:
        return own
    own.require(column.part < len(parts := own.get("parts", list)), "parts", "one for each level")
    return Fields(parts[column.part], f"{own.where}parts[{column.part}].")


def _write_slots(schema: Schema, key: str, by_slot: Floats, columns: Entries) -> None:
    """[slot, cluster] as each column's [cluster][level], with the gap as the last level."""
    for i, column in enumerate(schema.coded):
        _entries(columns, column)[key] = by_slot[schema.layout.slots(i)].T


def _read_slots(schema: Schema, columns: Sequence[Fields], key: str, k: int, high: float) -> Floats:
    parts = [
        _fields(columns, column).numbers(key, (k, column.kind.n_codes + 1), 0, high).T
        for column in schema.coded
    ]
    return np.ascontiguousarray(np.concatenate([np.zeros((0, k)), *parts]))


def _write_numbers(schema: Schema, key: str, by_column: Floats, columns: Entries) -> None:
    for column, numbers in zip(schema.numeric, by_column, strict=True):
        columns[column.position][key] = numbers


def _read_numbers(
    schema: Schema, columns: Sequence[Fields], key: str, k: int, *bounds: float
) -> Floats:
    parts = [columns[column.position].numbers(key, (k,), *bounds) for column in schema.numeric]
    return np.array(parts).reshape(-1, k)
