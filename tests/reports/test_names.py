import copy
import pickle

import pandas as pd
import pytest
import samples

import roughclust as rc

NAMES = ["Families", "Students", "Big spenders", "Retirees"]


def test_names_are_saved_survive_a_refit_and_show_in_reports(name, fitted, tmp_path):
    model, X = copy.copy(fitted(name)), samples.customers(name)
    assert model.name_clusters(NAMES) is model
    model.save(tmp_path / "model.json")
    for kept in rc.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)), model.refit(X):
        assert kept.cluster_names_ == NAMES
    reports = [model.describe(), model.profile(X), model.explain(X[:30])]
    reports += [model.summary(X), model.rules(X)] if name == "LatentClass" else []
    assert all("(Families)" in str(report) for report in reports)
    assert model.predict(X).dtype.kind == "i"
    assert not set(model.fit(X).cluster_names_) & set(NAMES)


def test_suggestions_name_each_clusters_traits(customers):
    model = rc.LatentClass(4).fit(customers)
    suggested = model.cluster_names_
    assert "high age" in suggested[3]
    assert len(set(suggested)) == 4
    assert model.name_clusters({1: "Mine"}).cluster_names_ == [suggested[0], "Mine", *suggested[2:]]
    assert model.name_clusters(None).cluster_names_ == suggested


def test_clusters_without_traits_still_get_names_of_their_own():
    model = rc.KModes(3).fit(pd.DataFrame({"a": list("xyz")}))
    assert model.cluster_names_ == ["average #0", "average #1", "average #2"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a"], "2 clusters, but 1 names"),
        (["a", "a"], "2 clusters would be named 'a'"),
        (["a", " "], "not blank"),
        (["a", 5], "must be text"),
        ("ab", "must be a list"),
        ({2: "a"}, "no cluster 2"),
    ],
)
def test_bad_names(names, message):
    with pytest.raises(ValueError, match=message):
        rc.KModes(2).fit([["x"], ["y"]]).name_clusters(names)
