"""Cards are chosen by their NVLink or XGMI links."""

import json

import pytest

from tests.cli.offline import cards, complaint, holder, plan, resource, stored
from tests.cli.test_inspect import inspect
from tests.support import INVENTORY, node, pod, run_berth
from tests.support.amd import Amd
from tests.support.host import Host
from tests.support.nvidia import Nvidia, card
from tests.support.objects import card_uuid, container

POLICY = "hami.io/gpu-scheduler-policy"
EVEN, ODD = [0, 2, 4, 6], [1, 3, 5, 7]

# A DGX-1 with V100s: the number of NVLinks between each two cards.
CUBE_MESH = [
    [0, 1, 1, 2, 2, 0, 0, 0],
    [1, 0, 2, 1, 0, 2, 0, 0],
    [1, 2, 0, 2, 0, 0, 1, 0],
    [2, 1, 2, 0, 0, 0, 0, 1],
    [2, 0, 0, 0, 0, 1, 1, 2],
    [0, 2, 0, 0, 1, 0, 2, 1],
    [0, 0, 1, 0, 1, 2, 0, 2],
    [0, 0, 0, 1, 2, 1, 2, 0],
]


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def machine(**columns):
    """Node "n" of eight cards, with a list of values for each field in which they differ."""
    made = node("n", gpus=8)
    annotations = made["metadata"]["annotations"]
    inventory = json.loads(annotations[INVENTORY])
    for index, each in enumerate(inventory):
        each.update({field: values[index] for field, values in columns.items()})
    annotations[INVENTORY] = json.dumps(inventory)
    return made


def islands(**columns):
    """The even cards are linked, and so are the odd."""
    links = [",".join(f"{b}:{10 if (a - b) % 2 else 410}" for b in range(8)) for a in range(8)]
    return machine(links=links, **columns)


def chosen(*objects):
    return [cards(decision) for decision in plan(list(objects)).values()]


def test_each_pod_gets_an_island():
    assert chosen(islands(), pod("a", gpus=4), pod("b", gpus=4)) == [EVEN, ODD]


def test_a_pod_larger_than_an_island_takes_a_whole_one():
    assert chosen(islands(), holder("h", "n", 0), pod("p", gpus=5)) == [[1, 2, 3, 5, 7]]


def test_small_pods_leave_an_island_whole():
    pods = [pod("a", gpus=1), pod("b", gpus=2), pod("c", gpus=4)]
    assert chosen(islands(), holder("h", "n", 7), *pods) == [[1], [3, 5], EVEN]


def test_a_pod_fits_where_no_link_is_left():
    assert chosen(islands(), holder("h", "n", *range(6)), pod("p", gpus=2)) == [[6, 7]]


@pytest.mark.parametrize(("policy", "expected"), [("binpack", [5, 7]), ("spread", [1, 3])])
def test_the_policy_settles_ties(policy, expected):
    shares = pod("p", gpus=2, gpumem=1000, annotations={POLICY: policy})
    assert chosen(islands(), holder("h", "n", 5, 7, mib=1000), shares) == [expected]


@pytest.mark.parametrize(("policy", "expected"), [("binpack", 0), ("binpack,topology-aware", 1)])
def test_topology_aware_gives_one_share_the_least_linked_card(policy, expected):
    held = [holder("whole", "n", 7), holder("share", "n", 0, mib=1000)]
    share = pod("p", gpumem=1000, annotations={POLICY: policy})
    assert chosen(islands(), *held, share) == [[expected]]


def test_topology_aware_goes_by_numa_node_only_without_links():
    numa, aware = [1, 1, 1, 1, 0, 0, 0, 0], pod("p", gpus=4, annotations={POLICY: "topology-aware"})
    assert chosen(machine(numa=numa), aware) == [[4, 5, 6, 7]]
    assert chosen(islands(numa=numa), aware) == [EVEN]


def test_numa_bind_comes_before_links():
    bound = pod("p", gpus=3, annotations={"nvidia.com/numa-bind": "true"})
    assert chosen(islands(numa=[0, 0, 0, 1, 2, 1, 2, 1]), bound) == [[3, 5, 7]]
    assert chosen(islands(numa=[0, 0, 0, 1, 1, 2, 2, 3]), bound) == [[0, 1, 2]]


def test_a_quota_comes_before_links():
    mixed = islands(memoryMiB=[2000, 1000, 2000, 2000, 1000, 1000, 2000, 2000])
    quota = resource("v1", "ResourceQuota", "q", spec={"hard": {"limits.nvidia.com/gpumem": 2000}})
    assert chosen(mixed, pod("p", gpus=2)) == [[0, 2]]
    assert chosen(mixed, quota, pod("p", gpus=2)) == [[1, 5]]


def test_each_container_gets_linked_cards():
    containers = [container("a", gpus=2), container("b", gpus=4), container("c", gpus=2)]
    decision = plan([islands(), pod("p", containers=containers)])["p"]
    assert [cards(decision, name) for name in "abc"] == [[0, 2], ODD, [4, 6]]


def test_an_init_container_takes_one_of_the_cards_that_follow():
    asks = pod("p", gpus=4, initContainers=[container("init", gpus=1)])
    decision = plan([islands(), holder("h", "n", 0), asks])["p"]
    assert (cards(decision, "init"), cards(decision, "main")) == ([1], ODD)


@pytest.mark.parametrize("links", [None, "", "0-7:1810", "8-99:400"])
def test_links_that_tell_nothing(links):
    assert chosen(machine(links=[links] * 8), pod("p", gpus=4)) == [[0, 1, 2, 3]]


def assert_only_links_are_lost(damaged):
    result = run_berth("plan", "-f", "-", "-o", "json", stdin=[stored(damaged), pod("p", gpus=4)])
    assert cards(result.json()["pods"][0]) == [0, 1, 2, 3]
    assert "the links between cards cannot be read" in result.stderr
    assert "links between cards" in complaint("plan", "-f", "-", stdin=[damaged])


@pytest.mark.parametrize("links", ["NV4", "1:", "3-1:5", "1:-5", 7, True, [1, 2], {"1": 400}])
def test_damaged_links(links):
    assert_only_links_are_lost(machine(links=["6-7:400", links, *[None] * 6]))


def hami_node(scores):
    usual = {"count": 10, "devmem": 1000, "devcore": 100, "health": True}
    register = [{"id": card_uuid("n", i), "index": i, **usual} for i in range(8)]
    annotations = {
        "hami.io/node-nvidia-register": json.dumps(register),
        "hami.io/node-nvidia-score": scores,
    }
    return node("n", allocatable={"nvidia.com/gpu": 80}, annotations=annotations)


def test_hamis_scores():
    scores = [
        {"uuid": card_uuid("n", a), "score": {card_uuid("n", b): 100 for b in range(a % 2, 10, 2)}}
        for a in range(10)  # two have left the register
    ]
    assert chosen(hami_node(json.dumps(scores)), pod("p", gpus=4)) == [EVEN]


@pytest.mark.parametrize(
    "scores", ["[{", "{}", "[1]", '[{"score":[1]}]', '[{"uuid":"GPU-n-0","score":{"GPU-n-2":[]}}]']
)
def test_damaged_scores_of_hamis(scores):
    assert_only_links_are_lost(hami_node(scores))


def planned_on(gpus, *counts, vendor="nvidia"):
    """The indexes that pods of these sizes get, on what the agent found."""
    found = node(
        "n", allocatable={f"{vendor}.com/gpu": len(gpus)}, annotations={INVENTORY: json.dumps(gpus)}
    )
    pods = [pod(f"p{i}", gpus=count, vendor=vendor) for i, count in enumerate(counts)]
    indexes = {gpu["uuid"]: gpu["index"] for gpu in gpus}
    return [[indexes[g["uuid"]] for g in each["gpus"]] for each in plan([found, *pods]).values()]


def test_a_cube_mesh_from_nvml(host):
    def wired(index):
        peers = [other for other, count in enumerate(CUBE_MESH[index]) for _ in range(count)]
        return card(index, **{f"link{n}": card(peer)["pci"] for n, peer in enumerate(peers)})

    Nvidia(host, [*map(wired, range(8))]).install()
    gpus = inspect(host)["gpus"]
    assert gpus[0]["links"] == "1-2:110,3-4:210,5-7:10"
    assert planned_on(gpus, 2, 4, 2) == [[0, 3], [4, 5, 6, 7], [1, 2]]
    assert planned_on(gpus, 3) == [[0, 2, 3]]


def test_xgmi_hives_after_another_vendors_cards(host):
    Nvidia(host, 2).install()
    Amd(host).make(8, hive=4)
    gpus = inspect(host)["gpus"]
    assert [gpu.get("links") for gpu in gpus[:3]] == [None, None, "3:10,4:40,5:10,6:30,8:30"]
    assert planned_on(gpus, 4, 4, vendor="amd") == [[2, 4, 6, 8], [3, 5, 7, 9]]


def test_cards_that_are_all_alike_publish_no_links(host):
    switched = {f"link{n}": "00000000:05:00.0" for n in range(18)} | {"link-type": 2, "p2p": 0}
    Nvidia(host, [card(i, **switched) for i in range(4)]).install()
    assert not any("links" in gpu for gpu in inspect(host)["gpus"])


def test_partitions_stay_on_one_card_and_their_links_are_short(host):
    Amd(host).capture("topology-parsing-mi308", "AMD Instinct MI308X", 192, "CPX_NPS4")
    gpus = inspect(host)["gpus"]
    assert max(len(gpu["links"]) for gpu in gpus) < 60
    for indexes in planned_on(gpus, 1, 4, 3, 4, vendor="amd"):
        assert len({gpus[index]["card"] for index in indexes}) == 1
