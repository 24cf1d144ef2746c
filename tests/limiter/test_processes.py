"""One cap for all the container's processes, whatever becomes of them or of the shared file."""

import os
import signal

import pytest

from tests.support import wait_until
from tests.support.cuda import OUT_OF_MEMORY
from tests.support.nvidia import MIB

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to become another user")


def test_eight_racing_processes_never_pass_the_cap_together(container):
    names = ["cuMemAlloc_v2", "cuMemAllocManaged", "cuMemCreate", "cuArray3DCreate_v2"]
    racers = [container.start() for _ in range(8)]
    for seed, racer in enumerate(racers):
        racer.send("race", seed, names, rounds=1000, threads=2)
    granted, refused = map(sum, zip(*(racer.receive() for racer in racers), strict=True))
    assert granted + refused == 16000
    assert min(granted, refused) > 100
    assert 896 * MIB < container.card().peak_bytes <= 1024 * MIB
    assert racers[0].room() == 1024


def test_a_killed_process_gives_back_and_its_place_is_used_again(container):
    first, second, third = (container.start() for _ in range(3))
    for program, mib in ((first, 100), (second, 800), (third, 24)):
        program.hold(mib)
    assert first.allocate(101)[0] == OUT_OF_MEMORY
    second.kill()
    assert first.room() == 900
    container.start().hold(1)
    assert first.room() == third.room() == 899


def test_a_process_killed_between_reserving_and_allocating_leaves_nothing(container):
    doomed = container.start(FAKE_CUDA_DIE_ALLOCATING=1)
    doomed.send("allocate", 1024)
    assert doomed.process.wait() == -signal.SIGKILL
    container.start().hold(1024)


def test_processes_killed_in_the_middle_of_a_race_block_nobody(container):
    survivor = container.start()
    for seed in range(8):
        racer = container.start()
        racer.send("race", seed, ["cuMemAlloc_v2"], rounds=1_000_000, threads=2)
        wait_until(lambda: survivor.room() < 1024)
        racer.kill()
        survivor.free(survivor.hold(1024))


def test_a_forked_child_has_its_own_account_under_the_same_cap(container):
    parent = container.start()
    parent.hold(600)
    assert parent.in_child(["allocate", 600])[0] == OUT_OF_MEMORY
    assert parent.in_child(["hold", 400], ["room"]) == 24
    assert parent.room() == container.start().room() == 424


def test_a_child_that_outlives_its_parent_does_not_keep_its_memory(container):
    parent = container.start()
    parent.hold(600)
    parent.leave_child()
    parent.kill()
    assert container.start().room() == 1024


def test_exec_gives_back(container):
    program = container.start()
    program.hold(600)
    program.restart()
    program.begin()
    assert program.room() == container.start().room() == 1024


@needs_root
def test_users_share_the_cap_whatever_their_umask(container):
    first, second = container.start(), container.start()
    first.python(f"os.umask(0o77), os.setuid({NOBODY})")
    second.python(f"os.setuid({NOBODY - 1})")
    first.hold(600)
    second.hold(400)
    assert first.room() == second.room() == 24
    assert container.ledger.stat().st_mode & 0o777 == 0o666
    assert first.stderr() == second.stderr() == ""


@pytest.mark.parametrize("damage", [b"", b"\x7f" * 4096, b"\xff" * 3], ids=len)
def test_no_content_of_the_file_changes_the_sum_or_stalls_a_launch(container, damage):
    first, second = (container.start(CUDA_DEVICE_SM_LIMIT=30) for _ in range(2))
    first.hold(600)
    container.ledger.write_bytes(damage)
    assert second.room() == 424
    before = container.card()
    assert second.launch(100) == 0
    assert container.card().time_s - before.time_s < 30  # half of the longest debt
    assert second.stderr() == ""


def test_a_file_that_cannot_be_written_still_shares_the_memory_cap(container):
    container.ledger.touch(0o444)
    first, second = (container.start(CUDA_DEVICE_SM_LIMIT=30) for _ in range(2))
    first.python(f"os.geteuid() or os.setuid({NOBODY})")
    first.hold(600)
    assert second.room() == 424
    assert first.launch(100) == 0
    assert f"cannot write {container.ledger}" in first.stderr()


def test_without_a_file_each_process_is_capped_alone_and_says_so_once(container):
    path = container.dir / "missing" / "ledger"
    program = container.start(CUDA_DEVICE_MEMORY_SHARED_CACHE=path)
    program.hold(1024)
    assert program.allocate(1)[0] == OUT_OF_MEMORY
    (line,) = program.stderr().splitlines()
    assert line.startswith(f"berth-limit: cannot open {path}: No such file")
