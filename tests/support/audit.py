"""The overcommit check. It shares no code with the engine and must not learn from it.

It takes Nodes and Pods as the API server returns them, or as a user writes them. A node without
berth's inventory is judged by its allocatable counts, and may hold no shares.
"""

import copy
import itertools
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

from .objects import ALLOCATION, INVENTORY, Object, Objects, key, node_of

_VENDORS = ("nvidia", "amd")
_SHARES = ("gpumem", "gpumem-percentage", "gpucores")
_SHARE_NAMES = {f"{vendor}.com/{share}" for vendor in _VENDORS for share in _SHARES}
_SUFFIXES = {
    **{suffix: Fraction(1024) ** (n + 1) for n, suffix in enumerate(c + "i" for c in "KMGTPE")},
    **{suffix: Fraction(1000) ** (n - 3) for n, suffix in enumerate([*"num", "", *"kMGTPE"])},
}


@dataclass(frozen=True)
class Violation:
    kind: str
    subject: str  # a node, a card's UUID, or a pod as namespace/name
    detail: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.subject}: {self.detail}"


def violations(nodes: Iterable[Object], pods: Iterable[Object]) -> list[Violation]:
    """Everything that is wrong with where the bound, unfinished pods are."""
    books, strays = _open_books(nodes, pods)
    return [violation for book in books for violation in book.violations()] + strays


def still_fitting(nodes: Iterable[Object], pods: Objects) -> dict[str, str]:
    """Each unbound pod that has room by resources and cards alone, with a node that has it."""
    books = [book for book in _open_books(nodes, pods)[0] if not any(book.violations())]
    fitting = {}
    for pod in pods:
        if not node_of(pod) and not _finished(pod):
            request, asks = _pod_request(pod), _asks(pod)
            if book := next((b for b in books if b.has_room(pod, request, asks)), None):
                fitting[key(pod)] = book.name
    return fitting


def with_plan(pods: Iterable[Object], plan: Object) -> Objects:
    """The pods as they would be if the output of `berth plan -o json` were carried out."""
    result = {key(pod): copy.deepcopy(pod) for pod in pods}
    for decision in plan["pods"]:
        if decision["node"]:
            pod = result[f"{decision['namespace']}/{decision['name']}"]
            assert not node_of(pod), f"the plan places {key(pod)}, which already has a node"
            pod["spec"]["nodeName"] = decision["node"]
            annotations = pod["metadata"].setdefault("annotations", {})
            annotations[ALLOCATION] = json.dumps(decision["gpus"])
            for victim in decision.get("evicts", []):
                result.pop(victim, None)
    return list(result.values())


def with_moves(pods: Iterable[Object], plan: Object, only_step: int | None = None) -> Objects:
    """The same of the steps that `--defragment` adds, once the plan itself has been carried out."""
    result = {key(pod): pod for pod in pods}

    def put(entry: Object, source: str | None, target: str) -> None:
        name = f"{entry['namespace']}/{entry['name']}"
        pod = result[name] = copy.deepcopy(result[name])
        assert node_of(pod) == source, f"the plan takes {name} to be on {source}"
        pod["spec"]["nodeName"] = target
        pod["metadata"].setdefault("annotations", {})[ALLOCATION] = json.dumps(entry["gpus"])

    for move in plan["moves"]:
        if only_step in (None, move["step"]):
            put(move, move["from"], move["to"])
    for number, step in enumerate(plan["steps"]):
        for start in step["starts"] if only_step in (None, number) else []:
            put(start, None, start["node"])
    return list(result.values())


# What a pod asks for


@cache
def quantity(text: str | float) -> Fraction:
    match = re.fullmatch(r"([+-]?[\d.]+(?:[eE][+-]?\d+)?)([A-Za-z]*)", str(text))
    assert match and match[2] in _SUFFIXES, f"{text!r} is not a quantity"
    return Fraction(match[1]) * _SUFFIXES[match[2]]


def _amounts(resources: Object) -> Counter[str]:
    """In thousandths, rounded up. Kubernetes counts only CPU finer than whole units."""
    return Counter(
        {
            name: math.ceil(quantity(text) * 1000)
            if name == "cpu"
            else math.ceil(quantity(text)) * 1000
            for name, text in resources.items()
            if name not in _SHARE_NAMES
        }
    )


def _finished(pod: Object) -> bool:
    return pod.get("status", {}).get("phase") in ("Succeeded", "Failed")


def _stages(pod: Object) -> list[Objects]:
    """Each set of containers that runs at one time."""
    stages, sidecars = [], []
    for container in pod["spec"].get("initContainers", []):
        if container.get("restartPolicy") == "Always":
            sidecars.append(container)
        else:
            stages.append([*sidecars, container])
    return [*stages, [*sidecars, *pod["spec"]["containers"]]]


def _pod_request(pod: Object) -> Counter[str]:
    peak: Counter[str] = Counter()
    for stage in _stages(pod):
        total: Counter[str] = Counter()
        for container in stage:
            resources = container.get("resources", {})
            total += _amounts(resources.get("limits", {}) | resources.get("requests", {}))
        peak |= total
    own = pod["spec"].get("resources", {})
    request = {**_amounts(own.get("limits", {})), **peak, **_amounts(own.get("requests", {}))}
    return Counter(request) + _amounts(pod["spec"].get("overhead", {})) + _amounts({"pods": 1})


@dataclass(frozen=True)
class _Ask:
    """What one container wants of each of `count` distinct cards."""

    container: str
    vendor: str
    count: int
    mib: int
    percentage: int
    cores: int
    is_share: bool

    def memory_on(self, card: Object) -> int:
        return self.mib or int(card["memoryMiB"]) * self.percentage // 100


def _asks(pod: Object) -> list[_Ask]:
    asks = []
    for container in pod["spec"].get("initContainers", []) + pod["spec"]["containers"]:
        resources = container.get("resources", {})
        given = resources.get("requests", {}) | resources.get("limits", {})
        for vendor in _VENDORS:
            count, mib, percentage, cores = (
                int(quantity(given[name])) if name in given else None
                for name in (f"{vendor}.com/{suffix}" for suffix in ("gpu", *_SHARES))
            )
            is_share = bool(mib or percentage) or cores is not None
            count = int(is_share) if count is None else count
            percentage = percentage or 100
            if cores is None:
                cores = 100 if not mib and percentage == 100 else 0
            if count:
                amounts = (count, mib or 0, percentage, min(cores, 100))
                asks.append(_Ask(container["name"], vendor, *amounts, is_share))
    return asks


# What a node holds

# A container's hold on a card, as (what it asked for, the card).
_Grant = tuple[_Ask, Object]


def _charges(pod: Object, grants: list[_Grant]) -> dict[str, Counter[str]]:
    """By card UUID, the most that the pod uses at one time."""
    peak: dict[str, Counter[str]] = defaultdict(Counter)
    for stage in _stages(pod):
        running = {container["name"] for container in stage}
        total: dict[str, Counter[str]] = defaultdict(Counter)
        for ask, card in grants:
            if ask.container in running:
                whole = int(ask.cores == 100)
                use = Counter(memory=ask.memory_on(card), cores=ask.cores, slots=1, whole=whole)
                total[card["uuid"]] += use
        for uuid, use in total.items():
            # A whole card may pass from one stage to the next, but have no company in its own.
            peak[uuid] |= use | Counter(crowded=int(use["whole"] > 0 and use["slots"] > 1))
    return {uuid: use + Counter(pods=1) for uuid, use in peak.items()}


def _card_violations(card: Object, use: Counter[str]) -> Iterator[Violation]:
    for what, limit in (("memory", card["memoryMiB"]), ("cores", 100), ("slots", card["slots"])):
        if use[what] > limit:
            yield Violation(f"card-{what}", card["uuid"], f"{use[what]} given out of {limit}")
    if use["crowded"] or (use["whole"] and use["pods"] > 1):
        yield Violation("whole-card-shared", card["uuid"], "held whole, and by another container")
    if use["slots"] and not card["healthy"]:
        yield Violation("unhealthy-card", card["uuid"], "given out while unhealthy")


class _Book:
    """One node's account."""

    def __init__(self, node: Object) -> None:
        self.name: str = node["metadata"]["name"]
        self.allocatable = _amounts(node.get("status", {}).get("allocatable", {}))
        inventory = node["metadata"].get("annotations", {}).get(INVENTORY)
        self.by_card = inventory is not None
        self.cards: dict[str, Object] = {c["uuid"]: c for c in json.loads(inventory or "[]")}
        self.used: Counter[str] = Counter()
        self.card_use: dict[str, Counter[str]] = defaultdict(Counter)
        self.faults: list[Violation] = []

    def add(self, pod: Object) -> None:
        self.used += _pod_request(pod)
        if self.by_card:
            for uuid, use in _charges(pod, self._grants(pod)).items():
                self.card_use[uuid] += use
        elif any(ask.is_share for ask in _asks(pod)):
            self._fault("share-without-inventory", pod, f"{self.name} cannot enforce a share")

    def _fault(self, kind: str, pod: Object, detail: str) -> None:
        self.faults.append(Violation(kind, key(pod), detail))

    def _grants(self, pod: Object) -> list[_Grant]:
        """Checks the pod's record against its request. Amounts always come from the request."""
        text = pod["metadata"].get("annotations", {}).get(ALLOCATION, "[]")
        try:
            fields = ("container", "uuid", "memoryMiB", "cores")
            record = [tuple(entry[field] for field in fields) for entry in json.loads(text)]
        except (ValueError, TypeError, KeyError):
            self._fault("allocation-mismatch", pod, f"cannot read {text!r}")
            return []
        if unknown := [uuid for _, uuid, *_ in record if uuid not in self.cards]:
            self._fault("unknown-card", pod, f"{self.name} does not have {unknown}")
            return []

        grants = []
        for ask in _asks(pod):
            cards = {
                uuid: self.cards[uuid]
                for container, uuid, *_ in record
                if container == ask.container and self.cards[uuid]["vendor"] == ask.vendor
            }
            if len(cards) != ask.count:
                kind = "allocation-mismatch" if record else "allocation-missing"
                self._fault(kind, pod, f"{ask.container} has {len(cards)} cards, not {ask.count}")
            grants += [(ask, card) for card in cards.values()]
        due = [(ask.container, c["uuid"], ask.memory_on(c), ask.cores) for ask, c in grants]
        if Counter(record) != Counter(due):
            self._fault("allocation-mismatch", pod, f"records {record}, but asks for {due}")
        return grants

    def violations(self) -> Iterator[Violation]:
        for name, used in self.used.items():
            if used > (limit := self.allocatable[name]):
                detail = f"{name}: {used / 1000:.15g} given out of {limit / 1000:.15g}"
                yield Violation("node-resource", self.name, detail)
        for uuid, card in self.cards.items():
            yield from _card_violations(card, self.card_use[uuid])
        yield from self.faults

    def has_room(self, pod: Object, request: Counter[str], asks: list[_Ask]) -> bool:
        if any(self.used[name] + more > self.allocatable[name] for name, more in request.items()):
            return False
        if not self.by_card:
            return not any(ask.is_share for ask in asks)
        return self._can_grant(pod, asks, [])

    def _can_grant(self, pod: Object, asks: list[_Ask], grants: list[_Grant]) -> bool:
        """Tries every choice of cards, so it also finds room that a greedy search would miss."""
        if not asks:
            return True
        ask, *rest = asks
        usable = [card for card in self.cards.values() if self._admits(pod, grants, ask, card)]
        return any(
            self._can_grant(pod, rest, grants + [(ask, card) for card in choice])
            for choice in itertools.combinations(usable, ask.count)
        )

    def _admits(self, pod: Object, grants: list[_Grant], ask: _Ask, card: Object) -> bool:
        others = self.card_use[card["uuid"]]
        # Even a request for no cores needs a card that has some left.
        if card["vendor"] != ask.vendor or others["cores"] + max(ask.cores, 1) > 100:
            return False
        own = _charges(pod, [*grants, (ask, card)])[card["uuid"]]
        return not any(_card_violations(card, others + own))


def _open_books(
    nodes: Iterable[Object], pods: Iterable[Object]
) -> tuple[list[_Book], list[Violation]]:
    books = {book.name: book for book in map(_Book, nodes)}
    strays = []
    for pod in pods:
        if (name := node_of(pod)) and not _finished(pod):
            if name in books:
                books[name].add(pod)
            else:
                strays.append(Violation("unknown-node", key(pod), f"there is no node {name}"))
    return list(books.values()), strays
