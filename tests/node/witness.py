"""Containers that log what they were given, and the check of that against the pods' records."""

import re

from tests.support import allocation, container, pod
from tests.support.worker import BASE_IMAGE

_TELL = "echo got $(ls /dev/nvidia[0-9]* /etc/ld.so.preload 2>&-; env | grep -E '^(CUDA|HSA)_')"
_STAY = "trap 'exit 0' TERM; while :; do sleep 3600 & wait; done"


def witness(name="main", ends=False, **asked):
    script = _TELL if ends else f"{_TELL}; {_STAY}"
    return container(
        name, image=BASE_IMAGE, imagePullPolicy="Never", command=["sh", "-c", script], **asked
    )


def witness_pod(name, *containers, **spec):
    return pod(name, containers=list(containers), **{"terminationGracePeriodSeconds": 1} | spec)


def account_of(site, pod, container="main"):
    """What each run of the container said that it had, as sets of words."""
    metadata = pod["metadata"]
    directory = f"log/pods/{metadata['namespace']}_{metadata['name']}_{metadata['uid']}/{container}"
    logs = sorted((site.worker.dir / directory).glob("*.log"))
    return [set(line.split()) for log in logs for line in re.findall(" got(.*)", log.read_text())]


def due(pod, container, cards):
    """What the pod's record and limits entitle the container to. `cards` are the node's fakes."""
    limits = container["resources"].get("limits", {})
    recorded = {g["uuid"] for g in allocation(pod) if g["container"] == container["name"]}
    own = [card for card in cards if card["uuid"] in recorded]
    assert len(own) == int(limits.get("nvidia.com/gpu", 0))
    words = {f"/dev/nvidia{card['minor']}" for card in own}
    if mib := limits.get("nvidia.com/gpumem"):
        mib = mib.replace("k", "000")
        words |= {f"CUDA_DEVICE_MEMORY_LIMIT_{index}={mib}m" for index in range(len(own))}
        words |= {f"CUDA_DEVICE_SM_LIMIT={limits.get('nvidia.com/gpucores', 0)}"}
        words |= {"CUDA_DEVICE_MEMORY_SHARED_CACHE=/usr/local/berth/shared/ledger"}
        words |= {"/etc/ld.so.preload"}
    return words


def check_runs(site, pod, cards):
    """Fails if any run had more or less than its due. Returns the containers that have not run."""
    silent = []
    for each in pod["spec"].get("initContainers", []) + pod["spec"]["containers"]:
        runs = account_of(site, pod, each["name"])
        assert all(run == due(pod, each, cards) for run in runs), (pod["metadata"], runs)
        silent += [] if runs else [each["name"]]
    return silent
