"""The largest amounts, in every place that adds or multiplies them. UBSan reports an overflow."""

import pytest

from tests.cli.offline import at, created, resource, stored, workload
from tests.support.berth import run_berth
from tests.support.dra import ask, claim, device, device_class, device_slice, user
from tests.support.objects import container, node, pod
from tests.support.queues import member, pod_group, queue, queued, queues, task, task_group
from tests.support.topology import topology

MOST, MOST_32 = 2**63 - 1, 2**31 - 1
GPU, NIC = "nvidia.com/gpu", "example.com/nic"
ALL = dict.fromkeys(["cpu", "memory", "ephemeral-storage", "hugepages-2Mi", GPU, NIC], MOST)


def several(**amounts):
    return [container(f"c{i}", **amounts) for i in range(3)]


ASKS = {
    "cpu": {"containers": several(cpu=MOST, memory=MOST), "overhead": {"cpu": MOST}},
    "cards": {"containers": several(gpus=MOST)},
    "shares": {"containers": several(gpus=MOST_32, gpumem=MOST_32, gpucores=MOST)},
    "hungry": {"containers": [container(gpus=1, gpumem=1, cpu=MOST // 4000, memory=MOST // 2)]},
    "percent": {"containers": several(gpus=MOST, gpumem_percentage=99)},
    "all": {"containers": several(limits=ALL), "initContainers": [container("i", limits=ALL)]},
}


def scenery():
    """Nodes of every sort, small and vast, and every kind of cap."""
    capped = dict.fromkeys([GPU, "vcore", "memory", NIC, f"{GPU}mem"], MOST)
    hard = {
        f"{side}.{name}": MOST for side in ("requests", "limits") for name in (*ALL, f"{GPU}mem")
    }
    counted = {"hard": hard, "used": hard}
    vast = device("d", allowMultipleAllocations=True, capacity={"memory": {"value": MOST}})
    return [
        node("small", gpus=2, allocatable={NIC: 1}),
        node("vast", allocatable=ALL | {"pods": MOST}),
        node("vast-too", allocatable=ALL | {"pods": MOST}),
        node("cards", gpus=2, memory_mib=MOST_32, slots=MOST_32, cpu=MOST, memory=MOST),
        node("usual", gpus=8),
        # Enough that the packer has prices.
        *(pod(f"whole-{i}", node="vast", gpus=1 + i % 2, cpu=MOST // 2000) for i in range(20)),
        topology("vast-too", ALL, ALL),
        queues(queue("a", guaranteed="1m", most=capped), queue("default")),
        resource("v1", "ResourceQuota", "q", "capped", spec={"hard": hard}, status=counted),
        device_class(),
        device_slice("small", [vast]),
        claim("greedy", ask(MOST_32), ask(MOST_32), ask(capacity={"requests": {"memory": MOST}})),
        user("greedy"),
    ]


def tenants(fields):
    def made(name, **more):
        return queued(pod(name, **fields, **more), "root.a")

    return [
        *(made(f"on-{n}-{i}", node=n) for n in ("small", "vast", "cards") for i in range(2)),
        made("waits"),
        made("urgent", priority=MOST_32, activeDeadlineSeconds=MOST),
        made("capped-bound", namespace="capped", node="cards"),
        made("capped", namespace="capped"),
        queued(pod("modest", cpu=1, gpus=1, priority=-MOST_32 - 1), "root.a"),
        pod_group("g", 2),
        *(member(made(f"member-{i}"), "g") for i in range(2)),
        task(made("task"), "app", "w", task_group("w", 3, gpus=MOST)),
    ]


@pytest.mark.parametrize("command", ["plan --defragment", "why", "doctor", "queues"])
@pytest.mark.parametrize("fields", ASKS.values(), ids=ASKS)
def test_nothing_overflows(command, fields):
    objects = [stored(created(each, 0)) for each in (*scenery(), *tenants(fields))]
    late = resource("v1", "Event", "now", "default", lastTimestamp=at(59))
    draft = workload("Deployment", "draft", pod("", **fields), replicas=3)
    result = run_berth(*command.split(), "-f", "-", stdin=[*objects, late, draft])
    assert result.returncode in (0, 1), result.stderr
    assert " -9" not in result.stdout
