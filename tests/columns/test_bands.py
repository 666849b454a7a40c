"""Counts and amounts that are heaped on one value, which `LatentClass` reads as ordered bands."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import roughclust as rc
from roughclust._columns.kinds.banded import Banded
from roughclust._fields import Fields


def customers(n=1500, seed=0):
    rng = np.random.default_rng(seed)
    rate = rng.lognormal(-2, 1.2, n)
    visits = rng.poisson(rate * 200) + 1
    return pd.DataFrame(
        {
            "days_away": rng.exponential(1 / rate).astype(int),
            "visits": visits,
            "basket": (visits * rng.lognormal(3, 0.7, n)).round(2),
            "refunds": (rng.lognormal(2, 1, n) * (rng.random(n) < 0.25)).round(2),
        }
    )


def banded(model):
    return [name for name, column in model.schema_.items() if isinstance(column.kind, Banded)]


@pytest.fixture(scope="module")
def X():
    table = customers()
    return table.assign(refunds=table["refunds"].mask(table.index % 30 == 0))


@pytest.fixture(scope="module")
def model(X):
    return rc.LatentClass(5, n_init=3).fit(X)


def test_no_class_sits_on_a_heap_and_a_late_job_keeps_every_class(model, X):
    assert banded(model) == ["days_away", "refunds"]
    assert model.schema_["refunds"].role == "numeric"
    assert "bands" in model.schema_["refunds"].why
    assert X.groupby(model.labels_)["days_away"].nunique().min() > 1
    late = model.predict(X.assign(days_away=X["days_away"] + 1))
    assert (np.bincount(late, minlength=5) > np.bincount(model.labels_) / 2).all()


def test_bands_hold_what_they_say(model, X):
    bands, cells = model.schema_["refunds"].kind.bands, X["refunds"].dropna()
    counts = [cells.between(*band).sum() for band in bands]
    assert bands[0] == (0, 0)
    assert sum(counts) == len(cells)
    assert max(counts[1:]) - min(counts[1:]) <= 3


def test_a_heap_in_the_middle_gets_a_band_of_its_own(X):
    change = X["refunds"] * np.resize([1, -1], len(X))
    assert (0, 0) in rc.LatentClass(1).fit(X.assign(change=change)).schema_["change"].kind.bands


def test_units_and_frequencies_change_no_label(model, X):
    other = X.assign(refunds=X["refunds"] * 0.37 + 11, days_away=X["days_away"] / 7)
    assert_array_equal(rc.LatentClass(5, n_init=3).fit(other).labels_, model.labels_)
    counts = np.arange(len(X)) % 3 + 1
    weighted = rc.LatentClass(1).fit(X, sample_weight=counts).schema_["refunds"].kind
    assert weighted == rc.LatentClass(1).fit(X.loc[X.index.repeat(counts)]).schema_["refunds"].kind


def test_reports_keep_the_users_units(model, X):
    means = [x.mean for x in model.describe(top=None).numbers if x.column == "refunds"]
    assert_allclose(means, X.groupby(model.labels_)["refunds"].mean())
    assert model.check(customers(seed=1)).ok
    assert not model.check(X.assign(refunds=X["refunds"] * 100)).ok
    scores = model.outlier_scores(X.iloc[[1, 1]].assign(refunds=[X["refunds"].max(), 1e7]))
    assert scores[1] > scores[0] + 5


def test_files_queries_and_refits_agree(model, X, tmp_path):
    model.save(path := tmp_path / "model.json")
    new = customers(seed=2)
    assert_array_equal(rc.load(path).transform(new), model.transform(new))
    labels = duckdb.from_df(new).query("t", model.to_sql("t")).df()["cluster"]
    assert_array_equal(labels, model.predict(new))
    smoother = new.assign(days_away=new["days_away"] + np.arange(len(new)) % 5)
    assert banded(model.refit(smoother)) == banded(model)

    entries = model.schema_["refunds"].kind.write()
    entries["bands"]["lows"].reverse()
    with pytest.raises(ValueError, match="bands"):
        Banded.read(Fields(entries), None)


@pytest.mark.parametrize(
    "plain", [{"scale": "standard"}, {"smoothing": 0}, {"init": "cao"}, {"covariance": "full"}]
)
def test_the_plain_forms_keep_numbers(X, plain):
    assert not banded(rc.LatentClass(1, **plain).fit(X))


@pytest.mark.parametrize("weighting", ["entropy", "neighborhood"])
def test_the_papers_weigh_a_banded_column_as_its_numbers(X, weighting):
    model = rc.LatentClass(1, feature_weights=weighting).fit(X)
    plain = rc.LatentClass(1, feature_weights=weighting, scale="standard").fit(X)
    assert banded(model)
    assert_allclose(model.feature_weights_, plain.feature_weights_)


def test_a_banded_percentage_refuses_bare_numbers(X):
    percents = X["refunds"].fillna(0).clip(upper=99)
    model = rc.LatentClass(1).fit(X.assign(refunds=percents.map("{:.2f}%".format)))
    assert "refunds" in banded(model)
    with pytest.raises(ValueError, match="refunds"):
        model.predict(X.assign(refunds=percents))
