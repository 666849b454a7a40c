import numpy as np
import pytest

from roughclust.bags import MatrixKModes

SETS = ["musk1", "mutagenesis1", "mutagenesis2", "elephant", "tiger", "ucsb_breast", "component"]


@pytest.mark.parametrize("name", SETS)
def test_each_bag_set_runs_as_it_comes(load, name):
    X, _, about = load(name)
    model = MatrixKModes(2, group="bag").fit(X)
    assert model.groups_.tolist() == sorted(set(X["bag"]))
    assert len(model.labels_) == about["bags"]
    assert set(model.labels_) == {0, 1}
    assert np.array_equal(model.predict(X), model.labels_)
    assert model.score(X) == pytest.approx(-model.cost_)
