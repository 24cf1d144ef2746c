"""Pods get their own cards, and only those."""

import json

import pytest

from tests.node.site import AMD, CHECKPOINT, COMMON_NODES, NVIDIA, gpu_pod
from tests.support import INVENTORY, nvidia, run_berth, wait_until
from tests.support.amd import Amd
from tests.support.nvidia import Nvidia, card, mig_device, partitioned


@pytest.mark.parametrize(
    ("root", "choice"), [("", "kubelet"), ("", "scheduler"), ("run/nvidia/driver/", "scheduler")]
)
def test_nvidia_pods_see_exactly_their_own_cards(site, root, choice):
    gpus = Nvidia(site.host, 4).install(root=root)
    site.host.write(f"{gpus.lib}/libnvidia-nvvm70.so.4", "unversioned")
    site.agent("--card-choice", choice)
    one, two, none = site.start("one"), site.start("two", 2), site.start("none", 0)
    assert one > COMMON_NODES and two > COMMON_NODES and none == set()
    assert [len(nodes - COMMON_NODES) for nodes in (one, two, one | two)] == [1, 2, 3]
    (own,) = one - COMMON_NODES
    assert site.shell("one", f"stat -c %t:%T /dev/{own}") == f"{nvidia.MAJOR:x}:{own[-1]}\n"

    assert site.shell("one", "nvidia-smi; echo $NVIDIA_VISIBLE_DEVICES") == "Success\nvoid\n"
    assert site.shell("one", "cmp /usr/lib64/libcuda.so.1 /usr/lib/*-gnu/libcuda.so.580.*") == ""
    assert site.shell("one", "cat /usr/lib64/libnvidia-nvvm70.so.4").strip() == "unversioned"
    assert "Read-only" in site.shell("one", "touch /usr/lib64/libcuda.so.1 2>&1 || true")


@pytest.mark.parametrize("strategy", ["cdi", "envvar"])
def test_amd_pods_see_exactly_their_own_cards(site, strategy):
    Amd(site.host).make(4)
    site.agent("--device-list-strategy", strategy)
    pair = {"kfd", "dri/card1", "dri/renderD128", "dri/card3", "dri/renderD130"}  # one XGMI hive
    assert site.start("two", 2, AMD) == pair
    assert site.start("one", 1, AMD) == {"kfd", "dri/card2", "dri/renderD129"}


def test_a_partition_of_a_real_amd_machine(site):
    Amd(site.host).capture("topo-mi300-cpx", "AMD Instinct MI300X", 192, "CPX_NPS1")
    site.agent()
    site.wait_offer(63, resource=AMD)
    minors = sorted(int(name[-3:]) for name in site.start("p", 8, AMD) if "render" in name)
    assert minors == list(range(minors[0], minors[0] + 8)) and minors[0] % 8 == 0  # one card


def test_mig_devices(site):
    split = partitioned(0, mig_device("a", 1, 3, 40448), mig_device("b", 9, 1, 9984))
    Nvidia(site.host, [split, card(1)]).install()
    site.agent()
    caps = {"nvidia-caps/nvidia-cap5", "nvidia-caps/nvidia-cap6"}
    assert site.start("small", 1, "nvidia.com/mig-1g.10gb") == COMMON_NODES | caps | {"nvidia1"}
    assert site.start("whole") == COMMON_NODES | {"nvidia0"}


def test_linked_cards_go_together_and_a_lone_pod_breaks_no_pair(site):
    bridge = {f"link{n}": card(3)["pci"] for n in range(4)}
    Nvidia(site.host, [card(0, **bridge), card(1), card(2), card(3)]).install()
    site.agent()
    assert site.start("lone") - COMMON_NODES == {"nvidia0"}  # card 1
    assert site.start("pair", 2) - COMMON_NODES == {"nvidia1", "nvidia2"}  # cards 0 and 3


def test_the_kubelet_learns_each_cards_numa_node(site):
    Nvidia(site.host, 2).install()
    site.agent()
    site.start("p", 2)
    checkpoint = site.host / CHECKPOINT
    (entry,) = json.loads(checkpoint.read_text())["Data"]["PodDeviceEntries"]
    assert entry["DeviceIDs"] == {"0": [nvidia.uuid(0)], "1": [nvidia.uuid(1)]}


def test_with_cdi_off_nothing_is_offered_until_it_is_on(site):
    Nvidia(site.host, 2).install()
    site.reconfigure_runtime("enable_cdi = true", "enable_cdi = false")
    agent = site.agent(ready=False)
    site.wait_condition(False, "RuntimeNotConfigured", "has CDI off", "enable_cdi = true")
    assert NVIDIA not in site.worker.node()["status"]["capacity"]
    assert agent.get("/readyz")[0] == 503
    inspected = run_berth("agent", "--inspect", "--host-root", site.host.root)
    assert inspected.returncode == 1 and "has CDI off" in inspected.stdout

    site.reconfigure_runtime("enable_cdi = false", "enable_cdi = true")
    assert len(site.start("p") - COMMON_NODES) == 1
    assert run_berth("agent", "--inspect", "--host-root", site.host.root).returncode == 0

    site.reconfigure_runtime("enable_cdi = true", "enable_cdi = false")
    site.wait_offer(0, 2)


def test_without_cdi_nvidias_runtime_is_told_by_a_variable(site):
    Nvidia(site.host, 2).install()
    prefix = 'plugins."io.containerd.grpc.v1.cri".containerd'
    handler = f'default_runtime_name = "nvidia"\n[{prefix}.runtimes.nvidia]\n'
    handler += 'runtime_type = "io.containerd.runc.v2"'
    site.reconfigure_runtime(
        'enable_cdi = true\ncdi_spec_dirs = ["/var/run/cdi"]', f"[{prefix}]\n{handler}"
    )
    site.agent()
    assert site.start("p", 2) == COMMON_NODES | {"nvidia0", "nvidia1"}
    named = site.shell("p", "echo $NVIDIA_VISIBLE_DEVICES").strip().split(",")
    assert sorted(named) == [nvidia.uuid(0), nvidia.uuid(1)]


@pytest.mark.parametrize(
    "path", ["device-plugins/nvidia-gpu.sock", "plugins_registry/gpu.nvidia.com-reg.sock"]
)
def test_it_stands_aside_while_a_rival_listens(site, path):
    Nvidia(site.host, 2).install()
    with site.rival(path):
        site.agent()
        site.wait_condition(True, "OfferedByAnother", "stands aside", path.split("/")[1])
        assert NVIDIA not in site.worker.node()["status"]["capacity"]
    site.wait_offer(2)  # though the dead socket is still there


def test_a_dra_driver_that_comes_later_is_left_the_cards(site):
    Nvidia(site.host, 2).install()
    site.agent()
    with site.rival("plugins_registry/gpu.nvidia.com-reg.sock"):
        site.wait_offer(0)
    site.wait_offer(2)


def test_a_rival_that_may_only_be_restarting_is_not_displaced(site):
    Nvidia(site.host, 2).install()
    with site.rival("device-plugins/nvidia-gpu.sock"):
        agent = site.agent("--recovery-time=1h")
        site.wait_condition(True, "OfferedByAnother", "nvidia-gpu.sock")
    site.wait_condition(True, "OfferedByAnother", "may only be restarting")
    assert agent.logs("registered") == []


def test_a_second_agent_waits_for_the_first_to_end(site):
    Nvidia(site.host, 2).install()
    first = site.agent()
    second = site.agent()
    assert second.logs("registered") == []
    first.stop()
    second.wait_log("registered")
    site.wait_condition(True, "Offered")
    assert len(site.start("p", 2) - COMMON_NODES) == 2


def test_an_inventory_that_nothing_enforces_is_removed(site):
    Nvidia(site.host, 1).install()
    site.annotate(INVENTORY, "[]")
    site.agent("--card-choice=kubelet")
    wait_until(lambda: INVENTORY not in site.worker.node()["metadata"]["annotations"])


def test_doctor_quotes_a_log_from_a_real_kubelet(site):
    Nvidia(site.host, 1).install()
    site.agent()
    crashing = gpu_pod("p")
    line = "libcuda.so.1: cannot open shared object file"
    crashing["spec"]["containers"][0]["command"] = ["sh", "-c", f"echo {line}; exit 1"]
    site.api.create(crashing)

    def evidence():
        config = site.worker.cluster.kubeconfig
        report = run_berth("doctor", "-o", "json", "--kubeconfig", config).json()
        return [text for finding in report["findings"] for text in finding["evidence"]]

    wait_until(
        lambda: any(text.endswith(f"log of main: {line}") for text in evidence()), timeout=60
    )
