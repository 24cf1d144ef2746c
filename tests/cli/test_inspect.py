"""`berth agent --inspect` on fake hosts."""

import json

import pytest

from tests.cli.offline import complaint, placed
from tests.support import INVENTORY, amd, node, nvidia, pod, run_berth
from tests.support.amd import Amd
from tests.support.berth import ROOT
from tests.support.host import PCI, Host
from tests.support.nvidia import Nvidia, card, mig_device, partitioned


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def inspect(host, *flags):
    result = run_berth("agent", "--inspect", "--host-root", host.root, "-o", "json", *flags)
    found = result.json()
    assert result.returncode == any(check["status"] == "failed" for check in found["checks"])
    return found


def said(found, status):
    """The stage, and the message with its fix, of each check that has that status."""
    checks = (check for check in found["checks"] if check["status"] == status)
    return [(check["stage"], f"{check['message']}. {check['fix']}") for check in checks]


def assert_first_failure(found, stage, *words):
    failed_stage, text = said(found, "failed")[0]
    assert failed_stage == stage
    assert [word for word in words if word not in text] == [], text
    assert not any(gpu["healthy"] for gpu in found["gpus"])


def test_a_host_without_gpus(host):
    host.add_pci("0000:03:00.0", 0x1002, 0x030000)  # a server's console
    host.bind("0000:03:00.0", "radeon")
    host.add_pci("0000:04:00.0", 0x10DE, 0x068000)  # an NVSwitch
    found = inspect(host)
    assert (found["gpus"], found["labels"], said(found, "failed")) == ([], {}, [])


# The cards, and then some labels as GPU Feature Discovery has them on such machines.
CAPTURES = {
    "t4": (1, "Tesla-T4", "15360", "turing", "false", None),
    "a100": (1, "NVIDIA-A100-SXM4-40GB", "40960", "ampere", "true", None),
    "l40s": (1, "NVIDIA-L40S", "46068", "ada-lovelace", "false", None),
    "h100": (8, "NVIDIA-H100-80GB-HBM3", "81559", "hopper", "true", None),
    "b200": (8, "NVIDIA-B200", "183359", "blackwell", "true", None),
    "gb200": (4, "NVIDIA-GB200", "189471", "blackwell", "true", 2),
    "gb300": (4, "NVIDIA-GB300", "284208", "blackwell", "true", 32766),
}


@pytest.mark.parametrize("name", CAPTURES)
def test_nvidia_captures(host, name):
    cards, version = nvidia.capture(name)
    Nvidia(host, cards).install(version)
    count, *expected, clique = CAPTURES[name]
    found = inspect(host)
    labels = {key.removeprefix("nvidia.com/"): value for key, value in found["labels"].items()}
    keys = ("gpu.product", "gpu.memory", "gpu.family", "mig.capable")
    assert [labels[key] for key in keys] == expected
    assert (labels["gpu.count"], labels["cuda.driver-version.full"]) == (str(count), version)
    assert labels.get("gpu.clique") == (clique and f"00000001-0000-0000-0000-000000000001.{clique}")
    assert [gpu["uuid"] for gpu in found["gpus"]] == [each["uuid"] for each in cards]
    assert [gpu["numa"] for gpu in found["gpus"]] == [2 * i // count for i in range(count)]
    assert said(found, "failed") + said(found, "warning") == []


def test_all_of_nvidias_labels(host):
    Nvidia(host, 2).install("550.107.02")
    host.write("sys/class/dmi/id/product_name", " PowerEdge  XE9680 (rev. 2)")
    expected = """
        cuda.driver-version.full=550.107.02 cuda.driver-version.major=550
        cuda.driver-version.minor=107 cuda.driver-version.revision=02
        cuda.driver.major=550 cuda.driver.minor=107 cuda.driver.rev=02
        cuda.runtime-version.full=13.0 cuda.runtime-version.major=13 cuda.runtime-version.minor=0
        cuda.runtime.major=13 cuda.runtime.minor=0 gpu.compute.major=9 gpu.compute.minor=0
        gpu.count=2 gpu.family=hopper gpu.machine=PowerEdge-XE9680-rev.-2 gpu.memory=81559
        gpu.mode=compute gpu.present=true gpu.product=NVIDIA-H100-80GB-HBM3 gpu.replicas=1
        gpu.sharing-strategy=none mig.capable=true mig.strategy=mixed mps.capable=false
        vgpu.present=false"""
    assert inspect(host)["labels"] == dict(f"nvidia.com/{x}".split("=") for x in expected.split())


def test_what_is_found_serves_as_an_inventory(host):
    Nvidia(host, 2).install()
    Amd(host).make(2)
    gpus = json.dumps(inspect(host)["gpus"])
    offers = {"nvidia.com/gpu": 2, "amd.com/gpu": 2}
    objects = [node("n", allocatable=offers, annotations={INVENTORY: gpus})]
    pods = [pod("a", gpumem=81559), pod("b", gpumem=65536, vendor="amd"), pod("c", gpumem=81560)]
    assert placed(objects + pods) == {"a": "n", "b": "n", "c": None}


MIG = [
    partitioned(
        0,
        mig_device("a", 1, 3, 40448),
        mig_device("b", 9, 1, 9984),
        mig_device("c", 10, 1, 9984) | {"name": "NVIDIA H100 80GB HBM3 MIG 1g.10gb+me"},
        mig_device("d", 5, 2, 20096, compute=1),
    ),
    card(1),
]


def test_mig_devices_are_named_by_profile(host):
    Nvidia(host, MIG).install()
    found = inspect(host)
    names = ["mig-3g.40gb", "mig-1g.10gb", "mig-1g.10gb.me", "mig-1c.2g.20gb", "gpu"]
    assert [gpu["resource"] for gpu in found["gpus"]] == [f"nvidia.com/{name}" for name in names]
    assert found["gpus"][1]["deviceNodes"] == [
        "/dev/nvidia1",
        "/dev/nvidia-caps/nvidia-cap5",
        "/dev/nvidia-caps/nvidia-cap6",
    ]
    profile = {k.split("3g.40gb.")[1]: v for k, v in found["labels"].items() if "3g.40gb" in k}
    assert profile["product"] == "NVIDIA-H100-80GB-HBM3-MIG-3g.40gb"
    assert [profile[k] for k in ("count", "memory", "slices.gi", "multiprocessors")] == [
        "1",
        "40448",
        "3",
        "48",
    ]


def test_the_single_mig_strategy(host):
    Nvidia(host, [partitioned(0, *(mig_device(f"{i}", i, 1, 9984) for i in range(6)))]).install()
    found = inspect(host, "--mig-strategy", "single")
    assert [gpu["resource"] for gpu in found["gpus"]] == ["nvidia.com/gpu"] * 6
    labels = [found["labels"][f"nvidia.com/gpu.{key}"] for key in ("count", "memory", "product")]
    assert labels == ["6", "9984", "NVIDIA-H100-80GB-HBM3-MIG-1g.10gb"]


def test_a_card_in_mig_mode_without_instances(host):
    Nvidia(host, [partitioned(0), card(1)]).install()
    found = inspect(host)
    assert [gpu["uuid"] for gpu in found["gpus"]] == [nvidia.uuid(1)]
    assert "card 0 is in MIG mode and has no instances" in said(found, "warning")[0][1]


def test_a_mig_device_that_cannot_be_read_is_missed(host):
    devices = [mig_device(name, place, 1, 9984) for place, name in enumerate("ab")]
    Nvidia(host, [partitioned(0, *devices)]).install().set("0/mig1/instance.error", nvidia.UNKNOWN)
    found = inspect(host)
    assert [gpu["uuid"] for gpu in found["gpus"]] == ["MIG-b"]
    assert "MIG device 1 of card 0" in said(found, "warning")[0][1]


def test_nvlinks_and_pcie_levels(host):
    bridged = {f"link{n}": card(2)["pci"] for n in range(4)}
    Nvidia(host, [card(0, **bridged), card(1, level0=10), card(2, level0=40), card(3)]).install()
    assert inspect(host)["gpus"][0]["closeness"] == [0, 50, 420, 10]


def test_nvlinks_through_switches(host):
    switched = {f"link{n}": "00000000:05:00.0" for n in range(18)} | {"link-type": 2}
    Nvidia(host, [card(i, p2p=3 * (i == 2), **switched) for i in range(3)]).install()
    assert inspect(host)["gpus"][0]["closeness"] == [0, 1810, 10]


@pytest.mark.parametrize(
    ("root", "lib"),
    [
        ("", "usr/lib64"),
        ("run/nvidia/driver/", "usr/lib64"),
        ("home/kubernetes/bin/nvidia/", "lib64"),
    ],
    ids=["the host's", "a driver container's", "GKE's"],
)
def test_where_the_driver_is(host, root, lib):
    Nvidia(host, 1).install(root=root, lib=lib)
    assert (
        "library",
        f"/{root}{lib}/libnvidia-ml.so.580.105.08 matches driver 580.105.08. ",
    ) in said(inspect(host), "passed")


def test_absolute_links_stay_inside_the_host(host):
    Nvidia(host, 1).install(lib="opt/driver")
    host.link("usr/lib64/libnvidia-ml.so.1", "/etc/alternatives/nvml")
    host.link("etc/alternatives/nvml", "../../../opt/driver/libnvidia-ml.so.1")
    assert [gpu["healthy"] for gpu in inspect(host)["gpus"]] == [True]


def test_of_two_drivers_the_one_that_matches_the_module_is_taken(host):
    Nvidia(host, 1).install("550.1")
    Nvidia(host, 1).install("580.2", root="run/nvidia/driver/")
    assert inspect(host)["labels"]["nvidia.com/cuda.driver-version.full"] == "580.2"


def test_no_kernel_module(host):
    Nvidia(host, 1)
    assert_first_failure(inspect(host), "kernel-module", "nvidia is not loaded", "modprobe nvidia")


def test_nouveau(host):
    Nvidia(host, 1)
    host.bind(nvidia.bus_id(card(0)), "nouveau")
    assert_first_failure(inspect(host), "kernel-module", "bound to nouveau", "blacklist nouveau")


def test_cards_for_virtual_machines_are_not_missed(host):
    Nvidia(host, 1)
    host.bind(nvidia.bus_id(card(0)), "vfio-pci")
    assert [check["status"] for check in inspect(host)["checks"]] == ["skipped"]


@pytest.mark.parametrize(("kind", "status"), [(0x030000, "warning"), (0x038000, "failed")])
def test_a_driverless_adapter_beside_working_cards_fails_only_if_it_is_for_compute(
    host, kind, status
):
    Nvidia(host, 1).install()
    host.add_pci("0000:70:00.0", 0x1002, kind)
    assert [stage for stage, _ in said(inspect(host), status)] == ["kernel-module"]


@pytest.mark.parametrize(
    ("files", "healthy"),
    [
        ({"ras/aca_gfx": "ue: 1\nce: 0\nde: 0"}, False),
        ({"ras/aca_umc": "ue: 0\nce: 0\nde: 0", "ras/umc_err_count": "ue: 1\nce: 0"}, True),
        ({"ras/umc_err_count": "Query currently inaccessible"}, True),
    ],
)
def test_amds_error_counts(host, files, healthy):
    cards = Amd(host).make(2)
    for name, text in files.items():
        cards.set(1, name, text)
    assert [gpu["healthy"] for gpu in inspect(host)["gpus"]] == [True, healthy]


def test_no_device_nodes(host):
    Nvidia(host, 1).install()
    host.remove("dev/nvidiactl")
    assert_first_failure(inspect(host), "device-nodes", "/dev/nvidiactl is missing")
    assert not (host / "dev/nvidiactl").exists()  # inspecting mends nothing


def test_no_library(host):
    Nvidia(host, 1).install()
    host.remove("usr/local/lib")
    assert_first_failure(inspect(host), "library", "libnvidia-ml.so.1 is neither", "Install")


def test_a_library_that_is_no_library(host):
    gpus = Nvidia(host, 1).install()
    host.write(gpus.library, "half a download")
    assert_first_failure(inspect(host), "library", "cannot load", gpus.library)


def test_a_library_that_does_not_match_the_module(host):
    Nvidia(host, 1).install("580.2").set("error", nvidia.MISMATCH)
    host.write("sys/module/nvidia/version", "550.1")
    assert_first_failure(inspect(host), "library", "so.580.2 does not match", "550.1", "Reboot")


def test_a_driver_that_hangs(host):
    Nvidia(host, 1).install().set("hang")
    found = inspect(host, "--driver-timeout=200ms", "--interval=50ms")
    assert_first_failure(found, "library", "does not return")


def test_a_card_that_spoils_the_event_set_is_left_out_of_it(host):
    Nvidia(host, 3).install().set("0/subscription.error", nvidia.UNKNOWN)
    assert "1 of the cards report no Xids" in said(inspect(host), "warning")[0][1]


@pytest.mark.parametrize("at", ["", "name.", "pci.", "minor.", "memory.", "mig."])
def test_a_card_that_the_driver_has_lost(host, at):
    Nvidia(host, 3).install().set(f"1/{at}error", nvidia.GPU_IS_LOST)
    found = inspect(host)
    assert [gpu["card"] for gpu in found["gpus"]] == [0, 2]
    assert "does not report the card at 0000:1b:00.0" in said(found, "warning")[0][1]


def test_quarantines_in_the_file_of_format_1_hold(host):
    Nvidia(host, 3).install()
    host.write("var/lib/berth/health.json", (ROOT / "tests/formats/health-1.json").read_text())
    assert [gpu["healthy"] for gpu in inspect(host)["gpus"]] == [False, False, True]


@pytest.mark.parametrize(
    ("name", "gib", "mode", "devices", "cards", "mib", "units"),
    [
        ("topo-mi210-xgmi-pcie", 64, None, 8, 8, {65536}, "104"),
        ("topo-mi300-cpx", 192, "CPX_NPS1", 63, 8, {24576, 28086}, "38"),
        ("topology-parsing-mi308", 192, "CPX_NPS4", 32, 8, {49152, 49136}, "20"),
        ("topology-parsing", 16, None, 2, 1, {16368}, "64"),
    ],
)
def test_amd_captures(host, name, gib, mode, devices, cards, mib, units):
    Amd(host).capture(name, "AMD Instinct (test)", gib, mode)
    found = inspect(host)
    gpus, labels = found["gpus"], found["labels"]
    assert len({gpu["uuid"] for gpu in gpus}) == len({gpu["id"] for gpu in gpus}) == devices
    assert len({gpu["card"] for gpu in gpus}) == cards
    assert {gpu["memoryMiB"] for gpu in gpus} == mib
    assert all(gpu["healthy"] and len(gpu["deviceNodes"]) == 2 for gpu in gpus)
    assert labels["amd.com/gpu.cu-count"] == units
    assert labels[f"beta.amd.com/gpu.cu-count.{units}"] == str(devices)
    assert labels["amd.com/gpu.product-name"] == "AMD_Instinct_test"
    assert labels.get("amd.com/gpu.compute-memory-partition") == (mode and mode.lower())


def test_amd_ids_are_those_of_amds_plugin(host):
    Amd(host).capture("topology-parsing-mi308", "AMD Instinct MI308X", 192, "CPX_NPS4")
    assert [gpu["id"] for gpu in inspect(host)["gpus"][:2]] == ["0000:0a:00.0", "amdgpu_xcp_0"]


def test_xgmi_hives(host):
    Amd(host).capture("topo-mi210-xgmi-pcie", "AMD Instinct MI210", 64)
    assert inspect(host)["gpus"][0]["closeness"] == [0, 40, 40, 40, 0, 0, 0, 0]


def test_amd_cards_that_differ(host):
    Amd(host).make(2).set(1, "product_name", "AMD Instinct MI100")
    found = inspect(host)
    assert found["gpus"][0]["uuid"] == amd.uuid(0)
    assert "amd.com/gpu.product-name" not in found["labels"]
    assert found["labels"]["amd.com/gpu.product-name.AMD_Instinct_MI100"] == "1"
    same = [found["labels"][f"amd.com/gpu.{key}"] for key in ("vram", "device-id", "family")]
    assert same == ["64G", "740f", "AI"]


def test_amd_without_its_module(host):
    host.add_pci("0000:43:00.0", 0x1002, 0x120000)
    assert_first_failure(inspect(host), "kernel-module", "modprobe amdgpu")


def test_amd_without_kfd(host):
    Amd(host).make(2)
    host.remove("dev/kfd")
    assert_first_failure(inspect(host), "device-nodes", "/dev/kfd is missing")


def test_as_text(host):
    gpus = Nvidia(host, [card(0), card(1, name="odd\x1b[2J")]).install()
    gpus.set("1/ecc1-0", 2)
    host.remove(f"{PCI}/{nvidia.bus_id(card(0))}/numa_node")
    result = run_berth("agent", "--inspect", "--host-root", host.root, "--node-name", "n")
    assert result.returncode == 0 and "\x1b" not in result.stdout
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert lines[:3] == [
        "NVIDIA",
        "passed pci-device 2 cards",
        "passed kernel-module nvidia is loaded",
    ]
    assert any("quarantined after 2 uncorrectable errors" in line for line in lines)
    assert lines[-2].endswith("NVIDIA H100 80GB HBM3 81559 MiB - nvidia.com/gpu healthy")


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--host-root=/no/such", "no such directory"),
        ("--roles=labeler", "expected device-plugin, labeller, exporter or topology"),
        ("--roles=,", "at least one role"),
        ("--ignore-xids=13,x", 'not "x"'),
        ("--amd-metric-prefix=a-b", "cannot start a metric's name"),
        ("--inspect=false", "give --inspect"),
    ],
)
def test_bad_usage(flag, words):
    assert words in complaint("agent", "--inspect", flag)
