"""AMD cards on a Host: KFD's topology, made up or captured, and the sysfs files that go with it."""

import tarfile

from .data import data_path
from .host import PCI, Host

KFD = "sys/class/kfd/kfd/topology"
DRI_MAJOR, KFD_MAJOR = 243, 244
GIB = 1 << 30
SOURCE = "https://github.com/ROCm/k8s-device-plugin"


def uuid(index: int) -> str:
    return f"GPU-{0xF000_0000_0000_0000 + index:016x}"


def _lines(**fields: int) -> str:
    return "\n".join(f"{key} {value}" for key, value in fields.items())


class Amd:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.bus_ids: list[str] = []

    def make(self, count: int, hive: int = 2) -> "Amd":
        """MI210s, joined by XGMI in groups of `hive` that are not neighbours."""
        self.host.write(f"{KFD}/nodes/0/properties", _lines(cpu_cores_count=64, simd_count=0))
        for index in range(count):
            node = f"{KFD}/nodes/{index + 1}"
            properties = _lines(
                simd_count=416,
                simd_per_cu=4,
                gfx_target_version=90010,
                device_id=0x740F,
                location_id=(0x43 + index) << 8,
                drm_render_minor=128 + index,
                unique_id=int(uuid(index)[4:], 16),
            )
            self.host.write(f"{node}/mem_banks/0/properties", _lines(size_in_bytes=64 * GIB))
            for link, other in enumerate(range(index % (count // hive), count, count // hive)):
                self.host.write(
                    f"{node}/io_links/{link}/properties", _lines(type=11, node_to=other + 1)
                )
            self.host.write(f"{node}/gpu_id", 1000 + index)
            self.host.write(f"{node}/properties", properties)
        return self._complete("AMD Instinct MI210", 64, None)

    def capture(self, name: str, product: str, gib: int, mode: str | None = None) -> "Amd":
        with tarfile.open(data_path(f"hardware/amd-kfd/{name}.tar.gz", SOURCE)) as archive:
            for member in archive:
                _, is_node, path = member.name.partition("/nodes/")
                file = archive.extractfile(member) if is_node and "caches" not in path else None
                if file:
                    self.host.write(f"{KFD}/nodes/{path}", file.read().decode())
        return self._complete(product, gib, mode)

    def _complete(self, product: str, gib: int, mode: str | None) -> "Amd":
        host, partitions = self.host, 0
        for path in sorted((host / f"{KFD}/nodes").iterdir(), key=lambda path: int(path.name)):
            words = (path / "properties").read_text().split()
            node = dict(zip(words[::2], map(int, words[1::2]), strict=True))
            if not node["simd_count"]:
                continue
            location, minor = node["location_id"], node["drm_render_minor"]
            bus_id = f"{node.get('domain', 0):04x}:{location >> 8:02x}:{location >> 3 & 31:02x}.0"
            directory = f"{PCI}/{bus_id}"
            if bus_id in self.bus_ids:
                directory, partitions = (
                    f"sys/devices/platform/amdgpu_xcp_{partitions}",
                    partitions + 1,
                )
            else:
                self._add_card(bus_id, product, gib, mode)
            for name, number in ((f"card{minor - 127}", minor - 127), (f"renderD{minor}", minor)):
                host.write(f"{directory}/drm/{name}/dev")
                host.add_node(f"dev/dri/{name}", DRI_MAJOR, number)
        host.add_node("dev/kfd", KFD_MAJOR, 0)
        host.write("sys/module/amdgpu/version", "6.10.5")
        self.touch()
        return self

    def _add_card(self, bus_id: str, product: str, gib: int, mode: str | None) -> None:
        self.host.add_pci(bus_id, 0x1002, 0x038000, numa=len(self.bus_ids) // 4)
        self.host.bind(bus_id, "amdgpu")
        self.bus_ids.append(bus_id)
        files = {
            "product_name": product,
            "mem_info_vram_total": gib * GIB,
            "ras/umc_err_count": "ue: 0\nce: 0",
        }
        if mode:
            compute, memory = mode.split("_")
            files |= {"current_compute_partition": compute, "current_memory_partition": memory}
            files |= {"available_compute_partition": "SPX, DPX, QPX, CPX"}
        for name, value in files.items():
            self.set(-1, name, value)

    def set(self, index: int, name: str, value: object) -> None:
        self.host.write(f"{PCI}/{self.bus_ids[index]}/{name}", value)

    def touch(self) -> None:
        """Says that the topology has changed."""
        path = self.host / f"{KFD}/generation_id"
        self.host.write(f"{KFD}/generation_id", int(path.read_text()) + 1 if path.exists() else 1)
