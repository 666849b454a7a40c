import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from benchmarks.tables import public_set
from roughclust._core import simd

settings.register_profile(
    "quick",
    max_examples=int(os.environ.get("ROUGHCLUST_EXAMPLES", "30")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and os.environ.get("ROUGHCLUST_DATA"):
        report.outcome = "failed"  # CI has all that the tests need
    return report


def pytest_runtest_setup(item):
    for marker, is_met in (("posix", os.name == "posix"), ("linux", sys.platform == "linux")):
        if item.get_closest_marker(marker) and not is_met:
            pytest.skip(f"needs {marker}")


@pytest.fixture(params=simd.AVAILABLE)
def vector_level(request):
    """Runs a test at each vector level of this machine."""
    before = simd.get_level()
    simd.set_level(request.param)
    yield request.param
    simd.set_level(before)


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("ROUGHCLUST_DATA"):
        pytest.skip("ROUGHCLUST_DATA does not name the folder of public data sets")
    return Path(os.environ["ROUGHCLUST_DATA"])


@pytest.fixture(scope="session")
def load(data_folder):
    """Gives a public set by name: its columns, its classes and its description."""
    return public_set
