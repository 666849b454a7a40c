"""Reading new rows for a refit, in which every column keeps the role of an earlier fit."""

from dataclasses import replace
from typing import Any

import numpy as np

from roughclust._columns.kinds import Column, Reading
from roughclust._columns.schema import Schema
from roughclust._sources import Frame
from roughclust._sources.row_weights import RowWeights
from roughclust._sources.values import Factor, Values


def in_fitted_columns(schema: Schema, frame: Frame) -> Frame:
    """Return a frame with just the schema's columns, in its order.

    A column that is absent raises if the model needs it, and otherwise holds only gaps.
    """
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
    declared = {
        fitted.position: frame.declared[positions[fitted.name]]
        for fitted in schema.columns
        if positions.get(fitted.name) in frame.declared
    }
    names, is_named = list(schema), schema.is_named
    return Frame(
        names, frame.n_rows, is_named, library, column, reader, frame.hints, declared=declared
    )


def with_fitted_roles(schema: Schema, reading: Reading) -> Reading:
    """Return a reading in which each column keeps its role, whatever the new rows suggest."""
    return replace(reading, settled={column.name: column.settled for column in schema.columns})


def with_fitted_reasons(old: Schema, new: Schema, weights: RowWeights) -> Schema:
    """Return the refit's schema, with the first fit's reasons for the roles that it kept.

    The column of weights has the meaning that the refit's `weights` gave it.
    """

    def merged(before: Column, now: Column) -> Column:
        if before.holds_weights and before.name == weights.column:
            return before._replace(stated_by=weights.meaning)
        if before.kind.is_left_out:
            return before
        if before.role != now.role:
            return now
        return now._replace(why=before.why, stated_by=before.stated_by)

    return new.with_columns(list(map(merged, old.columns, new.columns)))
