"""Preemption with the real controllers. There is no kubelet, so a victim stays terminating."""

import pytest

from tests.cluster.access import scheduler_account
from tests.cluster.scenery import (
    DRIVER,
    HOSTNAME,
    claim,
    mounts,
    selected_node,
    settle,
    storage_class,
    wait_message,
)
from tests.support import (
    ApiError,
    ControlPlane,
    allocation,
    card_uuid,
    container,
    node,
    node_of,
    pod,
    refusal,
    run_berth,
    wait_until,
)

PRIORITIES = {"low": 10, "middle": 20, "high": 30, "top": 40}
WHOLE = 40960
PORT = {"containerPort": 80, "hostPort": 80}
NOISY = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"noisy": "yes"}}}
ALONE = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [NOISY]}}


@pytest.fixture(scope="module")
def shared_cluster():
    with ControlPlane(controllers=True) as cluster:
        yield cluster


@pytest.fixture
def start(cluster, api, scheduler, tmp_path):
    """Creates the objects, and then starts a scheduler, which therefore knows them all."""
    head = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    classes = [head | {"metadata": {"name": n}, "value": v} for n, v in PRIORITIES.items()]
    classes += [head | {"metadata": {"name": "meek"}, "value": 30, "preemptionPolicy": "Never"}]
    api.create_all(classes)
    for name in [*PRIORITIES, "meek"]:
        wait_until(lambda name=name: admits(api, name))
    kubeconfig = scheduler_account(cluster, tmp_path / "kubeconfig")

    def start(*objects, flags=()):
        api.create_all(objects)
        return scheduler("--leader-elect=false", *flags, kubeconfig=kubeconfig)

    return start


def admits(api, priority):
    """Admission reads priority classes from a cache."""
    try:
        path = "/api/v1/namespaces/default/pods?dryRun=All"
        return api.request("POST", path, asking("probe", priority))
    except ApiError as error:
        if error.status != 403:
            raise
        return None


def asking(name, priority, **fields):
    return pod(name, priorityClassName=priority, terminationGracePeriodSeconds=600, **fields)


def holding(name, priority, node_name, *cards, gpumem=None, **fields):
    """A bound pod with these cards: whole, or `gpumem` of each."""
    share = {"container": "main", "memoryMiB": gpumem or WHOLE, "cores": 0 if gpumem else 100}
    grants = [share | {"uuid": card_uuid(node_name, card)} for card in cards]
    fields |= {"node": node_name, "gpus": len(cards), "gpumem": gpumem, "allocation": grants}
    return asking(name, priority, **fields)


def condition(found, kind):
    return next((c for c in found["status"].get("conditions", []) if c["type"] == kind), None)


def nominated(api, name):
    return api.get("Pod", name)["status"].get("nominatedNodeName")


def assert_victims(api, *names):
    """Exactly these pods are terminating, and no other is marked to follow."""

    def having(test):
        return {p["metadata"]["name"] for p in api.list("Pod") if test(p)}

    def terminating(found):
        return "deletionTimestamp" in found["metadata"]

    wait_until(lambda: len(having(terminating)) >= len(names), f"the eviction of {names}")
    settle(api)
    assert having(lambda p: terminating(p) or condition(p, "DisruptionTarget")) == set(names)


def finish(api, *names):
    for name in names:
        api.delete("Pod", name)


def protect(api, app, allowed):
    """Makes a budget that lets `allowed` of the app's pods go, and waits for its controller."""
    pods = api.list("Pod", labelSelector=f"app={app}")
    ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    for found in pods:
        api.patch_status("Pod", found["metadata"]["name"], ready)
    spec = {"minAvailable": len(pods) - allowed, "selector": {"matchLabels": {"app": app}}}
    kind = "PodDisruptionBudget"
    api.create({"apiVersion": "policy/v1", "kind": kind, "metadata": {"name": app}, "spec": spec})
    wait_until(lambda: api.get(kind, app)["status"]["currentHealthy"] == len(pods))
    assert api.get(kind, app)["status"]["disruptionsAllowed"] == allowed


def test_a_preemption_writes_what_kube_scheduler_writes(api, start):
    berth = start(
        node("a", gpus=2), holding("keep", "middle", "a", 0), holding("go", "low", "a", 1)
    )
    uid = api.create(asking("urgent", "high", gpus=1))["metadata"]["uid"]
    assert_victims(api, "go")

    victim = api.get("Pod", "go")
    assert victim["metadata"]["deletionGracePeriodSeconds"] == 600
    mark = condition(victim, "DisruptionTarget")
    assert (mark["status"], mark["reason"]) == ("True", "PreemptionByScheduler")
    assert mark["message"] == "berth: preempting to accommodate a higher priority pod"
    (event,) = wait_until(lambda: api.list("Event", fieldSelector="reason=Preempted"))
    assert (event["type"], event["action"]) == ("Normal", "Preempting")
    assert event["involvedObject"]["uid"] == victim["metadata"]["uid"]
    assert event["message"] == f"Preempted by pod {uid} on node a"

    waiting = api.wait_refused("urgent")
    assert (node_of(waiting), refusal(waiting)["reason"]) == (None, "Unschedulable")
    assert nominated(api, "urgent") == "a"
    finish(api, "go")
    assert [grant["uuid"] for grant in allocation(api.wait_bound("urgent"))] == [card_uuid("a", 1)]
    assert berth.metrics()["berth_scheduler_evictions_total"] == 1


CHOICES = {
    "one large share and not three small": (
        [holding(f"small-{i}", "low", "a", 0, gpumem=13000) for i in range(3)]
        + [holding("large", "low", "a", 1, gpumem=39000)],
        {"gpumem": 30000},
        ["large"],
    ),
    "only as much of a card as is needed": (
        [
            holding("whole", "top", "a", 0),
            holding("go", "low", "a", 1, gpumem=20000),
            holding("stay", "middle", "a", 1, gpumem=20000),
        ],
        {"gpumem": 20000},
        ["go"],
    ),
    "every share of one card for a whole card": (
        [holding(f"x{i}", "low", "a", 0, gpumem=100) for i in range(2)]
        + [holding(f"y{i}", "low", "a", 1, gpumem=100) for i in range(3)],
        {"gpus": 1},
        ["x0", "x1"],
    ),
    "two low and not one middle": (
        [holding(f"x{i}", "low", "a", 0, gpumem=100) for i in range(2)]
        + [holding("y", "middle", "a", 1)],
        {"gpus": 1},
        ["x0", "x1"],
    ),
    "the node with fewer victims": (
        [
            node("b", gpus=2),
            *(holding(f"single-{i}", "low", "a", i) for i in range(2)),
            holding("double", "low", "b", 0, 1),
        ],
        {"gpus": 2},
        ["double"],
    ),
    "a card from one and CPU from another": (
        [
            holding("card", "low", "a", 0),
            holding("whole", "top", "a", 1),
            asking("cpu", "low", node="a", cpu=60),
            asking("bystander", "low", node="a", cpu=1),
        ],
        {"gpus": 1, "cpu": 8},
        ["card", "cpu"],
    ),
    "the holder of a port and a pod that repels": (
        [
            asking("port", "low", node="a", containers=[container(ports=[PORT])]),
            asking("shy", "low", node="a", affinity=ALONE),
            asking("bystander", "low", node="a"),
        ],
        {"containers": [container(ports=[PORT])], "labels": {"noisy": "yes"}},
        ["port", "shy"],
    ),
    "whole GPUs on a node with no inventory": (
        [
            node("plain", gpus=4, inventory=False),
            asking("three", "low", node="plain", gpus=3),
            asking("one", "low", node="plain", gpus=1),
        ],
        {"gpus": 3},
        ["three"],
    ),
}


@pytest.mark.parametrize(("residents", "request_", "victims"), CHOICES.values(), ids=CHOICES)
def test_the_fewest_and_lowest_go(cluster, api, start, residents, request_, victims):
    api.create_all([node("a", gpus=2), *residents, asking("urgent", "high", **request_)])
    (planned,) = run_berth("plan", "-o", "json", "--kubeconfig", cluster.kubeconfig).json()["pods"]
    assert sorted(planned["evicts"]) == [f"default/{name}" for name in victims]

    start()
    assert_victims(api, *victims)
    finish(api, *victims)
    assert node_of(api.wait_bound("urgent")) == planned["node"]


def test_no_eviction_that_does_not_make_the_pod_fit(api, start):
    askers = [
        asking("needs-both-cards", "high", gpus=2),
        asking("needs-more-than-a-card", "high", gpumem=WHOLE + 1),
        asking("needs-cpu-too", "high", gpus=1, cpu=8),
        asking("needs-another-node", "high", gpus=1, nodeSelector={HOSTNAME: "b"}),
        asking("is-an-equal", "low", gpus=1),
        asking("never-preempts", "meek", gpus=1),
    ]
    residents = [holding("x", "top", "a", 0, cpu=60), holding("y", "low", "a", 1)]
    start(node("a", gpus=2), *residents, *askers)
    for name in (asker["metadata"]["name"] for asker in askers):
        api.wait_refused(name)
        assert not nominated(api, name)
    wait_message(api, "never-preempts", "not eligible due to preemptionPolicy=Never.")
    assert_victims(api)


def test_a_budget_counts_before_priority_but_yields_when_nothing_else_helps(api, start):
    guarded = holding("guarded", "low", "a", 0, labels={"app": "db"})
    api.create_all([node("a", gpus=1), node("b", gpus=1), guarded, holding("x", "middle", "b", 0)])
    protect(api, "db", allowed=0)
    start(asking("first", "high", gpus=1))
    assert_victims(api, "x")
    api.create(asking("second", "high", gpus=1))
    assert_victims(api, "x", "guarded")


def test_two_preemptors_do_not_spend_one_allowance_twice(api, start):
    api.create_all(node(name, gpus=1) for name in "abc")
    api.create_all(holding(f"db-{n}", "low", n, 0, labels={"app": "db"}) for n in "ab")
    api.create(holding("other", "middle", "c", 0))
    protect(api, "db", allowed=1)
    start(asking("first", "high", gpus=1), asking("second", "high", gpus=1))
    wait_until(lambda: nominated(api, "first") and nominated(api, "second"))
    (db_node,) = {nominated(api, "first"), nominated(api, "second")} - {"c"}
    assert_victims(api, f"db-{db_node}", "other")


@pytest.mark.parametrize("restart", [False, True], ids=["steady", "restarted"])
def test_nominated_room_is_kept_while_the_victims_terminate(api, start, restart):
    berth = start(
        node("a", gpus=2),
        node("b", gpus=2),
        *(holding(f"go-{i}", "low", "a", i) for i in range(2)),
        holding("stay", "middle", "b", 0, 1),
        asking("peer", "meek", gpus=1),
        asking("urgent", "high", gpus=2),
    )
    assert_victims(api, "go-0", "go-1")
    wait_until(lambda: nominated(api, "urgent") == "a")

    # The peer is older and of equal priority, so it has its turn before the nominee.
    if restart:
        berth.kill()
    finish(api, "go-0")
    api.create(asking("small", "low", gpumem=100))
    if restart:
        start()
    api.wait_refused("small")
    assert_victims(api, "go-1")
    assert [node_of(api.get("Pod", name)) for name in ("peer", "small")] == [None, None]
    assert nominated(api, "urgent") == "a"

    finish(api, "go-1")
    assert node_of(api.wait_bound("urgent")) == "a"


def test_a_higher_priority_takes_over_a_nomination(api, start):
    start(node("a", gpus=1), holding("go", "low", "a", 0), asking("urgent", "high", gpus=1))
    assert_victims(api, "go")
    api.create(asking("emergency", "top", gpus=1))
    wait_until(lambda: nominated(api, "emergency") == "a")
    finish(api, "go")
    api.wait_bound("emergency")
    wait_until(lambda: not nominated(api, "urgent"))
    assert not node_of(api.get("Pod", "urgent"))


@pytest.mark.parametrize("ending", ["deleted", "placed elsewhere"])
def test_a_nomination_ends_with_the_need_for_it(api, start, ending):
    start(node("a", gpus=2), holding("go", "low", "a", 0), asking("urgent", "high", gpus=2))
    assert_victims(api, "go")
    api.create(asking("small", "low", gpus=1))
    api.wait_refused("small")

    if ending == "deleted":
        finish(api, "urgent")
    else:
        api.create(node("b", gpus=2))
        assert node_of(api.wait_bound("urgent")) == "b"
    assert node_of(api.wait_bound("small")) == "a"


def test_a_nominee_whose_node_is_cordoned_looks_again(api, start):
    residents = [holding("x", "low", "a", 0), holding("y", "middle", "b", 0)]
    start(node("a", gpus=1), node("b", gpus=1), *residents, asking("urgent", "high", gpus=1))
    assert_victims(api, "x")
    api.patch("Node", "a", {"spec": {"unschedulable": True}})
    finish(api, "x")
    wait_until(lambda: nominated(api, "urgent") == "b")
    assert_victims(api, "y")


def test_no_volume_is_made_for_a_nominee_until_it_has_the_room(api, start):
    api.create_all([storage_class("dynamic", DRIVER), claim("early", "dynamic")])
    urgent = asking("urgent", "high", gpus=1, volumes=mounts("early"))
    start(node("a", gpus=1), holding("go", "low", "a", 0), urgent)
    assert_victims(api, "go")
    assert not selected_node(api, "early")
    finish(api, "go")
    wait_until(lambda: selected_node(api, "early") == "a")


def test_a_pod_that_awaits_its_volume_does_not_hold_up_a_higher_priority(api, start):
    api.create_all([storage_class("dynamic", DRIVER), claim("slow", "dynamic")])
    start(node("a", gpus=1), asking("waiter", "low", gpus=1, volumes=mounts("slow")))
    wait_until(lambda: selected_node(api, "slow"))
    api.create(asking("urgent", "high", gpus=1))
    api.wait_bound("urgent")


@pytest.mark.parametrize("mode", ["off", "report"])
def test_preemption_can_be_held_back(api, start, mode):
    objects = [node("a", gpus=2), holding("resident", "low", "a", 0)]
    start(*objects, asking("urgent", "high", gpus=2), flags=[f"--preemption={mode}"])
    message = refusal(api.wait_refused("urgent"))["message"]
    assert ("default/resident" in message) == (mode == "report")
    assert not nominated(api, "urgent")
    assert_victims(api)
    api.create(asking("small", "low", gpus=1))
    api.wait_bound("small")


def test_evictions_stop_at_the_cap_and_are_never_partial(api, start):
    start(
        node("a", gpus=2),
        node("b", gpus=2),
        *(holding(f"a{i}", "low", "a", i) for i in range(2)),
        *(holding(f"b{i}", "middle", "b", i) for i in range(2)),
        asking("first", "top", gpus=2),
        asking("second", "high", gpus=2),
        flags=["--max-evictions-per-minute=3"],
    )
    wait_message(api, "second", "--max-evictions-per-minute")
    assert not nominated(api, "second")
    assert_victims(api, "a0", "a1")


def test_the_pods_of_other_schedulers_go_only_when_allowed(api, start):
    foreign = holding("foreign", "low", "a", 0, schedulerName="default-scheduler")
    berth = start(node("a", gpus=1), foreign, asking("urgent", "high", gpus=1))
    api.wait_refused("urgent")
    assert_victims(api)

    berth.stop()
    start(flags=["--preempt-other-schedulers"])
    assert_victims(api, "foreign")


def test_the_replacement_of_a_victim_does_not_take_its_room_back(api, start):
    labels = {"app": "batch"}
    template = {"metadata": {"labels": labels}, "spec": asking("", "low", gpus=1)["spec"]}
    spec = {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
    template["spec"]["terminationGracePeriodSeconds"] = 0
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": "batch"}}
    berth = start(node("a", gpus=1), owner | {"spec": spec})
    wait_until(lambda: any(map(node_of, api.list("Pod"))))

    api.create(asking("urgent", "high", gpus=1))
    api.wait_bound("urgent")
    wait_until(lambda: any(map(refusal, api.list("Pod", labelSelector="app=batch"))))
    berth.wait_log("evicted")
    assert len(berth.logs("evicted")) == 1
    api.delete("ReplicaSet", "batch")
    wait_until(lambda: not api.list("Pod", labelSelector="app=batch"))
