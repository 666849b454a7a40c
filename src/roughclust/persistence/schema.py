"""A schema in a model file."""

import math
from importlib.util import find_spec
from typing import Any

from roughclust._table.scales import Bins, Scale
from roughclust._table.schema import Column, Schema
from roughclust.persistence.fields import Fields, read_value, write_value

_ROLES = ("categorical", "numeric", "binned", "constant", "empty", "identifier", "ignored")
_HAVE_LEVELS = ("categorical", "binned", "constant")
_TIMES = (None, "date", "datetime", "instant", "duration")
_LIBRARIES = (None, "pandas", "polars", "pyarrow")
_ABOVE_ZERO = math.ulp(0)


def write_table(schema: Schema) -> dict[str, Any]:
    return {
        "has_names": schema.is_named,
        "library": schema.library,
        "missing": "skip" if schema.layout.skip_missing else "level",
    }


def write_column(column: Column) -> dict[str, Any]:
    entries = {
        "name": write_value(column.name),
        "role": column.role,
        "why": column.why,
        "missing_share": column.missing_share,
        "time": column.time,
    }
    if column.role in _HAVE_LEVELS:
        entries["levels"] = [write_value(level) for level in column.levels]
    if column.bins:
        entries["bins"] = {"low": column.bins.low, "high": column.bins.high}
    if scale := column.scale:
        entries["scale"] = {
            "origin": scale.origin,
            "unit": scale.unit,
            "skew": scale.skew,
            "knee": scale.knee if scale.room else None,
            "room": scale.room,
            "mean": scale.mean,
            "spread": scale.spread,
            "variance": scale.variance,
        }
    return entries


def read_schema(document: Fields) -> Schema:
    table = document.child("table")
    columns = [_read_column(fields, i) for i, fields in enumerate(document.children("columns"))]
    names, is_named = [column.name for column in columns], table.get("has_names", bool)
    document.require(len(set(names)) == len(names), "columns", "named differently")
    library = table.choice("library", _LIBRARIES)
    if library in ("polars", "pyarrow"):
        document.require(all(isinstance(name, str) for name in names), "columns", "named by text")
    if library and not find_spec(library):
        library = None  # centres then come as an array
    schema = Schema(
        columns, is_named, library, table.choice("missing", ["skip", "level"]) == "skip"
    )
    document.require(schema.used, "columns", "in use")
    return schema


def _read_column(fields: Fields, position: int) -> Column:
    column = Column(
        read_value(fields.entries.get("name")),
        position,
        fields.choice("role", _ROLES),
        fields.get("why", str),
        fields.number("missing_share", 0, 1 + 1e-9),
        time=fields.choice("time", _TIMES),
    )
    if column.role == "numeric":
        return column._replace(scale=_read_scale(fields.child("scale")))
    if column.role not in _HAVE_LEVELS:
        return column
    levels = tuple(map(read_value, fields.get("levels", list)))
    are_plain = not any(level is None or isinstance(level, tuple) for level in levels)
    fields.require(levels and are_plain, "levels", "one or more plain values")
    if column.role == "binned" or column.time:
        fields.numbers("levels", (len(levels),), -math.inf, math.inf)
    if column.role == "binned":
        low, high = (fields.child("bins").number(end) for end in ("low", "high"))
        fields.require(high / 2 > low / 2, "bins", "a range")
        return column._replace(levels=levels, bins=Bins(low, high, len(levels)))
    most = 1 if column.role == "constant" else len(levels)
    fields.require(len(set(levels)) == len(levels) <= most, "levels", "distinct")
    return column._replace(levels=levels)


def _read_scale(fields: Fields) -> Scale:
    room, skew = fields.number("room", 0, 1e6), fields.number("skew", -0.99, 0.99)
    fields.require(not 0 < abs(skew) < 1e-6, "skew", "0, or further from it")
    return Scale(
        fields.number("origin"),
        fields.number("unit", _ABOVE_ZERO),
        fields.number("knee", 0, 1e6) if room else math.inf,
        room,
        fields.number("mean", -1e12, 1e12),
        fields.number("spread", 1e-13, 1e302),
        fields.number("variance", 0, 1e25),
        skew,
    )
