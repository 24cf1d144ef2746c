"""The audit is only worth something if it catches each kind of fault, and nothing else."""

from fractions import Fraction

import pytest

from tests.support import ALLOCATION, audit, card_uuid, container, node, pod

NODE = node("n", cpu=4, memory="8Gi", pods=4, gpus=3, memory_mib=1001, slots=3, unhealthy=[2])
PLAIN = node("n", gpus=2, inventory=False)


def grant(card, mib=1001, cores=100, to="main"):
    return {"container": to, "uuid": card_uuid("n", card), "memoryMiB": mib, "cores": cores}


def bound(name, *grants, **request):
    return pod(name, node="n", allocation=grants, **request)


def share(name, card, mib, cores):
    return bound(name, grant(card, mib, cores), gpumem=mib, gpucores=cores)


def sidecar(name, **request):
    return container(name, restartPolicy="Always", **request)


def staged(*order, mib):
    """A pod with 100 MiB of card 0 for "main", and `mib` for each of "init" and "side"."""
    made = {"init": container("init", gpumem=mib), "side": sidecar("side", gpumem=mib)}
    grants = [grant(0, 100, 0), *(grant(0, mib, 0, name) for name in order)]
    return bound("a", *grants, gpumem=100, initContainers=[made[name] for name in order])


def kinds(nodes, pods):
    return {violation.kind for violation in audit.violations(nodes, pods)}


SOUND = {
    "a node filled exactly": [bound("a", cpu="3500m", memory="7Gi"), bound("b", cpu=0.5)],
    "a card filled exactly": [share("a", 0, 1000, 60), share("b", 0, 1, 40)],
    "two whole cards": [bound("a", grant(0), grant(1), gpus=2)],
    "a percentage rounds down": [bound("a", grant(0, 500, 0), gpumem_percentage=50)],
    "MiB beat a percentage": [bound("a", grant(0, 7, 0), gpumem=7, gpumem_percentage=50)],
    "cores alone take all memory": [bound("a", grant(0, 1001, 30), gpucores=30)],
    "all memory is a whole card": [bound("a", grant(0), gpumem_percentage=100)],
    "cores are cut to 100": [bound("a", grant(0), gpucores=150)],
    "finished pods hold nothing": [
        bound("a", grant(0), gpus=1, cpu=4),
        bound("b", grant(0), gpus=1, cpu=4, phase="Succeeded"),
        bound("c", grant(0), gpus=1, cpu=4, phase="Failed"),
    ],
    "unbound pods hold nothing": [pod(name, gpus=1, allocation=[grant(0)]) for name in "ab"],
    "an init container hands its card on": [
        bound(
            "a", grant(0), grant(0, to="init"), gpus=1, initContainers=[container("init", gpus=1)]
        )
    ],
    "an init container ends before a later sidecar": [staged("init", "side", mib=600)],
}

FAULTY = {
    "node-resource": {
        "cpu": [bound("a", cpu=4), bound("b", cpu="1m")],
        "memory": [bound("a", memory="8Gi"), bound("b", memory=1)],
        "pods": [bound(name) for name in "abcde"],
        "extended": [bound("a", limits={"example.com/fpga": 1})],
        "limits stand in for requests": [bound("a", limits={"cpu": 5})],
        "init container": [bound("a", initContainers=[container("init", cpu=5)])],
        "sidecar": [bound("a", cpu=3, initContainers=[sidecar("side", cpu=2)])],
        "overhead": [bound("a", cpu=4, overhead={"cpu": "1m"})],
        "pod level": [bound("a", cpu=1, resources={"requests": {"cpu": "5"}})],
    },
    "card-memory": {
        "two pods": [share("a", 0, 1000, 10), share("b", 0, 2, 10)],
        "a sidecar beside the app": [staged("side", mib=950)],
        "a sidecar before an init container": [staged("side", "init", mib=600)],
    },
    "card-cores": {"two pods": [share("a", 0, 1, 60), share("b", 0, 1, 41)]},
    "card-slots": {"four pods": [share(name, 0, 1, 1) for name in "abcd"]},
    "whole-card-shared": {
        "with a pod": [share("a", 0, 1, 100), share("b", 0, 1, 0)],
        "within a pod": [
            bound(
                "a",
                grant(0, 1, 100, "x"),
                grant(0, 1, 0, "y"),
                containers=[container("x", gpumem=1, gpucores=100), container("y", gpumem=1)],
            )
        ],
    },
    "unhealthy-card": {"whole": [bound("a", grant(2), gpus=1)]},
    "unknown-card": {"whole": [bound("a", grant(9), gpus=1)]},
    "unknown-node": {"any pod": [pod("a", node="elsewhere")]},
    "allocation-missing": {"whole": [bound("a", gpus=1)]},
    "allocation-mismatch": {
        "too few cards": [bound("a", grant(0), gpus=2)],
        "too many cards": [bound("a", grant(0), grant(1), gpus=1)],
        "one card twice": [bound("a", grant(0), grant(0), gpus=2)],
        "memory": [bound("a", grant(0, 501, 0), gpumem_percentage=50)],
        "cores": [bound("a", grant(0, 1, 9), gpumem=1, gpucores=10)],
        "container": [bound("a", grant(0, to="other"), gpus=1)],
        "nothing asked": [bound("a", grant(0))],
        "unreadable": [bound("a", gpus=1, annotations={ALLOCATION: "[{"})],
    },
}


@pytest.mark.parametrize("case", SOUND)
def test_sound_placements_pass(case):
    assert audit.violations([NODE], SOUND[case]) == []


@pytest.mark.parametrize(("kind", "case"), [(k, case) for k in FAULTY for case in FAULTY[k]])
def test_each_fault_is_caught(kind, case):
    assert kinds([NODE], FAULTY[kind][case]) == {kind}


def test_a_card_of_another_vendor_is_a_mismatch():
    both = node("n", gpus=1, memory_mib=1001, allocatable={"amd.com/gpu": 1})
    assert kinds([both], [bound("a", grant(0), gpus=1, vendor="amd")]) == {"allocation-mismatch"}


def test_a_node_without_inventory_goes_by_counts():
    assert kinds([PLAIN], [bound("a", gpus=2)]) == set()
    assert kinds([PLAIN], [bound("a", gpus=2), bound("b", gpus=1)]) == {"node-resource"}
    assert kinds([PLAIN], [bound("a", gpumem=1)]) == {"share-without-inventory"}


def test_a_plan_is_laid_over_its_input():
    def placing(name, evicts=()):
        where = {"node": "n", "gpus": [grant(0)], "evicts": evicts}
        return {"pods": [{"namespace": "default", "name": name, **where}]}

    pods = [bound("a", grant(0), gpus=1), pod("b", gpus=1)]
    assert "whole-card-shared" in kinds([NODE], audit.with_plan(pods, placing("b")))
    assert kinds([NODE], audit.with_plan(pods, placing("b", ["default/a"]))) == set()


@pytest.mark.parametrize(
    ("wanted", "fits"),
    [
        ({"cpu": 4}, True),
        ({"cpu": "4001m"}, False),
        ({"gpus": 1}, False),  # the only empty card is unhealthy
        ({"gpumem": 601}, True),
        ({"gpumem": 602}, False),  # gaps on two cards do not add up
        ({"gpumem": 1, "gpucores": 51}, False),
        ({"gpumem": 401, "gpus": 2}, True),
        ({"gpumem": 402, "gpus": 2}, False),
        ({"gpumem": 1, "vendor": "amd"}, False),
        ({"containers": [container("x", gpumem=400), container("y", gpumem=600)]}, True),
        ({"containers": [container("x", gpumem=500), container("y", gpumem=500)]}, False),
    ],
)
def test_pods_that_still_fit(wanted, fits):
    pods = [share("a", 0, 400, 50), share("b", 1, 600, 50), pod("new", **wanted)]
    assert audit.still_fitting([NODE], pods) == ({"default/new": "n"} if fits else {})


def test_a_card_with_no_cores_left_takes_nothing_more():
    pods = [share("a", 0, 1, 50), share("b", 0, 1, 50), pod("new", gpumem=1)]
    assert audit.still_fitting([node("n", gpus=1)], pods) == {}


def test_only_whole_cards_still_fit_without_inventory():
    pods = [pod("whole", gpus=2), pod("share", gpumem=1)]
    assert audit.still_fitting([PLAIN], pods) == {"default/whole": "n"}


def test_quantities():
    texts = ["100m", "1.5Gi", "70k", "1e3", "1E", "2Ei", 3]
    values = [Fraction(1, 10), 3 << 29, 70_000, 1000, 10**18, 2 << 60, 3]
    assert [audit.quantity(text) for text in texts] == values
