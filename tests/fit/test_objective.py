"""The one objective of `LatentClass`, and the search that minimises it."""

from itertools import islice

import numpy as np
import pandas as pd
import pytest
from scipy.special import rel_entr
from sklearn.metrics import adjusted_rand_score as ari

import roughclust as rc
from benchmarks.tables import planted
from roughclust._engine.driver import _steps
from roughclust._engine.passes import TablePasses
from roughclust._sources import open_input
from roughclust._workers import Workers

pytestmark = pytest.mark.filterwarnings("ignore:Only . of . clusters")


def families(model):
    return {family.name: len(family.columns) for family in model._model.rule.families}


def rugged(n=300, seed=0):
    """Levels, ratings, a heaped amount and correlated numbers, in classes that overlap."""
    rng = np.random.default_rng(seed)
    truth, along = rng.integers(0, 4, n), rng.normal(size=n)
    X = pd.DataFrame({f"x{j}": along + (truth == j) + rng.normal(0, 0.6, n) for j in range(3)})
    X["free"] = rng.normal(truth % 2, 1)
    X["spend"] = rng.lognormal(truth, 1) * (rng.random(n) < 0.6)
    for j in range(3):
        X[f"q{j}"] = np.clip(np.rint(rng.normal(2.5 + (truth == j), 1.1)), 1, 5)
        X[f"c{j}"] = np.array(list("abcd"))[np.where(rng.random(n) < 0.4, truth, j)]
    return X.mask(rng.random(X.shape) < 0.03)


def test_the_objective_of_levels_is_the_documented_one():
    X = planted(400, 3, 5, n_levels=4, keep=0.6).strings()
    model = rc.LatentClass(3, smoothing=1.5, feature_weights="equal").fit(X)
    shares = pd.DataFrame(model.summary(X).probabilities)
    overall = [(X[c] == level).mean() for c, level in shares[["column", "level"]].to_numpy()]
    penalty = 1.5 * 6 * rel_entr(overall, shares["probability"]).sum()
    assert model.objective_ == pytest.approx(model.cost_ + penalty, abs=1e-2)
    plain = rc.LatentClass(3, smoothing=0).fit(X)
    assert plain.objective_ == plain.cost_


@pytest.mark.parametrize("seed", range(3))
def test_no_step_of_em_raises_the_objective(seed):
    X = rugged(seed=seed)
    estimator = rc.LatentClass(3, n_init=1).fit(X)
    assert {"categorical", "ordinal", "correlated-gaussian"} <= set(families(estimator))
    model, workers = estimator._model, Workers()
    passes = TablePasses(model.encode(open_input(X).frame, None, workers), workers)
    labels = np.random.default_rng(seed).integers(0, 3, len(X), np.int32)
    steps = _steps(passes, model.rule, model.rule.update(passes.count(labels, 3)))
    objectives = [run.objective for run in islice(steps, 40)]
    assert objectives[-1] < objectives[0] - 100
    assert np.diff(objectives).max() < 0.02


def test_more_starts_and_more_classes_never_end_worse():
    X = rugged()
    by_starts = [rc.LatentClass(6, n_init=n).fit(X) for n in (1, 2, 5, 12)]
    assert [model.summary(X).n_starts for model in by_starts] == [1, 2, 5, 12]
    assert np.diff([model.objective_ for model in by_starts]).max() < 0.05
    assert np.diff([rc.LatentClass(k, n_init=4).fit(X).objective_ for k in range(1, 6)]).max() < 0


def test_the_summary_counts_the_starts_that_reached_the_fit(tmp_path):
    X = planted(500, 3, 8, keep=0.8).strings()
    rc.LatentClass(3, n_init=6).fit(X).save(tmp_path / "model.json")
    summary = rc.load(tmp_path / "model.json").summary(X)
    assert summary.n_starts == 6
    assert summary.n_best_starts >= 4
    assert f"{summary.n_best_starts} of 6" in str(summary)
    assert "higher n_init" in str(rc.LatentClass(3, n_init=1).fit(X).summary(X))
    assert rc.LatentClass(3, init="cao").fit(X).summary(X).n_starts is None


def test_classes_are_opinions_and_not_response_styles():
    rng = np.random.default_rng(1)
    opinion, boldness = rng.integers(0, 2, 1200), rng.choice([0.5, 2.0], (1200, 1))
    views = np.outer(opinion - 0.5, np.resize([1, -1], 14)) + rng.normal(size=(1200, 14))
    X = np.clip(np.rint(4 + views * boldness * 1.3), 1, 7)
    model = rc.LatentClass(2).fit(X)
    assert families(model) == {"ordinal": 14}
    assert ari(opinion, model.labels_) > 0.7
    assert model.summary(X).n_parameters == 14 * (6 + 1) + 1
    assert ari(opinion, rc.LatentClass(2, categorical=range(14)).fit(X).labels_) < 0.1


def test_integer_codes_without_an_order_fit_as_their_names_do():
    table = planted(1500, 4, 10, n_levels=6, keep=0.5)
    model = rc.LatentClass(4).fit(table.codes)
    assert families(model) == {"categorical": 10}
    assert ari(model.labels_, rc.LatentClass(4).fit(table.strings()).labels_) > 0.99
    assert families(rc.LatentClass(4, ordered=[0, 1]).fit(table.codes))["ordinal"] == 2


@pytest.mark.parametrize("weights", [None, "equal"])
def test_collinear_numbers_empty_no_class(weights):
    rng = np.random.default_rng(0)
    curves = np.linspace(-1, 1, 60) ** np.arange(3)[:, None]
    X = rng.normal(0, [3, 0.4, 0.2], (200, 3)) @ curves + rng.normal(0, 1e-3, (200, 60))
    assert (
        np.bincount(rc.LatentClass(3, feature_weights=weights, n_init=2).fit(X).labels_).min() > 5
    )


def test_numbers_that_are_mostly_gaps_stay_out_of_blocks():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 1)) + rng.normal(size=(600, 12))
    X[rng.random(600) < 0.7, 4:] = np.nan
    assert families(rc.LatentClass(1).fit(X)) == {"gaussian": 8, "correlated-gaussian": 4}


def test_twins_in_a_block_keep_their_shared_vote():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 1)) + rng.normal(size=(500, 3))).add_prefix("x")
    model = rc.LatentClass(1).fit(X := X.assign(again=X["x0"] * 3))
    assert families(model) == {"correlated-gaussian": 4}
    assert model.feature_weights_.tolist() == [0.5, 1, 1, 0.5]
    assert model.feature_weights_.tolist() == [column.vote for column in model.schema_.values()]
