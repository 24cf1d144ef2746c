"""berth's declarations of NVML against NVIDIA's header, and the fake against NVIDIA's client.

The fake is built on those declarations, so without these the two could share a mistake."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from tests.support import nvidia, run_berth
from tests.support.berth import ROOT
from tests.support.control_plane import run
from tests.support.host import Host
from tests.support.nvidia import MIB, Nvidia, card, mig_device, partitioned

OURS = ROOT / "src" / "gpu" / "nvidia" / "nvml.h"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "berth", "nvml")

TYPES = {
    "nvml_pci": "nvmlPciInfo_t",
    "nvml_memory": "nvmlMemory_t",
    "nvml_memory_v2": "nvmlMemory_v2_t",
    "nvml_utilization": "nvmlUtilization_t",
    "nvml_attributes": "nvmlDeviceAttributes_t",
    "nvml_event": "nvmlEventData_t",
    "nvml_fabric": "nvmlGpuFabricInfo_v2_t",
    "nvml_value": "nvmlValue_t",
    "nvml_field": "nvmlFieldValue_t",
    "nvml_gpm_metric": "nvmlGpmMetric_t",
    "nvml_gpm_request": "nvmlGpmMetricsGet_t",
    "nvml_process": "nvmlProcessInfo_t",
    "nvml_process_sample": "nvmlProcessUtilizationSample_t",
    "nvml_feature": "nvmlGridLicensableFeature_t",
    "nvml_features": "nvmlGridLicensableFeatures_t",
}
# The others are NVML_ in place of NV_.
CONSTANTS = {
    "NV_EVENT_DOUBLE_BIT_ECC": "nvmlEventTypeDoubleBitEccError",
    "NV_EVENT_XID": "nvmlEventTypeXidCriticalError",
    "NV_MEMORY_V2": "nvmlMemory_v2",
    "NV_FABRIC_V2": "nvmlGpuFabricInfo_v2",
}


def nvidias(pattern):
    found = next(CACHE.glob(pattern), None)
    if not found:
        pytest.skip(
            "needs cuda-nvml-dev and nvidia-ml-py, which `make test` takes from conda-forge"
        )
    return found


def assertions(header):
    for name in re.findall(r"^\s+(NV_\w+) =", header, re.MULTILINE):
        yield f"(long long){name} == (long long){CONSTANTS.get(name, 'NVML' + name[2:])}"
    for body, ours in re.findall(r"typedef (?:struct|union) \{(.*?)\} (\w+);", header, re.DOTALL):
        theirs = TYPES[ours]
        yield f"sizeof({ours}) == sizeof({theirs})"
        for field in re.findall(r"(\w+)(?:\[\w+\])?[,;]", body):
            yield f"offsetof({ours}, {field}) == offsetof({theirs}, {field})"
            yield f"sizeof((({ours} *)0)->{field}) == sizeof((({theirs} *)0)->{field})"


def test_our_declarations_match_nvidias_header(tmp_path):
    claims = list(assertions(OURS.read_text()))
    assert len(claims) > 150
    types = TYPES | {"nvml_fabric": "nvmlGpuFabricInfoV_t"}  # which takes any version
    lines = [
        "#include <stddef.h>",
        f'#include "{nvidias("targets/*/include/nvml.h")}"',
        f'#include "{OURS}"',
        *(f'_Static_assert({claim}, "{claim}");' for claim in claims),
        *(f"#define {ours} {theirs}" for ours, theirs in types.items()),
        "#define SAME(name, ...) _Static_assert(__builtin_types_compatible_p("
        "__typeof__(nvml##name), unsigned(__VA_ARGS__)), #name);",
        "NVML_FUNCTIONS(SAME)",
    ]
    (tmp_path / "check.c").write_text("\n".join(lines))
    run("cc", "-fsyntax-only", "-Wno-deprecated-declarations", tmp_path / "check.c")


def test_nvidias_own_stub_library_is_loaded_and_its_refusal_told(tmp_path):
    host = Host(tmp_path)
    gpus = Nvidia(host, 1).install()
    (host / gpus.library).write_bytes(nvidias("targets/*/lib/stubs/libnvidia-ml.so").read_bytes())
    result = run_berth("agent", "--inspect", "--host-root", tmp_path)
    assert result.returncode == 1
    assert f"/{gpus.library} does not start" in result.stdout


CLIENT = """
import json, os, sys
from ctypes import byref
from pynvml import *
nvmlInit()
card, other = map(nvmlDeviceGetHandleByIndex, (0, 1))
mig = nvmlDeviceGetMigDeviceHandleByIndex(other, 1)
memory, pci = nvmlDeviceGetMemoryInfo(card, nvmlMemory_v2), nvmlDeviceGetPciInfo(card)
use, has = nvmlDeviceGetUtilizationRates(card), nvmlDeviceGetAttributes(mig)
(field,) = nvmlDeviceGetFieldValues(card, [NVML_FI_DEV_MEMORY_TEMP])
fabric = c_nvmlGpuFabricInfoV_t()
nvmlDeviceGetGpuFabricInfoV(card, byref(fabric))

profile = c_nvmlGpmMetricsGet_t(version=NVML_GPM_METRICS_GET_VERSION, numMetrics=2)
profile.sample1 = nvmlGpmSampleGet(card, nvmlGpmSampleAlloc())
profile.sample2 = nvmlGpmSampleGet(card, nvmlGpmSampleAlloc())
profile.metrics[1].metricId = NVML_GPM_METRIC_DRAM_BW_UTIL
nvmlGpmMetricsGet(profile)

events = nvmlEventSetCreate()
nvmlDeviceRegisterEvents(other, nvmlEventTypeXidCriticalError, events)
with open(sys.argv[1], "w") as fifo:
    fifo.write("1 8 79\\n")
event = nvmlEventSetWait_v2(events, 10000)
print(json.dumps({
    "system": [nvmlSystemGetDriverVersion(), nvmlSystemGetCudaDriverVersion(),
               nvmlDeviceGetCount()],
    "card": [nvmlDeviceGetUUID(card), nvmlDeviceGetMinorNumber(card), pci.busId, pci.bus],
    "memory": [memory.total, memory.reserved, memory.free, memory.used],
    "sensors": [nvmlDeviceGetTemperature(card, NVML_TEMPERATURE_GPU), field.value.ullVal,
                nvmlDeviceGetClockInfo(card, NVML_CLOCK_SM), use.gpu, use.memory],
    "errors": [nvmlDeviceGetTotalEccErrors(card, NVML_MEMORY_ERROR_TYPE_UNCORRECTED,
                                           NVML_VOLATILE_ECC),
               *nvmlDeviceGetRemappedRows(card)],
    "mig": [nvmlDeviceGetGpuInstanceId(mig), has.gpuInstanceSliceCount, has.memorySizeMB],
    "fabric": [fabric.cliqueId, fabric.state == NVML_GPU_FABRIC_STATE_COMPLETED],
    "profile": profile.metrics[1].value,
    "event": [nvmlDeviceGetUUID(event.device), event.eventType, event.eventData],
}))
"""


def test_nvidias_client_reads_from_the_fake_what_was_put_there(tmp_path):
    files = {"field82": 41, "clock1": 1980, "utilization": "97 55", "ecc1-0": 3, "rows": "4 5 0 1"}
    files |= {"fabric": f"{'ab' * 16} 7", "gpm1": 90, "gpm10": 12.5}
    cards = [card(0, **files), partitioned(1, mig_device("a", 9, 3, 40448))]
    gpus = Nvidia(Host(tmp_path), cards).install()
    env = {
        "PYTHONPATH": str(nvidias("**/pynvml.py").parent),
        "LD_LIBRARY_PATH": str(tmp_path / gpus.lib),
    }
    fifo = tmp_path / f"{gpus.library}.d" / "events"
    assert json.loads(run(sys.executable, "-c", CLIENT, fifo, env=env)) == {
        "system": ["580.105.08", 13000, 2],
        "card": [nvidia.uuid(0), 1, "00000000:1A:00.0", 0x1A],
        "memory": [81559 * MIB, 480 * MIB, 81000 * MIB, 79 * MIB],
        "sensors": [30, 41, 1980, 97, 55],
        "errors": [3, 4, 5, 0, 1],
        "mig": [9, 3, 40448],
        "fabric": [7, True],
        "profile": 12.5,
        "event": [nvidia.uuid(1), 8, 79],
    }
