"""Packing tightly or spreading, over nodes and over cards."""

import random

import pytest

from tests.cli.offline import PREFERRED, REQUIRED, cards, holder, placed, plan, workload
from tests.support import audit
from tests.support.objects import container, node, pod
from tests.support.packing import CARD_MIB, history, share, two_gaps

NODE_POLICY = "hami.io/node-scheduler-policy"
CARD_POLICY = "hami.io/gpu-scheduler-policy"


@pytest.mark.parametrize(
    ("flags", "annotations", "nodes_used", "cards_used"),
    [
        ([], {}, 1, 1),
        (["--policy", "spread"], {}, 2, 4),
        (["--node-policy", "spread"], {}, 2, 2),
        (["--gpu-policy", "spread"], {}, 1, 2),
        (["--policy", "spread", "--node-policy", "binpack"], {}, 1, 2),
        ([], {NODE_POLICY: "spread"}, 2, 2),
        ([], {CARD_POLICY: "spread"}, 1, 2),
        ([], {NODE_POLICY: "spread", CARD_POLICY: "spread"}, 2, 4),
        (["--policy", "spread"], {NODE_POLICY: "binpack", CARD_POLICY: "binpack"}, 1, 1),
    ],
    ids=str,
)
def test_policy(flags, annotations, nodes_used, cards_used):
    pods = [pod(name, gpumem=1000, gpucores=10, annotations=annotations) for name in "wxyz"]
    result = plan([node("a", gpus=2), node("b", gpus=2), *pods], *flags).values()
    assert len({decision["node"] for decision in result}) == nodes_used
    assert len({decision["gpus"][0]["uuid"] for decision in result}) == cards_used


def test_a_share_takes_the_tightest_gap():
    residents = [holder("x", "a", 0, mib=10000), holder("y", "b", 1, mib=30000)]
    decision = plan([node("a", gpus=2), node("b", gpus=2), *residents, pod("p", gpumem=10000)])["p"]
    assert (decision["node"], cards(decision)) == ("b", [1])


@pytest.mark.parametrize("inventory", [True, False])
def test_small_pods_leave_a_node_free_for_a_large_one(inventory):
    nodes = [node(name, gpus=4, inventory=inventory) for name in "ab"]
    pods = [*(pod(f"p{i}", gpus=1) for i in range(4)), pod("z", gpus=4)]
    assert all(placed(nodes + pods, "--one-by-one").values())


def test_replicas_that_want_gpus_are_packed_too():
    replicas = workload("Deployment", "web", pod("", gpus=1), replicas=4)
    assert len(set(placed([node("a", gpus=4), node("b", gpus=4), replicas]).values())) == 1


@pytest.mark.parametrize(
    ("weights", "card"), [("slot=1,core=1,memory=9", 0), ("slot=1,core=9,memory=1", 1)]
)
def test_scoring_weights(weights, card):
    residents = [holder("x", "n", 0, mib=20000), holder("y", "n", 1, mib=1, cores=50)]
    subject = pod("p", gpumem=1, annotations={"hami.io/device-scoring-weights": weights})
    assert cards(plan([node("n", gpus=2), *residents, subject])["p"]) == [card]


def in_turn(objects, *flags):
    return placed(objects, "--one-by-one", *flags)


def turned_away(count, **fields):
    """Pods that are seen before any named from "p" on, and that take no room."""
    return [pod(f"a{i}", schedulingGates=[{"name": "x/y"}], **fields) for i in range(count)]


@pytest.mark.parametrize("vendor", ["nvidia", "amd"])
def test_a_learnt_mix_places_a_pod_that_best_fit_would_not(vendor):
    pods = [pod(f"p{i}", gpumem=mib, vendor=vendor) for i, mib in enumerate((3000, 4000, 2000))]
    assert in_turn(two_gaps(vendor) + pods) == {"p0": "narrow", "p1": "wide", "p2": None}
    learnt = in_turn(history(vendor) + two_gaps(vendor) + pods)
    assert learnt == {"p0": "wide", "p1": "narrow", "p2": "wide"}


def test_one_by_one_learns_from_earlier_pods_alone():
    def others(prefix):
        nowhere = {"no": "node"}
        return [pod(f"{prefix}{i}", gpumem=2000 << i % 2, nodeSelector=nowhere) for i in range(30)]

    scene = [*two_gaps(), pod("p", gpumem=3000)]
    assert in_turn(scene + others("a"))["p"] == "wide"
    assert in_turn(scene + others("z"))["p"] == "narrow"
    assert placed(scene + others("z"))["p"] == "wide"


@pytest.mark.parametrize(
    ("fields", "card"),
    [
        ({}, 1),
        ({"containers": [container(gpumem=3000), container("second", gpumem=2000)]}, 1),
        ({"annotations": {"hami.io/device-scoring-weights": "slot=1,core=1,memory=3"}}, 0),
        ({"annotations": {CARD_POLICY: "binpack"}}, 0),
    ],
    ids=["one container", "two", "own weights", "own policy"],
)
def test_prices_choose_the_card_too(fields, card):
    gaps = [share("x", 6000, "n", 0), share("y", 5000, "n", 1)]
    scene = [*history(), node("n", gpus=2, memory_mib=CARD_MIB), *gaps]
    assert cards(plan([*scene, pod("p", gpumem=3000, **fields)])["p"], "main") == [card]


def test_a_stated_preference_outranks_what_is_learnt():
    rule = {"key": "kubernetes.io/hostname", "operator": "In", "values": ["narrow"]}
    wish = {
        "nodeAffinity": {PREFERRED: [{"weight": 1, "preference": {"matchExpressions": [rule]}}]}
    }
    assert placed([*history(), *two_gaps(), pod("p", gpumem=3000, affinity=wish)]) == {
        "p": "narrow"
    }


def test_a_pod_that_asks_for_binpack_gets_the_tightest_gap():
    subject = pod("p", gpumem=3000, annotations={NODE_POLICY: "binpack"})
    assert placed([*history(), *two_gaps(), subject]) == {"p": "narrow"}


@pytest.mark.parametrize(
    ("flags", "annotations", "chosen"),
    [
        ([], {}, ("narrow", [0])),
        (["--policy", "spread"], {}, ("idle", [0])),
        ([], {NODE_POLICY: "spread"}, ("idle", [0])),
    ],
    ids=str,
)
def test_spreading_outranks_what_is_learnt(flags, annotations, chosen):
    scene = [*history(), *two_gaps(), node("idle", gpus=2, memory_mib=CARD_MIB)]
    decision = plan([*scene, pod("p", gpumem=4000, annotations=annotations)], *flags)["p"]
    assert (decision["node"], cards(decision)) == chosen


@pytest.mark.parametrize(
    "confinement",
    [{"nodeSelector": {"model": "rare"}}, {"annotations": {"nvidia.com/use-gputype": "rare"}}],
    ids=["selector", "card model"],
)
def test_pods_that_could_go_anywhere_keep_off_scarce_nodes(confinement):
    nodes = [node("a", gpus=2, model="rare", labels={"model": "rare"}), node("b", gpus=8)]
    scene = [*nodes, holder("x", "a", 0), holder("y", "b", 0), pod("p", gpus=1)]
    assert in_turn(scene + turned_away(30, gpus=1))["p"] == "a"
    assert in_turn(scene + turned_away(30, gpus=1, **confinement))["p"] == "b"


@pytest.mark.parametrize("inventory", [True, False])
def test_room_is_kept_for_the_large_pods_that_come(inventory):
    nodes = [node("a", gpus=4, inventory=inventory), node("b", gpus=5, inventory=inventory)]
    scene = [*nodes, pod("p", gpus=1), pod("q", gpus=4), pod("r", gpus=4)]
    assert in_turn(scene)["r"] is None
    assert in_turn(scene + turned_away(30, gpus=4))["r"]


def test_cpu_is_kept_for_the_cards_that_will_need_it():
    nodes = [node("a", gpus=2, cpu=16), node("b", gpus=4, cpu=40)]
    scene = [*nodes, pod("p", gpus=1, cpu=10), *(pod(f"q{i}", gpus=1, cpu=8) for i in range(5))]
    assert not all(in_turn(scene).values())
    learnt = in_turn(scene + turned_away(30, gpus=1, cpu=8))
    assert all(node for name, node in learnt.items() if name >= "p")


@pytest.mark.parametrize(
    "absurd",
    [{"gpus": 2**31 - 1}, {"gpumem": 2**31 - 1}, {"gpus": 1, "cpu": "9P", "memory": "7Ei"}],
    ids=str,
)
def test_requests_that_no_node_could_meet_teach_nothing(absurd):
    scene = [*history(), *two_gaps(), pod("p", gpumem=3000)]
    assert in_turn(scene + turned_away(200, **absurd))["p"] == "wide"


def test_no_pod_that_fits_is_refused_among_more_kinds_than_any_table_holds():
    dice = random.Random(1)
    vendors = ("nvidia", "nvidia", "amd")
    nodes = [
        node(
            f"n{i}",
            gpus=dice.choice((1, 4, 8)),
            memory_mib=8000 + 3000 * i,
            vendor=vendors[i % 3],
            inventory=i % 7 > 0,
        )
        for i in range(24)
    ]

    def ask(name, vendor):
        amounts = (
            {"gpus": dice.choice((1, 2, 3, 4))},
            {"gpumem": dice.randrange(1, 30000), "gpucores": dice.randrange(60)},
            {"gpumem": dice.randrange(1, 30000)},
            {"gpucores": dice.randrange(1, 100)},
        )
        return container(name, cpu=dice.randrange(12), vendor=vendor, **dice.choice(amounts))

    def confined(i):
        rule = {"key": "unused", "operator": "NotIn", "values": [str(i % 50)]}
        terms = {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}
        return {"nodeAffinity": {REQUIRED: terms}}

    pods = [
        pod(
            f"p{i}",
            containers=[ask(n, vendors[i % 3]) for n in "xy"[: 1 + (i % 5 == 0)]],
            affinity=confined(i),
        )
        for i in range(400)
    ]
    after = audit.with_plan(pods, {"pods": list(plan(nodes + pods, "--one-by-one").values())})
    assert audit.violations(nodes, after) == []
    assert audit.still_fitting(nodes, after) == {}
