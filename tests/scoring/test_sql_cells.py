"""Cells that a database reads otherwise than `predict`. The query must agree, or fail."""

from datetime import UTC, datetime, time, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import roughclust as rc

pytestmark = pytest.mark.filterwarnings("ignore::roughclust.exceptions.RoughclustWarning")


def only_in(*dialects):
    return pytest.mark.parametrize("database", dialects, indirect=True)


def cluster_for_each(cells, model_type=rc.KModes, **parameters):
    """Return a model of the column x in which each cell is a cluster, and the cells' labels."""
    model = model_type(len(cells), **parameters).fit({"x": list(cells) * 3})
    return model, model.labels_[: len(cells)].tolist()


def measure(cells):
    return cluster_for_each(cells, rc.KPrototypes, numeric="x")


def rows_of(*cells):
    return " UNION ALL ".join(f'SELECT {x} AS x, {i} AS "row"' for i, x in enumerate(cells))


def assert_fails(database, model, cells, message=None):
    with pytest.raises(database.error, match=message):
        database.score(model, None if cells is None else pa.table({"x": cells}))


def test_decimal_commas(database):
    cells = ["1,5", "850", "1.200", "12.345"]
    model = rc.KPrototypes(4, numeric="x").fit(rc.read({"x": cells * 3}, decimal=","))
    labels = model.labels_[:4].tolist()
    assert database.labels(model, pa.table({"x": [1.5, 850, 1200, 12345]})) == labels
    assert database.labels(model, pa.table({"x": ["850", None]})) == [labels[1], -1]
    assert_fails(database, model, ["1.200"], "Column x: cannot read as a number: 1.200")
    assert_fails(database, model, ["1,5"], "1,5")


@pytest.mark.parametrize("cell", ["$1,200", "12%", "TRUE"])
def test_text_that_is_no_plain_number_is_not_a_gap(cell, database):
    assert_fails(database, measure([1.5, 9.5])[0], [cell], cell[1:4])


def test_a_padded_code_is_not_the_number(database):
    model, labels = cluster_for_each([0, 1, 10])
    assert database.labels(model, pa.table({"x": ["0", "1", "10"]})) == labels
    assert_fails(database, model, ["01"], "cannot read as a number: 01")


@pytest.mark.parametrize(
    "cells",
    [
        ["TRUE", "false", " True\r", "t", "yes", "1", "0", "NA", None],
        [1, 0, 2],
        [True, False, None],
    ],
    ids=["text", "numbers", "booleans"],
)
def test_booleans_fitted_as_text(cells, assert_scores_alike):
    model, labels = cluster_for_each(["TRUE", "FALSE"])
    assert assert_scores_alike(model, pa.table({"x": cells}))[:2] == labels


def test_words_that_the_table_holds_as_numbers(assert_scores_alike):
    model, labels = cluster_for_each(["1", "2", "many"], categorical="x")
    assert assert_scores_alike(model, pa.table({"x": [1.0, 2.0, 2.5]})) == [*labels[:2], -1]


@only_in("duckdb", "sqlite", "spark")  # PostgreSQL refuses to compare them with numbers
def test_long_ids_in_text(assert_scores_alike):
    ids = [2**60, 2**60 + 1]
    model, labels = cluster_for_each(ids, categorical="x")
    cells = [*map(str, ids), str(2**60 + 2), None]
    assert assert_scores_alike(model, pa.table({"x": cells})) == [*labels, -1, -1]


def test_bytes_are_their_text(assert_scores_alike):
    cells = [b"red", "grün".encode(), b"a\\x41'"]
    model, labels = cluster_for_each(cells)
    assert assert_scores_alike(model, pa.table({"x": cells})) == labels


@pytest.mark.parametrize("n_others", [0, 40])
def test_a_collation_merges_no_levels(n_others, database):
    cells = ["AA", "Aa", "aa", *(f"{c}{i}" for c in "Bb" for i in range(n_others // 2))]
    model, labels = cluster_for_each(cells, categorical="x")
    values = ", ".join(f"('{cell}', {i})" for i, cell in enumerate(cells))
    if database.dialect == "spark":
        if database.connection.version < "4":
            pytest.skip("Collations came with Spark 4")
        database.define(f"SELECT x COLLATE UTF8_LCASE AS x, row FROM VALUES {values} AS t(x, row)")
    else:
        if database.dialect == "postgres":
            options = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
            database.run(f"CREATE COLLATION pg_temp.nocase ({options})")
        collation = "pg_temp.nocase" if database.dialect == "postgres" else "NOCASE"
        table = f'"{database.table}"'
        database.run(f'CREATE TEMP TABLE {table} (x TEXT COLLATE {collation}, "row" INT)')
        database.run(f"INSERT INTO {table} VALUES {values}")
    assert database.labels(model) == labels
    if database.dialect == "duckdb":
        database.run("SET default_collation = 'nocase'")
        assert database.labels(model) == labels


@pytest.mark.parametrize("parameters", [{"numeric": "x"}, {"categorical": "x"}], ids=str)
def test_an_infinite_number_fails_as_in_predict(parameters, database):
    model, _ = cluster_for_each([1.5, 9.5], rc.KPrototypes, **parameters)
    assert_fails(database, model, [1.5, -np.inf], "Column x: cannot read as a finite value")


MOMENTS = [datetime(2024, 3, 4), datetime(2024, 4, 3)]


@only_in("duckdb", "postgres")
@pytest.mark.parametrize("cell", ["TIMESTAMP 'infinity'", "DATE '-infinity'"])
def test_an_infinite_time_is_not_a_gap(cell, database):
    database.define(rows_of(cell))
    assert_fails(database, measure(MOMENTS)[0], None, "Column x: cannot read .*infinity")


@pytest.mark.parametrize("cell", ["04/03/2024", "2460374", "now"])
def test_a_date_in_text_is_not_guessed(cell, database):
    assert_fails(database, measure(MOMENTS)[0], [cell])


@only_in("duckdb", "sqlite", "postgres")
def test_a_time_zone_must_be_as_at_fit(database):
    instants = [moment.replace(tzinfo=UTC) for moment in MOMENTS]
    assert_fails(database, measure(MOMENTS)[0], instants, "timestamp without a time zone")
    assert_fails(database, measure(instants)[0], MOMENTS, "timestamp with a time zone")


@only_in("duckdb", "postgres")
def test_a_time_of_day_with_a_zone_is_what_its_clock_shows(database):
    model, labels = measure([time(9), time(14), time(17)])
    database.define(rows_of("TIMETZ '09:00:00-05'", "TIMETZ '14:00:00+05'"))
    assert database.labels(model) == labels[:2]


@only_in("duckdb", "postgres")
def test_an_interval_of_years_is_as_long_as_in_python(database):
    model, _ = measure([timedelta(days) for days in (3600, 3650, 3652.5)])
    database.define(rows_of("INTERVAL '10 years'"))
    query = f'SELECT x FROM "{database.table}"'
    is_duckdb = database.dialect == "duckdb"
    rows = database.connection.sql(query) if is_duckdb else pd.DataFrame(database.run(query))
    assert database.labels(model) == model.predict(rows).tolist()


@only_in("postgres")
def test_money_is_a_number(database):
    model, labels = measure([-5.5, 12.25, 1200.5])
    database.define(rows_of(*(f"CAST({x} AS MONEY)" for x in (-5.5, 12.25, 1200.5, "NULL"))))
    assert database.labels(model) == [*labels, -1]


def test_an_answer_that_holds_the_separator_is_found_whole(assert_scores_alike):
    options = np.array(["Radio", "Books, films", "Papers (dailies, Radio, etc.)", "Email"])
    is_ticked = np.random.default_rng(0).random((300, 4)) < 0.5
    X = pd.DataFrame({"news": [", ".join(options[row]) for row in is_ticked]})
    model = rc.KModes(15, multi={"news": ","}).fit(X)  # a cluster for each set of answers
    assert set(model.schema_["news"].levels) == set(options)
    X.loc[:1, "news"] = ["BOOKS,FILMS", "Email, films"]
    assert len(set(assert_scores_alike(model, X))) == 16  # and -1 for the blank cells
