"""Where the live scheduler puts pods, and which it leaves alone."""

import json

import pytest

from tests.support import ALLOCATION, INVENTORY, allocation, container, node, node_of, pod
from tests.support.live import (
    assert_sound,
    cards,
    events,
    finish,
    grant,
    settle,
    wait_bound_count,
    wait_events,
    wait_refusal,
)


def record(uuid, memory_mib=40960, cores=100, container="main"):
    return {"container": container, "uuid": uuid, "memoryMiB": memory_mib, "cores": cores}


@pytest.mark.parametrize("vendor", ["nvidia", "amd"])
def test_whole_cards_are_given_once(api, scheduler, vendor):
    other = "amd" if vendor == "nvidia" else "nvidia"
    api.create_all([node("a", gpus=3, vendor=vendor), node("other", gpus=8, vendor=other)])
    scheduler()
    for name, gpus in (("p1", 2), ("p2", 1), ("p3", 1)):
        api.create(pod(name, gpus=gpus, vendor=vendor))

    granted = allocation(api.wait_bound("p1")) + allocation(api.wait_bound("p2"))
    assert sorted(granted, key=lambda g: g["uuid"]) == [record(f"GPU-a-{i}") for i in range(3)]
    wait_refusal(api, "p3", f"Insufficient {vendor}.com/gpu")


@pytest.mark.parametrize("vendor", ["nvidia", "amd"])
def test_shares_fill_a_card(api, scheduler, vendor):
    api.create(node("a", gpus=1, vendor=vendor))
    scheduler()
    api.create(pod("p1", gpumem=10000, gpucores=30, vendor=vendor))
    api.create(pod("p2", gpumem_percentage=50, gpucores=60, vendor=vendor))
    assert allocation(api.wait_bound("p1")) == [record("GPU-a-0", 10000, 30)]
    assert allocation(api.wait_bound("p2")) == [record("GPU-a-0", 20480, 60)]

    api.create(pod("memory", gpumem=10481, vendor=vendor))
    api.create(pod("cores", gpumem=1, gpucores=11, vendor=vendor))
    wait_refusal(api, "memory", f"Insufficient {vendor}.com/gpumem")
    wait_refusal(api, "cores", f"Insufficient {vendor}.com/gpucores")
    api.create(pod("rest", gpumem=10480, gpucores=10, vendor=vendor))
    api.wait_bound("rest")
    assert_sound(api)


def test_allocation_names_each_container_and_keeps_other_annotations(api, scheduler):
    containers = [container("x", gpus=1), container("none"), container("y", gpumem=512)]
    api.create(node("a", gpus=2))
    api.create(pod("p", containers=containers, annotations={"kept": "yes"}))
    api.create(pod("cpu", cpu=1))
    scheduler()

    bound = api.wait_bound("p")
    assert [(g["container"], g["memoryMiB"]) for g in allocation(bound)] == [
        ("x", 40960),
        ("y", 512),
    ]
    assert cards(bound) == ["GPU-a-0", "GPU-a-1"]
    assert bound["metadata"]["annotations"]["kept"] == "yes"
    assert "annotations" not in api.wait_bound("cpu")["metadata"]


def test_plain_node_is_counted_and_takes_no_shares(api, scheduler):
    api.create_all([node("a", gpus=2, inventory=False), pod("share", gpumem=1000)])
    scheduler()
    wait_refusal(api, "share", "no shares")
    api.create(pod("p1", gpus=2))
    assert allocation(api.wait_bound("p1")) == []
    api.create(pod("p2", gpus=1))
    wait_refusal(api, "p2", "1 Insufficient nvidia.com/gpu")


def test_hami_node_gets_no_gpu_pod(api, scheduler):
    card = {"id": "GPU-h", "count": 10, "devmem": 40960, "devcore": 100, "type": "NVIDIA A100"}
    register = {"hami.io/node-nvidia-register": json.dumps([card | {"health": True}])}
    api.create(node("a", gpus=10, inventory=False, annotations=register))
    api.create_all([pod("whole", gpus=1), pod("share", gpumem=1000), pod("cpu", cpu=1)])
    scheduler()
    wait_refusal(api, "whole", "HAMi")
    wait_refusal(api, "share", "HAMi")
    api.wait_bound("cpu")


def test_allocation_on_an_unbound_pod_means_nothing(api, scheduler):
    taken, free = record("GPU-a-0"), record("GPU-a-1")
    api.create_all([node("a", gpus=2), node("plain", gpus=1, inventory=False)])
    api.create(pod("holder", gpus=1, node="a", allocation=[taken]))
    api.create(pod("squatter", gpus=1, allocation=[free], schedulerName="other"))
    for name, gpus, host in (("p", 1, "a"), ("cpu", None, "a"), ("counted", 1, "plain")):
        selector = {"kubernetes.io/hostname": host}
        api.create(pod(name, gpus=gpus, allocation=[taken], nodeSelector=selector))
    scheduler()
    assert allocation(api.wait_bound("p")) == [free]
    assert allocation(api.wait_bound("cpu")) == []
    assert allocation(api.wait_bound("counted")) == []


@pytest.mark.parametrize(
    "text",
    [None, "{", json.dumps([record("GPU-gone")]), json.dumps([record("GPU-a-0")] * 2)],
    ids=["missing", "garbled", "unknown-card", "too-many"],
)
def test_unrecorded_holder_counts_as_whole_cards_and_stops_shares(api, scheduler, text):
    annotations = text and {ALLOCATION: text}
    api.create_all([node("a", gpus=2), pod("holder", gpus=1, node="a", annotations=annotations)])
    api.create_all([pod("share", gpumem=1000), pod("two", gpus=2)])
    scheduler()
    wait_refusal(api, "share", "unrecorded")
    wait_refusal(api, "two")

    resolved = {ALLOCATION: json.dumps([record("GPU-a-0")])}
    api.patch("Pod", "holder", {"metadata": {"annotations": resolved}})
    assert cards(api.wait_bound("share")) == ["GPU-a-1"]


def test_a_record_cannot_understate_what_a_pod_holds(api, scheduler):
    api.create(node("a", gpus=1))
    api.create(pod("holder", gpus=1, node="a", allocation=[record("GPU-a-0", 1, 1)]))
    api.create(pod("share", gpumem=1000))
    scheduler()
    wait_refusal(api, "share")


def test_only_its_own_ungated_pods_are_touched(api, scheduler):
    api.create(node("a"))
    left_alone = api.create_all(
        [
            pod("default", schedulerName="default-scheduler"),
            pod("too-big", schedulerName="default-scheduler", cpu=1000),
            pod("berth"),
            pod("prefix", schedulerName="on"),
            pod("gated", schedulerName="one", schedulingGates=[{"name": "example.com/wait"}]),
        ]
    )
    api.create_all([pod("p1", schedulerName="one"), pod("p2", schedulerName="two")])
    scheduler("--scheduler-name", "one,two")
    api.wait_bound("p1")
    assert wait_events(api, "p2", "Scheduled")[0]["reportingController"] == "two"

    settle(api, "one")
    for before in left_alone:
        assert api.get("Pod", before["metadata"]["name"]) == before
        assert not events(api, before["metadata"]["name"])


def test_pod_that_is_being_deleted_is_not_bound(api, scheduler):
    leaving = pod("leaving", gpus=1)
    leaving["metadata"]["finalizers"] = ["example.com/keep"]
    api.create_all([node("a", gpus=1), leaving])
    api.delete("Pod", "leaving")
    api.create(pod("next", gpus=1))
    scheduler()
    api.wait_bound("next")


def test_higher_priority_goes_first(api, scheduler):
    api.create(pod("low", gpus=1))
    api.create(pod("mid", gpus=1, priorityClassName="system-cluster-critical"))
    api.create(pod("top", gpus=1, priorityClassName="system-node-critical"))
    api.create(node("a", gpus=1))
    scheduler("--preemption=off")

    for name in ("top", "mid"):
        api.wait_bound(name)
        wait_refusal(api, "low")
        finish(api, name)
    api.wait_bound("low")


SPREAD = {"hami.io/node-scheduler-policy": "spread", "hami.io/gpu-scheduler-policy": "spread"}


@pytest.mark.parametrize(
    ("flags", "annotations", "nodes_used", "cards_used"),
    [
        ([], None, 1, 1),
        (["--policy=spread"], None, 2, 4),
        (["--gpu-policy=spread"], None, 1, 2),
        ([], SPREAD, 2, 4),
        (["--policy=spread"], dict.fromkeys(SPREAD, "binpack"), 1, 1),
    ],
    ids=["default", "cluster", "cards-only", "pod", "pod-overrides-cluster"],
)
def test_packing(api, scheduler, flags, annotations, nodes_used, cards_used):
    api.create_all([node("a", gpus=2), node("b", gpus=2)])
    api.create_all(
        pod(f"p{i}", gpumem_percentage=20, gpucores=20, annotations=annotations) for i in range(4)
    )
    scheduler(*flags)
    bound = [api.wait_bound(f"p{i}") for i in range(4)]
    assert len({node_of(p) for p in bound}) == nodes_used
    assert len({cards(p)[0] for p in bound}) == cards_used


def test_a_burst_overcommits_nothing(api, scheduler):
    api.create_all(node(f"n{i}", gpus=4) for i in range(4))
    scheduler()
    api.create_all(pod(f"p{i}", gpumem_percentage=25, gpucores=25) for i in range(80))
    wait_bound_count(api, 64)
    settle(api)
    assert_sound(api)


def test_shipped_rbac_is_enough(cluster, api, scheduler, tmp_path):
    api.create_all([node("a", gpus=1), pod("fits", gpus=1), pod("waits", gpus=2)])
    running = scheduler(kubeconfig=cluster.write_kubeconfig(tmp_path / "config", grant(api)))
    wait_events(api, "fits", "Scheduled")
    wait_events(api, "waits", "FailedScheduling")
    wait_refusal(api, "waits")
    assert running.get("/readyz") == (200, "ok\n")

    running.stop()
    assert not api.get("Lease", "berth-scheduler", "kube-system")["spec"].get("holderIdentity")
    assert running.logs(level="warn") + running.logs(level="error") == []


@pytest.mark.parametrize("finishes", [True, False])
def test_pod_on_a_node_that_arrives_later(api, scheduler, finishes):
    scheduler()
    api.create(pod("early", gpus=1, cpu=64, node="a", allocation=[record("GPU-a-0")]))
    settle(api)
    if finishes:
        finish(api, "early")
        settle(api)

    api.create_all([node("a", gpus=1), pod("p", gpus=1, cpu=64)])
    if finishes:
        assert cards(api.wait_bound("p")) == ["GPU-a-0"]
    else:
        wait_refusal(api, "p", "0/1 nodes are available")


def test_node_that_comes_back_still_has_its_pods(api, scheduler):
    api.create_all([node("a", gpus=1), pod("holder", gpus=1)])
    scheduler()
    api.wait_bound("holder")
    api.create(pod("p", gpus=1))
    api.delete("Node", "a")
    wait_refusal(api, "p", "no nodes available")
    api.create(node("a", gpus=2))
    assert cards(api.wait_bound("p")) == ["GPU-a-1"]


def test_pod_recreated_under_the_same_name(api, scheduler):
    api.create(node("a", gpus=2))
    scheduler()
    for gpus in (1, 2, 3, 3, 2):
        api.create(pod("p", gpus=gpus))
        if gpus == 3:
            wait_refusal(api, "p")
        else:
            assert len(cards(api.wait_bound("p"))) == gpus
        api.delete("Pod", "p")


def test_undecodable_objects_stop_no_other(api, scheduler):
    bad_node = node("bad", gpus=8)
    bad_node["metadata"]["annotations"][INVENTORY] = "[{"
    api.create_all([bad_node, pod("bad", gpumem="4Gi"), pod("good", gpus=1), node("a", gpus=1)])
    running = scheduler()

    assert node_of(api.wait_bound("good")) == "a"
    wait_refusal(api, "bad", "nvidia.com/gpumem")
    running.wait_log("cannot decode an object", kind="Pod", object="default/bad")
    running.wait_log("cannot decode an object", kind="Node", object="bad")

    api.create(pod("later", gpus=1))
    wait_refusal(api, "later", "could not be decoded")
    assert len(running.logs("cannot decode an object")) == 2
    api.patch("Node", "bad", {"metadata": node("bad", gpus=8)["metadata"]})
    assert node_of(api.wait_bound("later")) == "bad"


def test_undecodable_bound_pod_closes_its_node(api, scheduler):
    api.create_all([node("a", gpus=8), pod("bad", gpumem="4Gi", node="a")])
    api.create_all([pod("gpu", gpus=1), pod("cpu", cpu=1)])
    scheduler()
    wait_refusal(api, "gpu", "could not be decoded")
    wait_refusal(api, "cpu", "could not be decoded")
    api.delete("Pod", "bad")
    wait_bound_count(api, 2)


def test_unsupported_constraints_wait_and_say_so(api, scheduler):
    group = "pod-group-name"
    api.create(node("a"))
    api.create(pod("gang", annotations={group: "g"}))
    scheduler()
    assert "not supported" in wait_refusal(api, "gang", group)["message"]

    api.patch("Pod", "gang", {"metadata": {"annotations": {group: None}}})
    api.wait_bound("gang")
