"""What the live scheduler learns of the pods that come."""

from tests.support import node_of, pod
from tests.support.live import wait_bound_count
from tests.support.packing import history, two_gaps


def test_the_mix_is_learnt_and_recovered_after_a_restart(api, scheduler):
    def node_for(name):
        api.create(pod(name, gpumem=3000))
        chosen = node_of(api.wait_bound(name))
        api.patch_status("Pod", name, {"phase": "Succeeded"})
        return chosen

    full, *earlier = history()
    api.create_all(two_gaps())
    first = scheduler()
    assert node_for("naive") == "narrow"

    api.create(full)
    for each in earlier:
        del each["spec"]["nodeName"]
        each["spec"]["nodeSelector"] = {"kubernetes.io/hostname": "full"}
        api.create(each)
    wait_bound_count(api, len(earlier) + 3)
    assert node_for("taught") == "wide"

    first.kill()
    scheduler()
    assert node_for("recalled") == "wide"
