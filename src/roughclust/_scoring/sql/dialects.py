"""What differs between databases, beyond what SQLGlot translates."""

from collections.abc import Mapping
from typing import NamedTuple


class Dialect(NamedTuple):
    """`floats` has the SQL for a value x as a number, or by kind of time as seconds."""

    name: str
    floats: Mapping[str | None, str]
    # Without `* EXCEPT`, the steps run in a subquery for each row. OFFSET 0 then ends each,
    # to keep the planner from copying its expressions into every place that names them.
    is_by_row: bool = False


_DATES = ("date", "datetime", "instant")
_TIMES = (*_DATES, "clock", "duration")
_PLAIN: dict[str | None, str] = {None: "CAST(x AS DOUBLE PRECISION)"}
# SQLite makes 0 or null of any text. A bad JSON path is its one way to raise an error of our own.
_CHECKED = "CASE WHEN {} THEN {} WHEN x <> '' THEN JSON_TYPE('{{}}', 'cannot read ' || x) END"
_JULIAN = _CHECKED.format(
    "TYPEOF(x) = 'text' AND JULIANDAY(x) > 0", "ROUND((JULIANDAY(x) - DAY0) * 864e2, 3)"
)
# By its fields, since a difference of two would pass through the session's time zone.
_NAIVE = "UNIX_DATE(CAST(x AS DATE)) * 864e2 + HOUR(x) * 36e2 + MINUTE(x) * 6e1 + DATE_PART('S', x)"

DIALECTS = {
    dialect.name: dialect
    for dialect in [
        Dialect("duckdb", _PLAIN | dict.fromkeys(_TIMES, "EPOCH(x)")),
        Dialect(
            "postgres",
            _PLAIN | dict.fromkeys(_TIMES, "CAST(EXTRACT(EPOCH FROM x) AS DOUBLE PRECISION)"),
            is_by_row=True,
        ),
        Dialect(
            "sqlite",
            {
                None: _CHECKED.format(
                    "x = CAST(x AS REAL) OR TYPEOF(x) = 'integer'", "CAST(x AS REAL)"
                ),
                "clock": _JULIAN.replace("DAY0", "2451544.5"),
                **dict.fromkeys(_DATES, _JULIAN.replace("DAY0", "2440587.5")),
            },
            is_by_row=True,
        ),
        Dialect(
            "spark", _PLAIN | dict.fromkeys(_DATES, _NAIVE) | {"instant": "UNIX_MICROS(x) / 1e6"}
        ),
        Dialect(
            "bigquery", _PLAIN | dict.fromkeys(_DATES, "UNIX_MICROS(CAST(x AS TIMESTAMP)) / 1e6")
        ),
        Dialect(
            "snowflake",
            _PLAIN
            | dict.fromkeys(_DATES, "DATE_PART(EPOCH_MICROSECOND, CAST(x AS TIMESTAMP_NTZ)) / 1e6")
            | {"instant": "DATE_PART(EPOCH_MICROSECOND, x) / 1e6"},
        ),
    ]
}
