"""The accidents of an export change no cluster, and real values stay."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score as ari

import roughclust as rc
from benchmarks.tables import planted
from roughclust._cli import main
from roughclust.exceptions import ReadingWarning

pytestmark = pytest.mark.filterwarnings("ignore::roughclust.exceptions.ReadingWarning")

N = 900
TOOLS = np.array([f"tool {letter}" for letter in "abcdefghi"])
STEPS = ["poor", "fair", "good", "great", "superb"]
MODELS = [rc.KModes, rc.KPrototypes, rc.KRepresentatives, rc.LatentClass, rc.FuzzyCentroids]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def truth(rng):
    return rng.integers(0, 3, N)


@pytest.fixture
def clean(rng, truth):
    def pick(*values):
        return np.array(values)[np.where(rng.random(N) < 0.65, truth, rng.integers(0, 3, N))]

    levels = {"plan": pick("free", "plus", "pro"), "area": pick("north", "south", "west")}
    return pd.DataFrame(
        levels | {f"x{j}": 2.5 * truth * j + rng.normal(20, 2 * j, N) for j in (1, 2)}
    )


@pytest.fixture
def raw(rng, truth, clean):
    """A column of each kind that needs more than its type to be known."""
    used = rng.random((N, 9)) < np.where(np.arange(9) % 3 == truth[:, None], 0.8, 0.15)
    return clean.assign(
        rating=np.where(rng.random(N) < 0.05, 999, rng.binomial(4, 0.2 + 0.3 * truth) + 1),
        grade=pd.Categorical.from_codes(rng.binomial(4, 0.8 - 0.3 * truth), STEPS, ordered=True),
        newsletter=np.where(rng.random(N) < 0.1 + 0.4 * truth, "Yes", None),
        tools=[";".join(rng.permutation(TOOLS[row])) for row in used],
        town=[f"town {v}" for v in rng.zipf(1.6, N)],
        cents=clean["x1"] * 100,
        email=[f"u{v}@example.test" for v in rng.integers(0, 60, N)],
    )


def audited(cells, name="v", **parameters):
    return rc.audit(pd.DataFrame({name: cells}), rc.LatentClass(**parameters)).columns[0]


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (range(1, 6), [99]),
        (range(1, 6), [8, 9]),
        (range(1, 6), [-1]),
        (range(1, 6), [-9, -8, 98]),
        ([0, 1], [9]),
        (range(9), [-1]),
        (range(11), [77, 88, 99]),
        (range(18, 66), [99]),
        (range(0, 200_000, 5_000), [-999]),
        (np.linspace(-3, 3, 50), [-999.9, 9999]),
        (range(-40, 5000, 90), [-(2**31)]),
        (range(300), [65535]),
    ],
)
def test_codes_for_gaps_are_found(values, codes):
    X = pd.DataFrame(dict.fromkeys("abc", [*values, *codes] * 4))
    for form in X, X.astype(str):
        assert {c.gaps for c in rc.audit(form).columns} == {tuple(codes)}
    assert {c.gaps for c in rc.audit(X, rc.LatentClass(gaps=[])).columns} == {()}
    is_long = min(map(abs, codes)) > 100
    assert audited(X["a"]).gaps == tuple(codes) * is_long


@pytest.mark.parametrize(
    "values",
    [
        range(40, 100),
        [-1, 0, 1],
        range(-1, 3),
        range(-2, 9),
        range(10),
        [*range(18, 91), 99],
        [1, 99],
        [0, 3, 4, 9],
        [*range(1, 6), 50],
        [-9, 0, 9, 18],
        [-3, -2, -1, 1, 2, 3],
        [4, 5, 6, 8],
        [9, 19, 29, 49, 99],
        [1.99, 2.49, 4.99, 99.99],
        np.linspace(-1, 1, 41),
    ],
)
def test_real_values_stay(values):
    X = pd.DataFrame(dict.fromkeys("abc", list(values) * 4))
    assert {c.gaps for c in rc.audit(X).columns} == {()}


def test_a_code_survives_a_stray_value_beyond_it(rng):
    assert audited([*rng.normal(50, 9, 500), *[-999] * 30, -5000]).gaps == (-999,)


def test_check_names_a_code_that_the_fit_never_met(clean):
    coded = clean.assign(x1=clean["x1"].mask(clean.index % 40 == 0, -999))
    (problem,) = rc.LatentClass(3).fit(clean).check(coded).problems
    assert "gaps=[-999]" in problem.message
    assert rc.LatentClass(3, gaps=[]).fit(coded).check(coded).ok


def test_a_constant_is_not_saved(clean, tmp_path):
    model = rc.KModes(2).fit(clean.assign(firm="Secret Ltd"))
    assert model.cluster_centers_["firm"][0] == "Secret Ltd"
    model.save(path := tmp_path / "model.json")
    assert "Secret" not in path.read_text()
    assert rc.load(path).cluster_centers_["firm"].isna().all()


def test_a_lone_value_is_no_code_unless_other_columns_prove_it():
    X = pd.DataFrame({"a": [1, 2, 3, 4, 5] * 8, "b": [*range(40, 79, 3)] * 3 + [99]})
    assert [c.gaps for c in rc.audit(X).columns] == [(), ()]
    assert [c.gaps for c in rc.audit(X.replace(5, 99)).columns] == [(), ()]
    assert [c.gaps for c in rc.audit(X.assign(c=X["a"]).replace(5, 99)).columns] == [(99,)] * 3


@pytest.mark.parametrize("model_type", MODELS)
def test_a_code_equals_a_gap_at_fit_and_in_one_new_row(model_type, clean, rng):
    hit = rng.random(N) < 0.06
    coded, blank = (clean.assign(x1=clean["x1"].mask(hit, v)) for v in (-999, np.nan))
    with pytest.warns(ReadingWarning, match="-999 in 'x1'"):
        model = model_type(3).fit(coded)
    assert_array_equal(model.labels_, model_type(3).fit_predict(blank))
    assert_array_equal(model.transform(coded[hit][:1]), model.transform(blank[hit][:1]))


def test_twins_of_every_form_share_one_vote(clean, rng):
    z = rng.normal(size=N)
    forms = {
        "z": z,
        "other_unit": 3 - 2 * z,
        "grown": np.exp(z),
        "noisy": z + rng.normal(0, 0.05, N),
    }
    forms |= {"band": pd.cut(z, 6, labels=list("fedcba")).astype(str)}
    X = clean.assign(**forms, plan_code=clean["plan"].map({"free": 7, "plus": 2, "pro": 4}))
    votes = {c.column: c.vote for c in rc.audit(X).columns}
    assert sum(votes[name] for name in forms) == pytest.approx(1, abs=0.1)
    assert [votes[name] for name in ("plan", "plan_code", "area", "x1")] == [0.5, 0.5, 1, 1]
    for parameters in ({"init": "cao"}, {"smoothing": 0}, {"feature_weights": "equal"}):
        assert (rc.LatentClass(3, **parameters).fit(X).feature_weights_ == 1).all()
    weights = rc.LatentClass(3, feature_weights={"plan": 1}).fit(X).feature_weights_
    assert weights[[0, -1]].tolist() == [1, 0.5]


@pytest.mark.parametrize("model_type", MODELS)
def test_copies_change_next_to_nothing(model_type, rng):
    table = planted(N, 3, 8)
    X, truth = table.strings(), table.truth
    X = X.assign(noise=rng.choice(list("abc"), N))
    copies = X.assign(**{f"copy{i}": X["noise"] + str(i) for i in range(5)})
    before, after = (ari(truth, model_type(3).fit_predict(table)) for table in (X, copies))
    assert after > before - 0.05


def test_copies_are_found_far_apart_in_a_wide_table(rng):
    X = rng.integers(0, 4, (100, 5_000))
    X[:, 4_000] = 10 - X[:, 7]
    assert np.flatnonzero(rc.KModes(2).fit(X).feature_weights_ < 1).tolist() == [7, 4_000]


@pytest.mark.parametrize("model_type", MODELS)
def test_zero_and_one_equal_booleans(model_type, clean, rng):
    flags = pd.DataFrame(rng.random((N, 6)) < 0.15).add_prefix("flag")
    fits = [model_type(3).fit(clean.join(flags.astype(kind))) for kind in (bool, int, float)]
    assert fits[0].cost_ == fits[1].cost_ == fits[2].cost_


def test_codes_and_scales_are_told_apart(clean, truth, rng):
    code = np.array([3, 1, 5, 2, 4, 6])[np.where(rng.random(N) < 0.7, truth, rng.integers(0, 6, N))]
    shop = rng.permutation(30)[rng.integers(0, 10, N) + 10 * truth]
    X = clean.assign(kind=code, rating=rng.binomial(6, 0.2 + 0.3 * truth), shop=shop)
    X = X.assign(age=rng.normal(30 + 10 * truth, 6).astype(int), store_id=rng.integers(0, 25, N))
    for model_type, roles in [
        (rc.LatentClass, ["categorical", "ordered", "categorical", "numeric", "categorical"]),
        (rc.KPrototypes, ["categorical", "numeric", "categorical", "numeric", "categorical"]),
        (rc.KModes, ["categorical", "categorical", "categorical", "binned", "categorical"]),
    ]:
        assert [c.role for c in rc.audit(X, model_type()).columns[4:]] == roles


def test_numbers_that_do_not_count_up_are_a_quantity_however_they_jump(clean, truth, rng):
    places = rng.permutation(30)[rng.integers(0, 10, N) + 10 * truth]
    for cells in places + 40, places * 0.7:
        assert rc.audit(clean.assign(v=cells)).columns[-1].role == "numeric"


@pytest.mark.filterwarnings("ignore:Only . of . clusters")
def test_bic_finds_the_classes_of_a_survey(truth, rng):
    means = np.array([[2, 2, 4, 4], [4, 2, 2, 4], [4, 4, 2, 2]]).repeat(2, axis=1)
    answers = np.clip(np.rint(rng.normal(means[truth], 0.9)), 1, 5)
    X = np.hstack([answers, rng.random((N, 4)) < 0.15])
    assert np.argmin([rc.LatentClass(k).fit(X).bic(X) for k in range(1, 7)]) == 2


@pytest.mark.parametrize("model_type", [rc.LatentClass, rc.KPrototypes])
def test_order_is_worth_something(model_type):
    scores, letters = [], list("qwertyuiop")
    for rng in map(np.random.default_rng, range(5)):
        truth = rng.integers(0, 2, 120)
        codes = np.clip(np.rint(rng.normal(4 + 1.6 * truth[:, None], 2, (120, 12))), 0, 9)
        text = pd.DataFrame(np.array(letters)[codes.astype(int)]).add_prefix("q")
        typed = text.astype(pd.CategoricalDtype(letters, ordered=True))
        named = model_type(2, ordered=dict.fromkeys(text, letters)).fit_predict(text)
        for X in (typed, pa.table(typed)):
            assert_array_equal(model_type(2).fit_predict(X), named)
        scores.append(ari(truth, named) - ari(truth, model_type(2).fit_predict(text)))
    assert np.mean(scores) > 0.2


def test_an_order_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match=r"'v' holds text.*from low to high"):
        audited(STEPS * 3, ordered="v")
    with pytest.raises(ValueError, match="'v' holds 'superb', which ordered= does not list"):
        audited(STEPS * 3, ordered={"v": STEPS[:4]})
    assert audited(STEPS * 3, ordered={"v": [s.upper() for s in STEPS]}).n_levels == 5


@pytest.mark.parametrize("model_type", MODELS)
@pytest.mark.parametrize("tick", ["Yes", 1.0])
def test_tick_boxes_equal_booleans(model_type, tick, truth, rng):
    ticked = rng.random((N, 12)) < np.where(np.arange(12) % 3 == truth[:, None], 0.85, 0.08)
    boxes = pd.DataFrame(np.where(ticked, tick, None))
    assert ari(model_type(3).fit_predict(boxes), model_type(3).fit_predict(ticked)) > 0.95
    assert model_type(3, missing={0: "skip"}).fit(boxes).schema_[0].role == "constant"


@pytest.mark.parametrize("model_type", MODELS)
def test_a_gap_is_a_level_in_the_named_column_alone(model_type, clean, truth, rng):
    gappy = clean.assign(
        area=clean["area"].mask(rng.random(N) < 0.2), plan=clean["plan"].mask(truth == 0)
    )
    found = model_type(3, missing={"plan": "level"}).fit(gappy)
    assert found.cost_ == pytest.approx(
        model_type(3).fit(gappy.fillna({"plan": "zero"})).cost_, rel=1e-4
    )


def test_answers_mean_the_same_in_any_form(raw, truth):
    lists = [cell.split(";") if cell else [] for cell in raw["tools"]]
    expected = rc.LatentClass(3).fit(raw[["tools"]])
    assert ari(truth, expected.labels_) > 0.7
    assert sorted(expected.cluster_centers_["tools"]) == [";".join(TOOLS[i::3]) for i in range(3)]
    forms = [make({"tools": lists}) for make in (pd.DataFrame, pl.DataFrame, pa.table)]
    for X in [*forms, {"tools": [", ".join(sorted(cell)).upper() for cell in lists]}]:
        assert_array_equal(rc.LatentClass(3).fit_predict(X), expected.labels_)
    assert_array_equal(expected.predict(forms[0]), expected.labels_)
    slashed = {"tools": ["/".join(cell) for cell in lists]}
    assert_array_equal(
        rc.LatentClass(3, multi={"tools": "/"}).fit_predict(slashed), expected.labels_
    )
    assert expected.count_unseen({"tools": ["tool a;saw", "saw", "tool b"]}) == {"tools": 2}


def test_addresses_and_paths_are_one_level(rng):
    towns = ["Austin, TX", "Dallas, TX", "Boise, ID", "Nampa, ID"]
    addresses = [flat + town for town in towns for flat in ("", "Flat 1, ", "Flat 2, ")]
    paths = ["Home", "Home|Bath", "Home|Bath|Mats", "Home|Beds", "Toys", "Toys|Cars"]
    for levels in (addresses, paths, ["Yes, often", "Yes, once", "Yes", "No", "No, never"]):
        assert audited(rng.choice(levels, 300)).role == "categorical"


def test_identifiers_and_measurements(rng):
    drawn = rng.choice(10**7, N, replace=False)
    for name, cells in {
        "account_id": drawn,
        "customerNo": drawn[rng.integers(0, 40, N)],
        "phone": 6 * 10**9 + drawn[rng.integers(0, 300, N)],
        "reference": 5 * 10**11 + drawn**2 // 10**6,
        "contact": [f"u{v}@example.test" for v in rng.integers(0, 30, N)],
        "note": [f"note {v}" for v in rng.integers(0, N // 2, N)],
        "step": 10**6 + 137 * np.arange(N),
        "invoice_no": [f"{'C' * (i % 90 == 0)}{v}" for i, v in enumerate(drawn)],
        "comment": [f"comment {i}" if i < 9 else None for i in range(N)],
        "owner": ["one@example.test"] * N,
        "copied": [[f"u{v}@example.test" for v in rng.integers(0, 9, 2)] for _ in range(N)],
        "long": 2**60 + np.arange(N),
    }.items():
        assert audited(cells, name).role == "identifier", name
    for name, cells in {
        "account_balance": drawn // 50,
        "revenue": rng.lognormal(16, 1.5, N).astype(np.int64),
        "house_price": 6 * 10**8 + drawn,
        "lines_of_code": drawn // 100,
        "lap": [f"{18 + v % 17}:{v % 60:02}" for v in drawn],
        "seen_at": 1_700_000_000 + drawn,
        "address": rng.integers(0, 50, N),  # years there
    }.items():
        assert audited(cells, name).role == "numeric", name
    assert audited(2**60 + np.arange(N) % 3).n_levels == 3


@pytest.mark.parametrize("model_type", [*MODELS, rc.MOFCentroids])
def test_every_kind_works_everywhere(model_type, raw, truth, tmp_path):
    fitted, path = model_type(3).fit(raw), tmp_path / "model.json"
    assert ari(truth, fitted.labels_) > 0.75
    fitted.save(path)
    model = rc.load(path)
    assert model.schema_.columns == fitted.schema_.columns
    assert_array_equal(model.predict(raw), fitted.labels_)
    assert str(model.describe()) == str(fitted.describe())
    assert {"tool a", "Yes"} <= {row.level for row in model.describe(top=None).levels}
    assert list(model.cluster_centers_) == list(raw)[:-1]

    explanation, costs = model.explain(raw), np.sort(model.transform(raw), axis=1)
    assert explanation.columns == tuple(raw)[:-1]
    assert "tools" in str(explanation)
    np.testing.assert_allclose(explanation.margins, costs[:, 1] - costs[:, 0], atol=1e-3)

    assert not model.check(raw).findings
    changes = {"tools": "tool a", "grade": "poor", "newsletter": "Yes", "town": "new", "rating": 1}
    for name, value in changes.items():
        problems = model.check(raw.assign(**{name: value})).problems
        assert {problem.column for problem in problems} - {None} == {name}

    roles = [c.role for c in model.schema_.columns]
    refitted = model.refit(raw.astype({"grade": str}))
    assert [c.role for c in refitted.schema_.columns] == roles
    assert np.mean(refitted.labels_ == fitted.labels_) > 0.95
    rare = raw["town"].value_counts().index[-1]
    for each in (model, refitted):
        each.save(path)
        assert "example.test" not in path.read_text()
        assert f'"{rare}"' not in path.read_text()


@pytest.mark.parametrize("model_type", [rc.KModes, rc.KPrototypes, rc.LatentClass])
def test_a_source_gets_the_kinds_of_the_table_in_memory(model_type, raw):
    import dask.dataframe as dd

    expected = rc.audit(raw, model_type())
    for source in (lambda: [raw[:500], raw[500:]], dd.from_pandas(raw, npartitions=3)):
        found = rc.audit(source, model_type())
        assert [c[:5] + c[6:] for c in found.columns] == [c[:5] + c[6:] for c in expected.columns]
        assert ari(model_type(3).fit(source).predict(raw), model_type(3).fit_predict(raw)) > 0.95


def test_objects_of_many_records_take_every_kind(raw, truth, tmp_path):
    X = raw.assign(who=truth * 1000 + np.arange(N) // 15)
    model = rc.MatrixKModes(3, group="who").fit(X)
    assert ari(model.groups_ // 1000, model.labels_) > 0.9
    model.save(tmp_path / "model.json")
    assert_array_equal(rc.load(tmp_path / "model.json").predict(X), model.labels_)
    assert "tools" in str(model.explain(X))
    assert model.check(X).ok
    assert set(model.cluster_centers_[0]["tools"]) <= set(TOOLS)


def test_the_audit_gives_reasons_and_overrides_that_work(raw, tmp_path, capsys):
    report = rc.audit(raw)
    roles = ["ordered", "ordered", "tick box", "answers", "pooled", "numeric", "identifier"]
    assert [c.role for c in report.columns[4:]] == roles
    for column, _, override in report.decisions:
        again = rc.audit(raw, eval(f"rc.LatentClass({override})"))
        changed = rc.LatentClass(1, **eval(f"dict({override})")).fit(raw).feature_weights_
        assert (
            column not in {d.column for d in again.decisions}
            or changed[list(raw).index(column)] == 1
        )
    assert {d.column for d in report.decisions} == {"rating", "x1", "cents"}

    raw.to_csv(path := tmp_path / "raw.csv", index=False)
    assert main(["audit", str(path), "--ordered", f"grade={','.join(STEPS)}"]) == 0
    out, err = capsys.readouterr()
    assert not err
    for text in ("named in ordered=", "code for a gap: 999", "--keep-values", "twin of cents"):
        assert text in out
