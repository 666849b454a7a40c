import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.metrics import adjusted_rand_score

import roughclust as rc
from benchmarks.tables import planted
from roughclust._engine.part_passes import PartPasses
from roughclust.exceptions import IdentifierWarning

MODELS = [rc.KModes, rc.KPrototypes, rc.KRepresentatives, rc.FuzzyCentroids, rc.LatentClass]


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **settings) as cluster, Client(cluster) as c:
        yield c


@pytest.fixture(scope="module")
def frame():
    return planted(3000, 4, 8, 2, keep=0.45).mixed()


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize("model_type", MODELS)
def test_a_dask_fit_gives_the_in_memory_labels(model_type, frame):
    lazy = dd.from_pandas(frame, npartitions=10)
    labels = model_type(4).fit(lazy).predict(lazy)
    assert isinstance(labels, dd.Series)
    expected = pd.Series(model_type(4).fit_predict(frame), name="cluster")
    pd.testing.assert_series_equal(labels.compute(), expected)


@pytest.mark.usefixtures("client")
def test_sorted_partitions_larger_than_the_sample_with_an_empty_one_and_a_counter():
    table = planted(150_000, 5, 12)
    X = table.strings().iloc[np.argsort(table.truth)].assign(row=np.arange(150_000))
    X.iloc[-3:, 0] = "late"
    lazy = dd.from_map(lambda rows: X[rows], [slice(0), slice(9_000), slice(9_000, None)])
    with pytest.warns(IdentifierWarning, match="'row'"):
        model = rc.KModes(5).fit(lazy)
    assert "late" in model.schema_["c0"].levels
    expected = rc.KModes(5, ignore=["row"]).fit_predict(X)
    assert adjusted_rand_score(expected, model.predict(lazy).compute()) > 0.98
    assert model.transform(lazy).compute().shape == (150_000, 5)
    with pytest.raises(ValueError, match="'c1'"):
        model.predict(lazy.drop(columns="c1"))


def test_partitions_are_read_for_the_schema_the_codes_and_the_means_however_many_passes(frame):
    reads = []

    def read(start):
        reads.append(start)
        return frame[start : start + 1000]

    with dask.config.set(scheduler="synchronous"):
        parts = [dask.delayed(read)(start) for start in (0, 1000, 2000)]
        model = rc.KPrototypes(4, init="random", n_init=1).fit(dd.from_delayed(parts, frame[:0]))
    assert model.n_iter_ > 3
    assert sorted(reads) == sorted([0, 1000, 2000] * 3)


def test_losing_a_worker_in_mid_fit_changes_nothing(client, frame, monkeypatch):
    lazy = dd.from_pandas(frame, npartitions=6)
    model = rc.KPrototypes(4, init="random", n_init=1)
    expected = model.fit(lazy).cluster_centers_
    assign, passes = PartPasses.assign, []

    def assign_and_stop_a_worker(source, rule, centres):
        passes.append(len(client.nthreads()))
        if len(passes) == 2:
            address = max(held := client.has_what(), key=lambda worker: len(held[worker]))
            assert held[address]
            workers = client.cluster.workers.values()
            nanny = next(worker for worker in workers if worker.worker_address == address)
            client.cluster.sync(nanny.close)  # without handing its partitions over
        return assign(source, rule, centres)

    monkeypatch.setattr(PartPasses, "assign", assign_and_stop_a_worker)
    pd.testing.assert_frame_equal(model.fit(lazy).cluster_centers_, expected, check_exact=True)
    assert (passes[0], passes[-1]) == (2, 1)
