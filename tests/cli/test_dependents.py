"""`berth dependents` on files."""

import json

import pytest

from tests.cli.causes import workloads as made
from tests.cli.causes.workloads import deployment, job, make, on, task
from tests.cli.offline import complaint, grant, holder, node_term, workload
from tests.support.berth import ROOT, run_berth
from tests.support.objects import ALLOCATION, INVENTORY, node, pod

PRODUCT = "nvidia.com/gpu.product"
PLAIN = {"schedulerName": "default-scheduler"}
SERVE = "Deployment/ml/serve"


def ours(name, product="A100"):
    """A node that berth's agent serves and has labelled."""
    labels = {PRODUCT: product, "pool": name}
    return node(name, gpus=2, labels=labels, annotations={"berth.dev/labels": PRODUCT})


def granted(node_name):
    return on(node_name, annotations={ALLOCATION: json.dumps([grant(node_name, 0)])})


def report(objects, *flags):
    result = run_berth("dependents", "-f", "-", "-o", "json", *flags, stdin=objects)
    answer = result.json()
    assert result.returncode == (1 if answer["dependents"] else 0)
    return answer


def reasons(objects, *flags):
    found = report(objects, *flags)["dependents"]
    return {each["object"]: [reason["reason"] for reason in each["reasons"]] for each in found}


def cron_job(name, template):
    spec = {"jobTemplate": {"spec": {"template": made.template_of(template)}}}
    return make("batch/v1", "CronJob", name, "ml", spec=spec | {"schedule": "@daily"})


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job"])
def test_a_template_counts_and_has_no_imagined_pods(kind):
    objects = [ours("a"), workload(kind, "w", pod("", gpumem=1000)), workload(kind, "x", task())]
    (found,) = report(objects)["dependents"]
    name = f"{kind}/default/w"
    assert (found["object"], found["templates"], found["pods"]) == (name, [name], [])
    assert [(r["reason"], r["on"]) for r in found["reasons"]] == [
        ("scheduler-name", ["berth"]),
        ("share", ["nvidia.com/gpu"]),
    ]


def test_a_replica_set_at_zero_counts_only_if_it_has_no_owner():
    top, old = deployment("serve", task(scheduler="berth"))
    top["spec"]["template"] = made.template_of(task())
    alone = old | {"metadata": {"name": "alone", "namespace": "ml", "uid": "u"}}
    assert list(reasons([ours("a"), top, old, alone])) == ["ReplicaSet/ml/alone"]


def test_pods_are_folded_under_their_owner():
    objects = [ours("a"), ours("b"), *deployment("serve", task(), granted("a"), granted("b"))]
    (found,) = report(objects)["dependents"]
    assert (found["object"], found["templates"]) == (SERVE, [])
    assert found["pods"] == ["Pod/ml/serve-v1-0", "Pod/ml/serve-v1-1"]
    assert [(r["reason"], r["on"]) for r in found["reasons"]] == [("cards", ["a", "b"])]


def test_a_cron_job_stands_for_its_jobs_and_a_custom_owner_for_its_pods():
    template = task(scheduler="berth")
    nightly = cron_job("nightly", template)
    objects = [ours("a"), nightly, *job("nightly-1", template, on("a"), owner=nightly)]
    objects += made.custom("ray.io/v1", "RayCluster", "ray", template, on("a"))
    first, second = report(objects)["dependents"]
    assert sorted(first["templates"]) == ["CronJob/ml/nightly", "Job/ml/nightly-1"]
    assert first["pods"] == ["Pod/ml/nightly-1-0"]
    assert (second["object"], second["pods"]) == ("RayCluster/ml/ray", ["Pod/ml/ray-0"])


def test_a_pod_that_the_webhook_routed_counts_only_until_it_is_bound():
    objects = [made.machine("v"), *deployment("serve", task(), on("v"), made.unseen())]
    for each in objects[-2:]:
        each["spec"]["schedulerName"] = "berth"
    (found,) = report(objects)["dependents"]
    assert found["pods"] == ["Pod/ml/serve-v1-1"]


def test_what_has_finished_and_what_is_berths_own_do_not_count():
    done = job("done", task(scheduler="berth", gpumem=1000), on("a", phase="Succeeded"))
    done[0]["status"]["conditions"] = [made.condition("Complete", True)]
    own = task(nodeSelector={PRODUCT: "A100"}, labels={"app.kubernetes.io/name": "berth-agent"})
    objects = [ours("a"), *done, holder("failed", "a", 0, phase="Failed")]
    assert reasons([*objects, *made.daemon_set("agent", own, {"a": on("a")})]) == {}


def test_a_pod_that_was_deleted_by_force_counts_while_it_runs():
    machine = ours("a")
    cards = json.loads(machine["metadata"]["annotations"][INVENTORY])
    cards[0]["lingering"] = [{"pod": "ml/gone", "memoryMiB": 1, "cores": 0, "slots": 1}]
    machine["metadata"]["annotations"][INVENTORY] = json.dumps(cards)
    assert reasons([machine], "-n", "ml") == {"Pod/ml/gone": ["cards"]}
    assert reasons([machine], "-n", "other") == {}


def test_a_share_is_hamis_where_hami_serves_it():
    template = task(scheduler="hami-scheduler", gpumem=1000)
    serve = deployment("serve", template, made.on_card("h", 0, 1000))
    assert reasons([made.hami_machine("h", 1), *serve]) == {}

    (found,) = report([ours("h"), *serve])["dependents"]
    assert (found["templates"], found["pods"]) == ([SERVE], [])


def test_scheduler_names_come_from_berths_deployment_or_the_flag():
    own = {"app.kubernetes.io/name": "berth-scheduler"}
    args = ["scheduler", "--scheduler-name=berth,alias"]
    scheduler = made.service_pod("berth-scheduler", "berth", "x", args=args, labels=own)
    objects = [ours("a"), pod("p", schedulerName="alias")]
    named = {"Pod/default/p": ["scheduler-name"]}
    assert reasons(objects) == {}
    assert reasons([*objects, *scheduler]) == named
    assert reasons(objects, "--scheduler-name", "berth,alias") == named
    assert reasons([*objects, *scheduler], "--scheduler-name", "berth") == {}


@pytest.mark.parametrize(
    ("terms", "depends"),
    [
        ([node_term(PRODUCT, "In", "A100")], True),
        ([node_term(PRODUCT, "Exists")], True),
        ([node_term(PRODUCT, "NotIn", "T4")], False),
        ([node_term("pool", "In", "a")], False),
        ([node_term(PRODUCT, "In", "A100"), node_term("pool", "In", "a")], False),
    ],
)
def test_node_affinity(terms, depends):
    objects = [ours("a"), *deployment("serve", task(affinity=made.node_affinity(*terms)))]
    assert reasons(objects) == ({SERVE: ["node-label"]} if depends else {})


def test_a_label_that_another_labeller_sets_elsewhere_holds_only_the_pods_that_lose_it():
    nodes = [ours("a"), made.machine("v", labels={PRODUCT: "A100"})]
    serve = deployment("serve", task(nodeSelector={PRODUCT: "A100"}), on("a"), on("v"))
    (found,) = report([*nodes, *serve])["dependents"]
    assert (found["templates"], found["pods"]) == ([], ["Pod/ml/serve-v1-0"])
    assert found["reasons"][0]["on"] == [PRODUCT]


def test_one_node_is_held_by_its_pods_and_by_what_can_run_nowhere_else():
    objects = [
        *(ours("a", "H100"), ours("b")),
        *(holder("here", "a", 0, mib=1000), holder("there", "b", 0)),
        pod("named", cpu=1, node="a"),
        pod("any-share", gpumem=1000),
        pod("pinned-share", gpumem=1000, nodeSelector={"pool": "a"}),
        pod("h100", gpus=1, nodeSelector={PRODUCT: "H100"}, **PLAIN),
        pod("no-such-card", gpus=1, nodeSelector={PRODUCT: "T4"}, **PLAIN),
    ]
    assert reasons(objects, "--node", "a") == {
        "Pod/default/here": ["cards"],
        "Pod/default/pinned-share": ["share"],
        "Pod/default/h100": ["node-label"],
    }


def test_text_says_why_what_to_do_and_what_the_input_lacks():
    objects = [ours("a"), *deployment("serve", task(), granted("a")), pod("p\x1b[2J")]
    lines = run_berth("dependents", "-f", "-", stdin=objects).stdout.splitlines()
    assert lines[:2] == [SERVE, "  Pods: Pod/ml/serve-v1-0"]
    assert "berth's agent on a" in lines[2] and "Drain" in lines[3]
    assert "no statefulsets, daemonsets, jobs, cronjobs" in lines[-2]
    assert lines[-1] == "2 workloads depend on berth."
    assert "\x1b" not in "".join(lines)


def test_a_dump_keeps_a_cron_jobs_template_but_not_its_secrets(tmp_path):
    template = task(gpumem=1000, main={"env": [{"name": "TOKEN", "value": "hunter2"}]})
    run_berth("dump", tmp_path / "saved", "-f", "-", stdin=[ours("a"), cron_job("c", template)])
    assert "hunter2" not in (tmp_path / "saved/cluster.json").read_text()
    (found,) = run_berth("dependents", "-f", tmp_path / "saved", "-o", "json").json()["dependents"]
    assert (found["object"], found["reasons"][0]["reason"]) == ("CronJob/ml/c", "share")


def test_a_dump_from_before_cron_jobs_were_read_is_no_all_clear():
    result = run_berth("dependents", "-f", ROOT / "tests/formats/dump-1", "-o", "json")
    answer = result.json()
    assert (result.returncode, answer["dependents"], answer["complete"]) == (1, [], False)
    assert "cronjobs" in answer["unread"][-1]


@pytest.mark.parametrize(
    ("flags", "hint"),
    [(["--node", "b"], 'no node "b"'), (["--scheduler-name", ","], "at least one name")],
)
def test_bad_usage(flags, hint):
    assert hint in complaint("dependents", "-f", "-", *flags, stdin=[ours("a")])
