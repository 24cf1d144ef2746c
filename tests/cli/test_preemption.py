"""Whom `plan` would evict."""

import pytest

from tests.cli.offline import (
    REQUIRED,
    at,
    cards,
    created,
    holder,
    owned,
    plan,
    pod_term,
    resource,
    why,
    with_metadata,
)
from tests.support.berth import run_berth
from tests.support.objects import node, pod

SEATS = [node("a", cpu=2), node("b", cpu=2)]
URGENT = pod("p", cpu=2, priority=100)


def evicted(objects, *flags):
    """The names of the victims of pod "p", or None if it is not placed."""
    decision = plan(objects, *flags)["p"]
    assert decision["node"] or not decision["evicts"]
    return decision["node"] and "".join(sorted(key.split("/")[1] for key in decision["evicts"]))


def on(node_name, name, priority=0, cpu=2, **fields):
    return pod(name, cpu=cpu, node=node_name, priority=priority, labels={"app": name}, **fields)


def started(obj, minute):
    return obj | {"status": {"phase": "Running", "startTime": at(minute)}}


def budget(*apps, allowed=0, namespace="default"):
    selector = {"matchExpressions": [{"key": "app", "operator": "In", "values": apps}]}
    fields = {"spec": {"selector": selector}, "status": {"disruptionsAllowed": allowed}}
    return resource("policy/v1", "PodDisruptionBudget", "budget", namespace, **fields)


CHOICES = {
    "nobody if there is room": ([on("a", "x")], ""),
    "not an equal": ([on("a", "x", 100), on("b", "y", 101)], None),
    "the lowest": ([on("a", "x", 2), on("b", "y", 1)], "y"),
    "a negative priority": ([on("a", "x", 0), on("b", "y", -1)], "y"),
    "the fewest": ([on("a", "x", cpu=1), on("a", "y", cpu=1), on("b", "z")], "z"),
    "lowest before fewest": ([on("a", "x", 1), on("b", "y", cpu=1), on("b", "z", cpu=1)], "yz"),
    "the latest started": ([started(on("a", "x"), 1), started(on("b", "y"), 2)], "y"),
    "no bystander": ([on("a", "x", 1), on("a", "y", cpu=0), on("b", "z", 100)], "x"),
    "nobody in vain": ([on("a", "x", cpu=1), on("a", "y", 100, cpu=1), on("b", "z", 100)], None),
    "around a budget": ([on("a", "x"), on("b", "y", 50), budget("x")], "y"),
    "within a budget": ([on("a", "x"), on("b", "y", 50), budget("x", allowed=1)], "x"),
    "a budget elsewhere": ([on("a", "x"), on("b", "y", 50), budget("x", namespace="other")], "x"),
    "a budget for one of two": (
        [on("a", "x", cpu=1), on("a", "y", cpu=1), on("b", "z", 50), budget("x", "y", allowed=1)],
        "z",
    ),
    "a budget as the last resort": ([on("a", "x"), on("b", "y", 100), budget("x")], "x"),
    "not a node's own pod": ([owned(on("a", "x"), "Node", "a"), on("b", "y", 50)], "y"),
}


@pytest.mark.parametrize(("residents", "victims"), CHOICES.values(), ids=CHOICES)
def test_choice_of_victims(residents, victims):
    assert evicted([*SEATS, *residents, URGENT]) == victims


def test_a_hand_written_budget_allows_what_its_spec_does():
    lenient = budget("x")
    del lenient["status"]
    lenient["spec"]["maxUnavailable"] = 1
    assert evicted([*SEATS, started(on("a", "x"), 1), on("b", "y", 50), lenient, URGENT]) == "x"


def share(name, card, mib, priority=0):
    return holder(name, "n", card, mib=mib, priority=priority)


ON_CARDS = {
    "one large share, not three small": (
        [*(share(name, 0, 300) for name in "uvw"), share("x", 1, 900)],
        {"gpus": 1},
        "x",
    ),
    "the lower card": ([share("x", 0, 900, 2), share("y", 1, 900, 1)], {"gpus": 1}, "y"),
    "only enough for the share": (
        [share("x", 0, 100), share("y", 0, 500), share("z", 0, 400), share("w", 1, 900, 100)],
        {"gpumem": 500},
        "y",
    ),
    "not a card that stays shared": (
        [share("x", 0, 900), share("y", 0, 1, 100), share("z", 1, 10, 50)],
        {"gpus": 1},
        "z",
    ),
    "nobody when no card comes free": (
        [share("w", 0, 400), share("x", 0, 600, 100), share("y", 1, 400), share("z", 1, 600, 100)],
        {"gpumem": 500},
        None,
    ),
    "both cards": ([share("x", 0, 1), share("y", 1, 1)], {"gpus": 2}, "xy"),
    "an unrecorded holder": ([pod("x", gpus=1, node="n")], {"gpumem": 1}, "x"),
    "nobody for too large a share": ([share("x", 0, 1)], {"gpumem": 1001}, None),
}


@pytest.mark.parametrize(("residents", "ask", "victims"), ON_CARDS.values(), ids=ON_CARDS)
def test_victims_on_cards(residents, ask, victims):
    host = node("n", gpus=2, memory_mib=1000)
    assert evicted([host, *residents, pod("p", priority=100, **ask)]) == victims


def test_one_holder_of_two_cards_goes_before_two_holders_of_one():
    residents = [holder("x", "n", 0), holder("y", "n", 1), holder("z", "n", 2, 3)]
    decision = plan([node("n", gpus=4), *residents, pod("p", gpus=2, priority=1)])["p"]
    assert (decision["evicts"], cards(decision)) == (["default/z"], [2, 3])


def test_counted_cards():
    residents = [pod("x", gpus=1, node="n"), pod("y", gpus=1, node="n"), pod("z", gpus=2, node="n")]
    host = node("n", gpus=4, inventory=False)
    assert evicted([host, *residents, pod("p", gpus=2, priority=1)]) == "z"


def test_a_victim_is_evicted_once_and_its_room_is_shared_out():
    pods = [pod(name, cpu=1, priority=1) for name in "pqr"]
    result = plan([SEATS[0], on("a", "x"), *pods]).values()
    assert [(p["node"], p["evicts"]) for p in result] == [
        ("a", ["default/x"]),
        ("a", []),
        (None, []),
    ]


def test_nobody_is_evicted_from_a_node_that_the_pod_may_not_use():
    assert evicted([node("a", cpu=2, unschedulable=True), on("a", "x"), URGENT]) is None


def test_anti_affinity_is_mended_by_eviction_but_affinity_is_not_broken():
    def subject(kind, cpu):
        return pod("p", cpu=cpu, priority=1, affinity={kind: {REQUIRED: [pod_term("x")]}})

    assert evicted([SEATS[0], on("a", "x"), subject("podAntiAffinity", 0)]) == "x"
    assert evicted([SEATS[0], on("a", "x"), subject("podAffinity", 2)]) is None


def test_preemption_policy_never():
    polite = pod("p", cpu=2, priority=100, preemptionPolicy="Never")
    decision = plan([SEATS[0], on("a", "x"), polite])["p"]
    assert (decision["node"], decision["evicts"]) == (None, [])
    assert decision["message"].endswith("preemption: not eligible due to preemptionPolicy=Never.")


@pytest.mark.parametrize(("minute", "victims"), [(1, None), (30, "y")], ids=["due", "stuck"])
def test_a_terminating_pod_is_waited_for_unless_it_is_stuck(minute, victims):
    leaving = with_metadata(on("a", "x"), deletionTimestamp=at(2))
    assert evicted([*SEATS, leaving, on("b", "y"), created(URGENT, minute)]) == victims


@pytest.mark.parametrize(
    ("theirs", "ours", "flags", "victims"),
    [
        ("other", "berth", [], None),
        ("other", "berth", ["--preempt-other-schedulers"], "x"),
        ("other", "berth", ["--scheduler-name", "berth,other"], "x"),
        ("other", "other", [], "x"),
        ("berth", "other", [], "x"),
        ("berth", "berth", ["--preemption", "off"], None),
        ("berth", "berth", ["--preemption=report"], None),
        ("berth", "berth", ["--one-by-one"], None),
    ],
    ids=str,
)
def test_settings(theirs, ours, flags, victims):
    pods = [on("a", "x", schedulerName=theirs), pod("p", cpu=2, priority=1, schedulerName=ours)]
    assert evicted([SEATS[0], *pods], *flags) == victims


def test_victims_are_named_without_being_evicted():
    objects = [SEATS[0], on("a", "x"), URGENT]
    assert "default/x" in plan(objects, "--preemption=report")["p"]["message"]
    assert "default/x" in why(objects)["p"]["message"]
    assert "default/x" not in plan(objects, "--preemption=off")["p"]["message"]


def test_the_text_says_who_goes_for_whom():
    text = run_berth("plan", "-f", "-", stdin=[SEATS[0], on("a", "x"), URGENT]).stdout
    assert "Would be evicted:\n  default/x on a, for default/p\n" in text
