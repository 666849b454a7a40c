"""What differs between databases, beyond what SQLGlot translates."""

from typing import NamedTuple


class Dialect(NamedTuple):
    """`seconds` has, by kind of time, the SQL for a value x as seconds since 1970 or midnight."""

    name: str
    seconds: dict[str, str]
    # Without `* EXCEPT`, the steps run in a subquery for each row. OFFSET 0 then ends each,
    # to keep the planner from copying its expressions into every place that names them.
    is_by_row: bool = False


_DATES = ("date", "datetime", "instant")
_ALL = (*_DATES, "clock", "duration")
_JULIAN = "ROUND((JULIANDAY(x) - {}) * 86400, 3)"
# By its fields, since a difference of two would pass through the session's time zone.
_NAIVE = "UNIX_DATE(CAST(x AS DATE)) * 864e2 + HOUR(x) * 36e2 + MINUTE(x) * 6e1 + DATE_PART('S', x)"

DIALECTS = {
    dialect.name: dialect
    for dialect in [
        Dialect("duckdb", dict.fromkeys(_ALL, "EPOCH(x)")),
        Dialect(
            "postgres",
            dict.fromkeys(_ALL, "CAST(EXTRACT(EPOCH FROM x) AS DOUBLE PRECISION)"),
            is_by_row=True,
        ),
        Dialect(
            "sqlite",
            dict.fromkeys(_DATES, _JULIAN.format(2440587.5)) | {"clock": _JULIAN.format(2451544.5)},
            is_by_row=True,
        ),
        Dialect("spark", dict.fromkeys(_DATES, _NAIVE) | {"instant": "UNIX_MICROS(x) / 1e6"}),
        Dialect("bigquery", dict.fromkeys(_DATES, "UNIX_MICROS(CAST(x AS TIMESTAMP)) / 1e6")),
        Dialect(
            "snowflake",
            dict.fromkeys(_DATES, "DATE_PART(EPOCH_MICROSECOND, CAST(x AS TIMESTAMP_NTZ)) / 1e6")
            | {"instant": "DATE_PART(EPOCH_MICROSECOND, x) / 1e6"},
        ),
    ]
}
