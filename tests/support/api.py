"""A small client for a Kubernetes API server on loopback."""

import json
import select
import ssl
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPSConnection, IncompleteRead
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode, urlsplit

from .objects import Object, Objects, Strings, node_of, refusal
from .wait import wait_until

T = TypeVar("T")
R = TypeVar("R")

# More writes in flight than this are no faster, and make the server drop watches.
CONNECTIONS = 16


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return list(pool.map(function, items))


class ApiError(Exception):
    def __init__(self, request: str, status: int, body: str) -> None:
        super().__init__(f"{request}: {status} {body}")
        self.status = status


@dataclass(frozen=True)
class Resource:
    prefix: str
    kind: str
    plural: str
    namespaced: bool
    verbs: frozenset[str]

    def path(self, namespace: str | None, name: str = "", subresource: str = "") -> str:
        scope = f"namespaces/{namespace}" if self.namespaced and namespace else ""
        return "/".join(filter(None, [self.prefix, scope, self.plural, name, subresource]))


Resources = list[Resource]


class Api:
    """Safe to share between threads. A `kind` is written either way: "Pod" or "pods"."""

    def __init__(self, server: str, ca: Path, token: str) -> None:
        self._address = urlsplit(server).netloc
        self._tls = ssl.create_default_context(cafile=ca)
        self._headers = {"Authorization": f"Bearer {token}", "User-Agent": "berth-tests"}
        self._idle: list[HTTPSConnection] = []
        self._resources: Resources = []

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _connection(self) -> HTTPSConnection:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return HTTPSConnection(self._address, context=self._tls, timeout=60)
            if connection.sock and not select.select([connection.sock], [], [], 0)[0]:
                return connection
            connection.close()  # the server has hung up

    def text(
        self, method: str, path: str, body: Any = None, content_type: str = "application/json"
    ) -> str:
        """Sends any request. Bytes go as they are. An answer other than 2xx raises ApiError."""
        connection = self._connection()
        is_ready = body is None or isinstance(body, bytes)
        payload = body if is_ready else json.dumps(body, separators=(",", ":")).encode()
        connection.request(method, path, payload, self._headers | {"Content-Type": content_type})
        response = connection.getresponse()
        answer = response.read().decode()
        self._idle.append(connection)
        if response.status >= 300:
            raise ApiError(f"{method} {path}", response.status, answer)
        return answer

    def request(
        self, method: str, path: str, body: Any = None, content_type: str = "application/json"
    ) -> Object:
        return dict(json.loads(self.text(method, path, body, content_type)))

    def discover(self) -> Resources:
        """Everything that the server has now, at its preferred version, the core group first."""
        groups = self.request("GET", "/apis")["groups"]
        prefixes = ["/api/v1", *(f"/apis/{g['preferredVersion']['groupVersion']}" for g in groups)]
        self._resources = [
            Resource(prefix, r["kind"], r["name"], r["namespaced"], frozenset(r["verbs"]))
            for prefix in prefixes
            for r in (self._get_or_none(prefix) or {}).get("resources", [])
            if "/" not in r["name"]
        ]
        return self._resources

    def resource(self, kind: str, api_version: str = "") -> Resource:
        def among(resources: Resources) -> Resource | None:
            named = (r for r in resources if kind in (r.kind, r.plural))
            if api_version:
                named = (r for r in named if r.prefix.split("/", 2)[2] == api_version)
            return next(named, None)

        # A new CRD takes a moment to be served.
        return among(self._resources) or wait_until(
            lambda: among(self.discover()), f"the server to serve {kind}", timeout=10
        )

    def _get_or_none(self, path: str) -> Object | None:
        try:
            return self.request("GET", path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def create(self, obj: Object) -> Object:
        resource = self.resource(obj["kind"], obj["apiVersion"])
        return self.request("POST", resource.path(obj["metadata"].get("namespace", "default")), obj)

    def wait_established(self, definition: str) -> None:
        """`kubectl wait` fails on a CRD that has no conditions yet."""

        def look() -> bool:
            status = self.get("CustomResourceDefinition", definition)["status"]
            states = [(c["type"], c["status"]) for c in status.get("conditions") or []]
            return ("Established", "True") in states

        wait_until(look, f"{definition} to be established")

    def create_all(self, objects: Iterable[Object]) -> Objects:
        """Creates them in parallel, so in no certain order."""
        return in_parallel(self.create, objects)

    def create_namespace(self, name: str, labels: Strings | None = None) -> None:
        """Also makes the default service account, without which pods are refused."""
        self.request("POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        accounts = f"/api/v1/namespaces/{name}/serviceaccounts"
        try:
            self.request("POST", accounts, {"metadata": {"name": "default"}})
        except ApiError as error:
            if error.status != 409:  # a controller was faster
                raise

    def get(self, kind: str, name: str, namespace: str = "default") -> Object:
        return self.request("GET", self.resource(kind).path(namespace, name))

    def find(self, kind: str, name: str, namespace: str = "default") -> Object | None:
        """Like `get`, but None if there is no such object."""
        return self._get_or_none(self.resource(kind).path(namespace, name))

    def list(self, kind: str, namespace: str | None = None, **query: str) -> Objects:
        """In all namespaces unless one is named. `query` takes labelSelector and the like."""
        path = f"{self.resource(kind).path(namespace)}?{urlencode(query)}"
        return [*self.request("GET", path).get("items", [])]

    def patch(
        self, kind: str, name: str, patch: Object, namespace: str = "default", subresource: str = ""
    ) -> Object:
        """A JSON merge patch: None removes a field, and a list replaces the old one."""
        path = self.resource(kind).path(namespace, name, subresource)
        return self.request("PATCH", path, patch, "application/merge-patch+json")

    def patch_status(
        self, kind: str, name: str, status: Object, namespace: str = "default"
    ) -> Object:
        return self.patch(kind, name, {"status": status}, namespace, "status")

    def delete(self, kind: str, name: str, namespace: str = "default", grace: int = 0) -> None:
        """With a grace period a bound pod stays terminating, since no kubelet confirms its end."""
        options = {"gracePeriodSeconds": grace, "propagationPolicy": "Background"}
        self.request("DELETE", self.resource(kind).path(namespace, name), options)

    def bind(
        self, name: str, node: str, namespace: str = "default", annotations: Strings | None = None
    ) -> None:
        binding = {"metadata": {"name": name, "annotations": annotations}, "target": {"name": node}}
        self.request("POST", self.resource("Pod").path(namespace, name, "binding"), binding)

    def token(self, account: str, namespace: str = "default", seconds: int = 3600) -> str:
        """A token for a service account."""
        path = self.resource("ServiceAccount").path(namespace, account, "token")
        answer = self.request("POST", path, {"spec": {"expirationSeconds": seconds}})
        return str(answer["status"]["token"])

    def version(self, kind: str) -> str:
        """The resourceVersion from which a watch sees every later change."""
        listing = self.request("GET", f"{self.resource(kind).path(None)}?limit=1")
        return str(listing["metadata"]["resourceVersion"])

    def watch(self, kind: str, version: str, timeout: float) -> Iterator[tuple[str, Object] | None]:
        """Yields (type, object) for each change after `version`, for `timeout` seconds.

        None comes every few seconds, so that the caller can look around while nothing changes.
        """
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            query = urlencode({"watch": 1, "resourceVersion": version, "timeoutSeconds": 3})
            path = f"{self.resource(kind).path(None)}?{query}"
            with closing(self._connection()) as connection, suppress(IncompleteRead):
                connection.request("GET", path, headers=self._headers)
                response = connection.getresponse()
                if response.status != 200:
                    raise ApiError(f"GET {path}", response.status, response.read().decode())
                # The server may cut a slow watcher off in the middle of a line.
                for event in (json.loads(line) for line in response if line.endswith(b"\n")):
                    if event["type"] == "ERROR":
                        raise ApiError(f"GET {path}", event["object"]["code"], str(event["object"]))
                    version = event["object"]["metadata"]["resourceVersion"]
                    yield event["type"], event["object"]
            yield None

    def wait_bound(self, name: str, namespace: str = "default", timeout: float = 30) -> Object:
        """Returns the pod once it has a node."""
        return self._wait_pod(name, namespace, node_of, "bound", timeout)

    def wait_refused(self, name: str, namespace: str = "default", timeout: float = 30) -> Object:
        """Returns the pod once it has PodScheduled=False."""
        return self._wait_pod(name, namespace, refusal, "refused", timeout)

    def _wait_pod(
        self, name: str, namespace: str, ready: Callable[[Object], Any], state: str, timeout: float
    ) -> Object:
        def look() -> Object | None:
            pod = self.get("Pod", name, namespace)
            return pod if ready(pod) else None

        try:
            return wait_until(look, timeout=timeout)
        except AssertionError:
            pod = self.get("Pod", name, namespace)
            raise AssertionError(
                f"{namespace}/{name} was not {state} in {timeout:g} s: "
                f"its node is {node_of(pod)}, its refusal {refusal(pod)}"
            ) from None
