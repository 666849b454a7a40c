import pickle

import naive_fuzzy as textbook
import numpy as np
import polars as pl
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

import roughclust as rc
from benchmarks.tables import planted
from roughclust._core import simd
from roughclust.exceptions import FitWarning, TooFewRowsError
from roughclust.multiobjective import NSGAFMC, GAFCentroids, MOFCentroids

MODELS = [MOFCentroids, GAFCentroids, NSGAFMC]


@pytest.mark.parametrize(
    ("name", "least"), [("soybean_small", 1), ("votes", 0.875), ("zoo", 0.885)]
)
def test_mean_purity_over_30_seeds(load, name, least):
    X, truth, about = load(name)
    fits = (MOFCentroids(about["n_classes"], random_state=seed).fit(X) for seed in range(30))
    assert np.mean([rc.metrics.accuracy(truth, fit.labels_, "majority") for fit in fits]) >= least


@pytest.mark.parametrize("model", MODELS)
def test_random_rows_evolve_into_the_planted_clusters(model):
    data = planted(500, 5)
    fitted = model(5, init="random").fit(data.codes)
    assert rc.metrics.accuracy(data.truth, fitted.labels_) > 0.99


def test_every_member_of_the_front_can_be_adopted(load):
    X = load("zoo").X
    model = MOFCentroids(7).fit(X)
    front, best, labels = model.pareto_front_, model.solution_, model.labels_
    assert len(front) > 1
    assert (np.diff([solution.compactness for solution in front]) > 0).all()
    assert (np.diff([solution.xie_beni for solution in front]) < 0).all()
    assert best == np.argmax([solution.confidence for solution in front])
    for i, solution in enumerate(front):
        assert model.adopt(i, X).solution_ == i
        assert model.cost_ == pytest.approx(solution.compactness) == -model.score(X)
        assert rc.metrics.xie_beni(model, X) == pytest.approx(solution.xie_beni)
        assert model.memberships_.max(axis=1).mean() == pytest.approx(solution.confidence)
        np.testing.assert_array_equal(model.predict(X), model.labels_)
        assert (np.diff(np.bincount(model.labels_)) <= 0).all()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).adopt(best, X).labels_, labels)


def test_a_refused_adoption_changes_nothing(load):
    X = load("zoo").X
    with pytest.raises(NotFittedError):
        MOFCentroids().adopt(0, X)
    model = MOFCentroids(7).fit(X)
    before = model.solution_, model.labels_.tolist(), model.score(X)
    for solution, table, message in [
        (99, X, "position in pareto_front_"),
        (-1, X, "solution must"),
        (0, X.iloc[:, 1:], "absent"),
        (0, X[:0], "no usable row"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.adopt(solution, table)
    assert (model.solution_, model.labels_.tolist(), model.score(X)) == before


def test_one_objective_has_one_best_solution(load):
    assert len(GAFCentroids(7, init="random").fit(load("zoo").X).pareto_front_) == 1


def test_stops_early_or_warns():
    X = planted(200, 3).codes
    assert MOFCentroids(3, tol=10).fit(X).n_iter_ == 8
    assert GAFCentroids(3, tol=10).fit(X).n_iter_ == 10
    faint = planted(200, 3, keep=0.3).codes
    assert MOFCentroids(3, init="random", patience=2).fit(faint).n_iter_ > 2
    with pytest.warns(FitWarning, match="max_iter=3"):
        assert MOFCentroids(3, max_iter=3).fit(X).n_iter_ == 3


def test_a_sample_labels_all_rows_and_keeps_none():
    data = planted(20_000, 4)
    model = MOFCentroids(4, sample_size=400).fit(data.codes)
    assert rc.metrics.accuracy(data.truth, model.labels_) > 0.99
    assert model.cost_ == pytest.approx(-model.score(data.codes))
    assert model.pareto_front_[model.solution_].compactness == pytest.approx(model.cost_, rel=0.03)
    del model.labels_, model.memberships_
    assert len(pickle.dumps(model)) < 20_000 * 10


def test_a_level_that_the_sample_missed_still_has_a_share():
    X = planted(5_000, 2, 6, n_levels=3).strings()
    X.loc[17, "c0"] = "rare"
    model = MOFCentroids(2, sample_size=300).fit(X)
    share = 1 - (model.transform(X[17:18]) - model.transform(X[17:18].assign(c0=None)))
    assert ((share > 1e-5) & (share < 1e-3)).all()


def test_a_sample_that_is_too_plain_gives_way_to_all_rows():
    X = [["a", "x"]] * 3_000 + [["b", "y"], ["c", "z"]]
    assert len(set(MOFCentroids(3, sample_size=10).fit(X).labels_)) == 3
    with pytest.raises(TooFewRowsError):
        MOFCentroids(4).fit(X)


def test_fits_and_adopts_from_batches():
    data = planted(3_000, 3)
    X = data.strings()

    def batches():
        return (X[start : start + 700] for start in range(0, 3_000, 700))

    model = MOFCentroids(3, sample_size=500).fit(batches)
    assert rc.metrics.accuracy(data.truth, model.predict(X)) > 0.99
    assert len(model.adopt(0, X).labels_) == 3_000
    assert model.adopt(0, batches).cost_ == pytest.approx(-model.score(X))
    assert not hasattr(model, "labels_")


@pytest.mark.parametrize("model", MODELS)
def test_a_weight_is_a_repeated_row_in_any_order(model):
    rng, X = np.random.default_rng(0), textbook.frame(textbook.table(0, 120))
    weights = rng.integers(0, 4, 120)
    weighted = model(3).fit(X, sample_weight=weights)
    repeated = model(3).fit(X.iloc[rng.permutation(np.arange(120).repeat(weights))])
    np.testing.assert_array_equal(weighted.memberships_, repeated.predict_proba(X))
    np.testing.assert_allclose(weighted.pareto_front_, repeated.pareto_front_, rtol=1e-7)


@pytest.mark.parametrize("model", MODELS)
def test_one_result_on_any_threads_vector_level_and_container(model, vector_level):
    X = planted(1_500, 8, 40).strings()
    settings = {
        "init": "random",
        "patience": 1,
        "tol": 0.05,
        "fuzziness": 1.01,
        "population_size": 20,
    }
    found = model(8, n_jobs=3, **settings).fit(pl.from_pandas(X))
    simd.set_level(simd.AVAILABLE[-1])
    expected = model(8, n_jobs=1, **settings).fit(X)
    np.testing.assert_array_equal(found.memberships_, expected.memberships_)
    assert found.pareto_front_ == expected.pareto_front_


@pytest.mark.parametrize("model", MODELS)
def test_gaps_wide_columns_and_one_cluster(model):
    data = planted(900, 3)
    X = data.strings().assign(wide=[f"w{i % 300}" for i in range(900)])
    X.iloc[5] = None
    labels = model(3, categorical="wide").fit(X).labels_
    assert labels[5] == -1
    assert rc.metrics.accuracy(data.truth, labels) > 0.99
    assert model(1, categorical="wide").fit(X).memberships_.tolist() == [[1.0]] * 900


def test_given_centres_keep_their_order():
    data = planted(300, 3, shares=[0.1, 0.3, 0.6])
    model = MOFCentroids(3, init=data.modes).fit(data.codes)
    assert (model.labels_ == data.truth).mean() > 0.99
    assert (model.adopt(0, data.codes).labels_ == data.truth).mean() > 0.99


@pytest.mark.parametrize(
    "bad",
    [
        {"population_size": 1},
        {"population_size": 10**6},
        {"patience": 0},
        {"sample_size": 0},
        {"sample_size": 0.0},
        {"sample_size": 1.5},
        {"sample_size": "all"},
    ],
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        MOFCentroids(2, **bad).fit(planted(20).codes)


def test_a_population_that_cannot_fit_is_refused():
    X = np.arange(4_000).reshape(-1, 1) % 2_000
    with pytest.raises(ValueError, match="1,000 solutions × 20 clusters"):
        MOFCentroids(20, population_size=1_000, categorical=[0]).fit(X)


@pytest.mark.filterwarnings("ignore::roughclust.exceptions.RoughclustWarning")
@pytest.mark.parametrize("model", MODELS)
def test_scikit_learns_checks(model):
    check_estimator(model(2, population_size=4, patience=2), on_skip=None)


def test_adopting_on_a_table_in_parts_measures_its_numbers():
    X = planted(600, 3, 4, 2).mixed()
    whole = MOFCentroids(3).fit(X).adopt(0, X).describe().numbers
    in_parts = MOFCentroids(3).fit(X).adopt(0, lambda: [X[:100], X[100:]]).describe().numbers
    assert [x.mean for x in in_parts] == pytest.approx([x.mean for x in whole])
    assert [x.typical for x in in_parts] == [x.typical for x in whole]
