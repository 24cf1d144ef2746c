"""Nodes with a real kubelet and containerd, through tests/rig/node."""

import ctypes
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import SkipTest

from .berth import ROOT
from .control_plane import ControlPlane, run
from .host import Host
from .objects import Object
from .wait import wait_until

BASE_IMAGE = "rig.invalid/base:1"

_RIG = ROOT / "tests" / "rig" / "node"
_CLONE_NEWNET = 0x40000000
_IDLE = '#!/bin/sh\ntrap "exit 0" TERM\nwhile :; do sleep 3600 & wait; done\n'


@contextmanager
def sealed_cluster(*apiserver_flags: str) -> Iterator[ControlPlane]:
    """Moves this thread, and all that it starts, to a network that has no link to any other."""
    if os.geteuid() != 0:
        raise SkipTest("real kubelets need root")
    if not Path("/sys/fs/cgroup/memory").is_dir():
        raise SkipTest("the rig for real kubelets needs cgroup v1")
    run(ROOT / "scripts" / "kubernetes-tools")  # while there is still a network to fetch them from
    run(ROOT / "scripts" / "node-tools")
    run(ROOT / "scripts" / "helm", "version")

    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as outside:
        if libc.unshare(_CLONE_NEWNET) != 0:
            raise SkipTest(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
        try:
            run("ip", "link", "set", "lo", "up")
            run("ip", "address", "add", "10.96.0.1/32", "dev", "lo")
            with ControlPlane(
                controllers=True,
                kube_scheduler=True,
                for_kubelets=True,
                apiserver_flags=apiserver_flags,
            ) as cluster:
                yield cluster
        finally:
            libc.setns(outside.fileno(), _CLONE_NEWNET)


def pack_image(name: str, output: Path, entry: Path | None = None) -> None:
    """busybox and the C library, with `entry` and its libraries; or else it idles."""
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        root.chmod(0o755)
        (root / "bin").mkdir()
        shutil.copy(shutil.which("busybox") or "busybox", root / "bin")
        for applet in set(run("busybox", "--list").split()) - {"busybox"}:
            (root / "bin" / applet).symlink_to("busybox")
        for library in re.findall(r"/\S+", run("ldd", entry or "/bin/true")):
            (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, root / library[1:])
        if entry and (limiter := entry.with_name("libberth-limit.so")).exists():
            shutil.copy(limiter, root)
        (root / "entry").write_bytes(entry.read_bytes() if entry else _IDLE.encode())
        (root / "entry").chmod(0o755)
        run(_RIG, "pack", root, name, output)


class Worker:
    """Its processes end, at the latest, with the thread that booted it."""

    def __init__(
        self,
        cluster: ControlPlane,
        number: int = 1,
        prepare: Callable[["Worker"], None] | None = None,
    ) -> None:
        self.cluster, self.name = cluster, f"node{number}"
        self.dir = Path(tempfile.mkdtemp(prefix="berth-node-"))
        run(_RIG, "make", self.dir, cluster.dir, number)
        pack_image(BASE_IMAGE, self.dir / "images" / "base.tar")
        self.host = Host(self.dir / "host")
        if prepare:
            prepare(self)
        self.boot()

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self.halt()
        shutil.rmtree(self.dir)

    def boot(self) -> None:
        """With an empty /run. Returns when the kubelet takes plugins."""
        self.host.remove("var/lib/kubelet/device-plugins/kubelet.sock")
        with open(self.dir / "init.log", "a") as log:
            command = ["setpriv", "--pdeathsig", "KILL", str(_RIG), "run", str(self.dir)]
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.wait_up()

    def wait_up(self) -> None:
        def is_up() -> bool:
            assert self._process.poll() is None, (self.dir / "init.log").read_text()
            found = self.cluster.api.find("Node", self.name)
            is_ready = found and condition(found, "Ready").get("status") == "True"
            return (
                bool(is_ready)
                and (self.host / "var/lib/kubelet/device-plugins/kubelet.sock").exists()
            )

        wait_until(is_up, f"{self.name} to be ready", 90)
        taints = [t for t in self.node()["spec"].get("taints", []) if "not-ready" not in t["key"]]
        self.patch({"spec": {"taints": taints}})  # the node controller's part

    def halt(self) -> None:
        """As a power cut does."""
        self._process.kill()
        self._process.wait()
        run(_RIG, "clean", self.dir)

    def pid_of(self, program: str) -> int:
        """As this process sees it."""
        group = (self.dir / "cgroups").read_text().split()[0]
        for pid in Path(group, "cgroup.procs").read_text().split():
            if Path(f"/proc/{pid}/comm").read_text().strip() == program:
                return int(pid)
        raise AssertionError(f"{program} is not running")

    def run(self, *command: object) -> str:
        """With the node's files and processes."""
        pid = self._process.pid
        init = Path(f"/proc/{pid}/task/{pid}/children").read_text().strip()
        return run("nsenter", "--target", init, "--mount", "--pid", *command)

    @contextmanager
    def without(self, program: str) -> Iterator[None]:
        """Keeps "kubelet" or "containerd" down meanwhile."""
        pid_file, paused = self.host / f"run/{program}.pid", self.dir / f"{program}.paused"
        pid = pid_file.read_text().strip()
        paused.touch()
        self.run("sh", "-c", f"kill -{signal.SIGKILL.value} {pid}")
        try:
            yield
        finally:
            paused.unlink()
        wait_until(
            lambda: pid_file.read_text().strip() not in (pid, ""), f"{program} to start again"
        )

    def load_image(self, name: str, entry: Path) -> None:
        archive = self.dir / "images" / f"{entry.name}.tar"
        pack_image(name, archive, entry)
        self.ctr("images", "import", archive)

    def ctr(self, *arguments: object) -> str:
        return self.run(self.dir / "bin" / "ctr", "-n", "k8s.io", *arguments)

    def node(self) -> Object:
        return self.cluster.api.get("Node", self.name)

    def patch(self, patch: Object) -> None:
        self.cluster.api.patch("Node", self.name, patch)


def condition(obj: Object, kind: str) -> Object:
    """Empty if it has none of that type."""
    return next((c for c in obj["status"].get("conditions", []) if c["type"] == kind), {})
