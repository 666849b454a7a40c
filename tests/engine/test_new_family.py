"""A distribution that the package lacks works everywhere, from one class and one line."""

import pickle
from math import comb

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import binom, norm
from sklearn.metrics import adjusted_rand_score as ari

import roughclust as rc
from roughclust._engine.families import FAMILIES
from roughclust._engine.families.base import SAVED_MODES, Saved
from roughclust._engine.families.gaussian import Gaussian
from roughclust._engine.families.levels import Categorical
from roughclust._engine.families.ordinal import Ordinal
from roughclust._engine.simulation import draw_table
from roughclust._models.base import model_of
from roughclust._table.table import Table

TRIALS = 6
SUCCESSES = np.arange(TRIALS + 1)
WAYS = np.array([comb(TRIALS, count) for count in SUCCESSES])


class Binomial(Categorical):
    """The number of successes in six trials, which takes one parameter in place of six."""

    name = "binomial"

    @classmethod
    def suits(cls, column):
        return column.levels == tuple(SUCCESSES)

    def update(self, statistics):
        shares = statistics.shares(self.smoothing).reshape(len(self.columns), TRIALS + 2, -1)
        return {"modes": statistics.modes(), "chances": SUCCESSES @ shares[:, :-1] / TRIALS}

    def shares(self, parameters):
        chances, counts = parameters["chances"][:, None], SUCCESSES[:, None]
        shares = WAYS[:, None] * chances**counts * (1 - chances) ** (TRIALS - counts)
        return np.pad(shares, [(0, 0), (0, 1), (0, 0)]).reshape(self.layout.n_slots, -1)

    def n_parameters(self, statistics):
        return len(self.columns) * statistics.n_clusters

    @property
    def saved(self):
        return {"modes": SAVED_MODES, "chances": Saved("column", 0, 1)}


class TiedGaussian(Gaussian):
    """Each number has one variance, which all classes share."""

    name = "tied-gaussian"

    def update(self, statistics):
        means = statistics.means()
        pooled = statistics.squared_errors(means).sum(axis=1) / statistics.moments.seen.sum(axis=1)
        return {"means": means, "variances": np.tile(pooled[:, None], statistics.n_clusters)}

    def penalty(self, parameters, statistics, weights):
        return 0.0

    def n_parameters(self, statistics):
        return len(self.columns) * (statistics.n_clusters + 1)


@pytest.fixture
def tied():
    FAMILIES.insert(FAMILIES.index(Gaussian), TiedGaussian)
    yield
    FAMILIES.remove(TiedGaussian)


@pytest.fixture(autouse=True)
def _registered():
    FAMILIES.insert(FAMILIES.index(Ordinal), Binomial)
    yield
    FAMILIES.remove(Binomial)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    truth = (rng.random(900) < 0.4).astype(int)
    hits = {f"hits{j}": rng.binomial(TRIALS, 0.25 + 0.5 * truth) for j in range(4)}
    plan = np.where(rng.random(900) < 0.3 + 0.4 * truth, "paid", "free")
    return pd.DataFrame(hits).assign(plan=plan, spend=rng.normal(truth, 1)), truth


def test_it_fits_the_likelihood_that_it_states(table):
    X, truth = table[0].filter(like="hits"), table[1]
    model = rc.LatentClass(2, smoothing=0).fit(X)
    assert ari(truth, model.labels_) > 0.9
    posteriors = model.predict_proba(X)
    chances = X.to_numpy().T @ posteriors / posteriors.sum(axis=0) / TRIALS
    joint = binom.logpmf(X.to_numpy()[:, :, None], TRIALS, chances).sum(axis=1)
    expected = logsumexp(joint + np.log(posteriors.mean(axis=0)), axis=1)
    assert_allclose(model.score_samples(X), expected, atol=1e-2)
    assert model.summary(X).n_parameters == 2 * 4 + 1


def test_the_bootstrap_test_draws_from_it(table):
    X, model = table[0].filter(like="hits"), rc.LatentClass(1, smoothing=0, n_init=1)
    fitted = model_of(model.fit(X))
    like = Table.zeros(fitted.rule.layout, 20_000)
    drawn = draw_table(fitted.rule, fitted.centres, like, np.random.default_rng(0))
    expected = binom.pmf(SUCCESSES, TRIALS, X["hits0"].mean() / TRIALS)
    assert_allclose(np.bincount(drawn.column(0), minlength=7) / 20_000, expected, atol=0.01)
    choice = rc.choose_k(model, X, [2], criterion="bootstrap", n_replicates=99)
    assert (choice.best_k, choice.table[1].p_value, choice.table[1].n_parameters) == (2, 0.01, 9)


def test_it_scores_explains_and_saves_beside_other_families(table, tmp_path):
    X, truth = table
    fitted = rc.LatentClass(2).fit(X)
    assert ari(truth, fitted.labels_) > 0.9
    fitted.save(path := tmp_path / "model.json")
    assert path.read_text().count('"family": "binomial"') == 4
    for model in rc.load(path), pickle.loads(pickle.dumps(fitted)):
        assert_array_equal(model.transform(X), fitted.transform(X))
        assert model.cluster_centers_["hits0"].tolist() == [1, 5]
        costs = np.sort(model.transform(X))
        assert_allclose(model.explain(X).margins, costs[:, 1] - costs[:, 0], atol=1e-3)
        assert model.check(X).ok
        assert not model.check(X.assign(hits0=0)).ok
        torn = X[:1].assign(hits0=0, hits1=6, hits2=0, hits3=6)
        assert model.outlier_scores(torn) > np.quantile(model.outlier_scores(X), 0.99)
        database = duckdb.connect()
        database.register("rows", X)
        assert_array_equal(database.sql(model.to_sql("rows")).df()["cluster"], fitted.labels_)
        assert np.mean(model.refit(lambda: [X[:400], X[400:]]).predict(X) == fitted.labels_) > 0.99


def test_a_numeric_family_keeps_its_columns_though_they_are_correlated(tied, tmp_path):
    rng = np.random.default_rng(0)
    truth, common = rng.integers(0, 2, 600), rng.normal(size=600)
    X = pd.DataFrame({name: rng.normal(6 * truth + common) for name in "abc"})
    fitted = rc.LatentClass(2, scale="standard").fit(X)
    fitted.save(path := tmp_path / "model.json")
    assert path.read_text().count('"family": "tied-gaussian"') == 3
    model, posteriors = rc.load(path), fitted.predict_proba(X)
    cells, sizes = X.to_numpy()[:, :, None], posteriors.sum(axis=0)
    means = X.to_numpy().T @ posteriors / sizes
    variances = ((cells - means) ** 2 * posteriors[:, None]).sum(axis=2).mean(axis=0)
    joint = norm.logpdf(cells, means, np.sqrt(variances)[:, None]).sum(axis=1) + np.log(sizes)
    costs = model.transform(X)
    assert_allclose(costs[:, 1] - costs[:, 0], joint[:, 0] - joint[:, 1], atol=0.05)
    assert model.summary(X).n_parameters == 3 * 3 + 1
    assert_allclose(model.explain(X).margins, np.ptp(costs, axis=1), atol=1e-3)
    assert model.check(X).ok
    assert not model.check(X.assign(a=X["a"] + 6)).ok
    assert model.outlier_scores(X[:1].assign(a=0.0, b=6.0, c=12.0)) > model.outlier_scores(X).max()
    database = duckdb.connect()
    database.register("rows", X)
    assert_array_equal(database.sql(model.to_sql("rows")).df()["cluster"], fitted.labels_)
