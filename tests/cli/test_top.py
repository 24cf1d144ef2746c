"""`berth top`: its figures, against sums made here and against the audit; and its text."""

import fcntl
import json
import os
import pty
import random
import re
import select
import struct
import termios
import unicodedata
from collections import Counter
from contextlib import contextmanager

import pytest

from tests.cli.offline import complaint, created, holder, owned, why, workload
from tests.support import INVENTORY, allocation, as_json, audit, dra, key, node, node_of, pod
from tests.support.berth import run_berth
from tests.support.queues import queue, queued, queues
from tests.support.ui import Top
from tests.support.wait import wait_until

USES = ("held", "idle", "spare", "stranded", "out")
COLOUR = re.compile(r"\x1b\[[\d;]*m")


def top(objects, *flags):
    result = run_berth("top", "-f", "-", "-o", "json", *flags, stdin=objects)
    assert result.returncode == 0, result
    report = result.json()
    for totals in (report["totals"], *(each["totals"] for each in report["nodes"])):
        assert sum(totals[f"{use}Milli"] for use in USES) == totals["cards"] * 1000
    for card in (card for each in report["nodes"] for card in each["cards"]):
        assert sum(each["milli"] for each in card["holders"]) == card["heldMilli"]
    return report


def uses(report):
    return {use: milli for use in USES if (milli := report["totals"][f"{use}Milli"])}


def seating(view):
    """For each card, its state and then its holders with their parts."""
    return [
        (card["state"], *((each["name"], each["milli"]) for each in card["holders"]))
        for card in view["cards"]
    ]


def text(objects, *flags, **env):
    result = run_berth("top", "-f", "-", *flags, stdin=objects, env={"LC_ALL": "C"} | env)
    assert result.returncode == 0, result
    return result.stdout


def test_an_inventory_node_shows_each_share_on_its_card():
    report = top(
        [
            node("a", gpus=4, unhealthy=[3]),
            holder("whole", "a", 0),
            holder("quarter", "a", 1, mib=10240, namespace="web"),
            holder("busy", "a", 1, mib=4096, cores=50),
        ]
    )
    (view,) = report["nodes"]
    # Together they take 35% of the memory and 50% of the cores, which is split 2 to 1.
    shared = ("spare", ("busy", 333), ("quarter", 167))
    assert seating(view) == [("full", ("whole", 1000)), shared, ("idle",), ("out",)]
    assert (view["mode"], view["cards"][3]["fault"]) == ("inventory", "unhealthy")
    assert uses(report) == {"held": 1500, "idle": 1000, "spare": 500, "out": 1000}
    assert report["teamsAre"] == "namespaces"
    assert [(t["name"], t["heldMilli"], t["pods"]) for t in report["teams"]] == [
        ("default", 1333, 2),
        ("web", 167, 1),
    ]


def test_a_hami_node_shows_what_hami_recorded():
    register = "".join(f"GPU-{i},10,16384,100,NVIDIA-Tesla T4,0,true:" for i in range(2))
    hami = node("h", gpus=20, inventory=False)
    hami["metadata"]["annotations"] = {"hami.io/node-nvidia-register": register}
    record = {"hami.io/vgpu-devices-allocated": "GPU-1,NVIDIA,4096,0:;"}
    (view,) = top([hami, pod("p", node="h", gpumem=4096, annotations=record)])["nodes"]
    assert (view["mode"], seating(view)) == ("hami", [("idle",), ("spare", ("p", 250))])


def test_a_counted_node_fills_from_the_left():
    mig = "nvidia.com/mig-1g.5gb"
    offered = {mig: 2, "nvidia.com/hostdev": 4}
    labels = {"nvidia.com/gpu.product": "Tesla-T4"}
    objects = [
        node("a", gpus=3, inventory=False, allocatable=offered, labels=labels),
        node("plain"),
        pod("two", node="a", gpus=2),
        pod("slice", node="a", limits={mig: 1}),
        pod("done", node="a", gpus=1, phase="Succeeded"),
    ]
    report = top(objects)
    (view,) = report["nodes"]
    two, part = ("full", ("two", 1000)), ("full", ("slice", 1000))
    assert seating(view) == [two, two, ("stranded",), part, ("idle",)]
    assert [card["model"] for card in view["cards"]] == ["Tesla-T4"] * 3 + ["mig-1g.5gb"] * 2
    assert view["mode"] == "counted" and view["cards"][0]["holders"][0]["guessed"]
    assert (report["totals"]["nodes"], report["totals"]["gpuNodes"]) == (2, 1)


def test_a_vast_count_is_summed_and_not_listed():
    report = top([node("a", gpus=10**6, inventory=False), pod("p", node="a", gpus=1000)])
    assert uses(report) == {"held": 10**6, "idle": 999 * 10**6}
    assert (len(report["nodes"][0]["cards"]), report["nodes"][0]["moreCards"]) == (128, 999_872)


def test_what_no_record_places_is_guessed_and_what_no_pod_holds_has_no_team():
    stray = node("a", gpus=3, unhealthy=[0])
    cards = json.loads(stray["metadata"]["annotations"][INVENTORY])
    cards[2]["strayMiB"] = 4096
    stray["metadata"]["annotations"][INVENTORY] = json.dumps(cards)
    report = top([stray, pod("unrecorded", node="a", gpus=1)])
    (view,) = report["nodes"]
    guess, rest = ("full", ("unrecorded", 1000)), ("stranded", ("stray processes", 100))
    assert seating(view) == [("out",), guess, rest]
    assert view["cards"][1]["holders"][0]["guessed"]
    assert [team["heldMilli"] for team in report["teams"]] == [1000]


def test_dra_devices_are_cards():
    memory = {"capacity": {"memory": {"value": "40Gi"}}, "allowMultipleAllocations": True}
    taint = {"taints": [{"key": "broken", "effect": "NoSchedule"}]}
    devices = [
        dra.device("gpu-0", {"productName": "H100"}),
        dra.device("gpu-1", **memory),
        dra.device("gpu-2"),
        dra.device("gpu-3", **taint),
        dra.device("gpu-4"),
    ]
    network = dra.device_slice("nics", dra.gpus(2))
    network["spec"] |= {"driver": "dra.net", "nodeName": "a"}
    share = {"shareID": "1", "consumedCapacity": {"memory": "10Gi"}}
    objects = [
        node("a"),
        dra.device_class(),
        dra.device_slice("a", devices, generation=2),
        dra.device_slice("a", dra.gpus(9), generation=1),
        network,
        dra.claim("whole") | {"status": dra.allocated("a", "gpu-0")},
        dra.claim("part") | {"status": dra.allocated("a", "gpu-1", **share)},
        dra.claim("unused") | {"status": dra.allocated("a", "gpu-2")},
        dra.user("whole", node="a"),
        dra.user("part", node="a"),
    ]
    (view,) = top(objects)["nodes"]
    assert (view["mode"], view["model"]) == ("dra", "H100")
    assert seating(view) == [
        ("full", ("whole", 1000)),
        ("spare", ("part", 250)),
        ("full", ("ResourceClaim default/unused", 1000)),
        ("out",),
        ("idle",),
    ]


def test_partitions_that_overlap_are_not_counted_twice():
    def takes(name, slices):
        counters = {"slices": {"value": str(slices)}}
        return dra.device(name, consumesCounters=[{"counterSet": "card", "counters": counters}])

    shared = [{"name": "card", "counters": {"slices": {"value": "2"}}}]
    offer = [
        node("a"),
        dra.device_slice("a", [], parts=2, sharedCounters=shared),
        dra.device_slice("a", [takes("all", 2), takes("left", 1), takes("right", 1)], 1, 1, 2),
    ]
    taken = dra.claim("c") | {"status": dra.allocated("a", "left")}

    def devices(objects):
        return [card["id"].rpartition("/")[2] for card in top(objects)["nodes"][0]["cards"]]

    assert devices(offer) == ["all"]
    assert devices([*offer, taken]) == ["left", "right"]


def small(**fields):
    return node("a", gpus=2, cpu=8, memory="8Gi", **fields)


@pytest.mark.parametrize(
    ("objects", "expected", "lack"),
    [
        ([small()], {"idle": 2000}, None),
        ([small(), pod("too-large-anyway", gpus=4)], {"idle": 2000}, None),
        ([small(), holder("p", "a", 0, cpu=4)], {"held": 1000, "idle": 1000}, None),
        ([small(), holder("p", "a", 0, cpu=5)], {"held": 1000, "stranded": 1000}, "cpu"),
        ([small(), holder("p", "a", 0, memory="5Gi")], {"held": 1000, "stranded": 1000}, "memory"),
        ([small(pods=1), holder("p", "a", 0)], {"held": 1000, "stranded": 1000}, "pods"),
        (
            [small(), holder("p", "a", 0, cpu=5), pod("smaller", gpus=1, cpu=3)],
            {"held": 1000, "idle": 1000},
            None,
        ),
        (
            [small(), holder("p", "a", 0, mib=24576)],
            {"held": 600, "idle": 1000, "stranded": 400},
            "fragments",
        ),
        (
            [small(slots=1), holder("p", "a", 0, mib=4096)],
            {"held": 100, "idle": 1000, "stranded": 900},
            "fragments",
        ),
        (
            [node("a", gpus=3, inventory=False), pod("p", node="a", gpus=2)],
            {"held": 2000, "stranded": 1000},
            "fragments",
        ),
        ([small(unschedulable=True), holder("p", "a", 0)], {"held": 1000, "out": 1000}, None),
        (
            [small(taints=[{"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}])],
            {"out": 2000},
            None,
        ),
        ([small(allocatable={"nvidia.com/gpu": 0})], {"out": 2000}, None),
    ],
)
def test_what_free_capacity_counts_as(objects, expected, lack):
    report = top(objects)
    assert (uses(report), report["nodes"][0]["stranded"]) == (expected, lack)


@pytest.mark.parametrize("seed", range(3))
def test_a_packed_cluster_agrees_with_the_audit(seed):
    chance = random.Random(seed)
    nodes = [node(f"n{i}", gpus=4, cpu=chance.choice([12, 24, 64])) for i in range(20)]
    shares = [{"gpumem": mib} for mib in (9000, 14000, 26000)]
    sizes = [ask | {"cpu": chance.randint(3, 9)} for ask in [*shares, {"gpus": 1}, {"gpus": 2}]]
    drafts = [pod(f"p{i}", namespace=f"t{i % 3}", **chance.choice(sizes)) for i in range(66)]
    plan = run_berth("plan", "-f", "-", "-o", "json", "--policy=spread", stdin=nodes + drafts)
    pods = audit.with_plan(drafts, plan.json())
    assert not audit.violations(nodes, pods)
    report = top(nodes + pods)

    taken = Counter()
    for grant in (grant for each in pods for grant in allocation(each)):
        taken[grant["uuid"]] += grant["memoryMiB"]
    cards = [card for view in report["nodes"] for card in view["cards"]]
    assert {card["id"]: card["heldMilli"] for card in cards if card["holders"]} == {
        uuid: mib * 1000 // 40960 for uuid, mib in taken.items()
    }
    assert {(c["id"], f"{h['namespace']}/{h['name']}") for c in cards for h in c["holders"]} == {
        (grant["uuid"], key(each)) for each in pods for grant in allocation(each)
    }
    assert sum(team["heldMilli"] for team in report["teams"]) == report["totals"]["heldMilli"]
    assert report["totals"]["waitingPods"] == sum(not node_of(each) for each in pods)

    # A node has capacity that is not stranded exactly if the audit can fit some size there.
    again = [pod(f"again{i}", **size) for i, size in enumerate(sizes)]
    bound = [each for each in pods if node_of(each)]
    has_room = {n["metadata"]["name"] for n in nodes if audit.still_fitting([n], bound + again)}
    usable = {c["id"].split("-")[1] for c in cards if c["state"] in ("idle", "spare")}
    assert usable == has_room
    assert has_room and uses(report)["stranded"]


def test_teams_are_queues_where_there_is_a_tree():
    objects = [
        node("a", gpus=2),
        queues(queue("research"), queue("web")),
        queued(holder("ours", "a", 0), "research"),
        holder("theirs", "a", 1, namespace="legacy", schedulerName="default-scheduler"),
        queued(pod("next", gpus=1), "web"),
    ]
    report = top(objects)
    assert report["teamsAre"] == "queues"
    assert [(t["name"], t["heldMilli"], t["waitingPods"]) for t in report["teams"]] == [
        ("legacy", 1000, 0),
        ("root.research", 1000, 0),
        ("root.web", 0, 1),
    ]


def test_waiting_pods_get_the_answers_of_why():
    objects = [
        node("a", gpus=1),
        pod("cpu-only", cpu=1, namespace="web"),
        workload("Deployment", "serve", pod("", gpus=2), replicas=3),
        pod("share", gpumem=10240, gpucores=10),
    ]
    report, verdicts = top(objects), why(objects)
    rows = [(r["name"], r["owner"], r["pods"], r["asks"], r["stuck"]) for r in report["waiting"]]
    assert rows == [
        ("serve-0", "Deployment/serve", 3, "2 GPUs", True),
        ("share", None, 1, "1 GPU (10Gi, 10% cores)", False),
        ("cpu-only", None, 1, "no GPU", False),
    ]
    assert report["waiting"][0]["message"] == verdicts["serve-0"]["message"]
    assert (report["totals"]["waitingPods"], report["totals"]["waitingMilli"]) == (5, 6250)
    assert [row["name"] for row in top(objects, "-n", "web")["waiting"]] == ["cpu-only"]


SCENE = [
    created(node("gpu-1", gpus=4, model="A100", unhealthy=[3]), 5),
    node("gpu-2", gpus=2, inventory=False, cpu=8),
    holder("train", "gpu-1", 0, 1, namespace="ml", cpu=6),
    holder("notebook", "gpu-1", 2, mib=10240, namespace="ml"),
    holder("embed", "gpu-1", 2, mib=20480, namespace="web"),
    pod("batch", node="gpu-2", gpus=1, cpu=6, namespace="web"),
    created(pod("large", gpus=4, namespace="ml"), 0),
]


def test_the_text_in_a_pipe():
    assert text(SCENE).splitlines() == [
        f"6 GPUs on 2 of 2 nodes, 62% held  {'#' * 38}--{'~' * 10}{'x' * 10}",
        "# 3.75 held   . 0 idle   - 0.25 spare   ~ 1 stranded   x 1 out of service",
        "",
        "NAMESPACE      HELD    PODS  WAITING",
        "ml             2.25       2        1",
        "web             1.5       2        0",
        "",
        "NODE   MODEL    HELD  CARDS",
        "gpu-1  A100   2.75/4  ######## ######## ##====-- xxxxxxxx",
        "      0-1  ml/train",
        "        2  ml/notebook 25%, web/embed 50%",
        "        3  unhealthy",
        "gpu-2  -         1/2  ######## ~~~~~~~~                    short of cpu",
        "        0  web/batch",
        "",
        "WAITING: 1 pod, for 4 GPUs",
        "ml/large: 4 GPUs, for 5m",
        "  0/2 nodes are available: 1 node(s) had unhealthy GPUs, 2 Insufficient nvidia.com/gpu.",
    ]


def test_a_large_cluster_is_summed_up_with_its_troubles_first():
    nodes = [node(f"n{i:04}", gpus=8, inventory=False, unschedulable=i == 777) for i in range(2000)]
    waiting = [pod(f"p{i}", gpus=9) for i in range(50)]
    lines = text(nodes + waiting).splitlines()
    assert len(lines) <= 100
    assert lines[0].startswith("16000 GPUs on 2000 of 2000 nodes, 0% held")
    shown = [line for line in lines if line.startswith("n")]
    assert shown[0].startswith("n0777") and shown[0].endswith("cordoned")
    assert f"and {2000 - len(shown)} more" in "".join(lines)
    explained = sum(line.startswith("default/p") for line in lines)
    assert lines[-1].startswith(f"and {50 - explained} more")

    everything = text(nodes + waiting, "--all").splitlines()
    assert Counter(line[:1] for line in everything).items() >= {("n", 2000), ("d", 51)}


def test_nodes_can_be_named():
    assert [view["name"] for view in top(SCENE, "gpu-2")["nodes"]] == ["gpu-2"]
    assert "did you mean gpu-1?" in complaint("top", "gpu1", "-f", "-", stdin=SCENE)


class Terminal:
    def __init__(self):
        self._master, self.slave = pty.openpty()
        self._seen = b""

    def resize(self, columns, rows):
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def frames(self):
        """Those that are whole so far, less the sequences that redraw the screen."""
        while select.select([self._master], [], [], 0)[0]:
            self._seen += os.read(self._master, 1 << 16)
        found = re.findall(r"\x1b\[H(.*?)\x1b\[J", self._seen.decode(errors="replace"), re.S)
        return [frame.replace("\x1b[K", "").split("\r\n")[:-1] for frame in found]

    def close(self):
        os.close(self._master)
        os.close(self.slave)


@contextmanager
def watched(path, columns, rows, **env):
    terminal = Terminal()
    terminal.resize(columns, rows)
    env = {"TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": ""} | env
    with Top("--watch", "-f", path, env=env, stdout=terminal.slave):
        wait_until(terminal.frames)
        yield terminal
    terminal.close()


def width(line):
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in COLOUR.sub("", line))


def test_a_terminal_is_never_overrun_nor_commanded(tmp_path):
    hostile = "\x1b[2J\x1b]0;x\x07\x9b31m\r\n\u202e" + "宽" * 60
    objects = [
        *SCENE,
        *(node(f"n{i}", gpus=1 + i * 2) for i in range(12)),
        node(f"a{hostile}", gpus=2, model=hostile),
        holder(f"h{hostile}", f"a{hostile}", 0, namespace=hostile),
        owned(pod(f"w{hostile}", gpus=99, nodeSelector={"k": hostile}), "Job", hostile),
    ]
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", text(objects))
    path = tmp_path / "cluster.json"
    path.write_text(as_json(objects))
    with watched(path, 200, 70) as terminal:
        for columns, rows in ((200, 70), (80, 24), (43, 40), (9, 5)):
            seen = len(terminal.frames()) - ((columns, rows) == (200, 70))
            terminal.resize(columns, rows)
            frame = wait_until(lambda: terminal.frames()[seen:])[-1]  # noqa: B023
            assert 0 < len(frame) < rows and max(map(width, frame)) <= columns
            plain = COLOUR.sub("", "".join(frame))
            assert plain != "".join(frame) and plain.isprintable()
            assert ("WAITING: 2 pods" in plain) == (rows > 5)


def test_no_color_is_honoured_and_a_change_is_redrawn(tmp_path):
    path = tmp_path / "cluster.json"
    path.write_text(as_json(SCENE))
    with watched(path, 100, 40, NO_COLOR="1") as terminal:
        (frame,) = terminal.frames()
        assert "\x1b" not in "".join(frame) and "█" in frame[0]
        path.write_text(as_json(SCENE[:-1]))
        wait_until(lambda: "No pod is waiting for a node." in terminal.frames()[-1])


def test_watching_files_keeps_the_last_good_state(tmp_path):
    (tmp_path / "nodes.json").write_text(as_json([node("a", gpus=2)]))
    with Top("--watch", "-o", "json", "-f", tmp_path) as running:
        running.wait_frame(lambda frame: uses(frame) == {"idle": 2000})
        (tmp_path / "pods.yaml").write_text("kind: [")
        frame = running.wait_frame(lambda frame: frame["problem"])
        assert "pods.yaml:" in frame["problem"]["message"] and uses(frame) == {"idle": 2000}
        (tmp_path / "pods.yaml").write_text(as_json([holder("p", "a", 0)]))
        frame = running.wait_frame(lambda frame: "held" in uses(frame))
        assert frame["problem"] is None
