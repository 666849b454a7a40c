"""Models of every family, prior and kind of column, whose files are damaged before they load.

A damaged file must give an error that names it, or a model whose methods work or refuse clearly.
Most cases get a fitting checksum, so that the fields themselves are examined.
"""

import copy
import io
import json
import math
import os
import random
import traceback
import warnings
from contextlib import contextmanager, suppress
from functools import cache

import numpy as np
import pandas as pd
import pytest

import roughclust as rc
from roughclust import runtime
from roughclust._columns.kinds import KINDS
from roughclust._engine.families import FAMILIES
from roughclust._fields import pack
from roughclust._format.document import checksum
from roughclust.exceptions import ModelFileError, RoughclustWarning

N_EXAMPLES = int(os.environ.get("ROUGHCLUST_EXAMPLES", "30"))


def make_table(n=160):
    rng = np.random.default_rng(0)
    segment, size = rng.integers(2, size=n), rng.normal(size=n)

    def pick(*values):
        positions = np.where(rng.random(n) < 0.5, segment, rng.integers(len(values), size=n))
        return np.array(values, object)[positions]

    def dates(pattern):
        seconds = rng.integers(10**8, size=n)
        return pd.to_datetime(seconds, unit="s", origin="2020-01-01").strftime(pattern)

    region = pick("north", "south", "east")
    return pd.DataFrame(
        {
            "customer_id": np.arange(n) // 4 + 7_000_000,
            "email": [f"person{i}@example.com" for i in range(n)],
            "plan": pick("Basic", "Premium", "Team", None, "basic"),
            "channel": pick("web", "shop"),
            "town": [f"town {'abc'[i % 3]}" if i > 5 else f"place {'uvwxyz'[i]}" for i in range(n)],
            "opinion": pick("Disagree", "Agree", "Strongly agree", "Neutral", "Don't know"),
            "age_band": pick("18-24", "25-34", "35-49", "50+"),
            "coded": pick(1, 2, 3).astype(int),
            "newsletter": pick("yes", None),
            "brands": pick("ash;elm", "elm", "oak;ash", "oak", None),
            **{f"region_{name}": (region == name).astype(int) for name in sorted(set(region))},
            "height": np.where(rng.random(n) < 0.1, np.nan, 170 + 9 * size + 20 * segment),
            "mass": [f"{x:.1f} kg" for x in 70 + 8 * size + rng.normal(size=n)],
            "income": [f"${x:,.2f}" for x in np.exp(9 + segment + rng.normal(size=n))],
            "spend": np.where(rng.random(n) < 0.5, 0, rng.exponential(50, n).round(2)),
            "joined": dates("%d/%m/%y"),
            "woke": dates("%H:%M"),
            "day": pick(*pd.date_range("2024-01-01", periods=3).date),
            "gift": [f"gift {i % 25 if i < 120 else i}" for i in range(n)],
            "country": "Norway",
            "blank": np.nan,
            "note": pick("a", "b"),
            "w": rng.uniform(0.5, 2, n),
        }
    )


TABLE = make_table()
FEW = ["plan", "opinion", "brands", "height", "joined"]
COVARIATES = ["channel", "brands", "mass", "age_band", "country", "spend", "region_east"]


def fit_model(name):
    declared = rc.read(
        TABLE, labels={"coded": "How often?"}, value_labels={"coded": {1: "A", 2: "B", 3: "C"}}
    )
    every = {"ignore": ["note", "customer_id"], "multi": {"brands": ";"}, "categorical": ["day"]}
    few = {"use": FEW, "multi": {"brands": ";"}}
    objects = {"group": "customer_id", "use": ["plan", "opinion", "height", "gift"]}
    together = [["plan", "channel", "income"], ["height", "mass"]]
    models = {
        "latent": rc.LatentClass(2, together=together, **every),
        "covariates": rc.LatentClass(
            2, use=["plan", "opinion", "height"], covariates=COVARIATES, multi={"brands": ";"}
        ),
        "prototypes": rc.KPrototypes(3, missing={"plan": "level"}, **every),
        "modes": rc.KModes(2, init=rc.Cao(), feature_weights={"plan": 2}, **every),
        "representatives": rc.KRepresentatives(2, scale=None, **few),
        "ng": rc.FuzzyKModes(2, variant="ng", **few),
        "front": rc.MOFCentroids(2, population_size=4, max_iter=3, **few),
        "latent objects": rc.LatentClass(2, **objects),
        "matrix": rc.MatrixKModes(2, **objects),
    }
    if name == "short form":
        return rc.short_form(fit_model("prototypes"), declared, n_columns=3).model
    weights = rc.survey_weights("w") if name == "latent" else None
    return models[name].fit(declared, sample_weight=weights)


NAMES = ["latent", "covariates", "prototypes", "modes", "representatives", "ng", "front"]
NAMES += ["latent objects", "matrix", "short form"]


@pytest.fixture(autouse=True)
def _without_our_warnings():
    warnings.simplefilter("ignore", RoughclustWarning)


@cache
def saved(name):
    file = io.BytesIO()
    fit_model(name).save(file, metadata={"run": 17, "tags": ["a", None]})
    return file.getvalue()


def as_file(data):
    file = io.BytesIO(data)
    file.name = "damaged.json"
    return file


def signed(document):
    try:
        document["sha256"] = checksum(document)
    except ValueError:  # NaN has no checksum
        document["sha256"] = ""
    return json.dumps(document).encode()


def places(holder, path=()):
    """Yield the path of every value. Of a list of plain values, only the ends are yielded."""
    if isinstance(holder, dict):
        keys = list(holder)
    elif isinstance(holder, list) and holder:
        keys = range(len(holder)) if isinstance(holder[0], dict) else sorted({0, len(holder) - 1})
    else:
        keys = []
    for key in keys:
        yield (*path, key)
        yield from places(holder[key], (*path, key))


def value_at(document, path):
    for key in path:
        document = document[key]
    return document


DROPPED = object()
NUMBERS = [0, -1, 1, 2, 255, 0.5, 5e-324, 1e-300, 1e-13, 1e6, 1e12, 1e19, 1e39, 1e308, -1e308]
NUMBERS += [10**400, math.nan]
OTHERS = [DROPPED, None, True, False, "", "x", "\ud800", 7, 0.5, [], {}, [[]], ["x"], [None]]
OTHERS += [{"tuple": [1]}, {"date": "0001-01-01"}, {"datetime": "9999-12-31T23:59:59-12:00"}]
OTHERS += [{"time": "01:00+02:00"}, {"microseconds": 10**19}, {"packed": "eJwDAAAAAAE="}]


def filled(value, number):
    return [filled(item, number) for item in value] if isinstance(value, list) else number


def holds_numbers(value):
    if isinstance(value, list):
        return bool(value) and all(map(holds_numbers, value))
    return type(value) in (int, float)


def replacements(old, namesakes):
    """Return values to put in place of `old`. `namesakes` are those of fields of the same name."""
    values = [*OTHERS, *namesakes]
    if type(old) in (int, float):
        values += NUMBERS
    if isinstance(old, list) and old:
        values += [old[1:], old[:1], old + old[:1], old[::-1], old[:1] * len(old), old * 150]
        if holds_numbers(old):
            values += [filled(old, number) for number in NUMBERS]
            values += [pack(np.full(np.shape(old), x)) for x in (1.0, math.nan)]
    return values


@cache
def values_by_field():
    """Return a few of the values that each field has in any of the models."""
    by_field = {}
    for document in map(json.loads, map(saved, NAMES)):
        for path in places(document):
            if isinstance(path[-1], str):
                value = value_at(document, path)
                by_field.setdefault(path[-1], {})[json.dumps(value)] = value
    return {field: list(values.values())[:16] for field, values in by_field.items()}


def put(document, path, value):
    holder = value_at(document, path[:-1])
    if value is DROPPED:
        del holder[path[-1]]
    else:
        holder[path[-1]] = copy.deepcopy(value)


@contextmanager
def clear_refusals():
    """Let pass only an error that we raise ourselves, and not one from NumPy or Python."""
    try:
        yield
    except (ValueError, TypeError) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        if not ("roughclust" in frame.filename and frame.line.startswith("raise ")):
            raise


def assert_labels(model, rows):
    labels = model.predict(rows)
    assert ((labels >= -1) & (labels < len(model.cluster_names_))).all()


def assert_probabilities(model, rows):
    if hasattr(model, "predict_proba"):
        np.testing.assert_allclose(model.predict_proba(rows).sum(axis=1), 1, atol=1e-3)


def assert_outlier_scores(model, rows):
    assert not np.isnan(model.outlier_scores(rows)[model.predict(rows) >= 0]).any()


def assert_saves(model, rows):
    model.save(file := io.BytesIO())
    try:
        rc.load(as_file(file.getvalue()))
    except ModelFileError as error:
        raise AssertionError("What was saved does not load.") from error


SCORER_USES = [
    assert_labels,
    assert_probabilities,
    lambda model, rows: model.assign(rows, errors="label"),
    lambda model, rows: str(model.check(rows)),
    lambda model, rows: model.to_sql("customers", name=True),
]
ESTIMATOR_USES = [
    assert_outlier_scores,
    assert_saves,
    lambda model, rows: str(model.explain(rows[:4])),
    lambda model, rows: (str(model.describe()), str(model.schema_), model.cluster_centers_),
]


def assert_works_or_is_refused(data):
    for load, uses in (runtime.load, SCORER_USES), (rc.load, ESTIMATOR_USES):
        try:
            model = load(as_file(data))
        except ModelFileError as error:
            assert "damaged.json" in str(error)  # noqa: PT017
            continue
        for use in uses:
            with clear_refusals():
                use(model, TABLE[:40])


def damage_fields(document, rng):
    """Replace a field, swap two neighbours, or make several numbers of one part extreme."""
    paths = [path for path in places(document) if path != ("sha256",)]
    path = rng.choice(paths)
    old, way = value_at(document, path), rng.choice(["replace", "swap", "numbers", "numbers"])
    if way == "replace":
        put(document, path, rng.choice(replacements(old, values_by_field().get(path[-1], []))))
    elif way == "swap":
        other = rng.choice([other for other in paths if other[:-1] == path[:-1]])
        put(document, path, value_at(document, other))
        put(document, other, old)
    else:
        numeric = [path for path in paths if holds_numbers(value_at(document, path))]
        part = rng.choice([path[:2] for path in numeric if len(path) > 3])
        near = [path for path in numeric if path[:2] == part or path[:2] == ("clusters", "sizes")]
        for path in rng.choices(near, k=rng.randint(1, 3)):
            number = rng.choice([0, 0, 1, 1, 1e-300, 1e-13, 1e6, 1e12, 1e39, 1e300])
            put(document, path, filled(value_at(document, path), number))


def damage_bytes(data, rng):
    """Overwrite, drop or repeat some bytes. Repeating from comma to comma can repeat a key."""
    start = rng.randrange(len(data))
    if rng.random() < 0.5:
        start = data.find(b",", start)
        end = data.find(b",", start + 1)
    else:
        end = start + rng.choice([1, 1, 2, 50, len(data)])
    middle = rng.choice([b"", 2 * data[start:end], rng.randbytes(1), b"0", b"-", b"e99", b"."])
    return data[:start] + middle + data[end:]


def damaged(name, seed):
    rng = random.Random(f"{name} {seed}")
    if seed % 3:
        damage_fields(document := json.loads(saved(name)), rng)
        return signed(document)
    data = damage_bytes(saved(name), rng)
    with suppress(ValueError):  # most are no JSON any more
        return signed(json.loads(data)) if rng.random() < 0.8 else data
    return data


def test_the_models_hold_every_family_and_kind_of_column():
    documents = [json.loads(saved(name)) for name in NAMES]
    families = {family["name"] for d in documents for family in d["clusters"]["families"]}
    assert families == {family.name for family in FAMILIES}
    roles = {column["role"] for document in documents for column in document["columns"]}
    assert roles == {kind.saved_role or kind.role for kind in KINDS}


@pytest.mark.parametrize("name", NAMES)
def test_a_damaged_file_gives_a_working_model_or_a_clear_error(name):
    assert_labels(rc.load(as_file(saved(name))), TABLE)
    for seed in range(N_EXAMPLES // 2):
        print(f"seed {seed}")  # which pytest shows after a failure
        assert_works_or_is_refused(damaged(name, seed))


def with_field(name, path, value):
    put(document := json.loads(saved(name)), path, value)
    return as_file(signed(document))


@pytest.mark.parametrize("load", [rc.load, runtime.load])
@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("clusters", "names"), ["Loyal", "Loyal"]),
        (("clusters", "sizes"), [1e-300, 1e-300]),
        (("clusters", "families", 3, "correlations"), [[0.5], [-1]]),
        (("table", "grammar", "gaps_among_words"), ["\ud800"]),
    ],
)
def test_a_field_that_would_fail_later_is_refused_at_once(load, path, value):
    with pytest.raises(ModelFileError, match=rf"damaged\.json.*{path[-1]} must be"):
        load(with_field("latent", path, value))


def test_a_name_that_no_data_frame_takes_gives_centres_as_an_array():
    model = rc.load(with_field("ng", ("columns", 2, "name"), "\ud800"))
    assert isinstance(model.cluster_centers_, np.ndarray)


def test_metadata_that_is_nested_too_deeply_is_refused_by_save():
    metadata = {}
    metadata["itself"] = metadata
    with pytest.raises(ValueError, match="metadata is nested too deeply"):
        rc.load(as_file(saved("ng"))).save(io.BytesIO(), metadata=metadata)
