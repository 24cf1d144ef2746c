"""Soft preferences. Each is tried both ways round, so that a tie cannot pass for a choice."""

from collections import Counter

import pytest

from tests.cli.offline import (
    HOSTNAME,
    PREFERRED,
    ZONE,
    node_term,
    owned,
    placed,
    pod_term,
    spread,
    workload,
)
from tests.support.objects import node, pod

both_ways = pytest.mark.parametrize(("good", "bad"), ["ab", "ba"])
SOFT_TAINT = {"key": "spot", "effect": "PreferNoSchedule"}


def liking(**weights):
    terms = [{"weight": w, "preference": node_term(HOSTNAME, "In", n)} for n, w in weights.items()]
    return {"nodeAffinity": {PREFERRED: terms}}


def towards(kind, app):
    return {kind: {PREFERRED: [{"weight": 10, "podAffinityTerm": pod_term(app)}]}}


@both_ways
@pytest.mark.parametrize("gpus", [None, 1])
def test_the_heavier_node_preference_wins(good, bad, gpus):
    subject = pod("p", gpus=gpus, affinity=liking(**{good: 20, bad: 10}))
    assert placed([node(good, gpus=8), node(bad, gpus=1), subject]) == {"p": good}


@both_ways
def test_a_soft_taint_repels_until_nothing_else_is_left(good, bad):
    nodes = [node(good, cpu=1), node(bad, taints=[SOFT_TAINT])]
    assert placed([*nodes, pod("p", cpu=1), pod("q", cpu=1)]) == {"p": good, "q": bad}


@both_ways
def test_a_soft_taint_outweighs_a_preference_unless_tolerated(good, bad):
    nodes = [node(good), node(bad, taints=[SOFT_TAINT])]
    fond = {"affinity": liking(**{bad: 100})}
    pods = [pod("p", **fond), pod("q", tolerations=[{"key": "spot", "operator": "Exists"}], **fond)]
    assert placed(nodes + pods) == {"p": good, "q": bad}


@both_ways
def test_preferred_pod_affinity_and_anti_affinity(good, bad):
    cluster = [node("a"), node("b"), pod("db", node=good, labels={"app": "db"})]
    assert placed([*cluster, pod("p", affinity=towards("podAffinity", "db"))]) == {"p": good}
    assert placed([*cluster, pod("p", affinity=towards("podAntiAffinity", "db"))]) == {"p": bad}


@both_ways
def test_the_preference_of_a_running_pod_counts(good, bad):
    cluster = [node("a"), node("b"), pod("r", node=good, affinity=towards("podAffinity", "web"))]
    assert placed([*cluster, pod("p", labels={"app": "web"})]) == {"p": good}


def test_schedule_anyway_spreads_and_never_refuses():
    nodes = [node("a", gpus=8, labels={ZONE: "a"}), node("b", gpus=2, labels={ZONE: "b"})]
    soft = pod("", gpus=1, topologySpreadConstraints=spread("web", when="ScheduleAnyway"))
    result = list(placed([*nodes, workload("Deployment", "web", soft, replicas=10)]).values())
    assert Counter(result[:4]) == {"a": 2, "b": 2}
    assert all(result)


@both_ways
@pytest.mark.parametrize("inventory", [True, False])
def test_pods_keep_off_gpu_nodes_while_another_will_do(good, bad, inventory):
    nodes = [node(good, cpu=2), node(bad, gpus=1, inventory=inventory)]
    result = placed([*nodes, workload("Deployment", "web", replicas=3)])
    assert list(result.values()) == [good, good, bad]


def test_a_stated_preference_leads_onto_a_gpu_node():
    assert placed([node("a"), node("b", gpus=1), pod("p", affinity=liking(b=1))]) == {"p": "b"}


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "ReplicaSet"])
def test_replicas_spread_over_unequal_nodes(kind):
    nodes = [node("a", cpu=256), node("b", cpu=8), node("c", cpu=4)]
    result = placed([*nodes, workload(kind, "web", replicas=6)])
    assert Counter(result.values()) == {"a": 2, "b": 2, "c": 2}


def test_replicas_spread_over_zones():
    nodes = [node(name, labels={ZONE: name[0]}) for name in ("a1", "a2", "a3", "b1")]
    result = placed([*nodes, workload("Deployment", "web", replicas=2)])
    assert {name[0] for name in result.values()} == {"a", "b"}


def test_a_replica_avoids_its_running_sibling():
    replicas = [pod("old", cpu=1, node="a"), pod("new", cpu=1)]
    pods = [owned(replica, "ReplicaSet", "web-abc") for replica in replicas]
    assert placed([node("a", cpu=256), node("b", cpu=2), *pods]) == {"new": "b"}
