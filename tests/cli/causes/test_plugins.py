"""The device plugin is absent, withdraws cards, names them otherwise, or does not share them."""

import pytest

from tests.cli.causes.stacks import (
    AMD_PCI,
    AWAITS_DRIVER,
    DEPLOY,
    GAUDI_PCI,
    GKE_L4,
    GPU,
    HOUR,
    INTEL_PCI,
    NVIDIA_PCI,
    NVIDIA_PLUGIN,
    OPERATED,
    WEEKS,
    Cluster,
    Operator,
    State,
    affinity,
    env,
    taint,
    tolerate,
)
from tests.cli.clinic import doctor, ref
from tests.cli.offline import node_term, resource
from tests.support.objects import container

I915 = "gpu.intel.com/i915"
MIG = "nvidia.com/mig-1g.10gb"
CHOICE = "nvidia.com/device-plugin.config"
SLICES = f"""\
version: v1
sharing:
  timeSlicing:
    resources:
    - name: {GPU}
      replicas: 4
"""
UNSHARED = {f"{GPU}.count": "1", f"{GPU}.replicas": "1", f"{GPU}.sharing-strategy": "none"}


@pytest.fixture
def cluster():
    return Cluster()


def served(cluster, vendor, labels, offers, capacity=None, log="", **fields):
    """A node whose plugin runs, and that plugin's pod."""
    gpu = cluster.node("gpu-1", labels, offers, capacity)
    plugin = cluster.plugin(vendor, nodeSelector=dict([next(iter(labels.items()))]), **fields)
    return gpu, cluster.pod(plugin, gpu, State("runs", log=log), WEEKS)


@pytest.mark.parametrize(
    ("vendor", "name", "labels", "key"),
    [
        ("nvidia", GPU, {"kubernetes.azure.com/accelerator": "nvidia"}, "sku"),
        ("nvidia", GPU, {"karpenter.k8s.aws/instance-gpu-manufacturer": "nvidia"}, "team"),
        ("nvidia", GPU, {"node.kubernetes.io/instance-type": "p4d.24xlarge"}, "training"),
        ("rocm", "amd.com/gpu", AMD_PCI, "amd.com/gpu"),
        ("gaudi", "habana.ai/gaudi", GAUDI_PCI, "dedicated"),
    ],
    ids=["aks", "karpenter", "eks", "rocm", "gaudi"],
)
def test_a_taint_keeps_the_plugin_off_a_pool(cluster, vendor, name, labels, key):
    nodes = [cluster.node(f"gpu-{i}", labels, taints=[taint(key)]) for i in range(2)]
    plugin = cluster.plugin(vendor)
    cluster.pod(plugin, cluster.cpu_node)
    app = cluster.app({name: 1}, tolerations=tolerate(key))
    cluster.finds("device-plugin-not-scheduled", [plugin, *nodes], app, key)


def test_the_charts_affinity_wants_labels_that_nothing_sets(cluster):
    gpu = cluster.node("gpu-1", {"node.kubernetes.io/instance-type": "g4dn.xlarge"})
    terms = [node_term(key, "In", "true") for key in (*NVIDIA_PCI, f"{GPU}.present")]
    plugin = cluster.plugin("nvidia", affinity=affinity(*terms))
    cluster.finds("device-plugin-not-scheduled", [plugin, gpu], cluster.app({GPU: 1}), "present")


def test_intels_plugin_selects_a_label_whose_rule_was_never_installed(cluster):
    gpu = cluster.node("gpu-1", {"feature.node.kubernetes.io/pci-0300_8086.present": "true"})
    plugin = cluster.plugin("intel", nodeSelector=INTEL_PCI)
    app = cluster.app({I915: 1})
    finding = cluster.finds("device-plugin-not-scheduled", [plugin, gpu], app, *INTEL_PCI)
    assert "label node cpu-1" not in finding["fix"]


def test_a_taint_keeps_the_labeller_off_so_the_operator_never_sees_the_node(cluster):
    gpu = cluster.node(
        "gpu-1", {"node.kubernetes.io/instance-type": "g5.xlarge"}, taints=[taint("team")]
    )
    worker = container("worker", image="registry.k8s.io/nfd/node-feature-discovery:v0.17.3")
    labeller = cluster.daemonset("node-feature-discovery-worker", [worker])
    cluster.pod(labeller, cluster.cpu_node)
    Operator(cluster)
    app = cluster.app({GPU: 1}, tolerations=tolerate("team"))
    cluster.finds("device-plugin-not-scheduled", [labeller, gpu], app, "team")


@pytest.mark.parametrize(
    ("operand", "label", "value"),
    [
        ("plugin", "device-plugin", "false"),
        ("plugin", "device-plugin", "paused-for-mig-change"),
        ("driver", "driver", "false"),
    ],
)
def test_a_deploy_label_keeps_an_operand_off_the_node(cluster, operand, label, value):
    gpu = cluster.node("gpu-1", OPERATED | {DEPLOY + label: value})
    operator = Operator(cluster)
    unserved = {"validator": State("crashes", "plugin-validation")}
    operator.start(gpu, skip=[operand], **(AWAITS_DRIVER if operand == "driver" else unserved))
    app = cluster.app({GPU: 1})
    cluster.finds("device-plugin-not-scheduled", [gpu, operator.sets[operand]], app, DEPLOY + label)


def test_a_taint_keeps_a_dra_driver_off_the_node(cluster):
    gpu = cluster.node("gpu-1", NVIDIA_PCI, taints=[taint("team")])
    plugin = cluster.plugin("dra", nodeSelector=NVIDIA_PCI)
    app = cluster.dra_app(tolerations=tolerate("team"))
    cluster.finds("device-plugin-not-scheduled", [gpu, plugin], app, "team")


WITHDRAWN = {
    "rocm-without-logs": ("rocm", AMD_PCI, "amd.com/gpu", 6, 8, ""),
    "gaudi": ("gaudi", GAUDI_PCI, "habana.ai/gaudi", 7, 8, ""),
    "every-card": (
        "gke",
        GKE_L4,
        GPU,
        0,
        1,
        "XidCriticalError: Xid=79 on Device=nvidia0, uuid=GPU-75, the device will go unhealthy.",
    ),
    "mig": (
        "nvidia",
        NVIDIA_PCI,
        MIG,
        0,
        7,
        "XidCriticalError: Xid=48 on Device=MIG-1c; marking device as unhealthy.",
    ),
}


@pytest.mark.parametrize("case", WITHDRAWN)
def test_a_plugin_has_withdrawn_cards(cluster, case):
    vendor, labels, name, left, total, log = WITHDRAWN[case]
    gpu, plugin = served(cluster, vendor, labels, {name: left}, {name: total}, log)
    app = cluster.app({name: 1}, [gpu] * left + [None])
    cluster.finds("device-unhealthy", [gpu, plugin], app, log or str(total))


def test_a_withdrawn_card_takes_all_of_its_time_slices(cluster):
    labels = NVIDIA_PCI | {f"{GPU}.count": "2", f"{GPU}.replicas": "4"}
    gpu, plugin = served(cluster, "nvidia", labels, {GPU: 4}, {GPU: 8})
    cluster.finds("device-unhealthy", [gpu, plugin], cluster.app({GPU: 1}, [gpu] * 4 + [None]))


def test_a_lost_card_is_deeper_than_the_refusals_it_causes(cluster):
    log = "XidCriticalError: Xid=79 on Device=GPU-75; marking device as unhealthy."
    gpu, plugin = served(cluster, "nvidia", NVIDIA_PCI, {GPU: 3}, {GPU: 4}, log)
    app = cluster.app({GPU: 1}, [])
    app.top["spec"]["replicas"] = 1
    message = (
        "Allocate failed due to device plugin GetPreferredAllocation rpc failed with err: "
        "error creating nvml.Device 3: nvml: GPU is lost, which is unexpected"
    )
    cluster.rejected(app, gpu, "UnexpectedAdmissionError", message, [3, 2, 1])
    cluster.finds("device-unhealthy", [gpu, plugin], app, "Xid=79")


MISNAMED = {
    "renamed-slices": ("nvidia", NVIDIA_PCI, {f"{GPU}.shared": 8, GPU: 0}, GPU),
    "another-mig-profile": ("nvidia", NVIDIA_PCI, {MIG: 7}, "nvidia.com/mig-1g.5gb"),
    "single-mig-strategy": (
        "nvidia",
        NVIDIA_PCI | {"nvidia.com/mig.strategy": "single", f"{GPU}.product": "A100-MIG-1g.10gb"},
        {GPU: 7},
        MIG,
    ),
    "intel-xe": ("intel", INTEL_PCI, {"gpu.intel.com/xe": 1}, I915),
    "amd-partitions": ("rocm", AMD_PCI, {"amd.com/cpx_nps4": 64}, "amd.com/gpu"),
    "another-vendor": ("rocm", AMD_PCI, {"amd.com/gpu": 8}, GPU),
    "typo": ("nvidia", NVIDIA_PCI, {GPU: 4}, "nvidia.com/gpus"),
    "hami-renamed": ("hami", {"gpu": "on"}, {"nvidia.com/vgpu": 10}, GPU),
}


@pytest.mark.parametrize("case", MISNAMED)
def test_the_cards_go_by_another_name(cluster, case):
    vendor, labels, offers, asked = MISNAMED[case]
    served(cluster, vendor, labels, offers)
    app = cluster.app({asked: 1}, kind="StatefulSet")
    cluster.finds("resource-name-mismatch", [app.top, *app.pods], app, next(iter(offers)))


def with_manager(default=""):
    """What NVIDIA's chart adds to the plugin when it is given the ConfigMap "sharing"."""
    manager = container(
        "nvidia-device-plugin-sidecar",
        image=NVIDIA_PLUGIN,
        command=["config-manager"],
        env=env(NODE_LABEL=CHOICE, DEFAULT_CONFIG=default, FALLBACK_STRATEGIES="named,single"),
        volumeMounts=[{"name": "available-configs", "mountPath": "/available-configs"}],
    )
    return {
        "sidecars": [manager],
        "main": {"env": env(CONFIG_FILE="/config/config.yaml")},
        "volumes": [{"name": "available-configs", "configMap": {"name": "sharing"}}],
    }


def finds_no_sharing(cluster, gpu, culprits, evidence="4 replicas"):
    app = cluster.app({GPU: 1}, [gpu, None, None])
    cluster.finds("sharing-config-not-applied", [gpu, *culprits], app, evidence)


@pytest.mark.parametrize(
    "text",
    [
        SLICES,
        SLICES.replace("timeSlicing", "mps"),
        '{"version":"v1","sharing":{"timeSlicing":'
        '{"resources":[{"name":"nvidia.com/gpu","replicas":4}]}}}',
    ],
    ids=["time-slicing", "mps", "json"],
)
def test_a_plain_plugin_does_not_mount_the_configuration(cluster, text):
    gpu, _ = served(cluster, "nvidia", NVIDIA_PCI, {GPU: 1})
    finds_no_sharing(cluster, gpu, [cluster.config_map("sharing", "kube-system", {"any": text})])


@pytest.mark.parametrize("namespace", ["gpu-operator", "default"])
def test_the_cluster_policy_does_not_name_the_configuration(cluster, namespace):
    gpu = cluster.node("gpu-1", OPERATED | UNSHARED, {GPU: 1})
    operator = Operator(cluster)
    operator.start(gpu)
    config = cluster.config_map("sharing", namespace, {"any": SLICES})
    finds_no_sharing(cluster, gpu, [config, operator.policy])


def test_the_nodes_label_names_a_key_that_does_not_exist(cluster):
    gpu = cluster.node("gpu-1", NVIDIA_PCI | UNSHARED | {CHOICE: "tesla-t4"}, {GPU: 1})
    plugin = cluster.plugin("nvidia", nodeSelector=NVIDIA_PCI, **with_manager("whole"))
    log = "specified config tesla-t4 does not exist"
    cluster.pod(plugin, gpu, State("crashes", "nvidia-device-plugin-sidecar", log))
    config = cluster.config_map("sharing", "kube-system", {"t4": SLICES, "whole": "version: v1"})
    finds_no_sharing(cluster, gpu, [config], "tesla-t4")


def test_the_plugin_was_not_restarted_after_its_configuration_changed(cluster):
    gpu, plugin = served(cluster, "nvidia", NVIDIA_PCI | UNSHARED, {GPU: 1}, **with_manager("any"))
    config = cluster.config_map("sharing", "kube-system", {"any": SLICES}, WEEKS)
    finds_no_sharing(cluster, gpu, [config, plugin])


def test_hamis_settings_name_another_node(cluster):
    volumes = [{"name": "deviceconfig", "configMap": {"name": "hami-device-plugin"}}]
    gpu, _ = served(cluster, "hami", {"gpu": "on"}, {GPU: 1}, volumes=volumes)
    default = {"device-config.yaml": "nvidia:\n  deviceSplitCount: 1\n"}
    cluster.config_map("hami-scheduler-device", "kube-system", default)
    text = '{"nodeconfig": [{"name": "gpu1", "devicesplitcount": 10}]}'
    config = cluster.config_map("hami-device-plugin", "kube-system", {"config.json": text})
    finds_no_sharing(cluster, gpu, [config], "gpu1")


def test_time_slicing_on_one_node_and_whole_cards_on_another_are_healthy(cluster):
    shared = cluster.node("gpu-1", NVIDIA_PCI | {CHOICE: "t4", f"{GPU}.replicas": "4"}, {GPU: 4})
    whole = cluster.node("gpu-2", NVIDIA_PCI | UNSHARED, {GPU: 1})
    plugin = cluster.plugin("nvidia", nodeSelector=NVIDIA_PCI, **with_manager("whole"))
    cluster.config_map("sharing", "kube-system", {"t4": SLICES, "whole": "version: v1"})
    for each in (shared, whole):
        cluster.pod(plugin, each)
    cluster.app({GPU: 1}, [shared, shared, whole])
    cluster.is_healthy()


@pytest.mark.parametrize(
    ("offers", "capacity"),
    [({MIG: 7, GPU: 0}, {}), ({MIG: 7, GPU: 0}, {GPU: 1}), ({f"{GPU}.shared": 4, GPU: 0}, {})],
    ids=["mig", "mig-with-the-old-capacity", "renamed-slices"],
)
def test_cards_in_use_under_another_name_are_healthy(cluster, offers, capacity):
    gpu, _ = served(cluster, "nvidia", NVIDIA_PCI | {f"{GPU}.count": "1"}, offers, capacity)
    cluster.app({next(iter(offers)): 1}, [gpu, gpu])
    cluster.is_healthy()


def test_an_applications_own_xid_is_healthy(cluster):
    log = "I0302 11:20:00.1 1 health.go:159] Skipping event {EventType:8 EventData:31}: Xid=31"
    gpu, _ = served(cluster, "nvidia", NVIDIA_PCI, {GPU: 2}, log=log)
    cluster.app({GPU: 1}, [gpu])
    cluster.is_healthy()


def test_a_node_served_by_dra_in_place_of_the_plugin_is_healthy(cluster):
    gpu = cluster.node("gpu-1", OPERATED | {DEPLOY + "device-plugin": "false"})
    Operator(cluster).start(gpu, skip=["plugin"])
    cluster.pod(cluster.plugin("dra", nodeSelector=NVIDIA_PCI), gpu)
    pool = {"name": "gpu-1", "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": "gpu.nvidia.com", "nodeName": "gpu-1", "pool": pool}
    spec["devices"] = [{"name": "gpu-0"}]
    cluster.add(resource("resource.k8s.io/v1", "ResourceSlice", "gpu-1-a", spec=spec), HOUR, gpu)
    cluster.is_healthy()


def test_a_control_plane_node_with_a_display_card_is_healthy(cluster):
    cluster.node("cp-1", NVIDIA_PCI, taints=[taint("node-role.kubernetes.io/control-plane", "")])
    gpu, _ = served(cluster, "nvidia", NVIDIA_PCI, {GPU: 2})
    cluster.app({GPU: 1}, [gpu])
    cluster.is_healthy()


def test_cards_withdrawn_on_two_nodes_are_both_named(cluster):
    plugin = cluster.plugin("nvidia", nodeSelector=NVIDIA_PCI)
    nodes = [cluster.node(f"gpu-{n}", NVIDIA_PCI, {GPU: n}, {GPU: 8}) for n in (6, 7)]
    for each in nodes:
        cluster.pod(plugin, each)
    cluster.app({GPU: 8}, kind="Job")
    findings = doctor(cluster.objects)["findings"]
    assert {finding["cause"] for finding in findings} == {"device-unhealthy"}
    assert set(map(ref, nodes)) <= {name for each in findings for name in each["culprits"]}
