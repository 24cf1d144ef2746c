"""What `berth why` says blocks a pod, and the fixes that it offers."""

import copy
import shlex

import pytest

from tests.cli.offline import (
    REQUIRED,
    ZONE,
    complaint,
    feasible,
    holder,
    node_term,
    owned,
    pod_term,
    resource,
    running,
    spread,
    stored,
    why,
    workload,
)
from tests.support import node, pod, run_berth

SPOT = {"key": "spot", "value": "yes", "effect": "NoSchedule"}


def counted(name, gpus, **fields):
    return node(name, gpus=gpus, inventory=False, **fields)


def verdict(objects):
    (only,) = why(objects).values()
    return only


def summaries(objects):
    return [fix["summary"] for fix in verdict(objects)["fixes"]]


def merged(target, patch):
    """A strategic merge, for lists whose items have a name or a topology key."""
    for key, value in patch.items():
        if value is None:
            target.pop(key, None)
        elif isinstance(value, dict):
            merged(target.setdefault(key, {}), value)
        elif key in ("containers", "topologySpreadConstraints"):
            by = "name" if key == "containers" else "topologyKey"
            for item in value:
                merged(next(known for known in target[key] if known[by] == item[by]), item)
        else:
            target[key] = value
    return target


def test_every_blocker_is_named_with_its_arithmetic_and_holders():
    host = counted("n", 4, cpu=8, unschedulable=True, taints=[SPOT], labels={"pool": "a"})
    residents = [pod("big", gpus=2, cpu=7, node="n"), pod("small", gpus=1, node="n")]
    subject = pod("p", gpus=2, cpu=2, nodeSelector={"pool": "b"})
    (group,) = verdict([host, *residents, subject])["blockers"]
    assert group["reasons"] == [
        "the node is cordoned",
        "taint spot=yes:NoSchedule is not tolerated",
        "nodeSelector wants pool=b; the node has pool=a",
        "cpu: asked 2, free 1 of 8; held by default/big (7)",
        "nvidia.com/gpu: asked 2, free 1 of 4; held by default/big (2), default/small (1)",
    ]


def test_the_holders_of_a_shared_card_are_named_with_their_shares():
    objects = [node("n", gpus=1), holder("chat", "n", 0, mib=30000), pod("p", gpumem=20000)]
    ((reason,),) = (group["reasons"] for group in verdict(objects)["blockers"])
    assert all(word in reason for word in ("20000", "10960", "default/chat (1 x 30000 MiB"))


def test_finished_pods_and_pods_on_nodes_that_are_gone_hold_nothing():
    others = [pod("done", gpus=1, node="n", phase="Succeeded"), pod("lost", gpus=1, node="gone")]
    assert feasible([counted("n", 1), *others, pod("p", gpus=1)]) == ["n"]


def test_nodes_are_grouped_by_what_blocks_them_closest_first():
    nodes = [node("cpu-1"), node("cpu-2"), *(counted(f"t{i}", 1, taints=[SPOT]) for i in range(3))]
    groups = verdict([*nodes, pod("p", gpus=1)])["blockers"]
    assert [(g["nodeCount"], g["nodes"]) for g in groups] == [
        (3, ["t0", "t1", "t2"]),
        (2, ["cpu-1", "cpu-2"]),
    ]


@pytest.mark.parametrize("cpu", [1, 40])
def test_one_screen_on_5000_nodes_that_all_differ(cpu):
    def odd(i):
        taints = [{"key": f"team-{i % 700}", "effect": "NoSchedule"}] * (i % 11 > 0)
        return counted(f"n{i}", i % 5, cpu=1 + i % 37, taints=taints, unschedulable=i % 13 == 0)

    objects = [*map(odd, range(5000)), stored(pod("p", gpus=2, cpu=cpu))]
    assert len(run_berth("why", "-f", "-", stdin=objects).stdout.splitlines()) <= 35


def test_replicas_get_one_answer():
    objects = [node("n"), *running(workload("Deployment", "web", pod("", gpus=1)), [None] * 40)]
    text = run_berth("why", "deployment/web", "-f", "-", stdin=objects).stdout
    assert text.count("fits on no node") == 1 and "(and 39 more like it)" in text


# The cluster, the pod's fields, and the best fix.
PATCHES = {
    "toleration": (
        [counted("n", 1, taints=[SPOT])],
        {"gpus": 1, "tolerations": [{"key": "kept", "operator": "Exists"}]},
        "Tolerate the taint spot=yes:NoSchedule.",
    ),
    "misspelt value": (
        [node("a", labels={"gpu": "tesla-t4"}), node("n", labels={"gpu": "nvidia-a100"})],
        {"nodeSelector": {"gpu": "nvidia-a1000"}},
        "Change the selector gpu=nvidia-a1000, which no node has: did you mean gpu=nvidia-a100?",
    ),
    "the nearer of two values": (
        [node("a", labels={"pool": "a100"}), node("n", labels={"pool": "h100"})],
        {"nodeSelector": {"pool": "h1000"}},
        "Change the selector pool=h1000, which no node has: did you mean pool=h100?",
    ),
    "misspelt key": (
        [node("n", labels={"accelerator": "l4"})],
        {"nodeSelector": {"acelerator": "l4"}},
        "Change the selector acelerator=l4, which no node has: did you mean accelerator=l4?",
    ),
    "node affinity": (
        [node("n", labels={ZONE: "eu-1a"})],
        {
            "affinity": {
                "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [node_term(ZONE, "In", "eu-1c")]}}
            }
        },
        f"Change the selector {ZONE}=eu-1c, which no node has: did you mean {ZONE}=eu-1a?",
    ),
    "fewer cards": ([counted("n", 4)], {"gpus": 6}, "Lower nvidia.com/gpu from 6 to 4."),
    "less memory": (
        [node("n", memory="60Gi")],
        {"memory": "64Gi"},
        "Lower memory from 64Gi to 60Gi.",
    ),
    "smaller share": (
        [node("n", gpus=1), holder("other", "n", 0, mib=30000)],
        {"gpumem": 12000},
        "Lower nvidia.com/gpumem from 12000 to 10960.",
    ),
    "another name": (
        [node("n", allocatable={"nvidia.com/gpu.shared": 4})],
        {"gpus": 1},
        "Ask for nvidia.com/gpu.shared in place of nvidia.com/gpu.",
    ),
    "whole cards": ([counted("n", 1)], {"gpumem": 1000}, "Ask for whole cards, not shares."),
    "anti-affinity": (
        [node("n"), pod("other", node="n", labels={"app": "db"})],
        {"affinity": {"podAntiAffinity": {REQUIRED: [pod_term("db")]}}},
        "Make its pod anti-affinity preferred, not required.",
    ),
    "spread": (
        [node("n")],
        {"topologySpreadConstraints": spread("p")},
        f"Spread over {ZONE} with ScheduleAnyway.",
    ),
    "two at once": (
        [counted("n", 2, taints=[SPOT])],
        {"gpus": 3},
        "Tolerate the taint spot=yes:NoSchedule; lower nvidia.com/gpu from 3 to 2.",
    ),
}


@pytest.mark.parametrize(("cluster", "fields", "summary"), PATCHES.values(), ids=PATCHES)
def test_the_patch_of_a_fix_makes_the_pod_fit(cluster, fields, summary):
    subject = stored(pod("p", **fields))
    fix = verdict([*cluster, subject])["fixes"][0]
    assert (fix["summary"], fix["node"]) == (summary, "n")
    assert "n" in feasible([*cluster, merged(copy.deepcopy(subject), fix["patch"])])


def test_a_toleration_is_added_to_those_that_the_pod_has():
    cluster, fields, _ = PATCHES["toleration"]
    (fix,) = verdict([*cluster, stored(pod("p", **fields))])["fixes"]
    assert [each["key"] for each in fix["patch"]["spec"]["tolerations"]] == ["kept", "spot"]


def test_uncordoning():
    (fix,) = verdict([node("n", unschedulable=True), pod("p")])["fixes"]
    assert (fix["commands"], fix["patch"]) == (["kubectl uncordon n"], None)


@pytest.mark.parametrize(
    "host",
    [
        node("n", taints=[SPOT]),
        node("n", unschedulable=True),
        counted("n", 1, taints=[{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]),
    ],
    ids=["toleration", "uncordon", "node is down"],
)
def test_a_change_that_would_not_be_enough_is_not_offered(host):
    assert summaries([host, pod("p", gpus=1)]) == []


def fragmented(mover):
    big = pod("big", gpus=3, node="b")
    return [counted("a", 4), counted("b", 4), big, mover, pod("p", gpus=4)]


def test_which_pod_to_move():
    mover = owned(pod("small", gpus=1, node="a"), "ReplicaSet", "small")
    fix = verdict(fragmented(mover))["fixes"][0]
    assert (fix["summary"], fix["node"]) == ("Move default/small to b.", "a")
    assert fix["commands"] == [
        "kubectl cordon a",
        "kubectl delete pod small -n default",
        "kubectl uncordon a",
    ]


@pytest.mark.parametrize("hindrance", ["no controller", "nowhere to go", "budget"])
def test_a_pod_that_could_not_move_is_left_alone(hindrance):
    pinned = {"kubernetes.io/hostname": "a"} if hindrance == "nowhere to go" else {}
    mover = pod("small", gpus=1, node="a", labels={"app": "small"}, nodeSelector=pinned)
    objects = fragmented(mover if hindrance == "no controller" else owned(mover, "ReplicaSet", "r"))
    if hindrance == "budget":
        spec = {"maxUnavailable": 0, "selector": {"matchLabels": {"app": "small"}}}
        objects.append(resource("policy/v1", "PodDisruptionBudget", "b", "default", spec=spec))
    assert summaries(objects) == ["Lower nvidia.com/gpu from 4 to 3."]


@pytest.mark.parametrize(
    ("kind", "verbs"),
    [("StatefulSet", ["patch", "delete"]), ("DaemonSet", ["patch"]), ("Job", ["patch"])],
)
def test_the_command_changes_the_owner(kind, verbs):
    owner = stored(workload(kind, "w", pod("", cpu=70)))
    objects = [node("n"), owner, stored(owned(pod("w-0", cpu=70), kind, "w")), pod("other", cpu=70)]
    answer = why(objects, f"{kind.lower()}/w")
    assert list(answer) == ["w-0"]
    commands = [shlex.split(command) for command in answer["w-0"]["fixes"][0]["commands"]]
    assert [command[1] for command in commands] == verbs
    assert commands[0][2:6] == [kind.lower(), "w", "-n", "default"]


def test_a_pod_group_that_is_short():
    version = "scheduling.volcano.sh/v1beta1"
    group = resource(version, "PodGroup", "g", "default", spec={"minMember": 3})
    marks = {"scheduling.k8s.io/group-name": "g"}
    member = {"gpus": 2, "annotations": marks, "schedulerName": "volcano"}
    objects = [counted("n", 4), group, *(pod(f"m{i}", **member) for i in range(3)), pod("other")]
    result = run_berth("why", "podgroup/g", "-f", "-", "-o", "json", stdin=objects)
    assert result.returncode == 1
    assert [each["name"] for each in result.json()["pods"]] == ["m0", "m1", "m2"]
    assert "needs 3 pods at once, and only 2 fit together" in result.json()["pods"][0]["gang"]


def test_a_workload_whose_pods_are_never_made():
    deployment, replicas, _ = running(workload("Deployment", "web"), [None])
    failure = {"type": "ReplicaFailure", "status": "True", "message": "exceeded quota: gpus"}
    objects = [node("n"), deployment, replicas | {"status": {"conditions": [failure]}}]
    result = run_berth("why", "deploy/web", "-f", "-", "-o", "json", stdin=objects)
    assert result.returncode == 1
    assert result.json()["holdups"] == [
        {
            "object": "Deployment/default/web",
            "message": "its pods are not being made: exceeded quota: gpus",
        }
    ]


def test_a_misspelt_subject():
    objects = [node("n"), *running(workload("Deployment", "trainer"), ["n"])]
    line = complaint("why", "deployment/trianer", "-f", "-", stdin=objects)
    assert line.endswith("did you mean trainer?")


@pytest.mark.parametrize("name", ["a b", "it's", "$(echo x)", "a;b|c", "*", "--all"])
def test_a_name_stays_one_word_in_a_command(name):
    (fix,) = verdict([node(name, unschedulable=True), pod("p")])["fixes"]
    (command,) = fix["commands"]
    word = f"node/{name}" if name.startswith("-") else name
    assert shlex.split(command) == ["kubectl", "uncordon", word]
    assert command.endswith("'") or name == "--all"
