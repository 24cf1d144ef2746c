"""Jobs that come and go at a steady pace, and ask a little more than a small cluster has."""

import itertools
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPException

from .api import Api, ApiError
from .control_plane import ControlPlane
from .objects import Object, Objects, pod, stand_in_crd
from .queues import PLUGINS_API, member, pod_group
from .wait import wait_until


@dataclass(frozen=True)
class Job:
    objects: Objects
    cards: float


def define_pod_groups(cluster: ControlPlane) -> None:
    """They outlast `ControlPlane.empty`."""
    definition = stand_in_crd(PLUGINS_API, "Namespaced", "PodGroup", "podgroups", has_status=True)
    cluster.spare(cluster.api.create(definition))
    cluster.api.resource("PodGroup", PLUGINS_API)


def usual_job(name: str, rng: random.Random, namespace: str = "default") -> Job:
    """Whole cards, a share of a 40 GiB card, or a gang."""
    kind = rng.choice(["whole", "whole", "share", "share", "gang"])
    if kind == "whole":
        count = rng.choice([1, 1, 2])
        return Job([pod(name, gpus=count, namespace=namespace)], count)
    if kind == "share":
        mib, cores = rng.randrange(4096, 28672), rng.randrange(10, 60)
        share = pod(name, gpumem=mib, gpucores=cores, namespace=namespace)
        return Job([share], max(mib / 40960, cores / 100))
    size = rng.randint(2, 4)
    members = [member(pod(f"{name}-{i}", gpus=1, namespace=namespace), name) for i in range(size)]
    return Job([pod_group(name, size, namespace=namespace), *members], size)


def insist(write: Callable[[], object], done_if: int) -> None:
    """Repeats a write through an outage. The status `done_if` says that an earlier try worked."""

    def attempt() -> bool:
        try:
            write()
        except ApiError as error:
            # An API server that is starting refuses pods until it has read their namespaces.
            if error.status < 500 and error.status not in (done_if, 403, 409, 429):
                raise
            return error.status == done_if
        except (OSError, HTTPException):
            return False
        return True

    wait_until(attempt, "the API server to take a write", timeout=120)


class Traffic:
    """From `start` to `stop`, and for `most_s` at most, a thread adds a job whenever those that
    exist ask for less than `cards`, and otherwise ends one."""

    def __init__(
        self,
        api: Api,
        cards: float,
        writes_per_s: float,
        most_s: float,
        make_job: Callable[[str, random.Random], Job] = usual_job,
    ) -> None:
        self._api, self._cards, self._make_job = api, cards, make_job
        self._pause_s, self._most_s = 1 / writes_per_s, most_s
        self._rng = random.Random(1)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._ended_well = False
        self.jobs: list[Job] = []
        self.pods_made = 0

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Each job is then there whole or not at all."""
        self._stopping.set()
        self._thread.join()
        assert self._ended_well, "the traffic failed, or ran out of time"

    def clear(self) -> None:
        while self.jobs:
            self._end(self.jobs.pop())

    def _run(self) -> None:
        deadline = time.monotonic() + self._most_s
        for number in itertools.count():
            started = time.monotonic()
            if sum(job.cards for job in self.jobs) < self._cards:
                job = self._make_job(f"job{number}", self._rng)
                self._begin(job)
            else:
                job = self.jobs.pop(self._rng.randrange(len(self.jobs)))
                self._end(job)
            due = started + self._pause_s * len(job.objects)
            self._ended_well = self._stopping.wait(due - time.monotonic())
            if self._ended_well or due > deadline:
                return

    def _begin(self, job: Job) -> None:
        for obj in job.objects:
            self._create(obj)
        self.jobs.append(job)
        self.pods_made += sum(obj["kind"] == "Pod" for obj in job.objects)

    def _end(self, job: Job) -> None:
        for obj in job.objects:
            self._delete(obj)

    def _create(self, obj: Object) -> None:
        insist(lambda: self._api.create(obj), done_if=409)

    def _delete(self, obj: Object) -> None:
        name, namespace = obj["metadata"]["name"], obj["metadata"].get("namespace", "default")
        insist(lambda: self._api.delete(obj["kind"], name, namespace), done_if=404)
