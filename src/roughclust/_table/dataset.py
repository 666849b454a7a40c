"""A training table: read once, with its schema inferred."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._checks import check_sample_weight, warn
from roughclust._table.encode import encode_values
from roughclust._table.frames import open_frame
from roughclust._table.levels import sort_levels
from roughclust._table.roles import Reading, Roles, may_be_levels
from roughclust._table.scales import Scale
from roughclust._table.schema import Column, Schema
from roughclust._table.table import Table
from roughclust._table.values import Factor, Numbers, Values, as_factor, factorize
from roughclust._workers import Workers
from roughclust.exceptions import IdentifierWarning


@dataclass(frozen=True)
class Dataset:
    """The rows of positive weight. `kept` has their positions, if any row was left out.

    Weights that are all equal become `weight_unit`, so that they cannot change any rounding.
    """

    schema: Schema
    values: dict[int, Values]  # by column position, without the ignored columns
    n_rows: int
    weights: Floats | None
    reading: Reading
    kept: Indices | None = None
    weight_unit: float = 1.0

    def encode(self, workers: Workers) -> Table:
        values = [self.values[column.position] for column in self.schema.used]
        return encode_values(self.schema, values, self.n_rows, self.weights, workers)[0]


def read_dataset(X: Any, reading: Reading, sample_weight: Any, workers: Workers) -> Dataset:
    frame = open_frame(X)
    n_rows = frame.n_rows
    check_not_empty(n_rows, len(frame.names))
    given = reading.given_roles(frame.names)
    positions = [p for p in range(len(frame.names)) if given.get(p) != "ignore"]
    values = dict(zip(positions, frame.read(positions, workers), strict=True))

    weights = check_sample_weight(sample_weight, n_rows)
    kept: Indices | None = None
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        if not len(kept):
            raise ValueError("sample_weight is zero for every row. One weight must be above zero.")
        values = {position: column.take(kept) for position, column in values.items()}
        weights, n_rows = weights.take(kept), len(kept)
    weight_unit = 1.0
    if weights is not None and (weights == weights[0]).all():
        weight_unit, weights = float(weights[0]), None

    columns = infer_columns(values, given, reading, weights, n_rows, workers)
    schema = build_schema(frame.names, frame.is_named, frame.library, columns, values, reading)
    return Dataset(schema, values, n_rows, weights, reading, kept, weight_unit)


def check_not_empty(n_rows: int, n_columns: int) -> None:
    if not (n_rows and n_columns):
        raise ValueError(
            f"The table has 0 {'feature(s)' if n_rows else 'sample(s)'} "
            f"(shape={n_rows, n_columns}) while a minimum of 1 is required."
        )


def build_schema(
    names: Sequence[Hashable],
    is_named: bool,
    library: str | None,
    inferred: dict[int, Column],
    values: dict[int, Values],
    reading: Reading,
) -> Schema:
    columns = [
        inferred.get(position) or Column(name, position, "ignored", "named in ignore=")
        for position, name in enumerate(names)
    ]
    columns = _with_a_usable_column(columns, values, reading.mixed)
    _warn_of_identifiers(columns)
    return Schema(columns, is_named, library, reading.skip_missing)


def infer_columns(
    values: dict[int, Values],
    given: dict[int, str],
    reading: Reading,
    weights: Floats | None,
    n_rows: int,
    workers: Workers,
) -> dict[int, Column]:
    """Also puts `values` in the form that each role takes. They may be a sample of `n_rows`."""
    factors = {p: column for p, column in values.items() if isinstance(column, Factor)}
    numbers = {
        p: column
        for p, column in values.items()
        if isinstance(column, Numbers) and may_be_levels(column, given.get(p), reading)
    }
    factors.update(zip(numbers, factorize(list(numbers.values()), workers), strict=True))
    roles = Roles(reading, weights, n_rows)

    def infer(p: int) -> Column:
        column, values[p] = roles.infer(p, values[p], factors.get(p), given.get(p))
        return column

    columns = workers.map(infer, list(values), n_rows * (len(values) - len(factors)))
    return dict(zip(values, columns, strict=True))


def _with_a_usable_column(
    columns: list[Column], values: dict[int, Values], mixed: bool
) -> list[Column]:
    """If nothing varies, the constant columns serve: the table is then one cluster."""
    if any(column.role in ("categorical", "numeric", "binned") for column in columns):
        return columns
    if not any(column.role == "constant" for column in columns):
        reasons = "; ".join(f"{column.name!r}: {column.why}" for column in columns[:8])
        raise ValueError(
            f"No column is left to cluster on ({reasons}). To keep an identifier, name it in "
            "categorical= or numeric=."
        )

    def promote(column: Column) -> Column:
        if not mixed or isinstance(values[column.position], Factor):
            factor = values[column.position] = as_factor(values[column.position])
            return column._replace(role="categorical", levels=sort_levels(factor.levels), time=None)
        origin = float(column.levels[0])  # type: ignore[arg-type]
        return column._replace(role="numeric", levels=(), scale=Scale(origin, abs(origin) or 1.0))

    return [promote(column) if column.role == "constant" else column for column in columns]


def _warn_of_identifiers(columns: list[Column]) -> None:
    if found := [f"{c.name!r} ({c.why})" for c in columns if c.role == "identifier"]:
        warn(
            f"Left out as identifiers: {', '.join(found)}. Name a column in ignore= to silence "
            "this, or in categorical= or numeric= to keep it.",
            IdentifierWarning,
        )
