"""A reader's shell, with deploy/ and examples/ at hand and no kubeconfig but the test's."""

import functools
import os
import re
import shlex
import signal
import subprocess
import tempfile
from contextlib import contextmanager

from tests.support import wait_until
from tests.support.berth import BINARY, ROOT
from tests.support.control_plane import run
from tests.support.prometheus import tools


@functools.cache
def kubernetes_tools():
    return run(ROOT / "scripts/kubernetes-tools").strip()


class Process:
    def __init__(self, text, **options):
        self._files = [tempfile.TemporaryFile("w+") for _ in range(2)]  # noqa: SIM115
        self.popen = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", text],
            stdin=subprocess.DEVNULL,
            stdout=self._files[0],
            stderr=self._files[1],
            start_new_session=True,
            **options,
        )

    def _read(self, index):
        descriptor = self._files[index].fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode()

    stdout = property(lambda self: self._read(0))
    stderr = property(lambda self: self._read(1))
    status = property(lambda self: self.popen.poll())


class Shell:
    def __init__(self, home, meanwhile=lambda: None):
        """`meanwhile` is called over and over while a command runs."""
        self.home, self.meanwhile = home, meanwhile
        for name in ("bin", "berth/build"):
            (home / name).mkdir(parents=True)
        for name in ("deploy", "examples"):
            (home / "berth" / name).symlink_to(ROOT / name)
        for name in ("bin/berth", "bin/kubectl-berth", "berth/build/berth"):
            (home / name).symlink_to(BINARY)
        # scripts/helm looks for a Helm on the PATH, and must not find itself.
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        own = [f"PATH={os.environ['PATH']}", f"XDG_CACHE_HOME={cache}", f"{ROOT}/scripts/helm"]
        (home / "bin/helm").write_text(f'#!/bin/sh\nexec env {shlex.join(own)} "$@"\n')
        (home / "bin/helm").chmod(0o755)
        path = [home / "bin", kubernetes_tools(), tools()]
        self.env = {name: value for name, value in os.environ.items() if name.startswith("BERTH_")}
        self.env |= {"HOME": str(home), "LANG": "C.UTF-8", "KUBECONFIG": os.devnull}
        self.env["PATH"] = os.pathsep.join([*map(str, path), os.environ["PATH"]])

    @contextmanager
    def started(self, text):
        process = Process(text, env=self.env, cwd=self.home / "berth")
        try:
            yield process
            wait_until(lambda: self.meanwhile() or process.status is not None, f"`{text}`", 90)
        finally:
            if process.status is None:
                os.killpg(process.popen.pid, signal.SIGKILL)
                process.popen.wait()
        assert not re.search(r"Sanitizer|runtime error", process.stderr), process.stderr

    def run(self, text):
        with self.started(text) as process:
            return process

    def output_of(self, text):
        done = self.run(text)
        assert done.status == 0, f"`{text}` exited {done.status}:\n{done.stderr}"
        return done.stdout
