"""The CPU time of `berth plan` for the costliest single pods known, on a full cluster."""

import resource
import tempfile
from pathlib import Path

from tests.support.berth import run_berth
from tests.support.dra import ask, claim, device_class, device_slice, gpus, user
from tests.support.objects import Object, Objects, as_json, container, node, pod
from tests.support.queues import task, task_group

NODES = 1000
PODS_PER_NODE = 20
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def cluster() -> Objects:
    names = [f"n{i}" for i in range(NODES)]
    return [
        device_class(),
        *(node(name, gpus=8, cpu=PODS_PER_NODE, labels={"host": name}) for name in names),
        *(device_slice(name, gpus(8)) for name in names),
        *(pod(f"{name}-{i}", node=name, cpu=1) for name in names for i in range(PODS_PER_NODE)),
    ]


def on_absent_labels() -> Object:
    terms = [{"matchExpressions": [{"key": f"k{i}", "operator": "Exists"}]} for i in range(5000)]
    return pod("p", affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}})


def shares_that_nearly_fit() -> Object:
    rules = {
        "nvidia.com/nouse-gputype": ",".join(f"A100-{i}x" for i in range(128)),
        "nvidia.com/nouse-gpuuuid": ",".join(f"GPU-{i}x" for i in range(1024)),
    }
    shares = [container(f"c{i}", gpus=1, gpumem=5000 + 7 * i) for i in range(64)]
    return pod("p", containers=shares, annotations=rules)


def slow_selector() -> Objects:
    loops = "".join(f"{list(range(10))}.all({name}, " for name in "abcde")
    return [claim("p", ask(1, f"{loops}true))))) && false")), user("p")]


def urgent_gang(keeps_apart: bool) -> Object:
    term = {"labelSelector": {"matchLabels": {"app": "a"}}, "topologyKey": "host"}
    affinity = {"podAntiAffinity": {REQUIRED: [term]}} if keeps_apart else {}
    group = task_group("w", 10000, labels={"app": "a"}, affinity=affinity)
    return task(pod("p", cpu=1, priority=9), "a", "w", group)


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    cases = {
        "an ordinary pod": [pod("p", gpus=1)],
        "5,000 terms of node affinity": [on_absent_labels()],
        "64 shares that nearly fit": [shares_that_nearly_fit()],
        "a CEL selector near its limit": slow_selector(),
        "a gang of 10,000 that preempts": [urgent_gang(False)],
        "the same, which can never fit": [urgent_gang(True)],
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cluster.json"
        path.write_text(as_json(cluster()))
        for label, objects in cases.items():
            before = children_cpu_s()
            result = run_berth("plan", "-f", path, "-f", "-", "-o", "json", stdin=objects)
            (decision,) = result.json()["pods"]
            outcome = decision["node"] or decision["message"][-60:]
            print(f"{label:<32}{children_cpu_s() - before:5.1f} s  {outcome}", flush=True)


if __name__ == "__main__":
    main()
