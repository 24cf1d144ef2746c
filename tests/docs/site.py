"""The cluster that the manual's commands meet: examples/demo, under real controllers.

It has no kubelets, so `Site.step` does their part. The chart's scheduler, operator and hook really
run, on loopback, with their pods' flags and rights. Other pods are only marked as running.
"""

import json
import re
import time
from contextlib import closing, suppress

import yaml

from tests.support import INVENTORY, Api, ApiError, node, node_of
from tests.support.berth import ROOT, Operator, Scheduler
from tests.support.objects import stand_in_crd
from tests.support.worker import condition

NAMESPACE, NODE = "berth-system", "spare-1"
# With these, the API server looks for a webhook's endpoints, finds none, and dials nothing.
APISERVER_FLAGS = ["--enable-aggregator-routing=true"]
OTHERS_KINDS = [
    ("monitoring.coreos.com/v1", "Namespaced", "ServiceMonitor", "servicemonitors"),
    ("monitoring.coreos.com/v1", "Namespaced", "PodMonitor", "podmonitors"),
    ("monitoring.coreos.com/v1", "Namespaced", "PrometheusRule", "prometheusrules"),
    ("topology.node.k8s.io/v1alpha2", "Cluster", "NodeResourceTopology", "noderesourcetopologies"),
]
STEP_S = 0.2


def demo():
    """Made fit for an API server, and without what a controller or the chart will make."""
    files = sorted((ROOT / "examples/demo").glob("*.yaml"))
    for document in yaml.safe_load_all("\n---\n".join(file.read_text() for file in files)):
        of_list = {"apiVersion": "v1", "kind": document["kind"].removesuffix("List")}
        for obj in (of_list | each for each in document.get("items", [document])):
            obj["metadata"].pop("resourceVersion", None)
            spec = obj.get("spec", {})
            for container in spec.get("template", {}).get("spec", spec).get("containers", []):
                container.setdefault("image", "example.invalid/work")
            is_berths = obj["metadata"].get("namespace") == NAMESPACE and spec
            if "ownerReferences" not in obj["metadata"] and not is_berths:
                yield obj


class Site:
    def __init__(self, cluster):
        self.cluster, self.api = cluster, cluster.api
        self._running = {}  # by the pod's UID
        self._next_step = 0
        spare = node(NODE, gpus=2, taints=[{"key": "spare", "effect": "NoSchedule"}])
        objects = [*demo(), spare]
        self._nodes = {obj["metadata"]["name"]: obj for obj in objects if obj["kind"] == "Node"}
        for namespace in {obj["metadata"].get("namespace") for obj in objects} - {None}:
            if not self.api.find("Namespace", namespace):
                self.api.create_namespace(namespace)
        for each in self._nodes.values():
            each["metadata"].setdefault("labels", {})["kubernetes.io/os"] = "linux"
            each["status"].setdefault("conditions", [{"type": "Ready", "status": "True"}])
        self.api.create_all(objects)
        self.api.create_all(stand_in_crd(*kind) for kind in OTHERS_KINDS)

    def close(self):
        while self._running:
            self._running.popitem()[1].close()

    def schedulers(self):
        """How many the release asks for; 0 with no release."""
        deployment = self.api.find("Deployment", "berth-scheduler", NAMESPACE)
        return deployment["spec"]["replicas"] if deployment else 0

    def leader(self):
        """The scheduler that is in charge and has read the cluster, or None."""
        self.step()
        schedulers = (each for each in self._running.values() if isinstance(each, Scheduler))
        return next((each for each in schedulers if each.get("/readyz")[1][:3] == "ok\n"), None)

    def step(self):
        if time.monotonic() < self._next_step:
            return
        pods = [each for each in self.api.list("Pod") if node_of(each)]
        staying = {p["metadata"]["uid"] for p in pods if "deletionTimestamp" not in p["metadata"]}
        for uid in self._running.keys() - staying:
            self._running.pop(uid).close()
        for each in pods:
            with suppress(ApiError):  # it has gone meanwhile, or its account has
                self._tend(each, **{key: each["metadata"][key] for key in ("name", "namespace")})
        self._next_step = time.monotonic() + STEP_S

    def _tend(self, pod, name, namespace):
        program = pod["metadata"].get("labels", {}).get("app.kubernetes.io/name")
        if "deletionTimestamp" in pod["metadata"]:
            self.api.delete("Pod", name, namespace)
        elif (
            pod["status"]["phase"] == "Succeeded" or condition(pod, "Ready").get("status") == "True"
        ):
            pass
        elif program == "berth-agent":
            self._play_agent(pod)
        elif program == "berth-remove-fleets":
            if self._process_of(pod).process.poll() is not None:
                assert self._running.pop(pod["metadata"]["uid"]).wait() == 0
                self.api.patch_status("Pod", name, {"phase": "Succeeded"}, namespace)
        elif program not in ("berth-scheduler", "berth-operator") or self._is_ready(pod):
            self._mark(pod, "Ready")

    def _mark(self, pod, *truths):
        path = self.api.resource("Pod").path(pod["metadata"]["namespace"], pod["metadata"]["name"])
        status = {"phase": "Running", "conditions": [{"type": t, "status": "True"} for t in truths]}
        kind = "application/strategic-merge-patch+json"
        self.api.request("PATCH", f"{path}/status", {"status": status}, kind)

    def _is_ready(self, pod):
        return self._process_of(pod).get("/readyz")[0] == 200

    def _token_of(self, pod):
        metadata, account = pod["metadata"], pod["spec"]["serviceAccountName"]
        bound = {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": metadata["name"]}}
        path = self.api.resource("ServiceAccount").path(metadata["namespace"], account, "token")
        return self.api.request("POST", path, {"spec": bound})["status"]["token"]

    def _process_of(self, pod):
        uid = pod["metadata"]["uid"]
        if uid not in self._running:
            command, *flags = pod["spec"]["containers"][0]["args"]
            flags = [flag.replace("=:9443", "=127.0.0.1:0") for flag in flags]
            config = self.cluster.write_kubeconfig(self.cluster.dir / uid, self._token_of(pod))
            self._running[uid] = (
                Scheduler(config, *flags, "--rest-listen=127.0.0.1:0")
                if command == "scheduler"
                else Operator(config, *flags, "--settle-time=50ms")
            )
        return self._running[uid]

    def _play_agent(self, pod):
        """It is ready once the operator has opened its gate."""
        if not condition(pod, "ContainersReady"):
            self._publish_cards(pod)
            self._mark(pod, "ContainersReady")
        elif condition(pod, "berth.dev/gpus-offered"):
            self._mark(pod, "Ready")

    def _publish_cards(self, pod):
        name, flags = node_of(pod), " ".join(pod["spec"]["containers"][0]["args"])
        cards = json.loads(
            self._nodes[name]["metadata"].get("annotations", {}).get(INVENTORY, "[]")
        )
        if not cards:
            return
        slots = {"slots": int((re.findall(r"--slots=(\d+)", flags) or [1])[0])}
        patch = {"metadata": {"annotations": {INVENTORY: json.dumps([c | slots for c in cards])}}}
        with closing(Api(self.cluster.server, self.cluster.ca, self._token_of(pod))) as agent:
            agent.request("PATCH", f"/api/v1/nodes/{name}", patch, "application/merge-patch+json")
        offered = {"type": "GPUReady", "status": "True", "reason": "Offered"}
        conditions = [{"type": "Ready", "status": "True"}, offered]
        self.api.patch_status("Node", name, {"conditions": conditions})
