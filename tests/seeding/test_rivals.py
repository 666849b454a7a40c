"""Wu, Bai, and Khan and Ahmad, against textbook versions."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest

import roughclust as rc
from benchmarks.tables import planted
from roughclust._reading.information import InformationTable, table_of_codes
from roughclust._workers import Workers
from roughclust.exceptions import TooFewRowsError
from roughclust.seeding import Bai, KhanAhmad, Wu

NAMES = {"wu": Wu, "bai": Bai, "khan-ahmad": KhanAhmad}


def table(seed, n_rows=50):
    """Levels are numbered in the order met, so that the lowest wins a tied mode."""
    codes = planted(n_rows, 3, 3 + seed % 6, n_levels=3, keep=0.5, seed=seed).codes
    return np.column_stack([pd.factorize(column)[0] for column in codes.T])


def groups_of(seeder, X, k):
    codes = table_of_codes([(column, column.max()) for column in X.T], len(X), None)
    information = InformationTable(codes, np.zeros((len(X), 0)), np.arange(X.shape[1]), codes)
    return [group.tolist() for group in seeder.choose_groups(information, k, Workers())]


def distance(X, x):
    return (x != X).sum(axis=-1)


def mode(rows):
    return np.array([np.bincount(column).argmax() for column in rows.T])


def merit(X, x, bonus):
    """Rows × (Dens + bonus), in whole numbers."""
    return len(X) * bonus - distance(X, x).sum()


def naive_wu(X, k):
    seeds = [max(range(len(X)), key=lambda i: merit(X, X[i], 0))]
    while len(seeds) < k:
        gaps = {i: distance(X[seeds], x).min() for i, x in enumerate(X)}
        seeds.append(max((i for i in gaps if gaps[i]), key=lambda i: merit(X, X[i], gaps[i])))
    return seeds


def naive_bai(X, k):
    centres, exemplars, groups = [], [], []

    def gap(x):
        return distance(np.array(centres or X[naive_wu(X, 1)]), x).min()

    def score(group):
        centre = mode(X[group])
        return merit(X, centre, gap(centre) - distance(exemplars[-1], centre))

    for _ in range(k):
        free = [x for x in X if all(distance(x, taken) for taken in centres + exemplars)]
        exemplars.append(max(free, key=lambda x: merit(X, x, gap(x))))
        balls = [np.flatnonzero(distance(X, exemplars[-1]) <= r) for r in range(X.shape[1] + 1)]
        new = [ball for ball in balls[1:] if not centres or gap(mode(X[ball]))]
        groups.append(max(new, key=score, default=balls[0]).tolist())
        centres.append(mode(X[groups[-1]]))
    return groups


@pytest.mark.parametrize("seed", range(18))
def test_wu_and_bai_match_naive_versions(seed):
    X, k = table(seed), 2 + seed % 4
    assert Wu().select(X, k).tolist() == naive_wu(X, k)
    assert groups_of(Bai(), X, k) == naive_bai(X, k)


@pytest.mark.parametrize("seed", range(6))
def test_khan_ahmad_links_the_commonest_strings(seed):
    X, k = table(seed + 2, 120), 3
    runs = [
        rc.KModes(3, init=[mode(X[column == level]) for level in range(3)]).fit(X).labels_
        for column in X.T
    ]
    strings = np.column_stack(runs)
    common = [s for s, _ in Counter(map(tuple, strings)).most_common(math.ceil(math.sqrt(120)))]
    groups = [np.unique(strings[rows], axis=0) for rows in groups_of(KhanAhmad(), X, k)]
    assert len(groups) == k
    assert sorted(tuple(s) for group in groups for s in group) == sorted(common)
    # Tied links may be cut in any order, but links shorter than the cut connect each group.
    cut = min(distance(a[:, None], b).min() for i, a in enumerate(groups) for b in groups[:i])
    for group in groups:
        assert np.linalg.matrix_power(distance(group[:, None], group) <= cut, len(group)).all()


def test_khan_ahmad_uses_every_column_if_none_has_few_levels():
    data = planted(400, 3, 8, n_levels=60, keep=0.95)
    labels = rc.KModes(3, init="khan-ahmad").fit(data.codes).labels_
    assert rc.metrics.accuracy(data.truth, labels) == 1


@pytest.mark.parametrize("name", NAMES)
class TestEverySeeder:
    def test_takes_every_distinct_row_and_no_more(self, name):
        X = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [2, 1]])[[0, 0, 0, 1, 1, 2, 3, 4, 0]]
        assert len(np.unique(X[NAMES[name]().select(X, 5)], axis=0)) == 5
        assert rc.KModes(5, init=name).fit(X).cost_ == 0
        with pytest.raises(TooFewRowsError):
            NAMES[name]().select(X, 6)

    @pytest.mark.parametrize("X", [[["a"], ["b"], ["a"]], [["a", "x"]] * 3])
    def test_one_cluster(self, name, X):
        assert rc.KModes(1, init=name).fit(X).labels_.tolist() == [0, 0, 0]

    @pytest.mark.parametrize("seed", range(4))
    def test_a_weight_is_a_repeated_row(self, name, seed):
        X, weights = table(seed), np.random.default_rng(seed).integers(1, 4, 50)
        repeated = X.repeat(weights, axis=0)
        chosen = X[NAMES[name]().select(X, 4, weights)]
        np.testing.assert_array_equal(chosen, repeated[NAMES[name]().select(repeated, 4)])

    @pytest.mark.parametrize("seed", range(6))
    def test_ties_do_not_depend_on_the_container(self, name, seed):
        text = pd.DataFrame(np.array(list("abc"))[table(seed, 16)]).add_prefix("c")
        backwards = text.astype(pd.CategoricalDtype(list("cba")))
        expected = NAMES[name]().select(text, 4).tolist()
        assert NAMES[name]().select(backwards, 4).tolist() == expected
        assert NAMES[name]().select(pl.from_pandas(text), 4).tolist() == expected

    def test_starts_a_mixed_model(self, name):
        data = planted(300, 3, 12, 3, n_levels=3, keep=0.95)
        labels = rc.KPrototypes(3, init=name).fit(data.mixed()).labels_
        assert rc.metrics.accuracy(data.truth, labels) > 0.98


@pytest.mark.parametrize(
    ("name", "purity"), [("zoo", 0.8911), ("breast_cancer_wisconsin", 0.9399), ("mushroom", 0.8912)]
)
def test_bai_reaches_the_purity_of_an_independent_version(load, name, purity):
    X, truth, about = load(name)
    labels = rc.KModes(about["n_classes"], init="bai", missing="level").fit(X).labels_
    assert round(rc.metrics.accuracy(truth, labels, "majority"), 4) == purity
