import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from benchmarks.bags import baskets
from benchmarks.tables import planted
from roughclust import KModes, MatrixKModes, load
from roughclust._engine.object_passes import ObjectPasses
from roughclust._models.base import model_of
from roughclust.exceptions import FitWarning, TooFewRowsError, UnseenLevelsWarning

INITS = ["auto", "ic2sacmd", "random", "greedy", "cao", "bai"]


@pytest.fixture(scope="module")
def visits():
    """Little structure and many ties, so that any slip changes a label."""
    rng, n = np.random.default_rng(0), 600
    return pd.DataFrame(
        {
            "id": rng.integers(120, size=n),
            "shop": rng.choice(np.array([*"abcde", None]), n),
            "code": rng.integers(300, size=n),
            "spend": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
        }
    )


def model(k=4, **parameters):
    return MatrixKModes(k, group="id", **parameters)


def long(**objects):
    return pd.DataFrame(
        [(i, v) for i, items in objects.items() for v in items], columns=["id", "v"]
    )


def assert_same(one, other):
    assert np.array_equal(one.labels_, other.labels_)
    assert (one.cost_, one.cluster_centers_) == (other.cost_, other.cluster_centers_)


@pytest.mark.parametrize("init", INITS)
def test_a_fit_agrees_with_its_scoring_in_any_row_order_and_library(visits, init):
    before, fitted = visits.copy(), model(init=init).fit(visits)
    pd.testing.assert_frame_equal(visits, before)
    sizes, distances = np.bincount(fitted.labels_), fitted.transform(visits)
    assert len(sizes) == 4
    assert sizes.tolist() == sorted(sizes, reverse=True)
    assert distances[np.arange(len(distances)), fitted.labels_] == pytest.approx(distances.min(1))
    assert fitted.cost_ == pytest.approx(distances.min(1).sum()) == -fitted.score(visits)
    shuffled = visits.sample(frac=1, random_state=1).reset_index(drop=True)
    for X in (shuffled, pl.from_pandas(shuffled), pa.table(shuffled)):
        assert_same(model(init=init).fit(X), fitted)
        assert np.array_equal(fitted.predict(X), fitted.labels_)


def test_threads_change_nothing():
    X, _ = baskets(18_000, noise=True)
    one, three = (MatrixKModes(5, group="customer", n_init=2, n_jobs=n).fit(X) for n in (1, 3))
    assert_same(one, three)
    with ThreadPoolExecutor(2) as pool:
        for labels in pool.map(three.predict, [X, X[::-1]]):
            assert np.array_equal(labels, one.labels_)


@pytest.mark.parametrize("init", ["cao", "bai", "ini-weight"])
@pytest.mark.parametrize("missing", ["skip", "level"])
@pytest.mark.parametrize("weights", [None, {"c0": 2, "c3": 0.5}])
def test_bags_of_one_record_behave_as_kmodes(init, missing, weights):
    table = planted(300, 4, 6, 1, n_levels=4, keep=0.4).mixed().assign(same="x")
    X = table.mask(np.random.default_rng(0).random(table.shape) < 0.05).assign(same="x")
    parameters = {"init": init, "missing": missing, "feature_weights": weights}
    rows, bags = KModes(4, **parameters).fit(X), model(**parameters).fit(X.assign(id=X.index))
    assert np.array_equal(bags.labels_, rows.labels_)
    assert bags.cost_ == pytest.approx(rows.cost_)
    np.testing.assert_allclose(bags.transform(X.assign(id=X.index)), rows.transform(X), atol=1e-6)
    for centre, (_, mode) in zip(
        bags.cluster_centers_, rows.cluster_centers_.iterrows(), strict=True
    ):
        assert centre == {name: {value: 1} for name, value in mode.items()}


def test_centres_have_values_and_weights_heaviest_first():
    fitted = model(2).fit(long(p="abbb", q="abbc", r="ab", s="zz").assign(year=2024))
    assert fitted.cluster_centers_ == [
        {"v": pytest.approx({"b": 7 / 11, "a": 4 / 11}), "year": {2024: 1}},
        {"v": {"z": 1}, "year": {2024: 1}},
    ]
    assert list(fitted.cluster_centers_[0]["v"]) == ["b", "a"]
    statistics = model_of(fitted).statistics
    assert statistics.counts.sum(axis=0) == pytest.approx(statistics.sizes)


def test_given_centres_keep_their_order():
    X = long(p="aab", q="ab", r="zz")
    assert model(2, init=[{"v": "z"}, {"v": {"a": 3, "b": 1}}]).fit_predict(X).tolist() == [1, 1, 0]


def test_centres_start_another_fit():
    X = baskets(200, noise=True)[0].rename(columns={"customer": "id"}).eval("price = item / 7")
    fitted = model(5).fit(X)
    assert np.array_equal(model(5, init=fitted.cluster_centers_).fit_predict(X), fitted.labels_)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"init": "kmeans"}, "'ic2sacmd'"),
        ({"init": np.zeros((2, 1))}, "list of centres"),
        ({"init": [{"v": "a"}]}, "1 centres"),
        ({"init": [{"v": "a"}, {"v": "y"}]}, "'y' in column 'v'"),
        ({"init": [{"v": "a"}, {"w": "a"}]}, "'w', which is not a column"),
        ({"init": [{"v": "a"}, {"v": {"b": -1}}]}, "weight of 'b'"),
        ({"coverage": 2}, "coverage"),
        ({"n_init": 0}, "n_init"),
        ({"ignore": "v"}, "No column is left"),
    ],
)
def test_bad_parameters_raise_by_name(parameters, message):
    with pytest.raises(ValueError, match=message):
        model(2, **parameters).fit(long(p="aab", q="ab", r="zz"))


@pytest.mark.parametrize("init", INITS)
def test_clusters_are_never_empty(init):
    X = long(**{f"same{i}": "aab" for i in range(30)}, p="aabaab", q="ab", r="abb")
    assert np.bincount(model(3, init=init).fit_predict(X)).tolist() == [31, 1, 1]
    with pytest.raises(TooFewRowsError, match=r"n_clusters=4 .* objects.* only 3"):
        model(4, init=init).fit(X)
    assert not model(1, init=init).fit_predict(X).any()


def test_rare_objects_that_the_sample_misses_still_fill_clusters():
    X = pd.DataFrame({"id": range(100_000), "v": [1, 2] + [0] * 99_998})
    assert np.bincount(model(3).fit_predict(X)).tolist() == [99_998, 1, 1]


def test_the_cheapest_state_is_kept_when_cost_rises(visits, monkeypatch):
    costs, assign = [], ObjectPasses.assign

    def spy(*arguments):
        statistics = assign(*arguments)
        costs.append(statistics.loss.sum())
        return statistics

    monkeypatch.setattr(ObjectPasses, "assign", spy)
    rose = 0
    for seed in range(10):
        costs.clear()
        fitted = model(init="random", n_init=1, random_state=seed).fit(visits)
        assert fitted.cost_ == pytest.approx(min(costs[1:]))
        rose += costs[-1] > fitted.cost_ + 1e-9
    assert rose


@pytest.mark.parametrize("init", INITS)
def test_gaps_add_nothing_and_a_blank_object_gets_minus_one(init):
    X = long(a=[None, None], p=["x", None, None], q="xx", r="y")
    fitted = model(2, init=init).fit(X)
    assert fitted.labels_.tolist() == fitted.predict(X).tolist() == [-1, 0, 0, 1]
    assert fitted.transform(X).tolist() == [[0, 0], [0, 1], [0, 1], [1, 0]]


def test_gaps_as_a_level():
    X = long(a=[None, None], p=["x", None, None], q="xx")
    fitted = model(2, missing="level").fit(X)
    assert fitted.labels_.tolist() == [0, 0, 1]
    assert fitted.cluster_centers_[0] == {"v": pytest.approx({None: 5 / 6, "x": 1 / 6})}
    assert model(2, missing="level").fit(long(p="x", q="y")).predict(X[:2]).tolist() == [-1]


@pytest.mark.parametrize("init", ["auto", "ic2sacmd"])
def test_a_weight_is_a_number_of_records(visits, init):
    weights = np.random.default_rng(0).integers(4, size=len(visits))
    weights[visits["id"].drop_duplicates().index] += 1
    repeated = visits.loc[visits.index.repeat(weights)]
    weighted = model(init=init).fit(visits, sample_weight=weights)
    assert_same(weighted, model(init=init).fit(repeated))
    assert np.array_equal(weighted.predict(visits, weights), weighted.labels_)
    assert weighted.score(visits, sample_weight=weights) == -weighted.cost_


def test_weights_follow_their_records_in_a_large_table():
    X, _ = baskets(8000, seed=1)
    weights = 1 + X["item"].to_numpy() % 3
    fitted = MatrixKModes(2, group="customer", init="ic2sacmd").fit(X)
    repeated = X.loc[X.index.repeat(weights)]
    assert np.array_equal(fitted.transform(X, weights), fitted.transform(repeated))


def test_an_object_without_weight_is_blank():
    fitted = model(2).fit(long(o="a", p="a", q="ab", r="z"), sample_weight=[1, 1, 0, 0, 2])
    assert fitted.labels_.tolist() == [0, 0, -1, 1]


def test_feature_weights(visits):
    weighted = model(init="ic2sacmd", feature_weights=[1, 2, 2, 2]).fit(visits)
    plain = model(init="ic2sacmd").fit(visits)
    assert weighted.feature_weights_.tolist() == [0, 2, 2, 2]
    assert np.array_equal(weighted.transform(visits), 2 * plain.transform(visits))
    assert model(feature_weights="entropy").fit(visits).feature_weights_[1:].all()


def test_new_objects_are_matched_by_name_and_do_not_depend_on_their_batch(visits):
    fitted = model().fit(visits)
    new = visits[visits["id"] < 3].assign(id=lambda t: "n" + t["id"].astype(str), extra=1)
    assert fitted.groups(new).tolist() == ["n0", "n1", "n2"]
    assert np.array_equal(fitted.predict(new[new.columns[::-1]]), fitted.labels_[:3])
    for empty in (visits[:0], pl.from_pandas(visits)[:0], pa.table(visits)[:0], []):
        assert fitted.predict(empty).shape == fitted.groups(empty).shape == (0,)
        assert fitted.transform(empty).shape == (0, 4)
    for name in ("id", "shop"):
        with pytest.raises(ValueError, match=rf"absent.*'{name}'|'{name}' is absent"):
            fitted.predict(visits.drop(columns=name))


def test_unseen_values_score_as_gaps():
    fitted, new = model(2).fit(long(p="aa", q="a", r="z")), long(s="zxx", t="x")
    assert fitted.predict(new).tolist() == [1, -1]
    assert fitted.transform(new)[0].tolist() == [1, 0]
    assert fitted.count_unseen(new) == {"v": 3}
    with pytest.warns(UnseenLevelsWarning, match="'v'"):
        fitted.predict(long(s="xxxxyy"))


def test_clone_pickle_and_pipeline(visits):
    with pytest.raises(NotFittedError):
        model().predict(visits)
    fitted = model().fit(visits)
    assert_same(clone(fitted).fit(visits), fitted)
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict(visits), fitted.labels_)
    assert np.array_equal(make_pipeline(model()).fit(visits).predict(visits), fitted.labels_)
    assert np.array_equal(model().fit_transform(visits), fitted.transform(visits))


def test_describe_and_explain_speak_of_objects():
    X = long(p="aab", q="ab", r="zz")
    fitted = model(2).fit(X)
    assert "2 objects" in str(fitted.describe())
    assert "Object r" in str(fitted.explain(X))


def test_a_saved_model_scores_checks_and_refits(tmp_path):
    X = baskets(300, noise=True)[0].rename(columns={"customer": "id"})
    fitted = model(5).fit(X)
    fitted.save(tmp_path / "baskets.json")
    loaded = load(tmp_path / "baskets.json")
    assert np.array_equal(loaded.transform(X), fitted.transform(X))
    assert loaded.check(X).ok
    assert np.array_equal(loaded.refit(X).labels_, fitted.labels_)


def test_the_fitted_state_holds_no_ids():
    fitted = model(2).fit(long(secret="aa", q="a", r="z"))
    assert b"secret" not in pickle.dumps(model_of(fitted))


def test_stopping_at_max_iter_warns(visits):
    with pytest.warns(FitWarning, match="max_iter=1"):
        assert model(init="ic2sacmd", max_iter=1).fit(visits).n_iter_ == 1


def test_an_interrupted_fit_leaves_the_earlier_one(visits, monkeypatch):
    fitted = model().fit(visits)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(ObjectPasses, "count", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fitted.fit(visits[:100])
    assert np.array_equal(fitted.predict(visits), fitted.labels_)


def test_only_verbose_shows_progress(visits, capsys):
    model().fit(visits)
    assert not capsys.readouterr().err
    model(verbose=1).fit(visits)
    assert "starts" in capsys.readouterr().err
