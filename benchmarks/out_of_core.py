"""Streaming from Parquet, and Dask on one worker and two. Needs 1 GB of temporary files."""

import argparse
import pickle
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from sklearn.metrics import adjusted_rand_score

import roughclust as rc
from benchmarks.tables import planted
from benchmarks.timing import best_time, print_table, resident_mb
from roughclust._models.base import model_of
from roughclust._sources import Batches

FILE_ROWS = 1_000_000


def write_files(folder, n_files):
    """Copies of one planted file of text columns, sorted by cluster. Returns its clusters."""
    table = planted(FILE_ROWS)
    order = np.argsort(table.truth, kind="stable")
    pq.write_table(pa.table(table.strings()).take(order), folder / "000.parquet")
    for number in range(1, n_files):
        shutil.copy(folder / "000.parquet", folder / f"{number:03}.parquet")
    return table.truth[order]


def stream(folder, truth):
    dataset = ds.dataset(folder)
    start = time.perf_counter()
    with mock.patch.object(Batches, "frames", autospec=True, side_effect=Batches.frames) as reads:
        model = rc.KModes(10).fit(dataset)
    n_rows = sum(map(len, model.predict_batches(dataset)))
    seconds, peak, n_passes = (
        time.perf_counter() - start,
        resident_mb("VmHWM"),
        reads.call_count + 1,
    )
    reading = best_time(lambda: sum(len(batch) for batch in dataset.to_batches()), repeats=1)[0]
    ari = adjusted_rand_score(truth, model.predict(ds.dataset(dataset.files[-1])))
    cells = [f"{seconds:.1f}", n_passes, f"{reading:.1f}", f"{seconds / (n_passes * reading):.2f}×"]
    header = ["rows", "seconds to fit and score", "passes", "seconds to read once", "over reading"]
    print_table([*header, "peak MB", "ARI"], [[f"{n_rows:,}", *cells, f"{peak:.0f}", f"{ari:.3f}"]])


def on_dask(files):
    import dask
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    def read_only(paths):
        return dask.compute(*map(dask.delayed(len), dd.read_parquet(paths).to_delayed()))

    times, reads = [], []
    for n_workers in (1, 2):
        settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=n_workers, **settings) as cluster, Client(cluster) as client:
            client.run(pa.set_cpu_count, 1)  # or one worker would read on every core
            rc.KModes(10).fit(dd.read_parquet(files[:2]))  # imports on the workers
            seconds, model = best_time(lambda: rc.KModes(10).fit(dd.read_parquet(files)), 2, 60)
            times.append(seconds)
            reads.append(best_time(partial(read_only, files), 2, 30)[0])
    fitted = model_of(model)
    sizes = [len(pickle.dumps(part)) for part in ((fitted.rule, fitted.centres), fitted.statistics)]
    header = [
        "rows",
        "seconds on one worker",
        "on two",
        "ratio",
        "of just reading",
        "bytes to a partition a pass",
        "back",
    ]
    cells = [
        *(f"{t:.1f}" for t in times),
        f"{times[0] / times[1]:.2f}×",
        f"{reads[0] / reads[1]:.2f}×",
        *(f"{s:,}" for s in sizes),
    ]
    print_table(header, [[f"{len(files) * FILE_ROWS:,}", *cells]])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=100, help="of rows; Dask takes a fifth")
    n_files = parser.parse_args().millions
    with tempfile.TemporaryDirectory() as name:
        truth = write_files(Path(name), n_files)
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # for a peak of its own
            fresh.submit(stream, name, truth).result()
        on_dask(sorted(map(str, Path(name).iterdir()))[: n_files // 5])


if __name__ == "__main__":
    main()
