"""From HAMi's manifests to containers: webhook, policy, scheduler and agents, each with its own
rights, on two kubelets."""

from contextlib import ExitStack

import pytest

from tests.cli.offline import workload
from tests.cluster.access import agent_account, scheduler_account
from tests.node.site import CHECKPOINT, Site
from tests.node.witness import check_runs, witness, witness_pod
from tests.support import Scheduler, node_of, wait_until, webhook
from tests.support.audit import violations
from tests.support.nvidia import Nvidia
from tests.support.worker import Worker

CARDS, SLOTS = 16, 10


def manifest(name, kind, mib):
    """Each container's share is its own, so that a swap shows."""
    kinds = [
        ([], [witness(gpus=1)]),
        ([], [witness(gpus=2, gpumem=mib)]),
        ([], [witness(gpumem=mib, gpucores=10)]),
        ([], [witness(limits={"nvidia.com/gpumem": mib})]),  # the webhook adds the count
        ([], [witness("a", gpumem=mib), witness("b", gpumem=mib + 1, gpucores=5)]),
        ([witness("init", ends=True, gpumem=mib)], [witness(gpumem=mib + 1)]),
        ([witness("init", ends=True, gpus=2, gpumem=mib)], [witness()]),
        ([witness("side", gpumem=mib, restartPolicy="Always")], [witness(gpumem=mib + 1)]),
    ]
    init, containers = kinds[kind % len(kinds)]
    return witness_pod(name, *containers, initContainers=init, schedulerName="default-scheduler")


class Stack:
    def __init__(self, cluster, stack, nodes):
        self.cluster, self.api, self._stack = cluster, cluster.api, stack
        workers = [stack.enter_context(Worker(cluster, n + 1)) for n in range(nodes)]
        agent_account(cluster, workers[0].dir / "unused")
        self._account = scheduler_account(cluster, workers[0].dir / "scheduler.kubeconfig")
        self._address = webhook.free_address()
        self.leader = self.start_scheduler()
        self.leader.wait_log("became the leader")
        self.standby = self.start_scheduler(serves_webhook=True)
        webhook.install(cluster, self._address)

        self.sites, self.agents = {}, {}
        for worker in workers:
            self.cards = Nvidia(worker.host, CARDS).install().cards
            token = webhook.agent_token(self.api, worker.name)
            account = cluster.write_kubeconfig(worker.dir / "agent.kubeconfig", token)
            self.sites[worker.name] = Site(worker, account, stack)
            self.start_agent(worker.name)

    def start_scheduler(self, serves_webhook=False):
        flags = ["--webhook-listen", self._address] if serves_webhook else []
        scheduler = Scheduler(self._account, "--leader-elect-lease-duration=6s", *flags)
        self._stack.callback(scheduler.close)
        return scheduler

    def start_agent(self, node):
        self.agents[node] = self.sites[node].agent(f"--slots={SLOTS}", "--interval=1s")

    def pods(self):
        return self.api.list("Pod", "default")

    def deploy(self, kinds, replicas):
        for kind in kinds:
            name = f"kind{kind}"
            self.api.create(
                workload(
                    "Deployment", name, manifest("", kind, 1001 + 10 * kind), replicas=replicas
                )
            )

    def settle(self, count):
        """Until that many run, with every container heard from, and no other holds anything."""

        def look():
            pods = self.pods()
            silent = {
                each["metadata"]["name"]: check_runs(self.sites[node_of(each)], each, self.cards)
                for each in pods
                if node_of(each)
            }
            running = sorted(
                p["metadata"]["name"] for p in pods if p["status"]["phase"] == "Running"
            )
            holders = sorted(name for site in self.sites.values() for name in site.holders())
            return (
                len(running) == count and holders == running and not any(map(silent.get, running))
            )

        wait_until(look, f"{count} pods to run, and only those to hold cards", 300)
        assert violations(self.api.list("Node"), self.pods()) == []


@pytest.fixture
def make_stack(sealed):
    with ExitStack() as stack:
        stack.callback(sealed.empty)
        yield lambda nodes: Stack(sealed, stack, nodes)


def test_100_pods_at_once_each_get_their_own_cards_and_limits(make_stack):
    stack = make_stack(nodes=2)
    stack.api.create_all(manifest(f"p{n}", n, 1001 + 2 * n) for n in range(100))
    stack.settle(100)
    assert {each["spec"]["schedulerName"] for each in stack.pods()} == {"berth"}
    assert {node_of(each) for each in stack.pods()} == {"node1", "node2"}
    assert [agent.logs("refused") for agent in stack.agents.values()] == [[], []]


@pytest.mark.parametrize("victim", ["agent", "scheduler", "webhook", "kubelet"])
def test_no_container_gets_a_wrong_card_when_a_part_is_killed_midway(make_stack, victim):
    stack = make_stack(nodes=1)
    stack.deploy(range(1, 8), replicas=3)
    if victim in ("agent", "kubelet"):
        wait_until(lambda: (stack.sites["node1"].host / CHECKPOINT).read_text().count("PodUID") > 3)
    else:
        stack.leader.wait_log("bound")
    if victim == "agent":
        stack.agents["node1"].kill()
    elif victim == "scheduler":
        stack.leader.kill()
    elif victim == "webhook":
        stack.standby.kill()

    if victim == "kubelet":
        with stack.sites["node1"].worker.without("kubelet"):
            stack.deploy([0], replicas=4)
    else:
        stack.deploy([0], replicas=4)  # with no webhook, the default scheduler binds these
    if victim == "agent":
        stack.start_agent("node1")
    if victim == "webhook":
        wait_until(lambda: len(stack.pods()) == 25)
        stack.start_scheduler(serves_webhook=True)
        webhook.wait_routing(stack.api)
        for each in stack.pods():
            is_share = not each["metadata"]["name"].startswith("kind0")
            if is_share and each["spec"]["schedulerName"] != "berth":
                stack.api.delete("Pod", each["metadata"]["name"])  # as doctor says
    stack.settle(25)


def test_pods_that_the_kubelet_rejects_are_replaced_and_hold_nothing(make_stack):
    stack = make_stack(nodes=1)
    with stack.sites["node1"].worker.without("kubelet"):
        stack.deploy([0, 2], replicas=2)
        wait_until(lambda: len(stack.sites["node1"].holders()) == 4)
        stack.agents["node1"].kill()
    wait_until(
        lambda: (
            sum(p["status"].get("reason") == "UnexpectedAdmissionError" for p in stack.pods()) >= 4
        )
    )
    stack.start_agent("node1")
    stack.settle(4)
