"""`berth plan --defragment`, on hand-made clusters. Cards have 40,960 MiB."""

import json
import subprocess

import pytest

from tests.cli.defragment import budget, defragment, replica
from tests.cli.offline import (
    REQUIRED,
    ZONE,
    cards,
    complaint,
    created,
    holder,
    node_term,
    owned,
    pod_term,
    resource,
    running,
    stored,
    with_metadata,
    workload,
)
from tests.support import dra
from tests.support.berth import run_berth
from tests.support.objects import node, pod
from tests.support.queues import member, pod_group, task, task_group

QUARTER, HALF = 10240, 20480
SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"
RACK = "example.com/rack"


def moves(objects, *flags):
    return {move["name"]: move["to"] for move in defragment(objects, *flags)["moves"]}


def starts(answer):
    return [[start["name"] for start in step["starts"]] for step in answer["steps"]]


def stalemate(objects, *flags):
    answer = defragment(objects, *flags)
    (only,) = answer["unhelped"]
    assert answer["moves"] == []
    return only


def in_the_way(objects, *flags):
    return {each["name"]: each["reason"] for each in stalemate(objects, *flags)["inTheWay"]}


def two_halves(mover, *more):
    """Only the going of `mover`, from a to b, would free a node."""
    nodes = [node("a", gpus=2), node("b", gpus=2)]
    return [*nodes, mover, holder("y", "b", 0), pod("w", gpus=2), *more]


def x(**fields):
    return replica("x", "a", 0, **fields)


def test_the_answer_only_adds_to_the_plan():
    objects = two_halves(x())
    answer = defragment(objects)
    plain = run_berth("plan", "-f", "-", "-o", "json", stdin=objects).json()
    assert {name: answer[name] for name in plain} == plain
    assert answer.keys() - plain.keys() == {"moves", "steps", "unhelped"}
    ((move,), (step,)) = answer["moves"], answer["steps"]
    assert (move["name"], move["from"], move["to"], cards(move)) == ("x", "a", "b", [1])
    assert [(s["name"], s["node"], cards(s)) for s in step["starts"]] == [("w", "a", [0, 1])]
    assert step["proven"]


def test_the_text():
    result = run_berth("plan", "--defragment", "-f", "-", stdin=two_halves(x(), pod("z", gpus=3)))
    lines = [line for line in result.stdout.splitlines() if line and "/eviction" not in line]
    assert lines[lines.index("Step 1: move 1 pod") + 1 :] == [
        "  move default/x from a (card 0), likely to b (card 1)",
        "  then default/w starts on a (cards 0,1)",
        "    kubectl cordon a",
        "    kubectl uncordon a",
        "Not helped by moves:",
        "  default/z",
        "    The cluster is full: it needs 3 GPUs, and all nodes together have 0 GPUs free.",
        "Moving 1 pod would let 1 of 2 waiting start. A pod that moves starts again.",
    ]
    assert "the input has no PodDisruptionBudgets" in result.stderr


def test_nothing_moves_if_all_fit():
    result = run_berth("plan", "--defragment", "-f", "-", stdin=[node("a"), pod("w")])
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "No pod needs to move.")


def test_one_large_pod_moves_rather_than_two_small():
    nodes = [node(name, gpus=1) for name in "abc"]
    small = [replica(f"s{i}", "a", 0, mib=1024) for i in range(2)]
    pods = [*small, replica("large", "b", 0, mib=HALF), holder("y", "c", 0, mib=1024)]
    assert list(moves([*nodes, *pods, pod("w", gpus=1)])) == ["large"]


def test_a_pod_moves_to_another_card_of_its_node():
    pods = [replica("x", "a", 0, mib=HALF), holder("y", "a", 1, mib=HALF), pod("w", gpus=1)]
    (move,) = defragment([node("a", gpus=2), *pods])["moves"]
    assert (move["to"], cards(move)) == ("a", [1])


def test_a_second_pod_moves_to_make_room_for_the_first():
    nodes = [node(name, gpus=1) for name in "abc"]
    on_b = [holder("y", "b", 0, mib=HALF), replica("small", "b", 0, mib=QUARTER)]
    others = [holder("z", "c", 0, mib=3 * QUARTER), pod("w", gpumem=4 * QUARTER - 1)]
    objects = [*nodes, x(mib=HALF), *on_b, *others]
    assert moves(objects) == {"x": "b", "small": "c"}


def test_a_replacement_must_not_lose_its_room_to_another_waiting_pod():
    nodes = [node("a", gpus=2, cpu=4), node("b", gpus=1, cpu=1)]
    pods = [x(mib=HALF, cpu=3), holder("y", "a", 1, mib=HALF), pod("w", gpus=1, cpu=1)]
    pods += [holder("z", "b", 0, mib=1)]
    assert moves([*nodes, *pods]) == {"x": "a"}
    rival = created(pod("rival", gpumem=1, cpu=2), 0)
    assert moves([*nodes, *pods, rival]) == {}


def test_a_replacement_must_not_preempt_while_it_waits():
    nodes = [node("a", gpus=2), node("b", gpus=1)]
    high = {"priority": 10}
    pods = [x(mib=HALF, **high), holder("y", "a", 1, mib=HALF, **high), holder("low", "b", 0)]
    objects = [*nodes, *pods, pod("w", gpus=1, preemptionPolicy="Never", **high)]
    assert moves(objects) == {}
    assert moves(objects, "--preemption=off") == {"x": "a"}


def four_halves(**fields):
    nodes = [node(name, gpus=2) for name in "abcd"]
    return [*nodes, *(replica(f"on-{name}", name, 0, **fields) for name in "abcd")]


def test_moves_accumulate_in_the_order_of_the_queue():
    waiting = [created(pod(name, gpus=2), minute) for minute, name in enumerate("zyx")]
    answer = defragment([*four_halves(), *waiting])
    assert starts(answer) == [["z"], ["y"]] and len(answer["moves"]) == 2
    assert answer["unhelped"][0]["pods"] == ["default/x"]


@pytest.mark.parametrize("allowed", [0, 1, 2])
def test_a_budget_holds_for_the_whole_plan(allowed):
    objects = [*four_halves(labels={"app": "web"}), budget("web", allowed, app="web")]
    answer = defragment([*objects, pod("v", gpus=2), pod("w", gpus=2)])
    assert len(answer["moves"]) == allowed
    reasons = [pod["reason"] for each in answer["unhelped"] for pod in each["inTheWay"]]
    kept = "is kept by PodDisruptionBudget default/web, which allows no further eviction"
    assert reasons == [kept] * (allowed < 2)


def test_what_the_plan_evicts_counts_against_a_budget():
    web = {"labels": {"app": "web"}}
    victim = [node("c", cpu=100), pod("victim", node="c", cpu=100, priority=-1, **web)]
    objects = two_halves(x(**web), *victim, budget("web", 1, app="web"))
    assert moves(objects) == {"x": "b"}
    assert moves([*objects, pod("urgent", cpu=100)]) == {}


@pytest.mark.parametrize("state", ["forbidden", "partial"])
def test_budgets_that_were_not_read_are_not_none(state):
    unread = {"poddisruptionbudgets.policy": state}
    header = {"apiVersion": "berth.dev/v1alpha1", "kind": "Dump", "resources": unread}
    header |= {"namespace": "other"}
    assert "could not be read" in in_the_way(two_halves(x(), header))["x"]


def job(name="x", failed=0, **spec):
    return stored(workload("Job", name, **spec)) | {"status": {"failed": failed}}


SCRATCH = {"volumes": [{"name": "scratch", "emptyDir": {}}]}
PINNED = workload("ReplicaSet", "x", pod("", node="a"))
ANCHORS = {
    "no controller": [holder("x", "a", 0)],
    "DaemonSet": [x(kind="DaemonSet")],
    "static pod": [x(kind="Node")],
    "terminating": [with_metadata(x(), deletionTimestamp="2025-01-01T00:00:00Z")],
    "system-critical": [x(priority=2000000000)],
    "gang g": [member(x(), "g"), member(pod("peer", node="b"), "g"), pod_group("g", 2)],
    SAFE: [x(annotations={SAFE: "false"})],
    "do-not-disrupt": [x(annotations={"karpenter.sh/do-not-disrupt": "true"})],
    "not to be preempted": [x(annotations={"volcano.sh/preemptable": "false"})],
    "named in its template": [x(), stored(PINNED)],
    "two disruption budgets": [x(), budget("one", 1), budget("two", 1)],
    "progress in Job x": [x(kind="Job")],
    "progress in Workflow x": [x(kind="Workflow")],
    "volume scratch": [x(**SCRATCH)],
    "no other node": [x(nodeSelector={"kubernetes.io/hostname": "a"})],
}


@pytest.mark.parametrize("reason", ANCHORS)
def test_what_stays_is_named(reason):
    assert reason in in_the_way(two_halves(*ANCHORS[reason]))["x"]


IGNORE = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
MOVABLE = {
    "a Job, if allowed": ([x(kind="Job"), job()], "--move-jobs"),
    "a Job that ignores evictions": (
        [x(kind="Job"), job(backoffLimit=0, podFailurePolicy={"rules": [IGNORE]})],
        "--move-jobs",
    ),
    "local data, if allowed": ([x(**SCRATCH)], "--move-local-data"),
    "a pod that says so": ([x(kind="Job", annotations={SAFE: "true"}, **SCRATCH)],),
    "a volume that it gives up": (
        [x(annotations={f"{SAFE}-local-volumes": "scratch"}, **SCRATCH)],
    ),
    "shared memory": ([x(volumes=[{"name": "shm", "emptyDir": {"medium": "Memory"}}])],),
    "a gang of one": ([member(x(), "g"), pod_group("g", 1)],),
}


@pytest.mark.parametrize("case", MOVABLE)
def test_what_may_move(case):
    objects, *flags = MOVABLE[case]
    assert moves(two_halves(*objects), *flags) == {"x": "b"}


def test_a_job_is_not_made_to_fail():
    objects = two_halves(x(kind="Job"), job(backoffLimit=2, failed=2))
    assert "the backoffLimit of Job default/x" in in_the_way(objects, "--move-jobs")["x"]


@pytest.mark.parametrize(("nodes", "expected"), [("a", {}), ("ab", {"x": "b"})])
def test_a_volume_keeps_its_pod_where_it_can_be_reached(nodes, expected):
    terms = [node_term("kubernetes.io/hostname", "In", *nodes)]
    reach = {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}
    volume = resource("v1", "PersistentVolume", "pv", spec=reach)
    claim = resource("v1", "PersistentVolumeClaim", "data", "default", spec={"volumeName": "pv"})
    mover = x(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    assert moves(two_halves(mover, volume, claim)) == expected


def test_a_pod_moves_for_a_rule_and_not_only_for_room():
    apart = {"affinity": {"podAntiAffinity": {REQUIRED: [pod_term("web")]}}}
    objects = [node("a", gpus=1), node("b"), replica("x", "a", labels={"app": "web"})]
    assert moves([*objects, pod("w", gpus=1, **apart)]) == {"x": "b"}


@pytest.mark.parametrize("idle", [1, 20])
def test_a_rule_that_reaches_other_nodes_is_met_or_else_nothing_is_proven(idle):
    apart = {"affinity": {"podAntiAffinity": {REQUIRED: [pod_term("web", ZONE)]}}}
    nodes = [node("a", gpus=1, labels={ZONE: "1"}), node("b", labels={ZONE: "1"}), node("c")]
    pods = [*(replica(f"idle{i}", "a") for i in range(idle)), pod("w", gpus=1, **apart)]
    mover = replica("x", "b", labels={"app": "web"}, nodeSelector={"kubernetes.io/hostname": "c"})
    if idle == 1:
        assert moves([*nodes, *pods, mover]) == {"x": "c"}
    else:
        assert not stalemate([*nodes, *pods, mover])["proven"]


def test_a_pod_gets_new_devices_from_its_template():
    def user(name, where):
        claim = dra.claim(f"{name}-gpu", dra.ask()) | {"status": dra.allocated(where, "gpu-0")}
        return [dra.user(name, template="one", node=where), claim]

    slices = [dra.device_slice(name, dra.gpus(2)) for name in "ab"]
    templates = [dra.template("one", dra.ask()), dra.template("two", dra.ask(2))]
    (mover, claim), waiting = user("x", "a"), dra.user("w", template="two")
    objects = [node("a"), node("b"), dra.device_class(), *slices, *templates, *user("y", "b")]
    assert moves([*objects, owned(mover, "ReplicaSet", "x"), claim, waiting]) == {"x": "b"}


def gang(size, minimum=None, **fields):
    members = [member(pod(f"g{i}", gpus=2, **fields), "g") for i in range(size)]
    return [pod_group("g", minimum or size), *members]


def test_a_gang_gets_all_its_room_in_one_step_or_none():
    answer = defragment([*four_halves(), *gang(2)])
    assert starts(answer) == [["g0", "g1"]] and len(answer["moves"]) == 2
    kept = [*four_halves(labels={"app": "web"}), budget("web", 1, app="web"), *gang(2)]
    assert stalemate(kept)["pods"] == ["default/g0", "default/g1"]


def test_members_beyond_the_minimum_come_after():
    assert starts(defragment([*four_halves(), *gang(3, 1)])) == [["g0"], ["g1"]]


def test_task_groups_get_room_for_members_yet_to_come():
    declared = task_group("worker", 2, gpus=2)
    answer = defragment([*four_halves(), task(pod("first", gpus=2), "app", "worker", declared)])
    assert starts(answer) == [["first"]] and len(answer["moves"]) == 2


def test_a_gang_is_given_room_within_one_rack():
    racks = {"a": "1", "b": "2", "c": "2", "d": "3"}
    nodes = [node(name, gpus=2, labels={RACK: rack}) for name, rack in racks.items()]
    pods = [replica(f"on-{name}", name, 0) for name in "abcd"]
    together = gang(2, annotations={"berth.dev/required-topology": RACK})
    assert sorted(moves([*nodes, *pods, *together])) == ["on-b", "on-c"]


@pytest.mark.parametrize(
    ("waiting", "message"),
    [
        (pod("w", gpus=1, cpu=100), "No node could hold it, even if empty."),
        (pod("w", nodeSelector={"no": "such"}), "No node could hold it, even if empty."),
        (pod("w", schedulingGates=[{"name": "later"}]), "It does not wait for room."),
        (pod("w", cpu=300), "The cluster is full: it needs 300 of cpu, and all nodes together"),
    ],
)
def test_why_nothing_helps(waiting, message):
    found = stalemate([*four_halves(), waiting])
    assert found["message"].startswith(message) and found["proven"]


def test_a_quota_is_not_lifted_by_moves():
    hard = {"hard": {"limits.nvidia.com/gpumem": str(5 * 40960)}}
    quota = resource("v1", "ResourceQuota", "gpus", "default", spec=hard)
    assert "quota" in stalemate([*four_halves(), quota, pod("w", gpus=2)])["message"]


def test_a_search_that_is_cut_short_says_so():
    """There is a card free in all, in pieces that are too small for any pod."""
    nodes = [node(f"n{i}", gpus=1, slots=20) for i in range(12)]
    pods = [
        replica(f"p{i}-{j}", f"n{i}", 0, mib=9000 + 10 * i + j) for i in range(12) for j in range(4)
    ]
    found = stalemate([*nodes, *pods, pod("w", gpus=1)], "--effort=1")
    assert not found["proven"] and found["message"].startswith("The search was not complete")


def test_an_answer_that_may_not_be_the_fewest_says_so():
    """Each node of one pod looks promising, but that pod has a place only once two more move."""
    lures = [node(f"n{i}", gpus=1) for i in range(12)]
    lures += [replica(f"p{i}", f"n{i}", 0, mib=3 * QUARTER + i) for i in range(12)]
    small = [replica(f"s{i}", "a", 0, mib=QUARTER // 2) for i in range(4)]
    objects = [node("a", gpus=1), *lures, *small, pod("w", gpus=1)]
    result = run_berth("plan", "--defragment", "--effort=1", "-f", "-", stdin=objects)
    assert "Step 1: move 3 pods (not proven to be the fewest)" in result.stdout


def test_a_rollout_is_still_played():
    old = workload("Deployment", "web", pod("", cpu=1), replicas=1)
    new = workload("Deployment", "web", pod("", cpu=2), replicas=1)
    objects = [node("a"), *running(old, ["a"]), new]
    answer = run_berth("plan", "--defragment", "-f", "-", "-o", "json", stdin=objects).json()
    assert [rollout["outcome"] for rollout in answer["rollouts"]] == ["completes"]


def test_names_stay_text_in_the_commands(tmp_path):
    name = "x'; echo $(id)?a=b,c"
    (step,) = defragment(two_halves(stored(replica(name, "a", 0))))["steps"]
    kubectl = 'kubectl() { printf "%s\\n" "$@"; [ "$1" != create ] || { cat; echo; }; }'
    script = "\n".join([kubectl, *step["commands"]])
    done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, cwd=tmp_path)
    words = done.stdout.splitlines()
    path = "/api/v1/namespaces/default/pods/x%27%3B%20echo%20%24%28id%29%3Fa%3Db%2Cc/eviction"
    assert words[:7] == ["cordon", "a", "create", "--raw", path, "-f", "-"]
    eviction = json.loads(words[7])
    assert eviction["metadata"] == {"name": name}
    assert eviction["deleteOptions"] == {"preconditions": {"uid": f"uid-{name}"}}


def test_a_node_that_was_cordoned_stays_so():
    objects = two_halves(x())
    objects[0] = node("a", gpus=2, unschedulable=True)
    objects[-1] = pod("w", gpus=2, tolerations=[{"operator": "Exists"}])
    (step,) = defragment(objects)["steps"]
    assert len(step["commands"]) == 1 and "/eviction" in step["commands"][0]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--defragment", "--one-by-one"], "cannot go with --defragment"),
        (["--move-jobs"], "need --defragment"),
        (["--effort=5"], "need --defragment"),
        (["--defragment", "--effort=0"], "--effort"),
    ],
)
def test_flags_that_make_no_sense(flags, expected):
    assert expected in complaint("plan", "-f", "-", *flags, stdin=[node("a")])
