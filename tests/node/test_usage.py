"""What containers use of their shares, and what strays use of the cards."""

import pytest

from tests.node.site import samples
from tests.node.witness import witness, witness_pod
from tests.support import amd, wait_until
from tests.support.amd import Amd
from tests.support.nvidia import MIB, Nvidia, uuid


def start(site, name, **asked):
    """Returns the ID of its container."""
    site.api.create(witness_pod(name, witness(**asked)))
    site.wait_running(name)
    return site.container_id(name)


def add_process(site, pid, container=None):
    group = f"kubepods.slice/cri-containerd-{container}.scope" if container else "user.slice"
    site.host.write(f"proc/{pid}/cgroup", f"0::/{group}")


def by_pod(agent, name):
    return {labels["pod"]: value for labels, value in samples(agent, name)}


@pytest.mark.parametrize("apart", [False, True], ids=["one agent", "an exporter apart"])
def test_each_containers_use_and_limit(site, apart):
    gpus = Nvidia(site.host, 1).install()
    gpus.set("0/utilization", "55 10")
    agent = site.agent("--slots=10", *(["--roles=device-plugin"] if apart else []))
    agent = site.agent("--roles=exporter") if apart else agent
    site.scheduler()
    first, second = start(site, "a", gpumem=3000, gpucores=30), start(site, "b", gpumem=500)
    for place, (container, mib, busy) in enumerate(
        [(first, 1000, 20), (first, 200, 5), (second, 64, 30)]
    ):
        add_process(site, 100 + place, container)
        gpus.set(f"0/compute{place}", f"{100 + place} {mib * MIB} {busy}")
    gpus.set("0/graphics0", f"100 {1000 * MIB}")  # which is the same memory

    used = {"a": 1200 * MIB, "b": 64 * MIB}
    wait_until(lambda: by_pod(agent, "berth_container_gpu_memory_used_bytes") == used)
    wait_until(
        lambda: by_pod(agent, "berth_container_gpu_cores_used_ratio") == {"a": 0.25, "b": 0.3}
    )
    limits = {"a": 3000 * MIB, "b": 500 * MIB}
    expected = {
        "berth_container_gpu_memory_limit_bytes": limits,
        "berth_container_gpu_cores_limit_ratio": {"a": 0.3, "b": 0},
        "hami_vgpu_memory_used_bytes": used,
        "hami_vgpu_memory_limit_bytes": limits,
        "hami_container_device_utilization_ratio": {"a": 25, "b": 30},
        "DCGM_FI_DEV_GPU_UTIL": {"": 55},
    }
    assert {name: by_pod(agent, name) for name in expected} == expected
    wanted = {"namespace": "default", "pod": "a", "container": "main", "vdevice_index": "0"}
    assert samples(agent, "hami_vgpu_memory_used_bytes")[0][0] == wanted | {"device_uuid": uuid(0)}
    assert [value for _, value in samples(agent, "hami_host_gpu_memory_used_bytes")] == [79 * MIB]
    assert [value for _, value in samples(agent, "hami_host_gpu_utilization_ratio")] == [55]
    assert "strayMiB" not in site.inventory()[0] and site.events("a", "GPUShareExceeded") == []

    gpus.set("0/compute0", f"100 {1000 * MIB} 80")
    assert "85% of the cores" in site.wait_event("a", "GPUShareExceeded")["message"]


def test_an_amd_container_over_its_memory_is_told_once(site):
    Amd(site.host).make(2)
    agent = site.agent("--slots=10")
    site.scheduler()
    add_process(site, 100, start(site, "p", vendor="amd", gpumem=3000))
    for mib in range(3001, 3006):
        site.host.write("sys/class/kfd/kfd/proc/100/vram_1000", mib * MIB)
        wait_until(lambda m=mib: by_pod(agent, "hami_vgpu_memory_used_bytes") == {"p": m * MIB})
    told = site.wait_event("p", "GPUShareExceeded")
    assert f"MiB of {amd.uuid(0)}, and its share is 3000 MiB" in told["message"]
    assert len(site.events("p", "GPUShareExceeded")) == 1


def test_memory_that_strays_hold_is_kept_out_of_placement(site):
    gpus = Nvidia(site.host, 2).install()
    site.agent("--slots=10")
    site.scheduler()
    add_process(site, 100)
    add_process(site, 101, start(site, "asked-for-none", gpus=0))
    add_process(site, 102)
    gpus.set("0/compute0", f"100 {40000 * MIB} 0")
    gpus.set("0/compute1", f"101 {20000 * MIB} 0")
    gpus.set("1/graphics0", f"102 {20 * MIB}")  # a display server
    wait_until(lambda: [card.get("strayMiB") for card in site.inventory()] == [60160, None])

    start(site, "whole", gpus=1)
    start(site, "fits", gpumem=20000)
    assert "nvidia0" in site.nodes_in("whole") and "nvidia1" in site.nodes_in("fits")
    site.api.create(witness_pod("waits", witness(gpumem=20000)))
    site.api.wait_refused("waits")
    gpus.unset("0/compute0")
    site.wait_running("waits")
