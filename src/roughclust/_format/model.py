"""Writes and reads a `Model` as the fields of a model file.

The file goes column by column in the user's order, and lists clusters by the user's numbers, so it
does not depend on how the engine lays out its arrays.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from roughclust._arrays import Indices
from roughclust._columns.schema import Schema
from roughclust._engine.centres import Front, Solution
from roughclust._engine.driver import StartCounts
from roughclust._engine.model import Measures, Model
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics, check_size
from roughclust._fields import Fields
from roughclust._format.columns import Entries
from roughclust._format.rule import read_centres, read_rule, write_centres, write_rule
from roughclust._format.schema import read_schema, write_schema
from roughclust._format.statistics import MOST_COUNT, read_statistics, write_statistics
from roughclust._table.measures import Summary

_LEAST_TOTAL = 1e-50  # below any float32 weight, and far above where shares of it overflow
_SUMMARY_BOUNDS = {
    "seen": (0, MOST_COUNT),
    "means": (-math.inf, math.inf),
    "medians": (-math.inf, math.inf),
    "deviations": (0, math.inf),
}


def write_model(model: Model) -> dict[str, Any]:
    """Return the model's fields, as values that JSON can hold and NumPy arrays."""
    schema, order, statistics = model.schema, model.order, model.statistics.take(model.order)
    content = write_schema(schema)
    columns = content["columns"]
    for entries, weight in zip(columns, model.column_weights.tolist(), strict=True):
        entries["weight"] = weight
    clusters = write_rule(model.rule, model.centres.take(order), schema, columns)
    clusters |= {"sizes": statistics.sizes.tolist(), "tie_order": np.argsort(order)}
    if schema.group is not None:
        clusters |= {"group": schema.group, "distances": statistics.loss}
    if model.names:
        clusters["names"] = list(model.names)
    write_statistics(statistics, schema, columns)
    fit: dict[str, Any] = {
        "cost": float(model.cost),
        "iterations": int(model.n_iter),
        "rows": model.n_rows,
    }
    fit |= {} if model.objective is None else {"objective": float(model.objective)}
    fit |= {"starts": model.starts._asdict()} if model.starts else {}
    measures = _write_measures(model.measures, columns)
    content = {"fit": {**fit, "measures": measures}, **content, "clusters": clusters}
    return content | ({"front": _write_front(model.front, model)} if model.front else {})


def read_model(document: Fields, name: str) -> Model:
    """Return the model in a document of the latest version. `name` is that of its estimator.

    Raises:
        ValueError: A field is missing, out of range, or at odds with another.
    """
    clusters, columns = document.child("clusters"), document.children("columns")
    schema = _read_schema(document, clusters, len(columns))
    weights = np.array([fields.number("weight", 0, 1e12) for fields in columns])
    document.require(weights[schema.used_positions].any(), "columns", "of some weight")
    rule = read_rule(clusters, columns, schema, weights[schema.used_positions])
    statistics = _read_statistics(document, schema)
    k = statistics.n_clusters
    # The engine keeps its clusters in this order, since the first of equal costs wins.
    tie_order = clusters.indices("tie_order", (k,), k)
    clusters.require(len(set(tie_order.tolist())) == k, "tie_order", "each cluster once")

    fit = document.child("fit")
    model = Model(
        name,
        schema,
        weights,
        rule,
        read_centres(rule, k, clusters, columns, schema).take(tie_order),
        statistics.take(tie_order),
        np.argsort(tie_order),
        fit.number("cost"),
        fit.get("iterations", int),
        int(fit.number("rows", 1, MOST_COUNT)),
        _read_front(document, schema, rule, tie_order) if document.has("front") else None,
        _read_measures(fit.child("measures"), schema, columns, k),
        _read_names(clusters, k),
        fit.number("objective") if fit.has("objective") else None,
        _read_starts(fit.child("starts")) if fit.has("starts") else None,
    )
    with np.errstate(over="raise", divide="raise", invalid="raise"):
        _ = model.costs  # numbers that are each in range can still overflow together
    return model


def _read_starts(fields: Fields) -> StartCounts:
    return StartCounts(*(fields.get(key, int) for key in StartCounts._fields))


def _read_schema(document: Fields, clusters: Fields, n_columns: int) -> Schema:
    """Return the schema, after checking that it suits a model of objects if it is one."""
    if not clusters.has("group"):
        return read_schema(document)
    group = int(clusters.indices("group", (), n_columns))
    schema = read_schema(document, group)
    document.require(not schema.numeric, "columns", "levels or bins")
    clusters.require(schema.columns[group].kind.is_left_out, "group", "a column that is not in use")
    return schema


def _read_statistics(document: Fields, schema: Schema) -> Statistics:
    """Return the statistics, with the clusters in the file's order."""
    clusters, columns = document.child("clusters"), document.children("columns")
    k = len(clusters.get("sizes", list))
    check_size(schema, k)
    statistics = Statistics.zeros(schema.layout, k)
    statistics.sizes[:] = clusters.numbers("sizes", (k,), 0, MOST_COUNT)
    clusters.require(statistics.sizes.sum() > _LEAST_TOTAL, "sizes", "above zero in all")
    if schema.group is not None:
        statistics.loss[:] = clusters.numbers("distances", (k,), 0, MOST_COUNT)
    return read_statistics(statistics, document, columns, schema)


def _write_measures(measures: Measures, columns: Sequence[Entries]) -> Entries:
    """Add the columns' averages and ranges to their entries, and return the other measures."""
    for position, summary in measures.summaries.items():
        columns[position]["measures"] = summary._asdict()
    for position, ends in measures.ranges.items():
        columns[position]["range"] = list(ends)
    caveats = {"caveats": list(measures.caveats)} if measures.caveats else {}
    return {"heaviest": measures.heaviest, "sampled": measures.n_sampled, **caveats}


def _read_measures(fields: Fields, schema: Schema, columns: Sequence[Fields], k: int) -> Measures:
    """Return what `_write_measures` wrote, for a model of k clusters."""

    def summary(position: int) -> Summary:
        saved = columns[position].child("measures")
        bounds = _SUMMARY_BOUNDS.items()
        return Summary(**{key: saved.numbers(key, (k + 1,), *limits) for key, limits in bounds})

    def ends(position: int) -> tuple[float, float]:
        low, high = columns[position].numbers("range", (2,), -math.inf, math.inf).tolist()
        columns[position].require(low <= high, "range", "rising")
        return low, high

    caveats = tuple(fields.get("caveats", list)) if fields.has("caveats") else ()
    fields.require(all(type(caveat) is str for caveat in caveats), "caveats", "text")
    return Measures(
        {c.position: summary(c.position) for c in schema.inputs if c.kind.is_measured},
        fields.number("heaviest", 0, MOST_COUNT),
        fields.get("sampled", int) if fields.has("sampled") else None,
        caveats,
        {c.position: ends(c.position) for c in schema.inputs if columns[c.position].has("range")},
    )


def _read_names(clusters: Fields, k: int) -> tuple[str | None, ...]:
    names = tuple(clusters.get("names", list)) if clusters.has("names") else ()
    are_names = len(names) in (0, k) and all(name is None or type(name) is str for name in names)
    clusters.require(are_names, "names", "text or null for each cluster")
    given = [name for name in names if name]
    clusters.require(len(set(given)) == len(given), "names", "distinct")
    return names


def _write_front(front: Front, model: Model) -> Entries:
    """Return the entries of a Pareto front, with each solution's objectives and centres."""
    solutions = []
    for solution, centres in zip(front.solutions, front.centres, strict=True):
        columns: list[Entries] = [{} for _ in model.schema]
        write_centres(model.rule, centres.take(model.order), model.schema, columns)
        measures = {name: x if math.isfinite(x) else None for name, x in solution._asdict().items()}
        solutions.append(measures | {"columns": columns})
    return {"adopted": front.adopted, "solutions": solutions}


def _read_front(document: Fields, schema: Schema, rule: Rule, tie_order: Indices) -> Front:
    """Return the Pareto front, with each solution's clusters in the engine's order."""
    front, clusters = document.child("front"), document.child("clusters")
    solutions, centres = [], []
    for fields in front.children("solutions"):
        columns = fields.children("columns")
        fields.require(len(columns) == len(schema), "columns", "one for each column")
        centres.append(
            read_centres(rule, len(tie_order), clusters, columns, schema).take(tie_order)
        )
        measures = (fields.number(m) if fields.has(m) else math.inf for m in Solution._fields)
        solutions.append(Solution(*measures))
    adopted = int(front.indices("adopted", (), len(solutions)))
    return Front(tuple(solutions), tuple(centres), adopted)
