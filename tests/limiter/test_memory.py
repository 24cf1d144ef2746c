"""The memory cap within one process: each way to allocate, and each way for memory to end."""

import pytest

from tests.support.cuda import OUT_OF_MEMORY, functions
from tests.support.nvidia import MIB

ALLOCATORS = [
    name
    for name in functions()
    if name.startswith(("cuMemAlloc", "cuMemCreate")) or ("Array" in name and "Create" in name)
]
ROUTES = ["link", "dlsym", "cuGetProcAddress", "cuGetProcAddress_v2"]
BYTE, HALF, FLOAT, BC7 = 0x01, 0x10, 0x20, 0x9D
LAYERED, SPARSE = 0x01, 0x40
ON_DEVICE, ON_HOST = 1, 3


@pytest.mark.parametrize("route", ROUTES)
def test_every_allocator_stops_at_the_cap_however_it_was_found(container, route):
    program = container.start(route)
    assert len(ALLOCATORS) == 11
    for name in ALLOCATORS:
        held = [program.hold(mib, name) for mib in (768, 256)]
        assert program.memory() == [0, 1024], name
        assert program.allocate(32, name)[0] == OUT_OF_MEMORY, name
        for each in held:
            program.free(each, name)
        assert program.memory() == [1024, 1024], name
    assert container.card().peak_bytes == 1024 * MIB
    assert program.stderr() == ""


def test_without_the_limiter_the_fake_grants_more(container):
    container.start(LD_PRELOAD=None).hold(2048)
    assert container.card().peak_bytes == 2048 * MIB


def test_the_drivers_refusals_change_nothing(container):
    container.start(LD_PRELOAD=None).hold(16384 - 100)
    program = container.start()
    assert program.memory() == [100, 1024]
    assert program.allocate(1000)[0] == OUT_OF_MEMORY
    assert program.call("cuMemAlloc_v2", 0, 1) == 1
    container.processes[0].call("cuDevicePrimaryCtxReset_v2", 0)
    held = program.hold(1024)

    program.python("os.putenv('FAKE_CUDA_FREE_FAILS', '1')")
    assert (program.call("cuMemFree_v2", held), program.room()) == (1, 0)
    program.python("os.unsetenv('FAKE_CUDA_FREE_FAILS')")
    assert [program.call("cuMemFree_v2", held) for _ in range(2)] == [0, 1]
    assert program.room() == 1024


def test_sizes_that_overflow_are_refused(container):
    program = container.start()
    program.hold(1)
    assert program.attempt("cuMemAlloc_v2", 2**64 - 1)[0] == OUT_OF_MEMORY
    assert program.attempt("cuMemAllocAsync", 2**64 - 1, 0)[0] == OUT_OF_MEMORY
    assert program.pitched(2**32, 2**32, 4)[0] == OUT_OF_MEMORY
    assert program.array(2**32, 2**32, 0, BYTE, 1)[0] == OUT_OF_MEMORY
    assert program.room() == 1023


def test_a_wider_pitch_than_usual_is_charged(container):
    program = container.start()
    assert program.pitched(500, 1024, 16)[0] == 0
    assert program.room() == 1022
    assert program.pitched(500, 512 * 1024, 16)[0] == OUT_OF_MEMORY
    assert (program.room(), container.card().used_bytes) == (1022, 2 * MIB)


def test_arrays_are_charged_by_format_layers_and_levels(container):
    program = container.start()
    for shape, mib in [
        ((MIB, 0, 0, BYTE, 2), 2),
        ((1024, 1024, 0, HALF, 4), 8),
        ((1024, 1024, 0, BC7, 4), 1),
        ((1024, 1024, 0, FLOAT, 4, 0, 3), 16 + 4 + 1),
        ((1024, 1024, 8, BYTE, 1, 0, 2), 8 + 1),
        ((1024, 1024, 8, BYTE, 1, LAYERED, 2), 8 + 2),
        ((65536, 65536, 0, FLOAT, 4, SPARSE), 0),
    ]:
        before = program.room()
        assert program.array(*shape)[0] == 0
        assert before - program.room() == mib, shape


def test_virtual_memory_lasts_until_its_last_handle_and_mapping(container):
    program, base = container.start(), 1 << 50
    for n in range(2):
        handle = program.hold(256, "cuMemCreate")
        program.must("cuMemMap", base + n * 256 * MIB, 256 * MIB, 0, handle, 0)
        program.must("cuMemRelease", handle)
    assert program.room() == 512
    retained = program.make("cuMemRetainAllocationHandle", base + 300 * MIB)
    program.must("cuMemUnmap", base, 512 * MIB)
    assert (program.room(), container.card().used_bytes) == (768, 256 * MIB)
    program.must("cuMemRelease", retained)
    assert program.room() == 1024


def test_memory_is_charged_where_it_lies_not_where_the_thread_is(container):
    program = container.start(CUDA_DEVICE_MEMORY_LIMIT_1="64m")
    second = program.make("cuCtxCreate_v2", 0, 1)
    stream = program.make("cuStreamCreate", 0)
    program.must("cuCtxSetCurrent", program.python("self.context"))
    default = program.make("cuDeviceGetDefaultMemPool", 1)
    for name, how in [
        ("cuMemCreate", {"place": [ON_DEVICE, 1]}),
        ("cuMemAllocFromPoolAsync", {"pool": default}),
        ("cuMemAllocFromPoolAsync", {"pool": program.pool(ON_DEVICE, 1)}),
        ("cuMemAllocAsync", {"stream": stream}),
    ]:
        assert program.allocate(128, name, **how)[0] == OUT_OF_MEMORY, name
    program.hold(2048, "cuMemCreate", place=[ON_HOST, 0])
    program.hold(2048, "cuMemAllocFromPoolAsync", pool=program.pool(ON_HOST))
    assert program.room() == 1024
    assert program.make("cuCtxGetCurrent") != second


@pytest.mark.parametrize("last", ["green", "primary"])
def test_a_green_contexts_memory_ends_with_the_primary_one(container, last):
    program, other = container.start(), container.start()
    green = program.make("cuGreenCtxCreate", 0, 0, 0)
    program.must("cuCtxSetCurrent", program.make("cuCtxFromGreenCtx", green))
    program.hold(600)
    ends = [("cuGreenCtxDestroy", green), ("cuDevicePrimaryCtxRelease_v2", 0)]
    for end, room in zip(ends if last == "primary" else ends[::-1], [424, 1024], strict=True):
        program.must(*end)
        assert (other.room(), container.card().used_bytes) == (room, (1024 - room) * MIB)


@pytest.mark.parametrize("name", ["cuMemPoolCreate", "cuMemGetDefaultMemPool", "cuMemGetMemPool"])
def test_of_the_pools_on_the_host_only_managed_ones_are_charged(container, name):
    program, host, pinned, managed = container.start(), 2, 1, 2
    for kind, room in [(pinned, 1024), (managed, 512)]:
        program.hold(512, "cuMemAllocFromPoolAsync", pool=program.pool(host, 0, kind, name))
        assert program.room() == room


def test_what_a_pool_keeps_is_charged_until_it_lets_go(container):
    program, other = container.start(), container.start()
    event = program.make("cuEventCreate", 0)
    for name in (name for name in functions() if "Synchronize" in name):
        program.must("cuMemFreeAsync", program.hold(500, "cuMemAllocAsync"), 0)
        assert other.room() == 512
        program.must(name, event if "Event" in name else 0)
        assert other.room() == 1024, name


def test_an_idle_pool_is_trimmed_to_make_room(container):
    program, name = container.start(), "cuMemAllocFromPoolAsync"
    pool = program.pool()
    program.keep_freed_memory(pool)
    for _ in range(2):
        program.free(program.hold(768, name, pool=pool), name)
        assert program.room() == 256
    program.hold(1024)
    assert container.card().peak_bytes == 1024 * MIB


def test_a_chunk_that_would_pass_the_cap_is_given_back(container):
    program = container.start()
    program.hold(1010)
    assert program.allocate(1, "cuMemAllocAsync") == [OUT_OF_MEMORY, 0]
    assert (program.room(), container.card().used_bytes) == (14, 1010 * MIB)


def test_a_destroyed_pool_is_charged_for_what_is_still_allocated(container):
    program, name = container.start(), "cuMemAllocFromPoolAsync"
    pool = program.pool()
    program.keep_freed_memory(pool)
    kept = program.hold(256, name, pool=pool)
    program.free(program.hold(512, name, pool=pool), name)
    program.must("cuMemPoolDestroy", pool)
    assert program.room() == 768
    program.free(kept, name)
    assert program.room() == 1024


def test_a_graphs_memory_is_checked_when_captured_and_charged_when_run(container):
    program, other = container.start(), container.start()
    stream = program.make("cuStreamCreate", 0)
    program.must("cuStreamBeginCapture_v2", stream, 0)
    assert program.allocate(2048, "cuMemAllocAsync", stream=stream)[0] == OUT_OF_MEMORY
    program.hold(256, "cuMemAllocAsync", stream=stream)
    program.python(f"self.must('cuStreamEndCapture', {stream}, byref(c_uint64()))")
    assert other.room() == 1024
    program.launch(1, "cuGraphLaunch", stream)
    program.must("cuStreamSynchronize", stream)
    assert other.room() == 768
    program.must("cuDeviceGraphMemTrim", 0)
    assert other.room() == 1024


@pytest.mark.parametrize("suffix", ["", "_v2"])
def test_a_destroyed_context_gives_back_only_what_was_its_own(container, suffix):
    program = container.start()
    program.hold(1)
    context = program.make("cuCtxCreate_v2", 0, 0)
    for name in ("cuMemAlloc_v2", "cuArrayCreate_v2", "cuMemCreate", "cuMemAllocAsync"):
        program.hold(128, name)
    program.must(f"cuCtxDestroy{suffix}", context)
    assert (program.room(), container.card().used_bytes) == (1024 - 257, 257 * MIB)


@pytest.mark.parametrize("suffix", ["", "_v2"])
def test_a_primary_context_gives_back_at_a_reset_or_its_last_release(container, suffix):
    program, other = container.start(), container.start()
    program.hold(1000)
    program.must(f"cuDevicePrimaryCtxReset{suffix}", 0)
    assert other.room() == 1024
    program.make("cuDevicePrimaryCtxRetain", 0)
    program.hold(1000)
    for room in (24, 1024):
        program.must(f"cuDevicePrimaryCtxRelease{suffix}", 0)
        assert other.room() == room
