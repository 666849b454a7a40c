"""Reading new rows for a refit, in which every column keeps the role of an earlier fit."""

from dataclasses import replace
from typing import Any

import numpy as np

from roughclust._columns.kinds import Reading
from roughclust._columns.schema import Schema
from roughclust._sources import Frame
from roughclust._sources.values import Factor, Values


def in_fitted_columns(schema: Schema, frame: Frame) -> Frame:
    """The table with just the fitted columns, in their order. Unused ones may be absent."""
    if frame.is_void:
        return frame
    schema.locate(frame)
    if schema.group is not None:
        schema.locate_group(frame)
    positions = schema.positions_in(frame)

    def column(i: int) -> Any:
        position = positions.get(schema.columns[i].name)
        return None if position is None else frame.column(position)

    def reader(name: Any, cells: Any) -> Values:
        if cells is None:
            return Factor(name, np.zeros(frame.n_rows, np.uint8), [])
        return frame.reader(name, cells)

    library = frame.library if frame.is_named == schema.is_named else None
    return Frame(list(schema), frame.n_rows, schema.is_named, library, column, reader, frame.hints)


def with_fitted_roles(schema: Schema, reading: Reading) -> Reading:
    """Each column keeps its role, whatever the new rows suggest."""
    return replace(reading, earlier=tuple(column.as_earlier for column in schema.columns))


def with_fitted_reasons(old: Schema, new: Schema) -> Schema:
    return new.with_columns(
        [
            before
            if before.kind.is_left_out
            else now._replace(why=before.why if before.role == now.role else now.why)
            for before, now in zip(old.columns, new.columns, strict=True)
        ]
    )
