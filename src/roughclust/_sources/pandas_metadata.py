"""The types that pandas notes in an Arrow table or a Parquet file, since Parquet lacks them.

Without the notes, a period would be a count of months, and a categorical of integers a quantity.
"""

import json
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

from roughclust._sources.base import Frame
from roughclust._sources.cells import sort_levels
from roughclust._sources.values import Numbers, Values, as_factor

Reader = Callable[[Hashable, Any], Values]
_NOTED_TYPES = (b'"categorical"', b'"period[', b'"interval[')


def with_pandas_types(frame: Frame, schema: Any, read_series: Reader) -> Frame:
    """Return the frame of an Arrow table of this schema, with its columns as pandas had them."""
    text = (schema.metadata or {}).get(b"pandas", b"")
    if not any(name in text for name in _NOTED_TYPES):  # so most notes need no parsing
        return frame
    notes = {note.get("field_name"): note for note in json.loads(text)["columns"]}
    reader = partial(_read_as_noted, frame.reader, read_series, notes)
    return replace(frame, reader=reader)


def _read_as_noted(
    read_arrow: Reader, read_series: Reader, notes: dict[Any, Any], name: Hashable, column: Any
) -> Values:
    """Read an Arrow column as the period, interval or categorical that pandas' `notes` call it."""
    note = notes.get(name, {})
    if (dtype := str(note.get("numpy_type"))).startswith(("period[", "interval[")):
        if not find_spec("pandas"):
            raise TypeError(f"Column {name!r} has pandas' type {dtype}. Install pandas to read it.")
        import pandas as pd

        cells = pd.api.types.pandas_dtype(dtype).__from_arrow__(column)
        return read_series(name, pd.Series(cells))
    values = read_arrow(name, column)
    if note.get("pandas_type") != "categorical" or not isinstance(values, Numbers):
        return values
    factor = as_factor(values)
    # Parquet keeps the order of categories only for text. Numbers go by their value.
    order = sort_levels(factor.levels) if (note.get("metadata") or {}).get("ordered") else ()
    return replace(factor, is_dictionary=True, order=order)
