"""A pod that did not fit is tried again as soon as a change could help it."""

import pytest

from tests.support import node, node_of, pod
from tests.support.live import cards, finish, settle, wait_refusal

TAINT = {"key": "reserved", "effect": "NoSchedule"}


@pytest.mark.parametrize("end", ["Succeeded", "Failed", "deleted"])
def test_holder_ends(api, scheduler, end):
    api.create_all([node("a", gpus=1), pod("holder", gpus=1)])
    scheduler()
    api.wait_bound("holder")
    api.create(pod("p", gpus=1))
    wait_refusal(api, "p", "Insufficient nvidia.com/gpu")

    api.delete("Pod", "holder", grace=3600)
    settle(api)
    assert not node_of(api.get("Pod", "p")), "a terminating pod still holds its card"

    if end == "deleted":
        api.delete("Pod", "holder")
    else:
        finish(api, "holder", end)
    assert cards(api.wait_bound("p")) == ["GPU-a-0"]


def test_node_is_added(api, scheduler):
    scheduler()
    api.create(pod("p", gpus=2))
    wait_refusal(api, "p", "no nodes available to schedule pods")
    api.create(node("small", gpus=1))
    wait_refusal(api, "p", "0/1 nodes are available")
    api.create(node("large", gpus=2))
    assert node_of(api.wait_bound("p")) == "large"


GOOD = {"gpus": 1, "labels": {"pool": "x"}, "annotations": {"hami.io/device-cordon": ""}}


@pytest.mark.parametrize(
    ("defect", "why"),
    [
        ({"taints": [TAINT]}, "untolerated taint"),
        ({"unschedulable": True}, "were unschedulable"),
        ({"labels": {"pool": "y"}}, "didn't match Pod's node affinity/selector"),
        ({"unhealthy": [0]}, "unhealthy"),
        ({"annotations": {"hami.io/device-cordon": "GPU-a-0"}}, "cordoned"),
        ({"memory_mib": 1024}, "Insufficient nvidia.com/gpumem"),
        ({"inventory": False}, "no shares"),
        ({"allocatable": {"nvidia.com/gpu": 0}}, "Insufficient nvidia.com/gpu"),
        ({"cpu": 1}, "Insufficient cpu"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_node_is_mended(api, scheduler, defect, why):
    api.create(node("a", **GOOD | defect))
    api.create(pod("p", cpu=2, gpumem=2048, nodeSelector={"pool": "x"}))
    scheduler()
    wait_refusal(api, "p", why)

    mended = node("a", **GOOD)
    api.patch("Node", "a", {"metadata": mended["metadata"], "spec": None})
    api.patch_status("Node", "a", mended["status"])
    api.wait_bound("p")


def test_last_gate_is_lifted(api, scheduler):
    gates = [{"name": "example.com/one"}, {"name": "example.com/two"}]
    api.create_all([node("a"), pod("p", schedulingGates=gates)])
    api.create(pod("big", cpu=1000, schedulingGates=gates))
    scheduler()
    api.patch("Pod", "p", {"spec": {"schedulingGates": gates[:1]}})
    settle(api)
    assert wait_refusal(api, "p")["reason"] == "SchedulingGated"

    for name in ("p", "big"):
        api.patch("Pod", name, {"spec": {"schedulingGates": None}})
    api.wait_bound("p")
    assert wait_refusal(api, "big", "Insufficient cpu")["reason"] == "Unschedulable"


def test_toleration_is_added(api, scheduler):
    api.create(node("a", taints=[TAINT]))
    tolerations = api.create(pod("p"))["spec"].get("tolerations", [])
    scheduler()
    wait_refusal(api, "p", "untolerated taint")
    api.patch("Pod", "p", {"spec": {"tolerations": [*tolerations, TAINT | {"operator": "Exists"}]}})
    api.wait_bound("p")


@pytest.mark.parametrize(
    ("key", "value"),
    [("nvidia.com/use-gputype", "H100"), ("hami.io/gpu-scheduler-policy", "sprad")],
)
def test_annotation_is_removed(api, scheduler, key, value):
    api.create_all([node("a", gpus=1), pod("p", gpus=1, annotations={key: value})])
    scheduler()
    wait_refusal(api, "p")
    api.patch("Pod", "p", {"metadata": {"annotations": {key: None}}})
    api.wait_bound("p")


def test_change_that_cannot_help_causes_no_decision(api, scheduler):
    api.create_all([node("a", gpus=1), pod("p", gpus=2), pod("neighbour", node="a")])
    running = scheduler("--log-level=debug")
    wait_refusal(api, "p")
    settle(api)
    decisions = len(running.logs("refused", pod="default/p"))

    api.patch_status("Node", "a", {"conditions": [{"type": "Ready", "status": "True"}]})
    api.patch("Node", "a", {"metadata": {"annotations": {"note": "x"}}})
    api.patch_status("Pod", "neighbour", {"phase": "Running"})
    api.create(pod("newcomer", cpu=1))
    api.wait_bound("newcomer")
    settle(api)
    assert len(running.logs("refused", pod="default/p")) == decisions == 1
