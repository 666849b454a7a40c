"""The building blocks from which a kind writes its `encode` in SQL. `_scoring/sql` has them."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal, Protocol

from roughclust._sources.cells import Level

Sql = Any  # an expression, which takes arithmetic, comparisons, & and |
SqlDialect = Literal["duckdb", "sqlite", "postgres", "postgresql", "spark", "bigquery", "snowflake"]


class SqlCell(Protocol):
    """One typed column of a table in a database."""

    def refuse(self, what: str) -> ValueError:
        """Return the error which says that this column, being `what`, cannot be scored in SQL."""

    def number(self) -> Sql:
        """Return the cell as a float, in seconds for times. Gaps and their codes are null."""

    def code(self, kind: Any) -> Sql:
        """Return the code that a kind of levels gives the cell, under any of its spellings."""

    def ticks(self, answers: Sequence[Level], separator: str, blank: int) -> list[Sql]:
        """Return, for each answer, 1 if the cell has it and 0 if not, or `blank` if it has none."""

    def flag(self, name: Hashable) -> Sql:
        """Return 1 where the named column is 1 or true, 0 where it is 0 or false, or else null."""

    def total(self, parts: Sequence[Sql]) -> Sql:
        """Return the sum of the expressions."""

    def let(self, value: Sql) -> Sql:
        """Return a name for a value that is used more than once."""

    def case(self, branches: Sequence[tuple[Sql, Sql]], default: Sql = None) -> Sql:
        """Return the value of the first (condition, value) pair that holds, or else `default`."""

    def steps(self, number: Sql, edges: Sequence[float], gap: int) -> Sql:
        """Return how many of the rising edges the number reaches, or `gap` if it is null."""

    def call(self, function: str, *arguments: Sql) -> Sql:
        """Return a call of the SQL function of this name."""
