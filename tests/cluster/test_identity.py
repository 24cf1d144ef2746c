"""Who a pod belongs to: the stamp and its policy, with real controllers under their own accounts.
The tests in TestWebhookDown have the policy alone."""

import json
from contextlib import ExitStack, closing
from itertools import count
from types import SimpleNamespace

import pytest
import yaml

from tests.cluster.access import account, scheduler_account
from tests.support import Api, ControlPlane, Scheduler, container, node, pod, wait_until, webhook
from tests.support.helm import shipped
from tests.support.webhook import denial, dry_run
from tests.support.yunikorn import STAMP, admission_controller

DEFAULT = "default-scheduler"
VERSIONS = dict.fromkeys(["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"], "apps/v1")
VERSIONS |= {"Job": "batch/v1", "CronJob": "batch/v1", "ReplicationController": "v1"}
MUTABLE = [kind for kind in VERSIONS if kind != "Job"]
NAMES = (f"work-{number}" for number in count())
REFUSED = "must name whoever makes the pod"
RESTARTED = "kubectl.kubernetes.io/restartedAt"
VALUES = {
    "queues.identity": True,
    "queues.trustedControllers": ["system:serviceaccount:default:spark"],
}


def spell(user, groups):
    return json.dumps({"user": user, "groups": groups}, separators=(",", ":"), ensure_ascii=False)


def stamp_for(name):
    groups = ["system:serviceaccounts", "system:serviceaccounts:default", "system:authenticated"]
    return spell(f"system:serviceaccount:default:{name}", groups)


ALICE, BOB = stamp_for("alice"), stamp_for("bob")


def workload(kind, stamp=None, namespace="default", **fields):
    """Or a pod. `fields` are those of `pod`."""
    name = next(NAMES)
    labels = {"app": name} | fields.pop("labels", {})
    made = pod(name, namespace=namespace, labels=labels, **fields)
    if stamp:
        made["metadata"]["annotations"] = {STAMP: stamp}
    if kind == "Pod":
        return made

    metadata = {key: made["metadata"].pop(key) for key in ("name", "namespace")}
    spec = {"template": {"metadata": made["metadata"], "spec": made["spec"]}}
    if VERSIONS[kind] == "apps/v1":
        spec["selector"] = {"matchLabels": {"app": name}}
    if VERSIONS[kind] == "batch/v1":
        made["spec"]["restartPolicy"] = "Never"
    if kind == "CronJob":
        spec = {
            "schedule": "@every 2s",
            "concurrencyPolicy": "Forbid",
            "jobTemplate": {"spec": spec},
        }
    return {"apiVersion": VERSIONS[kind], "kind": kind, "metadata": metadata, "spec": spec}


def template_of(obj):
    return obj["spec"].get("jobTemplate", obj)["spec"].get("template", obj)


def stamp_of(obj):
    return template_of(obj)["metadata"].get("annotations", {}).get(STAMP)


def patch(api, obj, changes, subresource=""):
    name, namespace = obj["metadata"]["name"], obj["metadata"]["namespace"]
    return api.patch(obj["kind"], name, changes, namespace, subresource)


def edit(api, obj, annotations=None, **spec):
    """Changes its template."""
    changes = {"spec": {"template": {"metadata": {"annotations": annotations or {}}, "spec": spec}}}
    return patch(
        api, obj, {"spec": {"jobTemplate": changes}} if obj["kind"] == "CronJob" else changes
    )


def made_by(site, obj, kind="Pod"):
    selector = f"app={obj['metadata']['name']}"
    return wait_until(lambda: site.admin.list(kind, labelSelector=selector), f"a {kind}")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    files = tmp_path_factory.mktemp("identity")
    flags = ["--use-service-account-credentials", "--controllers=cronjob,replicationcontroller"]
    with ControlPlane(controllers=True, controller_flags=flags) as cluster, ExitStack() as stack:
        admin = cluster.api
        site = SimpleNamespace(cluster=cluster, admin=admin, address=webhook.free_address())
        resources = [f"{kind.lower()}s" for kind in ("Pod", *VERSIONS)]
        for name in ("alice", "bob", "spark"):
            config = account(
                cluster, files / name, name, ["*"], [*resources, "*/status", "*/binding"]
            )
            token = yaml.safe_load(config.read_text())["users"][0]["user"]["token"]
            setattr(
                site, name, stack.enter_context(closing(Api(cluster.server, cluster.ca, token)))
            )
        admin.create(node("a"))
        admin.create_namespace("joined", {"berth.dev/webhook": "enabled"})
        site.older = [site.alice.create(workload("Deployment")), site.alice.create(workload("Job"))]

        site.kubeconfig = scheduler_account(cluster, files / "scheduler")
        for template in ("webhook.yaml", "identity-webhook.yaml"):
            webhook.install_webhook(admin, site.address, shipped(template, VALUES))
        for obj in reversed(shipped("identity-policy.yaml", VALUES)):
            admin.create(obj)
        wait_until(lambda: denial(lambda: dry_run(site.bob, workload("Pod", ALICE))), "the policy")
        yield site


class TestWebhookUp:
    @pytest.fixture(scope="class", autouse=True)
    def serving(self, site):
        with Scheduler(site.kubeconfig, "--webhook-listen", site.address):
            probe = workload("Pod", namespace="joined", schedulerName=DEFAULT, gpus=1)
            wait_until(lambda: stamp_of(dry_run(site.alice, probe)), "the webhook to stamp")
            yield

    @pytest.mark.parametrize("kind", ["Pod", *VERSIONS])
    def test_pods_carry_their_submitter_whatever_was_written(self, site, kind):
        made = site.alice.create(workload(kind, BOB))
        assert stamp_of(made) == ALICE
        assert {stamp_of(each) for each in made_by(site, made)} == {ALICE}

    @pytest.mark.parametrize("kind", ["Pod", "Deployment"])
    def test_only_what_is_for_berth_is_stamped(self, site, kind):
        def stamp(namespace="joined", scheduler=DEFAULT, **fields):
            given = workload(kind, namespace=namespace, schedulerName=scheduler, **fields)
            return stamp_of(dry_run(site.alice, given))

        opted_out = {"berth.dev/webhook": "ignore"}
        assert stamp(gpus=1) == ALICE
        assert stamp(scheduler="berth", labels=opted_out) == ALICE
        assert stamp(scheduler="berth", labels={"app.kubernetes.io/name": "berth-agent"}) == ALICE
        assert stamp() is stamp("default", gpus=1) is stamp(gpus=1, labels=opted_out) is None
        assert stamp(scheduler="yunikorn", gpus=1) is None

    def test_routed_pods_of_a_workload_carry_its_submitter(self, site):
        given = workload("Deployment", BOB, "joined", schedulerName=DEFAULT, gpus=1)
        (made,) = made_by(site, site.alice.create(given))
        assert (made["spec"]["schedulerName"], stamp_of(made)) == ("berth", ALICE)
        assert stamp_of(edit(site.bob, given, hostname="changed")) == BOB

    def test_odd_names_are_spelt_as_the_policy_expects(self, site):
        user, groups = 'zoë","groups":["x', ["system:masters", "R&D <\\>", "system:authenticated"]
        flags = [f"--as={user}", *(f"--as-group={group}" for group in groups)]
        given = json.dumps(workload("Pod"))
        made = site.cluster.kubectl("create", "-f-", "-ojson", *flags, stdin=given)
        assert stamp_of(json.loads(made)) == spell(user, groups)

    @pytest.mark.parametrize("kind", MUTABLE)
    def test_the_stamp_changes_only_with_what_the_pods_run(self, site, kind):
        given = workload(kind)
        made = site.alice.create(given)
        path = site.bob.resource(kind).path("default", given["metadata"]["name"])
        for same in (
            patch(site.bob, made, {"metadata": {"labels": {"note": "x"}}}),
            edit(site.bob, made, {STAMP: BOB}),
            edit(site.bob, made, {STAMP: None}),
            site.bob.request("PUT", path, given),
        ):
            assert same["spec"] == made["spec"]
        assert stamp_of(edit(site.bob, made, {RESTARTED: "now"})) == ALICE
        assert stamp_of(edit(site.bob, made, hostname="changed")) == BOB
        assert stamp_of(edit(site.alice, made, {"note": "x"})) == ALICE

    def test_a_deployment_has_one_replica_set_that_nobody_else_edits(self, site):
        made = site.alice.create(workload("Deployment"))
        patch(site.bob, made, {"spec": {"replicas": 3}})
        wait_until(lambda: len(made_by(site, made)) == 3)
        (replicas,) = made_by(site, made, "ReplicaSet")
        replicas["kind"] = "ReplicaSet"
        assert REFUSED in denial(lambda: edit(site.bob, replicas, hostname="changed"))

    def test_a_suspended_job_keeps_its_submitter(self, site):
        given = workload("Job")
        given["spec"]["suspend"] = True
        made = site.alice.create(given)
        assert stamp_of(edit(site.bob, made, {STAMP: BOB}, nodeSelector={"a": "b"})) == ALICE

    def test_older_workloads_are_nobodys_until_they_roll(self, site):
        for older in site.older:
            assert (
                patch(site.bob, older, {"metadata": {"labels": {"a": "b"}}})["spec"]
                == older["spec"]
            )
        deployment = site.older[0]
        patch(site.bob, deployment, {"spec": {"replicas": 2}})
        wait_until(lambda: len(made_by(site, deployment)) == 2)
        assert {stamp_of(each) for each in made_by(site, deployment)} == {None}
        assert stamp_of(edit(site.bob, deployment, {RESTARTED: "now"})) == BOB

    def test_a_template_that_comes_to_berth_loses_its_forged_stamp(self, site):
        made = site.bob.create(workload("Deployment", ALICE, schedulerName="other"))
        assert stamp_of(edit(site.bob, made, schedulerName="berth")) == BOB

    @pytest.mark.parametrize("kind", ["Pod", "Job"])
    def test_a_listed_controller_passes_on_a_stamp_or_none(self, site, kind):
        for stamp in (ALICE, None):
            assert stamp_of(dry_run(site.spark, workload(kind, stamp))) == stamp

    def test_yunikorn_works_beside_it(self, site):
        labels = {"seen-by": "yunikorn"}

        def admitted(namespace, **fields):
            made = dry_run(site.alice, workload("Pod", None, namespace, labels=labels, **fields))
            return made["spec"]["schedulerName"], stamp_of(made)

        with admission_controller(site.cluster, labels, bypassed="joined"):
            wait_until(lambda: admitted("default") == ("yunikorn", ALICE))
            assert admitted("joined") == ("berth", ALICE)
            assert admitted("joined", schedulerName=DEFAULT, gpus=1) == ("berth", ALICE)


class TestWebhookDown:
    @pytest.mark.parametrize("kind", ["Pod", *VERSIONS])
    def test_a_stamp_is_ones_own_or_absent(self, site, kind):
        promoted = BOB.replace("]", ',"admins"]')
        for forged in (ALICE, promoted, BOB + " ", "{}"):
            assert REFUSED in denial(lambda s=forged: dry_run(site.bob, workload(kind, s)))
        for stamp in (BOB, None):
            assert stamp_of(dry_run(site.bob, workload(kind, stamp))) == stamp

    @pytest.mark.parametrize("kind", MUTABLE)
    def test_anothers_stamp_stays_only_on_what_they_submitted(self, site, kind):
        made = site.alice.create(workload(kind, ALICE))
        patch(site.bob, made, {"metadata": {"labels": {"note": "x"}}})
        edit(site.bob, made, {RESTARTED: "now"})
        assert REFUSED in denial(lambda: edit(site.bob, made, hostname="changed"))
        assert REFUSED in denial(lambda: edit(site.bob, made, {"yunikorn.apache.org/queue": "x"}))
        assert stamp_of(edit(site.bob, made, {STAMP: None}, hostname="changed")) is None

    @pytest.mark.parametrize("scheduler", ["berth", DEFAULT])
    def test_a_forged_template_cannot_come_to_berth_later(self, site, scheduler):
        made = site.bob.create(workload("Deployment", ALICE, schedulerName="other"))
        assert REFUSED in denial(lambda: edit(site.bob, made, schedulerName=scheduler))
        unrouted = workload("Deployment", ALICE, schedulerName=DEFAULT)
        assert REFUSED in denial(lambda: site.bob.create(unrouted))

    def test_a_template_that_comes_to_ask_for_gpus_is_judged_anew(self, site):
        made = site.alice.create(workload("Deployment", ALICE, "joined", schedulerName=DEFAULT))
        assert REFUSED in denial(lambda: edit(site.bob, made, containers=[container(gpus=1)]))

    def test_templates_that_yunikorn_stamped_are_let_be(self, site):
        made = site.alice.create(workload("Deployment", ALICE, schedulerName=DEFAULT, gpus=1))
        assert stamp_of(edit(site.bob, made, hostname="changed")) == ALICE

        groups = ["system:masters", "R&D", "system:authenticated"]
        given = workload("Job", spell("eve", groups).replace("&", "\\u0026"), schedulerName=DEFAULT)
        flags = ["--as=eve", *(f"--as-group={group}" for group in groups)]
        site.cluster.kubectl("create", "-f-", *flags, stdin=json.dumps(given))

    @pytest.mark.parametrize("subresource", ["", "status"])
    def test_the_stamp_of_a_pod_never_changes(self, site, subresource):
        def restamp(api, obj, stamp):
            changes = {"metadata": {"annotations": {STAMP: stamp}}}
            return denial(lambda: patch(api, obj, changes, subresource))

        stamped, bare = site.alice.create_all([workload("Pod", ALICE), workload("Pod")])
        for api in (site.bob, site.spark, site.admin):
            for obj, stamp in ((stamped, BOB), (stamped, None), (bare, BOB)):
                assert "cannot be set, changed or removed" in restamp(api, obj, stamp)
        assert (
            restamp(site.bob, site.bob.create(workload("Pod", schedulerName="other")), ALICE) == ""
        )

    def test_a_binding_brings_no_stamp(self, site):
        name = site.bob.create(workload("Pod", BOB))["metadata"]["name"]
        assert "cannot be set" in denial(
            lambda: site.bob.bind(name, "a", annotations={STAMP: ALICE})
        )
        site.bob.bind(name, "a")
