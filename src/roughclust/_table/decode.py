"""Codes and scaled numbers as the user's values, in the user's kind of table."""

import importlib
from collections.abc import Hashable
from decimal import Decimal
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._table.schema import LEFT_OUT, Column, Schema
from roughclust._table.times import from_seconds


def user_values(column: Column, values: list[Any]) -> list[Any]:
    """Turns seconds back into times."""
    if not column.time:
        return values
    return [None if value is None else from_seconds(value, column.time) for value in values]


def decode_columns(schema: Schema, codes: Codes, numbers: Floats) -> dict[Hashable, list[Any]]:
    """The values of `[column, row]` arrays by name, with the constant and empty columns."""
    cells: dict[int, list[Any]] = {}
    for column, row_codes in zip(schema.coded, codes.tolist(), strict=True):
        levels = column.levels
        cells[column.position] = [levels[c] if c < len(levels) else None for c in row_codes]
    for column, scaled in zip(schema.numeric, numbers, strict=True):
        assert column.scale
        cells[column.position] = column.scale.restore(scaled).tolist()
    return {
        c.name: user_values(c, cells.get(c.position) or [*(c.levels or [None])] * codes.shape[1])
        for c in schema.columns
        if c.role not in LEFT_OUT
    }


def make_frame(columns: dict[Hashable, list[Any]], library: str) -> Any:
    if library != "pandas":
        typed = {name: _of_one_type(cells) for name, cells in columns.items()}
        return nw.from_dict(typed, backend=library).to_native()  # type: ignore[arg-type]
    pandas = importlib.import_module("pandas")
    return pandas.DataFrame(
        {
            name: pandas.Series(cells, dtype=object) if _needs_objects(cells) else cells
            for name, cells in columns.items()
        }
    )


def _needs_objects(cells: list[Any]) -> bool:
    """Whether pandas would round these integers to floats, or fail to store this text."""
    if any(isinstance(cell, str) for cell in cells):
        return any(isinstance(cell, str) and not cell.isprintable() for cell in cells)
    return _has_large_integers(cells) and not all(type(cell) is int for cell in cells)


def _of_one_type(cells: list[Any]) -> list[Any]:
    """Whole levels are `int`, whatever the type of the column that they came from."""
    if any(type(cell) is float for cell in cells):
        return [float(cell) if type(cell) is int else cell for cell in cells]
    if _has_large_integers(cells, 2**63 - 1):
        return [Decimal(cell) if type(cell) is int else cell for cell in cells]
    return cells


def decode_table(schema: Schema, codes: Codes, numbers: Floats) -> Any:
    """A frame if the fit had one. An array keeps its positions, with gaps for unused columns."""
    columns = decode_columns(schema, codes, numbers)
    if schema.library:
        return make_frame(columns, schema.library)
    cells = [columns.get(name, [None] * codes.shape[1]) for name in schema]
    flat = [cell for column in cells for cell in column]
    kinds = set(map(type, flat))
    if kinds == {bool} or (kinds == {int} and not _has_large_integers(flat)):
        return np.array(cells).T
    is_numeric = kinds <= {int, float, type(None)} and not _has_large_integers(flat)
    return np.array(cells, float if is_numeric else object).T


def _has_large_integers(cells: list[Any], limit: int = 2**53) -> bool:
    return any(type(cell) is int and not -limit - 1 <= cell <= limit for cell in cells)
