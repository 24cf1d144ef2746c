"""Workloads, schedulers and queues as their controllers leave them, for `berth doctor`."""

import copy
import json
import zlib
from datetime import datetime, timedelta

from tests.cli.clinic import doctor, only_finding, ref
from tests.cli.offline import HOSTNAME, resource, with_metadata
from tests.support.objects import node, pod

NOW = datetime(2026, 3, 10, 12)
STUCK, OLD = 90, 20000  # ages in minutes, as all ages here are
NVIDIA, AMD = "nvidia.com/gpu", "amd.com/gpu"
NO_NVIDIA, NO_AMD = f"Insufficient {NVIDIA}", f"Insufficient {AMD}"
NO_MATCH = "node(s) didn't match Pod's node affinity/selector"
DRA, RBAC = "resource.k8s.io/v1", "rbac.authorization.k8s.io/v1"
KUEUE, VOLCANO = "kueue.x-k8s.io/v1beta1", "scheduling.volcano.sh/v1beta1"
SCHEDULERS = {  # namespace, Deployment, image and arguments, as the charts install them
    "volcano": ("volcano-system", "volcano-scheduler", "volcanosh/vc-scheduler:v1.12.1", []),
    "yunikorn": ("yunikorn", "yunikorn-scheduler", "apache/yunikorn:scheduler-1.6.3", []),
    "kai-scheduler": (
        "kai-scheduler",
        "scheduler",
        "ghcr.io/nvidia/kai-scheduler/scheduler:v0.8.5",
        ["--scheduler-conf=/etc/config/config.yaml"],
    ),
    "hami-scheduler": (
        "kube-system",
        "hami-scheduler",
        "registry.k8s.io/kube-scheduler:v1.34.1",
        ["--config=/config/config.yaml", "--leader-elect-resource-name=hami-scheduler"],
    ),
    "scheduler-plugins-scheduler": (
        "scheduler-plugins",
        "scheduler-plugins-scheduler",
        "registry.k8s.io/scheduler-plugins/kube-scheduler:v0.32.7",
        ["--config=/etc/kubernetes/config.yaml"],
    ),
}


def ago(minutes):
    return f"{NOW - timedelta(minutes=minutes):%Y-%m-%dT%H:%M:%SZ}"


def uid(kind, name):
    return f"uid-{kind}-{name}".lower()


def pointer(obj):
    kind, name = obj["kind"], obj["metadata"]["name"]
    return {"apiVersion": obj["apiVersion"], "kind": kind, "name": name, "uid": uid(kind, name)}


def make(api, kind, name, namespace=None, age=OLD, owner=None, meta=None, **fields):
    metadata = {"uid": uid(kind, name), "resourceVersion": "1", "creationTimestamp": ago(age)}
    if owner:
        metadata["ownerReferences"] = [pointer(owner) | {"controller": True}]
    obj = resource(api, kind, name, namespace, **fields)
    return with_metadata(obj, **metadata | (meta or {}))


def condition(kind, status, reason="", message="", age=STUCK):
    words = {"reason": reason, "message": message}
    return {"type": kind, "status": str(status), "lastTransitionTime": ago(age)} | words


def event(obj, reason, message, source, age=2, kind="Warning"):
    namespace = obj["metadata"].get("namespace", "default")
    name = f"{obj['metadata']['name']}.{zlib.crc32(message.encode()):x}"
    about = {"involvedObject": pointer(obj) | {"namespace": namespace}, "type": kind}
    words = {"reason": reason, "message": message, "source": {"component": source}}
    seen = {"firstTimestamp": ago(age), "lastTimestamp": ago(age), "count": 1}
    return make("v1", "Event", name, namespace, age, **about, **words, **seen)


def machine(name, gpus=8, age=OLD, **fields):
    obj = node(name, gpus=gpus, inventory=False, **fields)
    obj["status"]["conditions"] = [condition("Ready", True, "KubeletReady", age=age)]
    return with_metadata(obj, **make("v1", "Node", name, age=age)["metadata"])


def hami_machine(name, cards, mib=24576, as_json=False, annotations=None):
    """Newer releases register the cards as JSON."""
    ids = [f"GPU-{name}-{index}" for index in range(cards)]
    card = {"count": 10, "devmem": mib, "devcore": 100, "type": "NVIDIA A10", "health": True}
    register = "".join(f"{id},10,{mib},100,NVIDIA-NVIDIA A10,0,true:" for id in ids)
    if as_json:
        register = json.dumps([{"id": id, "index": n} | card for n, id in enumerate(ids)])
    annotations = {"hami.io/node-nvidia-register": register} | (annotations or {})
    return machine(name, cards * 10, annotations=annotations, labels={"gpu": "on"})


def taint(key, value="", effect="NoSchedule"):
    return {"key": key, "value": value, "effect": effect}


def task(gpus=1, scheduler="default-scheduler", namespace="ml", cpu=1, **fields):
    """A pod template. A key "main" holds more fields for its container."""
    main = fields.pop("main", {})
    obj = pod("", gpus=gpus, cpu=cpu, namespace=namespace, schedulerName=scheduler, **fields)
    first = obj["spec"]["containers"][0]
    first["resources"].setdefault("requests", {}).update(first["resources"].get("limits", {}))
    first.update(main)
    return obj


# The states that a pod can be in.


def on(node_name, age=OLD, ready=True, waiting=None, phase="Running", **meta):
    state = {"waiting": {"reason": waiting}} if waiting else {"running": {"startedAt": ago(age)}}
    if phase in ("Succeeded", "Failed"):
        state = {"terminated": {"exitCode": int(phase == "Failed"), "finishedAt": ago(age - 5)}}
    ready = ready and "running" in state
    status = {
        "phase": "Pending" if waiting else phase,
        "conditions": [
            condition("PodScheduled", True, age=age),
            condition("Ready", ready, age=age),
        ],
        "containerStatuses": [{"name": "main", "ready": ready, "restartCount": 0, "state": state}],
    }
    if waiting == "CrashLoopBackOff":
        last = {"terminated": {"exitCode": 2, "reason": "Error", "finishedAt": ago(2)}}
        status["containerStatuses"][0] |= {"restartCount": 40, "lastState": last}
        status["phase"] = "Running"
    return {"node": node_name, "age": age, "status": status, "meta": meta, "ready": ready}


def on_card(node_name, index, mib, cores=0, **fields):
    record = f"GPU-{node_name}-{index},NVIDIA,{mib},{cores}:;"
    annotations = {"hami.io/vgpu-devices-allocated": record, "hami.io/bind-phase": "success"}
    return on(node_name, annotations=annotations | {"hami.io/vgpu-node": node_name}, **fields)


def unseen(age=STUCK):
    return {"age": age, "status": {"phase": "Pending"}}


def refused(message, reason="Unschedulable", age=STUCK, **status):
    status["conditions"] = [condition("PodScheduled", False, reason, message, age)]
    return {"age": age, "status": {"phase": "Pending"} | status}


def unfit(reasons, nodes=None, **fields):
    """kube-scheduler's refusal, from a count of nodes for each reason."""
    counts = ", ".join(sorted(f"{count} {reason}" for reason, count in reasons.items()))
    return refused(f"0/{nodes or sum(reasons.values())} nodes are available: {counts}.", **fields)


def gated(age=STUCK):
    return refused(
        "Scheduling is blocked due to non-empty scheduling gates", "SchedulingGated", age
    )


def instance(name, template, state, owner=None, labels=None):
    given, extra = template["metadata"], state.get("meta", {})
    meta = extra | {
        "labels": given.get("labels", {}) | (labels or {}),
        "annotations": given.get("annotations", {}) | extra.get("annotations", {}),
    }
    spec = template["spec"] | ({"nodeName": state["node"]} if "node" in state else {})
    fields = copy.deepcopy({"spec": spec, "status": state["status"]})
    return make("v1", "Pod", name, given["namespace"], state["age"], owner, meta, **fields)


def template_of(template, labels=None):
    given = template["metadata"]
    labels = given.get("labels", {}) | (labels or {})
    metadata = {"labels": labels, "annotations": given.get("annotations", {})}
    return {"metadata": metadata, "spec": template["spec"]}


# Each workload is a list: the controller's object first, its pods last.


def _controller(kind, name, template, states, labels, spec, status, owner=None, meta=None):
    spec = {"selector": {"matchLabels": labels}, "template": template_of(template, labels)} | spec
    api = "batch/v1" if kind == "Job" else "apps/v1"
    age = max((state["age"] for state in states), default=STUCK)
    meta = {"generation": 1, "labels": labels} | (meta or {})
    namespace = template["metadata"]["namespace"]
    return make(api, kind, name, namespace, age, owner, meta, spec=spec, status=status)


def _ready(states):
    return sum(state.get("ready", False) for state in states)


def _counts(states):
    ready = {"readyReplicas": _ready(states), "availableReplicas": _ready(states)}
    return {"observedGeneration": 1, "replicas": len(states)} | ready


def _pods(owner, template, states, labels):
    name = owner["metadata"]["name"]
    return [instance(f"{name}-{n}", template, s, owner, labels) for n, s in enumerate(states)]


def deployment(name, template, *states, old=(), before=None, failure=None, surge="25%", **spec):
    """`old` has the states of the last revision's pods; `failure` is why a pod was not created."""
    wanted = len(states) + bool(failure)
    rolling = {"maxSurge": surge, "maxUnavailable": spec.pop("unavailable", "25%")}
    strategy = {"type": "RollingUpdate", "rollingUpdate": rolling}
    spec = {"replicas": len(old) or wanted, "strategy": strategy} | spec
    age = min((state["age"] for state in states), default=STUCK)
    progress = (True, "ReplicaSetUpdated")
    if _ready(states) == spec["replicas"]:
        progress = (True, "NewReplicaSetAvailable")
    elif age > spec.setdefault("progressDeadlineSeconds", 600) / 60:
        progress = (False, "ProgressDeadlineExceeded")
    failures = [condition("ReplicaFailure", True, "FailedCreate", failure)] if failure else []
    status = _counts([*old, *states]) | {"updatedReplicas": len(states)}
    status["conditions"] = [condition("Progressing", *progress, age=age), *failures]

    def revision(number):
        return {"annotations": {"deployment.kubernetes.io/revision": str(number)}}

    def replica_set(number, template, states, replicas, conditions):
        labels = {"app": name, "pod-template-hash": f"v{number}"}
        status = _counts(states) | {"conditions": conditions}
        fields = (labels, {"replicas": replicas}, status, top, revision(number))
        obj = _controller("ReplicaSet", f"{name}-v{number}", template, states, *fields)
        return [obj, *_pods(obj, template, states, labels)]

    latest = 2 if old else 1
    fields = ({"app": name}, spec, status, None, revision(latest))
    top = _controller("Deployment", name, template, [*old, *states], *fields)
    earlier = replica_set(1, before or older(template), old, len(old), []) if old else []
    return [top, *earlier, *replica_set(latest, template, states, wanted, failures)]


def older(template):
    template = copy.deepcopy(template)
    template["spec"]["containers"][0]["image"] += "-previous"
    return template


def stateful_set(name, template, *states, **spec):
    labels, spec = {"app": name}, {"replicas": len(states)} | spec
    top = _controller("StatefulSet", name, template, states, labels, spec, _counts(states))
    return [top, *_pods(top, template, states, labels)]


def job(name, template, *states, owner=None, **spec):
    labels = {"batch.kubernetes.io/job-name": name}
    template = template | {"spec": template["spec"] | {"restartPolicy": "Never"}}
    spec = dict.fromkeys(("parallelism", "completions"), len(states) or 1) | spec
    status = {"active": len(states), "ready": _ready(states)}
    if spec.get("suspend"):
        status["conditions"] = [condition("Suspended", True, "JobSuspended", "Job suspended")]
    top = _controller("Job", name, template, states, labels, spec, status, owner)
    return [top, *_pods(top, template, states, labels)]


def daemon_set(name, template, states, old=None, **spec):
    """`states` and `old` give a pod's state by the node that it is meant for."""
    old = old or {}
    every, nodes = [*old.values(), *states.values()], len(old | states)
    status = dict.fromkeys(("desiredNumberScheduled", "currentNumberScheduled"), nodes)
    status |= dict.fromkeys(("numberReady", "numberAvailable"), _ready(every))
    status |= {"updatedNumberScheduled": len(states), "observedGeneration": 2}
    fields = ({"app": name}, spec, status, None, {"generation": 2})
    objects = [top := _controller("DaemonSet", name, template, every, *fields)]
    for number, source, group in ((1, older(template), old), (2, template, states)):
        labels = {"app": name, "controller-revision-hash": f"v{number}"}
        labels["pod-template-generation"] = str(number)
        for node_name, state in group.items():
            objects.append(instance(f"{name}-v{number}-{node_name}", source, state, top, labels))
            term = {"matchFields": [{"key": "metadata.name", "operator": "In"}]}
            term["matchFields"][0]["values"] = [node_name]
            objects[-1]["spec"]["affinity"] = node_affinity(term)
    return objects


def custom(api, kind, name, template, *states, **fields):
    top = make(api, kind, name, template["metadata"]["namespace"], STUCK, **fields)
    return [top, *_pods(top, template, states, {})]


def node_affinity(*terms):
    required = {"nodeSelectorTerms": list(terms)}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}


def busy(node_name, gpus, **fields):
    return job(f"busy-{node_name}", task(gpus, **fields), on(node_name, 600))


def service_pod(name, namespace, image, *states, args=(), **spec):
    main = {"image": image, "args": list(args)}
    template = task(None, namespace=namespace, main=main, serviceAccountName=name, **spec)
    return deployment(name, template, *states)


def profiles(name, namespace, *names):
    text = (
        "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\nprofiles:\n"
    )
    text += "".join(f"- schedulerName: {profile}\n" for profile in names)
    return make("v1", "ConfigMap", name, namespace, data={"config.yaml": text})


def scheduler(name, *states):
    namespace, deployed, image, args = SCHEDULERS[name]
    spec, config = {"args": args}, []
    if "/kube-scheduler:" in image:
        spec["volumes"] = [{"name": "config", "configMap": {"name": deployed}}]
        config = [profiles(deployed, namespace, name)]
    return [*config, *service_pod(deployed, namespace, image, *states or [on("cpu-1")], **spec)]


def kueue(*states):
    image = "registry.k8s.io/kueue/kueue:v0.13.4"
    return service_pod("kueue-controller-manager", "kueue-system", image, *states)


def lease(name, namespace="kube-system", age=0):
    spec = {"holderIdentity": f"{name}_1", "leaseDurationSeconds": 15, "renewTime": ago(age)}
    return make("coordination.k8s.io/v1", "Lease", name, namespace, spec=spec)


def _flat(parts):
    return [o for part in parts for o in ([part] if isinstance(part, dict) else _flat(part))]


def cluster(*parts):
    """Adds a node without GPUs, what every cluster runs, device plugins and namespaces."""
    dns = service_pod("coredns", "kube-system", "registry.k8s.io/coredns/coredns", on("cpu-1"))
    tool = task(None, namespace="kube-system", cpu="50m", nodeSelector={HOSTNAME: "cpu-1"})
    usual = [dns, daemon_set("log-shipper", tool, {"cpu-1": on("cpu-1")}), lease("kube-scheduler")]
    objects = _flat([machine("cpu-1", 0), lease("cpu-1", "kube-node-lease"), usual, *parts])
    objects = list({(o["apiVersion"], ref(o)): o for o in objects}.values())
    images = {NVIDIA: "nvcr.io/nvidia/k8s-device-plugin:v0.17.3", AMD: "rocm/k8s-device-plugin"}
    for name, image in images.items():
        nodes = [o for o in objects if o["kind"] == "Node" and name in o["status"]["capacity"]]
        if any(
            "hami.io/node-nvidia-register" in o["metadata"].get("annotations", {}) for o in nodes
        ):
            image = "projecthami/hami:v2.6.1"
        selector = {f"{name}.present": "true"}
        for obj in nodes:
            obj["metadata"]["labels"] |= selector
        spec = {"nodeSelector": selector, "tolerations": [{"operator": "Exists"}]}
        plugin = task(None, namespace="kube-system", cpu="50m", main={"image": image}, **spec)
        states = {o["metadata"]["name"]: on(o["metadata"]["name"]) for o in nodes}
        if states:
            objects += daemon_set(f"{name.split('.')[0]}-device-plugin", plugin, states)
    names = {o["metadata"].get("namespace") for o in objects} - {None}
    names -= {o["metadata"]["name"] for o in objects if o["kind"] == "Namespace"}
    return objects + [namespace(name) for name in sorted(names)]


def namespace(name, labels=None):
    labels = {"kubernetes.io/metadata.name": name} | (labels or {})
    return make("v1", "Namespace", name, meta={"labels": labels})


def expect(objects, cause, culprits, affected, *evidence, fix="", logs=None):
    """The only finding. Naming any one of the space-separated `culprits` is right."""
    finding = only_finding(doctor(cluster(objects), logs), cause, affected=affected)
    assert set(culprits.split()) & set(finding["culprits"]), finding
    told = "\n".join([finding["summary"], *finding["evidence"]])
    assert [words for words in evidence if words not in told] == [], finding
    assert fix in finding["fix"], finding
    return finding


def expect_nothing(*objects, logs=None):
    report = doctor(cluster(objects), logs)
    assert report["findings"] == []
    return report


def expect_causes(objects, causes):
    """One finding for each cause, which affects the workload given for it and no other's."""
    findings = doctor(cluster(objects))["findings"]
    found = [(f["cause"], [w for w in causes.values() if w in f["affected"]]) for f in findings]
    assert sorted(found) == sorted((cause, [name]) for cause, name in causes.items()), findings
