"""A matrix, whose alike columns are decided once, means what its columns mean one by one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import roughclust as rc
from roughclust._columns.copies import find_copies
from roughclust._columns.schema import Schema
from roughclust._core.few_values import GAP, OTHER, TYPES, as_bytes
from roughclust._sources import open_input

pytestmark = pytest.mark.filterwarnings("ignore::roughclust.exceptions.RoughclustWarning")

SCALES = [
    [0, 1],
    [0, 1, 2],
    [1, 2, 3, 4, 5],
    [1, 2, 3, 4, 5, 9],
    [1, 2, 3, 4, 5, 6, 7, 9],
    [0, 1, 2, -1],
    [1, np.nan],
    [1, 2, 3, np.nan],
    [3],
    [0.5, 1.5, 100],
    range(16),
    range(30),
]


def survey(seed, n_rows=160):
    """Eight columns on each of five scales. Some follow the classes in steps, and some jump."""
    rng = np.random.default_rng(seed)
    classes, columns = rng.integers(3, size=n_rows), []
    for scale in np.repeat(rng.choice(len(SCALES), 5), 8):
        values = np.array(SCALES[scale], float)
        values = rng.permutation(values) if rng.random() < 0.3 else values
        steps = np.where(rng.random(n_rows) < 0.7, classes, rng.integers(len(values), size=n_rows))
        columns.append(values[steps % len(values)])
    columns[-1] = columns[-2]
    return np.array(columns)[rng.permutation(40)].T


@given(
    st.integers(0, 2**32),
    st.sampled_from([rc.KModes, rc.KPrototypes, rc.LatentClass]),
    st.sampled_from([{}, {"init": "cao"}, {"ignore": [0, 1]}, {"feature_weights": "entropy"}]),
    st.booleans(),
)
def test_a_matrix_is_read_as_its_columns(seed, model_type, parameters, is_weighted):
    matrix, names = survey(seed), [f"q{j}" for j in range(39)] + ["store_id"]
    weights = 1 + np.arange(len(matrix)) % 3 if is_weighted else None
    together, apart = (
        model_type(3, n_init=1, **parameters).fit(X, sample_weight=weights)
        for X in (pd.DataFrame(matrix, columns=names), dict(zip(names, matrix.T, strict=True)))
    )
    assert together.schema_ == apart.schema_
    assert together.cost_ == apart.cost_
    assert (together.labels_ == apart.labels_).all()


@pytest.mark.parametrize("model_type", [rc.KModes, rc.LatentClass])
@pytest.mark.parametrize("dtype", [bool, "i1", "f4"])
def test_a_wide_fit_spells_out_no_column(model_type, dtype, monkeypatch):
    X = np.random.default_rng(0).integers(3, size=(100, 3000)).astype(dtype)
    X[:, 7] = X[:, 0]
    placed, place = [], Schema._placed
    monkeypatch.setattr(Schema, "_placed", lambda *a: placed.append(a) or place(*a))
    model = model_type(2, n_init=1).fit(X)
    assert len(placed) < 300
    assert [model.schema_[j].vote for j in (0, 1, 7)] == [0.5, 1, 0.5]
    assert (model.predict(X) == model.labels_).all()
    assert len(find_copies(open_input(X).frame, ())[0].positions) == 2999


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("order", "CF")
def test_bytes_tell_small_whole_numbers_apart(dtype, order):
    numbers = np.random.default_rng(0).integers(-20, 60, size=(70, 40))
    matrix = np.array(numbers, order=order).astype(dtype)
    if dtype.kind == "f":
        matrix[:3, 0] = np.nan, 0.5, np.inf
    exact = matrix.astype(float)
    is_small = (exact >= -16) & (exact < 46) & (exact == np.floor(exact))
    expected = np.where(is_small, exact + 16, np.where(np.isnan(exact), GAP, OTHER)).astype(int).T
    cells, sets = as_bytes(matrix)
    assert (cells == expected).all()
    assert sets.tolist() == [sum(1 << byte for byte in set(own)) for own in expected.tolist()]
