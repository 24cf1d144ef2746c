"""Flags, help and exit statuses."""

import re

import pytest

from tests.cli.offline import complaint
from tests.support.berth import run_berth
from tests.support.objects import node, pod

OBJECTS = [node("n"), pod("p")]


@pytest.mark.parametrize("command", ["plan", "why"])
@pytest.mark.parametrize(("cpu", "status"), [(1, 0), (65, 1), ("lots", 2)])
def test_exit_status(command, cpu, status):
    assert run_berth(command, "-f", "-", stdin=[*OBJECTS, pod("q", cpu=cpu)]).returncode == status


@pytest.mark.parametrize("command", ["plan", "why", "queues", "dependents", "scheduler"])
def test_help(command):
    assert re.search(rf"^  {command} ", run_berth("--help").stdout, re.MULTILINE)
    result = run_berth(command, "--help")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith(f"Usage: berth {command}")
    assert max(map(len, result.stdout.splitlines())) <= 100
    assert run_berth("help", command) == run_berth(command, "-h") == result


def test_version():
    assert re.fullmatch(r"berth \d+\.\d+\.\d+\S*\n", run_berth("--version").stdout)


def test_no_command():
    result = run_berth()
    assert (result.returncode, result.stdout) == (2, "")
    assert "Usage:" in result.stderr


@pytest.mark.parametrize(
    "line",
    ["-f- -ojson", "--filename=- --output=json", "--output json pod/p -f -", "pod p -f - -o=json"],
)
def test_flags_are_spelt_as_for_kubectl(line):
    assert run_berth("why", *line.split(), stdin=OBJECTS).json()["pods"][0]["name"] == "p"


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("plna", "did you mean plan"),
        ("plan --polcy spread", "did you mean --policy"),
        ("plan -x", "-x"),
        ("plan -f", "needs a value"),
        ("plan pods.yaml", "-f"),
        ("plan -f - -o xml", "text|json"),
        ("plan -f - --policy tight", "binpack|spread"),
        ("plan -f - --preemption maybe", "off|report|on"),
        ("plan", "-f"),
        ("plan -f - --live", "kubeconfig"),
        ("why -f - service/web", "KIND/NAME"),
        ("why -f - pod/absent", "absent"),
        ("why -f - pod/p -n other", "other"),
    ],
)
def test_bad_usage(line, hint):
    assert hint in complaint(*line.split(), stdin=OBJECTS)
