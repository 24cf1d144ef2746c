"""Past a limit, a clear refusal; short of one, an answer. Both within caps on memory and time."""

import gzip
import json

import pytest

from tests.cli.offline import (
    HOSTNAME,
    PREFERRED,
    REQUIRED,
    complaint,
    node_term,
    pod_term,
    spread,
    stored,
)
from tests.support.berth import capped, run_berth
from tests.support.objects import as_json, container, node, pod
from tests.support.queues import annotated, task, task_group

MIB = 1 << 20
ANCHOR = f"big: &big [{'0,' * 10000}]\n"

FILES = {
    "JSON object": (lambda: '{"kind": "Pod", "x": "' + "a" * 33 * MIB, "larger than 32 MiB"),
    "YAML value": (lambda: "x: " + "a" * 33 * MIB, "larger than 32 MiB"),
    "JSON nesting": (lambda: '{"x": ' + "[" * MIB + "]" * MIB + "}", "nested too deeply"),
    "YAML nesting": (lambda: "x: " + "[" * MIB, "nested too deeply"),
    "aliases of aliases": (
        lambda: (
            "a0: &a0 x\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(9))
        ),
        "aliases",
    ),
    "gzip": (lambda: gzip.compress(b'{"items": [' + b" " * 40 * MIB, 6), "500-fold"),
    "aliases in many items": (lambda: f"{ANCHOR}items:\n" + "- {x: *big}\n" * 9999, "repeat"),
    "anchors in anchors": (lambda: f"{ANCHOR}x: {'&a [' * 250}*big{']' * 250}", "repeat"),
    "merges in merges": (lambda: f"{ANCHOR}x: {'{<<: ' * 250}{{a: *big}}{'}' * 250}", "repeat"),
    "directives": (lambda: "".join(f"%TAG !t{i}! a\n" for i in range(10**5)), "100 %TAG"),
    "items that wait for a kind": (lambda: '{"items": [' + "{}," * (10**6 + 1), "no kind"),
}


@pytest.mark.parametrize(("make", "cause"), FILES.values(), ids=FILES)
def test_a_file_past_a_limit(make, cause):
    assert cause in complaint("plan", "-f", "-", stdin=make(), wrapper=capped(200, 5))


def test_copies_of_one_object_are_no_gzip_bomb():
    """They shrink more than any real cluster's objects. Joined files are one file."""
    copy = json.dumps({"kind": "Unknown", "spec": pod("p", gpus=1)}, indent=4)
    packed = gzip.compress(as_json([node("n")]).encode()) + gzip.compress(copy.encode() * 30000)
    packed += gzip.compress(as_json([pod("last")]).encode()) + b"\0" * 512
    result = run_berth("plan", "-f", "-", "-o", "json", stdin=packed, wrapper=capped(50, 5))
    assert [each["node"] for each in result.json()["pods"]] == ["n"]


def names(count):
    return [f"k{i}" for i in range(count)]


def affinity(kind, rules):
    return {"affinity": {kind: rules}}


def on_nodes(*terms):
    return affinity("nodeAffinity", {REQUIRED: {"nodeSelectorTerms": list(terms)}})


def spread_by_labels(count):
    fields = {"topologySpreadConstraints": spread("a", HOSTNAME, matchLabelKeys=names(count))}
    return fields | {"labels": dict.fromkeys(names(count), "")}


# The limit, and a pod's fields for that many, with which it would fit.
LISTS = {
    "terms of node affinity": (
        5000,
        lambda n: on_nodes(*[{}] * (n - 1), node_term("a", "DoesNotExist")),
    ),
    "values": (20000, lambda n: on_nodes(node_term(HOSTNAME, "NotIn", *names(n)))),
    "pod terms": (
        64,
        lambda n: affinity(
            "podAffinity",
            {PREFERRED: [{"weight": 1, "podAffinityTerm": pod_term(k)} for k in names(n)]},
        ),
    ),
    "namespaces": (
        2000,
        lambda n: affinity("podAntiAffinity", {REQUIRED: [pod_term("a", namespaces=names(n))]}),
    ),
    "spreads": (32, lambda n: {"topologySpreadConstraints": spread("a", HOSTNAME) * n}),
    "label keys": (256, lambda n: spread_by_labels(n - 1)),
    "tolerations": (1000, lambda n: {"tolerations": [{"key": k} for k in names(n)]}),
    "containers": (1000, lambda n: {"containers": [{"name": k} for k in names(n)]}),
    "containers with cards": (
        64,
        lambda n: {"initContainers": [container(k, gpus=1) for k in names(n)]},
    ),
    "models named": (
        128,
        lambda n: {"gpus": 1, "annotations": {"nvidia.com/nouse-gputype": ",".join(names(n))}},
    ),
    "volumes": (2000, lambda n: {"volumes": [{"name": k} for k in names(n)]}),
    "cards named": (
        1024,
        lambda n: {"gpus": 1, "annotations": {"nvidia.com/nouse-gpuuuid": ",".join(names(n))}},
    ),
}


def planned(objects):
    result = run_berth("plan", "-f", "-", "-o", "json", stdin=objects, wrapper=capped(200, 3))
    return {each["name"]: each for each in result.json()["pods"]}


@pytest.mark.parametrize(("limit", "fields"), LISTS.values(), ids=LISTS)
def test_a_pod_at_a_limit_is_placed_and_one_past_it_waits(limit, fields):
    pods = [stored(pod("at", **fields(limit))), stored(pod("past", **fields(limit + 1)))]
    decisions = planned([node("n", gpus=1), *pods])
    assert (decisions["at"]["node"], decisions["past"]["node"]) == ("n", None)
    assert f"more than {limit} " in decisions["past"]["message"]


def many_resources(count):
    return {f"example.com/{name}": 1 for name in names(count)}


def resized(count):
    statuses = [{"name": name, "resources": {}} for name in reversed(names(count))]
    made = pod("", containers=[{"name": name} for name in names(count)])
    return made | {"status": {"containerStatuses": statuses}}


# Each is about as large as etcd stores. A tenant can bind it by naming a node.
MONSTERS = {
    "label keys": lambda: pod("", **spread_by_labels(30000)),
    "terms that draw every pod": lambda: pod(
        "",
        **affinity(
            "podAffinity",
            {REQUIRED: [{"labelSelector": {}, "topologyKey": key} for key in names(30000)]},
        ),
    ),
    "init containers beside many resources": lambda: pod(
        "",
        initContainers=[
            container("side", limits=many_resources(500), restartPolicy="Always"),
            *({"name": name} for name in names(30000)),
        ],
    ),
    "containers with statuses": lambda: resized(30000),
    "resources": lambda: pod("", limits=many_resources(2000)),
    "claims": lambda: pod(
        "", resourceClaims=[{"name": k, "resourceClaimName": k} for k in names(50000)]
    ),
    "monitors of a long image": lambda: pod(
        "", volumes=[{"name": "v", "rbd": {"monitors": names(30000), "image": "i" * 500000}}]
    ),
}


@pytest.mark.parametrize("make", MONSTERS.values(), ids=MONSTERS)
def test_a_bound_monster_holds_up_no_other_pod(make):
    monster = make()
    monster["metadata"]["name"], monster["spec"]["nodeName"] = "monster", "n"
    others = [node(f"full-{i}", pods=0) for i in range(200)]
    assert planned([node("n"), *others, stored(monster), pod("p")])["p"]["node"] == "n"


def test_the_packer_outlives_a_pod_with_too_many_containers():
    many = pod("many", containers=[container(name, gpus=1) for name in names(65)])
    decisions = planned([node("n", gpus=1), stored(many), pod("p", gpus=1)])
    assert (decisions["many"]["node"], decisions["p"]["node"]) == (None, "n")


def test_host_ports_need_no_limit():
    def listening(name, ports, **fields):
        return pod(name, containers=[container(ports=[{"hostPort": p} for p in ports])], **fields)

    even, odd = range(2, 60000, 2), range(59999, 0, -2)
    pods = [
        listening("even", even, node="n"),
        listening("clash", [1, 40000]),
        listening("odd", odd),
    ]
    decisions = planned([node("n"), *map(stored, pods)])
    assert (decisions["clash"]["node"], decisions["odd"]["node"]) == (None, "n")


def test_cards_count_behind_any_number_of_other_resources():
    containers = [container("a", limits=many_resources(600)), container("b", gpus=1)]
    hog = stored(pod("hog", node="n", containers=containers))
    decisions = planned(
        [node("n", gpus=2, inventory=False), hog, pod("p", gpus=1), pod("q", gpus=1)]
    )
    assert [decisions[name]["node"] for name in "pq"] == ["n", None]


def declaring(application, **more):
    return task(pod("p"), application, "w", task_group("w", 10000, **more))


GANGS = {
    "large stand-ins": (declaring("a", labels=dict.fromkeys(names(10000), "")), "16 MiB"),
    "long name": (declaring("a" * 100000), "1024 bytes"),
    "topology keys": (
        annotated(
            task(pod("p"), "a", "w", task_group("w", 1)),
            {"berth.dev/preferred-topology": ",".join(names(17))},
        ),
        "more than 16 keys",
    ),
}


@pytest.mark.parametrize(("member", "cause"), GANGS.values(), ids=GANGS)
def test_a_gang_past_a_limit(member, cause):
    assert cause in planned([node("n"), stored(member)])["p"]["message"]


def test_a_gang_of_thousands_still_evicts_only_the_lowest():
    """A thorough search for each member would be given up."""
    nodes = [node(f"n{i}", cpu=20) for i in range(200)]
    running = [pod(f"r{i}", node=f"n{i % 200}", cpu=1, priority=i % 2) for i in range(4000)]
    urgent = task(pod("p", cpu=1, priority=9), "a", "w", task_group("w", 2000))
    victims = planned([*nodes, *running, stored(urgent)])["p"]["evicts"]
    assert set(victims) == {f"default/r{i}" for i in range(0, 4000, 2)}
