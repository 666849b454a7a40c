"""Guarantees 6 to 10."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import roughclust as rc
from benchmarks.tables import planted
from roughclust._core import simd
from roughclust.exceptions import FitWarning


@pytest.mark.parametrize(
    ("unit", "origin"), [(1000, 0), (1e-9, 0), (1.8, 32), (1, 1e9), (1e300, 0)]
)
def test_6_unit_and_origin_change_no_label(model_type, frame, unit, origin):
    frame["x1"] = np.exp(frame["x1"])
    changed = frame.assign(x0=frame["x0"] * unit + origin, x1=frame["x1"] * unit - origin)
    model = model_type(3, numeric=["x0", "x1"])
    assert_array_equal(model.fit_predict(changed), model.fit_predict(frame))


def test_6_extreme_values_capture_no_cluster_and_flatten_no_bins(model_type):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=300)
    X = pd.DataFrame(truth[:, None] * 8 + rng.normal(size=(300, 3))).assign(rare=0.0)
    X.iloc[:3, [0, 3]], X.iloc[3, 1] = 1e12, -1e300
    model = model_type(2, numeric=["rare"]).fit(X)
    assert np.bincount(model.labels_).min() > 50
    assert adjusted_rand_score(truth, model.labels_) > (0.9 if hasattr(model, "scale") else 0.2)
    if bins := model.schema_[0].bins:
        assert -5 < bins.low < bins.high < 13


def test_6_small_far_segments_are_not_extreme_values(hard_type):
    places, sizes = (
        ([20, 500], [1840, 160]) if hard_type is rc.KModes else ([0, 50, 1000], [1850, 75, 75])
    )
    X = np.repeat(places, sizes)[:, None] + np.random.default_rng(0).normal(size=(2000, 2))
    model = hard_type(len(places)).fit(X)
    assert np.bincount(model.labels_).tolist() == sizes
    assert_allclose(np.sort(model.cluster_centers_[:, 0]), places, atol=30)


def test_6_bins_span_the_whole_range_of_floats():
    assert rc.KModes(2).fit_predict([[-1.7e308]] * 11 + [[1.7e308]]).tolist() == [0] * 11 + [1]


def test_6_gamma_is_one_and_a_half_variances_in_any_scale(table):
    for scale, variance in ((None, table.numbers.var(axis=0).mean()), ("standard", 1), ("auto", 1)):
        assert rc.KPrototypes(2, scale=scale).fit(table.mixed()).gamma_ == pytest.approx(
            1.5 * variance
        )


@pytest.mark.parametrize("init", ["auto", "random", "huang", "greedy", "cao", "ikp-odd", "given"])
def test_7_a_hard_model_fills_every_cluster_or_gives_both_numbers(hard_type, init):
    X = pd.DataFrame({"a": ["x"] * 12_000 + list("xyzz"), "b": ["p"] * 12_000 + list("qppq")})

    def fit(k):
        return hard_type(k, init=X[:k] if init == "given" else init, max_iter=1, n_init=2).fit(X)

    assert sorted(np.bincount(fit(5).labels_)) == [1, 1, 1, 1, 12_000]
    with pytest.raises(ValueError, match=r"n_clusters=6.*only 5"):
        fit(6)


def test_7_rows_that_bins_cannot_tell_apart_are_still_distinct():
    X = np.array([[0.0], [0.01], [0.02], [0.03], [9.5], [9.6]])
    assert sorted(rc.KPrototypes(6, init="cao").fit_predict(X)) == list(range(6))


def test_7_max_iter_and_unused_soft_clusters_warn():
    noise = planted(300, 1, 12, keep=0).strings()
    with pytest.warns(FitWarning, match="max_iter=1"):
        model = rc.KRepresentatives(6, init="random", max_iter=1).fit(noise)
    assert_array_equal(model.predict(noise), model.labels_)
    with pytest.warns(FitWarning, match=r"Only \d of 6 clusters"):
        rc.LatentClass(6, smoothing=1e3).fit(noise)


def test_8_threads_and_vector_levels_give_the_same_bits(model_type):
    X = planted(130_000, 4, 14, 4, keep=0.5).mixed()
    weights = np.random.default_rng(0).random(len(X))
    results, before = [], simd.get_level()
    try:
        for n_jobs, level in zip((1, 2, 5, 3), np.resize(simd.AVAILABLE, 4).tolist(), strict=True):
            simd.set_level(level)
            model = model_type(4, n_jobs=n_jobs, n_init=1).fit(X, sample_weight=weights)
            results.append((model.cost_, model.labels_.tobytes(), model.transform(X).tobytes()))
    finally:
        simd.set_level(before)
    assert results[0] == results[1] == results[2] == results[3]


def test_8_containers_give_the_same_fit(model_type, frame):
    frame["count"] = (frame["x0"] * 2).round()
    expected = model_type(3).fit(frame)
    text = dict.fromkeys(frame.columns[:6])
    arrow = pa.table(frame.astype({"count": "Int64"}))
    for X in (
        frame.astype(dict.fromkeys(text, object)),
        frame.astype(dict.fromkeys(text, "category")),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        pa.concat_tables([arrow[:150], arrow[150:]]),
        pl.from_arrow(arrow).cast(dict.fromkeys(text, pl.Categorical)),
    ):
        model = model_type(3).fit(X)
        assert model.cost_ == expected.cost_
        assert_array_equal(model.labels_, expected.labels_)
        assert_array_equal(expected.predict(X), expected.labels_)
    assert (np.diff(np.bincount(expected.labels_)) <= 0).all()


def test_8_ties_follow_the_order_before_renumbering():
    X = [list("ccc")] * 3 + [list("aaa")] * 2 + [list("aab"), list("aba")]
    model = rc.KModes(2, init="cao").fit(X)  # the first seed is aaa, which is also larger
    assert model.predict([["a", "c", None]]).tolist() == [0]
    X = [list("ccc")] * 4 + [list(row) for row in ("aaa", "aab", "aba", "baa", "bba")]
    model = rc.KModes(2, init="cao").fit(X)  # here it is ccc, which ends up smaller
    assert model.predict([["a", "c", None], list("ccc")]).tolist() == [1, 1]
    assert rc.KModes(2, init=[list("ccc"), list("aaa")]).fit_predict(X)[0] == 0


@pytest.mark.parametrize(
    "model_type", [rc.KModes, rc.KPrototypes, rc.KRepresentatives, rc.LatentClass]
)
def test_9_a_weight_of_two_is_a_repeated_row(model_type, frame):
    frame["x1"] = np.exp(frame["x1"])
    for repeats in (np.random.default_rng(1).integers(4, size=len(frame)), np.full(len(frame), 2)):
        start = frame[repeats > 0].dropna()[:3]
        weighted = model_type(3, init=start).fit(frame, sample_weight=repeats)
        repeated = model_type(3, init=start).fit(frame.loc[frame.index.repeat(repeats)])
        assert_array_equal(weighted.labels_, repeated.predict(frame))
        assert weighted.cost_ == pytest.approx(repeated.cost_, rel=1e-6)
        a, b = weighted.schema_["x1"], repeated.schema_["x1"]
        assert_allclose(a.scale or a.bins, b.scale or b.bins)


def test_9_uniform_weights_change_no_label(hard_type):
    X = planted(600, 5, 6, 2, keep=0.2).mixed()
    expected = hard_type(5).fit(X)
    for weight in (0.1, 7):
        by_row = hard_type(5).fit(X, sample_weight=np.full(600, weight))
        by_column = hard_type(5, feature_weights=dict.fromkeys(X, weight)).fit(X)
        for model, factor in ((by_row, max(weight, 1)), (by_column, weight)):
            assert_array_equal(model.labels_, expected.labels_)
            assert model.cost_ == pytest.approx(factor * expected.cost_)


def test_10_fit_changes_nothing_and_the_model_travels(model_type, frame):
    model = model_type(3, ignore=["c0"], init=rc.IniWeight(), random_state=np.random.RandomState(1))
    before, parameters = frame.copy(), pickle.dumps(model.get_params())
    model.fit(frame)
    pd.testing.assert_frame_equal(frame, before)
    assert pickle.dumps(model.get_params()) == parameters
    for twin in (clone(model).fit(frame), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert_array_equal(twin.transform(frame), model.transform(frame))
    assert isinstance(model.set_output(transform="pandas").transform(frame), pd.DataFrame)
    pipeline = make_pipeline(FunctionTransformer(), model_type())
    grid = {f"{pipeline.steps[-1][0]}__n_clusters": [1, 3]}
    assert GridSearchCV(pipeline, grid, cv=2).fit(frame).best_index_ == 1


@pytest.mark.filterwarnings("ignore")
def test_10_scikit_learn_checks(model_type):
    # Two clusters, because some checks fit tables of only four distinct rows.
    excused = {}
    if model_type is rc.LatentClass:  # test_9 has the equivalence from one start
        reason = "random starts draw other rows once rows are repeated, and find another optimum"
        excused["check_sample_weight_equivalence_on_dense_data"] = reason
    results = check_estimator(model_type(2), expected_failed_checks=excused, on_fail=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
