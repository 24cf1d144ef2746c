"""The chart's policies, on a control plane of their own. RBAC lets every account here do anything
to nodes and pods, so a refusal is the policy's."""

import json
from contextlib import ExitStack, closing
from itertools import count, product
from types import SimpleNamespace

import pytest
import yaml

from tests.cluster.access import account, agent_account, scheduler_account
from tests.node import numa
from tests.support import (
    ALLOCATION,
    INVENTORY,
    Api,
    ControlPlane,
    Scheduler,
    allocation,
    card_uuid,
    container,
    node,
    pod,
    wait_until,
    webhook,
)
from tests.support.webhook import denial

HAMI = "hami.io/vgpu-devices-allocated"
YUNIKORN = "yunikorn.apache.org"
RECORDS = pytest.mark.parametrize("record", [ALLOCATION, HAMI])
QUEUE = "berth.dev/queue"
WITH_QUEUE = pytest.mark.parametrize("record", [ALLOCATION, HAMI, QUEUE])
RESOURCES = ["pods", "pods/status", "pods/binding", "pods/eviction", "bindings"]
RESOURCES += ["nodes", "nodes/status", "noderesourcetopologies"]
NAMES = (f"pod-{number}" for number in count())


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    files = tmp_path_factory.mktemp("policy")
    with ControlPlane() as cluster, ExitStack() as stack:
        admin = cluster.api

        def client(token):
            return stack.enter_context(closing(Api(cluster.server, cluster.ca, token)))

        def client_of(kubeconfig):
            return client(yaml.safe_load(kubeconfig.read_text())["users"][0]["user"]["token"])

        admin.create_all([node("a", gpus=1), node("b", gpus=1), node("c", gpus=1)])
        scheduler = client_of(scheduler_account(cluster, files / "scheduler"))
        nodeless = client_of(agent_account(cluster, files / "agent"))
        subjects = [
            {"kind": "ServiceAccount", "name": name, "namespace": "kube-system"}
            for name in ("berth-scheduler", "berth-agent")
        ]
        admin.create(
            {
                "apiVersion": "rbac.authorization.k8s.io/v1",
                "kind": "ClusterRoleBinding",
                "metadata": {"name": "widened"},
                "roleRef": {"kind": "ClusterRole", "name": "user"},
                "subjects": subjects,
            }
        )
        user = client_of(account(cluster, files / "user", "user", ["*"], RESOURCES))
        hami = client_of(account(cluster, files / "hami", "hami", ["*"], RESOURCES))
        agent = client(webhook.agent_token(admin, "a"))
        webhook.install_policy(admin)
        yield SimpleNamespace(
            cluster=cluster,
            files=files,
            admin=admin,
            scheduler=scheduler,
            agent=agent,
            nodeless=nodeless,
            user=user,
            hami=hami,
        )


def new_pod(site, **fields):
    return site.admin.create(pod(next(NAMES), schedulerName="none", **fields))["metadata"]["name"]


def recorded_pod(site, record, on="a"):
    name = new_pod(site)
    site.scheduler.bind(name, on, annotations={record: "first"})
    return name


def annotate(api, kind, name, key, value, subresource=""):
    patch = {"metadata": {"annotations": {key: value}}}
    return denial(lambda: api.patch(kind, name, patch, subresource=subresource))


def annotations(site, kind, name):
    return site.admin.get(kind, name)["metadata"].get("annotations", {})


def bind(api, name, record, path):
    body = {"metadata": {"name": name, "annotations": {record: "x"}}, "target": {"name": "a"}}
    url = f"/api/v1/namespaces/default/{path.format(name)}"
    return denial(lambda: api.request("POST", url, body))


def evict(api, name, by="agent"):
    metadata = {"name": name, "labels": {"berth.dev/by": by} if by else {}}
    body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata}
    url = f"/api/v1/namespaces/default/pods/{name}/eviction"
    return denial(lambda: api.request("POST", url, body))


@RECORDS
@pytest.mark.parametrize("on", [None, "a"])
def test_no_pod_is_made_with_a_record(site, record, on):
    forged = pod("forged", node=on, annotations={record: ""})
    for api in (site.user, site.admin, site.scheduler, site.agent):
        assert f"the annotation {record}" in denial(lambda api=api: api.create(forged))


@WITH_QUEUE
@pytest.mark.parametrize("subresource", ["", "status"])
def test_record_is_not_added_changed_or_removed(site, record, subresource):
    bare, recorded = new_pod(site, node="a"), recorded_pod(site, record)
    for api in (site.user, site.admin, site.scheduler):
        for name, value in ((bare, "x"), (recorded, "x"), (recorded, None)):
            assert "only berth may" in annotate(api, "Pod", name, record, value, subresource)
    assert annotations(site, "Pod", recorded) == {record: "first"}


@WITH_QUEUE
@pytest.mark.parametrize("path", ["pods/{}/binding", "bindings"])
def test_only_the_scheduler_binds_with_a_record(site, record, path):
    name = new_pod(site)
    for api in (site.user, site.admin, site.agent):
        assert "only berth may" in bind(api, name, record, path)
    assert bind(site.scheduler, name, record, path) == ""
    assert annotations(site, "Pod", name) == {record: "x"}


def test_a_copied_queue_record_passes_only_on_a_pod_with_no_node(site):
    def create(on):
        copy = pod(next(NAMES), node=on, schedulerName="none", annotations={QUEUE: "root.a"})
        return denial(lambda: site.user.create(copy))

    assert create(None) == ""
    assert f"the annotation {QUEUE}" in create("a")


def test_all_else_is_left_to_users(site):
    name = recorded_pod(site, ALLOCATION, on="b")
    assert annotate(site.user, "Pod", name, "note", "x") == ""
    assert annotate(site.user, "Node", "b", "note", "x") == ""
    assert site.user.patch_status("Pod", name, {"phase": "Running"})["status"]["phase"] == "Running"
    saved = site.cluster.kubectl("get", "pod", name, "-o", "yaml")
    site.cluster.apply(saved)
    assert evict(site.user, name, by=None) == ""
    site.user.bind(new_pod(site), "b")


@pytest.mark.parametrize(
    ("place", "key"),
    [
        *product(["labels", "annotations"], [f"{YUNIKORN}/queue", f"{YUNIKORN}/app-id"]),
        *product(["labels"], ["queue", "applicationId", "spark-app-selector"]),
        *product(["annotations"], ["volcano.sh/queue-name", "scheduling.volcano.sh/queue-name"]),
    ],
)
def test_bound_pod_stays_in_its_queue_and_application(site, place, key):
    def change(name, value, subresource=""):
        patch = {"metadata": {place: {key: value}}}
        return denial(lambda: site.user.patch("Pod", name, patch, subresource=subresource))

    named, bare, foreign = next(NAMES), next(NAMES), new_pod(site, node="a")
    site.user.create_all([pod(named), pod(bare, node="a")])
    assert change(named, "a") == change(foreign, "a") == ""
    site.scheduler.bind(named, "a")
    for name, value in ((named, "b"), (named, None), (bare, "a")):
        for subresource in ("", "status"):
            assert f"{key} chooses the queue" in change(name, value, subresource)
    assert annotate(site.user, "Pod", named, "note", "x") == ""


def test_hami_accounts_can_be_let_write_their_own_record(site):
    name = new_pod(site)

    def allow(accounts):
        change = {"op": "replace", "path": "/spec/variables/0/expression", "value": accounts}
        policy = "validatingadmissionpolicy/berth-allocation"
        site.cluster.kubectl("patch", policy, "--type=json", "-p", json.dumps([change]))

    assert "only berth may" in annotate(site.hami, "Pod", name, HAMI, "x")
    allow("['system:serviceaccount:default:hami']")
    wait_until(lambda: not annotate(site.hami, "Pod", name, HAMI, "x"))
    assert "only berth may" in annotate(site.hami, "Pod", name, ALLOCATION, "x")
    assert "only berth may" in annotate(site.user, "Pod", name, HAMI, "y")
    allow("[]")


@pytest.mark.parametrize("subresource", ["", "status"])
def test_only_the_agent_writes_an_inventory(site, subresource):
    for api in (site.user, site.admin, site.scheduler):
        assert "only berth's agent" in annotate(api, "Node", "b", INVENTORY, "[]", subresource)
        assert "only berth's agent" in denial(lambda api=api: api.create(node("new", gpus=1)))
    assert annotate(site.agent, "Node", "a", INVENTORY, f"[{subresource}]", subresource) == ""
    assert annotations(site, "Node", "a")[INVENTORY] == f"[{subresource}]"


def test_only_an_administrator_removes_an_inventory(site):
    assert "only berth's agent" in annotate(site.user, "Node", "c", INVENTORY, None)
    assert annotate(site.admin, "Node", "c", INVENTORY, None) == ""
    assert INVENTORY not in annotations(site, "Node", "c")
    site.user.create(node("plain"))


def test_agent_does_its_work(site):
    taints = [{"key": "berth.dev/gpu-not-ready", "effect": "NoSchedule"}]
    changes = {"metadata": {"labels": {"gpu": "on"}}, "spec": {"taints": taints}}
    assert site.agent.patch("Node", "a", changes)["spec"]["taints"] == taints
    site.agent.patch("Node", "a", {"spec": {"taints": None}})
    site.agent.patch_status("Node", "a", {"conditions": [{"type": "GPUReady", "status": "True"}]})

    name = new_pod(site, node="a")
    for key in (ALLOCATION, HAMI, "hami.io/bind-phase"):
        assert annotate(site.agent, "Pod", name, key, "x") == ""
    assert annotate(site.agent, "Pod", name, ALLOCATION, None) == ""
    assert evict(site.agent, name) == ""
    assert site.admin.get("Pod", name)["metadata"]["deletionTimestamp"]


def test_agent_is_kept_to_its_node(site):
    own, other, unbound = new_pod(site, node="a"), new_pod(site, node="b"), new_pod(site)
    cases = [(site.agent, "b", other), (site.agent, "b", unbound), (site.nodeless, "a", own)]
    for api, node_name, name in cases:
        for subresource in ("", "status"):
            assert "token names" in annotate(api, "Node", node_name, INVENTORY, "[1]", subresource)
            assert "token names" in annotate(api, "Pod", name, ALLOCATION, "x", subresource)
        assert "evict only the pods" in evict(api, name)
        assert "must have the label" in evict(api, name, by=None)


def test_agent_writes_the_topology_of_its_node_alone(site):
    def create(api, name):
        version = "topology.node.k8s.io/v1alpha2"
        body = {"apiVersion": version, "kind": numa.KIND, "metadata": {"name": name}, "zones": []}
        return denial(lambda: api.create(body))

    name = site.admin.create(numa.definition())["metadata"]["name"]
    site.admin.wait_established(name)
    assert "token names" in create(site.agent, "b")
    assert "token names" in create(site.nodeless, "a")
    assert (create(site.agent, "a"), create(site.user, "b")) == ("", "")
    assert annotate(site.agent, numa.KIND, "a", "note", "x") == ""
    assert "token names" in annotate(site.agent, numa.KIND, "b", "note", "x")


@pytest.mark.parametrize(
    ("kind", "subresource", "patch"),
    [
        ("Node", "", {"spec": {"unschedulable": True}}),
        ("Node", "", {"metadata": {"finalizers": ["example.com/keep"]}}),
        ("Node", "status", {"status": {"allocatable": {"cpu": "1"}}}),
        ("Pod", "", {"metadata": {"labels": {"app": "other"}}}),
        ("Pod", "", {"metadata": {"annotations": {"added": "x"}}}),
        ("Pod", "", {"metadata": {"annotations": {"kept": None}}}),
        ("Pod", "", {"spec": {"activeDeadlineSeconds": 1}}),
        ("Pod", "status", {"status": {"phase": "Failed"}}),
    ],
)
def test_agent_changes_nothing_else(site, kind, subresource, patch):
    name = "a" if kind == "Node" else new_pod(site, node="a", annotations={"kept": "x"})
    said = denial(lambda: site.agent.patch(kind, name, patch, subresource=subresource))
    assert "an agent may change only" in said


def test_share_is_routed_and_bound_and_its_saved_manifest_runs_again(site):
    api, address = site.admin, webhook.free_address()
    webhook.install_webhook(api, address)
    share = pod(
        "share",
        schedulerName="default-scheduler",
        containers=[container(limits={"nvidia.com/gpumem": 3000})],
        nodeSelector={"kubernetes.io/hostname": "b"},
    )
    expected = [{"container": "main", "uuid": card_uuid("b", 0), "memoryMiB": 3000, "cores": 0}]
    with Scheduler(site.files / "scheduler", "--webhook-listen", address):
        webhook.wait_routing(api)
        site.user.create(share)
        saved = api.wait_bound("share")
        assert allocation(saved) == expected

        api.delete("Pod", "share")
        del saved["metadata"]["resourceVersion"], saved["spec"]["nodeName"]
        assert allocation(site.user.create(saved)) == []
        assert allocation(api.wait_bound("share")) == expected
    api.delete(webhook.CONFIGURATION, "berth")
