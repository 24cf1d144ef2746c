"""The agent has the last word on who gets a card."""

import json
import shutil
import signal

import pytest

from tests.node.site import AMD, NVIDIA, gpu_pod
from tests.node.witness import account_of, check_runs, witness, witness_pod
from tests.support import ALLOCATION, allocation, amd, cuda, nvidia, refusal, run_berth, wait_until
from tests.support.amd import Amd
from tests.support.berth import ROOT
from tests.support.control_plane import run
from tests.support.nvidia import Nvidia, uuid

HAMIS_RECORD, HAMIS_REGISTER = "hami.io/vgpu-devices-allocated", "hami.io/node-nvidia-register"
CARD_MIB = 81559


@pytest.fixture
def gpus(site):
    return Nvidia(site.host, 2).install()


def entry(index, mib=CARD_MIB, cores=100, container="main"):
    return {"container": container, "uuid": uuid(index), "memoryMiB": mib, "cores": cores}


def bound(name, *record, **asked):
    """As if a scheduler had chosen those cards."""
    return witness_pod(name, witness(**asked), node="node1", allocation=record)


def given(site, name, container="main", runs=1):
    """What the container said in its last run, once it has had that many."""
    pod = site.api.get("Pod", name)
    return wait_until(lambda: account_of(site, pod, container)[runs - 1 :], timeout=60)[-1]


def waiting_message(site, name):
    statuses = site.api.get("Pod", name)["status"].get("containerStatuses", [])
    return "".join(s["state"].get("waiting", {}).get("message", "") for s in statuses)


def test_the_inventory_and_the_slots_follow_the_settings(site, gpus):
    with site.agent():
        site.wait_offer(2)
        assert site.inventory()[1] == {
            "uuid": uuid(1),
            "index": 1,
            "vendor": "nvidia",
            "model": "NVIDIA H100 80GB HBM3",
            "memoryMiB": CARD_MIB,
            "numa": 1,
            "slots": 1,
            "healthy": True,
        }
    site.agent("--slots=10", "--memory-overcommit=200", "--recovery-time=1h")
    gpus.raise_event(0, 79)
    site.wait_offer(10, 20)
    wanted = [(10, 2 * CARD_MIB, False), (10, 2 * CARD_MIB, True)]
    wait_until(
        lambda: [(c["slots"], c["memoryMiB"], c["healthy"]) for c in site.inventory()] == wanted
    )


def test_the_inventory_is_there_before_any_slot_is(site, gpus):
    version = site.api.version("Node")
    site.agent("--slots=4")
    for _, node in filter(None, site.api.watch("Node", version, 30)):
        if NVIDIA in node["status"]["allocatable"]:
            break
    assert "berth.dev/inventory" in node["metadata"]["annotations"]


def test_records_that_cannot_be_honoured_start_nothing_and_end_in_eviction(site, gpus):
    site.agent("--slots=10", "--grant-timeout=20s")  # for the kubelet to report the wait first
    site.api.create(bound("holder", entry(1, 80000, 0), gpumem=80000))
    site.wait_running("holder")
    cases = {
        "crowded": (
            bound("", entry(1, 2000, 0), gpumem=2000),
            "80000 of 81559 MiB, 0% and 1 of 10 slots are held by default/holder",
        ),
        "inflated": (bound("", entry(0, 9000, 0), gpumem=2000), "its limits come to 2000 MiB"),
        "elsewhere": (bound("", entry(7), gpus=1), "which this node does not have"),
        "short": (bound("", entry(0), gpus=2), "it asks for 2 cards, and its record names 1"),
        "long": (bound("", entry(0), entry(1, container="x"), gpus=1), "no container asks for"),
        "unreadable": (bound("", entry(0), gpumem="4Gi"), "did you mean 4096"),
    }
    pods = [
        site.api.create(p | {"metadata": p["metadata"] | {"name": name}})
        for name, (p, _) in cases.items()
    ]
    wait_until(lambda: "held by default/holder" in waiting_message(site, "crowded"))
    for name, (_, reason) in cases.items():
        assert reason in site.wait_event(name, "GPUNotGranted")["message"]
    assert [account_of(site, pod) for pod in pods] == [[]] * len(pods)

    wait_until(lambda: len(site.api.list("Pod", "default")) == 1, "the evictions", 60)
    assert "no room" in site.wait_event("crowded", "GPUGrantTimedOut")["message"]
    assert site.holders() == ["holder"]


def test_a_pod_that_is_deleted_by_force_holds_its_card_until_it_has_ended(site, gpus):
    agent = site.agent("--slots=10")
    site.scheduler()
    site.api.create(witness_pod("ghost", witness(gpus=2)))
    site.wait_running("ghost")
    with site.worker.without("kubelet"):
        site.api.delete("Pod", "ghost")
        lingering = [{"pod": "default/ghost", "memoryMiB": CARD_MIB, "cores": 100, "slots": 1}]
        wait_until(lambda: site.inventory()[0].get("lingering") == lingering)
        agent.kill()
        site.agent("--slots=10", ready=False)

        site.api.create(witness_pod("next", witness(gpumem=1)))
        site.api.wait_refused("next")
        told = run_berth("why", "pod/next", "--kubeconfig", site.worker.cluster.kubeconfig).stdout
        assert "default/ghost (deleted, but still running on card 0)" in " ".join(told.split())
    site.wait_running("next")
    assert site.holders() == ["next"] and "lingering" not in site.inventory()[0]
    assert len(list((site.host / "run/cdi").glob("berth-container-*.json"))) == 1


def test_the_first_grant_outlasts_an_edit_a_wipe_and_a_restart(site, gpus):
    agent = site.agent("--slots=10")
    crashing = bound("p", entry(1, 3000, 30), gpumem=3000, gpucores=30)
    crashing["spec"]["containers"][0]["env"] = [{"name": "CUDA_DEVICE_SM_LIMIT", "value": "100"}]
    site.api.create(crashing)
    site.wait_running("p")
    agent.kill()
    site.api.patch("Pod", "p", {"metadata": {"annotations": {ALLOCATION: json.dumps([entry(0)])}}})
    site.host.remove("run/cdi")
    site.agent("--slots=10")
    wait_until(lambda: allocation(site.api.get("Pod", "p")) == [entry(1, 3000, 30)])

    site.crash("p")
    given(site, "p", runs=2)
    assert check_runs(site, site.api.get("Pod", "p"), gpus.cards) == []


def test_damaged_books_are_set_aside_and_rebuilt_from_the_records(site, gpus):
    with site.agent():
        site.api.create(bound("p", entry(1), gpus=1))
        site.wait_running("p")
    site.host.write("var/lib/berth/grants.json", '{"pods": [{"ui')
    site.annotate("berth.dev/cordoned-cards", "1")  # which is no reason to forget a running pod
    site.agent()
    wait_until(lambda: site.holders() == ["p"])
    assert (site.host / "var/lib/berth/grants.json.damaged").read_text() == '{"pods": [{"ui\n'


def test_pods_of_another_scheduler_get_idle_cards_or_wait(site, gpus):
    site.agent("--slots=10")
    site.api.create(bound("share", entry(0, 100, 0), gpumem=100))
    site.wait_running("share")
    assert "nvidia0" in site.start("first")  # card 1
    wait_until(lambda: allocation(site.api.get("Pod", "first")) == [entry(1)])

    site.api.create(gpu_pod("second"))
    assert (
        "1 that nobody holds, and 0 are free"
        in site.wait_event("second", "GPUNotGranted")["message"]
    )
    site.api.delete("Pod", "share", grace=1)
    wait_until(lambda: allocation(site.api.get("Pod", "second")) == [entry(0)])
    site.wait_running("second")
    assert "nvidia1" in site.nodes_in("second")


def test_pods_that_another_plugin_started_keep_what_they_have(site, gpus):
    """A plugin that follows the kubelet stands in for the vendor's, and for HAMi's."""
    with site.agent("--card-choice=kubelet"):
        assert "nvidia1" in site.start("vendors")  # card 0
        hamis = bound("hamis", gpumem=3000)
        hamis["metadata"]["annotations"] = {HAMIS_RECORD: f"{uuid(1)},NVIDIA,60000,0:;"}
        site.api.create(hamis)
        site.wait_running("hamis")
    site.agent("--slots=10")
    wait_until(lambda: allocation(site.api.get("Pod", "vendors")) == [entry(0)])
    assert site.holders() == ["hamis", "vendors"]

    site.api.create(bound("forced", entry(1, 30000, 0), gpumem=30000))
    assert "60000 of 81559 MiB" in site.wait_event("forced", "GPUNotGranted")["message"]
    site.api.delete("Pod", "forced")
    site.scheduler()
    site.api.create(witness_pod("large", witness(gpumem=30000)))
    site.api.create(witness_pod("small", witness(gpumem=20000)))
    site.api.wait_refused("large")
    assert "/dev/nvidia0" in given(site, "small")
    site.crash("hamis")
    given(site, "hamis", runs=2)


def test_a_pod_that_loses_its_card_to_another_schedulers_gets_a_free_one(site, gpus):
    site.agent()
    site.api.create(bound("theirs", gpus=1))
    (taken,) = wait_until(lambda: allocation(site.api.get("Pod", "theirs")))
    site.api.create(bound("ours", taken, gpus=1))
    assert given(site, "ours") | given(site, "theirs") == {"/dev/nvidia0", "/dev/nvidia1"}
    assert check_runs(site, site.api.get("Pod", "ours"), gpus.cards) == []


def test_a_share_of_no_cores_is_granted_in_any_order(site, gpus):
    site.agent("--slots=10")
    for name, cores in (("a", 50), ("b", 50), ("c", 0)):
        site.api.create(bound(name, entry(0, 10, cores), gpumem=10, gpucores=cores))
        given(site, name)


def test_a_pod_whose_other_card_is_lost_still_holds_its_good_one(site, gpus):
    with site.agent("--slots=10"):
        site.api.create(bound("p", entry(0, 80000, 0), entry(1, 80000, 0), gpus=2, gpumem=80000))
        site.wait_running("p")
    gpus.set("count", 1)
    site.host.remove("var/lib/berth/grants.json")
    site.agent("--slots=10")
    wait_until(lambda: [card["healthy"] for card in site.inventory()] == [True, False])
    site.scheduler()
    for name, mib in (("large", 2000), ("small", 1000)):
        site.api.create(witness_pod(name, witness(gpumem=mib)))
    site.api.wait_refused("large")
    given(site, "small")


def test_a_card_that_fails_before_the_container_starts_is_not_handed_over(site, gpus):
    site.agent("--recovery-time=1h", "--grant-timeout=1s")
    absent_image = bound("p", entry(0), gpus=1)
    absent_image["spec"]["containers"][0]["image"] = "rig.invalid/late:1"
    site.api.create(absent_image)
    wait_until(lambda: site.holders() == ["p"])
    gpus.raise_event(0, 79)
    assert "Xid 79" in site.wait_event("p", "GPUGrantTimedOut")["message"]


def test_with_the_hand_over_off_a_card_that_the_kubelet_thinks_free_is_kept_back(site, gpus):
    with site.agent("--slots=10"):
        for name in "ab":
            site.api.create(bound(name, entry(1, 10, 0), gpumem=10))
            site.wait_running(name)
    site.agent("--card-choice=kubelet")
    site.wait_offer(1, 2)
    for name in "ab":
        site.api.delete("Pod", name, grace=1)
    site.wait_offer(2)


def test_a_node_is_closed_to_binds_before_its_agent_stops(site, gpus):
    agent = site.agent("--closing-time=1h")
    site.scheduler()
    agent.signal(signal.SIGTERM)
    wait_until(lambda: "berth.dev/agent-stopped" in site.worker.node()["metadata"]["annotations"])
    site.api.create(bound("under-way", entry(0), gpus=1))
    site.wait_running("under-way")
    site.api.create(witness_pod("later", witness(gpus=1)))
    assert "waiting for their GPU agent" in refusal(site.api.wait_refused("later"))["message"]
    agent.stop()  # the second signal
    site.agent()
    site.wait_running("later")


def test_hamis_records_are_written_if_asked_for(site, gpus):
    with site.agent("--slots=10", "--hami-annotations"):
        site.scheduler()
        plain, shared = witness("plain", ends=True), witness(gpus=2, gpumem=3000, gpucores=30)
        site.api.create(witness_pod("p", shared, initContainers=[plain]))
        record = wait_until(
            lambda: site.api.get("Pod", "p")["metadata"].get("annotations", {}).get(HAMIS_RECORD)
        )
        assert record == f";{uuid(0)},NVIDIA,3000,30:{uuid(1)},NVIDIA,3000,30:;"
        _, card = json.loads(site.worker.node()["metadata"]["annotations"][HAMIS_REGISTER])
        wanted = {"id": uuid(1), "count": 10, "devmem": CARD_MIB, "devcore": 100, "health": True}
        assert card.items() >= wanted.items()
    site.agent("--slots=10")
    wait_until(lambda: HAMIS_REGISTER not in site.worker.node()["metadata"]["annotations"])


def test_a_share_holds_at_the_cuda_call_whatever_the_environment(site, gpus, tmp_path):
    shutil.copy(
        cuda.fake_driver() / "libcuda.so.1", next((site.host / gpus.lib).glob("libcuda.so.5*"))
    )
    client, old_parts = (
        tmp_path / "client",
        ["-Wl,--no-as-needed", "-l:libdl.so.2", "-l:libpthread.so.0"],
    )
    run(*cuda.CC, ROOT / "tests/fakes/cuda-client.c", *old_parts, "-o", client)
    site.worker.load_image("rig.invalid/client:1", client)
    site.agent("--slots=10")
    site.scheduler()

    def answers(name, **asked):
        locked = {"runAsUser": 1234, "readOnlyRootFilesystem": True}
        main = witness(securityContext=locked, **asked) | {"image": "rig.invalid/client:1"}
        site.api.create(witness_pod(name, main))
        site.wait_running(name)
        fake = "FAKE_CUDA_STATE=/dev/shm/cards CUDA_DEVICE_ORDER=PCI_BUS_ID"
        lie = "CUDA_DEVICE_MEMORY_LIMIT_0=80g"
        return site.shell(
            name, f"head -c 999 /dev/zero >/dev/shm/cards; env -i {fake} {lie} /entry 2>&1"
        )

    assert answers("share", gpumem=3000, gpucores=30) == f"3000 0 {cuda.OUT_OF_MEMORY}"
    assert answers("whole", gpus=1).endswith(" 0 0")


def test_only_the_admin_can_leave_the_limiter_out(site, gpus):
    def share(name):
        asked = bound(name, entry(0, 100, 0), gpumem=100)
        asked["spec"]["containers"][0]["env"] = [{"name": "CUDA_DISABLE_CONTROL", "value": "true"}]
        site.api.create(asked)
        return given(site, name)

    with site.agent("--slots=10"):
        assert "/etc/ld.so.preload" in share("limited")
    site.agent("--slots=10", "--limiter=false")
    assert "/etc/ld.so.preload" not in share("free")


def test_amd_shares_get_compute_units_of_their_own(site):
    Amd(site.host).make(2)
    site.agent("--slots=10")
    site.scheduler()

    def masks(name, **asked):
        first = {"amd.com/use-gpuuuid": amd.uuid(0)} if "gpus" not in asked else {}
        site.api.create(
            witness_pod(name, witness(vendor="amd", gpumem=1000, **asked), annotations=first)
        )
        return given(site, name)

    assert masks("a", gpucores=25) == {"HSA_CU_MASK=0:0-25"}  # of 104
    assert masks("b", gpucores=10) == {"HSA_CU_MASK=0:26-35"}
    site.api.delete("Pod", "a", grace=1)
    wait_until(lambda: site.holders() == ["b"])
    assert masks("c", gpus=2, gpucores=50) == {"HSA_CU_MASK=0:0-25,36-61;1:0-51"}
    assert masks("d") == set()
    assert site.nodes_in("d") == {"kfd", "dri/card1", "dri/renderD128"}
    site.wait_offer(20, resource=AMD)


def test_without_cdi_there_is_no_sharing_and_the_node_says_so(site):
    Amd(site.host).make(2)
    site.reconfigure_runtime("enable_cdi = true", "enable_cdi = false")
    site.agent("--slots=10")
    site.wait_condition(True, "OfferedWithWarnings", "sharing is off", "CDI")
    site.wait_offer(2, resource=AMD)
    assert site.inventory() == []


def test_the_scheduler_gives_a_pod_linked_cards(site):
    bridge = {f"link{n}": nvidia.card(3)["pci"] for n in range(4)}
    Nvidia(site.host, [nvidia.card(0, **bridge), *map(nvidia.card, (1, 2, 3))]).install()
    site.agent("--slots=2")
    site.wait_offer(8)
    assert site.inventory()[0]["links"] == "1-2:10,3:410"
    site.scheduler()
    site.start("pair", 2, schedulerName="berth")
    assert allocation(site.api.get("Pod", "pair")) == [entry(0), entry(3)]
