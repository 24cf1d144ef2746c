"""Builders for NodeResourceTopology objects, and for pods that a kubelet would align."""

import json
import struct
from collections.abc import Iterable
from typing import Any

from .objects import INVENTORY, Object, Quantity, container, key, node, pod

SINGLE, RESTRICTED, BEST_EFFORT = "single-numa-node", "restricted", "best-effort"

# An amount that is all free, or (available, allocatable), or those and the capacity.
Zone = dict[str, Any]

_MASK = 2**64 - 1
_P1, _P2, _P3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9
_P4, _P5 = 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5


def _turn(value: int, bits: int) -> int:
    value &= _MASK
    return (value << bits | value >> 64 - bits) & _MASK


def _mix(state: int, word: int) -> int:
    return _turn(state + word * _P2, 31) * _P1 & _MASK


def _stripes(data: bytes, seed: int) -> int:
    lanes = [seed + _P1 + _P2, seed + _P2, seed, seed - _P1]
    for words in struct.iter_unpack("<4Q", data):
        lanes = [_mix(lane, word) for lane, word in zip(lanes, words, strict=True)]
    state = sum(_turn(lane, bits) for lane, bits in zip(lanes, (1, 7, 12, 18), strict=True))
    for lane in lanes:
        state = (state ^ _mix(0, lane)) * _P1 + _P4
    return state


def _xxh64(data: bytes, seed: int = 0) -> int:
    whole = len(data) // 32 * 32
    state = (_stripes(data[:whole], seed) if whole else seed + _P5) + len(data)
    rest = data[whole:]
    steps = [(8, 27, _P1, _P4), (4, 23, _P2, _P3), (1, 11, _P1, 0)]
    for size, bits, factor, addend in steps:
        while len(rest) >= size:
            word, rest = int.from_bytes(rest[:size], "little"), rest[size:]
            mixed = {8: _mix(0, word), 4: word * _P1, 1: word * _P5}[size]
            state = _turn(state ^ mixed, bits) * factor + addend
    for shift, factor in ((33, _P2), (29, _P3), (32, 1)):
        state &= _MASK
        state = (state ^ state >> shift) * factor
    return state


def fingerprint(pods: Iterable[Object]) -> str:
    names = (key(each).encode().split(b"/") for each in pods)
    hashes = sorted(_xxh64(name, _xxh64(namespace)) for namespace, name in names)
    return f"pfp0v001{_xxh64(struct.pack(f'<{len(hashes)}Q', *hashes)):016x}"


def _amounts(name: str, given: Any) -> Object:
    amounts = given if isinstance(given, tuple) else (given, given)
    fields = {"available": amounts[0], "allocatable": amounts[1], "capacity": amounts[-1]}
    return {"name": name} | {field: str(amount) for field, amount in fields.items()}


def topology(
    name: str,
    *zones: Zone,
    policy: str = SINGLE,
    scope: str = "container",
    counts: Iterable[Object] | None = None,
    method: str = "all",
) -> Object:
    """`counts` are the pods of its fingerprint; it has none without them."""
    attributes = {"topologyManagerPolicy": policy, "topologyManagerScope": scope}
    if counts is not None:
        attributes["nodeTopologyPodsFingerprint"] = fingerprint(counts)
        attributes["nodeTopologyPodsFingerprintMethod"] = method
    return {
        "apiVersion": "topology.node.k8s.io/v1alpha2",
        "kind": "NodeResourceTopology",
        "metadata": {"name": name},
        "attributes": [{"name": n, "value": value} for n, value in attributes.items()],
        "zones": [
            {"name": f"node-{i}", "type": "Node", "resources": [_amounts(*r) for r in zone.items()]}
            for i, zone in enumerate(zones)
        ],
    }


def zoned_node(name: str, *card_zones: int, **fields: Any) -> Object:
    """A node with a card in each of these zones."""
    made = node(name, gpus=len(card_zones), **fields)
    annotations = made["metadata"]["annotations"]
    cards = zip(json.loads(annotations[INVENTORY]), card_zones, strict=True)
    annotations[INVENTORY] = json.dumps([card | {"numa": zone} for card, zone in cards])
    return made


def pinned(
    name: str = "main",
    cpu: Quantity = "500m",
    memory: Quantity = "1Mi",
    more: dict[str, Quantity] | None = None,
    **fields: Any,
) -> Object:
    """A container fit for a Guaranteed pod."""
    return container(name, limits={"cpu": cpu, "memory": memory, **(more or {})}, **fields)


def guaranteed(name: str, cpu: Quantity, gpus: int | None = None, **fields: Any) -> Object:
    return pod(name, containers=[pinned(cpu=cpu, gpus=gpus)], **fields)
