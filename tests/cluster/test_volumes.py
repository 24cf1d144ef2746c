"""Claims are bound before their pod is. The controllers are real; the test is the provisioner."""

import pytest

from tests.cluster.access import scheduler_account
from tests.cluster.scenery import (
    DRIVER,
    HOSTNAME,
    SELECTED_NODE,
    claim,
    claim_spec,
    minor_version,
    mounts,
    selected_node,
    settle,
    storage_class,
    volume,
    wait_message,
)
from tests.support import ControlPlane, allocation, container, node, node_of, pod, wait_until

PV, PVC = "PersistentVolume", "PersistentVolumeClaim"
NO_VOLUME = "didn't find available persistent volumes to bind"


@pytest.fixture(scope="module")
def shared_cluster():
    with ControlPlane(
        controllers=True,
        apiserver_flags=["--feature-gates=InPlacePodVerticalScaling=true"],
        controller_flags=["--pvclaimbinder-sync-period=1s"],
    ) as cluster:
        yield cluster


@pytest.fixture
def start(cluster, api, scheduler, tmp_path):
    """Creates the objects, and then starts a scheduler, which therefore knows them all."""
    wait_until(lambda: not api.list(PVC) + api.list(PV), "an earlier test's volumes to go")
    kubeconfig = scheduler_account(cluster, tmp_path / "kubeconfig")
    api.create_all([storage_class("local"), storage_class("dynamic", DRIVER)])

    def start(*objects):
        api.create_all(objects)
        wait_until(lambda: all(v["status"]["phase"] != "Pending" for v in api.list(PV)))
        return scheduler("--leader-elect=false", kubeconfig=kubeconfig)

    return start


def wait_selected(api, name):
    return wait_until(lambda: selected_node(api, name), f"a node to be selected for {name}")


def provision(api, name, node_name=None):
    asked = api.get(PVC, name)
    owner = {"namespace": "default", "name": name, "uid": asked["metadata"]["uid"]}
    spec = {"claimRef": owner, "accessModes": asked["spec"]["accessModes"]}
    api.create(volume(f"for-{name}", "dynamic", node=node_name, **spec))


def wait_bound_after(api, name, *claims):
    """Returns the pod's node. The store has one counter of versions, which orders the writes."""
    bound = api.wait_bound(name)
    for found in (api.get(PVC, each) for each in claims):
        assert found["metadata"]["annotations"]["pv.kubernetes.io/bind-completed"] == "yes"
        volume_version = api.get(PV, found["spec"]["volumeName"])["metadata"]["resourceVersion"]
        assert int(volume_version) < int(bound["metadata"]["resourceVersion"])
    return node_of(bound)


def assert_unbound(api, name):
    settle(api)
    assert not node_of(api.get("Pod", name))


def test_each_claim_gets_the_smallest_volume_that_serves_on_one_node(api, start):
    start(
        *(node(name) for name in "abc"),
        volume("alone", "local", "5Gi", "a"),
        *(volume(f"b-{size}", "local", f"{size}Gi", "b") for size in (1, 3, 6, 9)),
        claim("small", "local", "2Gi"),
        claim("large", "local", "5Gi"),
        pod("user", volumes=mounts("large", "small")),
    )
    assert wait_bound_after(api, "user", "small", "large") == "b"
    got = {v["metadata"]["name"]: v["spec"].get("claimRef", {}).get("name") for v in api.list(PV)}
    assert got == {"alone": None, "b-1": None, "b-3": "small", "b-6": "large", "b-9": None}


def test_two_pods_race_for_one_volume(api, start):
    names = ["one", "two"]
    start(
        node("a"),
        node("b"),
        volume("first", "local", node="a"),
        *(claim(name, "local") for name in names),
        *(pod(name, volumes=mounts(name)) for name in names),
    )
    winner = wait_until(lambda: api.get(PV, "first")["spec"].get("claimRef"))["name"]
    (loser,) = set(names) - {winner}
    assert wait_bound_after(api, winner, winner) == "a"
    wait_message(api, loser, f"0/2 nodes are available: 2 node(s) {NO_VOLUME}.")

    api.create(volume("second", "local", node="b"))
    assert wait_bound_after(api, loser, loser) == "b"


@pytest.mark.parametrize("ephemeral", [False, True], ids=["claim", "ephemeral"])
def test_a_pod_waits_for_its_provisioner(api, start, ephemeral):
    template = {"volumeClaimTemplate": {"spec": claim_spec("dynamic")}}
    volumes = [{"name": "data", "ephemeral": template}] if ephemeral else mounts("user-data")
    start(node("a"), node("b"), *([] if ephemeral else [claim("user-data", "dynamic")]))
    api.create(pod("user", volumes=volumes, nodeSelector={HOSTNAME: "b"}))
    assert wait_selected(api, "user-data") == "b"
    assert_unbound(api, "user")

    provision(api, "user-data", "b")
    assert wait_bound_after(api, "user", "user-data") == "b"


def test_a_pod_waits_for_the_last_of_its_claims(api, start):
    start(
        node("a"),
        node("b"),
        volume("disk", "local", node="b"),
        claim("static", "local"),
        claim("made", "dynamic"),
        pod("user", volumes=mounts("static", "made")),
    )
    assert wait_selected(api, "made") == "b"
    wait_until(lambda: api.get(PVC, "static")["status"]["phase"] == "Bound")
    assert_unbound(api, "user")

    provision(api, "made", "b")
    assert wait_bound_after(api, "user", "static", "made") == "b"


def test_pods_that_share_a_claim_follow_its_node(api, start):
    names = ["one", "two", "three"]
    start(
        *(node(name) for name in "abc"),
        claim("data", "dynamic"),
        *(pod(name, cpu=8, volumes=mounts("data")) for name in names),
    )
    chosen = wait_selected(api, "data")
    provision(api, "data", chosen)
    assert [wait_bound_after(api, name, "data") for name in names] == [chosen] * 3


def test_a_provisioner_can_ask_for_another_node(api, start):
    start(node("a"), node("b"), claim("data", "dynamic"), pod("user", volumes=mounts("data")))
    first = wait_selected(api, "data")
    api.patch("Node", first, {"spec": {"unschedulable": True}})
    api.patch(PVC, "data", {"metadata": {"annotations": {SELECTED_NODE: None}}})

    (other,) = {"a", "b"} - {first}
    assert wait_selected(api, "data") == other
    provision(api, "data", other)
    assert wait_bound_after(api, "user", "data") == other


def test_a_volume_made_elsewhere_takes_the_pod_with_it(api, start):
    start(node("a"), node("b"), claim("data", "dynamic"), pod("user", volumes=mounts("data")))
    (other,) = {"a", "b"} - {wait_selected(api, "data")}
    provision(api, "data", other)
    assert wait_bound_after(api, "user", "data") == other


@pytest.mark.parametrize("ending", ["provisioned", "pod deleted", "claim deleted"])
def test_cards_are_held_while_a_volume_is_made(api, start, ending):
    start(node("a", gpus=1), claim("data", "dynamic"), pod("user", gpus=1, volumes=mounts("data")))
    wait_selected(api, "data")
    api.create(pod("rival", gpumem=1000))
    wait_message(api, "rival", "Insufficient nvidia.com/gpu")

    if ending == "provisioned":
        provision(api, "data")
    else:
        api.delete(*(("Pod", "user") if ending == "pod deleted" else (PVC, "data")))
    winner, loser = ("user", "rival") if ending == "provisioned" else ("rival", "user")
    assert len(allocation(api.wait_bound(winner))) == 1
    if ending != "pod deleted":
        assert_unbound(api, loser)


def test_a_new_scheduler_finishes_what_the_last_began(api, start):
    first = start(
        *(node(name, gpus=1) for name in "abc"),
        claim("data", "dynamic"),
        pod("user", gpus=1, volumes=mounts("data")),
    )
    chosen = wait_selected(api, "data")
    first.kill()
    start(node("0", gpus=1))
    assert_unbound(api, "user")
    assert selected_node(api, "data") == chosen

    provision(api, "data", chosen)
    assert wait_bound_after(api, "user", "data") == chosen


def test_a_pod_wakes_as_its_claim_appears_and_is_bound(api, start):
    start(node("a"), node("b"), pod("user", volumes=mounts("data")))
    wait_message(api, "user", 'persistentvolumeclaim "data" not found.')
    api.create_all([storage_class("at-once", mode="Immediate"), claim("data", "at-once")])
    wait_message(api, "user", "pod has unbound immediate PersistentVolumeClaims.")
    api.create(volume("disk", "at-once", node="b"))
    assert wait_bound_after(api, "user", "data") == "b"


@pytest.mark.parametrize("limit", ["ReadWriteOncePod", "attach limit"])
def test_a_pod_in_waiting_counts_as_a_user_of_its_volume(api, start, limit):
    drivers = [{"name": DRIVER, "nodeID": "a", "allocatable": {"count": 1}}]
    csi_node = {"apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "metadata": {"name": "a"}}
    start(
        node("a"),
        csi_node | {"spec": {"drivers": drivers}},
        claim("one", "dynamic", accessModes=["ReadWriteOncePod"]),
        claim("two", "dynamic"),
        pod("first", volumes=mounts("one")),
    )
    wait_selected(api, "one")
    wanted, reason = ("one", limit) if limit == "ReadWriteOncePod" else ("two", "max volume count")
    api.create(pod("second", volumes=mounts(wanted)))
    wait_message(api, "second", reason)

    api.delete("Pod", "first")
    wait_selected(api, wanted)
    provision(api, wanted)
    assert wait_bound_after(api, "second", wanted) == "a"


def test_a_pod_being_resized_holds_the_larger_size(api, start):
    def ask(cpu):
        patch = {"spec": {"containers": [container(cpu=cpu)]}}
        path = api.resource("Pod").path("default", "elastic", "resize" * (minor_version(api) >= 32))
        api.request("PATCH", path, patch, "application/strategic-merge-patch+json")

    def grant(cpu):
        size = {"cpu": str(cpu)}
        status = {"name": "main", "allocatedResources": size, "resources": {"requests": size}}
        status["state"] = {"running": {}}
        api.patch_status("Pod", "elastic", {"phase": "Running", "containerStatuses": [status]})

    start(node("a", cpu=4), pod("elastic", cpu=1, node="a"))
    grant(1)
    ask(3)
    api.create(pod("next", cpu=2))
    wait_message(api, "next", "Insufficient cpu")

    grant(3)
    ask(1)
    assert_unbound(api, "next")
    grant(1)
    api.wait_bound("next")
