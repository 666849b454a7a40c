"""Profiles add up, no step changes them, and what a source declares takes effect."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import roughclust as rc
from roughclust._columns.cell_steps import find_distinct_values, read_text, remove_gap_codes
from roughclust._columns.jumps import mark_jumps
from roughclust._columns.kinds import Reading
from roughclust._columns.profile import TableProfile, add_profiles
from roughclust._columns.recognition import decide_columns
from roughclust._reading.reader import profile_columns
from roughclust._reading.survey import sample_parts, with_totals
from roughclust._sources import open_input
from roughclust._sources.declared import Declared
from roughclust._sources.values import Factor, as_factor
from roughclust._workers import Workers

pytestmark = pytest.mark.filterwarnings("ignore::roughclust.exceptions.RoughclustWarning")

READING = Reading(mixed=True, scale="auto", orders_levels=True)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=300)
    return pd.DataFrame(
        {
            "region": rng.choice(["North", "NORTH ", "South", "NA", None], 300),
            "price": [f"${x:.2f}" for x in rng.lognormal(3 + group)],
            "rating": rng.choice([1, 2, 3, 4, 5, 999], 300),
            "branch": group + 3 * rng.integers(2, size=300),
            "height": np.where(rng.random(300) < 0.1, np.nan, rng.normal(5 * group)),
            "opens": [f"{hour}:30" for hour in rng.integers(24, size=300)],
            "tools": rng.choice(["a;b", "b;a;c", "c", "c;a", "b;c", "a"], 300),
            "size": pd.Categorical.from_codes(group, ["S", "M", "L"], ordered=True),
        }
    )


def profiles_of(X):
    frame = open_input(X).frame
    return profile_columns(frame, range(len(frame.names)), READING, {}, Workers())


def cells_of(values):
    factor = as_factor(values)
    return [factor.levels[code - 1] if code else None for code in factor.codes.tolist()]


def contents(table):
    def of_cells(cells):
        return isinstance(cells, Factor), cells and (cells.name, cells_of(cells))

    return [c._replace(cells=of_cells(c.cells), factor=of_cells(c.factor)) for c in table.columns]


def test_no_step_changes_its_input(table):
    workers, hints = Workers(), open_input(table).frame.hints
    results = [TableProfile(tuple(profiles_of(table)), READING, hints, len(table))]
    snapshots = [contents(results[0])]
    for step in (
        read_text,
        lambda profile: find_distinct_values(profile, workers),
        lambda profile: remove_gap_codes(profile, workers),
        mark_jumps,
    ):
        results.append(step(results[-1]))
        snapshots.append(contents(results[-1]))
        assert snapshots[-1] != snapshots[-2]
    decide_columns(results[1], workers)
    assert list(map(contents, results)) == snapshots


@pytest.mark.parametrize("cuts", [[150], [1, 40, 299]])
def test_the_profiles_of_parts_add_up_to_that_of_the_whole(table, cuts):
    def counted(X):
        return with_totals(profiles_of(X), READING, set(), Workers())

    parts = [counted(table.iloc[rows]) for rows in np.split(np.arange(len(table)), cuts)]
    for whole, pieces in zip(counted(table), zip(*parts, strict=True), strict=True):
        added = add_profiles(pieces)
        assert cells_of(added.cells) == cells_of(whole.cells)
        assert added.declared == whole.declared
        assert added.totals.n_missing == whole.totals.n_missing == table[whole.name].isna().sum()
        if whole.name == "height":
            assert added.totals.counts is None
            assert added.totals.extremes.cells.tolist() == [table.height.min(), table.height.max()]
        else:
            assert added.totals.counts == table[whole.name].value_counts().to_dict()


@pytest.mark.usefixtures("small_sample")
def test_a_sample_of_parts_is_seeded_and_keeps_its_weights():
    X = pd.DataFrame({"row": np.arange(2000), "w": np.arange(2000) % 3})

    def sample(seed):
        parts = open_input(lambda: [X[:700], X[700:]]).parts(Workers())
        frame, weights = sample_parts(parts, "w", seed)
        return frame.read([0], Workers())[0].cells, weights

    rows, weights = sample(0)
    assert len(rows) == 500
    assert weights.all()
    assert (weights == rows % 3).all()
    assert (rows == sample(0)[0]).all()
    assert (rows != sample(1)[0]).any()


def declaring(X, declared):
    return replace(open_input(X).frame, declared={0: declared})


@pytest.mark.parametrize("is_streamed", [False, True])
def test_what_is_declared_takes_effect_and_is_saved(table, is_streamed, tmp_path):
    declared = Declared("How often?", ((1, "Never"), (3, "Often")), (4,), (1, 3, 2), "visits")
    X = table[["height", "region", "size"]].copy()
    X.insert(0, "q1", np.arange(300) % 4 + 1)
    parts = [declaring(X[:100], declared), declaring(X[100:], declared)]
    model = rc.LatentClass(2).fit((lambda: parts) if is_streamed else declaring(X, declared))
    model.save(tmp_path / "model.json")
    for copy in model, rc.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        column = copy.schema_["q1"]
        assert column.declared == declared
        assert (column.role, column.levels, column.missing_share) == ("ordered", (1, 3, 2), 0.25)
        assert [column.display_name(), *map(column.display_name, (3, 2))] == [
            "How often?",
            "Often",
            "2",
        ]
        assert copy.schema_["size"].declared.order == ("S", "M", "L")
    as_gaps = model.transform(X.assign(q1=X.q1.where(X.q1 < 3)))
    assert (model.transform(declaring(X, Declared(gaps=(3,)))) == as_gaps).all()


def test_an_unused_column_saves_no_declared_value(table, tmp_path):
    rc.KModes(2, ignore=["size"]).fit(
        declaring(
            table[["size", "region"]], Declared("Size", (("S", "secret"),), order=("secret",))
        )
    ).save(tmp_path / "model.json")
    assert "secret" not in (tmp_path / "model.json").read_text("utf-8")
    assert rc.load(tmp_path / "model.json").schema_["size"].display_name() == "Size"


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_report_leaves_out_the_columns_that_it_cannot_read(table, is_streamed):
    model = rc.LatentClass(2).fit(table[["height", "size", "rating"]])
    X = table.assign(nested=[{"a": 1}] * 300, endless=[np.inf, 1, 2] * 100, day="01/02/2024")
    profile = model.profile((lambda: [X[:100], X[100:]]) if is_streamed else X)
    assert {column.column for column in profile.columns} == set(table)
    for reason in "nested cells", "holds infinity", "more than one way":
        assert reason in str(profile)


def test_a_report_reads_each_column_once(table):
    model, frame, read = rc.LatentClass(2).fit(table), open_input(table).frame, []
    model.profile(
        replace(frame, reader=lambda *column: read.append(column[0]) or frame.reader(*column))
    )
    assert sorted(read) == sorted(table)
