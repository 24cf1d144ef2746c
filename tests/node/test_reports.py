"""What the agent says of a node: labels, metrics, its condition, and nothing more."""

import csv

import pytest

from tests.node.site import AMD, NVIDIA, samples
from tests.support import amd, nvidia, run_berth, wait_until
from tests.support.amd import GIB, Amd
from tests.support.data import data_path
from tests.support.nvidia import Nvidia, card, mig_device, partitioned
from tests.support.worker import condition

TAINT = {"key": "berth.dev/gpu-not-ready", "effect": "NoSchedule"}
OTHER_TAINT = {"key": "team", "effect": "NoSchedule"}


def writes(audit):
    return [r for r in audit.records("berth-agent") if r["verb"] not in ("list", "watch", "get")]


def wait_rounds(agent, gpus):
    """Until the cards have been probed a few times more."""
    for degrees in range(50, 55):
        gpus.set("0/temperature0", degrees)
        wait_until(lambda d=degrees: samples(agent, "DCGM_FI_DEV_GPU_TEMP")[0][1] == d)


def test_nothing_is_written_while_nothing_changes_nor_after_a_crash(site, audit):
    gpus = Nvidia(site.host, 2).install()
    agent = site.agent()
    site.wait_event("node1", "Offered")
    before = writes(audit)
    wait_rounds(agent, gpus)
    agent.kill()
    wait_rounds(site.agent(), gpus)
    assert writes(audit) == before


def test_on_a_node_without_gpus_it_stays_quiet(site, audit):
    before = writes(audit)
    agent = site.agent()
    agent.stop()
    assert writes(audit) == before
    assert [record["msg"] for record in agent.logs()] == ["starting", "listening", "stopped"]
    assert not (site.host / "var/lib/berth").exists()


def test_a_node_that_should_have_gpus_is_told_that_it_has_none(site):
    site.worker.patch({"spec": {"taints": [TAINT]}})
    site.agent()
    site.wait_condition(False, "NoPCIDevice", "lspci")


def test_the_startup_taint_is_lifted_when_every_stage_passes(site):
    site.worker.patch({"spec": {"taints": [TAINT, OTHER_TAINT]}})
    gpus = Nvidia(site.host, 1)
    site.agent(ready=False)
    site.wait_condition(False, "KernelModuleNotLoaded")
    assert site.worker.node()["spec"]["taints"] == [TAINT, OTHER_TAINT]
    gpus.install()
    lifted = wait_until(
        lambda: (node := site.worker.node())["spec"]["taints"] == [OTHER_TAINT] and node
    )
    assert lifted["status"]["allocatable"][NVIDIA] == "1"


def test_a_kubelet_that_does_not_listen_is_the_stage_that_fails(site):
    Nvidia(site.host, 1).install()
    site.host.remove("var/lib/kubelet/device-plugins/kubelet.sock")
    site.agent(ready=False)
    site.wait_condition(False, "NotRegistered", "no kubelet listens on")


def test_plugins_register_in_one_place_whatever_the_kubelets_root(site):
    Nvidia(site.host, 1).install()
    site.agent("--kubelet-dir=/srv/kubelet", "--driver-timeout=1s")
    site.wait_condition(True, "OfferedWithWarnings", "/srv/kubelet/pod-resources", "--kubelet-dir")


def test_labels_are_those_of_inspect_and_only_its_own_are_removed(site):
    Nvidia(site.host, 2).install()
    Amd(site.host).make(2)
    site.label("nvidia.com/mig.config", "all-disabled")
    site.label("nvidia.com/gpu.replicas", "4")
    site.annotate("nfd.node.kubernetes.io/feature-labels", "nvidia.com/gpu.replicas")
    before = site.labels()
    found = run_berth("agent", "--inspect", "--host-root", site.host.root, "-o", "json").json()
    with site.agent():
        site.wait_condition(True, "Offered", "NVIDIA: 2 nvidia.com/gpu. AMD: 2 amd.com/gpu.")
        wait_until(lambda: site.labels().items() >= (found["labels"] | before).items())
        assert site.labels().keys() - found["labels"].keys() - before.keys() == {
            "nvidia.com/gfd.timestamp"
        }
        site.label("nvidia.com/gpu.count", "9")
        wait_until(lambda: site.labels()["nvidia.com/gpu.count"] == "2")

    site.host.remove("sys/bus/pci/devices/0000:[14]*", "sys/module", "sys/class")
    site.agent()
    wait_until(lambda: site.labels() == before)
    site.wait_condition(False, "NoPCIDevice")


@pytest.mark.parametrize("role", ["device-plugin", "labeller", "exporter"])
def test_each_role_alone(site, role):
    Nvidia(site.host, 1).install()
    agent = site.agent("--roles", role)
    signs = {
        "device-plugin": lambda: (
            condition(site.worker.node(), "GPUReady") or agent.logs("registered")
        ),
        "labeller": lambda: "nvidia.com/gpu.count" in site.labels(),
        "exporter": lambda: samples(agent, "DCGM_FI_DEV_GPU_TEMP"),
    }
    wait_until(signs[role])
    assert [name for name, shows in signs.items() if shows()] == [role]


def test_dcgm_metrics_of_a_real_machine_with_their_pod(site):
    cards, version = nvidia.capture("h100")
    extra = {"energy": 123456, "field138": 5, "field139": 6, "licensed": 0}
    extra |= {"gpm1": 80, "gpm5": 25, "gpm10": 50, "gpm20": 2, "gpm21": 3}
    Nvidia(site.host, [each | extra for each in cards]).install(version)
    agent = site.agent()
    site.start("trainer")
    wait_until(lambda: samples(agent, "DCGM_FI_PROF_DRAM_ACTIVE")[0][0]["pod"])

    (labels, _), (idle, _), *_ = samples(agent, "DCGM_FI_DEV_GPU_UTIL")
    assert labels == {
        "gpu": "0",
        "UUID": cards[0]["uuid"],
        "pci_bus_id": "00000000:53:00.0",
        "device": "nvidia0",
        "modelName": "NVIDIA H100 80GB HBM3",
        "DCGM_FI_DRIVER_VERSION": "580.105.08",
        "Hostname": "node1",
        "hostname": "node1",
        "container": "main",
        "namespace": "default",
        "pod": "trainer",
    }
    assert idle["pod"] == ""
    expected = {
        "DEV_SM_CLOCK": 345,
        "DEV_MEM_CLOCK": 2619,
        "DEV_GPU_TEMP": 29,
        "DEV_MEMORY_TEMP": 37,
        "DEV_POWER_USAGE": 68.92,
        "DEV_PCIE_REPLAY_COUNTER": 150,
        "DEV_FB_FREE": 81080,
        "DEV_FB_RESERVED": 480,
        "DEV_TOTAL_ENERGY_CONSUMPTION": 123456,
        "DEV_NVLINK_BANDWIDTH_TOTAL": 11,
        "PROF_PIPE_TENSOR_ACTIVE": 0.25,
        "PROF_PCIE_RX_BYTES": 3 << 20,
    }
    assert {name: samples(agent, f"DCGM_FI_{name}")[0][1] for name in expected} == expected

    path = data_path(
        "hardware/samples/dcgm-default-counters.csv", "https://github.com/NVIDIA/dcgm-exporter"
    )
    rows = [
        row
        for row in csv.reader(path.read_text().splitlines())
        if row and row[0].startswith("DCGM")
    ]
    types = {f"# TYPE {row[0].strip()} {row[1].strip()}" for row in rows if "label" not in row[1]}
    assert len(types) == 25 and types <= set(agent.get("/metrics")[1].splitlines())


def test_mig_metrics_and_odd_names(site):
    split = partitioned(0, mig_device("a", 1, 3, 40448), mig_device("b", 9, 1, 9984))
    Nvidia(site.host, [split, card(1, name='odd "name" \\')]).install()
    agent = site.agent()
    site.start("p", 1, "nvidia.com/mig-1g.10gb")
    wait_until(lambda: samples(agent, "DCGM_FI_DEV_FB_FREE")[1][0]["pod"])
    found = samples(agent, "DCGM_FI_DEV_FB_FREE")
    assert [(s.get("GPU_I_PROFILE"), s.get("GPU_I_ID"), s["pod"], value) for s, value in found] == [
        ("3g.40gb", "1", "", 40436),
        ("1g.10gb", "9", "p", 9972),
        (None, None, "", 81000),
    ]
    assert found[2][0]["modelName"] == r"odd \"name\" \\"


def test_amd_metrics(site):
    cards = Amd(site.host).make(2)
    sensors = {
        "temp1_label": "junction",
        "temp1_input": 61500,
        "temp2_label": "mem",
        "temp2_input": 48000,
    }
    sensors |= {"power1_average": 42_000_000, "freq1_input": 1_700_000_000}
    files = {"gpu_busy_percent": 93, "mem_info_vram_used": 4 * GIB, "serial_number": "S1"}
    files |= {"ras/umc_err_count": "ue: 0\nce: 7", "ras/gfx_err_count": "ue: 0\nce: 1"}
    files |= {"current_link_speed": "16.0 GT/s PCIe"}
    for name, value in (files | {f"hwmon/hwmon3/{k}": v for k, v in sensors.items()}).items():
        cards.set(0, name, value)
    agent = site.agent("--amd-metric-prefix=amd_")
    site.start("p", 2, AMD)
    wait_until(lambda: samples(agent, "amd_gpu_clock")[0][0]["pod"] == "p")

    expected = {
        "gpu_junction_temperature": 61.5,
        "gpu_memory_temperature": 48,
        "gpu_power_usage": 42,
        "gpu_clock": 1700,
        "gpu_gfx_activity": 93,
        "gpu_used_vram": 4096,
        "gpu_free_vram": 61440,
        "gpu_ecc_correct_umc": 7,
        "gpu_ecc_correct_total": 8,
        "pcie_speed": 16,
        "gpu_health": 1,
        "gpu_nodes_total": 2,
    }
    assert {name: samples(agent, f"amd_{name}")[0][1] for name in expected} == expected
    labels = samples(agent, "amd_gpu_health")[0][0]
    wanted = {"gpu_id": "0", "gpu_uuid": amd.uuid(0), "serial_number": "S1", "hostname": "node1"}
    assert labels.items() >= wanted.items()
