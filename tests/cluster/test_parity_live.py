"""berth and the real kube-scheduler judge the same random clusters.

BERTH_PARITY_SEEDS=100-150 tries other seeds. A cluster on which they differ is left in the test's
temporary directory, for `berth why -f`.
"""

import json
import os
import re
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.cluster.random_cluster import NAMESPACES, RandomCluster
from tests.support import ControlPlane, key, node_of, refusal, run_berth, wait_until
from tests.support.api import in_parallel

# berth has this version's wording and feature gates. On others only feasible nodes are compared.
REFERENCE = "v1.34.3"
FIRST, _, LAST = os.environ.get("BERTH_PARITY_SEEDS", "1-6").partition("-")


@pytest.fixture(scope="module")
def shared_cluster():
    """Without a watch cache, what kube-scheduler lists at its start cannot be stale."""
    plugins = "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection"
    with ControlPlane(apiserver_flags=["--watch-cache=false", plugins]) as cluster:
        yield cluster


def build(api, objects):
    def create(obj):
        metadata = dict(obj["metadata"])
        deleting = metadata.pop("deletionTimestamp", False)
        for owner in metadata.get("ownerReferences", []):
            owner.setdefault("uid", api.get("Pod", owner["name"])["metadata"]["uid"])
        api.create(obj | {"metadata": metadata})
        kind, name, namespace = obj["kind"], metadata["name"], metadata.get("namespace", "default")
        if "status" in obj and kind != "Node":
            api.patch_status(kind, name, obj["status"], namespace)
        if deleting:
            api.delete(kind, name, namespace, grace=600)

    for name in NAMESPACES.keys() - {"default"}:
        api.create_namespace(name, NAMESPACES[name])
    in_parallel(create, [obj for obj in objects if obj["kind"] == "Pod"])
    in_parallel(create, [obj for obj in objects if obj["kind"] != "Pod"])


@contextmanager
def refusing_extender(offers):
    """Notes the nodes that passed kube-scheduler's filters and refuses them, so nothing binds."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            offers[key(asked["Pod"])] = sorted(asked["NodeNames"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"NodeNames": []}')

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def kube_scheduler(cluster, extender, directory):
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(cluster.kubeconfig), "qps": 1000, "burst": 1000},
        "leaderElection": {"leaderElect": False},
        "percentageOfNodesToScore": 100,
        "podInitialBackoffSeconds": 600,
        "podMaxBackoffSeconds": 600,
        "extenders": [{"urlPrefix": extender, "filterVerb": "filter", "nodeCacheCapable": True}],
    }
    config["extenders"][0]["httpTimeout"] = "60s"
    (directory / "config.json").write_text(json.dumps(config))
    command = ["setpriv", "--pdeathsig", "KILL", cluster.dir / "bin/kube-scheduler"]
    command += ["--secure-port=0", "--config", directory / "config.json"]
    with (
        open(directory / "kube-scheduler.log", "w") as log,
        subprocess.Popen(command, stderr=log, env={"PATH": os.environ["PATH"]}) as process,
    ):
        try:
            yield
        finally:
            process.kill()


def first_sentence(message):
    return re.match(r".*?(\.(?= |$)|$)", message, re.DOTALL)[0]


def their_verdicts(cluster, directory):
    """For each unbound pod: its feasible nodes, and its PodScheduled condition."""

    def refusals():
        found = {key(p): refusal(p) for p in cluster.api.list("Pod") if not node_of(p)}
        return all(found.values()) and found

    offers = {}
    with refusing_extender(offers) as url, kube_scheduler(cluster, url, directory):
        refused = wait_until(refusals, "kube-scheduler to judge every pod", timeout=120)
    return {name: (offers.get(name, []), refused[name]) for name in refused}


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_berth_agrees_with_kube_scheduler(cluster, api, tmp_path, seed):
    exact = api.request("GET", "/version")["gitVersion"].startswith(REFERENCE)
    objects = RandomCluster(seed, portable=not exact).objects
    build(api, objects)
    answer = run_berth("why", "-o", "json", "--kubeconfig", cluster.kubeconfig).json()
    ours = {f"{p['namespace']}/{p['name']}": p for p in answer["pods"]}
    theirs = their_verdicts(cluster, tmp_path)
    assert ours.keys() == theirs.keys()

    differences = []
    for name, (nodes, condition) in theirs.items():
        expected, got = nodes, sorted(ours[name]["feasibleNodes"])
        if exact and not nodes and not got:
            expected, got = map(first_sentence, (condition["message"], ours[name]["message"]))
        if got != expected:
            expected, got = expected or condition["message"], got or ours[name]["message"]
            differences.append(f"{name}\n  kube-scheduler: {expected}\n  berth:          {got}")

    if differences:
        kinds = ",".join({"Namespace", *(obj["kind"] for obj in objects)})
        dump = tmp_path / "cluster.json"
        dump.write_text(cluster.kubectl("get", kinds, "--all-namespaces", "-o", "json"))
        pytest.fail("\n".join([f"in {dump}:", *differences]), pytrace=False)
