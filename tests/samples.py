"""Made-up tables, and one way to make every kind of model."""

import numpy as np
import pandas as pd

from examples.customers import make_customers
from roughclust import MatrixKModes
from roughclust._models.base import model_types

NAMES = list(model_types())
IDS = ["customer_id", "email"]


def customers(name, n=600, seed=0, **options):
    """For MatrixKModes, each customer_id has about three rows of one segment."""
    table, truth = make_customers(n, seed, **options)
    if name == "MatrixKModes":
        table["customer_id"] = (
            7_000_000 + 100_000 * truth + pd.Series(truth).groupby(truth).cumcount() // 3
        )
    return table


def make(name, k=4, **parameters):
    if name == "MatrixKModes":
        return MatrixKModes(k, **{"group": "customer_id", "ignore": ["email"], **parameters})
    return model_types()[name](k, **{"ignore": IDS, **parameters})


def agreement(a, b):
    return np.mean(np.asarray(a) == np.asarray(b))
