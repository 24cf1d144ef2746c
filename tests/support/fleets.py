"""GPUFleets and DeviceConfigs, and waiting on what the operator says of them."""

from .api import Api
from .objects import Object
from .wait import wait_until
from .worker import condition


def gpu_fleet(name: str = "default", **spec: object) -> Object:
    return {
        "apiVersion": "berth.dev/v1alpha1",
        "kind": "GPUFleet",
        "metadata": {"name": name},
        "spec": spec,
    }


def wait_verdict(
    api: Api,
    reason: str,
    *words: str,
    of: str = "Ready",
    name: str = "default",
    kind: str = "GPUFleet",
    timeout: float = 30,
) -> Object:
    """Until a condition has that reason and those words, for the latest spec. Returns its owner."""
    seen: list[Object] = []

    def look() -> Object | None:
        fleet = api.get(kind, name, "kube-system")
        seen[:] = [found := condition({"status": {}} | fleet, of)]
        is_current = found.get("observedGeneration") == fleet["metadata"]["generation"]
        is_so = (
            is_current and found["reason"] == reason and all(w in found["message"] for w in words)
        )
        return fleet if is_so else None

    try:
        return wait_until(look, timeout=timeout)
    except AssertionError:
        raise AssertionError(f"{of} is not {reason}, {words}: {seen}") from None
