from functools import cache

import numpy as np
import pandas as pd
import pytest

import roughclust as rc
from examples.customers import make_customers
from roughclust.multiobjective import MOFCentroids

ROW_MODELS = [
    rc.KModes,
    rc.KPrototypes,
    rc.KRepresentatives,
    rc.LatentClass,
    rc.FuzzyKModes,
    rc.FuzzyCentroids,
    MOFCentroids,
]


@pytest.fixture(params=ROW_MODELS)
def model_type(request):
    return request.param


@pytest.fixture(scope="session")
def customers():
    """The customer table without its identifiers."""
    return make_customers(400, seed=1)[0].drop(columns=["customer_id", "email"])


@pytest.fixture(scope="session")
def baskets():
    """Makes a long table of objects in k planted groups, with a noise column and gaps."""

    @cache
    def make(n_objects, k, keep=0.8):
        rng = np.random.default_rng(0)
        owners = np.repeat(np.arange(n_objects), rng.integers(4, 12, n_objects))
        n = len(owners)
        usual = rng.integers(k, size=n_objects)[owners] * 3 + rng.integers(3, size=n)
        return pd.DataFrame(
            {
                "id": owners,
                "product": np.where(rng.random(n) < keep, usual, rng.integers(15, size=n)),
                "day": np.where(owners % 7, rng.choice(["Mon", "Tue", "Wed"], n), None),
            }
        )

    return make
