import gzip
import io
import json
import os
import stat
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import samples
from samples import IDS, customers, make
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import roughclust as rc
from roughclust import load
from roughclust._format import document
from roughclust._weighting.column_weights import WEIGHTINGS
from roughclust.exceptions import IdentifierWarning, ModelFileError
from roughclust.seeding import SEEDERS


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def reloaded(model, path):
    model.save(path)
    return load(path)


def test_a_loaded_model_is_the_saved_one(name, fitted, path):
    model, new = fitted(name), customers(name, seed=1)
    loaded = reloaded(model, path)
    assert type(loaded) is type(model)
    for method in ("predict", "transform", "score", "predict_proba", "score_samples"):
        if hasattr(model, method):
            np.testing.assert_array_equal(getattr(loaded, method)(new), getattr(model, method)(new))
    assert loaded.get_params() == model.get_params()
    assert loaded.schema_.columns == model.schema_.columns
    assert (loaded.cost_, loaded.n_iter_) == (model.cost_, model.n_iter_)
    assert repr(loaded.cluster_centers_) == repr(model.cluster_centers_)
    assert str(loaded.describe()) == str(model.describe())
    assert loaded.check(new.assign(plan="?")) == model.check(new.assign(plan="?"))
    np.testing.assert_array_equal(loaded.refit(new).labels_, model.refit(new).labels_)
    before = path.read_bytes()
    loaded.save(path)
    assert path.read_bytes() == before


def test_the_file_holds_nothing_of_single_rows(name, fitted, path):
    loaded = reloaded(fitted(name), path)
    text, table = path.read_text(), customers(name)
    assert "example.com" not in text
    numbers = set()
    json.loads(text, parse_int=lambda digits: numbers.add(int(digits)))
    assert not numbers & set(table["customer_id"])
    assert not any(hasattr(loaded, key) for key in ("labels_", "memberships_", "groups_"))


def test_given_centres_and_found_identifiers_stay_out(path):
    table = customers("KPrototypes")
    with pytest.warns(IdentifierWarning):
        model = rc.KPrototypes(4, init=table.iloc[:4]).fit(table)
    loaded = reloaded(model, path)
    assert loaded.init == "auto"
    assert not any(str(cell) in path.read_text() for cell in table[IDS].iloc[:4].to_numpy().flat)
    np.testing.assert_array_equal(loaded.predict(table), model.labels_)


@pytest.mark.parametrize(
    "model",
    [
        rc.KModes(3, init=rc.IniWeight(d=0.9), feature_weights=rc.EntropyWeighting(0.7)),
        rc.KModes(np.int64(3), missing="level", random_state=np.random.default_rng(1)),
        rc.KPrototypes(3, init=rc.IKPODD(0.2), scale=None, feature_weights={"age": np.float32(2)}),
        rc.KPrototypes(3, scale="minmax", categorical=pd.Index(["store"]), numeric=range(9, 11)),
        rc.KRepresentatives(3, gamma=0, feature_weights=pd.Series({"plan": 3}), numeric=("age",)),
        rc.LatentClass(3, smoothing=0, missing="level", feature_weights=np.linspace(0, 2, 13)),
        rc.FuzzyKModes(3, variant="ng", categorical=np.arange(13) == 7),
        rc.KModes(1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_parameters_survive(model, path):
    table = customers("", 300)
    weights = np.random.default_rng(0).random(len(table))
    model = clone(model).set_params(ignore=IDS).fit(table, sample_weight=weights)
    loaded = reloaded(model, path)
    np.testing.assert_array_equal(loaded.transform(table), model.transform(table))
    if isinstance(model.random_state, int):
        again = clone(loaded).fit(table, sample_weight=weights)
        np.testing.assert_array_equal(again.labels_, model.labels_)


@pytest.mark.parametrize("method", [*SEEDERS.values(), *WEIGHTINGS.values()])
def test_every_seeder_and_weighting_can_be_named(method, path):
    parameter = "init" if method in SEEDERS.values() else "feature_weights"
    model = make("KModes", **{parameter: method()}).fit(customers("", 100))
    assert type(getattr(reloaded(model, path), parameter)) is method


def test_levels_and_names_keep_their_types(path):
    noon = datetime(2024, 1, 31, 12, 0, 0, 5)
    pairs = {
        "text": ["01234", "Süd \ud800\n"],
        7: [2**70 + 1, 2**70],
        ("a", 1): [0.1, 1e300],
        1.5: [True, False],
        noon: [date(2024, 1, 31), date(1, 1, 1)],
        "moments": [noon, noon + timedelta(1)],
        "instants": [noon.replace(tzinfo=UTC), datetime(2000, 1, 1, tzinfo=UTC)],
        "durations": [timedelta(microseconds=-1), timedelta(days=90_000)],
        "mixed": [10, "ten"],
    }
    rows = [{key: pair[i % 2] for key, pair in pairs.items()} for i in range(6)]
    model = rc.KModes(2, categorical=list(pairs)).fit(rows)
    loaded = reloaded(model, path)
    assert repr(loaded.schema_.columns) == repr(model.schema_.columns)
    np.testing.assert_array_equal(loaded.transform(rows), model.transform(rows))


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table, None])
def test_centres_come_in_the_kind_of_table_that_was_fitted(container, path):
    rng = np.random.default_rng(0)
    columns = {"wide": rng.integers(300, size=2000), "a": rng.integers(3, size=2000)}
    columns |= {"same": np.ones(2000, int), "x": rng.random(2000)}
    X = container(columns) if container else np.column_stack(list(columns.values()))
    model = rc.KRepresentatives(3, categorical=[0, 1]).fit(X)
    loaded = reloaded(model, path)
    assert type(loaded.cluster_centers_) is type(X)
    np.testing.assert_array_equal(loaded.transform(X), model.transform(X))


def test_ties_fall_as_they_did(path):
    rows = [["a", "x"]] * 2 + [["b", "y"]] * 3 + [["c", "z"]] * 5
    ties = [["a", "y"], ["a", "z"], ["b", "z"]]
    outcomes = set()
    for seed in range(8):
        model = rc.KModes(3, init="random", n_init=1, random_state=seed).fit(rows)
        assert reloaded(model, path).predict(ties).tolist() == model.predict(ties).tolist()
        outcomes.add(tuple(model.predict(ties)))
    assert len(outcomes) > 1


def test_another_solution_of_the_front_can_be_adopted(path):
    table = customers("")
    model = make("MOFCentroids").fit(table)
    loaded, last = reloaded(model, path), len(model.pareto_front_) - 1
    assert (loaded.pareto_front_, loaded.solution_) == (model.pareto_front_, model.solution_)
    np.testing.assert_array_equal(
        loaded.adopt(last, table).memberships_, model.adopt(last, table).memberships_
    )


def test_a_failed_save_leaves_the_old_file(fitted, path, monkeypatch):
    path.write_text("old")

    def fail(_):
        raise OSError("No space left")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        fitted("KModes").save(path)
    with pytest.raises(NotFittedError):
        rc.KModes().save(path)
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [(path.name, "old")]


def test_packed_numbers_load_as_they_were(name, fitted, path, monkeypatch):
    monkeypatch.setattr(document, "_MOST_PLAIN", 0)
    fitted(name).save(path)
    assert '"packed"' in path.read_text()
    rows = samples.customers(name)
    assert np.array_equal(load(path).transform(rows), fitted(name).transform(rows))


def test_a_model_of_millions_of_clusters_by_levels_is_saved(path):
    X = np.arange(60_000).reshape(-1, 2) * 7 % 29_989
    model = rc.KRepresentatives(60, categorical=[0, 1], init=X[:60]).fit(X)
    model.save(path)
    assert np.array_equal(load(path).predict(X), model.labels_)


@pytest.mark.posix
def test_saving_keeps_links_and_permissions(fitted, path):
    path.touch(0o600)
    link = path.with_name("latest.json")
    link.symlink_to(path)
    fitted("KModes").save(str(link))
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert type(load(path)) is rc.KModes


def test_what_cannot_be_saved_is_refused(fitted, path):
    class Mine(rc.KModes):
        pass

    with pytest.raises(TypeError, match="Mine"):
        Mine(2).fit([["a"], ["b"]]).save(path)
    with pytest.raises(FileNotFoundError, match=r"model\.json"):
        fitted("KModes").save(path.parent / "absent" / path.name)
    with pytest.raises(OSError, match="folder"):
        fitted("KModes").save(path.parent)


def test_file_objects_get_the_bytes_of_a_file_and_stay_open(fitted, path):
    model, file = fitted("LatentClass"), io.BytesIO()
    model.save(file)
    model.save(path)
    assert file.getvalue() == path.read_bytes()
    with pytest.raises(ModelFileError, match="rewound"):
        load(file)
    file.seek(0)
    np.testing.assert_array_equal(load(file).predict(customers("")), model.labels_)
    assert not file.closed
    with gzip.open(path, "wb") as zipped:
        model.save(zipped)
    with gzip.open(path) as zipped:
        assert load(zipped).cost_ == model.cost_


def test_what_is_no_file_of_bytes_is_refused(fitted, path):
    with pytest.raises(TypeError, match="'wb'"):
        fitted("KModes").save(io.StringIO())
    with pytest.raises(TypeError, match="BytesIO"):
        load(b"{}")
    path.write_text("{")
    with path.open("rb") as file, pytest.raises(ModelFileError, match=r"model\.json"):
        load(file)


def test_the_same_fit_gives_the_same_bytes(name, fitted):
    first, second = io.BytesIO(), io.BytesIO()
    fitted(name).save(first, metadata={"run": 17})
    make(name).fit(customers(name)).save(second, metadata={"run": 17})
    assert first.getvalue() == second.getvalue()


def test_metadata_stays_until_it_is_replaced_or_the_model_is_fitted_again(fitted, path):
    model = fitted("KModes")
    model.save(path, metadata={"run": np.int64(17), "columns": {"é": (1.5, None, True)}})
    assert model.metadata_ == {}
    loaded = reloaded(load(path).name_clusters({0: "First"}), path)
    assert loaded.metadata_ == {"run": 17, "columns": {"é": [1.5, None, True]}}
    assert loaded.package_version_ == rc.__version__
    assert loaded.refit(customers("")).metadata_ == {}
    loaded.save(path, metadata={})
    assert load(path).metadata_ == {}


@pytest.mark.parametrize("value", [date(2024, 1, 31), np.nan, {10: "a", 9: "b"}, b"x", {1}])
def test_metadata_that_would_not_come_back_is_refused(value, fitted, path):
    with pytest.raises(ValueError, match=r"metadata\['a'\]\[0\] is"):
        fitted("KModes").save(path, metadata={"a": [value]})
    assert not path.exists()


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_file_has_no_version_or_metadata(version):
    loaded = load(Path(__file__).with_name(f"version{version}") / "LatentClass.json")
    assert (loaded.package_version_, loaded.metadata_) == (None, {})
