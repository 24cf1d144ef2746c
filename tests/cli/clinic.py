"""`berth doctor` on objects and logs, and the recorded incidents."""

import gzip
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.support.berth import ROOT, run_berth

INCIDENTS = ROOT / "tests" / "incidents"
CASES = sorted(path.parent.name for path in INCIDENTS.glob("*/expect.json"))


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
    """Leaves timestamps as text."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_scalar)


@dataclass
class Incident:
    objects: list
    logs: dict  # by "namespace/pod/container", with ".previous" after it for the run before
    expect: dict

    def all(self, kind, start=""):
        return [
            obj
            for obj in self.objects
            if obj["kind"] == kind and obj["metadata"]["name"].startswith(start)
        ]

    def one(self, kind, start=""):
        (obj,) = self.all(kind, start)
        return obj


def incident(case):
    """A fresh copy, for a test to change."""
    directory = INCIDENTS / case
    listing = yaml.load(gzip.decompress((directory / "cluster.yaml.gz").read_bytes()), _Loader)
    logs = {
        str(path.relative_to(directory / "logs").with_suffix("")): path.read_text()
        for path in directory.glob("logs/*/*/*.log")
    }
    return Incident(listing["items"], logs, json.loads((directory / "expect.json").read_text()))


def write_logs(directory, logs):
    for name, text in logs.items():
        path = Path(directory, f"{name}.log")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def doctor(objects, logs=None, *flags):
    """The whole report."""
    with tempfile.TemporaryDirectory() as directory:
        write_logs(directory, logs or {})
        result = run_berth(
            "doctor", "-f", "-", "--logs", directory, "-o", "json", *flags, stdin=objects
        )
    report = result.json()
    assert result.returncode == (1 if report["findings"] else 0)
    return report


def only_finding(report, cause, culprit=None, affected=None):
    """Checks that the report has this finding and no other, and returns it."""
    assert [finding["cause"] for finding in report["findings"]] == [cause], report
    (finding,) = report["findings"]
    assert culprit is None or culprit in finding["culprits"]
    assert affected is None or affected in finding["affected"]
    assert finding["evidence"] and finding["fix"]
    return finding


def ref(obj):
    """As a finding names it."""
    metadata = obj["metadata"]
    return "/".join(filter(None, (obj["kind"], metadata.get("namespace"), metadata["name"])))
