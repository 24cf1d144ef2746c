"""NUMA alignment, as `plan` and `why` foresee it from NodeResourceTopology."""

import itertools
import random

import pytest

from tests.cli.offline import cards, complaint, created, grant, placed, plan, stored, why
from tests.support import container, node, pod
from tests.support.queues import member, pod_group
from tests.support.topology import (
    BEST_EFFORT,
    RESTRICTED,
    SINGLE,
    fingerprint,
    guaranteed,
    pinned,
    topology,
    zoned_node,
)

GPU, NIC, PAGES = "nvidia.com/gpu", "example.com/nic", "hugepages-1Gi"
SIDECAR = {"restartPolicy": "Always"}


def machine(name="n"):
    return node(name, gpus=8, inventory=False, allocatable={NIC: 8, PAGES: "16Gi"})


def each(resource, total, *free):
    return [{resource: (amount, total)} for amount in free]


def cpus(*free):
    return each("cpu", 8, *free)


def both(first, second):
    return [a | b for a, b in zip(first, second, strict=True)]


def spec(*containers, init=(), **more):
    return {"containers": list(containers), "initContainers": list(init), **more}


def asks(cpu="500m", memory="1Mi", **fields):
    return spec(pinned("main", cpu, memory, **fields))


def pair(first, second):
    return spec(pinned("a", first), pinned("b", second))


def after(first, cpu, **fields):
    return spec(pinned("main", cpu), init=[pinned("first", first, **fields)])


def reasons(verdict):
    return [reason for group in verdict["blockers"] for reason in group["reasons"]]


def count_placed(objects):
    return sum(bool(where) for where in placed(objects).values())


MEMORY = each("memory", "8Gi", "2Gi", "3Gi")
IDLE_MEMORY = each("memory", "8Gi", "8Gi", "8Gi")
HUGE = each(PAGES, "4Gi", "1Gi", "2Gi")
HOLDS = {NIC: 1}

# Whether the pod is admitted under single-numa-node and then restricted, each in container scope
# and then pod scope.
ADMISSIONS = {
    "cpus in one zone": (cpus(2, 4), asks(4), "yyyy"),
    "cpus split": (cpus(3, 3), asks(4), "nnnn"),
    "more cpus than a zone has": (cpus(8, 8), asks(12), "nnyy"),
    "two zones with too few": (cpus(5, 5, 5), asks(12), "nnnn"),
    "the two that have enough": (cpus(6, 1, 6), asks(12), "nnyy"),
    "reserved cpus count towards a zone's size": ([{"cpu": (6, 6, 8)}] * 2, asks(7), "nnnn"),
    "a fraction is not pinned": (cpus(3, 3), asks("4500m"), "yyyy"),
    "burstable": (cpus(3, 3), spec(container(cpu=4, limits={"cpu": 5, "memory": 1})), "yyyy"),
    "no memory limit": (cpus(3, 3), spec(container(limits={"cpu": 4})), "yyyy"),
    "a burstable init container": (
        cpus(3, 3),
        asks(4) | {"initContainers": [container("i")]},
        "yyyy",
    ),
    "pod-level resources": (cpus(3, 3), asks(4) | {"resources": {"limits": {"cpu": 4}}}, "yyyy"),
    "overhead is not pinned": (cpus(4, 4), asks(4) | {"overhead": {"cpu": 1}}, "yyyy"),
    "no cpu manager": ([{"cpu": (0, 0, 8), NIC: 1}] * 2, asks(4), "yyyy"),
    "a zone for each container": (cpus(4, 4), pair(4, 4), "ynyn"),
    "the first takes the lowest zone": (cpus(4, 2), pair(2, 4), "nnnn"),
    "the other way round": (cpus(4, 2), pair(4, 2), "ynyn"),
    "only whole cpus add up": (cpus(4, 0), pair(4, "1500m"), "yyyy"),
    "init cpus are reused": (cpus(4, 0), after(4, 4), "yyyy"),
    "a large init container": (cpus(4, 4), after(6, 2), "nnnn"),
    "reuse ties a container to the zone": (cpus(2, 8), after(1, 4), "nyny"),
    "a sidecar keeps its cpus": (cpus(4, 0), after(2, 4, **SIDECAR), "nnnn"),
    "a sidecar ties nobody": (cpus(2, 4), after(2, 4, **SIDECAR), "ynyn"),
    "memory in one zone": (MEMORY, asks(memory="3Gi"), "yyyy"),
    "memory split": (MEMORY, asks(memory="4Gi"), "nnnn"),
    "burstable memory": (MEMORY, spec(container(memory="4Gi")), "yyyy"),
    "no memory manager": ([{"cpu": 8, "memory": (0, 0, "8Gi")}] * 2, asks(1, "12Gi"), "yyyy"),
    "memory of two idle zones": (IDLE_MEMORY, asks(memory="12Gi"), "nnyy"),
    "a zone in use joins no group": (each("memory", "8Gi", "7Gi", "8Gi"), asks(1, "12Gi"), "nnnn"),
    "huge pages in one zone": (HUGE, asks(more={PAGES: "2Gi"}), "yyyy"),
    "huge pages split": (HUGE, asks(more={PAGES: "3Gi"}), "nnnn"),
    "huge pages widen memory": (
        both(IDLE_MEMORY, each(PAGES, "4Gi", "4Gi", "4Gi")),
        asks(more={PAGES: "6Gi"}),
        "nnyy",
    ),
    "devices in one zone": (each(GPU, 2, 1, 2), spec(container(gpus=2)), "yyyy"),
    "devices split, at any class": (each(GPU, 2, 1, 1), spec(container(gpus=2)), "nnnn"),
    "more devices than a zone has": (each(GPU, 2, 2, 2), spec(container(gpus=3)), "nnyy"),
    "a device that no zone lists": (cpus(4, 4), asks(4, more=HOLDS), "yyyy"),
    "cpus beside the device": ([{"cpu": 8}, {"cpu": 8, NIC: 1}], asks(4, more=HOLDS), "yyyy"),
    "cpus far from it": ([{"cpu": 8}, {"cpu": (3, 8), NIC: 1}], asks(4, more=HOLDS), "nnnn"),
    "two zones of cpus, one of devices": ([{"cpu": 8, GPU: 2}] * 2, asks(12, gpus=1), "nnnn"),
    "two zones of each": ([{"cpu": 8, GPU: 2}] * 2, asks(12, gpus=3), "nnyy"),
}


@pytest.mark.parametrize("zones, fields, verdicts", ADMISSIONS.values(), ids=ADMISSIONS)
def test_admission(zones, fields, verdicts):
    settings = list(itertools.product([SINGLE, RESTRICTED], ["container", "pod"]))
    settings += [(BEST_EFFORT, "pod"), ("none", "pod")]
    objects = [pod("p", **fields), machine("n6")]
    for i, (policy, scope) in enumerate(settings):
        objects += [machine(f"n{i}"), topology(f"n{i}", *zones, policy=policy, scope=scope)]
    fitting = why(objects)["p"]["feasibleNodes"]
    assert "".join("y" if f"n{i}" in fitting else "n" for i in range(7)) == verdicts + "yyy"


@pytest.mark.parametrize(
    "policies, fits",
    [
        (["SingleNUMANodeContainerLevel"], [False, True]),
        (["SingleNUMANode"], [False, True]),
        (["SingleNUMANodePodLevel"], [False, False]),
        (["RestrictedPodLevel"], [False, False]),
        (["BestEffortPodLevel"], [True, True]),
        ([], [True, True]),
    ],
)
def test_the_older_list_of_policies(policies, fits):
    old = topology("n", *cpus(4, 4)) | {"attributes": [], "topologyPolicies": policies}
    verdicts = why([machine(), old, guaranteed("one", 5), pod("two", **pair(4, 4))])
    assert [bool(verdicts[name]["feasibleNodes"]) for name in ("one", "two")] == fits


WORDS = {
    "room": (
        topology("n", *both(cpus(3, 8), each(GPU, 2, 2, 0))),
        asks(4, gpus=1),
        "cannot align container main in node-0: cpu: asked 4, free 3 of 8",
        "cannot align container main in node-1: nvidia.com/gpu: asked 1, free 0 of 2",
    ),
    "pod": (
        topology("n", *MEMORY, scope="pod"),
        asks(memory="4Gi"),
        "cannot align pod in node-0: memory: asked 4Gi, free 2Gi of 8Gi",
        "cannot align pod in node-1: memory: asked 4Gi, free 3Gi of 8Gi",
    ),
    "width": (
        topology("n", *cpus(8, 8)),
        asks(12),
        "cannot align container main: cpu: asked 12, which takes 2 zones; "
        "single-numa-node allows one",
    ),
    "reuse": (
        topology("n", *cpus(2, 8)),
        after(1, 4),
        "cannot align container main in node-0: cpu: asked 4, free 2 of 8",
        "cannot align container main in node-1: "
        "it must reuse the cpu of an init container in another zone",
    ),
}


@pytest.mark.parametrize("case", WORDS.values(), ids=WORDS)
def test_why_shows_each_zone(case):
    zones, fields, *lines = case
    verdict = why([machine(), zones, pod("p", **fields)])["p"]
    assert reasons(verdict) == lines
    assert verdict["message"] == f"0/1 nodes are available: 1 {' '.join(lines[0].split()[:3])}."


def renamed(zones, *names):
    return zones | {"zones": [z | {"name": n} for z, n in zip(zones["zones"], names, strict=True)]}


FLAWS = {
    "policy": topology("n", *cpus(8, 8), policy="exact"),
    "no policy": topology("n", *cpus(8, 8), policy=""),
    "scope": topology("n", *cpus(8, 8), scope="node"),
    "name": renamed(topology("n", *cpus(8, 8)), "node-0", "socket-1"),
    "number": renamed(topology("n", *cpus(8, 8)), "node-0", "node-64"),
    "twice": renamed(topology("n", *cpus(8, 8)), "node-1", "node-1"),
    "zones": topology("n", *cpus(*[8] * 17)),
    "resources": topology("n", {f"example.com/d{i}": 1 for i in range(25)}),
}


@pytest.mark.parametrize("flawed", FLAWS.values(), ids=FLAWS)
def test_a_flawed_topology_closes_its_node_only_to_what_could_be_pinned(flawed):
    assert "NodeResourceTopology n: " in complaint("why", "-f", "-", stdin=[machine(), flawed])
    verdicts = why([machine(), stored(flawed), guaranteed("pinned", 1), pod("plain", cpu=1)])
    assert verdicts["plain"]["feasibleNodes"] == ["n"]
    assert "1 node(s) had invalid node topology data" in verdicts["pinned"]["message"]
    assert reasons(verdicts["pinned"])[0].startswith("berth cannot read NodeResourceTopology n: ")


@pytest.mark.parametrize("amount", ["many", "-1"])
def test_a_malformed_amount_is_named(amount):
    objects = [machine(), topology("n", *cpus(amount, 8)), guaranteed("p", 1)]
    assert "zones[0].resources[0].available" in complaint("why", "-f", "-", stdin=objects)


def test_odd_but_harmless_topologies():
    sockets = topology("sockets", *cpus(0, 0))
    sockets["zones"] = [zone | {"type": "Socket"} for zone in sockets["zones"]]
    odd = [
        sockets,
        topology("empty"),
        topology("sparse", *[{"cpu": 0}] * 32, {"cpu": 8}),
        topology("vast", *[{"cpu": "9E", "memory": "8Ei"}] * 16),
        stored(topology("lenient", *cpus(*[0] * 17), policy=BEST_EFFORT)),
    ]
    names = sorted(zones["metadata"]["name"] for zones in odd)
    objects = [*odd, *map(machine, names), topology("gone", *cpus(0, 0)), guaranteed("p", 4)]
    assert why(objects)["p"]["feasibleNodes"] == names


def test_best_effort_prefers_a_node_that_can_align():
    objects = [machine("a"), machine("b"), guaranteed("p", 4)]
    for name, free in [("a", (3, 3)), ("b", (0, 4))]:
        objects.append(topology(name, *cpus(*free), policy=BEST_EFFORT))
    assert placed(objects) == {"p": "b"}


@pytest.mark.parametrize(
    "free, sizes, expected",
    [((8, 8), [3] * 5, 4), ((8, 8), [2] * 9, 8), ((8, 8), [7, 7, 1], 3), ((8, 4), [4, 8], 1)],
)
def test_a_burst_takes_what_is_sure_to_be_there(free, sizes, expected):
    burst = [guaranteed(f"p{i}", size) for i, size in enumerate(sizes)]
    assert count_placed([machine(), topology("n", *cpus(*free)), *burst]) == expected


def test_a_pod_that_could_overtake_and_strand_another_waits():
    zones = topology("n", {"cpu": (4, 8), NIC: 1}, {"cpu": 8})
    first = pod("a", **asks(4, more=HOLDS))
    assert placed([machine(), zones, first, guaranteed("b", 4)]) == {"a": "n", "b": None}


def admits(free, pods):
    """The kubelet under single-numa-node: each container takes the first zone with room."""
    free = [list(zone) for zone in free]
    for ask in itertools.chain(*pods):
        zone = next((z for z in free if z[0] >= ask[0] and z[1] >= ask[1]), None)
        if zone is None:
            return False
        zone[0], zone[1] = zone[0] - ask[0], zone[1] - ask[1]
    return True


def test_the_kubelet_admits_a_planned_burst_in_any_order():
    dice, objects, sites = random.Random(1), [], {}
    for name in (f"n{i}" for i in range(150)):
        free = [(dice.randint(2, 8), dice.randint(0, 2)) for _ in range(dice.randint(2, 4))]
        free[0] = (free[0][0], 1)
        zones = [{"cpu": (cpu, 8), NIC: (nics, 2)} for cpu, nics in free]
        objects += [machine(name), topology(name, *zones)]
        sites[name] = free, {}
        for i in range(5):
            wants = [(dice.randint(1, 4), dice.randint(0, 3) // 3) for _ in range(1 + i % 2)]
            parts = [pinned(f"c{j}", cpu, more={NIC: n}) for j, (cpu, n) in enumerate(wants)]
            selector = {"kubernetes.io/hostname": name}
            objects.append(pod(f"{name}-{i}", containers=parts, nodeSelector=selector))
            sites[name][1][f"{name}-{i}"] = wants

    where = placed(objects)
    assert sum(map(bool, where.values())) > 300
    for name, (free, pods) in sites.items():
        bound = [wants for pod_name, wants in pods.items() if where[pod_name]]
        assert all(admits(free, order) for order in itertools.permutations(bound)), name


def resident(name, cpu, minute=0, phase="Running", **fields):
    return created(guaranteed(name, cpu, node="n", phase=phase, **fields), minute)


def test_the_fingerprint_is_the_exporters():
    names = [("ns1", "n1"), ("ns1", "n2"), ("ns2", "n1"), ("ns3", "n1"), ("ns3", "n2")]
    assert fingerprint(pod(n, namespace=ns) for ns, n in names) == "pfp0v001b92008c14168b3a6"


OLD, NEW, STARTING = resident("old", 4), resident("new", 4, 10), resident("new", 4, 10, "Pending")
PLAIN, STRANGER = pod("plain", node="n", phase="Running"), pod("stranger")
ONLY_PINNED = {"method": "with-exclusive-resources"}

# What the topology shows as free, its fingerprint, the second pod, the minute, and whether a pod
# of 8 CPUs then fits.
LAGS = {
    "it counts both": ((0, 8), {"counts": [OLD, NEW, PLAIN]}, NEW, 10, True),
    "it counts the pinned": ((0, 8), {"counts": [OLD, NEW], **ONLY_PINNED}, NEW, 10, True),
    "it is behind": ((4, 8), {"counts": [OLD, PLAIN]}, NEW, 10, False),
    "and stays behind": ((4, 8), {"counts": [OLD, PLAIN]}, NEW, 50, False),
    "it counts the running": ((4, 8), {"counts": [OLD, PLAIN]}, STARTING, 10, False),
    "it lists a pod before it has cpus": (
        (4, 8),
        {"counts": [OLD, NEW, PLAIN]},
        STARTING,
        10,
        False,
    ),
    "it counts one that has left": ((0, 8), {"counts": [OLD, STRANGER, PLAIN]}, NEW, 10, False),
    "the sides never agree": ((0, 8), {"counts": [OLD, NEW, PLAIN, STRANGER]}, NEW, 12, True),
    "no fingerprint, and it adds up": ((0, 8), {}, NEW, 10, True),
    "but it is older than the pod": ((0, 8), {}, stored(NEW, 9), 10, False),
    "which time mends": ((0, 8), {}, stored(NEW, 9), 12, True),
    "no fingerprint, and it is short": ((4, 8), {}, NEW, 10, False),
    "which time does not mend": ((4, 8), {}, NEW, 50, False),
}


@pytest.mark.parametrize("free, marks, second, minute, fits", LAGS.values(), ids=LAGS)
def test_pods_that_the_topology_may_not_count(free, marks, second, minute, fits):
    second = stored(second) if "uid" not in second["metadata"] else second
    zones = stored(topology("n", *cpus(*free), **marks), 5)
    objects = [machine(), zones, stored(OLD), PLAIN, second, created(guaranteed("p", 8), minute)]
    assert bool(why(objects)["p"]["feasibleNodes"]) == fits


def test_what_an_init_container_keeps_is_not_given_away():
    holder = pod("holder", node="n", phase="Running", **after(6, 2))
    zones = topology("n", *cpus(6, 0), counts=[holder, resident("other", 8)])
    verdict = why([machine(), zones, holder, resident("other", 8), guaranteed("p", 4)])["p"]
    assert reasons(verdict)[0].endswith(
        "free 6 of 8, less up to 4 for pods that the topology data does not show"
    )


def card_site(free_cpus, *more, slots=10, **settings):
    zones = both(cpus(*free_cpus), [{GPU: 2 * slots}] * 2)
    return [zoned_node("n", 0, 1, 0, 1, slots=slots), topology("n", *zones, **settings), *more]


def on_cards(name, *indexes, **fields):
    record = [grant("n", index) for index in indexes]
    return pod(name, node="n", gpus=len(indexes), allocation=record, **fields)


@pytest.mark.parametrize("policy", [SINGLE, RESTRICTED, BEST_EFFORT])
@pytest.mark.parametrize("free, expected", [((8, 8), [0, 2]), ((1, 8), [1, 3])])
def test_cards_are_in_the_zone_that_the_kubelet_will_choose(policy, free, expected):
    site = card_site(free, guaranteed("p", 2, gpus=2), policy=policy)
    assert cards(plan(site)["p"]) == expected


def test_a_pod_waits_if_that_zone_has_slots_but_no_card():
    site = card_site((8, 8), on_cards("full", 0, 2), guaranteed("p", 2, gpus=1))
    assert reasons(why(site)["p"]) == [
        "cannot align container main: the kubelet would choose node-0, "
        "where too few cards have room"
    ]


@pytest.mark.parametrize(
    "taken, count, policy, expected",
    [
        ((0, 2), 2, SINGLE, [1, 3]),
        ((0, 1), 2, SINGLE, []),
        ((0, 1), 2, BEST_EFFORT, [2, 3]),
        ((0,), 3, SINGLE, []),
        ((0,), 3, RESTRICTED, [1, 2, 3]),
    ],
)
def test_cards_with_nothing_to_be_near_need_only_share_a_zone(taken, count, policy, expected):
    site = card_site((8, 8), on_cards("other", *taken), pod("p", gpus=count), policy=policy)
    assert cards(plan(site)["p"]) == expected


def test_a_gang_fills_both_zones_before_any_is_reported():
    members = [member(guaranteed(f"w{i}", 4, gpus=1), "g") for i in range(4)]
    decisions = plan(card_site((8, 8), pod_group("g", 4), *members, slots=1))
    assert [cards(decisions[f"w{i}"])[0] % 2 for i in range(4)] == [0, 0, 1, 1]


def evicts(zones, victims, preemptor, host=None):
    decision = plan([host or machine(), topology("n", *zones, counts=victims), *victims, preemptor])
    return decision["p"]["evicts"]


def test_preemption_evicts_until_a_zone_is_sure_to_be_free():
    victims = [resident("a", 6, priority=1), resident("b", 6, priority=2)]
    assert evicts(cpus(2, 2), victims, guaranteed("p", 4, priority=5)) == ["default/a", "default/b"]
    assert evicts(cpus(2, 2), victims, guaranteed("p", 4, priority=2)) == []
    assert evicts(cpus(2, 2), victims, guaranteed("p", 9, priority=5)) == []


def test_a_victims_card_tells_its_zone():
    victims = [
        resident(name, 6, gpus=1, allocation=[grant("n", i)], priority=i)
        for i, name in enumerate("ab")
    ]
    zones, host = [{"cpu": (2, 8), GPU: (0, 1)}] * 2, zoned_node("n", 0, 1, slots=1)
    assert evicts(zones, victims, guaranteed("p", 4, gpus=1, priority=5), host) == ["default/a"]
