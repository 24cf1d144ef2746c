"""NVIDIA cards on a Host, behind the fake libnvidia-ml of tests/fakes."""

import atexit
import fcntl
import os
import shutil
import tarfile
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from .berth import ROOT
from .control_plane import run
from .data import data_path
from .host import Host

Card = dict[str, object]  # the fake's files

MIB = 1 << 20
MAJOR, UVM_MAJOR, CAPS_MAJOR = 240, 241, 242  # set aside for experiments, so no driver has them
XID, DOUBLE_BIT = 8, 2
NO_PERMISSION, GPU_IS_LOST, MISMATCH, UNKNOWN = 4, 15, 18, 999
CAPABILITIES = {"Turing": "7 5", "Ampere": "8 0", "Ada Lovelace": "8 9", "Hopper": "9 0"}
SOURCE = "https://github.com/NVIDIA/k8s-test-infra"


@cache
def _built() -> Path:
    directory = Path(tempfile.mkdtemp(prefix="berth-fakes-"))
    atexit.register(shutil.rmtree, directory)
    fakes, library = ROOT / "tests" / "fakes", directory / "library"
    strict = ["cc", "-D_GNU_SOURCE", "-O1", "-Wall", "-Wextra", "-Werror"]
    run(
        *strict,
        "-shared",
        "-fPIC",
        "-Wl,-soname,libnvidia-ml.so.1",
        fakes / "nvml.c",
        "-o",
        library,
    )
    run(*strict, fakes / "nvidia-smi.c", library, "-o", directory / "nvidia-smi")
    return directory


def uuid(index: int) -> str:
    return f"GPU-{index:08x}-1111-2222-3333-444444444444"


def card(index: int, **files: object) -> Card:
    """An 80 GB H100. Its minor number is not its index, as on many machines."""
    return {
        "uuid": uuid(index),
        "name": "NVIDIA H100 80GB HBM3",
        "minor": index ^ 1,
        "pci": f"00000000:{0x1A + index:02X}:00.0",
        "capability": "9 0",
        "memory": f"{81559 * MIB} {480 * MIB} {81000 * MIB} {79 * MIB}",
        "mig": "0 0",
        "ecc1-0": 0,
        "rows": "0 0 0 0",
        "temperature0": 30 + index,
    } | files


def mig_device(name: str, instance: int, slices: int, mib: int, compute: int | None = None) -> Card:
    return {
        "uuid": f"MIG-{name}",
        "instance": f"{instance} 0",
        "attributes": f"{16 * slices} {slices} 1 0 1 0 {slices} {compute or slices} {mib}",
        "memory": f"{mib * MIB} 0 {(mib - 12) * MIB} {12 * MIB}",
    }


def partitioned(index: int, *devices: Card) -> Card:
    """Leaves the first place empty, as NVML may."""
    files = {f"mig{n}/{key}": v for n, each in enumerate(devices, 1) for key, v in each.items()}
    return card(index) | {"mig": "1 1"} | files


def _from_capture(gpu: ElementTree.Element) -> Card:
    def number(path: str, scale: int = 1) -> int | None:
        word = (gpu.findtext(path) or "N/A").split()[0]
        return None if word == "N/A" else round(float(word) * scale)

    def numbers(parent: str, *names: str, scale: int = 1) -> str | None:
        values = [number(f"{parent}/{name}", scale) for name in names]
        return None if None in values else " ".join(map(str, values))

    rows = numbers("remapped_rows", "remapped_row_corr", "remapped_row_unc")
    cluster = (gpu.findtext("fabric/clusterUuid") or "N/A").replace("-", "")
    files: Card = {
        "uuid": gpu.findtext("uuid"),
        "name": gpu.findtext("product_name"),
        "minor": number("minor_number"),
        "pci": gpu.findtext("pci/pci_bus_id"),
        "capability": CAPABILITIES.get(gpu.findtext("product_architecture") or "", "10 0"),
        "memory": numbers("fb_memory_usage", "total", "reserved", "free", "used", scale=MIB),
        "mig": "0 0" if gpu.findtext("mig_mode/current_mig") == "Disabled" else None,
        "fabric": None if cluster == "N/A" else f"{cluster} {number('fabric/cliqueId')}",
        "clock1": number("clocks/sm_clock"),
        "clock2": number("clocks/mem_clock"),
        "temperature0": number("temperature/gpu_temp"),
        "field82": number("temperature/memory_temp"),
        "power": number("gpu_power_readings/instant_power_draw", 1000),
        "replays": number("pci/replay_counter"),
        "throughput0": number("pci/tx_util"),
        "throughput1": number("pci/rx_util"),
        "utilization": numbers("utilization", "gpu_util", "memory_util"),
        "encoder": number("utilization/encoder_util"),
        "decoder": number("utilization/decoder_util"),
        "ecc0-0": number("ecc_errors/volatile/dram_correctable"),
        "ecc1-0": number("ecc_errors/volatile/dram_uncorrectable"),
        "rows": rows and f"{rows} 0 0",
    }
    return {key: value for key, value in files.items() if value is not None}


def capture(name: str) -> tuple[list[Card], str]:
    """The cards and the driver's version in `nvidia-smi -q -x` of a real machine."""
    with tarfile.open(data_path("hardware/nvidia-smi-xml.tar.gz", SOURCE)) as archive:
        file = archive.extractfile(f"nvidia-smi-xml/qx-{name}.xml")
        assert file
        report = ElementTree.parse(file).getroot()
    return list(map(_from_capture, report.iter("gpu"))), report.findtext("driver_version") or ""


def bus_id(of: Card) -> str:
    return str(of["pci"])[4:].lower()


class Nvidia:
    """Puts the cards in their slots. `install` then adds the driver."""

    def __init__(self, host: Host, cards: Sequence[Card] | int) -> None:
        self.host = host
        self.cards = [*map(card, range(cards))] if isinstance(cards, int) else list(cards)
        for index, each in enumerate(self.cards):
            host.add_pci(bus_id(each), 0x10DE, 0x030200, numa=2 * index // len(self.cards))

    def install(
        self, version: str = "580.105.08", root: str = "", lib: str = "usr/local/lib"
    ) -> "Nvidia":
        """`root` is a driver container's, with a slash at its end."""
        host, self.root, self.lib = self.host, root, f"{root}{lib}"
        self.library = f"{self.lib}/libnvidia-ml.so.{version}"
        for key, value in {"driver": version, "cuda": 13000, "held": ""}.items():
            self.set(key, value)
        os.mkfifo(host / f"{self.library}.d/events")
        self.set_cards(self.cards)
        for name in ("libnvidia-ml", "libcuda"):
            shutil.copy(_built() / "library", host / f"{self.lib}/{name}.so.{version}")
            host.link(f"{self.lib}/{name}.so.1", f"{name}.so.{version}")
        host.write(f"{root}usr/local/bin/nvidia-smi")
        shutil.copy(_built() / "nvidia-smi", host / f"{root}usr/local/bin/nvidia-smi")

        drivers = {MAJOR: "nvidia", UVM_MAJOR: "nvidia-uvm", CAPS_MAJOR: "nvidia-caps"}
        host.write("proc/devices", "\n".join(f"{n:3} {name}" for n, name in drivers.items()))
        host.add_node(f"{root}dev/nvidiactl", MAJOR, 255)
        host.add_node(f"{root}dev/nvidia-uvm", UVM_MAJOR, 0)
        host.add_node(f"{root}dev/nvidia-uvm-tools", UVM_MAJOR, 1)
        host.write("sys/module/nvidia_uvm/version", version)
        host.write("sys/module/nvidia/version", version)
        return self

    def set_cards(self, cards: Sequence[Card]) -> None:
        """Changes them under a running driver, as a change of MIG layout does."""
        self.cards = list(cards)
        minors: list[str] = []
        for index, each in enumerate(cards):
            self.host.bind(bus_id(each), "nvidia")
            self.host.add_node(
                f"{self.root}dev/nvidia{each['minor']}", MAJOR, int(str(each["minor"]))
            )
            for instance in (str(v).split()[0] for k, v in each.items() if k.endswith("/instance")):
                for access in (f"gi{instance}", f"gi{instance}/ci0"):
                    minor = 3 + len(minors)
                    minors.append(f"gpu{each['minor']}/{access}/access {minor}")
                    path = f"{self.root}dev/nvidia-caps/nvidia-cap{minor}"
                    self.host.add_node(path, CAPS_MAJOR, minor)
            self.host.write("proc/driver/nvidia-caps/mig-minors", "\n".join(minors))
            self.host.remove(f"{self.library}.d/{index}/mig*/uuid")
            for key, value in sorted(each.items(), key=lambda item: item[0] == "mig"):
                self.set(f"{index}/{key}", value)
        self.set("count", len(cards))

    def uninstall(self) -> None:
        self.host.remove("sys/module/nvidia*", f"{self.root}dev/nvidia*", "proc/devices")
        self.host.remove(
            f"{self.lib}/libnvidia*", f"{self.lib}/libcuda*", "sys/bus/pci/devices/*/driver"
        )

    def set(self, key: str, value: object = "") -> None:
        self.host.write(f"{self.library}.d/{key}", value)

    def unset(self, key: str) -> None:
        self.host.remove(f"{self.library}.d/{key}")

    def raise_event(self, index: int, data: int, kind: int = XID) -> None:
        descriptor = os.open(self.host / f"{self.library}.d/events", os.O_WRONLY | os.O_NONBLOCK)
        os.write(descriptor, f"{index} {kind} {data}\n".encode())
        os.close(descriptor)

    def is_held(self) -> bool:
        """Whether any program has NVML started."""
        with open(self.host / f"{self.library}.d/held") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False
