"""Volume rules that the parity clusters do not reach."""

import pytest

from tests.cli.offline import (
    HOSTNAME,
    ZONE,
    at,
    feasible,
    node_term,
    placed,
    plan,
    resource,
    stored,
    why,
    with_metadata,
)
from tests.support.objects import node, pod

STORAGE = "storage.k8s.io/v1"
DRIVER = "csi.example.com"
NODES = [node("a", labels={ZONE: "east"}), node("b", labels={ZONE: "west"})]


def storage_class(provisioner=DRIVER, mode="WaitForFirstConsumer", **fields):
    fields |= {"provisioner": provisioner, "volumeBindingMode": mode}
    return resource(STORAGE, "StorageClass", "disk", **fields)


LOCAL = storage_class("kubernetes.io/no-provisioner")


def claim(name, size="10Gi", access="ReadWriteOnce", **spec):
    spec |= {"accessModes": [access], "resources": {"requests": {"storage": size}}}
    spec.setdefault("storageClassName", "disk")
    return resource("v1", "PersistentVolumeClaim", name, "default", spec=spec)


def volume(name, on=None, size="10Gi", phase="Available", **spec):
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk"} | spec
    spec |= {"capacity": {"storage": size}, "csi": {"driver": DRIVER, "volumeHandle": name}}
    if on:
        terms = [node_term(HOSTNAME, "In", on)]
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
    return resource("v1", "PersistentVolume", name, spec=spec, status={"phase": phase})


def bound(name, access="ReadWriteOnce", on=None):
    done = {"pv.kubernetes.io/bind-completed": "yes"}
    return [
        with_metadata(claim(name, access=access, volumeName=name), annotations=done),
        volume(name, on, phase="Bound", claimRef={"namespace": "default", "name": name}),
    ]


def user(name, *claims, **fields):
    volumes = [{"name": c, "persistentVolumeClaim": {"claimName": c}} for c in claims]
    return pod(name, volumes=volumes, **fields)


def test_read_write_once_pod_is_refused_while_in_use():
    cluster = [*NODES, *bound("c", "ReadWriteOncePod"), user("p", "c")]
    message = why([*cluster, user("r", "c", node="a")])["p"]["message"]
    assert "2 node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod" in message
    assert feasible([*cluster, user("r", "c", node="a", phase="Succeeded")]) == ["a", "b"]
    assert placed([*cluster, user("q", "c")])["q"] is None


def test_read_write_once_pod_is_freed_by_preemption():
    pods = [user("r", "c", node="a"), user("p", "c", priority=1)]
    assert plan([*NODES, *bound("c", "ReadWriteOncePod"), *pods])["p"]["evicts"] == ["default/r"]


def test_one_volume_is_not_planned_for_two_claims():
    cluster = [*NODES, LOCAL, volume("v", "b"), claim("c"), claim("d")]
    result = plan([*cluster, user("p", "c"), user("q", "d")])
    assert (result["p"]["node"], result["q"]["node"]) == ("b", None)
    assert "didn't find available persistent volumes to bind" in result["q"]["message"]
    assert feasible([*cluster, user("p", "c", "d")]) == []


def test_the_smallest_volume_that_suits_is_taken():
    volumes = [volume("big", "a", "100Gi"), volume("small", "a")]
    users = [claim("c"), claim("d", "100Gi"), user("p", "c"), user("q", "d")]
    assert placed([*NODES, LOCAL, *volumes, *users]) == {"p": "a", "q": "a"}


@pytest.mark.parametrize(
    "storage", [[LOCAL, volume("v", "a"), volume("w", "b")], [storage_class()]]
)
def test_pods_that_share_an_unbound_claim_go_to_one_node(storage):
    result = placed([*NODES, *storage, claim("c"), user("p", "c", cpu=1), user("q", "c", cpu=1)])
    assert result["p"] == result["q"] is not None


@pytest.mark.parametrize(
    "fields",
    [
        {"size": "9Gi"},
        {"phase": "Released"},
        {"storageClassName": "other"},
        {"accessModes": ["ReadOnlyMany"]},
        {"volumeMode": "Block"},
        {"claimRef": {"namespace": "default", "name": "other"}},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_a_volume_must_suit_the_claim(fields):
    volumes = [volume("v", "a", **fields), volume("w", "b")]
    assert feasible([*NODES, LOCAL, *volumes, claim("c"), user("p", "c")]) == ["b"]


def capacity(zone, size, **fields):
    fields |= {"storageClassName": "disk", "nodeTopology": {"matchLabels": {ZONE: zone}}}
    return resource(STORAGE, "CSIStorageCapacity", zone, "default", capacity=size, **fields)


@pytest.mark.parametrize(
    ("tracked", "capacities", "names"),
    [
        (True, [capacity("east", "9Gi"), capacity("west", "10Gi")], "b"),
        (True, [capacity("east", "1Ti", maximumVolumeSize="9Gi")], ""),
        (True, [], ""),
        (False, [capacity("east", "9Gi")], "ab"),
    ],
)
def test_storage_capacity(tracked, capacities, names):
    driver = resource(STORAGE, "CSIDriver", DRIVER, spec={"storageCapacity": tracked})
    cluster = [*NODES, storage_class(), driver, *capacities]
    verdict = why([*cluster, claim("c"), user("p", "c")])["p"]
    assert verdict["feasibleNodes"] == list(names)
    assert names or "2 node(s) did not have enough free storage" in verdict["message"]


def test_provisioning_keeps_to_allowed_topologies_and_the_selected_node():
    west = storage_class(
        allowedTopologies=[{"matchLabelExpressions": [{"key": ZONE, "values": ["west"]}]}]
    )
    assert feasible([*NODES, west, claim("c"), user("p", "c")]) == ["b"]
    selected = with_metadata(claim("c"), annotations={"volume.kubernetes.io/selected-node": "a"})
    assert feasible([*NODES, storage_class(), selected, user("p", "c")]) == ["a"]


def test_planned_volumes_count_against_the_attach_limit():
    drivers = [{"name": DRIVER, "nodeID": "a", "allocatable": {"count": 1}}]
    cluster = [NODES[0], resource(STORAGE, "CSINode", "a", spec={"drivers": drivers})]
    users = [user("p", "c"), user("q", "d"), user("r", "c")]
    result = plan([*cluster, storage_class(), *bound("c"), claim("d"), *users])
    assert [decision["node"] for decision in result.values()] == ["a", None, "a"]
    assert "1 node(s) exceed max volume count" in result["q"]["message"]


def test_a_generic_ephemeral_volume_is_planned_as_a_claim():
    scratch = {"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": claim("")["spec"]}}}
    pods = [pod(name, volumes=[scratch]) for name in "pq"]
    assert placed([*NODES, LOCAL, volume("v", "b"), *pods]) == {"p": "b", "q": None}


def test_a_claim_with_no_class_gets_the_default():
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    classes = [with_metadata(storage_class(), annotations=default)]
    assert feasible([*NODES, claim("c", storageClassName=None), user("p", "c"), *classes])


def test_a_claim_not_yet_created_is_expected_to_be_provisioned():
    objects = [*NODES, storage_class(mode="Immediate"), claim("c"), user("p", "c")]
    assert feasible(objects) == ["a", "b"]


WHOLE_POD = {
    'persistentvolumeclaim "c" not found': [],
    "pod has unbound immediate PersistentVolumeClaims": [
        storage_class(mode="Immediate"),
        stored(claim("c")),
    ],
    'persistentvolumeclaim "c" is being deleted': [
        storage_class(),
        with_metadata(claim("c"), deletionTimestamp=at(0)),
    ],
}


@pytest.mark.parametrize(("reason", "storage"), WHOLE_POD.items(), ids=WHOLE_POD)
def test_a_reason_for_the_whole_pod(reason, storage):
    message = why([*NODES, *storage, user("p", "c")])["p"]["message"]
    assert message.startswith(f"0/2 nodes are available: {reason}.")


def test_a_claim_with_a_selected_node_is_judged_before_smaller_ones():
    selected = {"volume.kubernetes.io/selected-node": "a"}
    lacking = claim("small", "1Gi", storageClassName="tracked")
    cluster = [
        NODES[0],
        LOCAL,
        with_metadata(storage_class(), name="tracked"),
        resource(STORAGE, "CSIDriver", DRIVER, spec={"storageCapacity": True}),
        with_metadata(claim("large"), annotations=selected),
        lacking,
    ]
    message = why([*cluster, user("p", "small", "large")])["p"]["message"]
    assert "1 node(s) didn't find available persistent volumes to bind." in message
