"""`doctor`, `dump`, `why` and `dependents` with the rights that berth asks for, and with fewer."""

import pytest

from tests.cli.clinic import only_finding
from tests.cli.offline import resource
from tests.cluster.access import AuditLog, account, reader_account
from tests.support import ControlPlane, node, pod, run_berth

REFUSED = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no"}


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    return AuditLog(tmp_path_factory.mktemp("audit"))


@pytest.fixture(scope="module")
def shared_cluster(audit):
    with ControlPlane(apiserver_flags=audit.flags) as cluster:
        yield cluster


@pytest.fixture(autouse=True)
def stuck(api):
    api.create_namespace("team")
    api.create_all([node("a", gpus=1), pod("p", gpus=2, namespace="team")])
    api.create(resource("v1", "Secret", "s", "team", stringData={"key": "hunter2"}))
    api.patch_status("Pod", "p", {"conditions": [REFUSED]}, "team")


def test_the_shipped_role_is_enough_and_no_secret_is_read(cluster, audit, tmp_path):
    config = ["--kubeconfig", reader_account(cluster, tmp_path / "config", "reader")]
    report = run_berth("doctor", "-o", "json", *config).json()
    only_finding(report, "request-too-large", "Pod/team/p")
    assert report["unread"] == []
    assert run_berth("dump", tmp_path / "saved", *config).stderr == ""
    assert audit.verbs("reader") == {"list"}
    assert ("list", "configmaps") in audit.requests("reader")
    assert ("list", "secrets") not in audit.requests("reader")


def test_a_user_of_one_namespace_is_told_what_was_not_seen(cluster, api, tmp_path):
    config = ["--kubeconfig", reader_account(cluster, tmp_path / "config", "member", "team")]
    elsewhere = run_berth("doctor", *config)
    assert elsewhere.returncode == 2 and "name a namespace of yours with -n" in elsewhere.stderr

    api.create(resource("v1", "ResourceQuota", "q", "team", spec={"hard": {"pods": "1"}}))
    spec = {"template": {"spec": pod("", restartPolicy="Never")["spec"]}}
    job = api.create(resource("batch/v1", "Job", "j", "team", spec=spec))
    subject = {"kind": "Job", "apiVersion": "batch/v1"} | {
        field: job["metadata"][field] for field in ("name", "namespace", "uid")
    }
    event = {"involvedObject": subject, "reason": "FailedCreate", "message": "exceeded quota: q, "}
    api.create(resource("v1", "Event", "e", "team", **event))

    report = run_berth("doctor", "-n", "team", "-o", "json", *config).json()
    only_finding(report, "quota-exceeded", "ResourceQuota/team/q", "Job/team/j")
    partly, not_at_all = report["unread"]
    assert partly.startswith("only in the namespace team could berth list pods")
    assert not_at_all.startswith("berth may not list nodes")

    assert run_berth("dump", tmp_path / "saved", "-n", "team", *config).returncode == 0
    assert run_berth("doctor", "-f", tmp_path / "saved", "-o", "json").json() == report

    why = run_berth("why", "p", "-n", "team", *config)
    assert "cannot be judged" in why.stdout and "default" not in why.stdout
    assert "berth may not list nodes" in why.stderr


def dependents(*flags):
    result = run_berth("dependents", "-o", "json", *flags)
    answer = result.json()
    return result.returncode, [each["object"] for each in answer["dependents"]], answer["unread"]


def test_dependents_needs_only_the_shipped_role(cluster, api, audit, tmp_path):
    config = ["--kubeconfig", reader_account(cluster, tmp_path / "config", "leaver")]
    template = {"spec": pod("", gpumem=1000, restartPolicy="Never")["spec"]}
    spec = {"schedule": "@daily", "jobTemplate": {"spec": {"template": template}}}
    api.create(resource("batch/v1", "CronJob", "c", "team", spec=spec))
    assert dependents(*config) == (1, ["CronJob/team/c", "Pod/team/p"], [])
    assert dependents(*config, "--node", "a") == (1, ["CronJob/team/c"], [])
    assert dependents(*config, "-n", "default") == (0, [], [])
    assert audit.verbs("leaver") == {"list"}


def test_dependents_gives_no_all_clear_for_what_it_may_not_read(cluster, tmp_path):
    kinds = ["pods", "nodes", "deployments", "replicasets", "statefulsets", "daemonsets", "jobs"]
    config = ["--kubeconfig", account(cluster, tmp_path / "config", "partial", ["list"], kinds)]
    assert dependents(*config, "-n", "default") == (1, [], ["berth may not list cronjobs"])
