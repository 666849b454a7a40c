"""Numbers that are correlated within a latent class."""

import json
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
from encoded import make_case
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score as ari

import roughclust as rc
from benchmarks.tables import planted
from roughclust._engine.centres import Centres
from roughclust._engine.families.correlated import CorrelatedGaussian
from roughclust._engine.families.gaussian import Gaussian
from roughclust._engine.memberships import Posterior
from roughclust._engine.passes import TablePasses
from roughclust._engine.priors import ClassShares
from roughclust._engine.rule import Rule
from roughclust._workers import Workers
from roughclust.exceptions import ModelFileError


def naive_gaussian(x, mean, covariance):
    """One row's cost, and the expected [1, x] times itself."""
    known, gaps = ~np.isnan(x), np.isnan(x)
    filled, spread, cost = np.where(known, x, mean), np.zeros((len(x) + 1,) * 2), 0.0
    slopes = covariance[gaps][:, known] @ np.linalg.inv(covariance[known][:, known])
    filled[gaps] += slopes @ (x - mean)[known]
    spread[1:, 1:][np.ix_(gaps, gaps)] = (
        covariance[gaps][:, gaps] - slopes @ covariance[known][:, gaps]
    )
    if known.any():
        cost = -multivariate_normal(mean[known], covariance[known][:, known]).logpdf(x[known])
    return cost, np.outer(np.append(1, filled), np.append(1, filled)) + spread


@pytest.mark.parametrize(
    ("columns", "k", "weighing"),
    [([[0, 1]], 1, "none"), ([[0, 2, 5], [1, 3]], 3, "fractions"), ([range(32)], 2, "whole")],
)
def test_costs_and_products_are_those_of_the_marginals(columns, k, weighing):
    columns = [np.array(own) for own in columns]
    width = max(own.max() for own in columns) + 1
    case = make_case(270, [], width, k, weighing=weighing)
    rng = case.rng
    pairs = [
        [
            np.corrcoef(rng.normal(size=(len(own), 3 * len(own))))[np.tril_indices(len(own), -1)]
            for own in columns
        ]
        for _ in range(k)
    ]
    joined = np.sort(np.hstack(columns))
    others = np.setdiff1d(np.arange(width), joined)
    blocks = [np.searchsorted(joined, own) for own in columns]
    family = CorrelatedGaussian(case.table.layout, joined, blocks=blocks)
    parameters = {
        "means": rng.normal(size=(len(joined), k)) / 3,
        "variances": rng.uniform(0.7, 2, (len(joined), k)),
        "correlations": np.array(list(map(np.hstack, pairs))).T,
    }
    unweighted = dict.fromkeys(("means", "variances"), np.ones((len(others), k)))
    centres = Centres((parameters, unweighted), ClassShares.parameters(np.full(k, 1 / k)))
    weights = np.isin(np.arange(width), joined).astype(float)
    families = family, Gaussian(case.table.layout, others)
    rule = Rule(case.table.layout, weights, families, membership=Posterior(), prior=ClassShares())
    costs, moments = np.full((270, k), np.log(k)), []
    for own, means, covariances in family.covariance_blocks(parameters):
        found = [
            [naive_gaussian(x, means[:, c], covariances[c]) for c in range(k)]
            for x in case.numbers[:, own].astype(float)
        ]
        costs += [[cost for cost, _ in row] for row in found]
        lower = tuple(index[1:] for index in np.tril_indices(len(own) + 1))
        moments.append([[products[lower] for _, products in row] for row in found])

    passes = TablePasses(case.table, Workers())
    assert_allclose(passes.distances(rule.costs(centres)), costs, 1e-5, 1e-4)
    votes = softmax(-costs, axis=1) * case.weights[:, None]
    products = np.einsum("ic,icp->pc", votes, np.concatenate(moments, axis=2))
    assert_allclose(passes.share(rule, centres).products, products, 1e-3, 1e-3)
    clusters = np.tile(np.arange(k)[:, None], 270)
    assert_allclose(sum(rule.cell_costs(case.table, centres, clusters)).T + np.log(k), costs, 1e-6)


def stripes(n=1500, gaps=0.0):
    """Two long parallel clusters, and a column of noise."""
    rng = np.random.default_rng(0)
    truth, along = rng.integers(0, 2, n), rng.normal(size=(n, 1))
    cells = along + truth[:, None] * [1.5, -1.5, 1.5, -1.5] + rng.normal(0, 0.5, (n, 4))
    X = pd.DataFrame(cells).add_prefix("x").assign(noise=rng.normal(size=n))
    return X.mask(rng.random(X.shape) < gaps), truth


def test_iris():
    X, truth = load_iris(return_X_y=True)
    assert ari(truth, rc.LatentClass(3).fit_predict(X)) > 0.9
    assert ari(truth, rc.LatentClass(3, covariance="diagonal").fit_predict(X)) < 0.8


def test_only_correlated_numbers_are_in_blocks():
    def in_blocks(X, **parameters):
        model = rc.LatentClass(2, **parameters).fit(X)._model
        return [block.numbers.tolist() for block in model.rule.terms(model.centres).blocks]

    X = stripes()[0]
    assert sorted(np.concatenate(in_blocks(X))) == [0, 1, 2, 3]
    assert in_blocks(X, covariance="full") == [[0, 1, 2, 3, 4]]
    assert in_blocks(X, covariance="full", feature_weights={"x1": 0.5}) == [[0, 2, 3, 4]]
    assert in_blocks(X.assign(again=X["x0"] * 2)) == in_blocks(X)
    assert in_blocks(X, smoothing=0) == in_blocks(X, init="cao") == []
    assert in_blocks(planted(2000, 2, 2, 8).mixed()) == []
    wide = np.random.default_rng(0).normal(size=(300, 400)) + np.arange(300)[:, None] % 7
    assert max(map(len, in_blocks(wide))) == 32


def test_with_gaps_it_is_explained_saved_streamed_and_refitted(tmp_path):
    X, truth = stripes(gaps=0.1)
    fitted = rc.LatentClass(2).fit(X)
    assert ari(truth, fitted.labels_) > 0.9
    assert fitted.bic(X) < rc.LatentClass(2, covariance="diagonal").fit(X).bic(X)
    fitted.save(tmp_path / "model.json")
    model = rc.load(tmp_path / "model.json")
    assert_array_equal(model.transform(X), fitted.transform(X))
    costs = np.sort(model.transform(X), axis=1)
    assert_allclose(model.explain(X).margins, costs[:, 1] - costs[:, 0], atol=1e-3)
    assert not model.explain(X).parts[X.isna().to_numpy()].any()
    assert rc.LatentClass(2).fit(lambda: [X[:700], X[700:]]).cost_ == pytest.approx(
        model.cost_, rel=1e-5
    )
    assert np.mean(model.refit(X).labels_ == fitted.labels_) > 0.99


@pytest.mark.parametrize(
    "change",
    [
        {"blocks": [1]},
        {"blocks": [[0]]},
        {"blocks": [[0, 0, 1, 2]]},
        {"correlations": [[-0.9] * 6] * 2},
    ],
)
def test_blocks_that_make_no_sense_are_refused(change, tmp_path):
    rc.LatentClass(2, covariance="full").fit(stripes(300)[0].iloc[:, :4]).save(
        path := tmp_path / "model.json"
    )
    content = json.loads(path.read_text())
    content["clusters"]["families"][-1] |= change
    del content["sha256"]
    plain = json.dumps(content, sort_keys=True, separators=(",", ":"))
    path.write_text(json.dumps(content | {"sha256": sha256(plain.encode()).hexdigest()}))
    with pytest.raises(ModelFileError, match=r"blocks|positive definite"):
        rc.load(path)
