"""Files of released formats, and files that are not what `save` wrote."""

import json
import math
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roughclust import load
from roughclust._format.document import checksum
from roughclust.exceptions import ModelFileError, RoughclustWarning

# Never rewrite these files: they stand for the ones that users have.
VERSION_1 = Path(__file__).with_name("version1")
ROWS = pd.read_csv(VERSION_1 / "rows.csv", parse_dates=["joined"])
VERSION_2 = VERSION_1.with_name("version2")
ROWS_2 = pd.read_csv(VERSION_2 / "rows.csv", dtype=str, keep_default_na=False)
NAMES_2 = sorted(path.stem for path in VERSION_2.glob("*.json") if path.stem[0].isupper())
VERSION_3 = VERSION_1.with_name("version3")
ROWS_3 = pd.read_csv(VERSION_3 / "rows.csv", dtype=str, keep_default_na=False)
NAMES_3 = sorted(path.stem for path in VERSION_3.glob("*.json") if path.stem[0].isupper())


def read(name, folder=VERSION_1):
    return json.loads((folder / f"{name}.json").read_text("utf-8"))


def write(path, document):
    """With a fitting checksum, so that the fields themselves are examined."""
    try:
        document["sha256"] = checksum(document)
    except ValueError:  # NaN has no checksum
        document["sha256"] = ""
    path.write_text(json.dumps(document))
    return path


def contains(whole, part):
    if isinstance(part, dict):
        return all(key in whole and contains(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(contains, whole, part))
    return whole == part


def lasting_fields(document):
    """Without those that version 3 says in another way, or that only a fit needs."""
    for key in "sha256", "version":
        del document[key]
    document.pop("package_version", None)  # which names the release that wrote it
    for key in "costs", "bundles", "correlations", "smoothing":
        document["clusters"].pop(key, None)
    for column in document["columns"]:
        column.pop("least_variance", None)
        column.pop("is_in_files", None)
    return document


def test_version_1_opens_whole(name, tmp_path):
    model, expected = load(VERSION_1 / f"{name}.json"), read("expected")[name]
    assert type(model).__name__ == name
    assert model.predict(ROWS).tolist() == expected["labels"]
    np.testing.assert_allclose(model.transform(ROWS)[:3], expected["distances"], 1e-5, 1e-6)
    if "memberships" in expected:
        np.testing.assert_allclose(
            model.predict_proba(ROWS)[:3], expected["memberships"], 1e-4, 1e-6
        )
    model.save(tmp_path / "again.json")
    content = lasting_fields(read(name))
    missing = content["table"].pop("missing")
    content["columns"] = [
        c | {"missing": "skip" if "scale" in c else missing} for c in content["columns"]
    ]
    assert contains(json.loads((tmp_path / "again.json").read_text()), content)


@pytest.mark.parametrize("name", NAMES_2)
def test_version_2_opens_whole(name, tmp_path):
    model, expected = load(VERSION_2 / f"{name}.json"), read("expected", VERSION_2)[name]
    assert model.predict(ROWS_2).tolist() == expected["labels"]
    np.testing.assert_allclose(model.transform(ROWS_2)[:3], expected["distances"], 1e-5, 1e-6)
    outliers = read("outliers", VERSION_2)[name]
    np.testing.assert_allclose(model.outlier_scores(ROWS_2)[:8], outliers, atol=1e-4)
    assert model.cluster_names_[0] == "Größte"
    model.save(tmp_path / "again.json")
    if "packed" not in name:
        assert contains(read("again", tmp_path), lasting_fields(read(name, VERSION_2)))


def test_pickles_of_version_2_score_as_their_files():
    for name, model in pickle.loads((VERSION_2 / "models.pickle").read_bytes()).items():
        saved = load(VERSION_2 / f"{name}.json")
        np.testing.assert_array_equal(model.transform(ROWS_2), saved.transform(ROWS_2))
        assert str(model.describe()) == str(saved.describe())


@pytest.mark.parametrize("name", NAMES_3)
def test_version_3_opens_whole(name, tmp_path):
    pickled = pickle.loads((VERSION_3 / "models.pickle").read_bytes())[name]
    expected = read("expected", VERSION_3)[name]
    for model in pickled, load(VERSION_3 / f"{name}.json"):
        assert model.predict(ROWS_3).tolist() == expected["labels"]
        np.testing.assert_allclose(model.transform(ROWS_3)[:3], expected["distances"], 1e-5, 1e-5)
        outliers = model.outlier_scores(ROWS_3)[:8]
        np.testing.assert_allclose(outliers, expected["outliers"], atol=1e-4)
        assert model.cluster_names_[0] == "Größte"
    assert (model.package_version_, model.metadata_) == ("0.3.0", {"run": 17})
    model.save(tmp_path / "again.json")
    assert contains(read("again", tmp_path), lasting_fields(read(name, VERSION_3)))


def test_version_3_keeps_covariates_and_the_meaning_of_weights():
    model = load(VERSION_3 / "LatentClass-covariates.json")
    summary = model.summary(ROWS_3)  # which would refuse these large weights without their meaning
    assert {effect.column for effect in summary.effects} >= {"channel", "mass", "age_band"}


def test_layout_and_line_ends_may_change(tmp_path):
    text = json.dumps(read("LatentClass"), indent=4, sort_keys=True).replace("\n", "\r\n")
    (tmp_path / "model.json").write_bytes(text.encode("utf-8-sig"))
    assert (
        load(tmp_path / "model.json").predict(ROWS).tolist()
        == read("expected")["LatentClass"]["labels"]
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: b"", "not valid JSON"),
        (lambda data: data[: len(data) // 2], "not valid JSON"),
        (lambda data: b"\x80\x04\x95pickle", "not valid JSON"),
        (lambda data: b"[" * 100_000, "not valid JSON"),
        (lambda data: b"[1, 2]", "not a roughclust model"),
        (lambda data: b'{"name": "package"}', "not a roughclust model"),
        (lambda data: data.replace(b'"version": 1', b'"version": 99'), "newer release"),
        (lambda data: data.replace(b"Premium", b"Premiun"), "checksum"),
    ],
)
def test_a_bad_file_is_named(change, cause, tmp_path):
    (tmp_path / "bad.json").write_bytes(change((VERSION_1 / "KModes.json").read_bytes()))
    with pytest.raises(ModelFileError, match=rf"bad\.json.*{cause}"):
        load(tmp_path / "bad.json")


def test_a_huge_foreign_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.seek(2**33)  # which leaves a hole, where Windows' `truncate` writes zeros
        file.write(b"\0")
    with pytest.raises(ModelFileError, match=r"huge\.json.*not a roughclust model"):
        load(tmp_path / "huge.json")


def place(document, path, value):
    for key in path[:-1]:
        document = document[key]
    document[path[-1]] = value


@pytest.mark.parametrize(
    ("model", "path", "value"),
    [
        ("KModes", ("columns", 2, "modes", 0), 4),  # the code of a skipped gap
        ("KModes", ("columns", 2, "modes", 0), -1),
        ("KModes", ("columns", 2, "modes", 0), 0.5),
        ("KModes", ("columns", 2, "modes"), [0]),
        ("KModes", ("columns", 2, "levels"), ["a", "a", "b", "c"]),
        ("KModes", ("columns", 2, "weight"), -1),
        ("KModes", ("clusters", "tie_order"), [0, 0, 1]),
        ("KModes", ("clusters", "costs"), "k-means"),
        ("KModes", ("model",), "os.system"),
        ("KModes", ("parameters", "init"), {"method": "eval", "parameters": {}}),
        ("KModes", ("parameters", "n_jobs"), "all"),
        ("KPrototypes", ("columns", 9, "means", 0), 1e300),
        ("KPrototypes", ("columns", 9, "scale", "unit"), 0),
        ("LatentClass", ("columns", 9, "variances", 0), 0),
        ("FuzzyCentroids", ("clusters", "fuzziness"), 1),
        ("MatrixKModes", ("clusters", "group"), 2),
    ],
)
def test_what_the_kernels_trust_is_checked(model, path, value, tmp_path):
    document = read(model)
    place(document, path, value)
    field = [key for key in path if isinstance(key, str)][-1]
    with pytest.raises(ModelFileError, match=rf"bad\.json.*{field}"):
        load(write(tmp_path / "bad.json", document))


@pytest.mark.parametrize("costs", ["latent-class", "bags"])
def test_families_that_do_not_suit_the_model_are_refused(costs, tmp_path):
    document = read("KModes")
    document["clusters"]["costs"] = costs
    with pytest.raises(ModelFileError, match=r"bad\.json.*families"):
        load(write(tmp_path / "bad.json", document))


def paths_in(node, path=()):
    """Of a long list of numbers only the ends, so that they do not crowd out the other fields."""
    if isinstance(node, dict):
        keys = list(node)
    elif isinstance(node, list):
        keys = (
            range(len(node))
            if node and isinstance(node[0], dict)
            else {0, len(node) - 1}
            if node
            else []
        )
    else:
        keys = []
    for key in keys:
        yield (*path, key), node[key]
        yield from paths_in(node[key], (*path, key))


NUMBERS = [0, -1, 1, 2, 4, 255, 0.5, 5e-324, 1e-13, 1e12, 1e39, 1e308, -1e308, 10**400, math.nan]
OTHERS = [None, True, "", "numeric", "binned", "constant", "ignored", "date", "level", "polars"]
OTHERS += [[], {}, [[]], {"date": "x"}, {"microseconds": 10**30}, {"tuple": [1]}, {"mapping": [1]}]
OTHERS += ["answers", "pooled", "ranked", "ordered", "tick box", "clock", "instant", "item-mixture"]
OTHERS += [{"packed": "eJwDAAAAAAE="}, {"packed": "AAAA"}, {"packed": 1}]


FILES = [(name, VERSION_1) for name in read("expected")] + [(name, VERSION_2) for name in NAMES_2]


@pytest.mark.parametrize(("name", "folder"), FILES)
@given(data=st.data())
def test_an_altered_file_gives_a_working_model_or_a_clear_error(name, folder, tmp_path, data):
    document = read(name, folder)
    for _ in range(data.draw(st.integers(1, 2))):
        path, old = data.draw(st.sampled_from(list(paths_in(document))))
        choices = NUMBERS if isinstance(old, int | float) else OTHERS
        if isinstance(old, list):
            choices = [old[1:], old + old[:1], old[::-1]]
        value = data.draw(st.sampled_from(choices) | st.sampled_from(NUMBERS + OTHERS))
        place(document, path, json.loads(json.dumps(value)))
    try:
        model = load(write(tmp_path / "altered.json", document))
    except ModelFileError as error:
        assert "altered.json" in str(error)  # noqa: PT017
        return
    assert_works(model, tmp_path, ROWS if folder is VERSION_1 else ROWS_2)


def assert_works(model, folder, rows=ROWS):
    model.save(folder / "again.json")
    assert str(model.describe())
    if any(finding.kind in ("table", "absent", "type") for finding in model.check(rows).problems):
        return  # a model of other columns
    with warnings.catch_warnings(action="ignore", category=RoughclustWarning):
        labels, distances = model.predict(rows), model.transform(rows)
        assert len(model.outlier_scores(rows)) == len(labels)
    assert ((labels >= -1) & (labels < len(model.cluster_centers_))).all()
    assert not np.isnan(distances).any()
