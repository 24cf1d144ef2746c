"""Each fault strikes under load, and `Stage.assert_recovers` then judges all that happened."""

import json
import signal
import time
from datetime import datetime
from itertools import pairwise

import pytest

from tests.faults.stage import BIND, LEASE_S, LOST, WON, Token
from tests.support import ApiError, wait_until
from tests.support.live import ACCOUNT
from tests.support.proxy import Fault

FLOW_CONTROL = "flowcontrol.apiserver.k8s.io/v1"


def moment(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def seconds(value):
    return f"{value:.2f} s"


def answered(stage, status, what=""):
    return [request for request in stage.proxy.requests(what) if request.status == status]


def time_to_bind(stage, timeout=60):
    started = time.monotonic()
    stage.wait_binds(1, timeout)
    return seconds(time.monotonic() - started)


def test_leader_is_killed(stage, record_property):
    stall = stage.proxy.stall(BIND)
    stage.wait_binds(1)  # of which it will never hear
    renewals = len(answered(stage, 200, "update leases"))
    wait_until(lambda: len(answered(stage, 200, "update leases")) > renewals)  # the worst moment
    stage.leader.kill()
    killed = time.time()
    stall.lift()

    stage.standby.wait_log(WON)
    won = moment(stage.api.get("Lease", "berth-scheduler", "kube-system")["spec"]["acquireTime"])
    renewed = moment(
        json.loads(answered(stage, 200, "update leases")[-1].body)["spec"]["renewTime"]
    )
    record_property("took over after the last renewal", seconds(won - renewed))
    record_property("after the kill", seconds(won - killed))
    record_property("then bound in", seconds(moment(stage.standby.wait_log("bound")["time"]) - won))
    assert won - renewed >= LEASE_S
    assert won - killed < LEASE_S + 0.8, "as if it looked only every 2 s, which takes 16 to 18 s"
    stage.assert_recovers()


def test_leader_is_paused_past_its_lease(stage):
    stall = stage.proxy.stall(BIND)
    stage.wait_binds(2)
    stage.leader.signal(signal.SIGSTOP)
    stall.lift()  # so it wakes to answers, and to news of many pods
    stage.standby.wait_log(WON)
    stage.wait_binds(10)

    sent = len(stage.proxy.requests())
    stage.leader.signal(signal.SIGCONT)
    stage.leader.wait_log(LOST)
    stage.assert_recovers()
    assert {request.what for request in stage.proxy.requests()[sent:]} == {"get leases"}


@pytest.mark.parametrize("length", ["briefly", "past the lease"])
@pytest.mark.parametrize("server", ["apiserver", "etcd"])
def test_server_is_killed_and_restarted(stage, record_property, server, length):
    getattr(stage.cluster, f"stop_{server}")()
    stage.doubt.lift()
    if length == "past the lease":
        stage.leader.wait_log(LOST)
        assert stage.leader.get("/healthz")[0] == stage.standby.get("/healthz")[0] == 200
    getattr(stage.cluster, f"start_{server}")()
    record_property("bound again after the server was ready", time_to_bind(stage))
    stage.assert_recovers()
    record_property("terms", len(stage.leader.logs(WON) + stage.standby.logs(WON)))


@pytest.mark.parametrize("apiserver_flags", [["--watch-cache=false"]], ids=["no watch cache"])
def test_compaction_overtakes_a_watch_and_then_a_list(stage):
    """The watch cache would go on serving what etcd has forgotten."""

    def compact_past(held):
        held.wait_met()
        stage.wait_traffic(15)
        stage.history.assert_sound()
        stage.cluster.compact(stage.history.revision)
        held.lift()

    watch = stage.proxy.inject(Fault("watch pods", hold=True))
    page = stage.proxy.inject(Fault("list pods", parameter="continue", hold=True))
    stage.proxy.inject(Fault("list pods", query={"limit": "5"}, times=1))
    stage.proxy.cut("watch pods")
    compact_past(watch)
    with pytest.raises(ApiError, match="410"):
        list(stage.api.watch("Pod", watch.met[0].query["resourceVersion"], timeout=5))
    compact_past(page)

    stage.assert_recovers()
    assert page.met[0].status == 410
    assert not stage.leader.logs(LOST)


def throttle(api):
    """Has the API server's own flow control give the scheduler's account a single seat."""
    level = {
        "type": "Limited",
        "limited": {
            "nominalConcurrencyShares": 0,
            "borrowingLimitPercent": 0,
            "limitResponse": {"type": "Reject"},
        },
    }
    account = {"name": ACCOUNT, "namespace": "kube-system"}
    everything = {name: ["*"] for name in ("verbs", "apiGroups", "resources", "namespaces")}
    rule = {
        "subjects": [{"kind": "ServiceAccount", "serviceAccount": account}],
        "resourceRules": [everything | {"clusterScope": True}],
    }
    schema = {
        "matchingPrecedence": 500,  # after the schema for elections
        "priorityLevelConfiguration": {"name": "narrow"},
        "rules": [rule],
    }
    for kind, spec in (("PriorityLevelConfiguration", level), ("FlowSchema", schema)):
        metadata = {"name": "narrow"}
        api.create({"apiVersion": FLOW_CONTROL, "kind": kind, "metadata": metadata, "spec": spec})


def test_flow_control_turns_many_requests_away(stage, record_property):
    throttle(stage.api)
    stage.doubt.lift()
    wait_until(lambda: len(answered(stage, 429, BIND)) >= 10, timeout=90)
    stage.proxy.cut("watch")
    stage.wait_binds(10)
    stage.api.delete("FlowSchema", "narrow")
    stage.assert_recovers()
    record_property("429s", len(answered(stage, 429)))
    assert not stage.leader.logs(LOST)


def test_every_request_gets_429_until_the_lease_is_lost(stage):
    kinds = (BIND, "watch pods", "patch pods/status", "update leases", "get leases")
    refusals = {what: Fault(what, status=429, retry_after=2) for what in kinds}
    for fault in refusals.values():
        stage.proxy.inject(fault)
    refusals[BIND].wait_met()
    stage.proxy.cut("watch pods")
    stage.leader.wait_log(LOST)
    stage.standby.wait_log(WON)
    for fault in refusals.values():
        fault.lift()

    stage.assert_recovers()
    times = [request.time for request in refusals["watch pods"].met]
    assert min(later - earlier for earlier, later in pairwise(times)) > 1.9


def test_every_connection_falls_silent(stage, record_property):
    stage.proxy.silence()
    silenced = time.monotonic()
    stage.doubt.lift()

    def has_noticed():
        watches = stage.proxy.requests("watch pods")
        return watches[-1].time > silenced or stage.standby.logs(WON)

    wait_until(has_noticed, timeout=90)
    record_property("watched again after", seconds(time.monotonic() - silenced))
    stage.assert_recovers()
    record_property("terms", len(stage.leader.logs(WON) + stage.standby.logs(WON)))


def test_token_is_rotated_in_time_and_then_too_late(stage, record_property):
    first, second, third = stage.token, Token(stage.cluster), Token(stage.cluster)
    second.install()
    first.revoke()
    stage.proxy.cut("watch")
    stage.wait_binds(10)
    assert not answered(stage, 401)
    assert not stage.leader.logs(LOST)

    second.revoke()
    stage.proxy.cut("watch pods")
    wait_until(lambda: answered(stage, 401, "watch pods") and answered(stage, 401, "update leases"))
    third.install()
    record_property("bound again after", time_to_bind(stage))
    stage.assert_recovers()
    stage.standby.wait_ready()
    logs = stage.leader.log_text() + stage.standby.log_text()
    assert not any(token.text in logs for token in (first, second, third))
