"""Nothing private is written: secrets are planted in a table, and sought in all that we write."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import roughclust as rc
from roughclust import plot

N = 400
MARK = "zqx"  # which every secret holds


def with_strays(usual, *strays):
    return [*strays, *np.resize(np.array(usual, object), N - len(strays))]


SECRETS = {
    "write_in": with_strays(["bus", "car"], "zqx's van", "ZQX'S VAN", "zqx on foot"),
    "scale": with_strays(["Low", "Medium", "High"], "ask zqx"),
    "answers": with_strays(["a;b", "b;c;a", "c", "c;a", "b", "a;c"], "a;zqx"),
    "lists": [["ale", "zqx"]] + [["ale"], ["gin"], ["ale", "gin"]] * 133,
    "lone": with_strays([None], "zqx called", "zqx called"),
    "comment": with_strays(["fine"], *(f"zqx said {i}" for i in range(90)), "ZQX said 0"),
    "shared_email": with_strays(["web", "app"], *["zqx@example.test"] * 9),
    "ssn": with_strays([f"zqx-{i}" for i in range(7)]),
    "last_name": with_strays([f"Zqx{letter}" for letter in "abcdef"]),
    "patient": with_strays(["Ada Zqx", "Bo Zqx"]),
    "typed": pd.Categorical(with_strays(["red", "green"], "zqx blue")),
}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    side = rng.integers(2, size=N)
    plain = {f"x{j}": rng.normal(3 * side) for j in range(2)}
    return pd.DataFrame(plain | {"pet": np.array(["cat", "dog"])[side]} | SECRETS)


def all_written(estimator, X, rows, folder):
    """Return the text of every artefact of a fit to `X`, by name. Reports are about `rows`."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = estimator.fit(X)
        strange = rows.assign(pet=[f"zqx {i}" for i in range(N)])
        model.predict(strange)
        model.save(folder / "model.json")
        model.report(folder / "report.html", rows.assign(price=with_strays(range(50), "zqx?")))
        figure = plot.profiles(model, top=50, ax=Figure().subplots()).figure
        texts = {
            "file": (folder / "model.json").read_text("utf-8"),
            "page": (folder / "report.html").read_text("utf-8"),
            "pickle": pickle.dumps(model),
            "schema": model.schema_.columns,
            "centres": model.cluster_centers_.to_dict(),
            "audit": rc.audit(X, estimator),
            "describe": model.describe(top=None).levels,
            "profile": (profile := model.profile(rows), profile.levels),
            "rules": model.rules(rows),
            "check": model.check(strange.assign(x0=with_strays(range(50), "zqx!"))),
            "plot": [t.get_text() for t in figure.findobj(lambda x: hasattr(x, "get_text"))],
            "sql": model.to_sql("t") if "lists" not in model.schema_.used_names else "",
        }
        texts["refit"] = model.refit(X).schema_.columns
    texts["warnings"] = [str(warning.message) for warning in caught]
    return {name: str(text).lower() for name, text in texts.items()}


@pytest.mark.parametrize("estimator", [rc.LatentClass, rc.KModes])
@pytest.mark.parametrize("way", ["used", "in sql", "ignored", "streamed"])
def test_no_secret_is_written(estimator, way, table, tmp_path):
    ignored = {"ignored": list(SECRETS), "in sql": ["lists"]}.get(way)
    X = (lambda: [table[:150], table[150:]]) if way == "streamed" else table
    texts = all_written(estimator(2, ignore=ignored), X, table, tmp_path)
    assert [name for name, text in texts.items() if MARK in text] == []
    assert "dog" in texts["file"]


def test_naming_a_column_lifts_this(table, tmp_path):
    texts = all_written(rc.KModes(2, categorical=["write_in"]), table, table, tmp_path)
    assert "zqx on foot" in texts["file"]


@pytest.mark.filterwarnings("ignore::roughclust.exceptions.ReadingWarning")
def test_a_frequency_counts_as_rows_and_a_survey_weight_does_not(table):
    X = table[["pet", "write_in"]]
    for weight, is_saved in (5, True), (5.5, False):
        weights = np.where(X["write_in"] == "zqx on foot", weight, 1)
        levels = rc.KModes(2).fit(X, sample_weight=weights).schema_["write_in"].levels
        assert ("zqx on foot" in levels) == is_saved


@pytest.mark.filterwarnings("ignore::roughclust.exceptions.ReadingWarning")
def test_a_write_in_among_records_is_not_saved(table):
    X = table[["pet", "write_in"]].assign(who=np.arange(N) // 4)
    assert rc.MatrixKModes(2, group="who").fit(X).schema_["write_in"].levels == ("bus", "car")
