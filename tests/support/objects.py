"""Kubernetes objects as plain dicts: terse builders, and readers of what berth writes on them."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import yaml

Object = dict[str, Any]
Objects = list[Object]
Quantity = int | str
Strings = dict[str, str]

INVENTORY = "berth.dev/inventory"
ALLOCATION = "berth.dev/allocation"

_MODELS = {"nvidia": "NVIDIA A100-SXM4-40GB", "amd": "AMD Instinct MI210"}


def _present(**fields: Any) -> Object:
    return {name: value for name, value in fields.items() if value}


def _quantities(amounts: dict[str, Quantity | None]) -> Strings:
    return {name: str(amount) for name, amount in amounts.items() if amount is not None}


def card_uuid(node_name: str, index: int) -> str:
    """The UUID that `node` gives to a card."""
    return f"GPU-{node_name}-{index}"


def node(
    name: str,
    *,
    cpu: Quantity = 64,
    memory: Quantity = "256Gi",
    pods: int = 110,
    gpus: int = 0,
    vendor: str = "nvidia",
    model: str | None = None,
    memory_mib: int = 40960,
    slots: int = 10,
    unhealthy: Sequence[int] = (),
    inventory: bool = True,
    allocatable: dict[str, Quantity] | None = None,
    labels: Strings | None = None,
    annotations: Strings | None = None,
    taints: Sequence[Object] = (),
    **spec: Any,
) -> Object:
    """A ready Node. Without `inventory` its GPUs are a bare count, as a vendor's plugin gives.

    `unhealthy` lists card indexes. `allocatable` adds resources or overrides them.
    """
    resources: dict[str, Quantity | None] = {"cpu": cpu, "memory": memory, "pods": pods}
    annotations = dict(annotations or {})
    if gpus:
        resources[f"{vendor}.com/gpu"] = gpus * slots if inventory else gpus
    if gpus and inventory:
        cards = [
            {
                "uuid": card_uuid(name, index),
                "index": index,
                "vendor": vendor,
                "model": model or _MODELS[vendor],
                "memoryMiB": memory_mib,
                "numa": 0,
                "slots": slots,
                "healthy": index not in unhealthy,
            }
            for index in range(gpus)
        ]
        annotations[INVENTORY] = json.dumps(cards, separators=(",", ":"))
    resources.update(allocatable or {})
    labels = {"kubernetes.io/hostname": name, **(labels or {})}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": _present(name=name, labels=labels, annotations=annotations),
        "spec": _present(taints=list(taints)) | spec,
        "status": {
            "capacity": _quantities(resources),
            "allocatable": _quantities(resources),
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


def container(
    name: str = "main",
    *,
    cpu: Quantity | None = None,
    memory: Quantity | None = None,
    gpus: int | None = None,
    gpumem: Quantity | None = None,
    gpumem_percentage: int | None = None,
    gpucores: int | None = None,
    vendor: str = "nvidia",
    limits: dict[str, Quantity] | None = None,
    **fields: Any,
) -> Object:
    """A container: CPU and memory as requests, GPUs as limits. A share alone implies one card."""
    if gpus is None and (gpumem, gpumem_percentage, gpucores) != (None, None, None):
        gpus = 1
    gpu_limits: dict[str, Quantity | None] = {
        f"{vendor}.com/gpu": gpus,
        f"{vendor}.com/gpumem": gpumem,
        f"{vendor}.com/gpumem-percentage": gpumem_percentage,
        f"{vendor}.com/gpucores": gpucores,
    }
    gpu_limits.update(limits or {})
    resources = _present(
        requests=_quantities({"cpu": cpu, "memory": memory}), limits=_quantities(gpu_limits)
    )
    return {"name": name, "image": "example.invalid/work", "resources": resources, **fields}


def pod(
    name: str,
    *,
    cpu: Quantity | None = None,
    memory: Quantity | None = None,
    gpus: int | None = None,
    gpumem: Quantity | None = None,
    gpumem_percentage: int | None = None,
    gpucores: int | None = None,
    vendor: str = "nvidia",
    limits: dict[str, Quantity] | None = None,
    node: str | None = None,
    allocation: Sequence[Object] = (),
    phase: str | None = None,
    namespace: str = "default",
    labels: Strings | None = None,
    annotations: Strings | None = None,
    **spec: Any,
) -> Object:
    """A Pod for berth with one container, "main". `spec` sets any field, `containers` included.

    The API server ignores `phase` at creation; there, use `Api.patch_status`.
    """
    main = container(
        cpu=cpu,
        memory=memory,
        gpus=gpus,
        gpumem=gpumem,
        gpumem_percentage=gpumem_percentage,
        gpucores=gpucores,
        vendor=vendor,
        limits=limits,
    )
    if allocation:
        annotations = {**(annotations or {}), ALLOCATION: json.dumps(list(allocation))}
    return _present(
        apiVersion="v1",
        kind="Pod",
        metadata=_present(name=name, namespace=namespace, labels=labels, annotations=annotations),
        spec=_present(schedulerName="berth", nodeName=node, containers=[main]) | spec,
        status=_present(phase=phase),
    )


def key(pod: Object) -> str:
    return f"{pod['metadata'].get('namespace', 'default')}/{pod['metadata']['name']}"


def node_of(pod: Object) -> str | None:
    return pod["spec"].get("nodeName") or None


def allocation(pod: Object) -> Objects:
    return list(json.loads(pod["metadata"].get("annotations", {}).get(ALLOCATION, "[]")))


def refusal(pod: Object) -> Object | None:
    """The pod's PodScheduled condition, if it is False."""
    conditions: Objects = pod.get("status", {}).get("conditions", [])
    wanted = ("PodScheduled", "False")
    return next((c for c in conditions if (c["type"], c["status"]) == wanted), None)


def stand_in_crd(
    api_version: str, scope: str, kind: str, plural: str, *, has_status: bool = False
) -> Object:
    """For another project's CRD, with no schema, so that no data set is needed."""
    group, version = api_version.split("/")
    approval = {"api-approved.kubernetes.io": "unapproved, for a test"}
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served: Object = {"name": version, "served": True, "storage": True, "schema": schema}
    if has_status:
        served["subresources"] = {"status": {}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}", "annotations": approval},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [served],
        },
    }


def as_json(objects: Iterable[Object]) -> str:
    """One List."""
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects)})


def as_yaml(objects: Iterable[Object]) -> str:
    """One document for each object."""
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return str(yaml.dump_all(objects, Dumper=dumper, sort_keys=False))
