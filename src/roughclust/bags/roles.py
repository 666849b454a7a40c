"""The roles of a long table's columns.

What makes a value useful here is that objects share it, not that rows repeat it. Items from a
large catalogue seldom repeat, but are shared; an order number repeats, but in one object only.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from roughclust._arrays import Codes
from roughclust._checks import warn
from roughclust._core.bags_packing import count_shared
from roughclust._table.dataset import Dataset, read_dataset
from roughclust._table.frames import Frame
from roughclust._table.roles import Reading, may_be_levels
from roughclust._table.schema import Column, Schema
from roughclust._table.text import FEW_LEVELS, interpret_text
from roughclust._table.values import Factor, Numbers, Values, factorize
from roughclust._workers import Workers
from roughclust.bags.groups import Groups
from roughclust.exceptions import IdentifierWarning

_LEAST_SHARED = 0.02  # of a column's levels


def read_records(
    frame: Frame, group: int, groups: Groups, reading: Reading, sample_weight: Any, workers: Workers
) -> Dataset:
    given = reading.given_roles(frame.names) | {group: "ignore"}
    inferred = [position for position in range(len(frame.names)) if position not in given]
    values = dict(zip(inferred, frame.read(inferred, workers), strict=True))
    has_bags = len(groups.ids) < frame.n_rows  # otherwise the table is read as KModes reads it
    shared = _shared_columns(values, groups.owners, reading, workers) if has_bags else {}
    given |= dict.fromkeys(shared, "categorical")
    masks: dict[str, Any] = {
        role: np.array([given.get(position) == role for position in range(len(frame.names))])
        for role in ("categorical", "numeric", "ignore")
    }
    dataset = read_dataset(
        _with_columns_read(frame, values | shared),
        replace(reading, **masks),
        sample_weight,
        workers,
    )
    columns = list(dataset.schema.columns)
    columns[group] = columns[group]._replace(why="named in group=")
    for position in shared:
        if columns[position].role == "categorical":
            columns[position] = columns[position]._replace(why="values that objects share")
    if has_bags:
        for column in _private_columns(dataset, groups, set(inferred) - set(shared)):
            columns[column.position] = column
    schema = Schema(columns, frame.is_named, frame.library, reading.skip_missing)
    return replace(dataset, schema=schema)


def _is_shared(factor: Factor, owners: Codes) -> bool:
    enough = math.ceil(_LEAST_SHARED * len(factor.levels))
    return count_shared(factor.codes, owners, len(factor.levels), enough) >= enough


def _shared_columns(
    values: dict[int, Values], owners: Codes, reading: Reading, workers: Workers
) -> dict[int, Factor]:
    """The text and whole numbers that stay levels, however seldom they repeat."""
    numbers = {
        position: cells
        for position, cells in values.items()
        if isinstance(cells, Numbers) and may_be_levels(cells, None, reading)
    }
    factors = {
        position: factor
        for position, factor in zip(numbers, factorize([*numbers.values()], workers), strict=True)
        if all(type(level) is int for level in factor.levels)
    }
    for position, cells in values.items():
        if isinstance(cells, Factor) and interpret_text(cells, True) is cells:
            factors[position] = cells
    return {position: f for position, f in factors.items() if _is_shared(f, owners)}


def _with_columns_read(frame: Frame, values: dict[int, Values]) -> Frame:
    return replace(
        frame,
        column=lambda position: values[position] if position in values else frame.column(position),
        reader=lambda name, cells: (
            cells if isinstance(cells, Values) else frame.reader(name, cells)
        ),
    )


def _private_columns(dataset: Dataset, groups: Groups, suspects: set[int]) -> list[Column]:
    """As identifiers, the columns whose levels stay within objects, unless no other is in use."""
    owners = groups.owners if dataset.kept is None else groups.owners[dataset.kept]
    private = [
        Column(column.name, column.position, "identifier", "values that objects do not share")
        for column in dataset.schema.used
        if column.position in suspects
        and isinstance(factor := dataset.values[column.position], Factor)
        and len(factor.levels) >= FEW_LEVELS
        and not _is_shared(factor, owners)
    ]
    if not private or len(private) == len(dataset.schema.used):
        return []
    warn(
        "Left out as identifiers, since objects do not share their values: "
        f"{', '.join(repr(column.name) for column in private)}. Name a column in ignore= to "
        "silence this, or in categorical= or numeric= to keep it.",
        IdentifierWarning,
    )
    return private
