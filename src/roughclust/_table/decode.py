"""Codes and scaled numbers as the user's values, in the user's kind of table."""

import importlib
from collections.abc import Hashable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._table.frames import objects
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
        return nw.from_dict(columns, backend=library).to_native()  # type: ignore[arg-type]
    # As objects, integers beside a gap keep every digit.
    typed = {
        name: objects(v) if None in v or _has_large_integers(v) else v
        for name, v in columns.items()
    }
    return importlib.import_module("pandas").DataFrame(typed)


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


def _has_large_integers(cells: list[Any]) -> bool:
    return any(type(cell) is int and abs(cell) > 2**53 for cell in cells)
