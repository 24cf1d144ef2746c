"""The chart and the image.

release = Release(cluster, "berth-system")
release.install({"image.tag": "1", "fleet.sharing.enabled": True})
release.upgrade({"image.tag": "2"})  # the earlier values stay
release.uninstall()
"""

import json
import os
import re
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import yaml

from .berth import BINARY, ROOT
from .control_plane import ControlPlane, run
from .objects import Object, Objects

CHART = ROOT / "deploy" / "chart"
MANIFEST = ROOT / "deploy" / "berth.yaml"

Values = Mapping[str, object]  # by dotted path


class HelmError(Exception):
    pass


def _as_json(values: Values) -> str:
    tree: Object = {}
    for path, value in values.items():
        *parents, leaf = path.split(".")
        branch = tree
        for name in parents:
            branch = branch.setdefault(name, {})
        branch[leaf] = value
    return json.dumps(tree)


def _helm(*arguments: object, stdin: str = "", kubeconfig: Path = Path(os.devnull)) -> str:
    """Leaves Helm no way to find the developer's own cluster."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("HELM_", "KUBERNETES_"))}
    env |= {"KUBECONFIG": str(kubeconfig), "no_proxy": "127.0.0.1,10.96.0.1"}
    if kubeconfig.is_file():
        env["KUBECACHEDIR"] = str(kubeconfig.parent / "helm")
    command = [str(word) for word in (ROOT / "scripts" / "helm", *arguments)]
    done = subprocess.run(command, input=stdin, env=env, capture_output=True, text=True)
    if done.returncode:
        raise HelmError(done.stderr)
    return done.stdout


@cache
def _template(values: str, namespace: str, *served: str) -> str:
    flags = ["--namespace", namespace, "--kube-version=1.30.0", "--values=-"]
    flags += [f"--api-versions={kind}" for kind in served]
    return _helm("template", "berth", CHART, *flags, stdin=values)


def render(values: Values | None = None, namespace: str = "kube-system", *served: str) -> Objects:
    """With the hooks, and with no cluster. `served` are custom kinds, as GROUP/VERSION/KIND."""
    text = _template(_as_json(values or {}), namespace, *served)
    return [obj for obj in yaml.safe_load_all(text) if obj]


def shipped(template: str, values: Values | None = None) -> Objects:
    """What one template gave the plain manifest, or would give it with these values."""
    text = _template(_as_json(values), "kube-system") if values else MANIFEST.read_text()
    source = f"# Source: berth/templates/{template}\n"
    documents = [each for each in re.split(r"(?m)^---\n", text) if each.startswith(source)]
    assert documents, f"nothing comes from {template}"
    return [yaml.safe_load(each) for each in documents]


def build_image(name: str, output: Path, build: Path = BINARY.parent) -> Path:
    """What `make image` writes, by default of the berth under test."""
    run(ROOT / "scripts" / "image", build, name, output)
    return output


class Release:
    """Run as the administrator. A failure raises HelmError, with what Helm said."""

    def __init__(self, cluster: ControlPlane, namespace: str = "berth-system") -> None:
        self.cluster, self.namespace = cluster, namespace
        self.values: dict[str, object] = {}

    def helm(self, *arguments: object, stdin: str = "") -> str:
        where = f"--namespace={self.namespace}"
        return _helm(*arguments, where, stdin=stdin, kubeconfig=self.cluster.kubeconfig)

    def _apply(self, command: str, values: Values, *flags: str) -> None:
        self.helm(command, "berth", CHART, "--values=-", *flags, stdin=_as_json(values))
        self.values = dict(values)

    def install(self, values: Values | None = None, *flags: str) -> None:
        self._apply("install", values or {}, "--create-namespace", *flags)

    def upgrade(self, changes: Values | None = None, *flags: str) -> None:
        self._apply("upgrade", {**self.values, **(changes or {})}, "--reset-values", *flags)

    def uninstall(self, *flags: str) -> None:
        """Waits for the hook's Job, which takes a node to run on."""
        self.helm("uninstall", "berth", *flags)
