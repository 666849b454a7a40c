import numpy as np
import pytest

import roughclust as rc
from benchmarks.tables import planted

HARD = [rc.KModes, rc.KPrototypes, rc.KRepresentatives]


@pytest.fixture(params=HARD)
def hard_type(request):
    return request.param


@pytest.fixture
def table():
    return planted(400, 3, 6, 2, n_levels=4, keep=0.7, shares=[0.2, 0.5, 0.3])


@pytest.fixture
def frame(table):
    """Six text columns and two numeric ones, with a few gaps."""
    X = table.mixed()
    return X.mask(np.random.default_rng(0).random(X.shape) < 0.04)
