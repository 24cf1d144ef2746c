"""`make gpu-check`: the limiter on this machine's first NVIDIA card, which should be idle and have
2 GiB free. It needs the driver, but neither root nor the CUDA toolkit."""

import ctypes
import importlib.util
import shutil
import sys
from contextlib import closing

import pytest

from tests.limiter.test_memory import ALLOCATORS
from tests.support.control_plane import run
from tests.support.cuda import OUT_OF_MEMORY, Container

SPIN_S, SECONDS = 0.005, 10
# Runs for SPIN_S by the card's own clock.
SPIN = f"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry spin()
{{
    .reg .u64 %now, %until;
    .reg .pred %early;
    mov.u64 %until, %globaltimer;
    add.u64 %until, %until, {round(SPIN_S * 1e9)};
AGAIN:
    mov.u64 %now, %globaltimer;
    setp.lt.u64 %early, %now, %until;
    @%early bra AGAIN;
    ret;
}}
"""


@pytest.fixture
def container():
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        pytest.skip("there is no NVIDIA driver")
    with closing(Container(CUDA_DEVICE_MEMORY_LIMIT_0="1024m")) as made:
        yield made


def run_in(container, *command):
    return run(*command, env={k: str(v) for k, v in container.env.items() if v is not None})


@pytest.mark.parametrize("route", ["dlsym", "cuGetProcAddress", "cuGetProcAddress_v2"])
@pytest.mark.parametrize("name", ALLOCATORS)
def test_each_allocator_stops_at_the_cap(container, route, name):
    program = container.start(route)
    held = program.hold(512, name)
    assert program.memory() == [512, 1024]
    assert program.allocate(768, name)[0] == OUT_OF_MEMORY
    program.free(held, name)
    assert program.room() == 1024
    assert program.stderr() == ""


def test_processes_share_the_cap_until_one_dies_or_resets(container):
    first, second = container.start(), container.start()
    first.hold(768)
    assert second.allocate(512)[0] == OUT_OF_MEMORY
    first.kill()
    second.hold(512)
    second.must("cuDevicePrimaryCtxReset_v2", 0)
    assert container.start().room() == 1024


def test_nvidia_smi_shows_the_share(container):
    if not shutil.which("nvidia-smi"):
        pytest.skip("needs nvidia-smi")
    container.start().hold(512)
    query = ["--id=0", "--query-gpu=memory.total,memory.used", "--format=csv,noheader,nounits"]
    assert run_in(container, "nvidia-smi", *query).strip() == "1024, 512"


def test_pytorch_meets_the_cap_through_the_cuda_runtime(container):
    if not importlib.util.find_spec("torch"):
        pytest.skip("needs PyTorch")
    source = """if True:
        import torch
        held = torch.ones(512 << 20, dtype=torch.uint8, device="cuda")
        try:
            torch.ones(768 << 20, dtype=torch.uint8, device="cuda")
        except torch.cuda.OutOfMemoryError:
            print(torch.cuda.mem_get_info()[1] >> 20, int(held[-1]))"""
    container.env["CUDA_DEVICE_SM_LIMIT"] = 30
    assert run_in(container, sys.executable, "-c", source).split() == ["1024", "1"]


@pytest.mark.parametrize(
    ("percent", "processes", "least", "most"), [(0, 1, 90, 110), (30, 1, 25, 35), (30, 2, 25, 35)]
)
def test_the_compute_cap_by_the_work_that_gets_done(container, percent, processes, least, most):
    programs = [container.start(CUDA_DEVICE_SM_LIMIT=percent) for _ in range(processes)]
    kernels = [program.real_kernel(SPIN) for program in programs]
    for program, kernel in zip(programs, kernels, strict=True):
        program.send("load", [kernel], sync=not percent, seconds=SECONDS)
    launches = sum(program.receive() for program in programs)
    assert least <= 100 * launches * SPIN_S / SECONDS <= most
