"""A host's files as its GPUs' drivers would leave them. The GPUs are all that the tests fake."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

PCI = "sys/bus/pci/devices"


class Host:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.add_pci("0000:00:00.0", vendor=0x8086, kind=0x060000)

    def __truediv__(self, path: str) -> Path:
        return self.root / path

    def write(self, path: str, text: object = "") -> None:
        """At once, since the agent may be reading."""
        target = self / path
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}")
        draft.write_text(f"{text}\n")
        draft.rename(target)

    def link(self, path: str, target: str) -> None:
        self.remove(path)
        (self / path).parent.mkdir(parents=True, exist_ok=True)
        (self / path).symlink_to(target)

    def remove(self, *patterns: str) -> None:
        for pattern in patterns:
            paths = self.root.glob(pattern) if "*" in pattern else [self / pattern]
            for path in list(paths):
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink(missing_ok=True)

    def add_node(self, path: str, major: int, minor: int) -> None:
        """A device node or, without the right to make one, a plain file in its place."""
        self.write(path)
        with suppress(PermissionError):
            os.mknod(self / f"{path}.new", stat.S_IFCHR | 0o666, os.makedev(major, minor))
            (self / f"{path}.new").rename(self / path)

    def add_pci(self, bus_id: str, vendor: int, kind: int, numa: int = -1) -> None:
        self.write(f"{PCI}/{bus_id}/class", f"0x{kind:06x}")
        self.write(f"{PCI}/{bus_id}/numa_node", numa)
        self.write(f"{PCI}/{bus_id}/vendor", f"0x{vendor:04x}")

    def bind(self, bus_id: str, driver: str) -> None:
        self.link(f"{PCI}/{bus_id}/driver", f"../../drivers/{driver}")
