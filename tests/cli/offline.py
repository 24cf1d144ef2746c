"""`berth plan` and `berth why` on objects, and builders that several topics share."""

from tests.support.berth import run_berth
from tests.support.objects import card_uuid, pod

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def _by_name(command, objects, flags, answer):
    result = run_berth(command, "-f", "-", "-o", "json", *flags, stdin=objects)
    pods = result.json()["pods"]
    assert result.returncode == (0 if all(p[answer] for p in pods) else 1)
    return {p["name"]: p for p in pods}


def plan(objects, *flags):
    """The decisions by pod name, in the order printed."""
    return _by_name("plan", objects, flags, "node")


def why(objects, *flags):
    """The verdicts by pod name."""
    return _by_name("why", objects, flags, "feasibleNodes")


def placed(objects, *flags):
    """Each pod's node, or None."""
    return {name: decision["node"] for name, decision in plan(objects, *flags).items()}


def feasible(objects):
    """The nodes that the only unbound pod fits."""
    (verdict,) = why(objects).values()
    return verdict["feasibleNodes"]


def cards(decision, container=None):
    """The indexes of the cards granted."""
    grants = (g for g in decision["gpus"] if container in (None, g["container"]))
    return [int(grant["uuid"].rpartition("-")[2]) for grant in grants]


def complaint(*args, **options):
    """The one line of a run that must end with exit status 2."""
    result = run_berth(*args, **options)
    assert (result.returncode, result.stdout) == (2, ""), result
    (line,) = result.stderr.splitlines()
    return line


def grant(node_name, index, mib=40960, cores=100, container="main"):
    uuid = card_uuid(node_name, index)
    return {"container": container, "uuid": uuid, "memoryMiB": mib, "cores": cores}


def holder(name, node_name, *indexes, mib=None, cores=None, **fields):
    """A pod that runs on these cards: whole, or on the share given."""
    amounts = (mib, cores or 0) if mib else ()
    record = [grant(node_name, index, *amounts) for index in indexes]
    share = {"gpumem": mib, "gpucores": cores}
    return pod(name, node=node_name, gpus=len(indexes), allocation=record, **share, **fields)


def resource(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def with_metadata(obj, **fields):
    return obj | {"metadata": obj["metadata"] | fields}


def at(minute):
    return f"2025-01-01T00:{minute:02}:00Z"


def created(obj, minute):
    return with_metadata(obj, creationTimestamp=at(minute))


def stored(obj, version=1):
    """As an API server returns it."""
    return with_metadata(obj, resourceVersion=str(version), uid=f"uid-{obj['metadata']['name']}")


def owned(obj, kind, name):
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": f"uid-{name}"}
    return with_metadata(obj, ownerReferences=[owner | {"controller": True}])


def workload(kind, name, template=None, namespace="default", **spec):
    """`template` is a pod, whose name does not matter."""
    template = template or pod("", cpu=1)
    labels = {"app": name}
    metadata = {"labels": labels, "annotations": template["metadata"].get("annotations", {})}
    spec["template"] = {"metadata": metadata, "spec": template["spec"]}
    if kind != "Job":
        spec["selector"] = {"matchLabels": labels}
    return resource("batch/v1" if kind == "Job" else "apps/v1", kind, name, namespace, spec=spec)


def running(workload, nodes, revision=1):
    """A saved Deployment, with its ReplicaSet and a pod for each of `nodes`; None is pending."""
    name, template = workload["metadata"]["name"], workload["spec"]["template"]
    labels = template["metadata"]["labels"] | {"pod-template-hash": f"r{revision}"}
    count = {"replicas": len(nodes)}
    replicas = with_metadata(
        workload | {"kind": "ReplicaSet", "spec": workload["spec"] | count, "status": count},
        name=f"{name}-r{revision}",
        annotations={"deployment.kubernetes.io/revision": str(revision)},
    )
    ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    pods = [
        with_metadata(pod(f"{name}-r{revision}-{i}"), labels=labels)
        | {"spec": template["spec"] | {"nodeName": where}, "status": ready if where else {}}
        for i, where in enumerate(nodes)
    ]
    return [
        stored(workload),
        stored(owned(replicas, "Deployment", name)),
        *(stored(owned(each, "ReplicaSet", f"{name}-r{revision}")) for each in pods),
    ]


def node_term(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


def pod_term(app, topology=HOSTNAME, **fields):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": topology, **fields}


def spread(app, topology=ZONE, when="DoNotSchedule", **fields):
    return [pod_term(app, topology, maxSkew=1, whenUnsatisfiable=when, **fields)]
