"""What a form's options and its respondents' typing do to the cells of an export."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import roughclust as rc
from roughclust._cli import main
from roughclust._text.answer_lists import Splitter, find_whole_answers

pytestmark = pytest.mark.filterwarnings("ignore::roughclust.exceptions.ReadingWarning")

N_ROWS = 600
OPTIONS = [
    "Email",
    "Blogs, Twitter, Slack, or forums",
    "Shops (grocers, bakers, etc.)",
    "Radio",
    "Papers (dailies, Radio, etc.)",
    "Friends, such as neighbours",
]
JUNK = ["old enough", "no", "45-55", "ask my mother"]


@pytest.fixture
def survey():
    """Return a table whose column "news" holds lists, in two segments."""
    rng = np.random.default_rng(0)
    segment = rng.integers(2, size=N_ROWS)
    answers = {f"q{i}": np.where(rng.random(N_ROWS) < 0.8, segment, 2) for i in range(4)}
    is_ticked = rng.random((N_ROWS, len(OPTIONS))) < 0.3 + 0.3 * segment[:, None]
    news = [np.array(OPTIONS)[row].tolist() or None for row in is_ticked]
    age = (30 + 15 * segment + rng.integers(25, size=N_ROWS)).astype(float)
    return pd.DataFrame(answers).replace({0: "a", 1: "b", 2: "c"}).assign(news=news, age=age)


def as_text(survey):
    return survey.assign(news=survey["news"].map(", ".join, na_action="ignore"))


@pytest.mark.parametrize("model_type", [rc.LatentClass, rc.KModes])
def test_options_with_commas_mean_the_same_as_in_lists(survey, model_type, tmp_path):
    text, expected = as_text(survey), model_type(2).fit(survey)
    model_type(2).fit(text).save(tmp_path / "model.json")
    model = rc.load(tmp_path / "model.json")
    assert model.schema_["news"].levels == tuple(sorted(OPTIONS))
    assert_array_equal(model.transform(text), expected.transform(survey))
    assert_array_equal(model.transform(text[5:6]), expected.transform(survey[5:6]))
    assert model.refit(text).schema_["news"].levels == tuple(sorted(OPTIONS))


@pytest.mark.parametrize(
    ("counts", "wholes"),
    [
        ({"Tea, Books, films": 20, "Books, films": 20, "Tea": 9, "films": 1}, ["Books, films"]),
        ({"Python, R": 10, "Python": 30}, []),  # R always follows Python, but not the reverse
        ({"a,b": 20, "c": 20}, []),  # a sentence has a space after its comma
        ({"Rust, Go": 2, "C": 20}, []),
        ({"Tea, or so :(": 1, "Tea": 20, "Milk": 20}, []),
        ({"Milk (whole, raw), Tea": 5, "Tea": 5, 7: 5}, ["Milk (whole, raw)"]),
    ],
)
def test_only_a_comma_that_never_separates_lies_inside_an_option(counts, wholes):
    assert find_whole_answers(list(counts), list(counts.values())) == wholes


def test_a_known_option_is_found_in_any_spelling_and_the_longest_first():
    splitter = Splitter(",", ["Tea", "Books, films", "Books, films, music"])
    assert splitter.split("BOOKS,Films,Tea") == ["Books, films", "Tea"]
    assert splitter.split("Books, films, music,Books") == ["Books, films, music", "Books"]


def with_typed_ages(survey):
    """Return the table with words among its ages, and the same with gaps in their place."""
    typed = as_text(survey).astype({"age": object})
    typed.loc[: len(JUNK) - 1, "age"] = JUNK
    return typed, typed.assign(age=pd.to_numeric(typed["age"], errors="coerce"))


@pytest.mark.parametrize("model_type", [rc.LatentClass, rc.KModes])
def test_coerce_makes_gaps_of_words_and_saves_none_of_them(survey, model_type, tmp_path):
    typed, clean = with_typed_ages(survey)
    with pytest.raises(ValueError, match=r"all such cells gaps, pass numeric=\{'age': 'coerce'\}"):
        model_type(2).fit(typed)
    expected = model_type(2, numeric=["age"]).fit(clean)
    model = model_type(2, numeric={"age": "coerce"}).fit(typed)
    model.save(tmp_path / "model.json")
    assert "mother" not in (tmp_path / "model.json").read_text()
    for again in rc.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(again.transform(typed), expected.transform(clean))
        assert_array_equal(again.transform(typed[:1]), expected.transform(clean[:1]))
        assert again.check(typed).ok
        assert again.profile(typed).numbers == expected.profile(clean).numbers
        assert_array_equal(again.refit(typed).labels_, expected.refit(clean).labels_)


def test_coerce_works_on_parts_and_in_the_command(survey, tmp_path, capsys):
    typed, clean = with_typed_ages(survey)
    expected = rc.LatentClass(2, numeric=["age"]).fit(clean).labels_
    model = rc.LatentClass(2, numeric={"age": "coerce"})
    assert_array_equal(model.fit(lambda: iter([typed[:2], typed[2:]])).predict(typed), expected)

    name = "How old are you? (0 = under a year)"
    typed.rename(columns={"q0": name}).to_csv(tmp_path / "t.csv", index=False)
    options = [str(tmp_path / "t.csv"), "--numeric", "age=coerce"]
    assert main(["fit", *options, "-k", "2", "--labels", str(tmp_path / "out.csv")]) == 0
    assert_array_equal(pd.read_csv(tmp_path / "out.csv")["cluster"], expected)
    assert main(["audit", *options, "--numeric", name]) == 1  # a name is not cut at its "="
    assert "cannot be read as a number" in capsys.readouterr().err


def test_numeric_takes_no_other_setting(survey):
    with pytest.raises(ValueError, match="coerce"):
        rc.LatentClass(2, numeric={"age": "drop"}).fit(survey)


@pytest.mark.parametrize(
    "non_answer", ["N/A - skip, don't know.", "N/A - skip.", "Not applicable to me"]
)
def test_a_non_answer_in_a_form_s_own_words_is_a_gap_on_a_scale(non_answer):
    steps = ["(0) Not a problem for me.", "(1) Trivial.", "(2) Minor.", "(3) Major."]
    table = pd.DataFrame({name: [*steps, non_answer] * 10 for name in "abc"})
    column = rc.audit(table).columns[0]
    assert (column.role, column.n_levels, column.gaps) == ("ordered", 4, (non_answer,))


def test_the_printed_audit_does_not_repeat_a_long_question(survey):
    name = "Which of these\N{NO-BREAK SPACE}do you like best?"
    report = rc.audit(survey.rename(columns={"q0": name}))
    assert report.columns[0].override == f"ordered={[name]!r}"  # numeric= would fail on words
    lines = repr(report).splitlines()
    assert lines[2].strip().startswith("Which of these do you like best?")
    assert lines[2].endswith("ordered=['…']")
    assert lines[3].endswith("ordered=['q1']")


def test_the_audit_names_a_stated_notation_only_where_it_was_used(survey):
    table = survey[["q0", "age"]].assign(day="01/02/2024", price=["1,5", "2,5", "7,25"] * 200)
    table.loc[:300, "day"] = [f"03/04/{year}" for year in range(1700, 2001)]
    report = rc.audit(rc.read(table, dates="day-first", decimal=","))
    assert [decision[:2] for decision in report.decisions] == [
        ("day", "dates are day-first"),
        ("price", "the decimal mark is a comma"),
    ]


def test_blank_lists_that_count_as_no_answer_pass_the_check_of_their_own_table(survey):
    table = as_text(survey)
    table.loc[::2, "news"] = None
    model = rc.LatentClass(2, missing="level").fit(table)
    assert model.check(table).ok
    assert not model.check(table.assign(news=table["news"].where(table["news"].isna(), "Email"))).ok
