import numpy as np
import pytest

from benchmarks.bags import SETS, paper_set
from roughclust import MatrixKModes
from roughclust.metrics import accuracy


@pytest.mark.parametrize("name", SETS)
@pytest.mark.filterwarnings("ignore::roughclust.exceptions.ReadingWarning")
def test_each_bag_set_runs_as_it_comes(load, name):
    X, _, about = load(name)
    model = MatrixKModes(2, group="bag").fit(X)
    assert model.groups_.tolist() == sorted(set(X["bag"]))
    assert len(model.labels_) == about["bags"]
    assert set(model.labels_) == {0, 1}
    assert np.array_equal(model.predict(X), model.labels_)
    assert model.score(X) == pytest.approx(-model.cost_)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("musk1", 0.554),
        ("mutagenesis1", 0.686),
        ("mutagenesis2", 0.643),
        ("elephant", 0.595),
        ("ucsb_breast", 0.672),
    ],
)
def test_ic2sacmd_matches_an_independent_implementation(data_folder, name, expected):
    X, truth = paper_set(name)
    labels = MatrixKModes(2, group="bag", init="ic2sacmd").fit_predict(X)
    assert accuracy(truth, labels) == pytest.approx(expected, abs=5e-4)
