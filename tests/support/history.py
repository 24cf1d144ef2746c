"""Every state that a cluster's pods have been in, put through the audit as it comes.

It watches etcd, below the API server. That has nodes and pods in one order, and still has them
after a restart of either server, when the API server's own watch could only say 410.
"""

import json
import threading
import time
from base64 import b64decode, b64encode
from collections import defaultdict
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

from . import audit
from .control_plane import ControlPlane
from .objects import ALLOCATION, Object, key, node_of
from .wait import wait_until

# The API server needs this flag, or else it stores protobuf.
STORE_AS_JSON = "--storage-media-type=application/json"

_NODES, _PODS = b"/registry/minions/", b"/registry/pods/"
_BOTH = {"key": b64encode(_NODES).decode(), "range_end": b64encode(b"/registry/pods0").decode()}


def _holding(pod: Object) -> tuple[str | None, str | None, bool]:
    record = pod["metadata"].get("annotations", {}).get(ALLOCATION)
    return node_of(pod), record, pod["status"].get("phase") in ("Succeeded", "Failed")


class History:
    """Start it before there are nodes or pods. A deleted node still counts for pods bound late."""

    def __init__(self, cluster: ControlPlane) -> None:
        self._cluster = cluster
        self.revision = int(cluster.api.version("Pod"))  # the last that has been audited
        self.binds = 0
        self.violations: list[str] = []

        self._nodes: dict[str, Object] = {}
        self._pods: dict[bytes, Object] = {}
        self._residents: dict[str, dict[bytes, Object]] = defaultdict(dict)
        self._closed = False
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed = True

    def assert_sound(self) -> None:
        """Audits all up to now, which must have had no gap and no violation."""
        marker = self._cluster.api.patch(
            "Namespace", "default", {"metadata": {"annotations": {"audited": str(time.time_ns())}}}
        )

        def has_caught_up() -> bool:
            assert self._thread.is_alive(), f"the history breaks off at {self.revision}"
            return self.revision >= int(marker["metadata"]["resourceVersion"])

        wait_until(has_caught_up, "the history to catch up")
        assert not self.violations, "\n".join(self.violations)

    def placements(self) -> dict[str, str | None]:
        """Each pod that exists by this history, with its node."""
        return {key(pod): node_of(pod) for pod in [*self._pods.values()]}

    def _follow(self) -> None:
        while not self._closed:
            with (
                closing(HTTPConnection(self._cluster.etcd)) as connection,
                suppress(OSError, HTTPException),  # etcd is restarting
            ):
                request = {"create_request": _BOTH | {"start_revision": self.revision + 1}}
                connection.request("POST", "/v3/watch", json.dumps(request))
                for line in connection.getresponse():
                    if self._closed or not line.endswith(b"\n"):
                        break
                    result = json.loads(line).get("result", {})
                    assert not result.get("canceled"), f"etcd ends the watch: {result}"
                    for event in result.get("events", []):
                        self._take(event)
            time.sleep(0.1)

    def _take(self, event: Object) -> None:
        entry = event["kv"]
        path, revision = b64decode(entry["key"]), int(entry["mod_revision"])
        value = b64decode(entry.get("value", ""))
        if path.startswith(_PODS):
            self._put_pod(path, json.loads(value) if value else None, revision)
        elif path.startswith(_NODES) and value:
            self._nodes[path.removeprefix(_NODES).decode()] = json.loads(value)
        self.revision = revision

    def _put_pod(self, path: bytes, pod: Object | None, revision: int) -> None:
        old = self._pods.pop(path, None)
        if old and (name := node_of(old)):
            del self._residents[name][path]
        if not pod:
            return
        self._pods[path] = pod
        if not (name := node_of(pod)):
            return
        self._residents[name][path] = pod
        self.binds += not (old and node_of(old))
        if not old or _holding(old) != _holding(pod):
            nodes = [self._nodes[name]] if name in self._nodes else []
            found = audit.violations(nodes, self._residents[name].values())
            self.violations += [f"at revision {revision}, with {key(pod)}: {v}" for v in found]
