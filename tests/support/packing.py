"""A cluster in which best fit wastes a card's gap, and what has come before tells better."""

from .objects import Object, Objects, card_uuid, node, pod

CARD_MIB = 10000


def share(name: str, mib: int, node_name: str, index: int, vendor: str = "nvidia") -> Object:
    grant = {"container": "main", "uuid": card_uuid(node_name, index), "memoryMiB": mib, "cores": 0}
    return pod(name, gpumem=mib, vendor=vendor, node=node_name, allocation=[grant])


def history(vendor: str = "nvidia") -> Objects:
    """A node that is full of shares of 4000 and 2000 MiB."""
    pods = [
        share(f"old-{index}-{i}", mib, "full", index, vendor)
        for index in range(8)
        for i, mib in enumerate((4000, 4000, 2000))
    ]
    return [node("full", gpus=8, memory_mib=CARD_MIB, vendor=vendor), *pods]


def two_gaps(vendor: str = "nvidia") -> Objects:
    """4000 MiB on "narrow" and 5000 on "wide". 3000 on the second leaves room for both the usual
    shares, and on the first for only one."""
    return [
        *(node(name, gpus=1, memory_mib=CARD_MIB, vendor=vendor) for name in ("narrow", "wide")),
        share("on-narrow", 6000, "narrow", 0, vendor),
        share("on-wide", 5000, "wide", 0, vendor),
    ]
