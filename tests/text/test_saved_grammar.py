"""A model reads new text by the grammar that it was fitted with, whatever today's is."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import roughclust as rc
from roughclust._sources import grammar
from roughclust._text.words import fold

pytestmark = pytest.mark.filterwarnings("ignore::roughclust.exceptions.RoughclustWarning")

FILES = Path(__file__).parents[1] / "format"
OTHER = grammar.Grammar(
    gaps_among_words=frozenset({"Refused"}),
    gaps_among_values=frozenset({"", "void"}),
    currency_symbols=frozenset(),
    currency_words=frozenset(),
    units=frozenset(),
    group_marks=frozenset(),
    reads_percent=False,
    usual_decimal=None,
    first_short_year=1900,
    checks_signs=False,
)
ROWS = pd.DataFrame(
    {
        "amount": np.linspace(0, 2000, 60),
        "share": np.linspace(0, 1, 60),
        "born": pd.date_range("1900-01-01", "2068-01-01", 60).normalize(),
        "answer": ["yes", "no", None] * 20,
    }
)
CELLS = [("amount", cell) for cell in ("NA", ".a", "$5", "5 EUR", "void", "1 200", "1.200")]
CELLS += [("share", "12%"), ("born", "13 Jan 30"), ("answer", "NA"), ("answer", "Refused")]


def score(model, rows, column, cell):
    try:
        return model.transform(rows[:1].assign(**{column: cell})).tolist()
    except ValueError:
        return "refused"


@pytest.mark.parametrize(("column", "cell"), CELLS)
def test_a_change_of_grammar_reaches_only_new_fits(column, cell, monkeypatch, tmp_path):
    model = rc.KPrototypes(2, missing={"answer": "level"}).fit(ROWS)
    model.save(tmp_path / "model.json")
    pickled, before = pickle.dumps(model), score(model, ROWS, column, cell)
    monkeypatch.setattr(grammar, "CURRENT", OTHER)
    for old in rc.load(tmp_path / "model.json"), pickle.loads(pickled):
        assert score(old, ROWS, column, cell) == before
    model.fit(ROWS).save(tmp_path / "new.json")
    monkeypatch.undo()
    new = rc.load(tmp_path / "new.json")
    assert new.schema_[column].notation.grammar == OTHER
    if column != "answer":  # an unseen level and a gap score alike, but only one is counted
        assert score(new, ROWS, column, cell) != before
    else:
        checks = (m.check(ROWS.assign(answer=cell)).findings for m in (old, new))
        assert len({any(f.kind == "unseen" for f in findings) for findings in checks}) == 2


@pytest.mark.parametrize("version", ["version1", "version2"])
def test_released_files_score_as_before_under_another_grammar(version, monkeypatch):
    monkeypatch.setattr(grammar, "CURRENT", OTHER)
    model = rc.load(FILES / version / "LatentClass.json")
    expected = json.loads((FILES / version / "expected.json").read_text("utf-8"))["LatentClass"]
    assert model.predict(FILES / version / "rows.csv").tolist() == expected["labels"]
    for column in model.schema_.in_use:
        saved = column.notation.grammar
        assert saved.first_short_year == 1969
        assert "NA" in saved.gaps_among_words
        assert ".a" not in saved.gaps_among_values


def test_folding_is_part_of_the_format():
    """Saved levels are matched through `fold`, so a new way to fold needs a new saved field."""
    spellings = ["Straße.", " STRASSE", "ｓｔｒａｓｓｅ", "stra\u200bsse"]
    assert set(map(fold, spellings)) == {"strasse"}
    assert [fold(text) for text in ("a  b", "a-b", "é", "a..", ".")] == [
        "a b",
        "a-b",
        "é",
        "a.",
        ".",
    ]
