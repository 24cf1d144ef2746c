"""The compute cap, measured by the fake card's own timetable.

The loads run at once, each on cards of its own: they mostly sleep."""

from contextlib import ExitStack, closing

import pytest

from tests.support import wait_until
from tests.support.cuda import FakeContainer, functions

WINDOW_S = 4
LAUNCHERS = [name for name in functions() if "Launch" in name]


def load(*works, **how):
    """Each work is a kernel's length in microseconds."""
    return lambda container: container.start().send("load", works, **how)


def on_streams(method):
    def start(container):
        program = container.start()
        program.send(method, [3000], streams=[program.make("cuStreamCreate", 1) for _ in range(3)])

    return start


def in_four_processes(container):
    for work in (1000, 2000, 4000, 8000):
        load(work)(container)


def from_another_context(container):
    program = container.start(device=1)
    program.make("cuCtxCreate_v2", 0, 0)
    program.send("load", [3000], streams=[program.make("cuStreamCreate", 1)])


AT_30 = {name: load(5000, name=name) for name in LAUNCHERS} | {
    "short kernels": load(200),
    "long kernels": load(40_000),
    "mixed lengths": load(*[100] * 20, 20_000),
    "waiting for each kernel": load(8000, sync=True),
    "three streams at once": on_streams("load"),
    "three threads": on_streams("load_in_threads"),
    "four processes": in_four_processes,
    "another context's stream": from_another_context,
}
OPT_OUTS = {"GPU_CORE_UTILIZATION_POLICY": "disable", "CUDA_DISABLE_CONTROL": "true"}
LOADS = {name: (30, start) for name, start in AT_30.items()} | {
    "10%": (10, load(5000)),
    "70%": (70, load(20_000)),
    "0%": (0, load(20_000)),
    "100%": (100, load(20_000)),
}


@pytest.fixture(scope="module")
def percent_busy():
    with ExitStack() as stack:
        containers = {}
        for name, (percent, start) in LOADS.items():
            container = FakeContainer(CUDA_DEVICE_SM_LIMIT=percent, **OPT_OUTS)
            containers[name] = stack.enter_context(closing(container))
            start(container)
        # By then, each has used up the burst that an idle container is allowed.
        wait_until(lambda: all(each.card().busy_s > 0.1 for each in containers.values()))
        firsts = {name: each.card() for name, each in containers.items()}
        end_s = max(first.time_s for first in firsts.values()) + WINDOW_S
        wait_until(lambda: container.card().time_s > end_s)
        lasts = {name: each.card() for name, each in containers.items()}
        assert not any(p.stderr() for each in containers.values() for p in each.processes)
    return {
        name: 100 * (last.busy_s - firsts[name].busy_s) / (last.time_s - firsts[name].time_s)
        for name, last in lasts.items()
    }


@pytest.mark.parametrize("name", AT_30)
def test_a_cap_of_30_percent_measures_25_to_35(percent_busy, name):
    assert 25 <= percent_busy[name] <= 35


def test_other_caps(percent_busy):
    assert [percent_busy["10%"], percent_busy["70%"]] == pytest.approx([10, 70], abs=5)


def test_0_and_100_are_no_cap(percent_busy):
    assert min(percent_busy["0%"], percent_busy["100%"]) > 95


@pytest.fixture
def program(container):
    return container.start(CUDA_DEVICE_SM_LIMIT=30)


def test_a_capture_is_neither_spoilt_nor_changed(container, program):
    captured, running = (program.make("cuStreamCreate", 1) for _ in range(2))
    program.must("cuStreamBeginCapture_v2", captured, 0)
    for stream in (captured, running) * 4:
        assert program.launch(100, stream=stream) == 0
    assert program.python(f"self.call('cuStreamEndCapture', {captured}, byref(c_uint64()))") == 0
    program.must("cuCtxSynchronize")
    assert container.card().busy_s == pytest.approx(400e-6)


def test_kernels_that_do_not_end_hold_up_the_next_only_for_a_while(container, program):
    """They might be waiting for it."""
    for _ in range(2):
        program.launch(600_000_000, stream=program.make("cuStreamCreate", 1))
    assert program.launch(100) == 0
    assert container.card().queued_s > 500


@pytest.mark.parametrize("end", ["cuDevicePrimaryCtxReset_v2", "cuGreenCtxDestroy"])
def test_the_events_of_an_ended_context_are_not_used_again(program, end):
    green = program.make("cuGreenCtxCreate", 0, 0, 0) if "Green" in end else 0
    if green:
        program.must("cuCtxSetCurrent", program.make("cuCtxFromGreenCtx", green))
    assert program.launch(100) == 0
    program.must(end, green)
    program.make("cuDevicePrimaryCtxRetain", 0)
    assert program.launch(100) == 0


def test_the_drivers_errors_reach_the_program(program):
    assert program.call("cuLaunchGrid", 100, 0, 0) == 1
    program.must("cuCtxSetCurrent", 0)
    assert program.launch(100) == 201
