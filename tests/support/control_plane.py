"""A real etcd and kube-apiserver on loopback, through tests/rig/cluster."""

import base64
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import yaml

from .api import Api, ApiError, Resource, in_parallel
from .objects import Object, Strings
from .wait import wait_until

_RIG = Path(__file__).resolve().parents[1] / "rig" / "cluster"


def run(*command: object, env: Strings | None = None, stdin: str = "") -> str:
    argv = [str(word) for word in command]
    environment = {**os.environ, "no_proxy": "127.0.0.1,10.96.0.1"} if env is None else env
    done = subprocess.run(argv, env=environment, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, f"`{' '.join(argv)}` exited {done.returncode}:\n{done.stderr}"
    return done.stdout


class ControlPlane:
    """Up once made, and down after `close`, a `with` block, or the death of this process."""

    def __init__(
        self,
        *,
        controllers: bool = False,
        kube_scheduler: bool = False,
        for_kubelets: bool = False,
        store: Path | None = None,  # as `save` left it
        apiserver_flags: Sequence[str] = (),
        controller_flags: Sequence[str] = (),
        kube_scheduler_flags: Sequence[str] = (),
    ) -> None:
        self.dir = Path(tempfile.mkdtemp(prefix="berth-cluster-")).resolve()
        options = ["--controllers"] * controllers + ["--scheduler"] * kube_scheduler
        options += ["--for-kubelets"] * for_kubelets
        options += ["--store", str(store)] if store else []
        flags = {
            "APISERVER_ARGS": " ".join(apiserver_flags),
            "KCM_ARGS": " ".join(controller_flags),
            "SCHEDULER_ARGS": " ".join(kube_scheduler_flags),
        }
        run(_RIG, "up", self.dir, *options, "--owner", os.getpid(), env={**os.environ, **flags})

        self.kubeconfig = self.dir / "kubeconfig"
        self.ca = self.dir / "ca.crt"
        self.token = (self.dir / "admin.token").read_text()
        config = yaml.safe_load(self.kubeconfig.read_text())
        self.server: str = config["clusters"][0]["cluster"]["server"]
        self.etcd: str = re.findall(r"ETCD=http://(\S+)", (self.dir / "env").read_text())[0]
        self.api = Api(self.server, self.ca, self.token)
        self._built_in = {metadata["uid"] for _, metadata in self._everything()}

    def __enter__(self) -> "ControlPlane":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.api.close()
        run(_RIG, "down", self.dir)
        shutil.rmtree(self.dir, ignore_errors=True)

    def save(self, store: Path) -> None:
        """Ends it, and keeps what it holds for others to start from."""
        run(_RIG, "save", self.dir, store)

    def stop_apiserver(self) -> None:
        run(_RIG, "stop-apiserver", self.dir)

    def start_apiserver(self) -> None:
        """On the same port and store. Returns when it is ready."""
        run(_RIG, "start-apiserver", self.dir)

    def restart_apiserver(self) -> None:
        run(_RIG, "restart-apiserver", self.dir)

    def stop_etcd(self) -> None:
        run(_RIG, "stop-etcd", self.dir)

    def start_etcd(self) -> None:
        """On the same ports and store. Returns when the API server is ready again."""
        run(_RIG, "start-etcd", self.dir)

    def compact(self, revision: int) -> None:
        """Has etcd forget what came before that."""
        run(_RIG, "compact", self.dir, revision)

    def kubectl(self, *args: object, stdin: str = "") -> str:
        files = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.dir}/kubectl"]
        return run(self.dir / "bin" / "kubectl", *files, *args, stdin=stdin)

    def apply(self, manifest: str | Path) -> None:
        """Applies YAML text, or a file or directory of it."""
        if isinstance(manifest, Path):
            self.kubectl("apply", "-f", manifest)
        else:
            self.kubectl("apply", "-f", "-", stdin=manifest)

    def write_kubeconfig(self, path: Path, token: str | None = None) -> Path:
        """For `token`, or else for the administrator's client certificate."""

        def data(name: str) -> str:
            return base64.b64encode((self.dir / name).read_bytes()).decode()

        config = yaml.safe_load(self.kubeconfig.read_text())
        config["users"][0]["user"] = (
            {"token": token}
            if token
            else {
                "client-certificate-data": data("admin.crt"),
                "client-key-data": data("admin.key"),
            }
        )
        path.write_text(yaml.safe_dump(config))
        return path

    def spare(self, obj: Object) -> None:
        """Has `empty` pass over this stored object."""
        self._built_in.add(obj["metadata"]["uid"])

    def empty(self) -> None:
        """Deletes all that was made since the start. Edits to built-in objects are not undone."""
        made = [(r, m) for r, m in self._everything() if m["uid"] not in self._built_in]
        # Admission rules could refuse the other deletions; containers go after what they hold.
        stages: list[list[tuple[Resource, Object]]] = [[], [], []]
        for resource, metadata in made:
            first = "admissionregistration" in resource.prefix
            last = resource.kind in ("Namespace", "CustomResourceDefinition")
            stages[0 if first else 2 if last else 1].append((resource, metadata))
        for stage in stages:
            in_parallel(lambda entry: self._remove(*entry), stage)

    def _everything(self) -> list[tuple[Resource, Object]]:
        resources = [r for r in self.api.discover() if {"list", "delete"} <= r.verbs]
        listings = in_parallel(lambda r: self.api.request("GET", r.path(None)), resources)
        return [
            (resource, item["metadata"])
            for resource, listing in zip(resources, listings, strict=True)
            for item in listing.get("items", [])
        ]

    def _remove(self, resource: Resource, metadata: Object) -> None:
        """Does the finalizers' work too, since there may be no controllers."""
        name = metadata["name"]
        path = resource.path(metadata.get("namespace"), name)
        try:
            if metadata.get("finalizers"):
                patch = {"metadata": {"finalizers": None}}
                self.api.request("PATCH", path, patch, "application/merge-patch+json")
            options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
            self.api.request("DELETE", path, options)
            if resource.kind == "Namespace":
                namespace = self.api.request("GET", path)
                self.api.request("PUT", f"{path}/finalize", namespace | {"spec": {}})
            if resource.kind in ("Namespace", "CustomResourceDefinition"):
                wait_until(lambda: not self.api.find(resource.kind, name), f"{path} to go")
        except ApiError as error:
            if error.status != 404:
                raise
