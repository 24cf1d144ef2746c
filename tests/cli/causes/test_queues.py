"""`berth doctor` on quotas, batch queues and scheduling gates."""

import pytest

from tests.cli.causes.workloads import (
    AMD,
    KUEUE,
    NO_MATCH,
    NVIDIA,
    STUCK,
    VOLCANO,
    busy,
    condition,
    custom,
    daemon_set,
    deployment,
    event,
    expect,
    expect_causes,
    expect_nothing,
    gated,
    instance,
    job,
    kueue,
    machine,
    make,
    on,
    refused,
    scheduler,
    stateful_set,
    task,
    template_of,
    unfit,
    unseen,
)

JOB = "Job/ml/train"
JOB_OR_POD = "Job/ml/train Pod/ml/train-0"
QUOTA = "ResourceQuota/ml/team"
GPUS = f"requests.{NVIDIA}"


def quota(name, used, hard, **spec):
    status = {"hard": {name: str(hard)}, "used": {name: str(used)}}
    return make(
        "v1", "ResourceQuota", "team", "ml", spec={"hard": status["hard"]} | spec, status=status
    )


def exceeded(name, asked, used, hard):
    return (
        f'pods "x" is forbidden: exceeded quota: team, requested: {name}={asked}, '
        f"used: {name}={used}, limited: {name}={hard}"
    )


@pytest.mark.parametrize(
    ("name", "used", "hard", "failure"),
    [
        (f"requests.{AMD}", 4, 4, exceeded(f"requests.{AMD}", 2, 4, 4)),
        ("requests.cpu", 1, 1, exceeded("requests.cpu", 1, 1, 1)),
        ("pods", 1, 1, exceeded("pods", 1, 1, 1)),
        (
            "limits.memory",
            0,
            "64Gi",
            'pods "x" is forbidden: failed quota: team: must specify limits.memory for: main',
        ),
    ],
    ids=["AMD GPUs", "CPU", "pod count", "limit not given"],
)
def test_quota_refuses_a_deployment_after_its_events_expired(name, used, hard, failure):
    objects = [
        [machine("mi-1", vendor="amd"), busy("mi-1", 4, vendor="amd"), quota(name, used, hard)],
        deployment("serve", task(2, vendor="amd"), failure=failure),
    ]
    expect(objects, "quota-exceeded", QUOTA, "Deployment/ml/serve", name)


def test_quota_arithmetic_explains_a_job_with_neither_pods_nor_events():
    objects = [machine("gpu-1"), busy("gpu-1", 3), quota(GPUS, 3, 4), job("train", task(2))]
    expect(objects, "quota-exceeded", QUOTA, JOB, GPUS)


def test_quota_refuses_the_pods_of_a_custom_resource():
    (owner,) = custom("kubeflow.org/v1", "PyTorchJob", "bert", task())
    message = f"Error creating: {exceeded(GPUS, 8, 0, 4)}"
    said = event(owner, "FailedCreatePod", message, "pytorchjob-controller")
    expect(
        [machine("gpu-1"), quota(GPUS, 0, 4), owner, said],
        "quota-exceeded",
        QUOTA,
        "PyTorchJob/ml/bert",
        GPUS,
    )


def test_critical_daemon_set_in_a_namespace_without_a_quota_for_its_priority():
    (owner,) = daemon_set("agent", task(None, priorityClassName="system-node-critical"), {})
    owner["status"]["desiredNumberScheduled"] = 2
    message = (
        "Error creating: insufficient quota to match these scopes: "
        "[{PriorityClass In [system-node-critical system-cluster-critical]}]"
    )
    objects = [
        machine("gpu-1"),
        owner,
        event(owner, "FailedCreate", message, "daemonset-controller"),
    ]
    agent = "DaemonSet/ml/agent"
    expect(objects, "quota-exceeded", f"{agent} Namespace/ml", agent, "system-node-critical")


def test_job_between_retries_outside_the_scope_of_a_full_quota_is_no_finding():
    scope = {"scopeName": "PriorityClass", "operator": "In", "values": ["urgent"]}
    owner, failed = job("train", task(), on("gpu-1", phase="Failed", age=6))
    owner["status"] = {"failed": 1}
    full = quota(GPUS, 4, 4, scopeSelector={"matchExpressions": [scope]})
    expect_nothing(
        machine("gpu-1"), busy("gpu-1", 4, priorityClassName="urgent"), full, owner, failed
    )


def test_quota_that_is_full_and_refuses_nobody_is_no_finding():
    expect_nothing(
        machine("gpu-1"), busy("gpu-1", 4), quota(GPUS, 4, 4), job("later", task(), suspend=True)
    )


def cluster_queue(gpus, used=0, api=KUEUE, flavor=True):
    amounts = {"cpu": 100, "memory": "1Ti", NVIDIA: gpus}
    quotas = [{"name": name, "nominalQuota": str(n)} for name, n in amounts.items()]
    group = {"coveredResources": list(amounts), "flavors": [{"name": "a100", "resources": quotas}]}
    usage = [{"name": "a100", "resources": [{"name": NVIDIA, "total": str(used)}]}]
    active = condition("Active", flavor, "Ready" if flavor else "FlavorNotFound")
    status = {"flavorsReservation": usage, "flavorsUsage": usage, "conditions": [active]}
    spec = {"namespaceSelector": {}, "resourceGroups": [group]}
    return [
        make(api, "ClusterQueue", "research", spec=spec, status=status),
        make(api, "LocalQueue", "main", "ml", spec={"clusterQueue": "research"}),
        [make(api, "ResourceFlavor", "a100")] if flavor else [],
    ]


def queued(owner, template, message=None, count=1, api=KUEUE, age=STUCK, queue="main", checks=()):
    """Kueue's Workload: given its quota, unless there is a message."""
    owner["metadata"].setdefault("labels", {})["kueue.x-k8s.io/queue-name"] = queue
    status = {"conditions": [condition("QuotaReserved", False, "Pending", message, age)]}
    if not message:
        kinds = ["QuotaReserved"] if checks else ["QuotaReserved", "Admitted"]
        status = {"conditions": [condition(kind, True, kind, age=age) for kind in kinds]}
        status |= {"admission": {"clusterQueue": "research"}, "admissionChecks": list(checks)}
    sets = [{"name": "main", "count": count, "template": template_of(template)}]
    spec = {"active": True, "queueName": queue, "podSets": sets}
    name = f"{owner['kind'].lower()}-{owner['metadata']['name']}"
    return [owner, make(api, "Workload", name, "ml", age, owner, spec=spec, status=status)]


def behind(*gates, **fields):
    return task(schedulingGates=[{"name": gate} for gate in gates], **fields)


ADMISSION = "kueue.x-k8s.io/admission"
NO_FLAVOR = "couldn't assign flavors to pod set main: insufficient"
NEVER = f"{NO_FLAVOR} quota for {NVIDIA} in flavor a100, request > maximum capacity (8 > 4)"
USED_UP = f"{NO_FLAVOR} unused quota for {NVIDIA} in flavor a100, 4 more needed"


@pytest.mark.parametrize(
    ("api", "kind"),
    [("jobset.x-k8s.io/v1alpha2", "JobSet"), ("ray.io/v1", "RayJob")],
)
def test_kueue_workload_larger_than_its_queue(api, kind):
    version = "kueue.x-k8s.io/v1beta2"
    (owner,) = custom(api, kind, "train", task(), spec={"suspend": True})
    objects = [
        [machine("gpu-1"), kueue(on("cpu-1")), cluster_queue(4, api=version)],
        queued(owner, task(4), NEVER, 2, version),
    ]
    expect(objects, "quota-exceeded", "ClusterQueue/research", f"{kind}/ml/train", NVIDIA)


def test_pod_gated_for_kueue_quota_is_a_quota_finding():
    template = behind(ADMISSION, gpus=4)
    objects = [
        [machine("gpu-1"), busy("gpu-1", 4), kueue(on("cpu-1")), cluster_queue(4, 4)],
        queued(instance("render", template, gated()), template, USED_UP),
    ]
    expect(objects, "quota-exceeded", "ClusterQueue/research", "Pod/ml/render", NVIDIA)


def test_kueue_job_in_line_for_a_minute_in_a_full_cluster_is_no_finding():
    first, pod = busy("gpu-1", 8)
    expect_nothing(
        [machine("gpu-1"), kueue(on("cpu-1")), cluster_queue(8, 8), queued(first, task(8)), pod],
        queued(job("train", task(4), suspend=True)[0], task(4), USED_UP, age=1),
    )


def test_finished_kueue_workload_is_no_finding():
    owner, workload = queued(job("train", task(8))[0], task(8), NEVER)
    owner["status"] = {"succeeded": 1, "conditions": [condition("Complete", True, age=30)]}
    workload["status"]["conditions"].append(condition("Finished", True, "Succeeded", age=30))
    expect_nothing(machine("gpu-1"), kueue(on("cpu-1")), cluster_queue(4), owner, workload)


@pytest.mark.parametrize("events", [True, False], ids=["event", "events expired"])
def test_volcano_queue_capability_below_the_group(events):
    template = task(4, "volcano", annotations={"scheduling.k8s.io/group-name": "gang"})
    pods = job("train", template, unseen(), unseen())
    spec = {"minMember": 2, "queue": "research", "minResources": {NVIDIA: "8", "cpu": "2"}}
    group = make(
        VOLCANO, "PodGroup", "gang", "ml", STUCK, pods[0], spec=spec, status={"phase": "Pending"}
    )
    limits = {"capability": {NVIDIA: "4"}, "weight": 1}
    queue = make(VOLCANO, "Queue", "research", spec=limits, status={"state": "Open", "pending": 1})
    said = event(
        group, "Unschedulable", "queue resource quota insufficient", "volcano", kind="Normal"
    )
    objects = [machine("gpu-1"), scheduler("volcano"), pods, group, queue, [said] * events]
    expect(objects, "quota-exceeded", "Queue/research", JOB)


def test_kai_workload_over_its_queues_quota():
    message = (
        "Non-preemptible workload is over quota. Workload requested 4 GPUs, but research quota "
        "is 2 GPUs, while 0 GPUs are already allocated for non-preemptible pods."
    )
    marks = {"labels": {"kai.scheduler/queue": "research"}, "annotations": {"pod-group-name": "pg"}}
    pods = job("train", task(4, "kai-scheduler", **marks), refused(message))
    spec = {"minMember": 1, "queue": "research"}
    objects = [
        [machine("gpu-1"), scheduler("kai-scheduler"), pods],
        make("scheduling.run.ai/v2alpha2", "PodGroup", "pg", "ml", STUCK, pods[0], spec=spec),
        make(
            "scheduling.run.ai/v2", "Queue", "research", spec={"resources": {"gpu": {"quota": 2}}}
        ),
    ]
    expect(objects, "quota-exceeded", "Queue/research", JOB, "over quota")


def test_yunikorn_queue_maximum_leaves_the_pod_without_a_condition():
    queues = (
        "partitions:\n- name: default\n  queues:\n  - name: root\n    queues:\n"
        f"    - name: ml\n      resources:\n        max:\n          {NVIDIA}: 2\n"
    )
    labels = {"applicationId": "train", "queue": "root.ml"}
    pods = job("train", task(4, "yunikorn", labels=labels), unseen(40))
    message = (
        "Request 'uid-pod-train-0' does not fit in queue 'root.ml' "
        f"(requested map[{NVIDIA}:4 pods:1 vcore:1000], available map[{NVIDIA}:2])"
    )
    objects = [
        [machine("gpu-1"), scheduler("yunikorn"), pods],
        make("v1", "ConfigMap", "yunikorn-configs", "yunikorn", data={"queues.yaml": queues}),
        event(pods[-1], "Informational", message, "yunikorn", 40, "Normal"),
    ]
    expect(
        objects,
        "quota-exceeded",
        f"ConfigMap/yunikorn/yunikorn-configs {JOB_OR_POD}",
        JOB,
        "root.ml",
    )


def test_elastic_quota_of_the_capacity_plugin():
    name = "scheduler-plugins-scheduler"
    message = "Pod ml/train-0 is rejected in PreFilter because ElasticQuota ml is more than Max"
    spec = {"min": {NVIDIA: "2"}, "max": {NVIDIA: "2"}}
    objects = [
        [machine("gpu-1"), scheduler(name)],
        make("scheduling.x-k8s.io/v1alpha1", "ElasticQuota", "ml", "ml", spec=spec),
        job("train", task(4, name), refused(f"0/2 nodes are available: {message}.")),
    ]
    expect(objects, "quota-exceeded", "ElasticQuota/ml/ml", JOB)


@pytest.mark.parametrize(
    "gate", ["gke.io/topology-aware-auto-train", "org.instaslice/accelerator", "example.com/budget"]
)
def test_gate_that_no_controller_lifts(gate):
    objects = [machine("gpu-1"), job("train", behind(gate), gated(), gated())]
    expect(objects, "scheduling-gated", JOB_OR_POD, JOB, gate)


def test_kueue_gate_while_kueue_is_scaled_to_zero():
    template = behind(ADMISSION, labels={"kueue.x-k8s.io/queue-name": "main"})
    objects = [
        machine("gpu-1"),
        kueue(),
        cluster_queue(8),
        stateful_set("serve", template, gated()),
    ]
    culprits = (
        "Pod/ml/serve-0 StatefulSet/ml/serve Deployment/kueue-system/kueue-controller-manager"
    )
    expect(objects, "scheduling-gated", culprits, "StatefulSet/ml/serve", ADMISSION)


CHECK = {"name": "provision", "state": "Pending", "message": "Waiting for resources"}


@pytest.mark.parametrize(
    ("flavor", "workload", "evidence"),
    [
        (True, {"queue": "mian", "message": "LocalQueue mian doesn't exist"}, "mian"),
        (False, {"message": "ClusterQueue research is inactive"}, "inactive"),
        (True, {"checks": [CHECK]}, "provision"),
    ],
    ids=["no such queue", "inactive queue", "admission check"],
)
def test_kueue_gate_held_for_another_reason_than_quota(flavor, workload, evidence):
    template = behind(ADMISSION)
    owner, record = queued(instance("render", template, gated()), template, **workload)
    if "message" in workload:
        record["status"]["conditions"][0]["reason"] = "Inadmissible"
    objects = [machine("gpu-1"), kueue(on("cpu-1")), cluster_queue(8, flavor=flavor), owner, record]
    culprits = "Pod/ml/render Workload/ml/pod-render LocalQueue/ml/mian ClusterQueue/research"
    expect(objects, "scheduling-gated", culprits, "Pod/ml/render", evidence)


def test_gate_set_seconds_ago_is_no_finding():
    expect_nothing(machine("gpu-1"), job("train", behind("example.com/budget"), gated(0.2)))


def test_quota_gate_and_selector_are_three_findings():
    objects = [
        [machine("gpu-1"), busy("gpu-1", 2), quota(GPUS, 4, 4)],
        deployment("serve", task(2), failure=exceeded(GPUS, 2, 4, 4)),
        job("train", behind("example.com/budget"), gated()),
        instance("probe", task(nodeSelector={"pool": "h100"}), unfit({NO_MATCH: 2})),
    ]
    causes = {"quota-exceeded": "Deployment/ml/serve", "scheduling-gated": JOB}
    expect_causes(objects, causes | {"node-selector-mismatch": "Pod/ml/probe"})
