"""What the live tests of queues and gangs share. Their scheduler has only the chart's rights."""

import pytest
import yaml

from tests.cluster.access import scheduler_account
from tests.support import node_of, pod, refusal, wait_until
from tests.support.data import data_path
from tests.support.live import settle
from tests.support.queues import PLUGINS_API, VOLCANO_API, member

SOURCES = {
    PLUGINS_API: "github.com/kubernetes-sigs/scheduler-plugins",
    VOLCANO_API: "github.com/volcano-sh/volcano",
}


@pytest.fixture
def start(cluster, api, scheduler, tmp_path):
    """Creates the objects, and then starts a scheduler, which therefore knows them all."""
    kubeconfig = scheduler_account(cluster, tmp_path / "kubeconfig")
    token = yaml.safe_load(kubeconfig.read_text())["users"][0]["user"]["token"]

    def start(*objects, flags=(), through=None):
        api.create_all(objects)
        path = through.kubeconfig(token=token) if through else kubeconfig
        return scheduler("--leader-elect=false", *flags, kubeconfig=path)

    return start


def crd_name(version):
    return f"podgroups.{version.partition('/')[0]}"


def define_groups(cluster, version):
    """Installs that API's PodGroups, to outlast the test."""
    group = version.partition("/")[0]
    path = data_path(f"hardware/crds/{group}_podgroups.yaml", SOURCES[version])
    cluster.spare(cluster.api.create(yaml.safe_load(path.read_text())))
    cluster.api.resource("PodGroup", version)


def worker(name, gpus=1, **fields):
    """With no grace period, it is gone as soon as it is evicted."""
    return pod(name, gpus=gpus, terminationGracePeriodSeconds=0, **fields)


def members(group, count, version=PLUGINS_API, **fields):
    return [member(worker(f"{group}{i}", **fields), group, version) for i in range(count)]


def named(api, prefix=""):
    return [p for p in api.list("Pod") if p["metadata"]["name"].startswith(prefix)]


def bound(api, prefix=""):
    return sorted(p["metadata"]["name"] for p in named(api, prefix) if node_of(p))


def wait_bound(api, prefix, count):
    """Exactly that many pods with such a name have a node, once the scheduler has no more to do."""
    try:
        wait_until(lambda: len(bound(api, prefix)) == count, timeout=15)
        settle(api)
    finally:
        state = {p["metadata"]["name"]: node_of(p) or refusal(p) for p in api.list("Pod")}
        assert len(bound(api, prefix)) == count, state


def wait_gone(api, prefix):
    wait_until(lambda: not bound(api, prefix), f"the eviction of {prefix}*", timeout=15)


def evicted(berth):
    return sorted(record["pod"].partition("/")[2] for record in berth.logs("evicted"))
