"""A query that computes one more column in named steps."""

from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from roughclust._columns.kinds.sql_cell import Sql
from roughclust._scoring.sql.dialects import Dialect

_SOURCE = "rc_source"
_ARITHMETIC = exp.Add, exp.Sub, exp.Mul, exp.Div
_MOST_COLUMNS = 1_500  # PostgreSQL allows 1,664
_MOST_ARGUMENTS = 100  # SQLite allows 127


def literal(value: Any) -> Sql:
    if isinstance(value, exp.Expression):
        return value
    if isinstance(value, str) and "${" in value:  # where Spark would put a variable
        before, _, after = value.partition("${")
        return exp.paren(exp.DPipe(this=literal(f"{before}$"), expression=literal(f"{{{after}")))
    return exp.convert(float(value) if isinstance(value, float) else value)


def case(branches: Sequence[tuple[Any, Any]], default: Any = None, subject: Sql = None) -> Sql:
    if not branches:
        return literal(default)
    ifs = [
        exp.If(this=literal(test).copy(), true=literal(value).copy()) for test, value in branches
    ]
    default = None if default is None else literal(default).copy()
    return exp.Case(this=subject and subject.copy(), ifs=ifs, default=default)


def joined(operator: type[exp.Expression], parts: Sequence[Sql]) -> Sql:
    """As a balanced tree, since databases limit the depth of an expression."""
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
        self.values: dict[str, Sql] = {}
        self.steps: dict[str, int] = {}  # in which each is computed
        self.last_uses: dict[str, int] = {}

    def identifier(self, name: str) -> Sql:
        if "\0" in name or not name or (self.dialect.name == "spark" and "${" in name):
            raise ValueError(
                f"The name {name!r} cannot be written for {self.dialect.name}. Rename it."
            )
        return exp.to_identifier(name, quoted=True)

    def column(self, name: str) -> Sql:
        """Of the table. SQLite would take a bare name that it lacks for text."""
        return exp.Column(this=self.identifier(name), table=exp.to_identifier(_SOURCE))

    def let(self, value: Sql, after: Sql = None) -> Sql:
        """A name for the value. It is computed as early as it can be, but `after` that name."""
        used = {column.name for column in value.find_all(exp.Column) if not column.table}
        step = 1 + max(
            map(self.steps.__getitem__, used | {after.name} if after else used), default=0
        )
        name = f"_rc{len(self.values)}"
        for earlier in used:
            self.last_uses[earlier] = max(self.last_uses[earlier], step)
        self.values[name], self.steps[name], self.last_uses[name] = value, step, step + 1
        return exp.column(name)

    def least(self, values: Sequence[Sql]) -> Sql:
        if len(values) > _MOST_ARGUMENTS:
            return self.least([self.least(values[::2]), self.least(values[1::2])])
        function = "MIN" if self.dialect.name == "sqlite" else "LEAST"
        return (
            exp.Anonymous(this=function, expressions=[x.copy() for x in values])
            if values[1:]
            else values[0]
        )

    def select(self, value: Sql, name: str) -> str:
        """The table's columns, and this value under that name."""
        result, is_by_row = self.let(value).name, self.dialect.is_by_row
        n_steps, ctes, live = self.steps[result], list[Sql](), list[str]()
        for step in range(1, n_steps + 1):
            new = [own for own, at in self.steps.items() if at == step]
            kept = [own for own in live if self.last_uses[own] > step]
            if len(kept) + len(new) > _MOST_COLUMNS:
                raise ValueError(
                    f"The query would hold over {_MOST_COLUMNS:,} values for each row at once. Use "
                    "fewer columns or clusters."
                )
            done = [exp.column(own) for own in live if self.last_uses[own] <= step]
            passed = list(map(exp.column, kept)) if is_by_row else [exp.Star(except_=done)]
            names = [
                self.identifier(name) if own == result else exp.to_identifier(own) for own in new
            ]
            values = [
                exp.Alias(this=_spelled_out(self.values[own]), alias=alias)
                for own, alias in zip(new, names, strict=True)
            ]
            select, live = exp.Select(expressions=passed + values), kept + new
            if ctes:
                earlier = exp.Table(this=ctes[-1].args["alias"].this.copy())
                select = select.from_(earlier if is_by_row else earlier.as_(_SOURCE), copy=False)
            elif not is_by_row:
                select = select.from_(self.table, copy=False)
            if step < n_steps:
                select = select.limit(1, copy=False).offset(0, copy=False) if is_by_row else select
                ctes.append(
                    exp.CTE(
                        this=select, alias=exp.TableAlias(this=exp.to_identifier(f"rc_step_{step}"))
                    )
                )
        select.set("with_", exp.With(expressions=ctes))
        if is_by_row:
            label = exp.Alias(this=exp.Subquery(this=select), alias=self.identifier(name))
            select = exp.Select(expressions=[exp.Star(), label]).from_(self.table, copy=False)
        return select.sql(self.dialect.name, copy=False, pretty=True, max_text_width=200)


def _spelled_out(value: Sql) -> Sql:
    """With brackets, which some releases of SQLGlot leave out, and with exponents.

    Without one, most databases would take a number for a decimal.
    """
    for operation in list(value.find_all(*_ARITHMETIC)):
        for side in "this", "expression":
            if isinstance(operand := operation.args[side], _ARITHMETIC):
                operation.set(side, exp.Paren(this=operand))
    for number in value.find_all(exp.Literal):
        if not number.is_string and "." in number.this and "e" not in number.this.lower():
            number.set("this", f"{number.this}e0")
    return value
