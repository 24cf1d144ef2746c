"""Fixtures for tests on a real kubelet and containerd. Each test has a node of its own."""

from contextlib import ExitStack

import pytest

from tests.cluster.access import AuditLog, agent_account
from tests.node.site import Site
from tests.support.worker import Worker, sealed_cluster


@pytest.fixture(scope="session")
def audit(tmp_path_factory):
    return AuditLog(tmp_path_factory.mktemp("audit"), "kube-system")


@pytest.fixture(scope="session")
def sealed(audit):
    with sealed_cluster(*audit.flags) as cluster:
        yield cluster


@pytest.fixture
def site(sealed):
    """A node, and the means to run agents and pods there. A failure shows the agents' logs."""
    with ExitStack() as stack:
        stack.callback(sealed.empty)
        worker = stack.enter_context(Worker(sealed))
        yield Site(worker, agent_account(sealed, worker.dir / "agent.kubeconfig"), stack)
