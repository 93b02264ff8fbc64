import os
from pathlib import Path

import pytest
import scipy.linalg  # noqa: F401  so that its BLAS is found too
from hypothesis import settings
from threadpoolctl import ThreadpoolController

BLAS = ThreadpoolController()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Besides those that are marked, a test is slow if it needs a browser, a cluster or real scans."""
    for item in items:
        if {"browser", "cluster", "real_data", "mricron"} & set(getattr(item, "fixturenames", ())):
            item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI provides everything that a test may need, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("REGIONLENS_FORBID_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Skipped where no test may be: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def one_blas_thread(request):
    """Tests run in several processes, whose BLAS threads would spend most of their time waiting for each other."""
    with BLAS.limit(limits=None if request.node.get_closest_marker("all_threads") else 1):
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real scans; the reference values lie in ../reference beside it."""
    folder = os.environ.get("REGIONLENS_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("real data: REGIONLENS_TEST_DATA names no folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def mricron():
    folder = Path("/usr/share/mricron/templates")
    if not folder.is_dir():
        pytest.skip("Debian's mricron-data is not installed")
    return folder
