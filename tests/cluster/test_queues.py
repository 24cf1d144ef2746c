"""Queues on a real API server, with the real controllers."""

import pytest

from tests.cluster.tenants import bound, evicted, named, start, wait_bound, worker
from tests.support import ControlPlane, node, node_of, refusal, wait_until
from tests.support.live import finish, settle, wait_refusal
from tests.support.queues import config, queue, queue_file, queued, queues, submitted_by

__all__ = ["start"]

BAD_FILE = "partitions:\n- name: default\n  queues:\n  - name: root\n    submitacls: '*'\n"


@pytest.fixture(scope="module")
def shared_cluster():
    with ControlPlane(controllers=True) as cluster:
        yield cluster


def asking(path, count, **fields):
    return [queued(worker(f"{path}{i}", **fields), path) for i in range(count)]


def rewrite(api, text):
    api.patch("ConfigMap", "berth-config", {"data": {"queues.yaml": text}}, "kube-system")


def halves(*others):
    """Two queues that are each guaranteed two cards, and wait a moment before they reclaim."""
    terms = {"guaranteed": 2, "properties": {"preemption.delay": "1s"}}
    return [node("n", cpu=1, gpus=4), queues(queue("a", **terms), queue("b", **terms), *others)]


def test_a_queue_takes_back_its_guarantee_and_keeps_it(api, start):
    borrower = queued(worker("b"), "b")
    labels = borrower["metadata"]["labels"]
    template = {"metadata": {"labels": labels}, "spec": borrower["spec"]}
    spec = {"replicas": 4, "selector": {"matchLabels": labels}, "template": template}
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": "b"}, "spec": spec}
    clock = queue("clock", guaranteed={"vcore": 1}, properties={"preemption.delay": "2s"})
    berth = start(*halves(clock, queue("filler")), owner)
    wait_bound(api, "b-", 4)

    api.create_all(asking("a", 4))
    wait_bound(api, "a", 2)
    wait_until(lambda: sum(bool(refusal(p)) for p in named(api, "b-")) == 2, "b's new pods")

    # By the time that this pod has sat out its delay, the remade ones have sat out theirs.
    api.create(queued(worker("filler", gpus=None, cpu=1), "filler"))
    api.wait_bound("filler")
    api.create(queued(worker("clock", gpus=None, cpu=1), "clock"))
    api.wait_bound("clock")

    assert (len(bound(api, "a")), len(bound(api, "b-"))) == (2, 2)
    berth.wait_log("evicted", pod="default/filler")
    assert [name[0] for name in evicted(berth)] == ["b", "b", "f"]
    api.delete("ReplicaSet", "b")
    wait_until(lambda: not named(api, "b-"))


def test_reclaim_respects_a_disruption_budget(api, start):
    berth = start(*halves(), *asking("b", 4, labels={"app": "b"}))
    wait_bound(api, "b", 4)
    ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    for name in bound(api):
        api.patch_status("Pod", name, ready)
    kind = "PodDisruptionBudget"
    spec = {"minAvailable": 3, "selector": {"matchLabels": {"app": "b"}}}
    api.create({"apiVersion": "policy/v1", "kind": kind, "metadata": {"name": "b"}, "spec": spec})
    wait_until(lambda: api.get(kind, "b")["status"]["disruptionsAllowed"] == 1)

    api.create_all(asking("a", 2))
    wait_bound(api, "a", 1)
    wait_until(lambda: api.get(kind, "b")["status"]["currentHealthy"] == 3)
    settle(api)
    assert len(evicted(berth)) == 1

    api.patch(kind, "b", {"spec": {"minAvailable": 0}})
    wait_bound(api, "a", 2)
    assert len(bound(api, "b")) == 2


def test_with_no_file_namespaces_share_fairly(api, start):
    for space in "ab":
        api.create_namespace(space)
        api.create_all(worker(f"{space}{i}", namespace=space) for i in range(6))
    start(node("n", gpus=4))
    wait_bound(api, "", 4)
    assert [name[0] for name in bound(api)] == list("aabb")

    api.delete("Pod", bound(api, "b")[0], "b")
    wait_bound(api, "b", 2)


def test_the_file_reloads_and_a_bad_one_keeps_the_last_good_one(api, start):
    berth = start(node("n", gpus=8), queues(queue("a", most=1)), *asking("a", 4))
    wait_bound(api, "a", 1)
    rewrite(api, queue_file(queue("a", most=2)))
    wait_bound(api, "a", 2)

    rewrite(api, BAD_FILE)
    wait_until(lambda: "line 5" in berth.log_text(), "the log to name the line")
    api.delete("Pod", bound(api)[0])
    wait_bound(api, "a", 2)

    berth.stop()
    start()
    (waiting,) = (p["metadata"]["name"] for p in named(api, "a") if not node_of(p))
    assert wait_refusal(api, waiting, "line 5")["reason"] != "Unschedulable"
    rewrite(api, queue_file(queue("a", most=3)))
    api.wait_bound(waiting)


def test_which_file_is_in_force(api, start):
    api.create_namespace("yunikorn")
    tenants = config(queue_file(queue("a", most=8)), namespace="default")
    yunikorns = config(queue_file(queue("a", most=1)), "yunikorn-configs", "yunikorn")
    start(node("n", gpus=8), tenants, yunikorns, *asking("a", 4))
    wait_bound(api, "a", 1)

    api.create(queues(queue("a", most=2)))
    wait_bound(api, "a", 2)
    api.delete("ConfigMap", "berth-config", "kube-system")
    wait_until(lambda: any("max 1)" in str(refusal(p)) for p in named(api, "a")))
    api.delete("ConfigMap", "yunikorn-configs", "yunikorn")
    wait_bound(api, "a", 4)


def test_a_stamp_is_trusted_only_on_request(api, start):
    tree = queues(queue("a", submitacl="ann"), submitacl="")
    berth = start(node("n", gpus=1), tree, submitted_by(*asking("a", 1), "ann"))
    assert wait_refusal(api, "a0", "nobody may not submit to root.a")["reason"] == "QueueRejected"
    berth.stop()
    start(flags=["--trust-identity"])
    api.wait_bound("a0")


def test_only_a_pod_that_lacks_nodes_is_unschedulable(api, start):
    tree = queues(queue("a", most=1), queue("b"))
    start(node("n", gpus=2), tree, *asking("b", 1, gpus=3), *asking("typo", 1))
    for each in asking("a", 3):
        api.create(each)

    assert wait_refusal(api, "b0")["reason"] == "Unschedulable"
    assert wait_refusal(api, "typo0", "there is no queue root.typo")["reason"] == "QueueRejected"
    numbers = "(asked 1, used 1, max 1). It is number {} in line in root.a."
    assert wait_refusal(api, "a2", numbers.format(2))["reason"] == "QuotaExceeded"

    finish(api, "a0")
    api.wait_bound("a1")
    wait_refusal(api, "a2", numbers.format(1))


def test_a_blocked_job_gathers_room_and_short_jobs_fill_in(api, start):
    running = worker("running", activeDeadlineSeconds=3600)
    start(node("n", gpus=3), running, flags=["--reserve-after=1s"])
    created = api.wait_bound("running")["metadata"]["creationTimestamp"]
    api.patch_status("Pod", "running", {"phase": "Running", "startTime": created})
    api.create(worker("big", gpus=3))
    wait_until(lambda: is_gathering(api), "a reservation")

    api.create(worker("long", activeDeadlineSeconds=7200))
    api.create(worker("short", activeDeadlineSeconds=60))
    api.wait_bound("short")
    wait_refusal(api, "long", "room on n is being gathered for default/big")

    finish(api, "running")
    settle(api)
    finish(api, "short")
    api.wait_bound("big")
    assert not bound(api, "long")


def is_gathering(api):
    """Tries a small pod, which gives its room back if it gets any."""
    api.create(worker("trial"))
    found = wait_until(lambda: node_of(p := api.get("Pod", "trial")) or refusal(p))
    api.delete("Pod", "trial")
    return "being gathered" in str(found)
