from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import roughclust as rc
from benchmarks.bags import baskets
from roughclust import rough
from roughclust._core.conflicts import Neighborhoods
from roughclust.exceptions import IdentifierWarning

# Komorowski, Pawlak, Polkowski and Skowron, "Rough sets: a tutorial"
HIRING = pd.DataFrame(
    {
        "diploma": ["MBA", "MBA", "MCE", "MSc", "MSc", "MSc", "MBA", "MCE"],
        "experience": ["medium", "low", "low", "high", "medium", "high", "high", "low"],
        "french": ["yes"] * 6 + ["no"] * 2,
        "reference": [2, 0, 1, 0, 0, 2, 1, 2],
        "hired": [True, False, False, True, False, True, True, False],
    }
)
SEEDS = st.integers(0, 2**32 - 1)


def random_table(seed):
    """Levels with gaps, numbers with ties, a decision that partly follows them, and a radius."""
    rng = np.random.default_rng(seed)
    n, n_coded, n_numbers = rng.integers(1, 70), rng.integers(1, 5), rng.integers(0, 4)
    X = pd.DataFrame(
        {f"c{j}": rng.choice(["a", "b", None][: rng.integers(1, 4)], n) for j in range(n_coded)}
        | {f"x{j}": rng.random(n).round(rng.integers(1, 3)) + 0.001 for j in range(n_numbers)}
    )
    decision = np.where(rng.random(n) < rng.random(), X["c0"] == "a", rng.integers(3, size=n))
    return X, decision, {"radius": rng.choice([0, 0.15, 0.4]), "numeric": list(X.filter(like="x"))}


def neighbours(X, columns, radius):
    near = np.ones((len(X), len(X)), bool)
    squares = np.zeros(near.shape)
    for name in columns:
        if name[0] == "c":
            cells = X[name].fillna("gap").to_numpy()
            near &= cells[:, None] == cells
        else:
            cells = ((X[name] - X[name].min()) / (np.ptp(X[name]) or 1)).to_numpy()
            squares += (cells[:, None] - cells) ** 2
    return near & (squares <= (radius + 1e-12) ** 2)


def n_certain(X, columns, decision, radius):
    return (~(neighbours(X, columns, radius) & (decision[:, None] != decision)).any(axis=1)).sum()


@given(SEEDS)
@settings(deadline=None)
def test_everything_agrees_with_brute_force(seed):
    X, decision, options = random_table(seed)
    subsets = [s for size in range(X.shape[1] + 1) for s in combinations(X, size)]
    counts = {s: n_certain(X, s, decision, options["radius"]) for s in subsets}
    keeping = [s for s in subsets if counts[s] == counts[tuple(X)]]
    reducts = [s for s in keeping if not any(set(t) < set(s) for t in keeping)]
    assert rough.reducts(X, decision, **options) == reducts
    assert rough.reducts(X, decision, method="greedy", **options)[0] in reducts
    assert set(rough.core(X, decision, **options)) == set.intersection(*map(set, reducts))

    columns = list(subsets[seed % len(subsets)])
    assert rough.dependency(X, columns, decision, **options) == counts[tuple(columns)] / len(X)
    near, target = neighbours(X, columns, options["radius"]), decision == 1
    lower, upper = rough.approximations(X, columns, target, **options)
    assert np.array_equal(lower, ~(near & ~target).any(axis=1))
    assert np.array_equal(upper, (near & target).any(axis=1))


@given(SEEDS)
@settings(deadline=None)
def test_the_tree_finds_a_conflict_wherever_there_is_one(seed):
    rng = np.random.default_rng(seed)
    n, limit = rng.choice([1, 16, 17, 33, 256, 700]), rng.choice([0, 0.01, 0.1])
    points = rng.random((n, rng.integers(1, 5))).round(rng.integers(0, 3))
    decisions = (points[:, 0] > 0.5) + (rng.random(n) < 0.02)
    tree, found = Neighborhoods(points, decisions, limit + 1e-9), np.zeros(n, int)
    found[tree.rows] = tree.conflicts(np.arange(n))[0]
    conflicts = (cdist(points, points, "sqeuclidean") <= limit + 1e-9) & (
        decisions[:, None] != decisions
    )
    assert np.array_equal(found >= 0, conflicts.any(axis=1))
    assert conflicts[found >= 0, found[found >= 0]].all()


def test_the_textbook_example():
    assert rough.reducts(HIRING, "hired") == [
        ("diploma", "experience"),
        ("experience", "reference"),
    ]
    assert rough.core(HIRING, "hired") == ("experience",)
    assert rough.dependency(HIRING, ["experience"], "hired") == 0.75
    lower, upper = rough.approximations(HIRING, "experience", HIRING["hired"])
    assert (np.flatnonzero(lower).tolist(), np.flatnonzero(upper).tolist()) == (
        [3, 5, 6],
        [0, 3, 4, 5, 6],
    )


def test_a_greedy_reduct_of_many_rows_has_just_the_columns_that_decide():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(4, size=(120_000, 12))).assign(
        shop=rng.integers(200, size=120_000).astype(str)
    )
    assert rough.reducts(X, (X[2] + X[5] > 3) & (X[9] > 0), method="greedy") == [(2, 5, 9)]


def test_an_identifier_is_no_reduct_unless_it_is_named():
    X = pd.concat([HIRING] * 5).assign(person=[f"p{i}" for i in range(40)])
    with pytest.warns(IdentifierWarning, match="person"):
        assert rough.reducts(X, "hired") == rough.reducts(HIRING, "hired")
    assert rough.reducts(X, "hired", ["person", "french"]) == [("person",)]


def test_a_file_gives_what_its_frame_does(tmp_path):
    X, decision, _ = random_table(5)
    X.assign(decision=decision).to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    assert rough.reducts(tmp_path / "t.csv", "decision") == rough.reducts(X, decision)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rough.reducts(np.eye(26, dtype=int), 0), "at most 24 columns.*greedy"),
        (lambda: rough.core(HIRING, "hird"), "Did you mean 'hired'"),
        (lambda: rough.core(HIRING, ["hired"]), "one label for each of 8 rows"),
        (lambda: rough.approximations(HIRING, None, [0, 3]), "True or False"),
        (lambda: rough.dependency(HIRING[:0], None, "hired"), "no rows"),
    ],
)
def test_wrong_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def two_clouds(distance):
    rng = np.random.default_rng(0)
    return rng.normal(size=(4000, 2)) + np.arange(4000)[:, None] % 2 * distance / 2**0.5


@pytest.mark.parametrize(
    "model_type", [rc.LatentClass, rc.KPrototypes, rc.KModes, rc.FuzzyCentroids]
)
def test_regions_hold_each_labelled_row_in_its_own_cluster(model_type):
    X = np.vstack([two_clouds(3), [np.nan, np.nan]])
    model = model_type(3).fit(X)
    regions = rough.regions(model, X)
    certain = np.concatenate([region.certain for region in regions])
    turns = np.bincount(np.concatenate([region.boundary for region in regions]), minlength=len(X))
    assert not turns[certain].any()
    assert np.flatnonzero(turns < 2).tolist() == sorted([*certain, len(X) - 1])
    for cluster, region in enumerate(regions):
        assert (model.labels_[region.certain] == cluster).all()
        assert set(np.flatnonzero(model.labels_ == cluster)) <= {*region.certain, *region.boundary}


def test_the_boundary_is_where_the_odds_are_short():
    X = two_clouds(3)
    latent = rc.LatentClass(2).fit(X)
    unsure = np.flatnonzero(latent.predict_proba(X).max(axis=1) <= 0.9)
    assert np.array_equal(rough.regions(latent, X)[0].boundary, unsure)
    by_distance = rough.regions(rc.KPrototypes(2).fit(X), X)[0].boundary
    assert 0.6 * len(unsure) < len(np.intersect1d(by_distance, unsure)) >= 0.9 * len(by_distance)
    far = two_clouds(12)
    assert not len(rough.regions(rc.KPrototypes(2).fit(far), far)[0].boundary)


def test_regions_of_objects():
    X, _ = baskets(300, n_liked=30)
    model = rc.MatrixKModes(5, group="customer").fit(X)
    assert sum(len(region.certain) for region in rough.regions(model, X)) > 290


def test_a_radius_of_zero_is_exact_and_a_decision_is_read_like_any_column():
    assert rough.dependency({"x": [0, 1, 2, 1e7]}, "x", [0, 1, 0, 1], radius=0, numeric="x") == 1
    assert rough.dependency({"a": ["Yes", "yes", "no", "no"]}, "a", "a") == 1


@pytest.mark.parametrize("copied", [[], [0], [5]])
def test_the_core_is_the_same_with_and_without_proofs_from_a_sample(monkeypatch, copied):
    X = np.random.default_rng(0).normal(size=(4000, 6))
    decision, X = X[:, :3].sum(axis=1) > 0, np.c_[X, X[:, copied], np.zeros(4000)]
    core = rc.rough.core(X, decision)
    monkeypatch.setattr("roughclust._rough.reducts._proven_core", lambda table: [])
    assert core == rc.rough.core(X, decision)
    assert len(core) >= 3


def test_a_search_for_neighbours_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("roughclust._rough.decisions.MOST_COMPARED_CELLS", 10**6)
    X = np.random.default_rng(0).normal(size=(3000, 12))
    with pytest.raises(ValueError, match=r"3,000 rows in 12 columns.*Pass a sample"):
        rc.rough.dependency(X, range(12), X[:, 0] > 0)
    assert rc.rough.dependency(X, [0], X[:, 0] > 0) > 0
