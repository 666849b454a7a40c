"""`alternatives`: what it offers, what it holds back, and the models that it returns."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, mutual_info_score

import roughclust as rc
from benchmarks.alternatives import with_one_segmentation, without_segments
from roughclust._fit.alternatives.evidence import Evidence, crossed
from roughclust._fit.alternatives.search import AlternativeSearch
from roughclust._fit.study import Study
from roughclust._models.base import model_of
from roughclust._sources import open_input
from roughclust._workers import Workers

pytestmark = pytest.mark.filterwarnings("ignore::roughclust.exceptions.ReadingWarning")


def table_of(*widths, n=900, seed=0):
    """Return a table with so many columns for each of some unrelated groupings, and those."""
    rng = np.random.default_rng(seed)
    truths = rng.integers(3, size=(len(widths), n))
    codes = truths.repeat(widths, axis=0).T
    codes = np.where(rng.random(codes.shape) < 0.8, codes, rng.integers(3, size=codes.shape))
    return pd.DataFrame(np.array(list("xyw"))[codes]).add_prefix("c"), truths


def facts(model):
    return model.metadata_["alternative"]


def test_the_second_segmentation_is_offered_and_no_third(model_type):
    table, truths = table_of(9, 5)
    model = model_type(3).fit(table)
    (other,) = rc.alternatives(model, table)
    assert type(other) is model_type
    assert adjusted_rand_score(truths[1], other.labels_) > 0.85
    assert other.labels_.tolist() == other.predict(table).tolist()
    assert set(facts(other)["columns"]) == set(table.columns[9:])
    overlap = rc.compare(model, other, table)
    assert facts(other)["agreement"] == overlap.agreement
    assert facts(other)["adjusted_rand"] == overlap.adjusted_rand


def test_each_of_several_is_offered_up_to_n():
    table, truths = table_of(10, 7, 5, 4, n=2000)
    model = rc.LatentClass(3).fit(table)
    offered = rc.alternatives(model, table, n=5)
    assert len(offered) == 3
    for truth in truths[1:]:
        assert max(adjusted_rand_score(truth, other.labels_) for other in offered) > 0.8
    assert len(rc.alternatives(model, table, n=1)) == 1


@pytest.mark.parametrize("make_tables", [without_segments, with_one_segmentation])
def test_neither_noise_nor_a_copy_is_offered(make_tables):
    for name, (table, k) in make_tables(seed=11).items():
        assert rc.alternatives(rc.LatentClass(k).fit(table), table) == [], name


def test_slices_of_one_cloud_are_no_alternative_to_a_distance_model():
    table, k = without_segments(seed=11)["one correlated cloud"]
    offered = rc.alternatives(rc.KPrototypes(k).fit(table), table)
    assert repr(offered).startswith("No other segmentation")


def test_an_alternative_is_saved_and_fitted_like_any_model():
    table = table_of(9, 5)[0]
    offered = rc.alternatives(rc.LatentClass(3).fit(table), table)
    offered[0].save(file := io.BytesIO())
    loaded = rc.load(io.BytesIO(file.getvalue()))
    assert facts(loaded) == facts(offered[0])
    assert loaded.predict(table[loaded.use]).tolist() == offered[0].labels_.tolist()
    assert clone(loaded).fit(table).labels_.tolist() == offered[0].labels_.tolist()
    assert f"Alternative 1 rests on {facts(loaded)['columns'][0]}, " in repr(offered)


def test_neither_order_nor_source_matters(tmp_path):
    table = table_of(9, 5)[0].assign(w=np.random.default_rng(0).uniform(0.5, 2, 900))
    model = rc.LatentClass(3).fit(table, sample_weight="w")
    (expected,) = rc.alternatives(model, table)
    mixed = table.sample(frac=1, random_state=0)
    mixed.to_csv(path := tmp_path / "t.csv", index=False)
    for source in mixed.iloc[:, ::-1].assign(extra=1), path, lambda: iter([mixed[:70], mixed[70:]]):
        (other,) = rc.alternatives(model, source)
        assert other.predict(table).tolist() == expected.labels_.tolist()
        assert facts(other) == facts(expected) | {
            "adjusted_rand": pytest.approx(facts(expected)["adjusted_rand"])
        }


def test_the_first_fits_roles_and_groups_hold():
    table, truths = table_of(9, 5)
    table = pd.get_dummies(table, columns=["c13"], dtype=int).assign(answer=truths[1].astype(str))
    together = [("c0", "c1"), ("c9", "c10")]
    model = rc.LatentClass(3, ignore=["answer"], together=together).fit(table)
    (other,) = rc.alternatives(model, table.drop(columns="answer"))
    assert set(facts(other)["columns"]) == {"c9", "c10", "c11", "c12", "c13_x", "c13_y", "c13_w"}
    assert other.together == [("c9", "c10")]
    assert "answer" not in other.use


def test_an_array_and_given_centres():
    table, truths = table_of(9, 5)
    array = table.to_numpy()
    model = rc.KModes(3, init=rc.KModes(3).fit(array).cluster_centers_).fit(array)
    (other,) = rc.alternatives(model, array)
    assert sorted(facts(other)["columns"]) == [9, 10, 11, 12, 13]
    assert adjusted_rand_score(truths[1], other.predict(array)) > 0.85


def test_bad_input_is_refused(baskets):
    table = table_of(4)[0]
    with pytest.raises(ValueError, match="absent: 'c1'"):
        rc.alternatives(rc.KModes(3).fit(table), table.drop(columns="c1"))
    with pytest.raises(ValueError, match="at most 20"):
        rc.alternatives(rc.KModes(3).fit(table), table, n=21)
    with pytest.raises(TypeError, match="single rows"):
        rc.alternatives(rc.LatentClass(2, group="id").fit(baskets(60, 2)), baskets(60, 2))


def test_the_measures_are_the_textbook_ones():
    table, truths = table_of(3, 2)
    model = model_of(rc.KModes(3).fit(table))
    study = Study.of(model, open_input(table).frame, None, 1000, Workers())
    evidence, rows = Evidence(model.schema, study), table.iloc[study.positions]
    labels = truths[0][study.positions]
    expected = [900 * mutual_info_score(labels, rows[name]) for name in rows]
    assert evidence.information(labels) == pytest.approx(expected)

    counts = pd.crosstab(rows.c3, rows.c4).to_numpy()
    phi_squared = (counts**2 / np.outer(counts.sum(1), counts.sum(0))).sum() - 1
    plain = evidence.dependence_within(np.zeros(900, int))
    assert plain.strengths[3, 4] == pytest.approx(phi_squared, abs=0.01)
    within = evidence.dependence_within(crossed([labels]))
    assert np.argwhere(within.is_link).tolist() == [[3, 4], [4, 3]]


def test_a_pair_of_related_columns_lets_no_blurred_copy_through():
    table, truths = table_of(6, 2)
    offered = rc.alternatives(rc.LatentClass(3).fit(table), table)
    assert all(adjusted_rand_score(truths[0], other.labels_) < 0.1 for other in offered)


def test_no_candidate_clusters_on_a_covariate(monkeypatch):
    rng = np.random.default_rng(0)
    first, second = rng.random((2, 600)) < 0.5
    X = {f"a{j}": first ^ (rng.random(600) < 0.1) for j in range(4)}
    X |= {f"b{j}": second ^ (rng.random(600) < 0.1) for j in range(3)}
    answers = set(X)
    X["age"] = rng.normal(40 + 5 * first, 10)
    model = rc.LatentClass(2, covariates=["age"]).fit(X)
    columns, fit = {}, AlternativeSearch._fit

    def record(search, number, plan):
        candidate = fit(search, number, plan)
        columns[plan.name] = {column.name for column in candidate.model.schema.in_use}
        return candidate

    monkeypatch.setattr(AlternativeSearch, "_fit", record)
    rc.alternatives(model, X)
    assert columns == {"LatentClass": answers, "KRepresentatives": answers}
