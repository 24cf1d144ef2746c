"""`berth plan --defragment` on random small clusters, beside an independent brute force.

berth cannot choose where a replacement goes. So its answer must lie between two numbers: the fewest
moves if every pod could be put by hand, and the fewest that work wherever a scheduler puts them.
"""

import itertools
import os
import random
from dataclasses import dataclass
from math import inf

import pytest

from tests.cli.defragment import budget, defragment, replica
from tests.cli.offline import holder
from tests.support.objects import node, pod

CPUS, UNITS, UNIT_MIB = 8, 4, 10240  # of a node; of a card
SEEDS = range(int(os.environ.get("BERTH_SEEDS", "40")))


@dataclass(frozen=True)
class Pod:
    name: str
    cpu: int
    units: int  # of each card
    count: int
    node: str = ""
    cards: tuple[int, ...] = ()
    kind: str = "free"  # or "bare", or "guarded" by the budget

    def at(self, node_name, cards):
        return Pod(self.name, self.cpu, self.units, self.count, node_name, cards, self.kind)

    def as_object(self):
        mib = None if self.units == UNITS else self.units * UNIT_MIB
        if not self.node:
            return pod(self.name, cpu=self.cpu, gpus=self.count, gpumem=mib)
        build = holder if self.kind == "bare" else replica
        fields = {"cpu": self.cpu, "mib": mib, "labels": {"kind": self.kind}}
        return build(self.name, self.node, *self.cards, **fields)


def places(nodes, running, wanted):
    """The pod in every place that has room for it."""
    for name, size in nodes.items():
        here = [p for p in running if p.node == name]
        if sum(p.cpu for p in here) + wanted.cpu <= CPUS:
            loads = [sum(p.units for p in here if card in p.cards) for card in range(size)]
            usable = [card for card in range(size) if loads[card] + wanted.units <= UNITS]
            for cards in itertools.combinations(usable, wanted.count):
                yield wanted.at(name, cards)


def can_be_packed(nodes, running, pods):
    return not pods or any(
        can_be_packed(nodes, [*running, placed], pods[1:])
        for placed in places(nodes, running, pods[0])
    )


def always_fit(nodes, running, pods):
    if not pods:
        return True
    choices = list(places(nodes, running, pods[0]))
    return bool(choices) and all(always_fit(nodes, [*running, c], pods[1:]) for c in choices)


def always_work(nodes, uncordoned, running, movers, after):
    """In this order of eviction, wherever each pod is put."""
    if not movers:
        return always_fit(nodes, running, after)
    first, *rest = movers
    choices = list(places(uncordoned, running, first))
    if not choices:
        return always_work(nodes, uncordoned, running, rest, [*after, first])
    return all(always_work(nodes, uncordoned, [*running, c], rest, after) for c in choices)


def fewest(running, allowed, works):
    movable = [p for p in running if p.kind != "bare"]
    for size in range(1, len(movable) + 1):
        for movers in itertools.combinations(movable, size):
            staying = [p for p in running if p not in movers]
            if sum(p.kind == "guarded" for p in movers) <= allowed and works(staying, movers):
                return size
    return inf


def bounds(nodes, running, allowed, waiting):
    def by_hand(staying, movers):
        return can_be_packed(nodes, staying, [waiting, *movers])

    def by_any_scheduler(staying, movers):
        uncordoned = {n: size for n, size in nodes.items() if all(p.node != n for p in movers)}
        orders = itertools.permutations(movers)
        return all(always_work(nodes, uncordoned, staying, o, [waiting]) for o in orders)

    least = fewest(running, allowed, by_hand)
    return least, inf if least == inf else fewest(running, allowed, by_any_scheduler)


def random_case(rng):
    """One whose waiting pod does not fit, though there is enough for it in all."""
    while True:
        nodes = {name: rng.choice([1, 2, 2, 3]) for name in "abcd"[: rng.randint(2, 4)]}
        running = []
        for i in range(rng.randint(4, 9)):
            kind = rng.choice(["free"] * 4 + ["guarded", "guarded", "bare"])
            new = Pod(f"p{i}", rng.randint(0, 3), rng.choice([1, 1, 2, 2, 3, 4]), 1, kind=kind)
            if choices := list(places(nodes, running, new)):
                running.append(rng.choice(choices))
        waiting = Pod("w", rng.randint(0, 6), rng.choice([3, 4, 4]), rng.choice([1, 1, 2, 3]))
        asked = sum(p.units * p.count for p in [*running, waiting])
        is_possible = asked <= UNITS * sum(nodes.values()) and any(places(nodes, [], waiting))
        if is_possible and not any(places(nodes, running, waiting)):
            return nodes, running, rng.randint(0, 2), waiting


def compare(seed):
    """The lower bound, berth's number of moves, and the upper bound."""
    rng = random.Random(seed)
    nodes, running, allowed, waiting = case = random_case(rng)
    objects = [node(name, cpu=CPUS, gpus=size) for name, size in nodes.items()]
    objects += [p.as_object() for p in [*running, waiting]] + [budget("b", allowed, kind="guarded")]
    answer = defragment(objects, "--policy", rng.choice(["binpack", "spread"]))

    kinds = [p.kind for p in running if any(move["name"] == p.name for move in answer["moves"])]
    assert "bare" not in kinds and kinds.count("guarded") <= allowed
    assert all(each["proven"] for each in answer["steps"] + answer["unhelped"])
    least, most = bounds(*case)
    return least, len(kinds) or inf, most


@pytest.mark.parametrize("seed", SEEDS)
def test_no_fewer_moves_would_do(seed):
    least, found, most = compare(seed)
    assert least <= found <= most
