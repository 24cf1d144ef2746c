"""Hard constraints, and those that berth cannot judge yet."""

import pytest

from tests.cli.offline import (
    REQUIRED,
    ZONE,
    feasible,
    node_term,
    placed,
    plan,
    pod_term,
    spread,
    stored,
    why,
)
from tests.support.objects import container, node, pod

TAINT = {"key": "team", "value": "a", "effect": "NoSchedule"}


@pytest.mark.parametrize(
    ("toleration", "fits"),
    [
        (TAINT, True),
        ({"key": "team", "value": "a"}, True),
        ({"key": "team", "operator": "Exists"}, True),
        ({"operator": "Exists"}, True),
        (TAINT | {"value": "b"}, False),
        (TAINT | {"effect": "NoExecute"}, False),
        ({"key": "team"}, False),
        ({"key": "other", "operator": "Exists"}, False),
    ],
)
def test_toleration(toleration, fits):
    assert bool(feasible([node("n", taints=[TAINT]), pod("p", tolerations=[toleration])])) == fits


def test_only_hard_taints_refuse():
    effects = ("NoSchedule", "NoExecute", "PreferNoSchedule")
    nodes = [node(effect.lower(), taints=[TAINT | {"effect": effect}]) for effect in effects]
    assert feasible([*nodes, pod("p")]) == ["prefernoschedule"]


def test_a_cordon_refuses_unless_tolerated():
    toleration = {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}
    result = plan([node("n", unschedulable=True), pod("a"), pod("b", tolerations=[toleration])])
    assert result["a"]["message"].startswith("0/1 nodes are available: 1 node(s) were unsched")
    assert result["b"]["node"] == "n"


def requiring(*terms):
    return {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}}}


BY_NAME = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["c"]}]}
SELECTORS = {
    "selector": ({"nodeSelector": {"size": "2"}}, "a"),
    "selector of an empty value": ({"nodeSelector": {"size": ""}}, ""),
    "In": (requiring(node_term("size", "In", "2", "10")), "ab"),
    "NotIn": (requiring(node_term("size", "NotIn", "2")), "bc"),
    "Exists": (requiring(node_term("size", "Exists")), "ab"),
    "DoesNotExist": (requiring(node_term("size", "DoesNotExist")), "c"),
    "Gt": (requiring(node_term("size", "Gt", "2")), "b"),
    "Lt": (requiring(node_term("size", "Lt", "10")), "a"),
    "either term": (requiring(node_term("size", "In", "2"), BY_NAME), "ac"),
    "empty term": (requiring({}), ""),
    "selector and affinity": ({"nodeSelector": {"size": "2"}} | requiring(BY_NAME), ""),
}


@pytest.mark.parametrize(("spec", "names"), SELECTORS.values(), ids=SELECTORS)
def test_node_selection(spec, names):
    nodes = [node("a", labels={"size": "2"}), node("b", labels={"size": "10"}), node("c")]
    assert feasible([*nodes, pod("p", **spec)]) == list(names)


def test_counts_are_sorted_as_text():
    nodes = [node(f"n{i}", cpu=1, unschedulable=i >= 2) for i in range(12)]
    assert why([*nodes, pod("p", cpu=2)])["p"]["message"].startswith(
        "0/12 nodes are available: 10 node(s) were unschedulable, 2 Insufficient cpu."
    )


@pytest.mark.parametrize(
    "spec",
    [
        {"containers": [container(ports=[{"containerPort": 80, "hostPort": 80}])]},
        {"containers": [container(ports=[{"containerPort": 80}])], "hostNetwork": True},
        {"affinity": {"podAntiAffinity": {REQUIRED: [pod_term("web")]}}},
    ],
    ids=["host port", "host network", "anti-affinity"],
)
def test_planned_pods_exclude_each_other(spec):
    pods = [pod(name, labels={"app": "web"}, **spec) for name in "xyz"]
    result = placed([node("a"), node("b"), *pods])
    assert ({result["x"], result["y"]}, result["z"]) == ({"a", "b"}, None)


def test_planned_pods_count_in_a_spread():
    nodes = [node("a", labels={ZONE: "a"}), node("b", cpu=1, labels={ZONE: "b"})]
    fields = {"cpu": 1, "labels": {"app": "web"}, "topologySpreadConstraints": spread("web")}
    result = placed([*nodes, *(pod(f"p{i}", **fields) for i in range(4))])
    assert sorted(result.values(), key=str) == [None, "a", "a", "b"]


def test_a_pod_follows_one_that_is_planned_after_it():
    follower = pod("a", affinity={"podAffinity": {REQUIRED: [pod_term("db")]}})
    result = placed([node("n"), node("m"), follower, pod("db", labels={"app": "db"})])
    assert result["a"] == result["db"] is not None


NEWER_TOLERATION = {"key": "tier", "operator": "Gt", "value": "1"}
WAITING = {
    "example.com/quota": {"schedulingGates": [{"name": "example.com/quota"}]},
    "ResourceClaim": {"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]},
    "schedulingGroup": {"schedulingGroup": {"podGroupName": "g"}},
    "workloadRef": {"workloadRef": {"name": "w", "podGroup": "g"}},
    "cardAffinity": {"affinity": {"cardAffinity": {"near": "x"}}},
    "maxDomains": {"topologySpreadConstraints": spread("web", maxDomains=2)},
    "Gt": {"tolerations": [NEWER_TOLERATION]},
    "gang": {"annotations": {"pod-group-name": "g"}},
}


@pytest.mark.parametrize(("word", "fields"), WAITING.items(), ids=WAITING)
def test_a_pod_that_cannot_be_judged_waits_and_says_why(word, fields):
    cluster = [node("n", cpu=1, labels={ZONE: "a"}), stored(pod("p", cpu=1, **fields))]
    result = plan([*cluster, pod("q", cpu=1)])
    assert (result["p"]["node"], result["q"]["node"]) == (None, "n")
    assert word in result["p"]["message"]


def test_a_newer_field_that_is_not_about_scheduling_stops_nothing():
    assert feasible([node("n"), stored(pod("p", hostnameOverride="x"))]) == ["n"]


def test_a_newer_field_on_a_bound_pod_stops_nothing():
    resident = stored(pod("r", node="n", schedulingGroup={"podGroupName": "g"}))
    assert feasible([node("n"), resident, pod("p")]) == ["n"]
