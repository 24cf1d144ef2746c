"""Gangs on a real API server, and the status of their PodGroups."""

import pytest

from tests.cluster.tenants import (
    bound,
    crd_name,
    define_groups,
    evicted,
    members,
    start,
    wait_bound,
    wait_gone,
    worker,
)
from tests.support import ControlPlane, node, node_of, wait_until
from tests.support.live import assert_sound, finish, grant, settle, wait_events, wait_refusal
from tests.support.proxy import Fault
from tests.support.queues import (
    GPU,
    PLUGINS_API,
    VOLCANO_API,
    member,
    pod_group,
    queue,
    queue_file,
    queued,
    queues,
    task,
    task_group,
)

__all__ = ["start"]

BIND = "create pods/binding"
CRD = "CustomResourceDefinition"
HASTY = ["--gang-deadline=1s"]


@pytest.fixture(scope="module")
def shared_cluster():
    with ControlPlane() as cluster:
        define_groups(cluster, PLUGINS_API)
        define_groups(cluster, VOLCANO_API)
        yield cluster


def gang(name, size, version=PLUGINS_API, **fields):
    return [pod_group(name, size, version), *members(name, size, version, **fields)]


@pytest.mark.parametrize("version", [PLUGINS_API, VOLCANO_API])
def test_of_two_gangs_that_do_not_both_fit_one_runs_and_then_the_other(api, start, version):
    start(node("n", gpus=4), pod_group("a", 3, version), pod_group("b", 3, version))
    for pair in zip(members("a", 3, version), members("b", 3, version), strict=True):
        api.create(pair[0])
        api.create(pair[1])
    wait_bound(api, "", 3)
    assert bound(api) == ["a0", "a1", "a2"]
    said = wait_refusal(api, "b0", "PodGroup b needs 3 pods at once, and only 1 fits together")
    assert said["reason"] == "Unschedulable"

    for name in bound(api):
        finish(api, name)
    wait_bound(api, "b", 3)
    assert_sound(api)


def test_a_gang_says_what_it_waits_for(api, start):
    *early, last = (queued(p, "lab") for p in members("g", 3))
    start(node("n", gpus=8), queues(queue("lab", most=3)), queued(worker("x"), "lab"), *early)
    assert wait_refusal(api, "g0", "PodGroup g to be created")["reason"] == "WaitingForGang"

    api.create(pod_group("g", 3))
    said = wait_refusal(api, "g1", "needs 3 pods at once, and only 2 exist")
    assert said["reason"] == "WaitingForGang"
    assert "number 1 in line in root.lab" in said["message"]

    api.create(last)
    assert wait_refusal(api, "g0", "(asked 3, used 1, max 3)")["reason"] == "QuotaExceeded"
    finish(api, "x")
    wait_bound(api, "g", 3)


def test_a_gang_larger_than_the_binds_in_flight_keeps_its_room(api, start, proxy):
    held = proxy.inject(Fault(BIND, hold=True))
    start(node("n", gpus=8), *gang("g", 8), flags=["--max-binds-in-flight=2"], through=proxy)
    held.wait_met(2)
    api.create(worker("other"))
    assert len(proxy.requests(BIND)) == 2
    held.lift()
    wait_bound(api, "g", 8)
    assert not bound(api, "other")


def driver(executors, policy=""):
    groups = task_group("driver", 1), task_group("executor", executors, gpus=1)
    return task(worker("driver", gpus=None, cpu=1), "spark", "driver", *groups, policy=policy)


def executor(index):
    return task(worker(f"executor{index}", cpu=1), "spark", "executor")


def test_room_is_held_for_executors_and_across_a_restart(api, start):
    berth = start(node("n", gpus=4), driver(3))
    api.wait_bound("driver")
    api.create_all(worker(f"other{i}") for i in range(3))
    wait_bound(api, "other", 1)
    api.create(executor(0))
    api.wait_bound("executor0")

    berth.kill()
    start()
    wait_bound(api, "other", 1)
    api.create_all([executor(1), executor(2)])
    wait_bound(api, "executor", 3)
    assert_sound(api)


def test_room_that_no_executor_takes_is_released_at_the_timeout(api, start):
    api.create(driver(2, "placeholderTimeoutInSeconds=1"))
    start(node("n", gpus=2), worker("other", gpus=2))
    wait_events(api, "other", "FailedScheduling")
    api.wait_bound("other")
    assert bound(api) == ["driver", "other"]


@pytest.mark.parametrize("phase", ["Succeeded", "Failed"])
def test_room_is_released_when_the_driver_ends(api, start, phase):
    api.create(driver(2))
    start(node("n", gpus=2), worker("other", gpus=2))
    api.wait_refused("other")
    finish(api, "driver", phase)
    api.wait_bound("other")


def test_a_hard_gang_is_evicted_if_an_executor_finds_its_room_gone(api, start):
    policy = "placeholderTimeoutInSeconds=1 gangSchedulingStyle=Hard"
    start(node("m"), node("n", gpus=1, cpu=1), driver(1, policy))
    assert node_of(api.wait_bound("driver")) == "m"
    api.delete("Node", "n")
    api.create(executor(0))
    wait_gone(api, "driver")


def test_an_executor_whose_room_was_on_a_lost_node_goes_first(api, start):
    start(node("m"), node("n", gpus=1, cpu=1), driver(1))
    api.wait_bound("driver")
    api.delete("Node", "n")
    api.create(worker("other"))
    api.wait_refused("other")
    api.create(executor(0))
    api.wait_refused("executor0")
    api.create(node("spare", gpus=1))
    api.wait_bound("executor0", timeout=10)


def test_a_soft_gang_that_times_out_goes_pod_by_pod(api, start):
    start(node("n", gpus=2), driver(3, "placeholderTimeoutInSeconds=1"))
    api.wait_bound("driver")
    wait_events(api, "driver", "FailedScheduling")
    api.create_all(executor(i) for i in range(3))
    wait_bound(api, "executor", 2)


def test_a_hard_gang_that_times_out_fails_whole(api, start, proxy):
    def wait_failed(name):
        wait_until(lambda: api.get("Pod", name)["status"]["phase"] == "Failed")
        assert api.get("Pod", name)["status"]["reason"] == "ResourceReservationTimeout"

    # The executor outlasts the one pod that declares the gang. Conditions have no timeout.
    slow = proxy.inject(Fault("patch pods/status", "executor0", "timeout", hold=True))
    policy = "placeholderTimeoutInSeconds=1 gangSchedulingStyle=Hard"
    start(node("n", gpus=2), driver(3, policy), executor(0), through=proxy)
    wait_failed("driver")
    settle(api)
    slow.lift()
    wait_failed("executor0")
    assert not bound(api)


def test_a_gang_is_completed_after_a_refused_bind(api, start, proxy):
    refused = proxy.inject(Fault(BIND, "g1", status=403))
    berth = start(node("n", gpus=3), *gang("g", 3), through=proxy)
    refused.wait_met()
    api.create(worker("other"))
    api.wait_refused("other")
    refused.lift()
    wait_bound(api, "g", 3)
    assert evicted(berth) == []


@pytest.mark.parametrize("fault", [{"status": 403}, {"status": 500}], ids=["refused", "in doubt"])
def test_a_gang_whose_bind_keeps_failing_is_evicted(api, start, proxy, fault):
    proxy.inject(Fault(BIND, "g1", **fault))
    berth = start(node("n", gpus=3), *gang("g", 3), flags=HASTY, through=proxy)
    wait_until(lambda: evicted(berth) == ["g0", "g2"], timeout=15)
    wait_events(api, "g0", "GangIncomplete")
    api.create(worker("other", gpus=2))
    api.wait_bound("other")


def test_a_member_that_replaces_one_on_a_lost_node_goes_first(api, start):
    berth = start(node("m", gpus=1), node("n", gpus=1), *gang("g", 2))
    wait_bound(api, "g", 2)
    api.create(worker("older"))
    api.delete("Node", node_of(api.get("Pod", "g1")))
    api.delete("Pod", "g1")
    api.create(member(worker("g2"), "g"))
    api.wait_refused("g2")
    api.create(node("spare", gpus=1))
    api.wait_bound("g2")
    assert (bound(api), evicted(berth)) == (["g0", "g2"], [])


def test_a_gang_that_loses_a_node_for_good_is_evicted(api, start):
    start(node("m", gpus=1), node("n", gpus=1), *gang("g", 2), flags=HASTY)
    wait_bound(api, "g", 2)
    api.delete("Node", node_of(api.get("Pod", "g1")))
    wait_gone(api, "g0")


@pytest.mark.parametrize("has_room", [True, False])
def test_a_gang_that_a_killed_scheduler_left_short(api, start, proxy, has_room):
    api.create(worker("a-older", nodeSelector={"open": "yes"}))
    proxy.inject(Fault(BIND, "g2", hold=True, drop=True))
    berth = start(node("n", gpus=3), *gang("g", 3), through=proxy)
    wait_until(lambda: bound(api) == ["g0", "g1"])
    berth.kill()

    change = {"metadata": {"labels": {"open": "yes"}}, "spec": {"unschedulable": not has_room}}
    api.patch("Node", "n", change)
    berth = start(flags=[] if has_room else HASTY)
    if has_room:
        wait_bound(api, "g", 3)
    else:
        wait_until(lambda: evicted(berth) == ["g0", "g1"], timeout=15)


def test_a_member_that_succeeds_never_gets_its_gang_evicted(api, start):
    berth = start(node("n", gpus=6), *gang("g", 2), *gang("x", 2), *gang("y", 2), flags=HASTY)
    wait_bound(api, "", 6)
    finish(api, "g0")
    wait_status(api, "g", PLUGINS_API, succeeded=1)
    api.delete("Pod", "g0")

    # Each of the others falls short later than g would have.
    finish(api, "x0", "Failed")
    wait_gone(api, "x1")
    berth.stop()
    start(flags=HASTY)
    api.delete("Pod", "y0")
    wait_gone(api, "y1")
    wait_bound(api, "g", 1)


def test_a_gang_is_preempted_whole(api, start):
    head = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    high = head | {"metadata": {"name": "high"}, "value": 10}
    berth = start(high, node("m", gpus=2), node("n", gpus=1), *gang("g", 3))
    wait_bound(api, "g", 3)
    api.create(worker("urgent", priorityClassName="high"))
    api.wait_bound("urgent")
    wait_until(lambda: evicted(berth) == ["g0", "g1", "g2"], timeout=15)


def test_a_gang_reclaims_for_all_its_members(api, start):
    terms = {"guaranteed": 2, "properties": {"preemption.delay": "1s"}}
    tree = queues(queue("a", **terms), queue("b", **terms))
    start(
        node("m", gpus=2),
        node("n", gpus=2),
        tree,
        *(queued(worker(f"b{i}"), "b") for i in range(4)),
    )
    wait_bound(api, "b", 4)
    api.create_all([pod_group("g", 2, VOLCANO_API, queue="a"), *members("g", 2, VOLCANO_API)])
    wait_bound(api, "g", 2)
    assert len(bound(api, "b")) == 2


def group_path(name, version):
    return f"/apis/{version}/namespaces/default/podgroups/{name}"


def status_of(api, name, version=VOLCANO_API):
    """With the fields of its condition, if it has one, beside its own."""
    status = api.request("GET", group_path(name, version)).get("status", {})
    assert len(status.get("conditions", [])) <= 1
    return status | next(iter(status.get("conditions", [])), {})


def wait_status(api, name, version=VOLCANO_API, **wanted):
    try:
        wait_until(lambda: wanted.items() <= status_of(api, name, version).items(), timeout=15)
    except AssertionError:
        raise AssertionError(f"wanted {wanted}, not {status_of(api, name, version)}") from None
    return status_of(api, name, version)


def pass_a_turn(api, name, version=VOLCANO_API):
    """Returns when every group that changed before has had its turn to be written."""
    api.create_all(gang(name, 1, version, gpus=None, nodeSelector={"no": "node"}))
    wait_until(lambda: status_of(api, name, version))


def run(api, *names):
    for name in names:
        api.wait_bound(name)
        api.patch_status("Pod", name, {"phase": "Running"})


def test_a_volcano_job_goes_through_its_phases(api, start):
    start(node("n", gpus=1), pod_group("g", 2, VOLCANO_API))
    assert "type" not in wait_status(api, "g", phase="Inqueue")

    first, second = members("g", 2, VOLCANO_API)
    api.create(first)
    wait_status(api, "g", phase="Inqueue", type="Unschedulable", reason="NotEnoughTasks")
    api.create(second)
    wait_until(lambda: "only 1 fits together" in status_of(api, "g")["message"])
    said = wait_status(api, "g", phase="Inqueue", reason="NotEnoughResources")
    assert said["message"].startswith("2/2 tasks in gang unschedulable: ")

    api.create(node("m", gpus=1))
    run(api, "g0", "g1")
    wait_status(api, "g", phase="Running", running=2, type="Scheduled", status="True")
    finish(api, "g1", "Failed")
    wait_status(api, "g", phase="Unknown", running=1, type="Unschedulable")
    api.create(member(worker("g2"), "g", VOLCANO_API))
    run(api, "g2")
    finish(api, "g0")
    wait_status(api, "g", phase="Running", running=1, succeeded=1)
    finish(api, "g2")
    wait_status(api, "g", phase="Completed", running=0, succeeded=2)


def test_only_what_no_wait_could_cure_keeps_a_group_pending(api, start):
    def group(name, path, **least):
        return pod_group(name, 1, VOLCANO_API, queue=path, minResources={GPU: 3} | least)

    shares = group("shares", "small", **{"nvidia.com/gpumem": 1024})
    groups = group("lost", "typo"), group("large", "small"), group("fits", "wide"), shares
    start(queues(queue("small", most=2), queue("wide", most=3)), *groups)
    wait_status(api, "fits", phase="Inqueue")
    wait_status(api, "shares", phase="Inqueue")
    assert "there is no queue root.typo" in wait_status(api, "lost", phase="Pending")["message"]
    assert "(minResources 3, max 2)" in wait_status(api, "large", phase="Pending")["message"]

    data = {"queues.yaml": queue_file(queue("small", most=3), queue("typo"))}
    api.patch("ConfigMap", "berth-config", {"data": data}, "kube-system")
    for name in ("lost", "large", "fits"):
        assert "type" not in wait_status(api, name, phase="Inqueue")


@pytest.mark.parametrize("flag", ["--enqueue-podgroups=false", "--migrating-from=volcano"])
def test_groups_that_may_be_volcanos_are_left_alone(api, start, flag):
    theirs = gang("theirs", 1, VOLCANO_API, schedulerName="volcano")
    start(pod_group("empty", 1, VOLCANO_API), *theirs, flags=[flag])
    pass_a_turn(api, "ours")
    assert status_of(api, "empty") == status_of(api, "theirs") == {}


def test_a_dry_run_writes_no_status(api, start, proxy):
    flags = ["--dry-run", "--scheduler-name=berth"]
    start(pod_group("g", 1, VOLCANO_API), flags=flags, through=proxy)
    start()
    wait_status(api, "g", phase="Inqueue")
    pass_a_turn(api, "later")
    assert not proxy.requests("patch")


def test_the_status_subresource_may_come_and_go(api, start):
    def serve(subresources):
        spec = api.get(CRD, crd_name(VOLCANO_API))["spec"]
        spec["versions"][0]["subresources"] = subresources
        api.patch(CRD, crd_name(VOLCANO_API), {"spec": spec})
        path = f"/apis/{VOLCANO_API}"
        wait_until(lambda: ("podgroups/status" in api.text("GET", path)) == bool(subresources))

    start()
    for name, subresources in {"a": {}, "b": {"status": {}}, "c": {}}.items():
        serve(subresources)
        api.create(pod_group(name, 1, VOLCANO_API))
        wait_status(api, name, phase="Inqueue")
        api.request("DELETE", group_path(name, VOLCANO_API))


def test_a_status_is_retried_and_a_missing_right_is_named(api, scheduler, proxy):
    api.create(pod_group("g", 1))
    proxy.inject(Fault("patch podgroups/status", status=503, times=1))
    token = grant(api, without="podgroups/status")
    failing = scheduler("--leader-elect=false", kubeconfig=proxy.kubeconfig(token=token))
    wait_until(lambda: "podgroups/status" in str([r.get("fix") for r in failing.logs()]))
    grant(api)
    wait_status(api, "g", PLUGINS_API, phase="Pending")


def test_a_plugins_group_gets_the_phases_of_its_controller(api, start):
    start(node("n", gpus=2), pod_group("g", 2))
    wait_status(api, "g", PLUGINS_API, phase="Pending")
    api.create_all(members("g", 2))
    wait_status(api, "g", PLUGINS_API, phase="Scheduling")
    run(api, "g0", "g1")
    wait_status(api, "g", PLUGINS_API, phase="Running", running=2)
    finish(api, "g0")
    finish(api, "g1")
    wait_status(api, "g", PLUGINS_API, phase="Finished", running=0, succeeded=2)


def test_a_plugins_group_is_left_to_a_controller_that_writes_it(api, start):
    start(node("n", gpus=1), *gang("g", 1))
    wait_status(api, "g", PLUGINS_API, phase="Scheduling")
    path, patch = f"{group_path('g', PLUGINS_API)}/status", {"status": {"phase": "Pending"}}
    api.request("PATCH", path, patch, "application/merge-patch+json")
    run(api, "g0")
    settle(api)
    pass_a_turn(api, "later", PLUGINS_API)
    assert status_of(api, "g", PLUGINS_API)["phase"] == "Pending"


def test_a_crd_may_be_installed_after_the_start(cluster, api, start):
    api.delete(CRD, crd_name(PLUGINS_API))
    wait_until(lambda: not api.find(CRD, crd_name(PLUGINS_API)))
    try:
        start(node("n", gpus=3), worker("plain"), *members("g", 2))
        api.wait_bound("plain")
        assert wait_refusal(api, "g0")["reason"] != "Unschedulable"
    finally:
        define_groups(cluster, PLUGINS_API)
    wait_until(lambda: any(r.prefix.endswith(PLUGINS_API) for r in api.discover()))
    api.create(pod_group("g", 2))
    wait_bound(api, "g", 2)
    wait_status(api, "g", PLUGINS_API, phase="Scheduling")
