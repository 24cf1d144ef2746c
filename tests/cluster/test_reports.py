"""PodScheduled conditions and events, as kube-scheduler writes them."""

import pytest

from tests.support import node, pod, wait_until
from tests.support.live import events, grant, settle, wait_bound_count, wait_events, wait_refusal
from tests.support.proxy import Fault


def summary(event):
    return tuple(event[field] for field in ("type", "action", "reportingController", "note"))


def test_bound_pod(api, scheduler):
    api.create_all([node("a"), pod("p")])
    scheduler()
    bound = api.wait_bound("p")
    wait_events(api, "p", "Scheduled")
    settle(api)

    [event] = events(api, "p")
    assert event["reason"] == "Scheduled"
    assert summary(event) == ("Normal", "Binding", "berth", "Successfully assigned default/p to a")
    assert event["regarding"]["kind"] == "Pod"
    assert event["regarding"]["uid"] == bound["metadata"]["uid"]


def test_refused_pod(api, scheduler):
    api.create_all(node(f"small-{i}", cpu=1) for i in range(10))
    api.create_all(node(f"cordoned-{i}", unschedulable=True) for i in range(2))
    api.create(pod("p", cpu=2))
    api.patch_status("Pod", "p", {"conditions": [{"type": "example.com/kept", "status": "True"}]})
    scheduler()

    condition = wait_refusal(api, "p")
    assert condition["reason"] == "Unschedulable"
    assert condition["lastTransitionTime"]
    assert condition["message"].startswith(
        "0/12 nodes are available: 10 Insufficient cpu, 2 node(s) were unschedulable."
    )
    [event] = wait_events(api, "p", "FailedScheduling")
    assert summary(event) == ("Warning", "Scheduling", "berth", condition["message"])
    assert len(api.get("Pod", "p")["status"]["conditions"]) == 2

    api.create(node("large"))
    conditions = api.wait_bound("p")["status"]["conditions"]
    assert {c["status"] for c in conditions} == {"True"}


def test_long_name_and_long_message(api, scheduler):
    name = "p" * 229 + "-" + "p" * 23
    limits = {f"example.com/{'r' * 50}{i}": 1 for i in range(20)}
    api.create_all([node("a"), pod(name, limits=limits)])
    scheduler()
    message = wait_refusal(api, name)["message"]
    assert all(resource in message for resource in limits)
    [event] = wait_events(api, name, "FailedScheduling")
    assert len(event["note"]) <= 1024
    assert event["note"][:1000] == message[:1000]


def test_unchanged_refusal_is_not_rewritten(api, proxy, scheduler):
    api.create_all([node("a", gpus=1), pod("p", gpus=2)])

    def writes():
        patches = [r for r in proxy.requests("patch pods/status") if r.name == "p"]
        return len(patches), len(events(api, "p"))

    for run in ("one", "two"):
        running = scheduler("--leader-elect=false", kubeconfig=proxy.kubeconfig())
        wait_refusal(api, "p")
        # This change makes it decide again, and the witness shows that it was seen.
        api.patch("Node", "a", {"metadata": {"labels": {"run": run}}})
        api.create(pod(f"witness-{run}", nodeSelector={"run": run}))
        api.wait_bound(f"witness-{run}")
        settle(api)
        running.stop()
        assert writes() == (1, 1)


def test_changed_refusal_keeps_its_transition_time(api, scheduler):
    since = "2020-01-01T00:00:00Z"
    old = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "old"}
    api.create_all([node("a"), pod("p", gpus=1)])
    api.patch_status("Pod", "p", {"conditions": [old | {"lastTransitionTime": since}]})
    scheduler()
    wait_refusal(api, "p", "0/1 nodes")
    api.create(node("b"))
    assert wait_refusal(api, "p", "0/2 nodes")["lastTransitionTime"] == since
    wait_until(lambda: len(events(api, "p", "FailedScheduling")) == 2)


def test_reports_never_go_ahead_of_binds(api, proxy, scheduler):
    api.create_all([node("a"), *(pod(f"big-{i}", cpu=1000) for i in range(5))])
    api.create_all(pod(f"fits-{i}") for i in range(20))
    scheduler("--max-binds-in-flight=1", kubeconfig=proxy.kubeconfig())
    wait_bound_count(api, 20)
    settle(api)

    # The last bind is sent together with the first reports, so it may arrive after them.
    binds = proxy.requests("create pods/binding")
    reports = proxy.requests("patch pods/status") + proxy.requests("create events")
    assert binds[18].time < min(report.time for report in reports)


def test_stuck_reports_hold_up_no_bind(api, proxy, scheduler):
    held = proxy.inject(Fault("patch pods/status", hold=True))
    api.create_all([node("a"), *(pod(f"big-{i}", cpu=1000) for i in range(20))])
    scheduler(kubeconfig=proxy.kubeconfig())
    held.wait_met()
    api.create(pod("p"))
    api.wait_bound("p", timeout=20)
    held.lift()
    for i in range(20):
        wait_refusal(api, f"big-{i}")


def test_late_refusal_does_not_land_on_a_bound_pod(api, proxy, scheduler):
    held = proxy.inject(Fault("patch pods/status", name="p", hold=True))
    api.create(pod("p"))
    scheduler(kubeconfig=proxy.kubeconfig())
    held.wait_met()
    api.create(node("a"))
    bound = api.wait_bound("p")
    held.lift()
    wait_until(lambda: held.met[0].status)
    assert api.get("Pod", "p") == bound


def test_refusal_that_lost_a_race_is_written_again(api, proxy, scheduler):
    held = proxy.inject(Fault("patch pods/status", name="p", hold=True))
    api.create(pod("p"))
    scheduler(kubeconfig=proxy.kubeconfig())
    held.wait_met()
    api.patch("Pod", "p", {"metadata": {"annotations": {"note": "x"}}})
    held.lift()
    wait_refusal(api, "p")
    settle(api)
    assert len(wait_events(api, "p", "FailedScheduling")) == 1


def test_reports_outlast_server_errors(api, proxy, scheduler):
    proxy.inject(Fault("patch pods/status", status=503, times=1))
    proxy.inject(Fault("create events", lose_reply=True, times=1))
    api.create(pod("p"))
    scheduler(kubeconfig=proxy.kubeconfig())
    wait_refusal(api, "p")
    settle(api)
    assert len(wait_events(api, "p", "FailedScheduling")) == 1


@pytest.mark.parametrize("resource", ["events", "pods/status"])
def test_forbidden_report_names_the_rule_and_stops_no_bind(api, proxy, scheduler, resource):
    api.create_all([node("a"), pod("big", cpu=1000)])
    running = scheduler(kubeconfig=proxy.kubeconfig(token=grant(api, without=resource)))
    warning = running.wait_log("cannot write a report")
    api.create(pod("p"))
    api.wait_bound("p")
    assert f'resources: ["{resource}"]' in warning.get("fix", "")


def test_forbidden_condition_is_written_once_granted(api, proxy, scheduler):
    api.create_all([node("a"), pod("big", cpu=1000)])
    running = scheduler(kubeconfig=proxy.kubeconfig(token=grant(api, without="pods/status")))
    running.wait_log("cannot write a report")
    grant(api)
    wait_refusal(api, "big", "Insufficient cpu")
