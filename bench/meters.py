"""What the benchmarks read off a process, and how they print a figure."""

import re
import time
from pathlib import Path


def show(label: str, text: str) -> None:
    print(f"  {label:<18}{text}", flush=True)


def cpu_seconds(pid: int) -> float:
    """Of all its threads, those that have ended too."""
    return time.clock_gettime((~pid << 3) | 2)


def resident_mib(pid: int, field: str = "VmRSS") -> float:
    (kib,) = re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kib) / 1024


def peak_mib(pid: int) -> float:
    return resident_mib(pid, "VmHWM")
