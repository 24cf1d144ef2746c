"""The recorded incidents: as they are, disguised, and through a dump."""

import random
import re

import pytest

from tests.cli.clinic import CASES, INCIDENTS, Incident, doctor, incident, only_finding
from tests.support import run_berth

# These say what an object is, not which.
NOT_NAMES = {"apiVersion", "kind", "image", "command", "args", "env", "resource"}
BUILT_IN = {"default", "kube-system", "kube-node-lease"}


def assert_right(report, expect):
    if expect["cause"] == "none":
        assert report["findings"] == []
        return
    finding = only_finding(report, expect["cause"], affected=expect["symptom"])
    assert finding["culprits"][0] in expect["culprit"]


def names_in(objects):
    for obj in objects:
        yield obj["metadata"]["name"]
        yield obj["metadata"].get("namespace", "default")
        yield from (owner["name"] for owner in obj["metadata"].get("ownerReferences", []))
        if obj["kind"] == "Pod":
            containers = obj["spec"]["containers"] + obj["spec"].get("initContainers", [])
            yield from (container["name"] for container in containers)


def disguise(case, seed):
    """Every object, namespace and container under a name with no meaning, in a new order."""
    dice = random.Random(seed)
    names = sorted(set(names_in(case.objects)) - BUILT_IN, key=lambda name: (-len(name), name))
    aliases = {name: f"x{dice.getrandbits(40):010x}" for name in names}
    # A plain word in a sentence is no name; one with a digit or a hyphen is.
    marked = "|".join(re.escape(name) for name in names if not name.isalpha())
    plain = "|".join(name for name in names if name.isalpha())
    mention = re.compile(
        rf"(?<![\w.-])(?:{marked})(?![\w-]|\.\w)|(?:(?<=[\",:])|(?<=: ))(?:{plain})(?=[\",:/])"
    )

    def rename(value):
        if isinstance(value, dict):
            return {k: v if k in NOT_NAMES else rename(v) for k, v in value.items()}
        if isinstance(value, list):
            return [rename(item) for item in value]
        if isinstance(value, str):
            return aliases.get(value) or mention.sub(lambda m: aliases.get(m[0], m[0]), value)
        return value

    def rename_path(path):
        return path and "/".join(aliases.get(part, part) for part in path.split("/"))

    objects = rename(case.objects)
    dice.shuffle(objects)
    expect = case.expect | {
        "symptom": rename_path(case.expect["symptom"]),
        "culprit": [rename_path(culprit) for culprit in case.expect["culprit"]],
    }
    return Incident(objects, {rename_path(k): rename(v) for k, v in case.logs.items()}, expect)


def from_files(command, name, *flags):
    directory = INCIDENTS / name
    logs = ["--logs", directory / "logs"] if (directory / "logs").is_dir() else []
    return run_berth(command, "-f", directory / "cluster.yaml.gz", *logs, *flags)


def test_there_are_35_cases_of_25_causes():
    causes = [incident(name).expect["cause"] for name in CASES]
    assert (len(causes), len(set(causes) - {"none"})) == (35, 25)


@pytest.mark.parametrize("name", CASES)
def test_the_cause_is_found(name):
    assert_right(from_files("doctor", name, "-o", "json").json(), incident(name).expect)


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("name", CASES)
def test_names_and_order_do_not_matter(name, seed):
    case = disguise(incident(name), seed)
    assert_right(doctor(case.objects, case.logs), case.expect)


@pytest.mark.parametrize("name", CASES)
def test_order_alone_changes_no_word(name):
    case = incident(name)
    assert doctor(case.objects[::-1], case.logs) == doctor(case.objects, case.logs)


@pytest.mark.parametrize("name", CASES)
def test_a_dump_reads_back_to_the_same_findings(name, tmp_path):
    assert from_files("dump", name, tmp_path / "saved").returncode == 0
    before = from_files("doctor", name, "-o", "json").json()
    after = run_berth("doctor", "-f", tmp_path / "saved", "-o", "json").json()
    assert (after["findings"], after["waiting"]) == (before["findings"], before["waiting"])


def words_of(name, cause):
    """The evidence and the fix of an incident's finding."""
    finding = only_finding(from_files("doctor", name, "-o", "json").json(), cause)
    return "\n".join(finding["evidence"]), finding["fix"]


def test_a_jammed_rollout_has_a_fix_for_now_and_one_for_good():
    evidence, fix = words_of("hami-scheduler-upgrade", "rollout-deadlock")
    assert "anti-affinity over kubernetes.io/hostname" in evidence
    assert "kubectl delete pod hami-scheduler-8fbb9549f9-hg25w -n accel-system" in fix
    assert '{"rollingUpdate":{"maxSurge":0,"maxUnavailable":1}}' in fix


def test_a_labelled_node_without_gpus_is_traced_to_the_validator():
    evidence, fix = words_of("nvidia-validator-host-driver", "validator-failing")
    assert "init container driver-validation" in evidence
    assert "error creating symlink" in evidence
    assert "has label nvidia.com/gpu.count=1, but offers no nvidia.com/gpu" in evidence
    assert "DISABLE_DEV_CHAR_SYMLINK_CREATION=true under spec.validator.driver.env" in fix
    assert "by hand cannot help" in fix


def test_a_scheduler_is_given_the_rule_that_it_lacks():
    _, fix = words_of("secondary-scheduler-after-upgrade", "scheduler-rbac")
    rule = '"apiGroups":["resource.k8s.io"],"resources":["resourceclaims"]'
    assert rule + ',"verbs":["get","list","watch"]' in fix


def test_pods_left_behind_by_ondelete_are_named_with_both_images():
    evidence, fix = words_of("amd-metrics-exporter-upgrade", "ondelete-not-rolled")
    running, wanted = re.search(r"runs (\S+), and the template has (\S+)", evidence).groups()
    assert running != wanted
    assert "kubectl delete pod" in fix and "RollingUpdate" in fix


def test_finished_and_orphaned_pods_raise_no_alarm():
    result = from_files("doctor", "yunikorn-finished-and-orphaned-pods")
    assert result.returncode == 0
    assert result.stdout.endswith("No findings in 4 nodes and 16 pods.\n")
