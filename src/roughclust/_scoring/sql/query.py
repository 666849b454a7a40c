"""Builds a SQL query that adds one column to a table, computed in named steps."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlglot import exp

from roughclust._columns.kinds.sql_cell import Sql
from roughclust._scoring.sql.dialects import Dialect

_SOURCE = "rc_source"  # the alias of the user's table
_ARITHMETIC = exp.Add, exp.Sub, exp.Mul, exp.Div
_MOST_COLUMNS = 1_500  # PostgreSQL allows 1,664
_MOST_ARGUMENTS = 100  # SQLite allows 127


def literal(value: Any) -> Sql:
    """Return a Python value as a SQL literal. An expression is returned as it is."""
    if isinstance(value, exp.Expression):
        return value
    if isinstance(value, str) and "${" in value:  # where Spark would put a variable
        before, _, after = value.partition("${")
        return exp.paren(exp.DPipe(this=literal(f"{before}$"), expression=literal(f"{{{after}")))
    return exp.convert(float(value) if isinstance(value, float) else value)


def case(branches: Sequence[tuple[Any, Any]], default: Any = None, subject: Sql = None) -> Sql:
    """Return a CASE of (test, value) branches. With a `subject`, each test is a value of it."""
    if not branches:
        return literal(default)
    ifs = [
        exp.If(this=literal(test).copy(), true=literal(value).copy()) for test, value in branches
    ]
    default = None if default is None else literal(default).copy()
    return exp.Case(this=subject and subject.copy(), ifs=ifs, default=default)


def joined(operator: type[exp.Expression], parts: Sequence[Sql]) -> Sql:
    """Join the parts with an operator, as a balanced tree since databases limit the depth."""
    if len(parts) == 1:
        return parts[0]
    halves = (
        joined(operator, half) for half in (parts[: len(parts) // 2], parts[len(parts) // 2 :])
    )
    first, second = (exp.paren(x, copy=False) if isinstance(x, exp.Binary) else x for x in halves)
    return operator(this=first, expression=second)


def total(parts: Sequence[Sql]) -> Sql:
    return joined(exp.Add, parts)


class Query:
    """A query under construction. `let` names intermediate values, and `select` writes the SQL.

    A SELECT cannot refer to its own aliases in every database. So the values are computed in steps,
    each a common table expression that reads the one before it.
    """

    def __init__(self, dialect: Dialect, table: str | Sequence[str]) -> None:
        self.dialect = dialect
        parts = table.split(".") if isinstance(table, str) else table
        if not (
            isinstance(parts, Sequence)
            and 0 < len(parts) < 4
            and all(isinstance(p, str) and p for p in parts)
        ):
            raise ValueError(f"table must be a name such as 'sales.customers', not {table!r}.")
        names = dict(
            zip(("this", "db", "catalog"), map(self.identifier, parts[::-1]), strict=False)
        )
        self.table = exp.Table(**names, alias=exp.TableAlias(this=exp.to_identifier(_SOURCE)))
        # By a value's name: its expression, the step that computes it, and the last that needs it.
        self.values: dict[str, Sql] = {}
        self.steps: dict[str, int] = {}
        self.last_uses: dict[str, int] = {}

    def identifier(self, name: str) -> Sql:
        """Return the user's name as a quoted identifier, or refuse one that cannot be quoted."""
        if "\0" in name or not name or (self.dialect.name == "spark" and "${" in name):
            raise ValueError(
                f"The name {name!r} cannot be written for {self.dialect.name}. Rename it."
            )
        return exp.to_identifier(name, quoted=True)

    def column(self, name: str) -> Sql:
        """Return a column of the table, qualified because SQLite reads an unknown name as text."""
        return exp.Column(this=self.identifier(name), table=exp.to_identifier(_SOURCE))

    def let(self, value: Sql, after: Sql = None) -> Sql:
        """Name a value, and return a reference to it.

        It is computed in the first step after all the named values that it uses, and after `after`.
        """
        used = {column.name for column in value.find_all(exp.Column) if not column.table}
        awaited = used | {after.name} if after else used
        step = 1 + max((self.steps[earlier] for earlier in awaited), default=0)
        name = f"_rc{len(self.values)}"
        for earlier in used:
            self.last_uses[earlier] = max(self.last_uses[earlier], step)
        self.values[name] = value
        self.steps[name] = step
        self.last_uses[name] = step + 1
        return exp.column(name)

    def least(self, values: Sequence[Sql]) -> Sql:
        """Return the least of the values, in nested calls if they are too many for one."""
        if len(values) > _MOST_ARGUMENTS:
            return self.least([self.least(values[::2]), self.least(values[1::2])])
        function = "MIN" if self.dialect.name == "sqlite" else "LEAST"
        if len(values) == 1:
            return values[0]
        return exp.Anonymous(this=function, expressions=[value.copy() for value in values])

    def select(self, value: Sql, name: str) -> str:
        """Return the SQL that selects the table's columns, and this value under that name."""
        is_by_row = self.dialect.is_by_row
        *earlier_steps, select = self._step_selects(self.let(value).name, name)
        ctes = []
        for step, earlier in enumerate(earlier_steps, 1):
            if is_by_row:
                earlier = earlier.limit(1, copy=False).offset(0, copy=False)
            ctes.append(exp.CTE(this=earlier, alias=exp.TableAlias(this=_step_name(step))))
        select.set("with_", exp.With(expressions=ctes))
        if is_by_row:
            label = exp.Alias(this=exp.Subquery(this=select), alias=self.identifier(name))
            select = exp.Select(expressions=[exp.Star(), label]).from_(self.table, copy=False)
        return select.sql(self.dialect.name, copy=False, pretty=True, max_text_width=200)

    def _step_selects(self, result: str, result_alias: str) -> Iterator[exp.Select]:
        """Yield each step's SELECT: its new values, and the earlier ones that are still needed."""
        is_by_row = self.dialect.is_by_row
        available: list[str] = []
        for step in range(1, self.steps[result] + 1):
            new = [name for name in self.steps if self.steps[name] == step]
            kept = [name for name in available if self.last_uses[name] > step]
            if len(kept) + len(new) > _MOST_COLUMNS:
                raise ValueError(
                    f"The query would hold over {_MOST_COLUMNS:,} values for each row at once. Use "
                    "fewer columns or clusters."
                )
            dropped = [exp.column(name) for name in available if self.last_uses[name] <= step]
            columns: list[Sql] = (
                [*map(exp.column, kept)] if is_by_row else [exp.Star(except_=dropped)]
            )
            for name in new:
                alias = self.identifier(result_alias) if name == result else exp.to_identifier(name)
                columns.append(exp.Alias(this=_make_explicit(self.values[name]), alias=alias))
            select = exp.Select(expressions=columns)
            if step > 1:
                earlier = exp.Table(this=_step_name(step - 1))
                select = select.from_(earlier if is_by_row else earlier.as_(_SOURCE), copy=False)
            elif not is_by_row:
                select = select.from_(self.table, copy=False)
            yield select
            available = kept + new


def _step_name(step: int) -> Sql:
    return exp.to_identifier(f"rc_step_{step}")


def _make_explicit(value: Sql) -> Sql:
    """Add brackets to nested arithmetic and exponents to fractions, in place.

    Some releases of SQLGlot leave the brackets out. Without an exponent, most databases would take
    a number for a decimal and not a float.
    """
    for operation in list(value.find_all(*_ARITHMETIC)):
        for side in "this", "expression":
            if isinstance(operand := operation.args[side], _ARITHMETIC):
                operation.set(side, exp.Paren(this=operand))
    for number in value.find_all(exp.Literal):
        if not number.is_string and "." in number.this and "e" not in number.this.lower():
            number.set("this", f"{number.this}e0")
    return value
