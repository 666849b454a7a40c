import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import roughclust as rc
from benchmarks.bags import baskets
from examples.customers import make_customers

MODELS = [rc.LatentClass, rc.KPrototypes, rc.KRepresentatives, rc.KModes, rc.FuzzyCentroids]
X = make_customers(3000, gaps=0)[0].drop(columns=["customer_id", "email"])


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return request.param(4).fit(X)


def test_usual_rows_score_about_zero(model):
    scores = model.outlier_scores(X)
    assert abs(scores.mean()) < 0.15 * scores.std()


def test_unseen_levels_are_rare_and_the_explanation_names_them(model):
    bar = np.quantile(model.outlier_scores(X), 0.99)
    junk = X[:20].assign(plan="???", region="zzz")
    assert model.outlier_scores(junk).min() > bar
    explanation = model.explain_outliers(junk)
    oddest = np.array(explanation.columns)[np.argsort(explanation.parts)[:, -2:]]
    assert (np.sort(oddest) == ["plan", "region"]).all()
    assert "zzz" in str(explanation)
    only_junk = pd.DataFrame({name: [None] for name in X}).assign(plan="x", region="y", channel="z")
    assert model.predict(only_junk) == -1
    assert model.outlier_scores(only_junk) > bar


def test_a_wild_number_is_odd(model):
    assert np.median(model.outlier_scores(X[:50].assign(age=900))) > np.quantile(
        model.outlier_scores(X), 0.95
    )


def test_rows_with_gaps_score_like_full_ones(model):
    full = model.outlier_scores(X)
    holed = model.outlier_scores(X.mask(np.random.default_rng(0).random(X.shape) < 0.4))
    assert 0.42 < roc_auc_score(np.arange(6000) >= 3000, np.append(full, holed)) < 0.58
    assert 0.02 < (holed > np.quantile(full, 0.95)).mean() < 0.1


def test_parts_add_up_and_nothing_depends_on_the_batch_or_the_file(model, tmp_path):
    rows = X[:200].mask(np.random.default_rng(0).random((200, X.shape[1])) < 0.2)
    rows.loc[::7, "payment"] = "barter"
    scores = model.outlier_scores(rows)
    assert model.explain_outliers(rows).scores == pytest.approx(scores, abs=1e-3)
    assert model.outlier_scores(lambda: [rows[:1], rows[1:]]) == pytest.approx(scores, abs=1e-9)
    model.save(tmp_path / "m.json")
    assert rc.load(tmp_path / "m.json").outlier_scores(rows) == pytest.approx(scores, abs=1e-4)
    assert model.outlier_scores(rows[:0]).shape == (0,)


@pytest.mark.parametrize("model_type", MODELS)
def test_a_small_cluster_of_oddities_is_not_normal(model_type):
    odd = X[:60].assign(
        channel="fax", plan="Gold", payment="cheque", region="Moon", store=555, visits=3
    )
    table = pd.concat([X, odd], ignore_index=True)
    start = pd.concat([model_type(4).fit(table).cluster_centers_, odd[:1]])
    model = model_type(5, init=start, gaps=[]).fit(table)
    assert (model.labels_[-60:] == 4).mean() > 0.8
    assert roc_auc_score(table.index >= len(X), model.outlier_scores(table)) > 0.99


def test_a_broken_correlation_is_odd():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(2000, 1)) + 0.3 * rng.normal(size=(2000, 3))
    numbers[::2] += [8, 0, -8]
    model = rc.LatentClass(2).fit(numbers)
    rows = np.array([[1.2, -1.2, 1.2], [1.2, 1.2, 1.2], [1.2, np.nan, 1.2]])
    broken, kept, _ = scores = model.outlier_scores(rows)
    assert broken > np.quantile(model.outlier_scores(numbers), 0.999) > kept
    assert model.explain_outliers(rows).scores == pytest.approx(scores, abs=1e-3)


@pytest.mark.filterwarnings("ignore::roughclust.exceptions.ReadingWarning")
def test_a_new_level_among_pooled_ones_is_no_commoner_than_a_kept_one():
    rng = np.random.default_rng(0)
    towns = np.where(
        rng.random(len(X)) < 0.3, rng.integers(100, 900, len(X)), rng.integers(25, size=len(X))
    )
    model = rc.KModes(4).fit(X.assign(town=[f"t{i}" for i in towns]))
    assert model.schema_["town"].role == "pooled"
    new, kept = model.explain_outliers(X[:2].assign(town=["nowhere", "t3"])).parts[:, -1]
    assert new > kept


@pytest.mark.parametrize("model_type", [rc.LatentClass, rc.MatrixKModes])
def test_objects_that_buy_at_random_or_buy_unseen_things_are_odd(model_type):
    purchases, _ = baskets(600, n_liked=30)
    model = model_type(5, group="customer").fit(purchases)
    bar = np.quantile(model.outlier_scores(purchases), 0.99)
    odd, _ = baskets(20, keep=0, seed=1)
    odd.loc[odd["customer"] < 10, "item"] += 10_000
    scores = model.outlier_scores(odd)
    assert scores.min() > bar
    assert model.explain_outliers(odd).scores == pytest.approx(scores)


def test_a_gross_error_outranks_a_rainy_day():
    rng = np.random.default_rng(0)
    rain = rng.exponential(0.05, 5000) * (rng.random(5000) < 0.07)
    days = pd.DataFrame(
        {"wind": rng.gamma(4, 2.5, 5000), "rain": rain, "warmth": rng.normal(size=5000)}
    )
    days.loc[7, "wind"] = 1048.5
    assert np.argsort(-rc.LatentClass(2).fit(days).outlier_scores(days)).tolist().index(7) < 25
