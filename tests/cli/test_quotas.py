"""ResourceQuotas on GPU memory and cores, in `plan`, `why` and `doctor`."""

import json

import pytest

from tests.cli.clinic import doctor, only_finding
from tests.cli.offline import (
    REQUIRED,
    cards,
    complaint,
    created,
    holder,
    placed,
    plan,
    pod_term,
    resource,
    stored,
    why,
)
from tests.support import node, pod
from tests.support.objects import INVENTORY, container

MEMORY, CORES = "limits.nvidia.com/gpumem", "limits.nvidia.com/gpucores"


def quota(hard, name="gpus", namespace="default", **spec):
    return resource("v1", "ResourceQuota", name, namespace, spec={"hard": hard, **spec})


def numbers(asked, used, hard, key=MEMORY, name="gpus"):
    figures = f"asked {asked}, used {used}, hard {hard}"
    return f"ResourceQuota default/{name} has too little {key} ({figures})"


def used(objects):
    """The MiB that count in the namespace, as a pod that has no allowance is told."""
    message = plan([*objects, quota({MEMORY: 0}), pod("probe", gpumem=1)])["probe"]["message"]
    return int(message.partition("used ")[2].partition(",")[0])


def selecting(operator, *values, scope="PriorityClass"):
    expression = {"scopeName": scope, "operator": operator, "values": list(values)}
    return {"scopeSelector": {"matchExpressions": [expression]}}


@pytest.mark.parametrize("vendor", ["nvidia", "amd"])
@pytest.mark.parametrize(
    ("ask", "suffix", "amount"),
    [
        ({"gpumem": 3000, "gpus": 2}, "gpumem", 6000),
        ({"gpumem_percentage": 25}, "gpumem", 10240),
        ({"gpus": 2}, "gpumem", 81920),
        ({"gpucores": 30}, "gpumem", 40960),
        ({"gpumem": 1, "gpucores": 30, "gpus": 2}, "gpucores", 60),
        ({"gpus": 1}, "gpucores", 100),
    ],
)
def test_what_a_pod_counts_for(vendor, ask, suffix, amount):
    key = f"limits.{vendor}.com/{suffix}"
    objects = [node("a", gpus=2, vendor=vendor), pod("p", vendor=vendor, **ask)]
    assert placed([*objects, quota({key: amount})]) == {"p": "a"}
    refused = plan([*objects, quota({key: amount - 1})])["p"]
    assert numbers(amount, 0, amount - 1, key) in refused["message"]


def test_each_placement_counts_against_the_next():
    pods = [pod(f"p{i}", gpumem=4000) for i in range(4)]
    decisions = plan([node("a", gpus=1), node("b", gpus=1), quota({MEMORY: "10k"}), *pods])
    assert [bool(each["node"]) for each in decisions.values()] == [True, True, False, False]
    assert numbers(4000, 8000, 10000) in decisions["p3"]["message"]


def test_what_a_quota_leaves_alone():
    objects = [
        node("a", gpus=2),
        node("red", gpus=1, vendor="amd"),
        quota({CORES: 0}),
        holder("over", "a", 0, mib=1000, cores=50),
        pod("no-cores", gpumem=1000),
        pod("no-gpu", cpu=1),
        pod("other-vendor", gpus=1, vendor="amd"),
        pod("other-namespace", gpus=1, namespace="team"),
    ]
    assert all(placed(objects).values())


def test_every_quota_applies():
    quotas = [quota({MEMORY: 9000}, "roomy"), quota({MEMORY: 5000, CORES: 10}, "tight")]
    verdict = why([node("a", gpus=1), *quotas, pod("p", gpumem=4000, gpucores=20)])["p"]
    assert numbers(20, 0, 10, CORES, "tight") in verdict["message"]


def test_an_init_container_counts_only_while_it_runs():
    first = container("first", gpumem=5000)
    sidecar = container("beside", gpumem=1000, restartPolicy="Always")
    objects = [node("a", gpus=1), pod("p", gpumem=3000, initContainers=[sidecar, first])]
    assert placed([*objects, quota({MEMORY: 6000})]) == {"p": "a"}
    assert numbers(6000, 0, 5999) in plan([*objects, quota({MEMORY: 5999})])["p"]["message"]


def test_a_smaller_card_is_taken_if_only_that_is_within_the_quota():
    mixed = node("a", gpus=3)
    inventory = json.loads(mixed["metadata"]["annotations"][INVENTORY])
    inventory[2]["memoryMiB"] = 16000
    mixed["metadata"]["annotations"][INVENTORY] = json.dumps(inventory)
    objects = [mixed, pod("p", gpus=2)]
    assert cards(plan(objects)["p"]) == [0, 1]
    assert cards(plan([*objects, quota({MEMORY: 56960})])["p"]) == [0, 2]
    assert numbers(56960, 0, 56959) in plan([*objects, quota({MEMORY: 56959})])["p"]["message"]


def test_nodes_are_judged_by_their_own_cards():
    nodes = [
        node("large", gpus=1),
        node("small", gpus=1, memory_mib=16000),
        node("counted", gpus=1, inventory=False),
    ]
    verdict = why([*nodes, quota({MEMORY: 20000}), pod("p", gpus=1)])["p"]
    assert verdict["feasibleNodes"] == ["counted", "small"]


@pytest.mark.parametrize(
    ("resident", "mib"),
    [
        (holder("h", "a", 0, 1, mib=3000), 6000),
        (holder("h", "a", 0, mib=3000, phase="Succeeded"), 0),
        (holder("h", "a", 0, mib=3000, namespace="team"), 0),
        (holder("h", "gone", 0, mib=3000), 3000),
        (holder("h", "gone", 0), 40960),
        (pod("h", node="a", gpumem_percentage=50), 20480),
        (pod("h", node="a", gpumem=3000, allocation=[{"container": "main", "uuid": "x"}]), 3000),
        (pod("h", node="counted", gpus=1), 0),
    ],
)
def test_what_a_bound_pod_counts_for(resident, mib):
    assert used([node("a", gpus=2), node("counted", gpus=1, inventory=False), resident]) == mib


def test_a_pod_that_hami_started_counts():
    register = {"hami.io/node-nvidia-register": "GPU-x,10,24000,100,NVIDIA-L4,0,true:"}
    record = {"hami.io/vgpu-devices-allocated": "GPU-x,NVIDIA,7000,0:;"}
    old = pod("old", node="a", gpus=1, annotations=record, schedulerName="hami-scheduler")
    assert used([node("a", gpus=10, inventory=False, annotations=register), old]) == 7000


GOLD = {"priorityClassName": "gold", "priority": 0}
ACROSS = {"affinity": {"podAntiAffinity": {REQUIRED: [pod_term("x", namespaceSelector={})]}}}


@pytest.mark.parametrize(
    ("scope", "inside", "outside"),
    [
        ({"scopes": ["Terminating"]}, {"activeDeadlineSeconds": 60}, {}),
        ({"scopes": ["NotTerminating"]}, {}, {"activeDeadlineSeconds": 60}),
        ({"scopes": ["BestEffort"]}, {}, {"cpu": 1}),
        ({"scopes": ["NotBestEffort"]}, {"memory": "1Gi"}, {}),
        ({"scopes": ["CrossNamespacePodAffinity"]}, ACROSS, {}),
        ({"scopes": ["PriorityClass"]}, GOLD, {}),
        (selecting("In", "gold"), GOLD, GOLD | {"priorityClassName": "tin"}),
        (selecting("NotIn", "gold"), {}, GOLD),
        (selecting("DoesNotExist"), {}, GOLD),
        (selecting("Exists") | {"scopes": ["NotBestEffort"]}, GOLD | {"cpu": 1}, GOLD),
    ],
)
def test_scopes(scope, inside, outside):
    objects = [
        node("a", gpus=1),
        quota({MEMORY: 1500}, **scope),
        holder("counts", "a", 0, mib=1000, **inside),
        holder("does-not", "a", 0, mib=2000, **outside),
        pod("inside", gpumem=600, **inside),
        pod("outside", gpumem=600, **outside),
    ]
    decisions = plan(objects)
    assert decisions["outside"]["node"] == "a"
    assert numbers(600, 1000, 1500) in decisions["inside"]["message"]


def test_a_manifest_gets_the_default_priority_class():
    gold = resource("scheduling.k8s.io/v1", "PriorityClass", "gold", value=1, globalDefault=True)
    capped = quota({MEMORY: 0}, **selecting("In", "gold"))
    assert placed([node("a", gpus=1), gold, capped, pod("p", gpumem=1)]) == {"p": None}


def test_nothing_is_evicted_for_a_pod_that_the_quota_would_still_refuse():
    objects = [node("a", gpus=1), holder("low", "a", 0, namespace="team")]
    objects.append(pod("p", gpumem=5000, priority=10))
    assert plan([*objects, quota({MEMORY: 5000})])["p"]["evicts"] == ["team/low"]
    refused = plan([*objects, quota({MEMORY: 4999})])["p"]
    assert (refused["node"], refused["evicts"]) == (None, [])
    assert numbers(5000, 0, 4999) in refused["message"]


def test_only_what_holds_the_quota_is_evicted_for_it():
    objects = [
        node("a", gpus=1),
        quota({MEMORY: 6000}),
        holder("ours", "a", 0, mib=4000),
        holder("theirs", "a", 0, mib=4000, namespace="team", priority=-5),
        pod("p", gpumem=5000, priority=10),
    ]
    decision = plan(objects)["p"]
    assert (decision["node"], decision["evicts"]) == ("a", ["default/ours"])


def crowded(hard=10000, gpumem=3000):
    running = holder("h", "a", 0, mib=6000, phase="Running")
    objects = [node("a", gpus=2), quota({MEMORY: hard}), running, pod("p", gpus=2, gpumem=gpumem)]
    return [stored(each) for each in objects]


def test_why_offers_both_fixes_and_each_works():
    lower, higher = why(crowded())["p"]["fixes"]
    assert "Lower nvidia.com/gpumem from 3000 to 2000" in json.dumps(lower)
    assert f"Raise {MEMORY} in the ResourceQuota default/gpus from 10000 to 12000" in str(higher)
    assert placed(crowded(gpumem=2000)) == placed(crowded(hard=12000)) == {"p": "a"}


def test_why_raises_every_entry_that_is_short():
    objects = [node("a", gpus=1), quota({MEMORY: 0, CORES: 0}), pod("p", gpumem=500, gpucores=5)]
    (fix,) = why(objects)["p"]["fixes"]
    assert "from 0 to 500;" in str(fix) and "from 0 to 5." in str(fix)


def test_doctor_blames_the_quota():
    *rest, waiting = crowded()
    report = doctor([created(rest[0], 30), *rest[1:], created(waiting, 0)])
    finding = only_finding(report, "quota-exceeded", "ResourceQuota/default/gpus", "Pod/default/p")
    assert f"{numbers(6000, 6000, 10000)}; held by default/h (6000)" in finding["evidence"]
    assert f'{{"spec":{{"hard":{{"{MEMORY}":"12000"}}}}}}' in finding["fix"]


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (quota({MEMORY: "40Gi"}), "did you mean 40960?"),
        (quota({MEMORY: "lots"}), MEMORY),
        (quota({MEMORY: 1}, scopes=["Sometimes"]), "Sometimes"),
        (quota({MEMORY: 1}, **selecting("In")), 'In needs "values"'),
        (quota({MEMORY: 1}, **selecting("DoesNotExist", scope="BestEffort")), "only the operator"),
    ],
)
def test_a_bad_manifest_is_refused(bad, words):
    line = complaint("plan", "-f", "-", stdin=[node("a", gpus=1), bad])
    assert "ResourceQuota default/gpus" in line and words in line


def test_a_stored_quota_that_cannot_be_judged_holds_back_only_its_own_pods():
    objects = [
        node("a", gpus=1),
        stored(quota({MEMORY: 9000}, scopes=["Sometimes"])),
        stored(quota({"pods": 9}, namespace="team", scopes=["Sometimes"])),
        pod("ours", gpumem=1),
        pod("theirs", gpumem=1, namespace="team"),
    ]
    decisions = plan(objects)
    assert decisions["theirs"]["node"] == "a"
    assert "berth cannot read ResourceQuota default/gpus" in decisions["ours"]["message"]
