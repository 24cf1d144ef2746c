"""`berth doctor` on pods that no node takes: taints, selectors, sizes, volumes."""

import pytest

from tests.cli.causes.workloads import (
    NO_AMD,
    NO_MATCH,
    NO_NVIDIA,
    NVIDIA,
    ago,
    busy,
    custom,
    daemon_set,
    deployment,
    event,
    expect,
    expect_causes,
    expect_nothing,
    hami_machine,
    instance,
    job,
    machine,
    make,
    node_affinity,
    on,
    on_card,
    refused,
    scheduler,
    stateful_set,
    taint,
    task,
    unfit,
    unseen,
)
from tests.cli.offline import HOSTNAME, ZONE, node_term
from tests.support.objects import container

TAINTED = "node(s) had untolerated taint(s)"
VOLUME = "node(s) didn't match PersistentVolume's node affinity"
PRODUCT = "nvidia.com/gpu.product"
JOB = "Job/ml/train"
JOB_OR_POD = "Job/ml/train Pod/ml/train-0"
SET = "StatefulSet/ml/serve"
SET_OR_POD = "StatefulSet/ml/serve Pod/ml/serve-0"
PYTORCH = ("kubeflow.org/v1", "PyTorchJob")


@pytest.mark.parametrize(
    ("key", "value", "effect", "tolerations"),
    [
        ("amd.com/gpu", "", "NoSchedule", []),
        ("sku", "gpu", "NoSchedule", [{"key": "sku", "value": "GPU"}]),
        ("reserved", "", "NoExecute", [taint("reserved")]),
    ],
    ids=["no toleration", "wrong value", "wrong effect"],
)
def test_taint_on_an_idle_amd_node(key, value, effect, tolerations):
    objects = [
        machine("mi-1", vendor="amd", taints=[taint(key, value, effect)]),
        stateful_set(
            "serve", task(2, vendor="amd", tolerations=tolerations), unfit({NO_AMD: 1, TAINTED: 1})
        ),
    ]
    expect(objects, "untolerated-taint", SET_OR_POD, SET, key, fix=key)


def test_second_taint_of_a_spot_pool_while_the_regular_pool_is_full():
    spot = "kubernetes.azure.com/scalesetpriority"
    template = task(4, tolerations=[taint("sku", "gpu")])
    objects = [
        machine("regular", 4, taints=[taint("sku", "gpu")]),
        machine("spot", 4, taints=[taint("sku", "gpu"), taint(spot, "spot")]),
        busy("regular", 4, tolerations=[taint("sku", "gpu")]),
        custom(*PYTORCH, "bert", template, unfit({NO_NVIDIA: 2, TAINTED: 1})),
    ]
    expect(
        objects, "untolerated-taint", "PyTorchJob/ml/bert Pod/ml/bert-0", "PyTorchJob/ml/bert", spot
    )


def test_kai_fraction_gets_no_automatic_toleration():
    template = task(None, "kai-scheduler", annotations={"gpu-fraction": "0.5"})
    state = refused(
        "no nodes with enough resources were found: 1 node(s) didn't have enough resources: GPUs. "
        "\n1 node(s) had untolerated taint {nvidia.com/gpu: present}."
    )
    objects = [
        machine("gpu-1", taints=[taint(NVIDIA, "present")]),
        scheduler("kai-scheduler"),
        job("train", template, state),
    ]
    expect(objects, "untolerated-taint", JOB_OR_POD, JOB, NVIDIA)


@pytest.mark.parametrize(
    ("placement", "evidence"),
    [
        ({"nodeSelector": {PRODUCT: "NVIDIA-A100-SXM4-80GB"}}, "NVIDIA-A100-SXM4-80GB-SHARED"),
        ({"nodeSelector": {HOSTNAME: "gpu-retired"}}, "gpu-retired"),
        ({"nodeSelector": {HOSTNAME: "cpu-1"}}, "cpu-1"),
        (
            {"affinity": node_affinity(node_term("nvidia.com/gpu.memory", "Gt", "90000"))},
            "gpu.memory",
        ),
        ({"affinity": node_affinity(node_term("karpenter.sh/nodepool", "Exists"))}, "nodepool"),
    ],
    ids=["renamed product", "node that is gone", "node without GPUs", "Gt", "Exists"],
)
def test_selector_that_matches_no_gpu_node(placement, evidence):
    labels = {PRODUCT: "NVIDIA-A100-SXM4-80GB-SHARED", "nvidia.com/gpu.memory": "81920"}
    reasons = {NO_MATCH: 1, NO_NVIDIA: 1} if evidence == "cpu-1" else {NO_MATCH: 2}
    objects = [machine("gpu-1", labels=labels), job("train", task(**placement), unfit(reasons))]
    expect(objects, "node-selector-mismatch", JOB_OR_POD, JOB, evidence)


def test_hami_card_type_that_no_node_has():
    template = task(
        1, "hami-scheduler", gpumem=4000, annotations={"nvidia.com/use-gputype": "H100"}
    )
    state = unfit({"node unregistered": 1, "CardTypeMismatch": 1})
    objects = [hami_machine("gpu-1", 2), scheduler("hami-scheduler"), job("train", template, state)]
    expect(objects, "node-selector-mismatch", JOB_OR_POD, JOB, "H100")


@pytest.mark.parametrize(
    ("name", "state"),
    [
        ("default-scheduler", unfit({NO_AMD: 4})),
        ("volcano", refused(f"0/4 nodes are unavailable: 4 {NO_AMD}.")),
        ("yunikorn", refused("request is waiting for cluster resources become available")),
    ],
    ids=["kube-scheduler", "Volcano", "YuniKorn"],
)
def test_free_amd_gpus_spread_over_three_nodes(name, state):
    objects = [
        [
            [machine(f"mi-{n}", vendor="amd"), busy(f"mi-{n}", n + 1, vendor="amd")]
            for n in range(3)
        ],
        [] if name == "default-scheduler" else scheduler(name),
        stateful_set("serve", task(8, name, vendor="amd"), state),
    ]
    expect(objects, "gpu-fragmentation", SET_OR_POD, SET, "18")


def test_free_hami_memory_spread_over_two_cards():
    cards = [on_card("gpu-1", index, 14000) for index in range(2)]
    state = unfit({"node unregistered": 1, "CardInsufficientMemory": 1})
    objects = [
        hami_machine("gpu-1", 2, as_json=True),
        scheduler("hami-scheduler"),
        deployment("small", task(1, "hami-scheduler", gpumem=14000), *cards),
        job("train", task(1, "hami-scheduler", gpumem=16000), state),
    ]
    expect(objects, "gpu-fragmentation", f"{JOB_OR_POD} Node/gpu-1", JOB, "16000")


SIDECAR = container("cache", memory="40Gi", restartPolicy="Always")


@pytest.mark.parametrize(
    ("neighbour", "template", "short"),
    [
        (task(1, memory="240Gi"), task(1, memory="32Gi"), "memory"),
        (task(None, memory="200Gi"), task(1, memory="32Gi", initContainers=[SIDECAR]), "memory"),
        (task(None, cpu=40), task(1, initContainers=[container("unpack", cpu=32)]), "cpu"),
        (task(None, cpu=1), task(1, cpu=64), "cpu"),
    ],
    ids=["greedy GPU pod", "sidecar", "init container", "every core of the node"],
)
def test_idle_gpus_on_a_node_short_of_cpu_or_memory(neighbour, template, short):
    objects = [
        machine("gpu-1"),
        deployment("neighbour", neighbour, on("gpu-1")),
        job("train", template, unfit({f"Insufficient {short}": 1, NO_NVIDIA: 1})),
    ]
    expect(objects, "cpu-memory-shortage", f"{JOB_OR_POD} Deployment/ml/neighbour", JOB, short)


def test_ray_workers_larger_in_memory_than_the_gpu_nodes():
    state = unfit({"Insufficient memory": 2, NO_NVIDIA: 1})
    objects = [
        [machine(f"t4-{n}", 1, cpu=4, memory="15Gi") for n in range(2)],
        custom("ray.io/v1", "RayCluster", "ray", task(1, memory="16Gi"), state, state),
    ]
    culprits = "RayCluster/ml/ray Pod/ml/ray-0"
    expect(objects, "cpu-memory-shortage", culprits, "RayCluster/ml/ray", "16Gi")


@pytest.mark.parametrize(
    "template",
    [
        task(16, vendor="amd"),
        task(containers=[container(name, gpus=6, vendor="amd") for name in ("main", "judge")]),
        task(8, vendor="amd", nodeSelector={"pool": "small"}),
    ],
    ids=["one container", "two containers", "for the pool it selects"],
)
def test_more_amd_gpus_than_a_node_has(template):
    pooled = "nodeSelector" in template["spec"]
    objects = [
        [
            machine(f"mi-{n}", 4 if pooled else 8, vendor="amd", labels={"pool": "small"})
            for n in range(3)
        ],
        job("train", template, unfit({NO_AMD: 3, NO_MATCH: 1} if pooled else {NO_AMD: 4})),
    ]
    expect(objects, "request-too-large", JOB_OR_POD, JOB)


@pytest.mark.parametrize(
    ("share", "reason", "evidence"),
    [
        ({"gpus": 1, "gpumem": 40000}, "CardInsufficientMemory", "24576"),
        ({"gpus": 4, "gpumem": 2000}, "NodeInsufficientDevice", "4"),
    ],
    ids=["more memory than a card", "more cards than the node, fewer than its slots"],
)
def test_hami_share_that_no_node_could_hold(share, reason, evidence):
    state = unfit({"node unregistered": 1, reason: 1})
    objects = [
        hami_machine("gpu-1", 2, as_json=True),
        scheduler("hami-scheduler"),
        job("train", task(scheduler="hami-scheduler", **share), state),
    ]
    expect(objects, "request-too-large", JOB_OR_POD, JOB, evidence)


def test_more_mig_slices_than_a_node_has():
    mig = "nvidia.com/mig-1g.10gb"
    objects = [
        machine("gpu-1", 0, allocatable={mig: 7}),
        job("train", task(None, limits={mig: 8}), unfit({f"Insufficient {mig}": 2})),
    ]
    expect(objects, "request-too-large", JOB_OR_POD, JOB, mig)


def volume(name, term=None, labels=None):
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk"}
    bound = {"pv.kubernetes.io/bind-completed": "yes"}
    disk = spec | {"capacity": {"storage": "1Ti"}, "claimRef": {"namespace": "ml", "name": name}}
    if term:
        disk["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    claim, status = spec | {"volumeName": f"pv-{name}"}, {"phase": "Bound"}
    return [
        make(
            "v1",
            "PersistentVolume",
            f"pv-{name}",
            meta={"labels": labels or {}},
            spec=disk,
            status=status,
        ),
        make(
            "v1",
            "PersistentVolumeClaim",
            name,
            "ml",
            meta={"annotations": bound},
            spec=claim,
            status=status,
        ),
    ]


def mounting(*claims):
    return task(volumes=[{"name": c, "persistentVolumeClaim": {"claimName": c}} for c in claims])


EBS_ZONE = "topology.ebs.csi.aws.com/zone"
DATA = "PersistentVolumeClaim/ml/data PersistentVolume/pv-data"


def zoned(name, zone):
    return machine(name, labels={ZONE: zone, EBS_ZONE: zone})


@pytest.mark.parametrize(
    ("disk", "reason", "evidence"),
    [
        (volume("data", node_term(EBS_ZONE, "In", "east-a")), VOLUME, "east-a"),
        (volume("data", node_term(HOSTNAME, "In", "cpu-1")), VOLUME, "cpu-1"),
        (volume("data", node_term(HOSTNAME, "In", "gpu-retired")), VOLUME, "gpu-retired"),
        (volume("data", labels={ZONE: "east-a"}), "node(s) had no available volume zone", "east-a"),
    ],
    ids=["CSI zone", "local to a CPU node", "local to a node that is gone", "zone label"],
)
def test_volume_out_of_reach_of_the_gpu_node(disk, reason, evidence):
    pods = stateful_set("serve", mounting("data"), unfit({reason: 1, NO_NVIDIA: 1}))
    expect([zoned("gpu-1", "east-b"), disk, pods], "volume-zone-conflict", DATA, SET, evidence)


def test_two_volumes_in_two_zones():
    objects = [
        [zoned("gpu-1", "east-a"), zoned("gpu-2", "east-b")],
        volume("data", node_term(ZONE, "In", "east-a")),
        volume("models", node_term(ZONE, "In", "east-b")),
        job("train", mounting("data", "models"), unfit({VOLUME: 2, NO_NVIDIA: 1})),
    ]
    culprits = f"{DATA} PersistentVolumeClaim/ml/models"
    expect(objects, "volume-zone-conflict", culprits, JOB, "east-a", "east-b")


def test_storage_class_that_provisions_only_in_another_zone():
    topology = [{"matchLabelExpressions": [{"key": ZONE, "values": ["east-a"]}]}]
    fields = {"provisioner": "ebs.csi.aws.com", "volumeBindingMode": "WaitForFirstConsumer"}
    claim = {"spec": {"storageClassName": "disk"}, "status": {"phase": "Pending"}}
    state = unfit({"node(s) didn't find available persistent volumes to bind": 1, NO_NVIDIA: 1})
    objects = [
        zoned("gpu-1", "east-b"),
        make("storage.k8s.io/v1", "StorageClass", "disk", allowedTopologies=topology, **fields),
        make("v1", "PersistentVolumeClaim", "data", "ml", **claim),
        job("train", mounting("data"), state),
    ]
    expect(objects, "volume-zone-conflict", f"{DATA} StorageClass/disk", JOB, "east-a")


def test_taint_on_one_vendor_and_oversize_on_the_other_are_two_findings():
    objects = [
        [machine("gpu-1", 4), machine("mi-1", vendor="amd", taints=[taint("team", "hpc")])],
        job("train", task(8), unfit({NO_NVIDIA: 2, TAINTED: 1})),
        stateful_set("serve", task(1, vendor="amd"), unfit({NO_AMD: 2, TAINTED: 1})),
    ]
    expect_causes(objects, {"request-too-large": JOB, "untolerated-taint": SET})


def test_full_cluster_only_makes_a_pod_wait():
    pods = job("train", task(2), unfit({NO_NVIDIA: 2}))
    assert "train" in str(expect_nothing(machine("gpu-1"), busy("gpu-1", 8), pods)["waiting"])


def test_full_pool_beside_a_full_pool_of_another_team_only_makes_a_pod_wait():
    theirs = [taint("team", "hpc")]
    report = expect_nothing(
        [machine("gpu-1"), busy("gpu-1", 8)],
        [machine("gpu-2", taints=theirs), busy("gpu-2", 8, tolerations=theirs)],
        job("train", task(2), unfit({NO_NVIDIA: 2, TAINTED: 1})),
    )
    assert "train" in str(report["waiting"])


def test_pod_that_selects_a_full_pool_waits_though_another_model_is_idle():
    report = expect_nothing(
        [machine("gpu-1", labels={PRODUCT: "NVIDIA-H100-80GB-HBM3"}), busy("gpu-1", 8)],
        machine("gpu-2", labels={PRODUCT: "Tesla-T4"}),
        job(
            "train",
            task(nodeSelector={PRODUCT: "NVIDIA-H100-80GB-HBM3"}),
            unfit({NO_NVIDIA: 1, NO_MATCH: 2}),
        ),
    )
    assert "train" in str(report["waiting"])


@pytest.mark.parametrize(
    ("reason", "source", "message"),
    [
        (
            "TriggeredScaleUp",
            "cluster-autoscaler",
            "pod triggered scale-up: [{h100 0->1 (max: 4)}]",
        ),
        ("Nominated", "karpenter", "Pod should schedule on: nodeclaim/h100-x7k2p"),
    ],
    ids=["cluster-autoscaler", "Karpenter"],
)
def test_autoscaler_adding_the_first_node_of_a_pool_is_no_finding(reason, source, message):
    pods = job("train", task(8, nodeSelector={"pool": "h100"}), unfit({NO_MATCH: 2}, age=6))
    expect_nothing(machine("gpu-1", 1), pods, event(pods[-1], reason, message, source, 5, "Normal"))


def test_autoscaler_that_declines_hides_nothing():
    pods = job("train", task(16), unfit({NO_NVIDIA: 2}))
    message = f"pod didn't trigger scale-up: 1 {NO_NVIDIA}"
    declined = event(pods[-1], "NotTriggerScaleUp", message, "cluster-autoscaler", kind="Normal")
    expect([machine("gpu-1"), pods, declined], "request-too-large", JOB_OR_POD, JOB)


def test_preemption_under_way_is_no_finding():
    leaving = on("gpu-1", deletionTimestamp=ago(-5), deletionGracePeriodSeconds=600)
    expect_nothing(
        [
            machine("gpu-1"),
            instance("victim", task(4), leaving),
            machine("gpu-2"),
            busy("gpu-2", 4),
        ],
        job(
            "train", task(8, priority=1000), unfit({NO_NVIDIA: 3}, age=5, nominatedNodeName="gpu-1")
        ),
    )


def test_pod_made_seconds_ago_is_no_finding():
    expect_nothing(machine("gpu-1"), job("train", task(), unseen(0.05)))


def test_finished_pods_and_pods_of_lost_nodes_hold_nothing():
    expect_nothing(
        machine("gpu-1"),
        instance("done", task(8), on("gpu-1", phase="Succeeded")),
        instance("crashed", task(8), on("gpu-1", phase="Failed")),
        instance("orphan", task(8, nodeSelector={"pool": "retired"}), on("gpu-retired")),
        busy("gpu-1", 8),
    )


def test_daemon_set_for_a_vendor_that_is_absent_is_no_finding():
    template = task(1, vendor="amd", nodeSelector={"feature.node.kubernetes.io/amd-gpu": "true"})
    expect_nothing(machine("gpu-1"), daemon_set("burn-in", template, {}))
