"""What a GPU request means, and which cards can serve it."""

import json

import pytest

from tests.cli.offline import cards, feasible, grant, holder, placed, plan
from tests.support.objects import INVENTORY, container, node, pod

GRANTS = {
    "a bare count is whole": ({"gpus": 1}, 1001, 100),
    "memory": ({"gpumem": 300}, 300, 0),
    "memory with a suffix": ({"gpumem": "1k"}, 1000, 0),
    "a percentage rounds down": ({"gpumem_percentage": 50}, 500, 0),
    "memory beats the percentage": ({"gpumem": 300, "gpumem_percentage": 50}, 300, 0),
    "no memory is absent": ({"gpumem": 0, "gpumem_percentage": 50}, 500, 0),
    "no percentage is absent": ({"gpumem_percentage": 0}, 1001, 100),
    "all the memory is whole": ({"gpumem_percentage": 100}, 1001, 100),
    "cores alone take all the memory": ({"gpucores": 30}, 1001, 30),
    "no cores": ({"gpucores": 0}, 1001, 0),
    "cores are cut to 100": ({"gpumem": 300, "gpucores": 150}, 300, 100),
}


@pytest.mark.parametrize("vendor", ["nvidia", "amd"])
@pytest.mark.parametrize(("ask", "mib", "cores"), GRANTS.values(), ids=GRANTS)
def test_grant(vendor, ask, mib, cores):
    objects = [node("n", gpus=1, memory_mib=1001, vendor=vendor), pod("p", vendor=vendor, **ask)]
    assert plan(objects)["p"]["gpus"] == [grant("n", 0, mib, cores)]


@pytest.mark.parametrize("place", ["limits", "requests"])
def test_a_share_with_no_count_is_of_one_card(place):
    main = container(resources={place: {"nvidia.com/gpumem": "300"}})
    decision = plan([node("n", gpus=2), pod("p", containers=[main])])["p"]
    assert decision["gpus"] == [grant("n", 0, 300, 0)]


def test_a_count_of_zero_and_a_priority_ask_for_nothing():
    pods = [pod("zero", gpus=0), pod("ranked", gpus=1, limits={"nvidia.com/priority": 1})]
    result = plan([node("n", gpus=1), *pods])
    assert (result["zero"]["node"], result["zero"]["gpus"]) == ("n", [])
    assert cards(result["ranked"]) == [0]


def test_a_count_is_of_distinct_cards():
    result = plan([node("one", gpus=1), node("two", gpus=2), pod("p", gpus=2, gpumem=100)])
    assert result["p"]["gpus"] == [grant("two", 0, 100, 0), grant("two", 1, 100, 0)]


def test_vendors_do_not_mix():
    nodes = [node("green", gpus=1), node("red", gpus=1, vendor="amd")]
    pods = [pod("a", gpus=1, vendor="amd"), pod("b", gpus=1, vendor="amd"), pod("c", gpus=1)]
    assert placed(nodes + pods) == {"a": "red", "b": None, "c": "green"}


BESIDE_A_HOLDER = {
    "exactly fills": ((30000, 60), {"gpumem": 10960, "gpucores": 40}, None),
    "one MiB over": ((30000, 60), {"gpumem": 10961}, "Insufficient nvidia.com/gpumem"),
    "one core over": ((100, 60), {"gpumem": 1, "gpucores": 41}, "Insufficient nvidia.com/gpucores"),
    "whole beside a sliver": ((1, 0), {"gpus": 1}, "Insufficient nvidia.com/gpu"),
    "all cores are exclusive": ((1, 0), {"gpumem": 1, "gpucores": 100}, "gpucores"),
    "no cores, and none left": ((1, 100), {"gpumem": 1}, "gpucores"),
    "a sliver beside whole": ((None, None), {"gpumem": 1}, "Insufficient nvidia.com/gpu"),
}


@pytest.mark.parametrize(("held", "ask", "lack"), BESIDE_A_HOLDER.values(), ids=BESIDE_A_HOLDER)
def test_beside_a_holder(held, ask, lack):
    resident = holder("r", "n", 0, mib=held[0], cores=held[1])
    decision = plan([node("n", gpus=1), resident, pod("p", **ask)])["p"]
    assert decision["node"] == (None if lack else "n")
    assert (lack or "") in decision["message"]


def test_free_memory_does_not_add_up_across_cards():
    residents = [holder(f"r{i}", "n", i, mib=30000) for i in range(2)]
    assert feasible([node("n", gpus=2), *residents, pod("p", gpumem=20000)]) == []


@pytest.mark.parametrize(("slots", "allocatable"), [(2, 10), (10, 2)])
def test_slots_and_allocatable_both_bound_the_holders(slots, allocatable):
    host = node("n", gpus=1, slots=slots, allocatable={"nvidia.com/gpu": allocatable})
    assert list(placed([host, *(pod(n, gpumem=1) for n in "abc")]).values()) == ["n", "n", None]


@pytest.mark.parametrize(
    ("fields", "word"),
    [
        ({"unhealthy": [0, 2]}, "unhealthy"),
        ({"annotations": {"hami.io/device-cordon": "GPU-n-0, GPU-n-2"}}, "cordoned"),
    ],
)
def test_a_card_out_of_service_is_passed_over(fields, word):
    result = plan([node("n", gpus=3, **fields), pod("a", gpus=1), pod("b", gpus=1)])
    assert cards(result["a"]) == [1]
    assert word in result["b"]["message"]


def mixed_node(maker="nvidia", **columns):
    """Node "n", with a list of values for each field in which its cards differ."""
    host = node("n", gpus=len(next(iter(columns.values()))), vendor=maker)
    annotations = host["metadata"]["annotations"]
    inventory = json.loads(annotations[INVENTORY])
    for index, card in enumerate(inventory):
        card.update({field: values[index] for field, values in columns.items()})
    annotations[INVENTORY] = json.dumps(inventory)
    return host


@pytest.mark.parametrize("vendor", ["nvidia", "amd"])
@pytest.mark.parametrize(
    ("rules", "allowed"),
    [
        ({"use-gputype": "a100"}, [0]),
        ({"use-gputype": "A10"}, [0, 1]),
        ({"use-gputype": " T4 , A100"}, [0, 2]),
        ({"use-gputype": "H100"}, []),
        ({"use-gputype": "", "nouse-gputype": ""}, [0, 1, 2]),
        ({"nouse-gputype": "A10"}, [2]),
        ({"use-gputype": "A10", "nouse-gputype": "A100"}, [1]),
        ({"use-gpuuuid": "GPU-n-2, GPU-n-1"}, [1, 2]),
        ({"use-gpuuuid": "GPU-n"}, []),
        ({"nouse-gpuuuid": "GPU-n-0"}, [1, 2]),
    ],
    ids=str,
)
def test_choice_of_card(vendor, rules, allowed):
    host = mixed_node(vendor, model=["NVIDIA A100", "NVIDIA A10", "Tesla T4"])
    annotations = {f"{vendor}.com/{key}": value for key, value in rules.items()}
    pods = [pod(name, gpus=1, vendor=vendor, annotations=annotations) for name in "abc"]
    assert sorted(c for p in plan([host, *pods]).values() for c in cards(p)) == allowed


def test_a_model_is_known_by_hamis_prefix_too():
    picky = pod("p", gpus=1, annotations={"nvidia.com/use-gputype": "NVIDIA-Tesla T4"})
    assert feasible([node("n", gpus=1, model="Tesla T4"), picky]) == ["n"]


def test_a_percentage_is_of_each_cards_own_memory():
    objects = [mixed_node(memoryMiB=[1000, 3000]), pod("p", gpus=2, gpumem_percentage=50)]
    assert [g["memoryMiB"] for g in plan(objects)["p"]["gpus"]] == [500, 1500]


@pytest.mark.parametrize(
    ("value", "count", "chosen"),
    [("true", 2, [1, 2]), ("1", 2, [1, 2]), ("t", 3, []), ("false", 3, [0, 1, 2])],
)
def test_numa_bind(value, count, chosen):
    bound = pod("p", gpus=count, annotations={"nvidia.com/numa-bind": value})
    assert cards(plan([mixed_node(numa=[0, 1, 1]), bound])["p"]) == chosen


def test_mutex_wants_an_idle_card():
    alone = {"hami.io/gpu-scheduler-policy": "mutex"}
    pods = [pod(name, gpumem=1, annotations=alone) for name in "ab"]
    result = plan([node("n", gpus=2), holder("r", "n", 0, mib=1), *pods])
    assert (cards(result["a"]), cards(result["b"])) == ([1], [])


def share(name, mib, **fields):
    return container(name, gpumem=mib, **fields)


def sidecar(name, mib):
    return share(name, mib, restartPolicy="Always")


PEAKS = {
    "containers add up": ([], [share("a", 300), share("b", 400)], 700),
    "an init container ends": ([share("i", 700), share("j", 600)], [share("a", 300)], 700),
    "only an init container": ([share("i", 700)], [container()], 700),
    "a sidecar stays": ([sidecar("s", 400)], [share("a", 300)], 700),
    "init after sidecar": ([sidecar("s", 200), share("i", 500)], [share("a", 100)], 700),
    "init before sidecar": ([share("i", 700), sidecar("s", 200)], [share("a", 100)], 700),
}


@pytest.mark.parametrize(("init", "main", "peak"), PEAKS.values(), ids=PEAKS)
def test_a_pod_holds_its_peak(init, main, peak):
    subject = pod("a", initContainers=init, containers=main)
    assert feasible([node("n", gpus=1, memory_mib=peak - 1), subject]) == []
    later = [pod("b", gpumem=1001 - peak), pod("c", gpumem=1000 - peak)]
    result = placed([node("n", gpus=1, memory_mib=1000), subject, *later])
    assert result == {"a": "n", "b": None, "c": "n"}


def test_a_whole_card_passes_from_an_init_container_but_not_from_a_sidecar():
    warm_up, stays = container("i", gpus=1), container("s", gpus=1, restartPolicy="Always")
    pods = [pod("a", gpus=1, initContainers=[warm_up]), pod("b", gpus=1, initContainers=[stays])]
    result = plan([node("n", gpus=3), *pods])
    assert cards(result["a"], "i") == cards(result["a"], "main")
    assert len({*cards(result["a"]), *cards(result["b"])}) == 3


def test_a_container_leaves_the_large_card_to_the_one_that_needs_it():
    spread = {"hami.io/gpu-scheduler-policy": "spread"}
    subject = pod("p", containers=[share("a", 500), share("b", 1000)], annotations=spread)
    assert cards(plan([mixed_node(memoryMiB=[1000, 500]), subject])["p"]) == [1, 0]


def test_many_containers_find_the_one_way_to_fit():
    containers = [share(f"c{i}", mib) for i, mib in enumerate([250] * 4 + [750] * 4)]
    assert feasible([node("n", gpus=4, memory_mib=1000), pod("p", containers=containers)]) == ["n"]


def test_one_pod_may_use_both_vendors():
    host = mixed_node(vendor=["amd", "nvidia"])
    host["status"]["allocatable"]["amd.com/gpu"] = "10"
    both = pod("p", containers=[container("a", gpus=1), container("b", gpus=1, vendor="amd")])
    assert cards(plan([host, both])["p"]) == [1, 0]
