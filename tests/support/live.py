"""Steps and checks for tests of a running scheduler."""

import itertools

from . import audit
from .api import Api
from .helm import shipped
from .objects import Object, Objects, allocation, node_of, pod, refusal
from .wait import wait_until

ACCOUNT = "berth-scheduler"

_sentinels = itertools.count()


def cards(pod: Object) -> list[str]:
    return sorted(grant["uuid"] for grant in allocation(pod))


def finish(api: Api, name: str, phase: str = "Succeeded") -> None:
    api.patch_status("Pod", name, {"phase": phase})


def wait_refusal(api: Api, name: str, text: str = "") -> Object:
    """Returns the pod's PodScheduled=False condition once its message holds `text`."""
    seen: Object = {}

    def look() -> bool:
        current = api.get("Pod", name)
        assert not node_of(current), f"{name} was bound to {node_of(current)} {cards(current)}"
        seen.update(refusal(current) or {})
        return bool(seen) and text in seen.get("message", "")

    try:
        wait_until(look, f"{name} to be refused with {text!r}")
    except AssertionError as error:
        raise AssertionError(f"{error}; its condition was {seen}") from None
    return seen


def events(api: Api, name: str, reason: str | None = None) -> Objects:
    """Those about a pod, in the form of events.k8s.io."""
    listing = api.request("GET", "/apis/events.k8s.io/v1/namespaces/default/events")
    about = (e for e in listing.get("items", []) if e["regarding"]["name"] == name)
    return [event for event in about if reason in (None, event["reason"])]


def wait_events(api: Api, name: str, reason: str) -> Objects:
    return wait_until(lambda: events(api, name, reason), f"a {reason} event about {name}")


def settle(api: Api, scheduler_name: str = "berth") -> None:
    """Returns when the scheduler has decided on every earlier change to a pod.

    The sentinel fits nowhere and is last in the queue. Earlier writes are sent, if not answered.
    """
    name = f"zz-sentinel-{next(_sentinels)}"
    api.create(pod(name, nodeSelector={"no": "node"}, schedulerName=scheduler_name))
    wait_events(api, name, "FailedScheduling")
    api.delete("Pod", name)


def wait_bound_count(api: Api, count: int, timeout: float = 60) -> None:
    def enough() -> bool:
        return sum(bool(node_of(pod)) for pod in api.list("Pod")) >= count

    wait_until(enough, f"{count} pods to be bound", timeout)


def assert_sound(api: Api) -> None:
    """No node and no card is overcommitted."""
    faults = audit.violations(api.list("Node"), api.list("Pod"))
    assert not faults, "\n".join(map(str, faults))


def _manifest(without: str | None) -> Objects:
    objects = shipped("scheduler-rbac.yaml")
    for role in (obj for obj in objects if "rules" in obj):
        for rule in role["rules"]:
            rule["resources"] = [name for name in rule["resources"] if name != without]
        role["rules"] = [rule for rule in role["rules"] if rule["resources"]]
    return objects


def grant(api: Api, without: str | None = None) -> str:
    """Applies the shipped RBAC less one resource, waits until it is in force, and gives a token."""
    for obj in _manifest(without):
        name, namespace = obj["metadata"]["name"], obj["metadata"].get("namespace", "")
        if api.find(obj["kind"], name, namespace):
            api.patch(obj["kind"], name, obj, namespace)
        else:
            api.create(obj)

    def is_in_force(rule: Object, resource: str) -> bool:
        plural, _, subresource = resource.partition("/")
        attributes = {"group": rule["apiGroups"][0], "resource": plural, "subresource": subresource}
        name = rule.get("resourceNames", [""])[0]
        attributes |= {"verb": rule["verbs"][0], "namespace": "kube-system", "name": name}
        user = f"system:serviceaccount:kube-system:{ACCOUNT}"
        review = {"spec": {"user": user, "resourceAttributes": attributes}}
        answer = api.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
        return bool(answer["status"]["allowed"]) == (resource != without)

    rules = [rule for obj in _manifest(None) for rule in obj.get("rules", [])]
    wait_until(lambda: all(is_in_force(r, name) for r in rules for name in r["resources"]))
    return api.token(ACCOUNT, "kube-system")
