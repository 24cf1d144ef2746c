"""Queues, from files: limits, order, reclaim and reservations."""

import pytest

from tests.cli.offline import complaint, created, holder, owned, placed, plan, resource, stored, why
from tests.support.berth import run_berth
from tests.support.objects import node, pod
from tests.support.queues import (
    GPU,
    YUNIKORN,
    annotated,
    config,
    labelled,
    queue,
    queue_file,
    queued,
    queues,
    submitted_by,
)


def asking(path, count, prefix=None, gpus=1, **fields):
    name = prefix or path.rpartition(".")[2]
    return [queued(pod(f"{name}{i}", gpus=gpus, **fields), path) for i in range(count)]


def holding(path, node_name, indexes, **fields):
    name = path.rpartition(".")[2]
    return [
        queued(holder(f"{name}-{node_name}-{i}", node_name, i, **fields), path) for i in indexes
    ]


def winners(objects, *flags):
    return sorted(name for name, where in placed(objects, *flags).items() if where)


def evicted(objects, *flags):
    return sorted(victim for p in plan(objects, *flags).values() for victim in p["evicts"])


def test_a_queue_stops_at_its_max_and_says_so():
    result = plan([node("n", gpus=8), queues(queue("a", most=2)), *asking("a", 4)])
    assert [p["node"] for p in result.values()] == ["n", "n", None, None]
    assert result["a3"]["message"] == (
        "queue root.a has too little nvidia.com/gpu (asked 1, used 2, max 2). "
        "It is number 2 in line in root.a."
    )


def test_a_parent_caps_its_children_together():
    tree = queues(queue("p", queue("a"), queue("b"), most=3))
    assert len(winners([node("n", gpus=8), tree, *asking("p.a", 3), *asking("p.b", 3)])) == 3


@pytest.mark.parametrize(
    "share, fit",
    [({"gpumem": 10240}, 4), ({"gpumem_percentage": 50}, 2), ({"gpumem": 1, "gpucores": 20}, 5)],
)
def test_a_share_counts_as_its_fraction_of_a_card(share, fit):
    objects = [node("n", gpus=8), queues(queue("a", most=1)), *asking("a", 8, **share)]
    assert len(winners(objects)) == fit


def test_a_share_goes_to_the_card_on_which_its_queue_can_afford_it():
    nodes = [node("small", gpus=1, memory_mib=16384), node("large", gpus=1, memory_mib=81920)]
    objects = [*nodes, queues(queue("a", most=0.25)), *asking("a", 1, gpumem=16000)]
    assert placed(objects) == {"a0": "large"}


@pytest.mark.parametrize("most, fit", [({"vcore": 5}, 2), ({"memory": "3Gi"}, 3), ({"pods": 1}, 1)])
def test_any_resource_can_be_capped(most, fit):
    pods = asking("a", 4, gpus=None, cpu=2, memory="1Gi")
    assert len(winners([node("n"), queues(queue("a", most=most)), *pods])) == fit


def test_maxapplications_counts_applications_and_not_pods():
    pods = [labelled(p, {"applicationId": app}) for app in "xy" for p in asking("a", 2, app)]
    result = plan([node("n", gpus=8), queues(queue("a", maxapplications=1)), *pods])
    assert [name for name, p in result.items() if p["node"]] == ["x0", "x1"]
    assert "allows no more applications (running 1, max 1)" in result["y0"]["message"]


@pytest.mark.parametrize("flags, fit", [((), 2), (("--migrating-from", "yunikorn"), 0)])
def test_other_schedulers_count_only_during_a_migration(flags, fit):
    theirs = holding("a", "n", range(2), schedulerName="yunikorn")
    objects = [node("n", gpus=8), queues(queue("a", most=2)), *theirs, *asking("a", 3)]
    assert len(winners(objects, *flags)) == fit


def test_with_no_file_namespaces_share_fairly():
    early = [created(pod(f"a{i}", gpus=1, namespace="a"), 0) for i in range(8)]
    late = [created(pod(f"b{i}", gpus=1, namespace="b"), 1) for i in range(8)]
    assert winners([node("n", gpus=4), *early, *late]) == ["a0", "a1", "b0", "b1"]


def test_a_namespace_annotation_caps_its_queue():
    quota = {YUNIKORN + "namespace.quota": f'{{"{GPU}": "1"}}'}
    space = annotated(resource("v1", "Namespace", "default"), quota)
    assert winners([node("n", gpus=4), space, pod("p", gpus=1), pod("q", gpus=1)]) == ["p"]


def test_idle_cards_are_shared_in_proportion_to_guarantees():
    tree = queues(queue("a", guaranteed=3), queue("b", guaranteed=1))
    names = winners([node("n", gpus=8), tree, *asking("a", 8), *asking("b", 8)])
    assert [name[0] for name in names] == list("aaaaaabb")


@pytest.mark.parametrize(
    "properties, winner",
    [({}, "b0"), ({"priority.offset": "-200"}, "a0"), ({"priority.policy": "fence"}, "a0")],
)
def test_offsets_and_fences_change_a_queues_priority(properties, winner):
    tree = queues(queue("a"), queue("b", properties=properties))
    pods = [*asking("a", 1, priority=10), *asking("b", 1, priority=100)]
    assert winners([node("n", gpus=1), tree, *pods]) == [winner]


@pytest.mark.parametrize(
    "policy, expected", [("fifo", ["x0", "x1", "x2", "x3"]), ("fair", ["x0", "x1", "y0", "y1"])]
)
def test_a_leaf_sorts_its_applications_by_its_policy(policy, expected):
    tree = queues(queue("a", properties={"application.sort.policy": policy}))
    pods = [labelled(p, {"applicationId": app}) for app in "xy" for p in asking("a", 4, app)]
    assert winners([node("n", gpus=4), tree, *pods]) == expected


def test_a_leaf_can_ignore_priority():
    tree = queues(queue("a", properties={"application.sort.priority": "disabled"}))
    pods = [created(*asking("a", 1, "old"), 0), created(*asking("a", 1, "new", priority=9), 1)]
    assert winners([node("n", gpus=1), tree, *pods]) == ["old0"]


def test_an_acl_and_a_missing_queue_say_why_they_refuse():
    tree = queues(queue("a", submitacl="ann"), submitacl="")
    ann, bob = (submitted_by(*asking("a", 1, user), user) for user in ("ann", "bob"))
    result = plan([node("n", gpus=8), tree, ann, bob, *asking("typo", 1)])
    assert result["ann0"]["node"] == "n"
    assert "the user bob may not submit to root.a" in result["bob0"]["message"]
    assert "there is no queue root.typo" in result["typo0"]["message"]


def test_limits_hold_each_user_and_each_group():
    limits = [
        {"users": ["*"], "maxresources": {GPU: 2}},
        {"groups": ["lab"], "maxresources": {GPU: 3}},
    ]
    pods = [submitted_by(p, user, "lab") for user in ("ann", "bob") for p in asking("a", 3, user)]
    result = plan([node("n", gpus=8), queues(queue("a", limits=limits)), *pods])
    assert [name for name, p in result.items() if p["node"]] == ["ann0", "ann1", "bob0"]
    assert "the limit of the user ann in queue root.a" in result["ann2"]["message"]
    assert "the limit of the group lab in queue root.a" in result["bob1"]["message"]


def test_berths_file_comes_before_yunikorns():
    theirs = config(queue_file(queue("a", most=1)), "yunikorn-configs", "anywhere")
    objects = [node("n", gpus=8), theirs, *asking("a", 4)]
    assert len(winners(objects)) == 1
    assert len(winners([*objects, queues(queue("a", most=3))])) == 3


def test_a_bad_file_names_its_line():
    bad = config("partitions:\n- name: default\n  queues:\n  - name: root\n    submitacls: '*'\n")
    assert "line 5" in complaint("plan", "-f", "-", stdin=[node("n"), bad])
    assert "line 5" in plan([node("n"), stored(bad), pod("p")])["p"]["message"]


def test_why_gives_the_numbers_and_the_place_in_line():
    objects = [node("n", gpus=8), queues(queue("a", most=2)), *holding("a", "n", range(2))]
    verdict = why([*objects, *asking("a", 3)])["a2"]
    assert verdict["feasibleNodes"] == []
    assert verdict["message"].endswith(
        "(asked 1, used 2, max 2). It is number 3 in line in root.a."
    )


def lent(a=None, b=None, **fields):
    """b holds all four cards, and is guaranteed half."""
    tree = queues(queue("a", **{"guaranteed": 2} | (a or {})), queue("b", guaranteed=2, **b or {}))
    return [node("n", gpus=4), tree, *holding("b", "n", range(4), **fields)]


def test_a_queue_takes_back_its_guarantee_and_no_more():
    objects = [*lent(), *asking("a", 4)]
    assert winners(objects) == ["a0", "a1"]
    assert len(evicted(objects)) == 2
    assert "preemption: fits on n without" in why(objects)["a0"]["message"]


@pytest.mark.parametrize(
    "objects",
    [
        lent(a={"guaranteed": None}),
        lent(a={"properties": {"preemption.policy": "fence"}}),
        lent(a={"properties": {"preemption.delay": "10m"}}),
        lent(b={"properties": {"preemption.policy": "disabled"}}),
        lent(priority=1),
        lent(schedulerName="default-scheduler"),
    ],
    ids=["no guarantee", "fence", "delay", "disabled", "higher priority", "another scheduler"],
)
def test_what_stops_reclaim(objects):
    assert evicted([*objects, *asking("a", 1)]) == []


def test_reclaim_never_breaks_a_disruption_budget():
    spec = {"selector": {"matchLabels": {YUNIKORN + "queue": "root.b"}}, "minAvailable": 3}
    budget = resource("policy/v1", "PodDisruptionBudget", "b", "default", spec=spec)
    assert len(evicted([*lent(), budget, *asking("a", 2)])) == 1


def test_a_higher_priority_does_not_take_a_queue_below_its_guarantee():
    assert len(evicted([*lent(), *asking("a", 4, priority=100)])) == 2


def test_a_pod_that_asks_to_be_spared_goes_last():
    *rest, last = lent()
    shy = [annotated(p, {YUNIKORN + "allow-preemption": "false"}) for p in (*rest[3:], last)]
    assert evicted([*rest[:3], *shy, *asking("a", 1)]) == ["default/b-n-0"]


def test_quota_is_reclaimed_under_a_full_parent_though_nodes_are_free():
    tree = queues(queue("p", queue("a", guaranteed=2), queue("b", guaranteed=2), most=4))
    nodes = [node(f"n{i}", gpus=8) for i in range(4)]
    borrowers = [p for i in range(4) for p in holding("p.b", f"n{i}", [0])]
    objects = [*nodes, tree, *borrowers, *asking("p.a", 1, gpus=2)]
    assert winners(objects) == ["a0"]
    assert len(evicted(objects)) == 2


def lasting(obj, minutes):
    return obj | {"spec": obj["spec"] | {"activeDeadlineSeconds": minutes * 60}}


def starving(wrap=lambda p: lasting(p, 30)):
    """Since minute 0, one card is taken and `big` wants all four."""
    running = wrap(created(holder("running", "n", 0), 0))
    running["status"] = {"startTime": running["metadata"]["creationTimestamp"]}
    return [node("n", gpus=4), running, created(pod("big", gpus=4), 1)]


@pytest.mark.parametrize("namespace", ["default", "other"])
def test_a_blocked_job_gathers_room_and_short_jobs_fill_in(namespace):
    def small(name):
        return created(pod(name, gpus=1, namespace=namespace), 10)

    objects = [
        *starving(),
        small("endless"),
        lasting(small("long"), 21),
        lasting(small("short"), 20),
    ]
    result = plan(objects)
    assert [name for name, p in result.items() if p["node"]] == ["short"]
    assert result["long"]["message"].endswith(
        "reservation: room on n is being gathered for default/big; "
        "a pod whose activeDeadlineSeconds ends it by 2025-01-01T00:30:00Z may use it."
    )
    assert len(winners(objects, "--reserve=false")) == 3


def test_nothing_fills_in_while_it_is_unknown_when_the_room_is_needed():
    assert winners([*starving(lambda p: p), lasting(created(pod("short", gpus=1), 10), 1)]) == []


def test_no_room_is_gathered_behind_a_service_or_against_a_higher_priority():
    small = created(pod("small", gpus=1), 10)
    assert winners([*starving(lambda p: owned(p, "ReplicaSet", "web")), small]) == ["small"]
    assert winners([*starving(), created(pod("urgent", gpus=1, priority=1), 10)]) == ["urgent"]


def test_a_job_that_lacks_quota_gathers_quota_and_leaves_nodes_alone():
    tree = queues(queue("a", most=4), queue("b"))
    big, small = created(*asking("a", 1, "big", gpus=4), 0), created(*asking("a", 1, "small"), 5)
    others = [created(p, 5) for p in asking("b", 7)]
    result = plan([node("n", gpus=8), tree, *holding("a", "n", [0]), big, small, *others])
    assert [name for name, p in result.items() if not p["node"]] == ["big0", "small0"]
    assert "used 1, kept for waiting jobs 4, max 4" in result["small0"]["message"]


def test_why_says_that_room_is_kept_from_a_pod_that_fits():
    small = [created(pod("endless", gpus=1), 10), lasting(created(pod("short", gpus=1), 10), 5)]
    verdicts = why([*starving(), *small])
    assert verdicts["endless"]["feasibleNodes"] == ["n"]
    assert "room on n is being gathered for default/big" in verdicts["endless"]["heldBack"]
    assert verdicts["short"]["heldBack"] == ""


@pytest.mark.parametrize(
    ("recorded", "fit"), [("root.a", 1), ("root", 2), ("root.a.x", 2), ("?", 2)]
)
def test_a_running_pod_stays_in_the_leaf_that_it_was_bound_in(recorded, fit):
    moved = annotated(*holding("b", "n", [0]), {"berth.dev/queue": recorded})
    tree = queues(queue("a", most=2), queue("b"))
    assert len(winners([node("n", gpus=8), tree, moved, *asking("a", 3)])) == fit


@pytest.mark.parametrize(
    ("tree", "cause", "evidence"),
    [
        (queues(queue("a", most=0)), "quota-exceeded", "(asked 1, used 0, max 0)"),
        (queues(queue("b")), "queue-rejected", "there is no queue root.a"),
        (config("partitions: 3"), "queue-rejected", "line 1"),
    ],
)
def test_doctor_blames_the_queue_file(tree, cause, evidence):
    objects = [node("n", gpus=1), stored(tree), *asking("a", 1)]
    (finding,) = run_berth("doctor", "-f", "-", "-o", "json", stdin=objects).json()["findings"]
    assert finding["cause"] == cause
    assert "ConfigMap/kube-system/berth-config" in finding["culprits"]
    assert evidence in " ".join(finding["evidence"])


def test_a_bare_queue_file_overrides_the_configmap(tmp_path):
    bare = tmp_path / "queues.yaml"
    bare.write_text(queue_file(queue("a", most=3)))
    objects = [node("n", gpus=8), queues(queue("a", most=1)), *asking("a", 4)]
    assert len(winners(objects, "-f", bare)) == 3

    bare.write_text("partitions:\n- name: default\n  queus: []\n")
    assert "queues.yaml:3" in complaint("plan", "-f", "-", "-f", bare, stdin=objects)


def test_a_misspelt_configmap_is_not_passed_over():
    misspelt = queues(queue("a")) | {"kind": "Configmap"}
    assert "did you mean ConfigMap" in complaint("plan", "-f", "-", stdin=[node("n"), misspelt])
