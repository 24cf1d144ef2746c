"""Replays Microsoft's Philly trace: backfill beside strict FIFO and beside no reservation.

The cluster is the fewest 8-GPU nodes that could do the work of the trace's busiest 28 days in 28
days, and then one a tenth larger. The trace ends quietly, so over all of it every policy does all
the work; utilisation is therefore compared over those 28 days. Exits 1 if any job never ran.
"""

import argparse
import csv
import math
import os
import sys
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from unittest import SkipTest

from tests.support import Object, node, run_berth
from tests.support.data import data_path

GPUS_PER_NODE = 8
HOUR = 3600
BUSIEST = 28 * 24 * HOUR
BASELINE = "no reservation"
POLICIES: dict[str, list[str]] = {
    BASELINE: ["--reserve=false"],
    "strict FIFO": ["--fifo", "--reserve=false"],
    "backfill, exact": [],
    "backfill, 3x": ["--overstate", "3"],
}
HEADINGS = ["28 days", "whole", "idle", "p95 over 8", "p95 5-8", "p95 1", "mean wait", "CPU"]


@dataclass(frozen=True, order=True)
class Rush:
    """The busiest days: the GPU-seconds that arrive in them, and when they start."""

    work: float
    start: float


def find_rush(trace: Path) -> Rush:
    with trace.open() as file:
        jobs = sorted(
            (datetime.fromisoformat(row["timestamp"] + "Z").timestamp(), float(row["gpu_time"]))
            for row in csv.DictReader(file)
        )
    first, work, rush = 0, 0.0, Rush(0, 0)
    for arrival, gpu_seconds in jobs:
        work += gpu_seconds
        while arrival - jobs[first][0] >= BUSIEST:
            work -= jobs[first][1]
            first += 1
        rush = max(rush, Rush(work, jobs[first][0] - jobs[0][0]))
    return rush


def utilisation(report: Object, rush: Rush) -> float:
    held = sum(
        job["gpus"] * max(min(job["end"], rush.start + BUSIEST) - max(job["start"], rush.start), 0)
        for job in report["jobs"]
    )
    return float(100 * held / (report["gpus"] * BUSIEST))


def replay(trace: Path, count: int, rush: Rush, flags: list[str]) -> Object:
    nodes = [node(f"node-{i:03}", gpus=GPUS_PER_NODE, inventory=False) for i in range(count)]
    words = ["simulate", "--trace", trace, "-f", "-", "-o", "json", "--jobs", *flags]
    before = os.times().children_user
    report: Object = run_berth(*words, stdin=nodes, timeout=1800).json()
    seconds = os.times().children_user - before
    return report | {"cpu": seconds, "rush": utilisation(report, rush), "jobs": None}


def p95_hours(report: Object, size: str) -> float:
    (group,) = (group for group in report["sizes"] if group["name"] == size)
    return float(group["waitSeconds"]["p95"]) / HOUR


def show_row(label: str, cells: list[str]) -> None:
    print(f"  {label:<16}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def show(policy: str, report: Object) -> None:
    shares = [report[key] for key in ("rush", "utilisationPercent", "idleWhileWaitingPercent")]
    waits = [p95_hours(report, size) for size in ("over 8", "5-8", "1")]
    waits.append(report["all"]["waitSeconds"]["mean"] / HOUR)
    cells = [f"{share:.1f}%" for share in shares] + [f"{wait:.1f} h" for wait in waits]
    show_row(policy, [*cells, f"{report['cpu']:.0f} s"])


def judge(policy: str, report: Object, baseline: Object) -> None:
    wait, unreserved = p95_hours(report, "over 8"), p95_hours(baseline, "over 8")
    cost = baseline["rush"] - report["rush"]
    verdict = "met" if wait <= unreserved / 2 and cost < 2 else "MISSED"
    ratio = wait / unreserved if unreserved else math.nan
    print(f"  {policy}: {ratio:.2f} of the wait, {-cost:+.2f} points of utilisation; aim {verdict}")


def compare(trace: Path, count: int, rush: Rush) -> bool:
    """True if every job ran."""
    print(f"berth simulate, on {count} nodes of {GPUS_PER_NODE} GPUs")
    show_row("", HEADINGS)
    reports = {}
    for policy, flags in POLICIES.items():
        reports[policy] = replay(trace, count, rush, flags)
        show(policy, reports[policy])
    for policy, report in reports.items():
        if policy.startswith("backfill"):
            judge(policy, report, reports[BASELINE])
    return not any(report["neverRan"] for report in reports.values())


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench.philly", description=__doc__)
    parser.add_argument("--nodes", type=int, action="append", help="this size instead; repeatable")
    options = parser.parse_args()
    try:
        trace = data_path("traces/philly/philly_jobs.csv", "the source in docs/performance.md")
    except SkipTest as missing:
        print(f"The benchmark {missing}", file=sys.stderr)
        return 2
    rush = find_rush(trace)
    needed = math.ceil(rush.work / BUSIEST / GPUS_PER_NODE)
    counts = options.nodes or (needed, round(needed * 1.1))
    results = [compare(trace, count, rush) for count in counts]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
