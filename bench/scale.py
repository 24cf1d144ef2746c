"""Loads and judges a cluster at Kubernetes' stated limits, and one a tenth of that size.

Exits 1 if a target is missed at full size, or if a cost grows much faster than the cluster.
"""

import argparse
import copy
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from unittest import SkipTest

from bench import big_cluster
from bench.big_cluster import TIME, ZONE
from tests.support import alibaba, as_json
from tests.support.berth import BINARY
from tests.support.objects import Object, Objects, pod

FORMS = {
    "served": big_cluster.as_served,
    "kubectl": big_cluster.as_kubectl_prints,
    "compacted": big_cluster.as_compacted,
}
LEAST_MB_PER_SECOND, MOST_MIB, LEAST_DECISIONS, MOST_SECONDS = 250, 400, 10_000, 2
MOST_GROWTH = 15  # for ten times the size
MOST_POD_GROWTH = 3  # of one pod's cost, for ten times the nodes


@dataclass(frozen=True)
class Cost:
    loading: float
    afterwards: float  # all the rest, up to the exit
    mib: float
    output: Path


def measure(command: str, files: Iterable[Path], output: Path, runs: int) -> Cost:
    """The median of several runs."""
    words = [str(BINARY), command, "--timings", "-o", "json", *(f"-f{file}" for file in files)]
    costs = []
    for _ in range(runs):
        with output.open("w") as out:
            started = time.perf_counter()
            child = subprocess.run(
                words, stdout=out, stderr=subprocess.PIPE, text=True, check=False
            )
            seconds = time.perf_counter() - started
        said = re.search(r"loaded in ([\d.]+) s.* ([\d.]+) MiB resident", child.stderr, re.DOTALL)
        assert said and child.returncode in (0, 1), child.stderr
        costs.append((float(said[1]), seconds - float(said[1]), float(said[2])))
    loaded, afterwards, mib = (sorted(column)[runs // 2] for column in zip(*costs, strict=True))
    return Cost(loaded, afterwards, mib, output)


def write_cluster(path: Path, nodes: int, form: big_cluster.Form) -> None:
    with path.open("w") as file:
        file.write('{"apiVersion":"v1","kind":"List","items":[\n')
        for i, item in enumerate(big_cluster.items(nodes, form)):
            file.write(",\n" + item if i else item)
        file.write("]}\n")


def waiting(item: Object, name: str, owner: str | None = None) -> Object:
    item = copy.deepcopy(item)
    item["metadata"] |= {"name": name, "resourceVersion": "1", "creationTimestamp": TIME}
    if owner:
        reference = {"kind": "ReplicaSet", "name": owner, "controller": True}
        item["metadata"] |= {"labels": {"app": owner}, "ownerReferences": [reference]}
    return item


def trace_pods(count: int) -> Objects:
    drawn = random.Random(1).choices(alibaba.pods(), k=count)
    return [waiting(item, f"new-{i}") for i, item in enumerate(drawn)]


def replicas(count: int, make: Callable[[int, str], Object]) -> Objects:
    """In sets of 100."""
    owners = [(i, i // 100, f"set-{i // 100}") for i in range(count)]
    return [waiting(make(n, owner), f"{owner}-{i}", owner) for i, n, owner in owners]


def service(n: int, _owner: str) -> Object:
    return pod("", cpu=f"{200 + n}m", memory="1Gi")


def kept_apart(n: int, owner: str) -> Object:
    own = {"labelSelector": {"matchLabels": {"app": owner}}}
    apart = [own | {"topologyKey": "kubernetes.io/hostname"}]
    spread = own | {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    return pod(
        "",
        cpu=f"{1000 + n}m",
        gpus=1,
        affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}},
        topologySpreadConstraints=[spread],
    )


def stuck(n: int, _owner: str) -> Object:
    cpu = f"{1000 + n}m"
    return [
        pod("", cpu=cpu, gpus=8),
        pod("", cpu=f"{120000 + n}m"),
        pod("", cpu=cpu, gpus=1, nodeSelector={ZONE: "zone-9"}),
        pod("", cpu=cpu, gpumem=100000),
        pod("", cpu=cpu, gpus=16),
    ][n % 5]


class Report:
    def __init__(self, most_growth: float) -> None:
        self.most_growth = most_growth
        self.missed: list[str] = []

    def row(self, label: str, small: float, large: float, unit: str, *, is_met: bool) -> None:
        growth = large / small
        is_met = is_met and growth <= self.most_growth
        figures = f"{small:9.2f} {large:9.2f} {growth:6.1f}x"
        print(f"  {label:<34}{figures}  {unit}{'' if is_met else '  MISSED'}", flush=True)
        self.missed += [] if is_met else [label]


def bench_loading(report: Report, sizes: list[int], folder: Path, runs: int) -> list[Path]:
    """Returns the files of the last form."""
    files = [folder / f"cluster-{nodes}.json" for nodes in sizes]
    for name, form in FORMS.items():
        for file, nodes in zip(files, sizes, strict=True):
            write_cluster(file, nodes, form)
        started = time.perf_counter()
        json.loads(files[0].read_text())
        python = files[0].stat().st_size / 1e6 / (time.perf_counter() - started)
        megabytes = files[1].stat().st_size / 1e6
        print(f"Loading {megabytes:,.0f} MB, {name}; Python parses {python:.0f} MB/s of it")
        for command in ("plan", "doctor"):
            small, large = (measure(command, [file], folder / "out", runs) for file in files)
            rate = megabytes / large.loading
            unit = f"s; {rate:.0f} MB/s, {rate / python:.1f} times Python"
            is_met = rate >= LEAST_MB_PER_SECOND
            report.row(f"{command}, {name}", small.loading, large.loading, unit, is_met=is_met)
            report.row("", small.mib, large.mib, "MiB", is_met=large.mib < MOST_MIB)
    return files


def with_pods(command: str, cluster: Path, pods: Objects, runs: int) -> Cost:
    added = cluster.with_name("waiting.json")
    added.write_text(as_json(pods))
    return measure(command, [cluster, added], cluster.with_name("out"), runs)


def bench_work(report: Report, sizes: list[int], files: list[Path], runs: int) -> None:
    workloads: dict[str, Callable[[int], Objects]] = {
        "the trace's pods": trace_pods,
        "replicas of services": lambda count: replicas(count, service),
        "anti-affinity and spread": lambda count: replicas(count, kept_apart),
        "pods that fit nowhere": lambda count: replicas(count, stuck),
    }
    # Pods and nodes both grow tenfold, so a linear total is the same cost for one pod. It rises
    # somewhat, since each new shape of pod is judged on every node.
    print("Deciding 4 pods for each node: all that `plan` does after loading, for each pod")
    for name, make in workloads.items():
        small, large = (
            with_pods("plan", file, make(nodes * 4), runs)
            for file, nodes in zip(files, sizes, strict=True)
        )
        decided = json.loads(large.output.read_text())["pods"]
        rate, placed = len(decided) / large.afterwards, sum(bool(p["node"]) for p in decided)
        unit = f"us; {rate:,.0f} a second, {placed:,} placed, {large.mib:.0f} MiB"
        each_us = small.afterwards * 1e6 / (sizes[0] * 4), 1e6 / rate
        report.row(name, *each_us, unit, is_met=rate >= LEAST_DECISIONS)

    print("Explaining a stuck pod for each node, after loading, for each pod")
    for command in ("why", "doctor"):
        small, large = (
            with_pods(command, file, replicas(nodes, stuck), runs)
            for file, nodes in zip(files, sizes, strict=True)
        )
        is_met = large.afterwards <= MOST_SECONDS and large.mib < MOST_MIB
        unit = f"us; {large.afterwards:.2f} s in all, {large.mib:.0f} MiB"
        each_us = small.afterwards * 1e6 / sizes[0], large.afterwards * 1e6 / sizes[1]
        report.row(command, *each_us, unit, is_met=is_met)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench.scale", description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000, help="the full size (default: 5000)")
    parser.add_argument("--runs", type=int, default=3, help="for each median (default: 3)")
    options = parser.parse_args()
    try:
        alibaba.pods()
    except SkipTest as missing:
        print(f"The benchmark {missing}", file=sys.stderr)
        return 2

    sizes = [options.nodes // 10, options.nodes]
    loading, work = Report(MOST_GROWTH), Report(MOST_POD_GROWTH)
    print(f"{'Nodes':<36}{sizes[0]:9,} {sizes[1]:9,}  growth")
    with tempfile.TemporaryDirectory() as folder:
        files = bench_loading(loading, sizes, Path(folder), options.runs)
        bench_work(work, sizes, files, options.runs)
    return 1 if loading.missed or work.missed else 0


if __name__ == "__main__":
    sys.exit(main())
