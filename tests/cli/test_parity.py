"""The verdicts of the real kube-scheduler on random clusters."""

import json
import re

import pytest

from tests.support.berth import ROOT, run_berth

CORE = ROOT / "tests" / "parity" / "core"
CASES = sorted(path.name.partition(".")[0] for path in CORE.glob("*.verdicts.json"))


def verdicts(case):
    return json.loads((CORE / f"{case}.verdicts.json").read_text())


def essence(verdict):
    first_sentence = re.match(r".*?\.(?= |$)|.*", verdict.get("message", ""))[0]
    return verdict["feasibleNodes"] or first_sentence


def test_there_are_a_thousand_verdicts():
    assert sum(len(verdicts(case)) for case in CASES) == 1000


@pytest.mark.parametrize("case", CASES)
def test_why_agrees_with_kube_scheduler(case):
    result = run_berth("why", "-f", CORE / f"{case}.cluster.json.gz", "-o", "json")
    ours = {f"{pod['namespace']}/{pod['name']}": essence(pod) for pod in result.json()["pods"]}
    assert ours == {key: essence(verdict) for key, verdict in verdicts(case).items()}
    assert result.stderr == ""
