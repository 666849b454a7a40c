import copy
import enum
import io
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from samples import customers, make

import roughclust as rc


class Modules(pickle.Unpickler):
    """Notes the modules that a pickle needs."""

    def __init__(self, data):
        super().__init__(io.BytesIO(data))
        self.modules = set()

    def find_class(self, module, name):
        self.modules.add(module)
        return super().find_class(module, name)


def test_a_pickle_names_only_documented_paths_and_keeps_the_labels(name):
    table = customers(name)
    weighting = rc.EntropyWeighting(ignore=["customer_id", "email"]).fit(table)
    model = make(name, init=rc.Cao(), feature_weights=weighting).fit(table)
    unpickler = Modules(pickle.dumps(model))
    twin = unpickler.load()
    ours = {module for module in unpickler.modules if module.startswith("roughclust")}
    assert ours <= {"roughclust", "roughclust.multiobjective"}
    for attribute in ("labels_", "memberships_", "groups_", "feature_weights_", "cost_"):
        np.testing.assert_array_equal(getattr(twin, attribute, 0), getattr(model, attribute, 0))
    np.testing.assert_array_equal(twin.transform(table), model.transform(table))
    assert twin.feature_weights.schema_ == weighting.schema_


def test_joblib_may_map_the_arrays(fitted, tmp_path):
    model, table = fitted("LatentClass"), customers("")
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    np.testing.assert_array_equal(mapped.predict_proba(table), model.predict_proba(table))


class Name(enum.Enum):
    PLAN = 1


def test_what_a_file_cannot_hold_survives(tmp_path):
    X = pd.DataFrame({Name.PLAN: list("aabb"), pd.Interval(0, 1): list("xxyy")})
    model = rc.KModes(2, init=X[1:3]).fit(X)
    twin = copy.deepcopy(model)
    pd.testing.assert_frame_equal(twin.init, model.init)
    assert twin.predict(X).tolist() == [0, 0, 1, 1]
    with pytest.raises(TypeError, match=r"PLAN.*cannot be saved"):
        model.save(tmp_path / "model.json")
