"""Builds the tables that go back to the user, in the kind of container that the user gave."""

import importlib
import re
from collections.abc import Hashable
from decimal import Decimal
from importlib.util import find_spec
from typing import Any

import numpy as np

from roughclust._arrays import LARGEST_EXACT, Array
from roughclust._sources.values import objects

LIBRARIES = ("pandas", "polars", "pyarrow")
_EXACT_IN_FLOAT64 = range(-LARGEST_EXACT, LARGEST_EXACT + 1)
_INT64 = range(-(2**63), 2**63)


def usable_library(library: str | None, names: list[Hashable]) -> str | None:
    """Return the library if it is installed and allows these column names, and otherwise None."""
    takes_names = library == "pandas" or all(isinstance(name, str) for name in names)
    takes_names &= not re.search("[\ud800-\udfff]", "".join(map(str, names)))  # lone surrogates
    return library if library and takes_names and find_spec(library) else None


def make_frame(columns: dict[Hashable, list[Any]], library: str) -> Any:
    """Build a data frame of one of `LIBRARIES` from lists of Python values."""
    if library != "pandas":
        import narwhals.stable.v2 as nw

        typed = {name: _with_one_type(cells) for name, cells in columns.items()}
        return nw.from_dict(typed, backend=library).to_native()  # type: ignore[arg-type]
    pandas = importlib.import_module("pandas")
    return pandas.DataFrame(
        {
            name: pandas.Series(cells, dtype=object) if _needs_objects(cells) else cells
            for name, cells in columns.items()
        }
    )


def _needs_objects(cells: list[Any]) -> bool:
    """Return whether pandas would round these integers to floats, or fail to store this text."""
    if any(isinstance(cell, str) for cell in cells):
        return any(isinstance(cell, str) and not cell.isprintable() for cell in cells)
    return _has_large_integers(cells) and not all(type(cell) is int for cell in cells)


def _with_one_type(cells: list[Any]) -> list[Any]:
    """Convert integer cells to a type that the whole column can have.

    A level that is a whole number is always an `int`, even if its column held floats or decimals.
    """
    if any(type(cell) is float for cell in cells):
        return [float(cell) if type(cell) is int else cell for cell in cells]
    if _has_large_integers(cells, _INT64):
        return [Decimal(cell) if type(cell) is int else cell for cell in cells]
    return cells


def make_array(columns: list[list[Any]]) -> Array:
    """Build an array [row, column], of objects unless a plain dtype holds every cell exactly."""
    flat = [cell for column in columns for cell in column]
    types = set(map(type, flat))
    if types == {bool} or (types == {int} and not _has_large_integers(flat)):
        return np.array(columns).T
    is_numeric = types <= {int, float, type(None)} and not _has_large_integers(flat)
    return (np.array(columns, float) if is_numeric else np.array(list(map(objects, columns)))).T


def _has_large_integers(cells: list[Any], allowed: range = _EXACT_IN_FLOAT64) -> bool:
    """Return whether any cell is an integer outside the allowed range."""
    return any(type(cell) is int and cell not in allowed for cell in cells)
