"""What a refit of any model needs: the old columns, the old clusters, and their numbers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone

from roughclust._arrays import Codes, Floats, Indices
from roughclust._checks import warn
from roughclust._table.dataset import Dataset
from roughclust._table.encode import encode_values, locate_columns
from roughclust._table.frames import Frame, open_frame
from roughclust._table.schema import LEFT_OUT, Column, Schema
from roughclust._table.table import Table
from roughclust._table.values import Factor, Values
from roughclust._workers import Workers
from roughclust.exceptions import FitWarning

# Units are taken to have changed if the old clusters then fit at below this share of the cost.
_MUCH_CHEAPER = 0.9
_PARAMETERS = {"categorical": "categorical", "numeric": "numeric", "binned": "numeric"}
_PARAMETERS |= dict.fromkeys(LEFT_OUT, "ignore")


def in_fitted_columns(schema: Schema, X: Any) -> Frame:
    """The table with just the fitted columns, in their order. Unused ones may be absent."""
    frame = open_frame(X)
    if not frame.n_rows and not frame.names:
        return frame
    locate_columns(schema, frame)
    names = frame.names if schema.is_named and frame.is_named else schema
    positions = {name: position for position, name in enumerate(names)}

    def column(i: int) -> Any:
        position = positions.get(schema.columns[i].name)
        return None if position is None else frame.column(position)

    def reader(name: Any, cells: Any) -> Values:
        if cells is None:
            return Factor(name, np.zeros(frame.n_rows, np.uint8), [])
        return frame.reader(name, cells)

    library = frame.library if frame.is_named == schema.is_named else None
    return Frame(list(schema), frame.n_rows, schema.is_named, library, column, reader)


def successor(estimator: Any) -> Any:
    """An unfitted copy in which each column has its old role, whatever the new rows suggest."""
    schema: Schema = estimator.schema_
    given = estimator._reading().given_roles(list(schema))
    roles = [_PARAMETERS.get(c.role, given.get(c.position)) for c in schema.columns]
    masks = {name: [role == name for role in roles] for name in _PARAMETERS.values()}
    return clone(estimator).set_params(n_clusters=len(estimator._fitted.order), **masks)


def inherit(old: Any, new: Any) -> None:
    """Give a fitted successor the old parameters, and the old reasons for the columns' roles."""
    new.set_params(**clone(old).get_params(deep=False) | {"n_clusters": new.n_clusters})
    schema: Schema = new.schema_
    columns = [
        before
        if before.role in LEFT_OUT
        else now._replace(why=before.why)
        if before.role == now.role
        else now
        for before, now in zip(old.schema_.columns, schema.columns, strict=True)
    ]
    new._model = replace(new._model, schema=_with_columns(schema, columns))


def old_labels(
    schema: Schema,
    dataset: Dataset,
    label: Callable[[Table], Codes],
    cost: Callable[[Codes], float],
    workers: Workers,
) -> tuple[Codes, Schema]:
    """The old model's labels of the new rows, and the schema under which it read them.

    `cost` says how badly any labels fit the new rows.

    Numbers are read in the old units, unless reading them on their new scales fits much better:
    then incomes have become cents, say, and the richest cluster is still the richest.
    """

    def labels_under(schema: Schema) -> Codes:
        values = [dataset.values[column.position] for column in schema.used]
        return label(encode_values(schema, values, dataset.n_rows, None, workers)[0])

    labels = labels_under(schema)
    if not (labels >= 0).any():
        raise ValueError("No new row has a value that the model knows. Use fit, not refit.")
    if all(column.role == "categorical" for column in schema.used):
        return labels, schema
    rescaled = _with_columns(schema, list(map(_rescaled, schema.columns, dataset.schema.columns)))
    others = labels_under(rescaled)
    return (others, rescaled) if cost(others) < _MUCH_CHEAPER * cost(labels) else (labels, schema)


def _rescaled(old: Column, new: Column) -> Column:
    is_alike = old.role == new.role and len(old.levels) == len(new.levels)
    return new if is_alike and old.role in ("numeric", "binned") else old


def _with_columns(schema: Schema, columns: Sequence[Column]) -> Schema:
    return Schema(columns, schema.is_named, schema.library, schema.layout.skip_missing)


def match_clusters(old: Codes, new: Codes, weights: Floats | None, n_clusters: int) -> Indices:
    """For each old cluster, the new one that takes its number, so that most rows keep theirs."""
    pairs = (old.astype(np.int64) + 1) * (n_clusters + 1) + new + 1
    shared = np.bincount(pairs, weights, (n_clusters + 1) ** 2).reshape(n_clusters + 1, -1)[1:, 1:]
    order = linear_sum_assignment(shared, maximize=True)[1]
    kept = shared[np.arange(n_clusters), order]
    if len(changed := np.flatnonzero(2 * kept <= shared.sum(axis=0)[order])):
        warn(
            f"After the refit, most rows of cluster {', '.join(map(str, changed))} were in other "
            "clusters before, so that number has a new meaning. See describe().",
            FitWarning,
        )
    return order
