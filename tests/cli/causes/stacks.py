"""Clusters that run other people's GPU software, with the statuses their controllers write."""

import copy
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from tests.cli.clinic import doctor, only_finding, ref
from tests.cli.offline import REQUIRED, owned, resource, stored, with_metadata, workload
from tests.support.objects import container, node, pod

HOUR = 60
WEEKS = 21 * 24 * HOUR
GPU = "nvidia.com/gpu"
NVIDIA_PCI = {"feature.node.kubernetes.io/pci-10de.present": "true"}
AMD_PCI = {"feature.node.kubernetes.io/amd-gpu": "true"}
INTEL_PCI = {"intel.feature.node.kubernetes.io/gpu": "true"}
GAUDI_PCI = {"feature.node.kubernetes.io/pci-1da3.present": "true"}
GKE_L4 = {"cloud.google.com/gke-accelerator": "nvidia-l4"}
DEPLOY = "nvidia.com/gpu.deploy."
OPERANDS = ("driver", "container-toolkit", "operator-validator", "device-plugin")
OPERATED = NVIDIA_PCI | {f"{GPU}.present": "true"} | {DEPLOY + o: "true" for o in OPERANDS}
NVIDIA_PLUGIN = "nvcr.io/nvidia/k8s-device-plugin:v0.17.1"
VALIDATOR = "nvcr.io/nvidia/cloud-native/gpu-operator-validator:v24.9.2"
STAGES = [f"{stage}-validation" for stage in ("driver", "toolkit", "cuda", "plugin")]

# By vendor: the DaemonSet's name, its container's name and its image.
PLUGINS = {
    "nvidia": ("nvidia-device-plugin-daemonset", "nvidia-device-plugin-ctr", NVIDIA_PLUGIN),
    "rocm": ("amdgpu-device-plugin-daemonset", "amdgpu-dp-cntr", "rocm/k8s-device-plugin:1.31.0.7"),
    "intel": ("intel-gpu-plugin", "intel-gpu-plugin", "intel/intel-gpu-plugin:0.32.0"),
    "gaudi": (
        "habanalabs-device-plugin-daemonset",
        "habanalabs-device-plugin-ctr",
        "vault.habana.ai/docker-k8s-device-plugin/docker-k8s-device-plugin:1.21.0",
    ),
    "hami": ("hami-device-plugin", "device-plugin", "projecthami/hami:v2.6.0"),
    "gke": (
        "nvidia-gpu-device-plugin-small-cos",
        "nvidia-gpu-device-plugin",
        "gke.gcr.io/nvidia-gpu-device-plugin:v1.0.33",
    ),
    "dra": (
        "nvidia-dra-driver-gpu-kubelet-plugin",
        "gpus",
        "nvcr.io/nvidia/k8s-dra-driver-gpu:v25.8.0",
    ),
}


def ago(minutes):
    return (datetime(2026, 3, 2, 12) - timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%SZ")


def name_of(obj):
    return obj["metadata"]["name"]


def taint(key, value="true"):
    return {"key": key, "value": value, "effect": "NoSchedule"}


def tolerate(*keys):
    return [{"key": key, "operator": "Exists", "effect": "NoSchedule"} for key in keys]


def affinity(*terms):
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}}


def env(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def condition(kind, holds, age, **fields):
    return {"type": kind, "status": str(holds), "lastTransitionTime": ago(age), **fields}


@dataclass
class State:
    """What one container does: runs, hangs (runs but is not ready), crashes, or waits."""

    how: str  # "runs", "hangs", "crashes", or the kubelet's reason for waiting
    container: str = ""  # the pod's first ordinary container, if empty
    log: str = ""
    message: str = ""
    ending: str = "Error"


def _status(spec, how, age, state):
    status = {"name": spec["name"], "image": spec["image"], "restartCount": 0}
    status["ready"] = how in ("runs", "done")
    if how == "done":
        done = {"exitCode": 0, "reason": "Completed", "startedAt": ago(age), "finishedAt": ago(age)}
        return status | {"state": {"terminated": done}}
    if how in ("runs", "hangs"):
        return status | {"state": {"running": {"startedAt": ago(age)}}}
    if how != "crashes":
        message = {"message": state.message} if state.message and how == state.how else {}
        return status | {"state": {"waiting": {"reason": how, **message}}}
    code = {"Error": 1, "StartError": 128, "OOMKilled": 137}[state.ending]
    last = {"exitCode": code, "reason": state.ending, "startedAt": ago(1), "finishedAt": ago(1)}
    last |= {"message": state.message} if state.message else {}
    return status | {
        "restartCount": 2 + age // 5,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": last},
    }


def _pod_status(spec, state, age):
    inits, mains, initialized = [], [], True
    for each in spec.get("initContainers", []):
        mine = each["name"] == state.container
        how = state.how if mine else "done" if initialized else "PodInitializing"
        inits.append(_status(each, how, age, state))
        initialized = initialized and not mine
    for each in spec["containers"]:
        how = state.how if each["name"] == state.container else "runs"
        mains.append(_status(each, how if initialized else "PodInitializing", age, state))
    ready = state.how == "runs"
    started = initialized and state.how in ("runs", "hangs", "crashes")
    holds = {"Initialized": initialized, "Ready": ready, "ContainersReady": ready}
    return {
        "phase": "Running" if started else "Pending",
        "startTime": ago(age),
        "conditions": [condition(k, v, age) for k, v in (holds | {"PodScheduled": True}).items()],
        "initContainerStatuses": inits,
        "containerStatuses": mains,
    }


def _count(status, **amounts):
    for field, amount in amounts.items():
        status[field] = status.get(field, 0) + amount


class Cluster:
    """Starts with one node that has no GPU. Ages are in minutes; add nodes before pods."""

    def __init__(self):
        self.objects, self.logs = [], {}
        self.cpu_node = self.node("cpu-1")

    def add(self, obj, age=WEEKS, owner=None):
        obj = stored(with_metadata(obj, creationTimestamp=ago(age)))
        if owner:
            obj = owned(obj, owner["kind"], name_of(owner))
            obj["metadata"]["ownerReferences"][0]["apiVersion"] = owner["apiVersion"]
        self.objects.append(obj)
        return obj

    def node(self, name, labels=None, offers=None, capacity=None, age=WEEKS, **fields):
        labels = {"kubernetes.io/os": "linux", **(labels or {})}
        new = node(name, labels=labels, allocatable=offers, **fields)
        new["status"]["capacity"] |= {key: str(n) for key, n in (capacity or {}).items()}
        new["status"]["conditions"] = [condition("Ready", True, age, lastHeartbeatTime=ago(0))]
        return self.add(new, age)

    def cordoned(self, name, labels=None, offers=None, since=HOUR, **fields):
        mark = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
        taints = [mark | {"timeAdded": ago(since)}]
        return self.node(name, labels, offers, taints=taints, unschedulable=True, **fields)

    def event(self, about, reason, message, since=HOUR, kind="Warning"):
        where = {key: about["metadata"].get(key) for key in ("name", "namespace", "uid")}
        name = f"{where['name']}.{len(self.objects):x}"
        new = resource("v1", "Event", name, where["namespace"] or "default", type=kind)
        new["involvedObject"] = {"kind": about["kind"]} | {k: v for k, v in where.items() if v}
        new |= {"reason": reason, "message": message, "count": since}
        self.add(new | {"firstTimestamp": ago(since), "lastTimestamp": ago(0)}, since)

    def config_map(self, name, namespace, data, age=2 * HOUR):
        return self.add(resource("v1", "ConfigMap", name, namespace, data=data), age)

    def pod(self, owner, on, state=None, age=None, **spec):
        """A pod of a workload, on a node or, with None, refused by the scheduler."""
        age = age or (HOUR if state or not on else WEEKS)
        template = copy.deepcopy(owner["spec"]["template"])
        namespace = owner["metadata"]["namespace"]
        number = sum(name_of(o).startswith(f"{name_of(owner)}-") for o in self.all("Pod"))
        name = f"{name_of(owner)}-{'' if owner['kind'] == 'StatefulSet' else 'x7k2'}{number}"
        new = resource("v1", "Pod", name, namespace, spec=template["spec"] | spec)
        new["metadata"] |= template["metadata"]
        state = copy.copy(state or State("runs"))
        state.container = state.container or new["spec"]["containers"][0]["name"]
        if on:
            new["spec"]["nodeName"] = name_of(on)
            new["status"] = _pod_status(new["spec"], state, age)
        else:
            why = {"reason": "Unschedulable", "message": self._refusal(new["spec"])}
            conditions = [condition("PodScheduled", False, age, **why)]
            new["status"] = {"phase": "Pending", "conditions": conditions}
        if state.log:
            self.logs[f"{namespace}/{name}/{state.container}"] = state.log + "\n"
        ready = int(bool(on) and state.how == "runs")
        if owner["kind"] == "DaemonSet":
            new["metadata"]["labels"] |= {
                "controller-revision-hash": f"rev{owner['metadata']['generation']}",
                "pod-template-generation": str(owner["metadata"]["generation"]),
            }
            _count(owner["status"], desiredNumberScheduled=1, currentNumberScheduled=1)
            _count(owner["status"], updatedNumberScheduled=1, numberUnavailable=1 - ready)
            _count(owner["status"], numberReady=ready, numberAvailable=ready)
        elif owner["kind"] != "Job":
            _count(owner["status"], replicas=1, readyReplicas=ready, availableReplicas=ready)
        return self.add(new, age, owner)

    def lone(self, name, owner, on, state, namespace, container_name, image, **spec):
        """A pod that an operator made itself."""
        main = container(container_name, image=image)
        template = pod("", containers=[main], restartPolicy="OnFailure", **spec)
        del template["spec"]["schedulerName"]
        maker = workload("Job", name, template, namespace)
        new = self.pod(maker, on, state)
        reference = {key: owner[key] for key in ("apiVersion", "kind")}
        new["metadata"]["ownerReferences"][0] |= reference | {
            key: owner["metadata"][key] for key in ("name", "uid")
        }
        return new

    def all(self, kind):
        return [obj for obj in self.objects if obj["kind"] == kind]

    def _refusal(self, spec):
        def reason(each):
            if each["spec"].get("unschedulable"):
                return "node(s) were unschedulable"
            for mark in each["spec"].get("taints", []):
                if mark["key"] not in [t.get("key") for t in spec.get("tolerations", [])]:
                    return f"node(s) had untolerated taint {{{mark['key']}: {mark.get('value')}}}"
            if not spec.get("nodeSelector", {}).items() <= each["metadata"]["labels"].items():
                return "node(s) didn't match Pod's node affinity/selector"
            limits = spec["containers"][0]["resources"].get("limits")
            return f"Insufficient {next(iter(limits))}" if limits else "cannot allocate all claims"

        reasons = Counter(map(reason, self.all("Node")))
        listed = ", ".join(sorted(f"{count} {text}" for text, count in reasons.items()))
        return f"0/{len(self.all('Node'))} nodes are available: {listed}."

    def app(
        self, limits, on=(None,), kind="Deployment", name="model", state=None, age=None, **spec
    ):
        """A workload with a pod on each node of `on`. A pod on None is pending."""
        policy = "Never" if kind == "Job" else "Always"
        spec = {"schedulerName": "default-scheduler", "restartPolicy": policy} | spec
        size = {"parallelism" if kind == "Job" else "replicas": len(on)}
        new = workload(kind, name, pod("", cpu=1, limits=limits, **spec), "ml", **size)
        top = parent = self.add(new | {"status": {}})
        if kind == "Deployment":
            replicas = with_metadata(top, name=f"{name}-6d5f8c9b7") | {"kind": "ReplicaSet"}
            parent = self.add(replicas, owner=top)
        pods = [self.pod(parent, each, state, age) for each in on]
        if kind == "Deployment":
            top["status"]["updatedReplicas"] = len(on)
        return App(top, parent, pods)

    def rejected(self, app, on, reason, message, ages):
        """Pods of `app` that the kubelet refused."""
        counts = dict(app.parent["status"])
        for age in ages:
            refused = self.pod(app.parent, on, age=age)
            refused["status"] = {"phase": "Failed", "reason": reason, "startTime": ago(age)}
            refused["status"]["message"] = f"Pod was rejected: {message}"
        app.parent["status"].clear()
        app.parent["status"].update(counts)

    def daemonset(self, name, containers, init=(), namespace="kube-system", owner=None, **spec):
        spec |= {"containers": containers, "initContainers": list(init)}
        new = workload("DaemonSet", name, pod("", schedulerName="default-scheduler", **spec))
        new["spec"]["updateStrategy"] = {"type": "RollingUpdate"}
        new["status"] = {"desiredNumberScheduled": 0, "numberReady": 0, "observedGeneration": 1}
        return self.add(with_metadata(new, namespace=namespace, generation=1), owner=owner)

    def plugin(self, vendor, sidecars=(), main=None, **fields):
        """A vendor's DaemonSet, without pods. `main` sets fields of its container."""
        name, container_name, image = PLUGINS[vendor]
        path = f"/var/lib/kubelet/{'plugins_registry' if vendor == 'dra' else 'device-plugins'}"
        mounts = [{"name": "kubelet", "mountPath": path}]
        first = container(container_name, image=image, volumeMounts=mounts) | (main or {})
        volumes = [{"name": "kubelet", "hostPath": {"path": path}}, *fields.pop("volumes", [])]
        fields = {"tolerations": tolerate(GPU), "volumes": volumes} | fields
        return self.daemonset(name, [first, *sidecars], **fields)

    def dra_app(self, **fields):
        """A pending workload that claims one NVIDIA card."""
        api, driver = "resource.k8s.io/v1", "gpu.nvidia.com"
        selectors = [{"cel": {"expression": f"device.driver == '{driver}'"}}]
        self.add(resource(api, "DeviceClass", driver, spec={"selectors": selectors}))
        request = {"name": "gpu", "exactly": {"deviceClassName": driver, "count": 1}}
        claim = resource(api, "ResourceClaim", "gpu", "ml", status={})
        self.add(claim | {"spec": {"devices": {"requests": [request]}}}, HOUR)
        app = self.app({}, resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}], **fields)
        for spec in (app.top["spec"]["template"]["spec"], app.pods[0]["spec"]):
            spec["containers"][0]["resources"]["claims"] = [{"name": "gpu"}]
        return app

    def finds(self, cause, culprits, affected, evidence=""):
        """Checks for this finding alone, with one of the culprits, and returns it."""
        finding = only_finding(doctor(self.objects, self.logs), cause)
        assert set(map(ref, culprits)) & set(finding["culprits"]), finding
        victims = [affected.top, *affected.pods] if isinstance(affected, App) else [affected]
        assert set(map(ref, victims)) & set(finding["affected"]), finding
        assert evidence in "\n".join(finding["evidence"]), finding
        return finding

    def is_healthy(self):
        assert doctor(self.objects, self.logs)["findings"] == []


@dataclass
class App:
    top: dict
    parent: dict  # the pods' owner
    pods: list


class Operator:
    """NVIDIA's GPU Operator. `without` names the operands that the ClusterPolicy turns off."""

    def __init__(self, cluster, without=(), namespace="gpu-operator", driver=None, **spec):
        self.cluster = cluster
        spec = {part: {"enabled": part not in without} for part in ("driver", "toolkit")} | spec
        self.policy = cluster.add(
            resource("nvidia.com/v1", "ClusterPolicy", "cluster-policy", spec=spec)
        )

        def fields(operand):
            where = {"namespace": namespace, "nodeSelector": {DEPLOY + operand: "true"}}
            return where | {"owner": self.policy, "tolerations": tolerate(GPU)}

        stages = [container(stage, image=VALIDATOR) for stage in STAGES]
        self.sets = {}
        if "driver" not in without:
            manager = "nvcr.io/nvidia/cloud-native/k8s-driver-manager:v0.7.0"
            self.sets["driver"] = cluster.daemonset(
                driver or "nvidia-driver-daemonset",
                [container("nvidia-driver-ctr", image="nvcr.io/nvidia/driver:550.144.03")],
                [container("k8s-driver-manager", image=manager)],
                **fields("driver"),
            )
            self.sets["driver"]["spec"]["updateStrategy"] = {"type": "OnDelete"}
        if "toolkit" not in without:
            toolkit = "nvcr.io/nvidia/k8s/container-toolkit:v1.17.4-ubuntu20.04"
            self.sets["toolkit"] = cluster.daemonset(
                "nvidia-container-toolkit-daemonset",
                [container("nvidia-container-toolkit-ctr", image=toolkit)],
                stages[:1],
                **fields("container-toolkit"),
            )
        self.sets["validator"] = cluster.daemonset(
            "nvidia-operator-validator",
            [container("nvidia-operator-validator", image=VALIDATOR)],
            stages,
            runtimeClassName="nvidia",
            **fields("operator-validator"),
        )
        self.sets["plugin"] = cluster.plugin(
            "nvidia",
            main={"name": "nvidia-device-plugin"},
            init=stages[1:2],
            runtimeClassName="nvidia",
            **fields("device-plugin"),
        )
        cluster.add(resource("node.k8s.io/v1", "RuntimeClass", "nvidia", handler="nvidia"))

    def start(self, on, skip=(), age=None, **states):
        """The operands' pods on a node, by operand."""
        return {
            operand: self.cluster.pod(daemonset, on, states.get(operand), age)
            for operand, daemonset in self.sets.items()
            if operand not in skip
        }


AWAITS_TOOLKIT = State(
    "hangs", "toolkit-validation", "waiting for nvidia container stack to be setup"
)
AWAITS_DRIVER = {
    "toolkit": State("hangs", "driver-validation"),
    "validator": State("hangs", "driver-validation"),
    "plugin": AWAITS_TOOLKIT,
}
