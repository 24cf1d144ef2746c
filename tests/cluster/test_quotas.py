"""The live scheduler keeps ResourceQuotas on GPU shares, under the rights that berth ships."""

from tests.support import node, node_of, pod
from tests.support.live import finish, grant, settle, wait_bound_count, wait_refusal

MEMORY = "limits.nvidia.com/gpumem"


def quota(mib):
    return {
        "apiVersion": "v1",
        "kind": "ResourceQuota",
        "metadata": {"name": "gpus", "namespace": "default"},
        "spec": {"hard": {MEMORY: str(mib)}},
    }


def start(cluster, scheduler, tmp_path, without=None):
    token = grant(cluster.api, without)
    scheduler(kubeconfig=cluster.write_kubeconfig(tmp_path / "kubeconfig", token))


def burst_once_bound(api, count):
    """The names of the pods of the burst that have a node, and of those that wait."""
    wait_bound_count(api, count)
    settle(api)
    burst = {p["metadata"]["name"]: node_of(p) for p in api.list("Pod", labelSelector="burst")}
    bound = [name for name, where in burst.items() if where]
    assert len(bound) == count
    return bound, [name for name in burst if name not in bound]


def test_a_burst_stays_within_the_quota_as_it_changes(cluster, api, scheduler, tmp_path):
    api.create_all([node("a", gpus=2), node("b", gpus=2), quota(10000)])
    start(cluster, scheduler, tmp_path)
    api.create_all(pod(f"p{i}", gpumem=3000, labels={"burst": "yes"}) for i in range(20))

    bound, waiting = burst_once_bound(api, 3)
    words = (
        f"ResourceQuota default/gpus has too little {MEMORY} (asked 3000, used 9000, hard 10000)"
    )
    assert wait_refusal(api, waiting[0], words)["reason"] == "QuotaExceeded"

    finish(api, bound[0])
    burst_once_bound(api, 4)
    api.patch("ResourceQuota", "gpus", {"spec": {"hard": {MEMORY: "15000"}}})
    burst_once_bound(api, 6)
    api.delete("ResourceQuota", "gpus")
    burst_once_bound(api, 20)


def test_unread_quotas_hold_back_only_what_they_could_cap(cluster, api, scheduler, tmp_path):
    api.create_all([node("cards", gpus=1), node("counted", gpus=1, inventory=False)])
    start(cluster, scheduler, tmp_path, without="resourcequotas")
    api.create_all([pod("share", gpumem=3000), pod("whole", gpus=1), pod("plain")])

    condition = wait_refusal(api, "share", 'resources: ["resourcequotas"]')
    assert condition["reason"] == "SchedulerError"
    assert node_of(api.wait_bound("whole")) == "counted"
    api.wait_bound("plain")

    grant(api)
    assert node_of(api.wait_bound("share")) == "cards"
