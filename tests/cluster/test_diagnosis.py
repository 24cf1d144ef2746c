"""Faults made by the real controllers and kube-scheduler, mended by pasting what berth prints.

No kubelet runs, so the tests mark a bound pod ready, and remove one that is terminating."""

import os
import signal
import subprocess

import pytest

from tests.cli.clinic import only_finding
from tests.cli.offline import REQUIRED, holder, pod_term, resource, workload
from tests.support import (
    ApiError,
    ControlPlane,
    container,
    node,
    node_of,
    pod,
    refusal,
    run_berth,
    wait_until,
)
from tests.support.audit import violations

READY = {
    "phase": "Running",
    "conditions": [{"type": name, "status": "True"} for name in ("PodScheduled", "Ready")],
}
SPOT = {"key": "spot", "effect": "NoSchedule"}


@pytest.fixture(scope="module")
def shared_cluster():
    with ControlPlane(controllers=True, kube_scheduler=True) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    yield shared_cluster
    # Controllers would replace pods that were removed before them.
    shared_cluster.kubectl("delete", "deploy,sts,ds,job,rs", "--all", "--wait=false")
    shared_cluster.empty()


def gpu_node(name, gpus=1, **fields):
    return node(name, gpus=gpus, inventory=False, **fields)


def ordinary(name="", **fields):
    return pod(name, **{"schedulerName": "default-scheduler"} | fields)


def berth(cluster, *args, **options):
    return run_berth(*args, "--kubeconfig", cluster.kubeconfig, "-o", "json", **options).json()


def paste(cluster, commands):
    env = os.environ | {"PATH": f"{cluster.dir}/bin:{os.environ['PATH']}", "HOME": str(cluster.dir)}
    script = ["bash", "-e", "-o", "pipefail", "-c", "\n".join(commands)]
    env |= {"no_proxy": "127.0.0.1"}
    with subprocess.Popen(script, env=env, start_new_session=True) as shell:
        try:
            wait_until(
                lambda: tend(cluster.api) is not None and shell.poll() is not None, "the fix"
            )
        finally:
            if shell.poll() is None:
                os.killpg(shell.pid, signal.SIGKILL)
    assert shell.returncode == 0, commands


def tend(api):
    """Does the kubelets' part once, and returns the pods that are not going."""
    pods = api.list("Pod", "default")
    for each in filter(node_of, pods):
        try:
            if "deletionTimestamp" in each["metadata"]:
                api.delete("Pod", each["metadata"]["name"])
            elif each["status"]["phase"] == "Pending":
                api.patch_status("Pod", each["metadata"]["name"], READY)
        except ApiError as error:
            assert error.status == 404
    return [each for each in pods if "deletionTimestamp" not in each["metadata"]]


def wait_all_running(api, count):
    def look():
        return [each["status"]["phase"] for each in tend(api)] == ["Running"] * count

    wait_until(look, f"{count} pods, all running")


def wait_stuck(api):
    wait_until(lambda: any(map(refusal, tend(api))), "a pod to be refused")


def wait_finding(cluster, cause):
    def look():
        tend(cluster.api)
        report = berth(cluster, "doctor")
        return report["findings"] and report

    return only_finding(wait_until(look, "a finding"), cause)


def wait_rolled_out(api, image):
    def look():
        pods = [(p["spec"]["containers"][0]["image"], p["status"]["phase"]) for p in tend(api)]
        return pods == [(image, "Running")]

    wait_until(look, "the rollout to finish")


@pytest.mark.parametrize("cure", ["for now", "for good"])
@pytest.mark.parametrize(
    "fields",
    [
        {"gpus": 1},
        {"containers": [container(ports=[{"containerPort": 80, "hostPort": 8080}])]},
        {"affinity": {"podAntiAffinity": {REQUIRED: [pod_term("web")]}}},
    ],
    ids=["the only GPU", "a host port", "anti-affinity"],
)
def test_a_jammed_rollout(cluster, api, tmp_path, fields, cure):
    web = workload("Deployment", "web", ordinary(**fields))
    api.create_all([gpu_node("a"), web])
    wait_all_running(api, 1)
    (old,) = tend(api)
    assert berth(cluster, "doctor")["findings"] == []
    assert berth(cluster, "plan", "--live", "-f", "-", stdin=[web])["rollouts"] == []

    (main,) = web["spec"]["template"]["spec"]["containers"]
    web["spec"]["template"]["spec"]["containers"] = [main | {"image": "example.invalid/new"}]
    (foreseen,) = berth(cluster, "plan", "--live", "-f", "-", stdin=[web])["rollouts"]
    assert foreseen["outcome"] == "jams"

    cluster.kubectl("set", "image", "deployment/web", "main=example.invalid/new")
    wait_stuck(api)
    finding = wait_finding(cluster, "rollout-deadlock")
    assert finding["culprits"] == [
        "Deployment/default/web",
        f"Pod/default/{old['metadata']['name']}",
    ]

    assert run_berth("dump", tmp_path, "--kubeconfig", cluster.kubeconfig).returncode == 0
    saved = only_finding(run_berth("doctor", "-f", tmp_path, "-o", "json").json(), finding["cause"])
    assert (saved["culprits"], saved["evidence"]) == (finding["culprits"], finding["evidence"])

    for_now, for_good = finding["commands"]
    paste(cluster, [for_now if cure == "for now" else for_good])
    wait_rolled_out(api, "example.invalid/new")
    assert berth(cluster, "doctor")["findings"] == []


@pytest.mark.parametrize("kind", ["Pod", "Deployment", "StatefulSet", "Job"])
@pytest.mark.parametrize(
    ("host", "fields"),
    [
        ({"taints": [SPOT]}, {"gpus": 1}),
        ({"labels": {"gpu": "a100"}}, {"nodeSelector": {"gpu": "a1000"}}),
        ({}, {"gpus": 2}),
    ],
    ids=["toleration", "selector", "request"],
)
def test_the_commands_of_a_fix_get_the_pod_scheduled(cluster, api, kind, host, fields):
    template = ordinary("w", restartPolicy="Never" if kind == "Job" else "Always", **fields)
    api.create_all(
        [gpu_node("a", **host), template if kind == "Pod" else workload(kind, "w", template)]
    )
    wait_stuck(api)
    (verdict,) = berth(cluster, "why", f"{kind}/w")["pods"]
    paste(cluster, verdict["fixes"][0]["commands"])
    wait_all_running(api, 1)


def test_moving_a_pod_makes_room(cluster, api):
    api.create_all([gpu_node("a", 4), workload("Deployment", "small", ordinary(gpus=1))])
    wait_all_running(api, 1)
    api.create_all([gpu_node("b", 4), ordinary("big", gpus=3, node="b")])
    api.create(ordinary("p", gpus=4))  # or it may take node b first
    wait_stuck(api)
    wait_finding(cluster, "gpu-fragmentation")
    paste(cluster, berth(cluster, "why", "p")["pods"][0]["fixes"][0]["commands"])
    wait_all_running(api, 3)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_defragmenting_frees_a_card_within_the_budget(cluster, api, scheduler, kind):
    """The replacement's only place is the other card of its own node."""
    scheduler()
    rule = {"selector": {"matchLabels": {"app": "small"}}, "maxUnavailable": 0}
    api.create_all([node("a", gpus=2), holder("other", "a", 1, mib=30720)])
    api.create(workload(kind, "small", pod("", gpumem=20480)))
    wait_all_running(api, 2)
    api.delete("Pod", "other")
    api.create(holder("stays", "a", 1, mib=20480))
    api.create(pod("whole", gpus=1))
    wait_stuck(api)
    (step,) = berth(cluster, "plan", "--defragment")["steps"]

    def budget_allows(allowed):
        status = api.get("PodDisruptionBudget", "small").get("status", {})
        return (status.get("currentHealthy"), status.get("disruptionsAllowed")) == (1, allowed)

    api.create(resource("policy/v1", "PodDisruptionBudget", "small", "default", spec=rule))
    wait_until(lambda: budget_allows(0), "the budget to be counted")
    assert berth(cluster, "plan", "--defragment")["moves"] == []
    paste(cluster, step["commands"][:3])
    assert [p["metadata"]["name"] for p in tend(api) if not node_of(p)] == ["whole"]

    cluster.kubectl("patch", "pdb", "small", "-p", '{"spec":{"maxUnavailable":1}}')
    wait_until(lambda: budget_allows(1), "the budget to allow an eviction")
    paste(cluster, berth(cluster, "plan", "--defragment")["steps"][0]["commands"])
    assert node_of(api.get("Pod", "whole")) == "a"
    wait_all_running(api, 3)
    assert violations(api.list("Node"), tend(api)) == []


def test_a_quota_that_is_used_up(cluster, api):
    hard = {"requests.nvidia.com/gpu": "1"}
    api.create_all([gpu_node("a", 4), resource("v1", "ResourceQuota", "gpus", spec={"hard": hard})])
    wait_until(lambda: api.get("ResourceQuota", "gpus")["status"], "the quota to be counted")
    api.create(workload("Deployment", "web", ordinary(gpus=1), replicas=2))
    finding = wait_finding(cluster, "quota-exceeded")
    assert finding["culprits"] == ["ResourceQuota/default/gpus"]
    paste(cluster, finding["commands"])
    wait_all_running(api, 2)


def test_a_daemon_set_that_ondelete_left_behind(cluster, api):
    strategy = {"type": "OnDelete"}
    api.create_all([node("a"), workload("DaemonSet", "d", ordinary(), updateStrategy=strategy)])
    wait_all_running(api, 1)
    assert berth(cluster, "doctor")["findings"] == []
    cluster.kubectl("set", "image", "daemonset/d", "main=example.invalid/new")
    paste(cluster, wait_finding(cluster, "ondelete-not-rolled")["commands"][:1])
    wait_rolled_out(api, "example.invalid/new")
    assert berth(cluster, "doctor")["findings"] == []


def test_a_webhook_that_was_left_behind(cluster, api):
    hook = {
        "name": "gone.example.com",
        "clientConfig": {"service": {"namespace": "default", "name": "gone"}},
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["*"]}
        ],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    version = "admissionregistration.k8s.io/v1"
    api.create_all(
        [node("a"), resource(version, "MutatingWebhookConfiguration", "w", webhooks=[hook])]
    )
    finding = wait_finding(cluster, "webhook-unavailable")
    assert "it calls Service/default/gone, which does not exist" in finding["evidence"]
    paste(cluster, finding["commands"])
    api.create(workload("Deployment", "web", ordinary()))
    wait_all_running(api, 1)
