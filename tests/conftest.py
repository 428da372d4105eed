import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.tiny import tiny_workspace

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def tiny():
    return tiny_workspace()


@pytest.fixture(scope="session")
def tiny_bundle(tiny):
    return tiny / "bundles" / "ultrasound"


@pytest.fixture(scope="session")
def phantom_manifest(tiny):
    """The phantoms that the tiny bundle was trained on."""
    return tiny / "phantoms" / "manifest.csv"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real images in ../shared/data")
    return SHARED_DATA


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has everything that a test can need, so a skip there hides a broken set-up."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A test may not be skipped in CI. {report.longrepr[2]}"
    return report
