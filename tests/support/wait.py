"""Waiting on a condition, so that no test has to sleep."""

import inspect
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_until(condition: Callable[[], T | None], what: str = "", timeout: float = 30) -> T:
    """Returns the first true value of `condition`; fails, showing the last one, at the deadline."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        if time.monotonic() > deadline:
            what = what or _describe(condition)
            raise AssertionError(f"waited {timeout:g} s for {what}; last saw {value!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value


def _describe(condition: Callable[[], object]) -> str:
    try:
        return f"`{' '.join(inspect.getsource(condition).split())}`"
    except (OSError, TypeError):
        return repr(condition)
