"""Workloads expanded into pods, with the defaults that an API server would give."""

import pytest

from tests.cli.offline import (
    HOSTNAME,
    REQUIRED,
    feasible,
    owned,
    placed,
    plan,
    pod_term,
    resource,
    stored,
    why,
    with_metadata,
    workload,
)
from tests.support.berth import run_berth
from tests.support.objects import container, node, pod


@pytest.mark.parametrize(
    ("kind", "spec", "count"),
    [
        ("Deployment", {}, 1),
        ("Deployment", {"replicas": 3}, 3),
        ("Deployment", {"replicas": 0}, 0),
        ("ReplicaSet", {"replicas": 2}, 2),
        ("StatefulSet", {"replicas": 2}, 2),
        ("Job", {}, 1),
        ("Job", {"completions": 5}, 1),
        ("Job", {"parallelism": 3}, 3),
        ("Job", {"parallelism": 3, "completions": 2}, 2),
        ("Job", {"parallelism": 3, "suspend": True}, 0),
    ],
    ids=str,
)
def test_number_of_pods(kind, spec, count):
    result = plan([node("n"), workload(kind, "w", namespace="ml", **spec)])
    assert [decision["namespace"] for decision in result.values()] == ["ml"] * count


def test_a_stateful_sets_pods_have_their_real_names():
    db = workload("StatefulSet", "db", replicas=3, ordinals={"start": 9})
    assert list(plan([node("n"), db])) == ["db-9", "db-10", "db-11"]


def test_workloads_of_one_name_do_not_swallow_each_others_pods():
    workloads = [workload(kind, "w") for kind in ("Deployment", "Job", "StatefulSet")]
    assert len(plan([node("n"), pod("w-1"), *workloads])) == 4


def test_the_templates_labels_and_annotations_apply():
    template = pod(
        "",
        gpus=1,
        annotations={"nvidia.com/use-gputype": "T4"},
        affinity={"podAntiAffinity": {REQUIRED: [pod_term("w")]}},
    )
    nodes = [node("a", gpus=2), node("b", gpus=2, model="Tesla T4")]
    result = placed([*nodes, workload("Deployment", "w", template, replicas=2)])
    assert list(result.values()) == ["b", None]


def test_a_jobs_pods_carry_its_name():
    term = {"labelSelector": {"matchLabels": {"job-name": "w"}}, "topologyKey": HOSTNAME}
    template = pod("", affinity={"podAntiAffinity": {REQUIRED: [term]}})
    result = placed([node("n"), workload("Job", "w", template, parallelism=2)])
    assert list(result.values()) == ["n", None]


def test_each_replica_of_a_stateful_set_needs_a_volume_of_its_own():
    local = {"provisioner": "kubernetes.io/no-provisioner"}
    local["volumeBindingMode"] = "WaitForFirstConsumer"
    kind = {"storageClassName": "local", "accessModes": ["ReadWriteOnce"]}
    offer = {"spec": kind | {"capacity": {"storage": "1Gi"}}, "status": {"phase": "Available"}}
    wish = kind | {"resources": {"requests": {"storage": "1Gi"}}}
    templates = [{"metadata": {"name": "data"}, "spec": wish}]
    objects = [
        node("n"),
        resource("storage.k8s.io/v1", "StorageClass", "local", **local),
        resource("v1", "PersistentVolume", "v", **offer),
        workload("StatefulSet", "db", replicas=2, volumeClaimTemplates=templates),
    ]
    assert placed(objects) == {"db-0": "n", "db-1": None}

    left_over = resource("v1", "PersistentVolumeClaim", "data-db-0", "default")
    left_over["spec"] = wish | {"storageClassName": "gone"}
    assert placed([*objects, left_over]) == {"db-0": None, "db-1": "n"}


def priority_class(name, value, **fields):
    return resource("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **fields)


def test_priority_classes():
    classes = [priority_class("low", 1), priority_class("usual", 5, globalDefault=True)]
    pods = [
        pod("a", priorityClassName="low"),
        pod("b"),
        workload("Job", "c", pod("", priorityClassName="high")),
        pod("d", priorityClassName="system-node-critical"),
        stored(pod("e", priorityClassName="high", priority=0)),
    ]
    result = plan([node("n"), *pods, *classes, priority_class("high", 9)])
    assert [name[0] for name in result] == list("dcbae")


def test_the_lowest_of_two_default_priority_classes_applies():
    defaults = [priority_class(name, n, globalDefault=True) for name, n in (("a", 9), ("z", 1))]
    pods = [pod("plain"), pod("urgent", priorityClassName="middle")]
    result = plan([node("n"), *pods, *defaults, priority_class("middle", 5)])
    assert list(result) == ["urgent", "plain"]


def test_a_priority_class_can_forbid_preemption():
    cluster = [node("n", cpu=1), pod("r", cpu=1, node="n")]
    polite = priority_class("polite", 9, preemptionPolicy="Never")
    assert placed([*cluster, polite, pod("p", cpu=1, priorityClassName="polite")]) == {"p": None}


def test_a_runtime_class_adds_overhead_selector_and_tolerations():
    taint = {"key": "kata", "effect": "NoSchedule"}
    runtime = resource("node.k8s.io/v1", "RuntimeClass", "kata", handler="kata")
    runtime["overhead"] = {"podFixed": {"cpu": "1"}}
    runtime["scheduling"] = {"nodeSelector": {"kata": "yes"}, "tolerations": [taint]}
    kata = {"labels": {"kata": "yes"}, "taints": [taint]}
    nodes = [node("plain"), node("small", cpu=1, **kata), node("right", cpu=2, **kata)]
    assert feasible([*nodes, pod("p", cpu=1, runtimeClassName="kata"), runtime]) == ["right"]


@pytest.mark.parametrize("field", ["priorityClassName", "runtimeClassName"])
def test_a_missing_class_is_a_note(field):
    result = run_berth("plan", "-f", "-", stdin=[node("n"), pod("p", **{field: "absent"})])
    assert result.returncode == 0
    assert "note:" in result.stderr and "absent" in result.stderr


@pytest.mark.parametrize(
    ("defaults", "subject", "cpu"),
    [
        ({"defaultRequest": {"cpu": 2}, "default": {"cpu": 3}}, pod("p"), 2),
        ({"default": {"cpu": 3}}, pod("p"), 3),
        ({"max": {"cpu": 3}}, pod("p"), 3),
        ({"default": {"cpu": 1}}, pod("p", containers=[container("a"), container("b")]), 2),
        ({"defaultRequest": {"cpu": 3}}, pod("p", cpu=2), 2),
        ({"defaultRequest": {"cpu": 2}}, pod("p", limits={"cpu": 3}), 3),
        ({"defaultRequest": {"cpu": 2}}, workload("Job", "w", pod("")), 2),
        ({"defaultRequest": {"cpu": 2}}, pod("p", namespace="other"), 0),
        ({"defaultRequest": {"cpu": 2}}, stored(pod("p")), 0),
    ],
)
def test_limit_range(defaults, subject, cpu):
    spec = {"limits": [{"type": "Container", **defaults}]}
    limits = resource("v1", "LimitRange", "limits", "default", spec=spec)
    nodes = [node(f"n{size}", cpu=size) for size in (1, 2, 3)]
    assert feasible([*nodes, subject, limits]) == [f"n{s}" for s in (1, 2, 3) if s >= cpu]


RUNNING = [
    stored(owned(pod("web-abc-1", node="n"), "ReplicaSet", "web-abc")),
    stored(owned(pod("web-abc-2"), "ReplicaSet", "web-abc")),
]


def test_a_dumps_workloads_are_not_counted_twice():
    deployment = stored(workload("Deployment", "web", replicas=2))
    replica_set = stored(owned(workload("ReplicaSet", "web-abc", replicas=2), "Deployment", "web"))
    done = stored(workload("Job", "done")) | {"status": {"succeeded": 1}}
    assert list(plan([node("n"), deployment, replica_set, done, *RUNNING])) == ["web-abc-2"]


def test_a_manifest_over_a_dump_adds_only_the_replicas_that_it_lacks():
    assert len(plan([node("n"), *RUNNING, workload("Deployment", "web", replicas=5)])) == 4


@pytest.mark.parametrize(
    ("phase", "completions", "count"),
    [("Running", 5, 0), ("Succeeded", 1, 0), ("Succeeded", 5, 1), ("Failed", 1, 1)],
)
def test_a_job_over_a_dump_adds_the_pods_that_it_still_needs(phase, completions, count):
    earlier = stored(owned(pod("j-abc", node="n", phase=phase), "Job", "j"))
    assert len(plan([node("n"), earlier, workload("Job", "j", completions=completions)])) == count


def test_what_kubectl_create_dry_run_prints_is_expanded():
    printed = with_metadata(workload("Deployment", "web"), creationTimestamp=None) | {"status": {}}
    assert len(plan([node("n"), printed])) == 1


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [("apps/v1", "DaemonSet"), ("batch.volcano.sh/v1alpha1", "Job"), ("kubeflow.org/v1", "TFJob")],
)
def test_a_workload_that_is_not_expanded_is_not_passed_over_in_silence(api_version, kind):
    other = workload(kind, "trainer") | {"apiVersion": api_version}
    result = run_berth("plan", "-f", "-", stdin=[node("n"), other])
    assert "trainer" in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("subject", "names"),
    [
        ("web-abc-2", ["web-abc-2"]),
        ("pod/web-abc-2", ["web-abc-2"]),
        ("deployment/web", ["web-abc-2"]),
        ("rs/web-abc", ["web-abc-2"]),
        ("StatefulSet/web", ["web-0"]),
        ("pod/web-abc-1", []),
    ],
)
def test_why_narrows_to_a_pod_or_a_workload(subject, names):
    others = [workload("StatefulSet", "web"), workload("Deployment", "web-two"), pod("web")]
    assert list(why([node("n"), *RUNNING, *others], subject)) == names
