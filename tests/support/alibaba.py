"""Alibaba's 2023 GPU trace as Nodes and Pods.

The data is from Weng et al., "Beware of Fragmentation: Scheduling GPU-Sharing Workloads with
Fragmentation Gradient Descent", USENIX ATC 2023.
"""

import csv
import json

from .data import data_path
from .objects import INVENTORY, Object, Objects, Strings, allocation, node, node_of, pod

SOURCE = "https://github.com/alibaba/clusterdata (cluster-trace-gpu-v2023/csv)"
MODEL_LABEL = "alibabacloud.com/gpu-card-model"

# The trace has no GPU memory sizes, and keeps secret what G2 and G3 are: theirs are our choice.
_MEMORY_MIB = {
    "A10": 24576,
    "G2": 32768,
    "G3": 81920,
    "P100": 16384,
    "T4": 15360,
    "V100M16": 16384,
    "V100M32": 32768,
}
_SLOTS = 20  # the smallest share is 5%, so slots never run out before cores do


def rows(name: str) -> list[Strings]:
    with data_path(f"traces/openb/{name}.csv", SOURCE).open(newline="") as file:
        return list(csv.DictReader(file))


def nodes() -> Objects:
    """The 1,213 nodes that have GPUs."""
    return [node_from(row) for row in rows("openb_node_list_gpu_node")]


def node_from(row: Strings) -> Object:
    return node(
        row["sn"],
        cpu=f"{row['cpu_milli']}m",
        memory=f"{row['memory_mib']}Mi",
        pods=1001,
        gpus=int(row["gpu"]),
        model=f"NVIDIA {row['model']}",
        memory_mib=_MEMORY_MIB[row["model"]],
        slots=_SLOTS,
        labels={MODEL_LABEL: row["model"]},
    )


def pods(trace: str = "default") -> Objects:
    """One of the pod lists. The default has 8,152 pods, which ask for 98% of the GPUs."""
    return [pod_from(row) for row in rows(f"openb_pod_list_{trace}")]


def pod_from(row: Strings) -> Object:
    gpus, milli = int(row["num_gpu"]), int(row["gpu_milli"])
    share = milli // 10 if gpus and milli < 1000 else None
    result = pod(
        row["name"],
        cpu=f"{row['cpu_milli']}m",
        memory=f"{row['memory_mib']}Mi",
        gpus=gpus or None,
        gpumem_percentage=share,
        gpucores=share,
    )
    if models := row.get("gpu_spec"):
        rule = {"key": MODEL_LABEL, "operator": "In", "values": sorted(set(models.split("|")))}
        required = {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}
        result["spec"]["affinity"] = {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}
        }
    return result


def gpu_allocation(nodes: Objects, pods: Objects) -> float:
    """The percentage of all GPUs that bound pods hold, counted in cores."""
    cards = sum(len(json.loads(node["metadata"]["annotations"][INVENTORY])) for node in nodes)
    return float(sum(g["cores"] for pod in pods if node_of(pod) for g in allocation(pod)) / cards)
