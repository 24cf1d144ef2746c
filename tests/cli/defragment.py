"""`berth plan --defragment` on objects, with every answer checked by the independent audit."""

import json

from tests.cli.offline import holder, owned, resource
from tests.support.audit import violations, with_plan
from tests.support.berth import run_berth
from tests.support.objects import ALLOCATION, key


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
    pods = {key(p): p for p in with_plan((o for o in objects if o["kind"] == "Pod"), answer)}
    settled = {f"{p['namespace']}/{p['name']}" for p in answer["pods"] if p["node"]}

    def put(entry, source, target):
        name = f"{entry['namespace']}/{entry['name']}"
        assert name not in settled and pods[name]["spec"].get("nodeName") == source
        settled.add(name)
        pods[name]["spec"]["nodeName"] = target
        pods[name]["metadata"].setdefault("annotations", {})[ALLOCATION] = json.dumps(entry["gpus"])
        return target

    for number, step in enumerate(answer["steps"]):
        moves = [move for move in answer["moves"] if move["step"] == number]
        assert moves and step["starts"]
        filled = {put(move, move["from"], move["to"]) for move in moves}
        filled |= {put(start, None, start["node"]) for start in step["starts"]}
        there = [p for p in pods.values() if p["spec"].get("nodeName") in filled]
        assert violations([n for n in nodes if n["metadata"]["name"] in filled], there) == []

    waiting = [name for name, p in pods.items() if not p["spec"].get("nodeName")]
    assert sorted(name for each in answer["unhelped"] for name in each["pods"]) == sorted(waiting)


def defragment(objects, *flags):
    result = run_berth("plan", "--defragment", "-f", "-", "-o", "json", *flags, stdin=objects)
    answer = result.json()
    assert result.returncode == (0 if all(p["node"] for p in answer["pods"]) else 1)
    audit_steps(objects, answer)
    return answer
