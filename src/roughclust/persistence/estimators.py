"""Which estimators a file can name, and their fitted attributes."""

from typing import Any, NamedTuple

import numpy as np

from roughclust._lifecycle.training_size import count_training_rows, remember_training_rows
from roughclust._workers import Workers
from roughclust.bags import MatrixKModes
from roughclust.cluster import (
    FuzzyCentroids,
    FuzzyKModes,
    KModes,
    KPrototypes,
    KRepresentatives,
    LatentClass,
)
from roughclust.multiobjective import NSGAFMC, GAFCentroids, MOFCentroids
from roughclust.multiobjective.base import EvolvingClusterer
from roughclust.persistence.bags import read_bag_model, write_bag_model
from roughclust.persistence.fields import Fields
from roughclust.persistence.front import read_front, write_front
from roughclust.persistence.parameters import build, write_parameters
from roughclust.persistence.rows import read_model, write_model
from roughclust.persistence.schema import read_schema, write_column, write_table


class Kind(NamedTuple):
    estimator: type
    costs: tuple[str, ...]
    is_fuzzy: bool = False


# The keys are part of the format, whatever the classes come to be called.
KINDS = {
    "KModes": Kind(KModes, ("modes",)),
    "KPrototypes": Kind(KPrototypes, ("modes",)),
    "KRepresentatives": Kind(KRepresentatives, ("representatives",)),
    "LatentClass": Kind(LatentClass, ("latent-class",)),
    "FuzzyKModes": Kind(FuzzyKModes, ("modes", "ng"), True),
    "FuzzyCentroids": Kind(FuzzyCentroids, ("fuzzy-centroids",), True),
    "MOFCentroids": Kind(MOFCentroids, ("fuzzy-centroids",), True),
    "GAFCentroids": Kind(GAFCentroids, ("fuzzy-centroids",), True),
    "NSGAFMC": Kind(NSGAFMC, ("modes",), True),
    "MatrixKModes": Kind(MatrixKModes, ("bags",)),
}


def write_estimator(estimator: Any) -> dict[str, Any]:
    name = {kind.estimator: name for name, kind in KINDS.items()}.get(type(estimator))
    if name is None:
        raise TypeError(
            f"A model file holds no code, so it cannot hold a {type(estimator).__name__}. Save "
            f"one of {', '.join(KINDS)}."
        )
    schema = estimator.schema_
    columns = [
        write_column(column) | {"weight": weight}
        for column, weight in zip(schema.columns, estimator.feature_weights_.tolist(), strict=True)
    ]
    write: Any = write_bag_model if isinstance(estimator, MatrixKModes) else write_model
    content = {
        "model": name,
        "parameters": write_parameters(estimator),
        "fit": {
            "cost": float(estimator.cost_),
            "iterations": int(estimator.n_iter_),
            "rows": count_training_rows(estimator),
        },
        "table": write_table(schema),
        "clusters": write(estimator._fitted, columns),
        "columns": columns,
    }
    if isinstance(estimator, EvolvingClusterer):
        content["front"] = write_front(estimator)
    return content


def read_estimator(document: Fields) -> Any:
    kind = KINDS[document.choice("model", KINDS)]
    estimator: Any = build(kind.estimator, document.child("parameters"))
    Workers(estimator.n_jobs)  # the one parameter that scoring reads; a fit checks the others
    schema, fit = read_schema(document), document.child("fit")
    weights = np.array(
        [fields.number("weight", 0, 1e12) for fields in document.children("columns")]
    )
    in_use = weights[[column.position for column in schema.used]]
    document.require(in_use.any(), "columns", "of some weight")
    if isinstance(estimator, MatrixKModes):
        estimator._model = read_bag_model(document, schema, in_use)
    else:
        estimator._model = read_model(document, schema, in_use, kind.costs, kind.is_fuzzy)
    if isinstance(estimator, EvolvingClusterer):
        read_front(document.child("front"), estimator)
    remember_training_rows(estimator, fit.number("rows", 1, 1e40))
    estimator.feature_weights_ = weights
    estimator.cost_, estimator.n_iter_ = fit.number("cost"), fit.get("iterations", int)
    return estimator
