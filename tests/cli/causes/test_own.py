"""`berth doctor` on a cluster that runs berth, as its chart and operator install it."""

import pytest

from tests.cli.causes.workloads import (
    daemon_set,
    deployment,
    job,
    make,
    namespace,
    on,
    service_pod,
    task,
    unfit,
    unseen,
)
from tests.cli.clinic import doctor, only_finding
from tests.cli.offline import owned, with_metadata
from tests.support.objects import node

IMAGE = "example.invalid/mirror:1"  # nothing in it says berth
NAME, OPT_IN = "app.kubernetes.io/name", "berth.dev/webhook"
OPTED = {OPT_IN: "enabled"}
SELECTORS = [
    {"matchLabels": OPTED},
    {"matchExpressions": [{"key": OPT_IN, "operator": "In", "values": ["enabled"]}]},
]
CRASHING = on("gpu-1", waiting="CrashLoopBackOff")


def agents(name, roles, states, **fields):
    main = {"image": IMAGE, "args": ["agent", f"--roles={roles}"]}
    template = task(None, namespace="berth", main=main, labels={NAME: "berth-agent"})
    top, *pods = daemon_set(name, template, states, updateStrategy={"type": "OnDelete"}, **fields)
    return [owned(top, "GPUFleet", "default"), *pods]


def install(*more, gpus=2, plugin=None, scheduler=None, selector=SELECTORS[0], labels=OPTED):
    def service(part, state):
        name = f"berth-{part}"
        return service_pod(name, "berth", IMAGE, state, args=[part], labels={NAME: name})

    rule = {"apiGroups": [""], "operations": ["CREATE"], "resources": ["pods"]}
    hook = {"name": "pods.berth.dev", "failurePolicy": "Ignore", "rules": [rule]}
    hooks = [hook | {"namespaceSelector": selector}]
    machine = node("gpu-1", gpus=gpus, labels={"nvidia.com/gpu.count": "2"})
    api = "admissionregistration.k8s.io/v1"
    return [
        with_metadata(machine, **make("v1", "Node", "gpu-1")["metadata"]),
        make("v1", "Event", "now", "berth", age=0),
        namespace("ml", labels),
        make(api, "MutatingWebhookConfiguration", "berth", webhooks=hooks),
        *service("scheduler", scheduler or on("gpu-1")),
        *service("operator", on("gpu-1")),
        *agents("fleet-a", "exporter", {"gpu-1": on("gpu-1")}),
        *(plugin or agents("fleet-b", "device-plugin,labeller", {"gpu-1": on("gpu-1")})),
        *(obj for objects in more for obj in objects),
    ]


def waiting_share(**fields):
    refusal = unfit({"Insufficient nvidia.com/gpumem": 1})
    return deployment("serve", task(gpumem=1000, **fields), refusal)


@pytest.mark.parametrize("labels", [OPTED, None])
def test_a_healthy_install_and_a_gpu_pod_from_before_the_namespace_opted_in(labels):
    old = job("old", task(), on("gpu-1", 600))
    new = job("new", task(scheduler="berth"), on("gpu-1", 60))
    assert doctor(install(old, new, labels=labels))["findings"] == []


def test_a_pod_that_slipped_past_after_the_namespace_opted_in():
    routed = job("routed", task(scheduler="berth"), on("gpu-1", 600))
    report = doctor(install(routed, job("late", task(), on("gpu-1", 60))))
    only_finding(report, "webhook-unavailable", affected="Job/ml/late")


def test_agents_that_the_operator_has_yet_to_replace_are_no_finding():
    plugin = agents("fleet-b", "device-plugin", {}, old={"gpu-1": on("gpu-1")})
    assert doctor(install(plugin=plugin))["findings"] == []
    del plugin[0]["metadata"]["ownerReferences"]
    only_finding(doctor(install(plugin=plugin)), "ondelete-not-rolled")


def test_the_agent_with_the_plugins_role_is_blamed_and_not_the_exporter():
    objects = install(gpus=0, plugin=agents("fleet-b", "device-plugin", {"gpu-1": on("gpu-1")}))
    only_finding(doctor(objects), "device-plugin-failing", "Pod/berth/fleet-b-v2-gpu-1")


def test_the_scheduler_is_known_by_its_label():
    report = doctor(install(job("typo", task(scheduler="breth"), unseen())))
    assert "Did you mean berth?" in only_finding(report, "scheduler-missing")["fix"]
    report = doctor(install(job("j", task(scheduler="berth"), unseen()), scheduler=CRASHING))
    only_finding(report, "scheduler-missing", "Deployment/berth/berth-scheduler")


@pytest.mark.parametrize("selector", SELECTORS)
@pytest.mark.parametrize(("labels", "flag"), [(None, ""), ({OPT_IN: "ignore"}, " --overwrite")])
def test_a_share_waits_in_a_namespace_that_has_not_opted_in(selector, labels, flag):
    report = doctor(install(waiting_share(), selector=selector, labels=labels))
    finding = only_finding(report, "webhook-unavailable", "Namespace/ml", "Deployment/ml/serve")
    assert finding["commands"] == [
        f"kubectl label{flag} namespace ml {OPT_IN}=enabled",
        "kubectl delete pod serve-v1-0 -n ml",
    ]


def test_once_it_has_opted_in_the_pod_has_only_to_be_made_anew():
    finding = only_finding(doctor(install(waiting_share())), "webhook-unavailable")
    assert finding["commands"] == ["kubectl delete pod serve-v1-0 -n ml"]


def test_the_label_is_not_advised_where_it_would_not_help():
    selector = {"matchLabels": OPTED | {"team": "a"}}
    report = doctor(install(waiting_share(), selector=selector, labels=None))
    assert OPT_IN not in str(report)
