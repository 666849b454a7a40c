"""Breakage that leaves each column's own distribution much as it was, and what findings say."""

import json
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import customers, make

import roughclust as rc
from benchmarks.breakages import changed, null_rows, shuffled, swapped
from benchmarks.tables import planted
from roughclust._models.base import model_of
from roughclust._scoring.check.links import links_to_clusters

FORMATS = Path(__file__).parents[1] / "format"
MODELS = [rc.LatentClass, rc.KPrototypes, rc.KModes]


def problems(report):
    return {(finding.kind, finding.column) for finding in report.problems}


def only_problem(report):
    (finding,) = report.problems
    assert finding.statistic > finding.limit
    return finding


def in_parts(table):
    return lambda: [table[:0], table[:7], table[7:1500], table[1500:]]


def trips(seed, n=4000):
    """Three kinds of trip, with a skewed delay that has nothing to do with them."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(3, size=n)

    def noisy(names):
        return np.array(names)[np.where(rng.random(n) < 0.8, kind, rng.integers(3, size=n))]

    return pd.DataFrame(
        {
            "depot": noisy(["east", "west", "port"]),
            "van": noisy(["small", "medium", "large"]),
            "shift": noisy(["early", "late", "night"]),
            "km": rng.lognormal(4 + 0.6 * kind, 0.25).round(1),
            "kg": rng.normal(500 - 100 * kind, 40).round(1),
            "late": (rng.exponential(12, n) - 5).round(1),
        }
    )


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return request.param(3).fit(trips(0))


@pytest.mark.parametrize("column", ["depot", "km", "kg"])
def test_a_column_joined_to_the_wrong_rows(model, column):
    broken = shuffled(column)(trips(1))
    report = model.check(broken)
    assert model.check(trips(1)).ok
    assert problems(report) - {("sizes", None)} == {("dependence", column)}
    assert report.problems[0].statistic == pytest.approx(1, abs=0.15)
    assert model.check(in_parts(broken)) == report
    assert model.check(broken, tolerance={column: 1, None: 0.5}).ok


@pytest.mark.parametrize("missing", ["skip", "level"])
def test_a_wrong_join_under_every_model(name, missing):
    model = make(name, missing=missing).fit(customers(name, 3000))
    report = model.check(shuffled("plan")(customers(name, 3000, seed=1)))
    assert ("dependence", "plan") in problems(report)


def test_a_question_with_its_two_codes_swapped():
    rng = np.random.default_rng(0)
    side = rng.random((4000, 1)) < 0.5
    answers = pd.DataFrame(1 + (side ^ (rng.random((4000, 6)) < 0.25))).add_prefix("q")
    model, wave = rc.LatentClass(2).fit(answers[:2000]), answers[2000:]
    finding = only_problem(model.check(wave.assign(q0=3 - wave["q0"])))
    assert finding[:2] == ("dependence", "q0")
    assert "the opposite way" in finding.message


def test_two_codes_swapped_among_many():
    table = planted(12_000, 6, 8, keep=0.8, n_levels=30, seed=1).strings()
    model, new = rc.LatentClass(6).fit(table[:6000]), table[6000:]
    finding = only_problem(model.check(swapped("c0")(new)))
    assert finding[:2] == ("dependence", "c0")
    assert any(repr(level) in finding.message for level in new["c0"].value_counts().index[:2])


def test_columns_that_go_together_within_the_only_class():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(6000, 1)) + rng.normal(size=(6000, 4)) * 0.7
    table = pd.DataFrame(numbers).add_prefix("x").mask(rng.random((6000, 4)) < 0.1)
    pet = rng.integers(3, size=6000)
    table["pet"] = np.array(["cat", "dog", "fish"])[pet]
    table["food"] = np.array(["tin", "bone", "flake"])[np.where(rng.random(6000) < 0.7, pet, 0)]
    together = [("pet", "food"), ("x0", "x1", "x2", "x3")]
    model, new = rc.LatentClass(1, together=together).fit(table[:3000]), table[3000:]
    assert model.check(new).ok
    assert problems(model.check(shuffled("x2")(new))) == {("dependence", "x2")}
    report = model.check(in_parts(shuffled("pet")(new)))
    assert problems(report) == {("dependence", "pet"), ("dependence", "food")}


def test_a_link_is_the_surprise_saved_against_a_random_rows_cluster():
    old, new = trips(0, 600), trips(1, 200)
    estimator = rc.KPrototypes(3).fit(old)
    before, now = (pd.crosstab(t["depot"], estimator.predict(t)) for t in (old, new))
    surprise = -np.log(0.9 * before / before.sum() + 0.1 * before.sum(axis=1).values[:, None] / 600)
    by_rows = surprise.loc[new["depot"], estimator.predict(new)].to_numpy()  # [cell, cluster of]
    tables = (np.vstack([counts, np.zeros(3)]) for counts in (before, now))
    link = links_to_clusters(model_of(estimator), 0, *tables, 0.05)[None]
    assert link.observed == pytest.approx(by_rows.mean() - by_rows.diagonal().mean())


def test_other_sizes_of_the_same_clusters_weaken_no_link(name, fitted):
    report = fitted(name).check(customers(name, 5000, 1, shares=[0.02, 0.02, 0.06, 0.9]))
    assert "dependence" not in {finding.kind for finding in report.findings}


@pytest.mark.parametrize(("factor", "share"), [(1000, 0.01), (-1, 0.05)])
def test_numbers_far_outside_the_fitted_range(model, factor, share):
    broken = changed("km", lambda km: km * factor, share)(trips(1))
    wrong = broken["km"][broken["km"] != trips(1)["km"]]
    finding = only_problem(model.check(broken))
    assert finding[:2] == ("range", "km")
    assert finding.statistic == share
    assert finding.message.startswith(f"{len(wrong)} values lie")
    assert f"{wrong.min():,.0f}"[:3] in finding.message
    assert model.check(in_parts(broken)) == model.check(broken)
    assert not model.check(broken, broken["km"] == trips(1)["km"]).findings


def test_one_far_number_is_a_note(model):
    report = model.check(changed("km", lambda km: 4_155_550_123, 1 / 4000)(trips(1)))
    assert report.ok
    assert [note[:2] for note in report.notes] == [("range", "km")]
    assert "4,156,000,000" in str(report)  # and not what may be a telephone number


def test_far_times_and_the_largest_floats():
    def table(seed):
        rng = np.random.default_rng(seed)
        times = pd.Timestamp("2020") + pd.to_timedelta(rng.random(1000) * 365, "D")
        columns = {"day": times, "clock": times.time, "took": times - times.min()}
        return pd.DataFrame(columns | {"huge": rng.uniform(-1, 1, 1000) * 1.7e308})

    model, new = rc.KPrototypes(2).fit(table(0)), table(1)
    assert not model.check(new).findings
    new = changed("day", lambda day: pd.Timestamp("1970"), 0.03)(new)
    report = model.check(changed("took", lambda took: -took, 0.04)(new))
    assert problems(report) == {("range", "day"), ("range", "took")}
    assert "1970-01-01 (3.00% of the column)" in str(report)
    json.dumps(model.check(new.assign(huge=1.79e308)).to_dict(), allow_nan=False)


def test_the_saved_range_is_round_and_the_same_from_any_source(small_sample, tmp_path):
    table = trips(0).assign(w=1.0)
    table.loc[3000, ["km", "w"]] = 1e9, 0
    table.loc[3001, "km"] = 123_456.7
    for source in table, table[::-1], in_parts(table):
        rc.KPrototypes(3).fit(source, sample_weight="w").save(tmp_path / "m.json")
        assert model_of(rc.load(tmp_path / "m.json")).measures.ranges[3] == (0, 130_000)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", ["LatentClass", "KPrototypes"])
def test_older_files_have_no_range_but_see_wild_numbers(version, name):
    folder = FORMATS / f"version{version}"
    model, rows = rc.load(folder / f"{name}.json"), pd.read_csv(folder / "rows.csv")
    rows = pd.concat([rows] * 5, ignore_index=True)
    assert not model_of(model).measures.ranges
    column = next(c.name for c in model.schema_.numeric if rows[c.name].dtype.kind in "if")
    assert "range" not in {finding.kind for finding in model.check(rows).findings}
    wild = changed(column, lambda x: x.abs() * 1e6 + 0.5, 0.1)(rows.astype({column: float}))
    assert ("range", column) in problems(model.check(wild))


@pytest.mark.parametrize("missing", ["skip", "level"])
def test_rows_without_a_usable_cell(missing):
    model = rc.LatentClass(3, missing=missing).fit(null_rows(0.03)(trips(0)))
    assert model.check(null_rows(0.03)(trips(1))).ok
    finding = only_problem(model.check(null_rows(0.09)(trips(1))))
    assert finding[:2] == ("unlabelled", None)
    assert (finding.statistic, finding.limit) == (0.09, 0.04)


def test_blank_rows_are_told_from_scattered_gaps():
    def sparse(seed):
        return trips(seed, 20_000).mask(np.random.default_rng(9 + seed).random((20_000, 6)) < 0.3)

    model = rc.LatentClass(3).fit(sparse(0))
    assert model.check(sparse(1)).ok
    assert problems(model.check(null_rows(0.05)(sparse(1)))) == {("unlabelled", None)}


def test_findings_quote_the_plain_mean_and_deviation():
    old, new = trips(0), trips(1)
    model, later = rc.LatentClass(3).fit(old), new.assign(late=new["late"] + 15)
    means = f"from {old['late'].mean():.4g} to {later['late'].mean():.4g}."
    assert means in only_problem(model.check(in_parts(later))).message
    weights = np.arange(len(new)) % 3
    mean = np.average(later["late"], weights=weights)
    assert f"to {mean:.4g}." in only_problem(model.check(later, weights)).message
    steady = new.assign(late=new["late"] / 10 + 4)
    deviations = f"from {old['late'].std():.4g} to {steady['late'].std():.4g}."
    assert deviations in only_problem(model.check(steady)).message


def test_a_tolerance_by_column(model):
    new = changed("late", lambda x: np.nan, 0.2)(changed("van", lambda x: None, 0.06)(trips(1)))
    finding = only_problem(model.check(new))
    assert (finding.column, finding.statistic, finding.limit) == ("late", 0.2, 0.1)
    assert model.check(new, tolerance={"late": 0.25}).ok
    for tolerance in {"late": 0.25, "van": 0.05}, {"late": 0.25, None: 0.05}:
        assert problems(model.check(new, tolerance=tolerance)) == {("missing", "van")}
    with pytest.raises(ValueError, match=r"'lat'.*Did you mean 'late'"):
        model.check(new, tolerance={"lat": 0.2})
    with pytest.raises(ValueError, match="tolerance must be"):
        model.check(new, tolerance={"late": 2})


@pytest.mark.parametrize(
    ("column", "plain"), [("km", "km"), (np.int64(7), 7), (date(2020, 1, 2), "2020-01-02")]
)
def test_to_dict_is_plain_json(column, plain):
    old, new = (trips(seed).rename(columns={"km": column}) for seed in (0, 1))
    new[column], new["kg"] = 5.0, new["kg"].mask(new.index % 20 == 0, -999)
    result = rc.KPrototypes(3).fit(old).check(new.drop(columns="van")).to_dict()
    again = json.loads(json.dumps(result, allow_nan=False))
    assert repr(again) == repr(result)
    assert (result["ok"], result["n_rows"], result["notes"]) == (False, 4000, [])
    absent, moved, gap_code = result["problems"][:3]
    assert (absent["kind"], absent["statistic"], absent["limit"]) == ("absent", None, None)
    assert moved["column"] == plain
    assert moved["statistic"] > moved["limit"]
    assert type(gap_code["message"]) is str


def test_one_rare_step_of_a_scale_is_no_problem():
    sizes = pd.DataFrame({"size": ["Low", "High", "Medium"] * 30, "x": np.arange(90) % 7 / 3})
    model = rc.KPrototypes(2, ordered={"size": ["Low", "Medium", "High"]}).fit(sizes)
    assert model.check(sizes[:6].assign(size=["Very high", *sizes["size"][1:6]])).ok
    assert problems(model.check(sizes.assign(size="Very high"))) == {("unseen", "size")}
