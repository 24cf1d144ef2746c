"""What `plan` and `why` print."""

import re

import pytest

from tests.cli.offline import grant, holder, plan, stored
from tests.support.berth import ROOT, run_berth
from tests.support.objects import container, node, pod

CLUSTER = [
    node("cards", gpus=4, model="NVIDIA A10", memory_mib=24000),
    node("count", gpus=1, vendor="amd", inventory=False),
    holder("old", "cards", 0),
]
PODS = [
    pod("a", gpus=2),
    pod("b", gpumem=6000, gpucores=25),
    pod("c", gpus=1, vendor="amd"),
    pod("d", cpu=65),
    pod("e", cpu=65),
]
NO_CPU = "0/2 nodes are available: 2 Insufficient cpu."


def text(command, objects, *args):
    return run_berth(command, "-f", "-", *args, stdin=objects).stdout


def test_plan_as_text():
    assert text("plan", CLUSTER + PODS).splitlines() == [
        "POD         NODE    CARDS                 SHARE",
        "default/a   cards   1,2 (NVIDIA A10)      whole",
        "default/b   cards   3 (NVIDIA A10)        6000 MiB, 25% of cores",
        "default/c   count   any 1 (amd.com/gpu)   whole",
        "",
        "Not placed:",
        "  default/d",
        "  default/e",
        f"    {NO_CPU}",
        "",
        "Placed 3 of 5 pods.",
        "NVIDIA GPUs: 3.25 of 4 allocated (81.2%, from 25.0%); 0 wholly idle.",
        "AMD GPUs: 1 of 1 allocated (100.0%, from 0.0%); 0 wholly idle.",
    ]


def test_each_container_with_cards_has_a_row():
    subject = pod("p", containers=[container("x", gpus=1), container("y", gpus=1), container("z")])
    assert re.findall(r"default/p \((\w)\)", text("plan", [*CLUSTER, subject])) == ["x", "y"]


def test_plan_as_json():
    result = run_berth("plan", "-f", "-", "-o", "json", stdin=CLUSTER + PODS[1:4:2]).json()
    share = [grant("cards", 1, 6000, 25)]
    expected = [
        {"name": "b", "node": "cards", "gpus": share, "message": ""},
        {"name": "d", "node": None, "gpus": [], "message": NO_CPU},
    ]
    pods = [{"namespace": "default", "evicts": [], "devices": [], **p} for p in expected]
    assert result == {"pods": pods, "rollouts": []}


def test_why_as_json():
    result = run_berth("why", "-f", "-", "-o", "json", stdin=[node("n"), pod("a"), PODS[3]]).json()
    common = {"namespace": "default", "gang": "", "heldBack": ""}
    fitting, stuck = result["pods"]
    assert fitting == common | {
        "name": "a",
        "feasibleNodes": ["n"],
        "message": "",
        "fixes": [],
        "blockers": [],
    }
    assert stuck["message"] == "0/1 nodes are available: 1 Insufficient cpu."
    assert stuck["blockers"][0].keys() == {"nodeCount", "nodes", "reasons"}
    assert stuck["fixes"][0].keys() == {"summary", "node", "commands", "patch", "caveat"}


def test_why_as_text():
    assert text("why", [*CLUSTER, PODS[0], PODS[3]]).splitlines()[:6] == [
        "default/a fits on 1 of 2 nodes: cards",
        "",
        "default/d fits on no node:",
        f"  {NO_CPU}",
        "",
        "  2 nodes: cards, count; on the first:",
    ]


@pytest.mark.parametrize(
    ("ask", "amount"), [({"memory": "300Gi"}, "300Gi"), ({"gpumem": 50000}, "50000")]
)
def test_why_gives_amounts_as_people_write_them(ask, amount):
    assert amount in text("why", [CLUSTER[0], pod("p", **ask)])


@pytest.mark.parametrize("command", ["plan", "why"])
def test_nothing_to_do(command):
    assert text(command, CLUSTER).startswith("No pod is waiting")
    result = run_berth(command, "-f", "-", "-o", "json", stdin=CLUSTER)
    assert (result.returncode, result.json()["pods"]) == (0, [])


HOSTILE = 'x\x1b[2J\x9b\x07\r\u202e\n"\\é'


@pytest.mark.parametrize("command", ["plan", "why"])
@pytest.mark.parametrize(
    "subject",
    [
        pod(HOSTILE, gpus=1),
        pod(HOSTILE, gpus=2, nodeSelector={HOSTILE: "a"}),
        pod("p", schedulingGates=[{"name": HOSTILE}]),
        pod("p", priorityClassName=HOSTILE),
        pod("p", cpu=HOSTILE),
        stored(pod(HOSTILE, gpumem="4Gi")),
    ],
    ids=["table", "refusal", "gate", "note", "error", "flaw"],
)
def test_terminal_escapes_stay_text(command, subject):
    result = run_berth(command, "-f", "-", stdin=[node(HOSTILE, gpus=1, model=HOSTILE), subject])
    printed = result.stdout + result.stderr
    assert "[2J" in printed
    assert printed.replace("\n", "").isprintable() and '\n"' not in printed


def test_json_keeps_odd_names_whole():
    assert list(plan([node("n"), pod(HOSTILE)])) == [HOSTILE]


def test_the_demo():
    result = run_berth("plan", "-f", ROOT / "examples" / "demo")
    table, _, rest = result.stdout.partition("Not placed:")
    assert (result.returncode, result.stderr) == (1, "")
    assert all(word in table for word in ("NVIDIA", "AMD", "whole", "MiB"))
    assert re.findall(r"^  (\S+)$", rest, re.MULTILINE) == ["vision/segment", "language/finetune"]


def test_the_demo_has_three_faults():
    report = run_berth("doctor", "-f", ROOT / "examples" / "demo", "-o", "json").json()
    causes = [finding["cause"] for finding in report["findings"]]
    assert causes == ["cpu-memory-shortage", "node-selector-mismatch", "device-unhealthy"]
    assert report["unread"] == []
