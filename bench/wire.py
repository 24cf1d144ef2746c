"""Clients of an API server that cost next to no CPU, since they share cores with what is timed."""

import json
import selectors
import socket
import ssl
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from http.client import HTTPException, HTTPSConnection
from urllib.parse import urlsplit

from tests.support import ControlPlane, Object
from tests.support.api import CONNECTIONS

PROTOBUF = "application/vnd.kubernetes.protobuf"
PATIENCE_S = 600

_ADDED = b"\n\x05ADDED"  # how such a WatchEvent begins


def _is_whole(answer: bytes) -> bool:
    head, ended, body = answer.partition(b"\r\n\r\n")
    _, sized, length = head.partition(b"Content-Length: ")
    if ended and sized:
        return len(body) == int(length.split()[0])
    return body.endswith(b"\r\n0\r\n\r\n")


class Poster(ExitStack):
    """Keep-alive connections with one request in flight on each, all served by one thread."""

    def __init__(self, cluster: ControlPlane, connections: int = CONNECTIONS) -> None:
        super().__init__()
        self._token = cluster.token
        self._selector = self.enter_context(selectors.DefaultSelector())
        self._links = []
        server, tls = urlsplit(cluster.server), ssl.create_default_context(cafile=cluster.ca)
        for _ in range(connections):
            plain = socket.create_connection((server.hostname, server.port or 443))
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link = self.enter_context(tls.wrap_socket(plain, server_hostname=server.hostname))
            self._links.append(link)

    def encode(self, path: str, obj: Object) -> bytes:
        body = json.dumps(obj, separators=(",", ":"))
        accept = PROTOBUF if path.startswith("/api/") else "application/json"
        return (
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self._token}\r\n"
            f"Accept: {accept}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}"
        ).encode()

    def post(self, requests: Iterable[bytes]) -> None:
        """Returns when each has been answered with 201."""
        unsent = iter(requests)
        answers: dict[ssl.SSLSocket, bytes] = {}

        def send_next(link: ssl.SSLSocket) -> None:
            if request := next(unsent, None):
                link.sendall(request)
                answers[link] = b""
            else:
                self._selector.unregister(link)

        for link in self._links:
            self._selector.register(link, selectors.EVENT_READ, link)
            send_next(link)
        while answers:
            ready = self._selector.select(PATIENCE_S)
            assert ready, "the API server does not answer"
            for link in (key.data for key, _ in ready):
                more = link.recv(1 << 16)
                assert more, "the API server hung up"
                answers[link] += more
                if _is_whole(answers[link]):
                    answer = answers.pop(link)
                    assert answer.startswith(b"HTTP/1.1 201"), answer
                    send_next(link)


class Tally:
    """Notes when each object enters a selection, by a watch whose frames it does not decode."""

    def __init__(self, cluster: ControlPlane, collection: str, selection: str) -> None:
        self.times: list[float] = []
        self._cluster = cluster
        self._path = f"{collection}?watch=1&resourceVersion=0&{selection}"
        self._wanted = 0
        self._reached = threading.Event()
        self._closed = False
        self._open()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def __enter__(self) -> "Tally":
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        with suppress(OSError):
            socket.socket.shutdown(self._connection.sock, socket.SHUT_RDWR)
        self._thread.join()

    def wait(self, count: int) -> float:
        """The time at which there were that many."""
        self._reached.clear()
        self._wanted = count
        reached = len(self.times) >= count or self._reached.wait(PATIENCE_S)
        assert reached, f"{self._path} showed {len(self.times)} of {count}"
        return self.times[count - 1]

    def _open(self) -> None:
        tls = ssl.create_default_context(cafile=self._cluster.ca)
        self._connection = HTTPSConnection(urlsplit(self._cluster.server).netloc, context=tls)
        headers = {"Authorization": f"Bearer {self._cluster.token}", "Accept": PROTOBUF}
        self._connection.request("GET", self._path, headers=headers)
        self._frames = self._connection.getresponse()
        assert self._frames.status == 200, self._frames.read()

    def _follow(self) -> None:
        """The server drops a watcher that lags. A new watch begins with all that there is."""
        while not self._closed:
            seen = 0
            with suppress(OSError, HTTPException):
                while size := int.from_bytes(self._frames.read(4), "big"):
                    seen += self._frames.read(size).startswith(_ADDED)
                    if seen > len(self.times):
                        self.times.append(time.monotonic())
                        if seen == self._wanted:
                            self._reached.set()
            self._connection.close()
            if not self._closed:
                self._open()
