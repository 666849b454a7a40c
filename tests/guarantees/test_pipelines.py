"""Guarantees 14 to 16, and the stated limits."""

import os
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import roughclust as rc
from benchmarks.tables import planted
from roughclust._core import passes
from roughclust._core.weighted_density import sum_distances
from roughclust._workers import Workers

PRELUDE = """
import numpy as np, roughclust as rc
from benchmarks.tables import planted
"""


def python(code, **options):
    command = [sys.executable, "-c", PRELUDE + code]
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=-1, text=True, **options)


def output_of(code, **options):
    with python(code, **options) as process:
        try:
            return process.communicate(timeout=120)[0].split()
        finally:
            process.kill()


def test_14_a_kernel_lets_other_threads_run():
    rows, out = np.ones((8000, 10)), np.full(8000, np.nan)
    thread = threading.Thread(target=sum_distances, args=(rows, rows, np.ones(8000), out))
    thread.start()
    progress = set()
    while thread.is_alive():
        progress.add((bool(np.isnan(out[0])), bool(np.isnan(out[-1]))))
    assert (False, True) in progress  # seen with its first row done and its last one not


@pytest.mark.posix
def test_14_a_fit_works_after_fork_and_after_the_main_thread_has_ended():
    code = """
import os, threading
X = planted(200_000).codes
def fit(): print(rc.KModes(10, n_jobs=2).fit(X).cost_, flush=True)
fit()
if not os.fork():
    fit()
    os._exit(0)
os.wait()
threading.Thread(target=lambda: (threading.main_thread().join(), fit())).start()
"""
    first, *others = output_of(code)
    assert others == [first, first]


def test_14_one_model_scores_from_many_threads(model_type, frame):
    model = model_type(3).fit(frame)
    with ThreadPoolExecutor(8) as pool:
        batches = list(pool.map(model.predict, [frame[i : i + 10] for i in range(0, 400, 10)]))
    assert_array_equal(np.concatenate(batches), model.labels_)


@pytest.mark.posix
@pytest.mark.parametrize(
    "work",
    [
        "rc.IKPODD(exact=True, n_jobs=2).select(X, 2)",
        "rc.KPrototypes(5000, init='greedy', n_init=1000, n_jobs=2).fit(X)",
    ],
)
def test_14_ctrl_c_stops_work_that_would_take_minutes(work):
    code = f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).random((250_000, 30))
print("ready", flush=True)
try: {work}
except KeyboardInterrupt: print("stopped")
"""
    with python(code) as process:
        assert process.stdout.readline() == "ready\n"
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        process.send_signal(signal.SIGINT)
        try:
            assert process.communicate(timeout=20)[0] == "stopped\n"
        finally:
            process.kill()


def test_14_the_default_thread_count_respects_limits(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 6)  # joblib reads quotas and affinity
    for limit, expected in (("", 6), ("2", 2), ("3,1", 3), ("64", 6), ("many", 6)):
        monkeypatch.setenv("OMP_NUM_THREADS", limit)
        assert Workers(None).count == expected
    assert [Workers(n_jobs).count for n_jobs in (3, -1, -2)] == [3, 6, 5]


def test_the_vector_level_can_be_forced():
    environment = os.environ | {"ROUGHCLUST_SIMD": "baseline"}
    assert output_of("print(rc.vector_level())", env=environment) == ["baseline"]


@pytest.mark.parametrize("init", ["auto", "ikp-odd"])
def test_15_memory_is_linear_in_rows(init):
    def peak(n_rows):
        X = planted(n_rows, 3, 4, 2).mixed()
        tracemalloc.start()
        rc.KPrototypes(3, init=init).fit(X)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(100_000) < 4.4 * peak(25_000) < 4.4 * 25_000 * 500


@pytest.mark.linux
def test_15_limits_refuse_and_failed_allocations_raise_under_a_memory_cap():
    code = """
import resource
codes = np.arange(600_000)[:, None] // 2
small = rc.KModes(2000, init="random", n_init=1, categorical=0).fit(codes[:4000])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28, resource.RLIM_INFINITY))
for call, text in [
    (lambda: rc.KModes(1000, n_jobs=1, categorical=0).fit(codes), "column, 0 (300,000 levels)"),
    (lambda: rc.KModes(10**9, n_jobs=1).fit(codes), "n_clusters=1000000000"),
    (lambda: rc.IKPODD(exact=True, n_jobs=1).select(codes, 2), "250,000 rows"),
    (lambda: small.transform(codes % 2000), ""),
    (lambda: rc.KModes(2, n_jobs=1).fit(np.arange(10**7)[:, None] * 3), ""),
]:
    try: call()
    except (ValueError, MemoryError) as error:
        print("memory" if isinstance(error, MemoryError) else "refused", text in str(error))
"""
    assert output_of(code) == ["refused", "True"] * 3 + ["memory", "True"] * 2


@pytest.mark.linux
def test_15_repeated_calls_leave_memory_flat():
    code = "from benchmarks.speed.memory import drift; print(*drift(1500))"
    before, after = map(float, output_of(code))
    assert after - before < 4  # MB; one leaked dictionary a column would be 36


@pytest.mark.linux
def test_16_the_installed_kernels_keep_their_names_and_source_lines():
    def dump(*options):
        return subprocess.check_output(["readelf", "--wide", *options, passes.__file__], text=True)

    assert all(name in dump("--syms") for name in ("hard_pass", "count_levels", "table_costs"))
    assert "passes.pyx" in dump("--debug-dump=decodedline")
