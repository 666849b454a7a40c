"""Against the figures of an independent NumPy implementation, kept beside the data folder."""

import json

import pytest

import roughclust as rc

CATEGORICAL = [
    "soybean_small",
    "zoo",
    "breast_cancer_wisconsin",
    "mushroom",
    "lung_cancer",
    "votes",
]
MIXED = ["statlog_heart", "heart_failure", "immunotherapy", "australian_credit", "tae"]


@pytest.fixture(scope="module")
def reference(data_folder):
    values = json.loads((data_folder.parent / "reference-values.json").read_text())
    assert (list(values["categorical"]), list(values["mixed"])) == (CATEGORICAL, MIXED)
    return values["categorical"] | values["mixed"]


def close(expected):
    return pytest.approx(expected, abs=1e-9, rel=0)


@pytest.mark.parametrize("name", CATEGORICAL)
def test_categorical(name, load, reference, vector_level):
    (X, truth, about), expected = load(name), reference[name]
    k = about["n_classes"]
    weighting = rc.EntropyWeighting().fit(X)
    assert weighting.entropy_ == close(expected["entropy"])
    assert rc.rough.entropy(X) == close(expected["entropy"])
    assert dict(zip(X, weighting.significance_, strict=True)) == close(expected["significance"])
    assert rc.Cao().select(X, k).tolist() == expected["cao_rows"]
    assert rc.IniWeight().select(X, k).tolist() == expected["ini_weight_rows"]
    model = rc.KModes(k, init="ini-weight", missing="level").fit(X)
    assert model.cost_ == expected["cost"]
    assert round(rc.metrics.accuracy(truth, model.labels_, "majority"), 4) == expected["purity"]


@pytest.mark.parametrize("name", MIXED)
def test_mixed(name, load, reference, vector_level):
    (X, _, about), expected = load(name), reference[name]
    weighting = rc.NeighborhoodWeighting(categorical=about["categorical"]).fit(X)
    assert weighting.entropy_ == close(expected["granular_entropy"])
    assert dict(zip(X, weighting.weights_, strict=True)) == close(expected["weights"])
    seeder = rc.IKPODD(categorical=about["categorical"])
    assert seeder.score_rows(X).mean_numeric_distance == close(expected["mean_numeric_distance"])
    assert seeder.select(X, about["n_classes"]).tolist() == expected["ikp_odd_rows"]
