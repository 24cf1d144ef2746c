"""Updates that are never rolled out, drains that never end, and pods that the kubelet refuses."""

import copy

import pytest

from tests.cli.causes.stacks import (
    AMD_PCI,
    AWAITS_DRIVER,
    GPU,
    HOUR,
    NVIDIA_PCI,
    OPERATED,
    WEEKS,
    Cluster,
    Operator,
    State,
    ago,
    condition,
    env,
    name_of,
)
from tests.cli.offline import resource, with_metadata

UPGRADE = "nvidia.com/gpu-driver-upgrade-state"
REFUSED = "Cannot evict pod as it would violate the pod's disruption budget."
NO_HEALTHY = (
    "Allocate failed due to no healthy devices present; cannot allocate unhealthy devices "
    f"{GPU}, which is unexpected"
)


@pytest.fixture
def cluster():
    return Cluster()


def revise(cluster, daemonset, age=3 * HOUR, history=True, **changes):
    """Changes an OnDelete DaemonSet's first container, and leaves its pods as they are."""
    old = copy.deepcopy(daemonset["spec"]["template"])
    new = daemonset["spec"]["template"]
    new["spec"]["containers"][0] |= changes
    daemonset["spec"]["updateStrategy"] = {"type": "OnDelete"}
    daemonset["metadata"]["generation"] = daemonset["status"]["observedGeneration"] = 2
    daemonset["metadata"]["annotations"] = {"deprecated.daemonset.template.generation": "2"}
    daemonset["status"]["updatedNumberScheduled"] = 0
    for number, template, made in [(1, old, WEEKS), (2, new, age)] if history else []:
        name, namespace = f"{name_of(daemonset)}-rev{number}", daemonset["metadata"]["namespace"]
        revision = resource("apps/v1", "ControllerRevision", name, namespace, revision=number)
        revision["data"] = {"spec": {"template": template}}
        labels = template["metadata"]["labels"] | {"controller-revision-hash": f"rev{number}"}
        cluster.add(with_metadata(revision, labels=labels), made, daemonset)


def pool(cluster, size=2, vendor="nvidia", first=None):
    """Nodes of four cards, after `first` if that is given, and their plugin."""
    labels, name = (NVIDIA_PCI, GPU) if vendor == "nvidia" else (AMD_PCI, "amd.com/gpu")
    nodes = [first] if first else []
    nodes += [cluster.node(f"gpu-{i}", labels, {name: 4}) for i in range(len(nodes), size)]
    plugin = cluster.plugin(vendor, nodeSelector=labels)
    for each in nodes:
        cluster.pod(plugin, each)
    return nodes, plugin


@pytest.mark.parametrize("history", [True, False], ids=["revisions", "no-revisions"])
@pytest.mark.parametrize(
    ("changes", "evidence"),
    [
        ({"image": "rocm/k8s-device-plugin:1.31.0.9"}, "1.31.0.7"),
        ({"env": env(PULSE="30")}, ""),
    ],
    ids=["image", "env"],
)
def test_a_plugins_pods_keep_the_old_template(cluster, changes, evidence, history):
    _, plugin = pool(cluster, vendor="rocm")
    revise(cluster, plugin, history=history, **changes)
    cluster.finds("ondelete-not-rolled", [plugin], plugin, evidence)


def test_nothing_rolls_nvidias_driver_when_automatic_upgrades_are_off(cluster):
    operator = Operator(cluster)
    operator.policy["spec"]["driver"]["upgradePolicy"] = {"autoUpgrade": False}
    for i in range(3):
        operator.start(cluster.node(f"gpu-{i}", OPERATED, {GPU: 4}))
    driver = operator.sets["driver"]
    revise(cluster, driver, image="nvcr.io/nvidia/driver:570.86.15")
    cluster.finds("ondelete-not-rolled", [driver], driver, "550.144.03")


def test_a_mended_template_never_reaches_the_pod_that_cannot_pull_its_image(cluster):
    gpu = cluster.node("gpu-1", NVIDIA_PCI)
    plugin = cluster.plugin("nvidia", nodeSelector=NVIDIA_PCI, main={"image": "nvcr.io/plugn:v1"})
    cluster.pod(plugin, gpu, State("ImagePullBackOff"), 4 * HOUR)
    revise(cluster, plugin, image="nvcr.io/nvidia/k8s-device-plugin:v0.17.1")
    cluster.finds("ondelete-not-rolled", [plugin], cluster.app({GPU: 1}), "plugn")


def test_a_driver_upgrade_that_moves_from_node_to_node_is_healthy(cluster):
    operator = Operator(cluster)
    operator.policy["spec"]["driver"]["upgradePolicy"] = {"autoUpgrade": True}
    done = cluster.node("gpu-0", OPERATED | {UPGRADE: "upgrade-done"}, {GPU: 4})
    busy = cluster.cordoned("gpu-1", OPERATED | {UPGRADE: "pod-restart-required"}, {GPU: 0}, 4)
    queued = cluster.node("gpu-2", OPERATED | {UPGRADE: "upgrade-required"}, {GPU: 4})
    operator.start(queued)
    revise(cluster, operator.sets["driver"], 40, image="nvcr.io/nvidia/driver:570.86.15")
    operator.start(done, age=12)
    operator.start(busy, age=3, driver=State("hangs"), **AWAITS_DRIVER)
    cluster.app({GPU: 1}, [done, queued], age=4)
    cluster.is_healthy()


def test_a_driver_upgrade_that_waits_for_jobs_to_end_is_healthy(cluster):
    operator = Operator(cluster)
    policy = {"autoUpgrade": True, "waitForCompletion": {"podSelector": "app=model"}}
    operator.policy["spec"]["driver"]["upgradePolicy"] = policy
    gpu = cluster.cordoned("gpu-0", OPERATED | {UPGRADE: "wait-for-jobs-required"}, {GPU: 4})
    operator.start(gpu)
    revise(cluster, operator.sets["driver"], HOUR, image="nvcr.io/nvidia/driver:570.86.15")
    cluster.app({GPU: 4}, [gpu], "Job", age=2 * HOUR)
    cluster.is_healthy()


def test_an_ondelete_daemonset_whose_images_a_webhook_rewrote_is_healthy(cluster):
    _, plugin = pool(cluster)
    plugin["spec"]["updateStrategy"] = {"type": "OnDelete"}
    for each in cluster.all("Pod"):
        each["spec"]["containers"][0]["image"] = "mirror.invalid/nvidia/k8s-device-plugin:v0.17.1"
    cluster.is_healthy()


def budget(cluster, app, name="keep", allowed=0, **spec):
    healthy = sum(each["status"]["conditions"][1]["status"] == "True" for each in app.pods)
    status = {"currentHealthy": healthy, "expectedPods": len(app.pods)}
    status |= {"desiredHealthy": max(1, healthy - allowed), "disruptionsAllowed": allowed}
    status["conditions"] = [condition("DisruptionAllowed", allowed > 0, WEEKS)]
    spec = {"selector": app.top["spec"]["selector"]} | spec
    kind = "PodDisruptionBudget"
    return cluster.add(resource("policy/v1", kind, name, "ml", spec=spec, status=status))


BY_EXPRESSION = {"matchExpressions": [{"key": "app", "operator": "In", "values": ["model"]}]}


@pytest.mark.parametrize(
    "spec",
    [{"maxUnavailable": 0}, {"minAvailable": "100%", "selector": BY_EXPRESSION}],
    ids=["max-unavailable", "percentage"],
)
def test_a_budget_stops_an_aks_upgrade(cluster, spec):
    gpu = cluster.cordoned("gpu-0", NVIDIA_PCI, {GPU: 4})
    nodes, _ = pool(cluster, first=gpu)
    app = cluster.app({GPU: 1}, nodes, kind="StatefulSet")
    cluster.event(gpu, "Drain", "Eviction blocked by Too Many Requests (usually a pdb): model-0")
    cluster.finds("pdb-blocks-drain", [budget(cluster, app, **spec)], gpu)


def test_a_budget_stops_openshifts_machine_config_update(cluster):
    prefix = "machineconfiguration.openshift.io/"
    annotations = {
        prefix + "state": "Degraded",
        prefix + "desiredDrain": "drain-rendered-worker-b",
        prefix + "lastAppliedDrain": "uncordon-rendered-worker-a",
        prefix + "reason": "failed to drain node: gpu-0 after 1 hour",
    }
    gpu = cluster.cordoned("gpu-0", NVIDIA_PCI, {GPU: 4}, annotations=annotations)
    pool(cluster, first=gpu)
    app = cluster.app({}, [gpu], name="router")
    cluster.finds("pdb-blocks-drain", [budget(cluster, app, minAvailable=1)], gpu)


def test_a_budget_stops_karpenter_from_removing_a_node(cluster):
    disrupted = {"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}
    gpu = cluster.node("gpu-0", NVIDIA_PCI, {GPU: 4}, taints=[disrupted])
    gpu["metadata"] |= {"deletionTimestamp": ago(HOUR), "finalizers": ["karpenter.sh/termination"]}
    pool(cluster, first=gpu)
    app = cluster.app({GPU: 1}, [gpu])
    cluster.event(gpu, "FailedDraining", "Failed to drain node, 1 pods are waiting to be evicted")
    cluster.finds("pdb-blocks-drain", [budget(cluster, app, minAvailable=1)], gpu)


def test_a_budget_is_deeper_than_the_driver_manager_that_it_stops(cluster):
    gpu = cluster.cordoned("gpu-0", OPERATED, {GPU: 0}, capacity={GPU: 4})
    app = cluster.app({GPU: 1}, [gpu])
    log = f'error when evicting pods/"{name_of(app.pods[0])}" -n "ml" (will retry): {REFUSED}'
    paused = {key: "paused-for-driver-upgrade" for key in OPERATED if "deploy" in key}
    gpu["metadata"]["labels"] |= paused | {"nvidia.com/gpu.deploy.driver": "true"}
    driver = Operator(cluster).sets["driver"]
    cluster.pod(driver, gpu, State("hangs", "k8s-driver-manager", log))
    cluster.finds("pdb-blocks-drain", [budget(cluster, app, minAvailable=1)], gpu, REFUSED)


def test_a_budget_is_deeper_than_the_old_driver_pods_that_it_keeps(cluster):
    operator = Operator(cluster)
    gpu = cluster.cordoned("gpu-0", OPERATED | {UPGRADE: "drain-required"}, {GPU: 4})
    queued = cluster.node("gpu-1", OPERATED | {UPGRADE: "upgrade-required"}, {GPU: 4})
    for each in (gpu, queued):
        operator.start(each)
    revise(cluster, operator.sets["driver"], image="nvcr.io/nvidia/driver:570.86.15")
    app = cluster.app({GPU: 4}, [gpu, queued])
    cluster.finds("pdb-blocks-drain", [budget(cluster, app, minAvailable=2)], gpu)


def test_two_budgets_on_one_pod_refuse_every_eviction(cluster):
    gpu = cluster.cordoned("gpu-0", NVIDIA_PCI, {GPU: 4})
    nodes, _ = pool(cluster, first=gpu)
    app = cluster.app({GPU: 1}, nodes)
    budgets = [budget(cluster, app, name, 1, maxUnavailable=1) for name in ("chart", "platform")]
    cluster.event(gpu, "Drain", "This pod has more than one PodDisruptionBudget")
    finding = cluster.finds("pdb-blocks-drain", budgets, gpu)
    assert "ml/chart" in str(finding) and "ml/platform" in str(finding)


def test_a_tight_budget_that_only_stops_consolidation_is_healthy(cluster):
    nodes, _ = pool(cluster)
    budget(cluster, cluster.app({GPU: 1}, nodes[:1]), minAvailable=1)
    message = "Pdb prevents pod evictions (PodDisruptionBudget=[ml/keep])"
    cluster.event(nodes[0], "DisruptionBlocked", message, kind="Normal")
    cluster.is_healthy()


def test_a_drained_node_beside_a_tight_budget_is_healthy(cluster):
    nodes, _ = pool(cluster, first=cluster.cordoned("gpu-0", NVIDIA_PCI, {GPU: 4}))
    budget(cluster, cluster.app({GPU: 1}, nodes[1:]), minAvailable=1)
    cluster.is_healthy()


def test_a_drain_that_waits_for_a_replacement_to_start_is_healthy(cluster):
    gpu = cluster.cordoned("gpu-0", NVIDIA_PCI, {GPU: 4}, since=2)
    nodes, _ = pool(cluster, first=gpu)
    app = cluster.app({GPU: 1}, [gpu])
    app.top["spec"]["replicas"] = 2
    app.pods.append(cluster.pod(app.parent, nodes[1], State("hangs"), 2))
    status = budget(cluster, app, maxUnavailable=1)["status"]
    status["conditions"] = [condition("DisruptionAllowed", False, 2)]
    cluster.is_healthy()


REJECTIONS = {
    "stale-checkpoint": (
        "UnexpectedAdmissionError",
        f"Allocate failed due to requested number of devices unavailable for {GPU}. "
        "Requested: 1, Available: 0, which is unexpected",
    ),
    "odd-core-count": (
        "SMTAlignmentError",
        "SMT Alignment Error: requested 1 cpus not multiple cpus per core = 2",
    ),
    "sysctl": ("SysctlForbidden", 'forbidden sysctl: "net.core.somaxconn" not allowlisted'),
    "plugin-error": (
        "UnexpectedAdmissionError",
        "Allocate failed due to rpc error: code = Unknown desc = no binding pod found on node "
        "gpu-0, which is unexpected",
    ),
}


@pytest.mark.parametrize("case", REJECTIONS)
def test_the_kubelet_refuses_every_pod_of_a_deployment(cluster, case):
    reason, message = REJECTIONS[case]
    (gpu,), _ = pool(cluster, 1)
    app = cluster.app({GPU: 1}, [])
    app.top["spec"]["replicas"] = 1
    cluster.rejected(app, gpu, reason, message, range(HOUR, 0, -3))
    cluster.finds("kubelet-admission-rejected", [gpu, app.top], app, message[:40])


def test_a_job_pinned_to_a_full_node_has_used_up_its_retries(cluster):
    (gpu, _), _ = pool(cluster)
    cluster.app({GPU: 4}, [gpu], name="holder")
    app = cluster.app({GPU: 1}, [], "Job", nodeName="gpu-0")
    app.top["spec"] |= {"parallelism": 1, "backoffLimit": 2}
    message = f"Node didn't have enough resource: {GPU}, requested: 1, used: 4, capacity: 4"
    cluster.rejected(app, gpu, f"OutOf{GPU}", message, [12, 11, 10])
    failed = condition("Failed", True, 10, reason="BackoffLimitExceeded")
    app.top["status"] = {"failed": 3, "conditions": [failed]}
    cluster.finds("kubelet-admission-rejected", [gpu, app.top], app, message)


def test_a_bare_pod_was_refused_after_a_reboot_and_nothing_replaces_it(cluster):
    (gpu,), _ = pool(cluster, 1)
    app = cluster.app({GPU: 1}, [], "Job")
    cluster.rejected(app, gpu, "UnexpectedAdmissionError", NO_HEALTHY, [HOUR])
    cluster.objects.remove(app.top)
    refused = cluster.objects[-1]
    del refused["metadata"]["ownerReferences"]
    cluster.finds("kubelet-admission-rejected", [gpu, refused], refused, "no healthy devices")


@pytest.mark.parametrize("age", [5, 3 * 24 * HOUR])
def test_refused_pods_whose_deployment_has_recovered_are_healthy(cluster, age):
    (gpu,), _ = pool(cluster, 1)
    app = cluster.app({GPU: 1}, [gpu], age=age - 2)
    cluster.rejected(app, gpu, "UnexpectedAdmissionError", NO_HEALTHY, [age] * 4)
    cluster.is_healthy()


def test_a_refused_pod_whose_job_went_on_to_complete_is_healthy(cluster):
    (gpu,), _ = pool(cluster, 1)
    app = cluster.app({GPU: 1}, [gpu], "Job", age=50)
    app.pods[0]["status"] = {"phase": "Succeeded", "startTime": ago(50)}
    cluster.rejected(app, gpu, "UnexpectedAdmissionError", NO_HEALTHY, [51])
    app.top["status"] = {"succeeded": 1, "failed": 1}
    app.top["status"]["conditions"] = [condition("Complete", True, 20)]
    cluster.is_healthy()
