"""The live scheduler against NodeResourceTopology that lags, under the rights that berth ships."""

import pytest
import yaml

from tests.support import node, node_of, pod, wait_until
from tests.support.data import data_path
from tests.support.live import grant, settle, wait_bound_count, wait_refusal
from tests.support.topology import guaranteed, topology, zoned_node

KIND, GPU = "NodeResourceTopology", "nvidia.com/gpu"
CRD = "hardware/crds/topology.node.k8s.io_noderesourcetopologies.yaml"
SOURCE = "https://github.com/k8stopologyawareschedwg/noderesourcetopology-api"


def define(cluster):
    crd = yaml.safe_load(data_path(CRD, SOURCE).read_text())
    if not cluster.api.find(crd["kind"], crd["metadata"]["name"]):
        cluster.spare(cluster.api.create(crd))
    cluster.api.resource(KIND, "topology.node.k8s.io/v1alpha2")


@pytest.fixture
def start(cluster, scheduler, tmp_path):
    def run(without=None):
        token = grant(cluster.api, without)
        return scheduler(kubeconfig=cluster.write_kubeconfig(tmp_path / "kubeconfig", token))

    return run


def cpus(*free, **more):
    return [{"cpu": (amount, 8), **more} for amount in free]


def bound(api):
    return [each for each in api.list("Pod") if node_of(each)]


def report(api, zones):
    """As the exporter would, once the kubelet has admitted all that is bound."""
    api.patch(KIND, "n", topology("n", *zones, counts=bound(api)))


def test_the_definition_may_come_later(cluster, api, start):
    api.create(node("n"))
    running = start()
    api.create(guaranteed("before", 1))
    api.wait_bound("before")
    assert "noderesourcetopologies" not in running.log_text() + running.get("/readyz")[1]

    define(cluster)
    api.create(topology("n", *cpus(7, 8), counts=bound(api)))
    running.wait_log("reading a resource again", resource="noderesourcetopologies")
    wait_until(lambda: not is_bound_once_judged(api, guaranteed("wide", 9)))
    wait_refusal(api, "wide", "0/1 nodes are available: 1 cannot align container.")
    api.delete(KIND, "n")
    api.wait_bound("wide")


def is_bound_once_judged(api, probe):
    """Deletes it if it is."""
    name = api.create(probe)["metadata"]["name"]
    settle(api)
    if where := node_of(api.get("Pod", name)):
        api.delete("Pod", name)
    return bool(where)


def test_a_burst_takes_only_what_is_sure_and_the_rest_follows_the_report(cluster, api, start):
    define(cluster)
    api.create_all([node("n"), topology("n", *cpus(8, 8), counts=[])])
    start()
    api.create_all(guaranteed(f"p{i}", 3) for i in range(8))
    wait_bound_count(api, 4)
    settle(api)
    first = [each["metadata"]["name"] for each in bound(api)]
    assert len(first) == 4

    report(api, cpus(2, 2))
    api.delete("Pod", first[0])
    settle(api)
    assert len(bound(api)) == 3, "the zone that it left is unknown"
    report(api, cpus(2, 5))
    wait_bound_count(api, 4)
    settle(api)
    assert len(bound(api)) == 4


def test_a_card_waits_until_its_zone_is_certain(cluster, api, start):
    define(cluster)
    zones = cpus(8, 8, **{GPU: 1})
    api.create_all([zoned_node("n", 0, 1, slots=1), topology("n", *zones, counts=[])])
    start()
    api.create(guaranteed("first", 2, gpus=1))
    api.wait_bound("first")
    api.create(guaranteed("second", 2, gpus=1))
    wait_refusal(api, "second", "until the NUMA topology data catches up")
    report(api, [{"cpu": (6, 8), GPU: (0, 1)}, zones[1]])
    api.wait_bound("second")


def test_a_preemptor_evicts_no_more_while_the_report_lags(cluster, api, start):
    define(cluster)
    high = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "value": 9}
    api.create_all([node("m"), node("n"), high | {"metadata": {"name": "high"}}])
    for name in "mn":
        victim = api.create(guaranteed(f"on-{name}", 8, node=name, terminationGracePeriodSeconds=0))
        api.create(topology(name, {"cpu": (0, 8)}, counts=[victim]))
    start()
    api.create(guaranteed("urgent", 4, priorityClassName="high"))
    wait_until(lambda: len(bound(api)) < 2, "a victim to go")
    settle(api)

    (spared,) = bound(api)
    emptied = {"m": "n", "n": "m"}[node_of(spared)]
    api.patch(KIND, emptied, topology(emptied, {"cpu": 8}, counts=[]))
    assert node_of(api.wait_bound("urgent")) == emptied
    assert len(bound(api)) == 2


def test_without_the_right_only_pods_that_could_be_pinned_wait(api, start):
    api.create(node("n"))
    start(without="noderesourcetopologies")
    api.create_all([guaranteed("pinned", 2), pod("plain", cpu=2)])
    api.wait_bound("plain")
    condition = wait_refusal(api, "pinned", 'resources: ["noderesourcetopologies"]')
    assert condition["reason"] == "SchedulerError"

    grant(api)
    api.wait_bound("pinned")
