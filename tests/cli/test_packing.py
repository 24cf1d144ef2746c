"""Packing tightly or spreading, over nodes and over cards."""

import pytest

from tests.cli.offline import cards, holder, placed, plan, workload
from tests.support.objects import node, pod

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
