import naive_fuzzy as textbook
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import roughclust as rc
from benchmarks.tables import planted
from roughclust.exceptions import FitWarning
from roughclust.multiobjective import NSGAFMC, GAFCentroids, MOFCentroids

METHODS = {
    "huang": rc.FuzzyKModes,
    "ng": lambda k, **parameters: rc.FuzzyKModes(k, variant="ng", **parameters),
    "centroids": rc.FuzzyCentroids,
}
MODELS = METHODS | {"mof": MOFCentroids, "gaf": GAFCentroids, "fmc": NSGAFMC}


def contrast(model):
    k = model.n_clusters
    return (k * model.memberships_.max(axis=1).mean() - 1) / (k - 1)


@pytest.mark.filterwarnings("ignore:The fit stopped")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("seed", "f"), [(0, 1.05), (1, 1.2), (2, 1.3), (3, 1.1)])
def test_steps_match_the_textbook(method, seed, f):
    codes, rng = textbook.table(seed), np.random.default_rng(seed)
    row_weights, column_weights = rng.uniform(0.5, 2, 300), rng.uniform(0.5, 2, 7)
    row_weights /= row_weights.mean()
    seeds = planted(1, 3, 7, n_levels=4, seed=seed).modes
    X, start = textbook.frame(codes), textbook.frame(seeds)
    model = METHODS[method](
        3, fuzziness=f, init=start, max_iter=4, tol=0, feature_weights=column_weights
    ).fit(X, sample_weight=row_weights)

    omega = textbook.one_hot(seeds)
    for _ in range(5):
        costs = textbook.costs(method, codes, omega, column_weights)
        u = textbook.memberships(costs, f)
        modes, omega = omega.argmax(axis=2), textbook.shares(codes, row_weights[:, None] * u**f)
    np.testing.assert_allclose(model.transform(X), costs, atol=1e-4)
    np.testing.assert_allclose(model.memberships_, u, atol=1e-4)
    np.testing.assert_array_equal(model.predict_proba(X), model.memberships_)
    assert model.cluster_centers_.to_numpy().tolist() == textbook.frame(modes).to_numpy().tolist()
    assert model.cost_ == pytest.approx(row_weights @ (u**f * costs).sum(axis=1), rel=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_xie_beni_matches_the_textbook(method):
    codes = textbook.table(5)
    X = textbook.frame(codes)
    model = METHODS[method](3, fuzziness=1.15, tol=1e-12).fit(X)
    votes = model.memberships_**1.15
    omega = textbook.shares(codes, votes)
    cost = (votes * textbook.costs(method, codes, omega)).sum()
    centres = textbook.one_hot(omega.argmax(axis=2)) if method == "huang" else omega
    expected = cost / (len(X) * textbook.separation(centres))
    assert rc.metrics.xie_beni(model, X) == pytest.approx(expected, rel=1e-4)


def test_xie_beni_refuses_what_it_cannot_measure():
    X = textbook.frame(textbook.table(0))
    with pytest.raises(TypeError, match="fuzzy model"):
        rc.metrics.xie_beni(rc.KModes(2).fit(X), X)
    with pytest.raises(ValueError, match="two clusters"):
        rc.metrics.xie_beni(rc.FuzzyKModes(1).fit(X), X)


def test_a_row_on_a_mode_belongs_to_it_alone():
    X = [["a", "x"]] * 4 + [["b", "y"]] * 3 + [["a", "y"]]
    model = rc.FuzzyKModes(2, init=[["a", "x"], ["b", "y"]]).fit(X)
    assert model.memberships_[[0, 4, 7]].tolist() == [[1, 0], [0, 1], [0.5, 0.5]]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("n_columns", "n_levels", "keep", "true_k", "k"),
    [(3, 4, 0.7, 2, 2), (3, 10, 0.6, 5, 50), (20, 10, 0.6, 3, 10), (500, 4, 0.25, 3, 3)],
)
def test_auto_neither_collapses_nor_warns(name, n_columns, n_levels, keep, true_k, k):
    data = planted(400, true_k, n_columns, n_levels=n_levels, keep=keep)
    model = MODELS[name](k).fit(data.codes)
    assert contrast(model) > 0.29
    assert len(set(model.labels_)) == k
    ideal = ((data.codes[:, None] == data.modes).sum(axis=2).argmax(axis=1) == data.truth).mean()
    assert rc.metrics.accuracy(data.truth, model.labels_, "majority") > ideal - 0.05


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_auto_parts_random_starts_that_share_a_cluster(name, seed):
    data = planted(600, 3)
    model = MODELS[name](10, init="random", n_init=1, random_state=seed).fit(data.codes)
    assert contrast(model) > 0.29
    assert len(set(model.labels_)) == 10


def test_auto_holds_the_modes_where_ngs_variant_merges_them():
    data = planted(600, 5, 100, n_levels=4, keep=0.3)
    model = rc.FuzzyKModes(50, variant="ng").fit(data.codes)
    np.testing.assert_array_equal(model.labels_, rc.KModes(50).fit(data.codes).labels_)
    assert contrast(model) > 0.29


def test_auto_sharpens_modes_that_are_apart_but_flat():
    data = planted(500, 25, 300, n_levels=4, keep=0.2)
    start = {"init": data.modes}
    assert contrast(rc.FuzzyKModes(25, fuzziness=1.1, **start).fit(data.codes)) < 0.3
    assert contrast(rc.FuzzyKModes(25, **start).fit(data.codes)) > 0.3


def test_auto_keeps_the_papers_value_where_it_works(load):
    X = load("votes").X
    assert rc.FuzzyCentroids(2).fit(X).fuzziness_ == 1.2
    assert rc.FuzzyKModes(2).fit(X).fuzziness_ == 1.1


def test_a_tolerance_of_zero_is_not_taken_for_a_cycle(load):
    X = load("lung_cancer").X
    with pytest.warns(FitWarning, match="max_iter"):
        exact = rc.FuzzyCentroids(3, tol=0, max_iter=100, feature_weights="equal").fit(X)
    assert exact.fuzziness_ == rc.FuzzyCentroids(3).fit(X).fuzziness_


@pytest.mark.parametrize("model", [rc.FuzzyCentroids, MOFCentroids])
@pytest.mark.parametrize("name", ["splice", "promoters"])
def test_the_default_survives_where_the_papers_value_collapses(load, model, name):
    X, truth, about = load(name)
    fitted = model(about["n_classes"]).fit(X)
    assert contrast(fitted) > 0.5
    assert adjusted_rand_score(truth, fitted.labels_) > 0.116  # the paper's, on splice
    with pytest.warns(FitWarning) as caught:
        model(about["n_classes"], fuzziness=1.2).fit(X)
    assert "fuzziness=1.2 clusters collapse" in str(caught[0].message)


@pytest.mark.filterwarnings("ignore:Only", "ignore:The fit stopped")
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("init", ["auto", "cao"])
def test_a_given_value_that_collapses_warns_and_is_kept(name, init):
    with pytest.warns(FitWarning, match="collapse.*fuzziness='auto'"):
        model = MODELS[name](3, fuzziness=20, init=init).fit(planted(200, 3).codes)
    assert model.fuzziness_ == 20


@pytest.mark.parametrize("bad", [{"fuzziness": 1}, {"fuzziness": "soft"}, {"variant": "kim"}])
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        rc.FuzzyKModes(2, **bad).fit(planted(20).codes)
