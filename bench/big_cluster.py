"""A made-up cluster of any size, whose objects are as wordy as a real API server's.

Each node has 8 GPUs, about half taken, and 30 pods: 4 of DaemonSets, 6 with GPUs, and 20 replicas
of services. Objects are text from templates, since building 150,000 of them is slow.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from tests.support import objects
from tests.support.objects import Object

Form = Callable[[Object], str]
PODS_PER_NODE = 30
ZONE = "topology.kubernetes.io/zone"
TIME = "2026-01-05T08:00:00Z"

_CARD_MIB = 81920
_DAEMONS = ("network", "logs", "metrics", "storage")
_HELD = ((0, 100), (1, 100), (2, 47), (2, 32), (3, 65), (3, 16))  # card and percent
_REPLICAS = 50  # of each service


def _fields(value: Any) -> Object:
    if isinstance(value, dict):
        return {f"f:{key}": _fields(inner) for key, inner in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return {f'k:{{"name":"{i}"}}': {".": {}, **_fields(item)} for i, item in enumerate(value)}
    return {}


def as_served(item: Object) -> str:
    """Compact, with managedFields."""
    entry = {"operation": "Update", "apiVersion": "v1", "time": TIME, "fieldsType": "FieldsV1"}
    managed = [
        {"manager": manager, **entry, "fieldsV1": _fields({part: item[part]})}
        for manager, part in (("kube-controller-manager", "spec"), ("kubelet", "status"))
    ]
    return as_compacted(item | {"metadata": item["metadata"] | {"managedFields": managed}})


def as_kubectl_prints(item: Object) -> str:
    """Indented, without managedFields."""
    return json.dumps(item, indent=4, sort_keys=True).replace("\n", "\n        ")


def as_compacted(item: Object) -> str:
    """Neither white space nor managedFields, so that every byte has to be read."""
    return json.dumps(item, separators=(",", ":"))


def _template(form: Form, item: Object) -> str:
    """Turns each @word@ into a field for the % operator."""
    return re.sub(r"@(\w+)@", r"%(\1)s", form(item).replace("%", "%%"))


def _stored(item: Object) -> Object:
    uid = "@id@-5b1c-4e7a-9c3d-2f6a8e0b4d17"
    item["metadata"] |= {"uid": uid, "resourceVersion": "@number@", "creationTimestamp": TIME}
    return item


def _conditions(*kinds: str) -> list[Object]:
    return [
        {"type": kind, "status": "True", "lastProbeTime": None, "lastTransitionTime": TIME}
        for kind in kinds
    ]


def _node() -> Object:
    labels = {ZONE: "zone-@zone@", "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    labels |= {f"feature.node.kubernetes.io/cpu-cpuid.F{i}": "true" for i in range(30)}
    node = objects.node(
        "@node@", cpu=128, memory="1024Gi", gpus=8, memory_mib=_CARD_MIB, slots=20, labels=labels
    )
    node["status"]["images"] = [
        {"names": [f"example.invalid/image-{i}@sha256:{i:064x}"], "sizeBytes": 10**9 + i}
        for i in range(25)
    ]
    return _stored(node)


def _running(owner_kind: str, **asks: Any) -> Object:
    labels = {"app": "@owner@", "team": "@team@", "pod-template-hash": "7c9d8f6b5"}
    pod = objects.pod("@owner@-@id@", namespace="@team@", node="@node@", labels=labels, **asks)
    pod["metadata"]["generateName"] = "@owner@-"
    pod["metadata"]["ownerReferences"] = [
        {"apiVersion": "apps/v1", "kind": owner_kind, "name": "@owner@", "controller": True}
        | {"uid": "0d4f7a2c-91be-4c35-a6e8-3b7c5d1f9e20", "blockOwnerDeletion": True}
    ]
    token = "/var/run/secrets/kubernetes.io/serviceaccount"
    mount = {"name": "kube-api-access-@id@", "mountPath": token, "readOnly": True}
    pod["spec"]["containers"][0] |= {
        "image": "example.invalid/@owner@:1.4.2",
        "args": ["--listen=:8080", "--log-level=info"],
        "env": [{"name": f"SETTING_{i}", "value": f"value-{i}"} for i in range(3)],
        "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
        "volumeMounts": [mount],
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "imagePullPolicy": "IfNotPresent",
    }
    namespace = {"apiVersion": "v1", "fieldPath": "metadata.namespace"}
    sources = [
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": namespace}]}},
    ]
    pod["spec"] |= {
        "volumes": [{"name": mount["name"], "projected": {"sources": sources, "defaultMode": 420}}],
        "tolerations": [
            {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute"}
            | {"tolerationSeconds": 300}
            for key in ("not-ready", "unreachable")
        ],
        "restartPolicy": "Always",
        "terminationGracePeriodSeconds": 30,
        "dnsPolicy": "ClusterFirst",
        "serviceAccountName": "default",
        "serviceAccount": "default",
        "securityContext": {},
        "priority": 0,
        "enableServiceLinks": True,
        "preemptionPolicy": "PreemptLowerPriority",
    }
    container: Object = {"name": "main", "state": {"running": {"startedAt": TIME}}, "lastState": {}}
    container |= {"ready": True, "started": True, "restartCount": 0, "volumeMounts": [mount]}
    container |= {"image": "example.invalid/@owner@:1.4.2", "imageID": f"sha256:{'5e' * 32}"}
    pod["status"] = {
        "phase": "Running",
        "conditions": _conditions(
            "PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"
        ),
        "hostIP": "10.1.2.3",
        "podIP": "10.200.3.4",
        "podIPs": [{"ip": "10.200.3.4"}],
        "startTime": TIME,
        "containerStatuses": [container | {"containerID": f"containerd://{'@id@' * 8}"}],
        "qosClass": "Burstable",
    }
    return _stored(pod)


def _holder(card: int, percent: int) -> Object:
    grant = {"container": "main", "uuid": objects.card_uuid("@node@", card), "cores": percent}
    grant["memoryMiB"] = _CARD_MIB * percent // 100
    share = {"gpucores": percent, "gpumem_percentage": percent} if percent < 100 else {"gpus": 1}
    return _running("Job", cpu=4, memory="24Gi", allocation=[grant], **share)


def items(nodes: int, form: Form) -> Iterator[str]:
    """The nodes, then their pods."""
    node = _template(form, _node())
    daemon = _template(form, _running("DaemonSet", cpu="100m", memory="128Mi"))
    replica = _template(form, _running("ReplicaSet", cpu="@cpu@m", memory="1Gi"))
    holders = [_template(form, _holder(*held)) for held in _HELD]
    per_node = PODS_PER_NODE - len(_DAEMONS) - len(_HELD)
    services = max(nodes * per_node // _REPLICAS, per_node)
    number = 0

    def fill(template: str, place: int, **fields: object) -> str:
        nonlocal number
        number += 1
        unique = f"{number * 2654435761 % 2**32:08x}"
        return template % {"number": number, "id": unique, "node": f"node-{place:04}", **fields}

    for place in range(nodes):
        yield fill(node, place, zone=place % 3)
    for place in range(nodes):
        for name in _DAEMONS:
            yield fill(daemon, place, owner=name, team="kube-system")
        for i, holder in enumerate(holders):
            yield fill(holder, place, owner=f"train-{place // 8}-{i}", team=f"team-{place // 25}")
        for i in range(per_node):
            service = (place * per_node + i) % services
            own = {"owner": f"service-{service}", "team": f"team-{service // 10}"}
            yield fill(replica, place, cpu=100 + service % 10 * 50, **own)
