"""Times `berth scheduler` on a real API server, beside kube-scheduler and a client that only binds.

Every run starts from a copy of a stored cluster, and is audited. Exits 1 if an audit fails.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from tests.support import ControlPlane, Object, Scheduler, audit, key, node_of, refusal, wait_until
from tests.support.objects import Objects

from . import scenes
from .meters import cpu_seconds, peak_mib, show
from .scenes import Scene, Sizes
from .wire import PATIENCE_S, Poster, Tally

PODS = "/api/v1/namespaces/default/pods"
EVENTS = "/api/v1/namespaces/default/events"
IS_BOUND = "fieldSelector=spec.nodeName!%3D"
IDLE_S = 5
ROUNDS = 100
ROUND_S = 0.1


def machine_seconds() -> float:
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Run:
    """Times are in seconds from the client's start."""

    rate: float  # pods a second, from the first bind to the last
    first_bind: float
    last_bind: float
    server_cpu: float  # of the API server and etcd, until the last bind
    foreign_cores: float  # that other work used meanwhile
    cpu: float
    last_event: float = 0
    peak_mib: float = 0

    def __str__(self) -> str:
        parts = [
            f"{self.rate:,.0f} pods/s",
            f"binds from {self.first_bind:.1f} to {self.last_bind:.1f} s",
            f"servers {self.server_cpu:.1f} s of CPU",
            f"client {self.cpu:.2f} s",
        ]
        if self.last_event:
            parts += [f"{self.peak_mib:.1f} MiB", f"last event at {self.last_event:.1f} s"]
        if self.foreign_cores > 0.1:
            parts += [f"DISTURBED by {self.foreign_cores:.1f} cores of other work"]
        return "; ".join(parts)


def median_of(runs: list[Run]) -> Run:
    return Run(*(statistics.median(each) for each in zip(*map(astuple, runs), strict=True)))


def create(cluster: ControlPlane, objects: Objects) -> None:
    resource = cluster.api.resource(objects[0]["kind"], objects[0]["apiVersion"])
    with Poster(cluster) as poster:
        poster.post(poster.encode(resource.path("default"), each) for each in objects)


def binding(poster: Poster, pod: Object, node: Object) -> bytes:
    name = pod["metadata"]["name"]
    body = {"metadata": {"name": name}, "target": {"name": node["metadata"]["name"]}}
    return poster.encode(f"{PODS}/{name}/binding", body)


class Trial(ExitStack):
    """A control plane that holds a scene, and the observer of its work."""

    def __init__(self, scene: Scene, store: Path) -> None:
        super().__init__()
        if not store.exists():
            with ControlPlane() as empty:
                for objects in filter(None, [scene.nodes, *scene.before, scene.work]):
                    create(empty, objects)
                empty.save(store)
        self.scene = scene
        self.cluster = self.enter_context(ControlPlane(store=store))
        self.bound = self.tally(PODS, f"{IS_BOUND}&labelSelector=role%3Dwork")
        self.scheduled = self.tally(EVENTS, "fieldSelector=reason%3DScheduled")

    def begin(self) -> None:
        self.started = time.monotonic()
        self._before = self._spent()

    def _spent(self) -> tuple[float, float]:
        """CPU seconds of the servers, and of all else on the machine but this process."""
        files = (self.cluster.dir / f"{name}.pid" for name in ("apiserver", "etcd"))
        servers = sum(cpu_seconds(int(file.read_text())) for file in files)
        return servers, machine_seconds() - servers - time.process_time()

    def tally(self, collection: str, selection: str) -> Tally:
        return self.enter_context(Tally(self.cluster, collection, selection))

    def wait_binds(self, pid: int | None = None) -> tuple[float, float, float, float, float]:
        count = len(self.scene.work)
        last, first = self.bound.wait(count) - self.started, self.bound.times[0] - self.started
        servers, rest = (now - then for now, then in zip(self._spent(), self._before, strict=True))
        foreign = rest - (cpu_seconds(pid) if pid else 0)
        return count / (last - first), first, last, servers, foreign / last

    def follow(self, pid: int) -> Run:
        binds = self.wait_binds(pid)
        last_event = self.scheduled.wait(len(self.scene.work)) - self.started
        return Run(*binds, cpu_seconds(pid), last_event, peak_mib(pid))

    def audit(self, *, events: bool = True) -> None:
        api = self.cluster.api
        pods, wanted = api.list("Pod"), {key(pod) for pod in self.scene.work}
        work = [pod for pod in pods if key(pod) in wanted]
        faults = [str(violation) for violation in audit.violations(self.scene.nodes, pods)]
        faults += [f"{name} is not bound" for name in wanted - {key(p) for p in work if node_of(p)}]
        faults += self.scene.faults(work)
        if events:
            told = api.request("GET", f"{EVENTS}?fieldSelector=reason%3DScheduled")["items"]
            about = {event["involvedObject"]["uid"] for event in told}
            faults += [f"{key(p)} has no event" for p in work if p["metadata"]["uid"] not in about]
        if faults:
            sys.exit("\n".join([f"The audit found {len(faults):,} faults:", *faults[:10]]))

    def start_berth(self) -> int:
        self.begin()
        berth = self.enter_context(Scheduler(self.cluster.kubeconfig, "--leader-elect=false"))
        return berth.process.pid


def run_bare(trial: Trial) -> Run:
    nodes = trial.scene.nodes
    with Poster(trial.cluster) as poster:
        work = enumerate(trial.scene.work)
        requests = [binding(poster, pod, nodes[i % len(nodes)]) for i, pod in work]
        trial.begin()
        cpu = time.process_time()
        poster.post(requests)
        run = Run(*trial.wait_binds(), time.process_time() - cpu)
    trial.audit(events=False)
    return run


def run_kube_scheduler(trial: Trial) -> Run:
    directory = trial.cluster.dir
    settings = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "leaderElection": {"leaderElect": False},
        "clientConnection": {"kubeconfig": f"{directory}/kubeconfig", "qps": 5000, "burst": 5000},
        "profiles": [{"schedulerName": "berth"}],
    }
    (directory / "scheduler.json").write_text(json.dumps(settings))
    command = ["setpriv", "--pdeathsig", "KILL", f"{directory}/bin/kube-scheduler"]
    command += [f"--config={directory}/scheduler.json", "--secure-port=0"]
    trial.begin()
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            run = trial.follow(process.pid)
        finally:
            process.kill()
    trial.audit()
    return run


def run_berth(trial: Trial) -> Run:
    run = trial.follow(trial.start_berth())
    trial.audit()
    return run


@contextmanager
def load_shown(label: str, pid: int) -> Iterator[None]:
    started, cpu = time.monotonic(), cpu_seconds(pid)
    yield
    share = (cpu_seconds(pid) - cpu) / (time.monotonic() - started)
    show(label, f"{share:.1%} of a core")


def paced(rounds: int) -> Iterator[int]:
    started = time.monotonic()
    for index in range(rounds):
        yield index
        time.sleep(max(0, started + (index + 1) * ROUND_S - time.monotonic()))


def come_and_go(trial: Trial, pid: int) -> None:
    """Each round has a pod for berth, and a yardstick that its creator binds at once."""
    bound = trial.tally(PODS, f"{IS_BOUND}&labelSelector=role%3Dvisit")
    waits_ms: dict[str, list[float]] = {"berth": [], "none": []}
    with Poster(trial.cluster, 1) as poster, load_shown("20 pods/s pass", pid):
        for index in paced(ROUNDS):
            for scheduler, waits in waits_ms.items():
                name, labels = f"{scheduler}-{index}", {"role": "visit"}
                pod = scenes.worker(name, gpus=None, labels=labels, schedulerName=scheduler)
                requests = [poster.encode(PODS, pod)]
                requests += [binding(poster, pod, trial.scene.nodes[-1])] * (scheduler == "none")
                count, started = len(bound.times), time.monotonic()
                poster.post(requests)
                waits.append((bound.wait(count + 1) - started) * 1000)
                time.sleep(ROUND_S / 4)
                trial.cluster.api.delete("Pod", name)
                time.sleep(ROUND_S / 10)

    for label, rank in (("median", 50), ("p95", 95)):
        own, floor = (statistics.quantiles(w, n=100)[rank - 1] for w in waits_ms.values())
        beyond = f"{own - floor:.1f} ms beyond the API server's {floor:.1f} ms (target: 10)"
        show(f"one pod, {label}", beyond)


def turn_over(trial: Trial, pid: int) -> None:
    """Frees the cards of the full nodes one by one, for thousands of waiting pods to contend."""
    api = trial.cluster.api
    holders = api.list("Pod", labelSelector="pool=full")
    names: list[str] = [pod["metadata"]["name"] for pod in holders]
    leaving = sorted(names, key=lambda name: name[::-1])[:ROUNDS]
    before = len(trial.scheduled.times)
    with load_shown("10 cards/s freed", pid):
        for index in paced(len(leaving)):
            api.delete("Pod", leaving[index])
    show("", f"{len(trial.scheduled.times) - before} pods were bound on {len(leaving)} cards")


class Bench:
    def __init__(self, sizes: Sizes, stores: Path, repeats: int) -> None:
        self.sizes, self.stores, self.repeats = sizes, stores, repeats
        self.plain_rate = 0.0

    def trial(self, make: Callable[[Sizes], Scene]) -> Trial:
        name = "-".join(map(str, [make.__name__, *astuple(self.sizes)]))
        return Trial(make(self.sizes), self.stores / name)

    def measure(self, label: str, client: Callable[[Trial], Run]) -> Run:
        with self.trial(scenes.plain) as trial:
            run = client(trial)
        show(label, str(run))
        return run

    def race(self, *, with_kube_scheduler: bool) -> None:
        pairs = [
            (self.measure("bare client", run_bare), self.measure("berth", run_berth))
            for _ in range(self.repeats)
        ]
        bare, berth = (median_of(list(runs)) for runs in zip(*pairs, strict=True))
        self.plain_rate = berth.rate
        show("berth, median", str(berth))
        show("rate", f"{berth.rate / bare.rate:.0%} of the bare client's (target: 80%)")
        if with_kube_scheduler:
            kube = self.measure("kube-scheduler", run_kube_scheduler)
            show("rate", f"{berth.rate / kube.rate:.1f} times kube-scheduler's (target: 4)")
            show("CPU", f"{berth.cpu / kube.cpu:.3f} of kube-scheduler's (target: 0.1)")
            show(
                "memory", f"{berth.peak_mib / kube.peak_mib:.3f} of kube-scheduler's (target: 0.2)"
            )

    def show_variant(self, run: Run) -> None:
        show("berth", str(run))
        if self.plain_rate:
            show("rate", f"{run.rate / self.plain_rate:.0%} of that with plain pods")

    def variant(self, make: Callable[[Sizes], Scene]) -> None:
        with self.trial(make) as trial:
            self.show_variant(run_berth(trial))

    def latency(self) -> None:
        with self.trial(scenes.plain) as trial:
            pid = trial.start_berth()
            trial.follow(pid)
            come_and_go(trial, pid)
            trial.audit()

    def waiting(self) -> None:
        with self.trial(scenes.waiting) as trial:
            api, count = trial.cluster.api, self.sizes.waiting
            refused = trial.tally(EVENTS, "fieldSelector=reason%3DFailedScheduling")
            pid = trial.start_berth()
            self.show_variant(trial.follow(pid))
            told = f"at {refused.wait(count) - trial.started:.1f} s"
            show("all told why", f"{told}; {cpu_seconds(pid):.2f} s of CPU so far")
            wait_until(
                lambda: sum(bool(refusal(pod)) for pod in api.list("Pod")) == count,
                "every waiting pod to say why",
                PATIENCE_S,
            )

            with load_shown("idle", pid):
                time.sleep(IDLE_S)
            come_and_go(trial, pid)
            turn_over(trial, pid)
            rewritten = f"{len(refused.times) - count:,} refusals were written anew"
            show("in all", f"{peak_mib(pid):.1f} MiB at peak; {rewritten}")
            trial.audit()


def main() -> None:
    parts: dict[str, Callable[[Bench], None]] = {
        "race": lambda bench: bench.race(with_kube_scheduler=not options.no_kube_scheduler),
        "latency": Bench.latency,
        "shares": lambda bench: bench.variant(scenes.shares),
        "spread": lambda bench: bench.variant(scenes.spread),
        "gangs": lambda bench: bench.variant(scenes.gangs),
        "waiting": Bench.waiting,
    }
    parser = argparse.ArgumentParser(prog="python3 -m bench.speed", description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="run this part; repeatable")
    for size, usual in zip(fields(Sizes), (1000, 5000, 500, 10_000), strict=True):
        parser.add_argument(f"--{size.name}", type=int, default=usual, help=f"default: {usual}")
    parser.add_argument("--runs", type=int, default=3, help="of berth in the race (default: 3)")
    parser.add_argument("--no-kube-scheduler", action="store_true", help="leave it out of the race")
    parser.add_argument("--stores", type=Path, help="keep the seeded clusters here, to use again")
    options = parser.parse_args()

    sizes = Sizes(*(getattr(options, size.name) for size in fields(Sizes)))
    print(f"{sizes.nodes:,} nodes of {scenes.CARDS} GPUs, {sizes.pods:,} pods")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(sizes, options.stores or Path(scratch), max(options.runs, 1))
        bench.stores.mkdir(parents=True, exist_ok=True)
        for name in options.only or parts:
            print(name, flush=True)
            parts[name](bench)


if __name__ == "__main__":
    main()
