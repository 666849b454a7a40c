"""Any text in a column gives a model that reads it again as the fit did, or a clear error."""

import io
import os
import random
import traceback
from datetime import datetime, timedelta, timezone
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import roughclust as rc
from roughclust._sources.cells import to_seconds
from roughclust._sources.grammar import CURRENT
from roughclust._text import meaning, names, privacy
from roughclust._text.bands import read_band
from roughclust._text.numbers import read_numbers
from roughclust._text.scales import find_order, is_non_answer
from roughclust._text.stray_words import explain_strays
from roughclust._text.times import read_times
from roughclust._text.words import fold, tidy

pytestmark = pytest.mark.filterwarnings("ignore::roughclust.exceptions.RoughclustWarning")

N_EXAMPLES = int(os.environ.get("ROUGHCLUST_EXAMPLES", "30"))

# Each # is a random digit, and each @ a random number below 30.
FORMS = [
    *["#", "@", "##", "-@", "0##", "#.#", "#.##", "#.1#", "@,#", "@,###", "@.###", "@ ###,##"],
    *["@'###", "#e##", "#.#e-###", "#" * 17, "#" * 25, "$@", "$@,###.##", "(@)", "@,## €", "@%"],
    *[
        "@.#%",
        "USD @",
        "@ kg",
        "@.# cm",
        "@°C",
        "１#",
        "٣#",
        "#²",
        "20##-0#-@",
        "@/@/20##",
        "@/0#/##",
    ],
    *["1#.0#.##", "1#-0#-1#", "@ Mar ##", "Feb @, ####", "####-01-01", "2020-01-1# 1#:0#", "@:0#"],
    *[
        "2020-01-1#T1#:00+0#:00",
        "1#:0#:1#.#",
        "# pm",
        "@ days",
        "# days 0#:00:00",
        "##:0#",
        "#0-#9",
    ],
    *["@+", "under @", "#k-@k", "(#, @]", "@ times a week", "# - Agree", "Good (#)", "#;#", "#,#"],
    *["a#;b#", "p#@example.com", "###-##-####", "item @", "Item #.", "A#"],
]
WORDS = [
    *[
        "",
        " ",
        "NA",
        "nan",
        "-",
        "?",
        "none",
        "None",
        "-99",
        "-999",
        "9999",
        "inf",
        "-inf",
        "1e999",
    ],
    *["true", "False", "TRUE", "yes", "No", "x", "Don't know", "Refused", "never", "90 or older"],
    *[
        "Agree",
        "agree",
        "Disagree",
        "Strongly agree",
        "low",
        "medium",
        "High",
        "AA",
        "Aa",
        "aa",
        ".",
    ],
    *["(other)", "(none)", "0", "-0", "1", "1.0", "01", " 1", "24:00", "0001-01-01T00:00+14:00"],
    *[
        "9999-12-31",
        "29/02/00",
        "\0",
        "\u200b",
        "e\u0301",
        "é",
        "ß",
        "SS",
        "İ",
        "ﬁ",
        "a\nb",
        "\xa0",
    ],
    *["(nan, 1]", "(-inf, 0]", "[1e999, inf)", "1" * 400, "under " + "9" * 400, "1" * 5000],
]


def random_column(rng, n_rows):
    """Return cells of one or two forms, or of words, among which a few others may be strewn."""

    def spell(form):
        numbers = {"#": 10, "@": 30}
        return "".join(str(rng.randrange(numbers[c])) if c in numbers else c for c in form)

    forms = rng.sample(FORMS, rng.choice([1, 1, 1, 2]))
    values = [spell(rng.choice(forms)) for _ in range(rng.choice([2, 4, 8, 30, n_rows]))]
    if rng.random() < 0.2:
        start = rng.randrange(len(WORDS))
        values = WORDS[start : start + rng.randint(1, 6)]
    cells = rng.choices(values, k=n_rows)
    for _ in range(rng.choice([0, 0, 1, 2])):
        value = rng.choice(values)
        other = rng.choice([*rng.sample(WORDS, 4), None, f" {value}", value.upper(), f"{value}."])
        for row in rng.sample(range(n_rows), rng.choice([1, 1, 5])):
            cells[row] = other
    return cells


def table_of(cells):
    return pd.DataFrame({"v": cells, "side": ["left", "right"] * (len(cells) // 2)}, dtype=object)


def unless_refused(function, table):
    """Return the result, or None after an error that we raise ourselves to name the column."""
    try:
        return function(table)
    except ValueError as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        if frame.line.startswith("raise ") and "'v'" in str(error):
            return None
        raise


def assert_reads_again(model, table):
    model.save(file := io.BytesIO())
    file.seek(0)
    loaded = rc.load(file)
    assert_array_equal(model.predict(table), model.labels_)
    assert not loaded.count_unseen(table) or loaded.schema_["v"].role in ("pooled", "answers")
    costs = model.transform(table)
    assert_array_equal(loaded.transform(table), costs)
    for row in table.drop_duplicates("v").index[[0, -1]]:
        np.testing.assert_allclose(loaded.transform(table.loc[[row]]), costs[[row]], 1e-5, 1e-6)
    assert str(loaded.describe())


def try_column(seed):
    rng = random.Random(seed)
    table = table_of(random_column(rng, rng.choice([12, 40, 120, 300])))
    role = rng.choice([None, None, None, "numeric", "categorical", "ordered", "multi"])
    model_type = rng.choice([rc.KModes, rc.KPrototypes, rc.LatentClass])
    model = model_type(2, n_init=1, **({role: ["v"]} if role else {}))
    if unless_refused(lambda table: str(rc.audit(table, model)), table) is None:
        return
    assert_reads_again(model.fit(table), table)
    others = table_of(random_column(rng, 12))
    unless_refused(model.predict, others)
    assert len(model.assign(others, errors="label")) == len(others)
    assert str(model.check(others))


@pytest.mark.parametrize("start", range(4))
def test_a_random_column_is_read_again_as_at_fit_or_is_refused(start):
    for seed in range(start, 4 * N_EXAMPLES, 4):
        print(f"seed {seed}")  # which pytest shows after a failure
        try_column(seed)


PIECES = [*"0123456789.,:;/-+ ()[]<>=%$€#@'eEkTZ\n", "00", "000", "12", "2020", "to", "jan", "pm"]
PIECES += ["very ", "not ", "agree", " days", " a week", "kg", "٣", "²", *WORDS]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join) | st.text(max_size=8)


@given(st.lists(TEXTS, min_size=1, max_size=5))
def test_the_parsers_take_any_text(texts):
    for readings in read_numbers(texts, CURRENT, False, CURRENT.units), read_times(texts, CURRENT):
        assert len(readings.is_read) == len(texts)
    assert set(find_order(frozenset(texts))) <= set(texts)
    if stray_words := explain_strays(texts, np.arange(25.0)):
        assert len(stray_words.non_answers) + len(stray_words.ends) == len(texts)
    for text in texts:
        assert (band := read_band(text)) is None or band.low <= band.high
        assert tidy(tidy(text)) == tidy(text)
        assert meaning(text) == meaning(text)  # which a NaN would not be
        assert not (is_non_answer(text) and privacy.is_contact(text))
        assert text.startswith(names.stem(text))


@given(
    st.integers(-(10**14), 10**14),
    st.integers(0, 6),
    st.sampled_from([".", ".,", ". ", ".'", ",", ",.", ", ", ",\u202f"]),
    st.sampled_from(["-{}", "−{}", "({})", "-${}", "$-{}", "-{} €", "EUR -{}", "-{} kg", "-{}%"]),
)
def test_a_written_number_is_read_back(digits, places, marks, form):
    number = digits / 10**places
    text = f"{abs(number):,.{places}f}".translate({ord("."): marks[0], ord(","): marks[1:]})
    text = (form if number < 0 else form.translate(dict.fromkeys(map(ord, "-−()")))).format(text)
    (read,) = read_numbers([text], CURRENT, False, CURRENT.units).by_setting[marks[0]]
    assert read == (digits / 10 ** (places + 2) if "%" in form else number)


DAYS = {
    "day-first": ["%d/%m/%Y", "%d.%m.%Y", "%d %B %Y", "%a, %d %b %Y", "%d-%b-%Y"],
    "month-first": ["%m/%d/%Y", "%m-%d-%Y", "%B %d, %Y", "%A, %b %d %Y"],
    "year-first": ["%Y-%m-%d", "%Y/%m/%d"],
}
CLOCKS = ["T%H:%M:%S", " %H:%M:%S.%f", " %I:%M:%S %p", " at %H:%M:%S", "T%H:%M:%S%z"]


@given(
    st.datetimes(datetime(1000, 1, 2), datetime(9999, 12, 30)),
    st.sampled_from([(order, day) for order, days in DAYS.items() for day in days]),
    st.sampled_from(CLOCKS),
    st.integers(-48, 56),
)
def test_a_written_moment_is_read_back(moment, order_and_day, clock, quarters):
    order, day = order_and_day
    if "%f" not in clock:
        moment = moment.replace(microsecond=0)
    if "%z" in clock:
        moment = moment.replace(tzinfo=timezone(timedelta(minutes=15 * quarters)))
    (read,) = read_times([moment.strftime(day + clock)], CURRENT).by_setting[order]
    assert read == pytest.approx(to_seconds(moment), rel=0, abs=1e-4)


@given(st.timedeltas(timedelta(-9999), timedelta(9999)), st.sampled_from([timedelta, pd.Timedelta]))
def test_a_written_duration_is_read_back(length, duration_type):
    text = str(duration_type(days=length.days, seconds=length.seconds))
    (read,) = read_times([text], CURRENT, "duration").by_setting["day-first"]
    assert read == length // timedelta(seconds=1)


@given(
    st.lists(st.integers(-9999, 9999), min_size=4, max_size=7, unique=True).map(sorted),
    st.sampled_from([1, 10, 100, 1000, 10_000, 0.001]),
    st.sampled_from(["{}-{}", "{} - {}", "{} to {}", "({}, {}]", "${}–${}", "{}%-{}%"]),
    st.booleans(),
)
def test_written_bands_get_their_own_order_or_none(edges, divisor, form, has_open_ends):
    edges = [f"{edge / divisor:.10g}" for edge in edges]
    bands = [form.format(*pair) for pair in pairwise(edges)]
    if has_open_ends:
        bands = [f"under {edges[0]}", *bands, f"{edges[-1]} or more"]
    assert find_order(frozenset(bands)) in (tuple(bands), ())


def test_a_cell_of_thousands_of_digits_is_a_level():
    cells = ["low", "high", "medium", "1" * 5000] * 10
    assert rc.audit(table_of(cells)).columns[0].role == "categorical"


def test_two_spellings_of_infinity_are_refused_without_a_warning_from_numpy():
    with pytest.raises(ValueError, match="'v' holds infinity"):
        rc.audit(table_of(["inf", "1e999", "5", "7"] * 10))


def test_a_line_break_is_no_step_of_a_scale():
    assert find_order(frozenset({"\n", "tea", "coffee"})) == ()


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("item12", "item"),
        ("a1b22", "a1b"),
        ("123", "1"),
        ("1" * 10**5 + "!", ""),
        (". " * 10**5 + "\n", ""),
    ],
    ids=range(5),
)
def test_the_stem_of_a_name_of_any_length(name, stem):
    assert names.stem(name) == stem


@pytest.mark.parametrize("last", ["(nan, 9]", "(9, 5]"])
def test_an_interval_whose_ends_do_not_rise_is_no_band(last):
    assert find_order(frozenset({"(0, 1]", "(1, 2]", last})) == ()


def test_a_letter_with_thousands_of_marks_is_left_as_it_is():
    text = "a" + "\u0301\u0316" * 5000  # whose normal form takes quadratic time
    assert tidy(text) == fold(text) == text
    assert tidy("e\u0301" * 5000) == "é" * 5000
