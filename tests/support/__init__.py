"""What the Python tests and the benchmarks share. Needs only the standard library and yaml."""

from .api import Api, ApiError
from .berth import Scheduler, run_berth
from .control_plane import ControlPlane
from .objects import (
    ALLOCATION,
    INVENTORY,
    Object,
    allocation,
    as_json,
    as_yaml,
    card_uuid,
    container,
    key,
    node,
    node_of,
    pod,
    refusal,
)
from .wait import wait_until

__all__ = [
    "ALLOCATION",
    "INVENTORY",
    "Api",
    "ApiError",
    "ControlPlane",
    "Object",
    "Scheduler",
    "allocation",
    "as_json",
    "as_yaml",
    "card_uuid",
    "container",
    "key",
    "node",
    "node_of",
    "pod",
    "refusal",
    "run_berth",
    "wait_until",
]
