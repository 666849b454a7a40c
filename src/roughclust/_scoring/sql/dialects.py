"""What differs between databases, beyond what SQLGlot translates.

Templates are written in the database's own SQL, with {x} for a cell, and go into the query as they
are. SQLGlot would rewrite them differently from release to release.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple


class TimeReader(NamedTuple):
    """How a database reads one kind of time."""

    is_readable: str  # whether the cell is such a time, and finite
    seconds: str


class Dialect(NamedTuple):
    """What a query needs to know about one database."""

    name: str
    # How the query's steps reach the table's columns: see `layouts.py`.
    layout: Literal["except", "struct", "lateral", "json"]
    text: str  # the cell as text that compares exactly, whatever its column's collation
    is_text: str  # whether the cell's type is text
    number: str  # the cell as a float. It must fail for a cell that is no number.
    times: Mapping[str, TimeReader]  # by the kinds of time that the database has
    fail: str  # a float whose computation stops the query, with the text {x} in the error
    # Entry {x}, counted from 0, of the floats {values}. Without it, a CASE picks the entry.
    entry: str | None = None
    is_untidy: str | None = None  # a quick test of whether text may have stray characters
    has_lists: bool = False  # whether it has DuckDB's lists, which can be searched and mapped
    casts_booleans: bool = True  # whether it can cast a boolean to a float
    is_case_sensitive: bool = False  # whether case matters in quoted names
    stores_upper_case: bool = False  # whether names created without quotes become upper case
    most_values: int | None = None  # the limit on the values in one step
    most_bytes: int | None = None  # the limit on the query's length

    @property
    def is_by_row(self) -> bool:
        """Whether the steps run in a subquery for each row."""
        return self.layout in ("lateral", "json")


def _timestamp_readers(
    is_naive: str, is_instant: str, seconds: str, instant_seconds: str | None = None
) -> dict[str, TimeReader]:
    """Return the readers of dates and timestamps, which have a time zone only if the fit's had."""
    naive = TimeReader(is_naive, seconds)
    instant = TimeReader(is_instant, instant_seconds or seconds)
    return {"date": naive, "datetime": naive, "instant": instant}


_DUCKDB_NAIVE = "'DATE', 'TIMESTAMP', 'TIMESTAMP_S', 'TIMESTAMP_MS', 'TIMESTAMP_NS'"
_DUCKDB = Dialect(
    "duckdb",
    "except",
    text=(
        "CASE WHEN TYPEOF({x}) = 'BLOB' THEN DECODE(CAST(CAST({x} AS TEXT) AS BLOB)) "
        'ELSE CAST({x} AS TEXT) END COLLATE "binary"'
    ),
    is_text="TYPEOF({x}) = 'VARCHAR' OR TYPEOF({x}) LIKE 'ENUM%'",
    number="CAST({x} AS DOUBLE)",
    times={
        # The EPOCH of an infinite time is null.
        **_timestamp_readers(
            f"TYPEOF({{x}}) IN ({_DUCKDB_NAIVE}) AND EPOCH({{x}}) IS NOT NULL",
            "TYPEOF({x}) LIKE 'TIMESTAMP%ZONE' AND EPOCH({x}) IS NOT NULL",
            "EPOCH({x})",
        ),
        "clock": TimeReader(
            "TYPEOF({x}) IN ('TIME', 'TIME_NS', 'TIME WITH TIME ZONE')", "EPOCH(CAST({x} AS TIME))"
        ),
        # EPOCH gives a year 365.25 days, where `predict` gives it twelve months of 30.
        "duration": TimeReader("TYPEOF({x}) = 'INTERVAL'", "EPOCH({x}) - YEAR({x}) * 4536e2"),
    },
    fail="ERROR({x})",
    entry="LIST_EXTRACT(CAST('[{values}]' AS DOUBLE[]), {x} + 1)",
    is_untidy="REGEXP_MATCHES({x}, '[^ -~]|^ | $|  ')",
    has_lists=True,
)


def _has_pg_type(types: str) -> str:
    """Return a test for some types. COALESCE turns a domain into the type that it rests on."""
    return f"PG_TYPEOF(COALESCE({{x}}, NULL)) = ANY(CAST('{{{{{types}}}}}' AS REGTYPE[]))"


_POSTGRES_EPOCH = "CAST(EXTRACT(EPOCH FROM {x}) AS FLOAT8)"
_POSTGRES = Dialect(
    "postgres",
    "lateral",
    # A database's default collation always compares exactly.
    text=(
        f"CASE WHEN {_has_pg_type('bytea')} THEN CONVERT_FROM(CAST(CAST({{x}} AS TEXT) AS BYTEA), "
        """'UTF8') ELSE CAST({x} AS TEXT) COLLATE "default" END"""
    ),
    is_text=f"NOT {_has_pg_type('int2,int4,int8,float4,float8,numeric,money')}",
    # Every branch must be valid for every type, and only text can be cast to all of these.
    number=(
        f"CASE WHEN {_has_pg_type('money')} "
        "THEN CAST(CAST(CAST({x} AS TEXT) AS MONEY) AS NUMERIC) "
        f"WHEN {_has_pg_type('float4')} THEN CAST(CAST(CAST({{x}} AS TEXT) AS FLOAT4) AS FLOAT8) "
        "ELSE CAST(CAST({x} AS TEXT) AS FLOAT8) END"
    ),
    times={
        **_timestamp_readers(
            _has_pg_type("date,timestamp"), _has_pg_type("timestamptz"), _POSTGRES_EPOCH
        ),
        "clock": TimeReader(
            _has_pg_type("time,timetz"), _POSTGRES_EPOCH.format(x="CAST({x} AS TIME)")
        ),
        # EPOCH gives a year 365.25 days, where psycopg gives it 365.
        "duration": TimeReader(
            _has_pg_type("interval"), _POSTGRES_EPOCH + " - EXTRACT(YEAR FROM {x}) * 216e2"
        ),
    },
    fail="CAST({x} AS FLOAT8)",
    entry="(CAST('{{{values}}}' AS FLOAT8[]))[{x} + 1]",
    casts_booleans=False,
    is_case_sensitive=True,
    most_values=1_500,  # below its limit of 1,664
)

# SQLite makes 0 or null of any text. A bad JSON path is its one way to raise an error of our own.
_SQLITE_FAIL = "JSON_TYPE('{{}}', {x})"
_SQLITE_DATE = "{x} GLOB '[0-9][0-9][0-9][0-9]-*' AND JULIANDAY({x}) > 0"
_SQLITE_ZONE = "{x} GLOB '*:*[Zz+-]*'"
_SQLITE = Dialect(
    "sqlite",
    "json",
    text="CAST({x} AS TEXT) COLLATE BINARY",
    is_text="TYPEOF({x}) IN ('text', 'blob')",
    number=(
        "CASE WHEN {x} = CAST({x} AS REAL) OR TYPEOF({x}) = 'integer' THEN CAST({x} AS REAL) "
        "WHEN {x} <> '' THEN " + _SQLITE_FAIL.replace("{x}", "'cannot read ' || {x}") + " END"
    ),
    # Times are ISO text. The Julian days are those of 1970, and of 2000, where SQLite puts a clock.
    times={
        **_timestamp_readers(
            f"{_SQLITE_DATE} AND NOT {_SQLITE_ZONE}",
            f"{_SQLITE_DATE} AND {_SQLITE_ZONE}",
            "ROUND((JULIANDAY({x}) - 2440587.5) * 864e2, 3)",
        ),
        "clock": TimeReader(
            "{x} GLOB '[0-9][0-9]:*' AND JULIANDAY({x}) > 0 AND NOT " + _SQLITE_ZONE,
            "ROUND((JULIANDAY({x}) - 2451544.5) * 864e2, 3)",
        ),
    },
    fail=_SQLITE_FAIL,
    most_values=1_500,  # below its limit of 2,000
)

# Spark reads a timestamp in the session's zone, as `predict` does there. The fields are added up,
# since subtracting two times would count a change of the clocks.
_SPARK_IS_TIME = "TYPEOF({x}) IN ('date', 'timestamp', 'timestamp_ntz')"
_SPARK_NAIVE_SECONDS = (
    "UNIX_DATE(CAST({x} AS DATE)) * 864e2 + HOUR({x}) * 36e2 + MINUTE({x}) * 6e1 "
    "+ DATE_PART('S', {x})"
)
_SPARK = Dialect(
    "spark",
    "struct",
    text="CAST(CAST(CAST({x} AS STRING) AS BINARY) AS STRING)",
    is_text="TYPEOF({x}) LIKE 'string%'",
    # Outside its ANSI mode, Spark makes null of text that it cannot cast.
    number=(
        "CASE WHEN CAST({x} AS DOUBLE) IS NOT NULL THEN CAST({x} AS DOUBLE) "
        "WHEN CAST({x} AS STRING) <> '' THEN RAISE_ERROR('cannot read ' || CAST({x} AS STRING)) END"
    ),
    times=_timestamp_readers(
        _SPARK_IS_TIME, _SPARK_IS_TIME, _SPARK_NAIVE_SECONDS, "UNIX_MICROS({x}) / 1e6"
    ),
    fail="RAISE_ERROR({x})",
)

_BIGQUERY = Dialect(
    "bigquery",
    "except",
    text="COLLATE(CAST({x} AS STRING), '')",
    is_text="TYPEOF({x}) = 'STRING'",
    number="CAST({x} AS FLOAT64)",
    times=_timestamp_readers(
        "TYPEOF({x}) IN ('DATE', 'DATETIME')",
        "TYPEOF({x}) = 'TIMESTAMP'",
        "UNIX_MICROS(CAST({x} AS TIMESTAMP)) / 1e6",
    ),
    fail="ERROR({x})",
    entry="[{values}][OFFSET({x})]",
    casts_booleans=False,
    most_values=9_000,  # below its limit of 10,000, which the table's own columns share
    most_bytes=1_000_000,
)

_SNOWFLAKE = Dialect(
    "snowflake",
    "except",
    text=(
        "COLLATE(CASE WHEN IS_BINARY(TO_VARIANT({x})) THEN TO_VARCHAR(AS_BINARY(TO_VARIANT({x})), "
        "'UTF-8') ELSE CAST({x} AS VARCHAR) END, '')"
    ),
    is_text="IS_VARCHAR(TO_VARIANT({x}))",
    number="CAST({x} AS DOUBLE)",
    times=_timestamp_readers(
        "TYPEOF(TO_VARIANT({x})) IN ('DATE', 'TIMESTAMP_NTZ')",
        "TYPEOF(TO_VARIANT({x})) IN ('TIMESTAMP_LTZ', 'TIMESTAMP_TZ')",
        "DATE_PART(EPOCH_MICROSECOND, CAST({x} AS TIMESTAMP_NTZ)) / 1e6",
        "DATE_PART(EPOCH_MICROSECOND, {x}) / 1e6",
    ),
    fail="CAST({x} AS DOUBLE)",
    casts_booleans=False,
    is_case_sensitive=True,
    stores_upper_case=True,
)

DIALECTS = {d.name: d for d in (_DUCKDB, _POSTGRES, _SQLITE, _SPARK, _BIGQUERY, _SNOWFLAKE)}
