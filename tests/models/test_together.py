"""`together=`: columns that depend on each other within a class, against a naive version."""

import itertools
import json
import pickle

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score as ari

import roughclust as rc
from roughclust._core import simd
from roughclust._engine.passes import TablePasses
from roughclust._fields import Fields
from roughclust._format.model import read_model, write_model
from roughclust._sources import open_input
from roughclust._workers import Workers

GROUPS = [("q0", "again", "third"), ("q1", "echo")]


def survey(n=1500, gaps=0.0, seed=0):
    """Two classes and five independent questions, of which two are partly asked again."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(n) < 0.4).astype(int)

    def answers():
        return np.where(rng.random(n) < 0.6, truth, rng.integers(3, size=n))

    def repeat(column, n_levels):
        return np.where(rng.random(n) < 0.6, column, rng.integers(n_levels, size=n))

    codes = {f"q{j}": answers() for j in range(5)}
    codes |= {"again": repeat(codes["q0"], 4), "third": repeat(codes["q0"] % 2, 2)}
    codes["echo"] = repeat(codes["q1"], 3)
    names = np.array(["ant", "bee", "cow", "dog"], object)
    table = pd.DataFrame({name: names[column] for name, column in codes.items()})
    return table.mask(rng.random(table.shape) < gaps), truth


@pytest.fixture(scope="module")
def table():
    return survey(gaps=0.15)[0]


@pytest.fixture(scope="module")
def model(table):
    return rc.LatentClass(2, together=GROUPS, tol=1e-13).fit(table)


def naive_step(table, groups, posteriors, smoothing):
    """Return each row's log density by class, at the best parameters for these posteriors."""
    alone = [(name,) for name in table if not any(name in group for group in groups)]
    logs = np.log(posteriors.mean(axis=0))
    for group in groups + alone:
        overall = [table[name].value_counts(normalize=True) for name in group]
        combinations = list(itertools.product(*(shares.index for shares in overall)))
        prior = np.prod(list(itertools.product(*overall)), axis=1)[:, None]
        cells = table[list(group)].to_numpy(object, na_value="")[:, None]
        fits = ((cells == np.array(combinations, object)) | (cells == "")).all(axis=2)
        shares = prior
        for _ in range(300):
            counts = shares * (fits.T @ (posteriors / (fits @ shares))) + smoothing * prior
            shares = counts / counts.sum(axis=0)
        logs = logs + np.log(fits @ shares)
    return logs


def test_it_is_the_fixed_point_of_naive_em_with_gaps(model, table):
    logs = naive_step(table, GROUPS, model.predict_proba(table), 6.0)
    assert_allclose(model.transform(table), -logs, atol=2e-3)
    assert_allclose(model.score_samples(table), logsumexp(logs, axis=1), atol=2e-3)
    assert_array_equal(model.predict(table), model.labels_)


def test_a_gap_is_the_sum_over_the_levels_that_it_could_be(model, table):
    rows = table.dropna()[:50]
    each = [model.score_samples(rows.assign(q0=level)) for level in ("ant", "bee", "cow")]
    assert_allclose(model.score_samples(rows.assign(q0=None)), logsumexp(each, 0), atol=1e-4)


@pytest.mark.parametrize("missing", ["skip", "level"])
def test_without_smoothing_it_equals_the_product_column(missing):
    X = survey(gaps=0.1 * (missing == "level"))[0].drop(columns=["third", "echo"])
    X = X[(X.q0 != "ant") | (X.again != "dog")]  # so that one combination is never seen
    by_hand = X.assign(q0=X.q0.fillna("") + "+" + X.again.fillna("")).drop(columns="again")
    settings = {"smoothing": 0, "missing": missing, "tol": 1e-12}
    joined = rc.LatentClass(2, together=[("q0", "again")], **settings).fit(X).summary(X)
    product = rc.LatentClass(2, categorical=["q0"], **settings).fit(by_hand).summary(by_hand)
    assert joined.n_parameters == product.n_parameters
    assert joined.degrees_of_freedom == product.degrees_of_freedom
    assert joined.log_likelihood == pytest.approx(product.log_likelihood, abs=0.02)
    assert joined.g_squared == pytest.approx(product.g_squared, abs=0.05)


@pytest.mark.parametrize("smoothing", [0, 1, 5])
def test_em_from_a_hard_pass_never_loses(smoothing):
    X = survey(400, gaps=0.4)[0].dropna(how="all")
    weights = {"q1": 0.5, "echo": 0.5}
    fitted = rc.LatentClass(2, together=GROUPS, smoothing=smoothing, feature_weights=weights)
    inner = fitted.fit(X)._model
    rule, passes = inner.rule, TablePasses(encoded(inner, X), Workers())
    statistics, objectives = passes.count(np.arange(len(X), dtype=np.int32) % 3, 3), []
    for _ in range(60):
        statistics = passes.share(rule, centres := rule.update(statistics))
        objectives.append(rule.cost(centres, statistics) + rule.penalty(centres, statistics))
    assert np.diff(objectives).max() < 1e-3
    assert objectives[-1] < objectives[0] - 20


def encoded(inner, X):
    return inner.encode(open_input(X).frame, None, Workers())


def test_least_costs_are_the_entropies_of_the_joint_tables():
    X = survey()[0][["q0", "again"]]
    inner = rc.LatentClass(1, together=[("q0", "again")]).fit(X)._model
    (family,), passes = inner.rule.families, TablePasses(encoded(inner, X), Workers())

    def entropy(counts):
        return -(counts * np.log(counts / len(X))).sum()

    soft, hard = passes.share(inner.rule, inner.centres), passes.count_all()
    assert family.least_costs(family.select(soft)).sum() == pytest.approx(entropy(X.value_counts()))
    apart = sum(entropy(X[name].value_counts()) for name in X)
    assert family.least_costs(family.select(hard)).sum() == pytest.approx(apart)


def test_bic_no_longer_takes_a_repeated_question_for_more_classes():
    X, truth = survey(3000)

    def choice(**given):
        return rc.choose_k(rc.LatentClass(**given), X, range(1, 4), criterion="bic")

    assert choice().best_k > 2
    assert (joined := choice(together=GROUPS)).best_k == 2
    assert ari(truth, joined.best_model.labels_) > 0.7


def test_tuples_that_share_a_column_are_one_group(model, table):
    chain = [["third", "again"], np.array(["echo", "q1"]), ("again", 0)]
    other = clone(model).set_params(together=chain).fit(table)
    assert_array_equal(other.transform(table), model.transform(table))


def test_explanations_add_up_and_a_gap_has_no_part(model, table):
    costs, explanation = np.sort(model.transform(table)), model.explain(table)
    assert_allclose(explanation.margins, costs[:, 1] - costs[:, 0], atol=1e-4)
    assert not explanation.parts[table.isna()].any()
    assert_allclose(model.explain_outliers(table).scores, model.outlier_scores(table), atol=1e-3)


def test_an_odd_combination_is_an_outlier():
    X = survey()[0].drop(columns=["third", "echo"])
    X["again"] = X.q0.where(np.arange(len(X)) > 0, "cow" if X.q0[0] != "cow" else "ant")
    scores = rc.LatentClass(2, together=[("q0", "again")]).fit(X).outlier_scores(X)
    assert scores[0] > np.quantile(scores, 0.98)
    assert abs(scores.mean()) < 0.2


def test_a_query_gives_the_same_labels(model, table):
    rows = pd.concat([table, table.assign(again="unseen"), survey(gaps=0.6, seed=1)[0]])
    assert_array_equal(labels_in_sql(model, rows), model.predict(rows))


def labels_in_sql(model, rows):
    database = duckdb.connect()
    database.register("rows", rows.assign(row=np.arange(len(rows))))
    return database.sql(model.to_sql("rows")).df().sort_values("row")["cluster"]


def test_files_and_pickles_score_the_same(table, tmp_path):
    fitted = rc.LatentClass(2, together=list(map(list, GROUPS))).fit(table)
    fitted.save(path := tmp_path / "model.json")
    assert rc.load(path).together == GROUPS
    for other in rc.load(path), pickle.loads(pickle.dumps(fitted)):
        assert_array_equal(other.transform(table), fitted.transform(table))
        assert_array_equal(other.outlier_scores(table), fitted.outlier_scores(table))
        assert repr(other.summary(table)) == repr(fitted.summary(table))
        assert other.check(table).ok
        assert not other.check(table.assign(again="dog")).ok
        refitted = other.refit(table[:1000])
        assert np.mean(refitted.predict(table) == fitted.labels_) > 0.95
        assert refitted.summary(table).n_parameters > 70


@pytest.mark.parametrize(
    "damage",
    [
        lambda family: family["groups"].pop(),
        lambda family: family["groups"][0].update(columns=[0]),
        lambda family: family["groups"][0].update(columns=[0, 0, 2]),
        lambda family: family["groups"][0].update(columns=[0, 2, 9]),
        lambda family: family["groups"][0].update(bins=[{"number": 0, "edges": [0.5]}]),
        lambda family: family["groups"][0].update(parameters=10**6),
        lambda family: family["joint_shares"][0].pop(),
        lambda family: family["joint_shares"][0].__setitem__(0, -1),
    ],
)
def test_a_damaged_group_is_refused(model, damage):
    content = json.loads(json.dumps(write_model(model._model), default=np.ndarray.tolist))
    read_model(Fields(content), "LatentClass")
    damage(next(family for family in content["clusters"]["families"] if "groups" in family))
    with pytest.raises(ValueError, match=r"groups|joint_shares"):
        read_model(Fields(content), "LatentClass")


def test_weights_equal_repeated_rows(model, table):
    counts = np.arange(len(table)) % 3
    weighted = clone(model).fit(table, sample_weight=counts)
    repeated = clone(model).fit(table.loc[table.index.repeat(counts)])
    assert_allclose(weighted.predict_proba(table), repeated.predict_proba(table), atol=1e-3)


@pytest.mark.usefixtures("small_sample")
def test_streams_and_dask_give_the_fit_in_memory(model, table):
    for source in lambda: [table[:700], table[700:]], dd.from_pandas(table, npartitions=3):
        fitted = clone(model).fit(source)
        assert_allclose(fitted.predict_proba(table), model.predict_proba(table), atol=1e-3)


def test_spark_gives_the_fit_in_memory(spark, model, table):
    frame = spark.createDataFrame(table.astype(object).where(table.notna(), None))
    fitted = clone(model).set_params(tol=1e-7).fit(frame)
    assert_allclose(fitted.predict_proba(table), model.predict_proba(table), atol=0.02)


def test_threads_and_vector_levels_change_no_bit(monkeypatch, vector_level):
    monkeypatch.setattr("roughclust._engine.passes._CHUNK_CELLS", 2**12)
    X = survey(3000, gaps=0.1)[0]
    now = rc.LatentClass(2, together=GROUPS, n_init=1, n_jobs=2).fit(X).predict_proba(X)
    simd.set_level(simd.AVAILABLE[0])
    plain = rc.LatentClass(2, together=GROUPS, n_init=1, n_jobs=1).fit(X).predict_proba(X)
    assert_array_equal(now, plain)


def test_wide_codes_and_ordered_levels_can_be_together():
    X = survey(3000)[0][["q0", "q1", "q2"]]
    X["shop"] = [f"s{i % 100}{level}" for i, level in enumerate(X.q0)]
    given = {"categorical": ["shop"], "ordered": {"q0": ["ant", "bee", "cow"]}, "smoothing": 0}
    joined = rc.LatentClass(1, together=[("shop", "q0")], **given).fit(X)
    assert len(joined.schema_["shop"].levels) > 255
    alone = rc.LatentClass(1, categorical=["shop"], smoothing=0).fit(X.drop(columns="q0"))
    assert_allclose(joined.score_samples(X), alone.score_samples(X), atol=1e-4)


@pytest.fixture(scope="module")
def mixed():
    """Within each class, those who pay spend more."""
    X, truth = survey(2000)
    rng = np.random.default_rng(1)
    extra = rng.normal(size=len(X))
    plan = np.where(extra + rng.normal(0, 0.7, len(X)) > 0, "paid", "free")
    return X.filter(like="q").assign(plan=plan, spend=(extra + truth).round(2))


def test_a_level_has_its_shares_within_each_quartile_of_a_number(mixed):
    X = mixed[["plan", "spend"]].assign(spend=mixed.spend.rank(method="first") ** 0.5)
    joined = rc.LatentClass(1, together=[("plan", "spend")], smoothing=0).fit(X)
    alone = rc.LatentClass(1, smoothing=0).fit(X[["spend"]])
    shares = X.groupby([pd.qcut(X.spend, 4, labels=False), "plan"]).spend.transform("size") / 500
    assert_allclose(joined.score_samples(X), alone.score_samples(X) + np.log(shares), atol=1e-4)
    assert joined.summary(X).n_parameters == 2 + 4
    overall = X.groupby("plan").spend.transform("size") / len(X)
    assert_allclose(joined.score_samples(X.assign(spend=np.nan)), np.log(overall), atol=1e-4)
    assert_allclose(joined.score_samples(X.assign(plan=None)), alone.score_samples(X), atol=1e-4)


def test_a_level_and_a_number_that_the_summary_names_work_everywhere(mixed, tmp_path):
    X = mixed.mask(np.random.default_rng(2).random(mixed.shape) < 0.1)
    before = rc.LatentClass(1).fit(X).summary(X)
    assert "together=[('plan', 'spend')]" in before.notes[0]
    rc.LatentClass(2, together=[("plan", "spend")]).fit(X).save(path := tmp_path / "model.json")
    joined = rc.load(path)
    assert not joined.summary(X).notes
    assert joined.bic(X) < rc.LatentClass(2).fit(X).bic(X) - 100
    costs = np.sort(joined.transform(X))
    assert_allclose(joined.explain(X).margins, costs[:, 1] - costs[:, 0], atol=1e-4)
    assert abs(joined.outlier_scores(X).mean()) < 0.2
    rows = pd.concat([X, X.assign(spend=X.spend + 0.005)], ignore_index=True)
    assert_array_equal(labels_in_sql(joined, rows), joined.predict(rows))


@pytest.mark.parametrize("given", [{"smoothing": 0}, {"covariance": "diagonal"}, {}])
def test_numbers_that_are_together_share_a_block_beside_a_joint_table(given, tmp_path):
    X, truth = survey(gaps=0.1)
    a, b, c, d, e = np.random.default_rng(1).normal(size=(5, len(X)))
    X = X.assign(a=a + 3 * truth, b=b + 3 * truth, c=c, d=d + b, e=e)
    fitted = rc.LatentClass(2, together=[*GROUPS, ("a", "b")], **given).fit(X)
    fitted.save(path := tmp_path / "model.json")
    inner = rc.load(path)._model
    (block,) = inner.rule.terms(inner.centres).blocks
    assert block.numbers.tolist() == ([0, 1] if given else [0, 1, 3])
    assert ari(truth, fitted.labels_) > 0.9
    assert not {("a", "b"), ("q0", "again")} & {p[:2] for p in fitted.summary(X).dependent_pairs}
    assert_array_equal(labels_in_sql(fitted, X), fitted.labels_)


def test_too_many_numbers_are_refused():
    X = np.random.default_rng(0).normal(size=(100, 33))
    with pytest.raises(ValueError, match="32 other numbers, above the limit of 32"):
        rc.LatentClass(2, together=[range(33)]).fit(X)


def test_twins_that_are_together_count_once():
    X = survey()[0].drop(columns=["again", "third", "echo"])
    twins = X.assign(copy=X.q0)
    assert rc.LatentClass(2).fit(twins).feature_weights_[0] == 0.5
    joined = rc.LatentClass(2, together=[("q0", "copy")]).fit(twins)
    assert (joined.feature_weights_ == 1).all()
    plain = rc.LatentClass(2).fit(X)
    assert_allclose(joined.predict_proba(twins), plain.predict_proba(X), atol=0.02)
    triplets = clone(joined).fit(twins.assign(more=X.q0)).feature_weights_
    assert_allclose(triplets[[0, -2, -1]], [2 / 3, 2 / 3, 1 / 3], atol=1e-5)


def test_following_the_summary_s_advice_leaves_no_dependent_pair(table):
    model = rc.LatentClass(2)
    for _ in range(4):
        summary = model.fit(table).summary(table)
        if not summary.notes:
            break
        assert "fit with together=[(" in repr(summary)
        model.set_params(together=summary.notes[0].parts[1].value)
    assert not summary.notes
    assert {name for pair in model.together for name in pair} == {*GROUPS[0], *GROUPS[1]}
    for pair in summary.dependent_pairs:
        assert not any({pair.first, pair.second} <= set(group) for group in GROUPS)


def test_the_summary_suggests_no_pair_that_would_be_refused():
    X = survey()[0].drop(columns=["again", "third"])
    X["tools"] = np.where((X.q2 == "cow") ^ (np.arange(len(X)) % 20 == 0), "saw;axe", "axe")
    summary = rc.LatentClass(1, multi=["tools"]).fit(X).summary(X)
    assert summary.dependent_pairs[0][:2] == ("q2", "tools")
    assert "together=[('q1', 'echo')]" in summary.notes[0]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"together": ("q0", "q1")}, "a list of tuples"),
        ({"together": "q0"}, "a list of tuples"),
        ({"together": [("q0", "q0")]}, "two or more different"),
        ({"together": [("q0", "agian")]}, "Did you mean 'again'"),
        ({"together": [("q0", "q1")], "ignore": ["q1"]}, "'q1', which is not clustered on"),
        ({"together": [("q0", "q1")], "feature_weights": {"q1": 0}}, "'q1', whose weight is 0"),
        ({"together": [("q0", "tools")], "multi": ["tools"]}, "'tools', which has several"),
        ({"together": [(*range(6), "spend")]}, "25,600 combinations"),
        ({"together": [tuple(range(8))]}, "61,440 combinations, above the limit of 10,000"),
        ({"together": [("q0", "q1")], "group": "q2"}, "cannot be used with group="),
    ],
)
def test_a_wrong_group_is_refused(given, message):
    X = survey(200)[0]
    X = X.assign(tools=X.q0 + ";" + X.q1, spend=np.random.default_rng(0).normal(size=200))
    with pytest.raises(ValueError, match=message):
        rc.LatentClass(2, **given).fit(X)


def test_later_starts_take_the_blocks_that_grew_from_a_group():
    X = load_iris().data
    model = rc.LatentClass(3, together=[(0, 1)], n_init=4).fit(X)._model
    assert [len(block.numbers) for block in model.rule.terms(model.centres).blocks] == [4]


def test_a_refit_passes_over_a_column_that_no_longer_varies(model, table):
    assert model.refit(table.assign(again="ant")).schema_["again"].role == "constant"
