"""Values that go back to the user, in the kind of table that the user gave."""

import importlib
from collections.abc import Hashable
from decimal import Decimal
from importlib.util import find_spec
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from roughclust._arrays import Array
from roughclust._sources.values import objects

LIBRARIES = ("pandas", "polars", "pyarrow")


def usable_library(library: str | None, names: list[Hashable]) -> str | None:
    """The library, if it is installed and its frames can have these names."""
    takes_names = library == "pandas" or all(isinstance(name, str) for name in names)
    return library if library and takes_names and find_spec(library) else None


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


def make_array(columns: list[list[Any]]) -> Array:
    flat = [cell for column in columns for cell in column]
    types = set(map(type, flat))
    if types == {bool} or (types == {int} and not _has_large_integers(flat)):
        return np.array(columns).T
    is_numeric = types <= {int, float, type(None)} and not _has_large_integers(flat)
    return (np.array(columns, float) if is_numeric else np.array(list(map(objects, columns)))).T


def _has_large_integers(cells: list[Any], limit: int = 2**53) -> bool:
    return any(type(cell) is int and not -limit - 1 <= cell <= limit for cell in cells)
