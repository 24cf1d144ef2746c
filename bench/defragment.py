"""How long `berth plan --defragment` takes on Alibaba's trace, with thousands of pods waiting.

The default trace is drawn from at random up to 130% of the cluster's GPUs, and planned: that is
the full cluster. In the churned one 30% of those have ended, and 2,000 pods of 8 GPUs wait.
"""

import copy
import json
import random
import resource
import tempfile
from pathlib import Path

from tests.support import alibaba
from tests.support.audit import violations, with_moves, with_plan
from tests.support.berth import run_berth
from tests.support.objects import INVENTORY, Object, Objects, as_json, node_of

DEMAND = 1.3
OWNER = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "uid": "uid", "controller": True}


def gpus_asked(pod: Object) -> float:
    limits = pod["spec"]["containers"][0]["resources"].get("limits", {})
    return int(limits.get("nvidia.com/gpu", 0)) * int(limits.get("nvidia.com/gpucores", 100)) / 100


def draw(nodes: Objects, rng: random.Random) -> Objects:
    cards = sum(len(json.loads(node["metadata"]["annotations"][INVENTORY])) for node in nodes)
    trace, asked = alibaba.pods(), 0.0
    pods: Objects = []
    while asked < DEMAND * cards:
        pod, name = copy.deepcopy(rng.choice(trace)), f"p{len(pods)}"
        pod["metadata"] |= {"name": name, "ownerReferences": [OWNER | {"name": name}]}
        pods.append(pod)
        asked += gpus_asked(pod)
    return pods


def plan(objects: Objects, *flags: str) -> tuple[Object, float]:
    """The answer, and the seconds of CPU that it took."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cluster.json")
        path.write_text(as_json(objects))
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        result = run_berth("plan", "-f", path, "-o", "json", *flags, timeout=600)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return result.json(), after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def report(label: str, nodes: Objects, pods: Objects) -> None:
    _, plain = plan(nodes + pods)
    answer, seconds = plan(nodes + pods, "--defragment")
    before = with_plan(pods, answer)
    after = with_moves(before, answer)
    assert violations(nodes, after) == []

    steps = answer["steps"]
    print(
        f"{label}: {sum(not node_of(pod) for pod in before)} wait; "
        f"{len(answer['moves'])} moves start {sum(len(step['starts']) for step in steps)}, "
        f"in {len(steps)} steps of which {sum(step['proven'] for step in steps)} are proven; "
        f"{alibaba.gpu_allocation(nodes, before):.1f}% to "
        f"{alibaba.gpu_allocation(nodes, after):.1f}% of GPUs; "
        f"{seconds:.1f} s of CPU, against {plain:.1f} s for the plan alone"
    )


def main() -> None:
    rng, nodes = random.Random(0), alibaba.nodes()
    pods = draw(nodes, rng)
    pods = with_plan(pods, plan(nodes + pods, "--one-by-one")[0])
    report("full", nodes, pods)

    running = [pod for pod in pods if node_of(pod) and rng.random() < 0.7]
    large = [pod for pod in alibaba.pods() if gpus_asked(pod) == 8]
    waiting = [copy.deepcopy(rng.choice(large)) for _ in range(2000)]
    for number, pod in enumerate(waiting):
        pod["metadata"]["name"] = f"large{number}"
    report("churned", nodes, running + waiting)


if __name__ == "__main__":
    main()
