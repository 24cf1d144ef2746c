"""Gangs, from files: all or nothing, eviction and topology."""

from collections import Counter

import pytest

from tests.cli.offline import complaint, created, holder, placed, plan, why, with_metadata
from tests.support.objects import node, pod
from tests.support.queues import (
    PLUGINS_API,
    VOLCANO_API,
    YUNIKORN,
    annotated,
    member,
    pod_group,
    queue,
    queued,
    queues,
    task,
    task_group,
)

RACK = "example.com/rack"


def gang(name, minimum, size=None, api=PLUGINS_API, gpus=1, **fields):
    pods = [
        member(pod(f"{name}{i}", gpus=gpus, **fields), name, api) for i in range(size or minimum)
    ]
    return [pod_group(name, minimum, api), *pods]


def running_gang(name, *cards):
    pods = [member(holder(f"{name}{i}", *card), name) for i, card in enumerate(cards)]
    return [pod_group(name, len(cards)), *pods]


def counts(objects, *flags):
    """How many are placed, by the first letter of their names."""
    return Counter(name[0] for name, where in placed(objects, *flags).items() if where)


def evicted(objects):
    return sorted(v.partition("/")[2] for p in plan(objects).values() for v in p["evicts"])


@pytest.mark.parametrize("api", [PLUGINS_API, VOLCANO_API])
@pytest.mark.parametrize("flags", [(), ("--one-by-one",)])
def test_of_two_gangs_that_do_not_both_fit_one_runs_whole(api, flags):
    (group_a, *a), (group_b, *b) = gang("a", 3, api=api), gang("b", 3, api=api)
    mixed = [created(p, 0) for pair in zip(a, b, strict=True) for p in pair]
    assert counts([node("n", gpus=4), group_a, group_b, *mixed], *flags) == {"a": 3}


def test_a_gang_that_lacks_nodes_says_how_many_fit():
    objects = [node("n", gpus=4), *gang("a", 6)]
    expected = (
        "PodGroup a needs 6 pods at once, and only 4 fit together: 0/1 nodes are available: "
        "1 Insufficient nvidia.com/gpu. It is number 1 in line in root.default."
    )
    assert {p["message"] for p in plan(objects).values()} == {expected}
    assert why([*objects, pod("x", gpus=5)])["a0"]["gang"] == expected


def test_a_gang_waits_for_its_members_and_for_its_group():
    group, *pods = gang("a", 3, size=2)
    assert "and only 2 exist." in plan([node("n", gpus=4), group, *pods])["a0"]["message"]
    assert "PodGroup a to be created" in plan([node("n", gpus=4), *pods])["a0"]["message"]


def test_members_beyond_the_minimum_go_one_by_one():
    assert counts([node("n", gpus=3), *gang("a", 2, size=5)]) == {"a": 3}


def test_members_that_run_or_have_succeeded_count():
    done = member(pod("done", node="n"), "a") | {"status": {"phase": "Succeeded"}}
    objects = [node("n", gpus=2), done, member(holder("runs", "n", 0), "a"), *gang("a", 3, size=1)]
    assert counts(objects) == {"a": 1}


def test_a_gang_that_has_begun_is_completed_first():
    begun = [member(holder("runs", "n", 0), "a"), *gang("a", 2, size=1)]
    assert counts([node("n", gpus=2), created(pod("old", gpus=1), 0), *begun]) == {"a": 1}


def test_volcanos_roles_each_have_their_minimum():
    def role(name, index):
        marks = {"volcano.sh/task-spec": name}
        return annotated(member(pod(f"{name}{index}", gpus=1), "g", VOLCANO_API), marks)

    group = pod_group("g", 3, VOLCANO_API, minTaskMember={"server": 1, "learner": 2})
    objects = [node("n", gpus=3), group, *(role("learner", i) for i in range(3))]
    assert counts(objects) == {}
    assert counts([*objects, role("server", 0)]) == {"l": 2, "s": 1}


def test_volcanos_group_names_the_queue_and_the_gang_counts_whole():
    group, *pods = gang("a", 3, api=VOLCANO_API)
    group["spec"]["queue"] = "lab"
    result = plan([node("n", gpus=8), queues(queue("lab", most=2)), group, *pods])
    assert "root.lab can never have that much nvidia.com/gpu (asked 3" in result["a0"]["message"]


def test_a_constraint_of_volcanos_that_berth_lacks_is_not_ignored():
    group, *pods = gang("a", 1, api=VOLCANO_API)
    group["spec"]["networkTopology"] = {"mode": "hard", "highestTierAllowed": 1}
    assert "not supported yet" in plan([node("n", gpus=1), group, *pods])["a0"]["message"]


def driver(executors, policy=""):
    groups = task_group("driver", 1), task_group("executor", executors, gpus=1)
    return task(pod("driver", cpu=1), "spark", "driver", *groups, policy=policy)


def test_task_groups_hold_room_for_members_that_do_not_exist_yet():
    others = [pod(f"other{i}", gpus=1) for i in range(2)]
    assert counts([node("n", gpus=4), driver(3), *others]) == {"d": 1, "o": 1}
    assert counts([node("n", gpus=4), driver(5), *others]) == {"o": 2}


def test_executors_take_the_room_that_is_held_for_a_running_driver():
    runs = driver(3)
    runs["spec"]["nodeName"] = "n"
    others = [created(pod(f"other{i}", gpus=1), 0) for i in range(4)]
    executor = task(pod("executor", cpu=1, gpus=1), "spark", "executor")
    assert counts([node("n", gpus=4), runs, executor, *others]) == {"e": 1, "o": 1}


@pytest.mark.parametrize("style, minute, fit", [("Soft", 0, 0), ("Soft", 2, 1), ("Hard", 2, 0)])
def test_only_soft_task_groups_go_pod_by_pod_after_their_timeout(style, minute, fit):
    policy = f"placeholderTimeoutInSeconds=60 gangSchedulingStyle={style}"
    objects = [created(node("n", gpus=4), minute), created(driver(5, policy), 0)]
    assert counts(objects)["d"] == fit


@pytest.mark.parametrize(
    "key, value, cause",
    [
        ("task-groups", "[{", "not JSON"),
        ("task-groups", '[{"name": "x", "minResource": {}}]', "needs a minMember"),
        ("task-groups", '[{"name": "x", "minMember": 99999, "minResource": {}}]', "more than"),
        ("schedulingPolicyParameters", "gangSchedulingStyle=Firm", "Soft|Hard"),
    ],
)
def test_bad_task_groups_name_their_fault(key, value, cause):
    bad = annotated(driver(1), {YUNIKORN + key: value})
    assert cause in complaint("plan", "-f", "-", stdin=[node("n"), bad])


def test_a_gang_is_evicted_whole_and_only_if_nothing_cheaper_will_do():
    nodes = [node("m", gpus=1), node("n", gpus=2)]
    objects = [*nodes, *running_gang("v", ("m", 0), ("n", 0)), holder("single", "n", 1)]
    assert evicted([*objects, pod("urgent", gpus=1, priority=9)]) == ["single"]
    assert evicted([*objects, pod("urgent", gpus=2, priority=9)]) == ["single", "v0", "v1"]
    assert evicted([*objects, *gang("a", 2, priority=9)]) == ["v0", "v1"]


def test_nothing_is_evicted_for_a_gang_that_would_still_not_fit():
    objects = [node("n", gpus=2), holder("x", "n", 0), holder("y", "n", 1)]
    assert evicted([*objects, *gang("a", 3, priority=9)]) == []
    assert counts([*objects, *gang("a", 2, priority=9)]) == {"a": 2}


def test_a_gang_is_not_reclaimed_if_that_leaves_its_queue_under_its_guarantee():
    group, *pods = running_gang("v", *(("n", i) for i in range(4)))
    objects = [
        node("n", gpus=4),
        group,
        *(queued(p, "b") for p in pods),
        queued(pod("a", gpus=1), "a"),
    ]
    assert evicted([*objects, queues(queue("a", guaranteed=2), queue("b", guaranteed=2))]) == []
    assert len(evicted([*objects, queues(queue("a", guaranteed=2), queue("b"))])) == 4


def racks(**sizes):
    return [node(f"{r}{i}", gpus=1, labels={RACK: r}) for r, n in sizes.items() for i in range(n)]


def in_one_rack(size, how, **fields):
    group, *pods = gang("g", size, **fields)
    return [annotated(group, {f"berth.dev/{how}-topology": RACK}), *pods]


def racks_used(objects):
    return {where and where[0] for where in placed(objects).values()}


@pytest.mark.parametrize("how", ["required", "preferred"])
def test_a_gang_takes_the_smallest_rack_that_holds_it(how):
    assert racks_used([*racks(a=2, b=6, c=3), *in_one_rack(3, how)]) == {"c"}


def test_only_a_preferred_rack_gives_way():
    assert racks_used([*racks(a=2, b=2), *in_one_rack(3, "preferred")]) == {"a", "b"}
    message = plan([*racks(a=2, b=2), *in_one_rack(3, "required")])["g0"]["message"]
    assert f"only 2 fit together in one {RACK}" in message


def test_a_late_member_joins_its_rack():
    first = member(holder("first", "b0", 0), "g")
    assert racks_used([*racks(a=1, b=3), first, *in_one_rack(1, "required")]) == {"b"}


def test_a_gang_evicts_within_one_rack():
    busy = [holder(f"on-{name}", name, 0) for name in ("a0", "a1", "b0")]
    assert evicted([*racks(a=2, b=2), *busy, *in_one_rack(2, "required", priority=9)]) == ["on-b0"]


@pytest.mark.parametrize(("hour", "fit"), [(0, 1), (2, 4)])
def test_room_is_held_for_an_hour_at_most(hour, fit):
    runs = created(driver(3, "placeholderTimeoutInSeconds=999999"), 0)
    runs["spec"]["nodeName"] = "n"
    clock = with_metadata(node("n", gpus=4), creationTimestamp=f"2025-01-01T0{hour}:30:00Z")
    assert counts([clock, runs, *(pod(f"other{i}", gpus=1) for i in range(4))]) == {"o": fit}
