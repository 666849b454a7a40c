"""Single passes against the machine's limit, and their scaling with threads."""

import os
import time
from functools import partial

import numpy as np

import roughclust as rc
from benchmarks.tables import planted
from benchmarks.timing import best_time, print_table
from roughclust._engine.memberships import Posterior
from roughclust._engine.passes import TablePasses
from roughclust._models.base import model_of
from roughclust._sources import open_input
from roughclust._workers import Workers

# Hand-tuned AVX-512 loops took these ms on a core that copies 20 MB in COPY_MS.
COPY_MS = 2.1
LIMITS_MS = {"byte comparison": 2.7, "cost table": 7.9, "table and 10 numbers": 13, "counting": 22}


def bind(method, table, *arguments):
    return lambda workers: method(TablePasses(table, workers), *arguments)


def pass_calls():
    """Each pass over the planted million rows, as a function of the workers."""
    table, calls = planted(1_000_000, n_numbers=10), {}
    for name, model_type, X in [
        ("byte comparison", rc.KModes, table.strings()),
        ("cost table", rc.KRepresentatives, table.strings()),
        ("table and 10 numbers", rc.KRepresentatives, table.mixed()),
    ]:
        model = model_of(model_type(10).fit(X))
        encoded = model.encode(open_input(X).frame, None, Workers())
        calls[name] = bind(TablePasses.label, encoded, model.costs)
        if name == "cost table":
            calls["counting"] = bind(TablePasses.count, encoded, calls[name](Workers()), 10)
            costs = model_of(rc.LatentClass(10).fit(X)).costs
            calls["soft pass"] = bind(TablePasses.soft_count, encoded, costs, Posterior())
    return calls


def one_pass():
    source, target = np.ones((2, 20_000_000), np.uint8)
    copy_ms = best_time(partial(np.copyto, target, source), repeats=50)[0] * 1e3
    calls, rows = pass_calls(), []
    for name, limit in LIMITS_MS.items():
        ms, scaled = (
            best_time(partial(calls[name], Workers()), 50)[0] * 1e3,
            limit * copy_ms / COPY_MS,
        )
        rows.append([name, f"{ms:.2f}", f"{scaled:.2f}", f"{ms / scaled:.2f}"])
    print_table([f"one pass (20 MB copy: {copy_ms:.2f} ms)", "ms", "limit", "over the limit"], rows)
    soft, hard = (
        best_time(partial(calls[n], Workers()), 50)[0] for n in ("soft pass", "cost table")
    )
    print(f"A soft pass takes {soft * 1e3:.1f} ms, or {soft / hard:.1f} passes by cost table.\n")


def speed_ups(call, count):
    """The median speed-up on `count` threads, and that of as many independent one-thread calls.

    The second is what the machine allows: its CPUs may share a core, or memory bandwidth.
    """

    def seconds(action):
        return best_time(action, repeats=1)[0]

    def copies(workers):
        workers.map(lambda _: call(Workers()), range(count), cells=np.inf)

    rounds, end = [], time.perf_counter() + 6
    with Workers(count) as workers:
        while time.perf_counter() < end:
            one, shared, apart = map(
                seconds,
                (partial(call, Workers()), partial(call, workers), partial(copies, workers)),
            )
            rounds.append([one / shared, count * one / apart])
    return "{:.2f}× ({:.2f}×)".format(*np.median(rounds, axis=0))


def threads():
    X, counts = planted(20_000, n_numbers=10).numbers, [2]
    while counts[-1] * 2 <= (os.cpu_count() or 1):
        counts.append(counts[-1] * 2)
    calls = pass_calls() | {
        "exact neighbourhoods": lambda w: rc.NeighborhoodWeighting(n_jobs=w.n_jobs).fit(X),
        "exact IKP-ODD": lambda w: rc.IKPODD(n_jobs=w.n_jobs).select(X, 10),
    }
    rows = [[name, *(speed_ups(call, count) for count in counts)] for name, call in calls.items()]
    print_table(["speed-up (of independent calls)", *(f"{n} threads" for n in counts)], rows)
