"""Builds a SQL query that adds columns to a table, in the forms that suit its database."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from sqlglot import exp

from roughclust._arrays import Floats
from roughclust._columns.kinds.sql_cell import Sql
from roughclust._messages import Argument, Message, Parameter
from roughclust._scoring.sql.dialects import Dialect
from roughclust._scoring.sql.expressions import ascii_lower, call, case, is_writable, literal, write
from roughclust._scoring.sql.layouts import LAYOUTS, SOURCE
from roughclust._scoring.sql.steps import Steps

_MOST_ARGUMENTS = 100  # SQLite allows 127
_MOST_SEARCHED = 32  # entries of a list that is searched from its start. Longer ones are halved.
_ORDINARY_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")  # which Snowflake takes without quotes
_ITEM = "rc_item"  # the variable of a list comprehension


class Query(Steps):
    """A query under construction. `let` names intermediate values, and `select` writes the SQL."""

    def __init__(self, dialect: Dialect, table: str | Sequence[str], keep_case: bool) -> None:
        super().__init__()
        self.dialect = dialect
        self._uses_upper_case = dialect.stores_upper_case and not keep_case
        self._names: dict[str, str] = {}  # each column so far, by the name that the database sees
        parts = table.split(".") if isinstance(table, str) else table
        if not (
            isinstance(parts, Sequence)
            and 0 < len(parts) < 4
            and all(isinstance(p, str) and p for p in parts)
        ):
            raise ValueError(f"table must be a name such as 'sales.customers', not {table!r}.")
        self._table = ".".join(self._write(self._identifier(part)) for part in parts)

    def column(self, name: str) -> Sql:
        """Return a column of the table, qualified because SQLite reads an unknown name as text."""
        identifier = self._identifier(name)
        stored = identifier.name if self.dialect.is_case_sensitive else ascii_lower(name)
        if (other := self._names.setdefault(stored, name)) != name:
            raise ValueError(
                f"The columns {other!r} and {name!r} would be one in {self.dialect.name}. Rename "
                "one of them, and fit again."
            )
        return exp.Column(this=identifier, table=exp.to_identifier(SOURCE))

    def fill(self, template: str, x: Sql, **texts: str) -> Sql:
        """Return one of the dialect's templates, with an expression in place of its {x}."""
        text = self._write(x if isinstance(x, exp.Column | exp.Var) else exp.paren(x))
        return _verbatim(f"({template.format(x=text, **texts)})", x)

    def subject(self, value: Sql, is_needed: Sql = None) -> Sql:
        """Return a value in the form that `match` takes. It may be null where not `is_needed`.

        A columnar database would compute an unnamed value again for each comparison, so there the
        value gets a name.
        """
        if self.dialect.is_by_row:
            return value
        return self.let(case([(is_needed, value)]) if is_needed else value)

    def least(self, values: Sequence[Sql]) -> Sql:
        """Return the least of the values, in nested calls if they are too many for one."""
        if len(values) > _MOST_ARGUMENTS:
            return self.least([self.least(values[::2]), self.least(values[1::2])])
        function = "MIN" if self.dialect.name == "sqlite" else "LEAST"
        return values[0] if len(values) == 1 else call(function, *values)

    def look_up(self, code: Sql, values: Floats) -> Sql:
        """Return SQL for `values[code]`: an entry of a list, or a CASE if few values differ."""
        distinct, counts = np.unique(values, return_counts=True)
        usual = distinct[counts.argmax()]
        others = np.flatnonzero(values != usual).tolist()
        if self.dialect.entry and len(others) > 2:
            return self.fill(self.dialect.entry, code, values=",".join(map(repr, values.tolist())))
        return case([(i, values[i]) for i in others], usual, subject=code)

    def match(self, subject: Sql, codes: Mapping[Any, int]) -> Sql:
        """Return the code of the subject's value, or null if it has none."""
        if not (self.dialect.has_lists and codes):
            return case(list(codes.items()), subject=subject)
        values = sorted(codes)
        if len(values) > _MOST_SEARCHED:
            middle = len(values) // 2
            below, above = (
                self.match(subject, {value: codes[value] for value in half})
                for half in (values[:middle], values[middle:])
            )
            return case([(subject < literal(values[middle]), below)], above)
        position = call("LIST_POSITION", call("LIST_VALUE", *values), subject)
        return call("LIST_EXTRACT", call("LIST_VALUE", *map(codes.get, values)), position)

    def map_where(
        self, is_needed: Sql, function: Callable[[Steps, list[Sql]], Sql], constants: Floats
    ) -> list[Sql]:
        """Return SQL for `function(steps, row)` for each row of `constants`, in DuckDB's lists.

        Each result is null in the table's rows where `is_needed` is false, and costs nothing there.
        The function is called once, with `Steps` of its own and placeholders for a row. Each of its
        steps becomes a list comprehension over structs, which start as the rows of `constants`.
        """
        steps = Steps(_ITEM)
        arguments = [steps.let(exp.null()) for _ in constants.T]
        result = steps.let(function(steps, arguments))
        names = [argument.name for argument in arguments]
        items = ", ".join(
            self._struct(dict(zip(names, map(literal, row), strict=True)))
            for row in constants.tolist()
        )
        items, written = f"[{items}]", list[Sql]()
        for step in steps.leading_to([result])[1:]:  # the first has only the arguments
            fields = {name: exp.column(name, _ITEM) for name in step.kept} | step.new
            items = f"[{self._struct(fields)} FOR {_ITEM} IN {items}]"
            written += step.new.values()
        items = f"[{self._write(result)} FOR {_ITEM} IN {items}]"
        results = self.let(case([(is_needed, _verbatim(items, *written))]))
        return [call("LIST_EXTRACT", results, i + 1) for i in range(len(constants))]

    def select(self, columns: Mapping[str, Sql]) -> str:
        """Return the SQL that selects the table's columns, and then these values by name."""
        dialect, results = self.dialect, list(map(self.let, columns.values()))
        steps = self.leading_to(results)
        if dialect.most_values and any(
            len(step.kept) + len(step.new) > dialect.most_values for step in steps
        ):
            raise ValueError(
                f"The query would hold over {dialect.most_values:,} values for each row at once. "
                "Use fewer columns or clusters."
            )
        outputs = {
            self._write(self._identifier(name)): result.name
            for name, result in zip(columns, results, strict=True)
        }
        query = LAYOUTS[dialect.layout](self._table, steps, outputs, dialect.name)
        if dialect.most_bytes and (size := len(query.encode())) > dialect.most_bytes:
            raise too_large(
                f"{size:,} bytes, above {dialect.name}'s limit of {dialect.most_bytes:,}"
            )
        return query

    def _identifier(self, name: str) -> Sql:
        """Return the user's name as a quoted identifier, or refuse one that cannot be quoted."""
        if not (name and is_writable(name)) or (self.dialect.name == "spark" and "${" in name):
            raise ValueError(
                f"The name {name!r} cannot be written for {self.dialect.name}. Rename it."
            )
        is_upper = self._uses_upper_case and _ORDINARY_NAME.fullmatch(name)
        return exp.to_identifier(name.upper() if is_upper else name, quoted=True)

    def _struct(self, fields: Mapping[str, Sql]) -> str:
        return "{" + ", ".join(f"{name}: {self._write(x)}" for name, x in fields.items()) + "}"

    def _write(self, value: Sql) -> str:
        return write(value, self.dialect.name)


def too_large(size: str) -> ValueError:
    """Return the error for a query of this size, which says how to get a smaller one."""
    return ValueError(
        Message(
            f"The query would have {size}. Lower ",
            Parameter("n_clusters"),
            ", or group or ",
            Argument("ignore"),
            " the columns with most levels.",
        )
    )


def _verbatim(text: str, *parts: Sql) -> Sql:
    """Return finished SQL as an expression, in which `let` still finds what its parts refer to."""
    names = {c.name for part in parts for c in part.find_all(exp.Column) if not c.table}
    return exp.Var(this=text, expressions=[exp.column(name) for name in names])
