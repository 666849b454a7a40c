"""Errors carry their fix as data, which the command spells with its own options."""

import pickle

import pytest

import roughclust as rc
from roughclust._cli import main
from roughclust._cli.messages import as_options
from roughclust._messages import Argument, Message, Parameter, ReadArgument


@pytest.mark.parametrize(
    ("argument", "in_python", "in_command"),
    [
        (Argument("ignore"), "ignore=", "--ignore"),
        (Argument("numeric", ["age"]), "numeric=['age']", "--numeric 'age'"),
        (Argument("gaps", {"age": []}), "gaps={'age': []}", "--keep-values"),
        (Argument("missing", {"a": "skip"}), "missing={'a': 'skip'}", "--missing 'a'='skip'"),
        (Argument("header", False), "header=False", "--no-header"),
        (Parameter("n_clusters"), "n_clusters", "-k"),
        (ReadArgument("decimal", ","), "rc.read(..., decimal=',')", "--decimal ','"),
    ],
)
def test_an_argument_has_a_spelling_for_each_interface(argument, in_python, in_command):
    error = pickle.loads(pickle.dumps(ValueError(Message("Pass ", argument, "."))))
    assert str(error) == f"Pass {in_python}."
    assert as_options(str(error)) == f"Pass {in_command}."


def test_a_cell_that_looks_like_an_argument_is_quoted_as_it_is(tmp_path, capsys):
    path = tmp_path / "table.csv"
    path.write_text("\n".join(["n_clusters", *map(str, range(40)), "see ignore= here"]))
    with pytest.raises(ValueError, match=r"categorical=\['n_clusters'\]"):
        rc.audit(path)
    assert main(["audit", str(path)]) == 1
    said = capsys.readouterr().err
    assert "Column 'n_clusters' holds 'see ignore= here'" in said
    assert "--categorical 'n_clusters'" in said
