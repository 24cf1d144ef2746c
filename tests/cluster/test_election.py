"""Leader election. A rival waits for the duration that the holder wrote in the Lease."""

import signal

from tests.support import node, pod, wait_until
from tests.support.live import assert_sound, cards, grant, wait_bound_count, wait_refusal
from tests.support.proxy import Fault

BIND = "create pods/binding"
SHORT = "--leader-elect-lease-duration=6s"
ENDLESS = "--leader-elect-lease-duration=60m"
WON, LOST = "became the leader", "lost the lease; standing by"


def lease(api):
    return api.get("Lease", "berth-scheduler", "kube-system")["spec"]


def leads(running):
    return running.metrics()["berth_scheduler_leader"] == 1


def wait_reads(proxy, count):
    """Waits for that many more looks at the Lease."""
    wanted = len(proxy.requests("get leases")) + count
    wait_until(lambda: len(proxy.requests("get leases")) >= wanted)


def test_one_leader_among_replicas_started_together(api, scheduler):
    api.create_all([node("a", gpus=8), *(pod(f"p{i}", gpus=1) for i in range(8))])
    replicas = [scheduler(ready=False) for _ in range(3)]
    wait_until(lambda: sum(len(replica.logs("bound")) for replica in replicas) >= 8)
    for replica in replicas:
        replica.wait_ready()
    assert sorted((leads(r), len(r.logs("bound"))) for r in replicas) == [(0, 0), (0, 0), (1, 8)]
    assert lease(api)["leaseDurationSeconds"] == 15


def test_standby_takes_over_only_after_a_kill(api, proxy, scheduler):
    api.create_all([node("a", gpus=2), pod("before", gpus=1)])
    leader = scheduler(SHORT)
    standby = scheduler(SHORT, kubeconfig=proxy.kubeconfig())
    api.wait_bound("before")
    first = lease(api)
    wait_until(lambda: (reads := proxy.requests("get leases"))[-1].time - reads[0].time > 7)
    assert {request.what for request in proxy.requests()} == {"get leases"}

    leader.kill()
    api.create(pod("after", gpus=1))
    assert cards(api.wait_bound("after")) == ["GPU-a-1"]
    assert leads(standby)
    assert lease(api)["holderIdentity"] != first["holderIdentity"]
    assert lease(api)["leaseTransitions"] == first.get("leaseTransitions", 0) + 1

    [listing] = proxy.requests("list pods")
    assert listing.time > proxy.requests("update leases")[0].time
    assert "resourceVersion" not in listing.query, "the list must be consistent"


def test_sigterm_drains_binds_and_then_hands_over(api, proxy, scheduler):
    api.create_all([node("a", gpus=1), pod("p", gpus=1)])
    held = proxy.inject(Fault(BIND, hold=True))
    leader = scheduler(ENDLESS, kubeconfig=proxy.kubeconfig())
    standby = scheduler(SHORT)
    held.wait_met()

    leader.signal(signal.SIGTERM)
    leader.wait_log("stopping")
    assert leader.get("/readyz")[0] == 503
    assert not proxy.requests("update leases")
    held.lift()
    assert leader.wait() == 0

    standby.wait_log(WON)
    api.create(pod("next", gpus=1))
    wait_refusal(api, "next")


def test_lease_is_kept_while_a_bind_is_in_doubt(api, proxy, scheduler):
    api.create_all([node("a"), pod("p")])
    lost = proxy.inject(Fault(BIND, drop=True))
    leader = scheduler(ENDLESS, kubeconfig=proxy.kubeconfig())
    lost.wait_met()
    leader.stop()
    assert lease(api)["holderIdentity"]


def test_stopping_a_standby_leaves_the_lease_alone(api, scheduler):
    scheduler(ENDLESS)
    before = lease(api)
    scheduler(SHORT).stop()
    assert lease(api) == before


def test_paused_leader_sends_nothing_on_resuming(api, proxy, scheduler):
    api.create_all([node("a", gpus=8), *(pod(f"p{i}", gpus=1) for i in range(8))])
    stall = proxy.stall(BIND)
    old = scheduler(SHORT, "--max-binds-in-flight=1", kubeconfig=proxy.kubeconfig())
    wait_bound_count(api, 1)
    old.signal(signal.SIGSTOP)
    stall.lift()  # so it wakes to an answer, a free slot and a full queue

    new = scheduler()
    wait_bound_count(api, 8)
    sent = len(proxy.requests())
    old.signal(signal.SIGCONT)
    old.wait_log(LOST)
    wait_reads(proxy, 2)

    writes = [r.what for r in proxy.requests()[sent:] if r.what.startswith(("create", "patch"))]
    assert writes == []
    assert leads(new) and not leads(old)
    assert_sound(api)


def test_leader_that_cannot_renew_steps_down_and_returns(api, proxy, scheduler):
    api.create(node("a"))
    running = scheduler(SHORT, kubeconfig=proxy.kubeconfig())
    outage = proxy.inject(Fault("update leases", status=500))
    running.wait_log(LOST)
    api.create(pod("p"))
    wait_reads(proxy, 2)
    assert not leads(running)
    assert not proxy.requests(BIND)

    outage.lift()
    api.wait_bound("p")


def test_lost_reply_to_a_renewal_costs_no_term(proxy, scheduler):
    running = scheduler(kubeconfig=proxy.kubeconfig())
    proxy.inject(Fault("update leases", lose_reply=True, times=1))
    wait_until(lambda: [r.status for r in proxy.requests("update leases")].count(200) >= 2)
    assert leads(running)
    assert not running.logs(LOST)


def test_leader_yields_to_whoever_the_lease_names(api, scheduler):
    running = scheduler(SHORT)
    usurper = {"holderIdentity": "another", "leaseDurationSeconds": 3600}
    api.patch("Lease", "berth-scheduler", {"spec": usurper}, "kube-system")
    running.wait_log(LOST)
    running.stop()
    assert lease(api)["holderIdentity"] == "another"


def test_lease_can_be_renamed_or_done_without(api, scheduler):
    scheduler("--leader-elect=false")
    scheduler("--leader-elect-namespace=default", "--leader-elect-name=mine").wait_log(WON)
    assert api.get("Lease", "mine")["spec"]["holderIdentity"]
    assert not api.find("Lease", "berth-scheduler", "kube-system")


def test_forbidden_lease_names_the_rule_and_is_tried_again(api, proxy, scheduler):
    api.create_all([node("a"), pod("p")])
    kubeconfig = proxy.kubeconfig(token=grant(api, without="leases"))
    running = scheduler(SHORT, kubeconfig=kubeconfig, ready=False)
    warning = running.wait_log("cannot read or write the lease")
    assert running.get("/readyz")[0] == 503
    assert not proxy.requests(BIND)

    grant(api)
    api.wait_bound("p")
    assert 'resources: ["leases"]' in warning.get("fix", "")
