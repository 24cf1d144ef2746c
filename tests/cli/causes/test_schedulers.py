"""`berth doctor` on schedulers that are absent or denied, and on gangs."""

import json

import pytest

from tests.cli.causes.workloads import (
    NO_NVIDIA,
    NVIDIA,
    RBAC,
    SCHEDULERS,
    STUCK,
    VOLCANO,
    busy,
    custom,
    event,
    expect,
    expect_causes,
    expect_nothing,
    instance,
    job,
    lease,
    machine,
    make,
    on,
    profiles,
    refused,
    scheduler,
    service_pod,
    stateful_set,
    taint,
    task,
    unfit,
    unseen,
)

JOB = "Job/ml/train"
JOB_OR_POD = "Job/ml/train Pod/ml/train-0"
PLUGINS = "scheduler-plugins-scheduler"
READ = ["get", "list", "watch"]


def second_scheduler(*names):
    image, args = "registry.k8s.io/kube-scheduler:v1.34.1", ["--config=/etc/sched/config.yaml"]
    volumes = [{"name": "config", "configMap": {"name": "placer"}}]
    running = service_pod("placer", "infra", image, on("cpu-1"), args=args, volumes=volumes)
    return [running, profiles("placer", "infra", *names)]


@pytest.mark.parametrize(
    ("name", "installed"),
    [
        ("volcano", []),
        ("volcano-scheduler", scheduler("volcano")),
        ("runai-scheduler", scheduler("kai-scheduler")),
        ("binpack", second_scheduler("bin-packing", "spreading")),
        ("placer", second_scheduler("bin-packing")),
        ("hami-scheduler", lease("hami-scheduler", age=3000)),
    ],
    ids=["none", "Deployment's name", "former name", "no such profile", "pod's name", "old lease"],
)
def test_scheduler_name_that_nothing_serves(name, installed):
    objects = [machine("gpu-1"), installed, job("train", task(1, name), unseen())]
    expect(objects, "scheduler-missing", JOB_OR_POD, JOB, name)


@pytest.mark.parametrize(
    "states",
    [[], [on("cpu-1", 300, waiting="ImagePullBackOff")]],
    ids=["scaled to zero", "no image"],
)
def test_scheduler_that_is_installed_but_does_not_run(states):
    namespace, name, image, _ = SCHEDULERS["yunikorn"]
    objects = [
        machine("gpu-1"),
        service_pod(name, namespace, image, *states),
        instance("earlier", task(1, "yunikorn"), on("gpu-1")),
        job("train", task(1, "yunikorn"), unseen()),
    ]
    expect(objects, "scheduler-missing", f"{JOB_OR_POD} Deployment/{namespace}/{name}", JOB, name)


def test_default_scheduler_that_has_stopped():
    main = {"image": "registry.k8s.io/kube-scheduler:v1.34.1", "command": ["kube-scheduler"]}
    static = task(None, namespace="kube-system", labels={"component": "kube-scheduler"}, main=main)
    crashing = instance("kube-scheduler-cpu-1", static, on("cpu-1", waiting="CrashLoopBackOff"))
    objects = [
        machine("gpu-1"),
        crashing,
        lease("kube-scheduler", age=200),
        job("train", task(), unseen()),
    ]
    expect(objects, "scheduler-missing", f"{JOB_OR_POD} Pod/kube-system/kube-scheduler-cpu-1", JOB)


def test_kai_share_larger_than_any_card():
    template = task(None, "kai-scheduler", annotations={"gpu-memory": "60000"})
    state = refused(
        "no nodes with enough resources were found: "
        "2 node(s) didn't have enough resources: GPU memory."
    )
    node = machine("gpu-1", labels={"nvidia.com/gpu.memory": "46068", "nvidia.com/gpu.count": "8"})
    objects = [node, scheduler("kai-scheduler"), job("train", template, state)]
    expect(objects, "request-too-large", JOB_OR_POD, JOB, "60000")


def test_volcano_share_larger_than_any_card_but_not_than_the_node():
    number, memory = "volcano.sh/vgpu-number", "volcano.sh/vgpu-memory"
    cards = "".join(f"GPU-{n},10,24576,NVIDIA-NVIDIA A10,true,hami-core:" for n in range(2))
    register = {"volcano.sh/node-vgpu-register": cards}
    node = machine("gpu-1", 0, allocatable={number: 20, memory: 49152}, annotations=register)
    state = refused(
        f"0/2 nodes are unavailable: 1 Insufficient {number}, 1 not enough gpu fitted on this node."
    )
    pods = job("train", task(None, "volcano", limits={number: 1, memory: 30000}), state)
    expect([node, scheduler("volcano"), pods], "request-too-large", JOB_OR_POD, JOB, "30000")


def rule(group, *resources, verbs=READ):
    return {"apiGroups": [group], "resources": list(resources), "verbs": verbs}


def role(name, account, namespace, *rules):
    subject = {"kind": "ServiceAccount", "name": account, "namespace": namespace}
    target = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name}
    return [
        make(RBAC, "ClusterRole", name, rules=list(rules)),
        make(RBAC, "ClusterRoleBinding", name, subjects=[subject], roleRef=target),
    ]


def everything_but(group):
    groups = {"", "apps", "policy", "storage.k8s.io", "resource.k8s.io", "coordination.k8s.io"}
    return [rule(name, "*", verbs=["*"]) for name in sorted(groups - {group})]


def denied(account, namespace, verb, resource, group, scope="at the cluster scope"):
    return (
        f'is forbidden: User "system:serviceaccount:{namespace}:{account}" '
        f'cannot {verb} resource "{resource}" in API group "{group}" {scope}'
    )


@pytest.mark.parametrize(
    ("name", "verb", "resource", "group"),
    [
        ("volcano", "list", "csistoragecapacities", "storage.k8s.io"),
        ("yunikorn", "list", "priorityclasses", "scheduling.k8s.io"),
        ("kai-scheduler", "list", "resourceslices", "resource.k8s.io"),
        (PLUGINS, "list", "noderesourcetopologies", "topology.node.k8s.io"),
        ("hami-scheduler", "get", "leases", "coordination.k8s.io"),
    ],
)
def test_scheduler_log_names_the_missing_permission(name, verb, resource, group):
    namespace, account, *_ = SCHEDULERS[name]
    objects = [
        machine("gpu-1"),
        scheduler(name),
        role("sched", account, namespace, *everything_but(group)),
        job("train", task(1, name), unseen()),
    ]
    scope = 'in the namespace "kube-system"' if verb == "get" else "at the cluster scope"
    error = denied(account, namespace, verb, resource, group, scope)
    line = f"E0310 11:59:02.118 1 reflector.go:166] {resource}.{group} {error}"
    if name == "yunikorn":
        line = json.dumps({"level": "error", "msg": f"{resource}.{group} {error}"})
    logs = {f"{namespace}/{account}-v1-0/main": f"{line}\n"}
    culprits = f"ClusterRole/sched ServiceAccount/{namespace}/{account}"
    expect(objects, "scheduler-rbac", culprits, JOB, resource, fix=group, logs=logs)


def test_scheduler_that_crashes_on_a_denial_is_not_merely_missing():
    namespace, account, *_ = SCHEDULERS["volcano"]
    error = denied(account, namespace, "create", "queues", "scheduling.volcano.sh")
    panic = f"panic: queues.scheduling.volcano.sh {error}\n"
    crashing = scheduler("volcano", on("cpu-1", 300, waiting="CrashLoopBackOff"))
    roles = role("sched", account, namespace, *everything_but(None))
    logs = {f"{namespace}/{account}-v1-0/main.previous": panic}
    objects = [machine("gpu-1"), crashing, roles, job("train", task(1, "volcano"), unseen())]
    expect(objects, "scheduler-rbac", "ClusterRole/sched", JOB, "queues", logs=logs)


def test_roles_alone_show_the_missing_permission():
    objects = [
        machine("gpu-1"),
        second_scheduler("bin-packing"),
        role("sched", "placer", "infra", *everything_but("resource.k8s.io")),
        job("train", task(1, "bin-packing"), unseen()),
    ]
    expect(objects, "scheduler-rbac", "ClusterRole/sched", JOB, fix="resourceclaims")


def test_binding_that_names_the_account_in_another_namespace():
    objects = [
        machine("gpu-1"),
        second_scheduler("bin-packing"),
        role("sched", "placer", "kube-system", *everything_but(None)),
        job("train", task(1, "bin-packing"), unseen()),
    ]
    logs = {"infra/placer-v1-0/main": f"nodes {denied('placer', 'infra', 'list', 'nodes', '')}\n"}
    culprits = "ClusterRoleBinding/sched ServiceAccount/infra/placer"
    expect(objects, "scheduler-rbac", culprits, JOB, "nodes", logs=logs)


def test_scheduler_that_may_not_bind_says_so_on_the_pod():
    error = denied("placer", "infra", "create", "pods/binding", "", 'in the namespace "ml"')
    state = refused(
        f'running Bind plugin "DefaultBinder": pods "train-0" {error}', "SchedulerError"
    )
    rules = [rule("", "*"), rule("", "pods/status", verbs=["patch"]), *everything_but("")]
    objects = [
        machine("gpu-1"),
        second_scheduler("bin-packing"),
        role("sched", "placer", "infra", *rules),
        job("train", task(1, "bin-packing"), state),
    ]
    culprits = "ClusterRole/sched ServiceAccount/infra/placer"
    expect(objects, "scheduler-rbac", culprits, JOB, "pods/binding", fix="pods/binding")


def test_denial_that_stops_no_scheduling_is_no_finding():
    error = denied("placer", "infra", "create", "events", "events.k8s.io", 'in the namespace "ml"')
    expect_nothing(
        [
            machine("gpu-1"),
            second_scheduler("bin-packing"),
            busy("gpu-1", 8, scheduler="bin-packing"),
        ],
        role("sched", "placer", "infra", *everything_but(None)),
        job("train", task(1, "bin-packing"), unfit({NO_NVIDIA: 2})),
        logs={"infra/placer-v1-0/main": f"Server rejected event: events.events.k8s.io {error}\n"},
    )


def test_hosted_scheduler_profile_is_not_missing():
    name = "gke.io/optimize-utilization-scheduler"
    pods = job("train", task(1, name), unfit({NO_NVIDIA: 2}))
    expect_nothing(machine("gpu-1"), busy("gpu-1", 8, scheduler=name), pods)


def nodes(count, gpus=8, **fields):
    return [machine(f"gpu-{n}", gpus, **fields) for n in range(count)]


def pod_group(api, members, owner=None, status=None, **spec):
    spec["minMember"] = members
    return make(api, "PodGroup", "gang", "ml", STUCK, owner, spec=spec, status=status or {})


def coscheduled(members, count, message, gpus=8):
    template = task(gpus, PLUGINS, labels={"scheduling.x-k8s.io/pod-group": "gang"})
    return [
        scheduler(PLUGINS),
        pod_group("scheduling.x-k8s.io/v1alpha1", members, status={"phase": "Pending"}),
        job("train", template, *[refused(message)] * count),
    ]


def volcano_gang(count, gpus, **fields):
    template = task(gpus, "volcano", annotations={"scheduling.k8s.io/group-name": "gang"}, **fields)
    message = f"pod group is not ready, {count} Pending, {count} minAvailable"
    pods = custom("kubeflow.org/v2beta1", "MPIJob", "train", template, *[refused(message)] * count)
    why = f"{count}/{count} tasks in gang unschedulable: {message}"
    said = {
        "type": "Unschedulable",
        "status": "True",
        "reason": "NotEnoughResources",
        "message": why,
    }
    status = {"phase": "Inqueue", "conditions": [said]}
    return [scheduler("volcano"), pods, pod_group(VOLCANO, count, pods[0], status)]


GANG = "PodGroup/ml/gang"
REJECTED = (
    "PodGroup ml/gang gets rejected due to Pod train-0 is unschedulable even after PostFilter"
)


def test_coscheduling_gang_larger_than_the_cluster():
    expect([nodes(2), coscheduled(3, 3, REJECTED)], "gang-cannot-fit", GANG, JOB, "3")


def test_coscheduling_gang_with_fewer_pods_than_its_minimum():
    message = (
        "0/5 nodes are available: pre-filter pod train-0 cannot find enough sibling pods, "
        "current pods number: 2, minMember of group: 4."
    )
    expect([nodes(4), coscheduled(4, 2, message)], "gang-cannot-fit", GANG, JOB, "2", "4")


def test_volcano_gang_that_fits_in_total_but_not_node_by_node():
    objects = [nodes(3, vendor="amd"), volcano_gang(4, 6, vendor="amd")]
    expect(objects, "gang-cannot-fit", GANG, "MPIJob/ml/train", "4")


def test_volcano_job_too_large_to_be_given_pods():
    api, pending = "batch.volcano.sh/v1alpha1", {"state": {"phase": "Pending"}}
    workers = [{"name": "worker", "replicas": 4, "template": {"spec": task(8, "volcano")["spec"]}}]
    spec = {"minAvailable": 4, "schedulerName": "volcano", "queue": "default", "tasks": workers}
    owner = make(api, "Job", "train", "ml", STUCK, spec=spec, status=pending)
    group = pod_group(VOLCANO, 4, owner, {"phase": "Pending"}, minResources={NVIDIA: "32"})
    said = event(
        group, "Unschedulable", "resource in cluster is overused", "volcano", kind="Normal"
    )
    expect([nodes(2), scheduler("volcano"), owner, group, said], "gang-cannot-fit", GANG, JOB)


def test_kai_gang_larger_than_the_cluster():
    template = task(8, "kai-scheduler", annotations={"pod-group-name": "gang"})
    state = refused("Resources were found for 2 pods while 3 are required for gang scheduling.")
    pods = custom("kubeflow.org/v1", "PyTorchJob", "train", template, state, state, state)
    group = pod_group("scheduling.run.ai/v2alpha2", 3, pods[0], queue="research")
    objects = [nodes(2), scheduler("kai-scheduler"), pods, group]
    expect(objects, "gang-cannot-fit", GANG, "PyTorchJob/ml/train", "3")


def test_yunikorn_placeholders_that_cannot_all_be_placed():
    groups = json.dumps([{"name": "workers", "minMember": 3, "minResource": {NVIDIA: "8"}}])
    member = {"yunikorn.apache.org/task-group-name": "workers"}
    member["yunikorn.apache.org/task-groups"] = groups
    labels = {"applicationId": "train", "queue": "root.ml"}
    pods = job("train", task(8, "yunikorn", labels=labels, annotations=member), *[unseen(12)] * 3)
    mark = {"yunikorn.apache.org/placeholder": "true"}
    holder = task(8, "yunikorn", labels=labels, annotations=member | mark)
    waits = refused("request is waiting for cluster resources become available", age=12)
    states = [on("gpu-0", 12), on("gpu-1", 12), waits]
    holders = [instance(f"tg-train-{n}", holder, s, pods[1]) for n, s in enumerate(states)]
    expect([nodes(2), scheduler("yunikorn"), pods, holders], "gang-cannot-fit", JOB_OR_POD, JOB)


def test_gang_kept_off_by_a_taint_is_a_taint_finding():
    objects = [nodes(2, taints=[taint("team", "hpc")]), volcano_gang(2, 8)]
    expect(
        objects, "untolerated-taint", "MPIJob/ml/train Pod/ml/train-0", "MPIJob/ml/train", "team"
    )


def test_gang_whose_every_member_exceeds_a_node_asks_too_much():
    objects = [nodes(4, 4), volcano_gang(2, 8)]
    expect(objects, "request-too-large", "MPIJob/ml/train Pod/ml/train-0", "MPIJob/ml/train")


def test_gang_that_is_running_is_no_finding():
    template = task(8, "volcano", annotations={"scheduling.k8s.io/group-name": "gang"})
    extra = refused(f"0/3 nodes are unavailable: 3 {NO_NVIDIA}.")
    pods = job("train", template, on("gpu-0"), on("gpu-1"), extra)
    group = pod_group(VOLCANO, 2, pods[0], {"phase": "Running", "running": 2})
    expect_nothing(nodes(2), scheduler("volcano"), pods, group)


def test_missing_scheduler_and_oversized_gang_are_two_findings():
    objects = [
        nodes(2),
        coscheduled(3, 3, REJECTED),
        stateful_set("serve", task(1, "volcano"), unseen()),
    ]
    expect_causes(objects, {"gang-cannot-fit": JOB, "scheduler-missing": "StatefulSet/ml/serve"})
