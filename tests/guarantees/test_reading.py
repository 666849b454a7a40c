"""Guarantees 1 to 5."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

import roughclust as rc
from benchmarks.tables import planted
from roughclust.exceptions import IdentifierWarning, ReadingWarning


def roles(model):
    return {name: column.role for name, column in model.schema_.items()}


def one_of_each(n=60):
    i = np.arange(n) % 7
    return {
        "text": [f"v{v}" for v in i],
        "flag": (i > 2).tolist(),
        "count": i.tolist(),
        "real": (i * 1.5).tolist(),
        "price": [Decimal(int(v)) / 4 for v in i],
        "day": [date(2024, 1, 1) + timedelta(int(v)) for v in i],
        "moment": [datetime(2024, 1, 1, int(v), tzinfo=UTC) for v in i],
        "wait": [timedelta(hours=int(v)) for v in i],
    }


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_1_roles_follow_types_and_centres_are_the_users_values(make):
    X = make(one_of_each())
    assert list(roles(rc.KPrototypes(2).fit(X)).values()) == ["categorical"] * 2 + ["numeric"] * 6
    assert list(roles(rc.KModes(2).fit(X)).values()) == ["categorical"] * 3 + ["binned"] * 5
    model = rc.KPrototypes(7).fit(X)
    assert type(model.cluster_centers_) is type(X)
    centre = pa.table(model.cluster_centers_).to_pylist()[model.labels_[3]]
    assert list(centre.values())[:2] == ["v3", True]
    assert [centre["count"], centre["real"], centre["price"]] == pytest.approx([3, 4.5, 0.75])
    assert centre["day"] == date(2024, 1, 4)
    assert abs(centre["moment"] - datetime(2024, 1, 1, 3, tzinfo=UTC)) < timedelta(seconds=1)
    assert abs(centre["wait"] - timedelta(hours=3)) < timedelta(seconds=1)


def test_1_a_categorical_type_makes_numbers_levels():
    X = pd.DataFrame({"store": pd.Categorical([3, 1, 3, 2], categories=[9, 3, 2, 1])})
    assert rc.KPrototypes(2).fit(X).schema_["store"].levels == (1, 2, 3)


def test_1_object_arrays_lists_and_tables_of_one_kind(model_type, frame, table):
    expected = model_type(3).fit_predict(frame)
    cells = frame.to_numpy(object)
    for X in (cells, cells.tolist(), frame.to_dict("records"), frame.to_dict("list")):
        assert_array_equal(model_type(3).fit_predict(X), expected)
    for X in (table.strings(), table.means[table.truth] * 30 + table.numbers):
        assert adjusted_rand_score(table.truth, model_type(3).fit_predict(X)) > 0.7


def test_2_every_kind_of_gap_is_missing():
    gaps = [None, np.nan, pd.NaT, pd.NA, np.float32("nan"), np.datetime64("NaT"), Decimal("nan")]
    X = pd.DataFrame({"a": ["x", "y", *gaps], "b": [1.5, 2.5, *gaps]}, dtype=object)
    assert rc.KPrototypes(2, init=X[:2]).fit_predict(X).tolist() == [0, 1] + [-1] * len(gaps)
    columns = {"a": ["x", "y", None, None], "b": [1.5, 2.5, None, float("nan")]}
    masked = np.ma.masked_equal([[1, 1], [2, 2], [0, 0], [0, 0]], 0)
    nullable = pd.DataFrame({"a": [True, False, None, None], "b": [1, 2, None, None]})
    for X in (pl.DataFrame(columns), pa.table(columns), masked, nullable.convert_dtypes()):
        assert rc.KPrototypes(2, init=X[:2]).fit_predict(X).tolist() == [0, 1, -1, -1]


def test_2_a_gap_adds_nothing_to_costs_or_centres():
    X = [["a", 1.0], [None, 3.0], [None, None], [None, 2.0], ["b", 11.0], ["b", None]]
    model = rc.KPrototypes(2, init=[X[0], X[4]], scale=None, gamma=5).fit(X)
    assert model.labels_.tolist() == [0, 0, -1, 0, 1, 1]
    assert model.cluster_centers_.tolist() == [["a", pytest.approx(2)], ["b", pytest.approx(11)]]
    assert model.cost_ == pytest.approx(2)
    assert model.transform([["b", None], [None, None]]).tolist() == [[5, 0], [0, 0]]
    as_level = rc.KModes(1, missing="level").fit([row[:1] for row in X])
    assert (as_level.cluster_centers_.tolist(), as_level.cost_) == (
        [[pytest.approx(np.nan, nan_ok=True)]],
        3,
    )


def test_2_a_blank_row_is_in_no_cluster(model_type, frame):
    frame.iloc[7] = None
    labels = model_type(3).fit_predict(frame.assign(same="x"))
    assert np.flatnonzero(labels < 0).tolist() == [7]


def test_3_constant_empty_and_identifier_columns_change_nothing(model_type, frame):
    n, expected = len(frame), model_type(3).fit(frame)
    extras = {
        "word": "x",
        "number": 2.5,
        "void": None,
        "nan": np.nan,
    }
    extras |= {"mail": [f"{i}@example.org" for i in range(n)], "row": np.arange(n)[::-1] + 1000}
    with pytest.warns(IdentifierWarning, match="'mail'.*'row'") as caught:
        model = model_type(3).fit(pd.DataFrame(extras).join(frame))
    assert [warning.filename for warning in caught] == [__file__]
    assert_array_equal(model.labels_, expected.labels_)
    assert model.cost_ == expected.cost_
    assert list(model.cluster_centers_) == [*list(extras)[:4], *frame]


def test_3_identifiers_with_a_gap_a_repeat_or_empty_cells_and_a_stored_index(frame):
    notes = [f"call {i}" if i % 2 else "" for i in range(400)]
    X = frame.assign(gappy=[None, *range(399)], repeated=[0, *range(399)], note=notes)
    X.index = np.random.default_rng(0).choice(10**6, 400, replace=False)
    with pytest.warns(IdentifierWarning, match="'gappy'.*'repeated'.*'note'.*'__index_level_0__'"):
        model = rc.KPrototypes(3).fit(pa.table(X))
    assert_array_equal(model.predict(frame), rc.KPrototypes(3).fit_predict(frame))


def test_3_unique_measurements_and_named_identifiers_stay():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"income": np.sort(rng.choice(10**6, 100, replace=False)), "row": range(100)})
    X = X.assign(height=rng.random(100), key=X["row"].map("k{}".format))
    for model_type, role in ((rc.KPrototypes, "numeric"), (rc.KModes, "binned")):
        model = model_type(2, numeric=["row"], categorical=["key"]).fit(X)
        assert list(roles(model).values()) == [role, role, role, "categorical"]
    with pytest.raises(ValueError, match=r"No column.*'key'"):
        rc.KModes(2).fit(X[["key"]])


@pytest.mark.parametrize("spelling", ["{:.2f}", "{:,.2f}", "$ {:.2f}", " {:.8e}"])
@pytest.mark.parametrize("n_distinct", [6, 600])
def test_1_numbers_as_text_are_numbers(spelling, n_distinct, model_type):
    amounts = np.resize(np.geomspace(30.5, 3e6, n_distinct).round(2), 600)
    cells = [spelling.format(v) for v in amounts]
    cells[400], amounts[400] = "n/a", np.nan
    typed, text = (model_type(2).fit(pd.DataFrame({"amount": c})) for c in (amounts, cells))
    assert_array_equal(text.labels_, typed.labels_)
    assert text.cost_ == typed.cost_


def test_1_codes_stay_levels():
    codes = {"zip": "{:05}", "sku": "A-{}", "host": "10.0.{}.1"}
    X = pd.DataFrame({c: [form.format(i // 20) for i in range(600)] for c, form in codes.items()})
    assert list(roles(rc.KPrototypes(2).fit(X)).values()) == ["categorical"] * 3


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_4_infinity_and_nested_cells_raise_by_name(make, model_type):
    with pytest.raises(ValueError, match="'b' holds infinity"):
        model_type(1).fit(make({"a": [1, 2], "b": [1.0, -np.inf]}))
    for nested in ([[1.5], [2.5]], [{"k": 1}, {"k": 2}]):
        X = make({"a": [1, 2], "b": nested})
        with pytest.raises(TypeError, match="'b' has nested cells"):
            model_type(1).fit(X)
        assert model_type(1, ignore=["b"]).fit_predict(X).tolist() == [0, 0]


def test_4_duplicate_names_raise():
    for X in (pd.DataFrame([[1, 2]], columns=["a", "a"]), pa.table([[1], [2]], ["a", "a"])):
        with pytest.raises(ValueError, match="'a' occurs more than once"):
            rc.KModes(1).fit(X)


@pytest.mark.parametrize("n_levels", [255, 256, 65_536, 70_000])
def test_5_many_levels(n_levels, hard_type):
    codes = np.append(np.arange(n_levels).repeat(2), [n_levels - 1] * 5)
    model = hard_type(1, categorical=[0]).fit(codes[:, None])
    assert len(model.schema_[0].levels) == n_levels
    assert model.cluster_centers_.tolist() == [[n_levels - 1]]
    assert np.diff(model.transform([[n_levels - 1], [(n_levels - 1) % 128]])[:, 0]) > 0


def test_5_many_columns(model_type):
    table = planted(120, 3, 600, keep=0.3)
    with pytest.warns(rc.exceptions.ReadingWarning, match="Pooled"):
        assert adjusted_rand_score(table.truth, model_type(3).fit_predict(table.strings())) == 1


def test_5_many_clusters(hard_type):
    table = planted(3000, 300, keep=1)
    assert adjusted_rand_score(table.truth, hard_type(300).fit_predict(table.strings())) == 1


def test_a_row_of_only_gaps_is_blank_beside_tick_boxes_unless_they_are_all(tmp_path):
    rng = np.random.default_rng(0)
    boxes = pd.DataFrame(np.where(rng.random((200, 4)) < 0.4, "Yes", None)).add_prefix("box")
    X = boxes.assign(plan=rng.choice(["basic", "plus"], 200))
    X.loc[7] = None
    rc.KModes(2).fit(X).save(tmp_path / "model.json")
    assert np.flatnonzero(rc.load(tmp_path / "model.json").predict(X) < 0).tolist() == [7]
    assert rc.KModes(2).fit(X.drop(columns="plan")).labels_.min() == 0


def test_write_ins_beside_a_few_levels_are_no_catalogue(tmp_path):
    notes = [f"ring Secret{i} at home" if i < 20 else "abc"[i % 3] * 4 for i in range(400)]
    X = {"customer": np.arange(400) % 90, "note": notes, "shop": list("xy") * 200}
    with pytest.warns(ReadingWarning, match="Pooled"):
        rc.LatentClass(2, group="customer").fit(X).save(tmp_path / "model.json")
    assert "Secret" not in (tmp_path / "model.json").read_text()


def test_6_objects_keep_no_private_text_however_much_they_share(tmp_path):
    rng = np.random.default_rng(0)
    n_rows, order = 1200, np.arange(1200) // 4
    is_rare = rng.random(n_rows) < 0.2
    common = [f"item {i}" for i in 15 * (order % 2) + rng.integers(15, size=n_rows)]
    X = pd.DataFrame(
        {
            "order": order,
            "item": np.where(is_rare, [f"Secret gift {i}" for i in range(n_rows)], common),
            "buyer": [f"Secret{i}@example.com" for i in order % 60],
            "customer_name": [f"Secret Person{i}" for i in order % 60],
            "note": [f"Secret remark {i if i > 150 else i % 40}" for i in range(n_rows)],
        }
    )
    with pytest.warns(ReadingWarning, match=r"Trimmed: 'item' \(\d+ rare items are gaps"):
        model = rc.LatentClass(2, group="order").fit(X)
    assert [model.schema_[name].role for name in X][1:] == ["trimmed", *["identifier"] * 3]
    assert adjusted_rand_score(np.arange(300) % 2, model.labels_) > 0.95
    model.save(tmp_path / "model.json")
    model.report(tmp_path / "page.html", X)
    assert not any("Secret" in path.read_text("utf-8") for path in tmp_path.iterdir())
    loaded = rc.load(tmp_path / "model.json")
    assert loaded.predict(X).tolist() == model.labels_.tolist()
    assert loaded.check(X).ok
    kept = rc.LatentClass(2, group="order", use=["item"], categorical=["item"]).fit(X)
    assert len(kept.schema_["item"].levels) == X["item"].nunique()


def test_17_a_model_of_a_file_takes_the_frame_that_pandas_reads_from_it(tmp_path):
    (path := tmp_path / "t.csv").write_text("Your plan? , Your town?\n" + "pro,a\nfree,b\n" * 9)
    model = rc.KModes(2).fit(path)
    assert model.predict(pd.read_csv(path)).tolist() == model.labels_.tolist()
