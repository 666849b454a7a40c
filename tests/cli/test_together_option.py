import numpy as np
import pandas as pd
import pytest

import roughclust as rc


@pytest.fixture
def _answers(tmp_path):
    rng = np.random.default_rng(0)
    a, c = rng.choice(["red", "green", "blue"], (2, 600))
    b, d = (np.where(rng.random(600) < 0.6, x, rng.permutation(x)) for x in (a, c))
    pd.DataFrame({"a": a, "b": b, "c": c, "d": d}).to_csv(tmp_path / "in.csv", index=False)


@pytest.mark.usefixtures("_answers")
def test_each_option_is_a_group_and_the_summary_names_the_next(run):
    assert run("fit in.csv -k 1 --together a,b --model one.json").status == 0
    assert "with --together 'a','b' --together 'c','d'." in run("summary one.json in.csv").out
    assert run("fit in.csv -k 1 --together a,b --together c,d --model two.json").status == 0
    assert rc.load("two.json").together == [("a", "b"), ("c", "d")]
    assert "--together" not in run("summary two.json in.csv").out


@pytest.mark.usefixtures("_answers")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--together a", "--together needs two or more"),
        ("--together a,x", "--together names 'x', which is not a column"),
        ("--together a,b --method kmodes", "--together needs --method LatentClass"),
        ("--together a,b --group c", "cannot be used with --group"),
    ],
)
def test_a_wrong_group_is_one_line(run, options, message):
    outcome = run(f"fit in.csv -k 2 {options}")
    assert outcome.status == 1
    assert message in outcome.err
