"""What differs between databases, beyond what SQLGlot translates."""

from collections.abc import Mapping
from typing import NamedTuple


class Dialect(NamedTuple):
    """What a query needs to know about one database.

    `floats` holds templates that turn a value x into a float. The key None is for numbers, and each
    kind of time that the database has is a key for its seconds.
    """

    name: str
    floats: Mapping[str | None, str]
    # Without `* EXCEPT`, the steps run in a subquery for each row. OFFSET 0 then ends each,
    # to keep the planner from copying its expressions into every place that names them.
    is_by_row: bool = False


_DATES = ("date", "datetime", "instant")
_TIMES = (*_DATES, "clock", "duration")
_NUMBER_CAST: dict[str | None, str] = {None: "CAST(x AS DOUBLE PRECISION)"}
# SQLite makes 0 or null of any text. A bad JSON path is its one way to raise an error of our own.
_SQLITE_CHECKED = (
    "CASE WHEN {} THEN {} WHEN x <> '' THEN JSON_TYPE('{{}}', 'cannot read ' || x) END"
)
# This gives the seconds since the Julian day DAY0.
_SQLITE_SECONDS = _SQLITE_CHECKED.format(
    "TYPEOF(x) = 'text' AND JULIANDAY(x) > 0", "ROUND((JULIANDAY(x) - DAY0) * 864e2, 3)"
)
# The fields are added up, since subtracting two times would pass through the session's time zone.
_SPARK_NAIVE_SECONDS = (
    "UNIX_DATE(CAST(x AS DATE)) * 864e2 + HOUR(x) * 36e2 + MINUTE(x) * 6e1 + DATE_PART('S', x)"
)

DIALECTS = {
    dialect.name: dialect
    for dialect in [
        Dialect("duckdb", _NUMBER_CAST | dict.fromkeys(_TIMES, "EPOCH(x)")),
        Dialect(
            "postgres",
            _NUMBER_CAST | dict.fromkeys(_TIMES, "CAST(EXTRACT(EPOCH FROM x) AS DOUBLE PRECISION)"),
            is_by_row=True,
        ),
        Dialect(
            "sqlite",
            {
                None: _SQLITE_CHECKED.format(
                    "x = CAST(x AS REAL) OR TYPEOF(x) = 'integer'", "CAST(x AS REAL)"
                ),
                "clock": _SQLITE_SECONDS.replace(
                    "DAY0", "2451544.5"
                ),  # SQLite puts it on 2000-01-01
                **dict.fromkeys(_DATES, _SQLITE_SECONDS.replace("DAY0", "2440587.5")),  # 1970
            },
            is_by_row=True,
        ),
        Dialect(
            "spark",
            _NUMBER_CAST
            | dict.fromkeys(_DATES, _SPARK_NAIVE_SECONDS)
            | {"instant": "UNIX_MICROS(x) / 1e6"},
        ),
        Dialect(
            "bigquery",
            _NUMBER_CAST | dict.fromkeys(_DATES, "UNIX_MICROS(CAST(x AS TIMESTAMP)) / 1e6"),
        ),
        Dialect(
            "snowflake",
            _NUMBER_CAST
            | dict.fromkeys(_DATES, "DATE_PART(EPOCH_MICROSECOND, CAST(x AS TIMESTAMP_NTZ)) / 1e6")
            | {"instant": "DATE_PART(EPOCH_MICROSECOND, x) / 1e6"},
        ),
    ]
}
