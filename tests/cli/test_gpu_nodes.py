"""The three kinds of GPU node, and the records of the pods that run on them."""

import json

import pytest

from tests.cli.offline import (
    at,
    cards,
    feasible,
    grant,
    holder,
    placed,
    plan,
    stored,
    with_metadata,
)
from tests.support.objects import ALLOCATION, INVENTORY, container, node, pod


@pytest.mark.parametrize("vendor", ["nvidia", "amd"])
def test_a_vendors_plugin_gives_whole_cards_by_count(vendor):
    host = node("n", gpus=3, vendor=vendor, inventory=False)
    resident = pod("r", gpus=1, vendor=vendor, node="n")
    pods = [pod(name, gpus=count, vendor=vendor) for name, count in (("b", 2), ("c", 1))]
    result = plan([host, resident, pod("a", gpumem=1, vendor=vendor), *pods])
    assert [(p["node"], p["gpus"]) for p in result.values()] == [(None, []), ("n", []), (None, [])]
    assert "shares" in result["a"]["message"]
    assert f"1 Insufficient {vendor}.com/gpu." in result["c"]["message"]


def test_a_choice_of_card_is_not_ignored_where_cards_are_unknown():
    picky = pod("p", gpus=1, annotations={"nvidia.com/use-gputype": "H100"})
    assert feasible([node("n", gpus=1, inventory=False), picky]) == []


def test_mig_profiles_are_counted_like_any_resource():
    profile = {"nvidia.com/mig-1g.5gb": 1}
    pods = [pod(name, limits=profile) for name in "ab"]
    assert placed([node("n", allocatable=profile), *pods]) == {"a": "n", "b": None}


CARD = {"count": 10, "devmem": 1000, "devcore": 100, "type": "NVIDIA-Tesla T4", "mode": "hami-core"}
REGISTERS = {
    "JSON": json.dumps(
        [
            {"id": "GPU-n-0", "health": True, **CARD},
            {"id": "GPU-n-1", "index": 1, "health": True, **CARD},
            {"id": "GPU-n-2", "index": 2, **CARD},
        ]
    ),
    "nine fields": "".join(
        f"GPU-n-{i},10,1000,100,NVIDIA-Tesla T4,0,{health},{i},hami-core:"
        for i, health in enumerate(["true", "true", "false"])
    ),
    "seven fields": "".join(
        f"GPU-n-{i},10,1000,100,NVIDIA-Tesla T4,0,{health}:"
        for i, health in enumerate(["true", "true", "false"])
    ),
}


def hami_node(register=REGISTERS["JSON"]):
    annotations = {"hami.io/node-nvidia-register": register}
    return node("n", allocatable={"nvidia.com/gpu": 30}, annotations=annotations)


def hami_pod(record, **fields):
    annotations = {"hami.io/vgpu-devices-allocated": record, "hami.io/vgpu-node": "elsewhere"}
    return pod("r", node="n", annotations=annotations, schedulerName="hami-scheduler", **fields)


@pytest.mark.parametrize("register", REGISTERS.values(), ids=REGISTERS)
def test_a_hami_node_is_judged_card_by_card(register):
    result = plan([hami_node(register), *(pod(name, gpumem=600) for name in "abc")])
    assert [cards(decision) for decision in result.values()] == [[0], [1], []]


ON_CARD_0 = "GPU-n-0,NVIDIA,600,0:;"
HAMI_RECORDS = {
    "one container": (ON_CARD_0, {"gpumem": 600}),
    "second container": (
        f";{ON_CARD_0}",
        {"containers": [container("log"), container(gpumem=600)]},
    ),
    "an empty UUID": (
        f",,0,0:;{ON_CARD_0}",
        {"containers": [container("log"), container(gpumem=600)]},
    ),
    "init containers listed": (
        f";{ON_CARD_0}",
        {"gpumem": 600, "initContainers": [container("i")]},
    ),
    "init containers left out": (ON_CARD_0, {"gpumem": 600, "initContainers": [container("i")]}),
    "a configured default": (ON_CARD_0, {"gpus": 1}),
}


@pytest.mark.parametrize(("record", "fields"), HAMI_RECORDS.values(), ids=HAMI_RECORDS)
def test_hamis_record(record, fields):
    pods = [pod("a", gpumem=1000), pod("b", gpumem=401), pod("c", gpumem=400)]
    result = plan([hami_node(), hami_pod(record, **fields), *pods])
    assert [cards(decision) for decision in result.values()] == [[1], [], [0]]


def test_hamis_record_is_honoured_once_the_node_is_berths():
    cluster = [node("n", gpus=1, memory_mib=1000), hami_pod(ON_CARD_0, gpumem=600)]
    assert placed([*cluster, pod("a", gpumem=401), pod("b", gpumem=400)]) == {"a": None, "b": "n"}


def test_core_scaling_ends_exclusivity():
    host = hami_node("GPU-n-0,10,1000,200,NVIDIA-Tesla T4,0,true:")
    pods = [pod(name, gpumem=100, gpucores=100) for name in "abc"]
    assert list(placed([host, *pods]).values()) == ["n", "n", None]


@pytest.mark.parametrize(
    ("mode", "fits"), [("hami-core", True), ("mps,hami-core", True), ("mig", False)]
)
def test_vgpu_mode(mode, fits):
    picky = pod("p", gpumem=1, annotations={"nvidia.com/vgpu-mode": mode})
    assert bool(feasible([hami_node(), picky])) == fits


BAD_RECORDS = {
    "missing": None,
    "not JSON": "{",
    "not a list": "{}",
    "empty": "[]",
    "unknown card": [grant("other", 0, 100, 0)],
    "unknown container": [grant("n", 0, 100, 0, container="other")],
    "too many cards": [grant("n", 0, 100, 0), grant("n", 1, 100, 0)],
}


@pytest.mark.parametrize("record", BAD_RECORDS.values(), ids=BAD_RECORDS)
def test_a_bad_record_holds_whole_cards_and_stops_shares(record):
    text = json.dumps(record) if isinstance(record, list) else record
    resident = stored(pod("r", gpumem=100, node="n", annotations=text and {ALLOCATION: text}))
    pods = [pod("a", gpumem=1), pod("b", gpus=3), pod("c", gpus=2), pod("d", gpus=1), pod("e")]
    result = placed([node("n", gpus=3), resident, *pods])
    assert result == {"a": None, "b": None, "c": "n", "d": None, "e": "n"}


def test_a_record_that_names_one_card_twice_frees_none():
    resident = pod("r", gpus=2, node="n", allocation=[grant("n", 0), grant("n", 0)])
    assert feasible([node("n", gpus=2), resident, pod("p", gpus=1)]) == []


@pytest.mark.parametrize("claimed", [1, 1000])
def test_the_request_says_how_much_and_the_record_only_where(claimed):
    resident = pod("r", gpumem=600, node="n", allocation=[grant("n", 0, claimed, 0)])
    cluster = [node("n", gpus=1, memory_mib=1000), resident]
    assert placed([*cluster, pod("a", gpumem=401), pod("b", gpumem=400)]) == {"a": None, "b": "n"}


def test_a_record_without_a_request_holds_nothing():
    squatter = pod("r", node="n", allocation=[grant("n", 0)])
    assert feasible([node("n", gpus=1), squatter, pod("p", gpus=1)]) == ["n"]


def test_a_record_on_an_unbound_pod_means_nothing():
    forger = pod("p", gpus=1, allocation=[grant("n", 0)])
    assert cards(plan([node("n", gpus=2), holder("r", "n", 0), forger])["p"]) == [1]


def test_cards_are_freed_by_finishing_and_not_by_terminating():
    terminating = with_metadata(holder("t", "n", 0), deletionTimestamp=at(1))
    cluster = [node("n", gpus=2), terminating, holder("f", "n", 1, phase="Succeeded")]
    result = plan([*cluster, pod("a", gpus=1), pod("b", gpus=1)])
    assert (cards(result["a"]), cards(result["b"])) == ([1], [])


def test_a_bound_pod_that_cannot_be_decoded_closes_its_node():
    resident = stored(pod("r", gpumem="4Gi", node="n"))
    assert feasible([node("n", gpus=8), node("m"), resident, pod("p")]) == ["m"]


def test_an_unreadable_inventory_is_not_taken_for_a_count():
    host = node("n", allocatable={"nvidia.com/gpu": 10}, annotations={INVENTORY: "[{"})
    result = plan([stored(host), pod("a", gpus=1), pod("b")])
    assert (result["a"]["node"], result["b"]["node"]) == (None, "n")
    assert "inventory" in result["a"]["message"]
