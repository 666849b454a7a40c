import pickle

import numpy as np
import pandas as pd
import pytest
from samples import agreement, customers, make

import roughclust as rc
from roughclust.exceptions import FitWarning, IdentifierWarning


def test_numbers_keep_their_meaning_when_sizes_reverse(name, fitted):
    old, new = fitted(name), customers(name, 1500, 1, shares=[0.15, 0.2, 0.25, 0.4])
    before = pickle.dumps(old)
    model = old.refit(new)
    assert pickle.dumps(old) == before
    assert type(model) is type(old)
    assert model.get_params() == old.get_params()
    assert agreement(model.labels_, old.predict(new)) > 0.85
    assert np.bincount(model.labels_).argmax() == 3
    np.testing.assert_array_equal(model.predict(new), model.labels_)
    if hasattr(model, "memberships_"):
        np.testing.assert_array_equal(model.predict_proba(new), model.memberships_)


@pytest.mark.parametrize("name", ["KModes", "KPrototypes", "KRepresentatives", "LatentClass"])
def test_the_same_rows_give_the_same_model(name):
    table = customers(name)
    old = make(name, 7).fit(table)  # more clusters than segments leaves many local optima
    model = old.refit(table)
    np.testing.assert_array_equal(model.labels_, old.labels_)
    assert model.schema_.columns == old.schema_.columns


def test_levels_come_and_go_and_units_change(name, fitted):
    old, plain = fitted(name), customers(name, 1500, 1)
    new = plain.assign(
        channel=plain["channel"].replace("store", "shop"),
        income=plain["income"] * 100,
        joined=plain["joined"] + pd.Timedelta(days=3000),
        browser="Chrome",
    )
    model = old.refit(new)
    assert agreement(model.labels_, old.predict(plain)) > 0.9
    assert model.schema_["channel"].levels == ("app", "phone", "shop", "web")


@pytest.mark.parametrize("kind", [rc.KModes, rc.KPrototypes, rc.LatentClass])
@pytest.mark.parametrize("factor", [0.01, 1, 100])
def test_the_richest_cluster_stays_the_richest(kind, factor):
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 900, p=[0.2, 0.5, 0.3])
    X = rng.normal(10 + 10 * truth, 0.2, (2, 900)).T
    old = kind(3).fit(X)
    np.testing.assert_array_equal(old.refit(X * factor).labels_, old.labels_)


def test_a_vanished_cluster_warns_and_the_others_stay(fitted):
    old, new = fitted("KPrototypes"), customers("", 1000, 1, shares=[0.4, 0.3, 0.3, 0])
    with pytest.warns(FitWarning, match="cluster 3 "):
        model = old.refit(new)
    stays = model.labels_ != 3
    assert agreement(model.labels_[stays], old.predict(new)[stays]) > 0.97


def test_columns_keep_their_order_and_roles():
    table = customers("")
    with pytest.warns(IdentifierWarning):
        old = rc.KPrototypes(4, categorical=[7], feature_weights=np.arange(13) / 9).fit(table)
    new = customers("", seed=1).drop(columns="email").assign(cluster=1).iloc[:, ::-1]
    new["customer_id"] %= 5  # no longer looks like an identifier
    model = old.refit(new)
    roles = [[(c.name, c.role, c.why) for c in m.schema_.columns] for m in (old, model)]
    assert roles[0] == roles[1]
    np.testing.assert_array_equal(model.feature_weights_, old.feature_weights_)
    with pytest.raises(ValueError, match="'plan'"):
        old.refit(new.drop(columns="plan"))


def test_weights_are_used(fitted):
    new = customers("", seed=1)
    weights = np.arange(len(new)) % 3
    model = fitted("KPrototypes").refit(new, weights)
    repeated = fitted("KPrototypes").refit(new.loc[new.index.repeat(weights)])
    np.testing.assert_array_equal(model.labels_, repeated.predict(new))


def test_rows_that_share_nothing_with_the_model_are_refused():
    with pytest.raises(ValueError, match="Use fit"):
        rc.KModes(2).fit([["a"], ["b"]]).refit([["c"], ["d"]])


def test_a_table_in_parts_is_refitted(fitted):
    import dask.dataframe as dd

    old = fitted("KRepresentatives")
    new = customers("", 1500, 1, shares=[0.15, 0.2, 0.25, 0.4]).drop(columns="email").assign(x=1)
    expected = old.refit(new).labels_
    for source in (lambda: (new[i : i + 500] for i in (0, 500, 1000)), dd.from_pandas(new, 2)):
        assert agreement(old.refit(source).predict(new), expected) > 0.99
        assert old.check(source) == old.check(new)


@pytest.mark.parametrize("model_type", [rc.KPrototypes, rc.KRepresentatives])
def test_a_refit_of_a_small_table_runs_to_its_own_optimum(model_type):
    noise = np.random.default_rng(0).normal(size=(1000, 1))
    old, new = (
        noise + np.repeat([0, 10], 500)[:, None],
        noise + np.repeat([0, 5], [800, 200])[:, None],
    )
    updated = model_type(2).fit(old).refit(new)
    assert updated.cost_ == pytest.approx(-updated.score(new))
    assert updated.cost_ == pytest.approx(model_type(2).fit(new).cost_, rel=1e-3)
