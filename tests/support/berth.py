"""Running the berth binary: $BERTH, or else build/berth."""

import json
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, cached_property
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, TypeVar

from .objects import Object, Objects, Strings, as_json
from .wait import wait_until

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("BERTH") or ROOT / "build" / "berth").resolve()

_Self = TypeVar("_Self")
_PROGRESS = re.compile(r"berth: loading: .*\n")
_SANITIZER_EXIT = 99
_SANITIZER_REPORT = re.compile(r"==\d+==ERROR: \w+Sanitizer|:\d+: runtime error: ")


def _environment(extra: Mapping[str, object] | None) -> Strings:
    """Leaves berth no way to find the developer's own cluster."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("KUBECONFIG", "KUBERNETES_"))}
    env |= {"HOME": "/nonexistent", "no_proxy": "127.0.0.1,localhost,10.96.0.1"}
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):
        env[name] = f"{env.get(name, '')}:exitcode={_SANITIZER_EXIT}"
    env["UBSAN_OPTIONS"] += ":halt_on_error=1:print_stacktrace=1"
    return env | {name: str(value) for name, value in (extra or {}).items()}


@cache
def is_sanitized() -> bool:
    return b"__asan_init" in BINARY.read_bytes()


def capped(memory_mib: int, cpu_s: int) -> list[object]:
    """A wrapper that ends berth past these. The sanitizers get four times as much of each."""
    if not is_sanitized():
        return ["prlimit", f"--data={memory_mib << 20}", f"--cpu={cpu_s}"]
    options = f"hard_rss_limit_mb={memory_mib * 4}:quarantine_size_mb=16:exitcode={_SANITIZER_EXIT}"
    return ["prlimit", f"--cpu={cpu_s * 4}", "env", f"ASAN_OPTIONS={options}"]


def _assert_no_crash(returncode: int, stderr: str) -> None:
    assert returncode >= 0, f"berth died of {signal.Signals(-returncode).name}:\n{stderr[-8000:]}"
    clean = returncode != _SANITIZER_EXIT and not _SANITIZER_REPORT.search(stderr)
    assert clean, f"a sanitizer stopped berth:\n{stderr[-8000:]}"


@dataclass(frozen=True)
class Result:
    returncode: int
    stdout: str
    stderr: str
    progress: list[str]  # taken out of `stderr`, since it depends on the machine's speed

    def json(self) -> Any:
        assert self.stdout, f"berth printed nothing and exited {self.returncode}: {self.stderr}"
        return json.loads(self.stdout)


def run_berth(
    *args: object,
    stdin: str | bytes | Objects = "",
    env: Mapping[str, object] | None = None,
    cwd: Path | None = None,
    timeout: float = 120,
    wrapper: Sequence[object] = (),  # a command that execs its remaining arguments
) -> Result:
    """Runs to the end, and fails on a signal or a sanitizer's report. Objects go in as a List."""
    data = as_json(stdin) if isinstance(stdin, list) else stdin
    done = subprocess.run(
        [str(word) for word in (*wrapper, BINARY, *args)],
        input=data.encode() if isinstance(data, str) else data,
        env=_environment(env),
        cwd=cwd,
        timeout=timeout,
        capture_output=True,
    )
    stderr = done.stderr.decode(errors="replace")
    progress = _PROGRESS.findall(stderr)
    result = Result(done.returncode, done.stdout.decode(), _PROGRESS.sub("", stderr), progress)
    _assert_no_crash(result.returncode, result.stderr)
    return result


class Daemon:
    """A running command of berth's. It dies, at the latest, with the thread that started it."""

    COMMAND: str

    def __init__(
        self,
        kubeconfig: Path | None,
        *flags: object,
        env: Mapping[str, object] | None = None,
        wrapper: Sequence[object] = (),  # a command that execs its remaining arguments
    ) -> None:
        command: list[object] = [*wrapper, "setpriv", "--pdeathsig", "KILL", BINARY, self.COMMAND]
        command += ["--kubeconfig", kubeconfig] if kubeconfig else []
        command += ["--listen", "127.0.0.1:0", "--log-format", "json", *flags]
        self._ended = False
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it is read after the process ends)
        self.process = subprocess.Popen(
            [str(word) for word in command],
            env=_environment(env),
            stdin=subprocess.DEVNULL,
            stderr=self._log,
        )

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error:
            self.process.kill()
            self.process.wait()
        else:
            self.close()

    def log_text(self) -> str:
        descriptor = self._log.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def logs(self, msg: str | None = None, **fields: object) -> Objects:
        """The records so far, narrowed to those with this message and these fields."""
        wanted = fields if msg is None else fields | {"msg": msg}
        whole_lines = self.log_text().split("\n")[:-1]
        records = [json.loads(line) for line in whole_lines if line.startswith("{")]
        return [r for r in records if all(r.get(k) == v for k, v in wanted.items())]

    def wait_log(self, msg: str, timeout: float = 30, **fields: object) -> Object:
        def look() -> Objects:
            exited = self.process.poll() is not None
            records = self.logs(msg, **fields)
            if exited and not records:
                self.assert_running()
            return records

        return wait_until(look, f"the {self.COMMAND} to log {msg!r} {fields or ''}", timeout)[0]

    def assert_running(self) -> None:
        code = self.process.poll()
        assert code is None, f"the {self.COMMAND} exited {code}:\n{self.log_text()[-8000:]}"

    @cached_property
    def address(self) -> str:
        return str(self.wait_log("listening")["address"])

    def get(self, path: str) -> tuple[int, str]:
        """The status and the body."""
        self.assert_running()
        with closing(HTTPConnection(self.address, timeout=30)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def wait_ready(self, timeout: float = 60) -> None:
        wait_until(lambda: self.get("/readyz")[0] == 200, "/readyz to answer 200", timeout)

    def metrics(self) -> dict[str, float]:
        """Each sample by its name and labels as served: `name{label="value"}`."""
        status, text = self.get("/metrics")
        assert status == 200, f"/metrics answered {status}"
        samples = (line.rsplit(" ", 1) for line in text.splitlines() if line and line[0] != "#")
        return {series: float(value) for series, value in samples}

    def signal(self, number: int) -> None:
        self.assert_running()
        self.process.send_signal(number)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.process.wait()
        self._ended = True

    def wait(self, timeout: float = 30) -> int:
        """Waits for an exit that is no crash, and returns its status."""
        self._ended = True
        try:
            code = self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
            raise AssertionError(f"the {self.COMMAND} did not exit in {timeout:g} s") from None
        _assert_no_crash(code, self.log_text())
        return code

    def stop(self) -> None:
        """SIGTERM, which must give exit status 0."""
        self.signal(signal.SIGCONT)  # in case a test froze it
        self.process.terminate()
        code = self.wait()
        assert code == 0, f"the {self.COMMAND} exited {code} on SIGTERM:\n{self.log_text()[-8000:]}"

    def close(self) -> None:
        """Stops it, unless the test has seen it end. An exit that nobody waited for fails."""
        if not self._ended:
            self.stop()


class Scheduler(Daemon):
    COMMAND = "scheduler"

    @cached_property
    def rest_address(self) -> str:
        return str(self.wait_log("serving the REST API")["address"])


class Agent(Daemon):
    COMMAND = "agent"


class Operator(Daemon):
    COMMAND = "operator"
