"""The checks can fail."""

from contextlib import closing

import pytest

from bench.churn import Sample, judge
from tests.faults.stage import GANG_LABEL, unfinished
from tests.support import Scheduler, card_uuid, node, pod
from tests.support.history import History
from tests.support.live import assert_sound
from tests.support.proxy import Fault, Proxy


def test_history_shows_a_card_that_was_given_twice_for_an_instant(cluster):
    """By two schedulers without an election, across a restart of each server."""
    api = cluster.api
    with closing(History(cluster)) as history, Proxy(cluster) as proxy:
        cluster.stop_etcd()
        cluster.start_etcd()
        cluster.restart_apiserver()
        api.create_all([node("a", gpus=1), pod("theirs", gpus=1, schedulerName="other")])
        api.create(pod("ours", gpus=1))
        late = proxy.inject(Fault("create pods/binding", hold=True))
        alone = ("--leader-elect=false", "--leader-elect-lease-duration=5m")
        with Scheduler(proxy.kubeconfig(), *alone):
            late.wait_met()
            with Scheduler(cluster.kubeconfig, *alone, "--scheduler-name=other"):
                api.wait_bound("theirs")
            history.assert_sound()
            late.lift()
            api.wait_bound("ours")
        api.delete("Pod", "theirs")

        assert_sound(api)
        with pytest.raises(AssertionError, match="default/ours: whole-card-shared: GPU-a-0"):
            history.assert_sound()


def test_unfinished_work_is_named():
    def gang(name, *nodes):
        for index, where in enumerate(nodes):
            card = {
                "container": "main",
                "uuid": card_uuid("a", 0),
                "memoryMiB": 40960,
                "cores": 100,
            }
            record = [card] if where else []
            marks = {GANG_LABEL: name}
            yield pod(f"{name}{index}", gpus=1, labels=marks, node=where, allocation=record)

    pods = [pod("small", gpus=1), pod("large", gpus=16), *gang("split", "a", None)]
    pods += [*gang("idle", None, None), *gang("huge", *[None] * 16)]
    assert unfinished([node("a", gpus=16)], pods) == [
        "default/small fits on a",
        "the gang split has 1 of 2 members bound",
        "the gang idle fits",
    ]


@pytest.mark.parametrize(
    ("kib_each", "descriptors_each", "is_flat"), [(0, 0, True), (3, 0, False), (0, 0.05, False)]
)
def test_churn_tells_growth_from_bursts_and_warming_up(kib_each, descriptors_each, is_flat):
    def sample(number):
        burst = number * 7 % 10
        kib = 20 * min(number, 100) + 110 * burst + kib_each * number
        return Sample(kib, kib, int(40 + burst + descriptors_each * number))

    assert judge("leader", [sample(number) for number in range(450)]) == is_flat
