"""Builds a table of some of the user's columns and some new ones, in the user's kind of table.

Unlike `results`, this is for many rows, so no cell becomes a Python object unless it must.
"""

from collections.abc import Hashable, Mapping, Sequence
from importlib import import_module
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Array, Codes
from roughclust._sources.base import Frame
from roughclust._sources.values import objects


class CodedTexts(NamedTuple):
    """A column of text, as a few `texts` and `codes` [row] that point to them. −1 is a null.

    `are_categories` says that the texts are distinct and the same in every batch. pandas then gets
    a Categorical.
    """

    codes: Codes
    texts: Sequence[str]
    are_categories: bool = False

    @property
    def valid_texts(self) -> list[str]:
        """The texts with any lone surrogate spelled out, since Arrow and polars refuse those."""
        return [text.encode(errors="backslashreplace").decode() for text in self.texts]

    def as_objects(self) -> Array:
        return objects([*self.texts, None])[self.codes]


# In a new column of floats, NaN is a null.
NewColumn = Array | CodedTexts


def make_table(like: Frame, columns: Mapping[Hashable, Any], index: Any = None) -> Any:
    """Return the columns in the kind of table that `like` came from.

    Each column is a `NewColumn`, or was taken from `like`. Only pandas uses the `index`.
    """
    if like.library == "pandas":
        pandas = import_module("pandas")
        arrays = {name: _for_pandas(pandas, cells) for name, cells in columns.items()}
        return pandas.DataFrame(arrays, index, copy=False)
    if like.library == "polars":
        polars = import_module("polars")
        return polars.DataFrame({n: _for_polars(polars, cells) for n, cells in columns.items()})
    if like.library == "pyarrow":
        return import_module("pyarrow").table({n: as_arrow(c) for n, c in columns.items()})
    arrays = {n: c.as_objects() if isinstance(c, CodedTexts) else c for n, c in columns.items()}
    if like.is_array:
        return _structured_array(arrays)
    if like.is_named and not like.is_of_records:
        return {name: cells.copy() for name, cells in arrays.items()}
    rows = zip(*map(_with_none_for_nan, arrays.values()), strict=True)
    return [dict(zip(arrays, row, strict=True)) for row in rows]


def join_tables(like: Frame, tables: Sequence[Any]) -> Any:
    """Return the rows of several results of `make_table` in one table of the same kind."""
    if len({type(table) for table in tables}) > 1:
        raise TypeError("The batches are of several kinds of table. Give them all as one kind.")
    if like.library == "pandas":
        # Batches that each count their rows from 0 have no index worth keeping.
        pandas = import_module("pandas")
        are_counted = all(isinstance(table.index, pandas.RangeIndex) for table in tables)
        return pandas.concat(tables, ignore_index=are_counted)
    if like.library == "polars":
        return import_module("polars").concat(tables, how="vertical_relaxed")
    if like.library == "pyarrow":
        return import_module("pyarrow").concat_tables(tables, promote_options="permissive")
    if isinstance(tables[0], dict):
        return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    return np.concatenate(tables) if like.is_array else list(chain.from_iterable(tables))


def as_arrow(cells: Any) -> Any:
    """Return a `NewColumn`, or any column of an Arrow table or a file, as an Arrow array.

    New columns are built from their buffers, since `pyarrow.array` would import pandas, which takes
    longer than all else in a short command.
    """
    pa = import_module("pyarrow")
    if isinstance(cells, CodedTexts):
        if not (is_valid := cells.codes >= 0).any():  # usual for the column of problems
            return pa.nulls(len(is_valid), pa.string())
        return arrow_texts(cells.texts).take(_arrow_numbers(cells.codes, is_valid))
    if not isinstance(cells, np.ndarray):
        return cells
    if cells.dtype.kind in "if":
        return _arrow_numbers(cells, cells == cells)
    return pa.array(cells, from_pandas=True)


def arrow_texts(texts: Sequence[str]) -> Any:
    """Return an Arrow array of these strings, without importing pandas."""
    pa = import_module("pyarrow")
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def _arrow_numbers(numbers: Array, is_valid: Array) -> Any:
    """Return the numbers [row] as an Arrow array, which is null wherever `is_valid` is False."""
    pa = import_module("pyarrow")
    validity = None if is_valid.all() else pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    buffers = [validity, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def _for_pandas(pandas: Any, cells: Any) -> Any:
    """Return a column as an array for pandas. A Series would be aligned by its index."""
    if isinstance(cells, CodedTexts):
        if cells.are_categories:
            return pandas.Categorical.from_codes(cells.codes, cells.valid_texts)
        if (dtype := pandas.StringDtype()).storage == "pyarrow":
            return dtype.__from_arrow__(as_arrow(cells))
        return pandas.array(cells.valid_texts, dtype).take(cells.codes, allow_fill=True)
    if isinstance(cells, np.ndarray):
        return cells
    if not isinstance(cells, pandas.Series):  # the Arrow column of a file
        would_be_rounded = cells.null_count and import_module("pyarrow").types.is_integer(
            cells.type
        )
        cells = cells.to_pandas(types_mapper=pandas.ArrowDtype if would_be_rounded else None)
    return cells.array.copy()


def _for_polars(polars: Any, cells: Any) -> Any:
    """Return a `NewColumn` as a polars Series. A polars column comes back as it is."""
    if isinstance(cells, CodedTexts):
        return polars.Series([*cells.valid_texts, None], dtype=polars.String).gather(cells.codes)
    return polars.Series(cells, nan_to_null=True) if isinstance(cells, np.ndarray) else cells


def _structured_array(columns: Mapping[Hashable, Array]) -> Array:
    """Return an array [row] with a field for each column, whose name becomes text."""
    fields = [(str(name), cells.dtype, cells.shape[1:]) for name, cells in columns.items()]
    table = np.empty(len(next(iter(columns.values()))), fields)
    if any(map(np.ma.is_masked, columns.values())):
        table = np.ma.array(table)
    for name, cells in columns.items():
        table[str(name)] = cells
    return table


def _with_none_for_nan(cells: Array) -> list[Any]:
    """Return the cells as a list, with None in place of NaN, which JSON cannot hold."""
    return (np.where(np.isnan(cells), None, cells) if cells.dtype.kind == "f" else cells).tolist()  # type: ignore[call-overload]
