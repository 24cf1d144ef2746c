"""The archive that `make image` writes. Its size is checked in tests/package."""

import hashlib
import json
import os
import ssl
import subprocess
import tarfile
from types import SimpleNamespace

import pytest

from tests.support import node, pod
from tests.support.control_plane import run
from tests.support.helm import build_image

NAME = "example.invalid/berth:test"


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    directory = tmp_path_factory.mktemp("image")
    archive, root = build_image(NAME, directory / "image.tar"), directory / "root"
    with tarfile.open(archive) as layout:

        def blob(descriptor):
            algorithm, digest = descriptor["digest"].split(":")
            data = layout.extractfile(f"blobs/{algorithm}/{digest}").read()
            assert (hashlib.sha256(data).hexdigest(), len(data)) == (digest, descriptor["size"])
            return data

        (entry,) = json.load(layout.extractfile("index.json"))["manifests"]
        assert entry["annotations"]["io.containerd.image.name"] == NAME
        manifest = json.loads(blob(entry))
        config = json.loads(blob(manifest["config"]))["config"]
        (layer,) = map(blob, manifest["layers"])
    root.mkdir()
    subprocess.run(["tar", "-xpC", root], input=layer, check=True)
    return SimpleNamespace(archive=archive, root=root, config=config)


@pytest.fixture
def run_inside(image):
    """Runs the entry point with the image's files and environment, and no others."""
    unshare = ["unshare", "--mount", "--pid", "--fork"] + ["--map-root-user"] * (os.geteuid() != 0)
    if subprocess.run([*unshare, "--mount-proc", "true"], capture_output=True).returncode:
        pytest.skip("running in the image takes root, or user namespaces")
    command = [*unshare, f"--root={image.root}", "--mount-proc", *image.config["Entrypoint"]]
    env = dict(variable.split("=", 1) for variable in image.config["Env"])
    return lambda *arguments, **more: run(*command, *arguments, env=env | more)


def test_a_build_always_gives_the_same_bytes(image, tmp_path):
    before = os.umask(0o077)
    try:
        again = build_image(NAME, tmp_path / "again.tar")
    finally:
        os.umask(before)
    assert again.read_bytes() == image.archive.read_bytes()


def test_berth_runs_from_it_and_finds_a_cluster_by_name(image, run_inside, cluster):
    cluster.api.create_all([node("a", gpus=1), pod("p", gpus=1)])
    (image.root / "etc/hosts").write_text("127.0.0.1 kubernetes.default.svc\n")
    config = cluster.kubeconfig.read_text().replace("127.0.0.1", "kubernetes.default.svc")
    (image.root / "tmp/config").write_text(config)
    (decision,) = json.loads(run_inside("plan", "--kubeconfig=/tmp/config", "-o", "json"))["pods"]
    assert decision["node"] == "a"


def test_it_has_what_is_opened_at_run_time(image):
    (libc,) = image.root.rglob("libc.so.6")
    for name in ("libpthread.so.0", "libdl.so.2", "libm.so.6", "librt.so.1"):
        assert libc.with_name(name).is_file()
    (program,) = image.root.glob("**/bin/berth")
    assert (program.parent / "../lib/berth/libberth-limit.so").is_file()
    trusted = ssl.create_default_context(cafile=image.root / "etc/ssl/certs/ca-certificates.crt")
    assert len(trusted.get_ca_certs()) > 100


def test_it_has_the_licences_of_what_it_carries(image):
    documents = image.root / "usr/share/doc"
    assert "Apache License" in (documents / "berth/LICENSE").read_text()
    for package in ("libc6", "libcurl4*", "libssl3*", "libsimdjson*", "ca-certificates"):
        assert list(documents.glob(f"{package}/copyright")), package
    assert (image.root / "usr/share/common-licenses/LGPL-2.1").is_file()
