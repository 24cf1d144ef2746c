"""Fixtures for tests against a real control plane."""

from contextlib import ExitStack

import pytest

from tests.support import ControlPlane, Scheduler
from tests.support.proxy import Proxy


@pytest.fixture(scope="session")
def shared_cluster():
    with ControlPlane() as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    """The control plane that tests share. It has no controllers, and is emptied afterwards."""
    yield shared_cluster
    shared_cluster.empty()


@pytest.fixture
def api(cluster):
    """The administrator's client for `cluster`."""
    return cluster.api


@pytest.fixture
def proxy(cluster):
    """Stands in front of `cluster`, to record requests and inject faults."""
    with Proxy(cluster) as started:
        yield started


@pytest.fixture
def private_cluster():
    """Starts control planes for this test alone; takes the arguments of ControlPlane."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(ControlPlane(**options))


@pytest.fixture
def scheduler(cluster, private_cluster):
    """Starts schedulers, on `cluster` unless given a kubeconfig, and waits until they are ready.

    Each must stop cleanly after the test, before any cluster goes. A failure shows their logs.
    """

    def show_log(started):
        print(f"--- log of scheduler {started.process.pid}\n{started.log_text()[-20_000:]}")

    def start(*flags, kubeconfig=cluster.kubeconfig, env=None, ready=True):
        started = Scheduler(kubeconfig, *flags, env=env)
        stack.callback(show_log, started)
        stack.callback(started.close)
        if ready:
            started.wait_ready()
        return started

    with ExitStack() as stack:
        yield start
