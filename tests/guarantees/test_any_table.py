"""Odd tables thrown at every estimator: the only outcomes are a valid result or a clear error.

ROUGHCLUST_TABLES sets how many are tried, and ROUGHCLUST_FIRST_TABLE the first seed.
"""

import os
import pickle
import warnings
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import roughclust as rc
from roughclust.exceptions import RoughclustWarning

POOLS = {
    "text": ["a", "b", "", " ", "é", "e\u0301", "🙂", "\0", "x" * 40, "$<&", "\u202e", "10", "1e3"],
    "digits": [f"{i:03}" for i in range(30)] + ["3.5", "n/a", "inf", "²"],
    "flags": [True, False],
    "small": [-1, 0, 1, 2, 3],
    "large": [-(2**63), 2**63 - 1, 2**53 + 1, 0],
    "real": np.random.default_rng(0).lognormal(size=50).tolist(),
    "huge": [1.7e308, -1.7e308, 1e300, 1.0, 0.0, 1e154],
    "tiny": [5e-324, -5e-324, 1e-310, 1e-300, 3e-300, 0.0, -0.0],
    "close": [0.3, 0.1 + 0.2, 1e16, 1e16 + 2],
    "infinite": [1.0, 2.0, np.inf],
    "decimal": [Decimal("1.10"), Decimal("-2"), Decimal("1" * 30)],
    "day": [date(1, 1, 1), date(2024, 2, 29), date(9999, 12, 31)],
    "moment": [datetime(1970, 1, 1), datetime(2024, 1, 1, 12, 0, 0, 1)],
    "instant": [datetime(2001, 1, 1, tzinfo=UTC), datetime(2024, 1, 1, tzinfo=UTC)],
    "wait": [timedelta(0), timedelta(-3), timedelta(microseconds=1)],
    "clock": [time(1), time(2, 30)],
    "bytes": [b"a", b"\xff\xfe", b""],
    "nested": [[1], [1, 2]],
    "anything": [1, "1", 2.5, True, b"x", date(2020, 1, 1), UUID(int=1), 10**400, "\ud800"],
}
DTYPES = ["?", "i1", ">i2", "u4", ">u8", "i8", "f2", "f4", ">f8", "g", "c8", "U3", ">U2", "S2", "O"]
DTYPES += ["M8[D]", ">M8[ns]", "M8[Y]", "m8[s]"]
MODELS = [rc.KModes, rc.KPrototypes, rc.KRepresentatives, rc.LatentClass, rc.FuzzyKModes]
MODELS += [rc.FuzzyCentroids, rc.MOFCentroids, rc.multiobjective.GAFCentroids]
MODELS += [
    rc.multiobjective.NSGAFMC,
    rc.MatrixKModes,
    rc.EntropyWeighting,
    rc.NeighborhoodWeighting,
]
INITS = ["auto"] * 4 + [
    "random",
    "huang",
    "cao",
    "ini-weight",
    "ikp-odd",
    "wu",
    "bai",
    "khan-ahmad",
]
CLEAR = ("Column", "n_clusters", "No column", "Complex data", "feature_weights", "sample_weight")


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_array(rng, n_rows, n_columns):
    whole = rng.integers(pick(rng, [1, 3, 100]), size=(2 * n_rows, 2 * n_columns))
    X = np.asarray(whole.astype(pick(rng, DTYPES)), order=pick(rng, "CF"))
    X = pick(
        rng, [X[:n_rows, :n_columns], X[::-2, ::2], np.broadcast_to(X[0, ::2], X[::2, ::2].shape)]
    )
    if X.dtype != object and rng.random() < 0.2:  # one byte off its alignment
        X = np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)
    X.flags.writeable = False
    return np.ma.array(X, mask=rng.random(X.shape) < 0.3) if rng.random() < 0.2 else X


def random_column(rng, n_rows, kinds):
    pool = POOLS[pick(rng, kinds)]
    pool = [pick(rng, pool) for _ in range(pick(rng, [1, 3, 40]))]
    gaps = pick(rng, [0, 0, 0.2, 0.9, 1])
    return [None if rng.random() < gaps else pick(rng, pool) for _ in range(n_rows)]


def random_table(rng):
    n_rows, n_columns = pick(rng, [1, 2, 5, 12, 30, 30, 260]), pick(rng, [1, 1, 2, 3, 5])
    container = pick(rng, ["array", "rows", "objects", "pandas", "arrow", "polars"])
    if container == "array":
        return random_array(rng, n_rows, n_columns)
    kinds = list(POOLS) if container in ("rows", "objects") else list(POOLS)[:-1]
    columns = {f"c{j}": random_column(rng, n_rows + 1, kinds) for j in range(n_columns)}
    if container == "rows":
        return list(zip(*columns.values(), strict=True))[1:]
    if container == "objects":
        return pd.DataFrame(columns, dtype=object)[1:]
    table = pa.table(columns)
    for j, column in enumerate(table.columns):
        if pa.types.is_string(column.type) and rng.random() < 0.5:
            table = table.set_column(j, f"c{j}", column.dictionary_encode())
    cut = rng.integers(1, n_rows + 1)
    table = pa.concat_tables([table[1:cut], table[cut:]])
    if container == "pandas":
        return table.to_pandas(types_mapper=pick(rng, [None, pd.ArrowDtype]))
    return pl.from_arrow(table, rechunk=False) if container == "polars" else table


def random_model(rng):
    model = pick(rng, MODELS)()
    has_objects = isinstance(model, rc.MatrixKModes) or rng.random() < 0.3
    options = {
        "n_clusters": [1, 2, 2, 3],
        "init": INITS[:5] if has_objects else INITS,
        "n_init": [1, 2],
        "missing": ["skip", "level"],
        "scale": ["auto", "auto", "minmax", "standard", None],
        "feature_weights": [None, None, "entropy", "neighborhood"],
        "categorical": [None, None, None, [-1]],
        "group": [0 if has_objects else None],
        "population_size": [4],
        "max_iter": [3, 20],
    }
    known = model.get_params()
    return model.set_params(**{n: pick(rng, v) for n, v in options.items() if n in known})


def outcome(seed):
    rng = np.random.default_rng(seed)
    X, model = random_table(rng), random_model(rng)
    is_weighted = rng.random() < 0.2 and getattr(model, "group", None) is None
    weights = rng.choice([0, 1e-9, 0.3, 1, 1e9], len(X)) if is_weighted else None
    try:
        model.fit(X, sample_weight=weights)
    except (ValueError, TypeError) as error:
        if not any(word.lower() in str(error).lower() for word in CLEAR) or "kernel" in str(error):
            raise
        return "refused"
    if not hasattr(model, "labels_"):
        assert np.isfinite([model.entropy_, *model.weights_]).all()
        return "fitted"
    assert np.isfinite(model.cost_)
    assert set(model.labels_) <= set(range(-1, model.n_clusters))
    assert (model.predict(X) == model.labels_).all()
    assert np.isfinite(model.transform(X)).all()
    assert len(model.cluster_centers_) == model.n_clusters
    assert str(model.describe())
    assert np.isfinite(scores := model.outlier_scores(X)).all()
    assert np.allclose(
        model.explain_outliers(X).scores, scores, 1e-2, 1e-2 * model.feature_weights_.sum()
    )
    assert (pickle.loads(pickle.dumps(model)).transform(X) == model.transform(X)).all()
    if hasattr(model, "predict_proba"):
        assert np.allclose(model.predict_proba(X).sum(axis=1), 1)
    return "fitted"


@pytest.mark.parametrize("part", range(4))
def test_any_table_gives_a_result_or_a_clear_error(part):
    first = int(os.environ.get("ROUGHCLUST_FIRST_TABLE", "0"))
    outcomes, failures = [], {}
    for seed in range(first + part, first + int(os.environ.get("ROUGHCLUST_TABLES", "1200")), 4):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RoughclustWarning)
            try:
                outcomes.append(outcome(seed))
            except Exception as error:
                failures.setdefault(repr(error)[:200], seed)
    assert failures == {}
    assert outcomes.count("fitted") > len(outcomes) / 3
