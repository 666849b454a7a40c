"""Peak memory above the input, each in a new process so that no freed memory is reused."""

import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn.metrics import adjusted_rand_score

import roughclust as rc
from benchmarks.tables import planted, public_set
from benchmarks.timing import peak_above_now, print_table, resident_mb


def measure(name):
    if name.startswith(("mushroom", "adult")):
        X, truth, _ = public_set(name.split(",")[0])
        model_type, init = rc.KPrototypes if "adult" in name else rc.KModes, name.split(", ")[1]
        model = model_type(2, init=init)
    else:
        table, model = planted(1_000_000), rc.KModes(10)
        copies = 110 if "2³¹" in name else 10
        if "strings" in name:
            X = pd.concat([table.strings() for _ in range(copies)], ignore_index=True)
        else:
            X = np.tile(table.codes.astype(np.int8 if "int8" in name else np.int64), (copies, 1))
        truth = table.truth
    start = time.perf_counter()
    peak, labels = peak_above_now(lambda: model.fit_predict(X))
    seconds = time.perf_counter() - start
    return [
        name,
        f"{seconds:.3f}",
        f"{peak:,.0f}",
        f"{adjusted_rand_score(truth, labels[-len(truth) :]):.3f}",
    ]


def drift(n_calls=10_000):
    """The process's MB after a warm-up, and after that many more fits and predictions."""
    frame = planted(200, 3, 4, 2).mixed()
    tables = frame, pl.from_pandas(frame), pa.table(frame), frame.to_numpy(object)
    models, sizes = cycle([rc.KModes, rc.KPrototypes, rc.LatentClass]), []
    for count in (300, n_calls):
        for X in islice(cycle(tables), count):
            next(models)(3, n_init=1).fit(X).predict(X)
        sizes.append(resident_mb())
    return sizes


def peaks():
    names = ["mushroom, ini-weight", "adult, auto", "adult, ikp-odd"]
    names += [
        "10,000,000 × 20 int64",
        "10,000,000 × 20 strings",
        "110,000,000 × 20 int8 (over 2³¹)",
    ]
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = list(pool.map(measure, names))
        before, after = pool.submit(drift).result()
    print(f"10,000 fits and predictions took the process from {before:.1f} to {after:.1f} MB.\n")
    print_table(["fit on all threads", "seconds", "peak MB above the input", "ARI"], rows)
