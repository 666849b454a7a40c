"""Opens a table in memory as a `Frame`: a data frame, an array, or Python rows or columns.

A table's library is looked up in `sys.modules`. If the user has not imported a library, the table
cannot be of its types.
"""

import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from roughclust._arrays import Array, Indices
from roughclust._sources.arrow_columns import UnreadFormatError, read_arrow
from roughclust._sources.base import Frame, Input, NotInMemoryError, check_distinct
from roughclust._sources.cells import numpy_seconds
from roughclust._sources.metadata import with_hints, with_platform, with_question_rows_as_labels
from roughclust._sources.notation import NO_HINTS, Hints
from roughclust._sources.numpy_columns import read_array, read_dictionary
from roughclust._sources.pandas_metadata import with_pandas_types
from roughclust._sources.records import frame_of_records
from roughclust._sources.values import Numbers, Values, objects

_MANY_COLUMNS = 32  # a pandas frame of at least so many columns also offers them as one matrix


class InMemory(Input):
    """A table that is all in memory."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame

    @property
    def is_in_memory(self) -> bool:
        return True

    @property
    def frame(self) -> Frame:
        return self._frame


def open_frame(X: Any, hints: Hints = NO_HINTS) -> Frame:
    """Find the names and the columns of a table in memory, without encoding its cells."""
    frame = X if isinstance(X, Frame) else with_platform(with_question_rows_as_labels(_open(X)))
    return frame if hints is NO_HINTS else with_hints(frame, hints)


def frame_of_arrow(table: Any) -> Frame:
    """Return a frame of an Arrow table, with the types that pandas noted if it wrote the table."""
    frame = Frame(table.column_names, len(table), True, "pyarrow", table.column, _read_pyarrow)
    return with_pandas_types(frame, table.schema, _read_pandas)


def to_native(X: Any) -> Any:
    """Return the table inside a wrapper of narwhals, or else X itself."""
    narwhals = sys.modules.get("narwhals")
    return narwhals.to_native(X, pass_through=True) if narwhals else X


def is_one_shot(X: Any) -> bool:
    """Return whether X is an iterator of frames, which can be read only once."""
    return isinstance(X, Iterator) or hasattr(X, "read_next_batch")


def listed_levels(frame: Frame, name: Hashable) -> list[Any]:
    """Return the categories of a pandas column, in the user's order even if it is not `ordered`.

    Other libraries list a dictionary's entries as they met them, which is no order to keep.
    """
    if frame.library != "pandas" or (position := frame.find(name)) is None:
        return []
    return list(getattr(getattr(frame.column(position), "dtype", None), "categories", ()))


def _open(X: Any) -> Frame:
    """Recognise the type of a table in memory, and open it. Other kinds of source are refused."""
    X = to_native(X)
    if isinstance(X, np.ndarray):
        return replace(_open_array(X), is_array=True)
    if (pandas := sys.modules.get("pandas")) and isinstance(X, pandas.DataFrame):
        column, matrix = _pandas_column(X), partial(_pandas_matrix, X)
        names = X.columns.tolist()
        return Frame(
            names, len(X), True, "pandas", column, _read_pandas, matrix=matrix, index=X.index
        )
    # A Series indexed by names is one record. One indexed by numbers could as well be one column,
    # and is refused as 1-D below.
    if pandas and isinstance(X, pandas.Series) and X.index.dtype.kind == "O":
        check_distinct(X.index.tolist())
        index = pandas.Index([0 if X.name is None else X.name])
        return replace(frame_of_records([dict(X.items())]), library="pandas", index=index)
    if (polars := sys.modules.get("polars")) and isinstance(X, polars.DataFrame):
        return Frame(X.columns, len(X), True, "polars", X.to_series, _read_polars)
    if (pyarrow := sys.modules.get("pyarrow")) and isinstance(
        X, pyarrow.Table | pyarrow.RecordBatch
    ):
        return frame_of_arrow(pyarrow.table(X) if isinstance(X, pyarrow.RecordBatch) else X)
    if isinstance(X, list | tuple):
        return _open_rows(X)
    if is_one_shot(X) or hasattr(X, "to_batches"):
        raise NotInMemoryError(
            f"A {type(X).__name__} can be read only once, which suits only predict_batches and "
            "assign. Pass a function that returns a new iterator of frames each time, or a pyarrow "
            "dataset."
        )
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(X):
        raise TypeError("Sparse input is not supported. Pass the columns before one-hot encoding.")
    if isinstance(X, Mapping):  # it holds either whole columns, or the cells of one row
        is_row = any(isinstance(v, str | bytes) or not isinstance(v, Sized) for v in X.values())
        return _open_rows([X]) if is_row or not X else _open_columns(X)
    import narwhals.stable.v2 as nw  # only here, since it is slow to import

    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise NotInMemoryError("A lazy frame cannot be read here. Collect it first.")
    if not isinstance(frame, nw.DataFrame):
        return _open(np.asarray(X))
    return frame_of_arrow(frame.to_arrow())


def frame_of_columns(columns: Mapping[Hashable, Array], n_rows: int, is_named: bool) -> Frame:
    """Return a frame of NumPy columns, each of shape [row]."""
    arrays = list(columns.values())
    return Frame(list(columns), n_rows, is_named, None, arrays.__getitem__, read_array)


def _open_columns(X: Mapping[Hashable, Any]) -> Frame:
    """Open a mapping from names to columns, which must be equally long."""
    columns = {
        name: cells if isinstance(cells, np.ndarray) and cells.ndim == 1 else objects(list(cells))
        for name, cells in X.items()
    }
    first_name, n_rows = next((name, len(cells)) for name, cells in columns.items())
    for name, cells in columns.items():
        if len(cells) != n_rows:
            raise ValueError(
                f"Column {name!r} has {len(cells)} cells, but {first_name!r} has {n_rows}."
            )
    return frame_of_columns(columns, n_rows, is_named=True)


def _open_rows(rows: Sequence[Any]) -> Frame:
    """Open a list of rows, which are either all mappings or all sequences."""
    if all(isinstance(row, Mapping) for row in rows):
        return frame_of_records(rows)
    if hasattr(rows[0], "columns"):
        raise TypeError("Got a list of frames. Join them, or stream them as `lambda: frames`.")
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return _open_array(objects(rows))
    for position, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise ValueError(
                f"Row {position} has {len(row)} cells, but row 0 has {len(rows[0])}. Write None "
                "for a gap."
            )
    columns = dict[Hashable, Array](enumerate(map(objects, zip(*rows, strict=True))))
    return frame_of_columns(columns, len(rows), is_named=False)


def _open_array(X: Array) -> Frame:
    """Open a structured array [row], or a plain or masked array [row, column]."""
    if X.ndim == 1 and X.dtype.names:
        named = frame_of_columns({name: X[name] for name in X.dtype.names}, len(X), is_named=True)
        return replace(named, reader=_read_masked)
    if X.ndim != 2:
        raise ValueError(
            f"Expected a table of rows and columns, but got {X.ndim} dimension(s). Reshape your "
            "data: one row is [row] or X.reshape(1, -1), and one column X.reshape(-1, 1)."
        )
    if isinstance(X, np.ma.MaskedArray):
        return Frame(range(X.shape[1]), len(X), False, None, X.T.__getitem__, _read_masked)
    X = np.asarray(X)
    whole = np.arange(X.shape[1]), X
    return Frame(
        range(X.shape[1]), len(X), False, None, X.T.__getitem__, read_array, matrix=lambda: whole
    )


def _read_masked(name: Hashable, cells: Array) -> Values:
    """Read a column that may be masked, or a structured array's field that may hold vectors."""
    if cells.ndim > 1:
        return read_array(name, objects(list(cells)))
    missing = np.ma.getmaskarray(cells).copy() if np.ma.is_masked(cells) else None
    return read_array(name, np.asarray(cells), missing)


def _pandas_column(frame: Any) -> Callable[[int], Any]:
    """Return a function that takes a column out of the frame by its position."""
    labels = frame.columns
    return lambda position: (
        frame[labels[position]] if labels.nlevels == 1 else frame.iloc[:, position]
    )


def _pandas_matrix(frame: Any) -> tuple[Indices, Array] | None:
    """Return the positions and cells [row, column] of the columns of the commonest dtype.

    The result is None if the frame is narrow, or if that dtype is not a NumPy number or boolean.
    """
    if frame.shape[1] < _MANY_COLUMNS:
        return None
    dtypes = frame.dtypes.tolist()
    commonest = Counter(dtypes).most_common(1)[0][0]
    if not (isinstance(commonest, np.dtype) and commonest.kind in "biuf"):
        return None
    positions = np.flatnonzero([isinstance(d, np.dtype) and d == commonest for d in dtypes])
    selected = frame if len(positions) == len(dtypes) else frame.iloc[:, positions]
    return positions, selected.to_numpy()


def _read_pandas(name: Hashable, series: Any) -> Values:
    """Read a pandas Series or Index from the arrays that back it."""
    pandas, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, np.dtype):
        return read_array(name, series.to_numpy())
    cells = series.array
    if isinstance(cells, pandas.arrays.ArrowExtensionArray):
        return _read_pyarrow(name, cells.__arrow_array__())
    if isinstance(dtype, pandas.CategoricalDtype):
        categories = _read_pandas(name, cells.categories)
        return read_dictionary(Numbers(name, cells.codes), categories, dtype.ordered)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return Numbers(name, numpy_seconds(cells.tz_convert(None).to_numpy())[0], None, "instant")
    if hasattr(dtype, "numpy_dtype"):  # nullable integers, floats and booleans
        filled = cells.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return read_array(name, filled, cells.isna())
    return read_array(name, np.asarray(cells, object))


def _read_pyarrow(name: Hashable, column: Any) -> Values:
    """Read a pyarrow column from its buffers, or as Python objects if its type is rare."""
    try:
        if not isinstance(column.type, sys.modules["pyarrow"].BaseExtensionType):
            return read_arrow(name, column)
    except UnreadFormatError:
        pass
    return read_array(name, objects(column.to_pylist()))


def _read_polars(name: Hashable, series: Any) -> Values:
    """Read a polars Series from its buffers, or as Python objects if its type is rare."""
    try:
        if series.dtype != sys.modules["polars"].Object:
            return read_arrow(name, series)
    except UnreadFormatError:
        pass
    except OSError as error:  # polars before 1.34 exports dates and categoricals wrongly
        if not find_spec("pyarrow"):
            raise OSError(
                f"Column {name!r} needs polars 1.34 or later, or pyarrow. {error}"
            ) from None
        return _read_pyarrow(name, import_module("pyarrow").chunked_array([series.to_arrow()]))
    return read_array(name, objects(series.to_list()))
