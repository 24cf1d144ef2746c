"""Faults withdraw one card, and everything comes back with no restart of the agent's."""

import json
import shutil

import pytest

from tests.cli.offline import workload
from tests.node.site import AMD, CHECKPOINT, COMMON_NODES, gpu_pod, samples, states
from tests.support import amd, nvidia, wait_until
from tests.support.amd import Amd
from tests.support.host import PCI
from tests.support.nvidia import Nvidia, card, mig_device, partitioned, uuid

CLEAR = "berth.dev/clear-quarantine"
CORDON = "berth.dev/cordoned-cards"


@pytest.fixture
def gpus(site):
    return Nvidia(site.host, 2).install()


def wait_states(agent, *wanted):
    wait_until(lambda: states(agent) == list(wanted), f"the cards to be {wanted}")


def device_ids(site):
    registered = json.loads((site.host / CHECKPOINT).read_text())["Data"]["RegisteredDevices"]
    return sorted(each for ids in registered.values() for each in ids)


def test_a_bad_xid_withdraws_that_card_and_tells_its_holder(site, gpus):
    agent = site.agent("--recovery-time=5s")
    assert site.start("holder") - COMMON_NODES == {"nvidia1"}  # card 0
    site.start("bystander")
    gpus.raise_event(0, 79)
    site.wait_offer(1, 2)
    site.wait_condition(True, "OfferedWithWarnings", uuid(0), "Xid 79, the card has fallen off")
    told = site.wait_event("holder", "GPUFault")
    assert told["involvedObject"]["uid"] == site.api.get("Pod", "holder")["metadata"]["uid"]
    assert uuid(0) in told["message"] and "Xid 79" in told["message"]
    assert [value for _, value in samples(agent, "DCGM_FI_DEV_XID_ERRORS")] == [79, 0]

    site.wait_offer(2)
    site.wait_event("node1", "GPUReturned")
    site.wait_condition(True, "Offered")
    assert site.events("bystander", "GPUFault") == []
    assert len(site.events("node1", "GPUWithdrawn")) == 1


def test_an_applications_xid_withdraws_nothing(site, gpus):
    agent = site.agent("--ignore-xids=94", "--recovery-time=1m")
    for xid in (13, 31, 43, 94):
        gpus.raise_event(0, xid)
    gpus.raise_event(1, 119)  # events come in order
    wait_states(agent, "healthy", "faulty")


@pytest.mark.parametrize("fault", ["event", "count", "row"])
def test_an_uncorrectable_fault_is_quarantined_across_restarts_until_cleared(site, gpus, fault):
    agent = site.agent()
    if fault == "event":
        gpus.raise_event(1, 0, nvidia.DOUBLE_BIT)
    else:
        gpus.set(*{"count": ("1/ecc1-0", 1), "row": ("1/rows", "0 9 0 1")}[fault])
    site.wait_condition(True, "OfferedWithWarnings", "quarantined", f"{CLEAR}={uuid(1)}")

    agent.kill()
    gpus.set("1/rows", "0 0 0 0")
    agent = site.agent()
    assert states(agent) == ["healthy", "quarantined"]
    site.wait_offer(1, 2)

    site.annotate(CLEAR, uuid(1))
    site.wait_offer(2)
    wait_until(lambda: CLEAR not in site.worker.node()["metadata"]["annotations"])
    assert len(site.events("node1", "GPUWithdrawn")) == 1
    agent.stop()
    agent = site.agent()
    assert states(agent) == ["healthy", "healthy"]
    gpus.set("1/ecc1-0", 2)
    wait_states(agent, "healthy", "quarantined")


def test_the_third_fault_in_a_day_is_quarantined_whatever_restarts_came_between(site, gpus):
    for _ in range(2):
        with site.agent() as agent:
            gpus.raise_event(0, 119)
            agent.wait_log("withdrew a card")
            agent.wait_log("a card is back")
    agent = site.agent()
    gpus.raise_event(0, 119)
    site.wait_condition(True, "OfferedWithWarnings", "quarantined after 3 faults in a day")


def test_a_damaged_health_file_is_reported_and_kept(site, gpus):
    site.host.write("var/lib/berth/health.json", '{"cards": [{"uu')
    agent = site.agent()
    gpus.raise_event(0, 48)
    site.wait_condition(True, "OfferedWithWarnings", "earlier quarantines are unknown", "Xid 48")
    assert (site.host / "var/lib/berth/health.json").read_text() == '{"cards": [{"uu\n'
    site.host.remove("var/lib/berth/health.json")
    wait_until((site.host / "var/lib/berth/health.json").exists)
    agent.stop()
    assert states(site.agent()) == ["quarantined", "healthy"]


def test_cordoning_a_card_by_hand(site, gpus):
    site.agent()
    site.annotate(CORDON, "0, GPU-typo")
    site.wait_condition(True, "OfferedWithWarnings", "cordoned by hand", "names the card GPU-typo")
    site.wait_offer(1, 2)
    assert site.start("p") - COMMON_NODES == {"nvidia0"}  # card 1
    site.annotate(CORDON, f"{uuid(0)},0000:1B:00.0")
    site.wait_condition(False, "NotAllocatable", "no card can be offered")
    site.annotate(CORDON, None)
    site.wait_offer(2)


def test_a_lost_card_keeps_its_id_and_returns(site, gpus):
    agent = site.agent()
    gpus.set("1/error", nvidia.GPU_IS_LOST)
    site.wait_offer(1, 2)
    site.wait_condition(True, "OfferedWithWarnings", "GPU is lost", "does not report the card at")
    assert site.labels()["nvidia.com/gpu.count"] == "2"
    gpus.unset("1/error")
    site.wait_offer(2)
    assert (states(agent), device_ids(site)) == (["healthy"] * 2, [uuid(0), uuid(1)])


def test_a_hung_call_blocks_nothing_else(site, gpus):
    agent = site.agent("--driver-timeout=1s")
    gpus.set("0/hang")
    site.wait_condition(True, "OfferedWithWarnings", uuid(0), "does not return")
    site.wait_offer(1, 2)
    gpus.set("1/temperature0", 77)
    wait_until(lambda: [value for _, value in samples(agent, "DCGM_FI_DEV_GPU_TEMP")] == [77])
    assert site.start("p") - COMMON_NODES == {"nvidia0"}
    gpus.unset("0/hang")
    site.wait_offer(2)

    gpus.set("0/hang")
    wait_states(agent, "faulty", "healthy")
    agent.stop()


def test_amd_faults(site):
    cards = Amd(site.host).make(4)
    agent = site.agent()
    site.start("holder", 4, AMD)
    cards.set(1, "ras/umc_err_count", "ue: 1\nce: 5")
    (site.host / f"{PCI}/{cards.bus_ids[2]}/config").write_bytes(b"\xff" * 64)
    wait_states(agent, "healthy", "quarantined", "faulty", "healthy")
    site.wait_offer(2, 4, AMD)
    wait_until(lambda: len(site.events("holder", "GPUFault")) == 2)

    site.host.remove(f"{PCI}/{cards.bus_ids[2]}/config")
    site.annotate(CLEAR, amd.uuid(1))
    site.wait_offer(4, resource=AMD)


def test_an_amd_driver_that_is_reloaded(site):
    cards = Amd(site.host).make(2)
    site.agent()
    site.host.remove("sys/class/kfd", "sys/module/amdgpu", f"{PCI}/*/driver", "dev/kfd", "dev/dri")
    site.wait_condition(False, "KernelModuleNotLoaded", "modprobe amdgpu")
    site.wait_offer(0, 2, AMD)
    Amd(site.host).make(2)
    site.wait_offer(2, resource=AMD)
    assert device_ids(site) == cards.bus_ids


def test_a_driver_that_comes_late_goes_away_and_comes_back(site):
    gpus = Nvidia(site.host, 2)
    agent = site.agent(ready=False)
    site.wait_condition(False, "KernelModuleNotLoaded", "modprobe nvidia")
    assert "nvidia is not loaded" in site.wait_event("node1", "KernelModuleNotLoaded")["message"]
    gpus.install()
    site.wait_offer(2)

    gpus.uninstall()
    site.wait_offer(0, 2)
    site.wait_condition(False, "KernelModuleNotLoaded")
    assert site.labels()["nvidia.com/gpu.count"] == "2"
    gpus.install("590.1")
    site.start("p", 2)
    assert site.shell("p", "ls /usr/lib64 | grep cuda") == "libcuda.so.1\nlibcuda.so.590.1\n"
    assert (states(agent), device_ids(site)) == (["healthy"] * 2, [uuid(0), uuid(1)])


def test_it_lets_go_for_a_driver_upgrade(site, gpus):
    state = "nvidia.com/gpu-driver-upgrade-state"
    agent = site.agent()
    assert gpus.is_held()
    site.label(state, "pod-deletion-required")
    site.wait_condition(False, "DriverLibraryUnusable", "has let go", "pod-deletion-required")
    assert not gpus.is_held()
    with open(f"/proc/{agent.process.pid}/maps") as maps:
        assert "libnvidia-ml" not in maps.read()
    site.wait_offer(0, 2)

    gpus.uninstall()
    gpus.install("590.1")
    site.label(state, "validation-required")
    site.wait_offer(2)
    wait_until(lambda: site.labels()["nvidia.com/cuda.driver-version.full"] == "590.1")


def test_it_lets_go_for_a_mig_change_and_follows_one_made_by_hand(site, gpus):
    small, state = "nvidia.com/mig-1g.10gb", "nvidia.com/mig.config.state"
    site.agent()
    site.label(state, "pending")
    wait_until(lambda: not gpus.is_held())
    gpus.set_cards(
        [partitioned(0, mig_device("a", 1, 1, 9984), mig_device("b", 2, 1, 9984)), card(1)]
    )
    site.label(state, "success")
    site.wait_offer(2, resource=small)
    site.wait_offer(1)
    wait_until(lambda: site.labels().get(f"{small}.count") == "2")

    gpus.set_cards([card(0), card(1)])
    site.wait_offer(0, resource=small)
    site.wait_offer(2)
    wait_until(lambda: not any(key.startswith(small) for key in site.labels()))


def test_a_kubelet_restart(site, gpus):
    agent = site.agent()
    held = site.start("before")
    for _ in range(2):
        registrations = len(agent.logs("registered"))
        with site.worker.without("kubelet"):
            wait_until(lambda: agent.get("/readyz")[0] == 503)
        wait_until(lambda seen=registrations: len(agent.logs("registered")) > seen)
    assert site.start("after") | held == COMMON_NODES | {"nvidia0", "nvidia1"}
    (status,) = site.api.get("Pod", "before")["status"]["containerStatuses"]
    assert status["restartCount"] == 0 and site.nodes_in("before") == held


def test_a_reboot(site, gpus):
    def serving():
        pods = site.api.list("Pod", "default")
        return next((p["metadata"]["name"] for p in pods if p["status"]["phase"] != "Failed"), None)

    agent = site.agent()
    site.api.create(workload("Deployment", "web", gpu_pod("", 2)))
    site.wait_running(first := wait_until(serving))
    agent.kill()
    site.worker.halt()
    site.host.remove("dev/nvidia*", "dev/char")
    site.worker.boot()
    assert not (site.host / "run/cdi/berth-nvidia.json").exists()
    wait_until(lambda: serving() not in (first, None), "the kubelet to refuse the old pod", 60)

    site.agent()
    wait_until(
        lambda: (name := serving()) and site.api.get("Pod", name)["status"]["phase"] == "Running",
        timeout=60,
    )
    assert site.nodes_in(serving()) == COMMON_NODES | {"nvidia0", "nvidia1"}
    assert device_ids(site) == [uuid(0), uuid(1)]
    site.api.delete("Deployment", "web")


def test_a_wiped_cdi_directory_is_filled_again_at_once(site, gpus):
    site.agent("--interval=1h")
    site.host.remove("run/cdi/berth-nvidia.json")
    wait_until((site.host / "run/cdi/berth-nvidia.json").exists)
    site.start("p")


def test_the_api_server_is_not_needed_to_serve_the_kubelet(site, gpus):
    site.annotate(CORDON, "1")
    site.agent().stop()
    site.worker.cluster.stop_apiserver()
    try:
        agent = site.agent(ready=False)
        agent.wait_log("registered")
        assert states(agent) == ["healthy", "cordoned"]
    finally:
        site.worker.cluster.start_apiserver()
    agent.wait_ready()


def test_modprobe_and_links_that_fail_are_only_warnings(site, gpus):
    site.host.remove("sys/module/nvidia_uvm")
    site.host.write("dev/char", "a file in the way")
    site.agent()
    site.wait_condition(True, "OfferedWithWarnings", "cannot make links in /dev/char")
    site.wait_event("node1", "OfferedWithWarnings")
    site.start("p")


def test_after_a_boot_it_loads_what_cuda_needs(site, gpus):
    site.host.remove("sys/module/nvidia_uvm", "dev/nvidia-uvm*")
    (site.host / "bin").mkdir()
    shutil.copy(shutil.which("busybox"), site.host / "bin/sh")
    site.host.write("sbin/modprobe", '#!/bin/sh\necho > "/sys/module/$1"')
    (site.host / "sbin/modprobe").chmod(0o755)
    site.agent()
    site.wait_condition(True, "Offered")
    assert (site.host / "sys/module/nvidia_uvm").exists()
    assert site.start("p") > COMMON_NODES
    assert str((site.host / f"dev/char/{nvidia.UVM_MAJOR}:0").readlink()) == "/dev/nvidia-uvm"
