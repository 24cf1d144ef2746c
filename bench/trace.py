"""Schedules Alibaba's GPU trace from files and on a real API server, and audits every result.

The time of a plan comes with its ratio to a yardstick taken in the same run, which carries over
between machines better than seconds do. Exits 1 if anything is overcommitted, or fits and was
left out.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar
from unittest import SkipTest

from tests.support import ControlPlane, alibaba, as_json, as_yaml, audit, node_of, run_berth
from tests.support.objects import Objects
from tests.support.workload import bind_workload

from .meters import show

T = TypeVar("T")


def median_time(work: Callable[[], T], runs: int) -> tuple[float, T]:
    """The median in seconds, and the last result."""
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return statistics.median(times), result


def show_audit(nodes: Objects, pods: Objects) -> bool:
    """True if the placement is sound and complete."""
    placed = sum(bool(node_of(pod)) for pod in pods)
    allocated = alibaba.gpu_allocation(nodes, pods)
    show("placed", f"{placed:,} of {len(pods):,} pods, {allocated:.2f}% of the GPUs")
    faults = [str(violation) for violation in audit.violations(nodes, pods)]
    faults += [f"left out: {p} fits on {n}" for p, n in audit.still_fitting(nodes, pods).items()]
    show("audit", f"FAILED, {len(faults):,} faults" if faults else "passed")
    for fault in faults[:10]:
        show("", fault)
    return not faults


def bench_plan(nodes: Objects, pods: Objects, runs: int) -> bool:
    texts = {"JSON": as_json(nodes + pods), "YAML": as_yaml(nodes + pods)}
    yardstick, _ = median_time(partial(json.loads, texts["JSON"]), runs)
    sound = True
    with tempfile.TemporaryDirectory() as directory:
        for form, text in texts.items():
            print(f"berth plan, from {len(text) / 1e6:.1f} MB of {form} (median of {runs})")
            path = Path(directory, f"trace.{form.lower()}")
            path.write_text(text)
            seconds, result = median_time(
                partial(run_berth, "plan", "-o", "json", "-f", path), runs
            )
            ratio = f"{seconds / yardstick:.1f} times Python's parse of the JSON"
            show("time", f"{seconds:.3f} s, {ratio} ({yardstick:.3f} s)")
            sound &= show_audit(nodes, audit.with_plan(pods, result.json()))
    return sound


def bench_live(nodes: Objects, pods: Objects, *, kill_midway: bool) -> bool:
    print("berth scheduler" + ", killed midway and started again" * kill_midway, flush=True)
    with ControlPlane() as cluster:
        outcome = bind_workload(cluster, nodes, pods, kill_midway=kill_midway)
    show("time", f"{outcome.seconds:.1f} s, {len(outcome.bound) / outcome.seconds:,.0f} pods/s")
    return show_audit(outcome.nodes, outcome.pods)


def main() -> int:
    parts: dict[str, Callable[[Objects, Objects], bool]] = {
        "plan": lambda nodes, pods: bench_plan(nodes, pods, max(options.runs, 1)),
        "live": partial(bench_live, kill_midway=False),
        "restart": partial(bench_live, kill_midway=True),
    }
    parser = argparse.ArgumentParser(prog="python3 -m bench.trace", description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="run this part; repeatable")
    parser.add_argument("--runs", type=int, default=5, help="runs of `berth plan` (default: 5)")
    options = parser.parse_args()
    try:
        nodes, pods = alibaba.nodes(), alibaba.pods()
    except SkipTest as missing:
        print(f"The benchmark {missing}", file=sys.stderr)
        return 2
    results = [parts[name](nodes, pods) for name in options.only or parts]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
