"""Text means what it spells, and a model reads new text as its fit did."""

import re
from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

import roughclust as rc
from roughclust._columns.kinds import Reading
from roughclust._core.objects import plain_numbers
from roughclust._reading.reader import read_frame
from roughclust._sources import open_input
from roughclust._sources.arrow_columns import read_arrow
from roughclust._sources.cells import to_seconds
from roughclust._workers import Workers
from roughclust.exceptions import ReadingWarning

pytestmark = pytest.mark.filterwarnings("ignore::roughclust.exceptions.ReadingWarning")


def meaning(cells, **options):
    """Each cell's number. Times are seconds."""
    frame = open_input(rc.read(pd.DataFrame({"v": cells}), **options)).frame
    values = read_frame(frame, Reading(mixed=True), None, Workers(1)).values[0]
    return (values.floats() % 86_400 if values.time == "clock" else values.floats()).tolist()


def numbers(values):
    return [v if isinstance(v, int | float) else to_seconds(v) for v in values]


def column(cells, **parameters):
    return rc.KPrototypes(1, **parameters).fit(pd.DataFrame({"v": cells})).schema_["v"]


def saved(model, path):
    model.save(path / "model.json")
    return rc.load(path / "model.json")


@given(st.lists(st.text("0123456789+-.e, ", max_size=8) | st.floats().map(repr) | st.none()))
def test_the_kernel_reads_only_plain_numbers_and_as_float_does(cells):
    for cell, number, form in zip(cells, *plain_numbers(cells), strict=True):
        if form:
            assert number == float(cell)
        else:
            assert np.isnan(number)
            assert not re.fullmatch(r"-?[1-9]\d{0,5}(\.\d+)?", cell or "")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "-7", "+2e3"], [1234.5, -7, 2000]),
        (["1.234,5", "0,25"], [1234.5, 0.25]),
        (["1 234,5", "−3,5"], [1234.5, -3.5]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$1,200", "($5.50)", "-$3", "7"], [1200, -5.5, -3, 7]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["12.5%", "7 %"], [0.125, 0.07]),
        (["31/01/2024", "1/2/2024"], [date(2024, 1, 31), date(2024, 2, 1)]),
        (["01/31/24", "1/2/24"], [date(2024, 1, 31), date(2024, 1, 2)]),
        (["3 March 2024", "Mar 4th, 2024", "05-MAR-24"], [date(2024, 3, d) for d in (3, 4, 5)]),
        (["2024-01-31 1:30 PM", "2024-01-31"], [datetime(2024, 1, 31, 13, 30), date(2024, 1, 31)]),
        (["03:30", "1:15 am"], [time(3, 30), time(1, 15)]),
        (["1 days 02:00:00", "27:00:00"], [timedelta(hours=26), timedelta(hours=27)]),
    ],
)
def test_spellings(cells, values):
    assert meaning(cells) == numbers(values)


@pytest.mark.parametrize(
    ("cells", "option", "values"),
    [
        (["1,200", "3,400"], {"decimal": ","}, [1.2, 3.4]),
        (["1,200", "3,450"], {"decimal": "."}, [1200, 3450]),
        (["01/02/2024", "01/03/2024"], {"dates": "day-first"}, [date(2024, m, 1) for m in (2, 3)]),
    ],
)
def test_two_readings_are_refused_until_one_is_named(cells, option, values):
    with pytest.raises(ValueError, match=rf"'v' holds '{cells[0]}'.*{next(iter(option))}="):
        meaning(cells)
    assert meaning(cells, **option) == numbers(values)


def test_another_column_settles_the_order_of_dates():
    X = pd.DataFrame({"start": ["01/02/2024", "01/03/2024"], "end": ["20/02/2024", "21/03/2024"]})
    assert rc.KPrototypes(2).fit(X).schema_["start"].notation.dates == "day-first"


def test_junk_and_mixed_units_are_named():
    cells = [*(f"{v / 4}" for v in range(100)), "#REF!", "tbd"]
    with pytest.raises(ValueError, match=r"'v' holds '#REF!', 'tbd'.*gaps=\['#REF!'\]"):
        column(cells)
    assert column(cells, gaps=["#REF!", "TBD"]).missing_share == 2 / 102
    with pytest.raises(ValueError, match=r"both '\$1' and '€2'"):
        column(["$1", "€2"] * 5)


@pytest.mark.parametrize("spelling", ["{} mm", "{}KG", "{} °C", "{} lbs", "{} m²", "{} km/h"])
def test_a_unit_beside_each_number_changes_no_label(spelling, tmp_path):
    numbers = np.round(np.random.default_rng(0).normal(np.repeat([-20, 5], 60), 2), 1)
    typed = pd.DataFrame({"v": numbers})
    text = pd.DataFrame({"v": [spelling.format(number) for number in numbers]})
    rc.KPrototypes(2).fit(text).save(tmp_path / "model.json")
    model, expected = rc.load(tmp_path / "model.json"), rc.KPrototypes(2).fit(typed)
    assert model.cluster_centers_.equals(expected.cluster_centers_)
    assert_array_equal(model.predict(typed), expected.labels_)
    assert_array_equal(model.predict(text[-1:]), expected.labels_[-1:])
    with pytest.raises(ValueError, match="'v' holds '5 cm', which cannot be read as a number in "):
        model.predict(pd.DataFrame({"v": ["5 cm"]}))
    with pytest.raises(ValueError, match="cannot be read as a number"):
        expected.predict(text)


@pytest.mark.parametrize("other", ["3 kg", "3"])
def test_two_units_in_a_column_are_refused(other):
    with pytest.raises(ValueError, match=r"holds both .* one unit"):
        column([*(f"{7 * v * v} g" for v in range(1, 40)), other])


def test_sizes_and_seats_are_levels():
    assert column(["500 g", "1 kg", "2 kg"] * 5).levels == ("1 kg", "2 kg", "500 g")
    for letters in "ABCDEF", "ABCDEFGHJKL", "SML":
        seats = [f"{row}{letter}" for row in range(1, 9) for letter in letters]
        assert set(column(seats * 30).levels) == set(seats)


def test_gap_words_among_words_and_among_codes():
    with pytest.warns(ReadingWarning, match="'NA'.* in 'v'"):
        assert column(["yes", "no", "None", "NA", "?", " ", ""]).levels == ("None", "no", "yes")
    assert column(["yes", "no", "NA"], gaps=[]).levels == ("NA", "no", "yes")
    assert column(["DE", "FR", "NA", "N/A"]).levels == ("DE", "FR", "NA")
    assert column(["EMEA", "APAC", "NA"]).levels == ("APAC", "EMEA", "NA")
    assert column(["TRUE", "false", "None"]).levels == (False, True)


@pytest.mark.parametrize("n_levels", [3, 300])
def test_respellings_take_the_commonest_spelling(n_levels):
    towns = [f"Saint {i} Town" for i in range(n_levels)]
    cells = towns * 20 + [f" {t.upper()}" for t in towns] + [t.replace(" ", "  ") for t in towns]
    with pytest.warns(ReadingWarning, match="one level"):
        assert set(column(cells).levels) == set(towns)
    assert len(column(cells, categorical="v").levels) == 2 * n_levels


def test_one_row_is_read_as_the_fit_read_all(tmp_path):
    X = pd.DataFrame(
        {
            "day": ["13/01/2024", "02/01/2024", "01/12/2024", "25/12/2024"],
            "sum": ["1.000,5", "1.200", "9.000,5", "9.100"],
            "plan": ["free", "refused", "pro", "pro"],
        }
    )
    model = saved(rc.KPrototypes(2, gaps={"plan": "refused"}).fit(X), tmp_path)
    for i in range(4):
        assert_array_equal(model.transform(X[i : i + 1])[0], model.transform(X)[i])
    assert not model.count_unseen(X)
    with pytest.raises(ValueError, match=r"'day' holds '01/13/2024'.*dates='month-first'"):
        model.predict(X.assign(day="01/13/2024"))


@pytest.mark.parametrize("model_type", [rc.LatentClass, rc.KPrototypes])
def test_clock_times_wrap_at_midnight(model_type, tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 400)
    minutes = (720 * truth + rng.normal(0, 60, 400)).astype(int) % 1440
    typed = [time(*divmod(m, 60)) for m in minutes]
    tables = [pd.DataFrame({"at": typed}), pl.DataFrame({"at": typed})]
    tables += [pd.DataFrame({"at": [t.strftime(f) for t in typed]}) for f in ("%H:%M", "%I:%M %p")]
    model = saved(model_type(2).fit(tables[0]), tmp_path)
    for X in tables:
        assert adjusted_rand_score(truth, model_type(2).fit_predict(X)) == 1
        assert adjusted_rand_score(truth, model.predict(X)) == 1


def test_long_decimals_round_as_float_does():
    rng = np.random.default_rng(0)
    cells = [
        repr(x) for x in (rng.normal(size=20_000) * 10.0 ** rng.integers(-3, 15, 20_000)).tolist()
    ]
    cells += [f"{n // 1000}.{n % 1000:03}" for n in rng.integers(2**53, 2**63, 20_000).tolist()]
    cells += ["9007199254740993", "4503599627370496.5", "4503599627370497.5", "1" * 30, "-0"]
    cells = [cell for cell in dict.fromkeys(cells) if "e" not in cell]
    encoded = read_arrow("x", pa.chunked_array([cells])).levels.encoder
    for numbers, _ in plain_numbers(cells), encoded.plain_numbers():
        assert numbers.tolist() == list(map(float, cells))


def role_of(name, cells, **parameters):
    return rc.audit({name: cells * 10}, rc.KPrototypes(**parameters)).columns[0].role


def test_two_answers_are_not_taken_for_a_decimal():
    cells = ["1", "2", "3", "1,2", "1,3", "2,3"]
    with pytest.raises(ValueError, match=r"'q' holds '1,2'.*multi=\['q'\]"):
        role_of("q", cells)
    assert (role_of("q", cells, multi="q"), role_of("q", cells, numeric="q")) == (
        "answers",
        "numeric",
    )
    assert role_of("stars", ["1", "1,5", "2", "2,5", "3,5"]) == "numeric"
    assert role_of("grade", ["1,0", "1,3", "1,7", "2,3"]) == "numeric"


def test_versions_are_levels():
    assert role_of("app", ["1.8", "1.9", "1.10", "1.11", "2.0"]) == "categorical"
    assert role_of("os_version", ["3.1", "3.10", "3.12"]) == "categorical"
    assert role_of("fee", ["1.80", "1.90", "1.10", "1.11", "2.05"]) == "numeric"
