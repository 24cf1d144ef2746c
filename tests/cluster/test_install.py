"""The chart and the plain manifest, with real controllers. The tests play the kubelet's part."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from tests.support import (
    ALLOCATION,
    INVENTORY,
    Api,
    ApiError,
    ControlPlane,
    Scheduler,
    container,
    node,
    pod,
    wait_until,
)
from tests.support.helm import CHART, MANIFEST, HelmError, Release, render
from tests.support.objects import node_of
from tests.support.webhook import CONFIGURATION, denial, dry_run, free_address

HAMI = "hami.io/vgpu-devices-allocated"
RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}
STOPPING_SINCE = {}


@pytest.fixture(scope="module")
def shared_cluster():
    with ControlPlane(controllers=True, kube_scheduler=True) as cluster:
        yield cluster


@pytest.fixture(autouse=True)
def no_earlier_policies(api):
    """The API server enforces a policy for a moment after it is deleted."""
    probes = [node("probe", gpus=1), pod("probe", annotations={ALLOCATION: "[]"})]
    wait_until(lambda: not denial(lambda: [dry_run(api, probe) for probe in probes]))


@pytest.fixture
def client(cluster):
    with ExitStack() as stack:
        yield lambda token: stack.enter_context(closing(Api(cluster.server, cluster.ca, token)))


def has_stopped(terminating):
    """As soon as its preStop hook lets it."""
    hook = terminating["spec"]["containers"][0].get("lifecycle", {}).get("preStop", {})
    since = STOPPING_SINCE.setdefault(terminating["metadata"]["uid"], time.monotonic())
    return time.monotonic() >= since + hook.get("sleep", {}).get("seconds", 0)


def play_kubelet(api):
    """Pods start at once, and a Job's succeed. Returns them all."""
    pods = api.list("Pod")
    for each in filter(node_of, pods):
        name, namespace = each["metadata"]["name"], each["metadata"]["namespace"]
        try:
            if "deletionTimestamp" in each["metadata"]:
                if has_stopped(each):
                    api.delete("Pod", name, namespace)
            elif each["status"]["phase"] == "Pending":
                phase = "Succeeded" if each["spec"]["restartPolicy"] == "Never" else "Running"
                status = {"phase": phase, "conditions": [{"type": "Ready", "status": "True"}]}
                api.patch_status("Pod", name, status, namespace)
        except ApiError as error:
            assert error.status == 404  # a controller removed it first
    return pods


def add_node(api, **fields):
    api.create(node("only", labels={"kubernetes.io/os": "linux"}, **fields))
    api.patch("Node", "only", {"spec": {"taints": None}})


def wait_running(api, namespace, tag):
    def running():
        pods = [p for p in play_kubelet(api) if p["metadata"]["namespace"] == namespace]
        states = [(p["spec"]["containers"][0]["image"], p["status"]["phase"]) for p in pods]
        return states == [(f"localhost/berth:{tag}", "Running")] * 4

    wait_until(running, f"two schedulers and two operators of version {tag}")


def test_restricted_namespace_full_node_upgrade_and_uninstall(cluster, api):
    api.create_namespace("tight", RESTRICTED)
    add_node(api, cpu=4)
    release = Release(cluster, "tight")
    with pytest.raises(HelmError, match="kubectl label --overwrite namespace tight"):
        release.install()

    values = {f"{name}.resources.requests.cpu": 1 for name in ("scheduler", "operator")}
    release.install(values | {"fleet.enabled": False, "image.tag": "1"})
    wait_running(api, "tight", "1")
    api.create(pod("rival", cpu=1, schedulerName="default-scheduler"))
    api.wait_refused("rival")
    release.upgrade({"image.tag": "2"})
    wait_running(api, "tight", "2")

    with ThreadPoolExecutor() as pool:
        removal = pool.submit(release.uninstall, "--timeout=30s")
        wait_until(lambda: play_kubelet(api) and removal.done(), "the uninstall", 60)
        removal.result()
    for obj in render(release.values, "tight"):
        assert not api.find(obj["kind"], obj["metadata"]["name"], "tight"), obj


def test_installing_on_a_full_node_evicts_nothing(cluster, api):
    add_node(api, cpu=1)
    api.create(pod("resident", cpu=1, node="only"))
    Release(cluster, "late").install()
    for each in wait_until(lambda: api.list("Pod", "late")):
        refused = api.wait_refused(each["metadata"]["name"], "late")
        assert "preemptionPolicy=Never" in str(refused["status"]["conditions"])
    assert "deletionTimestamp" not in api.get("Pod", "resident")["metadata"]


def test_scheduler_alone_serves_namespaces_that_opt_in_and_outlasts_upgrades(
    cluster, api, tmp_path
):
    release = Release(cluster, "alone")
    release.install({"operator.enabled": False, "scheduler.names": ["gpus", "hami-scheduler"]})
    (deployment,) = api.list("Deployment")
    assert not api.list("GPUFleet") and not api.find("ClusterRole", "berth-agent")

    def kept():
        lease = api.get("Lease", "berth-scheduler", "alone")["spec"]
        return (
            lease.get("holderIdentity"),
            api.get("Secret", "berth-webhook", "alone").get("data"),
            api.get(CONFIGURATION, "berth")["webhooks"][0]["clientConfig"].get("caBundle"),
        )

    def scheduler_in(namespace):
        probe = pod("probe", gpus=1, namespace=namespace, schedulerName="default-scheduler")
        return dry_run(api, probe)["spec"]["schedulerName"]

    # The Deployment's flags and rights, but on loopback.
    address = free_address()
    flags = deployment["spec"]["template"]["spec"]["containers"][0]["args"][1:]
    flags = [flag.replace(":9443", address) for flag in flags]
    config = cluster.write_kubeconfig(tmp_path / "config", api.token("berth-scheduler", "alone"))
    with Scheduler(config, *flags) as scheduler:
        wait_until(lambda: all(kept()), "a leader, a certificate and a caBundle")
        before = kept()
        release.upgrade({"webhook.failurePolicy": "Fail", "image.tag": "2"})
        assert kept() == before
        assert len(scheduler.logs("made a certificate")) == 1
        assert not scheduler.logs("lost the lease; standing by")

        hook, _ = api.get(CONFIGURATION, "berth")["webhooks"]
        assert hook["failurePolicy"] == "Fail"
        hook["clientConfig"] = {"url": f"https://{address}/pods"}  # no Service leads to loopback
        api.patch(CONFIGURATION, "berth", {"webhooks": [hook | {"failurePolicy": "Ignore"}]})
        api.create_namespace("joined", {"berth.dev/webhook": "enabled"})
        wait_until(lambda: scheduler_in("joined") == "gpus", "the webhook to route")
        assert scheduler_in("default") == "default-scheduler"


def test_policies_and_rights_follow_the_namespace(cluster, api, client):
    api.create_all([node("a"), node("b")])
    api.create_namespace("amd")
    release = Release(cluster, "gpus")
    release.install({"deviceConfigs.enabled": True, "deviceConfigs.namespaces": ["amd", "gpus"]})
    assert api.get("GPUFleet", "default")["spec"]["sharing"]["enabled"] is False

    def write_inventory(by, value, on="a"):
        return denial(
            lambda: by.patch("Node", on, {"metadata": {"annotations": {INVENTORY: value}}})
        )

    def creating(record):
        return denial(lambda: dry_run(api, pod("p", annotations={record: "x"})))

    wait_until(lambda: "only berth may" in creating(ALLOCATION), "the policies")
    wait_until(lambda: "only berth's agent" in denial(lambda: dry_run(api, node("c", gpus=1))))
    assert creating(HAMI) == ""

    operator = client(api.token("berth-operator", "gpus"))
    for namespace in ("gpus", "amd"):
        spec = {"serviceAccountName": "berth-agent", "containers": [container()]}
        api.create(pod("agent", namespace=namespace, node="a", **spec))
        bound = {"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "agent"}}}
        path = api.resource("ServiceAccount").path(namespace, "berth-agent", "token")
        agent = client(api.request("POST", path, bound)["status"]["token"])
        assert write_inventory(agent, "[]") == ""
        assert "token names" in write_inventory(agent, "[]", on="b")
        assert "only berth's agent" in write_inventory(operator, "[{}]")
        assert write_inventory(operator, None) == ""

    def serving_in(namespace):
        metadata = {"name": "metrics", "namespace": namespace}
        service = {"kind": "Service", "metadata": metadata, "spec": {"ports": [{"port": 1}]}}
        return denial(lambda: dry_run(operator, service))

    assert serving_in("gpus") == serving_in("amd") == ""
    assert "forbidden" in serving_in("default")

    api.create(pod("saved", schedulerName="none"))
    release.upgrade({"policy.hamiAccounts": ["system:serviceaccount:hami:hami-scheduler"]})
    wait_until(lambda: "only berth may" in creating(HAMI), "HAMi's record to be guarded")
    client(api.token("berth-scheduler", "gpus")).bind("saved", "a", annotations={ALLOCATION: "[]"})

    with pytest.raises(HelmError, match="only the operator can clean up"):
        release.upgrade({"operator.enabled": False, "deviceConfigs.enabled": False})


def test_the_plain_manifest_applies_as_the_manual_says(cluster, api):
    cluster.apply(CHART / "crds")
    api.wait_established("gpufleets.berth.dev")
    cluster.apply(MANIFEST)
    assert api.find("GPUFleet", "default") and not api.list("Job")
    wait_until(lambda: len(api.list("Pod", "kube-system")) == 4, "the pods to be admitted")
