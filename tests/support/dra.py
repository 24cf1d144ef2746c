"""Builders of resource.k8s.io/v1 objects."""

from typing import Any

from .objects import Object, Objects, pod

API = "resource.k8s.io/v1"
DRIVER = "gpu.nvidia.com"


def _object(kind: str, name: str, spec: Object, **metadata: Any) -> Object:
    return {"apiVersion": API, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def selectors(*expressions: str) -> Objects:
    return [{"cel": {"expression": expression}} for expression in expressions]


def device_class(name: str = DRIVER, **spec: Any) -> Object:
    usual = {"selectors": selectors(f"device.driver == '{DRIVER}'")}
    return _object("DeviceClass", name, usual | spec)


def device(name: str, attributes: Object | None = None, **fields: Any) -> Object:
    types = {bool: "bool", int: "int", str: "string"}
    typed = {key: {types[type(value)]: value} for key, value in (attributes or {}).items()}
    return {"name": name, "attributes": typed, **fields}


def gpus(count: int) -> Objects:
    return [device(f"gpu-{index}", {"index": index}) for index in range(count)]


def device_slice(
    pool: str, devices: Objects, generation: int = 1, part: int = 0, parts: int = 1, **spec: Any
) -> Object:
    """On the node that has the pool's name, unless `spec` says where."""
    reach = {"allNodes", "nodeSelector", "perDeviceNodeSelection"} & spec.keys()
    spec |= {} if reach else {"nodeName": pool}
    spec["pool"] = {"name": pool, "generation": generation, "resourceSliceCount": parts}
    spec |= {"driver": DRIVER, "devices": devices}
    return _object("ResourceSlice", f"{pool}-{generation}-{part}", spec)


def ask(count: int | None = 1, where: str = "", **fields: Any) -> Object:
    """A count of None asks for all that match."""
    amount: Object = {"count": count} if count else {"allocationMode": "All"}
    chosen = {"selectors": selectors(where)} if where else {}
    return {"deviceClassName": DRIVER, **amount, **chosen, **fields}


def _claim_spec(requests: tuple[Object | Objects, ...], more: Object) -> Object:
    def request(wanted: Object | Objects) -> Object:
        if isinstance(wanted, dict):
            return {"exactly": wanted}
        return {"firstAvailable": [each | {"name": f"s{i}"} for i, each in enumerate(wanted)]}

    named = [{"name": f"r{i}"} | request(each) for i, each in enumerate(requests or [ask()])]
    return {"devices": {"requests": named, **more}}


def claim(name: str, *requests: Object | Objects, **more: Any) -> Object:
    """The requests are r0, r1 and so on; a list is a firstAvailable of s0, s1 and so on."""
    return _object("ResourceClaim", name, _claim_spec(requests, more), namespace="default")


def template(name: str, *requests: Object | Objects, **more: Any) -> Object:
    spec = {"spec": _claim_spec(requests, more)}
    return _object("ResourceClaimTemplate", name, spec, namespace="default")


def on_node(name: str) -> Object:
    field = {"key": "metadata.name", "operator": "In", "values": [name]}
    return {"nodeSelectorTerms": [{"matchFields": [field]}]}


def allocated(node_name: str, *devices: str, **fields: Any) -> Object:
    """A claim's status."""
    common = {"request": "r0", "driver": DRIVER, "pool": node_name, **fields}
    results = [common | {"device": name} for name in devices]
    return {"allocation": {"devices": {"results": results}, "nodeSelector": on_node(node_name)}}


def user(name: str, *claims: str, template: str = "", **fields: Any) -> Object:
    """A pod with these claims or this template, or else the claim of its own name."""
    entries = [{"name": each, "resourceClaimName": each} for each in claims or [name]]
    made = [{"name": "gpu", "resourceClaimTemplateName": template}]
    return pod(name, resourceClaims=made if template else entries, **fields)
