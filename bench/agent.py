"""What the agent costs on a real kubelet, with eight fake cards, every role and its defaults.

The yardstick is the node's own containerd, idle, in the same run.
"""

import argparse
import json
import statistics
import sys
import time
from unittest import SkipTest

from tests.support import nvidia, wait_until
from tests.support.amd import Amd
from tests.support.berth import Agent
from tests.support.worker import Worker, condition, sealed_cluster

from .meters import cpu_seconds, peak_mib, resident_mib, show

CHECKPOINT = "var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"
SCRAPE_EVERY_S = 15
STARTS = 5


def start(worker: Worker) -> tuple[Agent, float]:
    """With the time until the kubelet has written the devices down."""
    path = worker.host / CHECKPOINT
    path.unlink(missing_ok=True)
    started = time.perf_counter()
    agent = Agent(
        worker.cluster.kubeconfig, "--host-root", worker.host.root, "--node-name", worker.name
    )
    while not (
        path.exists() and any(json.loads(path.read_text())["Data"]["RegisteredDevices"].values())
    ):
        agent.assert_running()
        assert time.perf_counter() - started < 30, agent.log_text()
        time.sleep(0.002)
    return agent, time.perf_counter() - started


def measure(worker: Worker, seconds: int) -> None:
    times = []
    for _ in range(STARTS):
        agent, took = start(worker)
        times.append(took)
        if len(times) < STARTS:
            agent.stop()
    show(
        "registered",
        f"{statistics.median(times):.3f} s after starting; {max(times):.3f} s at worst",
    )

    with agent:
        wait_until(lambda: condition(worker.node(), "GPUReady").get("reason") == "Offered")
        pids = (agent.process.pid, worker.pid_of("containerd"))
        before = [cpu_seconds(pid) for pid in pids]
        for _ in range(seconds // SCRAPE_EVERY_S):
            time.sleep(SCRAPE_EVERY_S)
            agent.metrics()
        ours, theirs = (
            100 * (cpu_seconds(p) - b) / seconds for p, b in zip(pids, before, strict=True)
        )
        show("idle", f"{ours:.3f}% of a core, {ours / theirs:.2f} of containerd's")
        peak, own = peak_mib(pids[0]), resident_mib(pids[0], "RssAnon")
        ratio = peak / peak_mib(pids[1])
        show(
            "resident",
            f"{peak:.1f} MiB at its peak, {ratio:.2f} of containerd's; {own:.1f} MiB unshared",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=2, help="of idling, for each vendor")
    seconds = 60 * parser.parse_args().minutes
    with sealed_cluster() as cluster:
        with Worker(cluster, 1) as worker:
            print("8 NVIDIA H100")
            cards, version = nvidia.capture("h100")
            nvidia.Nvidia(worker.host, cards).install(version)
            measure(worker, seconds)
        with Worker(cluster, 2) as worker:
            print("8 AMD MI210")
            Amd(worker.host).capture("topo-mi210-xgmi-pcie", "AMD Instinct MI210", 64)
            measure(worker, seconds)


if __name__ == "__main__":
    try:
        main()
    except SkipTest as reason:
        sys.exit(f"cannot run: {reason}")
