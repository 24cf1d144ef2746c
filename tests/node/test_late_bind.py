"""A Binding cannot be fenced, so one may land after its sender has lost the lease."""

import signal

import pytest

from tests.node.witness import account_of, check_runs, witness, witness_pod
from tests.support import Scheduler, audit, wait_until
from tests.support.nvidia import Nvidia
from tests.support.proxy import Fault, Proxy

BIND = "create pods/binding"
HIGH = {
    "apiVersion": "scheduling.k8s.io/v1",
    "kind": "PriorityClass",
    "metadata": {"name": "high"},
    "value": 1,
}


@pytest.mark.parametrize("asked", [{"gpus": 1}, {"gpumem": 60000}], ids=["whole", "share"])
def test_the_agent_refuses_a_paused_leaders_late_bind(site, asked):
    api, cluster = site.api, site.worker.cluster
    gpus = Nvidia(site.host, 1).install()
    site.agent("--slots=10", "--grant-timeout=5s")
    site.wait_offer(10)
    api.create(HIGH)

    with (
        Proxy(cluster) as proxy,
        Scheduler(proxy.kubeconfig(), "--leader-elect-lease-duration=12s") as old,
    ):
        held = proxy.inject(Fault(BIND, hold=True, query={"timeout": "30s"}))
        late = api.create(witness_pod("late", witness(**asked)))
        held.wait_met()
        old.signal(signal.SIGSTOP)
        api.create(witness_pod("heir", witness(**asked), priorityClassName="high"))

        with Scheduler(cluster.kubeconfig):
            site.wait_running("heir")
            held.lift()
            old.signal(signal.SIGCONT)
            api.wait_bound("late")
            assert audit.violations(api.list("Node"), api.list("Pod")), "the two must conflict"

            assert "default/heir" in site.wait_event("late", "GPUNotGranted")["message"]
            old.wait_log("lost the lease; standing by")
            wait_until(lambda: not api.find("Pod", "late"), "the eviction", 60)

    assert account_of(site, late) == []
    assert check_runs(site, api.get("Pod", "heir"), gpus.cards) == []
    assert site.holders() == ["heir"]
    assert not audit.violations(api.list("Node"), api.list("Pod"))
