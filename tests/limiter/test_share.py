"""Where the share comes from, and which card it is put on."""

import os
import shutil

import pytest

from tests.support.cuda import LIMITER, OUT_OF_MEMORY, fake_driver
from tests.support.nvidia import MIB, NO_PERMISSION

WHOLE = 16384
THREE_LIMITS = {f"CUDA_DEVICE_MEMORY_LIMIT_{card}": f"{card + 1}00m" for card in range(3)}
CLEANED = {"CUDA_DEVICE_MEMORY_LIMIT_0": None, "CUDA_DEVICE_MEMORY_SHARED_CACHE": None}


def totals(program):
    count = program.make("cuDeviceGetCount")
    return [program.make("cuDeviceTotalMem_v2", device) / MIB for device in range(count)]


@pytest.mark.parametrize(
    ("text", "mib"),
    [("3000m", 3000), ("2G", 2048), ("1024k", 1), (5 * MIB, 5), (0, WHOLE), ("99g", WHOLE)],
)
def test_sizes(container, text, mib):
    assert container.start(CUDA_DEVICE_MEMORY_LIMIT_0=text).memory() == [mib, mib]


def test_the_fallback_covers_cards_without_a_valid_limit_of_their_own(container):
    program = container.start(CUDA_DEVICE_MEMORY_LIMIT="2g", CUDA_DEVICE_MEMORY_LIMIT_2="5mb")
    assert totals(program) == [1024, 2048, 2048]
    assert "ignoring CUDA_DEVICE_MEMORY_LIMIT_2=5mb" in program.stderr()


def test_a_card_without_a_limit_is_left_alone(container):
    program = container.start(device=1)
    program.hold(4096)
    assert program.memory() == [WHOLE - 4096, WHOLE]


@pytest.mark.parametrize(
    ("order", "visible", "expected"),
    [
        ("PCI_BUS_ID", None, [100, 200, 300]),
        (None, None, [300, 200, 100]),
        ("PCI_BUS_ID", "2,1", [300, 200]),
        (None, "1", [200]),
    ],
)
def test_limits_follow_the_card_not_its_ordinal(container, order, visible, expected):
    container.env |= THREE_LIMITS
    program = container.start(CUDA_DEVICE_ORDER=order, CUDA_VISIBLE_DEVICES=visible)
    assert totals(program) == expected
    program.hold(50)
    assert container.start(device=expected[0] // 100 - 1).room() == expected[0] - 50


def test_cards_that_nvml_counts_and_withholds_take_no_number(container):
    container.cards.set("0/error", NO_PERMISSION)
    assert totals(container.start(CUDA_VISIBLE_DEVICES="1,2", **THREE_LIMITS)) == [100, 200]


def test_without_nvml_the_bus_gives_the_order(container):
    (container.dir / "libnvidia-ml.so.1").write_text("hides any that this machine has")
    path = f"{fake_driver()}:{container.dir}"
    program = container.start(LD_LIBRARY_PATH=path, CUDA_DEVICE_ORDER=None, **THREE_LIMITS)
    assert totals(program) == [300, 200, 100]


def test_hamis_ways_to_opt_out_do_nothing(container):
    program = container.start(CUDA_DISABLE_CONTROL="true", CUDA_OVERSUBSCRIBE="true")
    assert program.allocate(1025)[0] == OUT_OF_MEMORY
    assert b"overrideEnv" not in LIMITER.read_bytes()


@pytest.mark.parametrize(
    "env", [CLEANED, {"CUDA_DEVICE_MEMORY_LIMIT_0": "8g"}], ids=["none", "own"]
)
def test_the_file_beside_the_library_counts_whatever_the_environment(container, env):
    library = shutil.copy(LIMITER, container.dir)
    with open(f"{library}.conf", "w") as file:
        print("CUDA_DEVICE_MEMORY_LIMIT_0=1024m", file=file)
        print(f"CUDA_DEVICE_MEMORY_SHARED_CACHE={container.ledger}", file=file)
    container.start().hold(600)
    assert container.start(LD_PRELOAD=library, **env).memory() == [424, 1024]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, for a PID namespace")
def test_a_cleaned_environment_falls_back_on_that_of_the_first_process(container):
    container.start().hold(600)
    first = ["unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c", '"$@"; exit', "sh"]
    program = container.spawn([*first, "env", *(f"--unset={name}" for name in CLEANED)])
    program.begin()
    assert program.python("os.getenv('CUDA_DEVICE_MEMORY_LIMIT_0')") is None
    assert program.memory() == [424, 1024]
