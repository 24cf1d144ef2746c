"""What `berth doctor` prints, and where it finds its evidence."""

import gzip
import os
import pty
import random
import subprocess
from contextlib import suppress

import pytest

from tests.cli.clinic import CASES, INCIDENTS, doctor, incident, only_finding, write_logs
from tests.cli.offline import complaint, created, holder, stored
from tests.support import as_json, node, pod, run_berth, wait_until
from tests.support.berth import BINARY

VALIDATOR = "nvidia-validator-host-driver"
DECISIVE = "error creating symlink"


def evidence(report):
    return "\n".join(only_finding(report, "validator-failing")["evidence"])


def waiting(name, **fields):
    return created(stored(pod(name, **{"schedulerName": "default-scheduler"} | fields)), 0)


def later(obj):
    """Makes it half an hour since the pods were made."""
    return created(obj, 30)


def test_one_finding_for_each_cause_worst_first():
    case = incident(VALIDATOR)
    large = [waiting(f"large-{i}", gpus=64) for i in range(3)]
    lost = [waiting(f"lost-{i}", schedulerName="nobody") for i in range(2)]
    elsewhere = node("other", gpus=1, inventory=False, unschedulable=True)
    findings = doctor([*case.objects, elsewhere, *large, *lost], case.logs)["findings"]
    causes = ["scheduler-missing", "validator-failing", "request-too-large"]
    assert [finding["cause"] for finding in findings] == causes
    assert findings[2]["affected"] == [f"Pod/default/large-{i}" for i in range(3)]


def test_a_namespace_narrows_the_report():
    objects = [later(node("n", gpus=1)), waiting("p", gpus=2, namespace="team")]
    only_finding(doctor(objects, None, "-n", "team"), "request-too-large")
    assert doctor(objects, None, "-n", "tea")["findings"] == []


def test_a_full_cluster_is_no_fault():
    objects = [later(node("n", gpus=1, inventory=False)), pod("busy", gpus=1, node="n")]
    report = doctor([*objects, waiting("p", gpus=1)])
    message = "0/1 nodes are available: 1 Insufficient nvidia.com/gpu."
    assert report["findings"] == []
    assert report["waiting"] == [{"object": "Pod/default/p", "message": message}]


def test_the_log_of_the_previous_run_is_read():
    case = incident(VALIDATOR)
    logs = {f"{name}.previous": text for name, text in case.logs.items()}
    report = doctor(case.objects, logs | dict.fromkeys(case.logs, "starting\n"))
    assert "previous log of driver-validation" in evidence(report)
    assert DECISIVE in evidence(report)


def test_a_log_that_is_missing_is_said_to_be():
    report = doctor(incident(VALIDATOR).objects)
    assert DECISIVE not in evidence(report)
    assert any("container driver-validation" in line for line in report["unread"])


def test_kinds_that_the_input_lacks_are_said_to_be():
    (line,) = doctor([node("n"), pod("p", node="n")])["unread"]
    assert line.startswith("the input has no deployments, replicasets, daemonsets")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: b"noise \0\xff\xfe\n" * 300_000 + text.encode(),
    ],
    ids=["BOM and CRLF", "UTF-16", "gzip", "after much noise"],
)
def test_logs_as_people_save_them(tmp_path, save):
    case = incident(VALIDATOR)
    write_logs(tmp_path, case.logs)
    for name, text in case.logs.items():
        (tmp_path / f"{name}.log").write_bytes(save(text))
    result = run_berth("doctor", "-f", "-", "--logs", tmp_path, "-o", "json", stdin=case.objects)
    assert evidence(result.json()) == evidence(doctor(case.objects, case.logs))


def test_logs_in_a_must_gather(tmp_path):
    case = incident(VALIDATOR)
    layout = "namespaces/{0}/pods/{1}/{2}/{2}/logs/current"
    write_logs(tmp_path, {layout.format(*k.split("/")): v for k, v in case.logs.items()})
    (tmp_path / "objects.json").write_text(as_json(case.objects))
    assert DECISIVE in evidence(run_berth("doctor", "-f", tmp_path, "-o", "json").json())


def test_a_log_directory_that_is_not_there():
    line = complaint("doctor", "-f", "-", "--logs", "absent", stdin=[node("n")])
    assert line == "berth: --logs absent: no such directory"


def test_escapes_in_a_log_stay_text(tmp_path):
    case = incident(VALIDATOR)
    write_logs(tmp_path, dict.fromkeys(case.logs, f"\x1b[2J\x9b\x07{DECISIVE}\u202e\x1b]0;x\x07\n"))
    text = run_berth("doctor", "-f", "-", "--logs", tmp_path, stdin=case.objects).stdout
    assert "[2J" in text and text.replace("\n", "").isprintable()


def on_terminal(command, **env):
    ours, theirs = pty.openpty()
    argv = [BINARY, command, "-f", INCIDENTS / "h100-launch" / "cluster.yaml.gz"]
    output = b""
    with subprocess.Popen(argv, stdout=theirs, env={"TERM": "xterm"} | env) as process:
        os.close(theirs)
        with suppress(OSError):  # how a terminal ends
            while chunk := os.read(ours, 4096):
                output += chunk
    os.close(ours)
    assert process.returncode == 1
    return output


@pytest.mark.parametrize("command", ["doctor", "why"])
def test_colour_only_on_a_terminal_that_wants_it(command):
    assert b"\x1b[" in on_terminal(command)
    assert b"\x1b" not in on_terminal(command, NO_COLOR="1") + on_terminal(command, TERM="dumb")
    piped = run_berth(command, "-f", INCIDENTS / "h100-launch" / "cluster.yaml.gz")
    assert "\x1b" not in piped.stdout


def test_progress_shows_while_loading_is_slow():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([BINARY, "doctor", "-f", "-"], text=True, **pipes) as process:
        os.set_blocking(process.stderr.fileno(), False)

        def feed():
            process.stdin.write(as_json([node("n")] * 100))
            process.stdin.flush()
            with suppress(BlockingIOError):
                return os.read(process.stderr.fileno(), 4096)

        assert wait_until(feed, "a line of progress").startswith(b"berth: loading: ")
        process.stdin.close()
        assert process.stdout.read().endswith("No findings in 1 node and 0 pods.\n")


def damage(value, dice, odds):
    """Now and then drops a field, or gives it a value of any type."""
    if dice.random() < odds:
        return dice.choice(
            [None, "", "/", "-", -1, 2**63 - 1, True, [], [None], [[]], {}, {"": {}}]
        )
    if isinstance(value, dict):
        return {k: damage(v, dice, odds) for k, v in value.items() if dice.random() > odds}
    return [damage(item, dice, odds) for item in value] if isinstance(value, list) else value


def damage_object(obj, dice):
    """Spares its identity, and mostly the kinds that are decoded, which would only be refused."""
    odds = 0.0005 if obj["kind"] in ("Pod", "Node") else 0.02
    damaged = {key: damage(value, dice, odds) for key, value in obj.items()}
    return damaged | {key: obj[key] for key in ("apiVersion", "kind", "metadata")}


@pytest.mark.parametrize("name", CASES)
def test_damaged_and_missing_objects_crash_nothing(name):
    whole = incident(name).objects
    statuses = set()
    for seed in range(int(os.environ.get("BERTH_SEEDS", 6))):
        dice = random.Random(seed)
        objects = [damage_object(obj, dice) for obj in whole if dice.random() > 0.05]
        statuses |= {run_berth(c, "-f", "-", stdin=objects).returncode for c in ("doctor", "why")}
    assert statuses - {2}, "every damaged cluster was refused, so no rule was tried"


@pytest.mark.parametrize(("asked", "cause"), [(8, "device-unhealthy"), (16, "request-too-large")])
def test_a_sick_card_is_blamed_only_if_the_pod_would_fit_with_it(asked, cause):
    findings = doctor([node("n", gpus=8, unhealthy=[3]), pod("p", gpus=asked)])["findings"]
    assert [each["cause"] for each in findings if "Pod/default/p" in each["affected"]] == [cause]


def test_a_sick_card_is_not_blamed_for_cards_that_others_hold():
    busy = [holder(f"h{card}", "n", card) for card in (0, 1)]
    (finding,) = doctor([node("n", gpus=4, unhealthy=[3]), *busy, pod("p", gpus=3)])["findings"]
    assert finding["affected"] == ["Node/n"]


def test_the_agent_needs_no_restart_for_a_card_that_recovers():
    (finding,) = doctor([node("n", gpus=2, unhealthy=[1])])["findings"]
    assert "clear-quarantine" in finding["fix"] and "restart" not in finding["fix"]
