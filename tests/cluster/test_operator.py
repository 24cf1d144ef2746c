"""The operator under its own rights, with the real controllers. The tests play the kubelets."""

import pytest
import yaml

from tests.cluster.access import AuditLog, agent_account, operator_account
from tests.support import INVENTORY, ApiError, ControlPlane, node, pod, run_berth, wait_until
from tests.support.berth import Operator
from tests.support.data import data_path
from tests.support.fleets import gpu_fleet, wait_verdict
from tests.support.helm import CHART
from tests.support.objects import node_of
from tests.support.worker import condition

NS, AGENT, LABEL = "kube-system", "berth-default-agent", "berth.dev/fleet"
AMD_SOURCE = "https://github.com/ROCm/gpu-operator"
AMD_NODE = {"feature.node.kubernetes.io/amd-gpu": "true"}
GATE = "berth.dev/gpus-offered"


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    return AuditLog(tmp_path_factory.mktemp("audit"), NS)


@pytest.fixture(scope="module")
def shared_cluster(audit):
    with ControlPlane(
        controllers=True, kube_scheduler=True, apiserver_flags=audit.flags
    ) as cluster:
        yield cluster


def define(cluster, path):
    name = cluster.api.create(yaml.safe_load(path.read_text()))["metadata"]["name"]
    cluster.api.wait_established(name)


@pytest.fixture
def start(cluster, tmp_path):
    define(cluster, CHART / "crds/gpufleets.yaml")
    cluster.kubectl(
        "-n", NS, "delete", "pods", "--all", "--force"
    )  # made while the last test ended
    agent_account(cluster, tmp_path / "agent")
    account, started = operator_account(cluster, tmp_path / "operator"), []

    def start_one(*flags):
        started.append(Operator(account, "--agent-image=berth:1", "--settle-time=200ms", *flags))
        started[-1].wait_ready()
        return started[-1]

    yield start_one
    for each in started:
        print(each.log_text()[-20_000:])
        each.close()


@pytest.fixture
def amd(cluster, start):
    """Starts an operator for DeviceConfigs; returns a function that makes one."""
    define(cluster, data_path("hardware/crds/amd.com_deviceconfigs.yaml", AMD_SOURCE))
    start("--device-configs")
    metadata = {"name": "gpus", "namespace": NS}
    return lambda **spec: cluster.api.create(
        {
            "apiVersion": "amd.com/v1alpha1",
            "kind": "DeviceConfig",
            "metadata": metadata,
            "spec": spec,
        }
    )


def amd_verdict(api, *args, **named):
    return wait_verdict(api, *args, name="gpus", kind="DeviceConfig", **named)


def add_nodes(api, *names, **fields):
    for name in names:
        api.create(node(name, inventory=False, **fields))
        api.patch("Node", name, {"spec": {"taints": None}})


def daemon_set(api, name=AGENT, check=lambda _: True):
    return wait_until(
        lambda: (found := api.find("DaemonSet", name, NS)) and check(found) and found,
        f"the DaemonSet {name}",
    )


def container_of(found):
    (only,) = found["spec"]["template"]["spec"]["containers"]
    return only


def names(api, kind):
    return sorted(each["metadata"]["name"] for each in api.list(kind, NS))


def play_kubelets(api, *down):
    """One round: pods end and start, and are ready once their gate is open. The image
    berth:not-on-X never starts on the node X, nor any on the node "hopeless"."""
    for each in filter(node_of, api.list("Pod", NS)):
        name, gates = each["metadata"]["name"], each["spec"].get("readinessGates")
        if node_of(each) in down:
            continue
        if "deletionTimestamp" in each["metadata"]:
            api.delete("Pod", name, NS)
        elif node_of(each) in (
            "hopeless",
            each["spec"]["containers"][0]["image"].split("not-on-")[-1],
        ):
            continue
        elif condition(each, "Ready").get("status") != "True":
            is_open = not gates or bool(condition(each, GATE))
            states = {"ContainersReady": True, "Ready": is_open}
            status = {
                "phase": "Running",
                "conditions": [{"type": k, "status": str(v)} for k, v in states.items()],
            }
            path = api.resource("Pod").path(NS, name, "status")
            api.request("PATCH", path, {"status": status}, "application/strategic-merge-patch+json")


def run_until(api, reason, *down, name="default", kind="GPUFleet"):
    def look():
        play_kubelets(api, *down)
        fleet = {"status": {}} | api.get(kind, name, NS)
        found = condition(fleet, "Ready")
        return (
            found.get("reason") == reason
            and found["observedGeneration"] == fleet["metadata"]["generation"]
            and fleet
        )

    return wait_until(look, f"{name} to be {reason}")


def test_a_fleet_becomes_a_daemon_set_and_a_service_and_then_nothing_is_written(
    cluster, api, start, audit
):
    def writes():
        return [
            r
            for r in audit.records("berth-operator")
            if r["verb"] not in ("list", "watch") and r["objectRef"]["resource"] != "leases"
        ]

    add_nodes(api, "a", "b", gpus=2)
    first = start()
    api.create(
        gpu_fleet(
            resources={"requests": {"cpu": "0.5"}},
            kubeletDir="/k",
            topology={"enabled": True},
            extraArgs=["--interval=1m"],
        )
    )
    status = run_until(api, "Ready")["status"]
    assert {name: each["reason"] for name, each in status["components"].items()} == {
        "devicePlugin": "Running",
        "labeller": "Running",
        "exporter": "Running",
        "sharing": "Off",
        "scheduler": "NotInstalled",
        "webhook": "NotInstalled",
    }
    assert cluster.kubectl("get", "gpufleet").split()[8:14] == [
        "default",
        "Ready",
        "Ready",
        "2",
        "2",
        "2",
    ]
    cluster.kubectl("wait", "--for=condition=Ready", "gpufleet/default")
    made = daemon_set(api)
    assert container_of(made)["image"] == "berth:1"
    assert container_of(made)["args"][-2:] == ["--kubelet-dir=/k", "--interval=1m"]
    assert "--roles=device-plugin,labeller,exporter,topology" in container_of(made)["args"]
    assert (
        api.get("Service", "berth-default-metrics", NS)["spec"]["selector"]
        == made["spec"]["selector"]["matchLabels"]
    )
    assert first.metrics()['berth_fleet_ready{kind="GPUFleet",namespace="",name="default"}'] == 1

    daemon_set(api, check=lambda found: "berth.dev/last-good" in found["metadata"]["annotations"])
    wait_until(lambda: all(GATE in each["metadata"]["annotations"] for each in api.list("Node")))
    second = start()
    first.stop()
    second.wait_log("became the leader", timeout=10)  # well inside the lease
    before = writes()
    for count in range(3):
        passes = second.metrics()["berth_operator_passes_total"]
        api.patch("Node", "a", {"metadata": {"labels": {"poke": str(count)}}})
        wait_until(lambda p=passes: second.metrics()["berth_operator_passes_total"] > p)
    assert (
        writes() == before and second.metrics()['berth_operator_writes_total{result="done"}'] == 0
    )


def test_drift_is_mended(cluster, api, start):
    start()
    api.create(gpu_fleet())
    spec = daemon_set(api)["spec"]
    cluster.kubectl("-n", NS, "set", "image", f"daemonset/{AGENT}", "agent=other")
    daemon_set(api, check=lambda found: found["spec"] == spec)
    for patch in (
        {"template": {"spec": {"nodeSelector": {"no": "node"}}}},
        {"template": {"spec": {"tolerations": []}}},
        {"updateStrategy": {"type": "OnDelete"}},
        {"template": {"spec": {"containers": [{"name": "other", "image": "other"}]}}},
    ):
        api.patch("DaemonSet", AGENT, {"spec": patch}, NS)
        daemon_set(api, check=lambda found: found["spec"] == spec)
    api.delete("DaemonSet", AGENT, NS)
    daemon_set(api, check=lambda found: found["spec"] == spec)

    ports = api.get("Service", "berth-default-metrics", NS)["spec"]["ports"]
    api.patch("Service", "berth-default-metrics", {"spec": {"ports": [ports[0] | {"port": 1}]}}, NS)
    wait_until(lambda: api.get("Service", "berth-default-metrics", NS)["spec"]["ports"] == ports)


def test_the_exporter_goes_apart_comes_back_and_goes_away(api, start):
    def roles(name):
        return container_of(daemon_set(api, name))["args"][1]

    start()
    api.create(
        gpu_fleet(
            exporter={
                "upgradePolicy": {"upgradeStrategy": "OnDelete"},
                "serviceType": "NodePort",
                "port": 9500,
            },
            upgradePolicy={"maxUnavailable": 2},
        )
    )
    assert roles(AGENT) == "--roles=device-plugin,labeller"
    assert roles("berth-default-exporter") == "--roles=exporter"
    assert daemon_set(api)["spec"]["updateStrategy"]["rollingUpdate"] == {
        "maxUnavailable": 2,
        "maxSurge": 0,
    }
    assert daemon_set(api, "berth-default-exporter")["spec"]["updateStrategy"]["type"] == "OnDelete"
    service = wait_until(lambda: api.find("Service", "berth-default-metrics", NS))["spec"]
    assert (service["type"], service["ports"][0]["port"]) == ("NodePort", 9500)

    api.patch(
        "GPUFleet",
        "default",
        {"spec": {"exporter": {"upgradePolicy": None, "serviceType": "ClusterIP"}}},
    )
    wait_until(lambda: names(api, "DaemonSet") == [AGENT] and roles(AGENT).endswith("exporter"))
    wait_until(
        lambda: api.get("Service", "berth-default-metrics", NS)["spec"]["type"] == "ClusterIP"
    )
    api.patch("GPUFleet", "default", {"spec": {"exporter": {"enabled": False}}})
    wait_until(lambda: names(api, "Service") == [] and roles(AGENT).endswith("labeller"))


def test_what_the_api_server_refuses_is_in_the_status(api, start):
    start()
    with pytest.raises(ApiError, match="at most 40 letters"):
        api.create(gpu_fleet("a.b"))
    api.create(gpu_fleet(nodeSelector={'odd "key"': "x"}))
    wait_verdict(api, "ApplyFailed", "nodeSelector", "odd")
    api.patch("GPUFleet", "default", {"spec": {"nodeSelector": None}})
    wait_verdict(api, "Ready")


def test_two_fleets_do_not_fight_over_a_node(api, start):
    def pods():
        play_kubelets(api)
        return sorted(
            (node_of(p) or "", p["metadata"]["labels"][LABEL]) for p in api.list("Pod", NS)
        )

    add_nodes(api, "both", labels={"x": "1", "y": "1"})
    add_nodes(api, "own", labels={"y": "1"})
    start()
    api.create(gpu_fleet("a", nodeSelector={"x": "1"}))
    run_until(api, "Ready", name="a")
    api.create(gpu_fleet("b", nodeSelector={"y": "1"}))
    run_until(api, "NodeClaimedTwice", name="b")
    wait_verdict(api, "NodeClaimedTwice", "both belongs to GPUFleet a", of="Conflict", name="b")
    wait_verdict(api, "Ready", name="a")
    assert pods() == [("both", "a"), ("own", "b")]

    api.delete("GPUFleet", "a")
    wait_until(lambda: pods() == [("both", "b"), ("own", "b")] and not api.find("GPUFleet", "a"))
    run_until(api, "Ready", name="b")


def test_a_node_that_was_down_beforehand_is_named_when_it_stalls_a_rollout(api, start):
    add_nodes(api, "a", "b", "down")
    start()
    api.create(gpu_fleet())
    run_until(api, "Ready")
    not_ready = {"conditions": [{"type": "Ready", "status": "Unknown"}]}
    api.patch_status("Node", "down", not_ready)
    (lost,) = (p["metadata"]["name"] for p in api.list("Pod", NS) if node_of(p) == "down")
    api.patch_status("Pod", lost, not_ready, NS)
    wait_verdict(api, "NodesNotReady", "down: the node is not ready")

    api.patch("GPUFleet", "default", {"spec": {"image": "berth:2"}})
    wait_verdict(api, "Stalled", "down: the node is not ready", "raise it to 2")
    api.patch("GPUFleet", "default", {"spec": {"upgradePolicy": {"maxUnavailable": 2}}})
    assert (
        run_until(api, "NodesNotReady", "down")["status"]["components"]["devicePlugin"]["updated"]
        == 2
    )


def test_a_node_that_lost_its_gpus_beforehand_holds_up_no_rollout(api, start):
    add_nodes(api, "a", gpus=8)
    start()
    api.create(gpu_fleet())
    run_until(api, "Ready")
    wait_until(lambda: api.get("Node", "a")["metadata"]["annotations"].get(GATE) == "8")
    api.patch_status("Node", "a", {"allocatable": {"nvidia.com/gpu": "0"}})
    wait_until(lambda: GATE not in api.get("Node", "a")["metadata"].get("annotations", {}))
    api.patch("GPUFleet", "default", {"spec": {"image": "berth:2"}})
    run_until(api, "Ready")


def change(api, **spec):
    api.patch("GPUFleet", "default", {"spec": spec})


def play_until(api, check):
    return wait_until(lambda: play_kubelets(api) or check())


def is_last_good(api, image):
    return image in daemon_set(api)["metadata"]["annotations"].get("berth.dev/last-good", "")


ROLLS_BACK = {"autoRollback": True, "progressDeadlineSeconds": 1, "maxUnavailable": 2}


def test_a_node_that_never_worked_causes_no_rollback(api, start):
    add_nodes(api, "a", "b", "hopeless")
    start()
    api.create(gpu_fleet(upgradePolicy=ROLLS_BACK))
    play_until(api, lambda: is_last_good(api, "berth:1"))
    change(api, image="berth:2")
    play_until(api, lambda: is_last_good(api, "berth:2"))
    change(api, image="berth:not-on-b")
    assert "because of b:" in condition(run_until(api, "RolledBack"), "Ready")["message"]
    daemon_set(api, check=lambda found: container_of(found)["image"] == "berth:2")


def test_a_rollback_waits_for_shares_and_is_not_tried_again(api, start):
    api.create(node("a", gpus=1, slots=10))
    add_nodes(api, "b")
    start()
    api.create(gpu_fleet(upgradePolicy=ROLLS_BACK))
    play_until(api, lambda: is_last_good(api, "berth:1"))
    api.create(pod("sharer", gpumem=10, node="a"))
    change(api, image="berth:not-on-b", sharing={"enabled": True})
    play_until(
        api,
        lambda: (
            "waits for these pods to end: default/sharer" in str(api.get("GPUFleet", "default"))
        ),
    )
    assert "--slots=10" in container_of(daemon_set(api))["args"]
    api.delete("Pod", "sharer")
    run_until(api, "RolledBack")

    change(api, image="berth:2")
    play_until(api, lambda: is_last_good(api, "berth:2"))
    change(api, image="berth:not-on-b", sharing={"enabled": False})
    run_until(api, "RolledBack")
    rolled_back = daemon_set(api, check=lambda found: container_of(found)["image"] == "berth:2")
    play_until(
        api,
        lambda: (
            "Not yet ready" not in str(api.get("GPUFleet", "default"))
            and daemon_set(api)["status"]["numberReady"] == 2
        ),
    )
    wait_verdict(api, "RolledBack")
    assert daemon_set(api)["metadata"]["generation"] == rolled_back["metadata"]["generation"]


def test_waiting_for_shares_changes_no_pod(api, start):
    api.create(node("a", gpus=1, slots=10))
    api.create(pod("sharer", gpumem=10, node="a"))
    start()
    api.create(gpu_fleet(sharing={"enabled": True}, extraArgs=["--limiter=false"]))
    play_until(api, lambda: is_last_good(api, "berth:1"))
    change(api, sharing={"enabled": False})
    wait_until(lambda: "WaitingForPods" in str(api.get("GPUFleet", "default")))
    assert daemon_set(api)["metadata"]["generation"] == 1


def test_an_agent_that_can_no_longer_share_does_not_pass(api, start):
    api.create(node("a", gpus=1, slots=10))
    start()
    api.create(gpu_fleet(sharing={"enabled": True}, upgradePolicy={"progressDeadlineSeconds": 1}))
    play_until(
        api, lambda: api.get("Node", "a")["metadata"]["annotations"].get(GATE) == "1, shared"
    )
    change(api, image="berth:2")
    wait_until(lambda: all("deletionTimestamp" in each["metadata"] for each in api.list("Pod", NS)))
    api.patch("Node", "a", {"metadata": {"annotations": {INVENTORY: None}}})
    assert "can no longer be shared" in condition(run_until(api, "Stalled"), "Ready")["message"]


def test_a_node_whose_taint_drives_the_agent_off_is_cleaned(api, start):
    api.create(node("a", gpus=1))
    api.patch("Node", "a", {"spec": {"taints": None}})
    start()
    api.create(gpu_fleet(tolerations=[]))
    play_until(api, lambda: GATE in api.get("Node", "a")["metadata"]["annotations"])
    api.patch("Node", "a", {"spec": {"taints": [{"key": "k", "effect": "NoExecute"}]}})
    play_until(
        api,
        lambda: "berth.dev" not in str({**api.get("Node", "a")["metadata"], "managedFields": 0}),
    )


def test_what_is_somebody_elses_is_neither_replaced_nor_deleted(api, start):
    def service(name, **labels):
        metadata = {"name": name, "namespace": NS, "labels": labels}
        return api.create(
            {
                "apiVersion": "v1",
                "kind": "Service",
                "metadata": metadata,
                "spec": {"ports": [{"port": 1}]},
            }
        )

    theirs = [
        service("berth-default-metrics"),
        service("copy", **{LABEL: "default", "app.kubernetes.io/managed-by": "berth-operator"}),
    ]
    start()
    api.create(gpu_fleet())
    wait_verdict(api, "ApplyFailed", "Service berth-default-metrics", "somebody else's")
    assert [api.get("Service", each["metadata"]["name"], NS) for each in theirs] == theirs


def test_removing_fleets_ends_when_they_are_gone(cluster, api, start):
    start()
    api.create_all(map(gpu_fleet, "ab"))
    wait_verdict(api, "Ready", name="b")
    assert (
        run_berth("operator", "--remove-fleets", "--kubeconfig", cluster.kubeconfig).returncode == 0
    )
    assert api.list("GPUFleet") == [] and names(api, "DaemonSet") == []


def test_amds_example_gives_three_daemon_sets_and_names_what_is_ignored(api, amd):
    add_nodes(api, "a", labels=AMD_NODE, gpus=2, vendor="amd")
    add_nodes(api, "plain")
    spec = yaml.safe_load(
        data_path("hardware/samples/deviceconfig-example.yaml", AMD_SOURCE).read_text()
    )["spec"]
    amd(**spec)
    status = run_until(api, "OperatorReady", name="gpus", kind="DeviceConfig")["status"]
    assert (
        status["devicePlugin"]
        == status["metricsExporter"]
        == {"nodesMatchingSelectorNumber": 1, "desiredNumber": 1, "availableNumber": 1}
    )
    assert {
        name: container_of(daemon_set(api, name))["image"] for name in names(api, "DaemonSet")
    } == {
        "gpus-device-plugin": spec["devicePlugin"]["devicePluginImage"],
        "gpus-node-labeller": spec["devicePlugin"]["nodeLabellerImage"],
        "gpus-metrics-exporter": spec["metricsExporter"]["image"],
    }
    service = api.get("Service", "gpus-metrics-exporter", NS)["spec"]
    assert (service["type"], service["ports"][0]["port"], service["ports"][0]["nodePort"]) == (
        "NodePort",
        5000,
        32500,
    )
    ignored = condition({"status": status}, "FieldsIgnored")["message"]
    assert ignored == "berth does not act on spec.configManager, spec.testRunner"

    api.delete("DeviceConfig", "gpus", NS)
    wait_until(lambda: names(api, "DaemonSet") + names(api, "Service") == [])
    wait_until(lambda: LABEL not in api.get("Node", "a")["metadata"]["labels"])


ROLLING = {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 1, "maxSurge": 0}}


def test_the_device_plugins_policy_governs_the_labeller_and_not_the_exporter(api, amd):
    def wait_strategies(plugin, exporter):
        for name, wanted in {
            "device-plugin": plugin,
            "node-labeller": plugin,
            "metrics-exporter": exporter,
        }.items():
            daemon_set(
                api,
                f"gpus-{name}",
                lambda found, w=wanted: found["spec"]["updateStrategy"].items() >= w.items(),
            )

    def set_policy(section, **policy):
        api.patch("DeviceConfig", "gpus", {"spec": {section: {"upgradePolicy": policy}}}, NS)

    amd(
        metricsExporter={"enable": True, "podResourceAPISocketPath": "/k/pod-resources/"},
        devicePlugin={"devicePluginArguments": {"a": "b"}},
        driver={},
    )
    wait_strategies(ROLLING, ROLLING)
    for name, role in (
        ("device-plugin",) * 2,
        ("node-labeller", "labeller"),
        ("metrics-exporter", "exporter"),
    ):
        found = container_of(daemon_set(api, f"gpus-{name}"))
        assert (found["image"], found["args"][1]) == ("berth:1", f"--roles={role}")
    amd_verdict(
        api,
        "NotSupported",
        "spec.devicePlugin.devicePluginArguments, spec.driver",
        of="FieldsIgnored",
    )

    assert found["args"][-1] == "--kubelet-dir=/k"

    two = ROLLING | {"rollingUpdate": {"maxUnavailable": 2, "maxSurge": 0}}
    set_policy("devicePlugin", upgradeStrategy="RollingUpdate", maxUnavailable=2)
    wait_strategies(two, ROLLING)
    set_policy("metricsExporter", upgradeStrategy="OnDelete", maxUnavailable=2)
    wait_strategies(two, {"type": "OnDelete"})


def test_amds_daemon_sets_are_adopted_once_its_controller_has_gone(cluster, api, amd):
    labels = {"app.kubernetes.io/part-of": "amd-gpu", "control-plane": "controller-manager"}
    api.create(pod("amds-controller", labels=labels))
    add_nodes(api, "a", labels=AMD_NODE)
    policy = {"upgradeStrategy": "OnDelete"}
    made = amd(
        devicePlugin={
            "devicePluginImage": "amd/plugin:1",
            "enableNodeLabeller": False,
            "upgradePolicy": policy,
        }
    )
    api.patch(
        "DeviceConfig",
        "gpus",
        {"metadata": {"finalizers": ["amd.node.kubernetes.io/deviceconfig-finalizer"]}},
        NS,
    )
    owner = {
        "apiVersion": "amd.com/v1alpha1",
        "kind": "DeviceConfig",
        "name": "gpus",
        "uid": made["metadata"]["uid"],
        "controller": True,
    }
    selector = {"daemonset-name": "gpus"}
    template = {
        "metadata": {"labels": selector},
        "spec": {
            "initContainers": [{"name": "driver-init", "image": "busybox"}],
            "containers": [{"name": "theirs", "image": "amd/plugin:1"}],
        },
    }
    theirs = api.create(
        {
            "apiVersion": "apps/v1",
            "kind": "DaemonSet",
            "metadata": {"name": "gpus-device-plugin", "namespace": NS, "ownerReferences": [owner]},
            "spec": {"selector": {"matchLabels": selector}, "template": template},
        }
    )
    (running,) = wait_until(lambda: names(api, "Pod"))
    amd_verdict(api, "AMDControllerRunning", "default/amds-controller", of="Adopted")
    assert daemon_set(api, "gpus-device-plugin")["spec"] == theirs["spec"]
    api.create(gpu_fleet("younger"))
    wait_verdict(
        api, "NodeClaimedTwice", "a belongs to DeviceConfig", of="Conflict", name="younger"
    )
    api.delete("GPUFleet", "younger")
    play_until(api, lambda: not api.find("GPUFleet", "younger") and names(api, "Pod") == [running])

    api.delete("Pod", "amds-controller")
    fleet = run_until(api, "OperatorReady", name="gpus", kind="DeviceConfig")
    assert "until they are deleted" in condition(fleet, "Ready")["message"]
    ours = daemon_set(api, "gpus-device-plugin")
    assert ours["metadata"]["uid"] == theirs["metadata"]["uid"] and names(api, "Pod") == [running]
    assert "initContainers" not in ours["spec"]["template"]["spec"]

    # Nothing of the adoption is left to stand in the way of berth's own agent.
    api.patch("DeviceConfig", "gpus", {"spec": {"devicePlugin": {"devicePluginImage": None}}}, NS)
    swapped = daemon_set(
        api,
        "gpus-device-plugin",
        lambda found: found["metadata"]["generation"] > ours["metadata"]["generation"],
    )
    assert container_of(swapped)["name"] == "agent"
    assert [volume["name"] for volume in swapped["spec"]["template"]["spec"]["volumes"]] == [
        "host",
        "dev",
    ]
    api.delete("DeviceConfig", "gpus", NS)
    wait_until(lambda: not api.find("DeviceConfig", "gpus", NS))


def test_amds_lease_counts_until_it_lapses(api, amd):
    now = (
        api.create_namespace("amd") or api.get("Namespace", "amd")["metadata"]["creationTimestamp"]
    )
    spec = {
        "holderIdentity": "x",
        "leaseDurationSeconds": 3,
        "renewTime": now.replace("Z", ".000000Z"),
    }
    api.create(
        {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": "gpu.amd.com", "namespace": "amd"},
            "spec": spec,
        }
    )
    amd()
    amd_verdict(api, "AMDControllerRunning", "the Lease amd/gpu.amd.com", of="Adopted")
    amd_verdict(api, "Adopted", of="Adopted")
