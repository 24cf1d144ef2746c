"""Dynamic resource allocation, from files."""

import pytest

from tests.cli.offline import (
    complaint,
    created,
    feasible,
    node_term,
    placed,
    plan,
    running,
    stored,
    why,
    with_metadata,
    workload,
)
from tests.support.berth import run_berth
from tests.support.dra import (
    DRIVER,
    allocated,
    ask,
    claim,
    device,
    device_class,
    device_slice,
    gpus,
    template,
    user,
)
from tests.support.objects import node, pod
from tests.support.queues import member, pod_group, queue, queued, queues

ATTRIBUTES = f"device.attributes['{DRIVER}']"
DEVICES = f"{DRIVER}.deviceclass.resource.k8s.io/devices"
NO_DEVICES = "0/1 nodes are available: 1 cannot allocate all claims."


def site(devices=None, **spec):
    return [node("n"), device_class(), device_slice("n", devices or gpus(4), **spec)]


def asking(name, *requests, **more):
    return [claim(name, *requests, **more), user(name)]


def holding(*devices, **fields):
    return claim(f"has-{devices[0]}") | {"status": allocated("n", *devices, **fields)}


def given(objects):
    """The names of each pod's devices."""
    return {
        name: [each["device"].rpartition("/")[2] for each in decision["devices"]]
        for name, decision in plan(objects).items()
    }


def message(objects):
    (decision,) = plan(objects).values()
    assert decision["node"] is None
    return decision["message"]


def test_each_device_is_given_once():
    objects = [*site(), holding("gpu-1"), *asking("a", ask(2)), *asking("b", ask(2)), *asking("c")]
    assert given(objects) == {"a": ["gpu-0", "gpu-2"], "b": [], "c": ["gpu-3"]}
    assert plan(objects)["b"]["message"] == NO_DEVICES
    assert plan(objects)["c"]["devices"] == [
        {"claim": "c", "request": "r0", "device": f"{DRIVER}/n/gpu-3"}
    ]
    assert f"{DRIVER}/n/gpu-3" in run_berth("plan", "-f", "-", stdin=objects).stdout


def test_why_names_the_request():
    text = run_berth("why", "-f", "-", stdin=[*site(), *asking("a", ask(5))]).stdout
    assert "request r0 of a needs 5; 4 suitable and free" in " ".join(text.split())


def test_the_search_backtracks_across_claims():
    claims = [claim("any"), claim("first", ask(where=f"{ATTRIBUTES}.index == 0"))]
    assert given([*site(), *claims, user("p", "any", "first")]) == {"p": ["gpu-1", "gpu-0"]}


def test_all_needs_every_match_free_and_the_pool_complete():
    wanted = asking("a", ask(None, f"{ATTRIBUTES}.index < 2"))
    assert given([*site(), holding("gpu-3"), *wanted]) == {"a": ["gpu-0", "gpu-1"]}
    assert message([*site(), holding("gpu-1"), *wanted]) == NO_DEVICES
    assert message([*site(), *asking("a", ask(None, "false"))]) == NO_DEVICES
    assert f"pool {DRIVER}/n is incomplete" in message([*site(parts=2), *wanted])


def test_first_available_falls_back():
    result = plan(
        [*site(), template("t", [ask(3), ask(1)]), *(user(n, template="t") for n in "ab")]
    )
    assert [d["request"] for p in result.values() for d in p["devices"]] == [
        *["r0/s0"] * 3,
        "r0/s1",
    ]


@pytest.mark.parametrize(
    ("test", "expected"), [("matchAttribute", ["c", "d"]), ("distinctAttribute", ["b", "c"])]
)
def test_constraints(test, expected):
    roots = [device("a"), device("b", {"root": 1}), *(device(n, {"root": "1"}) for n in "cd")]
    wanted = asking("p", ask(), [ask()], constraints=[{test: f"{DRIVER}/root"}])
    assert given([*site(roots), *wanted]) == {"p": expected}


@pytest.mark.parametrize(("scheduler", "count"), [("berth", 4), ("default-scheduler", 1)])
def test_kube_schedulers_misreading_of_a_later_all_is_only_predicted(scheduler, count):
    wanted = claim("p", [ask(where="false"), ask(None)])
    assert len(given([*site(), wanted, user("p", schedulerName=scheduler)])["p"]) == count


def test_admin_access_neither_waits_nor_occupies():
    watchers = [*asking("a", ask(None, adminAccess=True)), holding("gpu-1", adminAccess=True)]
    assert given([*site(gpus(2)), holding("gpu-0"), *watchers, *asking("b")]) == {
        "a": ["gpu-0", "gpu-1"],
        "b": ["gpu-1"],
    }


def test_pods_that_share_a_claim_go_to_its_node():
    nodes = [node("m", cpu=2), node("n", cpu=2), device_slice("m", gpus(2))]
    users = [user(name, "shared", cpu=1) for name in "abc"]
    result = plan([*nodes, device_slice("n", gpus(2)), device_class(), claim("shared"), *users])
    assert result["a"]["devices"] == result["b"]["devices"] != []
    assert result["a"]["node"] == result["b"]["node"]
    assert "1 resourceclaim not available on the node" in result["c"]["message"]


def test_only_the_newest_generation_counts():
    newer = device_slice("n", [device("new")], generation=2)
    for objects in ([*site(), newer], [newer, *site()]):
        assert given([*objects, *asking("a"), *asking("b")]) == {"a": ["new"], "b": []}


def test_a_pool_with_a_name_twice_is_not_used():
    objects = [*site(parts=2), device_slice("n", gpus(1), part=1, parts=2), *asking("a")]
    assert "two devices of one name" in message(objects)


def test_devices_that_are_not_one_nodes():
    nodes = [node("a", labels={"rack": "1"}), node("b"), device_class(), *asking("p")]
    rack = {"nodeSelectorTerms": [node_term("rack", "In", "1")]}
    single = device_slice("x", [device("d", nodeName="b")], perDeviceNodeSelection=True)
    assert feasible([*nodes, device_slice("x", gpus(1), allNodes=True)]) == ["a", "b"]
    assert feasible([*nodes, device_slice("x", gpus(1), nodeSelector=rack)]) == ["a"]
    assert feasible([*nodes, single]) == ["b"]


def test_shared_counters_keep_overlapping_devices_apart():
    def part(name, size):
        uses = [{"counterSet": "card", "counters": {"memory": {"value": f"{size}Gi"}}}]
        return device(name, consumesCounters=uses)

    sets = [{"name": "card", "counters": {"memory": {"value": "40Gi"}}}]
    objects = [
        *site([part("whole", 40), part("left", 20), part("right", 20)], parts=2),
        device_slice("n", [], part=1, parts=2, sharedCounters=sets),
    ]
    assert given([*objects, *asking("a"), *asking("b")]) == {"a": ["whole"], "b": []}
    assert given([*objects, *asking("a", ask(2))]) == {"a": ["left", "right"]}
    assert given([*objects, holding("left"), *asking("a")]) == {"a": ["right"]}


@pytest.mark.parametrize(
    ("policy", "asked", "fitting"),
    [
        ({}, "4Gi", 2),
        ({}, None, 0),
        ({"default": "3Gi"}, None, 3),
        ({"validValues": ["2Gi", "5Gi"]}, "3Gi", 1),
        ({"validValues": ["2Gi", "5Gi"]}, "6Gi", 0),
        ({"validRange": {"min": "1Gi", "step": "2Gi"}}, "2Gi", 3),
        ({"validRange": {"min": "1Gi", "max": "2Gi"}}, "3Gi", 0),
    ],
)
def test_consumable_capacity(policy, asked, fitting):
    capacity = {"memory": {"value": "10Gi", "requestPolicy": policy}}
    objects = [
        *site([device("d", capacity=capacity, allowMultipleAllocations=True)]),
        holding("d", shareID="1", consumedCapacity={"memory": "1Gi"}),
        template("t", ask(capacity={"requests": {"memory": asked} if asked else {}})),
        *(user(name, template="t") for name in "abcde"),
    ]
    assert sum(map(bool, placed(objects).values())) == fitting


def test_capacity_only_filters_a_device_that_is_not_shared():
    sizes = [device(f"d{size}", capacity={"memory": {"value": size}}) for size in (1, 8)]
    wanted = ask(capacity={"requests": {"memory": 2}})
    objects = [*site(sizes), *asking("a", wanted), *asking("b", wanted)]
    assert given(objects) == {"a": ["d8"], "b": []}


def test_taints():
    effects = ("NoSchedule", "NoExecute", "None")
    tainted = [device(each.lower(), taints=[{"key": "k", "effect": each}]) for each in effects]
    tolerant = ask(tolerations=[{"key": "k", "operator": "Exists", "effect": "NoExecute"}])
    objects = [*site(tainted), *asking("a"), *asking("b"), *asking("c", tolerant)]
    assert given(objects) == {"a": ["none"], "b": [], "c": ["noexecute"]}


def test_the_search_is_bounded():
    pairs = [device(f"d{i}", {"pair": i // 4}) for i in range(64)]
    wanted = asking("a", ask(17), constraints=[{"distinctAttribute": f"{DRIVER}/pair"}])
    assert "timed out trying to allocate devices" in message([*site(pairs), *wanted])
    assert message([*site(gpus(30)), *asking("a", ask(16), ask(15))]) == NO_DEVICES


def test_the_effort_of_one_decision_is_bounded():
    nodes = [node(f"n{i:02}") for i in range(30)]
    slices = [device_slice(f"n{i:02}", gpus(8)) for i in range(30)]
    never = [{"requests": ["r7"], "matchAttribute": f"{DRIVER}/missing"}]
    wanted = asking("a", *(ask() for _ in range(8)), constraints=never)
    bare = node("z")  # which would count under another reason, were it still searched
    text = message([*nodes, bare, device_class(), *slices, *wanted])
    assert text == "0/31 nodes are available: 31 timed out trying to allocate devices."


def test_a_workload_gets_a_claim_for_each_pod():
    objects = [*site(), template("t", ask(2))]
    job = workload("Deployment", "w", user("", template="t"), replicas=3)
    assert list(given([*objects, job]).values()) == [["gpu-0", "gpu-1"], ["gpu-2", "gpu-3"], []]
    assert all(each["feasibleNodes"] == ["n"] for each in why([*objects, job]).values())


@pytest.mark.parametrize(("cards", "outcome"), [(2, "completes"), (1, "jams")])
def test_a_rollout_counts_devices(cards, outcome):
    old = running(workload("Deployment", "w", user("", template="t"), replicas=1), ["n"])
    old[-1]["status"]["resourceClaimStatuses"] = [{"name": "gpu", "resourceClaimName": "has-gpu-0"}]
    new = workload("Deployment", "w", user("", template="t", cpu=1), replicas=1)
    objects = [*site(gpus(cards)), template("t"), holding("gpu-0"), *old, new]
    result = run_berth("plan", "-f", "-", "-o", "json", stdin=objects).json()
    assert result["rollouts"][0]["outcome"] == outcome


def generated(name):
    statuses = [{"name": "gpu"} | ({"resourceClaimName": name} if name else {})]
    return stored(user("p", template="t")) | {"status": {"resourceClaimStatuses": statuses}}


def test_an_entry_that_needs_no_claim():
    assert feasible([node("n"), generated(None)]) == ["n"]


FULL = allocated("n", "gpu-0") | {"reservedFor": [{"uid": str(i)} for i in range(256)]}
WAITING = {
    'could not find ResourceClaim "default/p"': [user("p")],
    'could not find ResourceClaimTemplate "default/t"': [user("p", template="t")],
    "to be created from the template t": [stored(user("p", template="t"))],
    "pod is not owner": [generated("c"), claim("c")],
    "is being deleted": [
        user("p"),
        with_metadata(claim("p"), deletionTimestamp="2025-01-01T00:00:00Z"),
    ],
    "resourceclaim in use": [user("p"), claim("p") | {"status": FULL}],
    "device class other does not exist": asking("p", ask(deviceClassName="other")),
    "Some": [user("p"), stored(claim("p", ask(allocationMode="Some")))],
    "nearTo": [user("p"), stored(claim("p", ask(nearTo="x")))],
    "noSuchFunction": asking("p", ask(where="device.driver.noSuchFunction()")),
    "colour": asking("p", ask(where=f"{ATTRIBUTES}.colour == 'red'")),
    "bindingConditions": [
        *asking("p"),
        device_slice("n", [device("d", bindingConditions=["Ready"])], generation=2),
    ],
    "powerBudget": [
        *asking("p"),
        stored(device_slice("n", [device("d", powerBudget=1)], generation=2)),
    ],
    "example.com/gpu as an extended resource": [
        pod("p", limits={"example.com/gpu": 1}),
        device_class("x", extendedResourceName="example.com/gpu"),
    ],
    "resource.k8s.io/v1, the only version": [
        user("p"),
        claim("p") | {"apiVersion": "resource.k8s.io/v1beta1"},
    ],
}


@pytest.mark.parametrize(("words", "objects"), WAITING.items(), ids=WAITING)
def test_a_pod_waits_and_says_why(words, objects):
    result = plan([*site(), *objects, pod("plain")])
    assert (result["p"]["node"], result["plain"]["node"]) == (None, "n")
    assert words in result["p"]["message"]


BAD = {
    "exactly.count: -1 is negative": [claim("c", ask(-1))],
    "exactly.cuont": [claim("c", ask(cuont=2))],
    '"deviceClassName" is missing': [claim("c", {"count": 1})],
    "either matchAttribute or": [claim("c", constraints=[{}])],
    "ResourceClaimTemplate t: spec.spec": [template("t", ask(-1)), user("p", template="t")],
    "attributes.index": [device_slice("m", [{"name": "d", "attributes": {"index": 1}}])],
    "expected nodeName, nodeSelector or allNodes": [device_slice("m", gpus(1), allNodes=False)],
    "selectors": [device_class("c", selectors="true")],
    "did you mean resourceClaimName": [
        pod("p", resourceClaims=[{"name": "a", "resourceClaim": "a"}])
    ],
}


@pytest.mark.parametrize(("words", "objects"), BAD.items(), ids=BAD)
def test_bad_input_is_named(words, objects):
    assert words in complaint("plan", "-f", "-", stdin=[*site(), *objects])


@pytest.mark.parametrize("most", [{DEVICES: 3}, 3], ids=["class", "cards"])
@pytest.mark.parametrize("wanted", [ask(), [ask(), ask(2)]], ids=["exactly", "firstAvailable"])
def test_devices_count_in_queues(most, wanted):
    objects = [*site(gpus(8)), queues(queue("a", most=most)), template("t", wanted)]
    runs = [holding("gpu-0"), queued(user("old", "has-gpu-0", node="n"), "a")]
    result = plan([*objects, *runs, *(queued(user(name, template="t"), "a") for name in "abc")])
    assert [each["node"] for each in result.values()] == ["n", "n", None]
    assert "root.a" in result["c"]["message"]


def test_sharing_a_claim_with_a_pod_that_gathers_quota_does_not_pass_the_max():
    runs = [holding("gpu-0"), queued(user("old", "has-gpu-0", node="n"), "a")]
    sharers = [created(queued(user(name, "shared"), "a"), at) for at, name in ((0, "a"), (9, "b"))]
    objects = [*site(), queues(queue("a", most=1)), claim("shared", ask()), *runs]
    assert placed([*objects, *sharers]) == {"a": None, "b": None}


@pytest.mark.parametrize("is_gang", [False, True])
def test_a_shared_claim_is_charged_once(is_gang):
    sharers = [queued(user(name, "shared"), "a") for name in "abc"]
    sharers = [member(each, "g") for each in sharers] + [pod_group("g", 3)] if is_gang else sharers
    others = [queued(user(name, template="t"), "a") for name in "xy"]
    objects = [*site(), queues(queue("a", most=3)), claim("shared", ask(2)), template("t")]
    assert placed([*objects, *sharers, *others]) == dict.fromkeys("abcx", "n") | {"y": None}


@pytest.mark.parametrize(("size", "devices"), [(4, 4), (5, 0)])
def test_a_gang_gets_different_devices_or_none(size, devices):
    members = [member(user(f"m{i}", template="t"), "g") for i in range(size)]
    result = given([*site(), template("t"), pod_group("g", size), *members])
    assert len({name for names in result.values() for name in names}) == devices
