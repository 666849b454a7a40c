"""Guarantee 10: a fit depends on the rows, and not on their order or their partitioning."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import roughclust as rc
from benchmarks.tables import planted
from roughclust.multiobjective import NSGAFMC, GAFCentroids

# Tables of noise show any difference in the search, but their fits need not settle.
pytestmark = pytest.mark.filterwarnings("ignore::roughclust.exceptions.FitWarning")

EVOLVING = [rc.MOFCentroids, GAFCentroids, NSGAFMC]


def noisy(n_rows):
    """Return faint clusters, with gaps, a skewed number, and two twins."""
    X, rng = planted(n_rows, 4, 6, 2, n_levels=4, keep=0.25).mixed(), np.random.default_rng(1)
    X["x1"] = np.exp(X["x1"])
    X["twin"] = X["c0"].where(rng.random(n_rows) < 0.95, X["c1"])
    return X.mask(rng.random(X.shape) < 0.03)


def repetitive(n_rows):
    """Return a table of 81 distinct rows, which are all equally likely."""
    return planted(n_rows, 1, 4, n_levels=3, keep=0).strings()


def other_orders(X):
    """Return a shuffle, and an order in which every level is first met at another place."""
    return X.sample(frac=1, random_state=0), X.sort_values(list(X), ascending=False)


def in_parts(X, n_parts):
    return lambda: (X.iloc[rows] for rows in np.array_split(np.arange(len(X)), n_parts))


def assert_same_fit(model, expected, X):
    assert_array_equal(model.predict(X), expected.predict(X))
    assert model.cost_ == pytest.approx(expected.cost_, rel=1e-6)


@pytest.mark.parametrize("make", [noisy, repetitive])
@pytest.mark.parametrize("n_rows", [300, 24_000])
def test_the_order_of_rows_changes_no_label(model_type, make, n_rows):
    X = make(n_rows)
    options = {"max_iter": 3} if model_type in EVOLVING else {}
    expected = model_type(5, **options).fit(X)
    for other in other_orders(X):
        model = model_type(5, **options).fit(other)
        assert_array_equal(model.labels_, expected.labels_[other.index])
        assert model.cost_ == pytest.approx(expected.cost_, rel=1e-6)


@pytest.mark.parametrize("model_type", EVOLVING)
def test_the_order_of_rows_changes_no_front(model_type):
    X = repetitive(400)
    first, second = (model_type(3, max_iter=5).fit(other) for other in other_orders(X))
    assert_same_fit(first, second, X)
    assert first.pareto_front_ == second.pareto_front_


@pytest.mark.parametrize("model_type", [rc.KModes, rc.LatentClass])
def test_a_table_beyond_every_sample(model_type):
    X = noisy(210_000)
    first, second = (model_type(4).fit(table) for table in (X, X[::-1]))
    assert_same_fit(first, second, X)


@pytest.mark.parametrize("model_type", [rc.KModes, rc.KPrototypes, rc.LatentClass])
@pytest.mark.parametrize("make", [noisy, repetitive])
@pytest.mark.parametrize("n_rows", [300, 24_000])
@pytest.mark.parametrize("step", [1, 0.37])
def test_the_order_of_weighted_rows_changes_no_label(model_type, make, n_rows, step):
    X = make(n_rows).assign(w=np.random.default_rng(2).integers(5, size=n_rows) * step)
    first, second = (model_type(5).fit(other, sample_weight="w") for other in other_orders(X))
    assert_same_fit(first, second, X)


@pytest.mark.parametrize("feature_weights", ["entropy", "neighborhood"])
def test_the_order_of_rows_changes_no_column_weight(feature_weights):
    models = [rc.KPrototypes(3, feature_weights=feature_weights) for _ in range(2)]
    for model, X in zip(models, other_orders(noisy(21_000)), strict=True):
        model.fit(X)
    assert_allclose(models[0].feature_weights_, models[1].feature_weights_, rtol=1e-9)


def test_the_unit_of_a_number_changes_no_sample():
    X = noisy(24_000)
    changed = X.assign(x0=X["x0"] * 1.8 + 32, x1=X["x1"] / 1000)[::-1]
    for model in rc.KPrototypes(5), rc.LatentClass(5):
        assert_array_equal(model.fit_predict(changed)[::-1], model.fit_predict(X))


@pytest.mark.parametrize("n_rows", [300, 12_000])
def test_a_frequency_is_a_repeated_row_from_the_default_start(hard_type, n_rows):
    X, repeats = noisy(n_rows), np.random.default_rng(3).integers(1, 4, n_rows)
    weighted = hard_type(4).fit(X, sample_weight=repeats)
    assert_same_fit(weighted, hard_type(4).fit(X.loc[X.index.repeat(repeats)]), X)


@pytest.mark.parametrize("is_streamed", [False, True])
def test_rare_rows_that_the_sample_missed_fill_the_same_clusters(is_streamed):
    rare = [[a, b] for a in "uvw" for b in "pqr"]
    X = pd.DataFrame([["x", "y"]] * 150_000 + rare, columns=["a", "b"])
    sources = (in_parts(X, 2), in_parts(X[::-1], 3)) if is_streamed else (X, X[::-1])
    first, second = (rc.KModes(6, categorical=["a", "b"]).fit(source) for source in sources)
    assert_same_fit(first, second, X)


@pytest.mark.parametrize("model_type", [rc.MatrixKModes, rc.LatentClass])
@pytest.mark.parametrize("n_objects", [200, 11_000])
@pytest.mark.parametrize("weight", [None, "w"])
def test_the_order_of_records_and_objects_changes_no_label(baskets, model_type, n_objects, weight):
    X = baskets(n_objects, 3, 0.2)
    X = X.assign(w=np.random.default_rng(0).choice([0.1, 0.2, 0.7], len(X))) if weight else X
    model = model_type(4, group="id", categorical=["product"], n_init=2)
    first, second = (model.fit(other, sample_weight=weight).labels_ for other in other_orders(X))
    assert_array_equal(first, second)


@pytest.mark.parametrize("kind", ["rows", "counts", "objects"])
def test_the_order_of_rows_changes_no_choice_of_k(baskets, kind):
    X = baskets(300, 3, 0.3) if kind == "objects" else noisy(900)
    X = X.assign(w=np.arange(len(X)) % 3) if kind == "counts" else X
    model = rc.LatentClass(group="id") if kind == "objects" else rc.KPrototypes()
    weight = "w" if kind == "counts" else None
    first, second = (
        rc.choose_k(model, other, [2, 3], sample_size=250, sample_weight=weight)
        for other in other_orders(X)
    )
    assert_allclose(np.array(first.table, float), np.array(second.table, float), rtol=1e-6)


@pytest.mark.parametrize("model_type", [rc.KPrototypes, rc.LatentClass, rc.FuzzyCentroids])
def test_the_order_of_rows_changes_no_refit(model_type):
    X = noisy(24_000)
    first, second = (model_type(4).fit(X[:500]).refit(other) for other in other_orders(X))
    assert_same_fit(first, second, X)


@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize("model_type", [rc.KPrototypes, rc.LatentClass])
@pytest.mark.parametrize("make", [noisy, repetitive])
@pytest.mark.parametrize(("n_rows", "step"), [(400, None), (3000, None), (3000, 1), (3000, 0.37)])
def test_the_parts_of_a_stream_change_no_label(model_type, make, n_rows, step):
    X, weight = make(n_rows), step and "w"
    X = X.assign(w=np.random.default_rng(2).integers(5, size=n_rows) * step) if step else X
    first, second = (
        model_type(4, max_iter=8).fit(in_parts(other, n_parts), sample_weight=weight)
        for other, n_parts in zip(other_orders(X), (2, 7), strict=True)
    )
    assert_same_fit(first, second, X)


@pytest.mark.usefixtures("small_sample")
def test_the_partitions_of_a_dask_table_change_no_label():
    dd, X = pytest.importorskip("dask.dataframe"), noisy(3000)
    model = rc.KPrototypes(4).fit(dd.from_pandas(X[::-1], npartitions=5, sort=False))
    assert_same_fit(model, rc.KPrototypes(4).fit(in_parts(X, 2)), X)


def test_the_partitions_of_a_spark_table_change_no_label(spark):
    X = noisy(101_000)
    table = spark.createDataFrame(X.astype(object).where(X.notna(), None)).repartition(3)
    model = rc.KPrototypes(4, max_iter=2)
    expected = model.fit(in_parts(X, 2)).predict(X)
    assert_array_equal(model.fit(table).predict(X), expected)
