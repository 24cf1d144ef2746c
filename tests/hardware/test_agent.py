"""`make gpu-check`: the agent on this machine's own GPUs, against what the vendor's tools say.

It needs no root and changes nothing: the agent runs as labeller and exporter for a throw-away API
server on loopback. Handing a card to a container takes a cluster; docs/agent.md says how to try it.
BERTH_HOST_ROOT names another root than /."""

import csv
import os
import shutil
from pathlib import Path

import pytest

from tests.node.site import samples
from tests.support import ControlPlane, node, run_berth, wait_until
from tests.support.berth import Agent
from tests.support.control_plane import run

HOST_ROOT = os.environ.get("BERTH_HOST_ROOT", "/")
DRIVER_STAGES = ("pci-device", "kernel-module", "device-nodes", "library")


@pytest.fixture(scope="module")
def found():
    result = run_berth("agent", "--inspect", "--host-root", HOST_ROOT, "-o", "json").json()
    assert result["gpus"], f"the agent finds no GPU: {result['checks']}"
    return result


@pytest.fixture(scope="module")
def agent(found):
    with ControlPlane() as cluster:
        cluster.api.create(node("this"))
        flags = ["--roles=labeller,exporter", "--node-name=this", "--interval=1s"]
        with Agent(cluster.kubeconfig, "--host-root", HOST_ROOT, *flags) as started:
            started.wait_ready()
            started.node = lambda: cluster.api.get("Node", "this")
            yield started


def cards_of(found, vendor):
    cards = [gpu for gpu in found["gpus"] if gpu["vendor"] == vendor]
    if not cards:
        pytest.skip(f"there is no {vendor} card")
    return cards


def ask_nvidia_smi(*fields):
    if not shutil.which("nvidia-smi"):
        pytest.skip("needs nvidia-smi")
    text = run("nvidia-smi", f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits")
    return list(csv.reader(text.splitlines(), skipinitialspace=True))


def test_the_driver_passes_its_stages_and_every_card_is_healthy(found):
    checks = [check for check in found["checks"] if check["stage"] in DRIVER_STAGES]
    assert [check for check in checks if check["status"] != "passed"] == []
    assert all(gpu["healthy"] and gpu["memoryMiB"] > 0 for gpu in found["gpus"])


def test_the_api_server_takes_the_labels(found, agent):
    wait_until(lambda: agent.node()["metadata"]["labels"].items() >= found["labels"].items())


def test_nvidia_smi_sees_the_same_cards(found):
    ours = {(g["uuid"], g["model"], str(g["memoryMiB"])) for g in cards_of(found, "nvidia")}
    rows = ask_nvidia_smi("uuid", "name", "memory.total", "mig.mode.current")
    assert {tuple(row[:3]) for row in rows if row[3] != "Enabled"} == {
        card for card in ours if not card[0].startswith("MIG-")
    }


def test_nvidia_smi_measures_about_the_same(found, agent):
    cards_of(found, "nvidia")
    read = wait_until(lambda: samples(agent, "DCGM_FI_DEV_GPU_TEMP"))
    theirs = {uuid: int(degrees) for uuid, degrees in ask_nvidia_smi("uuid", "temperature.gpu")}
    assert {labels["UUID"]: value for labels, value in read} == pytest.approx(theirs, abs=10)


def test_every_amd_render_node_is_offered_and_measured(found, agent):
    cards = cards_of(found, "amd")
    driven = Path(HOST_ROOT).glob("sys/bus/pci/drivers/amdgpu/*/drm/renderD*")
    assert {f"/dev/dri/{path.name}" for path in driven} <= {
        card["deviceNodes"][0] for card in cards
    }
    read = wait_until(lambda: samples(agent, "gpu_total_vram"))
    assert len(read) == len({card["card"] for card in cards})
