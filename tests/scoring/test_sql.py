"""The query of `to_sql` gives the labels of `predict`, in each database that we can run."""

import os
import sqlite3
from datetime import UTC, date, time, timedelta

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlglot

import roughclust as rc
from benchmarks.tables import planted
from examples.customers import make_customers

pytestmark = pytest.mark.filterwarnings("ignore::roughclust.exceptions.RoughclustWarning")

TABLE = "my order"
POSTGRES_TYPES = {
    "string": "text",
    "large_string": "text",
    "double": "float8",
    "float": "float4",
    "date32[day]": "date",
    "time64[us]": "time",
    "int64": "int8",
    "bool": "bool",
}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_duckdb(table, query):
    with duckdb.connect() as connection:
        connection.register(TABLE, table)
        return connection.sql(query).to_arrow_table().to_pylist()


def in_sqlite(table, query):
    def stored(cell):
        return cell.isoformat() if isinstance(cell, date | time) else cell

    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    connection.execute(
        f"CREATE TABLE {quoted(TABLE)} ({', '.join(map(quoted, table.schema.names))})"
    )
    rows = [list(map(stored, row.values())) for row in table.to_pylist()]
    connection.executemany(
        f"INSERT INTO {quoted(TABLE)} VALUES ({','.join('?' * len(rows[0]))})", rows
    )
    return list(map(dict, connection.execute(query)))


def in_postgres(table, query):
    def type_of(field):
        if pa.types.is_timestamp(field.type):
            return "timestamptz" if field.type.tz else "timestamp"
        return "interval" if pa.types.is_duration(field.type) else POSTGRES_TYPES[str(field.type)]

    address = os.environ.get("ROUGHCLUST_POSTGRES") or pytest.skip("ROUGHCLUST_POSTGRES is not set")
    with psycopg.connect(address, row_factory=psycopg.rows.dict_row) as connection:
        columns = ", ".join(f"{quoted(field.name)} {type_of(field)}" for field in table.schema)
        connection.execute("SET TIME ZONE 'America/Los_Angeles'")
        connection.execute(f"CREATE TEMP TABLE {quoted(TABLE)} ({columns})")
        with connection.cursor().copy(f"COPY {quoted(TABLE)} FROM STDIN") as copy:
            for row in table.to_pylist():
                copy.write_row(list(row.values()))
        return connection.execute(query).fetchall()


@pytest.fixture(params=["duckdb", "sqlite", "postgres", "spark"])
def assert_scores_alike(request, tmp_path):
    def in_spark(table, query):
        spark = request.getfixturevalue("spark")
        pq.write_table(table, tmp_path / "rows.parquet", coerce_timestamps="us")
        spark.read.parquet(str(tmp_path / "rows.parquet")).createOrReplaceTempView(f"`{TABLE}`")
        spark.conf.set("spark.sql.session.timeZone", "America/Los_Angeles")
        try:
            return [row.asDict() for row in spark.sql(query).collect()]
        finally:
            spark.conf.unset("spark.sql.session.timeZone")

    run = {"duckdb": in_duckdb, "sqlite": in_sqlite, "postgres": in_postgres, "spark": in_spark}

    def assert_alike(model, X):
        table = X if isinstance(X, pa.Table) else pa.Table.from_pandas(X, preserve_index=False)
        types = [getattr(field.type, "value_type", field.type) for field in table.schema]
        table = table.cast(pa.schema(zip(table.schema.names, types, strict=True)))
        table = table.append_column("row", pa.array(range(len(table))))
        rows = run[request.param](table, model.to_sql(TABLE, dialect=request.param))
        assert list(rows[0]) == [*table.schema.names, "cluster"]
        labels = [row["cluster"] for row in sorted(rows, key=lambda row: row["row"])]
        assert labels == model.predict(table).tolist()
        return labels

    assert_alike.dialect = request.param
    return assert_alike


def with_gaps(X, share=0.15, seed=0):
    return X.mask(np.random.default_rng(seed).random(X.shape) < share)


@pytest.mark.parametrize("name", ["KModes", "KPrototypes", "LatentClass", "FuzzyCentroids"])
def test_customers_with_gaps_and_unseen_levels(name, fitted, assert_scores_alike):
    new = make_customers(400, seed=3)[0].astype({"plan": object, "newsletter": "boolean"})
    new = with_gaps(new.assign(plan=new["plan"].mask(new.index % 9 == 0, "it's new")), 0.4)
    new.iloc[7] = None
    assert assert_scores_alike(fitted(name), new)[7] == -1


def test_correlated_numbers_with_any_gaps(assert_scores_alike):
    rng = np.random.default_rng(0)
    numbers = (
        rng.normal(size=(900, 5)) @ rng.normal(size=(5, 5)) + rng.integers(3, size=(900, 1)) * 2
    )
    X = pd.DataFrame(numbers).add_prefix("x").assign(skewed=rng.lognormal(numbers[:, 0] / 4))
    model = rc.LatentClass(3, covariance="full").fit(X)
    assert model.schema_["skewed"].scale.skew
    wild = with_gaps(X * rng.choice([1, 1, 1, -3, 50], X.shape), 0.3)
    with_nan = pa.table({name: pa.array(wild[name].to_numpy(), from_pandas=False) for name in X})
    assert_scores_alike(model, with_nan)


LEVELS = [
    "it's",
    'say "hi"',
    "a\\b",
    "50% ; --",
    "${user}",
    "Café Noir",
    "Жёлтый",
    "U.S.",
    "{x}",
    "Straße",
]


def one_column_each(levels):
    """A model in which each level is a cluster, so that any wrong match shows."""
    return rc.KModes(len(levels)).fit(pd.DataFrame({'we"ird. `name`': levels * 3}))


def test_awkward_values_and_their_respellings(assert_scores_alike):
    respelled = [level.upper() for level in LEVELS] + [f" {level.lower()}\t" for level in LEVELS]
    respelled += ["Cafe\u0301   noir", "café\xa0noir.", "\ufeffU.S", "N/A", "", " ", None, "new"]
    X = pd.DataFrame({'we"ird. `name`': LEVELS + respelled}, dtype=object)
    labels = assert_scores_alike(one_column_each(LEVELS), X)
    assert -1 not in labels[:-5]


def test_levels_that_differ_only_in_case_stay_apart(assert_scores_alike):
    cells = ["AA", "Aa", "aa", "Na", "aA", " Aa", "NA", "nA", "na"]
    assert_scores_alike(one_column_each(cells[:4]), pd.DataFrame({'we"ird. `name`': cells}))


@pytest.mark.parametrize("model_type", [rc.KModes, rc.KPrototypes, rc.LatentClass])
def test_every_kind_of_a_survey(model_type, assert_scores_alike):
    def survey(seed):
        rng = np.random.default_rng(seed)
        group = rng.integers(3, size=600)

        def pick(*values):
            steps = np.where(rng.random(600) < 0.5, group, rng.integers(len(values), size=600))
            return pd.Series(np.array(values, object)[steps % len(values)]).infer_objects()

        return pd.DataFrame(
            {
                "rating": pick(1, 3, 5, 2, 4, 99),
                "size": pick("S", "M", "L", "XL"),
                "tick": pick("yes", None, None),
                "tools": pick("git;vim", "Vim ; R", "R", "excel;git;R", None, "NA"),
                "town": pick(*(f"t{i}" for i in range(25))).mask(
                    rng.random(600) < 0.1, pd.Series(rng.integers(99, size=600)).map("r{}".format)
                ),
                "pool": pick("heated", None, "cold"),
                "store_id": pick(101, 205, 7, 2**60),
                "dose": pick(0.1, 0.7).astype("float32"),
                "income": np.where(rng.random(600) < 0.1, -999, rng.normal(50 + 9 * group, 9)),
            }
        )

    parameters = {"ordered": {"size": ["S", "M", "L", "XL"]}, "multi": {"tools": ";"}}
    model = model_type(5, missing={"pool": "level"}, categorical="dose", **parameters).fit(
        survey(0)
    )
    roles = {column.role for column in model.schema_.in_use}
    assert {"answers", "pooled", "tick box"} <= roles
    new = survey(1)
    new.loc[::7, "rating"], new.loc[::9, "rating"], new.loc[::5, "size"] = 6, 40, " m"
    assert_scores_alike(model, new)


def test_ties_go_where_predict_sends_them(assert_scores_alike):
    X = planted(1500, 6, 5, n_levels=3, keep=0.3).strings()
    X = X.assign(twin=X["c0"], triplet=X["c0"])
    assert_scores_alike(
        rc.KModes(6).fit(X),
        X.apply(lambda c: c.sample(frac=1, random_state=len(c.name) + ord(c.name[-1])).array),
    )


@pytest.mark.parametrize("kind", ["date", "datetime", "instant", "clock", "duration"])
def test_times(kind, assert_scores_alike):
    minutes = np.random.default_rng(0).integers(20 * 60, 28 * 60, 300).tolist()
    moments = [pd.Timestamp("2024-03-09") + timedelta(minutes=m) for m in minutes]
    cells = {
        "date": [date(2024, 1, 1) + timedelta(m) for m in minutes],
        "datetime": moments,
        "instant": [moment.replace(tzinfo=UTC) for moment in moments],
        "clock": [moment.time() for moment in moments],
        "duration": [timedelta(minutes=m) for m in minutes],
    }
    X = pd.DataFrame({"when": [*cells[kind], None]})
    model, dialect = rc.KPrototypes(8).fit(X), assert_scores_alike.dialect
    if (dialect, kind) in [("spark", "clock"), ("spark", "duration"), ("sqlite", "duration")]:
        with pytest.raises(ValueError, match=f"'when', which is a .*, in {dialect}"):
            model.to_sql("t", dialect)
    else:
        assert len(set(assert_scores_alike(model, X))) == 9


def test_a_wide_table_and_many_clusters(assert_scores_alike):
    if assert_scores_alike.dialect != "spark":  # which takes long to plan it
        wide = planted(60, 2, 1100, n_levels=2).codes
        X = pd.DataFrame(wide == 1).add_prefix("q")
        assert_scores_alike(rc.KModes(2).fit(X), X)
    X = pd.DataFrame({"x": np.arange(300) ** 1.5})
    assert_scores_alike(rc.KPrototypes(130, scale="minmax", n_init=1).fit(X), X)


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_other_dialects_are_generated(dialect, fitted):
    query = sqlglot.parse_one(fitted("LatentClass").to_sql("sales.customers", dialect), dialect)
    assert query.named_selects[-1] == "cluster"
    assert {(t.db, t.name) for t in query.find_all(sqlglot.exp.Table)} >= {("sales", "customers")}


@pytest.mark.parametrize(("column", "cell"), [("income", "$1,200"), ("joined", "03/04/2024")])
def test_sqlite_fails_on_text_that_it_would_misread(column, cell, fitted):
    X, connection = make_customers(5)[0], sqlite3.connect(":memory:")
    X.assign(**{column: cell}).to_sql("t", connection)
    with pytest.raises(sqlite3.OperationalError, match="cannot read"):
        connection.execute(fitted("KPrototypes").to_sql("t", "sqlite")).fetchall()


def test_a_tables_name_stays_a_name(fitted):
    name = 'x"; DROP TABLE y; --'
    with pytest.raises(sqlite3.OperationalError, match=f"no such table: {name}"):
        sqlite3.connect(":memory:").execute(fitted("KModes").to_sql(name, "sqlite"))


def test_what_cannot_be_expressed_is_refused_by_name(fitted):
    lists = pd.DataFrame({"tags": [["a"], ["b", "c"]] * 5, "cluster": ["x", "y"] * 5})
    for model, arguments, message in [
        (fitted("MatrixKModes"), {}, "objects"),
        (rc.KModes(2).fit([[0, 1], [1, 0]]), {}, "column names"),
        (rc.KModes(2).fit(lists), {}, "has a column 'cluster'"),
        (rc.KModes(2).fit(lists), {"column": "segment"}, "'tags', which is a column of lists"),
        (fitted("KModes"), {"dialect": "oracle"}, "dialect must be one of"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.to_sql("t", **arguments)
