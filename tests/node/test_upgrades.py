"""`helm install`, upgrades and `helm uninstall` on real kubelets. Every pod of berth's runs from
the image, under the chart's own rights."""

from contextlib import ExitStack

import pytest

from tests.cli.clinic import only_finding
from tests.node.site import NVIDIA, Site
from tests.node.witness import check_runs, witness, witness_pod
from tests.support import node_of, refusal, run_berth, wait_until, webhook
from tests.support.fleets import wait_verdict
from tests.support.helm import Release, build_image
from tests.support.nvidia import Nvidia
from tests.support.worker import BASE_IMAGE, Worker, condition

IMAGE, NS = "rig.invalid/berth", "berth-system"
VALUES = {
    "image": {"repository": IMAGE, "tag": "1", "pullPolicy": "Never"},
    "fleet.hostRoot": "/mnt",
    "fleet.extraArgs": ["--interval=1s", "--closing-time=200ms"],
    "operator.extraArgs": ["--settle-time=1s"],
}
ALONE = {"scheduler.replicas": 1, "operator.replicas": 1}


class Installation:
    def __init__(self, cluster, stack, nodes):
        self.cluster, self.api = cluster, cluster.api
        workers = [stack.enter_context(Worker(cluster, n + 1)) for n in range(nodes)]
        self.sites = {worker.name: Site(worker, None, stack) for worker in workers}
        archive = build_image(f"{IMAGE}:1", workers[0].dir / "berth.tar")
        for worker in workers:
            self.gpus = Nvidia(worker.host, 2).install()
            worker.ctr("images", "import", archive)
            worker.ctr("images", "tag", f"{IMAGE}:1", *(f"{IMAGE}:{n}" for n in range(2, 7)))
        self.release = Release(cluster, NS)

    def verdict(self, reason, *words):
        return wait_verdict(self.api, reason, *words, timeout=120)

    def upgrade(self, reason="Ready", *words, **fleet):
        self.release.upgrade({f"fleet.{name}": value for name, value in fleet.items()})
        return self.verdict(reason, *words)

    def agents(self):
        return self.api.list("Pod", NS, labelSelector="app.kubernetes.io/name=berth-agent")

    def images(self):
        return sorted(
            each["spec"]["containers"][0]["image"].split("/")[1] for each in self.agents()
        )

    def most_down(self, change):
        """The most nodes that were without a ready agent at any one moment of `change`."""
        version, pods = self.api.version("Pod"), {p["metadata"]["uid"]: p for p in self.agents()}
        change()
        last, most = max(int(p["metadata"]["resourceVersion"]) for p in self.agents()), 0
        for kind, each in filter(None, self.api.watch("Pod", version, 30)):
            if each["metadata"].get("labels", {}).get("app.kubernetes.io/name") == "berth-agent":
                pods[each["metadata"]["uid"]] = each
                if kind == "DELETED":
                    del pods[each["metadata"]["uid"]]
            alive = [node_of(p) for p in pods.values() if p["status"]["phase"] == "Running"]
            assert len(alive) == len(set(alive)), "two agents ran on one node"
            most = max(most, len(self.sites) - sum(map(is_serving, pods.values())))
            if int(each["metadata"]["resourceVersion"]) >= last:
                return most
        raise AssertionError("the watch did not catch up")

    def run(self, name, **asked):
        """As HAMi's users write it."""
        self.api.create(witness_pod(name, witness(**asked), schedulerName="default-scheduler"))
        site = self.sites[node_of(self.api.wait_bound(name))]
        site.wait_running(name)
        wait_until(lambda: not check_runs(site, self.api.get("Pod", name), self.gpus.cards))

    def assert_undisturbed(self, name):
        (status,) = self.api.get("Pod", name)["status"]["containerStatuses"]
        assert status["ready"] and status["restartCount"] == 0

    def offers(self):
        return [
            int(site.worker.node()["status"]["allocatable"].get(NVIDIA, 0))
            for site in self.sites.values()
        ]

    def berth(self, *arguments):
        return run_berth(*arguments, "-o", "json", "--kubeconfig", self.cluster.kubeconfig).json()

    def opt_in(self):
        self.api.patch(
            "Namespace", "default", {"metadata": {"labels": {"berth.dev/webhook": "enabled"}}}
        )
        webhook.wait_routing(self.api)


def is_serving(pod):
    return (
        condition(pod, "Ready").get("status") == "True"
        and "deletionTimestamp" not in pod["metadata"]
    )


def marks(node):
    """Its labels and annotations, and the types of its conditions."""
    metadata = node["metadata"]
    return (
        metadata["labels"],
        metadata["annotations"],
        [c["type"] for c in node["status"]["conditions"]],
    )


@pytest.fixture
def make(sealed):
    with ExitStack() as stack:
        stack.callback(
            sealed.api.patch,
            "Namespace",
            "default",
            {"metadata": {"labels": {"berth.dev/webhook": None}}},
        )
        stack.callback(sealed.empty)
        yield lambda nodes: Installation(sealed, stack, nodes)


def test_the_policies_and_a_rollback_on_three_nodes(make):
    berth = make(nodes=3)
    berth.release.install(VALUES | {"fleet.sharing.enabled": True, **ALONE})
    berth.verdict("Ready")
    berth.opt_in()
    berth.run("shared", gpumem=3000, gpucores=30)
    assert berth.berth("doctor")["findings"] == []

    assert berth.most_down(lambda: berth.upgrade(image=f"{IMAGE}:2")) == 1
    assert berth.images() == ["berth:2"] * 3
    policy = {"upgradeStrategy": "RollingUpdate", "maxUnavailable": 2}
    assert berth.most_down(lambda: berth.upgrade(image=f"{IMAGE}:3", upgradePolicy=policy)) == 2
    assert berth.images() == ["berth:3"] * 3

    old = sorted(each["metadata"]["name"] for each in berth.agents())
    policy = {"upgradeStrategy": "OnDelete", "maxUnavailable": 2}
    status = berth.upgrade("AwaitingDeletion", image=f"{IMAGE}:4", upgradePolicy=policy)["status"]
    assert sorted(status["components"]["devicePlugin"]["awaitingDeletion"]) == old

    def delete_one():
        berth.api.delete("Pod", old[0], NS, grace=30)
        berth.verdict("AwaitingDeletion", "2 of 3")

    assert berth.most_down(delete_one) == 1
    assert berth.images() == ["berth:3", "berth:3", "berth:4"]
    berth.upgrade(upgradePolicy={"maxUnavailable": 2})

    # An image that is no agent; then an agent that runs, and offers nothing.
    policy = {"progressDeadlineSeconds": 8}
    berth.upgrade(
        "Stalled",
        "1 of 3 nodes are updated",
        "offers 0 healthy GPUs, and had 2",
        image=BASE_IMAGE,
        upgradePolicy=policy,
    )
    assert berth.images() == ["base:1", "berth:4", "berth:4"] and sorted(berth.offers()) == [
        0,
        20,
        20,
    ]
    berth.upgrade("RolledBack", "node", upgradePolicy=policy | {"autoRollback": True})
    wait_until(
        lambda: berth.images() == ["berth:4"] * 3 and all(map(is_serving, berth.agents())),
        timeout=90,
    )

    def break_and_return():
        berth.upgrade(
            "RolledBack",
            "offers 0 healthy GPUs",
            image=f"{IMAGE}:5",
            extraArgs=["--roles=labeller"],
        )
        wait_until(
            lambda: berth.images() == ["berth:4"] * 3 and all(map(is_serving, berth.agents())),
            timeout=60,
        )

    assert berth.most_down(break_and_return) == 1
    assert berth.offers() == [20] * 3
    berth.assert_undisturbed("shared")


def test_upgrading_on_one_schedulable_node_sharing_off_and_on_and_uninstalling(make):
    berth = make(nodes=2)
    taint = {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}
    berth.sites["node2"].worker.patch({"spec": {"taints": [taint]}})
    before = list(map(marks, berth.api.list("Node")))
    berth.release.install(VALUES)
    berth.verdict("Ready")
    assert berth.offers() == [2, 2] and not webhook.is_routing(berth.api)
    berth.opt_in()
    berth.run("whole", gpus=1)

    berth.release.upgrade({"image": VALUES["image"] | {"tag": "2"}, "fleet.sharing.enabled": True})

    def is_upgraded():
        images = [each["spec"]["containers"][0]["image"] for each in berth.api.list("Pod", NS)]
        return images == [f"{IMAGE}:2"] * 6

    wait_until(is_upgraded, "every pod of berth's to be replaced", 120)
    berth.verdict("Ready")
    berth.run("shared", gpumem=3000)

    berth.upgrade("WaitingForPods", "default/shared", **{"sharing.enabled": False})
    wait_until(
        lambda: (
            "berth.dev/no-new-shares"
            in berth.sites["node1"].worker.node()["metadata"]["annotations"]
        )
    )
    berth.api.create(witness_pod("late", witness(gpumem=10)))
    assert "no shares" in refusal(berth.api.wait_refused("late"))["message"]
    berth.api.delete("Pod", "late")
    assert berth.offers() == [20, 20]
    berth.assert_undisturbed("shared")
    berth.api.delete("Pod", "shared", grace=1)
    assert berth.verdict("Ready")["status"]["components"]["sharing"]["reason"] == "Off"
    assert berth.offers() == [2, 2]
    berth.upgrade(**{"sharing.enabled": True})
    berth.run("again", gpumem=3000)

    listed = str(berth.berth("dependents"))
    assert "default/whole" in listed and "default/again" in listed
    berth.release.uninstall("--wait")
    assert list(map(marks, berth.api.list("Node"))) == before
    for kind in (webhook.CONFIGURATION, "ValidatingAdmissionPolicy", "GPUFleet", "DaemonSet"):
        assert berth.api.list(kind) == []
    berth.assert_undisturbed("whole")


def test_a_node_moves_from_a_vendors_plugin_and_back_and_doctor_reads_the_agents_word(make):
    berth = make(nodes=1)
    site = berth.sites["node1"]
    before = marks(site.worker.node())
    with site.rival("device-plugins/nvidia-gpu.sock"):
        arguments = [*VALUES["fleet.extraArgs"], "--recovery-time=1s"]
        berth.release.install(
            VALUES
            | {
                "fleet.nodeSelector": {"plugin": "berth"},
                "fleet.extraArgs": arguments,
                **ALONE,
            }
        )
        site.label("plugin", "berth")
        berth.verdict("OtherDevicePlugin", "node1", "nvidia-gpu.sock")
    berth.verdict("Ready")
    assert berth.offers() == [2]

    berth.gpus.uninstall()
    berth.verdict("GPUsNotReady", "node1", "modprobe nvidia")
    berth.api.create(witness_pod("p", witness(gpus=1)))
    berth.api.wait_refused("p")
    finding = only_finding(berth.berth("doctor"), "driver-not-ready", "Node/node1", "Pod/default/p")
    assert "modprobe nvidia" in finding["fix"]

    site.label("plugin", None)
    wait_until(lambda: marks(site.worker.node()) == before and berth.agents() == [], timeout=60)
