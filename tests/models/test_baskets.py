import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.bags import SHOPS, baskets
from roughclust import MatrixKModes
from roughclust.exceptions import IdentifierWarning


def recovery(X, truth, **parameters):
    model = MatrixKModes(truth.max() + 1, group="customer", **parameters)
    return adjusted_rand_score(truth, model.fit_predict(X))


@pytest.mark.parametrize("seed", range(20))
def test_the_default_recovers_one_item_column_of_thousands_of_levels(seed):
    X, truth = baskets(600, seed=seed)
    assert X["item"].nunique() > 2000
    assert recovery(X, truth, random_state=seed) > 0.9


@pytest.mark.parametrize("shop", SHOPS)
def test_the_default_recovers_harder_baskets(shop):
    assert recovery(*baskets(1500, seed=100, **SHOPS[shop])) > 0.9


def test_the_default_recovers_more_baskets_than_it_samples():
    assert recovery(*baskets(15_000, length=10)) > 0.9


def test_random_items_do_not_drown_the_column_that_matters():
    X, truth = baskets(1000, keep=0)
    rng = np.random.default_rng(0)
    X["aisle"] = np.where(
        rng.random(len(X)) < 0.6, truth[X["customer"]], rng.integers(8, size=len(X))
    )
    assert recovery(X, truth) > 0.9


def test_ic2sacmd_falls_back_on_exemplars_with_one_column():
    assert recovery(*baskets(500, n_liked=25), init="ic2sacmd") > 0.9


def test_centres_are_wide_by_default_and_as_published_under_a_named_start():
    X, _ = baskets(500)

    def widths(**parameters):
        model = MatrixKModes(5, group="customer", **parameters).fit(X)
        return [len(centre["item"]) for centre in model.cluster_centers_]

    assert min(widths()) >= 100
    assert min(widths(init="ic2sacmd", coverage=0.9)) >= 100
    assert max(widths(init="ic2sacmd") + widths(coverage=0)) <= 22


@pytest.mark.parametrize("convert", [int, float, "{:05}".format, "sku-{}".format])
def test_item_codes_stay_levels_though_they_seldom_repeat(convert):
    X, _ = baskets(30, n_liked=1500, noise=True)
    assert X["item"].nunique() > 0.9 * len(X)
    X["item"] = X["item"].map(convert)
    column = MatrixKModes(2, group="customer").fit(X).schema_["item"]
    assert (column.role, set(column.levels)) == ("categorical", set(X["item"]))


@pytest.mark.parametrize("convert", [int, "order-{}".format])
def test_order_numbers_and_row_ids_are_left_out(convert):
    X, _ = baskets(200)
    plain = MatrixKModes(5, group="customer").fit(X)
    orders = X.assign(order=(3 * X["customer"] + X.index % 3).map(convert))
    for name, table in (("order", orders), ("line", X.assign(line=X.index.map(convert)))):
        with pytest.warns(IdentifierWarning, match=name):
            model = MatrixKModes(5, group="customer").fit(table)
        assert model.schema_[name].role == "identifier"
        assert np.array_equal(model.labels_, plain.labels_)
    kept = MatrixKModes(2, group="customer", categorical="order", n_init=1).fit(orders)
    assert kept.schema_["order"].role == "categorical"


def test_prices_are_binned_and_given_roles_stand():
    X, _ = baskets(100)
    X["price"], X["cents"] = X["item"] / 7, X["item"] * 3
    schema = MatrixKModes(2, group="customer", numeric="cents").fit(X).schema_
    assert [c.role for c in schema.values()] == ["ignored", "categorical", "binned", "binned"]


def test_memory_is_linear_in_records():
    X, _ = baskets(30_000, n_items=60_000, length=8, keep=0.7)
    assert X["customer"].nunique() * X["item"].nunique() > 10**9
    tracemalloc.start()
    try:
        MatrixKModes(5, group="customer", n_init=2).fit(X).transform(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200 * len(X)


def test_too_many_clusters_by_levels_are_refused():
    X = pd.DataFrame({"customer": np.arange(20_000) // 2, "item": np.arange(20_000) % 9000})
    with pytest.raises(ValueError, match=r"above the limit.*'item'"):
        MatrixKModes(5000, group="customer").fit(X)


@pytest.mark.parametrize("init", ["auto", "ic2sacmd", "random", "cao"])
def test_a_default_integer_of_32_bits_changes_nothing(init, monkeypatch):
    X, _ = baskets(200)
    expected, arange = MatrixKModes(5, group="customer", init=init).fit_predict(X), np.arange

    def narrow(*arguments, dtype=None):
        cells = arange(*arguments, dtype=dtype)
        return cells.astype(np.int32) if dtype is None and cells.dtype == np.int64 else cells

    monkeypatch.setattr(np, "arange", narrow)
    assert np.array_equal(MatrixKModes(5, group="customer", init=init).fit_predict(X), expected)
