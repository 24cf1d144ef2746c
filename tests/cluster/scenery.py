"""Builders of storage objects, and small steps that several cluster tests take."""

import itertools

from tests.support import pod, refusal, wait_until

HOSTNAME = "kubernetes.io/hostname"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
NO_PROVISIONER = "kubernetes.io/no-provisioner"
DRIVER = "disks.example.com"

_sentinels = itertools.count()


def minor_version(api):
    return int(api.request("GET", "/version")["gitVersion"].split(".")[1])


def settle(api):
    """Returns when the scheduler has dealt with every change to a pod that was made before."""
    name = f"sentinel-{next(_sentinels)}"
    api.create(pod(name, nodeSelector={"nowhere": "true"}))
    api.wait_refused(name)


def wait_message(api, name, text):
    """Returns the pod once its refusal has `text` in it."""

    def look():
        found = api.get("Pod", name)
        return text in (refusal(found) or {}).get("message", "") and found

    try:
        return wait_until(look)
    except AssertionError:
        found = api.get("Pod", name)
        state = found["spec"].get("nodeName") or refusal(found)
        raise AssertionError(f"{name} was not refused with {text!r}: {state}") from None


def selected_node(api, claim_name):
    found = api.find("PersistentVolumeClaim", claim_name)
    return found and found["metadata"].get("annotations", {}).get(SELECTED_NODE)


def requirement(key, *values, operator="In"):
    return {"key": key, "operator": operator, "values": list(values)}


def storage_class(name, provisioner=NO_PROVISIONER, mode="WaitForFirstConsumer", **fields):
    return {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": name},
        "provisioner": provisioner,
        "volumeBindingMode": mode,
        **fields,
    }


def claim_spec(class_name, size="1Gi", **spec):
    return {
        "storageClassName": class_name,
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": size}},
        **spec,
    }


def claim(name, class_name, size="1Gi", **spec):
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": name, "namespace": "default"},
        "spec": claim_spec(class_name, size, **spec),
    }


def volume(name, class_name, size="1Gi", node=None, **spec):
    if node:
        terms = [{"matchExpressions": [requirement(HOSTNAME, node)]}]
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": name},
        "spec": {
            "storageClassName": class_name,
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": size},
            "csi": {"driver": DRIVER, "volumeHandle": name},
            **spec,
        },
    }


def mounts(*claims):
    """A pod's `volumes`."""
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]
