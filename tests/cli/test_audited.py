"""Large plans, checked by an audit that shares no code with the engine."""

import random

import pytest

from tests.support import alibaba
from tests.support.audit import still_fitting, violations, with_plan
from tests.support.berth import run_berth
from tests.support.objects import container, key, node, node_of, pod

VENDORS = ["nvidia", "nvidia", "amd"]


def carry_out(nodes, pods, *flags):
    decisions = run_berth("plan", "-f", "-", "-o", "json", *flags, stdin=nodes + pods).json()
    after = with_plan(pods, decisions)
    assert violations(nodes, after) == []
    return after, decisions["pods"]


def random_node(rng, name):
    gpus = rng.choice([0, 1, 2, 4])
    return node(
        name,
        cpu=rng.choice([8, 32]),
        gpus=gpus,
        vendor=rng.choice(VENDORS),
        memory_mib=rng.choice([15360, 23034, 40960]),
        slots=rng.choice([1, 3, 10]),
        unhealthy=[index for index in range(gpus) if rng.random() < 0.1],
        inventory=rng.random() < 0.8,
    )


def random_container(rng, name, vendor, **fields):
    cores = rng.choice([None, 0, 10, 30, 50, 100])
    ask = rng.choice(
        [
            {},
            {"gpus": rng.choice([1, 1, 2])},
            {"gpus": rng.choice([1, 1, 2]), "gpumem": rng.randint(1, 16000), "gpucores": cores},
            {"gpumem_percentage": rng.choice([10, 25, 33, 50]), "gpucores": cores},
        ]
    )
    return container(name, cpu=f"{rng.randint(0, 2000)}m", vendor=vendor, **ask, **fields)


def random_pod(rng, name, priority):
    vendor = rng.choice(VENDORS)
    init = [
        random_container(rng, f"i{i}", vendor, restartPolicy=rng.choice([None, "Always"]))
        for i in range(rng.choice([0, 0, 1, 2]))
    ]
    main = [random_container(rng, f"c{i}", vendor) for i in range(rng.choice([1, 1, 2]))]
    return pod(name, initContainers=init, containers=main, priority=priority)


@pytest.mark.parametrize("seed", range(12))
def test_random_clusters(seed):
    rng = random.Random(seed)
    policy = ("--policy", rng.choice(["binpack", "spread"]))
    nodes = [random_node(rng, f"n{i}") for i in range(10)]
    pods = [random_pod(rng, f"old{i}", rng.randint(0, 2)) for i in range(60)]
    pods, _ = carry_out(nodes, pods, *policy)
    assert still_fitting(nodes, pods) == {}

    running = {key(p): p for p in pods if node_of(p)}
    newcomers = [random_pod(rng, f"new{i}", rng.randint(1, 3)) for i in range(15)]
    after, decisions = carry_out(nodes, [*running.values(), *newcomers], *policy)
    assert still_fitting(nodes, after) == {}

    priorities = {p["metadata"]["name"]: p["spec"]["priority"] for p in newcomers}
    for decision in decisions:
        for victim in (running.pop(name) for name in decision["evicts"]):
            assert node_of(victim) == decision["node"]
            assert victim["spec"]["priority"] < priorities[decision["name"]]


def test_the_alibaba_trace():
    nodes = alibaba.nodes()
    after, decisions = carry_out(nodes, alibaba.pods())
    assert len(decisions) == 8152
    assert alibaba.gpu_allocation(nodes, after) > 90
    assert all(decision["node"] or decision["message"] for decision in decisions)
