"""The Pareto front of an evolutionary model in a model file, so that `adopt` still works."""

import math
from typing import Any

import numpy as np

from roughclust.multiobjective.base import EvolvingClusterer, Solution
from roughclust.persistence.fields import Fields
from roughclust.persistence.rows import read_centres, write_centres

_MEASURES = ("compactness", "xie_beni", "confidence", "separation")


def write_front(estimator: EvolvingClusterer) -> dict[str, Any]:
    model, solutions = estimator._fitted, []
    for solution, centres in zip(estimator.pareto_front_, estimator._front, strict=True):
        columns: list[dict[str, Any]] = [{} for _ in model.schema]
        write_centres(model.schema, centres.take(model.order), columns)
        measures = {name: getattr(solution, name) for name in _MEASURES}
        finite = {name: x if math.isfinite(x) else None for name, x in measures.items()}
        solutions.append(finite | {"columns": columns})
    return {"adopted": estimator.solution_, "solutions": solutions}


def read_front(front: Fields, estimator: EvolvingClusterer) -> None:
    model, solutions, centres = estimator._fitted, [], []
    tie_order, has_shares = np.argsort(model.order), model.centres.shares is not None
    for fields in front.children("solutions"):
        columns = fields.children("columns")
        fields.require(len(columns) == len(model.schema), "columns", "one for each column")
        own = read_centres(model.schema, columns, len(tie_order), has_shares)
        centres.append(own.take(tie_order))
        measures = {m: fields.number(m) if fields.has(m) else math.inf for m in _MEASURES}
        solutions.append(Solution(**measures))
    estimator.solution_ = int(front.indices("adopted", (), len(solutions)))
    estimator.pareto_front_, estimator._front = tuple(solutions), tuple(centres)
