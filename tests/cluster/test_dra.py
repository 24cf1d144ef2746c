"""ResourceClaims are written before their pod is bound, and released if it is not."""

import json
import os

import pytest

from tests.cluster.access import scheduler_account
from tests.cluster.scenery import requirement, settle, wait_message
from tests.support import ControlPlane, node, node_of, pod, wait_until
from tests.support.dra import (
    allocated,
    ask,
    claim,
    device,
    device_class,
    device_slice,
    gpus,
    on_node,
    user,
)
from tests.support.proxy import Fault
from tests.support.queues import queue, queued, queues, task, task_group

CLAIM = "ResourceClaim"
BIND, WRITE = "create pods/binding", "patch resourceclaims/status"
UNSORTED = {"kind": "Config", "apiVersion": "example.com/v1"}
GATES = "DRAConsumableCapacity=true,DRADeviceTaints=true"


@pytest.fixture(scope="module")
def shared_cluster():
    if tuple(map(int, os.environ.get("BERTH_K8S_VERSION", "1.34").strip("v").split("."))) < (1, 34):
        pytest.skip("resource.k8s.io/v1 is served from Kubernetes 1.34")
    with ControlPlane(apiserver_flags=[f"--feature-gates={GATES}"]) as cluster:
        yield cluster


@pytest.fixture
def start(cluster, api, proxy, scheduler, tmp_path):
    """Creates the objects, and starts a scheduler with the chart's rights behind the proxy."""
    scheduler_account(cluster, tmp_path / "kubeconfig")
    kubeconfig = proxy.kubeconfig(token=api.token("berth-scheduler", "kube-system"))
    api.create_all([node("n"), device_class(config=[config("class", {"size": 1})])])

    def start(*objects):
        api.create_all(objects)
        return scheduler("--leader-elect=false", kubeconfig=kubeconfig)

    return start


def config(driver, parameters=None, **fields):
    return {"opaque": {"driver": driver, "parameters": parameters or {}}, **fields}


def status(api, name):
    return api.get(CLAIM, name)["status"]


def results(api, name):
    return status(api, name)["allocation"]["devices"]["results"]


def devices(api, name):
    return [result["device"] for result in results(api, name)]


def consumers(api, name):
    return sorted(each["name"] for each in status(api, name).get("reservedFor", []))


def test_the_claim_is_written_before_the_binding(api, proxy, start):
    configs = [config("unused", requests=["r0/s0"]), config("claim", UNSORTED, requests=["r0"])]
    wanted = claim("p", [ask(3), ask(2)], config=configs)
    wanted["metadata"]["finalizers"] = ["example.com/other"]
    start(device_slice("n", gpus(2)), wanted, user("p"))
    bound = api.wait_bound("p")

    writes = [r.what for r in proxy.requests() if r.what in (BIND, WRITE, "patch resourceclaims")]
    assert writes == ["patch resourceclaims", WRITE, BIND]
    found = api.get(CLAIM, "p")
    assert found["metadata"]["finalizers"] == [
        "example.com/other",
        "resource.kubernetes.io/delete-protection",
    ]
    expected = allocated("n", "gpu-0", "gpu-1", request="r0/s1")
    expected["allocation"]["devices"]["config"] = [
        config("class", {"size": 1}, source="FromClass", requests=["r0/s1"]),
        config("claim", UNSORTED, source="FromClaim", requests=["r0"]),
    ]
    expected["reservedFor"] = [{"resource": "pods", "name": "p", "uid": bound["metadata"]["uid"]}]
    assert found["status"] == expected


def as_python_sends(api, method, obj, *name):
    """With the white space of json.dumps, which the API server keeps in opaque parameters."""
    return api.request(method, api.resource(CLAIM).path("default", *name), json.dumps(obj).encode())


def test_a_claim_whose_parameters_have_white_space(cluster, api, proxy, start):
    wanted = claim("spaced", config=[config("claim", UNSORTED)])
    wanted["metadata"] |= {"finalizers": ["example.com/other"], "labels": {"kept": "yes"}}
    before = as_python_sends(api, "POST", wanted)
    cluster.spare(before)  # whose finalizers no patch can remove either
    start(device_slice("n", gpus(1)), user("p", "spaced"))
    api.wait_bound("p")

    assert [r.status for r in proxy.requests("patch resourceclaims")] == [422, 200]
    after = api.get(CLAIM, "spaced")
    assert (after["spec"], after["metadata"]["labels"]) == (before["spec"], {"kept": "yes"})
    assert after["metadata"]["finalizers"] == [
        "example.com/other",
        "resource.kubernetes.io/delete-protection",
    ]
    assert (devices(api, "spaced"), consumers(api, "spaced")) == (["gpu-0"], ["p"])
    api.patch_status(CLAIM, "spaced", {"allocation": None, "reservedFor": None})


def test_joining_and_leaving_an_allocation_with_such_parameters(api, proxy, start):
    theirs = allocated("n", "gpu-0")
    theirs["allocation"]["devices"]["config"] = [config("claim", UNSORTED, source="FromClaim")]
    theirs["reservedFor"] = [{"resource": "pods", "name": "first", "uid": "1"}]
    as_python_sends(api, "PUT", api.create(claim("c")) | {"status": theirs}, "c", "status")
    binding = proxy.inject(Fault(BIND, hold=True, status=403))
    start(device_slice("n", gpus(1)), user("p", "c"))
    binding.wait_met()
    assert consumers(api, "c") == ["first", "p"]

    proxy.inject(Fault("update resourceclaims/status", times=1))  # lets the leaving by
    rejoining = proxy.inject(Fault("update resourceclaims/status", hold=True))
    binding.lift()
    wait_until(lambda: status(api, "c") == theirs)
    rejoining.lift()
    api.wait_bound("p")
    assert consumers(api, "c") == ["first", "p"]


def test_shares_of_a_device_that_several_nodes_reach(api, start):
    reach = {"nodeSelectorTerms": [{"matchExpressions": [requirement("rack", "1")]}]}
    shared = device("d", capacity={"memory": {"value": "3Gi"}}, allowMultipleAllocations=True)
    share = ask(
        capacity={"requests": {"memory": "1536Mi"}},
        tolerations=[{"key": "k", "operator": "Exists"}],
    )
    start(
        node("racked", labels={"rack": "1"}),
        device_slice("fabric", [shared], nodeSelector=reach),
        *(claim(name, share) for name in "abc"),
        user("p", "a", "b"),
    )
    assert node_of(api.wait_bound("p")) == "racked"
    (first,), (second,) = results(api, "a"), results(api, "b")
    assert first["shareID"] != second["shareID"]
    assert first["consumedCapacity"] == {"memory": str(1536 << 20)}
    assert first["tolerations"] == share["tolerations"]
    assert status(api, "a")["allocation"]["nodeSelector"] == reach

    api.create(user("c"))
    wait_message(api, "c", "cannot allocate all claims")
    api.patch_status(CLAIM, "a", {"allocation": None, "reservedFor": None})
    api.wait_bound("c")


def test_a_burst_shares_claims_and_keeps_to_its_queue(api, start):
    sharers = [queued(user(f"s{i}", "shared"), "a") for i in range(3)]
    limits = with_namespace(queues(queue("a", most=3)))
    start(device_slice("n", gpus(8)), limits, *map(claim, ["shared", *"xyz"]), *sharers)
    for name in "xy":
        api.create(queued(user(name), "a"))
    for name in ("s0", "s1", "s2", "x", "y"):
        api.wait_bound(name)
    assert consumers(api, "shared") == ["s0", "s1", "s2"]
    assert len({each for name in ("shared", "x", "y") for each in devices(api, name)}) == 3

    api.create(queued(user("z"), "a"))
    wait_message(api, "z", "root.a")
    api.delete("Pod", "s0")
    api.delete("Pod", "s1")
    settle(api)
    assert not node_of(api.get("Pod", "z"))
    api.delete("Pod", "s2")
    api.wait_bound("z")


def test_a_gang_gets_its_devices_together(api, proxy, start):
    members = [task(user(name), "job", "all", task_group("all", 2)) for name in "ab"]
    start(device_slice("n", gpus(1)), claim("a"), claim("b"), *members)
    wait_message(api, "a", "cannot allocate all claims")
    assert not proxy.requests("patch resourceclaims")

    proxy.inject(Fault(WRITE, status=409, times=1))
    api.create(device_slice("n", gpus(2), generation=2))
    api.wait_bound("a")
    api.wait_bound("b")
    assert sorted(devices(api, "a") + devices(api, "b")) == ["gpu-0", "gpu-1"]


def with_namespace(config_map):
    return config_map | {"metadata": config_map["metadata"] | {"namespace": "kube-system"}}


def test_a_refused_binding_is_undone(api, proxy, start):
    start(device_slice("n", gpus(2)), claim("own"), claim("shared"), user("first", "shared"))
    api.wait_bound("first")
    refusal = proxy.inject(Fault(BIND, status=403))
    api.create(user("p", "own", "shared"))
    refusal.wait_met()
    wait_until(lambda: not status(api, "own") and consumers(api, "shared") == ["first"])
    assert devices(api, "shared") == ["gpu-0"]

    refusal.lift()
    api.wait_bound("p")
    assert (devices(api, "own"), consumers(api, "shared")) == (["gpu-1"], ["first", "p"])


def test_no_binding_overtakes_its_own_undoing(api, proxy, start):
    binding = proxy.inject(Fault(BIND, hold=True, status=403, times=1))
    start(device_slice("n", gpus(1)), claim("p"), user("p"))
    binding.wait_met()
    undoing = proxy.inject(Fault(WRITE, hold=True, times=1))
    binding.lift()
    undoing.wait_met()
    api.create(claim("q"))
    api.create(user("q"))
    wait_message(api, "q", "cannot allocate all claims")
    api.delete("Pod", "q")
    undoing.lift()
    api.wait_bound("p")
    assert consumers(api, "p") == ["p"]


@pytest.mark.parametrize("rival", ["rival", "p"], ids=["same-device", "same-claim"])
def test_another_allocator_wins_a_race(api, proxy, start, rival):
    ours = proxy.inject(Fault(WRITE, hold=True, times=1))
    start(device_slice("n", gpus(2)), claim("rival"), claim("p"), user("p"))
    ours.wait_met()
    api.patch_status(CLAIM, rival, allocated("n", "gpu-0" if rival == "rival" else "gpu-1"))
    ours.lift()
    api.wait_bound("p")
    assert (devices(api, "p"), consumers(api, "p")) == (["gpu-1"], ["p"])


def test_a_new_scheduler_carries_on_or_withdraws(api, proxy, start):
    lost = proxy.inject(Fault(BIND, hold=True, drop=True))
    first = start(device_slice("n", gpus(2)), *map(claim, "abc"), user("a"), user("b", cpu=1))
    lost.wait_met(2)
    first.kill()
    lost.lift()
    kept, freed = devices(api, "a"), devices(api, "b")

    api.patch_status("Node", "n", {"allocatable": {"cpu": "500m"}})
    start(user("c"))
    api.wait_bound("a")
    api.wait_bound("c")
    assert (devices(api, "a"), status(api, "b"), devices(api, "c")) == (kept, {}, freed)
    assert status(api, "c")["allocation"]["nodeSelector"] == on_node("n")


def test_without_the_right_to_list_claims_only_their_pods_wait(api, start):
    rules = api.get("ClusterRole", "berth-scheduler")["rules"]
    fewer = [rule for rule in rules if "resourceclaims" not in rule["resources"]]
    api.patch("ClusterRole", "berth-scheduler", {"rules": fewer})
    running = start(device_slice("n", gpus(1)), claim("p"), user("p"), pod("plain"))
    api.wait_bound("plain")
    wait_message(api, "p", "berth may not read resourceclaims")
    assert running.get("/readyz")[0] == 200

    api.patch("ClusterRole", "berth-scheduler", {"rules": rules})
    api.wait_bound("p")
    assert devices(api, "p") == ["gpu-0"]


def test_a_cluster_without_dra_is_no_cause_for_warnings(api, proxy, start):
    for resource in ("deviceclasses", "resourceclaims", "resourceslices"):
        proxy.inject(Fault(f"list {resource}", status=404))
    running = start(user("p"), pod("plain"))
    api.wait_bound("plain")
    wait_message(api, "p", "does not serve resourceclaims at resource.k8s.io/v1")
    assert "cannot read a resource" not in running.log_text()


def test_parameters_that_only_go_can_read_stop_no_other_claim(api, start):
    """The API server keeps them as they were sent. One comes in a list, and one in a watch."""
    deep = {}
    for _ in range(300):
        deep = {"a": deep}
    start(device_slice("n", gpus(3)), claim("deep", config=[config("d", deep)]), user("deep"))
    api.create_all([claim("odd", config=[config("d", {"a": "\ud800"})]), user("odd")])
    api.create_all([claim("plain"), user("plain")])

    api.wait_bound("plain")
    wait_message(api, "deep", "nested more than 100 deep")
    api.wait_bound("odd")
    assert (
        config("d", {"a": "\ufffd"}, source="FromClaim")
        in (status(api, "odd")["allocation"]["devices"]["config"])
    )
