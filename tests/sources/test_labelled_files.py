"""Files of SPSS, Stata and SAS, and the user's own labels, say what the codes mean."""

from datetime import date

import duckdb
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

import roughclust as rc
from roughclust._cli import main
from roughclust._sources import statistics_files

pytestmark = pytest.mark.filterwarnings("ignore::roughclust.exceptions.ReadingWarning")

LABELS = {"v1": "Pet at home", "v2": "Way to work", "v3": "Cup size", "v4": "Age in years"}
VALUE_LABELS = {
    "v1": {1: "Cat", 2: "Dog", 3: "Fish"},
    "v2": {1: "Bus", 2: "Bike", 3: "Car"},
    "v3": {1: "Demi", 2: "Tall", 3: "Venti"},
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def wave(n=300):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=n)
    codes = {
        c: 1 + np.where(rng.random(n) < 0.8, truth, rng.integers(3, size=n)) for c in VALUE_LABELS
    }
    return pd.DataFrame(codes).assign(v4=rng.integers(20, 45, n) + 15 * truth)


def write(suffix, table, **options):
    options = {"column_labels": LABELS, "variable_value_labels": VALUE_LABELS} | options
    getattr(pyreadstat, f"write_{suffix}")(table, f"wave.{suffix}", **options)
    return f"wave.{suffix}"


def labelled(table):
    return rc.read(table, labels=LABELS, value_labels=VALUE_LABELS)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [("sav", {}), ("sav", {"compress": True}), ("dta", {}), ("dta", {"version": 12})],
)
def test_a_file_means_what_the_labelled_frame_means(suffix, options):
    path, expected = write(suffix, wave(), **options), rc.LatentClass(3).fit(labelled(wave()))
    rc.LatentClass(3).fit(path).save("model.json")
    model = rc.load("model.json")
    assert [c.declared for c in model.schema_.columns] == [
        c.declared for c in expected.schema_.columns
    ]
    assert [c.role for c in model.schema_.columns] == ["categorical"] * 3 + ["numeric"]
    as_words = wave().assign(**{c: wave()[c].map(words) for c, words in VALUE_LABELS.items()})
    for X in path, wave(), as_words:
        assert_array_equal(model.predict(X), expected.labels_)


def test_missing_codes_and_ranges_are_gaps_but_stay_in_the_output():
    table = wave().astype(float)
    table.loc[:9, "v4"], table.loc[10:14, "v4"], table.loc[20:49, "v1"] = 61.5, 1e6, 3.0
    table.loc[15:, "v4"] = table["v4"].clip(upper=60)
    ranges = {"v4": [{"lo": 61, "hi": 1e300}], "v2": [{"lo": 3, "hi": 5}]}
    path = write("sav", table, missing_ranges=ranges)
    assert main(f"fit {path} -k 2 --model model.json --labels out.csv".split()) == 0
    schema = rc.load("model.json").schema_
    assert schema["v4"].missing_share == pytest.approx(15 / 300)
    assert (schema["v2"].levels, schema["v2"].declared.gaps) == ((1, 2), (3, 4, 5))
    assert_array_equal(pd.read_csv("out.csv")[list(table)], table)


def test_only_an_ordinal_measure_gives_an_order():
    path = write("sav", wave(), variable_measure={"v1": "scale", "v2": "nominal", "v3": "ordinal"})
    roles = [line.role for line in rc.audit(path).columns]
    assert roles == ["categorical", "categorical", "ordered", "numeric"]


def test_a_tagged_missing_value_of_stata_is_a_gap_also_by_its_label():
    table = wave().astype({"v1": object})
    table.loc[:29, "v1"] = "a"
    labels = VALUE_LABELS | {"v1": VALUE_LABELS["v1"] | {"a": "Skipped"}}
    path = write("dta", table, variable_value_labels=labels, missing_user_values={"v1": ["a"]})
    model = rc.LatentClass(3).fit(path)
    assert (model.schema_["v1"].levels, model.schema_["v1"].missing_share) == ((1, 2, 3), 0.1)
    assert not model.count_unseen(table.assign(v1=table["v1"].map(labels["v1"])))


@pytest.mark.parametrize("has_pandas", [False, True])
def test_text_and_dates_are_read_with_and_without_pandas(monkeypatch, has_pandas):
    monkeypatch.setattr(statistics_files, "find_spec", lambda name: has_pandas)
    table = wave(900).assign(town=["Ulm", "Köln", ""] * 300)
    table["day"] = [date(2024, 1, 1 + i % 28) if i < 300 else None for i in range(900)]
    model = rc.LatentClass(3).fit(write("sav", table, row_compress=True))
    assert (model.schema_["town"].levels, model.schema_["day"].time) == (("Köln", "Ulm"), "date")
    assert_array_equal(model.labels_, rc.LatentClass(3).fit(labelled(table)).labels_)


def test_a_file_of_sas_has_its_variable_labels():
    pyreadstat.write_sas7bdat(wave(), "wave.sas7bdat", column_labels=LABELS)
    model = rc.LatentClass(3).fit("wave.sas7bdat")
    assert [column.display_name() for column in model.schema_.columns] == list(LABELS.values())
    assert_array_equal(model.labels_, rc.LatentClass(3).fit(wave()).labels_)


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_a_file_that_is_cut_short_is_refused_by_name(suffix, tmp_path):
    path = tmp_path / write(suffix, wave())
    path.write_bytes(path.read_bytes()[:400])
    with pytest.raises(ValueError, match=rf"wave\.{suffix}.*cannot be read as a \.{suffix} file"):
        rc.read(path)


def test_the_user_s_labels_replace_the_file_s_and_reach_any_source():
    source = rc.read(write("sav", wave()), labels={"v1": "Animal"})
    column = rc.LatentClass(2).fit(source).schema_["v1"]
    assert (column.display_name(), column.display_name(2)) == ("Animal", "Dog")
    table = wave()
    for X in duckdb.from_df(table), lambda: [table[:50], table[50:]]:
        assert rc.LatentClass(2).fit(labelled(X)).schema_["v2"].display_name(1) == "Bus"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"labels": {"V1": "Pet"}}, "'V1', which is not a column. Did you mean 'v1'"),
        ({"labels": ["Pet"]}, "labels must be a mapping"),
        ({"value_labels": {1: "Cat"}}, r"value_labels\[1\] must be a mapping"),
        ({"value_labels": {"v1": {"Cat": 1}}}, "labels of column 'v1' must be text, not 1"),
    ],
)
def test_wrong_labels_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        rc.read(wave(), **options)


def test_every_report_of_a_saved_model_shows_the_labels(tmp_path):
    rc.LatentClass(3, use=["v1", "v2", "v3"]).fit(labelled(wave())).save("model.json")
    model, X = rc.load("model.json"), wave()
    model.report("page.html", X)
    heat_map = rc.plot.profiles(model)
    reports = [model.describe(), model.profile(X), model.summary(X), model.rules(X)]
    reports += [model.explain(X), model.explain_outliers(X), model.cluster_names_]
    reports += [(tmp_path / "page.html").read_text("utf-8"), heat_map.get_yticklabels()]
    words = [word for labels in VALUE_LABELS.values() for word in labels.values()]
    for text in map(str, reports):
        assert any(label in text for label in LABELS.values()), text
        assert any(word in text for word in words), text
    assert "v1: Pet at home" in str(rc.audit(labelled(X)))
    assert "v1: Pet at home" in str(model.check(X.assign(v1=1)))
    assert "Age in years" in str(model.profile(X))
    assert "Cup size" in str(rc.plot.column_weights(model).get_yticklabels())
    assert {level.column for level in model.describe().levels} <= set(X)
    plt.close("all")


def test_labels_stay_text_and_shared_ones_are_told_apart(tmp_path):
    X = rc.read(wave(), labels=dict.fromkeys(["v1", "v2"], "<b>Rate</b>"))
    model = rc.LatentClass(3).fit(X)
    model.report("page.html", X)
    assert "<b>Rate" not in (tmp_path / "page.html").read_text("utf-8")
    assert all(f"<b>Rate</b> ({name})" in str(model.describe()) for name in ("v1", "v2"))
