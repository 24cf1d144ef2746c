"""An optional API that is forbidden, not served or switched off costs only its own feature."""

from collections import Counter

import pytest

from tests.cluster.scenery import mounts
from tests.cluster.tenants import define_groups
from tests.support import ControlPlane, node, pod, run_berth, wait_until
from tests.support.live import events, grant, settle, wait_refusal
from tests.support.proxy import Fault
from tests.support.queues import PLUGINS_API, member, queued

FEATURES = "dra,numa,podgroups,queues,quotas,storage,preemption,events"


@pytest.fixture(scope="module")
def shared_cluster():
    with ControlPlane() as cluster:
        define_groups(cluster, PLUGINS_API)
        yield cluster


def watched(*flags):
    rules = run_berth("scheduler", "--print-rights", *flags).json()
    return {rule["resources"][0] for rule in rules if "watch" in rule["verbs"]}


def optional_resources():
    return sorted(watched() - {"nodes", "pods"})


def dependants():
    """A pod for each resource that one can depend on. None could be bound even with it."""
    return {
        "persistentvolumeclaims": pod("stores", volumes=mounts("missing")),
        "podgroups": member(pod("joins"), "missing"),
        "configmaps": queued(pod("queues", cpu=999), "a"),
        "poddisruptionbudgets": pod("preempts", cpu=999, priorityClassName="high"),
    }


def create_dependants(api):
    high = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "value": 10}
    api.create(high | {"metadata": {"name": "high"}})
    api.create_all([node("a"), pod("low", node="a")])


def missing_rights(running):
    samples = (name for name in running.metrics() if name.startswith("berth_api_missing_right{"))
    return {name.split('resource="')[1].partition('"')[0] for name in samples}


@pytest.mark.parametrize("when", ["at the start", "later"])
def test_forbidden_resources_name_their_rules_and_are_picked_up(api, proxy, scheduler, when):
    optional = optional_resources()
    create_dependants(api)
    token = grant(api, without=optional if when == "at the start" else ())
    running = scheduler("--leader-elect=false", kubeconfig=proxy.kubeconfig(token=token))
    if when == "later":
        grant(api, without=optional)
        proxy.cut("watch")
    wait_until(lambda: missing_rights(running) >= {*dependants(), "csinodes", "resourcequotas"})

    api.create_all([pod("plain"), *dependants().values()])
    api.wait_bound("plain")
    for resource, dependant in dependants().items():
        wait_refusal(api, dependant["metadata"]["name"], f'resources: ["{resource}"]')

    grant(api)
    wait_until(lambda: not missing_rights(running))
    wait_refusal(api, "stores", 'persistentvolumeclaim "missing" not found')
    wait_refusal(api, "preempts", "no eviction that berth may make would help")
    advice = Counter(line.get("fix") for line in running.logs("cannot read a resource"))
    advice.pop(None, None)
    assert set(advice.values()) == {1}


def test_no_right_is_needed_to_an_api_that_is_not_served(cluster, api, scheduler, tmp_path):
    token = grant(api, without="noderesourcetopologies")
    kubeconfig = cluster.write_kubeconfig(tmp_path / "config", token)
    running = scheduler("--leader-elect=false", kubeconfig=kubeconfig)
    api.create_all([node("a", gpus=1), pod("trains", gpus=1)])
    api.wait_bound("trains")
    assert not missing_rights(running)


def test_resources_that_are_not_served_stop_no_other_pod(api, proxy, scheduler):
    create_dependants(api)
    faults = [proxy.inject(Fault(f"list {name}", status=404)) for name in optional_resources()]
    scheduler("--leader-elect=false", kubeconfig=proxy.kubeconfig())
    api.create_all([pod("plain"), *dependants().values()])
    api.wait_bound("plain")
    wait_refusal(api, "stores", "does not serve persistentvolumeclaims")

    for fault in faults:
        fault.lift()
    wait_refusal(api, "stores", 'persistentvolumeclaim "missing" not found')


def test_forbidden_events_show_in_the_metrics_until_they_are_granted(api, proxy, scheduler):
    kubeconfig = proxy.kubeconfig(token=grant(api, without="events"))
    running = scheduler("--leader-elect=false", kubeconfig=kubeconfig)
    api.create_all([node("a"), pod("plain")])
    wait_until(lambda: missing_rights(running) == {"events"})

    grant(api)
    settle(api)
    wait_until(lambda: not missing_rights(running))


def test_a_feature_that_is_switched_off_is_not_watched(api, proxy, scheduler):
    create_dependants(api)
    running = scheduler(
        "--leader-elect=false", "--disable", FEATURES, kubeconfig=proxy.kubeconfig()
    )
    api.create_all([pod("plain"), *dependants().values()])
    api.wait_bound("plain")
    wait_refusal(api, "stores", "under --disable=storage")
    wait_refusal(api, "joins", "under --disable=podgroups")

    running.stop()
    listed = {request.what.removeprefix("list ") for request in proxy.requests("list ")}
    assert listed == watched("--disable", FEATURES) == {"nodes", "pods", "namespaces"}
    assert not events(api, "plain")
