"""NUMA alignment, on a kubelet that is shown two NUMA nodes."""

import json
import os
from contextlib import ExitStack

import pytest

from tests.cluster.access import agent_account
from tests.node.numa import (
    KIND,
    ZONE_KIB,
    NumaSite,
    configure,
    definition,
    dormant,
    guaranteed,
    split_in_two,
)
from tests.node.site import CHECKPOINT
from tests.node.witness import check_runs, witness, witness_pod
from tests.support import allocation, run_berth, wait_until
from tests.support.helm import shipped
from tests.support.nvidia import Nvidia, uuid
from tests.support.worker import Worker

ROLES = "--roles=device-plugin,topology"
FINGERPRINT = "nodeTopologyPodsFingerprint"
OF_NO_POD = "pfp0v001ef46db3751d8e999"
STATIC_MEMORY = {
    "memoryManagerPolicy": "Static",
    "reservedMemory": [{"numaNode": 0, "limits": {"memory": "100Mi"}}],
}


@pytest.fixture
def make_site(sealed):
    with ExitStack() as stack:
        stack.callback(sealed.empty)

        def make(policy, cards=4, **settings):
            settings["topologyManagerPolicy"] = policy
            worker = stack.enter_context(Worker(sealed, 1, lambda w: split_in_two(w, **settings)))
            site = NumaSite(worker, agent_account(sealed, worker.dir / "agent.kubeconfig"), stack)
            site.gpus = Nvidia(site.host, cards).install()
            return site

        yield make


def define(site):
    site.api.create(definition())
    site.api.resource(KIND, "topology.node.k8s.io/v1alpha2")  # v1alpha1 may be served first


def grant_rights(site):
    objects = shipped("agent-rbac.yaml", {"fleet.topology.enabled": True})
    (rules,) = [obj["rules"] for obj in objects if "rules" in obj]
    site.api.patch("ClusterRole", "berth-agent", {"rules": rules})


def enable(site):
    define(site)
    grant_rights(site)


def start_agent(site, slots=1):
    """Its interval is long, so only a change makes it look."""
    count = len(site.gpus.cards) * slots
    agent = site.agent(ROLES, f"--slots={slots}", "--interval=1m")
    site.wait_offer(count)
    site.wait_amounts([count // 2] * 2)
    return agent


def test_the_object_waits_for_its_right_and_its_crd_and_then_follows_the_node(make_site, audit):
    site = make_site("single-numa-node", **STATIC_MEMORY)
    agent = site.agent(ROLES, "--recovery-time=1h")
    assert "add the RBAC rule" in agent.wait_log("a resource is out of sight")["error"]
    site.wait_offer(4)
    assert agent.metrics()["berth_topology_failing"] == 1
    grant_rights(site)
    assert "install the CRD" in agent.wait_log("cannot publish the topology")["error"]
    define(site)
    site.wait_amounts([2, 2])
    assert (
        len(agent.logs("cannot publish the topology") + agent.logs("a resource is out of sight"))
        == 2
    )
    assert agent.metrics()["berth_topology_failing"] == 0

    found = site.topology()
    assert [o["uid"] for o in found["metadata"]["ownerReferences"]] == [
        site.worker.node()["metadata"]["uid"]
    ]
    assert [(z["name"], z["type"]) for z in found["zones"]] == [
        ("node-0", "Node"),
        ("node-1", "Node"),
    ]
    assert [[c["value"] for c in z["costs"]] for z in found["zones"]] == [[10, 21], [21, 10]]
    assert {a["name"]: a["value"] for a in found["attributes"]} == {
        "topologyManagerPolicy": "single-numa-node",
        "topologyManagerScope": "container",
        FINGERPRINT: OF_NO_POD,
        f"{FINGERPRINT}Method": "all",
    }
    memory = ZONE_KIB << 10
    assert site.amounts("cpu", "capacity") == [os.cpu_count() - 1, 1]
    assert site.amounts("cpu", "allocatable") == [0, 1]
    assert site.amounts("memory", "capacity") == [memory, memory]

    # The second card is the init container's, which the kubelet's list leaves out.
    init = [guaranteed("init", gpus=2)]
    site.api.create(dormant("held", guaranteed(gpus=1), initContainers=init, node="node1"))
    wait_until(lambda: site.attribute(FINGERPRINT) != OF_NO_POD)
    assert (site.amounts(), site.amounts("cpu")) == ([2, 0], [0, 0])
    assert site.amounts("memory") == [memory - (100 << 20), memory - (64 << 20)]

    # This kubelet goes on listing a finished pod, as all did before 1.34.
    before = site.attribute(FINGERPRINT)
    ending = witness(gpus=1, ends=True)
    site.api.create(witness_pod("done", ending, node="node1", restartPolicy="Never"))
    wait_until(lambda: site.api.get("Pod", "done")["status"]["phase"] == "Succeeded")
    wait_until(lambda: (site.attribute(FINGERPRINT), site.amounts()) == (before, [2, 0]))

    def count_writes():
        return sum(
            record["verb"] in ("create", "patch")
            and record["objectRef"]["resource"] == "noderesourcetopologies"
            for record in audit.records("berth-agent")
        )

    writes = count_writes()
    site.gpus.raise_event(0, 79)
    site.wait_amounts([1, 2], field="allocatable")
    site.wait_offer(3, 4)
    site.wait_event("node1", "GPUWithdrawn")
    site.wait_amounts([2, 2], field="capacity")
    assert count_writes() == writes + 1

    site.api.delete("Pod", "held")
    wait_until(lambda: site.attribute(FINGERPRINT) == OF_NO_POD)
    site.wait_amounts([1, 2])
    site.api.delete(KIND, "node1")
    site.wait_amounts([1, 2])


def asking(*counts):
    return [witness(f"c{index}", gpus=count) for index, count in enumerate(counts)]


ON_AN_EMPTY_NODE = {
    "three": (asking(3), []),
    "one-and-two": (asking(1, 2), []),
    "cpu-and-two": ([guaranteed(gpus=2)], []),
    "cpu-and-three": ([guaranteed(gpus=3)], []),
    "half-a-cpu-and-three": ([guaranteed(cpu="500m", gpus=3)], []),
    "init-one-then-two": (asking(2), [witness("init", gpus=1)]),
    "sidecar-and-two": (asking(2), [witness("side", gpus=1, restartPolicy="Always")]),
    "memory-of-two-zones": ([guaranteed(cpu="500m", memory="5Gi", gpus=1)], []),
}
WITH_ONE_CARD_FREE_IN_EACH_ZONE = {
    "two-apart": (asking(2), []),
    "one-and-one": (asking(1, 1), []),
}


def admit(site, name):
    """Binds the pod by hand. Returns the kubelet's refusal, once the object counts the pod."""
    before = site.attribute(FINGERPRINT)
    site.api.bind(name, "node1")

    def look():
        pod = site.api.get("Pod", name)
        is_counted = allocation(pod) and site.attribute(FINGERPRINT) != before
        return pod["status"] if is_counted or "reason" in pod["status"] else None

    return wait_until(look, f"the kubelet's verdict on {name}").get("reason")


def compare(site, cases, scope):
    """The names of the cases that the kubelet refuses, once berth has agreed on all."""
    if scope == "pod":  # which is the same for a lone container
        cases = {name: case for name, case in cases.items() if sum(map(len, case)) > 1}
    site.api.create_all(
        dormant(name, *containers, initContainers=init)
        for name, (containers, init) in cases.items()
    )
    said = run_berth("why", "-o", "json", "--kubeconfig", site.worker.cluster.kubeconfig).json()
    verdicts = {each["name"]: each for each in said["pods"]}
    before = site.attribute(FINGERPRINT), site.amounts(), site.holders()
    refused = set()
    for name in cases:
        if refusal := admit(site, name):
            assert refusal == "TopologyAffinityError", name
            refused.add(name)
        site.api.delete("Pod", name)
        wait_until(lambda: (site.attribute(FINGERPRINT), site.amounts(), site.holders()) == before)
    assert {name for name in cases if not verdicts[name]["feasibleNodes"]} == refused, verdicts
    return refused


@pytest.mark.parametrize("policy", ["single-numa-node", "restricted"])
def test_the_filter_foretells_the_kubelet(make_site, policy):
    site = make_site(policy, **STATIC_MEMORY)
    enable(site)
    start_agent(site)
    for scope in ("container", "pod"):
        if scope == "pod":
            with site.worker.without("kubelet"):
                configure(site.worker, topologyManagerScope=scope)
        wait_until(lambda scope=scope: site.attribute("topologyManagerScope") == scope)
        site.wait_amounts([2, 2])
        site.wait_offer(4)
        refused = compare(site, ON_AN_EMPTY_NODE, scope)
        assert ("one-and-two" in refused) == ((policy, scope) == ("single-numa-node", "pod"))

        site.api.create_all([dormant("low", *asking(1)), dormant("high", guaranteed(gpus=1))])
        assert [admit(site, "low"), admit(site, "high")] == [None, None]
        assert site.amounts() == [1, 1]
        refused = compare(site, WITH_ONE_CARD_FREE_IN_EACH_ZONE, scope)
        assert refused == {"one-and-one" if scope == "pod" else "two-apart"}
        for name in ("low", "high"):
            site.api.delete("Pod", name)
        wait_until(lambda: site.holders() == [])


def zones_of(site, name):
    """Those of the pod's slots, and those of its cards."""
    pod = site.api.get("Pod", name)
    entries = json.loads((site.host / CHECKPOINT).read_text())["Data"]["PodDeviceEntries"]
    own = [entry for entry in entries or [] if entry["PodUID"] == pod["metadata"]["uid"]]
    numa = {card["uuid"]: card["numa"] for card in site.inventory()}
    slots = {int(zone) for entry in own for zone in entry["DeviceIDs"]}
    return slots, {numa[grant["uuid"]] for grant in allocation(pod)}


def wait_aligned(site, name):
    def look():
        slots, granted = zones_of(site, name)
        return name in site.holders() and slots == granted

    wait_until(look, f"the cards of {name} to be in the zone of its slots")


def check_container(site, name):
    site.wait_running(name)
    wait_until(lambda: check_runs(site, site.api.get("Pod", name), site.gpus.cards) == [])


def burst(site, pods):
    """The scheduler meets them all at once. Returns those that it binds, which fill the node."""
    for each in pods:
        site.api.create(each)
    with site.scheduler():
        site.wait_amounts([0, 0])
    found = site.api.list("Pod", "default")
    assert [each["status"] for each in found if each["status"]["phase"] == "Failed"] == []
    return [each["metadata"]["name"] for each in found if "nodeName" in each["spec"]]


def test_a_burst_is_admitted_and_each_card_is_in_the_zone_of_its_slot(make_site):
    site = make_site("single-numa-node", cards=6)
    enable(site)
    with start_agent(site):
        # The node has the cards for a third pair, but no zone has.
        asks = [*[witness(gpus=2)] * 3, guaranteed(gpus=1), witness(gpus=1)]
        bound = burst(site, [witness_pod(f"p{n}", ask) for n, ask in enumerate(asks)])
        assert bound == ["p0", "p1", "p3", "p4"]
        for name in bound:
            wait_aligned(site, name)
            check_container(site, name)
        for n in range(len(asks)):
            site.api.delete("Pod", f"p{n}")
        wait_until(lambda: site.holders() == [])

    start_agent(site, slots=2)
    shares = [dormant(f"s{n}", witness(gpumem=1001 + n)) for n in range(12)]
    for name in burst(site, shares):
        wait_aligned(site, name)


def test_a_card_in_another_zone_than_its_slot_is_exchanged(make_site):
    def bind(name, container, index):
        record = [{"container": "main", "uuid": uuid(index), "memoryMiB": 1000, "cores": 0}]
        site.api.create(witness_pod(name, container, node="node1", allocation=record))

    site = make_site("single-numa-node")
    site.agent("--slots=10")
    site.wait_offer(40)
    bind("moved", guaranteed(gpumem=1000), 0)
    wait_aligned(site, "moved")
    check_container(site, "moved")
    assert zones_of(site, "moved") == ({1}, {1})
    site.api.delete("Pod", "moved")
    wait_until(lambda: site.holders() == [])

    # Zone 0 has slots left and no room. A pod with nothing else there can do with any card.
    for name in ("first", "loose"):
        site.api.create(dormant(name, witness(gpus=2), node="node1"))
        wait_until(lambda name=name: allocation(site.api.get("Pod", name)))
    assert [zones_of(site, "first"), zones_of(site, "loose")] == [({0}, {0}), ({0}, {1})]
    site.api.delete("Pod", "first")
    bind("tied", guaranteed(gpumem=1000), 0)
    assert (
        "on the NUMA node where the kubelet" in site.wait_event("tied", "GPUNotGranted")["message"]
    )
    site.api.delete("Pod", "loose")
    wait_aligned(site, "tied")
