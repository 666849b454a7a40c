import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import roughclust as rc
from benchmarks.tables import planted
from roughclust import MatrixKModes
from roughclust.metrics import silhouette, silhouette_scorer


def pairwise(X, weights, mismatch, skips_gaps):
    total = np.zeros((len(X), len(X)))
    for name, weight in zip(X, weights, strict=True):
        if X[name].dtype == float:
            cells = X[name].to_numpy()
            total += weight * np.nan_to_num(np.subtract.outer(cells, cells) ** 2)
        else:
            codes = pd.factorize(X[name])[0]
            present = (codes >= 0) | (not skips_gaps)
            differ = np.not_equal.outer(codes, codes) & np.outer(present, present)
            total += weight * mismatch * differ
    return total


@pytest.mark.parametrize("missing", ["skip", "level"])
@pytest.mark.parametrize(("kind", "mismatch"), [(rc.KPrototypes, 0.7), (rc.KRepresentatives, 1.4)])
@pytest.mark.parametrize("seed", range(3))
def test_equals_the_silhouette_of_all_pairs(kind, mismatch, missing, seed):
    rng = np.random.default_rng(seed)
    X = planted(90, 3, 4, 2, seed=seed).mixed().mask(rng.random((90, 6)) < 0.1)
    weights = rng.uniform(0.5, 3, 6)
    model = kind(4, scale=None, gamma=0.7, feature_weights=weights, missing=missing).fit(X)
    distances = pairwise(X, weights, mismatch, missing == "skip")
    expected = silhouette_score(distances, model.labels_, metric="precomputed")
    assert silhouette(model, X) == pytest.approx(expected, abs=1e-5)


def test_is_the_hamming_silhouette_on_levels(model_type):
    codes = planted(150, 3, 8).codes
    model = model_type(3, categorical=list(range(8))).fit(codes)
    expected = silhouette_score(codes, model.labels_, metric="hamming")
    assert silhouette(model, codes) == pytest.approx(expected, abs=1e-5)


def test_a_row_alone_in_its_cluster_scores_zero():
    X = np.array([[0.1], [0.5], [0.2], [9.5]])
    model = rc.KPrototypes(2, scale=None).fit(X)
    expected = silhouette_score(X, [0, 0, 0, 1], metric="sqeuclidean")
    assert silhouette(model, X) == pytest.approx(expected)


def test_of_objects_equals_that_of_all_pairs(baskets):
    X = baskets(50, 3)
    model = MatrixKModes(3, group="id", feature_weights={"day": 0.4}).fit(X)
    distances = np.zeros((50, 50))
    for name, weight in ("product", 1), ("day", 0.4):
        shares = pd.crosstab(X["id"], X[name], normalize="index").reindex(range(50)).to_numpy()
        distances += weight * np.nan_to_num(np.abs(shares[:, None] - shares).sum(axis=2) / 2)
    expected = silhouette_score(distances, model.labels_, metric="precomputed")
    assert silhouette(model, X) == pytest.approx(expected)


def test_a_weight_is_a_count_of_rows(customers):
    model, counts = rc.KPrototypes(4).fit(customers), np.arange(len(customers)) % 3
    repeated = customers.loc[customers.index.repeat(counts)]
    weighted = silhouette(model, customers, sample_weight=counts)
    assert weighted == pytest.approx(silhouette(model, repeated), abs=1e-6)


def test_blank_rows_and_absent_clusters_play_no_part():
    X = planted(200, 4, 8).strings()
    model = rc.KModes(4).fit(X)
    some = X[model.labels_ % 2 == 1]
    expected = silhouette_score(
        pairwise(some, [1] * 8, 1, True), model.predict(some), metric="precomputed"
    )
    assert silhouette(model, some.reindex(range(200))) == pytest.approx(expected, abs=1e-6)
    assert silhouette(model, X[model.labels_ == 0]) == 0
    with pytest.raises(ValueError, match="usable cell"):
        silhouette(model, X.reindex([-1]))


def test_memory_is_linear():
    codes = planted(50_000, 3, 5).codes
    model = rc.KModes(3).fit(codes)
    tracemalloc.start()
    silhouette(model, codes)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 300 * len(codes)


def test_the_scorer_leads_a_grid_search_to_the_planted_k():
    X = planted(400, 4, 10).strings()
    pipeline = make_pipeline(FunctionTransformer(lambda X: X.drop(columns="c0")), rc.KModes())
    for estimator, name in (rc.KModes(), "n_clusters"), (pipeline, "kmodes__n_clusters"):
        search = GridSearchCV(estimator, {name: [2, 4, 6]}, scoring=silhouette_scorer, cv=2)
        assert search.fit(X).best_params_ == {name: 4}
