"""What the limiter adds to a call, under a memory cap and no compute cap.

The yardstick is the same program on the same fake driver, without the limiter.
"""

import sys
from contextlib import closing

from tests.support.berth import ROOT
from tests.support.control_plane import run
from tests.support.cuda import CC, FakeContainer, fake_driver

from .meters import show

LAUNCH_BUDGET_NS = 50


def main() -> None:
    with closing(FakeContainer(CUDA_DEVICE_MEMORY_LIMIT_0="1024m")) as container:
        program = container.dir / "launches"
        run(*CC, ROOT / "bench" / "launches.c", fake_driver() / "libcuda.so.1", "-o", program)
        env = {name: str(value) for name, value in container.env.items()}
        bare, limited = (
            [float(word) for word in run(program, env=each).split()]
            for each in (env | {"LD_PRELOAD": ""}, env)
        )
        assert container.ledger.exists(), "the limiter was not loaded"
    print("The limiter")
    for label, without, within in zip(("launch", "alloc, free"), bare, limited, strict=True):
        show(label, f"{within - without:,.1f} ns more: {within:,.1f} against {without:,.1f}")
    if limited[0] - bare[0] >= LAUNCH_BUDGET_NS:
        sys.exit(f"a launch must cost under {LAUNCH_BUDGET_NS} ns more")


if __name__ == "__main__":
    main()
