"""`plan` and `why` on a live cluster, as an account that may only list."""

import re

import pytest

from tests.cluster.access import AuditLog, account
from tests.cluster.scenery import DRIVER, claim, mounts, storage_class
from tests.support import ControlPlane, as_yaml, container, node, pod, run_berth


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    return AuditLog(tmp_path_factory.mktemp("audit"))


@pytest.fixture(scope="module")
def shared_cluster(audit):
    with ControlPlane(apiserver_flags=audit.flags) as cluster:
        yield cluster


@pytest.fixture
def lister(cluster, audit, tmp_path):
    """Gives a way to run berth that may list these resources. It must not try anything else."""

    def lister(*resources):
        kubeconfig = account(cluster, tmp_path / "config", "lister", ["list"], resources or ["*"])
        return lambda *args, **more: run_berth(*args, "--kubeconfig", kubeconfig, **more)

    yield lister
    asked = audit.requests("lister") - {("get", None)}  # anyone may ask which APIs are served
    assert {verb for verb, _ in asked} == {"list"}


def by_name(result, field):
    return {entry["name"]: entry[field] for entry in result.json()["pods"]}


def job(parallelism, **fields):
    template = {"spec": pod("", restartPolicy="Never", **fields)["spec"]}
    spec = {"parallelism": parallelism, "completions": parallelism, "template": template}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "train"}, "spec": spec}


@pytest.mark.parametrize("command", ["plan", "why"])
def test_a_cluster_and_its_dump_give_the_same_answer(cluster, api, lister, command):
    api.create_namespace("team")
    api.create_all([node("a", gpus=2), node("b", gpus=4, inventory=False), node("c")])
    api.create_all([storage_class("fast", DRIVER), claim("data", "fast")])
    api.create_all(
        [
            pod("resident", gpus=3, node="b"),
            pod("share", gpumem=1000, volumes=mounts("data")),
            pod("pair", gpus=2, namespace="team", schedulerName="default-scheduler"),
            pod("huge", gpus=8),
        ]
    )
    berth = lister()
    live = berth(command, "-o", "json")
    dump = cluster.kubectl("get", "nodes,pods,pvc,storageclasses,namespaces", "-A", "-o", "yaml")
    saved = run_berth(command, "-o", "json", "-f", "-", stdin=dump)
    assert re.sub(r" --kubeconfig \S+", "", live.stdout) == saved.stdout
    assert (live.returncode, live.stderr) == (1, "")
    messages = by_name(live, "message")
    assert messages.keys() == {"share", "pair", "huge"}
    assert messages["huge"] == "0/3 nodes are available: 3 Insufficient nvidia.com/gpu."

    narrowed = berth(command, "-n", "team")
    assert narrowed.returncode == 0
    assert "pair" in narrowed.stdout and "huge" not in narrowed.stdout


def test_why_takes_one_pod(api, lister):
    api.create_all([node("a", gpus=1), pod("fits", gpus=1), pod("huge", gpus=8)])
    berth = lister()
    assert by_name(berth("why", "pod/fits", "-o", "json"), "feasibleNodes") == {"fits": ["a"]}
    missing = berth("why", "pod/absent")
    assert missing.returncode == 2 and "absent" in missing.stderr


def test_why_takes_a_live_deployment(api, lister):
    """Pods name only their ReplicaSet, whose name is the Deployment's and the template's hash."""
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-5d8f7c9b4", "uid": "1"}
    replica = pod("web-5d8f7c9b4-x2x2x", labels={"pod-template-hash": "5d8f7c9b4"})
    replica["metadata"]["ownerReferences"] = [owner | {"controller": True}]
    api.create_all([node("a"), replica, pod("web-other")])
    answer = lister()("why", "deployment/web", "-o", "json")
    assert by_name(answer, "feasibleNodes") == {"web-5d8f7c9b4-x2x2x": ["a"]}


def test_a_list_of_several_pages_is_read_to_its_end(api, lister):
    api.create(node("a", pods=511))
    api.create_all(pod(f"resident-{i}", node="a") for i in range(510))
    api.create_all(pod(f"waiting-{i}") for i in range(2))
    nodes = by_name(lister()("plan", "-o", "json"), "node")
    api.request("DELETE", "/api/v1/namespaces/default/pods?gracePeriodSeconds=0")
    assert sorted(nodes.values(), key=str) == [None, "a"]


@pytest.mark.parametrize(("parallelism", "status"), [(3, 0), (4, 1)])
def test_would_this_job_fit(api, lister, tmp_path, parallelism, status):
    api.create_all([node("a", gpus=2), node("b", gpus=2, inventory=False)])
    api.create(pod("resident", gpus=1, node="b"))
    manifest = tmp_path / "job.yaml"
    manifest.write_text(as_yaml([job(parallelism, gpus=1)]))
    answer = lister()("plan", "--live", "-f", manifest, "-o", "json")
    assert answer.returncode == status
    assert sorted(filter(None, by_name(answer, "node").values())) == ["a", "a", "b"]


def test_a_draft_gets_what_admission_would_give_it(api, lister):
    head = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    limits = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "3"}}]}
    api.create_all([node("a", cpu=4), pod("resident", containers=[container(cpu=2)], node="a")])
    api.create(head | {"metadata": {"name": "high"}, "value": 10})
    api.create(
        {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "x"}, "spec": limits}
    )
    draft = [job(1, priorityClassName="high")]
    answer = lister()("plan", "--live", "-f", "-", "-o", "json", stdin=draft)
    assert list(by_name(answer, "evicts").values()) == [["default/resident"]]


def test_files_replace_live_objects_of_the_same_name(api, lister):
    api.create_all([node("a", gpus=1), pod("pair", gpus=2)])
    answer = lister()("plan", "--live", "-f", "-", "-o", "json", stdin=[node("a", gpus=2)])
    assert by_name(answer, "node") == {"pair": "a"}


@pytest.mark.parametrize("command", ["plan", "why"])
def test_a_forbidden_kind_stops_only_the_pods_that_need_it(api, lister, command):
    term = {"topologyKey": "zone", "labelSelector": {}}
    term["namespaceSelector"] = {"matchLabels": {"env": "prod"}}
    shy = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    api.create_all([node("a"), storage_class("fast", DRIVER), claim("data", "fast")])
    api.create_all([pod("plain"), pod("stores", volumes=mounts("data")), pod("shy", affinity=shy)])

    answer = lister("nodes", "pods")(command, "-o", "json")
    assert answer.returncode == 1
    placed = by_name(answer, "node" if command == "plan" else "feasibleNodes")
    assert [name for name in placed if placed[name]] == ["plain"]
    messages = by_name(answer, "message")
    assert 'resources: ["persistentvolumeclaims"]' in messages["stores"]
    assert 'resources: ["namespaces"]' in messages["shy"]


def test_nothing_is_evicted_blind_to_the_budgets(api, lister):
    api.create_all([node("a", cpu=1), pod("resident", cpu=1, node="a")])
    api.create(pod("urgent", cpu=1, priorityClassName="system-cluster-critical"))
    (entry,) = lister("nodes", "pods")("plan", "-o", "json").json()["pods"]
    assert (entry["node"], entry["evicts"]) == (None, [])
    assert 'resources: ["poddisruptionbudgets"]' in entry["message"]


def test_there_is_no_answer_without_pods(lister):
    answer = lister("nodes")("why")
    assert (answer.returncode, answer.stdout) == (2, "")
    assert 'resources: ["pods"]' in answer.stderr


def test_without_nodes_no_pod_is_judged(api, lister):
    api.create_all([node("a"), pod("p")])
    answer = lister("pods")("why", "-o", "json")
    assert answer.returncode == 1
    assert 'resources: ["nodes"]' in by_name(answer, "message")["p"]
