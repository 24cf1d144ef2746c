"""Builders for queue files and gangs."""

import json
from typing import Any

import yaml

from tests.support.objects import Object

YUNIKORN = "yunikorn.apache.org/"
GPU = "nvidia.com/gpu"
PLUGINS_API = "scheduling.x-k8s.io/v1alpha1"
VOLCANO_API = "scheduling.volcano.sh/v1beta1"


def queue(
    name: str, *children: Object, guaranteed: Any = None, most: Any = None, **more: Any
) -> Object:
    """`guaranteed` and `most` are numbers of cards, or maps of resources."""
    given = {"guaranteed": guaranteed, "max": most}
    amounts = {k: v if isinstance(v, dict) else {GPU: v} for k, v in given.items() if v is not None}
    parts = {"resources": amounts, "queues": list(children)}
    return {"name": name} | {key: part for key, part in parts.items() if part} | more


def queue_file(*queues: Object, submitacl: str = "*", **partition: Any) -> str:
    root = queue("root", *queues, submitacl=submitacl)
    return str(yaml.safe_dump({"partitions": [{"name": "default", "queues": [root], **partition}]}))


def config(text: str, name: str = "berth-config", namespace: str = "kube-system") -> Object:
    metadata = {"name": name, "namespace": namespace}
    data = {"queues.yaml": text}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def queues(*children: Object, **partition: Any) -> Object:
    return config(queue_file(*children, **partition))


def _marked(obj: Object, place: str, marks: dict[str, str]) -> Object:
    metadata = obj["metadata"]
    return obj | {"metadata": metadata | {place: metadata.get(place, {}) | marks}}


def labelled(obj: Object, marks: dict[str, str]) -> Object:
    return _marked(obj, "labels", marks)


def annotated(obj: Object, marks: dict[str, str]) -> Object:
    return _marked(obj, "annotations", marks)


def queued(pod: Object, path: str) -> Object:
    return labelled(pod, {YUNIKORN + "queue": f"root.{path}"})


def submitted_by(pod: Object, user: str, *groups: str) -> Object:
    return annotated(pod, {YUNIKORN + "user.info": json.dumps({"user": user, "groups": groups})})


def pod_group(
    name: str, minimum: int, api: str = PLUGINS_API, namespace: str = "default", **spec: Any
) -> Object:
    metadata = {"name": name, "namespace": namespace}
    spec["minMember"] = minimum
    return {"apiVersion": api, "kind": "PodGroup", "metadata": metadata, "spec": spec}


def member(pod: Object, group: str, api: str = PLUGINS_API) -> Object:
    if api == PLUGINS_API:
        return labelled(pod, {"scheduling.x-k8s.io/pod-group": group})
    return annotated(pod, {"scheduling.k8s.io/group-name": group})


def task_group(name: str, minimum: int, gpus: int = 0, **more: Any) -> Object:
    resources = {"cpu": "1"} | ({GPU: str(gpus)} if gpus else {})
    return {"name": name, "minMember": minimum, "minResource": resources, **more}


def task(pod: Object, application: str, name: str, *declared: Object, policy: str = "") -> Object:
    """A member of YuniKorn's task groups, which it may also declare."""
    marks = {
        YUNIKORN + "task-group-name": name,
        YUNIKORN + "task-groups": json.dumps(declared) if declared else "",
        YUNIKORN + "schedulingPolicyParameters": policy,
    }
    pod = labelled(pod, {YUNIKORN + "app-id": application})
    return annotated(pod, {key: value for key, value in marks.items() if value})
