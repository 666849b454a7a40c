"""Writes and reads a schema in a model file."""

from collections import Counter
from typing import Any, get_args

from roughclust._columns.kinds import KINDS, Column
from roughclust._columns.reading import ROLES
from roughclust._columns.schema import Schema
from roughclust._fields import Fields, read_value, write_value
from roughclust._sources.cells import TimeKind
from roughclust._sources.declared import UNDECLARED, Declared
from roughclust._sources.grammar import Grammar
from roughclust._sources.notation import Notation
from roughclust._sources.results import LIBRARIES, usable_library
from roughclust._sources.row_weights import MEANINGS


def write_schema(schema: Schema) -> dict[str, Any]:
    """Return the `table` and `columns` entries of a model file."""
    table: dict[str, Any] = {"has_names": schema.is_named, "library": schema.library}
    table |= {"cap": schema.cap} if schema.cap else {}
    table["grammar"] = schema.used_at(0).notation.grammar.write()  # which all columns share
    columns = [
        {
            "name": write_value(column.name),
            "role": column.kind.saved_role or column.role,
            "why": column.why,
            "missing_share": column.missing_share,
            "missing": "level" if column.gap_is_level else "skip",
            "vote": column.vote,
            "twins": list(map(write_value, column.twins)),
            "time": column.time,
            "notation": column.notation.write(),
            **({"stated_by": column.stated_by} if column.stated_by else {}),
            **({"declared": column.declared.write()} if any(column.declared) else {}),
            **({"is_covariate": True} if column.is_covariate else {}),
            **column.kind.write(),
        }
        for column in schema.columns
    ]
    return {"table": table, "columns": columns}


def read_schema(document: Fields, group: int | None = None) -> Schema:
    """Return the schema in a document of the latest version. `group` is as in `Schema`."""
    table = document.child("table")
    grammar, entries = Grammar.read(table.child("grammar")), document.children("columns")
    columns = [_read_column(fields, position, grammar) for position, fields in enumerate(entries)]
    names, is_named = [column.name for column in columns], table.get("has_names", bool)
    document.require(len(set(names)) == len(names), "columns", "named differently")
    library = usable_library(table.choice("library", [None, *LIBRARIES]), names)
    cap = table.number("cap", 1e-300, 1e20) if table.has("cap") else None
    dummies = [column.name for column in columns if column.kind.is_read_by_other]
    listed = [name for column in columns for name in column.kind.other_names]
    document.require(Counter(dummies) == Counter(listed), "columns", "whole sets of dummies")
    schema = Schema(columns, is_named, library, group, cap=cap)
    document.require(schema.used, "columns", "in use")
    return schema


def _read_column(fields: Fields, position: int, grammar: Grammar) -> Column:
    """Return one fitted column. `grammar` is the table's, which all of its columns share."""
    kinds = {kind.saved_role or kind.role: kind for kind in KINDS}
    time = fields.choice("time", [None, *get_args(TimeKind)])
    return Column(
        read_value(fields.entries.get("name")),
        position,
        kinds[fields.choice("role", kinds)].read(fields, time),
        fields.get("why", str),
        fields.number("missing_share", 0, 1 + 1e-9),
        Notation.read(fields.child("notation"), grammar),
        fields.choice("missing", ["skip", "level"]) == "level",
        fields.number("vote", 0, 1),
        tuple(map(read_value, fields.get("twins", list))),
        stated_by=fields.choice("stated_by", [None, *ROLES, "use", *MEANINGS, "group"]),
        declared=Declared.read(fields.child("declared")) if fields.has("declared") else UNDECLARED,
        is_covariate=fields.has("is_covariate") and fields.get("is_covariate", bool),
    )
