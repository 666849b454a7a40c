import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from sklearn.metrics import adjusted_rand_score

import roughclust as rc
from benchmarks.bags import SHOPS, baskets
from roughclust._cli import main
from roughclust.exceptions import ReadingWarning

BOTH = [rc.LatentClass, rc.MatrixKModes]


def mixture(k=5, **parameters):
    return rc.LatentClass(k, group="customer", **parameters)


@pytest.fixture(scope="module")
def shop():
    X, truth = baskets(400, 3, 60, n_liked=15, keep=0.5)
    regions = np.where(np.random.default_rng(0).random(400) < 0.6, truth, 3)
    return X.assign(region=np.array(list("NESW"))[regions][X["customer"]]), truth


@pytest.mark.parametrize("name", SHOPS)
def test_it_recovers_planted_baskets(name):
    X, truth = baskets(1500, seed=100, **SHOPS[name])
    assert adjusted_rand_score(truth, mixture(truth.max() + 1).fit_predict(X)) > 0.9


def test_unsmoothed_it_is_a_multinomial_mixture_that_counts_a_region_once(shop):
    X, _ = shop
    model = mixture(3, smoothing=0).fit(X)
    items, regions = (pd.crosstab(X["customer"], X[name]) for name in ("item", "region"))
    counts, posteriors = {"item": items, "region": np.sign(regions)}, model.predict_proba(X)
    logs = np.log(posteriors.mean(axis=0))
    for name, own in counts.items():
        shares = pd.DataFrame([centre[name] for centre in model.cluster_centers_])[own.columns]
        expected = posteriors.T @ own.to_numpy()
        assert shares.to_numpy() == pytest.approx(
            expected / expected.sum(1, keepdims=True), abs=1e-3
        )
        logs = logs + own.to_numpy() @ np.log(shares.to_numpy()).T
    assert model.score_samples(X) == pytest.approx(logsumexp(logs, axis=1), abs=0.01)
    assert model.cost_ == pytest.approx(-model.score_samples(X).sum())


@pytest.mark.parametrize("model_type", BOTH)
def test_a_quantity_is_repeated_records_and_its_column_is_used_again(model_type, shop):
    counted = shop[0].value_counts().reset_index()
    plain = model_type(3, group="customer").fit(shop[0])
    model = model_type(3, group="customer").fit(counted, sample_weight="count")
    assert np.array_equal(model.labels_, plain.labels_)
    assert model.transform(counted) == pytest.approx(plain.transform(shop[0]))


@pytest.mark.parametrize("model_type", BOTH)
def test_an_item_sold_by_the_millilitre_decides_nothing(model_type, tmp_path):
    X, truth = baskets(1000, n_liked=30, length=60)
    fuel = pd.DataFrame({"customer": np.arange(0, 1000, 2), "item": 5000, "quantity": 17_000})
    X = pd.concat([X.assign(quantity=1), fuel])
    with pytest.warns(ReadingWarning, match="above 3 count as 3"):
        model_type(5, group="customer").fit(X, sample_weight="quantity").save(tmp_path / "m.json")
    model = rc.load(tmp_path / "m.json")
    assert adjusted_rand_score(truth, model.predict(X)) > 0.9
    assert max(level.overall for level in model.describe(None).levels) < 0.1
    assert max(level.overall for level in model.profile(X).levels if level.level == 5000) < 0.1
    assert model.check(X).ok
    assert model.check(X.drop(columns="quantity")).problems[0][:2] == ("absent", "quantity")
    with pytest.raises(ValueError, match="'quantity' are absent"):
        model.predict(X.drop(columns="quantity"))


def test_a_refit_and_its_own_centres_keep_faint_classes():
    X, _ = baskets(300, 3, 300, length=400, keep=0.1, shares=[0.45, 0.35, 0.2])
    model = mixture(3).fit(X)
    for again in model.refit(X), mixture(3, init=model.cluster_centers_).fit(X):
        assert (again.labels_ == model.labels_).mean() > 0.97


@pytest.mark.parametrize("model_type", BOTH)
@pytest.mark.parametrize("n_stores", [3, 150])
def test_a_usual_store_and_an_age_do_not_decide(model_type, n_stores):
    X, truth = baskets(1000, n_items=300, n_liked=40, length=100, keep=0.3)
    rng = np.random.default_rng(0)
    usual = rng.integers(n_stores, size=1000)[X["customer"]]
    X["store_id"] = np.where(rng.random(len(X)) < 0.8, usual, rng.integers(n_stores, size=len(X)))
    X["age"] = rng.integers(18, 90, 1000)[X["customer"]]
    model = model_type(5, group="customer").fit(X)
    assert adjusted_rand_score(truth, model.labels_) > 0.9
    assert model.schema_["age"].role == "binned"


@pytest.mark.parametrize("model_type", BOTH)
@pytest.mark.parametrize("keep", [0.15, 0])
def test_choose_k_sees_past_tiny_baskets_and_finds_nothing_in_noise(model_type, keep, recwarn):
    X, _ = baskets(600, 4, 200, n_liked=20, length=200, keep=keep)
    X = X[(X["customer"] % 5 > 0) | (X.groupby("customer").cumcount() < 2)]
    assert rc.choose_k(model_type(group="customer"), X, range(2, 8)).best_k == (4 if keep else 1)


def test_it_has_the_uses_of_any_model(shop, tmp_path):
    X, truth = shop
    X = X.assign(churn=(truth == 0)[X["customer"]])
    model = mixture(3, ignore="churn").fit(X)
    costs = np.sort(model.transform(X))
    assert model.explain(X).margins == pytest.approx(costs[:, 1] - costs[:, 0])
    assert model.summary(X).bic == pytest.approx(model.bic(X))
    assert model.profile(X).columns[0].p_value < 1e-6
    assert model.check(X).ok
    assert (model.refit(X).labels_ == model.labels_).mean() > 0.98
    model.report(tmp_path / "r.html", X)
    model.save(tmp_path / "m.json")
    loaded = rc.load(tmp_path / "m.json")
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert np.array_equal(loaded.predict(X[X["customer"] == 7]), model.labels_[[7]])
    for init in "ic2sacmd", model.cluster_centers_:
        assert (
            adjusted_rand_score(model.labels_, mixture(3, ignore="churn", init=init).fit_predict(X))
            > 0.9
        )


def test_threads_change_nothing():
    X, _ = baskets(40_000, 12)
    one, two = (mixture(12, n_jobs=n).fit(X) for n in (1, 2))
    assert one.cost_ == two.cost_


def test_a_few_customers():
    X = pd.DataFrame({"customer": list("aaabbccdddeee"), "item": list("ttmtmngtmmnng")})
    assert mixture(2).fit_predict(X).tolist() == [0, 0, 1, 0, 1]


def test_the_command_gives_each_record_its_object_s_probabilities(shop, tmp_path):
    shop[0].to_csv(source := tmp_path / "in.csv", index=False)
    options = [
        "-k",
        "3",
        "--group",
        "customer",
        "--probabilities",
        "--labels",
        str(tmp_path / "out.csv"),
    ]
    assert main(["fit", str(source), *options]) == 0
    expected = mixture(3).fit(shop[0]).predict_proba(shop[0])[shop[0]["customer"]]
    assert pd.read_csv(tmp_path / "out.csv").filter(like="probability").to_numpy() == pytest.approx(
        expected, abs=1e-6
    )
