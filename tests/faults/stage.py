"""A leader and its standby on a cluster that is nearly full, while jobs come and go."""

import itertools
import os
from collections import Counter, defaultdict
from contextlib import ExitStack, closing

import yaml

from tests.support import (
    Api,
    ApiError,
    ControlPlane,
    Scheduler,
    allocation,
    audit,
    key,
    node,
    node_of,
    pod,
    wait_until,
)
from tests.support.history import History
from tests.support.live import ACCOUNT, grant
from tests.support.objects import Objects
from tests.support.proxy import Fault, Proxy
from tests.support.queues import member, pod_group
from tests.support.traffic import Traffic

BIND = "create pods/binding"
WON, LOST = "became the leader", "lost the lease; standing by"
LEASE_S = 15
NODES, CARDS_EACH = 4, 4
CARDS = NODES * CARDS_EACH
GANG_LABEL = "scheduling.x-k8s.io/pod-group"

_secrets = itertools.count()


def cards_in_use(pods: Objects) -> int:
    return len({entry["uuid"] for each in pods for entry in allocation(each)})


def unfinished(nodes: Objects, pods: Objects) -> list[str]:
    """What a scheduler still has to do. Every member of a gang asks for one whole card."""
    gangs = defaultdict(list)
    for each in pods:
        gangs[each["metadata"].get("labels", {}).get(GANG_LABEL)].append(each)
    singles = {key(each) for each in gangs.pop(None, [])}
    fitting = audit.still_fitting(nodes, pods)
    work = [f"{name} fits on {fitting[name]}" for name in singles & fitting.keys()]
    for name, members in gangs.items():
        bound = sum(bool(node_of(each)) for each in members)
        if 0 < bound < len(members):
            work.append(f"the gang {name} has {bound} of {len(members)} members bound")
        elif not bound and len(members) <= CARDS - cards_in_use(pods):
            work.append(f"the gang {name} fits")
    return work


class Token:
    """One of the scheduler's account. It lasts as long as a Secret, as a pod's does its pod."""

    def __init__(self, cluster: ControlPlane) -> None:
        self._cluster, self._name = cluster, f"token-{next(_secrets)}"
        metadata = {"name": self._name, "namespace": "kube-system"}
        cluster.api.create({"apiVersion": "v1", "kind": "Secret", "metadata": metadata})
        spec = {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": self._name}}
        path = f"/api/v1/namespaces/kube-system/serviceaccounts/{ACCOUNT}/token"
        self.text: str = cluster.api.request("POST", path, {"spec": spec})["status"]["token"]

    def install(self) -> None:
        """In one step, as the kubelet does."""
        (self._cluster.dir / "token.new").write_text(self.text)
        os.replace(self._cluster.dir / "token.new", self._cluster.dir / "token")

    def revoke(self) -> None:
        """Returns once the API server, which has a cache, refuses it."""

        def is_refused() -> bool:
            try:
                api.text("GET", "/api")
            except ApiError as error:
                return error.status == 401
            return False

        self._cluster.api.delete("Secret", self._name, "kube-system")
        with closing(Api(self._cluster.server, self._cluster.ca, self.text)) as api:
            wait_until(is_refused, "the token to be refused")


class Stage:
    """Once it is made, pods wait, a gang is half bound, and that gang's other Binding is in doubt.

    The leader talks through `proxy`, the standby directly. Both have only the chart's rights.
    """

    def __init__(self, cluster: ControlPlane, stack: ExitStack) -> None:
        self.cluster, self.api, self._stack = cluster, cluster.api, stack
        self.history = stack.enter_context(closing(History(cluster)))
        self.proxy = stack.enter_context(Proxy(cluster))
        grant(self.api)
        self.token = Token(cluster)
        self.token.install()
        self.api.create_all(node(f"n{i}", gpus=CARDS_EACH) for i in range(NODES))

        proxied = self.proxy.kubeconfig(tokenFile=str(cluster.dir / "token"))
        direct = yaml.safe_load(proxied.read_text())
        direct["clusters"][0]["cluster"]["server"] = cluster.server
        (cluster.dir / "direct.kubeconfig").write_text(yaml.safe_dump(direct))
        self.leader = self._start(proxied)
        self.standby = self._start(cluster.dir / "direct.kubeconfig")

        self.doubt = self.proxy.inject(Fault(BIND, name="half-1", drop=True))
        halves = [member(pod(f"half-{i}", gpus=1), "half") for i in range(2)]
        self.api.create_all([pod_group("half", 2), *halves])
        self.api.wait_bound("half-0")
        self.doubt.wait_met()

        self.traffic = Traffic(self.api, 1.2 * CARDS, writes_per_s=20, most_s=400)
        self.traffic.start()
        stack.callback(self.traffic.stop)
        self.wait_binds(CARDS)
        wait_until(self._is_crowded, "the cluster to fill up")

    def _start(self, kubeconfig: os.PathLike) -> Scheduler:
        # A reservation would rightly keep pods that fit waiting.
        started = Scheduler(kubeconfig, "--reserve=false")
        self._stack.callback(lambda: print(f"--- log\n{started.log_text()[-10_000:]}"))
        self._stack.callback(started.close)
        started.wait_ready()
        return started

    def _is_crowded(self) -> bool:
        pods = self.api.list("Pod")
        return cards_in_use(pods) >= CARDS - 2 and sum(not node_of(each) for each in pods) > 1

    def wait_binds(self, count: int, timeout: float = 60) -> None:
        wanted = self.history.binds + count
        wait_until(lambda: self.history.binds >= wanted, f"{count} more binds", timeout)

    def wait_traffic(self, pods: int) -> None:
        wanted = self.traffic.pods_made + pods
        wait_until(lambda: self.traffic.pods_made >= wanted, f"{pods} more pods")

    def assert_recovers(self) -> None:
        self.doubt.lift()
        self.wait_binds(CARDS)
        self.traffic.stop()
        self._wait_finished()
        assert node_of(self.api.get("Pod", "half-1"))

        # Whatever is still held for a pod that is gone leaves one of these without a card.
        self.traffic.clear()
        self.api.create_all(pod(f"filler{i}", gpus=1) for i in range(CARDS - 2))
        self._wait_finished()
        pods = self.api.list("Pod")
        assert cards_in_use(pods) == len(pods) == CARDS

        self.history.assert_sound()
        assert self.history.placements() == {key(each): node_of(each) for each in pods}
        alive = [each for each in (self.leader, self.standby) if each.process.returncode is None]
        assert Counter(each.metrics()["berth_scheduler_leader"] for each in alive)[1] == 1

    def _wait_finished(self) -> None:
        work: list[str] = []

        def is_finished() -> bool:
            work[:] = unfinished(self.api.list("Node"), self.api.list("Pod"))
            return not work

        try:
            wait_until(is_finished)
        except AssertionError:
            self.history.assert_sound()
            raise AssertionError(f"the scheduler leaves undone: {work}") from None
