"""Small builders of SQLGlot expressions, and the way in which one becomes text."""

from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from roughclust._columns.kinds.sql_cell import Sql

_ARITHMETIC = exp.Add, exp.Sub, exp.Mul, exp.Div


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


def call(function: str, *arguments: Any) -> Sql:
    """Return a call of a function that has this name in the database itself."""
    return exp.Anonymous(this=function, expressions=[literal(x).copy() for x in arguments])


def is_writable(text: str) -> bool:
    """Say whether a query can hold the text, which it cannot with a NUL or half a character."""
    return not any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text)


def ascii_lower(text: str) -> str:
    """Return the text in lower case, as a database that knows only ASCII letters would."""
    return text.encode().lower().decode()


def write(value: Sql, dialect: str) -> str:
    """Return an expression as text on one line."""
    return _make_explicit(value.copy()).sql(dialect, copy=False)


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
