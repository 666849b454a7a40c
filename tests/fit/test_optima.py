"""The search finds the clusters that are there."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import roughclust as rc
from benchmarks.tables import planted
from roughclust._fit.search import Search
from roughclust.exceptions import TooFewRowsError


def finds(truth, labels, segment):
    own = labels == np.bincount(labels[truth == segment]).argmax()
    return 2 * (own & (truth == segment)).sum() > 0.8 * (own.sum() + (truth == segment).sum())


@pytest.mark.parametrize("name", ["carcinoma", "values", "gss82", "cheating", "election"])
def test_without_smoothing_it_reaches_the_optima_of_polca(name, data_folder):
    X = pd.read_csv(data_folder / "latent" / f"{name}.csv")
    for k, figures in json.loads((data_folder / "latent.json").read_text())["tables"][name].items():
        model = rc.LatentClass(int(k), smoothing=0, categorical=list(X)).fit(X)
        assert -model.cost_ == pytest.approx(figures["log_likelihood"], abs=0.01)


@pytest.mark.filterwarnings("ignore:Only . of . clusters")
def test_more_classes_fit_a_survey_no_worse(data_folder):
    X = pd.read_csv(data_folder / "latent" / "gss82.csv")
    assert (np.diff([rc.LatentClass(k).fit(X).objective_ for k in range(1, 6)]) < 0.01).all()


@pytest.mark.parametrize("seed", range(20, 30))
def test_a_minority_among_yes_and_no(seed):
    rng = np.random.default_rng(seed)
    truth = rng.random(1000) < 0.1
    chances = np.where(truth[:, None], [0.85] * 4 + [0.5] * 5, [0.05] * 4 + [0.5] * 5)
    assert ari(truth, rc.LatentClass(2).fit_predict(rng.random((1000, 9)) < chances)) > 0.8


@pytest.mark.parametrize(("model_type", "share"), [(rc.LatentClass, 0.001), (rc.KModes, 0.01)])
@pytest.mark.parametrize("seed", range(3))
def test_a_small_segment_of_a_large_table(model_type, share, seed):
    table = planted(150_000, 4, 14, keep=0.75, shares=[0.5, 0.3, 0.2 - share, share], seed=seed)
    in_order = table.codes[np.argsort(table.truth)]
    for X in (table.codes, lambda: np.array_split(in_order, 4)):
        assert finds(table.truth, model_type(4, random_state=seed).fit(X).predict(table.codes), 3)


@pytest.mark.parametrize("model_type", [rc.KPrototypes, rc.LatentClass])
@pytest.mark.parametrize("distance", [-40, 1000])
def test_a_tight_far_group_is_a_cluster_and_scattered_values_are_not(model_type, distance):
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 20_000, p=[0.6, 0.398, 0.002])
    X = np.array([[0, 0], [5, 5], [distance, 0]])[truth] + rng.normal(size=(20_000, 2))
    assert finds(truth, model_type(3).fit_predict(X), 2)
    X[truth == 2, 0] *= rng.lognormal(1, 1, (truth == 2).sum())
    assert ari(truth[truth < 2], model_type(2).fit_predict(X)[truth < 2]) > 0.99


def test_no_single_cell_switches_the_logarithm():
    quantiles = np.sort(np.random.default_rng(0).normal(size=2000))
    skews = [
        rc.KPrototypes(1).fit(np.exp(spread * quantiles)[:, None]).schema_[0].scale.skew
        for spread in np.linspace(0.05, 0.9, 100)
    ]
    assert skews[0] == 0 < 0.4 < skews[-1]
    assert np.abs(np.diff(skews)).max() < 0.03


@pytest.mark.parametrize("model_type", [rc.KModes, rc.LatentClass])
def test_too_many_clusters_are_refused_before_any_search(model_type, monkeypatch):
    monkeypatch.delattr(Search, "starts_on_sample")
    with pytest.raises(TooFewRowsError, match=r"5,?000.*1,?000"):
        model_type(5000).fit(planted(50_000, 1, 3, keep=0).strings())
