"""An analyst's whole job on the command line: fit, name, report, score, check and refit."""

import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import roughclust as rc
from examples.customers import make_customers


@pytest.fixture
def table(succeed):
    table, truth = make_customers(600)
    table = table.assign(churned=np.arange(600) % (2 + truth) == 0)
    table.to_csv("in.csv", index=False)
    fit = succeed("fit in.csv -k 3-6 --ignore churned --model m.json --report first.html")
    assert "best_k = 4" in fit.out
    succeed(["name", "m.json", "Families", "=Students", "Big, spenders", "Retirees"])
    return table


def test_names_and_probabilities_in_the_output(table, succeed, refuse):
    assert "3  Seniors" in succeed("name m.json 3=Seniors").out
    succeed("predict m.json in.csv --labels out.csv --names --probabilities")
    out, model = pd.read_csv("out.csv"), rc.load("m.json")
    names = np.array(["Families", "'=Students", "Big, spenders", "Seniors"])
    assert list(out["cluster_name"]) == list(names[model.predict(table)])
    np.testing.assert_allclose(
        out.filter(like="probability"), model.predict_proba(table), atol=1e-6
    )
    assert "KModes has no probabilities" in refuse(
        "fit in.csv -k 2 --method kmodes --labels o.csv --probabilities"
    )
    assert "4 clusters, but 2 names" in refuse("name m.json a b")


def test_reports_and_sql(table, succeed, refuse):
    assert "churned: separation" in succeed("profile m.json in.csv").out
    assert "BCH" not in succeed("profile m.json in.csv --by-label").out
    assert "entropy R²" in succeed("summary m.json in.csv").out
    assert "(Retirees)" in succeed("rules m.json in.csv").out
    succeed("report m.json in.csv out.html --title Spring")
    assert "Families" not in Path("first.html").read_text("utf-8")
    assert all(text in Path("out.html").read_text("utf-8") for text in ("Spring", "Families"))
    assert "must end in .html" in refuse("report m.json in.csv other.csv")
    assert "both the model and" in refuse("refit m.json in.csv --model m.json")
    table.to_sql("customers", connection := sqlite3.connect(":memory:"), index=False)
    scored = pd.read_sql(succeed("sql m.json customers --dialect sqlite").out, connection)
    assert list(scored["cluster"]) == list(rc.load("m.json").predict(table))


def test_a_scheduler_checks_and_then_refits(table, run, succeed):
    new = make_customers(600, seed=1)[0]
    new.to_csv("same.csv", index=False)
    new.assign(income=new["income"] * 100).to_csv("cents.csv", index=False)
    assert succeed("check m.json same.csv").out.startswith("ok")
    status, out, _ = run("check m.json cents.csv")
    assert (status, "'income'" in out) == (3, True)
    assert "(Families)" in succeed("refit m.json cents.csv --model new.json --labels out.csv").out
    succeed("check new.json cents.csv")
    assert np.mean(pd.read_csv("out.csv")["cluster"] == rc.load("m.json").predict(new)) > 0.95


@pytest.mark.parametrize("k", ["8-3", "0-3", "3-", "3-x"])
def test_a_bad_range(k, refuse):
    assert "a range such as 3-8" in refuse(f"fit in.csv -k {k}")
