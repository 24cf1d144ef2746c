"""How much a pod asks for, and which pods count against a node."""

import pytest

from tests.cli.offline import at, feasible, placed, stored, why, with_metadata
from tests.support.objects import container, node, pod


def init(name, cpu):
    return container(name, cpu=cpu)


def sidecar(name, cpu):
    return container(name, cpu=cpu, restartPolicy="Always")


MILLICORES = {
    "containers add up": ({"containers": [init("a", 1), init("b", "500m")]}, 1500),
    "largest init container": ({"cpu": 1, "initContainers": [init("a", 3), init("b", 2)]}, 3000),
    "small init container": ({"cpu": 2, "initContainers": [init("a", 1)]}, 2000),
    "sidecar adds": ({"cpu": 2, "initContainers": [sidecar("s", 1)]}, 3000),
    "init after sidecar": ({"cpu": 1, "initContainers": [sidecar("s", 1), init("a", 3)]}, 4000),
    "init before sidecar": ({"cpu": 1, "initContainers": [init("a", 3), sidecar("s", 1)]}, 3000),
    "overhead": ({"cpu": 1, "initContainers": [init("a", 2)], "overhead": {"cpu": "250m"}}, 2250),
    "limit for request": ({"limits": {"cpu": 2}}, 2000),
    "request before limit": ({"cpu": 1, "limits": {"cpu": 2}}, 1000),
    "pod-level request": ({"cpu": 1, "resources": {"requests": {"cpu": "3"}}}, 3000),
    "pod-level limit alone": ({"resources": {"limits": {"cpu": "3"}}}, 3000),
    "pod-level limit over requests": ({"cpu": 1, "resources": {"limits": {"cpu": "3"}}}, 1000),
    "pod-level memory only": ({"cpu": 1, "resources": {"requests": {"memory": "1Gi"}}}, 1000),
    "pod-level and overhead": (
        {"resources": {"requests": {"cpu": "3"}}, "overhead": {"cpu": "1"}},
        4000,
    ),
    "a fraction rounds up": ({"cpu": "1.0001"}, 1001),
    "exponent": ({"cpu": "15e-1"}, 1500),
}


@pytest.mark.parametrize(("fields", "millicores"), MILLICORES.values(), ids=MILLICORES)
def test_request(fields, millicores):
    nodes = [node("exact", cpu=f"{millicores}m"), node("short", cpu=f"{millicores - 1}m")]
    assert feasible([*nodes, pod("p", **fields)]) == ["exact"]


@pytest.mark.parametrize(
    ("text", "size"),
    [("1Gi", 2**30), ("1G", 10**9), ("1.5Ki", 1536), ("12e6", 12 * 10**6), ("2500m", 3)],
)
def test_memory_quantity(text, size):
    nodes = [node("exact", memory=size), node("short", memory=size - 1)]
    assert feasible([*nodes, pod("p", memory=text)]) == ["exact"]


@pytest.mark.parametrize(
    ("asked", "allocated", "actual", "reason", "held"),
    [
        (3, 1, 1, "Deferred", 3),
        (1, 1, 3, None, 3),
        (1, 3, 1, None, 3),
        (100, 1, 1, "Infeasible", 1),
    ],
)
def test_a_pod_being_resized_holds_the_larger_size(asked, allocated, actual, reason, held):
    resizing = stored(pod("resizing", cpu=asked, node="n"))
    sizes = {"allocatedResources": {"cpu": allocated}, "resources": {"requests": {"cpu": actual}}}
    pending = {"type": "PodResizePending", "status": "True", "reason": reason}
    resizing["status"] = {
        "containerStatuses": [{"name": "main", **sizes}],
        "conditions": [pending] if reason else [],
    }
    rest = [pod("fits", cpu=4 - held), pod("over", cpu=f"{(4 - held) * 1000 + 1}m")]
    verdicts = why([node("n", cpu=4), resizing, *rest])
    assert (verdicts["fits"]["feasibleNodes"], verdicts["over"]["feasibleNodes"]) == (["n"], [])


def test_every_lack_is_named():
    small = node("n", cpu=1, memory="1Gi", pods=0)
    limits = {"ephemeral-storage": "1Gi", "hugepages-2Mi": "2Mi", "example.com/nic": 1}
    message = why([small, pod("p", cpu=2, memory="2Gi", limits=limits)])["p"]["message"]
    assert message.startswith(
        "0/1 nodes are available: 1 Insufficient cpu, 1 Insufficient ephemeral-storage, "
        "1 Insufficient example.com/nic, 1 Insufficient hugepages-2Mi, 1 Insufficient memory, "
        "1 Too many pods."
    )


def test_an_overcommitted_resource_stops_only_pods_that_ask_for_it():
    cluster = [node("n", cpu=1), pod("big", cpu=2, node="n")]
    assert placed([*cluster, pod("a", memory="1Gi"), pod("b", cpu="1m")]) == {"a": "n", "b": None}


def test_huge_requests_do_not_wrap_around():
    giant = pod("p", containers=[container(name, memory="7Ei") for name in "abc"])
    assert feasible([node("n"), giant]) == []


def test_capacity_stands_in_for_allocatable():
    bare = node("n")
    del bare["status"]["allocatable"]
    assert feasible([bare, pod("p", cpu=1)]) == ["n"]


RESIDENTS = {
    "running": (pod("r", cpu=1, node="n", phase="Running"), True),
    "starting": (pod("r", cpu=1, node="n", phase="Pending"), True),
    "unknown": (pod("r", cpu=1, node="n", phase="Unknown"), True),
    "another scheduler's": (pod("r", cpu=1, node="n", schedulerName="other"), True),
    "terminating": (with_metadata(pod("r", cpu=1, node="n"), deletionTimestamp=at(1)), True),
    "succeeded": (pod("r", cpu=1, node="n", phase="Succeeded"), False),
    "failed": (pod("r", cpu=1, node="n", phase="Failed"), False),
    "orphaned": (pod("r", cpu=1, node="gone"), False),
    "unbound and failed": (pod("r", cpu=1, phase="Failed"), False),
    "unbound and deleted": (with_metadata(pod("r", cpu=1), deletionTimestamp=at(1)), False),
}


@pytest.mark.parametrize(("resident", "counts"), RESIDENTS.values(), ids=RESIDENTS)
def test_which_pods_count(resident, counts):
    assert placed([resident, node("n", cpu=1), pod("p", cpu=1)]) == {"p": None if counts else "n"}
