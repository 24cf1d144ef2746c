"""Packs Alibaba's GPU trace with `berth plan --one-by-one`, by the published protocol.

Exits 1 if anything is overcommitted, if a pod that fits is refused, or if a target is missed.
Targets are judged for the published order and seeds alone.
"""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import mean
from unittest import SkipTest

from tests.support import alibaba, run_berth
from tests.support.objects import Objects, Strings, card_uuid

from . import fgd
from .fgd import Arrivals, Curve, Shape

DEFAULT_TARGET, MEAN_TARGET, MULTI_GPU_TARGET = 96.0, 95.2, 70.0
CATEGORIES = ("no GPU", "share", "one", "multi")
NAME = "@name@"
BEST_FIT = {f"hami.io/{part}-scheduler-policy": "binpack" for part in ("node", "gpu")}


@cache
def node_text(position: int) -> str:
    return json.dumps(alibaba.node_from(fgd.nodes()[position] | {"sn": NAME}))


@cache
def pod_text(shape: Shape, is_best_fit: bool) -> str:
    columns = ("num_gpu", "gpu_milli", "cpu_milli", "memory_mib", "gpu_spec")
    pod = alibaba.pod_from(dict(zip(columns, map(str, shape), strict=True)) | {"name": NAME})
    if is_best_fit and shape.gpus:
        pod["metadata"]["annotations"] = BEST_FIT
    return json.dumps(pod)


def node_name(rank: int) -> str:
    """berth settles ties by name."""
    return f"node-{rank:04}"


def plan(arrivals: Arrivals, is_best_fit: bool) -> Objects:
    """The decisions, in order of arrival."""
    names = [f"pod-{i:05}" for i in range(len(arrivals.pods))]
    items = [node_text(i).replace(NAME, node_name(r)) for i, r in enumerate(arrivals.node_ranks)]
    items += [
        pod_text(shape, is_best_fit).replace(NAME, name)
        for name, shape in zip(names, arrivals.pods, strict=True)
    ]
    text = f'{{"apiVersion":"v1","kind":"List","items":[{",".join(items)}]}}'
    result = run_berth("plan", "--one-by-one", "-o", "json", "-f", "-", stdin=text)
    decisions = {decision["name"]: decision for decision in result.json()["pods"]}
    return [decisions[name] for name in names]


class Machine:
    """What is left of a node, by the trace's own rules."""

    def __init__(self, name: str, row: Strings) -> None:
        self.cpu_milli, self.memory_mib = int(row["cpu_milli"]), int(row["memory_mib"])
        self.model = row["model"]
        self.gaps = {card_uuid(name, index): 1000 for index in range(int(row["gpu"]))}

    def fits(self, shape: Shape, cards: set[str] | None = None) -> bool:
        return (
            shape.cpu_milli <= self.cpu_milli
            and shape.memory_mib <= self.memory_mib
            and (not shape.models or self.model in shape.models.split("|"))
            and sum(self.gaps.get(card, 0) >= shape.gpu_milli for card in cards or self.gaps)
            >= shape.gpus
        )

    def take(self, shape: Shape, cards: set[str]) -> None:
        self.cpu_milli -= shape.cpu_milli
        self.memory_mib -= shape.memory_mib
        for card in cards & self.gaps.keys():
            self.gaps[card] -= shape.gpu_milli


def audit(arrivals: Arrivals, decisions: Objects) -> Iterator[str]:
    """Replays the decisions, and so judges each against the cluster as it then was."""
    names = map(node_name, arrivals.node_ranks)
    machines = {name: Machine(name, row) for name, row in zip(names, fgd.nodes(), strict=True)}
    hopeless = set()  # nothing ends, so what fits nowhere never will
    for shape, decision in zip(arrivals.pods, decisions, strict=True):
        if name := decision["node"]:
            cards = {grant["uuid"] for grant in decision["gpus"]}
            if len(cards) != shape.gpus or not machines[name].fits(shape, cards):
                yield f"{decision['name']} does not fit where it was put, on {name}"
            machines[name].take(shape, cards)
        elif shape not in hopeless:
            if name := next((name for name, each in machines.items() if each.fits(shape)), None):
                yield f"{decision['name']} was refused, but fits on {name}"
            else:
                hopeless.add(shape)


@dataclass
class Result:
    curve: Curve
    worst_seed: float  # at 130%
    placed: dict[str, float]  # percent, by category
    faults: list[str]


def measure(trace: str, seeds: list[int], order: str, *, is_best_fit: bool = False) -> Result:
    curves, faults = [], []
    counts: Counter[tuple[str, bool]] = Counter()
    for seed in seeds:
        arrivals = fgd.arrivals(trace, seed, order)
        decisions = plan(arrivals, is_best_fit)
        outcomes = [
            (shape, bool(d["node"])) for shape, d in zip(arrivals.pods, decisions, strict=True)
        ]
        curves.append(fgd.allocation_curve(outcomes))
        counts.update((shape.category, is_placed) for shape, is_placed in outcomes)
        faults += [f"{trace}, seed {seed}: {fault}" for fault in audit(arrivals, decisions)]
    totals = {name: counts[name, True] + counts[name, False] for name in CATEGORIES}
    placed = {name: 100 * counts[name, True] / total for name, total in totals.items() if total}
    return Result(fgd.mean_curve(curves), min(c[max(c)] for c in curves), placed, faults)


def show_row(label: str, curves: list[Curve], rest: str = "") -> None:
    cells = "".join(f"{curve[100]:9.2f} /{curve[130]:6.2f}" for curve in curves)
    print(f"{label:<12}{cells}{rest}", flush=True)


def curves_of(trace: str, result: Result) -> dict[str, Curve]:
    published = fgd.published()[trace]
    return {"berth": result.curve, "FGD": published["FGD"], "BestFit": published["BestFit"]}


def report(traces: list[str], seeds: list[int]) -> dict[str, Result]:
    print(f"\nshuffled, {len(seeds)} seeds. FGD and BestFit are as published.")
    heads = "".join(f"{name:>17}" for name in ("berth", "FGD", "BestFit"))
    print(f"{'100% / 130%':<12}{heads}  worst seed{''.join(f'{c:>8}' for c in CATEGORIES)}")
    results = {}
    for trace in traces:
        result = results[trace] = measure(trace, seeds, "shuffled")
        placed = (f"{result.placed[c]:.1f}%" if c in result.placed else "-" for c in CATEGORIES)
        rest = f"{result.worst_seed:12.2f}{''.join(f'{text:>8}' for text in placed)}"
        show_row(trace, list(curves_of(trace, result).values()), rest)
    if len(results) > 1:
        by_policy = zip(*(curves_of(*item).values() for item in results.items()), strict=True)
        show_row("mean", [fgd.mean_curve(list(curves)) for curves in by_policy])
    return results


def compare(traces: list[str], seeds: list[int], order: str) -> list[str]:
    """Nothing is published for other orders, so the yardstick is berth's own best fit."""
    print(f"\n{order}, {len(seeds)} seeds\n{'100% / 130%':<12}{'berth':>17}{'best fit':>17}")
    faults = []
    for trace in traces:
        results = [measure(trace, seeds, order, is_best_fit=choice) for choice in (False, True)]
        show_row(trace, [result.curve for result in results])
        faults += [fault for result in results for fault in result.faults]
    return faults


def missed_targets(results: dict[str, Result]) -> Iterator[str]:
    for trace, result in results.items():
        if result.curve[130] <= fgd.published()[trace]["FGD"][130]:
            yield f"{trace} is not above FGD"
    if default := results.get("default"):
        if default.curve[130] < DEFAULT_TARGET:
            yield f"default is below {DEFAULT_TARGET}"
        if default.placed["multi"] < MULTI_GPU_TARGET:
            yield f"default places under {MULTI_GPU_TARGET:.0f}% of the multi-GPU pods"
    is_complete = results.keys() == fgd.published().keys()
    if is_complete and mean(result.curve[130] for result in results.values()) < MEAN_TARGET:
        yield f"the mean is below {MEAN_TARGET}"


def plot(curves: dict[str, Curve]) -> str:
    """As SVG, the part where the curves differ."""

    def x(asked: float) -> float:
        return 60 + (asked - 88) * 12

    def y(allocated: float) -> float:
        return 20 + (98 - allocated) * 26

    def text(left: float, top: float, words: object, style: str = 'text-anchor="middle"') -> str:
        return f'<text x="{left:.0f}" y="{top:.0f}" {style}>{words}</text>'

    parts = ['<rect width="680" height="330" fill="white"/>']
    for allocated in range(88, 99, 2):
        parts.append(f'<path d="M{x(88)} {y(allocated)}H{x(130)}" stroke="#ddd"/>')
        parts.append(text(45, y(allocated) + 4, allocated))
    parts += [text(x(asked), 298, asked) for asked in range(90, 131, 10)]
    parts.append(text(x(109), 320, "GPUs asked for, %"))
    parts.append(
        text(-150, 20, "GPUs allocated, %", 'text-anchor="middle" transform="rotate(-90)"')
    )
    for (name, curve), colour in zip(curves.items(), ("#0b62a4", "#c2570c", "#666"), strict=True):
        points = " ".join(f"{x(n)},{y(curve[n]):.1f}" for n in range(88, 131))
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
        parts.append(
            text(x(131), y(curve[130]) + 4, f"{name} {curve[130]:.2f}", f'fill="{colour}"')
        )
    frame = 'viewBox="0 0 680 330" width="680" style="font:13px sans-serif"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>'
    return "\n".join([head, *parts, "</svg>\n"])


def main() -> int:
    try:
        traces = sorted(
            fgd.published(), key=lambda name: (name != "default", name[:4], len(name), name)
        )
    except SkipTest as missing:
        print(f"The benchmark {missing}", file=sys.stderr)
        return 2
    parser = argparse.ArgumentParser(prog="python3 -m bench.packing", description=__doc__)
    parser.add_argument(
        "--traces",
        nargs="+",
        choices=traces,
        default=traces,
        metavar="TRACE",
        help="default: all 17",
    )
    parser.add_argument(
        "--seeds",
        nargs="+",
        type=int,
        default=list(fgd.SEEDS),
        metavar="N",
        help="default: the published 42 to 51; any other is drawn afresh",
    )
    parser.add_argument(
        "--orders",
        nargs="+",
        choices=fgd.ORDERS,
        default=["shuffled"],
        help="default: shuffled, as published",
    )
    parser.add_argument("--plot", type=Path, metavar="SVG", help="draw the first trace, shuffled")
    options = parser.parse_args()

    faults = []
    for order in options.orders:
        if order != "shuffled":
            faults += compare(options.traces, options.seeds, order)
            continue
        results = report(options.traces, options.seeds)
        faults += [fault for result in results.values() for fault in result.faults]
        if options.seeds == list(fgd.SEEDS):
            faults += missed_targets(results)
        if options.plot:
            options.plot.write_text(plot(curves_of(*next(iter(results.items())))))
    print(f"\nFAILED, {len(faults):,} faults" if faults else "\npassed", *faults[:20], sep="\n  ")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
