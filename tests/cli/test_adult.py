"""The whole job on a real table, from Python and from the command line."""

import numpy as np
import pandas as pd
import pytest

import roughclust as rc
from roughclust import choose_k
from roughclust import load as load_model


@pytest.mark.filterwarnings("ignore::roughclust.exceptions.ReadingWarning")
def test_python_and_the_command_agree_on_adult(load, succeed):
    adult = load("adult").X
    old, new = adult.iloc[:30_000], adult.iloc[30_000:]
    model = choose_k(rc.KRepresentatives(), old, range(2, 11)).best_model
    model.save("python.json")
    loaded = load_model("python.json")
    assert model.n_clusters > 1
    assert loaded.check(new).ok
    assert not loaded.check(new[new["age"] < 30]).ok
    assert np.mean(loaded.refit(new).labels_ == model.predict(new)) > 0.9

    old.to_csv("old.csv", index=False)
    new.to_csv("new.csv", index=False)
    succeed("fit old.csv -k auto --method KRepresentatives --model command.json")
    succeed("predict command.json new.csv --labels scored.parquet")
    np.testing.assert_array_equal(pd.read_parquet("scored.parquet")["cluster"], model.predict(new))
    assert succeed("describe command.json").out == f"{model.describe()}\n"
