"""Lists, watches and binds over a connection that misbehaves."""

import json

import pytest

from tests.support import node, node_of, pod, wait_until
from tests.support.live import (
    assert_sound,
    cards,
    events,
    finish,
    grant,
    settle,
    wait_bound_count,
    wait_events,
    wait_refusal,
)
from tests.support.proxy import Fault

BIND = "create pods/binding"
HOLDER = [{"container": "main", "uuid": "GPU-a-0", "memoryMiB": 40960, "cores": 100}]


@pytest.fixture
def start(proxy, scheduler):
    """Starts a scheduler behind the proxy. The long lease keeps held writes from timing out."""

    def behind_proxy(*flags, ready=True, **user):
        alone = ("--leader-elect=false", "--leader-elect-lease-duration=5m")
        return scheduler(*alone, *flags, kubeconfig=proxy.kubeconfig(**user), ready=ready)

    return behind_proxy


def create_rivals(api):
    """Two pods for one card, made in turn so that "first" is ahead in the queue."""
    for obj in (node("a", gpus=1), pod("first", gpus=1), pod("second", gpus=1)):
        api.create(obj)


def wait_metric(running, series, value):
    wait_until(lambda: running.metrics().get(series) == value, f"{series} to be {value}")


def wait_state(running, resource, state):
    wait_metric(running, f'berth_api_resource_state{{resource="{resource}",state="{state}"}}', 1)


def wait_unready(running):
    """Returns the reason."""
    return wait_until(lambda: (page := running.get("/readyz"))[0] == 503 and page[1])


# Lists


@pytest.mark.parametrize("late", ["nodes", "pods"])
def test_nothing_is_decided_before_the_last_page(api, proxy, start, late):
    api.create_all([node("a", gpus=1), node("b"), pod("first", gpus=1), pod("second")])
    api.create(pod("z-holder", gpus=1, node="a", allocation=HOLDER))
    held = proxy.inject(Fault(f"list {late}", parameter="continue", hold=True))
    proxy.inject(Fault(f"list {late}", query={"limit": "1"}))
    running = start(ready=False)

    held.wait_met()
    wait_state(running, "pods" if late == "nodes" else "nodes", "ready")
    assert late in wait_unready(running)
    assert running.metrics()["berth_scheduler_decision_seconds_count"] == 0
    assert not proxy.requests("create") + proxy.requests("patch")

    held.lift()
    api.wait_bound("second")
    wait_refusal(api, "first", "0/2 nodes")


def test_large_list_comes_in_pages(api, proxy, start):
    api.create_all(node(f"n{i:03}") for i in range(520))
    api.create(pod("p", gpus=1))
    start()
    wait_refusal(api, "p", "0/520 nodes")
    first, *rest = proxy.requests("list nodes")
    assert "resourceVersion" not in first.query, "the list must be consistent"
    assert rest and all("continue" in request.query for request in rest)


@pytest.mark.parametrize("status", [410, 429, 500])
def test_list_that_breaks_between_pages(api, proxy, start, status):
    api.create_all([node("a"), node("b"), node("c"), pod("p", gpus=1)])
    broken = proxy.inject(Fault("list nodes", parameter="continue", status=status, times=1))
    proxy.inject(Fault("list nodes", query={"limit": "1"}))
    start()
    wait_refusal(api, "p", "0/3 nodes")
    assert broken.met


# Watches


def test_cut_watch_resumes_without_a_list(api, proxy, start):
    create_rivals(api)
    start()
    api.wait_bound("first")
    wait_refusal(api, "second")
    proxy.wait_open("watch pods")
    stall = proxy.stall("watch pods")
    finish(api, "first")
    proxy.cut("watch")
    stall.lift()

    api.wait_bound("second")
    assert len(proxy.requests("list pods")) == len(proxy.requests("list nodes")) == 1


def test_watch_resumes_from_a_bookmark(api, proxy, start):
    api.create(pod("done", node="a"))
    finish(api, "done")
    # The server sends a bookmark two seconds before a watch ends.
    proxy.inject(Fault("watch pods", query={"timeoutSeconds": "3"}))
    start()

    # The scheduler does not watch finished pods, so only a bookmark can tell it of this version.
    unseen = api.patch("Pod", "done", {"metadata": {"labels": {"a": "b"}}})
    version = int(unseen["metadata"]["resourceVersion"])
    wait_until(lambda: int(proxy.requests("watch pods")[-1].query["resourceVersion"]) >= version)
    assert len(proxy.requests("list pods")) == 1


@pytest.mark.parametrize("form", ["event", "status"])
def test_expired_watch_is_followed_by_a_list(cluster, api, proxy, start, form):
    api.create_all([node("a", gpus=2), pod("gone", gpus=1), pod("again", gpus=1)])
    start()
    wait_bound_count(api, 2)
    api.create(pod("p", gpus=1))
    wait_refusal(api, "p")

    stall = proxy.stall("watch pods")
    api.delete("Pod", "gone")
    api.delete("Pod", "again")
    api.create(pod("again", gpus=1))
    if form == "event":
        cluster.restart_apiserver()  # which forgets the history, and says 410 within a 200
    else:
        proxy.inject(Fault("watch pods", status=410, times=1))
    proxy.cut("watch pods")
    stall.lift()

    wait_bound_count(api, 2)
    assert len(proxy.requests("list pods")) > 1
    assert_sound(api)


@pytest.mark.parametrize("what", ["list pods", "watch nodes", BIND, "patch pods/status"])
def test_retry_after_is_honoured(api, proxy, start, what):
    api.create_all([node("a"), pod("p"), pod("big", cpu=1000)])
    proxy.inject(Fault(what, status=429, retry_after=2, times=1))
    start()
    api.wait_bound("p")
    wait_refusal(api, "big")
    first, second, *_ = wait_until(lambda: len(seen := proxy.requests(what)) > 1 and seen)
    assert second.time - first.time > 1.9
    assert not events(api, "p", "FailedScheduling")


def test_api_server_restart(cluster, api, scheduler):
    api.create_all([node("a", gpus=2), pod("before", gpus=1)])
    running = scheduler("--leader-elect-lease-duration=6s")
    api.wait_bound("before")
    cluster.stop_apiserver()
    try:
        wait_unready(running)
        running.wait_log("lost the lease; standing by")
        assert running.get("/healthz")[0] == 200
    finally:
        cluster.start_apiserver()

    api.create(pod("after", gpus=1))
    assert cards(api.wait_bound("after", timeout=60)) == ["GPU-a-1"]


def test_api_server_restart_in_mid_burst(cluster, api, proxy, start):
    api.create_all(node(f"n{i}", gpus=4) for i in range(10))
    api.create_all(pod(f"p{i}", gpus=1) for i in range(50))
    stall = proxy.stall(BIND)
    start()
    wait_bound_count(api, 5)
    cluster.stop_apiserver()
    stall.lift()
    cluster.start_apiserver()
    wait_bound_count(api, 40)
    settle(api)
    assert_sound(api)


# Binds


@pytest.mark.parametrize(
    "loss",
    [{"lose_reply": True}, {"drop": True}, {"status": 504}, {"status": 409}],
    ids=["reply", "request", "504", "409"],
)
def test_bind_in_doubt_keeps_its_card(api, proxy, start, loss):
    """409 is also what the API server says when it loses etcd's answer to a Binding."""
    create_rivals(api)
    blind = proxy.stall("watch pods")
    lost = proxy.inject(Fault(BIND, name="first", **loss))
    running = start()

    wait_until(lambda: running.metrics()['berth_scheduler_binds_total{result="unknown"}'] >= 2)
    wait_refusal(api, "second")
    lost.lift()
    blind.lift()
    assert cards(api.wait_bound("first")) == ["GPU-a-0"]
    settle(api)
    assert {request.name for request in proxy.requests(BIND)} == {"first"}


def test_bind_whose_reply_was_lost_still_gets_its_event(api, proxy, start):
    api.create_all([node("a"), pod("p")])
    proxy.inject(Fault(BIND, lose_reply=True, times=1))
    start()
    api.wait_bound("p")
    wait_events(api, "p", "Scheduled")
    settle(api)
    assert len(events(api, "p", "Scheduled")) == 1


@pytest.mark.parametrize("status", [500, 409], ids=["webhook is down", "etcd is full"])
def test_bind_that_keeps_failing_says_so(api, proxy, start, status):
    api.create_all([node("a"), pod("p")])
    outage = proxy.inject(Fault(BIND, status=status))
    start()
    assert wait_refusal(api, "p", "injected")["reason"] == "SchedulerError"
    outage.lift()
    api.wait_bound("p")


def test_hold_outlasts_a_timeout_and_a_later_refusal(api, proxy, start):
    create_rivals(api)
    slow = proxy.inject(Fault(BIND, name="first", hold=True, times=1, query={"timeout": "30s"}))
    refused = proxy.inject(Fault(BIND, name="first", status=403))
    start("--leader-elect-lease-duration=3s")
    refused.wait_met(2)
    slow.lift()
    api.wait_bound("first")
    wait_refusal(api, "second")
    assert_sound(api)


def test_hold_lasts_until_the_watch_confirms_it(api, proxy, start):
    create_rivals(api)
    proxy.stall("watch pods")
    running = start()
    wait_events(api, "first", "Scheduled")
    api.create(node("b"))
    wait_until(lambda: running.metrics()["berth_scheduler_refusals_total"] >= 2)
    assert [request.name for request in proxy.requests(BIND)] == ["first"]


def test_rejected_bind_frees_its_hold(api, proxy, start):
    create_rivals(api)
    rejection = proxy.inject(Fault(BIND, name="first", status=403))
    start()
    assert cards(api.wait_bound("second")) == ["GPU-a-0"]

    api.delete("Pod", "second")
    assert wait_refusal(api, "first", "injected")["reason"] == "SchedulerError"
    rejection.lift()
    api.wait_bound("first")


def test_bind_does_not_land_on_a_namesake(api, proxy, start):
    api.create(node("a", gpus=1))
    old = api.create(pod("p", gpus=1))
    held = proxy.inject(Fault(BIND, hold=True, times=1))
    start()
    held.wait_met()
    assert json.loads(held.met[0].body)["metadata"]["uid"] == old["metadata"]["uid"]

    api.delete("Pod", "p")
    api.create_all([pod("p", gpus=2), pod("heir", gpus=1)])
    api.wait_bound("heir")
    held.lift()
    wait_until(lambda: held.met[0].status)
    wait_refusal(api, "p")


def test_pod_bound_by_another_frees_its_hold(api, proxy, start):
    create_rivals(api)
    held = proxy.inject(Fault(BIND, name="first", hold=True))
    start()
    held.wait_met()
    api.bind("first", "elsewhere")
    api.wait_bound("second")
    held.lift()
    settle(api)
    assert node_of(api.get("Pod", "first")) == "elsewhere"
    assert not events(api, "first", "Scheduled")


def test_binds_in_flight_are_bounded(api, proxy, start):
    api.create_all([node("a"), *(pod(f"p{i}") for i in range(12))])
    held = proxy.inject(Fault(BIND, hold=True))
    running = start("--max-binds-in-flight=3")
    held.wait_met(3)
    api.create(pod("sentinel"))
    wait_metric(running, 'berth_scheduler_pending_pods{stage="ready"}', 10)
    assert len(held.met) == running.metrics()["berth_scheduler_binds_in_flight"] == 3

    held.lift()
    wait_bound_count(api, 13)
    assert len(proxy.requests(BIND)) == 13


# Resources that cannot be read

NEEDS_NAMESPACES = {
    "podAntiAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {
                "topologyKey": "kubernetes.io/hostname",
                "labelSelector": {"matchLabels": {"app": "x"}},
                "namespaceSelector": {"matchLabels": {"team": "x"}},
            }
        ]
    }
}


def test_forbidden_optional_resource_turns_off_one_feature(api, start):
    rule = '{apiGroups: [""], resources: ["namespaces"], verbs: ["list", "watch"]}'
    api.create_all([node("a"), pod("plain"), pod("picky", affinity=NEEDS_NAMESPACES)])
    running = start(token=grant(api, without="namespaces"))
    api.wait_bound("plain")
    wait_refusal(api, "picky", rule)
    assert rule in running.wait_log("cannot read a resource", resource="namespaces")["fix"]
    assert rule in running.get("/readyz")[1]

    grant(api)
    api.wait_bound("picky")
    assert running.get("/readyz") == (200, "ok\n")


@pytest.mark.parametrize("status", [404, 429, 500])
def test_unavailable_optional_resource_turns_off_one_feature(api, proxy, start, status):
    api.create_all([node("a"), pod("plain"), pod("picky", affinity=NEEDS_NAMESPACES)])
    outage = proxy.inject(Fault("list namespaces", status=status))
    start(ready=False)
    api.wait_bound("plain")
    wait_refusal(api, "picky", "namespaces")
    outage.lift()
    api.wait_bound("picky")


@pytest.mark.parametrize("resource", ["nodes", "pods"])
def test_losing_nodes_or_pods_makes_it_unready(api, proxy, start, resource):
    api.create(node("a"))
    running = start(token=grant(api))
    proxy.wait_open(f"watch {resource}")
    grant(api, without=resource)
    proxy.cut(f"watch {resource}")
    wait_state(running, resource, "forbidden")
    assert f'resources: ["{resource}"]' in wait_unready(running)

    api.create(pod("p"))
    attempts = len(proxy.requests(f"watch {resource}"))
    wait_until(lambda: len(proxy.requests(f"watch {resource}")) > attempts + 1)
    assert not proxy.requests(BIND)
    assert running.get("/healthz")[0] == 200

    grant(api)
    api.wait_bound("p")
    running.wait_ready()
