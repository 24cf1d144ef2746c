"""`berth doctor` on rollouts that are jammed, and on those that only look it."""

import pytest

from tests.cli.causes.workloads import (
    NO_AMD,
    NO_MATCH,
    NO_NVIDIA,
    NVIDIA,
    ago,
    busy,
    daemon_set,
    deployment,
    event,
    expect,
    expect_causes,
    expect_nothing,
    hami_machine,
    job,
    machine,
    make,
    on,
    on_card,
    scheduler,
    taint,
    task,
    unfit,
    unseen,
)
from tests.cli.offline import REQUIRED, ZONE, pod_term

SERVE = "Deployment/ml/serve"
NO_PORT = "node(s) didn't have free ports for the requested pod ports"
REPELLED = "node(s) didn't match pod anti-affinity rules"
PORT = {"ports": [{"containerPort": 9400, "hostPort": 9400}]}


def jammed(objects, *evidence):
    return expect(objects, "rollout-deadlock", SERVE, SERVE, *evidence, fix="serve-v1-")


def test_three_replicas_round_max_unavailable_down_to_none():
    nodes = [machine(f"mi-{n}", vendor="amd") for n in range(3)]
    old = [on(f"mi-{n}") for n in range(3)]
    jammed(
        [nodes, deployment("serve", task(8, vendor="amd"), unfit({NO_AMD: 4}), old=old)],
        "amd.com/gpu",
    )


def test_old_pod_holds_the_hami_memory():
    state = unfit({"node unregistered": 1, "CardInsufficientMemory": 1})
    template = task(1, "hami-scheduler", gpumem=16000)
    rollout = deployment("serve", template, state, old=[on_card("gpu-1", 0, 16000)])
    jammed([hami_machine("gpu-1", 1), scheduler("hami-scheduler"), rollout])


@pytest.mark.parametrize(
    ("template", "reason", "evidence"),
    [
        (task(main=PORT), NO_PORT, "9400"),
        (task(main=PORT, hostNetwork=True), NO_PORT, "9400"),
        (task(memory="200Gi"), "Insufficient memory", "memory"),
        (task(limits={"rdma/hca": 1}), "Insufficient rdma/hca", "rdma/hca"),
        (
            task(affinity={"podAntiAffinity": {REQUIRED: [pod_term("serve", ZONE)]}}),
            REPELLED,
            "affinity",
        ),
    ],
    ids=["host port", "host network", "memory", "RDMA device", "zone anti-affinity"],
)
def test_old_pod_holds_something_else_than_the_gpus(template, reason, evidence):
    node = machine("gpu-1", allocatable={"rdma/hca": 1}, labels={ZONE: "east-a"})
    state = unfit({reason: 1, NO_NVIDIA: 1})
    jammed([node, deployment("serve", template, state, old=[on("gpu-1")])], evidence)


def test_old_pod_holds_the_gpu_while_another_pool_is_idle():
    template = task(nodeSelector={"pool": "l4"})
    rollout = deployment("serve", template, unfit({NO_NVIDIA: 1, NO_MATCH: 2}), old=[on("gpu-1")])
    jammed([machine("gpu-1", 1, labels={"pool": "l4"}), machine("gpu-2"), rollout])


def claim(mode):
    spec, status = {"accessModes": [mode]}, {"phase": "Bound", "accessModes": [mode]}
    meta = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    disk = spec | {"claimRef": {"namespace": "ml", "name": "models"}}
    spec["volumeName"] = "pv-models"
    return [
        make("v1", "PersistentVolume", "pv-models", spec=disk, status={"phase": "Bound"}),
        make("v1", "PersistentVolumeClaim", "models", "ml", meta=meta, spec=spec, status=status),
    ]


MOUNTING = task(volumes=[{"name": "models", "persistentVolumeClaim": {"claimName": "models"}}])


@pytest.mark.parametrize("events", [True, False], ids=["event", "events expired"])
def test_old_pod_has_the_volume_attached_to_another_node(events):
    state = on("gpu-2", 90, waiting="ContainerCreating")
    rollout = deployment("serve", MOUNTING, state, old=[on("gpu-1")])
    message = (
        'Multi-Attach error for volume "pv-models" Volume is already used by pod(s) serve-v1-0'
    )
    said = event(rollout[-1], "FailedAttachVolume", message, "attachdetach-controller")
    nodes = [machine("gpu-1", 1), machine("gpu-2", 1)]
    jammed([nodes, claim("ReadWriteOnce"), rollout, [said] * events], "models")


def test_old_pod_holds_a_single_pod_volume():
    reason = (
        "node has pod using PersistentVolumeClaim with the same name "
        "and ReadWriteOncePod access mode"
    )
    rollout = deployment("serve", MOUNTING, unfit({reason: 1, NO_NVIDIA: 1}), old=[on("gpu-1")])
    jammed([machine("gpu-1"), claim("ReadWriteOncePod"), rollout])


def test_old_pod_holds_the_quota():
    name = f"requests.{NVIDIA}"
    failure = (
        f'pods "serve-v2-0" is forbidden: exceeded quota: team, requested: {name}=2, '
        f"used: {name}=2, limited: {name}=2"
    )
    hard = {"hard": {name: "2"}}
    quota = make(
        "v1", "ResourceQuota", "team", "ml", spec=hard, status=hard | {"used": {name: "2"}}
    )
    rollout = deployment("serve", task(2), old=[on("gpu-1")], failure=failure)
    jammed([machine("gpu-1"), quota, rollout], "quota")


@pytest.mark.parametrize(
    ("gpus", "main", "reason"),
    [(None, PORT, NO_PORT), (1, {}, NO_NVIDIA)],
    ids=["host port", "GPU"],
)
def test_daemon_set_surges_onto_what_its_old_pod_holds(gpus, main, reason):
    template = task(gpus, main=main, nodeSelector={"pool": "l4"})
    state = unfit({reason: 1, "node(s) didn't satisfy plugin(s) [NodeAffinity]": 2})
    strategy = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    old = {name: on(name) for name in ("gpu-1", "gpu-2")}
    objects = [
        [machine(name, 1, labels={"pool": "l4"}) for name in old],
        daemon_set("agent", template, {"gpu-1": state}, old, updateStrategy=strategy),
    ]
    agent = "DaemonSet/ml/agent"
    expect(objects, "rollout-deadlock", agent, agent, fix="agent-v1-gpu-1")


@pytest.mark.parametrize(
    ("template", "reason", "cause"),
    [
        (task(16), NO_NVIDIA, "request-too-large"),
        (task(8, nodeSelector={"pool": "h200"}), NO_MATCH, "node-selector-mismatch"),
    ],
    ids=["too large", "selector"],
)
def test_new_pod_that_would_not_fit_without_the_old_one_is_no_deadlock(template, reason, cause):
    rollout = deployment("serve", template, unfit({reason: 2}), old=[on("gpu-1")], before=task(8))
    expect([machine("gpu-1"), rollout], cause, f"{SERVE} Pod/ml/serve-v2-0", SERVE)


def test_argo_rollout_whose_canary_needs_the_stable_pods_gpus():
    top, *rest = deployment("serve", task(8), unfit({NO_NVIDIA: 2}), old=[on("gpu-1")])
    kind = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}
    top["spec"]["strategy"] = {"canary": {"maxSurge": 1, "maxUnavailable": 0}}
    for obj in rest:
        if obj["kind"] == "ReplicaSet":
            obj["metadata"]["ownerReferences"][0] |= kind
            (revision,) = obj["metadata"]["annotations"].values()
            obj["metadata"]["annotations"] = {"rollout.argoproj.io/revision": revision}
    objects = [machine("gpu-1"), top | kind, rest]
    expect(objects, "rollout-deadlock", "Rollout/ml/serve Pod/ml/serve-v1-0", "Rollout/ml/serve")


def test_rollout_jammed_half_way_when_another_pod_took_the_freed_gpus():
    old, new = [on("gpu-1")], [on("gpu-2", 95), unfit({NO_NVIDIA: 4})]
    rollout = deployment("serve", task(8), *new, old=old, replicas=2)
    jammed(
        [[machine(f"gpu-{n}") for n in (1, 2, 3)], job("train", task(8), on("gpu-3", 92)), rollout]
    )


def test_old_pod_holds_the_gpu_while_the_spare_node_is_cordoned():
    cordon = {"unschedulable": True, "taints": [taint("node.kubernetes.io/unschedulable")]}
    state = unfit({NO_NVIDIA: 2, "node(s) were unschedulable": 1})
    rollout = deployment("serve", task(8), state, old=[on("gpu-1")])
    jammed([machine("gpu-1"), machine("gpu-2", **cordon), rollout])


def test_jammed_rollout_and_missing_scheduler_are_two_findings():
    rollout = deployment("serve", task(8), unfit({NO_NVIDIA: 2}), old=[on("gpu-1")])
    objects = [machine("gpu-1"), rollout, job("train", task(1, "volcano"), unseen())]
    expect_causes(objects, {"rollout-deadlock": SERVE, "scheduler-missing": "Job/ml/train"})


def test_rollout_whose_old_pod_is_shutting_down_is_no_finding():
    leaving = on("gpu-1", deletionTimestamp=ago(-4), deletionGracePeriodSeconds=600)
    state = unfit({NO_NVIDIA: 2}, age=6)
    rollout = deployment("serve", task(8), state, old=[leaving], unavailable=1)
    rollout[1]["spec"]["replicas"] = 0
    expect_nothing(machine("gpu-1"), rollout)


def test_rollout_that_waits_for_a_new_pod_to_load_its_model_is_no_finding():
    new = [on("gpu-3", 7, ready=False), unfit({NO_NVIDIA: 5}, age=7)]
    old = [on(f"gpu-{n}") for n in range(3)]
    nodes = [machine(f"gpu-{n}") for n in range(4)]
    expect_nothing(nodes, deployment("serve", task(8), *new, old=old, replicas=4))


def test_surge_pod_for_which_a_node_is_being_added_is_no_finding():
    rollout = deployment("serve", task(8), unfit({NO_NVIDIA: 2}, age=4), old=[on("gpu-1")])
    message = "pod triggered scale-up: [{gpu 1->2 (max: 4)}]"
    said = event(rollout[-1], "TriggeredScaleUp", message, "cluster-autoscaler", 4, "Normal")
    expect_nothing(machine("gpu-1"), rollout, said)


@pytest.mark.parametrize(
    "key", ["node.cilium.io/agent-not-ready", "ebs.csi.aws.com/agent-not-ready"]
)
def test_startup_taint_on_a_node_that_has_just_joined_is_no_finding(key):
    state = unfit({NO_NVIDIA: 2, "node(s) had untolerated taint(s)": 1}, age=20)
    joined = machine("gpu-2", age=0.7, taints=[taint(key, "true")])
    expect_nothing(machine("gpu-1"), busy("gpu-1", 8), joined, deployment("serve", task(8), state))


def test_extra_replica_in_a_full_cluster_is_no_deadlock():
    scaled = deployment("serve", task(4), on("gpu-1"), unfit({NO_NVIDIA: 2}))
    assert "serve" in str(expect_nothing(machine("gpu-1"), busy("gpu-1", 4), scaled)["waiting"])
