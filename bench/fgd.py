"""The published packing experiment on Alibaba's trace: its inputs, its metric and its results.

From Weng et al., "Beware of Fragmentation: Scheduling GPU-Sharing Workloads with Fragmentation
Gradient Descent", USENIX ATC 2023.
"""

import csv
import gzip
import random
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from statistics import mean
from typing import NamedTuple

from tests.support import alibaba
from tests.support.data import data_path
from tests.support.objects import Strings

SOURCE = "https://github.com/hkust-adsl/kubernetes-scheduler-simulator"
SEEDS = range(42, 52)
DEMAND = 1.3
BURST_PODS = 200

Curve = dict[int, float]  # percent of the GPUs allocated, by percent asked for


class Shape(NamedTuple):
    gpus: int
    gpu_milli: int
    cpu_milli: int
    memory_mib: int
    models: str

    @property
    def demand_milli(self) -> int:
        return self.gpus * self.gpu_milli

    @property
    def category(self) -> str:
        if self.gpus != 1:
            return "multi" if self.gpus else "no GPU"
        return "one" if self.gpu_milli == 1000 else "share"


class Arrivals(NamedTuple):
    pods: list[Shape]
    node_ranks: list[int]  # the lowest wins a tie


@cache
def nodes() -> list[Strings]:
    return alibaba.rows("openb_node_list_gpu_node")


@cache
def capacity_milli() -> int:
    return sum(int(row["gpu"]) for row in nodes()) * 1000


@cache
def shapes(trace: str) -> list[Shape]:
    """One for each pod of the list, in order of creation."""
    columns = ("num_gpu", "gpu_milli", "cpu_milli", "memory_mib")
    return [
        Shape._make([*(int(row[name]) for name in columns), row.get("gpu_spec", "")])
        for row in alibaba.rows(f"openb_pod_list_{trace}")
    ]


@cache
def _order_lines(trace: str) -> dict[int, list[str]]:
    lines = defaultdict(list)
    with gzip.open(data_path(f"traces/orders/{trace}.txt.gz", SOURCE), "rt") as file:
        for line in file:
            seed, _, numbers = line.split(" ", 2)
            lines[int(seed)].append(numbers)
    return lines


def _draw(trace: str, seed: int) -> tuple[list[int], list[int]]:
    """Rows in order of arrival, and node ranks. A seed that is not published is drawn likewise."""
    if seed in SEEDS:
        order, ranks = (list(map(int, line.split())) for line in _order_lines(trace)[seed])
        return order, ranks
    dice, listed = random.Random(seed), shapes(trace)
    unused, order, demand = dice.sample(range(len(listed)), len(listed)), [], 0
    while True:
        row = unused.pop() if unused else dice.randrange(len(listed))
        demand += listed[row].demand_milli
        if demand > DEMAND * capacity_milli():
            return order, dice.sample(range(len(nodes())), len(nodes()))
        order.append(row)


def _in_bursts(rows: list[int], listed: list[Shape]) -> list[int]:
    alike = defaultdict(list)
    for row in rows:
        alike[listed[row]].append(row)
    bursts = [
        run[i : i + BURST_PODS] for run in alike.values() for i in range(0, len(run), BURST_PODS)
    ]
    random.Random(rows[0]).shuffle(bursts)
    return [row for burst in bursts for row in burst]


# Each rearranges the list's own pods. The copies that bring demand to 130% follow as they were.
ORDERS: dict[str, Callable[[list[int], list[Shape]], list[int]]] = {
    "shuffled": lambda rows, _: rows,
    "created": lambda rows, _: sorted(rows),
    "small-first": lambda rows, listed: sorted(rows, key=listed.__getitem__),
    "large-first": lambda rows, listed: sorted(rows, key=listed.__getitem__, reverse=True),
    "bursts": _in_bursts,
}


def arrivals(trace: str, seed: int, order: str) -> Arrivals:
    listed = shapes(trace)
    rows, ranks = _draw(trace, seed)
    rows = ORDERS[order](rows[: len(listed)], listed) + rows[len(listed) :]
    return Arrivals([listed[row] for row in rows], ranks)


def allocation_curve(outcomes: Iterable[tuple[Shape, bool]]) -> Curve:
    """At N, the mean allocation over the steps whose arrived demand rounds to N percent."""
    steps, arrived, allocated, percent = defaultdict(list), 0, 0, capacity_milli() / 100
    for shape, is_placed in outcomes:
        arrived += shape.demand_milli
        allocated += shape.demand_milli * is_placed
        steps[round(arrived / percent)].append(allocated)
    return {n: sum(amounts) / len(amounts) / percent for n, amounts in steps.items()}


def mean_curve(curves: list[Curve]) -> Curve:
    points = sorted({n for curve in curves for n in curve})
    return {n: mean(curve[n] for curve in curves if n in curve) for n in points}


@cache
def published() -> dict[str, dict[str, Curve]]:
    """By trace and policy, the mean over the ten seeds."""
    runs: dict[str, dict[str, list[Curve]]] = defaultdict(lambda: defaultdict(list))
    with data_path("traces/published/analysis_allo_discrete.csv", SOURCE).open(newline="") as file:
        for row in csv.DictReader(file):
            curve = {int(n): float(value) for n, value in row.items() if n.isdigit() and value}
            trace, policy = row["workload"].rpartition("_")[2], row["sc_policy"].partition("-")[2]
            if policy in ("FGD", "BestFit"):
                runs[trace][policy].append(curve)
    return {t: {p: mean_curve(curves) for p, curves in by.items()} for t, by in runs.items()}
