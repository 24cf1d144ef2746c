"""Having `berth scheduler` bind a whole workload on a real API server."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from .api import Api
from .berth import Scheduler
from .control_plane import ControlPlane
from .objects import Objects, key, node_of, refusal


class Progress:
    """Follows, by one watch, pods that exist already and that no scheduler has seen yet."""

    def __init__(self, api: Api, pods: Objects, timeout: float = 600) -> None:
        self.undecided = {key(pod) for pod in pods if not node_of(pod)}
        self.bound: dict[str, int] = {}  # to the resourceVersion of the bind
        self._timeout = timeout
        self._changes = api.watch("Pod", api.version("Pod"), timeout)

    def follow(self, check: Callable[[], object], until_bound: int | None = None) -> None:
        """Returns when every pod is bound or refused, or when `until_bound` pods are bound.

        `check` is called every few seconds, and may raise to end a wait that is in vain.
        """
        for change in self._changes:
            if change is None:
                check()
                continue
            _, pod = change
            if node_of(pod):
                self.bound.setdefault(key(pod), int(pod["metadata"]["resourceVersion"]))
            if node_of(pod) or refusal(pod):
                self.undecided.discard(key(pod))
            if not self.undecided or len(self.bound) == until_bound:
                return
        raise AssertionError(
            f"{len(self.undecided)} pods, such as {min(self.undecided)}, "
            f"were neither bound nor refused in {self._timeout:g} s"
        )


@dataclass(frozen=True)
class Outcome:
    """The objects as the API server has them afterwards."""

    nodes: Objects
    pods: Objects
    seconds: float  # from the scheduler's start to the last pod's verdict

    @property
    def bound(self) -> Objects:
        return [pod for pod in self.pods if node_of(pod)]


def bind_workload(
    cluster: ControlPlane, nodes: Objects, pods: Objects, *, kill_midway: bool = False
) -> Outcome:
    """Loads an empty cluster, then runs a scheduler until every pod is bound or refused.

    With `kill_midway` it gets SIGKILL once half the pods are bound, and a new one starts at once.
    """
    api = cluster.api
    api.create_all(nodes + pods)
    progress = Progress(api, pods)
    started = time.monotonic()

    killed_at = 0
    if kill_midway:
        with Scheduler(cluster.kubeconfig, "--leader-elect=false") as scheduler:
            progress.follow(scheduler.assert_running, until_bound=len(pods) // 2)
            scheduler.kill()
        assert progress.undecided, "the scheduler was done before half the pods were bound"
        killed_at = int(api.version("Pod"))

    with Scheduler(cluster.kubeconfig, "--leader-elect=false") as scheduler:
        progress.follow(scheduler.assert_running)
        seconds = time.monotonic() - started
        scheduler.wait_ready()
    assert max(progress.bound.values(), default=0) > killed_at, "the last scheduler bound nothing"
    return Outcome(api.list("Node"), api.list("Pod"), seconds)
