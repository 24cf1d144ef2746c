"""`berth plan --defragment` on objects, with every answer checked by the independent audit."""

from tests.cli.offline import holder, owned, resource
from tests.support.audit import violations, with_moves, with_plan
from tests.support.berth import run_berth
from tests.support.objects import key, node_of


def replica(name, node_name, *indexes, kind="ReplicaSet", **fields):
    """A running pod with a controller of its own, on these cards."""
    return owned(holder(name, node_name, *indexes, **fields), kind, name)


def budget(name, allowed, namespace="default", **labels):
    fields = {"spec": {"selector": {"matchLabels": labels}}}
    fields["status"] = {"disruptionsAllowed": allowed}
    return resource("policy/v1", "PodDisruptionBudget", name, namespace, **fields)


def audit_steps(objects, answer):
    """No step overcommits anything, moves a pod again, or starts one that has a node."""
    nodes = [each for each in objects if each["kind"] == "Node"]
    pods = with_plan((each for each in objects if each["kind"] == "Pod"), answer)
    moved = [(move["namespace"], move["name"]) for move in answer["moves"]]
    assert len(set(moved)) == len(moved)
    assert not set(moved) & {(p["namespace"], p["name"]) for p in answer["pods"]}
    assert {move["step"] for move in answer["moves"]} == set(range(len(answer["steps"])))
    for number, step in enumerate(answer["steps"]):
        pods = with_moves(pods, answer, number)
        assert step["starts"] and violations(nodes, pods) == []

    waiting = [key(p) for p in pods if not node_of(p)]
    assert sorted(name for each in answer["unhelped"] for name in each["pods"]) == sorted(waiting)


def defragment(objects, *flags):
    result = run_berth("plan", "--defragment", "-f", "-", "-o", "json", *flags, stdin=objects)
    answer = result.json()
    assert result.returncode == (0 if all(p["node"] for p in answer["pods"]) else 1)
    audit_steps(objects, answer)
    return answer
