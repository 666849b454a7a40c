"""Guarantees 11 to 13."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import roughclust as rc
from roughclust.exceptions import UnseenLevelsWarning


def test_11_columns_are_matched_by_name(model_type, frame):
    model = model_type(3).fit(frame)
    assert_array_equal(model.predict(frame.iloc[:, ::-1].assign(extra=[[1]] * 400)), model.labels_)
    assert_array_equal(model.predict(frame.to_numpy()), model.labels_)
    with pytest.raises(ValueError, match=r"absent: 'c2'.*Did you mean 'C2'"):
        model.predict(frame.rename(columns={"c2": "C2"}))


@pytest.mark.parametrize("fitted", [[10, 20], [10.0, 20.0], ["10", "20"], [10, "20"]])
def test_12_levels_are_matched_by_value(fitted):
    model = rc.KModes(2, init=[[v] for v in fitted]).fit(pd.DataFrame({"a": fitted}))
    for cells in ([20, 10], [20.0, 10.0], ["20", "10"], ["20.0", 10], np.float32([20, 10])):
        assert model.predict(pd.DataFrame({"a": cells})).tolist() == [1, 0]
    assert model.predict(pl.DataFrame({"a": ["20", "010"]})).tolist() == [1, -1]


def test_12_equal_values_are_one_level_and_padded_codes_are_not():
    model = rc.KModes(3).fit([[10], ["10"], [10.0], ["01234"], [1234]])
    assert model.schema_[0].levels == (10, 1234, "01234")
    flags = rc.KModes(2, init=[[False], [True]]).fit([[True], [False]])
    assert flags.predict([["TRUE"], ["false"]]).tolist() == [1, 0]


def test_12_large_integers_keep_every_digit():
    cells = [2**62, 2**62 + 1, None]
    decimals = pa.table({"a": pa.array(cells).cast(pa.decimal128(38))})
    tables = [pd.DataFrame({"a": pd.array(cells, kind)}) for kind in ("Int64", "UInt64", object)]
    tables += [pl.DataFrame({"a": cells}), pa.table({"a": cells}), decimals]
    for X in tables:
        model = rc.KModes(2, init="cao").fit(X)
        assert pa.table(model.cluster_centers_)["a"].to_pylist() == cells[:2]
        assert all(model.predict(other).tolist() == [0, 1, -1] for other in tables)


def test_12_a_column_that_no_longer_matches_is_named(frame):
    model = rc.KPrototypes(3).fit(frame)
    with pytest.warns(UnseenLevelsWarning, match="'c1'.*'new_"):
        model.predict(frame.assign(c1="new_" + frame["c1"]))
    with pytest.raises(ValueError, match="'x0' held numbers at fit, but now holds dates"):
        model.predict(frame.assign(x0=pd.Timestamp("2024-01-01")))
    with pytest.raises(ValueError, match="'x0' holds 'high'"):
        model.predict(frame.assign(x0="high"))


@pytest.mark.parametrize("missing", ["skip", "level"])
def test_13_an_unseen_level_scores_as_missing_and_is_counted(model_type, frame, missing):
    model = model_type(3, missing=missing).fit(frame)
    unseen, gaps = frame.copy(), frame.copy()
    unseen.loc[:49, "c0"], gaps.loc[:49, "c0"] = "new", None
    assert_array_equal(model.transform(unseen), model.transform(gaps))
    assert (model.count_unseen(unseen), model.count_unseen(gaps)) == ({"c0": 50}, {})


def test_13_a_label_does_not_depend_on_the_batch(model_type, frame):
    model = model_type(3).fit(frame)
    rows = frame[:40].to_dict("records")
    assert (
        [model.predict(row)[0] for row in rows]
        == [model.predict(pd.DataFrame([row]))[0] for row in rows]
        == model.labels_[:40].tolist()
    )
    for empty in (frame[:0], pl.from_pandas(frame)[:0], pa.table(frame)[:0], []):
        assert (model.predict(empty).shape, model.transform(empty).shape) == ((0,), (0, 3))
