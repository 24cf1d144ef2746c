"""`berth scheduler --dry-run` beside the real kube-scheduler."""

import pytest

from tests.cluster.access import AuditLog, account
from tests.support import ControlPlane, node, pod, wait_until

OUTCOMES = ["both_place", "both_refuse", "only_berth_places", "only_berth_refuses"]


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    return AuditLog(tmp_path_factory.mktemp("audit"))


@pytest.fixture(scope="module")
def shared_cluster(audit):
    with ControlPlane(kube_scheduler=True, apiserver_flags=audit.flags) as cluster:
        yield cluster


@pytest.fixture
def start(cluster, scheduler, audit, tmp_path):
    """Starts a dry run that may only read. It must not even have tried anything else."""
    kubeconfig = account(cluster, tmp_path / "kubeconfig", "shadow", ["list", "watch"])
    started = []

    def start(*flags):
        started.append(scheduler("--dry-run", *flags, kubeconfig=kubeconfig))
        return started[-1]

    yield start
    for berth in started:
        berth.stop()
    assert audit.verbs("shadow") == {"list", "watch"}


def theirs(name, **fields):
    return pod(name, schedulerName="default-scheduler", **fields)


def add_nodes(api, *nodes):
    """Returns when kube-scheduler knows them, so that it refuses no pod for want of them."""
    api.create_all(nodes)
    for name in (each["metadata"]["name"] for each in nodes):
        api.create(theirs(f"probe-{name}", nodeSelector={"kubernetes.io/hostname": name}))
        api.wait_bound(f"probe-{name}")


def wait_counts(berth, **expected):
    def counts():
        samples = berth.metrics().items()
        return {
            outcome: value
            for series, value in samples
            for outcome in OUTCOMES
            if value and series.startswith("berth_scheduler_comparisons_total{")
            if f'"{outcome}"' in series
        }

    wait_until(lambda: sum(counts().values()) >= sum(expected.values()), f"{expected}")
    assert counts() == expected


def test_agreement_is_counted_and_not_logged(api, start):
    add_nodes(api, node("a", gpus=2, inventory=False), node("b", gpus=2, inventory=False))
    berth = start()
    api.create(pod("for-berth", gpus=1))
    api.create_all(theirs(f"fits-{i}", gpus=1) for i in range(4))
    wait_counts(berth, both_place=4)
    api.create(theirs("too-many", gpus=1))
    wait_counts(berth, both_place=4, both_refuse=1)

    assert not berth.logs(level="warn")
    assert "conditions" not in api.get("Pod", "for-berth")["status"]


def test_it_says_where_it_would_have_refused(api, start):
    add_nodes(api, node("a", gpus=1, unhealthy=[0]))
    berth = start()
    api.create(theirs("on-a-sick-card", gpus=1))
    record = berth.wait_log("would have refused", pod="default/on-a-sick-card", node="a")
    assert "unhealthy" in record["why"]
    wait_counts(berth, only_berth_refuses=1)


@pytest.mark.parametrize("late", [False, True], ids=["running", "started afterwards"])
def test_it_says_where_it_would_have_placed(api, start, late):
    add_nodes(api, node("a", gpus=1))
    berth = None if late else start()
    api.create(theirs("share", gpumem=1000))
    api.wait_refused("share")
    berth = berth or start()
    record = berth.wait_log("would have placed", pod="default/share", node="a")
    assert "Insufficient nvidia.com/gpumem" in record["their_message"]
    wait_counts(berth, only_berth_places=1)


def test_it_follows_a_preemption_and_takes_no_part(api, start):
    head = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    api.create(head | {"metadata": {"name": "high"}, "value": 10})
    add_nodes(api, node("a", cpu=4))
    api.create(theirs("victim", cpu=4, terminationGracePeriodSeconds=600))
    api.wait_bound("victim")
    berth = start("--preempt-other-schedulers", "--log-level=debug")

    api.create(theirs("urgent", cpu=4, priorityClassName="high"))
    berth.wait_log("agreed", pod="default/urgent")
    wait_until(lambda: "deletionTimestamp" in api.get("Pod", "victim")["metadata"])
    api.delete("Pod", "victim")
    berth.wait_log("agreed", pod="default/urgent", node="a")
    assert not berth.logs("would have refused")


def test_it_follows_the_scheduler_that_it_is_told_to(api, start):
    add_nodes(api, node("a", cpu=1))
    berth = start("--scheduler-name=other")
    api.create(theirs("ignored"))
    api.wait_bound("ignored")
    api.create(pod("forced", cpu=2, schedulerName="other"))
    api.bind("forced", "a")
    assert "Insufficient cpu" in berth.wait_log("would have refused", pod="default/forced")["why"]
    wait_counts(berth, only_berth_refuses=1)
