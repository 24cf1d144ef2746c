"""The verdicts of the real kube-scheduler on random clusters."""

import json
import re

import pytest

from tests.support.berth import ROOT, run_berth

PARITY = ROOT / "tests" / "parity"
CASES = sorted(
    f"{path.parent.name}/{path.name.partition('.')[0]}" for path in PARITY.glob("*/*.verdicts.json")
)


def verdicts(case):
    return json.loads((PARITY / f"{case}.verdicts.json").read_text())


def essence(verdict):
    first_sentence = re.match(r".*?\.(?= |$)|.*", verdict.get("message", ""))[0]
    return verdict["feasibleNodes"] or first_sentence


@pytest.mark.parametrize(("folder", "count"), [("core", 1000), ("dra", 500)])
def test_no_verdict_is_missing(folder, count):
    assert sum(len(verdicts(case)) for case in CASES if case.startswith(folder)) == count


@pytest.mark.parametrize("case", CASES)
def test_why_agrees_with_kube_scheduler(case):
    result = run_berth("why", "-f", PARITY / f"{case}.cluster.json.gz", "-o", "json")
    ours = {f"{pod['namespace']}/{pod['name']}": essence(pod) for pod in result.json()["pods"]}
    assert ours == {key: essence(verdict) for key, verdict in verdicts(case).items()}
    assert result.stderr == ""
