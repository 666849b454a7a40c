"""A set of dummies is the column that it was made from, at fit and ever after."""

import json
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score as ari

import roughclust as rc
from benchmarks.tables import planted

pytestmark = pytest.mark.filterwarnings("ignore::roughclust.exceptions.ReadingWarning")


@pytest.fixture(scope="module")
def original():
    return planted(500, 3, 5, n_levels=4).strings()


def sets_in(X, **parameters):
    columns = rc.LatentClass(1, **parameters).fit(X).schema_.columns
    return [column.names_read for column in columns if column.role == "one-hot"]


@pytest.mark.parametrize("estimator", [rc.LatentClass, rc.KModes, rc.KPrototypes])
@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("form", [bool, float, str, "shuffled", "array"])
def test_dummies_fit_as_their_column(estimator, drop_first, form, original):
    X = pd.get_dummies(original, drop_first=drop_first)
    if form == "shuffled":
        X = X.sample(frac=1, axis=1, random_state=0)
    else:
        X = X.to_numpy(np.int8) if form == "array" else X.astype(form)
    model, expected = estimator(3).fit(X), estimator(3).fit(original)
    assert len(model.schema_.in_use) == 5
    assert model.cost_ == pytest.approx(expected.cost_, rel=1e-4)
    is_clear = np.diff(np.sort(expected.transform(original)))[:, 0] > 1e-6  # ties go by position
    assert ari(model.labels_[is_clear], expected.labels_[is_clear]) > 0.98
    assert_array_equal(model.predict(X), model.labels_)


def test_a_weighted_dummy_stays_apart_and_any_dummy_joins_its_set(original):
    X = pd.get_dummies(original)
    first, second, *_ = rc.KModes(3).fit(X).schema_.in_use[0].names_read
    weighted = rc.KModes(3, feature_weights={second: 5}).fit(X)
    assert weighted.feature_weights_[X.columns.get_loc(second)] == 5
    joined = (rc.LatentClass(2, together=[(x, X.columns[-1])]).fit(X) for x in (first, second))
    assert next(joined).cost_ == next(joined).cost_


@pytest.mark.parametrize("drop_first", [False, True])
def test_the_user_still_passes_the_dummies(drop_first, original, tmp_path):
    X = pd.get_dummies(original, drop_first=drop_first, dtype=float)
    fitted = rc.LatentClass(3).fit(X)
    fitted.save(tmp_path / "model.json")
    model, labels = rc.load(tmp_path / "model.json"), fitted.labels_

    def stream():
        return [X[:200], X[200:]]

    assert_array_equal(model.predict(stream), labels)
    assert ari(rc.LatentClass(3).fit(stream).predict(X), labels) > 0.98
    assert model.check(X).ok
    assert model.explain(X).parts.shape == (500, 5)
    assert [c.role for c in model.profile(stream).columns] == ["one-hot"] * 5
    assert list(model.cluster_centers_) == list(X)
    assert_array_equal(model.predict(model.cluster_centers_), range(3))
    (absent,) = model.check(X.drop(columns=X.columns[1])).problems
    assert (absent.kind, absent.column) == ("absent", X.columns[1])
    with pytest.raises(ValueError, match=f"absent: '{X.columns[1]}'"):
        model.predict(X.drop(columns=X.columns[1]))

    odd = X.mask(np.random.default_rng(0).random(X.shape) < 0.2, np.resize([1, 0, np.nan], X.shape))
    assert set(model.count_unseen(odd)) == {column.name for column in model.schema_.in_use}
    connection = sqlite3.connect(":memory:")
    odd.to_sql("odd", connection)
    in_sqlite = pd.read_sql(model.to_sql("odd", dialect="sqlite"), connection)
    connection.close()
    for scored in duckdb.sql(model.to_sql("odd")).df(), in_sqlite:
        assert_array_equal(scored["cluster"], model.predict(odd))

    rows = X[X.iloc[:, 1] == 0]  # one dummy is now constant
    assert [c.role for c in model.refit(rows).schema_.columns] == [
        c.role for c in fitted.schema_.columns
    ]


def test_two_dummies_in_a_row_score_as_a_gap(original):
    X = pd.get_dummies(original, dtype=float)
    model, names = rc.LatentClass(3).fit(X), list(X)[:4]
    both, blank = (X[:4].assign(**dict.fromkeys(names, cell)) for cell in (1.0, np.nan))
    assert_allclose(model.transform(both), model.transform(blank))


def test_flags_that_merely_do_not_meet_are_no_set(original):
    rng = np.random.default_rng(0)
    boxes = pd.DataFrame(rng.random((500, 6)) < 0.3).add_prefix("uses_")
    rare = pd.DataFrame({f"fault_{j}": np.arange(500) // 4 == j for j in range(5)})
    assert sets_in(original.join(boxes).join(rare)) == []


def test_a_stated_role_or_a_published_method_keeps_them_apart(original):
    X = pd.get_dummies(original)
    assert len(sets_in(X, categorical=list(X)[:4])) == 4
    assert sets_in(X, smoothing=0) == []


def test_a_file_with_half_a_set_is_refused(original, tmp_path):
    rc.KModes(2).fit(pd.get_dummies(original)).save(path := tmp_path / "model.json")
    document = json.loads(path.read_text("utf-8"))
    document["columns"][0]["dummies"][1] = "other"
    path.write_text(json.dumps(document), "utf-8")
    with pytest.raises(rc.exceptions.ModelFileError):
        rc.load(path)
