"""A loopback proxy in front of a real API server, which records requests and injects faults."""

import json
import socket
import ssl
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import yaml

from .control_plane import ControlPlane
from .objects import Strings
from .wait import wait_until


@dataclass
class Request:
    """As the client sent it. `what` is in RBAC's words: "watch nodes", "create pods/binding"."""

    what: str
    name: str
    query: Strings
    body: bytes
    token: str
    time: float = field(default_factory=time.monotonic)
    status: int = 0  # the API server's, once it has answered


@dataclass
class Fault:
    """Applies to requests that are `what`, and have `name` and `parameter` if those are given.

    It lasts until it is lifted, or has met `times` requests.
    """

    what: str
    name: str | None = None
    parameter: str | None = None
    times: int | None = None

    hold: bool = False  # the request goes no further until the fault is lifted
    drop: bool = False  # hang up, and tell the server nothing
    lose_reply: bool = False  # hang up once the server has answered
    status: int = 0  # answer so, and tell the server nothing
    retry_after: int = 0
    query: Strings = field(default_factory=dict)  # laid over the client's parameters

    met: list[Request] = field(default_factory=list)
    lifted: threading.Event = field(default_factory=threading.Event)

    def applies_to(self, request: Request) -> bool:
        return (
            not self.lifted.is_set()
            and len(self.met) != self.times
            and self.what == request.what
            and self.name in (None, request.name)
            and self.parameter in (None, *request.query)
        )

    def wait_met(self, count: int = 1) -> None:
        wait_until(lambda: len(self.met) >= count, f"{count} requests to {self.what}")

    def lift(self) -> None:
        self.lifted.set()


def _describe(method: str, path: str, query: Strings) -> tuple[str, str]:
    words = path.split("/")[3 if path.startswith("/api/") else 4 :]
    if words[0] == "namespaces" and len(words) > 2:
        words = words[2:]
    resource, name = "/".join(words[:1] + words[2:]), "".join(words[1:2])
    read = "get" if name else "watch" if "watch" in query else "list"
    verb = {"GET": read, "POST": "create", "PUT": "update"}.get(method, method.lower())
    return f"{verb} {resource}", name


def _hang_up(connection: socket.socket | None) -> None:
    if connection:
        with suppress(OSError):  # not SSLSocket's own, which another thread's read would trip over
            socket.socket.shutdown(connection, socket.SHUT_RDWR)


class Proxy(ThreadingHTTPServer):
    """It shows the API server's own certificate, and passes tokens on but no client certificate."""

    request_queue_size = 128

    def __init__(self, cluster: ControlPlane) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self._cluster = cluster
        self._upstream_tls = ssl.create_default_context(cafile=cluster.ca)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(cluster.dir / "apiserver.crt", cluster.dir / "apiserver.key")
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

        self._lock = threading.Lock()
        self._requests: list[Request] = []
        self._faults: list[Fault] = []
        self.stalls: list[Fault] = []
        self.silences = 0
        self.closed = threading.Event()
        self.open: dict[HTTPConnection, tuple[Request, socket.socket]] = {}
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self) -> None:
        self.shutdown()
        self.cut()
        self.closed.set()
        for fault in self._faults + self.stalls:
            fault.lift()
        super().server_close()

    def kubeconfig(self, **user: str) -> Path:
        """For `token` or `tokenFile`, or else for the administrator."""
        config = yaml.safe_load(self._cluster.kubeconfig.read_text())
        config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{self.server_port}"
        config["users"][0]["user"] = user or {"token": self._cluster.token}
        path = self._cluster.dir / f"proxy-{self.server_port}.kubeconfig"
        path.write_text(yaml.safe_dump(config))
        return path

    def requests(self, what: str = "") -> list[Request]:
        """Those so far whose `what` starts so, in order of arrival."""
        return [request for request in self._requests if request.what.startswith(what)]

    def inject(self, fault: Fault) -> Fault:
        self._faults.append(fault)
        return fault

    def stall(self, what: str) -> Fault:
        """Keeps back what the server says until this is lifted, in answers under way too."""
        self.stalls.append(Fault(what))
        return self.stalls[-1]

    def cut(self, what: str = "") -> None:
        """Breaks the connections of such requests that are under way."""
        for upstream, (request, client) in [*self.open.items()]:
            if request.what.startswith(what):
                _hang_up(client)
                _hang_up(upstream.sock)

    def silence(self) -> None:
        """The present connections, idle ones too, stay open and never pass another byte."""
        self.silences += 1

    def wait_open(self, what: str) -> None:
        def answered() -> bool:
            return any(r.what == what and r.status == 200 for r, _ in [*self.open.values()])

        wait_until(answered, f"an open request to {what}")

    def admit(self, request: Request) -> Fault:
        """Records the request, and returns the first fault that applies, or a harmless one."""
        with self._lock:
            self._requests.append(request)
            fault = next((f for f in self._faults if f.applies_to(request)), Fault(request.what))
            fault.met.append(request)
            return fault

    def upstream(self) -> HTTPConnection:
        return HTTPSConnection(urlsplit(self._cluster.server).netloc, context=self._upstream_tls)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        self._silences = self.server.silences
        with suppress(OSError, HTTPException):  # either side may hang up
            super().handle()

    def _obey_silence(self) -> None:
        if self._silences != self.server.silences:
            self.server.closed.wait()
            raise ConnectionAbortedError

    def _serve(self) -> None:
        self._obey_silence()
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        request = Request(*_describe(self.command, url.path, query), query, body, token)

        fault = self.server.admit(request)
        if fault.hold:
            fault.lifted.wait()
        if fault.drop:
            raise ConnectionAbortedError
        if fault.status:
            self._refuse(fault)
            return
        with closing(self.server.upstream()) as upstream:
            self.server.open[upstream] = (request, self.connection)
            try:
                path = f"{url.path}?{urlencode(query | fault.query)}"
                upstream.request(self.command, path, body or None, dict(self.headers))
                response = upstream.getresponse()
                request.status = response.status
                if fault.lose_reply:
                    raise ConnectionAbortedError
                self._relay(request, response)
            finally:
                del self.server.open[upstream]

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _refuse(self, fault: Fault) -> None:
        body = json.dumps({"kind": "Status", "code": fault.status, "message": "injected"}).encode()
        self.send_response(fault.status)
        self.send_header("Content-Length", str(len(body)))
        if fault.retry_after:
            self.send_header("Retry-After", str(fault.retry_after))
        self.end_headers()
        self.wfile.write(body)

    def _relay(self, request: Request, response: HTTPResponse) -> None:
        def wait_for_stalls() -> None:
            for stall in self.server.stalls:
                if stall.what == request.what:
                    stall.lifted.wait()
            self._obey_silence()

        wait_for_stalls()
        self.send_response(response.status)
        for name in ("Content-Type", "Content-Encoding", "Retry-After"):
            if value := response.getheader(name):
                self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while chunk := response.read1(1 << 16):
            wait_for_stalls()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self._obey_silence()
        self.wfile.write(b"0\r\n\r\n")
