"""Processes that use CUDA under libberth-limit.so, on the fake driver or on a real one."""

import atexit
import fcntl
import json
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest import SkipTest

from .berth import BINARY, ROOT
from .control_plane import run
from .host import Host
from .nvidia import Nvidia

LIMITER = BINARY.with_name("libberth-limit.so")
API = ROOT / "src" / "limiter" / "api.h"
CC = ("cc", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-Werror")
CARDS = 3
OUT_OF_MEMORY = 2

_CARD = struct.Struct("QQqqqq")
_PROGRAM = ROOT / "tests" / "limiter" / "program.py"


def fetched(pattern: str) -> Path:
    """A file that scripts/setup keeps in the cache."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "berth")
    found = next(home.glob(pattern), None)
    if not found:
        raise SkipTest(f"needs {pattern}, which `make test` takes from conda-forge")
    return found


@cache
def functions(table: str = "WRAPPED_FUNCTIONS") -> dict[str, int]:
    """One of the tables in api.h: each name, and the CUDA version that brought it."""
    source = f'#include "{API}"\n#define ROW(name, since, ...) @name since\n{table}(ROW)'
    rows = re.findall(r"@\s*(\w+) (\d+)", run("cc", "-E", "-P", "-", stdin=source))
    return {name: int(since) for name, since in rows}


@cache
def fake_driver() -> Path:
    """A directory with libcuda.so.1, and linked.so, which links to each function as `to_NAME`."""
    directory = Path(tempfile.mkdtemp(prefix="berth-cuda-"))
    atexit.register(shutil.rmtree, directory)
    library = directory / "libcuda.so.1"
    sources = sorted((ROOT / "tests" / "fakes" / "cuda").glob("*.c"))
    shared = (*CC, "-shared", "-fPIC")
    run(
        *shared,
        "-fno-strict-aliasing",
        *sources,
        "-Wl,-Bsymbolic,-soname,libcuda.so.1",
        "-o",
        library,
    )
    names = functions("CUDA_WRAPPED_FUNCTIONS")
    links = "".join(f"void {name}(void); void *to_{name} = {name};\n" for name in names)
    run(*shared, library, "-xc", "-", "-o", directory / "linked.so", stdin=links)
    return directory


class Process:
    """A running tests/limiter/program.py. Each of its methods is a method here too."""

    def __init__(self, env: Mapping[str, object], wrapper: Sequence[object] = ()) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it is read after the process ends)
        self.process = subprocess.Popen(
            [str(word) for word in (*wrapper, sys.executable, "-S", _PROGRAM)],
            env={name: str(value) for name, value in env.items() if value is not None},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )

    def send(self, method: str, *args: object, **named: object) -> None:
        print(json.dumps([method, args, named]), file=self.process.stdin, flush=True)

    def receive(self) -> Any:
        assert self.process.stdout
        line = self.process.stdout.readline()
        assert line, f"the program exited {self.process.wait()}:\n{self.stderr()}"
        return json.loads(line)

    def _ask(self, method: str, *args: object, **named: object) -> Any:
        self.send(method, *args, **named)
        return self.receive()

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._ask, method)

    def stderr(self) -> str:
        return os.pread(self._log.fileno(), 1 << 20, 0).decode()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        self.kill()
        for file in (self.process.stdin, self.process.stdout, self._log):
            assert file
            file.close()


class Container:
    """Processes with one share, on this machine's own driver."""

    def __init__(self, **env: object) -> None:
        self.dir = Path(tempfile.mkdtemp(prefix="berth-share-"))
        self.dir.chmod(0o1777)
        self.ledger = self.dir / "ledger"
        self.processes: list[Process] = []
        self.env: dict[str, object] = {
            "PATH": os.environ["PATH"],
            "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH"),
            "LD_PRELOAD": LIMITER,
            "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
            "CUDA_DEVICE_MEMORY_SHARED_CACHE": self.ledger,
        } | env

    def spawn(self, wrapper: Sequence[object] = (), **env: object) -> Process:
        """It has not loaded CUDA yet. A variable that is None is left out."""
        self.processes.append(Process(self.env | env, wrapper))
        return self.processes[-1]

    def start(self, route: str = "dlsym", device: int = 0, **env: object) -> Process:
        process = self.spawn((), **env)
        process.begin(route, device)
        return process

    def close(self) -> None:
        for process in self.processes:
            process.close()
        shutil.rmtree(self.dir)


class Reading(NamedTuple):
    used_bytes: int
    peak_bytes: int
    busy_s: float  # so far
    queued_s: float
    time_s: float


class FakeContainer(Container):
    """The same on fake cards, which it has to itself."""

    def __init__(self, **env: object) -> None:
        super().__init__()
        self.state = self.dir / "cards"
        self.state.write_bytes(bytes(CARDS * _CARD.size))
        self.state.chmod(0o666)
        self.cards = Nvidia(Host(self.dir), CARDS).install()
        nvml = self.dir / self.cards.lib
        self.env |= {"LD_LIBRARY_PATH": f"{fake_driver()}:{nvml}", "FAKE_CUDA_STATE": self.state}
        self.env |= env

    def card(self, index: int = 0) -> Reading:
        """By the fake's own books, in bus order."""
        with open(self.state, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            used, peak, busy, until, _, _ = _CARD.unpack_from(file.read(), index * _CARD.size)
            now = time.monotonic_ns()
        queued = max(until - now, 0)
        return Reading(used, peak, (busy - queued) / 1e9, queued / 1e9, now / 1e9)
