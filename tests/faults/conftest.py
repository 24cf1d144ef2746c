"""Fixtures for faults under load. What a test measures is listed at the end of the run."""

from contextlib import ExitStack

import pytest

from tests.faults.stage import Stage
from tests.support import ControlPlane
from tests.support.history import STORE_AS_JSON
from tests.support.traffic import define_pod_groups


@pytest.fixture
def apiserver_flags():
    return []


@pytest.fixture
def cluster(apiserver_flags):
    """One for each test, so that no fault outlives its own."""
    with ControlPlane(apiserver_flags=[STORE_AS_JSON, *apiserver_flags]) as started:
        yield started


@pytest.fixture
def stage(cluster, record_property):
    define_pod_groups(cluster)
    with ExitStack() as stack:
        made = Stage(cluster, stack)
        yield made
        record_property("binds audited", made.history.binds)


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.getreports(""):
        if report.when == "teardown" and report.user_properties:
            figures = "; ".join(f"{name}: {value}" for name, value in report.user_properties)
            terminalreporter.line(f"{report.head_line}: {figures}")
