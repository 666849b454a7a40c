"""Each reading rule finds what it is meant for, and leaves the look-alikes alone."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import roughclust as rc
from roughclust._text.scales import find_order

pytestmark = pytest.mark.filterwarnings("ignore::roughclust.exceptions.ReadingWarning")

N = 600
LIKELY = ["Very unlikely", "Unlikely", "Undecided", "Likely", "Very likely"]


@pytest.fixture
def rng():
    return np.random.default_rng(5)


@pytest.fixture
def base(rng):
    side = rng.integers(2, size=N)
    picks = {c: np.where(rng.random(N) < 0.85, side, 1 - side) for c in ("p", "q", "r")}
    return pd.DataFrame({c: np.array(["cat", "dog"])[v] for c, v in picks.items()})


def schema_of(X, **parameters):
    return rc.LatentClass(1, **parameters).fit(X).schema_


def mean_of(model, name):
    return next(x.overall_mean for x in model.describe(top=None).numbers if x.column == name)


@pytest.mark.parametrize(
    "steps",
    [
        LIKELY,
        ["Disagree strongly", "Disagree somewhat", "Agree somewhat", "Agree strongly"],
        ["very_dissatisfied", "dissatisfied", "neutral", "satisfied"],
        ["Not at all useful", "Slightly useful", "Moderately useful", "Extremely useful"],
        ["Never", "Monthly", "Weekly", "Daily"],
        ["Poor", "Fair", "Good", "Very good", "Excellent"],
        ["1 - Cold", "2", "3", "4", "5 - Hot"],
        ["1 = Not at all", "2 = Hardly", "3 = Enough"],
        ["Under 6 months", "6-11 months", "1-2 years", "More than 2 years"],
        ["€0 - €9.999", "€10.000 - €24.999", "€25.000+"],
        ["<10k", "10-20k", "20k or more"],
        ["(-5.0, 0.0]", "(0.0, 2.5]", "(2.5, inf]"],
        ["0", "1", "2", "3+"],
        ["under £5,000 per year", "£5,000 to £9,999 per year", "£10,000 and over"],
        ["Never", "1-2 times a month", "1-2 times a week", "3-5 times a week"],
        ["Less than 1 hour a day", "1-2 hours a day", "3 hours or more a day"],
    ],
)
def test_scales_and_bands_are_ordered(steps, base, rng):
    column = schema_of(base.assign(v=rng.choice([*steps, "Prefer not to say"], N)))["v"]
    assert (column.role, column.levels) == ("ordered", tuple(steps))
    assert column.notation.gap_codes == ("Prefer not to say",)


@pytest.mark.parametrize(
    "levels",
    [
        ["1. Never married", "2. Married", "3. Widowed"],
        ["Yes", "No", "Don't know"],
        ["Very tall", "Very rich", "Somewhat late"],
        ["1-0", "2-1", "0-3"],
        ["1-5", "3-8", "6-10"],
        ["Room 1", "Room 2", "Room 3"],
        ["3 days to a week", "1 week to a month", "2-3 months"],
        ["1-2 cats", "3-4 dogs", "5+ birds"],
    ],
)
def test_other_words_have_no_order_and_no_gaps(levels, base, rng):
    assert find_order(frozenset(levels)) == ()
    assert set(schema_of(base.assign(v=rng.choice(levels, N)))["v"].levels) == set(levels)


def test_a_non_answer_stays_if_the_user_says_so(base, rng):
    X, listed = base.assign(v=rng.choice([*LIKELY, "Not sure"], N)), [*LIKELY[:2], "Not sure"]
    for parameters in {"gaps": []}, {"categorical": "v"}, {"ordered": {"v": listed + LIKELY[2:]}}:
        assert "Not sure" in schema_of(X, **parameters)["v"].levels


def test_words_among_numbers(base, rng):
    hours = np.minimum(rng.integers(1, 75, N), 70)
    text = np.where(hours == 70, "70+", hours.astype(str)).astype(object)
    text[:20], text[20:25] = "Don't know", ".b"
    for cells in text, pd.Categorical(text):
        model = rc.LatentClass(2).fit(X := base.assign(hours=cells))
        assert mean_of(model, "hours") == pytest.approx(hours[25:].mean())
        typed = base.assign(hours=np.where(base.index < 25, np.nan, hours))
        assert_array_equal(model.transform(X), model.transform(typed))


def test_a_categorical_type_of_hundreds_of_numbers_is_a_number(base, rng):
    cells = pd.Categorical(rng.integers(100, 400, N))
    schema = schema_of(base.assign(kilos=cells, shop_id=cells))
    assert schema["kilos"].role == "numeric"
    assert schema["shop_id"].role != "numeric"


def test_a_battery_shares_one_role(rng):
    X = pd.DataFrame({f"Q7_{j}": rng.integers(1, 6, N) for j in range(4)})
    X = X.assign(Q7_4=rng.choice([4, 5], N), Q7_5=rng.choice([1, 2, 5], N))
    X = X.assign(smokes=rng.choice([1, 2], N))
    for estimator, role in (rc.LatentClass, "ordered"), (rc.KPrototypes, "numeric"):
        assert [c.role for c in rc.audit(X, estimator()).columns] == [role] * 6 + ["categorical"]
    worded = {name: rng.choice(LIKELY, N) for name in "ab"} | {"c": rng.choice(LIKELY[3:], N)}
    assert {column.levels for column in schema_of(worded).columns} == {tuple(LIKELY)}


@pytest.mark.parametrize(
    ("values", "role"),
    [([1, 2, 5, 9], "categorical"), ([0, 1, 2, 99], "categorical"), ([1, 2, 4, 8], "ordered")],
)
def test_uneven_codes_are_no_scale_and_no_gaps(values, role, base, rng):
    column = schema_of(base.assign(v=rng.choice(values, N)))["v"]
    assert (column.role, column.levels) == (role, tuple(values))


def test_the_ends_of_a_calendar_are_gaps_only_if_far(base, rng):
    days = np.datetime64("2021-01-01") + rng.integers(0, 700, N)
    days[:9], days[9:12] = np.datetime64("9999-12-31"), np.datetime64("1900-01-01")
    born = np.datetime64("1950-01-01") + rng.integers(0, 15_000, N)
    born[:30] = np.datetime64("1970-01-01")
    model = rc.LatentClass(2).fit(base.assign(until=days.astype(str), born=born.astype(str)))
    assert model.schema_["until"].notation.gaps == (date(1900, 1, 1), date(9999, 12, 31))
    assert model.schema_["born"].notation.gaps == ()
    row = base[:1].assign(born="1960-05-05")
    assert_array_equal(*(model.transform(row.assign(until=x)) for x in ("9999-12-31", None)))


@pytest.mark.parametrize(
    ("values", "role"), [("No", "constant"), (0, "constant"), ("Bike", "tick box"), (1, "tick box")]
)
def test_a_tick_box_holds_no_no(values, role, base):
    assert schema_of(base.assign(v=[values, None] * (N // 2)))["v"].role == role


def test_identifiers_need_no_english_and_measurements_no_name(base, rng):
    sparse = np.cumsum(rng.integers(1, 6, N))
    roles = {
        "Laufnummer": (rng.permutation(sparse), "identifier"),
        "hhid": (rng.choice(10**6, N, replace=False), "identifier"),
        "rownames": (rng.choice(10**6, N, replace=False), "identifier"),
        "Umsatz": (rng.integers(10**8, 10**9, N), "numeric"),
        "clicks_per_customer": (rng.integers(10**4, 10**5, N), "numeric"),
        "lipid": (rng.integers(100, 10**4, N), "numeric"),
        "Jahr": (np.arange(N) + 1500, "numeric"),
    }
    schema = schema_of(base.assign(**{name: cells for name, (cells, _) in roles.items()}))
    assert {name: schema[name].role for name in roles} == {n: r for n, (_, r) in roles.items()}


def test_several_orders_of_the_rows_are_ranks(base, rng):
    ranks = {name: rng.permutation(N) + 1 for name in "uvw"}
    assert {schema_of(base.assign(**ranks))[name].role for name in ranks} == {"numeric"}
    assert schema_of(base.assign(u=ranks["u"]))["u"].role == "identifier"


@pytest.mark.parametrize(("first", "last"), [(1915, 2004), (1950, 2020), (2019, 2031)])
def test_years_of_two_digits_stay_together(first, last, base, rng, tmp_path):
    days = pd.to_datetime([f"{year}-03-25" for year in rng.integers(first, last + 1, N)])
    X = base.assign(day=days.strftime("%d.%m.%y"))
    rc.LatentClass(2).fit(X).save(tmp_path / "model.json")
    model = rc.load(tmp_path / "model.json")
    assert abs(mean_of(model, "day") - days.mean().date()).days <= 1
    assert_array_equal(model.transform(X), model.transform(base.assign(day=days)))


@pytest.mark.parametrize(
    ("cells", "fix"),
    [
        ([f"25/06/{year}" for year in range(25, 55)], "four digits"),
        (["975", "2.500", "14.250", "310"], "decimal=','"),
        (["8.1", "8.10", "41.9", "5.25"], "categorical="),
    ],
)
def test_cells_that_can_be_read_two_ways_are_refused(cells, fix, base):
    with pytest.raises(ValueError, match=f"Column 'v'.*{fix}"):
        schema_of(base.assign(v=np.resize(cells, N)))


def test_cells_that_can_be_read_one_way(base):
    X = base.assign(
        eighths=np.resize(["1", "1.125", "2", "2.375"], N),
        diagnosis=np.resize(["401.9", "296.2", "296.20", "250"], N),
    )
    assert schema_of(X)["eighths"].levels == (1, 1.125, 2, 2.375)
    assert schema_of(X)["diagnosis"].levels == ("250", "296.2", "296.20", "401.9")


@pytest.mark.parametrize("estimator", [rc.LatentClass, rc.KModes])
@pytest.mark.parametrize(
    ("fitted", "same", "others"),
    [
        ("£{:.2f}", ["{:.2f} GBP", "{:.2f}"], ["{:.2f} €", "{:.2f}%"]),
        ("{:.2f}%", ["{:.2f} %"], ["{:.2f}", "${:.2f}"]),
        ("{:.2f}", ["${:.2f}"], ["{:.2f}%"]),
    ],
)
def test_scoring_keeps_the_sign(estimator, fitted, same, others, base, rng):
    amounts = rng.uniform(20, 60, N)

    def written(form):
        return base.assign(v=list(map(form.format, amounts)))

    model = estimator(2).fit(written(fitted))
    for form in same:
        assert_array_equal(model.transform(written(form)), model.transform(written(fitted)))
    for form in others:
        with pytest.raises(ValueError, match=r"Column 'v' held .* at fit"):
            model.predict(written(form)[:1])
        assert [problem.column for problem in model.check(written(form)).problems] == ["v"]


def awkward_table(rng, n_rows):
    """Return columns whose roles rest on a few cells, or on the other columns."""
    side = rng.integers(3, size=n_rows)
    X = pd.DataFrame({"x": rng.normal(side), "y": rng.normal(50, 5, n_rows).round(3)})
    X["branch"] = np.array([2, 1, 3])[side] + 3 * rng.integers(2, size=n_rows)
    X["serial"] = np.cumsum(rng.integers(1, 3, n_rows))
    X["pet"] = rng.choice(["cat", "dog"], n_rows)
    X["text"] = X["y"].astype(str)
    X.loc[[5, 900, 1700], "pet"], X.loc[77, "pet"] = "newt", "my own llama"
    X.loc[[40, 41], "y"], X.loc[42, "y"], X.loc[1500, "text"] = -999, -998, "-9998"
    return X.join(pd.get_dummies(pd.Series(rng.choice(list("abc"), n_rows)), prefix="zone"))


def decisions(X):
    lines = rc.audit(X).columns
    return [(c.column, c.role, c.why, c.n_levels, c.gaps) for c in lines]


def test_the_order_of_the_rows_changes_no_decision(rng):
    X = awkward_table(rng, 30_000)
    for rows in X.sample(frac=1, random_state=0), X.sort_values("branch"), X.sort_values("x"):
        assert decisions(rows) == decisions(X)


@pytest.mark.usefixtures("small_sample")
def test_a_stream_finds_what_memory_finds(rng):
    X = awkward_table(rng, 3_000)
    expected = decisions(X)
    assert [gaps for *_, gaps in expected if gaps] == [(-999, -998), (-9998,)]
    assert decisions(lambda: (X[i : i + 700] for i in range(0, len(X), 700))) == expected


def test_use_leaves_the_other_columns_to_the_reports(base, rng, tmp_path):
    X = base.assign(sect=rng.integers(1, 6, N), size=rng.choice(["b", "c", "a"], N))
    roles = {"categorical": ["sect"], "ordered": {"size": ["c", "a", "b"]}}
    model = rc.LatentClass(2, use=["p", "q", "r"], **roles).fit(X)
    assert_array_equal(model.labels_, rc.LatentClass(2).fit_predict(base))
    assert_array_equal(model.predict(base), model.labels_)
    assert [c.column for c in rc.audit(X, model).columns if c.is_used] == list(base)
    model.save(tmp_path / "model.json")

    def stream():
        return [X[:300], X[300:]]

    loaded = rc.load(tmp_path / "model.json")
    for each in loaded, model.refit(X), rc.LatentClass(**model.get_params()).fit(stream):
        for rows in X, stream:
            outside = {c.column: c.role for c in each.profile(rows).columns if not c.is_used}
            assert outside == {"sect": "categorical", "size": "ordered"}
    with pytest.raises(ValueError, match="use= must name at least one"):
        rc.KModes(2, use=[]).fit(X)


def test_duplicated_rows_do_not_turn_a_quantity_into_codes():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(800, 25))).assign(days=rng.integers(100, size=800))
    table = pd.concat([table, table[:160]])
    assert rc.audit(table).columns[-1].role == "numeric"
