"""Whole runs of EM without Python against the same steps through it, and long tables."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score as ari

import roughclust as rc
from benchmarks.tables import planted
from roughclust._core.em import iterate
from roughclust._core.merging import merge_down
from roughclust._engine.mixtures import StepwiseMixture, WholeRunMixture, mixture_of
from roughclust._engine.passes import TablePasses
from roughclust._fit.latent import rows
from roughclust._sources import open_input
from roughclust._table.sampling import patterns
from roughclust._workers import Workers


@pytest.fixture(scope="module")
def fitted():
    """A rule with every compiled family, and its rows, which have weights and gaps."""
    rng, table = np.random.default_rng(0), planted(700, 3, 4, 4, n_levels=4)
    X = table.mixed().assign(rating=(table.truth + rng.integers(3, size=700)))
    X = X.assign(x1=X["x0"] + X["x1"] / 2).mask(rng.random(X.shape) < 0.05)
    model = (
        rc.LatentClass(
            3, ordered=["rating"], together=[("x0", "x1")], feature_weights={"x3": 0.3, "c0": 2}
        )
        .fit(X)
        ._model
    )
    assert {f.name for f in model.rule.families} == {
        "ordinal",
        "categorical",
        "gaussian",
        "correlated-gaussian",
    }
    encoded = model.encode(open_input(X).frame, rng.uniform(0.5, 2, 700), Workers())
    return model.rule, TablePasses(encoded, Workers())


def random_start(passes, k):
    return passes.count(np.arange(passes.table.n_rows, dtype=np.int32) % k, k).matrix


@pytest.mark.parametrize("k", [1, 3, 9])
def test_a_compiled_run_is_the_stepwise_one(fitted, k, vector_level):
    rule, passes = fitted
    quick = mixture_of(passes, rule)
    assert isinstance(quick, WholeRunMixture)
    runs = [
        iterate(mixture, mixture.step(random_start(passes, k)), 12, 1e-9, 0)
        for mixture in (quick, StepwiseMixture(passes, rule))
    ]
    (_, _, sums, *figures), (_, _, expected_sums, *expected_figures) = runs
    assert figures == pytest.approx(expected_figures, rel=1e-5)
    assert_allclose(sums[4:], expected_sums[4:], rtol=1e-2, atol=1e-2)


def test_a_flattened_step_is_the_stepwise_one(fitted):
    rule, passes = fitted
    start, probes = random_start(passes, 4), passes.table.take(np.arange(50))
    quick, stepwise = mixture_of(passes, rule), StepwiseMixture(passes, rule)
    assert_allclose(*(m.step(start, probes, 2.0)[4:] for m in (quick, stepwise)), atol=1e-3)


def test_a_run_ends_with_the_statistics_that_its_centres_come_from(fitted):
    rule, passes = fitted
    mixture = mixture_of(passes, rule)
    for max_iter in range(1, 12):  # some of these end on a leap
        _, source, sums, *_ = iterate(
            mixture, mixture.step(random_start(passes, 3)), max_iter, 0, 0
        )
        assert_array_equal(mixture.step(source), sums)


@pytest.mark.parametrize("way", [mixture_of, StepwiseMixture])
def test_merging_takes_the_pair_that_loses_least(fitted, way):
    rule, passes = fitted
    stepwise, start = StepwiseMixture(passes, rule), random_start(passes, 7)
    start = iterate(stepwise, stepwise.step(start), 3, 0, 0)[2]

    def cost(classes):
        matrix = np.stack([start[:, list(members)].sum(axis=1) for members in classes], axis=1)
        return (stepwise.least_costs(matrix) - matrix[0] * np.log(matrix[0])).sum()

    classes = [(c,) for c in range(7)]
    while len(classes) > 3:
        options = (
            [a + b, *(c for c in classes if c not in (a, b))] for a, b in combinations(classes, 2)
        )
        classes = sorted(min(options, key=cost), key=min)
    merged, firsts = merge_down(way(passes, rule), start, 3)
    assert firsts == list(map(min, classes))
    assert_allclose(merged.T, [start[:, list(members)].sum(axis=1) for members in classes])


def test_repeated_rows_collapse_into_their_weights(fitted):
    table = fitted[1].table
    repeats = np.random.default_rng(0).integers(40, size=5000)
    collapsed = patterns(replace(table.take(repeats), weights=None))
    assert sorted(collapsed.weights) == sorted(np.bincount(repeats))
    weighted = patterns(table.take(repeats))
    assert weighted.n_rows == 40
    assert weighted.total_weight == pytest.approx(table.weights[repeats].sum())


@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_long_table_is_estimated_on_samples_and_measured_in_full(is_weighted):
    table = planted(260_000, 3, 6, 2, n_levels=4, keep=0.8, shares=[0.7, 0.299, 0.001], seed=1)
    X = table.mixed().assign(x0=table.numbers[:, 0] + 6 * (table.truth == 2))
    X.loc[:2, "c0"] = "rare"
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(X)) if is_weighted else None
    model = rc.LatentClass(3).fit(X, sample_weight=weights)
    assert ari(table.truth, model.labels_) > 0.9
    assert (model.labels_[table.truth == 2] == 2).mean() > 0.9
    assert_array_equal(model.predict(X), model.labels_)
    likelihoods = model.score_samples(X)
    assert model.cost_ == pytest.approx(
        -np.sum(likelihoods * (1 if weights is None else weights / weights.mean())), rel=1e-6
    )
    assert likelihoods[:3].min() > -40  # a level that no sample holds is rare, and not impossible
    exact = rc.LatentClass(3, tol=1e-7).fit(X, sample_weight=weights)
    assert model.cost_ == pytest.approx(exact.cost_, rel=3e-4)


def test_choose_k_compares_a_long_table_on_a_sample():
    X = pd.DataFrame(planted(120_000, 4, 8).codes).astype("category")
    choice = rc.choose_k(rc.LatentClass(), X, range(1, 7))
    assert (choice.best_k, choice.n_rows, len(choice.best_model.labels_)) == (4, 10_000, len(X))
    assert rc.choose_k(rc.LatentClass(), X, [3, 4], criterion="bic").n_rows == len(X)


@pytest.mark.parametrize(("n_init", "n_searched"), [("auto", 10_000), (2, 10_000), (60, 15_000)])
def test_many_starts_are_compared_on_more_rows(n_init, n_searched, monkeypatch):
    sizes, finish = [], rows.finish
    monkeypatch.setattr(rows, "finish", lambda *a: sizes.append(a[1].n_drawn) or finish(*a))
    rc.LatentClass(2, n_init=n_init).fit(planted(16_000, 2, 4, n_levels=3).strings())
    assert sizes == [n_searched]
