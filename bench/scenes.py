"""The clusters that bench.speed schedules, each with the check of its own constraints."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from tests.support import Object, card_uuid, node, node_of, pod
from tests.support.objects import Objects, stand_in_crd
from tests.support.queues import PLUGINS_API, member, pod_group

CARDS = 8
CARD_MIB = 40960
ZONE = "topology.kubernetes.io/zone"
ZONES = 10
HOST = "kubernetes.io/hostname"
WORK = {"role": "work"}  # the label of the pods that are to be bound
FULL = {"pool": "full"}  # of the nodes that have no card left, and of the pods that hold those


@dataclass(frozen=True)
class Sizes:
    nodes: int
    pods: int
    gang: int
    waiting: int


@dataclass(frozen=True)
class Scene:
    nodes: Objects
    work: Objects
    before: list[Objects] = field(default_factory=list)  # created first, one list after another
    faults: Callable[[Objects], list[str]] = lambda _: []  # given the work, once it is bound


def _nodes(count: int, *, inventory: bool = True, full: int = 0) -> Objects:
    return [
        node(
            f"n{i}",
            memory="512Gi",
            gpus=CARDS,
            memory_mib=CARD_MIB,
            inventory=inventory,
            labels={ZONE: f"z{i % ZONES}"} | (FULL if i < full else {}),
        )
        for i in range(count)
    ]


def worker(name: str, **fields: Any) -> Object:
    usual: Object = {"cpu": 1, "memory": "1Gi", "gpus": 1, "labels": WORK}
    return pod(name, **usual | fields)


def _workers(count: int) -> Objects:
    return [worker(f"p{i}") for i in range(count)]


def plain(sizes: Sizes) -> Scene:
    """GPUs as a bare count, which is all that kube-scheduler knows."""
    return Scene(_nodes(sizes.nodes, inventory=False), _workers(sizes.pods))


def shares(sizes: Sizes) -> Scene:
    """Forty sizes of share, on nodes with an inventory."""
    work = [
        worker(f"p{i}", gpumem=2048 * (1 + i % 8), gpucores=10 * (1 + i % 5))
        for i in range(sizes.pods)
    ]
    return Scene(_nodes(sizes.nodes), work)


def _shunning(app: str) -> Object:
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": HOST}


def spread(sizes: Sizes) -> Scene:
    """Fifty applications, each with one pod to a node and evenly over the zones."""

    def replica(index: int) -> Object:
        app = f"a{index % 50}"
        apart = {"requiredDuringSchedulingIgnoredDuringExecution": [_shunning(app)]}
        even = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
        return worker(
            f"p{index}",
            labels=WORK | {"app": app},
            affinity={"podAntiAffinity": apart},
            topologySpreadConstraints=[_shunning(app) | even],
        )

    def faults(pods: Objects) -> list[str]:
        places = Counter((p["metadata"]["labels"]["app"], node_of(p)) for p in pods)
        found = [f"{app} has {n} pods on {name}" for (app, name), n in places.items() if n > 1]
        zones = Counter((app, zone_of[name]) for app, name in places)
        for app in {app for app, _ in places}:
            counts = [zones[app, zone] for zone in set(zone_of.values())]
            found += [f"{app} is spread as {counts}"] * (max(counts) - min(counts) > 1)
        return found

    nodes = _nodes(sizes.nodes)
    zone_of = {n["metadata"]["name"]: n["metadata"]["labels"][ZONE] for n in nodes}
    return Scene(nodes, [replica(i) for i in range(sizes.pods)], faults=faults)


def gangs(sizes: Sizes) -> Scene:
    names = [f"g{i // sizes.gang}" for i in range(sizes.pods)]
    work = [member(each, name) for each, name in zip(_workers(sizes.pods), names, strict=True)]
    groups = [pod_group(name, count) for name, count in Counter(names).items()]
    definition = stand_in_crd(PLUGINS_API, "Namespaced", "PodGroup", "podgroups", has_status=True)
    return Scene(_nodes(sizes.nodes), work, [[definition], groups])


def _priority(name: str, value: int) -> Object:
    kind = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    return kind | {"metadata": {"name": name}, "value": value}


def _residents(name: str) -> Objects:
    """Pods that nothing outranks on every card, and one that is evictable, to no purpose."""
    grant = {"container": "main", "memoryMiB": CARD_MIB, "cores": 100}
    holders = [
        worker(
            f"{name}-{card}",
            labels=FULL,
            node=name,
            priorityClassName="top",
            allocation=[grant | {"uuid": card_uuid(name, card)}],
        )
        for card in range(CARDS)
    ]
    return [*holders, pod(f"{name}-minor", cpu=1, node=name)]


def _unschedulable(index: int) -> Object:
    """Of 700 shapes and 1,000 applications. Two in five outrank the work, and may preempt."""
    variant = index // 5 % 200
    absent = {"requiredDuringSchedulingIgnoredDuringExecution": [_shunning(f"no-{variant % 100}")]}
    crowded_out = {"nodeSelector": FULL, "gpus": 1 + variant % CARDS, "cpu": 1 + variant // CARDS}
    kinds: Objects = [
        crowded_out,
        crowded_out | {"priorityClassName": "high"},
        {"cpu": 65 + variant, "priorityClassName": "high"},
        {"nodeSelector": {"pool": f"no-{variant}"}},
        {"affinity": {"podAffinity": absent}},
    ]
    return worker(f"w{index}", labels={"app": f"w{index % 1000}"}, **kinds[index % 5])


def waiting(sizes: Sizes) -> Scene:
    """The work comes after older pods that fit nowhere. A tenth of the nodes are full."""
    full = sizes.nodes // 10
    before = [
        [_priority("high", 100), _priority("top", 1000)],
        [resident for i in range(full) for resident in _residents(f"n{i}")],
        [_unschedulable(i) for i in range(sizes.waiting)],
    ]
    return Scene(_nodes(sizes.nodes, full=full), _workers(sizes.pods), before)
