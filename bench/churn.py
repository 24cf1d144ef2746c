"""Whether a leader and its standby keep their memory and descriptors flat while nothing else stays.

No name, label, shape, namespace, queue, gang or node comes twice. Watches are cut and expire, and
the pages are scraped. Every bind is audited. Exits 1 on growth after the warm-up, or a bad audit.
"""

import argparse
import itertools
import os
import random
import statistics
import sys
import time
from collections import deque
from contextlib import ExitStack, closing
from dataclasses import dataclass
from http.client import HTTPConnection

from tests.support import Api, ControlPlane, Object, Scheduler, node, pod, wait_until
from tests.support.history import STORE_AS_JSON, History
from tests.support.live import grant
from tests.support.proxy import Fault, Proxy
from tests.support.queues import GPU, YUNIKORN, config, labelled, submitted_by, task, task_group
from tests.support.traffic import Job, Traffic, define_pod_groups, usual_job

from .meters import cpu_seconds, resident_mib, show

NODES, CARDS_EACH, NAMESPACES = 6, 4, 4
WRITES_PER_ROUND = 40
WARM_UP = 1 / 3
# Chance moves both: a burst leaves a few idle connections, of 110 KiB each.
MOST_GROWTH_KIB, MOST_MORE_DESCRIPTORS = 512, 5
FLAGS = ("--trust-identity", "--reserve-after=2s", "--rest-listen=127.0.0.1:0")
REST_PAGES = ("queues", "nodes", "applications/active")
QUEUE_FILE = f"""
partitions:
- name: default
  placementrules: [{{name: tag, value: namespace, create: true}}]
  queues:
  - name: root
    submitacl: "*"
    limits: [{{users: ["*"], maxresources: {{{GPU}: 8}}}}]
"""
WATCHED = ("pods", "nodes", "pods", "podgroups", "pods", "namespaces")


@dataclass(frozen=True)
class Sample:
    unshared_kib: float
    resident_kib: float
    descriptors: int

    @classmethod
    def of(cls, scheduler: Scheduler) -> "Sample":
        pid = scheduler.process.pid
        unshared, resident = (1024 * resident_mib(pid, field) for field in ("RssAnon", "VmRSS"))
        return cls(unshared, resident, len(os.listdir(f"/proc/{pid}/fd")))


class Scenery:
    """The nodes and namespaces, of which the oldest is replaced in each round."""

    def __init__(self, api: Api, traffic_jobs: list[Job]) -> None:
        self._api, self._jobs = api, traffic_jobs
        self.nodes: deque[str] = deque()
        self.namespaces: deque[str] = deque()
        self.count = 0

    def advance(self) -> None:
        self.count += 1
        name = f"n{self.count}"
        soft_taint = {"key": f"taint-{name}", "effect": "PreferNoSchedule"}
        marks = {"rack": f"rack{self.count // 2}", f"label-{name}": name}
        extra: dict[str, int | str] = {f"example.com/{name}": 1}
        self._api.create(
            node(
                name,
                gpus=CARDS_EACH,
                model=f"Model {name}",
                labels=marks,
                taints=[soft_taint],
                allocatable=extra,
            )
        )
        self.nodes.append(name)
        if len(self.nodes) > NODES:
            self._api.delete("Node", self.nodes.popleft())

        self._api.create_namespace(name, {f"team-{name}": name})
        self.namespaces.append(name)
        while len(self.namespaces) > 2 * NAMESPACES and not self._is_in_use(self.namespaces[0]):
            self._remove_namespace(self.namespaces.popleft())

    def recent_namespaces(self) -> list[str]:
        return [*self.namespaces][-NAMESPACES:]

    def _is_in_use(self, namespace: str) -> bool:
        return any(job.objects[0]["metadata"]["namespace"] == namespace for job in [*self._jobs])

    def _remove_namespace(self, name: str) -> None:
        self._api.delete("ServiceAccount", "default", name)
        ending = self._api.request("DELETE", f"/api/v1/namespaces/{name}")
        self._api.request("PUT", f"/api/v1/namespaces/{name}/finalize", ending | {"spec": {}})


def constraints(name: str, rng: random.Random) -> Object:
    """Fields of a pod's spec that hold words of its own. Two of them no node can meet."""
    own = {"labelSelector": {"matchLabels": {f"label-{name}": name}}}
    apart = {"requiredDuringSchedulingIgnoredDuringExecution": [own | {"topologyKey": "rack"}]}
    spread = own | {"topologyKey": "rack", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    choices: list[Object] = [
        {},
        {"activeDeadlineSeconds": rng.randrange(60, 6000)},
        {"tolerations": [{"key": f"taint-{name}", "operator": "Exists"}]},
        {"affinity": {"podAntiAffinity": apart}},
        {"topologySpreadConstraints": [spread]},
        {"nodeSelector": {f"wish-{name}": name}},
        {"limits": {f"example.com/{name}": 1}},
    ]
    return rng.choice(choices)


def novel_job(name: str, rng: random.Random, namespace: str) -> Job:
    kind = rng.random()
    if kind < 0.5:
        job = usual_job(name, rng, namespace)
    elif kind < 0.6:  # one member never comes, so room is held for it
        group = task_group(f"task-{name}", 3, gpus=1)
        members = (pod(f"{name}-{i}", gpus=1, cpu=1, namespace=namespace) for i in range(2))
        job = Job([task(each, name, group["name"], group) for each in members], 3)
    else:
        cpu = f"{rng.randrange(1, 4000)}m"
        job = Job([pod(name, gpus=1, cpu=cpu, namespace=namespace, **constraints(name, rng))], 1)

    marks = {f"label-{name}": name, YUNIKORN + "app-id": name}
    objects = [submitted_by(labelled(o, marks), f"user-{name}", f"of-{name}") for o in job.objects]
    return Job(objects, job.cards)


def read_rest(scheduler: Scheduler) -> None:
    """It answers 503 during a list."""

    def read(page: str) -> bool:
        with closing(HTTPConnection(scheduler.rest_address, timeout=30)) as connection:
            connection.request("GET", f"/ws/v1/partition/default/{page}")
            response = connection.getresponse()
            return bool(response.read()) and response.status == 200

    wait_until(lambda: all(map(read, REST_PAGES)), "the REST API to answer")


def disturb(proxy: Proxy, round_number: int) -> None:
    """Cuts a watch, which every other time has expired."""
    what = f"watch {WATCHED[round_number // 2 % len(WATCHED)]}"
    if round_number % 2:
        proxy.inject(Fault(what, status=410, times=1))
    proxy.cut(what)


def judge(name: str, samples: list[Sample]) -> bool:
    """Compares the first and the last quarter of what came after the warm-up."""
    warm = samples[int(len(samples) * WARM_UP) :]
    quarter = max(len(warm) // 4, 1)

    def ends(field: str) -> tuple[float, float]:
        values = [getattr(sample, field) for sample in warm]
        return statistics.median(values[:quarter]), statistics.median(values[-quarter:])

    unshared, resident, descriptors = (
        ends("unshared_kib"),
        ends("resident_kib"),
        ends("descriptors"),
    )
    is_flat = (
        unshared[1] - unshared[0] <= MOST_GROWTH_KIB
        and descriptors[1] - descriptors[0] <= MOST_MORE_DESCRIPTORS
    )
    show(
        name,
        "{:,.0f} to {:,.0f} KiB resident, {:,.0f} to {:,.0f} KiB unshared, ".format(
            *resident, *unshared
        )
        + "{:g} to {:g} descriptors: ".format(*descriptors)
        + ("flat" if is_flat else "GROWING"),
    )
    return is_flat


def churn(stack: ExitStack, seconds: float, writes_per_s: float) -> bool:
    flags = [STORE_AS_JSON, "--event-ttl=1m"]
    cluster = stack.enter_context(ControlPlane(apiserver_flags=flags))
    define_pod_groups(cluster)
    history = stack.enter_context(closing(History(cluster)))
    proxy = stack.enter_context(Proxy(cluster))
    grant(cluster.api)
    cluster.api.create(config(QUEUE_FILE))
    token = cluster.api.token("berth-scheduler", "kube-system", int(seconds) + 3600)

    def make_job(name: str, rng: random.Random) -> Job:
        return novel_job(name, rng, rng.choice(scenery.recent_namespaces()))

    traffic = Traffic(cluster.api, 1.2 * NODES * CARDS_EACH, writes_per_s, seconds + 600, make_job)
    scenery = Scenery(cluster.api, traffic.jobs)
    for _ in range(NODES):
        scenery.advance()
    replicas = {}
    for name in ("leader", "standby"):
        replicas[name] = stack.enter_context(Scheduler(proxy.kubeconfig(token=token), *FLAGS))
        replicas[name].wait_ready()
    leader = replicas["leader"]

    samples: dict[str, list[Sample]] = {name: [] for name in replicas}
    started, round_s = time.monotonic(), WRITES_PER_ROUND / writes_per_s
    traffic.start()
    for number in itertools.takewhile(lambda _: time.monotonic() < started + seconds, range(10**6)):
        time.sleep(round_s)
        for name, replica in replicas.items():
            samples[name].append(Sample.of(replica))
            replica.metrics()
            replica.get("/readyz")
        read_rest(leader)
        history.assert_sound()
        scenery.advance()
        disturb(proxy, number)
        if number % 15 == 0:
            last = samples["leader"][-1]
            figures = f"{last.unshared_kib:,.0f} KiB unshared, {last.descriptors} descriptors"
            show(f"{time.monotonic() - started:.0f} s", f"{traffic.pods_made:,} pods, {figures}")
    traffic.stop()
    history.assert_sound()

    # A new term starts from nothing, which would hide a leak.
    assert not leader.logs("lost the lease; standing by"), "the leader changed"
    assert leader.logs("using a queue file"), "the queue file is not in force"
    assert history.binds > traffic.pods_made / 3, f"only {history.binds} pods were bound"
    lists = sum(n for series, n in leader.metrics().items() if "berth_api_lists_total" in series)
    show("churned", f"{traffic.pods_made:,} pods, {scenery.count} nodes and as many namespaces")
    show("disturbed", f"{len(samples['leader'])} watches cut, {lists:.0f} lists")
    show("audited", f"{history.binds:,} binds, no violation")
    show("CPU", f"{100 * cpu_seconds(leader.process.pid) / seconds:.2f}% of a core for the leader")
    return all([judge(name, taken) for name, taken in samples.items()])  # noqa: C419 (each prints)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rate", type=float, default=10, help="creations and deletions a second")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        is_flat = churn(stack, 60 * arguments.minutes, arguments.rate)
    return 0 if is_flat else 1


if __name__ == "__main__":
    sys.exit(main())
