"""`berth doctor` on admission webhooks, on claims for devices, and on what is never released."""

import pytest

from tests.cli.causes.workloads import (
    DRA,
    NO_NVIDIA,
    STUCK,
    ago,
    custom,
    deployment,
    event,
    expect,
    expect_causes,
    expect_nothing,
    hami_machine,
    instance,
    job,
    machine,
    make,
    on,
    on_card,
    refused,
    scheduler,
    service_pod,
    stateful_set,
    task,
    uid,
    unfit,
)

JOB = "Job/ml/train"
SERVE = "Deployment/ml/serve"
HOOK = "MutatingWebhookConfiguration/hook"


def webhook(kind="Mutating", policy="Fail", name="pods.policy.example.com", **fields):
    rule = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "operations": ["CREATE"],
        "resources": ["pods"],
    }
    service = {"namespace": "policy", "name": "hook", "path": "/admit", "port": 443}
    hook = {
        "name": name,
        "failurePolicy": policy,
        "rules": [rule],
        "clientConfig": {"service": service},
    }
    api = "admissionregistration.k8s.io/v1"
    return make(api, f"{kind}WebhookConfiguration", "hook", webhooks=[hook | fields])


def backend(*states, image="example.invalid/policy"):
    endpoints = [{"addresses": ["10.0.0.9"], "conditions": {"ready": s["ready"]}} for s in states]
    meta = {"labels": {"kubernetes.io/service-name": "hook"}}
    return [
        service_pod("hook", "policy", image, *states),
        make("v1", "Service", "hook", "policy", spec={"selector": {"app": "hook"}}),
        make(
            "discovery.k8s.io/v1",
            "EndpointSlice",
            "hook-1",
            "policy",
            meta=meta,
            endpoints=endpoints,
        ),
    ]


def failed_call(error):
    return (
        'Internal error occurred: failed calling webhook "pods.policy.example.com": failed to call '
        f'webhook: Post "https://hook.policy.svc:443/admit?timeout=10s": {error}'
    )


NO_ENDPOINTS = failed_call('no endpoints available for service "hook"')


@pytest.mark.parametrize(
    ("states", "error"),
    [
        ([], "no endpoints available"),
        ([on("cpu-1", ready=False)], "connect: connection refused"),
        ([on("cpu-1")], "context deadline exceeded"),
        ([on("cpu-1")], "tls: failed to verify certificate: x509: certificate has expired"),
    ],
    ids=["scaled to zero", "not ready", "firewalled", "certificate"],
)
def test_validating_webhook_refuses_a_stateful_sets_pod(states, error):
    (owner,) = stateful_set("serve", task(), replicas=1)
    message = f"create Pod serve-0 in StatefulSet serve failed error: {failed_call(error)}"
    said = event(owner, "FailedCreate", message, "statefulset-controller")
    objects = [machine("gpu-1"), webhook("Validating"), backend(*states), owner, said]
    expect(
        objects,
        "webhook-unavailable",
        "ValidatingWebhookConfiguration/hook",
        "StatefulSet/ml/serve",
        error,
    )


def test_dead_webhook_explains_a_job_with_neither_pods_nor_events():
    objects = [machine("gpu-1"), webhook(), backend(), job("train", task())]
    expect(objects, "webhook-unavailable", HOOK, JOB)


def test_one_dead_webhook_is_one_finding_for_every_workload():
    (owner,) = custom("ray.io/v1", "RayCluster", "ray", task())
    objects = [
        [machine("gpu-1"), webhook(), backend(), deployment("serve", task(), failure=NO_ENDPOINTS)],
        [owner, event(owner, "FailedToCreateHeadPod", NO_ENDPOINTS, "raycluster-controller")],
    ]
    assert "RayCluster/ml/ray" in expect(objects, "webhook-unavailable", HOOK, SERVE)["affected"]


@pytest.mark.parametrize("state", [on("cpu-1", ready=False), on("cpu-1", 30)], ids=["down", "back"])
def test_hami_webhook_failed_open_and_left_a_share_to_the_default_scheduler(state):
    refusal = unfit({"Insufficient nvidia.com/gpumem": 2, NO_NVIDIA: 1}, nodes=2)
    objects = [
        [hami_machine("gpu-1", 2), scheduler("hami-scheduler")],
        [
            webhook(policy="Ignore", name="vgpu.hami.io"),
            backend(state, image="projecthami/hami:v2.6.1"),
        ],
        job("train", task(gpumem=4000), refusal),
    ]
    expect(objects, "webhook-unavailable", f"{HOOK} Pod/ml/train-0", JOB)


@pytest.mark.parametrize(
    "hook",
    [webhook(policy="Ignore"), webhook(namespaceSelector={"matchLabels": {"mesh": "on"}})],
    ids=["fails open", "selects no namespace"],
)
def test_dead_webhook_that_matters_to_nobody_is_no_finding(hook):
    expect_nothing(machine("gpu-1"), hook, backend(), deployment("serve", task(), on("gpu-1", 20)))


def test_webhook_outage_that_is_over_is_no_finding():
    pods = job("train", task(), on("gpu-1", 25))
    said = event(pods[0], "FailedCreate", f"Error creating: {NO_ENDPOINTS}", "job-controller", 30)
    expect_nothing(machine("gpu-1"), webhook(), backend(on("cpu-1", 28)), pods, said)


DRIVER = "gpu.amd.com"
NO_DEVICES = {"cannot allocate all claims": 2}


def dra_node(devices=2):
    pool = {"name": "mi-1", "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": DRIVER, "nodeName": "mi-1", "pool": pool}
    spec["devices"] = [{"name": f"gpu-{n}"} for n in range(devices)]
    selectors = [{"cel": {"expression": f"device.driver == '{DRIVER}'"}}]
    return [
        machine("mi-1", 0),
        make(DRA, "ResourceSlice", "mi-1-gpus", spec=spec),
        make(DRA, "DeviceClass", DRIVER, spec={"selectors": selectors}),
    ]


def asking(device_class=DRIVER, count=2, api=DRA):
    request = {"deviceClassName": device_class, "allocationMode": "ExactCount", "count": count}
    request = {"exactly": request} if api == DRA else request
    return {"devices": {"requests": [{"name": "gpu"} | request]}}


def claim(name, spec=None, api=DRA, holder=None, **fields):
    status = {}
    if holder:
        results = [
            {"request": "gpu", "driver": DRIVER, "pool": "mi-1", "device": f"gpu-{n}"}
            for n in range(2)
        ]
        user = {"resource": "pods", "name": holder, "uid": uid("Pod", holder)}
        status = {"allocation": {"devices": {"results": results}}, "reservedFor": [user]}
    return make(api, "ResourceClaim", name, "ml", spec=spec or asking(), status=status, **fields)


def claiming(name=None, template=None):
    source = {"resourceClaimName": name} if name else {"resourceClaimTemplateName": template}
    main = {"resources": {"claims": [{"name": "gpu"}]}}
    return task(None, resourceClaims=[{"name": "gpu"} | source], main=main)


def test_claim_that_does_not_exist():
    state = refused('0/2 nodes are available: could not find ResourceClaim "ml/shared".')
    objects = [dra_node(), deployment("serve", claiming("shared"), state, state)]
    expect(objects, "dra-object-missing", "ResourceClaim/ml/shared", SERVE, "shared")


def test_claim_template_that_is_in_another_namespace():
    state = {"age": STUCK, "status": {"phase": "Pending"}}
    objects = [
        [dra_node(), job("train", claiming(template="two-gpus"), state)],
        make(DRA, "ResourceClaimTemplate", "two-gpus", "default", spec={"spec": asking()}),
    ]
    expect(objects, "dra-object-missing", "ResourceClaimTemplate/ml/two-gpus", JOB, "two-gpus")


@pytest.mark.parametrize(
    ("api", "spec"),
    [
        ("resource.k8s.io/v1beta1", asking("gpu.nvidia.com", api="v1beta1")),
        (
            DRA,
            {
                "devices": {
                    "requests": [
                        {
                            "name": "gpu",
                            "firstAvailable": [
                                {"name": "a", "deviceClassName": "gpu.nvidia.com"},
                                {"name": "b", "deviceClassName": DRIVER},
                            ],
                        }
                    ]
                }
            },
        ),
    ],
    ids=["v1beta1", "first available"],
)
def test_device_class_that_does_not_exist(api, spec):
    state = refused(
        "0/2 nodes are available: request gpu: device class gpu.nvidia.com does not exist."
    )
    objects = [dra_node(), claim("gpus", spec, api), job("train", claiming("gpus"), state)]
    expect(objects, "dra-object-missing", "DeviceClass/gpu.nvidia.com", JOB, "gpu.nvidia.com")


def waiting_for_devices(count=2):
    pods = job("train", claiming("gpus"), unfit(NO_DEVICES))
    return [dra_node(), claim("gpus", asking(count=count)), pods]


def test_claim_for_more_devices_than_a_node_has():
    expect(
        waiting_for_devices(4),
        "request-too-large",
        f"{JOB} Pod/ml/train-0 ResourceClaim/ml/gpus",
        JOB,
    )


def earlier(state, **meta):
    obj = instance("earlier", claiming("held"), state)
    obj["metadata"] |= meta
    return obj


@pytest.mark.parametrize(
    "holder",
    [
        [],
        earlier(on("mi-1", 300, phase="Succeeded")),
        earlier(on("mi-1", 300, phase="Failed")),
        instance("earlier", task(None), on("cpu-1", 100) | {"meta": {"uid": "another"}}),
    ],
    ids=["gone", "succeeded", "failed", "name reused"],
)
def test_claim_still_reserved_for_a_pod_that_has_ended(holder):
    objects = [waiting_for_devices(), claim("held", holder="earlier"), holder]
    expect(objects, "stale-allocation", "ResourceClaim/ml/held", JOB, "earlier")


def test_old_pod_of_a_rollout_holds_the_claimed_devices():
    rollout = deployment("serve", claiming(template="two"), unfit(NO_DEVICES), old=[on("mi-1")])
    objects = [
        dra_node(),
        rollout,
        make(DRA, "ResourceClaimTemplate", "two", "ml", spec={"spec": asking()}),
    ]
    for pod in (obj for obj in rollout if obj["kind"] == "Pod"):
        name = pod["metadata"]["name"]
        pod["status"]["resourceClaimStatuses"] = [{"name": "gpu", "resourceClaimName": name}]
        objects.append(claim(name, holder="nodeName" in pod["spec"] and name, owner=pod))
    expect(objects, "rollout-deadlock", SERVE, SERVE, fix="serve-v1-0")


def test_devices_held_by_a_running_pod_only_make_a_pod_wait():
    report = expect_nothing(
        waiting_for_devices(), claim("held", holder="earlier"), earlier(on("mi-1"))
    )
    assert "train" in str(report["waiting"])


def test_claim_not_yet_made_from_its_template_is_no_finding():
    state = {"age": 0.05, "status": {"phase": "Pending"}}
    template = make(DRA, "ResourceClaimTemplate", "two-gpus", "ml", spec={"spec": asking()})
    expect_nothing(dra_node(), template, job("train", claiming(template="two-gpus"), state))


def locked(value, age=3):
    message = "binding rejected: node gpu-1 has been locked within 5 minutes"
    return [
        hami_machine("gpu-1", 2, annotations={"hami.io/mutex.lock": value}),
        scheduler("hami-scheduler"),
        job(
            "train", task(1, "hami-scheduler", gpumem=4000), refused(message, "SchedulerError", age)
        ),
    ]


@pytest.mark.parametrize(
    ("value", "holder"),
    [
        (ago(4), []),
        (
            f"{ago(4)},ml,earlier",
            instance("earlier", task(1, "hami-scheduler"), on("gpu-1", 6, phase="Failed")),
        ),
        ("2026-03-10T19:56:00+08:00,ml,earlier", []),
    ],
    ids=["no pod named", "pod failed", "local time"],
)
def test_hami_lock_that_outlives_its_pod(value, holder):
    expect([locked(value), holder], "stale-allocation", "Node/gpu-1", JOB, fix="hami.io/mutex.lock")


def test_hami_lock_of_a_bind_under_way_is_no_finding():
    binding = on_card("gpu-1", 0, 4000, age=0.1, waiting="ContainerCreating")
    holder = instance("earlier", task(1, "hami-scheduler", gpumem=4000), binding)
    expect_nothing(locked(f"{ago(0.1)},ml,earlier", age=0.05), holder)


def test_hami_scheduler_finds_no_memory_on_cards_that_no_pod_holds():
    state = unfit({"node unregistered": 1, "CardInsufficientMemory": 1})
    pods = job("train", task(2, "hami-scheduler", gpumem_percentage=100), state)
    objects = [hami_machine("gpu-1", 2), scheduler("hami-scheduler"), pods]
    culprits = (
        "Node/gpu-1 Deployment/kube-system/hami-scheduler Pod/kube-system/hami-scheduler-v1-0"
    )
    expect(objects, "stale-allocation", culprits, JOB)


def test_pod_deleted_hours_ago_still_counts_against_the_node():
    stuck = on("gpu-1", deletionTimestamp=ago(300), deletionGracePeriodSeconds=30)
    objects = [
        machine("gpu-1"),
        instance("earlier", task(8), stuck),
        job("train", task(8), unfit({NO_NVIDIA: 2})),
    ]
    expect(objects, "stale-allocation", "Pod/ml/earlier", JOB)


def test_dead_webhook_and_stale_claim_are_two_findings():
    objects = [
        [
            waiting_for_devices(),
            claim("held", holder="earlier"),
            machine("gpu-1"),
            webhook(),
            backend(),
        ],
        deployment("serve", task(), failure=NO_ENDPOINTS),
    ]
    expect_causes(objects, {"stale-allocation": JOB, "webhook-unavailable": SERVE})
