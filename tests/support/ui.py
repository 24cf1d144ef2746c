"""The commands that stay and show a cluster: `berth ui` and `berth top --watch`."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlencode, urlsplit

from .berth import BINARY, Daemon, _environment
from .objects import Object, Strings
from .wait import wait_until


class Viewer(Daemon):
    """Its standard output is kept, unless it is given a descriptor for that."""

    def __init__(
        self, *flags: object, env: Mapping[str, object] | None = None, stdout: int | None = None
    ) -> None:
        command = ["setpriv", "--pdeathsig", "KILL", BINARY, self.COMMAND, *flags]
        self._ended = False
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it is read after the process ends)
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [str(word) for word in command],
            env=_environment(env),
            stdin=subprocess.DEVNULL,
            stdout=stdout or self._output,
            stderr=self._log,
        )

    def lines(self) -> list[str]:
        """The whole ones that it has printed so far."""
        self.assert_running()
        descriptor = self._output.fileno()
        text = os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")
        return text.split("\n")[:-1]


class Top(Viewer):
    COMMAND = "top"

    def wait_frame(self, condition: Callable[[Object], object]) -> Object:
        """Until the newest frame of `--watch -o json` meets the condition."""
        frames: list[Object] = []

        def look() -> bool:
            frames[:] = map(json.loads, self.lines()[-1:])
            return bool(frames and condition(frames[0]))

        try:
            wait_until(look, "a frame")
        except AssertionError as error:
            raise AssertionError(f"{error}; the last was {frames}") from None
        return frames[0]


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Strings
    body: bytes


class Ui(Viewer):
    """Returns once the page is being served, on a port of its own unless `flags` name one."""

    COMMAND = "ui"

    def __init__(self, *flags: object, env: Mapping[str, object] | None = None) -> None:
        super().__init__("--listen", "127.0.0.1:0", *flags, env=env)
        self.url = wait_until(self.lines, "the URL", timeout=120)[0]
        self.address = urlsplit(self.url).netloc
        self.token = urlsplit(self.url).fragment.removeprefix("token=")

    def request(self, path: str, headers: Strings | None = None, method: str = "GET") -> Reply:
        """With the token, unless `headers` has an Authorization. An empty header is not sent."""
        self.assert_running()
        usual = {"Host": self.address, "Authorization": f"Bearer {self.token}"}
        with closing(HTTPConnection(self.address, timeout=60)) as connection:
            connection.putrequest(method, path, skip_host=True)
            for name, value in (usual | (headers or {})).items():
                if value:
                    connection.putheader(name, value)
            connection.endheaders()
            response = connection.getresponse()
            return Reply(response.status, dict(response.getheaders()), response.read())

    def data(self, route: str, **query: str) -> Any:
        reply = self.request(f"/api/{route}?{urlencode(query)}")
        assert reply.status == 200, reply
        return json.loads(reply.body)

    def wait_data(self, route: str, condition: Callable[[Object], object]) -> Object:
        """Polls as the page does, until the route's answer meets the condition."""
        seen: list[Object] = []

        def look() -> bool:
            if not self.data("status")["versions"].get(route, True):
                return False
            seen[:] = [self.data(route)]
            return bool(condition(seen[0]))

        try:
            wait_until(look, f"/api/{route}")
        except AssertionError as error:
            raise AssertionError(f"{error}; it was {seen}") from None
        return seen[0]
