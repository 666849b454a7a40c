import gc
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from sklearn.metrics import adjusted_rand_score

import roughclust as rc
from benchmarks.tables import planted
from roughclust._reading import survey
from roughclust.exceptions import IdentifierWarning
from roughclust.multiobjective import MOFCentroids

MODELS = [rc.KModes, rc.KPrototypes, rc.KRepresentatives, rc.FuzzyCentroids, rc.LatentClass]


def in_batches(frame, size):
    return lambda: (frame[start : start + size] for start in range(0, len(frame), size))


def noisy_table(n_rows=4000):
    X = planted(n_rows, 4, 8, 3, keep=0.4).mixed()
    return X.mask(np.random.default_rng(0).random(X.shape) < 0.05)


@pytest.mark.parametrize("model_type", MODELS)
def test_a_table_within_the_sample_gives_the_in_memory_fit(model_type):
    X = noisy_table()
    whole, streamed = model_type(4).fit(X), model_type(4).fit(in_batches(X, 700))
    assert streamed.schema_ == whole.schema_
    assert streamed.cost_ == pytest.approx(whole.cost_, rel=1e-7)
    assert (streamed.predict(X) == whole.labels_).all()
    assert not hasattr(streamed, "labels_")
    assert streamed.score(in_batches(X, 999)) == pytest.approx(whole.score(X), rel=1e-7)


@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize("model_type", MODELS[:4])
def test_the_same_centres_and_scales_give_the_in_memory_labels(model_type):
    X = noisy_table()
    settings = {"scale": "minmax", "gamma": 0.05}
    if "scale" not in model_type().get_params():
        X, settings = X.iloc[:, :8], {}
    if model_type is rc.FuzzyCentroids:
        settings = {"fuzziness": 1.05}
    model = model_type(4, init=X.dropna()[:4], **settings)
    expected = model.fit_predict(X)
    differing = np.count_nonzero(model.fit_predict(in_batches(X, 333)) != expected)
    assert differing <= (0 if model_type is rc.KModes else 2)


@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize("model_type", [*MODELS, MOFCentroids])
def test_a_table_sorted_by_cluster_gives_the_same_clusters(model_type):
    table = planted(6000, 5, 15, 3)
    X = table.mixed().iloc[np.argsort(table.truth, kind="stable")]
    streamed = model_type(5).fit(in_batches(X, 500))
    assert adjusted_rand_score(model_type(5).fit_predict(X), streamed.predict(X)) > 0.98


@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize("model_type", [rc.KModes, rc.KPrototypes])
def test_late_levels_and_types_empty_parts_and_identifiers(model_type):
    rng = np.random.default_rng(1)

    def part(start, n, **columns):
        rows = np.arange(start, start + n)
        usual = {"row": rows, "mail": [f"{i}@example.org" for i in rows], "late": [None] * n}
        usual |= {"kind": rng.choice(["a", "b"], n), "grade": rng.integers(3, size=n), "fee": 0.0}
        return pd.DataFrame(usual | {"size": rng.integers(9, size=n)} | columns)

    last = part(6000, 2, kind=["r", None], grade=["1", "n/a"], late=[1.5, 2.5], fee=[0, 9.5])
    last["size"] = [np.nan, 3.0]
    parts = [part(0, 0), part(0, 3000), pd.DataFrame(), pl.from_pandas(part(3000, 3000)), last]
    with pytest.warns(IdentifierWarning, match="'row'.*'mail'"):
        schema = model_type(2).fit(lambda: iter(parts)).schema_
    assert schema["kind"].levels == ("a", "b", "r")
    assert 0 < schema["grade"].missing_share < 0.01
    assert schema["kind"].missing_share == schema["size"].missing_share == 1 / 6002
    assert schema["late"].role in ("numeric", "binned")
    assert schema["fee"].levels == (0, 9.5)


@pytest.mark.usefixtures("small_sample")
def test_rare_distinct_rows_outside_the_sample_still_fill_every_cluster():
    X = pd.DataFrame({"a": ["x"] * 20_000, "b": ["y"] * 20_000})
    X.loc[[7000, 19_000], "a"] = ["p", "q"]
    assert np.bincount(rc.KModes(3).fit_predict(in_batches(X, 3000))).tolist() == [19_998, 1, 1]
    with pytest.raises(ValueError, match=r"n_clusters=4.*only 3"):
        rc.KModes(4).fit(in_batches(X, 3000))


@pytest.mark.usefixtures("small_sample")
def test_a_named_column_has_the_levels_that_the_sample_missed():
    X = planted(12_000, 3, 4).strings().assign(town=[f"t{i % 3000}" for i in range(12_000)])
    assert (
        len(rc.KModes(3, categorical="town").fit(in_batches(X, 1000)).schema_["town"].levels)
        == 3000
    )


def test_a_pyarrow_dataset_is_fitted_and_scored_batch_by_batch(tmp_path):
    X = noisy_table().assign(note="unused")
    ds.write_dataset(
        pa.table(X), tmp_path, format="parquet", max_rows_per_file=900, max_rows_per_group=400
    )
    dataset = ds.dataset(tmp_path)
    model = rc.LatentClass(4, ignore=["note"]).fit(dataset)
    batches = list(model.predict_batches(dataset))
    assert len(batches) == 5
    assert (np.concatenate(batches) == model.predict(dataset.to_table())).all()
    assert model.bic(dataset) == pytest.approx(model.bic(X))
    assert model.predict_proba(dataset).shape == (len(X), 4)


def test_a_dataset_keeps_its_partition_columns_and_its_filter(tmp_path):
    table = pa.table(noisy_table(600))
    ds.write_dataset(
        table, tmp_path, format="parquet", partitioning=["c0"], partitioning_flavor="hive"
    )
    for partitioning in ("hive", ds.HivePartitioning.discover(infer_dictionary=True)):
        whole = ds.dataset(tmp_path, partitioning=partitioning)
        for dataset in (whole, whole.filter(ds.field("x0") > 0), ds.dataset(table)):
            assert (
                rc.KModes(3).fit_predict(dataset) == rc.KModes(3).fit_predict(dataset.to_table())
            ).all()


def test_a_source_that_cannot_be_read_again_is_refused():
    X = noisy_table(500)
    once, lengths = in_batches(X, 100)(), iter(range(500, 0, -50))
    for source in (once, pa.table(X).to_reader()):
        with pytest.raises(TypeError, match="only once"):
            rc.KModes(2).fit(source)
    with pytest.raises(ValueError, match="only once"):
        rc.KModes(2).fit(lambda: once)
    with pytest.raises(ValueError, match="same rows each time"):
        rc.KPrototypes(4, init="random").fit(lambda: [X[: next(lengths)]])


def test_other_bad_sources_are_refused_by_name(monkeypatch):
    X = noisy_table(500)
    with pytest.raises(ValueError, match="'c3' is in some parts"):
        rc.KModes(2).fit(lambda: [X, X.drop(columns="c3")])
    with pytest.raises(ValueError, match="'x0' holds infinity"):
        rc.KPrototypes(2).fit(lambda: [X, X.assign(x0=np.inf)])
    with pytest.raises(ValueError, match="sample_weight"):
        rc.KModes(2).fit(lambda: [X], sample_weight=np.ones(500))
    monkeypatch.setattr(survey, "MOST_LEVELS", 5)
    with pytest.raises(ValueError, match="'c0' has more than"):
        rc.KModes(2, categorical="c0").fit(lambda: [X])


@pytest.mark.usefixtures("small_sample")
@pytest.mark.filterwarnings("ignore::roughclust.exceptions.IdentifierWarning")
def test_memory_does_not_grow_with_the_rows(monkeypatch):
    monkeypatch.setattr(survey, "MOST_LEVELS", 1000)
    X = planted(200, 3, 4, 1).mixed()

    def peak(n_batches):
        def source():
            for i in range(n_batches):
                if i % 60 == 59:
                    gc.collect()  # which empties Python's free lists, whose filling is no growth
                yield X.assign(key=[f"{i}-{row}" for row in range(len(X))])

        tracemalloc.start()
        rc.KPrototypes(3, n_init=1).fit(source)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(3)  # the first fit imports modules
    assert peak(300) < 1.3 * peak(60)


@pytest.mark.filterwarnings("ignore::roughclust.exceptions.ReadingWarning")
def test_weights_mean_the_same_to_a_profile_in_memory_and_in_parts():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(3, size=(600, 4))).add_prefix("q").astype(str)
    X = X.assign(town=[f"t{i}" for i in rng.zipf(1.3, 600)], n=rng.integers(1, 6, 600))
    model = rc.KModes(2, ignore=["town"]).fit(X, sample_weight=rc.frequencies("n"))

    def parts():
        return iter([X[:250], X[250:]])

    def towns(source, **weights):
        levels = model.profile(source, **weights).levels
        return {(r.cluster, str(r.level)): r.share for r in levels if r.column == "town"}

    repeated = X.loc[X.index.repeat(X["n"])].drop(columns="n")
    assert towns(X) == pytest.approx(towns(repeated))
    assert towns(parts) == pytest.approx(towns(repeated))
    assert towns(parts, sample_weight=1) == pytest.approx(towns(X.drop(columns="n")))
    assert model.check(parts, sample_weight=1).n_rows == 600
    assert sum(c.size for c in model.refit(parts, sample_weight=1).describe().clusters) == 600
