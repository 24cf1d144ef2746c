"""One release build, made as a user makes it, and everything that comes of it."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.berth import ROOT
from tests.support.control_plane import run

# An outer make's settings, and an outer git's, must not reach the clone.
_INHERITED = ("MAKE", "MFLAGS", "GIT_", "PREFIX", "DESTDIR", "KUBECONFIG", "KUBERNETES_")
ENV = {name: value for name, value in os.environ.items() if not name.startswith(_INHERITED)}


def git(directory: Path, *words: object) -> str:
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    env = ENV | {"GIT_CONFIG_GLOBAL": os.devnull}
    return run(
        "git", "-c", f"safe.directory={directory}", *identity, "-C", directory, *words, env=env
    )


def make(checkout: Path, *words: str) -> subprocess.CompletedProcess[str]:
    """Under a strict umask, which what is installed must not inherit."""
    return subprocess.run(
        ["make", *words], cwd=checkout, env=ENV, umask=0o077, capture_output=True, text=True
    )


def must_make(checkout: Path, *words: str) -> subprocess.CompletedProcess[str]:
    done = make(checkout, *words)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def publish(origin: Path) -> str:
    """The URL of a repository that has the working tree, committed or not."""
    listed = git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in filter(None, listed.split("\0")):
        if (ROOT / name).is_file():
            (origin / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, origin / name)
    git(origin, "init", "--quiet")
    git(origin, "add", "--all")
    git(origin, "commit", "--quiet", "--message=berth")
    return origin.as_uri()


@dataclass(frozen=True)
class Release:
    """The checkout that it was built in is gone."""

    url: str
    demo: subprocess.CompletedProcess[str]
    prefix: Path  # of `make install`
    destdir: Path  # of another, with the usual PREFIX
    dist: Path  # what `make package` wrote
    build: Path  # the two programs alone


def build_release(directory: Path) -> Release:
    checkout, url = directory / "checkout", publish(directory / "origin")
    git(directory, "clone", "--quiet", url, checkout)
    demo = must_make(checkout, "demo")
    prefix, destdir, build = directory / "it's a prefix", directory / "stage", directory / "build"
    must_make(checkout, "install", f"PREFIX={prefix}")
    must_make(checkout, "install", f"DESTDIR={destdir}")
    must_make(checkout, "package")
    assert git(checkout, "status", "--porcelain") == ""

    build.mkdir()
    for name in ("berth", "libberth-limit.so", "dist"):
        (checkout / "build" / name).rename(build / name)
    shutil.rmtree(checkout)
    return Release(url, demo, prefix, destdir, build / "dist", build)
