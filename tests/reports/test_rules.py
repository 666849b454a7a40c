import operator

import numpy as np
import pandas as pd
import pytest

import roughclust as rc

COMPARISONS = {">=": operator.ge, "<": operator.lt, "<=": operator.le}


def meets(X, rule):
    def holds(column, sign, value):
        cells = X[column]
        if sign in COMPARISONS:
            return COMPARISONS[sign](cells, value).fillna(False)
        if sign in ("has", "lacks"):
            return cells.str.split(";").map(lambda own: (value in own) == (sign == "has"))
        is_listed = cells.isin(value) | (cells.isna() & (None in value))
        return is_listed if sign == "in" else ~is_listed & cells.notna()

    return np.logical_and.reduce([holds(*condition).astype(bool) for condition in rule.conditions])


def assert_true_of_the_rows(model, X, weights):
    found, labels = model.rules(X, weights), model.predict(X)
    for rule in found.rules:
        is_met, is_own = meets(X, rule), labels == rule.cluster
        assert rule.coverage == pytest.approx(weights @ (is_met & is_own) / (weights @ is_own))
        assert rule.precision == pytest.approx(weights @ (is_met & is_own) / (weights @ is_met))
        assert len(rule.conditions) <= 3
    return found


def test_rules_hold_as_written_and_cover_the_segments(model_type, customers):
    found = assert_true_of_the_rows(model_type(4).fit(customers), customers, 1 + np.arange(400) % 3)
    assert min(min(cover.coverage, cover.precision) for cover in found.clusters) > 0.8


def test_a_plain_boundary_is_one_round_condition():
    rng = np.random.default_rng(0)
    spend = np.concatenate([rng.uniform(10, 87.3, 30_000), rng.uniform(411.9, 480, 9_000)])
    X = pd.DataFrame({"spend": spend, "side": rng.choice(["a", "b"], 39_000)})
    found = assert_true_of_the_rows(rc.KPrototypes(2, gamma=0.01).fit(X), X, np.ones(39_000))
    assert [rule.text for rule in found.rules] == ["spend < 200", "spend ≥ 200"]
    assert {(rule.coverage, rule.precision) for rule in found.rules} == {(1, 1)}


@pytest.mark.parametrize(
    ("cells", "parameters", "texts"),
    [
        (["yes", None, None], {}, ["x is blank", "x is yes"]),
        (["a;b", "b", "b"], {"multi": {"x": ";"}}, ["x lacks a", "x has a"]),
        ([1, 5, 4], {}, ["x ≥ 4", "x is 1"]),
    ],
)
def test_each_kind_reads_in_its_own_words(cells, parameters, texts):
    rng = np.random.default_rng(0)
    group = np.tile([0, 1, 2], 100)
    noisy = {f"q{j}": (group == 0) ^ (rng.random(300) < 0.1) for j in range(7)}
    X = pd.DataFrame({"x": cells * 100, **noisy})
    found = assert_true_of_the_rows(rc.LatentClass(2, **parameters).fit(X), X, np.ones(300))
    assert [rule.text for rule in found.rules] == texts


def test_limits_and_refusals(customers, fitted):
    found = rc.KModes(4).fit(customers).rules(customers, max_rules=1, max_conditions=1)
    assert [len(rule.conditions) for rule in found.rules] == [1] * 4
    assert "has no rule" in str(rc.KModes(1).fit(customers).rules(customers))
    with pytest.raises(TypeError, match="objects"):
        fitted("MatrixKModes").rules(customers)
